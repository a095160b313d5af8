"""What reading, indexing and searching return. `--json` prints the same fields."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Skipped:
    """A file that was left out, and why."""

    path: str
    reason: str


@dataclass(frozen=True)
class IndexReport:
    """What `index` did."""

    notes: int
    passages: int
    changed: int
    removed: int
    embedded: int
    skipped: tuple[Skipped, ...]
    warnings: tuple[str, ...]
    failed: bool = False
    """Vectors were needed, and the model or their store refused them all. The keywords are complete even so."""


@dataclass(frozen=True)
class Hit:
    """One passage. Lines count from 1 in the file on disk, ends included."""

    path: str
    start_line: int
    end_line: int
    title: str
    heading: str
    text: str
    score: float
    date: str | None
    id: str | None
    source: str | None
    kind: str
    matches: tuple[str, ...]
    """The words of `text` that the query matched."""
    retired: bool = False
    """Its note no longer holds."""
    superseded_by: str | None = None
    """The path of the note that has replaced it."""
    page: int | None = None
    """In a PDF. Its lines are those of the text that `read` gives."""


@dataclass(frozen=True)
class Period:
    """The days that a query names, as YYYY-MM-DD, ends included. Hits from then are favoured."""

    since: str
    until: str


@dataclass(frozen=True)
class SearchResult:
    """The hits of a search, and the mode in which it really ran."""

    mode: str
    """What really ran: `hybrid`, `keyword`, `vector`, or `partial` while vectors are missing."""
    warnings: tuple[str, ...]
    hits: tuple[Hit, ...]
    period: Period | None = None
    reranked: bool = False
    """Whether the cross-encoder ordered the first hits."""


@dataclass(frozen=True)
class NoteText:
    """A note, or a part of one, as `read` gives it."""

    path: str
    version: str
    """The SHA-256 of the whole file, which a write must name to replace it."""
    text: str
    properties: dict[str, Any]
    start_line: int
    end_line: int
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Mention:
    """One link, in the sentence where it stands."""

    source: str
    line: int
    target: str
    """A path, or for a broken link what is written."""
    sentence: str


@dataclass(frozen=True)
class NoteLinks:
    """The links from and to one note."""

    path: str
    outgoing: tuple[str, ...]
    incoming: tuple[str, ...]
    broken: tuple[str, ...]
    """Targets that no file answers to, as they are written."""
    mentions: tuple[Mention, ...] = ()
    """Its own links, then those to it."""


@dataclass(frozen=True)
class Identity:
    """Who a token is to a server, and what it may do."""

    operator: str
    scopes: tuple[str, ...]
    read_only: bool
    version: str
    """The server's release of vaultmem."""


@dataclass(frozen=True)
class Pointer:
    """A note that may apply, for the agent to `read`."""

    path: str
    title: str
    line: int
    """Where its closest passage starts."""
    text: str
    """That passage's first words."""


@dataclass(frozen=True)
class Recall:
    """A block for a prompt. Its `text` is empty when nothing is relevant."""

    text: str
    hits: tuple[Hit, ...]
    """The passages that it quotes."""
    mode: str
    """As for a search. `none` if no search was needed."""
    warnings: tuple[str, ...]
    left_out: dict[str, int]
    given: tuple[str, ...]
    """A mark for each item. Pass these as `without` later, so that a conversation is not told the same twice."""
    now: str
    pointers: tuple[Pointer, ...] = ()
    period: Period | None = None


@dataclass(frozen=True)
class Context:
    text: str
    left_out: dict[str, int]
    """How many items were left out or cut short, by section or by reason."""
    given: tuple[str, ...] = ()
    """A mark for each item. Pass these as `without` when the conversation is resumed, to get only what is new."""


@dataclass(frozen=True)
class HookText:
    """What a hook puts before the model."""

    text: str
    given: tuple[str, ...]
    """A mark for each item in the text, so that the conversation is not told it again."""
    lessons: tuple[str, ...]
    """The names of all lessons' files, by which a later prompt tells which are new."""
    mode: str | None = None
    """As for a search, if there was one."""
