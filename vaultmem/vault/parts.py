"""Wiring. Each part is imported and built on first use, so a write never pays for search."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.base import config
from vaultmem.base.errors import Busy, ModelUnavailable, NotFound
from vaultmem.base.layout import Layout
from vaultmem.base.names import file_name
from vaultmem.base.places import VAULT_FILE, cache_dir, vault_id
from vaultmem.base.progress import Progress
from vaultmem.base.scopes import EVERY_SCOPE
from vaultmem.notes.tree import Tree

if TYPE_CHECKING:
    from vaultmem.base.patience import Patience
    from vaultmem.base.scopes import Scopes
    from vaultmem.health.doctor.rounds import Patient
    from vaultmem.index.embeddings import Embeddings
    from vaultmem.index.indexer import Index
    from vaultmem.memory.desk import Desk
    from vaultmem.memory.sessions.cursors import Cursors
    from vaultmem.models.chat import Chat
    from vaultmem.notes.entries.tombstones import Forgotten
    from vaultmem.notes.writing.change import Push
    from vaultmem.search.judge import Judge
    from vaultmem.search.searcher import Searcher
    from vaultmem.sync.syncer import SyncReport


@dataclass(frozen=True)
class Engine:
    index: Index
    embeddings: Embeddings


class Parts:
    """All that follows from one state of the settings."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.settings, self.warnings = config.load_vault_settings(store.root)
        self.machine = config.load_machine_settings()
        self.layout = Layout(self.settings.folders, initialised=(store.root / VAULT_FILE).exists())
        self.tree = Tree(store.root, self.layout, self.settings.exclude)
        self._engine: Engine | None = None
        self._building = threading.Lock()

    @property
    def engine(self) -> Engine:
        with self._building:
            self._engine = self._engine or self._build_engine()
            return self._engine

    def _build_engine(self) -> Engine:
        from vaultmem.index.embeddings import Embeddings
        from vaultmem.index.indexer import Index
        from vaultmem.index.records import Recorder

        store, settings = self._store, self.settings
        derived, name = store.cache, vault_id(store.root)
        signature = repr((self.layout.initialised, settings.folders, settings.no_recall))
        index = Index(derived / "indexes" / name, self.tree, Recorder(self.tree, settings.no_recall), signature)
        embeddings = Embeddings(
            derived / "embeddings" / name,
            derived / "models",
            index,
            settings.model,
            self.machine.embedding,
            self.machine.vectors.postgres,
        )
        index.on_built, index.hints = embeddings.sweep, store.hints
        return Engine(index, embeddings)

    def searcher(self, scopes: Scopes, patience: Patience) -> Searcher:
        from vaultmem.search.searcher import Searcher

        return Searcher(self.engine.index, self.engine.embeddings, scopes, patience, self._store.progress)

    def judge(self, scopes: Scopes, patience: Patience) -> Judge:
        from vaultmem.search.judge import Judge

        return Judge(self.searcher(scopes, patience), self.engine.embeddings)

    @property
    def chat(self) -> Chat | None:
        from vaultmem.models.chat import Chat

        return Chat(self.machine.chat) if self.machine.chat.command or self.machine.chat.url else None

    @property
    def cursors(self) -> Cursors:
        from vaultmem.memory.sessions.cursors import Cursors

        return Cursors(self._store.cache / "cursors" / vault_id(self._store.root))

    def desk(self, operator: str, project: str | None, scopes: Scopes, push: Push) -> Desk:
        from vaultmem.base.clock import Clock
        from vaultmem.memory.desk import Desk
        from vaultmem.notes.writing.change import Writer
        from vaultmem.notes.writing.paths import Guard

        tree = self.tree.within(scopes)
        writer = Writer(tree, self.settings, Guard(tree, operator, self._git_ignores), push)
        return Desk(
            tree, self.settings, writer, Clock(self.settings.timezone), operator, project, self.machine.capture.exclude
        )

    def patient(self, desk: Desk) -> Patient:
        from vaultmem.health.doctor.rounds import Patient
        from vaultmem.health.doctor.searching import SearchChecks

        search = SearchChecks(self.tree, self.engine.index, self.engine.embeddings, self._store.progress)
        return Patient(desk, self.machine, self.warnings, self._store.cache, search, self.chat)

    def forgotten_of(self, person: str) -> Forgotten:
        from vaultmem.notes.entries.tombstones import Forgotten

        return Forgotten.read(self.tree, f"{self.layout.folders.people}/{file_name(person)}")

    def _git_ignores(self, path: str) -> bool:
        from vaultmem.sync.repository import ignored_by_git

        return ignored_by_git(self._store.root, path)

    def sync(self, operator: str) -> SyncReport:
        from vaultmem.sync.syncer import sync

        self.settings.check_writable()
        self._scrub_handoffs(operator)
        report = sync(self._store.root, self.layout, operator, self.machine.sync)
        if not self._scrub_handoffs(operator):
            return report
        again = sync(self._store.root, self.layout, operator, self.machine.sync)
        conflicts = tuple(path for path in report.conflicts + again.conflicts if (self._store.root / path).exists())
        return replace(
            again, pulled=report.pulled or again.pulled, conflicts=conflicts, warnings=report.warnings + again.warnings
        )

    def _scrub_handoffs(self, operator: str) -> bool:
        """A pull can bring a person's tombstone, or a question that they asked of a clone that had not seen it."""
        if not (self._store.root / self.layout.folders.handoffs).is_dir():
            return False
        from vaultmem.memory.sites.handoffs import is_forgotten, scrub

        desk = self.desk(operator, None, EVERY_SCOPE, lambda: (False, ()))
        with desk.writer.change() as change:
            return bool(scrub(desk, change, is_forgotten(desk, cache(self.forgotten_of))))

    def close(self) -> None:
        if self._engine:
            self._engine.index.close()
            self._engine.embeddings.close()


class Store:
    """One open vault, shared by every view of it. Settings that change, as by a pull, take effect at once."""

    def __init__(self, root: Path, progress: Progress) -> None:
        self.root = root
        self.cache = cache_dir()
        self.progress = progress
        self.hints: Callable[[], Iterable[str]] | None = None
        self._files = (root / VAULT_FILE, config.machine_file())
        self._loading = threading.Lock()
        self._stamps = self._stamp()
        self._parts = Parts(self)

    def _stamp(self) -> list[bytes | None]:
        return [file.read_bytes() if os.access(file, os.R_OK) and file.is_file() else None for file in self._files]

    @property
    def parts(self) -> Parts:
        if not self.root.is_dir():
            raise NotFound(f"the vault {self.root} is gone. Put it back, or open another.")
        with self._loading:
            if (stamps := self._stamp()) != self._stamps:
                self._parts, self._stamps = Parts(self), stamps
            return self._parts

    def follow(self, hints: Callable[[], Iterable[str]]) -> None:
        """Trust a watcher to say which paths have changed, in place of a scan before each search."""
        self.hints = self.parts.engine.index.hints = hints

    def catch_up(self) -> None:
        self.parts.engine.index.use(lambda generation: None, EVERY_SCOPE)

    def embed_some(self, passages: int) -> int:
        """Make a few of the missing vectors, and say how many. Raises ModelUnavailable."""
        embeddings = self.parts.engine.embeddings
        try:
            return embeddings.fill(embeddings.embedder(progress=self.progress), EVERY_SCOPE, passages, wait=5)
        except Busy:
            return 0  # Another process is at it.
        except ModelUnavailable:
            embeddings.reopen()
            raise

    def close(self) -> None:
        self._parts.close()
