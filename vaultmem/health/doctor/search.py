"""Is search really hybrid, and does the index agree with the files?"""

import random
import sys
from collections.abc import Iterator
from functools import partial

from vaultmem.base import kinds
from vaultmem.base.errors import ModelUnavailable, NotFound, UnreadableNote
from vaultmem.base.limits import FOR_COMMAND
from vaultmem.base.progress import Progress
from vaultmem.base.results import FAIL, OK, WARN, Check
from vaultmem.base.scopes import EVERY_SCOPE
from vaultmem.base.wording import listed
from vaultmem.index.catalog import NOTE_SHIFT
from vaultmem.index.embeddings import REFUSAL_CURE, Embeddings
from vaultmem.index.generation import ERASURE_PENDING, Generation
from vaultmem.index.indexer import Index
from vaultmem.index.labels import EVERYTHING, label
from vaultmem.index.passage import Passage
from vaultmem.index.scan import Changes
from vaultmem.index.terms import terms
from vaultmem.models.embedder import Embedder
from vaultmem.models.vectors import Vector
from vaultmem.notes.text import version_of
from vaultmem.notes.tree import Tree
from vaultmem.search.closeness import baseline

_SAMPLE = 8  # Passages that are checked.
_PAST_FILES = 200  # Files of the past that are compared with the index. Each run takes others.
_AMONG_FIRST = 50  # A passage must be among this many hits for its own text.
_SAME_VECTOR = 0.98  # The least cosine between a stored vector and one that is made again.
_MAX_BASELINE = 0.95
"""A model that finds unrelated texts this alike cannot find anything."""
_FIX = "Run `vaultmem doctor --fix`."


class SearchChecks:
    """The checks of the index, the model and the vectors, and their repair."""

    def __init__(self, tree: Tree, index: Index, embeddings: Embeddings, progress: Progress) -> None:
        self._tree = tree
        self._index = index
        self._embeddings = embeddings
        self._progress = progress

    def repair(self) -> None:
        """Build the index anew and fill in vectors. Those are all made again only if wrong, since that takes long."""
        self._index.rebuild(Changes(), self._progress)
        self._index.use(lambda generation: None, EVERY_SCOPE)
        self._index.extract_documents(EVERY_SCOPE, progress=self._progress)
        embedder = self._embeddings.embedder(progress=self._progress)
        self._index.use(lambda generation: self._embeddings.audit(generation, embedder))
        if self._stored_vectors(embedder).state == FAIL:
            self._index.use(lambda generation: self._embeddings.discard(generation, embedder))
        self._embeddings.refusals.clear()
        self._embeddings.fill(embedder, EVERY_SCOPE, sys.maxsize, self._progress)
        self._index.take_notices()

    def keywords(self) -> Iterator[Check]:
        yield from self._index.use(self._agreement, EVERY_SCOPE, progress=self._progress)
        yield self._index.use(_keyword_probe)

    def meaning(self) -> Iterator[Check]:
        try:
            embedder = self._embeddings.embedder(may_download=False)
            embedder.embed_query("probe")
            yield Check("model", OK, f"it answers, through {embedder.runtime}")
        except ModelUnavailable as error:
            yield Check("model", FAIL, "search runs on keywords alone", str(error))
            return
        try:
            yield self._index.use(partial(self._coverage, embedder))
            yield self._stored_vectors(embedder)
            yield self._meaning_probe(embedder)
        except ModelUnavailable as error:
            yield Check("vectors", FAIL, "search runs on keywords alone", str(error))

    def _agreement(self, generation: Generation) -> list[Check]:
        """Compare the index with the files by content. Catching up trusts a file's size and times."""
        indexed = generation.catalog.indexed([""])
        stamps = self._tree.stamps()
        skipped, _ = generation.catalog.problems(EVERY_SCOPE)
        skipped_paths = [note.path for note in skipped]
        comparable = indexed.keys() - skipped_paths
        stale = []
        past = [path for path in stamps if self._tree.layout.kind_of(path) in kinds.OF_THE_PAST]
        passed_over = set(random.sample(past, max(len(past) - _PAST_FILES, 0)))
        for path, stamp in stamps.items():
            looks_current = stamp and path in comparable and path not in passed_over and indexed[path].stamp == stamp
            if looks_current and self._version(path) not in (None, indexed[path].version):
                stale.append(path)
        checks = []
        if stale:
            checks.append(Check("index", FAIL, f"it differs from {listed(stale)}", _FIX))
        for notice in self._index.take_notices():
            checks.append(Check("index", WARN, notice, "If that recurs, check the disk."))
        if generation.holds_forgotten_text:
            checks.append(Check("index", WARN, ERASURE_PENDING, "Run `vaultmem index` to erase it now."))
        if skipped_paths:
            checks.append(Check("index", WARN, f"not searched: {listed(skipped_paths)}", "`vaultmem index` says why."))
        return checks or [Check("index", OK, f"it agrees with all {len(indexed):,} notes")]

    def _version(self, path: str) -> str | None:
        try:
            data = self._tree.read(path)
        except (NotFound, UnreadableNote):
            return None
        return version_of(data)

    def _coverage(self, embedder: Embedder, generation: Generation) -> Check:
        """Count the passages that have no vector."""
        lost = self._embeddings.audit(generation, embedder) if self._embeddings.has_lost(generation, embedder) else 0
        missing, total = generation.catalog.count_wanted(EVERY_SCOPE), generation.passages.size
        if not missing:
            return Check(
                "vectors",
                OK,
                f"all {total - generation.catalog.count_needing_no_vector(EVERY_SCOPE):,} passages have one",
            )
        state = FAIL if lost or missing > FOR_COMMAND.passages else WARN
        if refused := self._embeddings.refusals.describe(generation.catalog, EVERY_SCOPE):
            detail = f"{missing:,} of {total:,} passages have none; {refused}"
            return Check("vectors", FAIL if missing == total else state, detail, REFUSAL_CURE)
        return Check("vectors", state, f"{missing:,} of {total:,} passages have none", "Run `vaultmem index`.")

    def _stored_vectors(self, embedder: Embedder) -> Check:
        """Embed a few passages again, and compare. An endpoint may swap its model under the same name."""
        sample = self._sample(_SAMPLE)
        vectors = embedder.embed_passages([passage.meaning for passage in sample])
        fresh = [(passage.key, vector) for passage, vector in zip(sample, vectors, strict=True)]
        cosines = self._index.use(partial(self._cosines, embedder, fresh))
        if min(cosines, default=1.0) < _SAME_VECTOR:
            return Check("stored vectors", FAIL, f"the model now gives others (cosine {min(cosines):.2f})", _FIX)
        return Check("stored vectors", OK, f"{len(sample)} that were made again match")

    def _sample(self, size: int) -> list[Passage]:
        return list(self._index.use(lambda built: built.catalog.passages(built.catalog.sample(size))).values())

    def _cosines(self, embedder: Embedder, fresh: list[tuple[int, Vector]], generation: Generation) -> list[float]:
        return [self._embeddings.agreement(embedder, key, vector) for key, vector in fresh]

    def _meaning_probe(self, embedder: Embedder) -> Check:
        if baseline(embedder) >= _MAX_BASELINE:
            fix = "Check the endpoint, or choose another model."
            return Check("meaning", FAIL, "the model gives unrelated texts the same vector", fix)
        for passage in self._sample(1):
            vector = embedder.embed_query(passage.meaning)
            if not self._index.use(partial(self._finds, embedder, passage, vector)):
                return Check("meaning", FAIL, f"a passage of {passage.path} is not found by its meaning", _FIX)
            return Check("meaning", OK, "a probe is found by its vector alone")
        return Check("meaning", OK, "no passage has a vector to probe with")

    def _finds(self, embedder: Embedder, passage: Passage, vector: Vector, generation: Generation) -> bool:
        nearest = self._embeddings.nearest(generation, embedder, vector, EVERYTHING, _AMONG_FIRST)
        return any(found.key == passage.key for found in generation.catalog.passages(nearest).values())


def _keyword_probe(generation: Generation) -> Check:
    """Search for a few passages by their own words."""
    for id in generation.passages.ids(EVERYTHING, _SAMPLE):
        if not _is_found_by_its_words(generation, id):
            return Check("keywords", FAIL, "a passage is not found by its own words", _FIX)
    return Check("keywords", OK, "a probe is found by its words alone")


def _is_found_by_its_words(generation: Generation, id: int) -> bool:
    passage = generation.catalog.passages([id]).get(id)
    if not passage:
        return False
    words = terms(passage.in_context)[:50]
    if not words:
        return True
    selection = EVERYTHING
    if 0 < len(passage.title) < 200:  # Within its note, so that a thousand like it elsewhere do not hide it.
        selection = EVERYTHING.having(label("name", passage.title))
    found = generation.passages.best({word: {word: 1.0} for word in words}, dict.fromkeys(words, 1.0), selection, 1000)
    found_notes = {other >> NOTE_SHIFT for other in found}
    return id >> NOTE_SHIFT in found_notes
