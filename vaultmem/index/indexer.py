"""The index of one vault: always caught up before use, shared by processes, and rebuilt when it is no good."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from vaultmem.base.encoding import without_surrogates
from vaultmem.base.errors import NotFound, StorageFailed, UnreadableNote
from vaultmem.base.files import replace_file
from vaultmem.base.giving_way import give_way
from vaultmem.base.places import vault_id
from vaultmem.base.processes import locked, locked_unless_frozen
from vaultmem.base.progress import Progress, no_progress
from vaultmem.base.runtime_folder import RUNTIME_FOLDER, is_private
from vaultmem.base.scopes import EVERY_SCOPE, Scopes
from vaultmem.index.catalog import Catalog
from vaultmem.index.database import Damaged, damage_in
from vaultmem.index.generation import Generation
from vaultmem.index.pacing import BackgroundTask, Pace
from vaultmem.index.records import RecordBuilder
from vaultmem.index.scan import Changes
from vaultmem.index.vectors.stores import VectorStores
from vaultmem.notes.documents import WAITING
from vaultmem.notes.tree import Tree, is_document

INDEX_FORMAT = 15
"""Raise it whenever the same note would be indexed differently."""

_POINTER = "current"  # The file that names the current generation.
_STAGING = "rebuilding"  # The folder in which the next one is built.
_ATTEMPTS = 3  # At one piece of work. A damaged index is rebuilt between them.
_SECONDS_TO_START = 1  # With less time left, no further document is extracted.
_REBUILT_AT_ONCE = 500  # Passages. An index of up to this size is rebuilt on the spot, in a fraction of a second.
_REBUILD_DELAY = 5.0  # Seconds. What else is forgotten meanwhile is erased by the same rebuild.
_READERS = 4  # Searches that may run side by side.

Result = TypeVar("Result")


class _Interrupted(Exception):
    """A first build has let go of the lock, since someone waits."""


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
        *,
        is_hurried: bool = False,
    ) -> None:
        """`changed_paths` is a watcher's list of the paths that may have changed. With it, no scan is needed."""
        self.folder = folder
        self.is_hurried = is_hurried
        """Then a use does not wait for a first build. It gets what is there, and `build` does the rest."""
        self.vector_stores = vector_stores
        self.is_watched = changed_paths is not None
        self._changed_paths = changed_paths
        self._tree = tree
        self._record_builder = record_builder
        self._policy_signature = signature
        self._stand_in: Index | None = None
        self._stand_ins_folder = Path(RUNTIME_FOLDER, "indexes", vault_id(folder))
        self._signature = f"{INDEX_FORMAT} {signature}"
        self._generation: Generation | None = None
        self._unindexed: set[str] = {""}  # Reported by the watcher and not indexed yet. "" is the whole vault.
        self._last_asked_watcher = -1.0
        self._is_partial = False
        self._notices: list[str] = []
        self._mutex = threading.Lock()
        self._readers = threading.Semaphore(_READERS)
        self._rebuilding: BackgroundTask | None = None

    def close(self) -> None:
        if self._rebuilding:
            self._rebuilding.stop()
        with self._mutex:
            self._close()
        self.vector_stores.close()
        if self._stand_in:
            self._stand_in.close()

    def stand_in(self) -> "Index":
        """An index of keywords outside the cache, for while this one is frozen or its disk is full."""
        os.makedirs(RUNTIME_FOLDER, mode=0o700, exist_ok=True)
        if not is_private():
            raise StorageFailed(f"neither {self.folder} nor {RUNTIME_FOLDER} can be used.", "Run `vaultmem doctor`.")
        folder = self._stand_ins_folder
        parts = (self._tree, self._record_builder, self._policy_signature, VectorStores(folder / "vectors", ""))
        self._stand_in = self._stand_in or Index(folder, *parts, is_hurried=self.is_hurried)
        return self._stand_in

    @property
    def is_built(self) -> bool:
        """As far as this process has seen."""
        return not self._is_partial and (self.folder / _POINTER).exists()

    @contextmanager
    def hurried(self) -> Iterator[None]:
        was_hurried, self.is_hurried = self.is_hurried, True
        try:
            yield
        finally:
            self.is_hurried = was_hurried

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
        is_for_repository = self.is_watched and not self.is_hurried  # It is built within a call, which must not wait.
        pace = None if is_for_repository else Pace(self.is_hurried, with_past=not self.is_watched)
        while True:
            with suppress(_Interrupted):
                return self._use(work, catch_up, changes or Changes(), progress, pace)
            give_way()

    def build(self, progress: Progress = no_progress, *, with_past: bool) -> bool:
        """While it is hurried: go on with a first build, or else catch up. Says whether it is complete.

        It gives way to whoever waits. Within the past it then returns, so that other work gets its turn.
        """
        pace = Pace(with_past=with_past)
        while unread := self._use(lambda generation: generation.unread, EVERY_SCOPE, Changes(), progress, pace):
            give_way()
            if pace.has_met_past:
                break
        return not unread

    def _use(
        self,
        work: Callable[[Generation], Result],
        catch_up: Scopes | None,
        changes: Changes,
        progress: Progress,
        pace: Pace | None,
    ) -> Result:
        asked = time.monotonic()
        for _ in range(_ATTEMPTS):
            with self._mutex, suppress(Damaged), damage_in(self.folder):
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with locked_unless_frozen(self.folder):
                    try:
                        with damage_in(self.folder):
                            generation = self._caught_up(catch_up, changes, progress, asked, pace)
                            if os.path.isdir(self._stand_ins_folder):  # It would keep what is forgotten later.
                                shutil.rmtree(self._stand_ins_folder, ignore_errors=True)
                            return work(generation)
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

        def is_due() -> bool:
            return self.use(lambda generation: generation.needs_rebuild)

        if is_due():
            self.rebuild(Changes(), progress, is_due)
            self.use(lambda generation: None)

    def rebuild(self, changes: Changes, progress: Progress, is_due: Callable[[], bool] = lambda: True) -> None:
        """Build a new generation without the lock, so that searches are answered meanwhile."""
        staging = self.folder / _STAGING
        with suppress(Damaged), damage_in(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            staging.mkdir(exist_ok=True)
            with locked(staging):
                if not is_due():  # Another process has done it meanwhile.
                    return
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

    def _caught_up(
        self, scopes: Scopes | None, changes: Changes, progress: Progress, asked: float, pace: Pace | None
    ) -> Generation:
        generation = self._open()
        if scopes is not None:  # Once for each search, whose later steps catch up with nothing.
            generation.check_files()
        generation.refresh()
        catalog = generation.catalog
        self._is_partial = not catalog.fact("complete")
        if self._is_partial:
            self._go_on_building(generation, scopes, changes, progress, pace)
            if generation.unread and self.is_hurried:
                return generation
            if generation.unread:
                raise _Interrupted
            self.vector_stores.sweep(catalog)
            self._record_builder.documents.keep_only(filter(is_document, catalog.indexed([""])))
            catalog.set_fact("complete", 1)
            self._is_partial, scopes = False, None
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
            return self._caught_up(scopes, Changes(), progress, asked, pace)
        if not (self._rebuilding and self._rebuilding.is_running):
            self._rebuilding = BackgroundTask(self.compact, _REBUILD_DELAY)
        return generation

    def _go_on_building(
        self, generation: Generation, scopes: Scopes | None, changes: Changes, progress: Progress, pace: Pace | None
    ) -> None:
        """Once it has begun, a hurried use only catches up with what has changed. Without a watcher, that is a scan."""
        only_catches_up = bool(pace and pace.is_hurried and generation.unread)
        if only_catches_up and scopes is None:
            return
        if self._changed_paths:
            self._unindexed.update(self._changed_paths())
        is_whole = not only_catches_up or not self._changed_paths or "" in self._unindexed
        limit = partial(pace.stops, generation.passages.size + generation.notes.size) if pace else None
        unread = generation.catch_up(
            self._tree, [""] if is_whole else sorted(self._unindexed), changes, progress, limit
        )
        self._unindexed = set()
        if is_whole:
            generation.catalog.set_fact("unread", unread)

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
