"""Who changed which file of a vault, and when. It reads no old text, so what was forgotten stays so."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from vaultmem.base.clock import Clock
from vaultmem.base.errors import StorageFailed
from vaultmem.base.git import Commit, FileChange, Git, literal

_WITH_CHANGES = ("--relative", "-M", "--name-status")
_FIRST_PAGE_COMMITS = 50
_MAX_PAGE_COMMITS = 1600
_MAX_CACHED_COMMITS = 20_000
_TIMEOUT_SECONDS = 60
_CONTEXT_TIMEOUT_SECONDS = 3
"""For `days_added`, which `context` waits for."""

_last_changes: dict[Path, tuple[list[str], dict[str, float]]] = {}
"""For each folder, a commit, and what `last_changes` found up to it."""


class GitLog:
    """The history of the files under one folder. Outside a repository it is empty. Methods raise StorageFailed."""

    def __init__(self, root: Path) -> None:
        self._git = Git(root)
        top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
        self.exists = top is not None
        self._prefix = f"{root.relative_to(top).as_posix()}/" if top and top != root else ""

    def pages(self, since: float) -> Iterator[list[Commit]]:
        """The commits from a time on, newest first, in ever longer lists."""
        skip, size = 0, _FIRST_PAGE_COMMITS
        folder = ("--no-follow", "--", ".") if self._prefix else ("--",)
        while page := self._log("--ignore-missing", "HEAD", f"--skip={skip}", f"--max-count={size}", *folder):
            yield self._with_changes([commit for commit in page if commit.time >= since])
            # One old commit proves nothing: a clock may have been wrong.
            if len(page) < size or all(commit.time < since for commit in page[-_FIRST_PAGE_COMMITS:]):
                return
            skip, size = skip + size, min(size * 2, _MAX_PAGE_COMMITS)

    def last_changes(self, paths: set[str], since: float) -> dict[str, float]:
        """When each file was last committed, or `since` if that was earlier. A process reads each commit once."""
        heads = self._git.answer("rev-parse", "--verify", "--quiet", "HEAD")
        old_heads, known = _last_changes.get(self._git.folder, ([], {}))
        times = dict(known)
        if old_heads != heads:
            goes_on = old_heads and not self._git.attempt("merge-base", "--is-ancestor", *old_heads, *heads).status
            new = self._log(*_WITH_CHANGES, *heads, "--not", *old_heads, "--") if goes_on else []
            times = times | _newest(new, set(times)) if goes_on else {}
        missing = paths - times.keys()
        for page in self.pages(since) if missing else ():
            times |= _newest(page, missing)
            if not (missing := missing - times.keys()):
                break
        times |= dict.fromkeys(missing, since)
        _last_changes[self._git.folder] = heads, times
        return {path: times[path] for path in paths}

    def of_file(self, path: str) -> list[Commit]:
        """The commits that changed a file, under any name, newest first."""
        return self._log(*_WITH_CHANGES, "--ignore-missing", "HEAD", "--follow", "--", literal(path))

    def tracks_files(self) -> bool:
        """False also for a folder that the repository around it ignores."""
        return bool(self._log("--max-count=1", "--no-follow", "--ignore-missing", "HEAD", "--", "."))

    def uncommitted(self, paths: Sequence[str] = (".",)) -> list[FileChange]:
        if not self.exists:
            return []
        with _hiding_gits_message():
            changes = self._git.status("--ignore-submodules", "--", *map(literal, paths), timeout=_TIMEOUT_SECONDS)
        return [change._replace(path=change.path.removeprefix(self._prefix)) for change in changes]

    def _with_changes(self, commits: list[Commit]) -> list[Commit]:
        """Comparing the trees is most of git's work. A commit never changes, so a process asks about each only once."""
        cached = _cached_changes(self._git.folder)
        changes = {commit.hash: cached.get(commit.hash) for commit in commits}
        if unknown := [hash for hash, found in changes.items() if found is None]:
            changes |= {
                commit.hash: commit.changes for commit in self._log(*_WITH_CHANGES, "--no-walk", *unknown, "--")
            }
        if len(cached) > _MAX_CACHED_COMMITS:
            cached.clear()
        cached |= {hash: found or [] for hash, found in changes.items()}
        return [commit._replace(changes=changes[commit.hash] or []) for commit in commits]

    def _log(self, *arguments: str) -> list[Commit]:
        with _hiding_gits_message():
            return self._git.log(*arguments, timeout=_TIMEOUT_SECONDS) if self.exists else []


def _newest(commits: list[Commit], paths: set[str]) -> dict[str, float]:
    by_time = sorted(commits, key=lambda commit: commit.time)
    return {change.path: commit.time for commit in by_time for change in commit.changes if change.path in paths}


def days_added(root: Path, paths: list[str], clock: Clock) -> dict[str, str]:
    """For each note, the day of the commit that added it. One that no commit has is as old as its file."""
    times: dict[str, float] = {}
    folders = {literal(path.rpartition("/")[0] or path) for path in paths}
    options = ("--diff-filter=A", "--no-renames", "--relative", "--name-status")
    with suppress(StorageFailed, OSError):
        commits = Git(root).log(*options, "--", *folders, timeout=_CONTEXT_TIMEOUT_SECONDS) if paths else []
        times = {change.path: commit.time for commit in reversed(commits) for change in commit.changes}
    days = dict.fromkeys(paths, "")
    for path in paths:
        with suppress(OSError):
            time = times[path] if path in times else (root / path).stat().st_mtime
            days[path] = clock.local(datetime.fromtimestamp(time, UTC)).date().isoformat()
    return days


@contextmanager
def _hiding_gits_message() -> Iterator[None]:
    """git's own words may name a file outside the caller's scopes."""
    try:
        yield
    except StorageFailed:
        raise StorageFailed(
            "git cannot read this vault's history.", "Run `git log` and `git status` there to see why."
        ) from None


@lru_cache(maxsize=8)
def _cached_changes(root: Path) -> dict[str, list[FileChange]]:
    """By each commit's hash."""
    return {}
