"""The watcher: one for each vault, and nothing that it knows is needed once it is gone."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from vaultmem import SyncReport, Vault
from vaultmem.backends.watcher_control import WatcherLock, WatcherState
from vaultmem.base.errors import CodeChanged, InvalidInput, NotFound, VaultError
from vaultmem.base.giving_way import awaited
from vaultmem.base.limits import FOR_WARM_CALL
from vaultmem.base.places import VAULT_FILE
from vaultmem.base.version import __version__, code_stamp
from vaultmem.vault.operations import OPERATIONS, Arguments
from vaultmem.watcher.events import ChangedPaths
from vaultmem.watcher.listener import Listener
from vaultmem.watcher.timers import SyncLoop, distill_until, ingest_until, notify_until

_QUIET_SECONDS = 0.05
_LONGEST_DEBOUNCE_SECONDS = 0.2
_TICK_SECONDS = 2.0
_SCAN_SHARE = 0.003
"""Of the time, at most this share goes to scans for lost events."""
_BATCH_PASSAGES = 16
"""Small, since a fresh edit waits for the batch that is being embedded."""
_REPOSITORY_PASSAGES = 32
_CALM_SECONDS = 3.0
_CODE_SECONDS = 3.0
"""Between two looks at our own source files."""
_RETRY_SECONDS = 30.0

_log = logging.getLogger("vaultmem")


class Watcher:
    """Keeps a vault's index current, answers warm calls on a socket, and can sync and distill on timers."""

    def __init__(
        self, vault: Vault, *, sync: bool = False, idle_exit: float = 0, distill: float = 0, log: logging.Logger = _log
    ) -> None:
        """With `idle_exit`, it stops by itself after that many seconds with no call."""
        self.stopping = threading.Event()
        self._vault = vault
        self._log = log
        self._first_inode = vault.path.stat().st_ino
        self._had_settings = (vault.path / VAULT_FILE).exists()
        self._settings = vault.machine_settings.watch
        self._wants_sync = sync
        self._distill = distill or self._settings.distill
        self._idle_exit = idle_exit
        self._changed = threading.Event()
        self._changes = ChangedPaths(vault.path, self._on_change)
        self._lock = WatcherLock(vault.path)
        self._listener = Listener(self._lock.folder, self._answer)
        self._syncing: SyncLoop | None = None
        self._starting_sync = threading.Lock()
        self._last_call = time.monotonic()
        self._problem = ""
        self._fatal: VaultError | None = None
        self._next_scan = 0.0
        """When a full scan is due, on the monotonic clock. It is 0 until the first."""
        self._next_embedding = 0.0
        self._has_backlog = False
        """Whether some passages may still lack a vector."""
        self._has_documents = False
        """Whether some documents may still wait for their text."""
        self._has_fresh_changes = False
        self._is_building = False
        """Whether the index's first build has more to read."""
        self._next_tending = 0.0
        """When the connected repositories are looked at again. It is 0 while they have work left."""
        self._code = code_stamp()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the watcher's threads for the length of a block.

        Raises Refused if the vault has a watcher, and at the end whatever made this one stop by itself.
        """
        with ExitStack() as stack:
            stack.callback(self._lock.release)
            self._lock.ensure()
            stack.callback(self._changes.close)
            self._changes.ensure()
            self._vault.upkeep.follow(self._changes.take)
            stack.callback(self._stop_syncing)
            stack.callback(self._listener.close)
            self._listener.ensure()
            if self._wants_sync:
                self._sync_now()
            worker = threading.Thread(target=self._work, name="indexer", daemon=True)
            worker.start()
            threading.Thread(target=notify_until, args=(self.stopping, self._vault, self._log), daemon=True).start()
            threading.Thread(target=ingest_until, args=(self.stopping, self._vault, self._log), daemon=True).start()
            threading.Thread(target=self._stop_once_upgraded, daemon=True).start()
            if self._distill:
                distilling = (self.stopping, self._vault, self._distill)
                threading.Thread(target=distill_until, args=distilling, daemon=True).start()
            self._log.info("watching %s", self._vault.path)
            try:
                yield
            finally:
                self.stopping.set()
                self._changed.set()
                worker.join(5)  # A download need not be waited for: every step is safe to kill.
        self._log.info("stopped")
        if self._fatal:
            raise self._fatal

    def _stop_once_upgraded(self) -> None:
        """It waits until the files have stopped changing."""
        last = self._code
        while not self.stopping.wait(_CODE_SECONDS):
            previous, last = last, code_stamp()
            if previous == last != self._code:
                self._fatal = CodeChanged("vaultmem has changed on disk, so this process starts again.")
                self.stopping.set()

    def _sync(self) -> SyncReport:
        if code_stamp() != self._code:
            raise CodeChanged("vaultmem has changed on disk. The new code does the next sync.")
        return self._vault.sync(unattended=True)

    def _on_change(self) -> None:
        self._changed.set()
        if self._syncing:
            self._syncing.changed()

    def _work(self) -> None:
        """The indexer's loop: wait for a change, bring the keywords up to date, and embed one batch."""
        while not self.stopping.is_set():
            changed = self._wait_for_change()
            started = time.monotonic()
            try:
                self._restore()
                self._update_keywords(started, changed=changed)
                self._extract_document()
                self._embed_batch(started)
                self._tend_repositories(started)
            except Exception as error:
                self._report(error)
                self._has_backlog = False
                self.stopping.wait(_TICK_SECONDS if self._is_building else 0)
                self._next_scan = self._next_embedding = self._next_tending = time.monotonic() + _RETRY_SECONDS
            if self._idle_exit and not self._has_work and started - self._last_call > self._idle_exit:
                self.stopping.set()

    @property
    def _has_work(self) -> bool:
        is_due = not (self._next_scan and self._next_tending)
        return self._is_building or self._has_backlog or self._has_documents or is_due

    def _wait_for_change(self) -> bool:
        """Whether a file has changed. It waits for one tick at most, and not at all while there is work."""
        changed = self._changed.wait(0 if self._has_work else _TICK_SECONDS)
        if changed:
            self._debounce()
        return changed

    def _update_keywords(self, started: float, *, changed: bool) -> None:
        scan = self._is_scan_due(started)
        if scan:
            self._changes.request_full_scan()
        upkeep = self._vault.upkeep
        # In a first build, the notes get their vectors before the past is read.
        goes_on = self._is_building and not (self._has_backlog and upkeep.notes_lack_vectors())
        if changed or scan or goes_on or not (self._is_building or upkeep.is_built):
            was_building, self._is_building = self._is_building, not upkeep.catch_up(with_past=goes_on)
            if was_building and not self._is_building:
                upkeep.prefer_connected_projects()
            self._has_backlog = self._has_documents = self._has_fresh_changes = True
        elif self._has_fresh_changes and not self._has_backlog:  # A whole tick has passed with no change.
            self._vault.upkeep.commit()
            self._has_fresh_changes = False
        if scan:
            self._schedule_scan(started)

    def _is_scan_due(self, now: float) -> bool:
        if self._changes.polling:  # Scans are then all that finds a change, so only their cost spaces them.
            return now >= self._next_scan - self._settings.scan
        return now >= self._next_scan

    def _schedule_scan(self, last_started: float) -> None:
        pause = self._settings.scan
        if self._next_scan and not self._is_building:  # A scan that builds the index says nothing of its own cost.
            cost = time.monotonic() - last_started
            pause += cost / _SCAN_SHARE
        self._next_scan = last_started + pause

    def _extract_document(self) -> None:
        may_wait, self._has_documents = self._has_documents, False
        if may_wait and self._vault.upkeep.extract_document():
            self._has_backlog = self._has_documents = True

    def _embed_batch(self, now: float) -> None:
        if now < self._next_embedding:
            self._has_backlog = False
            return
        if self._has_backlog:
            embedded = self._vault.upkeep.embed_some(_BATCH_PASSAGES)
            self._has_backlog = embedded > 0
        self._problem = ""

    def _tend_repositories(self, now: float) -> None:
        """A search catches up with a repository's files by itself. This is for its history and its vectors."""
        if now < self._last_call + _CALM_SECONDS:  # Calls come in bursts, and a step would hold the next one up.
            self._next_tending = max(self._next_tending, self._last_call + _CALM_SECONDS)
        elif now >= self._next_tending:
            has_worked = self._vault.upkeep.tend_repositories(_REPOSITORY_PASSAGES)
            self._next_tending = 0.0 if has_worked else now + self._settings.scan

    def _debounce(self) -> None:
        """Wait until a burst of events has ended, but not for long."""
        deadline = time.monotonic() + _LONGEST_DEBOUNCE_SECONDS - _QUIET_SECONDS
        while self._changed.is_set() and not self.stopping.is_set():
            self._changed.clear()
            if time.monotonic() >= deadline:
                return
            time.sleep(_QUIET_SECONDS)

    def _restore(self) -> None:
        """Set up again the watch, lock and socket if they were deleted. If the vault is gone, stop."""
        try:
            self._check_in_place()
            self._changes.ensure()
            self._lock.ensure()
        except (FileNotFoundError, VaultError) as error:
            gone = NotFound(
                f"the vault {self._vault.path} is gone.", "Put it back, or start again with its new --vault."
            )
            self._fatal = error if isinstance(error, VaultError) else gone
            self.stopping.set()
            raise
        self._listener.ensure()

    def _check_in_place(self) -> None:
        """Raise FileNotFoundError if the vault was moved, even if a write under way has made its folder anew."""
        if self._had_settings and self._vault.path.stat().st_ino != self._first_inode:
            (self._vault.path / VAULT_FILE).stat()

    def _report(self, error: Exception) -> None:
        """Log an error, unless it is the same as the last."""
        if str(error) != self._problem:
            self._log.error("%s", error, exc_info=not isinstance(error, VaultError | OSError))
        self._problem = str(error)

    def _answer(self, name: str, arguments: Arguments, caller: dict[str, Any]) -> object:
        """Do what a caller on the socket asks."""
        if name == "state":
            return self._state()
        self._last_call = time.monotonic()
        if name == "sync_now":
            self._sync_now()
        if name in ("sync_now", "ping"):
            return self._state()
        if name == "mcp":
            from vaultmem.agents.mcp_server import reply_to

            return {"reply": reply_to(**arguments)}
        if name not in OPERATIONS or not OPERATIONS[name].is_warm:
            raise InvalidInput(f"a watcher does not do {name!r}.", "Use the library or a command.")
        # What a caller leaves out must not be taken from the watcher's own view.
        view = self._vault.view(caller.get("operator") or "", "", caller.get("scopes"), FOR_WARM_CALL)
        with awaited():
            return OPERATIONS[name].run(view, arguments)

    def _state(self) -> WatcherState:
        return WatcherState(
            running=True,
            pid=os.getpid(),
            syncing=self._syncing is not None,
            polling=self._changes.polling,
            problem=self._problem or None,
            version=__version__,
        )

    def _sync_now(self) -> None:
        with self._starting_sync:
            if self._syncing:
                self._syncing.sync_now()
            elif not self.stopping.is_set():
                self._syncing = SyncLoop(self._sync, self._settings, self._log)

    def _stop_syncing(self) -> None:
        with self._starting_sync:
            if self._syncing:
                self._syncing.stop()
