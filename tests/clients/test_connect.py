import json
import shlex

import pytest

from tests.support import connect_client, git, put, run, run_json

THEIRS = {
    "permissions": {"allow": ["Bash(ls)"]},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
}


@pytest.fixture
def project(root, tmp_path, monkeypatch):
    git(put(tmp_path / "my shop", {}), "init", "-q")
    monkeypatch.chdir(tmp_path / "my shop")
    return tmp_path / "my shop"


def connect(vault):
    connect_client(vault, "claude-code", user=False, sync=True, keep_transcripts=False)


def load(file):
    return json.loads(file.read_text())


@pytest.fixture
def settings(project):
    """The client's settings file, with some of the user's own in it."""
    return put(project, {".claude/settings.local.json": json.dumps(THEIRS)}) / ".claude/settings.local.json"


@pytest.mark.slow
def test_the_report_tells_what_connecting_means(settings):
    report = run_json("connect", "claude-code")
    assert len(report["changed"]) == 5
    assert "everyone who shares" in report["notice"]
    assert "30 days" in report["warnings"][0]


@pytest.mark.slow
def test_the_commands_pin_the_program_the_vault_and_the_operator(settings, project, root):
    run_json("connect", "claude-code", "--operator", "it's $me")
    program, *arguments = shlex.split(load(settings)["hooks"]["Stop"][1]["hooks"][0]["command"])[2:]
    assert program.startswith("/")
    assert arguments == ["hook", "stop", "--vault", str(root), "--operator=it's $me", "||", "true"]
    assert load(project / ".mcp.json")["mcpServers"]["vaultmem"]["command"] == program


def test_the_users_own_hooks_are_kept(settings, vault):
    connect(vault)
    hooks = load(settings)["hooks"]
    assert len(hooks) == 9
    assert hooks["Stop"][0] == THEIRS["hooks"]["Stop"][0]


def test_git_sees_no_change(settings, project, vault):
    connect(vault)
    assert git(project, "status", "--porcelain") == ""


@pytest.mark.slow
def test_connecting_again_changes_nothing(settings):
    run_json("connect", "claude-code", "--operator", "it's $me")
    assert run_json("connect", "claude-code")["changed"] == []


@pytest.mark.slow
def test_other_options_replace_our_hooks(settings, vault):
    connect(vault)
    run_json("connect", "claude-code", "--no-sync")
    assert [len(groups) for groups in load(settings)["hooks"].values()] == [2, *[1] * 8]


@pytest.mark.slow
def test_remove_leaves_the_project_as_it_was(settings, project, vault):
    excludes = (project / ".git/info/exclude").read_text()
    connect(vault)
    run_json("connect", "claude-code", "--remove")
    assert load(settings) == THEIRS
    assert not (project / ".mcp.json").exists()
    assert (project / ".git/info/exclude").read_text() == excludes


@pytest.mark.slow
def test_half_an_emoji_in_the_clients_file_survives(project):
    put(project, {".claude/settings.local.json": '{"note": "cut \\ud83d"}'})
    run_json("connect", "claude-code", cwd=project)
    saved = json.loads((project / ".claude/settings.local.json").read_bytes())
    assert saved["note"] == "cut \ud83d"
    assert saved["hooks"]


@pytest.mark.slow
def test_a_committed_mcp_file_is_left_alone(project, machine):
    git(put(project, {".mcp.json": '{"mcpServers": {"db": {}}}'}), "add", ".")
    git(project, "commit", "-qm", "a")
    put(machine, {".claude.json": '{"theme": "dark"}'})
    run_json("connect", "claude-code")
    assert git(project, "status", "--porcelain") == ""
    assert list(load(machine / ".claude.json")["projects"][str(project)]["mcpServers"]) == ["vaultmem"]
    run_json("connect", "claude-code", "--remove")
    assert load(machine / ".claude.json") == {"theme": "dark"}
    assert not ((project / ".claude").exists())


def servers_by_folder(machine):
    projects = load(machine / ".claude.json")["projects"] if (machine / ".claude.json").exists() else {}
    return {folder: list(project["mcpServers"]) for folder, project in projects.items()}


@pytest.mark.slow
def test_the_server_stays_until_the_last_package_is_disconnected(project, machine):
    packages = [put(project / name, {".mcp.json": "{}"}) for name in ("api", "web")]
    for package in packages:
        run_json("connect", "claude-code", cwd=package)
    run_json("connect", "claude-code", "--remove", cwd=packages[0])
    assert servers_by_folder(machine) == {str(project): ["vaultmem"]}
    run_json("connect", "claude-code", "--remove", cwd=packages[1])
    assert servers_by_folder(machine) == {}


@pytest.fixture
def misfiled(project, vault, machine, monkeypatch):
    """A package whose server is filed under its own folder, as the release did."""
    package = put(project / "api", {".mcp.json": "{}"})
    monkeypatch.chdir(package)
    connect(vault)
    state = machine / ".claude.json"
    state.write_text(state.read_text().replace(str(project), str(package)))


@pytest.mark.slow
def test_doctor_warns_of_a_server_that_the_client_does_not_find(misfiled, vault):
    assert any("MCP server is missing" in check.detail for check in vault.doctor().checks)


def test_connecting_again_files_the_server_where_the_client_looks(misfiled, vault, project, machine):
    connect(vault)
    assert servers_by_folder(machine)[str(project)] == ["vaultmem"]


@pytest.mark.slow
def test_connecting_for_the_user_leaves_the_project_alone(project, machine):
    run_json("connect", "claude-code", "--user")
    assert len(load(machine / ".claude/settings.json")["hooks"]) == 9
    assert list(load(machine / ".claude.json")["mcpServers"]) == ["vaultmem"]
    assert [file.name for file in project.iterdir()] == [".git"]


@pytest.mark.slow
def test_transcripts_can_be_kept_for_a_year(project, machine):
    assert run_json("connect", "claude-code", "--user", "--keep-transcripts")["warnings"] == []
    assert load(machine / ".claude/settings.json")["cleanupPeriodDays"] == 365


@pytest.mark.slow
@pytest.mark.parametrize("text", ["{broken", "[]", '{"hooks": {"Stop": 1}}'])
def test_settings_that_cannot_be_read_are_left_as_they_are(project, text):
    put(project, {".claude/settings.local.json": text})
    done = run("connect", "claude-code")
    assert done.returncode == 1
    assert "Mend it first" in done.stderr
    assert (project / ".claude/settings.local.json").read_text() == text
    assert not ((project / ".mcp.json").exists())


def test_connecting_a_vault_that_has_moved_names_the_way_to_the_missed_turns(root, tmp_path, monkeypatch):
    monkeypatch.chdir(put(tmp_path / "bakery", {}))
    assert run("connect", "claude-code", "--vault", root).returncode == 0
    moved = root.rename(tmp_path / "moved")
    assert "run `vaultmem capture` to bring in" in run("connect", "claude-code", "--vault", moved).stderr
