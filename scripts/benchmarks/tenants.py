"""Two vaults on one server, of which one has many calls waiting on a chat model that does not answer."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice
from statistics import median

import vaultmem
from benchmarks.load import compared, medians, seconds
from benchmarks.process import BenchError
from benchmarks.questions import QUESTIONS
from benchmarks.report import Figure, announce
from benchmarks.server import HOST, REPLY_SECONDS, Server
from benchmarks.workspace import Workspace

WAITING, ROUNDS, SEARCHES = 200, 5, 40
SETTLE_SECONDS = 1.0  # For the searches that the first calls make before they reach the model.


class StalledChat(ThreadingHTTPServer):
    """A chat endpoint that holds each request until `may_answer` is set, and then refuses it."""

    request_queue_size = WAITING

    def __init__(self) -> None:
        may_answer = self.may_answer = threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                self.rfile.read(int(self.headers["Content-Length"]))
                may_answer.wait()
                self.send_error(HTTPStatus.BAD_REQUEST)

            def log_message(self, format: str, *args: object) -> None:
                pass

        super().__init__((HOST, 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()


def wait_for_calls(server: Server, token: str, count: int) -> None:
    deadline = time.monotonic() + REPLY_SECONDS
    while True:
        with closing(server.send(token, "GET", "/metrics")) as connection:
            if f'vaultmem_open_calls{{queue="chat"}} {count}.0' in connection.getresponse().read().decode():
                return
        if time.monotonic() > deadline:
            raise BenchError(f"the server never had {count} calls waiting")
        time.sleep(0.1)


@contextmanager
def calls_waiting(server: Server, token: str, chat: StalledChat) -> Iterator[None]:
    chat.may_answer.clear()
    with ExitStack() as connections:
        for _ in range(WAITING):
            ask = server.send(token, "POST", "/v1/ask", {"site": "shop", "question": "When do you open?"})
            connections.callback(ask.close)
        wait_for_calls(server, token, WAITING)
        time.sleep(SETTLE_SECONDS)
        yield
        wait_for_calls(server, token, WAITING)  # None gave up meanwhile.
    chat.may_answer.set()
    wait_for_calls(server, token, 0)


def measure(workspace: Workspace) -> list[Figure]:
    """One tenant's search while another has 200 calls waiting on a chat model, against idle."""
    cache, quiet, stalled = workspace.new_cache(), workspace.example_vault(), workspace.new_folder("stalled")
    os.environ.update(workspace.environment(cache) | {"VAULTMEM_READER_ENABLED": "false"})
    for root in (quiet, stalled):
        vaultmem.init_vault(root, "bench")
    (stalled / "sites" / "shop").mkdir(parents=True)
    (stalled / "sites" / "shop" / "Hours.md").write_text("We open at nine.\n")
    for root in (quiet, stalled):
        with vaultmem.open_vault(root) as vault:
            vault.index()
    searcher, asker = (
        workspace.vaultmem(root, cache, "token", "add", "bot", "--scope", scope).json()["token"]
        for root, scope in ((quiet, "team"), (stalled, "sites"))
    )
    announce(f"Timing searches, with and without {WAITING} calls that wait in another vault")
    with StalledChat() as chat:
        environment = workspace.environment(cache) | {"VAULTMEM_CHAT_URL": f"http://{HOST}:{chat.server_port}/v1"}
        server = Server(quiet, environment, workspace.root / "server.log", others=[stalled])

        def search(query: str) -> None:
            if server.post(searcher, "search", {"query": query})["mode"] != "hybrid":
                raise BenchError("a search was not hybrid")

        def idle(_: int) -> float:
            return median(seconds(partial(search, query)) for query in islice(cycle(QUESTIONS), SEARCHES))

        def beside_waiting(number: int) -> float:
            with calls_waiting(server, asker, chat):
                return idle(number)

        try:
            server.start()
            times = medians(ROUNDS, [idle, beside_waiting])
        finally:
            server.kill()
    return compared(f"a search, and beside {WAITING} waiting calls", times, at_most=3, aim=1.5)
