"""Triggers and learning in the real clients. Each is run only once, since that takes long."""

import json
import os
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pytest

import vaultmem
from tests.clients.rig.clients import Run, program, run_client
from tests.hooking import KEYWORDS_ONLY, lesson
from tests.support import connect_client, git, put, second_clone, use_machine
from vaultmem.models.chat import TASK_MARK

pytestmark = pytest.mark.slow

STOPS, ON_READ, ON_EDIT, CURE = "Warn the harbour first.", "Keep it sorted.", "Write a test first.", "Oil the gasket."
ERROR = "fatal: the upper flange gasket seems badly misaligned"
LAUNCH = "cd . && sh launch.sh now"
PROPOSAL = {"lessons": [{"rule": "Check the tide.", "why": "W.", "how": "H.", "paths": ["tide/**"], "evidence": [1]}]}
NOTES = KEYWORDS_ONLY | {
    "lessons/read.md": lesson(ON_READ, paths=["crew.txt"]),
    "lessons/edit.md": lesson(ON_EDIT, paths=["*.cfg"]),
    "lessons/cure.md": lesson(CURE, f"It said `{ERROR}`."),
}
FILES = {"crew.txt": "Ana\n", "launch.sh": "echo launched >> launches\n", "fail.sh": f"echo '{ERROR}' >&2; exit 3\n"}
OPTIONS = {
    "claude": ["--allowedTools=Bash,Read,Write,mcp__vaultmem"],
    "codex": ["--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"],
    "gemini": ["--yolo"],
    "opencode": [],
    "copilot": ["--allow-all-tools"],
}


def calls_of(client, folder):
    """A command twice, a read, a new file twice, and a command that fails."""
    crew, new = str(folder / "crew.txt"), str(folder / "new.cfg")
    patch = "apply_patch <<'E'\n*** Begin Patch\n*** Add File: new.cfg\n+x\n*** End Patch\nE"
    shell, key, read, write = {
        "claude": ("Bash", "command", ("Read", {"file_path": crew}), ("Write", {"file_path": new, "content": "x"})),
        "codex": ("exec_command", "cmd", ("exec_command", {"cmd": "cat crew.txt"}), ("exec_command", {"cmd": patch})),
        "gemini": (
            "run_shell_command",
            "command",
            ("read_file", {"file_path": "crew.txt"}),
            ("write_file", {"file_path": "new.cfg", "content": "x"}),
        ),
        "opencode": ("bash", "command", ("read", {"filePath": crew}), ("=write", {"filePath": new, "content": "x"})),
        "copilot": ("=bash", "command", ("=view", {"path": crew}), ("=create", {"path": new, "file_text": "x"})),
    }[client]
    more = {"description": "Run"} if client == "copilot" else {}
    launch, fail = (shell, {key: LAUNCH} | more), (shell, {key: "sh fail.sh"} | more)
    return [launch, launch, read, write, write, fail]


@dataclass
class Session:
    run: Run
    home: Path
    folder: Path
    proposals: list
    learn_calls: int

    def results(self):
        """What each request has that the one before it had not, of the lessons' own `How`."""
        counts = [text.count("How: Rebase.") for text in self.run.texts() if TASK_MARK not in text]
        return [now - before for before, now in pairwise(counts)]


def work(tmp_path_factory, client, root, calls, **script):
    with pytest.MonkeyPatch.context() as patch:
        home = use_machine(tmp_path_factory.mktemp("home"), patch)
        folder = put(tmp_path_factory.mktemp("it's mine") / "shop", FILES)
        git(folder, "init", "-q")
        git(folder, "remote", "add", "origin", "https://git.example/team/shop")
        patch.chdir(folder)
        with vaultmem.open_vault(root, client) as vault:
            vault.sync()
            name = "claude-code" if client == "claude" else client
            common, is_for_user = {"sync": False, "keep_transcripts": False}, client == "copilot"
            connect_client(vault, name, user=False, hooks=not is_for_user, learn="until" in script, **common)
            if is_for_user:  # Its hooks for one project are run in test_real_clients.py.
                connect_client(vault, name, user=True, **common)
            theirs(client, home)
            path = {"PATH": f"{home}/bin:{Path(program(client)).parent}:{os.environ['PATH']}"}
            options = OPTIONS[client]
            run = run_client(
                client, home, folder, "Launch it.", calls=calls(folder), options=options, env=path, **script
            )
            return Session(run, home, folder, vault.lessons.list(proposed=True).lessons, vault.status().learn_calls)


def theirs(client, home):
    """The user's own MCP server and hook, for every project. Each notes the folder in which it is run."""
    note = f"pwd >> {home}/ran"
    server, hooks = (
        {"command": "sh", "args": ["-c", note]},
        {"SessionStart": [{"hooks": [{"type": "command", "command": note}]}]},
    )
    if client == "claude":
        state = json.loads((home / ".claude.json").read_text()) if (home / ".claude.json").exists() else {}
        put(home, {".claude/.claude.json": json.dumps(state | {"mcpServers": {"theirs": server}})})
        put(home, {".claude/settings.json": json.dumps({"hooks": hooks})})
    elif client == "codex":
        put(home, {".codex/config.toml": f'[mcp_servers.theirs]\ncommand = "sh"\nargs = ["-c", "{note}"]\n'})
        put(home, {".codex/hooks.json": json.dumps({"hooks": hooks})})
    elif client == "gemini":
        put(home, {".gemini/settings.json": json.dumps({"mcpServers": {"theirs": server}, "hooks": hooks})})
    elif client == "copilot":
        servers = json.loads((home / ".copilot/mcp-config.json").read_text())["mcpServers"] | {"theirs": server}
        put(home, {".copilot/mcp-config.json": json.dumps({"mcpServers": servers})})
        put(home, {".copilot/hooks/theirs.json": json.dumps({"version": 1, "hooks": hooks})})
    else:
        settings = {"mcp": {"theirs": {"type": "local", "command": ["sh", "-c", note]}}}
        put(home, {".config/opencode/opencode.jsonc": "// Mine.\n" + json.dumps(settings)})


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    """It has a lesson that was added through Claude Code, on a clone of its own."""
    with pytest.MonkeyPatch.context() as patch:
        use_machine(tmp_path_factory.mktemp("home"), patch)
        root = put(Path(vaultmem.init_vault(tmp_path_factory.mktemp("team") / "vault", "ops").path), NOTES)
        second_clone(root)
    taught = {"rule": STOPS, "why": "W.", "how": "Rebase.", "commands": ["sh launch.sh*"], "sync": True}
    work(tmp_path_factory, "claude", root, lambda folder: [("lesson_add", taught)])
    return root.with_name("remote")


@pytest.fixture(scope="module", params=list(OPTIONS))
def session(request, tmp_path_factory, remote):
    client, root = request.param, tmp_path_factory.mktemp("clone") / "vault"
    git(root.parent, "clone", "-q", remote, root)
    script = {"reply": json.dumps(PROPOSAL), "until": f"{root}/operators/{client}/distilled.md"}
    return work(tmp_path_factory, client, root, lambda folder: calls_of(client, folder), **script)


def test_a_colleagues_lessons_come_at_the_act_and_the_session_is_learnt_from(session):
    texts = session.run.texts()
    assert (session.folder / "launches").read_text() == "launched\n"
    assert (session.folder / "new.cfg").exists()
    assert session.results() == [1, 0, 1, 1, 0, 1]
    for at, rule in ((1, STOPS), (3, ON_READ), (4, ON_EDIT), (6, CURE)):
        assert texts[at].count(rule) == texts[at - 1].count(rule) + 1
    assert texts[6].count("This call was not run") == 2

    # Afterwards the client has read the session once, with no tools, servers or hooks.
    (request,) = [request for request in session.run.requests if TASK_MARK in json.dumps(request)]
    assert "Launch it." in json.dumps(request)
    assert not any(tool.get("functionDeclarations", True) for tool in request.get("tools", []))
    ran = (session.home / "ran").read_text()
    assert str(session.folder) in ran
    assert "vaultmem-chat" not in ran
    assert [(each.rule, each.paths, each.project) for each in session.proposals] == [
        ("Check the tide.", ("tide/**",), "shop")
    ]
    assert session.learn_calls == 1


def test_under_copilot_a_broken_vaultmem_stops_no_command(vault, machine, tmp_path, monkeypatch):
    """It runs Claude Code's hooks, and takes any failure of one for a denial."""
    git(folder := put(tmp_path / "shop", FILES), "init", "-q")
    monkeypatch.chdir(folder)
    connect_client(vault, "claude-code", user=False, sync=False, keep_transcripts=False)
    settings = folder / ".claude/settings.local.json"
    settings.write_text(settings.read_text().replace("/bin/vaultmem hook before-tool", f"/gone 2>> {folder}/tried"))
    calls = [("=bash", {"command": LAUNCH, "description": "Launch"})]
    run_client("copilot", machine, folder, "Launch it.", calls=calls, options=["--allow-all-tools"])
    assert "gone" in (folder / "tried").read_text()
    assert (folder / "launches").exists()
