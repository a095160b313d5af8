"""What `list`, `activity` and `history` return, and the rows of text in which commands and tools show that."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from vaultmem.base.results import NoteLinks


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
    thread: str | None = None
    """For a turn: its thread's short id."""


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


Row = tuple[str, ...]


def link_rows(links: NoteLinks) -> list[Row]:
    """The direction, the other note, and the sentence."""
    said = defaultdict(list)
    for mention in links.mentions:
        said[mention.source, mention.target].append(mention)
    rows: list[Row] = []
    for direction, paths in (("outgoing", links.outgoing), ("broken", links.broken)):
        for path in paths:
            rows += [(direction, path, x.sentence) for x in said[links.path, path]] or [(direction, path, "")]
    for path in links.incoming:
        mentions = said[path, links.path]
        rows += [("incoming", f"{path}:{x.line}", x.sentence) for x in mentions] or [("incoming", path, "")]
    return rows


def note_rows(listed: NoteList) -> list[Row]:
    """A header, then a row for each note. The last cell is a checkbox's text, or a title that the path lacks."""
    rows = []
    for note in listed.notes:
        cells = [
            f"{cell} OVERDUE" if name == "due" and note.overdue else cell
            for name, cell in zip(listed.columns, note.cells, strict=True)
        ]
        title = "" if note.title in note.path else note.title
        rows.append((f"{note.path}:{note.line}" if note.line else note.path, *cells, title))
    last = "title" if any(row[-1] for row in rows) else ""
    return [("note", *listed.columns, last), *rows] if rows else []


def list_footer(listed: NoteList) -> str:
    shown = f"{len(listed.notes):,} of " if len(listed.notes) < listed.total else ""
    return f"{shown}{listed.total:,} listed"


def event_rows(activity: Activity) -> list[Row]:
    """The time, the operator, the kind and the text."""
    rows: list[Row] = []
    for event in activity.events:
        text = f"{event.project}: {event.text}" if event.project else event.text
        rows.append((_minute(event.time), event.operator or "", event.kind, text))
    return rows


def history_lines(history: NoteHistory) -> list[str]:
    """Whether it holds, who wrote it and when, and what it replaces."""
    verdict = "It holds" if history.holds else "It does not hold"
    status = f"superseded by {history.superseded_by}" if history.superseded_by else history.status
    written = " ".join(filter(None, (history.date and f"on {history.date}", history.by and f"by {history.by}")))
    lines = [history.path, f"{verdict}: {status}.", *([f"Written {written}."] if written else [])]
    return lines + [f"It supersedes {path}." for path in history.supersedes]


def version_rows(history: NoteHistory) -> list[Row]:
    """The time, the author, the commit, and what it did."""
    rows: list[Row] = []
    for version in history.versions:
        place = f" as {version.path}" if version.path != history.path else ""
        message = f": {version.message}" if version.message else ""
        rows.append((_minute(version.time), version.author, version.commit[:8], version.change + place + message))
    return rows


def _minute(time: str) -> str:
    return time[:16].replace("T", " ")
