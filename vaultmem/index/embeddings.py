"""Giving each passage a vector from the vault's one model, behind the keywords and only once."""

import json
import math
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.files import replace_file
from vaultmem.base.processes import locked
from vaultmem.base.progress import Progress, no_progress
from vaultmem.base.scopes import Scopes
from vaultmem.base.settings.schema import DEFAULT_MODEL, EmbeddingSettings, ModelSettings
from vaultmem.base.wording import counted, listed
from vaultmem.index.catalog import Catalog
from vaultmem.index.database import Damaged, damage_in
from vaultmem.index.generation import Generation
from vaultmem.index.indexer import Index
from vaultmem.index.labels import Selection
from vaultmem.index.vectors.stores import VectorStore
from vaultmem.models.embedder import Embedder, open_embedder

REFUSAL_CURE = "Change the text or raise the server's limit, then run `vaultmem index`."

if TYPE_CHECKING:
    from vaultmem.models.vectors import Vector, Vectors
_BATCH = 128  # Passages that are embedded and stored together.
_AUDIT_SAMPLE = 5000
_BROAD_FILTER = 0.2  # A filter that keeps this share of the passages is applied after a deeper search of them all.
_OVERFETCH = 1.25  # That search asks for this many times the hits that should pass the filter.

Batch = dict[int, tuple[str, str]]
"""The scope and the text of each key."""


class Refusals:
    """The passages that the model refused, so that they are not sent again with every search.

    Their keys are in a file beside the vectors. A reason may quote the text, so reasons are not stored.
    """

    def __init__(self, folder: Path) -> None:
        self._file = folder / "refused.json"
        self.last_reason = ""

    def add(self, reasons: dict[int, str]) -> None:
        """Call it under the lock of the folder."""
        self.last_reason = next(iter(reasons.values()))
        replace_file(self._file, json.dumps(sorted(self._keys() | reasons.keys())).encode())

    def clear(self) -> None:
        """Let them all be tried again."""
        self.last_reason = ""
        with suppress(OSError):
            self._file.unlink()

    def passage_ids(self, catalog: Catalog) -> set[int]:
        keys = self._keys()
        return {id for id, _ in catalog.holders(keys)} if keys else set()

    def describe(self, catalog: Catalog, scopes: Scopes) -> str:
        """A sentence that names their notes and lines, or nothing if these scopes have none."""
        ids = self.passage_ids(catalog)
        if ids:
            ids &= dict(catalog.wanted(scopes, catalog.count_wanted(scopes))).keys()
        if not ids:
            return ""
        places = sorted(f"{passage.path}:{passage.start_line}" for passage in catalog.passages(ids).values())
        return f"the model refused {counted(len(ids), 'passage')}, which only keywords find: {listed(places, 10)}"

    def _keys(self) -> set[int]:
        with suppress(OSError, ValueError, TypeError):
            return set(map(int, json.loads(self._file.read_bytes())))
        return set()


class Embeddings:
    """A vault's model, and the vectors that it makes for the passages of an index."""

    def __init__(self, index: Index, models: Path, model: ModelSettings, machine: EmbeddingSettings) -> None:
        self._index = index
        self._stores = index.vector_stores
        self.folder = self._stores.folder
        self._model = model
        self._open_embedder = partial(open_embedder, model, machine, models)
        self._embedder: Embedder | None = None
        self._opening = threading.Lock()
        self.refusals = Refusals(self.folder)

    def close(self) -> None:
        if self._embedder:
            self._embedder.close()

    def embedder(self, *, adopt: bool = False, may_download: bool = True, progress: Progress = no_progress) -> Embedder:
        """The vault's model. A name that arrived by `git pull` starts nothing until `index` adopts it."""
        if (embedder := self._embedder) and not adopt:
            return embedder
        adopted = self._adopted()
        changed = adopted not in (None, asdict(self._model))
        if changed and not adopt:
            raise ModelUnavailable(
                f"the model in vaultmem.toml has changed to {self._model.name}.", "Run `vaultmem index` to use it."
            )
        trusted = adopt or adopted is not None or (self._model.name, self._model.revision) == (DEFAULT_MODEL, "")
        opened = self._open_embedder(may_prepare=trusted and may_download, progress=progress)
        with self._opening:
            if not (embedder := self._embedder) or embedder.fingerprint != opened.fingerprint:
                embedder = self._embedder = opened
        if adopt or adopted is None:
            self._adopt(embedder)
        return embedder

    def reopen(self) -> None:
        """After a failure: the model's files may have been deleted, and opening it anew mends that."""
        self._embedder = None

    def _adopted(self) -> object:
        with suppress(OSError, ValueError):
            return json.loads((self.folder / "model.json").read_bytes())
        return None

    def _adopt(self, embedder: Embedder) -> None:
        with suppress(Damaged), damage_in(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self._adopted() != asdict(self._model):
                replace_file(self.folder / "model.json", json.dumps(asdict(self._model)).encode())
            self._stores.keep_only(embedder.fingerprint)

    def missing(self, generation: Generation, embedder: Embedder, scopes: Scopes) -> int:
        """How many passages have no vector."""
        catalog = generation.catalog
        self._stores.sweep_shared(catalog, embedder.fingerprint)
        with self._stores.open(embedder.fingerprint) as store:
            identity = f"{embedder.fingerprint} {store.identity()}"
            if catalog.fact("vectors") != identity:
                catalog.want_all()
                catalog.set_fact("vectors", identity)
            while unchecked := catalog.unchecked():
                catalog.mark_checked(unchecked, embedded=store.known(set(unchecked.values())))
        return catalog.count_wanted(scopes)

    def fill(
        self, embedder: Embedder, scopes: Scopes, most: int, progress: Progress = no_progress, wait: float = 600
    ) -> int:
        """Try up to `most` passages, and say how many got a vector. One that is refused is noted, and passed over.

        Raises ModelUnavailable, or Busy after `wait` seconds.
        """
        done = tried = 0
        while tried < most:
            with damage_in(self.folder):
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with locked(self.folder, wait):  # Or two processes would embed the same batch.
                batch, left = self._index.use(partial(self._next_batch, embedder, scopes, min(_BATCH, most - tried)))
                if not batch:
                    break
                progress("Embedding passages", done, min(most, done + left))
                done += self._embed(embedder, batch)
            tried += len(batch)
            if len(batch) >= left:
                break
        if done:
            progress("Embedding passages", done, done)
        return done

    def _embed(self, embedder: Embedder, batch: Batch) -> int:
        """Embed a batch and store its vectors, and say how many there were."""
        from vaultmem.models.vectors import TextsRefused

        try:
            vectors, refused = embedder.embed_passages([text for _, text in batch.values()]), {}
        except TextsRefused as error:
            vectors, refused = error.vectors, error.reasons
        keys = list(batch)
        rows = [row for row in range(len(keys)) if row not in refused]
        if rows:
            taken = {keys[row]: batch[keys[row]] for row in rows}
            self._index.use(partial(self._keep, embedder, taken, vectors[rows]))
        if refused:
            self.refusals.add({keys[row]: reason for row, reason in refused.items()})
        return len(rows)

    def _next_batch(self, embedder: Embedder, scopes: Scopes, size: int, generation: Generation) -> tuple[Batch, int]:
        left = self.missing(generation, embedder, scopes)
        refused = self.refusals.passage_ids(generation.catalog)
        while True:
            candidates = generation.catalog.wanted(scopes, size + len(refused))
            wanted = dict([(id, scope) for id, scope in candidates if id not in refused][:size])
            if not wanted:
                return {}, 0
            batch = {p.key: (wanted[id], p.meaning) for id, p in generation.catalog.passages(wanted).items()}
            if not batch:
                raise Damaged("it lists passages that it does not hold")
            with self._stores.open(embedder.fingerprint) as store:
                known = store.known(batch)
            if not known:
                return batch, left
            generation.catalog.mark_embedded(known)

    def _keep(self, embedder: Embedder, batch: Batch, vectors: "Vectors", generation: Generation) -> None:
        """Text that was deleted while it was being embedded must not leave a vector."""
        live = {key for _, key in generation.catalog.holders(batch)}
        rows = [row for row, key in enumerate(batch) if key in live]
        keys = [key for key in batch if key in live]
        with self._stores.open(embedder.fingerprint) as store:
            store.identity()
            _check_width(store, vectors.shape[1])
            store.put(keys, [batch[key][0] for key in keys], vectors[rows])
        generation.catalog.mark_embedded(keys)

    def nearest(
        self, generation: Generation, embedder: Embedder, query: "Vector", selection: Selection, depth: int
    ) -> dict[int, float]:
        """The closest passages of a selection with their cosines, however many closer ones lie outside it."""
        passages = generation.passages
        selected = passages.count(selection)

        def holders(cosines: dict[int, float]) -> dict[int, float]:
            found = generation.catalog.holders(cosines)
            kept = passages.selected([id for id, _ in found], selection)
            return {id: cosines[key] for id, key in found if id in kept}

        if not selected:
            return {}
        with self._stores.open(embedder.fingerprint) as store:
            _check_width(store, len(query))
            found: dict[int, float] = {}
            if selected >= passages.size * _BROAD_FILTER:
                found = holders(store.nearest(query, math.ceil(depth * _OVERFETCH * passages.size / selected)))
            if len(found) < min(depth, selected):
                found = holders(store.nearest(query, depth, among=passages.keys(selection)))
        return dict(sorted(found.items(), key=lambda item: (-item[1], item[0]))[:depth])

    def has_lost(self, generation: Generation, embedder: Embedder) -> bool:
        """Whether the store lacks a vector that it should have, by a sample. A small vault's is all of them."""
        self.missing(generation, embedder, Scopes())
        keys = set(generation.catalog.sample(_AUDIT_SAMPLE).values())
        with self._stores.open(embedder.fingerprint) as store:
            return store.known(keys) != keys

    def audit(self, generation: Generation, embedder: Embedder) -> int:
        """Ask the store about every passage, and say how many it has lost."""
        before = self.missing(generation, embedder, Scopes())
        generation.catalog.want_all()
        return self.missing(generation, embedder, Scopes()) - before

    def agreement(self, embedder: Embedder, key: int, vector: "Vector") -> float:
        """The cosine of a fresh vector with the one that is stored. Call it under the index's lock."""
        with self._stores.open(embedder.fingerprint) as store:
            if store.width() != len(vector):
                return 0.0
            return store.nearest(vector, 1, among=[key]).get(key, 0.0)

    def discard(self, generation: Generation, embedder: Embedder) -> None:
        with self._stores.open(embedder.fingerprint) as store:
            store.clear()
        generation.catalog.want_all()


class BorrowedEmbeddings(Embeddings):
    """The vectors of a further index, by the model that the vault has adopted."""

    def __init__(self, index: Index, lender: Embeddings) -> None:
        super().__init__(index, Path(), ModelSettings(), EmbeddingSettings())
        self._lender = lender

    def embedder(self, *, adopt: bool = False, may_download: bool = True, progress: Progress = no_progress) -> Embedder:
        return self._lender.embedder(may_download=may_download, progress=progress)

    def reopen(self) -> None:
        self._lender.reopen()


def _check_width(store: VectorStore, width: int) -> None:
    """Raise ModelUnavailable if new vectors cannot be compared with the stored ones."""
    if (stored := store.width()) not in (0, width):
        raise ModelUnavailable(
            f"the model now gives {width} dimensions, and the stored vectors have {stored}.",
            "Check which model the endpoint runs. If the change is meant, run `vaultmem doctor --fix`.",
        )
