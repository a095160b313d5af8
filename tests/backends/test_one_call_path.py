"""A call gives the same result, and the same error, in this process, through a watcher and through a server."""

import asyncio
import os
import sys
from pathlib import Path

import mcp
import pytest

import vaultmem
from tests.serving import Serving
from tests.support import put, run_json
from tests.watching import Watching, eventually
from vaultmem.backends.backend import Caller
from vaultmem.backends.http import HttpBackend
from vaultmem.backends.local import LocalBackend, ask_watcher
from vaultmem.backends.queue import WriteQueue
from vaultmem.base.errors import error_fields, error_from
from vaultmem.server.tokens import Tokens
from vaultmem.vault.operations import OPERATIONS

NOTES = {
    "wiki/Backups.md": "---\nowner: ana\nchecked: 2026-03-02\n---\nBackups are kept for 35 days. See [[Nowhere]].",
    "lessons/pin.md": "Pin image tags.",
    "sites/shop/shipping.md": "# Shipping\nWe ship to Portugal within three days.",
}
SCOPES = ["team", "staff"]
CALLS = [
    ("search", {"query": "how long are backups kept", "folder": ["wiki"]}),
    ("list", {"columns": ["owner", "checked"]}),
    ("read", {"note": "Backups"}),
    ("history", {"note": "Backups"}),
    ("activity", {"until": "2020"}),
    ("lint", {"paths": ["wiki"]}),
    ("ask", {"site": "shop", "question": "Do you ship to Portugal?"}),
]
MISTAKES = [
    ("search", {"query": "backups", "since": "soon"}),
    ("history", {"note": "Nothing"}),
    ("recall", {"query": "backups", "person": "ana"}),
]


@pytest.fixture
def indexed(root):
    put(root, NOTES)
    run_json("index")
    return root


def error_of(call, name, arguments):
    with pytest.raises(vaultmem.VaultError) as raised:
        call(name, arguments)
    return type(raised.value), str(raised.value), raised.value.cure


@pytest.mark.slow
def test_each_backend_gives_the_same_results_and_errors(indexed, monkeypatch):
    monkeypatch.setenv("VAULTMEM_TOKEN", Tokens(indexed).add("ops", None, SCOPES, False).token)
    with Serving(indexed, "--no-sync") as server:  # A server has a watcher's socket too.
        here, over_http = LocalBackend(indexed, Caller("ops", SCOPES)).call, HttpBackend(server.url, None).call

        def over_socket(name, arguments):
            return eventually(lambda: ask_watcher(indexed, name, arguments, "ops", SCOPES))

        for name, arguments in CALLS:
            result = here(name, arguments)
            assert type(result) is OPERATIONS[name].result_type
            assert over_socket(name, arguments) == over_http(name, arguments) == result, name
        for mistake in MISTAKES:
            error = error_of(here, *mistake)
            assert error[2]
            assert error_of(over_socket, *mistake) == error_of(over_http, *mistake) == error


def test_an_error_keeps_its_class_and_its_cure_as_json():
    error = error_from(error_fields(vaultmem.BadReply("the reply was no JSON.", "Try again.")))
    assert type(error) is vaultmem.BadReply
    assert (str(error), error.cure) == ("the reply was no JSON. Try again.", "Try again.")


TELLING = """
import sys
from vaultmem.agents import mcp_stdio
from vaultmem.backends import socket
from vaultmem.cli.main import run
socket._ACKNOWLEDGE_SECONDS = mcp_stdio._WATCHER_SECONDS = 60  # However busy this machine is.
run(["mcp", "--vault", sys.argv[1], "--scope", "team", "--scope", "sites", "--project", "shop"])
open("modules.txt", "w").write(" ".join(sys.modules))
"""


@pytest.mark.slow
def test_an_mcp_server_beside_a_watcher_loads_no_model_and_no_sdk(reader, indexed):
    async def work():
        program = mcp.StdioServerParameters(
            command=sys.executable, args=["-c", TELLING, str(indexed)], env=dict(os.environ)
        )
        async with mcp.Client(program) as client:
            calls = {
                "search": {"query": "how long are backups kept"},
                "recall": {"query": "how long are backups kept"},
                "lesson_add": {"rule": "Store times in UTC.", "why": "Clocks differ.", "how": "Always."},
                "lint": {},
                "read": {"note": "pin"},
                "ask": {"site": "shop", "question": "Do you ship to Portugal?"},
            }
            return [(await client.call_tool(*call)).content[0].text for call in calls.items()]

    with Watching(indexed):
        texts = asyncio.run(work())
    expected = ["hybrid search", "35 days", "path: lessons/", "Nowhere", "Pin image", "three days"]
    assert [part for part, text in zip(expected, texts, strict=True) if part not in text] == []
    assert {"onnxruntime", "tokenizers", "torch", "mcp", "chardet"}.isdisjoint(Path("modules.txt").read_text().split())


@pytest.mark.slow
def test_a_watcher_that_an_agent_started_does_not_take_a_person_for_one(indexed, vault, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    with Watching(indexed):
        lesson = {"rule": "Store times in UTC.", "why": "w", "how": "h", "everywhere": True, "request_id": "r"}
        eventually(lambda: ask_watcher(indexed, "lesson_add", lesson))
    assert "Store times in UTC." in [lesson.rule for lesson in vault.lessons.list().lessons]


def test_a_queued_write_keeps_its_operator(root, vault):
    WriteQueue(LocalBackend(root, Caller("ana"))).add("log_add", {"text": "Moved the zone."})
    WriteQueue(LocalBackend(root, Caller("ben"))).deliver()
    assert [entry.text for entry in vault.log.show("ana").entries] == ["Moved the zone."]
    assert not (root / "operators/ben").exists()


def test_every_row_leads_to_a_documented_method():
    assert [name for name, operation in OPERATIONS.items() if not operation.method.__doc__] == []
