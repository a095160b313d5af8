"""Real clones of a bare remote, and ways to get in the way of their syncs."""

import os
import signal
import subprocess
import sys
import traceback
from contextlib import contextmanager
from unittest import mock

import git as _  # noqa: F401  Loaded once, not in every forked child.

import vaultmem
from tests.support import put
from vaultmem.base.git import Git
from vaultmem.base.settings.schema import Folders
from vaultmem.sync.repository import gitattributes

NOTE = "one\ntwo\nthree\nfour\nfive\n"


def git(folder, *arguments, check=True, stdin=None):
    identity = ("-c", "user.name=Plain", "-c", "user.email=plain@example.invalid", "-c", "pull.rebase=false")
    done = subprocess.run(["git", *identity, *map(str, arguments)], cwd=folder, capture_output=True, input=stdin)
    assert not (check and done.returncode), done.stderr
    return os.fsdecode(done.stdout).strip() if check else done.returncode


def script(path, body):
    put(path.parent, {path.name: f"#!/bin/sh\n{body}\n"})
    path.chmod(0o755)
    return path


class Machine:
    def __init__(self, root, operator):
        self.root, self.operator = root, operator

    @property
    def vault(self):
        return vaultmem.open_vault(self.root, operator=self.operator)

    def sync(self):
        return self.vault.sync()

    def git(self, *arguments, **options):
        return git(self.root, *arguments, **options)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "-m", "vault backup")

    def put(self, notes):
        put(self.root, notes)

    def read(self, path):
        return (self.root / path).read_text(encoding="utf-8")

    def files(self):
        found = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = set(folders) - {".git", ".trash"}
            for path in (self.root / folder / name for name in names if name != ".git"):
                found[path.relative_to(self.root).as_posix()] = path.read_bytes()
        return found

    def left_behind(self):
        """Sync, and give the reason for each path that stayed behind."""
        return {left.path: left.reason for left in self.sync().left_behind}

    def commit_unscreened(self):
        """Commit whatever lies there under sync's trailer, as a sync with higher limits would have."""
        self.git("add", "--all")
        self.git("commit", "-m", f"Update the vault\n\nVaultmem-Operator: {self.operator}")

    def text(self):
        return b"\n".join(self.files().values()).decode(errors="replace")

    def sync_killed(self, at):
        """Sync in a process that gets SIGKILL before its `at`-th command, rename or delete. False if it finished."""
        if child := os.fork():
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            assert status in (0, -signal.SIGKILL)
            return bool(status)
        steps = iter(range(1, at))

        def watch(event, arguments):
            is_step = event in ("subprocess.Popen", "os.rename", "os.link") or (
                event == "os.remove" and os.path.isabs(arguments[0])
            )
            if is_step and not next(steps, None):
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(watch)
            self.sync()
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)


class Team:
    def __init__(self, folder):
        self.folder, self.remote = folder, folder / "remote.git"
        git(folder, "init", "--bare", "--template=", "--initial-branch=main", self.remote)

    def found(self, operator="ana"):
        machine = self.join(operator)
        attributes = "\n".join(gitattributes(Folders())) + "\n"
        machine.put({"vaultmem.toml": "format = 1\n", ".gitattributes": attributes, "Note.md": NOTE})
        machine.put({".gitignore": "!/people/\n!/handoffs/\n"})
        assert machine.sync().synced
        return machine

    def paths(self, branch="main"):
        """The paths that the remote holds."""
        return set(git(self.remote, "ls-tree", "-r", "-z", "--name-only", branch).split("\0")) - {""}

    def read(self, path):
        return git(self.remote, "show", f"main:{path}")

    def join(self, operator, name=None):
        root = self.folder / (name or operator)
        git(self.folder, "clone", "--template=", "-c", "init.defaultBranch=main", self.remote, root)
        return Machine(root, operator)


def settle(*machines):
    """Sync until all agree, and return their files."""
    for machine in (*machines, *machines[:-1]):
        assert machine.sync().synced
    files = machines[0].files()
    for machine in machines:
        assert machine.files() == files
        assert machine.git("status", "--porcelain") == ""
    return files


@contextmanager
def before(command, action, skip=0):
    """Do something once, just before sync runs this git command."""
    real, calls = Git.attempt, iter(range(10**6))

    def attempt(self, *arguments, **options):
        if command in arguments and next(calls) == skip:
            action()
        return real(self, *arguments, **options)

    with mock.patch.object(Git, "attempt", attempt):
        yield
