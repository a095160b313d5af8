"""The state of the memory at a glance. It downloads and embeds nothing."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from vaultmem.base.clock import stamp
from vaultmem.base.errors import ModelUnavailable, VaultError
from vaultmem.index.embeddings import Embeddings
from vaultmem.index.generation import Generation
from vaultmem.index.indexer import Index
from vaultmem.memory.desk import Desk
from vaultmem.memory.sites.handoffs import handoff_notes
from vaultmem.sync.backlog import Backlog, backlog
from vaultmem.sync.state import last_pull

_LAYERS = {
    "wiki": "wiki notes",
    "lesson": "lessons",
    "hot": "hot topics",
    "log": "log lines",
    "episode": "episodes",
    "session": "turns",
    "fact": "facts",
    "message": "messages",
    "page": "site pages",
    "handoff": "hand-offs",
}


@dataclass(frozen=True)
class Layer:
    kind: str
    count: int
    last_fed: str | None
    """Its newest date. A note with none counts from the day on which its file last changed here."""


@dataclass(frozen=True)
class Status:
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


def status(desk: Desk, index: Index, embeddings: Embeddings) -> Status:
    scopes, root = desk.tree.scopes, desk.tree.root
    embedder, behind, problems = None, Backlog(), []
    try:
        embedder = embeddings.embedder(may_download=False)
    except ModelUnavailable as error:
        problems.append(str(error))
    with suppress(VaultError):  # Search needs no git. `doctor` says what is wrong with it.
        behind = backlog(root)
    waiting, pulled = sum(known.is_open for known in handoff_notes(desk)), last_pull(root)

    def look(generation: Generation) -> Status:
        notes, passages = generation.catalog.totals(scopes)
        missing, said = passages, list(problems)
        try:
            missing = embeddings.missing(generation, embedder, scopes) if embedder else passages
        except ModelUnavailable as error:
            said.append(str(error))
        mode = "keyword" if said or 0 < passages == missing else "partial" if missing else "hybrid"
        said += [f"{missing:,} passages have no vector yet. Run `vaultmem index`."] if missing and not said else []
        return Status(
            path=str(root),
            memory=_layers(desk, generation),
            open_handoffs=waiting,
            notes=notes,
            passages=passages,
            vectors=passages - missing,
            skipped=len(generation.catalog.troubles(scopes)[0]),
            mode=mode,
            model=desk.settings.model.name,
            runtime=embedder.runtime if embedder else None,
            watcher="running" if index.hints else None,
            remote=behind.remote,
            uncommitted=behind.uncommitted,
            unpushed=behind.unpushed,
            unsynced_since=stamp(desk.clock.local(behind.oldest).replace(microsecond=0)) if behind.oldest else None,
            last_pull=stamp(desk.clock.local(pulled).replace(microsecond=0)) if pulled else None,
            warnings=(*index.take_notices(), *said),
        )

    return index.use(look, scopes)


def _layers(desk: Desk, generation: Generation) -> tuple[Layer, ...]:
    counts: Counter[str] = Counter()
    newest: dict[str, str] = {}
    for path, count, date in generation.catalog.contents(desk.tree.scopes):
        if (kind := desk.layout.kind_of(path)) not in ("template", "rules"):
            kind = kind if kind in _LAYERS else "wiki"
            day = date or _changed_on(desk, path)
            counts[kind] += count
            newest[kind] = max(newest.get(kind, ""), day)
    return tuple(Layer(name, counts[kind], newest.get(kind)) for kind, name in _LAYERS.items())


def _changed_on(desk: Desk, path: str) -> str:
    with suppress(OSError):
        return f"{desk.clock.local(datetime.fromtimestamp((desk.tree.root / path).stat().st_mtime, UTC)):%Y-%m-%d}"
    return ""
