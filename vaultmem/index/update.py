"""The `index` command: keywords first, then every missing vector."""

import sys
from dataclasses import dataclass

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.progress import Progress
from vaultmem.base.results import Skipped
from vaultmem.base.retries import ignoring_outages
from vaultmem.base.scopes import Scopes
from vaultmem.index.embeddings import REFUSAL_CURE, Embeddings
from vaultmem.index.generation import Generation
from vaultmem.index.indexer import Index
from vaultmem.index.scan import Changes


@dataclass(frozen=True)
class IndexReport:
    """What `index` did."""

    notes: int
    passages: int
    changed: int
    removed: int
    embedded: int
    skipped: tuple[Skipped, ...]
    warnings: tuple[str, ...]
    failed: bool = False
    """Vectors were needed, and the model or their store refused them all. The keywords are complete even so."""


@ignoring_outages()
def update(index: Index, embeddings: Embeddings, scopes: Scopes, progress: Progress, *, rebuild: bool) -> IndexReport:
    changes, embedded, has_stopped = Changes(), 0, False
    failures: list[str] = []

    def counting(task: str, done: int, total: int) -> None:
        nonlocal embedded
        embedded = done
        progress(task, done, total)

    def report(generation: Generation) -> IndexReport:
        skipped, warnings = generation.catalog.problems(scopes)
        notes, passages = generation.catalog.totals(scopes)
        refused = embeddings.refusals.describe(generation.catalog, scopes)
        refusals = [f"{refused}. The last reason: {embeddings.refusals.last_reason} {REFUSAL_CURE}"] if refused else []
        is_all_refused = bool(refused) and generation.catalog.count_wanted(scopes) == passages
        return IndexReport(
            notes,
            passages,
            changes.changed,
            changes.removed,
            embedded,
            tuple(skipped),
            (*index.take_notices(), *failures, *refusals, *warnings),
            failed=is_all_refused or (has_stopped and not embedded),
        )

    if rebuild:
        index.rebuild(changes, progress)
    index.use(lambda generation: None, scopes, changes, progress)
    index.extract_documents(scopes, progress=progress)
    index.use(Generation.commit, None, changes, progress)
    index.compact(progress)
    embeddings.refusals.clear()
    embedder = None
    try:
        embedder = embeddings.embedder(adopt=True, progress=progress)
        embeddings.fill(embedder, scopes, sys.maxsize, counting, wait=float("inf"))
    except ModelUnavailable as error:
        failures.append(f"only the keywords are complete: {error}")
        has_stopped = embedder is not None  # A machine without the model is meant to search by keywords.
    return index.use(report)
