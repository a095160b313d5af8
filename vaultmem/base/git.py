"""Running git so that it never prompts, never outlives its time, and never shows a password."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from vaultmem.base.errors import StorageFailed
from vaultmem.base.processes import end_process_group

UNTRACK = 'Run `git rm -r --cached "{}"` and sync. docs/forgetting.md says how to purge the history.'
GIT_MISSING = "git is not installed, or not on PATH. Install it, then try again."

# Set while a git hook runs. They would point our commands at the caller's repository.
_REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_LITERAL_PATHSPECS",
)
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_SETTINGS = {
    "core.hooksPath": os.devnull,  # It may name a folder of the work tree, whose files arrive by pull.
    "core.fsmonitor": "false",
    "core.safecrlf": "false",
    "core.logAllRefUpdates": "true",
    "core.protectHFS": "true",
    "core.protectNTFS": "true",
}
_PATHS_IN_A_COMMAND = 500
_URL_SECRETS = re.compile(r"(?<=://)\S*@|(?<=\w)\?[^\s'\"]+")


class GitResult(NamedTuple):
    """How one run of git ended, and what it printed."""

    status: int
    output: bytes
    error: str
    """What git said on stderr, on one line and without secrets."""


class Git:
    """Runs git's commands in one folder."""

    def __init__(self, folder: Path, variables: dict[str, str] = _NO_PROMPTS) -> None:
        self.folder = folder
        self.settings = dict(_SETTINGS)
        self._variables = variables

    def in_work_tree(self, folder: Path, git_dir: Path) -> "Git":
        """The same git, with another folder as the repository's work tree."""
        return self._with(folder, GIT_DIR=str(git_dir), GIT_WORK_TREE=str(folder))

    def _with(self, folder: Path, **variables: str) -> "Git":
        other = type(self)(folder, self._variables | variables)
        other.settings = self.settings
        return other

    def offline(self) -> "Git":
        """The same git, which fails where a partial clone would fetch a missing object by itself."""
        return self._with(self.folder, GIT_NO_LAZY_FETCH="1")

    def answer(self, *arguments: str) -> list[str]:
        """The lines that a command prints, even if it then fails. There are none without git, or without the folder."""
        try:
            return os.fsdecode(self.attempt(*arguments).output).split("\n")[:-1]
        except (StorageFailed, OSError, ValueError):
            return []

    def __call__(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
        """The output of a command that must succeed. Raises StorageFailed."""
        result = self.attempt(*arguments, stdin=stdin, index=index)
        if result.status:
            raise StorageFailed(f"git failed: {result.error} Your notes are safe. Mend that, then try again.")
        return result.output

    def text(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> str:
        return os.fsdecode(self(*arguments, stdin=stdin, index=index)).strip()

    def attempt(
        self, *arguments: str, stdin: bytes = b"", index: Path | None = None, timeout: float | None = None
    ) -> GitResult:
        """Run a command that may fail. `index` is a private index file. Raises StorageFailed if there is no git."""
        options = [word for name, value in self.settings.items() for word in ("-c", f"{name}={value}")]
        variables = self._variables | {"GIT_OPTIONAL_LOCKS": "0"}
        if index:  # git may refresh a private index, which spares it reading the same files again.
            variables |= {"GIT_INDEX_FILE": str(index), "GIT_OPTIONAL_LOCKS": "1"}
        unset = [name for name in _REPOSITORY_VARIABLES if name in os.environ and name not in variables]
        # GitPython can add variables but not remove them.
        program = ["env", *(f"-u{name}" for name in unset), "git"] if unset else ["git"]
        process = self._start([*program, *options, *arguments], variables)
        try:
            output, errors = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            end_process_group(process)
            return GitResult(-1, b"", f"no answer within {timeout} s (the setting sync.timeout).")
        except BaseException:
            end_process_group(process)
            raise
        return GitResult(process.returncode, output, _readable(errors))

    def config(self) -> dict[str, str]:
        items = os.fsdecode(self("config", "--list", "-z")).split("\0")
        return {name: value for name, _, value in (item.partition("\n") for item in items)}

    def _start(self, command: list[str], variables: dict[str, str]) -> "subprocess.Popen[bytes]":
        """Start it in a session of its own: no terminal for ssh or a hook to ask on, and one group to end."""
        try:
            import git
        except ImportError:  # GitPython looks for the program while it is imported.
            raise StorageFailed(GIT_MISSING) from None
        try:
            running: Any = git.Git(self.folder).execute(
                command, as_process=True, istream=subprocess.PIPE, env=variables, start_new_session=True
            )
        except git.GitCommandNotFound:
            raise StorageFailed(GIT_MISSING) from None
        process: subprocess.Popen[bytes] = running.proc
        running.proc = None  # Or GitPython's wrapper ends the process when it is collected.
        return process


class QuickGit(Git):
    """For the short questions of a write or a hook. It spares them GitPython's import, which takes 50 ms."""

    def _start(self, command: list[str], variables: dict[str, str]) -> "subprocess.Popen[bytes]":
        pipe = subprocess.PIPE
        environment = os.environ | variables
        try:
            return subprocess.Popen(
                command, cwd=self.folder, env=environment, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except FileNotFoundError:
            raise StorageFailed(GIT_MISSING) from None


def ignored_by_git(root: Path, paths: list[str]) -> set[str]:
    """Those of these paths that git would never commit, by any of its sources of ignore rules."""
    if not paths or not (root / ".git").exists():
        return set()
    try:
        listing = b"".join(os.fsencode(f"./{path}\0") for path in paths)
        output = QuickGit(root).attempt("check-ignore", "-z", "--stdin", stdin=listing).output
    except (StorageFailed, OSError, ValueError):
        return set()
    return {path.removeprefix("./") for path in os.fsdecode(output).split("\0") if path}


def is_tracked(root: Path, folder: str) -> bool:
    """Whether git tracks any file of a folder, which it goes on doing even if the folder is ignored."""
    return bool(QuickGit(root).attempt("ls-files", "--", f":(literal){folder}").output)


def was_committed(root: Path, folder: str) -> bool:
    """Whether any commit holds a file of a folder."""
    options = ("--all", "--full-history", "--max-count=1")
    return bool(QuickGit(root).attempt("rev-list", *options, "--", f":(literal){folder}").output)


def uncommitted(root: Path, paths: list[str]) -> list[str]:
    """Those of these files whose bytes the last commit does not hold. Outside a repository, all of them."""
    git, changed = QuickGit(root), set()
    prefix = git.answer("rev-parse", "--show-prefix")
    if not prefix:
        return paths
    options = ("--porcelain", "-z", "--no-renames", "--ignored", "--untracked-files=all")
    for start in range(0, len(paths), _PATHS_IN_A_COMMAND):
        named = (f":(literal){path}" for path in paths[start : start + _PATHS_IN_A_COMMAND])
        status = git.attempt("status", *options, "--", *named)
        if status.status:
            return paths
        changed |= {line[3:].removeprefix(prefix[0]) for line in os.fsdecode(status.output).split("\0")}
    return [path for path in paths if path in changed]


def _readable(errors: bytes) -> str:
    lines = [line for line in errors.decode(errors="replace").splitlines() if not line.startswith("hint:")]
    text = _URL_SECRETS.sub("", " ".join(" ".join(lines).split()))
    return "".join(filter(str.isprintable, text))[:1000].rstrip(".") + "."
