"""A scripted OpenAI-compatible chat server."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class ChatServer(ThreadingHTTPServer):
    """Each of `replies` is a text, an object to send as JSON, a (status, body) pair, or a function of the material."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies, self.requests = [], []

    @property
    def materials(self):
        return [json.loads(request["messages"][1]["content"]) for request in self.requests]


def completion(content, ended="stop"):
    return 200, {"choices": [{"message": {"content": content}, "finish_reason": ended}]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        replies = self.server.replies
        reply = replies.pop(0) if replies[1:] else replies[0]
        reply = reply(json.loads(self.server.requests[-1]["messages"][1]["content"])) if callable(reply) else reply
        status, body = (
            reply if isinstance(reply, tuple) else completion(reply if isinstance(reply, str) else json.dumps(reply))
        )
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def chat(monkeypatch):
    """Name it before `vault`, which reads the machine's settings when it opens."""
    with ChatServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("VAULTMEM_CHAT_URL", server.url)
        yield server
        server.shutdown()
