"""What the team's block and a person's block have in common."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from vaultmem.base.errors import InvalidInput
from vaultmem.index.labels import Selection
from vaultmem.search.prompt_text import telling_lines, with_earlier
from vaultmem.search.scorer import RelevanceScorer, ScoredResults
from vaultmem.search.small_talk import is_small_talk

CLOSE = "</vault-memory>"
_MOST_QUERIES = 20
_MODES = ("keyword", "partial", "hybrid")
Item = TypeVar("Item")


class RecallRequest(NamedTuple):
    queries: str | Sequence[str]
    before: str
    """The message that came before, if any."""
    budget: int
    mode: str


def score_queries(
    scorer: RelevanceScorer, request: RecallRequest, selections: Sequence[Selection], depth: int, *, is_prompt: bool
) -> list[ScoredResults]:
    """The results of each query that is no small talk. A follow-up is also searched with what it follows."""
    texts = [request.queries] if isinstance(request.queries, str) else list(request.queries)
    if len(texts) > _MOST_QUERIES:
        limit = f"there are {len(texts)} queries, and the limit is {_MOST_QUERIES}."
        raise InvalidInput(f"{limit} Put quotes round each one.")
    if request.mode not in ("hybrid", "keyword"):
        raise InvalidInput(f"{request.mode!r} is no mode of recall. Use hybrid or keyword.")
    texts = [telling_lines(text) for text in texts if not is_small_talk(text) or scorer.names_a_note(text)]
    if len(texts) == 1 and not is_small_talk(request.before) and (joined := with_earlier(texts[0], request.before)):
        texts.append(joined)
    return [scorer.score(text, selections, depth, request.mode, is_prompt=is_prompt) for text in texts]


def merged(results: Sequence[ScoredResults], selections: int) -> ScoredResults:
    """Several queries' results as one. Each query's best come before any query's second best."""
    return ScoredResults(
        min((result.mode for result in results), key=_MODES.index, default="none"),
        tuple(dict.fromkeys(warning for result in results for warning in result.warnings)),
        [list(in_turn(result.lists[at] for result in results)) for at in range(selections)],
        next((result.period for result in results if result.period), None),
    )


def in_turn(lists: Iterable[Sequence[Item]]) -> Iterator[Item]:
    """The first of each list, then the second of each, and so on."""
    return (item for turn in zip_longest(*lists) for item in turn if item is not None)


def as_reference(text: str) -> str:
    """A text indented below its bullet, and unable to close the block that it stands in."""
    lines = (line for line in re.sub(r"(?i)<(?=/?\s*vault-memory)", "‹", text).splitlines() if line.strip())
    return "\n  ".join(lines)
