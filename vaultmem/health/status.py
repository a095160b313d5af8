"""The state of the memory at a glance. It downloads and embeds nothing."""

from dataclasses import dataclass

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.scopes import Scopes
from vaultmem.index.embeddings import Embeddings
from vaultmem.index.generation import Generation
from vaultmem.index.indexer import Index


@dataclass(frozen=True)
class Status:
    path: str
    notes: int
    passages: int
    vectors: int
    """Passages that have a vector."""
    skipped: int
    mode: str
    model: str
    runtime: str | None
    """What runs the model, such as `onnx-int8`. None while it cannot be used."""
    warnings: tuple[str, ...]


def status(path: str, model: str, index: Index, embeddings: Embeddings, scopes: Scopes) -> Status:
    try:
        embedder, problems = embeddings.embedder(may_download=False), []
    except ModelUnavailable as error:
        embedder, problems = None, [str(error)]

    def look(generation: Generation) -> Status:
        notes, passages = generation.catalog.totals(scopes)
        try:
            missing = embeddings.missing(generation, embedder, scopes) if embedder else passages
        except ModelUnavailable as error:
            missing = passages
            problems.append(str(error))
        mode = "keyword" if problems or 0 < passages == missing else "partial" if missing else "hybrid"
        waiting = (
            [f"{missing:,} passages have no vector yet. Run `vaultmem index`."] if missing and not problems else []
        )
        return Status(
            *(path, notes, passages, passages - missing, len(generation.catalog.troubles(scopes)[0]), mode, model),
            runtime=embedder.runtime if embedder else None,
            warnings=(*index.take_notices(), *problems, *waiting),
        )

    return index.use(look, scopes)
