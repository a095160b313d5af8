"""Many clients of one server on loopback, which is killed under them. They retry, as real clients would."""

import json
import random
import re
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from benchmarks.clones import Remote, marked, marks_in
from benchmarks.process import OUTPUT_SHOWN_ON_FAILURE, BenchError
from benchmarks.questions import QUESTIONS
from benchmarks.report import Figure, announce
from benchmarks.watching import START_SECONDS
from benchmarks.workspace import VAULTMEM, Workspace

HOST = "127.0.0.1"
CLIENTS, SECONDS, KILLS = 32, 60, 2
WRITERS = 8
"""So many clients only write. The others spend most of their time in searches, so a kill would cut off few writes."""
MOST_REQUESTS, MOST_TRIES, REPLY_SECONDS = 2000, 10, 60
WRITES = ("log/add", "note/append", "fact/set", "message/add", "hot/set")


class Server:
    """It takes a free port at each start, and clients wait while it has none."""

    def __init__(self, vault: Path, environment: dict[str, str], log: Path, others: Sequence[Path] = ()) -> None:
        self._command: list[str | Path] = [VAULTMEM, "serve", vault, *others, "--host", HOST, "--port", "0"]
        self._environment = environment
        self._log = log
        self._process: subprocess.Popen[bytes] | None = None
        self._port = 0
        self._is_up = threading.Event()

    def start(self) -> None:
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(self._command, env=self._environment, stdout=log, stderr=log)
        deadline = time.monotonic() + START_SECONDS
        while not (said := re.search(r"serving on \S+:(\d+)\n", self._log.read_text())):
            self.check_running()
            if time.monotonic() > deadline:
                raise BenchError("the server did not start")
            time.sleep(0.05)
        self._port = int(said[1])
        self._is_up.set()

    def check_running(self) -> None:
        if self._process and self._process.poll() is not None:
            raise BenchError(f"the server ended by itself:\n{self._log.read_text()[-OUTPUT_SHOWN_ON_FAILURE:]}")

    def kill(self) -> None:
        self._is_up.clear()
        if self._process:
            self._process.kill()
            self._process.wait()

    def send(self, token: str, method: str, path: str, body: dict[str, Any] | None = None) -> HTTPConnection:
        """Send a request, and leave its reply unread."""
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        connection = HTTPConnection(HOST, self._port, timeout=REPLY_SECONDS)
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        return connection

    def post(self, token: str, route: str, body: dict[str, Any]) -> Any:
        """None if the connection broke. Any reply but 200 is an error."""
        if not self._is_up.wait(START_SECONDS):
            raise BenchError("the server did not come back")
        try:
            with closing(self.send(token, "POST", f"/v1/{route}", body)) as connection:
                response = connection.getresponse()
                reply = response.read().decode()
        except (ConnectionError, HTTPException):
            return None
        except TimeoutError:
            raise BenchError(f"{route} gave no reply in {REPLY_SECONDS} s") from None
        if response.status != HTTPStatus.OK:
            raise BenchError(f"{route} answered {response.status}: {reply}")
        return json.loads(reply)


class Client:
    def __init__(self, server: Server, number: int, token: str) -> None:
        self._server = server
        self._number = number
        self._token = token
        self._chance = random.Random(number)
        self.counts: Counter[str] = Counter()
        self.acknowledged: list[str] = []

    def run(self, deadline: float) -> None:
        for serial in range(MOST_REQUESTS):
            if time.monotonic() > deadline:
                break
            if self._number >= WRITERS and self._chance.random() < 0.5:
                result, _ = self._until_answered("search", {"query": self._chance.choice(QUESTIONS)})
                self.counts[f"searches answered as {result['mode']}"] += 1
            else:
                self._write(self._chance.choice(WRITES), marked(self._number, serial))

    def _write(self, route: str, mark: str) -> None:
        """Few keys and topics, so that most writes of a fact or a hot topic replace one. The old text must stay."""
        person, subject = f"p{self._chance.randrange(8)}", self._chance.choice(("delivery", "billing"))
        arguments = {
            "note/append": {"path": "wiki/Shared.md"},
            "fact/set": {"person": person, "key": subject},
            "message/add": {"person": person, "role": "user"},
            "hot/set": {"topic": subject},
        }.get(route, {})
        receipt, was_retried = self._until_answered(route, {"text": f"Noted {mark}.", "request_id": mark, **arguments})
        self.acknowledged.append(mark)
        self.counts[f"writes: {route}"] += 1
        self.counts["retried"] += was_retried
        self.counts["stored before"] += was_retried and not receipt["changed"]

    def _until_answered(self, route: str, body: dict[str, Any]) -> tuple[Any, bool]:
        for tries in range(MOST_TRIES):
            if (reply := self._server.post(self._token, route, body)) is not None:
                return reply, tries > 0
            time.sleep(0.1)
        raise BenchError(f"{route} got no reply in {MOST_TRIES} tries")


def measure(workspace: Workspace) -> list[Figure]:
    """32 clients search and write for a minute while the server is killed twice: each write is there once."""
    cache = workspace.new_cache()
    remote = Remote(workspace, cache)
    vault = remote.first_clone
    workspace.full_index(vault, cache)
    server = Server(vault, remote.environment, workspace.root / "server.log")
    add_token = ("token", "add", "--scope", "team", "--scope", "people")
    clients = [
        Client(server, number, workspace.vaultmem(vault, cache, *add_token, f"client-{number}").json()["token"])
        for number in range(CLIENTS)
    ]
    announce(f"Running {CLIENTS} clients for {SECONDS} s, with {KILLS} kills")
    under_kills(server, clients)

    counts = sum((client.counts for client in clients), Counter[str]())
    acknowledged, stored = [mark for client in clients for mark in client.acknowledged], marks_in(vault)
    retried, stored_before = (counts.pop(name, 0) for name in ("retried", "stored before"))
    return [
        *(Figure(name, count) for name, count in sorted(counts.items())),
        Figure("writes acknowledged", len(acknowledged), at_least=CLIENTS),
        Figure("writes cut off by a kill, and retried", retried, at_least=1),
        Figure("of those, stored by the first try", stored_before),
        Figure("writes lost", sum(not stored[mark] for mark in acknowledged), at_most=0),
        Figure("writes stored more than once", sum(count > 1 for count in stored.values()), at_most=0),
    ]


def under_kills(server: Server, clients: list[Client]) -> None:
    try:
        server.start()
        started = time.monotonic()
        with ThreadPoolExecutor(len(clients)) as pool:
            running = [pool.submit(client.run, started + SECONDS) for client in clients]
            for kill in range(1, KILLS + 1):
                time.sleep(max(started + SECONDS * kill / (KILLS + 1) - time.monotonic(), 0))
                server.check_running()
                server.kill()
                server.start()
        server.check_running()
        for client in running:
            client.result()
    finally:
        server.kill()
