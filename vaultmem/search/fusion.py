"""Reciprocal rank fusion, in which each list's vote is weighted by how sure that list is.

BM25 scores and cosines share no scale, so only ranks are merged. But a keyword list of chance matches,
as for a question in another language, must not get a full vote. docs/search.md has the reasons.
"""

from collections import defaultdict
from collections.abc import Mapping

from vaultmem.index.catalog import NOTE_SHIFT
from vaultmem.index.passage import Passage

Scores = Mapping[int, float]
"""By id, best first."""

# Round numbers, set by hand on the sets of `scripts/bench quality`.
RRF_K = 6  # A vote is 1 / (RRF_K + rank).
VECTOR_WEIGHT = 0.6  # Of the vector list's vote, where that of the passages' BM25 list is 1.
NOTE_WEIGHT = 0.6  # Of the vote of whole notes' BM25.
NEIGHBOUR_SHARE = 0.25  # Of a passage's votes, for the one before it and the one after it.
_CHANCE_COVERAGE = 0.2  # Up to this share of the query's IDF, keyword hits get next to no vote.
_FULL_COVERAGE = 0.6  # From this share, they get a full one.
_BACKGROUND_RANK = 50  # The cosine at this rank counts as no match.
_SAME_COSINE = 0.03  # Passages within this of each other mean the same.


def keyword_weight(coverage: float) -> float:
    """`coverage` is the share of the query's IDF that the best keyword hits hold."""
    return min(max((coverage - _CHANCE_COVERAGE) / (_FULL_COVERAGE - _CHANCE_COVERAGE), 0.02), 1.0)


def fuse(passages: Scores, notes: Scores, cosines: Scores, keywords: float) -> dict[int, float]:
    """A score below 0.5 for each passage that a list holds. `keywords` weighs both BM25 lists."""
    own = _keyword_votes(passages, keywords)
    for id, vote in _vector_votes(cosines).items():
        own[id] = own.get(id, 0.0) + vote
    of_note = _keyword_votes(notes, keywords * NOTE_WEIGHT)
    return {
        id: vote + NEIGHBOUR_SHARE * (own.get(id - 1, 0.0) + own.get(id + 1, 0.0)) + of_note.get(id >> NOTE_SHIFT, 0.0)
        for id, vote in own.items()
    }


def _keyword_votes(scores: Scores, weight: float) -> dict[int, float]:
    best = next(iter(scores.values()), 0.0) or 1.0
    return {id: weight * (scores[id] / best) ** 0.5 * vote for id, vote in _reciprocal_ranks(scores).items()}


def _vector_votes(cosines: Scores) -> dict[int, float]:
    """Every passage is somewhat close to every query. What counts is the lead over that background."""
    leading = list(cosines.values())[:_BACKGROUND_RANK]
    if not leading:
        return {}
    spread = leading[0] - leading[-1]
    return {
        id: VECTOR_WEIGHT * (max((cosines[id] - leading[-1]) / spread, 0.05) if spread else 1.0) ** 2 * vote
        for id, vote in _reciprocal_ranks(cosines).items()
    }


def _reciprocal_ranks(scores: Scores) -> dict[int, float]:
    """Equal scores share a rank."""
    ranks: dict[float, int] = {}
    return {id: 1 / (RRF_K + ranks.setdefault(score, rank)) for rank, (id, score) in enumerate(scores.items(), 1)}


def favour_newer(fused: dict[int, float], keywords: Scores, cosines: Scores, passages: Mapping[int, Passage]) -> None:
    """Among equals, hand the higher scores to the newer passages.

    Equals match the same words equally well and mean nearly the same, or are the very same text.
    Their cosines differ only because a passage is embedded with its title and date.
    """
    alike: dict[float | str, list[int]] = defaultdict(list)
    for id, passage in passages.items():
        alike[keywords.get(id) or passage.body].append(id)
    for trait, ids in alike.items():
        if len(ids) == 1:
            continue
        best = max(ids, key=fused.__getitem__)
        equals = [
            id
            for id in ids
            if passages[id].body == passages[best].body
            or (isinstance(trait, float) and abs(cosines.get(id, 0.0) - cosines.get(best, 0.0)) < _SAME_COSINE)
        ]
        scores = sorted((fused[id] for id in equals), reverse=True)
        equals.sort(key=lambda id: (passages[id].date or "", fused[id]), reverse=True)
        fused.update(zip(equals, scores, strict=True))
