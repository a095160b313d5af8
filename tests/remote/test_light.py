"""A light install, imitated: what it would not hold cannot be imported."""

import asyncio
import json
import os
import subprocess
import sys
from importlib.metadata import packages_distributions, requires

import mcp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import PROJECT, VAULTMEM, put, repository, run
from tests.transcripts import append, turn
from vaultmem.clients.events import EVENTS
from vaultmem.clients.registry import CLIENTS

pytestmark = pytest.mark.slow

RUN_ALL = """
import json, shlex, sys
from vaultmem.cli.main import run
for line in sys.stdin:
    assert run(shlex.split(line)) == 0, line
"""


def installed_with(lines, extras=("",)):
    """The names of these requirements, and of all that they need."""
    for each in map(Requirement, lines):
        if not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in extras):
            yield canonicalize_name(each.name)
            yield from installed_with(requires(each.name) or (), ("", *each.extras))


@pytest.fixture(scope="module")
def blocker(tmp_path_factory):
    light = subprocess.check_output([sys.executable, PROJECT / "scripts/requirements.py", "light"], text=True)
    held = {"vaultmem", *installed_with(light.splitlines())}
    modules = packages_distributions().items()
    missing = [module for module, names in modules if held.isdisjoint(map(canonicalize_name, names))]
    assert {"torch", "numpy", "onnxruntime", "git", "fastapi"} < set(missing)
    code = f"import sys\nsys.modules.update(dict.fromkeys({missing}))"
    return put(tmp_path_factory.mktemp("light"), {"sitecustomize.py": code})


@pytest.fixture
def light(blocker, server, token, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(blocker))
    monkeypatch.setenv("VAULTMEM_TOKEN", token)


def run_all(*lines):
    done = subprocess.run([sys.executable, "-c", RUN_ALL], input="\n".join(lines), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_client_is_connected_and_its_hooks_work(light, server, tmp_path, monkeypatch):
    kiosk, at = repository(tmp_path / "kiosk"), f"--server {server.url}"
    monkeypatch.chdir(kiosk)
    run_all(*(f"connect {client} {at}" for client in CLIENTS if client != "hermes"))
    transcript = append(tmp_path / "s1.jsonl", turn("Move the zone.", "Moved.", cwd=str(kiosk)))
    given = {"session_id": "s1", "transcript_path": str(transcript), "cwd": str(kiosk), "source": "startup"}
    given |= {"prompt": "How long are backups kept?", "tool_name": "Bash", "tool_input": {"command": "git push"}}
    said = {event: run("hook", event, "--server", server.url, stdin=json.dumps(given)) for event in EVENTS}
    assert {done.stderr for done in said.values()} == {""}
    assert "Pin image tags." in said["session-start"].stdout
    assert "35 days" in said["prompt"].stdout
    output = run_all(f"capture {transcript} {at}", f"told --since 'last week' {at}", f"doctor {at}")
    assert "captured 0 turns" in output  # The hooks have stored it.


def test_the_commands_that_a_server_offers_work(light, server, monkeypatch):
    monkeypatch.setenv("VAULTMEM_SERVER", server.url)
    reading = ("status", "context", "search backups", "recall backups", "read Backups", "links Backups", "list")
    writing = ("hot set dns Waiting.", "log add Done.", "fact set ana 'Likes tea.'")
    assert "35 days" in run_all(*reading, *writing, "activity", "history Backups", "lesson list", "lint")


def test_mcp_works(light, server):
    arguments = [*VAULTMEM[1:], "mcp", "--server", server.url]
    program = mcp.StdioServerParameters(command=VAULTMEM[0], args=arguments, env=dict(os.environ))

    async def search():
        async with mcp.Client(program) as client:
            return await client.call_tool("search", {"query": "backups"})

    assert "35 days" in asyncio.run(search()).content[0].text


@pytest.mark.parametrize("command", ["index", "watch"])
def test_a_command_that_needs_a_local_index_names_the_cure(light, root, command):
    done = run(*command.split(), "--vault", root)
    assert done.returncode == 1
    assert "scripts/run --full" in done.stderr
    assert "Traceback" not in done.stderr
