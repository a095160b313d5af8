import json
import shlex

import pytest

from tests.support import git, put, run, run_json

THEIRS = {
    "permissions": {"allow": ["Bash(ls)"]},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
}


@pytest.fixture
def project(root, tmp_path, monkeypatch):
    git(put(tmp_path / "my shop", {}), "init", "-q")
    monkeypatch.chdir(tmp_path / "my shop")
    return tmp_path / "my shop"


def load(file):
    return json.loads(file.read_text())


def test_it_pins_everything_keeps_the_rest_and_undoes(project, root):
    settings = put(project, {".claude/settings.local.json": json.dumps(THEIRS)}) / ".claude/settings.local.json"
    excludes = (project / ".git/info/exclude").read_text()
    report = run_json("connect", "claude-code", "--operator", "it's $me")
    assert (len(report["changed"]), "everyone who shares" in report["notice"], "30 days" in report["warnings"][0]) == (
        3,
        True,
        True,
    )
    hooks = load(settings)["hooks"]
    assert (len(hooks), hooks["Stop"][0]) == (5, THEIRS["hooks"]["Stop"][0])
    program, *arguments = shlex.split(hooks["Stop"][1]["hooks"][0]["command"])[2:]
    assert (program[0], arguments) == ("/", ["hook", "stop", "--vault", str(root), "--operator=it's $me"])
    assert load(project / ".mcp.json")["mcpServers"]["vaultmem"]["command"] == program
    assert git(project, "status", "--porcelain") == ""
    assert run_json("connect", "claude-code")["changed"] == []
    run_json("connect", "claude-code", "--no-sync")
    assert [len(groups) for groups in load(settings)["hooks"].values()] == [2, 1, 1, 1, 1]
    run_json("connect", "claude-code", "--remove")
    assert (load(settings), (project / ".mcp.json").exists(), (project / ".git/info/exclude").read_text()) == (
        THEIRS,
        False,
        excludes,
    )


def test_half_an_emoji_in_the_clients_file_survives(project):
    put(project, {".claude/settings.local.json": '{"note": "cut \\ud83d"}'})
    run_json("connect", "claude-code", cwd=project)
    saved = json.loads((project / ".claude/settings.local.json").read_bytes())
    assert saved["note"] == "cut \ud83d" and saved["hooks"]


def test_a_committed_mcp_file_is_left_alone(project, machine):
    git(put(project, {".mcp.json": '{"mcpServers": {"db": {}}}'}), "add", ".")
    git(project, "commit", "-qm", "a")
    put(machine, {".claude.json": '{"theme": "dark"}'})
    run_json("connect", "claude-code")
    assert git(project, "status", "--porcelain") == ""
    assert list(load(machine / ".claude.json")["projects"][str(project)]["mcpServers"]) == ["vaultmem"]
    run_json("connect", "claude-code", "--remove")
    assert (load(machine / ".claude.json"), (project / ".claude").exists()) == ({"theme": "dark"}, False)


def test_for_the_user_and_with_longer_retention(project, machine):
    assert run_json("connect", "claude-code", "--user", "--keep-transcripts")["warnings"] == []
    settings = load(machine / ".claude/settings.json")
    assert (settings["cleanupPeriodDays"], len(settings["hooks"])) == (365, 5)
    assert (list(load(machine / ".claude.json")["mcpServers"]), [file.name for file in project.iterdir()]) == (
        ["vaultmem"],
        [".git"],
    )


@pytest.mark.parametrize("text", ["{broken", "[]", '{"hooks": {"Stop": 1}}'])
def test_settings_that_cannot_be_read_are_left_as_they_are(project, text):
    put(project, {".claude/settings.local.json": text})
    done = run("connect", "claude-code")
    assert (done.returncode, "Mend it first" in done.stderr) == (1, True)
    assert ((project / ".claude/settings.local.json").read_text(), (project / ".mcp.json").exists()) == (text, False)
