"""A search from end to end: catch up, embed what is missing, rank, and say which mode really ran."""

from contextlib import suppress
from dataclasses import dataclass, replace

from vaultmem.base import limits
from vaultmem.base.errors import Busy, InvalidInput, ModelUnavailable
from vaultmem.base.progress import Progress
from vaultmem.base.results import Hit, SearchResult
from vaultmem.base.scopes import Scopes
from vaultmem.index.embeddings import Embeddings
from vaultmem.index.generation import Generation
from vaultmem.index.indexer import Index
from vaultmem.index.labels import Selection
from vaultmem.index.terms import matching_words
from vaultmem.models.embedder import Embedder
from vaultmem.search.query import Query, parse_query
from vaultmem.search.ranking import DEPTH, Ranked, rank

MODES = ("hybrid", "keyword", "vector")
_NAMED_TROUBLES = 3


@dataclass(frozen=True)
class Patience:
    """What a search may spend on getting ready."""

    passages: int = 500
    """How many missing vectors it makes itself."""
    download: bool = True


@dataclass(frozen=True)
class Found:
    query: Query
    mode: str
    warnings: tuple[str, ...]
    ranked: list[Ranked]


class Searcher:
    def __init__(self, index: Index, embeddings: Embeddings, patience: Patience, progress: Progress) -> None:
        self._index = index
        self._embeddings = embeddings
        self._patience = patience
        self._progress = progress

    def search(self, text: str, scopes: Scopes, selection: Selection, limit: int, mode: str) -> SearchResult:
        if mode not in MODES:
            raise InvalidInput(f"{mode!r} is no search mode. Use one of {', '.join(MODES)}.")
        if not 1 <= limit <= limits.HITS:
            raise InvalidInput(f"the limit must be from 1 to {limits.HITS:,}, not {limit}.")
        found = self.find(parse_query(text), scopes, selection, limit, mode)
        return SearchResult(found.mode, found.warnings, tuple(as_hit(ranked, found.query) for ranked in found.ranked))

    def find(self, query: Query, scopes: Scopes, selection: Selection, limit: int, mode: str = "hybrid") -> Found:
        warnings: list[str] = []
        embedder = vector = None
        catch_up: Scopes | None = scopes
        if mode != "keyword":
            try:
                embedder = self._embeddings.embedder(may_download=self._patience.download, progress=self._progress)
                vector = embedder.embed_query(query.text)
                self._embed_missing(embedder, scopes, warnings)
                catch_up = None
            except ModelUnavailable as error:
                self._embeddings.reopen()
                warnings.append(f"only keywords were searched: {error}")

        def work(generation: Generation) -> Found:
            ran, chosen, said = mode, selection, list(warnings)
            if query.phrases:
                chosen = replace(selection, phrases=query.phrases)
                if not query.only_phrases and not generation.passages.count(chosen):
                    chosen = selection
                    said.append("no passage holds the quoted words as a phrase, so the quotes were ignored.")
            cosines: dict[int, float] = {}
            if embedder is None or vector is None:
                ran = "keyword"
            else:
                if missing := self._embeddings.missing(generation, embedder, scopes):
                    ran = "partial" if missing < generation.passages.count(Selection.of(scopes)) else "keyword"
                    said.append(
                        f"{missing:,} passages have no vector yet, so only their words count. Run `vaultmem index`."
                    )
                cosines = (
                    self._embeddings.nearest(generation, embedder, vector, chosen, max(DEPTH, limit))
                    if query.text
                    else {}
                )
            ranked = rank(generation, query, chosen, Selection.of(scopes), cosines, limit, use_keywords=ran != "vector")
            return Found(query, ran, (*said, *_troubles(generation, scopes)), ranked)

        found = self._index.use(work, catch_up, progress=self._progress)
        return replace(found, warnings=(*self._index.take_notices(), *found.warnings))

    def _embed_missing(self, embedder: Embedder, scopes: Scopes, warnings: list[str]) -> None:
        most = self._patience.passages
        missing = self._index.use(
            lambda g: self._embeddings.missing(g, embedder, scopes), scopes, progress=self._progress
        )
        if not missing:
            return
        try:
            # If another process is at it, wait only when the end is near.
            with suppress(Busy):
                self._embeddings.fill(embedder, scopes, most, self._progress, wait=most / 10 if missing <= most else 0)
        except ModelUnavailable as error:
            warnings.append(str(error))


def _troubles(generation: Generation, scopes: Scopes) -> list[str]:
    """Skipped notes are missing from every result, so every result says so."""
    skipped, _ = generation.catalog.troubles(scopes)
    if not skipped:
        return []
    names = ", ".join(note.path for note in skipped[:_NAMED_TROUBLES]) + (", …" if skipped[_NAMED_TROUBLES:] else "")
    return [f"{len(skipped)} skipped and not searched: {names}. `vaultmem index` says why."]


def as_hit(ranked: Ranked, query: Query) -> Hit:
    """A passage's frontmatter is shown only where the query matched nothing but that."""
    passage, wanted = ranked.passage, frozenset(query.terms)
    start, text = passage.start_line + passage.lead, passage.body
    matches = matching_words(text, wanted)
    if passage.lead:
        in_all = matching_words(passage.text, wanted)
        named = matching_words(f"{passage.title} {text}", wanted)
        if not text or {word.casefold() for word in in_all} - {word.casefold() for word in named}:
            start, text, matches = passage.start_line, passage.text, in_all
    return Hit(
        *(passage.path, start, passage.end_line, passage.title, passage.heading, text, round(ranked.score, 6)),
        *(passage.date, passage.entry, passage.source, passage.kind, matches),
    )
