"""Codex, Gemini CLI, OpenCode and Copilot CLI themselves. Each is run once, and the tests share what came of it."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import vaultmem
from tests.clients.rig.clients import Run, run_client
from tests.clients.rig.model import PORT
from tests.support import connect_client, git, put, second_clone, use_machine
from tests.transcripts import stored_turns
from tests.watching import eventually
from vaultmem.base.failures import HookRecord
from vaultmem.clients.opt_out import passed_over

pytestmark = pytest.mark.slow

PROMPT, REPLY = "How long are backups kept?", "Five weeks, in the Reykjavik bucket."
SUBTASK = "Count the zeppelins."
NEW_RULE = "Restore a backup once a month."
SET_TOPIC = ("hot_set", {"topic": "backups", "text": "Checking retention."})
VARIABLES = {
    "SSH_AUTH_SOCK": "/no such/agent",
    "XDG_DATA_HOME": "/dev/null/data",
    "https_proxy": f"http://ana:made-up@127.0.0.1:{PORT}",
    "no_proxy": "127.0.0.1",
    "SSL_CERT_DIR": "/etc/ssl/certs",
    "HF_TOKEN": "made-up-token",
    "VAULTMEM_CHAT_KEY": "made-up-key",
}
NOTES = {
    "vaultmem.toml": '[model]\nprovider = "openai"\nname = "none"\n',  # Keywords are enough, and load no model.
    "lessons/pin.md": "Pin image tags.",
    "wiki/Backups.md": "Backups are kept for 35 days.",
    "wiki/projects/shop.md": "The shop sells umbrellas.",
}


@dataclass
class Session:
    run: Run
    vault: Path
    turns: list
    missed: int
    """The turns that `capture --all` finds afterwards."""
    shown: str
    topics: list
    checks: dict
    variables: dict
    """Those of the MCP server."""


def new_vault(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        use_machine(tmp_path_factory.mktemp("home"), patch)
        return put(Path(vaultmem.init_vault(tmp_path_factory.mktemp("team") / "vault", "ops").path), NOTES)


def note_variables(home, files):
    """Have the MCP server that these settings name write its variables into the home folder."""
    noting = home / "noting"
    for file in filter(Path.exists, files):
        if program := re.search(r'"([^" ]*/vaultmem)"', file.read_text()):
            noting.write_text(f'#!/bin/sh\nenv > {home}/variables\nexec {program[1]} "$@"\n')
            noting.chmod(0o755)
            file.write_text(file.read_text().replace(program[0], f'"{noting}"'))


def work(tmp_path_factory, client, root, *, user=False, in_worktree=False, **script):
    """Connect a client on a new machine, send it one prompt, and wait until its session has been logged."""
    with pytest.MonkeyPatch.context() as patch:
        home = use_machine(tmp_path_factory.mktemp("home"), patch)
        project = put(tmp_path_factory.mktemp("it's mine") / "shop", {})
        git(project, "init", "-q")
        git(project, "remote", "add", "origin", "https://git.example/team/shop")
        if in_worktree:
            git(project, "commit", "--allow-empty", "-m", "Begin")
            git(project, "worktree", "add", project := project.with_name("linked"))
        patch.chdir(project)
        with vaultmem.open_vault(root, client) as vault:
            vault.sync()
            connect_client(vault, client, user=user, sync=False, keep_transcripts=False)
            if user:
                connect_client(vault, client, user=False, sync=False, keep_transcripts=False, hooks=False)
            put(home, {"variables": ""})
            note_variables(home, [project / ".codex/config.toml", home / ".gemini/settings.json"])
            run = run_client(client, home, project, PROMPT, reply=REPLY, **script)
            variables = dict(re.findall(r"(?m)^(\w+)=(.*)", (home / "variables").read_text()))
            eventually(lambda: vault.log.show().entries)
            turns = [turn for turn in stored_turns(vault) if turn.operator == client]
            checks = {check.name: check.state for check in vault.doctor().checks}
            missed = vault.capture(all=True).captured
            shown = vault.sessions.show(turns[0].id).text if turns else ""  # A refused tool ends OpenCode's run.
            return Session(run, root, turns, missed, shown, vault.hot.show().entries, checks, variables)


@pytest.fixture(scope="module")
def codex(tmp_path_factory):
    root = new_vault(tmp_path_factory)
    with pytest.MonkeyPatch.context() as patch:
        use_machine(tmp_path_factory.mktemp("home"), patch)
        second_clone(root)
    lesson = {"rule": NEW_RULE, "why": "One was empty.", "how": "Use staging.", "sync": True}
    calls = [SET_TOPIC, ("lesson_add", lesson), ("spawn_agent", {"message": SUBTASK}), ("await", SUBTASK)]
    # In place of the user's approval with /hooks, which needs a terminal.
    return work(
        tmp_path_factory, "codex", root, calls=calls, options=["--dangerously-bypass-hook-trust"], env=VARIABLES
    )


@pytest.fixture(scope="module")
def gemini(tmp_path_factory, codex):
    """On another clone of the vault that Codex wrote to."""
    return work(tmp_path_factory, "gemini", codex.vault.with_name("other"), user=True, calls=[SET_TOPIC], env=VARIABLES)


@pytest.fixture(scope="module")
def opencode(tmp_path_factory):
    calls = [SET_TOPIC, ("task", {"subagent_type": "general", "description": "Count", "prompt": SUBTASK})]
    return work(tmp_path_factory, "opencode", new_vault(tmp_path_factory), calls=calls)


@pytest.fixture(scope="module")
def copilot(tmp_path_factory):
    task = {"name": "count", "agent_type": "general-purpose", "description": "Count", "prompt": SUBTASK}
    calls = [SET_TOPIC, ("lesson_retire", {"name": "pin"}), ("=task", task)]
    return work(tmp_path_factory, "copilot", new_vault(tmp_path_factory), calls=calls)


@pytest.fixture(params=["codex", "gemini", "opencode", "copilot"])
def session(request):
    return request.getfixturevalue(request.param)


def test_a_lesson_reaches_the_model(session):
    assert "Pin image tags." in session.run.first_request()


def test_a_recalled_note_reaches_the_model(session):
    assert "kept for 35 days" in session.run.first_request()


def test_the_skill_is_offered(session):
    assert re.search(r"(skills|r0)/vaultmem/SKILL.md|<skill>\W+n *<name>vaultmem<", session.run.first_request())


def test_a_tool_writes_under_the_project(session):
    assert [(topic.text, topic.project) for topic in session.topics] == [("Checking retention.", "shop")]


def test_the_turn_is_captured_once_and_without_what_was_injected(session):
    (turn,) = session.turns
    assert turn.text.replace('"', "") == f"**Asked:** {PROMPT}\n**Concluded:** {REPLY}"  # `opencode run` adds quotes.
    assert turn.project == "shop"
    assert turn.fields["scripted"]
    assert session.missed == 0


def test_session_show_has_the_steps_and_no_tool_output(session):
    assert "hot_set]" in session.shown
    assert "hot.md" not in session.shown


def test_doctor_finds_the_hooks_at_work(session):
    assert session.checks["hooks"] == "ok"
    assert session.checks["capture"] == "ok"


@pytest.mark.parametrize("session", ["codex", "opencode", "copilot"], indirect=True)
def test_a_subagent_gets_the_lessons_and_the_brief(session):
    (request, *_) = [text for text in session.run.texts() if SUBTASK in text and PROMPT not in text]
    assert "Pin image tags." in request
    assert "The shop sells umbrellas." in request
    assert "Your hot cache" not in request


@pytest.mark.parametrize("session", ["codex", "gemini"], indirect=True)
def test_the_server_gets_the_variables_that_are_set_and_no_others(session):
    assert VARIABLES.items() <= session.variables.items()
    assert {"HF_HOME", "SSL_CERT_FILE", "HTTP_PROXY", "VAULTMEM_EMBEDDING_KEY"}.isdisjoint(session.variables)


def test_copilot_deletes_nothing_unasked(copilot):
    assert "Permission denied" in copilot.run.texts()[-1]
    assert (copilot.vault / "lessons/pin.md").read_text() == "Pin image tags."


def test_a_lesson_added_through_codex_is_in_geminis_prompt_on_another_clone(codex, gemini):
    assert NEW_RULE not in codex.run.first_request()
    assert NEW_RULE in gemini.run.first_request()


def test_gemini_can_opt_out_of_capture(vault, machine, tmp_path, monkeypatch):
    """Even in GitHub Actions, where it hides most variables from its hooks."""
    put(vault.path, NOTES)
    git(put(tmp_path / "shop", {}), "init", "-q")
    monkeypatch.chdir(tmp_path / "shop")
    connect_client(vault, "gemini", user=False, sync=False, keep_transcripts=False)
    run = run_client("gemini", machine, tmp_path / "shop", PROMPT, env={"VAULTMEM_CAPTURE": "0", "GITHUB_SHA": "1"})
    assert "kept for 35 days" in run.first_request()
    eventually(passed_over)
    assert vault.capture(all=True).captured == 0
    assert stored_turns(vault) == []


def test_claude_codes_hooks_do_nothing_under_copilot(vault, machine, tmp_path, monkeypatch):
    git(put(tmp_path / "shop", {}), "init", "-q")
    monkeypatch.chdir(tmp_path / "shop")
    connect_client(vault, "claude-code", user=False, sync=False, keep_transcripts=False)
    settings = tmp_path / "shop/.claude/settings.local.json"
    settings.write_text(settings.read_text().replace("--no-sync", f"--no-sync && echo >> {tmp_path}/ran"))
    run = run_client("copilot", machine, tmp_path / "shop", PROMPT, reply=REPLY)
    assert REPLY in run.output
    assert (tmp_path / "ran").read_text() == "\n" * 4
    assert HookRecord(vault.path).failures() == {}
    assert not list(vault.path.glob("operators/*/*/*.md"))


@pytest.mark.parametrize("client", ["codex", "gemini", "opencode"])
def test_no_client_deletes_or_accepts_a_lesson_unasked(tmp_path_factory, client):
    root = put(new_vault(tmp_path_factory), {"lessons/drop.md": "---\nstatus: proposed\n---\nDrop the database."})
    routine = [("hot_set", {"topic": "tea", "text": "Brewing."}), ("hot_clear", {"topic": "tea"}), ("/sync", {})]
    calls = {
        "codex": [SET_TOPIC, *routine, ("lesson_accept", {"name": "drop"}), ("lesson_retire", {"name": "pin"})],
        "gemini": [SET_TOPIC],
        "opencode": [SET_TOPIC, ("lesson_accept", {"name": "drop"})],
    }
    options = ["--dangerously-bypass-hook-trust"] if client == "codex" else []
    session = work(tmp_path_factory, client, root, calls=calls[client], options=options, in_worktree=client == "codex")
    assert [topic.text for topic in session.topics] == ["Checking retention."]
    if client == "codex":  # In a linked worktree.
        assert "Pin image tags." in session.run.first_request()
        assert "committed: True" in session.run.texts()[-1]
        assert session.checks["hooks"] == "ok"
    assert "status: proposed" in (root / "lessons/drop.md").read_text()
    assert (root / "lessons/pin.md").read_text() == "Pin image tags."
    if client == "gemini":  # With nobody to ask, it offers the model no such tool.
        assert '"mcp_vaultmem_recall"' in session.run.first_request()
        assert '"mcp_vaultmem_lesson_accept"' not in session.run.first_request()
