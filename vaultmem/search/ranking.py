"""Ranking one query against one generation of the index, and a ranked passage as the hit that a caller gets."""

import heapq
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from vaultmem.base.dates import NamedPeriod
from vaultmem.base.search_results import Hit
from vaultmem.index.catalog import NOTE_SHIFT, first_of
from vaultmem.index.generation import Generation
from vaultmem.index.keywords import Forms
from vaultmem.index.labels import Selection
from vaultmem.index.passage import APPLIES_WHEN, Passage
from vaultmem.index.profile import Profile
from vaultmem.index.terms import languages_of, matching_words, stems, terms, without_marks
from vaultmem.notes.documents import page_of
from vaultmem.notes.statuses import Status
from vaultmem.search import fusion, links
from vaultmem.search.boosts import NAME_BONUS, exact_bonuses, with_period_boost, within_period
from vaultmem.search.forms import word_forms
from vaultmem.search.query import Query

DEPTH = 100  # Passages in each list that is fused.
_BEST_KEYWORD_HITS = 3
_SPARE_HITS = 5
"""Taken beyond the limit, since newer equals may still move up."""
_MOST_OF_A_PERIOD = 2000
_COVERAGE_AS_COSINE = 0.15

Nearest = Callable[[Selection], dict[int, float]]
"""Gives the cosines of the selection's passages that are nearest to the query, highest first."""


@dataclass(frozen=True)
class Ranked:
    id: int
    passage: Passage
    score: float
    cosine: float | None
    """None where vectors were not searched, or it is not among the nearest."""
    is_exact: bool
    """It has the query for its name, holds a rare identifier of it, or is of the only thing asked for: a time."""
    profile: Profile | None
    opening: Passage | None
    """If the passage only says when its note applies: that note's first."""
    successor: Profile | None
    """The note that has replaced this one."""

    @property
    def is_retired(self) -> bool:
        return bool(self.successor or (self.profile and self.profile.status == Status.RETIRED))


@dataclass(frozen=True)
class Ranking:
    best: list[Ranked]
    forms: Forms
    rarity: Mapping[str, float]
    """The IDF of each term of the query."""
    cosines: list[float]
    """Of the nearest passages, highest first."""
    size: int
    """Among how many passages the rarity was judged."""


class _Lists(NamedTuple):
    keywords: dict[int, float]
    cosines: dict[int, float]
    fused: dict[int, float]


class Ranker:
    """Ranks selections for one query. How rare a word is, is judged `among` all passages of the caller's scopes."""

    def __init__(
        self, generation: Generation, query: Query, among: Selection, nearest: Nearest, *, use_keywords: bool
    ) -> None:
        self._generation = generation
        self._query = query
        self._among = among
        self._nearest = nearest
        self._use_keywords = use_keywords
        self._forms = word_forms(generation, query, among)
        self._rarity = generation.passages.rarity(self._forms, among) if use_keywords else {}
        self._note_scores: dict[int, float] = {}
        if use_keywords:
            self._note_scores = generation.notes.best(
                self._forms, generation.notes.rarity(self._forms, among), among, DEPTH
            )

    def rank(self, selection: Selection, limit: int) -> Ranking:
        generation, query = self._generation, self._query
        keywords, cosines, scores = self._lists(selection, max(DEPTH, limit))
        nearest_cosines = list(cosines.values())
        if query.period:
            in_period = self._lists(within_period(selection, query.period, with_margin=True), max(DEPTH, limit))
            scores = self._with_period_votes(scores, in_period.fused, query.period)
            cosines = in_period.cosines | cosines
        scores = self._with_link_votes(scores, selection, may_add=bool(cosines) and not query.only_phrases)
        bonuses = exact_bonuses(generation, query, selection, scores) if self._use_keywords else {}
        if query.period and query.is_only_a_time:
            bonuses = self._whole_period(within_period(selection, query.period, with_margin=False), limit) | bonuses
        best = sorted(scores | bonuses, key=lambda id: -scores.get(id, 0.0) - bonuses.get(id, 0.0))[
            : limit + _SPARE_HITS
        ]

        tied = {keywords[id] for id in best if id in keywords}
        passages = generation.catalog.passages({*best, *(id for id, score in keywords.items() if score in tied)})
        scores = {id: scores.get(id, 0.0) for id in passages}
        if not query.period:
            fusion.favour_newer(scores, keywords, cosines, passages)
        totals = {id: round(scores[id] + bonuses.get(id, 0.0), 9) for id in passages}
        ranked = self._in_order(totals, passages, cosines, set(bonuses), selection)[:limit]
        return Ranking(ranked, self._forms, self._rarity, nearest_cosines, generation.passages.count(self._among))

    def _lists(self, selection: Selection, depth: int) -> _Lists:
        keywords = self._generation.passages.best(self._forms, self._rarity, selection, depth)
        cosines = self._nearest(selection)
        leading = self._generation.catalog.passages(list(keywords)[:_BEST_KEYWORD_HITS]).values()
        best_coverage = max((coverage(passage, self._forms, self._rarity) for passage in leading), default=0.0)
        weight = fusion.keyword_weight(best_coverage) if cosines else 1.0
        return _Lists(keywords, cosines, fusion.fuse(keywords, self._note_scores, cosines, weight))

    def _with_period_votes(
        self, scores: dict[int, float], around: dict[int, float], period: NamedPeriod
    ) -> dict[int, float]:
        """`around` has the scores among the passages of the period and its margins."""
        passages = self._generation.catalog.passages(scores | around)
        return {
            id: with_period_boost(scores.get(id, 0.0), around.get(id, 0.0), passage.date, period)
            for id, passage in passages.items()
        }

    def _with_link_votes(self, scores: dict[int, float], selection: Selection, *, may_add: bool) -> dict[int, float]:
        """A search for words alone gains no hit by a link. A question's quotes often hold the linking note's title."""
        voted = links.with_link_votes(self._generation, scores, replace(selection, phrases=()))
        return voted if may_add else {id: voted[id] for id in scores}

    def _whole_period(self, selection: Selection, limit: int) -> dict[int, float]:
        """Bonuses that put a period's passages first, each note's first before any note's second."""
        ids = self._generation.passages.ids(selection, _MOST_OF_A_PERIOD)
        by_note = [list(of_note) for _, of_note in groupby(ids, key=lambda id: id >> NOTE_SHIFT)]
        places = {id: place for of_note in by_note for place, id in enumerate(of_note)}
        return {id: 1.0 + limit - rank for rank, id in enumerate(sorted(ids, key=places.__getitem__)[:limit])}

    def _in_order(
        self,
        scores: dict[int, float],
        passages: dict[int, Passage],
        cosines: Mapping[int, float],
        exact: set[int],
        selection: Selection,
    ) -> list[Ranked]:
        """Best first. A superseded note's successor takes its place, and it follows."""
        catalog = self._generation.catalog
        profiles = catalog.profiles({id >> NOTE_SHIFT for id in scores})
        successors = links.successors(self._generation, profiles, self._among)
        if successors:
            best = links.best_passages({*successors, *successors.values()}, scores)
            allowed = self._generation.passages.selected([best[new] for new in successors.values()], selection)
            for old, new in successors.items():
                is_asked_by_name = best[old] in exact and scores[best[old]] >= NAME_BONUS
                if best[new] in allowed and not is_asked_by_name:
                    scores[best[new]] = max(scores.get(best[new], 0.0), scores[best[old]] + 1e-6)
            passages = passages | catalog.passages(scores.keys() - passages.keys())
            profiles |= catalog.profiles(successors.values())
        openings = catalog.passages(first_of(id) for id, passage in passages.items() if passage.heading == APPLIES_WHEN)
        ranked = []
        for id, passage in passages.items():
            note = id >> NOTE_SHIFT
            successor = profiles[successors[note]] if note in successors else None
            opening = openings.get(first_of(id)) if passage.heading == APPLIES_WHEN else None
            about = (profiles.get(note), opening, successor)
            ranked.append(Ranked(id, passage, scores[id], cosines.get(id), id in exact, *about))
        ranked.sort(key=lambda found: (found.passage.path, found.passage.start_line))
        ranked.sort(key=lambda found: (found.score, found.passage.date or ""), reverse=True)
        return ranked


def interleaved(one: Ranking, other: Ranking) -> list[Ranked]:
    """The hits of two indexes, each in its own order. Their scores cannot be compared, but cosines and words can."""

    def closeness(ranking: Ranking, ranked: Ranked) -> float:
        cosine = ranked.cosine if ranked.cosine is not None else min(ranking.cosines, default=0.0)
        return ranked.is_exact + cosine + _COVERAGE_AS_COSINE * coverage(ranked.passage, ranking.forms, ranking.rarity)

    lists = ([(closeness(ranking, ranked), ranked) for ranked in ranking.best] for ranking in (one, other))
    return [ranked for _, ranked in heapq.merge(*lists, key=lambda pair: -pair[0])]


def coverage(passage: Passage, forms: Forms, rarity: Mapping[str, float]) -> float:
    """The share of the query's IDF that a passage holds."""
    languages = languages_of(form for term in rarity for form in forms[term])
    held = _terms_and_stems(passage.in_context, languages)
    shares = {term: max((share for form, share in forms[term].items() if form in held), default=0.0) for term in rarity}
    return sum(rarity[term] * share for term, share in shares.items()) / (sum(rarity.values()) or 1.0)


@lru_cache(maxsize=512)
def _terms_and_stems(text: str, languages: tuple[str, ...]) -> frozenset[str]:
    """The turns of one conversation find the same passages again and again."""
    return frozenset((*terms(text), *stems(without_marks(text), languages)))


def searched_terms(forms: Forms) -> frozenset[str]:
    return frozenset(form for of_term in forms.values() for form in of_term)


def as_hit(ranked: Ranked, forms: Forms) -> Hit:
    """A passage's frontmatter is shown only where the query matched nothing but that."""
    passage, wanted = ranked.passage, searched_terms(forms)
    start, text = passage.start_line + passage.lead, passage.header + passage.body
    matches = matching_words(text, wanted)
    if passage.lead:
        in_all = matching_words(passage.text, wanted)
        named = matching_words(f"{passage.title} {text}", wanted)
        if not text or {word.casefold() for word in in_all} - {word.casefold() for word in named}:
            start, text, matches = passage.start_line, passage.text, in_all
    return Hit(
        path=passage.path,
        start_line=start,
        end_line=passage.end_line,
        title=passage.title,
        heading=passage.heading,
        text=text,
        score=round(ranked.score, 6),
        date=passage.date,
        id=passage.entry,
        source=passage.source,
        kind=passage.kind,
        matches=matches,
        page=page_of(passage.path, passage.heading),
        retired=ranked.is_retired,
        superseded_by=ranked.successor.path if ranked.successor else None,
    )
