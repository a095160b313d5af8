"""The one place that runs git, and reads its log and its status.

git never prompts, never outlives its time limit, and never shows a password. It is started with `subprocess`:
GitPython takes 60 to 80 ms to import, which a hook or a write cannot spare, and its time-out kills git without
letting it remove its locks. sync/objects.py reads the object database with GitPython.
"""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from vaultmem.base.errors import StorageFailed
from vaultmem.base.processes import end_process_group

UNTRACK = 'Run `git rm -r --cached "{}"` and sync. docs/forgetting.md says how to purge the history.'
GIT_MISSING = "git is not installed, or not on PATH. Install it, then try again."
OPERATOR_TRAILER = "Vaultmem-Operator"
ADDED, EDITED, MOVED, DELETED = "added", "edited", "moved", "deleted"

# Set while a git hook runs. They would point our commands at the caller's repository.
_REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_LITERAL_PATHSPECS",
)
_VARIABLES = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_OPTIONAL_LOCKS": "0",
    "LANGUAGE": "C",  # Only git's English wording tells a lost race from a refused push.
    "LC_ALL": "C",
}
_SETTINGS = {
    "core.hooksPath": os.devnull,  # It may name a folder of the work tree, whose files arrive by pull.
    "core.fsmonitor": "false",
    "core.safecrlf": "false",
    "core.logAllRefUpdates": "true",
    "core.protectHFS": "true",
    "core.protectNTFS": "true",
}
_LOG = ("log", "-z", "--root", "--no-merges", "--no-show-signature", "--encoding=UTF-8")
_LOG_FORMAT = f"--format=%x00%x00%H%n%at%n%aN%n%aE%n%s%n%(trailers:key={OPERATOR_TRAILER},valueonly)"
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
_ACTIONS = {"A": ADDED, "C": ADDED, "?": ADDED, "R": MOVED, "D": DELETED}
"""By git's status letter. Any other letter is an edit."""
_PATHS_PER_COMMAND = 500
"""So that a command line stays within the system's limit."""
_URL_SECRETS = re.compile(r"(?<=://)\S*@|(?<=\w)\?[^\s'\"]+")


class GitResult(NamedTuple):
    """How one run of git ended, and what it printed."""

    status: int
    output: bytes
    error: str
    """What git said on stderr, on one line and without secrets."""


class FileChange(NamedTuple):
    action: str
    path: str
    old_path: str = ""
    """Where a file that was moved lay before."""


class Commit(NamedTuple):
    hash: str
    """Empty for the changes that are not committed yet."""
    time: float
    author: str
    """The operator that `sync` named, or else git's author."""
    message: str
    """Its first line. Empty for those of `sync`, which say nothing."""
    changes: list[FileChange]
    email: str = ""
    is_by_sync: bool = False


class Git:
    """Runs git's commands in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings = dict(_SETTINGS)
        self.variables = _VARIABLES

    def at(self, folder: Path, **variables: str) -> "Git":
        """The same git in another folder, or with more environment variables. The two share their settings."""
        other = Git(folder)
        other.settings, other.variables = self.settings, self.variables | variables
        return other

    def offline(self) -> "Git":
        """The same git, which fails where a partial clone would fetch a missing object by itself."""
        return self.at(self.folder, GIT_NO_LAZY_FETCH="1")

    def attempt(
        self, *arguments: str, stdin: bytes = b"", index: Path | None = None, timeout: float | None = None
    ) -> GitResult:
        """Run a command that may fail. `index` is a private index file. Raises StorageFailed if there is no git."""
        options = [word for name, value in self.settings.items() for word in ("-c", f"{name}={value}")]
        environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
        environment |= self.variables
        if index:  # git may refresh a private index, which spares it reading the same files again.
            environment |= {"GIT_INDEX_FILE": str(index), "GIT_OPTIONAL_LOCKS": "1"}
        try:
            process = subprocess.Popen(
                ["git", *options, *arguments],
                cwd=self.folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # No terminal for ssh or a hook to ask on, and one process group to end.
            )
        except FileNotFoundError:
            raise StorageFailed(GIT_MISSING) from None
        try:
            output, errors = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            end_process_group(process)
            return GitResult(-1, b"", f"no answer within {timeout} s (the setting sync.timeout).")
        except BaseException:
            end_process_group(process)
            raise
        return GitResult(process.returncode, output, _readable(errors))

    def __call__(
        self, *arguments: str, stdin: bytes = b"", index: Path | None = None, timeout: float | None = None
    ) -> bytes:
        """The output of a command that must succeed. Raises StorageFailed."""
        result = self.attempt(*arguments, stdin=stdin, index=index, timeout=timeout)
        if result.status:
            raise git_failed(result.error)
        return result.output

    def text(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> str:
        return os.fsdecode(self(*arguments, stdin=stdin, index=index)).strip()

    def answer(self, *arguments: str) -> list[str]:
        """The lines that a command prints, even if it then fails. There are none without git, or without the folder."""
        try:
            return os.fsdecode(self.attempt(*arguments).output).split("\n")[:-1]
        except (StorageFailed, OSError, ValueError):
            return []

    def config(self) -> dict[str, str]:
        items = os.fsdecode(self("config", "--list", "-z")).split("\0")
        return {name: value for name, _, value in (item.partition("\n") for item in items)}

    def log(self, *arguments: str, timeout: float | None = None) -> list[Commit]:
        """Commits other than merges, newest first. With `--name-status` they have `changes`. Raises StorageFailed."""
        records = os.fsdecode(self(*_LOG, _LOG_FORMAT, *arguments, timeout=timeout)).split("\0\0")
        return [_parse_commit(record.strip("\0")) for record in records if record.strip("\0")]

    def status(self, *arguments: str, index: Path | None = None, timeout: float | None = None) -> list[FileChange]:
        """The files that differ from the last commit, by path from the top of the repository. Raises StorageFailed.

        One that is missing from the disk or from the index is DELETED. A nested repository's path ends in a slash.
        """
        lines = os.fsdecode(self(*_STATUS, *arguments, index=index, timeout=timeout)).split("\0")[:-1]
        return [FileChange(DELETED if "D" in line[:2] else _action(line[:2].strip()), line[3:]) for line in lines]


def git_failed(reason: str) -> StorageFailed:
    return StorageFailed(f"git failed: {reason} Your notes are safe.", "Mend that, then try again.")


def literal(path: str) -> str:
    """A pathspec for just this path, even if its name holds `*` or starts with a colon."""
    return f":(literal){path}"


def ignored_by_git(root: Path, paths: list[str]) -> set[str]:
    """Those of these paths that git would never commit, by any of its sources of ignore rules."""
    if not paths or not (root / ".git").exists():
        return set()
    try:
        listing = b"".join(os.fsencode(f"./{path}\0") for path in paths)
        output = Git(root).attempt("check-ignore", "-z", "--stdin", stdin=listing).output
    except (StorageFailed, OSError, ValueError):
        return set()
    return {path.removeprefix("./") for path in os.fsdecode(output).split("\0") if path}


def is_tracked(root: Path, folder: str) -> bool:
    """Whether git tracks any file of a folder, which it goes on doing even if the folder is ignored."""
    return bool(Git(root).attempt("ls-files", "--", literal(folder)).output)


def was_committed(root: Path, folder: str) -> bool:
    """Whether any commit holds a file of a folder."""
    options = ("--all", "--full-history", "--max-count=1")
    return bool(Git(root).attempt("rev-list", *options, "--", literal(folder)).output)


def uncommitted(root: Path, paths: list[str]) -> list[str]:
    """Those of these files whose bytes the last commit does not hold. Where git cannot tell, all of them."""
    git, changes = Git(root), []
    if not (prefix := git.answer("rev-parse", "--show-prefix")):
        return paths
    try:
        for start in range(0, len(paths), _PATHS_PER_COMMAND):
            changes += git.status("--ignored", "--", *map(literal, paths[start : start + _PATHS_PER_COMMAND]))
    except StorageFailed:
        return paths
    changed = {change.path.removeprefix(prefix[0]) for change in changes}
    return [path for path in paths if path in changed]


def _parse_commit(record: str) -> Commit:
    head, *fields = record.split("\0")
    hash, time, author, email, subject, trailers = head.split("\n", 5)
    operator = trailers.partition("\n")[0].strip()
    changes, parts = [], iter(fields)
    for letters in parts:
        status, path = letters.strip(), next(parts, "")
        if status.startswith(("R", "C")):  # A rename or a copy has two paths.
            changes.append(FileChange(_action(status), next(parts, ""), path if status[0] == "R" else ""))
        else:
            changes.append(FileChange(_action(status), path))
    return Commit(
        hash, float(time or 0), operator or author, "" if operator else subject, changes, email, bool(operator)
    )


def _action(status: str) -> str:
    return _ACTIONS.get(status[:1], EDITED)


def _readable(errors: bytes) -> str:
    lines = [line for line in errors.decode(errors="replace").splitlines() if not line.startswith("hint:")]
    text = _URL_SECRETS.sub("", " ".join(" ".join(lines).split()))
    return "".join(filter(str.isprintable, text))[:1000].rstrip(".") + "."
