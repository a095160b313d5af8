"""What `list`, `activity` and `history` return."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ListedNote:
    """A note, or a `- [ ]` line in one."""

    path: str
    title: str
    kind: str
    date: str | None
    properties: dict[str, Any]
    line: int | None
    """Only a checkbox has one."""
    overdue: bool
    cells: tuple[str, ...]
    """A text for each of the list's `columns`."""


@dataclass(frozen=True)
class NoteList:
    notes: tuple[ListedNote, ...]
    total: int
    """How many there are, however few the limit lets through."""
    columns: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Event:
    time: str
    """ISO 8601. Only the day, where no more is known."""
    operator: str | None
    kind: str
    """`log`, `hot`, `session`, `episode`, `decision`, `lesson` or `edit`."""
    path: str
    text: str
    project: str | None = None
    id: str | None = None
    """An entry's id, or a commit's hash."""


@dataclass(frozen=True)
class Activity:
    events: tuple[Event, ...]
    """Oldest first."""
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Version:
    time: str
    author: str
    commit: str
    change: str
    """`added`, `edited`, `moved` or `deleted`."""
    path: str
    """The note's path at the time."""
    message: str
    """The commit's. Empty for a caller with scopes, since it may speak of any."""


@dataclass(frozen=True)
class NoteHistory:
    path: str
    date: str | None
    by: str | None
    """From the note's properties, or else from its first commit, unless that is long after its date."""
    status: str
    """In the note's own words."""
    holds: bool
    """It is not proposed, retired, superseded or deleted."""
    supersedes: tuple[str, ...]
    superseded_by: str | None
    """The note that holds now."""
    versions: tuple[Version, ...]
    """Newest first."""
    warnings: tuple[str, ...]
