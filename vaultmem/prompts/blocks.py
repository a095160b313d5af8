"""What the team's block and a person's block have in common."""

from collections.abc import Sequence
from typing import NamedTuple

from vaultmem.base.errors import InvalidInput
from vaultmem.index.labels import Selection
from vaultmem.prompts.budget import round_robin
from vaultmem.search.conversation import is_follow_up, is_small_talk, key_lines
from vaultmem.search.scorer import RelevanceScorer, ScoredResults

CLOSE = "</vault-memory>"
_MOST_QUERIES = 20
_EARLIER_CHARS = 400  # Of the prompt that a follow-up is searched with.
_MODES = ("keyword", "partial", "hybrid")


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
    texts = [key_lines(text) for text in texts if not is_small_talk(text) or scorer.names_a_note(text)]
    if len(texts) == 1 and not is_small_talk(request.before) and is_follow_up(texts[0]):
        texts.append(f"{key_lines(request.before)[:_EARLIER_CHARS]}\n{texts[0]}")
    return [scorer.score(text, selections, depth, request.mode, is_prompt=is_prompt) for text in texts]


def merged(results: Sequence[ScoredResults], selections: int) -> ScoredResults:
    """Several queries' results as one. Each query's best come before any query's second best."""
    return ScoredResults(
        min((result.mode for result in results), key=_MODES.index, default="none"),
        tuple(dict.fromkeys(warning for result in results for warning in result.warnings)),
        [list(round_robin(result.lists[at] for result in results)) for at in range(selections)],
        next((result.period for result in results if result.period), None),
    )
