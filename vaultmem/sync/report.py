"""What one sync did."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from vaultmem.base.results import Skipped
from vaultmem.base.wording import listed, one_line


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
