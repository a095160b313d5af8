"""`connect` for every client but Claude Code, and what holds for all of them."""

import json
import subprocess
import sys
import tomllib

import pytest

from tests.support import connect_client, git, put, run
from vaultmem.base.errors import InvalidSettings, Refused
from vaultmem.base.failures import HookRecord
from vaultmem.clients.connections import disconnect, find_clients
from vaultmem.clients.registry import CLIENTS
from vaultmem.health.doctor.clients import client_checks

OTHERS = ["codex", "gemini", "opencode", "copilot", "cursor"]
THEIR_HOOK = {"hooks": [{"type": "command", "command": "say done"}]}
THEIRS = {
    ".codex/config.toml": '# Mine\nmodel = "o9"  # the quick one\n\n[mcp_servers.db]\ncommand = "db"\n',
    ".codex/hooks.json": json.dumps({"hooks": {"Stop": [THEIR_HOOK]}}, indent=2) + "\n",
    ".gemini/settings.json": json.dumps({"ui": {"theme": "é"}}, indent=2, ensure_ascii=False) + "\n",
    ".cursor/mcp.json": json.dumps({"mcpServers": {"db": {"command": "db"}}}, indent=2) + "\n",
    ".opencode/plugins/mine.js": "",
    ".github/mcp.json": json.dumps({"mcpServers": {"db": {"command": "db"}}}, indent=2) + "\n",
}


@pytest.fixture
def project(root, tmp_path, monkeypatch):
    git(put(tmp_path / "my shop", {}), "init", "-q")
    monkeypatch.chdir(tmp_path / "my shop")
    return tmp_path / "my shop"


def connect(vault, client, user=False, sync=True, keep_transcripts=False):
    return connect_client(vault, client, user=user, sync=sync, keep_transcripts=keep_transcripts)


def contents(folder):
    """Each file's text and each folder, but for git's and our own."""
    names = [path.relative_to(folder) for path in folder.rglob("*")]
    kept = [name for name in names if name.parts[0] not in (".git", "cache", "config")]
    return {name: (folder / name).is_file() and (folder / name).read_text() for name in kept}


def warnings_of_doctor(vault):
    return [check for check in client_checks(vault._workspace()) if check.name == "hooks" and check.state != "ok"]


@pytest.mark.parametrize("client", OTHERS)
@pytest.mark.parametrize("user", [False, True])
def test_connecting_again_changes_nothing(project, vault, client, user):
    assert connect(vault, client, user).changed
    assert connect(vault, client, user).changed == ()


@pytest.mark.parametrize("client", OTHERS)
@pytest.mark.parametrize("theirs", [{}, THEIRS], ids=["bare", "with settings"])
def test_remove_leaves_the_project_as_it_was(project, vault, client, theirs):
    before, excludes = contents(put(project, theirs)), (project / ".git/info/exclude").read_text()
    connect(vault, client)
    disconnect(CLIENTS[client], user=False)
    assert contents(project) == before
    assert (project / ".git/info/exclude").read_text() == excludes


@pytest.mark.parametrize("client", ["codex", "gemini", "copilot", "cursor"])
def test_remove_leaves_the_users_settings_as_they_were(project, vault, machine, client):
    before = contents(put(machine, THEIRS))
    connect(vault, client, user=True)
    assert contents(project) == {}
    disconnect(CLIENTS[client], user=True)
    assert contents(machine) == before


@pytest.mark.parametrize("client", OTHERS)
def test_git_sees_no_change(project, vault, client):
    connect(vault, client)
    assert git(project, "status", "--porcelain") == ""


@pytest.mark.parametrize("client", OTHERS)
def test_the_command_line_takes_the_connected_project(project, vault, client):
    connect(vault, client)
    assert vault.workplaces().project_for_commands(str(project), claim=False, anywhere=False) == "my shop"


@pytest.mark.parametrize("client", ["codex", "gemini", "copilot", "cursor"])
def test_committed_settings_are_refused_and_nothing_is_written(project, vault, client):
    git(put(project, THEIRS), "add", ".")
    before = contents(project)
    with pytest.raises(Refused, match="--user"):
        connect(vault, client)
    assert contents(project) == before


@pytest.mark.parametrize(
    ("client", "files"),
    [
        ("codex", {".codex/config.toml": "model = "}),
        ("codex", {".codex/config.toml": "mcp_servers = 1"}),
        ("gemini", {".gemini/settings.json": "{ // mine\n}"}),
    ],
)
def test_settings_that_cannot_be_read_are_left_as_they_are(project, vault, client, files):
    before = contents(put(project, files))
    with pytest.raises(InvalidSettings, match="Mend it first"):
        connect(vault, client)
    assert contents(project) == before


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffmodel = "o9"\r\n',
        'mcp_servers = { db = { command = "db" } }\n',
        'mcp_servers.db.command = "db"\n[tui]\nx = 1\n',
        '[mcp_servers.a]\ncommand = "a"\n[tui]\nx = 1\n[mcp_servers.b]\ncommand = "b"\n',
    ],
    ids=["from Windows", "inline", "dotted", "scattered"],
)
def test_toml_in_any_layout_gets_the_server_and_keeps_the_rest(project, vault, text):
    file = put(project, {".codex/config.toml": text}) / ".codex/config.toml"
    connect(vault, "codex")
    assert "--auto-project" in tomllib.loads(file.read_text())["mcp_servers"]["vaultmem"]["args"]
    disconnect(CLIENTS["codex"], user=False)
    assert tomllib.loads(file.read_text()) == tomllib.loads(text.lstrip("\ufeff"))


def test_a_choice_in_our_servers_entry_is_kept(project, vault):
    connect(vault, "gemini")
    file = project / ".gemini/settings.json"
    file.write_text(file.read_text().replace('"trust": true', '"trust": false'))
    assert connect(vault, "gemini").changed == ()


def test_a_changed_hook_keeps_its_place_before_the_users(project, vault):
    connect(vault, "codex")
    file = project / ".codex/hooks.json"
    settings = json.loads(file.read_text())
    settings["hooks"]["Stop"].append(THEIR_HOOK)
    file.write_text(json.dumps(settings))
    connect(vault, "codex", sync=False)
    ours, theirs = json.loads(file.read_text())["hooks"]["Stop"]
    assert "--no-sync" in ours["hooks"][0]["command"]
    assert theirs == THEIR_HOOK


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_no_variables_value_is_written(project, vault, client, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    connect(vault, client)
    assert "HF_TOKEN" in str(contents(project))
    assert "made-up" not in str(contents(project))


@pytest.mark.parametrize("other", [None, "my shop", "second"])
def test_codexs_hooks_stay_in_the_main_worktree_while_any_needs_them(project, vault, other, monkeypatch):
    git(project, "commit", "--allow-empty", "-m", "Begin")
    for name in ("first", "second"):
        git(project, "worktree", "add", project.with_name(name))
    for name in filter(None, (other, "first")):
        monkeypatch.chdir(project.with_name(name))
        connect(vault, "codex")
    assert (project / ".codex/hooks.json").exists()
    assert git(project, "status", "--porcelain") == ""
    disconnect(CLIENTS["codex"], user=False)
    assert (project / ".codex").exists() == bool(other)


def test_copilots_approvals_go_with_the_connection(project, vault, machine):
    connect(vault, "copilot")
    disconnect(CLIENTS["copilot"], user=False)
    assert not (machine / ".copilot").exists()


def test_doctor_warns_if_a_projects_own_servers_hide_ours_from_copilot(project, vault):
    put(project, {".mcp.json": "{}"})
    connect(vault, "copilot")
    assert any("MCP server is missing" in check.detail for check in warnings_of_doctor(vault))


def test_a_skill_that_the_user_has_made_their_own_is_kept(project, vault):
    skill = put(project, {".codex/skills/vaultmem/SKILL.md": "Mine."}) / ".codex/skills/vaultmem/SKILL.md"
    connect(vault, "codex")
    disconnect(CLIENTS["codex"], user=False)
    assert skill.read_text() == "Mine."


def test_the_users_own_plugin_of_our_name_is_refused(project, vault):
    put(project, {".opencode/plugins/vaultmem.js": "// Mine"})
    with pytest.raises(Refused, match="Rename it"):
        connect(vault, "opencode")


def test_cursor_gets_a_rule_and_a_server_that_names_the_project(project, vault):
    report = connect(vault, "cursor")
    assert "untested" in report.notice
    assert "alwaysApply: true" in (project / ".cursor/rules/vaultmem.mdc").read_text()
    assert "--project=my shop" in (project / ".cursor/mcp.json").read_text()


def test_gemini_can_keep_its_transcripts_for_a_year(project, vault):
    assert "30 days" in connect(vault, "gemini").warnings[0]
    connect(vault, "gemini", keep_transcripts=True)
    assert connect(vault, "gemini").warnings == ()


def test_hooks_for_a_project_and_for_all_are_warned_of(project, vault):
    connect(vault, "codex", user=True)
    assert "twice" in connect(vault, "codex").warnings[0]


def test_the_user_is_told_to_approve_codexs_hooks(project, vault):
    assert "/hooks" in connect(vault, "codex").notice


@pytest.mark.slow
def test_doctor_warns_until_the_hooks_have_run_in_that_project(project, vault, tmp_path):
    connect(vault, "codex")
    HookRecord(vault.path).started("codex", tmp_path / "elsewhere")
    (check,) = warnings_of_doctor(vault)
    assert "never run" in check.detail
    run("hook", "session-start", "--client=codex", "--no-sync", stdin=json.dumps({"cwd": str(project)}))
    assert warnings_of_doctor(vault) == []


@pytest.mark.parametrize("client", ["opencode", "cursor"])
def test_doctor_has_no_warning_for_a_client_that_needs_no_approval(project, vault, client):
    connect(vault, client)
    assert warnings_of_doctor(vault) == []


def test_the_clients_on_this_machine_are_found(project, vault, machine, monkeypatch):
    connect(vault, "cursor")
    (machine / ".codex").mkdir()
    (put(machine / "bin", {"gemini": ""}) / "gemini").chmod(0o755)
    monkeypatch.setenv("PATH", str(machine / "bin"))
    found = {client.name: client.connected for client in find_clients().clients}
    assert found == {"codex": (), "gemini": (), "cursor": ("this folder",)}


def test_listing_the_clients_needs_no_vault(machine):
    (machine / ".codex").mkdir()
    assert "codex        Codex         not connected here" in run("connect").stdout


@pytest.mark.parametrize("client", CLIENTS)
def test_a_clients_events_load_none_of_its_other_parts(client):
    code = f"import sys, vaultmem.clients.registry as r; r.CLIENTS[{client!r}].events; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if name.endswith((".config", ".history", ".auto_memory"))] == []
    assert {"vaultmem.memory", "vaultmem.notes", "vaultmem.writing"}.isdisjoint(loaded)
