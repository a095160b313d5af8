"""Searching for what may go into a prompt or an answer: passages that come with a relevance, from about 0 to 1.

A fused rank cannot say that nothing fits, but a relevance can. A question shares its words with its answer, and one
passage stands out. A prompt to an agent often shares no word with the note that it needs. So each has its own measure.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from vaultmem.base import limits
from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.search_results import Hit, Period
from vaultmem.index.keywords import Forms
from vaultmem.index.labels import Selection, label
from vaultmem.search.boosts import period_closeness
from vaultmem.search.closeness import baseline, closeness, genericness
from vaultmem.search.query import Query, parse_query
from vaultmem.search.ranking import Ranked, Ranking, as_hit, coverage
from vaultmem.search.searcher import Searcher, period_of

_BACKGROUND = slice(5, 20)  # The ranks whose cosines a question's best passage must stand out from.
_USUAL_BACKGROUND = 0.17  # A scaled cosine, set by hand. It stands in for the ranks that a small collection lacks.
_USUAL_PASSAGES = 100  # Among fewer, IDF makes every word look common. So it is taken as if among this many.
_LEAST_COVERAGE = 0.25  # Granted to a question in other words or another language, whose cosine must then be high.
# For prompts the cosine counts 1, and rare words and a high rank each add a little. Set by hand on the set `prompts`.
_COVERAGE_WEIGHT = 0.15
_FUSED_SCORE_WEIGHT = 0.2
_HIGHEST_FUSED_SCORE = 0.4  # Above this, a higher rank says no more.
_PERIOD_BONUS = 0.1  # For a passage of the time that the query names.
_QUOTES = str.maketrans(dict.fromkeys('"“”„«»', " "))


class PromptWeights(NamedTuple):
    """What a prompt's genericness takes from a passage's relevance, and what puts that on the threshold's scale."""

    genericness: float
    intercept: float


PROMPT_WEIGHTS = PromptWeights(genericness=0.4, intercept=0.11)
"""As scripts/benchmarks/fit.py prints them for `recall`. It fits them on the set `prompts`."""


class Relevance:
    """Measures the passages of one ranking. `unrelated` is the model's baseline, and `mode` is the search's."""

    def __init__(self, ranking: Ranking, unrelated: float, mode: str) -> None:
        self._ranking = ranking
        self._unrelated = unrelated
        self._has_all_vectors = mode == "hybrid" and bool(ranking.cosines)
        padding = math.log(max((_USUAL_PASSAGES + 1) / (ranking.size + 1), 1))
        self._rarity = {term: idf + padding for term, idf in ranking.rarity.items()}

    def to_question(self, ranked: Ranked) -> float:
        """From the share of the query's rare words that it holds, its cosine, and that cosine's lead over the rest."""
        words, meaning = self.words(ranked), self.meaning(ranked)
        if meaning is None:
            return _by_words_alone(words)
        behind = [self._scaled(cosine) for cosine in self._ranking.cosines[_BACKGROUND]]
        ranks = _BACKGROUND.stop - _BACKGROUND.start
        background = (sum(behind) + _USUAL_BACKGROUND * (ranks - len(behind))) / ranks
        return (max(words, _LEAST_COVERAGE) + meaning + (meaning - background)) / 2

    def to_prompt(self, ranked: Ranked, genericness: float) -> float:
        """Mostly its cosine, less a share of how close the prompt is to requests that need no memory."""
        words, meaning, weights = self.words(ranked), self.meaning(ranked), PROMPT_WEIGHTS
        if meaning is None:
            return _by_words_alone(words)
        gain = _COVERAGE_WEIGHT * words**2 + _FUSED_SCORE_WEIGHT * min(ranked.score, _HIGHEST_FUSED_SCORE)
        return weights.intercept + meaning + gain - weights.genericness * self._scaled(genericness)

    def words(self, ranked: Ranked) -> float:
        return coverage(ranked.passage, self._ranking.forms, self._rarity)

    def meaning(self, ranked: Ranked) -> float | None:
        """None for a passage that may have no vector. One that is not among the nearest counts as the last of them."""
        if ranked.cosine is not None:
            return self._scaled(ranked.cosine)
        return self._scaled(self._ranking.cosines[-1]) if self._has_all_vectors else None

    def _scaled(self, cosine: float) -> float:
        return (cosine - self._unrelated) / (1 - self._unrelated)


def _by_words_alone(words: float) -> float:
    """A plain rule for a search without vectors: only a nearly full match counts as relevant."""
    return 0.35 + 0.3 * words


@dataclass(frozen=True, eq=False)
class ScoredHit:
    ranked: Ranked
    relevance: float
    forms: Forms
    measure: Relevance
    replaces: str | None = None
    """The path of the superseded note that led to it."""

    @cached_property
    def hit(self) -> Hit:
        return as_hit(self.ranked, self.forms)

    @property
    def is_exact(self) -> bool:
        return self.ranked.is_exact

    @property
    def words(self) -> float:
        """The share of the query's rare words that it holds."""
        return self.measure.words(self.ranked)

    @property
    def meaning(self) -> float | None:
        """Its cosine, from about 0 for an unrelated passage to 1."""
        return self.measure.meaning(self.ranked)


@dataclass(frozen=True)
class ScoredResults:
    mode: str
    warnings: tuple[str, ...]
    lists: list[list[ScoredHit]]
    """One for each selection, in the order of the search. They hold no retired note."""
    period: Period | None = None


class RelevanceScorer:
    """With `today`, the times that queries name are favoured."""

    def __init__(self, searcher: Searcher, today: date | None = None, *, with_rejected: bool = False) -> None:
        """`with_rejected` keeps the retired notes that nothing has replaced."""
        self._with_rejected = with_rejected
        self.everything = searcher.everything
        self.near_project = searcher.near_project
        self.use = searcher.use
        self.count = searcher.count
        self._searcher = searcher
        self._today = today

    def without_times(self) -> "RelevanceScorer":
        """For a query that quotes an old text, whose "last week" does not count from today."""
        return RelevanceScorer(self._searcher)

    def names_a_note(self, text: str) -> bool:
        """Whether a text is the name, title or alias of a note that may be served, as `Go` may be."""
        name = text.strip(" \t\n¿?")
        return bool(name) and self._searcher.count(self.everything.servable().having(label("name", name))) > 0

    def closeness(self, query: str, texts: Sequence[str]) -> list[float]:
        """How close in meaning each of some short texts is to a query. Nothing if the model cannot be used."""
        try:
            return closeness(self._searcher.embeddings.embedder(may_download=False), query, texts)
        except ModelUnavailable:
            return []

    def score(
        self, text: str, selections: Sequence[Selection], limit: int, mode: str = "hybrid", *, is_prompt: bool = False
    ) -> ScoredResults:
        """Search for a question, or for a prompt to an agent. Its quotes are no phrase, and it may be any length."""
        warnings = []
        if len(text) > limits.QUERY_CHARS:
            half = limits.QUERY_CHARS // 2 - 1
            text = f"{text[:half]} {text[-half:]}"
            warnings.append(f"only the first and last {half:,} characters were searched for.")
        query = parse_query(text.translate(_QUOTES), self._today)
        found = self._searcher.find(query, selections, limit, mode)
        unrelated = generic = 0.0
        try:
            if found.vector is not None and any(ranking.cosines for ranking in found.rankings):
                embedder = self._searcher.embeddings.embedder(may_download=False)
                unrelated = baseline(embedder)
                generic = genericness(embedder, found.vector) if is_prompt else 0.0
        except ModelUnavailable:
            found = self._searcher.find(query, selections, limit, "keyword")
            warnings.append("only keywords were searched: the model stopped answering. Run `vaultmem doctor`.")
        lists = [
            _scored(query, ranking, Relevance(ranking, unrelated, found.mode), generic if is_prompt else None)
            for ranking in found.rankings
        ]
        lists = [_without_retired(scored, self._with_rejected) for scored in lists]
        return ScoredResults(found.mode, (*warnings, *found.warnings), lists, period_of(query))


def _scored(query: Query, ranking: Ranking, measure: Relevance, generic: float | None) -> list[ScoredHit]:
    scored = []
    for ranked in ranking.best:
        relevance = measure.to_question(ranked) if generic is None else measure.to_prompt(ranked, generic)
        if query.period:
            relevance += _PERIOD_BONUS * period_closeness(ranked.passage.date, query.period)
        scored.append(ScoredHit(ranked, relevance, ranking.forms, measure))
    return scored


def _without_retired(scored: list[ScoredHit], with_rejected: bool) -> list[ScoredHit]:
    """A superseded note hands its relevance to its successor's best passage."""
    current = [
        found for found in scored if not found.ranked.is_retired or (with_rejected and not found.ranked.successor)
    ]
    for old in scored:
        if not old.ranked.successor:
            continue
        paths = [found.ranked.passage.path for found in current]
        if old.ranked.successor.path in paths:
            at = paths.index(old.ranked.successor.path)
            if old.relevance > current[at].relevance:
                current[at] = replace(current[at], relevance=old.relevance, replaces=old.ranked.passage.path)
    return current
