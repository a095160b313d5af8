"""Having the cross-encoder at hand, and ordering a search's first hits with it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.places import cache_dir
from vaultmem.base.settings.schema import RerankerSettings
from vaultmem.models.reranker import Reranker, open_reranker
from vaultmem.search.ranking import Ranked

if TYPE_CHECKING:
    from vaultmem.writing.workspace import Workspace

DEPTH = 5
"""How many of the first hits are reranked."""
_LOGIT_WEIGHT = 0.05
"""What one logit counts against the fused score. A round number, set by hand."""


def ready_reranker(settings: RerankerSettings) -> Reranker:
    """This machine's reranker. It is never prepared here, as a request would wait a minute. Raises ModelUnavailable."""
    if not settings.enabled:
        raise ModelUnavailable("it is turned off.", "Run `vaultmem config set reranker.enabled true`.")
    try:
        folder = Reranker.prepared(settings.model, cache_dir() / "models", may_prepare=False)
    except ModelUnavailable as error:
        raise ModelUnavailable(error.problem, "Run `vaultmem index --reranker`.") from None
    return open_reranker(folder.resolve())


def prepare_reranker(workspace: Workspace) -> tuple[str, ...]:
    """Download and compile the reranker. Gives the warnings."""
    settings = workspace.machine.reranker
    if not settings.enabled:
        return ("the reranker is turned off. Run `vaultmem config set reranker.enabled true`.",)
    try:
        Reranker.prepared(settings.model, cache_dir() / "models", may_prepare=True, progress=workspace.progress)
    except ModelUnavailable as error:
        return (f"the reranker is not ready: {error}",)
    return ()


def reranked(reranker: Reranker, query: str, best: Sequence[Ranked]) -> list[Ranked]:
    """The same hits, with the first ones reordered. Raises ModelUnavailable.

    Exact matches keep their places, and so do a retired note and its successor. The scores stay in falling order.
    """
    successors = {ranked.successor.path for ranked in best if ranked.successor}
    free = [
        at
        for at, ranked in enumerate(best[:DEPTH])
        if not (ranked.is_exact or ranked.is_retired or ranked.passage.path in successors)
    ]
    logits = reranker.scores([(query, best[at].passage.meaning) for at in free])
    totals = {at: best[at].score + _LOGIT_WEIGHT * logit for at, logit in zip(free, logits, strict=True)}
    moved = dict(zip(free, sorted(free, key=lambda at: -totals[at]), strict=True))
    return [replace(best[moved.get(at, at)], score=ranked.score) for at, ranked in enumerate(best)]
