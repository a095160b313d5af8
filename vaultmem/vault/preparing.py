"""Getting ready for an agent's first prompt: the model, the keywords, and the vectors that matter most."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from vaultmem.base.errors import Busy, ModelUnavailable
from vaultmem.base.progress import Progress
from vaultmem.base.scopes import EVERY_SCOPE
from vaultmem.index.labels import EVERYTHING

if TYPE_CHECKING:
    from vaultmem.index.embeddings import Embeddings
    from vaultmem.index.indexer import Index
    from vaultmem.repository.source import Source

_HISTORY_STEPS = 10
_PASSAGES = 2000  # Of the vault, and of the repository. The watcher embeds the rest.


@dataclass(frozen=True)
class Prepared:
    """What can be recalled now."""

    notes: int
    docs: int
    """The project's repository has these two."""
    commits: int
    warnings: tuple[str, ...]


def prepare(index: Index, embeddings: Embeddings, source: Source | None, progress: Progress) -> Prepared:
    """The vault's older past is left to the watcher."""
    with index.hurried():
        index.build(progress, with_past=False)
        return _prepare(index, embeddings, source, progress)


def _prepare(index: Index, embeddings: Embeddings, source: Source | None, progress: Progress) -> Prepared:
    indexes = [(index, embeddings)]
    if source:
        for _ in range(_HISTORY_STEPS):
            source.tree.refresh(older=True)
        indexes.append(source.search(embeddings))
    for each, _ in indexes:
        each.use(lambda generation: generation.commit(), EVERY_SCOPE, progress=progress)
    warnings = []
    try:
        embedder = embeddings.embedder(progress=progress)
        for _, vectors in indexes:
            vectors.fill(embedder, EVERY_SCOPE, _PASSAGES, progress, wait=5)
    except Busy:
        pass  # A watcher is at it.
    except ModelUnavailable as error:
        warnings.append(f"search goes by keywords alone for now: {error}")
    notes = index.use(lambda generation: generation.notes.count(EVERYTHING.servable()))
    docs, commits = (len(source.tree.listed()[0]), len(source.tree.history.texts)) if source else (0, 0)
    return Prepared(notes, docs, commits, tuple(warnings))
