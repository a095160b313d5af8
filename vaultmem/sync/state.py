"""What a sync reports, and what it leaves in .git for later calls. `context` reads that every time."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from vaultmem.base.files import replace_file
from vaultmem.base.git import Git
from vaultmem.base.results import Skipped
from vaultmem.base.wording import listed, one_line

LEFTOVERS = "leftovers"
PULLED = "pulled"
PROBLEM = "problem"
SEEN = "seen"
_REFLOG = "--format=%H %gd %gs"


@dataclass(frozen=True)
class SyncReport:
    """What one sync did."""

    committed: bool
    pulled: bool
    pushed: bool
    synced: bool
    """The team's branch was seen to hold all that was on disk when the sync began, apart from per-machine state."""
    conflicts: tuple[str, ...]
    """The conflict copies that this run made."""
    warnings: tuple[str, ...]
    left_behind: tuple[Skipped, ...] = ()
    """What was not committed, each with its cause and cure. A folder's path ends in a slash."""
    delivered: bool = False
    """The team's branch was seen to hold everything but `left_behind`."""
    first_push: str | None = None
    """The remote's address, if no person had approved a push to it before."""
    outgoing: tuple[str, ...] = ()
    """For a first push and a dry run: the files that the remote lacked, those of earlier commits too."""
    deleted: tuple[str, ...] = ()
    """Those of `outgoing` that are no longer on disk."""


NOT_RUN = SyncReport(committed=False, pulled=False, pushed=False, synced=False, conflicts=(), warnings=())


def covers(left_behind: Iterable[Skipped], path: str) -> bool:
    """Whether a path is one of those left behind, or lies in one."""
    return any(path == left.path or (left.path.endswith("/") and path.startswith(left.path)) for left in left_behind)


def describe(left_behind: Iterable[Skipped]) -> list[str]:
    """One sentence for each reason, which names the first few paths."""
    paths_by_reason = defaultdict(list)
    for left in left_behind:
        paths_by_reason[left.reason].append(one_line(left.path))
    return [f"sync leaves out {listed(paths)}: {reason}" for reason, paths in paths_by_reason.items()]


class Checkout(NamedTuple):
    """A git work tree: its top folder, its git folder, and the one that it shares with other work trees."""

    top: Path
    git_dir: Path
    common_dir: Path

    @property
    def state_dir(self) -> Path:
        """Sync's own files. They belong to the clone, so they outlive the cache."""
        return self.git_dir / "vaultmem"

    @property
    def scratch_dir(self) -> Path:
        """For the temporary files of the sync that is running."""
        return self.state_dir / "scratch"


class Leftovers(NamedTuple):
    """What the last sync left for a person to see to."""

    left_behind: tuple[Skipped, ...] = ()
    hidden_copies: tuple[str, ...] = ()
    """Conflict copies under a name with a dot, such as in .obsidian/, where no listing of the vault looks."""

    def as_json(self) -> str:
        return json.dumps([[vars(left) for left in self.left_behind], self.hidden_copies]) if any(self) else ""


def find_checkout(root: Path) -> Checkout | None:
    """The work tree that a folder lies in."""
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), None)
    if not top:
        return None
    status = (top / ".git").lstat()
    return _checkout_at(top, status.st_ino, status.st_ctime_ns)


@lru_cache(maxsize=16)
def _checkout_at(folder: Path, *stamp: int) -> Checkout | None:
    """`stamp` changes with the folder's .git, so that git is asked again."""
    places = Git(folder).answer("rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
    return Checkout(*((folder / place).resolve() for place in places)) if len(places) == 3 else None


class Cloning(NamedTuple):
    """How a clone began."""

    commit: str
    time: int
    source: str


def cloning_of(root: Path) -> Cloning | None:
    """None if the repository was not made by `git clone`, or so long ago that its reflog no longer tells."""
    oldest = Git(root).answer("log", "--walk-reflogs", "--no-show-signature", "--date=unix", _REFLOG, "HEAD", "--")
    found = re.fullmatch(r"(\w+) HEAD@\{(\d+)\} clone: from (.*)", oldest[-1]) if oldest else None
    return Cloning(found[1], int(found[2]), found[3]) if found else None


def last_pull(root: Path) -> datetime | None:
    """When this clone last heard from its remote: by `sync`, by plain git, or by being cloned."""
    if not (checkout := find_checkout(root)):
        return None
    times = []
    for file in (checkout.state_dir / PULLED, checkout.git_dir / "FETCH_HEAD"):
        with suppress(OSError):
            if (status := file.stat()).st_size:  # A fetch that fails leaves FETCH_HEAD empty.
                times.append(status.st_mtime)
    if not times and (cloning := cloning_of(root)):
        times.append(cloning.time)
    return datetime.fromtimestamp(max(times), UTC) if times else None


def leftovers(root: Path) -> Leftovers:
    """What the last sync left, less the conflict copies that have been deleted since."""
    if checkout := find_checkout(root):
        with suppress(OSError, ValueError, TypeError):
            left_behind, copies = json.loads((checkout.state_dir / LEFTOVERS).read_bytes())
            existing = tuple(path for path in copies if os.path.lexists(root / path))
            return Leftovers(tuple(Skipped(**left) for left in left_behind), existing)
    return Leftovers()


def save_problem(checkout: Checkout, problem: str) -> None:
    """Keep why a sync failed, for `last_problem`. An empty text clears it."""
    with suppress(OSError):
        if problem:
            replace_file(checkout.state_dir / PROBLEM, problem.encode(errors="replace"))
        else:
            (checkout.state_dir / PROBLEM).unlink()


def last_problem(root: Path) -> str | None:
    """Why the most recent sync stopped or did not reach the remote."""
    if checkout := find_checkout(root):
        with suppress(OSError):
            return (checkout.state_dir / PROBLEM).read_text(encoding="utf-8", errors="replace") or None
    return None
