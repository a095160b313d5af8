"""An upgrade takes effect, and what the last release stored and installed goes on working."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import vaultmem
from tests.searching import AT_ENDPOINT
from tests.support import PROJECT, git, put, repository, run, run_json
from tests.sync.release import unpack_release
from tests.transcripts import append, stored_turns, turn
from tests.watching import eventually
from vaultmem.backends.watcher_control import watcher_state
from vaultmem.clients.registry import CLIENTS

pytestmark = pytest.mark.slow
LAST_RELEASE, ITS_VERSION = "39fdd53", "0.1.0"
TOKEN = "ghp" + "_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def runner(code):
    """Runs the command line of the package in a folder."""

    def run_it(*arguments, cwd=None):
        command = [sys.executable, "-P", "-m", "vaultmem", *map(str, arguments), "--json"]
        done = subprocess.run(command, cwd=cwd, env=os.environ | {"PYTHONPATH": str(code)}, capture_output=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run_it


@pytest.fixture
def old(tmp_path):
    if not unpack_release(tmp_path / "release", LAST_RELEASE):
        pytest.skip(f"this checkout's history lacks commit {LAST_RELEASE}")
    return runner(tmp_path / "release")


@pytest.fixture
def old_vault(old, tmp_path):
    """Made by the last release, and synced once to a remote."""
    root = put(Path(old("init", tmp_path / "vault", "--operator", "ops")["path"]), AT_ENDPOINT)
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "remote")
    git(root, "remote", "add", "origin", tmp_path / "remote")
    old("sync")
    return root


@pytest.fixture
def code(tmp_path):
    """A copy of today's package, to change."""
    shutil.copytree(PROJECT / "vaultmem", tmp_path / "code/vaultmem")
    return tmp_path / "code"


def test_the_version_is_new_and_the_same_everywhere():
    newest = re.search(r"^## (\S+)", (PROJECT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    plugin = json.loads((PROJECT / "plugin/.claude-plugin/plugin.json").read_text())["version"]
    assert vaultmem.__version__ == newest == plugin != ITS_VERSION


def test_a_vault_of_the_last_release_opens_whole(old, old_vault, tmp_path):
    old("site", "ingest", "shop", put(tmp_path / "docs", {"hours.md": "We open at nine."}))
    old("fact", "set", "+34 600", "Likes rye.")
    old("lesson", "add", "Pin image tags.", "--why", "It broke.", "--how", "So.")
    old("hot", "set", "dns", "Waiting.")
    for person in ("+34 600", "ben"):
        old("reply", "shop", "my order <b>has</b> not arrived", "--person", person, "--conversation", "c1")
    old("sync")
    before = {name: old(*name.split()) for name in ("handoff list", "lesson list", "hot show", "person export ben")}
    for name, was in before.items():
        assert_holds(run_json(*name.split()), was)
    assert git(old_vault, "status", "--porcelain") == ""
    with vaultmem.open_vault() as vault:
        assert vault.person("+34 600").facts.set("Likes oats.", sync=True).synced
        assert [fact.text for fact in vault.person("+34 600").facts.list().facts] == ["Likes rye.", "Likes oats."]
        assert vault.site("shop").ingest(tmp_path / "docs").unchanged == 1
        assert vault.sync(unattended=True).pushed


def assert_holds(now, was):
    """Today's result may have more fields."""
    if isinstance(was, dict):
        for name, value in was.items():
            assert_holds(now[name], value)
    elif isinstance(was, list):
        for pair in zip(now, was, strict=True):
            assert_holds(*pair)
    else:
        assert now == was


@pytest.mark.parametrize("pinned", [[], ["--project", "Tin Owl"]])
def test_installed_hooks_go_on_capturing_under_their_stored_name(old, old_vault, tmp_path, pinned):
    shop = repository(tmp_path / "shop", "git@git.example:team/store")
    old("connect", "claude-code", "--no-sync", *pinned, cwd=shop)
    project = pinned[1] if pinned else "shop"
    old("lesson", "add", "Pin image tags.", "--why", "It broke.", "--how", "So.", "--project", project)
    transcript = append(tmp_path / "s.jsonl", turn("Why?", "Because.", cwd=str(shop)))
    given = json.dumps({"session_id": "s1", "cwd": str(shop), "transcript_path": str(transcript)})
    commands = CLIENTS["claude-code"].settings.installed_hooks(shop / ".claude/settings.local.json")
    printed = [subprocess.run(x, shell=True, input=given, capture_output=True, text=True).stdout for x in commands]
    assert "Pin image tags." in printed[0]
    assert "not being captured" not in printed[0]
    with vaultmem.open_vault() as vault:
        assert [entry.project for entry in stored_turns(vault)] == [project]


@pytest.mark.parametrize("client", ["codex", "gemini", "opencode"])
def test_connecting_again_takes_back_the_leave_to_run_every_tool(old, old_vault, tmp_path, client):
    shop = repository(tmp_path / "shop")
    old("connect", client, "--no-sync", cwd=shop)
    assert "delete without asking" in run("doctor").stdout
    run_json("connect", client, "--no-sync", cwd=shop)
    assert "delete without asking" not in run("doctor").stdout


def test_a_watcher_of_the_last_release_is_replaced_and_gets_no_last_sync(old, old_vault, tmp_path, machine):
    put(machine, {"config/config.toml": f'vault = "{old_vault}"\n[watch]\nquiet = 900\ninterval = 900\n'})
    put(old_vault, {"First.md": "First."})
    old("watch", "--sync", "--detach")
    try:
        eventually(lambda: "First.md" in git(tmp_path / "remote", "ls-tree", "main"))
        eventually(lambda: json.loads((old_vault / ".git/vaultmem/runs").read_text())["finished"] == 2)
        assert f"version {ITS_VERSION}" in run("doctor").stdout
        put(old_vault, {"Keys.md": TOKEN, "Second.md": "Second."})
        run("hook", "session-start", stdin=json.dumps({"session_id": "s1", "cwd": str(tmp_path)}))
        eventually(lambda: "Second.md" in git(tmp_path / "remote", "ls-tree", "main"))
        assert watcher_state(old_vault).version == vaultmem.__version__
    finally:
        run("watch", "--stop")
    assert TOKEN not in git(tmp_path / "remote", "log", "-p")


def upgrade(code):
    file = code / "vaultmem/base/version.py"
    file.write_text(file.read_text().replace(vaultmem.__version__, "99.0.0"))


def test_a_watcher_starts_again_once_its_code_has_changed(root, code):
    put(root, AT_ENDPOINT)
    runner(code)("watch", "--detach")
    try:
        upgrade(code)
        eventually(lambda: watcher_state(root).version == "99.0.0")
    finally:
        run("watch", "--stop")


def test_a_server_starts_again_once_its_code_has_changed(root, code):
    put(root, AT_ENDPOINT)
    command = [sys.executable, "-P", "-m", "vaultmem", "serve", "--port", "0", "--no-sync"]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(code)}, stderr=subprocess.PIPE, text=True) as it:
        try:
            urls = (line.split()[-1] for line in it.stderr if "serving on" in line)
            next(urls)
            upgrade(code)
            assert httpx.get(f"{next(urls)}/openapi.json", trust_env=False, timeout=60).status_code in (200, 401)
            assert watcher_state(root).version == "99.0.0"
        finally:
            it.terminate()
