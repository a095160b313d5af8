"""MCP on stdio. Each session has a process of its own, so that leaves the SDK, and its 50 MB, to a running watcher.

The SDK only answers the protocol and checks a tool's arguments. That changes nothing, so it can be done again here if
the watcher fails. The operation is then called on the backend, as at every door.
"""

import json
import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from vaultmem.agents.tool_results import error_for_model, for_model, in_tool_words
from vaultmem.backends.socket import exchange
from vaultmem.base.encoding import without_surrogates
from vaultmem.base.errors import VaultError
from vaultmem.vault.operations import OPERATIONS, Arguments, Operation

_THREADS = 500
"""So many that calls behind a hung remote leave some for the rest."""
_WATCHER_SECONDS = 15.0
"""For one message. The first includes importing the SDK."""
_log = logging.getLogger("vaultmem")


class Offer(NamedTuple):
    """What one session is offered."""

    tools: list[str]
    for_people: bool
    for_one_person: bool


class StdioServer:
    """Answers each request on a thread of its own. Notifications need nothing, since a call cannot be cancelled."""

    def __init__(self, offer: Offer, carry_out: Callable[[Operation, Arguments], object], watched: Path | None) -> None:
        """`watched` is the vault whose watcher to ask."""
        self._offer = offer
        self._carry_out = carry_out
        self._watched = watched
        self._writing = threading.Lock()

    def run(self) -> None:
        requests, replies = _claim_stdio()
        handshake: list[str] = []
        with ThreadPoolExecutor(_THREADS) as threads:
            for line in (raw.decode(errors="replace") for raw in requests):
                if not (request := _request_in(line)):
                    continue
                if request["method"] == "initialize":
                    handshake = [line]
                    self._answer(request, handshake, replies)
                else:
                    threads.submit(self._answer, request, [*handshake, line], replies)

    def _answer(self, request: dict[str, Any], lines: list[str], replies: BinaryIO) -> None:
        try:
            reply = self._reply_of_sdk(lines)
            if request["method"] == "tools/call" and "result" in reply and not reply["result"].get("isError"):
                reply["result"] |= self._call(request["params"]["name"], reply["result"]["content"][0]["text"])
        except Exception:
            _log.exception("an MCP request failed")
            reply = {"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32603, "message": "Internal error"}}
        with self._writing:
            replies.write(json.dumps(reply).encode() + b"\n")
            replies.flush()

    def _reply_of_sdk(self, lines: list[str]) -> dict[str, Any]:
        question = {"lines": lines, **self._offer._asdict()}
        if self._watched and (answer := exchange(self._watched, "mcp", question, timeout=_WATCHER_SECONDS)):
            reply: dict[str, Any] | None = answer.get("reply")
            if reply:
                return reply
        from vaultmem.agents.mcp_server import reply_to

        self._watched = None  # With the SDK loaded, nothing is left to save.
        return reply_to(lines, *self._offer)

    def _call(self, name: str, checked: str) -> dict[str, Any]:
        arguments, words = json.loads(checked)
        reword = partial(in_tool_words, words)
        try:
            text, failed = for_model(self._carry_out(OPERATIONS[name], arguments), reword), False
        except VaultError as error:
            text, failed = f"Error executing tool {name}: {error_for_model(error, reword)}", True
        return {"content": [{"type": "text", "text": without_surrogates(text)}], "isError": failed}


def _claim_stdio() -> tuple[BinaryIO, BinaryIO]:
    """For the protocol alone: a child process must not read a request, nor a library print into a reply."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def _request_in(line: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        match message := json.loads(line):
            case {"id": _, "method": method} if not str(method).startswith("notifications/"):
                return dict(message)
    return None
