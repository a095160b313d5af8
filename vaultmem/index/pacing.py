"""Keeping a build of the index out of the way: where a first build stops for now, and a rebuild in the background."""

import atexit
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from vaultmem.base.errors import VaultError
from vaultmem.base.giving_way import give_way, someone_waits
from vaultmem.base.progress import Progress

_ALWAYS_READ = 1000  # Notes and passages that a first build reads before anyone is answered,
_STRETCH = 300  # and the least that it reads before it stops again.
_LEAST_WORK_SECONDS = 0.5  # Of a rebuild, between two pauses.


@dataclass
class Pace:
    """How far one use of the index takes its first build."""

    is_hurried: bool = False
    """Someone waits for this very use."""
    with_past: bool = True
    has_met_past: bool = False

    def stops(self, held: int, read: int, is_past: bool) -> bool:
        """Before a new file. The index `held` so many notes and passages, and has `read` so many more."""
        self.has_met_past |= is_past
        if held + read < _ALWAYS_READ:
            return False
        return (is_past and not self.with_past) or (read >= _STRETCH and (self.is_hurried or someone_waits()))


class _Stopped(Exception):
    pass


class BackgroundTask:
    """Runs work on a thread after a delay. If it fails or is stopped between two steps, it is simply still to do."""

    def __init__(self, work: Callable[[Progress], object], delay: float) -> None:
        self._stopping = threading.Event()
        self._next_pause = 0.0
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
        if time.monotonic() > self._next_pause and someone_waits():
            give_way()
            self._next_pause = time.monotonic() + _LEAST_WORK_SECONDS
