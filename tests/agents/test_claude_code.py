"""The real client, run offline through the shared rig."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

import vaultmem
from tests.support import PROJECT, SHARED, git, needs_shared, put, require, run_json, second_clone
from tests.transcripts import stored_turns
from tests.watching import eventually

CLIENT = PROJECT / ".venv/claude/node_modules/.bin/claude"

pytestmark = [needs_shared, pytest.mark.slow]


@pytest.fixture
def rig(monkeypatch):
    require(CLIENT.exists(), "Claude Code")
    monkeypatch.syspath_prepend(SHARED / "clients")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return importlib.import_module("claude_code_rig")


@pytest.mark.parametrize("own_servers", [False, True], ids=["in .mcp.json", "in the client's state"])
def test_a_real_session_is_remembered_on_another_clone(rig, vault, tmp_path, machine, own_servers):
    vault.lessons.add("Pin image tags.", "latest broke a deploy.", "Use digests.")
    vault.notes.write("wiki/Backups.md", "Backups are kept for 35 days.")
    vault.index()
    clone = second_clone(vault.path)
    project = put(tmp_path / "shop", {".mcp.json": '{"mcpServers": {}}'} if own_servers else {})
    git(project, "init", "-q")
    run_json("connect", "claude-code", "--no-sync", cwd=project, env={"CLAUDE_CONFIG_DIR": str(machine / ".claude")})

    write = rig.ToolCall("mcp__vaultmem__hot_set", {"topic": "backups", "text": "Checking retention."})
    reply = "We moved the archive to the Reykjavik bucket, because it is cheaper."
    result = rig.run(CLIENT, project, "How long are backups kept?", tool=write, reply=reply, home=machine, timeout=120)

    assert result.returncode == 0, result.stderr
    assert "Pin image tags." in result.model_text(0)
    assert "kept for 35 days" in result.model_text(0)
    assert "operators/ops/hot.md" in result.tool_results()[0]
    assert [(entry.text, entry.project) for entry in vault.hot.show().entries] == [("Checking retention.", "shop")]
    assert [entry.text for entry in vault.log.show().entries] == ["Ended a coding session of 1 turn."]
    vault.sync()
    with vaultmem.open_vault(clone, "other") as other:
        other.sync()
        (hit,) = [
            hit for hit in other.recall("why did we move the archive to Reykjavik?").hits if hit.kind == "session"
        ]
    assert hit.text == f"**Asked:** How long are backups kept?\n**Concluded:** {reply}"


@pytest.fixture
def repository(vault, tmp_path, machine, monkeypatch):
    """A monorepo, whose package has an .mcp.json of its own. The vault needs no model."""
    put(vault.path, {"vaultmem.toml": '[model]\nprovider = "openai"\nname = "none"\n'})
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(machine / ".claude"))
    folder = put(tmp_path / "shop", {"api/.mcp.json": '{"mcpServers": {}}'})
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    return folder


@pytest.mark.parametrize(("connected", "working"), [("shop", "feature"), ("shop/api", "shop/api")])
def test_the_server_is_there_in_a_worktree_and_in_a_package(rig, vault, repository, machine, connected, working):
    run_json("connect", "claude-code", "--no-sync", cwd=repository.parent / connected)
    git(repository, "worktree", "add", "-q", "../feature")
    write = rig.ToolCall("mcp__vaultmem__hot_set", {"topic": "t", "text": "Here."})
    rig.run(CLIENT, repository.parent / working, "Note it.", tool=write, home=machine, timeout=120)
    assert [(entry.text, entry.project) for entry in vault.hot.show().entries] == [("Here.", "shop")]
    assert [entry.project for entry in stored_turns(vault)] == ["shop"]


def test_a_message_typed_while_the_client_works_is_captured(rig, vault, repository, machine):
    run_json("connect", "claude-code", "--no-sync", cwd=repository)
    typed = [{"type": "user", "message": {"role": "user", "content": text}} for text in ("Deploy.", "No, staging.")]
    streaming = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    stdin, work = "".join(json.dumps(line) + "\n" for line in typed), rig.ToolCall("Bash", {"command": "sleep 0.5"})
    result = rig.run(CLIENT, repository, stdin, tool=work, home=machine, args=streaming, timeout=120)
    assert "queued_command" in "".join(result.transcripts.values())
    assert [entry.text for entry in stored_turns(vault)] == ["**Asked:** Deploy.\nNo, staging.\n**Concluded:** Done."]
    assert [check.state for check in vault.doctor().checks if check.name == "capture"] == ["ok"]


def test_the_clients_reply_to_a_notification_does_not_replace_the_conclusion(rig, vault, repository, machine):
    run_json("connect", "claude-code", "--no-sync", cwd=repository)
    first = rig.run(CLIENT, repository, "Why?", reply="The disk was full.", home=machine, timeout=120)
    notification = "<task-notification>\n<status>completed</status>\n</task-notification>"
    resuming = ["--resume", first.session_id]
    rig.run(CLIENT, repository, notification, reply="That was the build.", home=machine, args=resuming, timeout=120)
    (entry,) = stored_turns(vault)
    assert entry.text == "**Asked:** Why?\n**Concluded:** The disk was full.\nThat was the build."


def plugin_command(home, *arguments):
    """Run `claude plugin …` with no network."""
    require(CLIENT.exists(), "Claude Code")
    variables = {"PATH": "/usr/bin:/bin", "HOME": str(home), "CLAUDE_CONFIG_DIR": str(home / ".claude")}
    command = ["unshare", "--net", "--map-root-user", CLIENT, "plugin", *arguments]
    variables["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    return subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True)


@pytest.mark.parametrize("folder", [".", "plugin"])
def test_the_plugin_is_valid(machine, folder):
    done = plugin_command(machine, "validate", PROJECT / folder, "--strict")
    assert done.returncode == 0, done.stdout


def test_the_installed_plugin_serves_a_session_and_its_subagent(rig, vault, repository, machine):
    vault.lessons.add("Pin image tags.", "latest broke a deploy.", "Use digests.")
    plugin_command(machine, "marketplace", "add", PROJECT)
    assert plugin_command(machine, "install", "vaultmem@vaultmem", "--config", f"vault={vault.path}").returncode == 0
    run_json("connect", "claude-code", "--no-hooks", cwd=repository)
    variables = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    variables |= {"VAULTMEM_CACHE_DIR": str(machine / "cache"), "VAULTMEM_CONFIG_DIR": str(machine / "config")}
    task = rig.ToolCall("Agent", {"description": "Count", "prompt": "Count the zeppelins.", "run_in_background": False})
    try:
        result = rig.run(CLIENT, repository, "Why?", tool=task, home=machine, env=variables, timeout=120)
        eventually(lambda: vault.log.show().entries)
    finally:
        run_json("watch", "--stop")
    texts = [result.model_text(index) for index in range(len(result.requests))]
    assert "Pin image tags." in texts[0]
    assert "Use the team's shared memory" in texts[0]
    assert "mcp__plugin_vaultmem_vaultmem__recall" in [tool["name"] for tool in result.requests[0]["tools"]]
    assert "Pin image tags." in next(text for text in texts if "Count the zeppelins." in text and "Why?" not in text)
    assert [entry.project for entry in stored_turns(vault)] == ["shop"]
