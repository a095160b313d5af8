"""The state of the memory at a glance. It downloads and embeds nothing."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from vaultmem.base import kinds
from vaultmem.base.clock import stamp
from vaultmem.base.errors import Busy, ModelUnavailable, StorageFailed, VaultError
from vaultmem.base.kinds import KINDS
from vaultmem.base.search_results import STILL_BUILDING
from vaultmem.index.embeddings import Embeddings
from vaultmem.index.generation import ERASURE_PENDING, Generation
from vaultmem.index.indexer import Index
from vaultmem.learning.own_client import calls_today
from vaultmem.memory.handoff_summaries import count_open
from vaultmem.notes.tree import is_document
from vaultmem.sync.outgoing import Backlog, backlog
from vaultmem.sync.state import last_pull
from vaultmem.writing.workspace import Workspace

_LAYERS = tuple(dict.fromkeys(kind.counted_as for kind in KINDS if kind.counted_as))


@dataclass(frozen=True)
class Layer:
    """How much there is of one kind of memory."""

    kind: str
    count: int
    last_fed: str | None
    """Its newest date. A note with none counts from the day on which its file last changed here."""


@dataclass(frozen=True)
class Status:
    """The result of `status`."""

    path: str
    memory: tuple[Layer, ...]
    open_handoffs: int
    notes: int
    passages: int
    vectors: int
    """Passages that have a vector."""
    skipped: int
    mode: str
    model: str
    runtime: str | None
    """What runs the model, such as `onnx-int8`. None while it cannot be used."""
    watcher: str | None
    """None where the caller cannot tell."""
    remote: str | None
    uncommitted: int
    unpushed: int
    unsynced_since: str | None
    last_pull: str | None
    warnings: tuple[str, ...]
    learn_calls: int = 0
    """How often this machine's coding clients were asked to learn today."""
    learn_cap: int = 0


def status(workspace: Workspace, index: Index, embeddings: Embeddings) -> Status:
    scopes, root = workspace.tree.scopes, workspace.tree.root
    embedder, behind, problems = None, Backlog(), []
    try:
        embedder = embeddings.embedder(may_download=False)
    except ModelUnavailable as error:
        problems.append(str(error))
    with suppress(VaultError):  # Search needs no git. `doctor` says what is wrong with it.
        behind = backlog(root)
    waiting = count_open(workspace)
    pulled = last_pull(root)

    def read_status(generation: Generation) -> Status:
        notes, passages = generation.catalog.totals(scopes)
        missing, warnings = passages, list(problems)
        try:
            if embedder:
                missing = embeddings.missing(generation, embedder, scopes)
        except ModelUnavailable as error:
            warnings.append(str(error))
        mode = "keyword" if warnings else _search_mode(passages, missing)
        if missing and not warnings:
            warnings.append(f"{missing:,} passages have no vector yet. Run `vaultmem index`.")
        warnings += [STILL_BUILDING] if generation.unread else []
        if generation.holds_forgotten_text:
            warnings.append(f"{ERASURE_PENDING}. Run `vaultmem index` to erase it now.")
        return Status(
            path=str(root),
            memory=_layers(workspace, generation),
            open_handoffs=waiting,
            notes=notes,
            passages=passages,
            vectors=max(passages - missing - generation.catalog.count_needing_no_vector(scopes), 0),
            skipped=len(generation.catalog.problems(scopes)[0]),
            mode=mode,
            model=workspace.settings.model.name,
            runtime=embedder.runtime if embedder else None,
            watcher="running" if index.is_watched else None,
            remote=behind.remote,
            uncommitted=behind.uncommitted,
            unpushed=behind.unpushed,
            unsynced_since=_local_time(workspace, behind.oldest),
            last_pull=_local_time(workspace, pulled),
            warnings=(*index.take_notices(), *warnings),
            learn_calls=calls_today(),
            learn_cap=workspace.machine.learn.daily_calls,
        )

    try:
        return index.use(read_status, scopes)
    except (Busy, StorageFailed) as error:
        embedder, problems = None, [str(error)]
        return index.stand_in().use(read_status, scopes)


def _search_mode(passages: int, without_vector: int) -> str:
    if not without_vector:
        return "hybrid"
    return "keyword" if without_vector == passages else "partial"


def _local_time(workspace: Workspace, moment: datetime | None) -> str | None:
    if moment is None:
        return None
    return stamp(workspace.clock.local(moment).replace(microsecond=0))


def _layers(workspace: Workspace, generation: Generation) -> tuple[Layer, ...]:
    counts: Counter[str] = Counter()
    newest: dict[str, str] = {}
    for path, count, date in generation.catalog.contents(workspace.tree.scopes):
        if layer := (kinds.DOCUMENT if is_document(path) else workspace.layout.kind_of(path)).counted_as:
            counts[layer] += count
            newest[layer] = max(newest.get(layer, ""), date or _changed_on(workspace, path))
    return tuple(Layer(layer, counts[layer], newest.get(layer)) for layer in _LAYERS)


def _changed_on(workspace: Workspace, path: str) -> str:
    with suppress(OSError):
        changed = datetime.fromtimestamp((workspace.tree.root / path).stat().st_mtime, UTC)
        return f"{workspace.clock.local(changed):%Y-%m-%d}"
    return ""
