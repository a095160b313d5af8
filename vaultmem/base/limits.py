"""Limits far above real use, and checks of what a caller passes.

Past a limit, a note is skipped by name or a request is refused.
"""

from typing import NamedTuple, TypeVar

from vaultmem.base.errors import InvalidInput

NOTE_BYTES = 20_000_000
FRONTMATTER_CHARS = 1_000_000
YAML_DEPTH = 50
YAML_ALIASES = 200
YAML_VALUES = 100_000
ACCENTS_IN_A_ROW = 1_000
LABELS = 5_000_000
"""Each passage carries all of its note's labels, so their number can grow as the square of its size."""
DOCUMENT_PAGES = 1_000
MERGED_CELL_CHARS = 20_000
"""Of a long cell's text, counted once for each place that the cell covers."""
DOCUMENT_SECONDS = 120
"""Of processor time, to extract one document's text."""
DOCUMENT_MEMORY = 2_000_000_000
QUERY_CHARS = 10_000
HITS = 1_000
ROWS = 1_000_000


class EmbedBudget(NamedTuple):
    """What a search may spend on missing vectors. Past that it still answers, and says in which mode."""

    passages: int
    """How many missing vectors it makes, or waits for."""
    embed_partially: bool
    """Whether it makes that many even when more are missing. A watcher does that work by itself."""
    may_download: bool
    document_seconds: float = 0
    """How long it spends on extracting the text of new documents."""


FOR_COMMAND = EmbedBudget(500, embed_partially=True, may_download=True, document_seconds=20)
FOR_WARM_CALL = EmbedBudget(150, embed_partially=False, may_download=False, document_seconds=3)
FOR_HOOK = EmbedBudget(30, embed_partially=False, may_download=False)
REPOSITORY_SECONDS = 1.5
"""How long a prompt waits for the search of its repository."""

Item = TypeVar("Item")


def required(text: str, what: str) -> str:
    if not text.strip():
        raise InvalidInput(f"the {what} is empty.", "Give some text.")
    return text


def last_of(items: list[Item], last: int | None) -> list[Item]:
    """The last few items, or all of them for None."""
    if last is not None and last < 0:
        raise InvalidInput(f"--last must not be negative, as {last} is.", "Give how many entries you want.")
    return items if last is None else items[max(len(items) - last, 0) :]


def checked_limit(limit: int, most: int) -> int:
    if not 1 <= limit <= most:
        raise InvalidInput(f"the limit must be from 1 to {most:,}, not {limit}.")
    return limit
