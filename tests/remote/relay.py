"""A relay on loopback in front of a real server. It fails as a network or a gateway does."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx

LOSE_REPLY, HANG_UP = "lose the reply", "hang up"


class Relay(ThreadingHTTPServer):
    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.target = httpx.Client(base_url=target, trust_env=False, timeout=60)
        self.faults = []
        """What happens to each of the next requests: one of the two above, or a status."""
        self.is_down = False
        self.paths, self.bodies = [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        relay, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        relay.paths.append(self.path)
        relay.bodies.append(body)
        fault = relay.faults.pop(0) if relay.faults else None
        if relay.is_down or fault == HANG_UP:
            return
        if isinstance(fault, int):
            self._reply(fault, b"<h1>No</h1>")
            return
        headers = {name: self.headers[name] for name in ("Authorization", "Content-Type")}
        response = relay.target.post(urlsplit(self.path).path, content=body, headers=headers)
        if fault != LOSE_REPLY:
            self._reply(response.status_code, response.content)

    def _reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After", "0")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
