"""A scripted model that speaks Anthropic's Messages API, the Responses API, the Gemini API and chat completions.

As a program, it is what runs inside the network namespace: it reads a job from stdin, serves the model, runs the
client, and prints what happened.
"""

import fcntl
import glob
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

PORT = 8710
"""Each run has a namespace of its own, so the port is always free."""
URL = f"http://127.0.0.1:{PORT}"


class Script:
    """The model makes each call in turn, as soon as a request offers that tool. Otherwise it replies."""

    def __init__(self, calls, reply):
        self.requests = []
        self.reply = reply
        self._calls = calls
        self._lock = threading.Condition()

    def next_call(self, request, offered):
        """The full name of a tool and its arguments, or None. A script gives the name's end, or `=` and all of it."""
        with self._lock:
            self.requests.append(request)
            self._lock.notify_all()
            if self._calls and self._calls[0][0] == "await":
                self._lock.wait_for(self._has_subagent_asked, timeout=60)
            for name in offered:
                if self._calls and f"={name}".endswith(self._calls[0][0]):
                    return name, self._calls.pop(0)[1]
        return None

    def _has_subagent_asked(self):
        """Its parent has the same text only within a tool call, where the quotes are escaped."""
        text = json.dumps(self._calls[0][1])
        return any(text in json.dumps(request) for request in self.requests)


def responses(script, request):
    offered = {}
    for tool in request.get("tools", []):
        for inner in tool.get("tools", []):
            offered[f"{tool['name']}/{inner['name']}"] = {"namespace": tool["name"], "name": inner["name"]}
        if tool["type"] == "function":
            offered[tool["name"]] = {"name": tool["name"]}
    if call := script.next_call(request, offered):
        item = {"type": "function_call", "call_id": uuid4().hex, "arguments": json.dumps(call[1]), **offered[call[0]]}
    else:
        content = [{"type": "output_text", "text": script.reply}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{uuid4().hex}", "content": content}
    response = {"id": uuid4().hex, "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def gemini(script, request):
    offered = [function["name"] for tool in request.get("tools", []) for function in tool["functionDeclarations"]]
    call = script.next_call(request, offered)
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": script.reply}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": 1, "totalTokenCount": 2}}]


def chat_completions(script, request):
    call = script.next_call(request, [tool["function"]["name"] for tool in request.get("tools", [])])
    delta = {"role": "assistant", "content": script.reply}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        tool_call = {"index": 0, "id": uuid4().hex, "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [tool_call]}
    chunk = {"id": uuid4().hex, "object": "chat.completion.chunk", "created": 1, "model": request["model"]}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    return [chunk | {"choices": [{"index": 0, "delta": delta}]}, chunk | {"choices": [ending], "usage": usage}]


def messages(script, request):
    call = script.next_call(request, [tool["name"] for tool in request.get("tools", [])])
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": script.reply}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": request["model"]}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


APIS = {
    "/messages": messages,
    "/responses": responses,
    ":streamGenerateContent": gemini,
    "/chat/completions": chat_completions,
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        api = next((api for ending, api in APIS.items() if self.path.partition("?")[0].endswith(ending)), None)
        if not api:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(self.server.script, json.loads(body)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass


def start_loopback():
    """A new namespace has loopback switched off, and no route to anywhere else."""
    set_flags, is_up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", is_up))


def run_job(job):
    assert os.readlink("/proc/self/ns/net") != job["outer_namespace"], "the client would have the machine's network"
    start_loopback()
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    server.script = Script(job["calls"], job["reply"])
    threading.Thread(target=server.serve_forever, daemon=True).start()
    # A file and no pipe, which a process that outlives the client would hold open.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        client = subprocess.Popen(job["command"], cwd=job["folder"], env=job["env"], start_new_session=True, **streams)
        with suppress(subprocess.TimeoutExpired):
            client.wait(job["timeout"])
        with suppress(ProcessLookupError):
            os.killpg(client.pid, signal.SIGKILL)  # As a closed terminal would: only what detached itself goes on.
        status = client.wait()
        deadline = time.monotonic() + job["timeout"]
        while job["until"] and not glob.glob(job["until"]) and time.monotonic() < deadline:
            time.sleep(0.1)
        output.seek(0)
        return {"status": status, "output": output.read(), "requests": server.script.requests}


if __name__ == "__main__":
    json.dump(run_job(json.load(sys.stdin)), sys.stdout)
