"""A search from end to end: catch up, embed what is missing, rank, and say which mode really ran."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from vaultmem.base import kinds, limits
from vaultmem.base.errors import Busy, InvalidInput, ModelUnavailable, StorageFailed
from vaultmem.base.limits import EmbedBudget, checked_limit
from vaultmem.base.progress import Progress
from vaultmem.base.scopes import Scopes
from vaultmem.base.search_results import STILL_BUILDING, Period, SearchResult
from vaultmem.base.settings.schema import RerankerSettings
from vaultmem.base.wording import counted, listed
from vaultmem.index.embeddings import Embeddings
from vaultmem.index.generation import Generation
from vaultmem.index.indexer import Index
from vaultmem.index.labels import UNDATED, Selection, kind_label
from vaultmem.models.embedder import Embedder
from vaultmem.search import reranking
from vaultmem.search.filters import Condition, meeting
from vaultmem.search.links import near_project
from vaultmem.search.query import Query, parse_query
from vaultmem.search.ranking import DEPTH, Nearest, Ranked, Ranker, Ranking, as_hit, interleaved

if TYPE_CHECKING:
    from vaultmem.models.vectors import Vector

MODES = ("hybrid", "keyword", "vector")
Result = TypeVar("Result")
_MOST_NAMED = 3
_SLOWEST_PASSAGES_PER_SECOND = 20
_QUERIES_AT_ONCE = 32


@dataclass(frozen=True)
class Found:
    """The rankings of one query, and how they were made."""

    mode: str
    warnings: tuple[str, ...]
    rankings: list[Ranking]
    """One for each selection."""
    vector: Vector | None = None
    """The query's, if vectors were searched."""


class Also(NamedTuple):
    """A repository to search beside the vault."""

    searcher: Searcher
    selection: Selection
    repository: str


class _Request(NamedTuple):
    query: Query
    selections: Sequence[Selection]
    """Each narrows the searcher's `everything`."""
    limit: int
    mode: str


class _IndexState(NamedTuple):
    """A state of the index."""

    folder: Path
    revision: int


class Searcher:
    """Searches within some scopes: it scans only their files, and takes its statistics from them."""

    def __init__(
        self, index: Index, embeddings: Embeddings, scopes: Scopes, embed_budget: EmbedBudget, progress: Progress
    ) -> None:
        self.everything = Selection.of(scopes)
        self._index = index
        self.embeddings = embeddings
        self._scopes = scopes
        self._embed_budget = embed_budget
        self._has_caught_up = False
        self._trouble: tuple[str, ...] = ()
        """Why the index's stand-in answers, if it does."""
        self._document_seconds = embed_budget.document_seconds
        self._progress = progress

    def search(
        self,
        text: str,
        selection: Selection,
        limit: int,
        mode: str,
        today: date,
        rerank: RerankerSettings | None = None,
        also: Also | None = None,
    ) -> SearchResult:
        if mode not in MODES:
            raise InvalidInput(f"{mode!r} is no search mode.", f"Use one of {', '.join(MODES)}.")
        checked_limit(limit, limits.HITS)
        query = parse_query(text, today)
        depth = max(limit, reranking.DEPTH) if rerank else limit
        found = self.find(query, [selection], depth, mode)
        best, forms, warnings, is_reranked = found.rankings[0].best, found.rankings[0].forms, found.warnings, False
        theirs: list[Ranked] = []
        if also:
            other = also.searcher.find(query, [also.selection], depth, mode)
            theirs, warnings = other.rankings[0].best, (*warnings, *other.warnings)
            best, forms = (
                interleaved(found.rankings[0], other.rankings[0])[:depth],
                {**forms, **other.rankings[0].forms},
            )
        if rerank:
            try:
                best, is_reranked = reranking.reranked(reranking.ready_reranker(rerank), query.text, best), True
            except ModelUnavailable as error:
                warnings += (f"the reranker did not run: {error}",)
        places = dict.fromkeys((each.passage for each in theirs), also.repository) if also else {}
        hits = tuple(replace(as_hit(each, forms), repository=places.get(each.passage)) for each in best[:limit])
        return SearchResult(found.mode, tuple(dict.fromkeys(warnings)), hits, period_of(query), is_reranked)

    def find(self, query: Query, selections: Sequence[Selection], limit: int, mode: str = "hybrid") -> Found:
        """Rank the passages of each selection. If the model cannot be used, keywords answer."""
        request = _Request(query, selections, limit, mode)
        found = self._find(request)
        if found.warnings and self.extract_documents():  # Documents that wait are among the skipped notes.
            found = self._find(request)
        warnings = dict.fromkeys((*self._trouble, *self._index.take_notices(), *found.warnings))
        return replace(found, warnings=tuple(warnings))

    def extract_documents(self) -> bool:
        """Spend the budget for new documents, which there is only once, and say whether any was read."""
        seconds, self._document_seconds = self._document_seconds, 0
        return bool(seconds and self._index.extract_documents(self._scopes, seconds, progress=self._progress))

    def _find(self, request: _Request) -> Found:
        try:
            by_keywords = request.mode == "keyword" or self._trouble
            found = self._by_keywords(request) if by_keywords else self._with_vectors(request)
        except (ModelUnavailable, Busy, StorageFailed) as error:
            self.embeddings.reopen()
            found = self._by_keywords(request)
            found = replace(found, warnings=(f"only keywords were searched: {error}", *found.warnings))
        return found

    def count(self, selection: Selection) -> int:
        """How many passages a selection holds."""
        return self.use(lambda generation: generation.passages.count(selection))

    def use(self, work: Callable[[Generation], Result]) -> Result:
        """Read the index, which catches up with the files the first time."""
        try:
            return self._index.read(work, self._scopes_to_catch_up(), self._progress)
        except (Busy, StorageFailed) as error:
            if self._trouble:
                raise
            self._index, self._trouble = self._index.stand_in(), (f"only keywords were searched: {error}",)
            return self._index.read(work, self._scopes, self._progress)

    def _scopes_to_catch_up(self) -> Scopes | None:
        scopes, self._has_caught_up = None if self._has_caught_up else self._scopes, True
        return scopes

    def meeting(self, selection: Selection, conditions: Sequence[Condition]) -> tuple[Selection, list[str]]:
        """The selection narrowed by conditions on properties, with any warnings."""
        if not conditions:
            return selection, []
        return self.use(lambda generation: meeting(generation.notes, selection, conditions, self.everything))

    def near_project(self, project: str) -> set[str]:
        """The paths of a project's own note, and of the notes that it links to."""
        return self.use(lambda generation: near_project(generation, project, self.everything))

    def _by_keywords(self, request: _Request) -> Found:
        work = partial(self._rank, request._replace(mode="keyword"), lambda selection: {})
        return self.use(work)

    def _with_vectors(self, request: _Request) -> Found:
        embedder = self.embeddings.embedder(may_download=self._embed_budget.may_download, progress=self._progress)
        # The model needs no GIL, so the files are scanned while the query is embedded.
        embedding = _query_threads(os.getpid()).submit(embedder.embed_query, request.query.text)
        count_missing = partial(self.embeddings.missing, embedder=embedder, scopes=self._scopes)
        missing, asked_at = self._index.use(
            lambda generation: (count_missing(generation), _IndexState(generation.folder, generation.revision)),
            self._scopes_to_catch_up(),
            progress=self._progress,
        )
        vector = embedding.result()
        warnings = self._fill(embedder, missing)
        rank = partial(self._rank_with_vectors, request, embedder, vector, asked_at)
        found = self._index.read(rank, progress=self._progress, prepare=count_missing)
        return replace(found, warnings=(*warnings, *found.warnings), vector=vector)

    def _fill(self, embedder: Embedder, missing: int) -> list[str]:
        """Make as many of the missing vectors as the budget allows. Gives the warnings."""
        most = self._embed_budget.passages
        can_finish = missing <= most
        if not missing or not (can_finish or self._embed_budget.embed_partially):
            return []
        # If another process is at it, wait only when the end is near.
        seconds = 1 + missing / _SLOWEST_PASSAGES_PER_SECOND if can_finish else 0
        try:
            with suppress(Busy):
                self.embeddings.fill(embedder, self._scopes, most, self._progress, seconds)
        except ModelUnavailable as error:
            return [str(error)]
        return []

    def _rank_with_vectors(
        self, request: _Request, embedder: Embedder, vector: Vector, asked_at: _IndexState, generation: Generation
    ) -> Found:
        def nearest(selection: Selection) -> dict[int, float]:
            if not request.query.text:
                return {}
            return self.embeddings.nearest(generation, embedder, vector, selection, max(DEPTH, request.limit))

        # What others wrote after this search began is no gap in its answer.
        revision = asked_at.revision if asked_at.folder == generation.folder else generation.revision
        missing = generation.catalog.count_wanted(self._scopes, revision)
        if (not missing and not generation.unread) or self._has_all_it_needs(request, generation):
            return self._rank(request, nearest, generation)
        mode = "partial" if missing < generation.passages.count(self.everything) else "keyword"
        found = self._rank(request._replace(mode=mode), nearest, generation)
        warning = f"{missing:,} passages have no vector yet, so only their words count. Run `vaultmem index`."
        return replace(found, warnings=(warning, *found.warnings)) if missing else found

    def _has_all_it_needs(self, request: _Request, generation: Generation) -> bool:
        """The past gets its vectors last. A search that leaves it out need not care."""
        past = [kind_label(kind) for kind in kinds.OF_THE_PAST]
        if generation.catalog.wants_notes() or self.everything in request.selections:
            return False
        return not any(generation.passages.count(selection.having(*past)) for selection in request.selections)

    def _rank(self, request: _Request, nearest: Nearest, generation: Generation) -> Found:
        query, count = request.query, generation.passages.count
        ranker = Ranker(generation, query, self.everything, nearest, use_keywords=request.mode != "vector")
        rankings, warnings = [], []
        for selection in request.selections:
            if count(selection) == count(self.everything):
                selection = self.everything  # A filter that keeps all would only cost time.
            with_phrases = replace(selection, phrases=query.phrases)
            if query.only_phrases or count(with_phrases):
                selection = with_phrases
            elif query.phrases:
                warnings.append("no passage holds the quoted words as a phrase, so the quotes were ignored.")
            rankings.append(ranker.rank(selection, request.limit))
            warnings += _undated_warning(generation, selection)
        return Found(request.mode, (*warnings, *skipped_warning(generation, self._scopes)), rankings)


@cache
def _query_threads(process: int) -> ThreadPoolExecutor:
    """The threads that embed queries. To start one costs a twentieth of a search. A forked process needs its own."""
    return ThreadPoolExecutor(_QUERIES_AT_ONCE, "query")


def skipped_warning(generation: Generation, scopes: Scopes) -> list[str]:
    """Notes that are skipped or still unread are missing from every result, so every result says so."""
    skipped, _ = generation.catalog.problems(scopes)
    building = [STILL_BUILDING] if generation.unread else []
    if not skipped:
        return building
    names = listed([note.path for note in skipped], _MOST_NAMED)
    return [*building, f"{len(skipped)} skipped and not searched: {names}. `vaultmem index` says why."]


def _undated_warning(generation: Generation, selection: Selection) -> list[str]:
    undated = generation.notes.count(replace(selection, days=None, phrases=()).having(UNDATED)) if selection.days else 0
    return [f"the filter by date left out {counted(undated, 'undated note')}."] if undated else []


def period_of(query: Query) -> Period | None:
    return Period(query.period.first.isoformat(), query.period.last.isoformat()) if query.period else None
