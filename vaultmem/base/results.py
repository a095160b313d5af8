"""Results that several packages share. `--json` prints the same fields."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

OK, WARN, FAIL = "ok", "warn", "fail"


@dataclass(frozen=True)
class Skipped:
    """A file that was left out, and why."""

    path: str
    reason: str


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
class Context:
    text: str
    left_out: dict[str, int]
    """How many items were left out or cut short, by section or by reason."""
    given: tuple[str, ...] = ()
    """A mark for each item. Pass these as `without` when the conversation is resumed, to get only what is new."""
    paths: tuple[str, ...] = ()
    """The files that its items come from."""


@dataclass(frozen=True)
class Check:
    """One finding, or one thing that was found sound."""

    name: str
    state: str
    """`ok`, `warn` or `fail`."""
    detail: str
    fix: str = ""
    path: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class CheckReport:
    """All the checks of one run."""

    checks: tuple[Check, ...]
    warnings: tuple[str, ...] = ()
    """What could not be checked in full."""

    @property
    def failed(self) -> bool:
        return any(check.state == FAIL for check in self.checks)


class Neighbours(NamedTuple):
    pairs: list[tuple[int, int]]
    """The places of a text and of one that is close to it, the closest first."""
    warnings: list[str]


FindClose = Callable[[str, Sequence[str], Sequence[int], float], Neighbours]
"""As `CloseTexts.find` in search/close_texts.py."""
