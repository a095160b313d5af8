"""What `search` and `recall` return. It is apart from results.py, since a command pays for each class that it loads."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ThreadSummary:
    """The turns of one session on one subject."""

    id: str
    """`session show` and `retract` take it."""
    ending: str
    """`done`, `reverted`, `overruled`, `left open` or `unknown`."""
    text: str
    """One line, which leads with the ending."""
    path: str = ""
    """The file of its first turn."""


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
    thread: ThreadSummary | None = None
    """For a captured turn: what became of it."""
    repository: str | None = None
    """The folder of the connected repository that holds it, if the vault does not. `path` may then be `commit HASH`."""


def thread_lines(hits: tuple[Hit, ...]) -> list[str]:
    """For each hit, what to say of its thread. A line that a hit above has given is not repeated."""
    lines, told = [], set()
    for thread in (hit.thread for hit in hits):
        if thread and thread in told:
            lines.append(f"Ending: {thread.ending}. See id {thread.id} above.")
        else:
            lines.append(thread.text if thread else "")
        told.add(thread)
    return lines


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
class Pointer:
    """A note that may apply, for the agent to `read`."""

    path: str
    title: str
    line: int
    """Where its closest passage starts."""
    text: str
    """That passage's first words."""
    repository: str | None = None
    """As for a hit."""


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
    threads: tuple[ThreadSummary, ...] = ()
    """The past work that it tells of, in full or by a line."""


STILL_BUILDING = "the index is still being built, so some notes and past work are not found yet."
