"""A repository's docs and commits as a tree of notes, with an index of their own. So no other project can find them."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.base import kinds
from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.files import UNSETTLED, change_stamp
from vaultmem.base.kinds import Kind
from vaultmem.base.layout import Layout
from vaultmem.base.places import cache_dir, vault_id
from vaultmem.base.settings.schema import Folders, VaultSettings
from vaultmem.notes import decision_records
from vaultmem.notes.links import Resolver
from vaultmem.notes.note import Note
from vaultmem.notes.obsidian import ObsidianSettings
from vaultmem.notes.policy import Policy, is_folder_note
from vaultmem.notes.reader import Reader
from vaultmem.notes.statuses import Status, predecessors_of
from vaultmem.notes.tree import Tree
from vaultmem.repository.commits import History
from vaultmem.repository.docs import is_generated, tracked_texts
from vaultmem.writing.secrets import as_served, masked_note

if TYPE_CHECKING:
    from vaultmem.index.embeddings import Embeddings
    from vaultmem.index.indexer import Index

COMMIT, DOC = kinds.of_type("commit"), kinds.of_type("doc")
_NEWEST_COMMITS = 200  # A search reads these by itself. Older ones wait for the watcher, or for `index`.
_COMMITS_AT_ONCE = 200
_DOC_BYTES = 500_000
_LAYOUT = Layout(Folders(), initialised=False)


class RepositoryTree(Tree):
    """What git tracks, as it was at the last `refresh`. Threads may share it."""

    def __init__(self, top: Path, package: str, history: History) -> None:
        super().__init__(top, _LAYOUT, ())
        self.history = history
        self._package = package
        self._stamps: dict[str, str] = {}
        self._changed: set[str] = set()
        self._lock = threading.Lock()

    def listed(self) -> tuple[list[str], list[str]]:
        """The docs and the rule files that it tracks now."""
        return tracked_texts(self.root, self._package)

    def stamps_of(self, paths: Iterable[str]) -> dict[str, str]:
        stamps, now = {}, time.time_ns()
        for path in paths:
            with suppress(OSError, ValueError):
                file = os.path.join(self.root, path)
                if (status := os.lstat(file)).st_size <= _DOC_BYTES and not os.path.islink(file):
                    stamps[path] = change_stamp(status, now)
        return stamps

    def refresh(self, *, older: bool = False) -> bool:
        """With `older`, it reads further back in the history. Says whether it read any commit."""
        with self._lock:
            has_read = self.history.refresh(_COMMITS_AT_ONCE if older else _NEWEST_COMMITS, older=older)
            stamps = self.stamps_of(self.listed()[0])
            # A commit's text changes only by a revert, which then opens it.
            stamps |= {path: text[:40] for path, (_, text) in self.history.texts.items()}
            self._changed.update(path for path, _ in stamps.items() ^ self._stamps.items())
            self._changed.update(path for path, stamp in stamps.items() if stamp == UNSETTLED)
            self._stamps = stamps
            return has_read

    def take_changed(self) -> set[str]:
        with self._lock:
            changed, self._changed = self._changed, set()
            return changed

    def stamps(self, under: Iterable[str] | None = None, *, notes_only: bool = True) -> dict[str, str]:
        stamps, paths = self._stamps, [""] if under is None else list(under)
        return dict(stamps) if "" in paths else {path: stamps[path] for path in paths if path in stamps}

    def notes_and_documents(self) -> list[str]:
        return sorted([*self._stamps, *self.listed()[1]])

    def read(self, path: str) -> bytes:
        if commit := self.history.texts.get(path):
            return commit.text.encode(errors="replace")
        data = super().read(path)
        if is_generated(data):
            raise NotFound(f"{path} is generated.")
        return data


class RepositoryPolicy(Policy):
    """A repository has no lessons or tasks: only decisions, other docs and commits."""

    def __init__(self, settings: VaultSettings, history: History) -> None:
        super().__init__(
            VaultSettings(timezone=settings.timezone, statuses=settings.statuses), _LAYOUT, ObsidianSettings()
        )
        self._history = history

    def kind_of(self, note: Note) -> Kind:
        if note.path in self._history.texts:
            return COMMIT
        is_among_records = decision_records.FOLDER.search(note.path) and not is_folder_note(note.path)
        return kinds.DECISION if is_among_records or decision_records.is_decision_record(note) else DOC

    def date_of(self, note: Note) -> str | None:
        commit = self._history.texts.get(note.path)
        return commit.day if commit else super().date_of(note)


class Source:
    """One checkout, for one vault, whose model embeds it. Its index is opened on first use."""

    def __init__(self, vault: Path, top: Path, package: str, settings: VaultSettings) -> None:
        self.top = top
        self._folder = cache_dir() / "repositories" / vault_id(vault) / vault_id(top / package)
        self._opening = threading.Lock()
        self._search: tuple[Index, Embeddings] | None = None
        history = History(top, package, self._folder / "commits.json")
        self.tree = RepositoryTree(top, package, history)
        self.policy = RepositoryPolicy(settings, history)

    def decisions(self) -> list[Note]:
        """The records that hold, the newest first. Other docs are only glanced at."""
        docs = self.tree.stamps_of(self.tree.listed()[0])
        notes = Reader(self.tree).each(path for path in docs if self._may_be_a_record(path))
        records = self._holding([note for note in notes if self.policy.kind_of(note) == kinds.DECISION])
        return sorted(records, key=lambda note: (self.policy.date_of(note) or "", note.path), reverse=True)

    def rules(self) -> list[Note]:
        return self._holding(list(Reader(self.tree).each(self.tree.stamps_of(self.tree.listed()[1]))))

    def has(self, reference: str) -> bool:
        """Whether `read` was given the whole path of a doc or a rule, or a commit as a hit names it."""
        self.tree.refresh()
        return reference.strip().partition("#")[0] in self.tree.notes_and_documents()

    def reader(self) -> Reader:
        return Reader(self.tree, lambda note: masked_note(note, _LAYOUT))

    def _may_be_a_record(self, path: str) -> bool:
        with suppress(NotFound, UnreadableNote):
            return bool(decision_records.FOLDER.search(path)) or b"# Decision" in self.tree.read(path)
        return False

    def _holding(self, notes: list[Note]) -> list[Note]:
        accepted = [x for x in notes if self.policy.status_of(x) not in (Status.PROPOSED, Status.RETIRED)]
        resolver = Resolver(note.path for note in notes)
        replaced = {resolver.resolve(target, note.path) for note in accepted for target in predecessors_of(note)}
        return [as_served(note, _LAYOUT) for note in accepted if note.path not in replaced]

    def search(self, of_vault: Embeddings) -> tuple[Index, Embeddings]:
        """With the vault's model. The vectors stay on this machine, even where the vault's are in PostgreSQL."""
        from vaultmem.index.embeddings import BorrowedEmbeddings
        from vaultmem.index.indexer import Index
        from vaultmem.index.records import RecordBuilder
        from vaultmem.index.vectors.stores import VectorStores

        with self._opening:
            if not self._search:
                records, stores = RecordBuilder(self.tree, self.policy), VectorStores(self._folder / "vectors", "")
                signature, changed = self.policy.signature, self.tree.take_changed
                index = Index(self._folder / "index", self.tree, records, signature, stores, changed)
                self._search = index, BorrowedEmbeddings(index, of_vault)
            return self._search

    def close(self) -> None:
        if self._search:
            self._search[0].close()
