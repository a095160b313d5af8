"""A made-up client needs only to follow clients/protocol.py and to stand in the registry."""

import json
import shlex
import subprocess
import sys

import pytest

from tests.support import PROJECT, as_connected, git, put
from tests.transcripts import append, stored_turns

# The command line, with the one change that adding a client takes.
WITH_QUILL = f"""
import sys
sys.path.insert(0, {str(PROJECT)!r})
from tests.clients.quill import Quill
from vaultmem.clients.registry import CLIENTS
CLIENTS["quill"] = Quill()
from vaultmem.cli.main import main
main()
"""
TURN = {"id": "t1", "at": "2026-03-17T09:30:00Z", "in": "/src/shop", "ask": "Why?", "answer": "Because."}


def run_with_quill(*arguments, stdin=""):
    done = subprocess.run([sys.executable, "-c", WITH_QUILL, *arguments], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def fire(root, tmp_path, machine, monkeypatch):
    """Connect Quill. Gives a function that runs one of the installed hooks, as the client would."""
    git(put(tmp_path / "shop", {}), "init", "-q")
    monkeypatch.chdir(tmp_path / "shop")
    run_with_quill("connect", "quill", "--no-sync")
    hooks = json.loads((tmp_path / "shop/quill.json").read_text())

    def fire(event, **payload):
        words = shlex.split(hooks[event].partition(" || ")[0])
        return run_with_quill(*words[words.index("hook") :], stdin=json.dumps({"chat": "c1", **payload}))

    return fire


@pytest.fixture
def transcript(machine, root):
    as_connected(root, "/src/shop")
    return append(machine / ".quill/c1.quill", json.dumps(TURN) + "\n")


@pytest.mark.slow
def test_its_hook_gets_the_context_in_its_own_format(fire, vault):
    vault.lessons.add("Pin image tags.", "latest broke a deploy.", "Use digests.")
    reply = fire("session-start")
    assert reply.startswith("QUILL ")
    assert "Pin image tags." in reply


@pytest.mark.slow
def test_its_hook_captures_a_turn(fire, vault, transcript):
    fire("stop", file=str(transcript))
    (entry,) = stored_turns(vault)
    assert entry.text == "**Asked:** Why?\n**Concluded:** Because."
    assert entry.fields["source"] == "quill:c1/t1"


@pytest.mark.slow
def test_capture_all_finds_its_transcripts(root, transcript):
    assert run_with_quill("capture", "--all") == "captured 1 turn\n"


@pytest.mark.slow
def test_session_show_reads_its_transcript(root, transcript):
    run_with_quill("capture", "--all")
    assert run_with_quill("session", "show", "quill:c1/t1") == "User: Why?\n\nAssistant: Because.\n"


@pytest.mark.slow
def test_it_can_be_disconnected(fire, tmp_path):
    run_with_quill("connect", "quill", "--remove")
    assert not (tmp_path / "shop/quill.json").exists()
