"""`connect` from nothing, reading only, moving, and leaving."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vaultmem
from tests.hooking import KEYWORDS_ONLY, lesson
from tests.repository.test_source import RECORDS
from tests.serving import Serving
from tests.support import commit, git, in_a_terminal, put, repository, run, run_json, second_clone
from tests.transcripts import append, turn
from vaultmem.backends.watcher_control import watcher_state
from vaultmem.base.settings.editing import store_setting
from vaultmem.clients.claude_code.history import client_slug
from vaultmem.clients.connected import load_connections
from vaultmem.clients.registry import CLIENTS
from vaultmem.server.tokens import Tokens

pytestmark = pytest.mark.slow
CONNECT = ("connect", "claude-code", "--no-sync")
PROGRAM = str(Path(sys.executable).with_name("vaultmem"))


@pytest.fixture
def shop(tmp_path, machine):
    """With decision records, and a session from before."""
    folder = repository(tmp_path / "shop")
    commit(folder, RECORDS)
    append(transcript_of(folder), turn("Why is the walrus blue?", "It is cold.", cwd=str(folder)))
    return folder


@pytest.fixture
def root(root):
    return put(root, KEYWORDS_ONLY | {"lessons/a.md": lesson("Pin image tags.")})


def transcript_of(folder):
    return Path.home() / ".claude/projects" / client_slug(folder) / "s.jsonl"


def fire(folder, event, **fields):
    """Run an installed hook as Claude Code does."""
    hooks = json.loads((folder / ".claude/settings.local.json").read_text())["hooks"]
    given = {"session_id": "s", "cwd": str(folder), "transcript_path": str(transcript_of(folder))} | fields
    command = hooks[event][0]["hooks"][0]["command"]
    done = subprocess.run(command, shell=True, input=json.dumps(given), cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0
    return json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"] if done.stdout else ""


def turns_in(root):
    return "".join(file.read_text() for file in root.glob("operators/*/sessions/**/*.md"))


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_without_a_terminal_one_command_gives_an_agent_that_knows_and_shares_nothing_old(shop, machine):
    done = run(*CONNECT, cwd=shop)
    assert "on this machine only" in done.stdout
    assert "Queue orders in Postgres" in done.stdout
    assert "3 docs" in done.stdout
    given = fire(shop, "UserPromptSubmit", prompt="why do we queue orders in Postgres?")
    assert "one database is enough" in given
    assert "mode only" not in given
    assert turns_in(machine / "team-memory") == ""


@pytest.mark.parametrize("answer", ["y", ""])
def test_a_terminal_offers_the_teams_vault_and_the_past(shop, root, machine, answer):
    second_clone(root)
    store_setting(None, "vault", "")
    shown = in_a_terminal(*CONNECT, cwd=shop, typed=f"{root.parent / 'remote'}\n~/ours\n\n{answer}\n")
    assert "1 turn of earlier sessions" in shown
    assert "Pin image tags." in shown
    assert ("walrus" in turns_in(machine / "ours")) == bool(answer)
    assert "walrus" not in git(root.parent / "remote", "log", "-p")


def test_a_wrong_url_leaves_nothing_behind(shop, machine):
    assert "could not be cloned" in in_a_terminal(*CONNECT, cwd=shop, typed="--upload-pack=x\n\n")
    assert not (machine / "team-memory").exists()
    assert load_connections() == []


def test_a_second_repository_joins_a_shared_vault_only_on_a_persons_word(shop, root, tmp_path):
    run_json(*CONNECT, "--vault", root, cwd=shop)
    second_clone(root)
    store_setting(None, "vault", "")
    diary = repository(tmp_path / "diary")
    assert str(root) in run(*CONNECT, cwd=diary).stderr
    assert len(load_connections()) == 1
    in_a_terminal(*CONNECT, cwd=diary, typed="y\n\n")
    assert [each.place for each in load_connections()] == [str(root)] * 2


def test_a_read_only_connection_writes_nothing(shop, root):
    before = files_in(root)
    assert "None of its work is captured" in run(*CONNECT, "--read-only", "--vault", root, cwd=shop).stdout
    context = fire(shop, "SessionStart")
    assert "Pin image tags." in context
    assert "lesson add" not in context
    assert fire(shop, "Stop") == fire(shop, "SessionEnd") == ""
    assert run_json("capture", "--all", cwd=shop)["captured"] == 0
    assert files_in(root) == before
    assert "not captured" not in run("doctor", cwd=shop).stdout
    server = json.loads((shop / ".mcp.json").read_text())["mcpServers"]["vaultmem"]
    assert {"recall", "lesson_list"} <= (tools := tools_of(server))
    assert not tools & {"lesson_add", "note_write", "sync"}


def tools_of(server):
    import anyio
    from mcp import ClientSession, StdioServerParameters, stdio_client

    async def names():
        async with stdio_client(StdioServerParameters(**server)) as streams, ClientSession(*streams) as session:
            await session.initialize()
            return {tool.name for tool in (await session.list_tools()).tools}

    return anyio.run(names)


def test_a_read_only_token_connects_to_read(shop, root):
    token = Tokens(root).add("guest", "guest", ["team"], read_only=True).token
    with Serving(root) as server:
        done = run(*CONNECT, "--server", server.url, cwd=shop, env={"VAULTMEM_TOKEN": token})
        assert "are not searched" in done.stdout
        assert "Pin image tags." in fire(shop, "SessionStart")
        fire(shop, "Stop")
        assert {check["state"] for check in run_json("doctor", cwd=shop)["checks"]} == {"ok"}
    assert turns_in(root) == ""


def test_a_moved_program_is_told_and_every_connection_is_mended(shop, root, machine):
    run_json(*CONNECT, "--vault", root, "--operator", "ana", "--project", "web", cwd=shop)
    for client in CLIENTS.keys() - {"claude-code", "hermes"}:
        run_json("connect", client, "--user", "--vault", root, cwd=shop)
    sound = {file: data for file, data in (files_in(shop) | files_in(machine)).items() if PROGRAM.encode() in data}
    for file, data in sound.items():
        file.write_bytes(data.replace(PROGRAM.encode(), b"/gone/vaultmem"))
    assert f"doctor --fix --vault {root}" in fire(shop, "SessionStart")
    assert fire(shop, "UserPromptSubmit") == fire(shop, "PreToolUse") == ""
    assert "doctor --fix" in run("doctor", cwd=shop).stdout
    run("doctor", "--fix", cwd=shop)
    assert {file: file.read_bytes() for file in sound} == sound


def test_a_moved_vault_is_told_and_loses_no_turn(shop, root, tmp_path):
    run_json(*CONNECT, "--vault", root, cwd=shop)
    token = Tokens(root).add("ana", "ana", ["team"], False).token
    moved = root.rename(tmp_path / "moved")
    assert "doctor --fix --vault" in fire(shop, "SessionStart")
    fire(shop, "Stop")
    other = put(Path(vaultmem.init_vault(tmp_path / "other").path), KEYWORDS_ONLY)
    assert f"{root}, which is gone" in run("doctor", "--fix", "--vault", other).stdout
    assert turns_in(other) == ""
    run("doctor", "--fix", "--vault", moved)
    assert "walrus" in turns_in(moved)
    assert "Pin image tags." in fire(shop, "SessionStart")
    assert Tokens(moved).grant_for(token)
    assert not root.exists()


def test_leaving_removes_all_and_touches_no_vault(shop, root, machine, tmp_path):
    clean, gone = files_in(shop), repository(tmp_path / "gone")
    for client in CLIENTS.keys() - {"hermes"}:
        run_json("connect", client, "--vault", root, cwd=shop)
    run_json("connect", "codex", "--user", "--vault", root)
    run_json(*CONNECT, "--vault", root, cwd=gone)
    shutil.rmtree(gone)
    run_json("watch", "--detach", "--vault", root)
    before = files_in(root)
    report = run_json("connect", "--remove", "--all")
    assert not watcher_state(root).running
    assert load_connections() == []
    assert str(gone) in "".join(report["warnings"])
    assert files_in(shop) == clean
    assert files_in(root) == before
    assert [file for file, data in files_in(machine).items() if PROGRAM.encode() in data] == []
