"""What many tests share: places, notes on disk, and the command line as a real process."""

import json
import os
import pty
import select
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs
import pytest

import vaultmem
from vaultmem.backends.backend import Caller
from vaultmem.backends.local import LocalBackend
from vaultmem.base.processes import AGENTS_VARIABLES
from vaultmem.base.repository import Repository
from vaultmem.clients import connections
from vaultmem.clients.connected import Connection, changing_connections
from vaultmem.clients.registry import CLIENTS

PROJECT = Path(__file__).resolve().parent.parent
SHARED = PROJECT.parent / "shared"
MODELS = Path(os.environ.get("VAULTMEM_CACHE_DIR") or platformdirs.user_cache_dir("vaultmem")) / "models"
VAULTMEM = [sys.executable, "-m", "vaultmem"]

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared (scorers and real vaults) is not here")


def use_machine(home, monkeypatch):
    """Make a folder the home, with the settings and the cache in it."""
    for name in list(os.environ):
        if name.startswith(
            ("VAULTMEM_", "GIT_", "CLAUDE_", "CODEX_", "COPILOT_", "GEMINI_", "HERMES_", "OPENCODE_", "XDG_")
        ):
            monkeypatch.delenv(name)
    for name in AGENTS_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    (home / "cache").mkdir()
    MODELS.mkdir(parents=True, exist_ok=True)
    (home / "cache" / "models").symlink_to(MODELS)
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface"))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("VAULTMEM_RERANKER_ENABLED", "false")
    monkeypatch.setenv("VAULTMEM_READER_ENABLED", "false")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("VAULTMEM_CACHE_DIR", str(home / "cache"))
    monkeypatch.setenv("VAULTMEM_CONFIG_DIR", str(home / "config"))
    monkeypatch.chdir(home)
    return home


def put(root, notes):
    """Write {path: text or bytes} under root, exactly as given."""
    root.mkdir(parents=True, exist_ok=True)
    for name, content in notes.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def run(*args, stdin=None, cwd=None, env=None):
    return subprocess.run(
        [*VAULTMEM, *map(str, args)],
        input=stdin or "",
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )


def in_a_terminal(*arguments, typed, cwd=None):
    """All that the terminal shows."""
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    process = subprocess.Popen([*VAULTMEM, *map(str, arguments)], stdin=theirs, stdout=theirs, stderr=theirs, cwd=cwd)
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while select.select([terminal], [], [], 120)[0] and (more := terminal.read(4096)):
            shown += more
    process.kill()  # It may wait for a further answer.
    process.wait()
    return shown.decode()


def run_json(*args, **options):
    done = run(*args, "--json", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def paths(result):
    return [hit.path for hit in result.hits]


def require(is_there, what):
    """Skip with a notice where something that `.ci/run` installs is missing. In CI that is a failure."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed. .ci/run installs it")


def git(folder, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    return subprocess.run(
        ["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def repository(folder, origin=None):
    """A repository of code with one commit, and a history of its own."""
    git(put(folder, {"app.py": f"print({str(folder)!r})"}), "init", "-q", "-b", "main")
    commit(folder, {})
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


def as_connected(root, *folders):
    """Record folders as connected to a vault, with no hooks. They need not exist."""
    with changing_connections() as known:
        for folder in folders:
            connection = Connection("claude-code", f"{folder}/.claude/settings.local.json", str(root), has_hooks=False)
            connection.set_folder(Repository(folder))
            known.append(connection)


def second_clone(root, people_in_git=True):
    """Give a vault a bare remote, and clone that."""
    if people_in_git:
        vaultmem.init_vault(root, private_people=False)
    git(root, "init", "-q", "--bare", "-b", "main", root.parent / "remote")
    git(root, "remote", "add", "origin", root.parent / "remote")
    assert run_json("sync", "--vault", root)["synced"]
    git(root.parent, "clone", "-q", "remote", "other")
    return root.parent / "other"


def commit(folder, notes, author="ana", when="2026-03-02T10:00:00+00:00", message="Edit"):
    """Write notes, and commit all with plain git."""
    put(folder, notes)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message, f"--author={author} <a@example.com>", f"--date={when}")


def connect_client(vault, client, **options):
    """Connect a client to an open vault, as the command does."""
    target = LocalBackend(vault.path, Caller(vault.operator)).target(CLIENTS[client], vault.project)
    return connections.connect(target, CLIENTS[client], **options)
