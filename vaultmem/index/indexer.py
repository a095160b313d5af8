"""The index of one vault: always caught up before use, shared by processes, and rebuilt when it is no good."""

import atexit
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from vaultmem.base.encoding import without_surrogates
from vaultmem.base.errors import NotFound, StorageFailed, UnreadableNote, VaultError
from vaultmem.base.files import replace_file
from vaultmem.base.processes import locked
from vaultmem.base.progress import Progress, no_progress
from vaultmem.base.scopes import EVERY_SCOPE, Scopes
from vaultmem.index.catalog import Catalog
from vaultmem.index.database import Damaged, damage_in
from vaultmem.index.generation import Generation
from vaultmem.index.records import RecordBuilder
from vaultmem.index.scan import Changes
from vaultmem.index.vectors.stores import VectorStores
from vaultmem.notes.documents import WAITING
from vaultmem.notes.tree import Tree, is_document

INDEX_FORMAT = 14
"""Raise it whenever the same note would be indexed differently."""

_POINTER = "current"  # The file that names the current generation.
_STAGING = "rebuilding"  # The folder in which the next one is built.
_ATTEMPTS = 3  # At one piece of work. A damaged index is rebuilt between them.
_SECONDS_TO_START = 1  # With less time left, no further document is extracted.
_REBUILT_AT_ONCE = 500  # Passages. An index of up to this size is rebuilt on the spot, in a fraction of a second.
_REBUILD_DELAY = 5.0  # Seconds. What else is forgotten meanwhile is erased by the same rebuild.
_READERS = 4  # Searches that may run side by side.

Result = TypeVar("Result")


class Index:
    """A vault's index. Its folder holds one generation and a pointer to it, so that another can be built beside it."""

    def __init__(
        self,
        folder: Path,
        tree: Tree,
        record_builder: RecordBuilder,
        signature: str,
        vector_stores: VectorStores,
        changed_paths: Callable[[], Iterable[str]] | None = None,
    ) -> None:
        """`changed_paths` is a watcher's list of the paths that may have changed. With it, no scan is needed."""
        self.folder = folder
        self.vector_stores = vector_stores
        self.is_watched = changed_paths is not None
        self._changed_paths = changed_paths
        self._tree = tree
        self._record_builder = record_builder
        self._signature = f"{INDEX_FORMAT} {signature}"
        self._generation: Generation | None = None
        self._unindexed: set[str] = {""}  # Reported by the watcher and not indexed yet. "" is the whole vault.
        self._last_asked_watcher = -1.0
        self._notices: list[str] = []
        self._mutex = threading.Lock()
        self._readers = threading.Semaphore(_READERS)
        self._rebuilding: _BackgroundTask | None = None

    def close(self) -> None:
        if self._rebuilding:
            self._rebuilding.stop()
        with self._mutex:
            self._close()
        self.vector_stores.close()

    @property
    def exists(self) -> bool:
        return (self.folder / _POINTER).exists()

    def take_notices(self) -> list[str]:
        """What was rebuilt since the last call, and why."""
        notices, self._notices = self._notices, []
        return list(dict.fromkeys([*notices, *self.vector_stores.take_notices()]))

    def use(
        self,
        work: Callable[[Generation], Result],
        catch_up: Scopes | None = None,
        changes: Changes | None = None,
        progress: Progress = no_progress,
    ) -> Result:
        """Do some short work under the lock, after catching up with the files of these scopes.

        A damaged index is rebuilt, and the work is done again.
        """
        asked = time.monotonic()
        for _ in range(_ATTEMPTS):
            with self._mutex, suppress(Damaged), damage_in(self.folder):
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with locked(self.folder):
                    try:
                        with damage_in(self.folder):
                            return work(self._caught_up(catch_up, changes or Changes(), progress, asked))
                    except Damaged as damage:
                        self._notices.append(
                            f"the index was damaged ({damage}), so it was rebuilt. No note was touched."
                        )
                        self._discard()
        raise StorageFailed(
            f"the index in {self.folder} cannot be built. Your notes are safe.", "Check that folder's disk."
        )

    def read(
        self,
        work: Callable[[Generation], Result],
        catch_up: Scopes | None = None,
        progress: Progress = no_progress,
        prepare: Callable[[Generation], object] = lambda generation: None,
    ) -> Result:
        """As `use`, for work that changes nothing. It gets a snapshot and holds no lock. `prepare` runs under it."""

        def prepared(generation: Generation) -> Generation:
            prepare(generation)
            return generation

        with self._readers:
            snapshot = self.use(lambda generation: prepared(generation).snapshot(), catch_up, progress=progress)
            with suppress(Damaged), damage_in(self.folder), closing(snapshot):
                return work(snapshot)
        return self.use(lambda generation: work(prepared(generation)), progress=progress)

    def paths_with_entry(self, id: str) -> list[str]:
        """Where an entry was when it was last indexed. It waits for nothing and builds nothing, so it may not know."""
        with suppress(Damaged, StorageFailed), damage_in(self.folder):
            file = self.folder / (self.folder / _POINTER).read_text() / "catalog.db"
            with closing(Catalog(file)) as catalog:
                return catalog.paths_with_entry(without_surrogates(id))
        return []

    def compact(self, progress: Progress) -> None:
        """Erase what was forgotten or deleted, if that is due."""
        if self.use(lambda generation: generation.needs_rebuild):
            self.rebuild(Changes(), progress)
            self.use(lambda generation: None)

    def rebuild(self, changes: Changes, progress: Progress) -> None:
        """Build a new generation without the lock, so that searches are answered meanwhile."""
        staging = self.folder / _STAGING
        with suppress(Damaged), damage_in(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            staging.mkdir(exist_ok=True)
            with locked(staging):
                _clear(staging)
                built = self._create(staging)
                try:
                    built.catch_up(self._tree, [""], changes, progress)
                finally:
                    built.close()
                with self._mutex, locked(self.folder):
                    self._discard()
                    self._point_to(built.folder.rename(self.folder / built.folder.name))

    def extract_documents(
        self, scopes: Scopes, seconds: float | None = None, most: int | None = None, progress: Progress = no_progress
    ) -> int:
        """Extract the texts that the index waits for, without its lock, and say how many. The next use indexes them."""
        skipped, _ = self.use(lambda generation: generation.catalog.problems(scopes))
        waiting = [note.path for note in skipped if note.reason == WAITING][:most]
        started, done = time.monotonic(), []
        for number, path in enumerate(waiting, 1):
            left = None if seconds is None else seconds - (time.monotonic() - started)
            if left is not None and left < _SECONDS_TO_START:
                break
            with suppress(NotFound, UnreadableNote):
                if self._record_builder.documents.extract(path, self._tree.read(path), left):
                    done.append(path)
            progress("Reading documents", number, len(waiting))
        if done:
            self.use(lambda generation: generation.catalog.begin(done))
        return len(done)

    def _caught_up(self, scopes: Scopes | None, changes: Changes, progress: Progress, asked: float) -> Generation:
        generation = self._open()
        if scopes is not None:  # Once for each search, whose later steps catch up with nothing.
            generation.check_files()
        generation.refresh()
        catalog = generation.catalog
        if not catalog.fact("complete"):
            generation.catch_up(self._tree, [""], changes, progress)
            self.vector_stores.sweep(catalog)
            self._record_builder.documents.keep_only(filter(is_document, catalog.indexed([""])))
            catalog.set_fact("complete", 1)
            scopes = None
        if scopes is not None and (expired := catalog.expired(self._record_builder.policy.today)):
            catalog.begin(expired)
        generation.catch_up(self._tree, catalog.unfinished(), changes, progress)
        if scopes is not None and self._changed_paths:
            if self._last_asked_watcher <= asked:  # Calls that waited together share one catch-up.
                taken = time.monotonic()
                self._unindexed.update(self._changed_paths())
                paths = [""] if "" in self._unindexed else sorted(self._unindexed)
                generation.catch_up(self._tree, paths, changes, progress)
                self._unindexed, self._last_asked_watcher = set(), taken
        elif scopes is not None:
            tree = self._tree if scopes == EVERY_SCOPE else self._tree.within(scopes.with_all_handoffs)
            generation.catch_up(tree, tree.layout.folders_of(scopes), changes, progress)
        generation.check()
        if not generation.needs_rebuild:
            return generation
        if generation.passages.size <= _REBUILT_AT_ONCE:
            self._discard()
            return self._caught_up(scopes, Changes(), progress, asked)
        if not (self._rebuilding and self._rebuilding.is_running):
            self._rebuilding = _BackgroundTask(self.compact, _REBUILD_DELAY)
        return generation

    def _open(self) -> Generation:
        """Another process may have built a new generation, or someone may have deleted the folder."""
        try:
            folder: Path | None = self.folder / (self.folder / _POINTER).read_text()
        except FileNotFoundError:
            folder = None
        if self._generation and self._generation.folder == folder and (folder / "catalog.db").exists():
            return self._generation
        was_open = self._close()
        if folder is not None:
            if not folder.name.isalnum() or not (folder / "catalog.db").exists():
                raise Damaged("a part of it is missing")
            with closing(Catalog(folder / "catalog.db")) as catalog:
                signature = catalog.fact("signature")  # First, as tantivy cannot open an index with another schema.
            if signature == self._signature:
                self._generation = Generation(folder, self._record_builder)
                return self._generation
            self._notices.append("the index was made for another format or other settings, so it was rebuilt.")
        elif was_open:
            self._notices.append("the index was deleted, so it was rebuilt.")
        self._discard()
        self._generation = self._create(self.folder)
        self._point_to(self._generation.folder)
        return self._generation

    def _create(self, parent: Path) -> Generation:
        folder = parent / os.urandom(8).hex()
        folder.mkdir()
        generation = Generation(folder, self._record_builder)
        generation.catalog.set_fact("signature", self._signature)
        return generation

    def _point_to(self, folder: Path) -> None:
        replace_file(self.folder / _POINTER, folder.name.encode())

    def _discard(self) -> None:
        self._close()
        (self.folder / _POINTER).unlink(missing_ok=True)
        _clear(self.folder)

    def _close(self) -> bool:
        generation, self._generation = self._generation, None
        if generation:
            with suppress(Damaged), damage_in(self.folder):
                generation.close()
        return generation is not None


def _clear(folder: Path) -> None:
    for child in folder.iterdir():
        if child.is_dir() and child.name != _STAGING:
            shutil.rmtree(child, ignore_errors=True)


class _Stopped(Exception):
    pass


class _BackgroundTask:
    """Runs work on a thread after a delay. If it fails or is stopped between two steps, it is simply still to do."""

    def __init__(self, work: Callable[[Progress], object], delay: float) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(work, delay), name="rebuild", daemon=True)
        atexit.register(self.stop)  # Python must not exit while the thread is inside tantivy.
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self, work: Callable[[Progress], object], delay: float) -> None:
        with suppress(_Stopped, VaultError):
            if not self._stopping.wait(delay):
                work(self._between_steps)
        atexit.unregister(self.stop)

    def _between_steps(self, task: str, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise _Stopped
