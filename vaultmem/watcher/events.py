"""File events. They only say where to look: the index still compares each file with what it holds."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

_EVERYTHING = ""
_MOST_PATHS = 2000
_BARRIER_SECONDS = 0.1
# Not the events of opening and reading, or indexing would wake itself.
_EVENT_TYPES = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileDeletedEvent, events.FileMovedEvent),
    *(events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent),
    *(events.FileAttribEvent, events.FileClosedEvent, events.EventsLostEvent),
]

_log = logging.getLogger("vaultmem")


class ChangedPaths(events.FileSystemEventHandler):
    """Collects the paths that file events name, until the index takes them."""

    def __init__(self, root: Path, on_change: Callable[[], None]) -> None:
        self.polling = False
        """True when events cannot be had. Then every look is a scan."""
        self._root = root
        self._on_change = on_change
        self._paths = {_EVERYTHING}
        self._lock = threading.Lock()
        self._observer: BaseObserver | None = None
        self._watched_inode = 0
        self._barrier = ""
        self._barrier_seen = threading.Event()
        self._barrier_seen.set()
        self._limit_handler = _WatchLimitHandler(self._start_polling)

    def ensure(self) -> None:
        """Watch the folder, also again after it was replaced by another of the same name."""
        inode = self._root.stat().st_ino
        if self.polling or (self._is_observing() and inode == self._watched_inode):
            return
        self.close()
        logging.getLogger("watchdog").addHandler(self._limit_handler)
        observer = Observer()
        try:
            observer.schedule(self, str(self._root), recursive=True, event_filter=_EVENT_TYPES)
            observer.start()
            self._observer, self._watched_inode = observer, inode
        except OSError as error:
            self._start_polling(str(error))
        self.request_full_scan()

    def _is_observing(self) -> bool:
        if not self._observer or not self._observer.is_alive():
            return False
        return all(emitter.is_alive() for emitter in self._observer.emitters)

    def close(self) -> None:
        logging.getLogger("watchdog").removeHandler(self._limit_handler)
        observer, self._observer = self._observer, None
        if observer:
            observer.stop()

    def _start_polling(self, why: str) -> None:
        if not self.polling:
            _log.warning(
                "polling, since the system's watch limit is reached (%s). On Linux, raise fs.inotify.max_user_watches.",
                why,
            )
        self.polling = True

    def request_full_scan(self) -> None:
        """Make the next `take` name the whole vault, as when an event may have been lost."""
        with self._lock:
            self._paths = {_EVERYTHING}

    def take(self) -> set[str]:
        """Every path that changed before this call. One call runs at a time, under the index's lock."""
        drained = not self.polling and self._drain()
        with self._lock:
            paths, self._paths = self._paths, set()
        return paths if drained else {_EVERYTHING}

    def _drain(self) -> bool:
        """Cause an event and wait for it: all earlier ones have then arrived.

        Closing a nameless file (Linux only) makes one without changing anything in the vault.
        """
        if not hasattr(os, "O_TMPFILE") or not self._barrier_seen.is_set():
            return False  # The last barrier is still on its way, and could be taken for this one.
        with suppress(OSError):
            handle = os.open(self._root, os.O_TMPFILE | os.O_WRONLY, 0o600)
            self._barrier = f"#{os.fstat(handle).st_ino}"
            self._barrier_seen.clear()
            os.close(handle)
            return self._barrier_seen.wait(_BARRIER_SECONDS)
        return False

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Take one event from watchdog, on its thread."""
        paths = [self._relative(path) for path in (event.src_path, event.dest_path) if path]
        if isinstance(event, events.EventsLostEvent):
            self.request_full_scan()
            self._barrier_seen.set()
            self._on_change()
        elif isinstance(event, events.FileClosedEvent):
            if paths == [self._barrier]:
                self._barrier_seen.set()
        else:
            self._add(paths)

    def _relative(self, path: str | bytes) -> str:
        return os.fsdecode(path)[len(str(self._root)) + 1 :]

    def _add(self, paths: list[str]) -> None:
        to_check = [path for path in map(_path_to_check, paths) if path is not None]
        if not to_check:
            return
        with self._lock:
            if len(self._paths) > _MOST_PATHS:
                self._paths = {_EVERYTHING}
            self._paths.update(to_check)
        self._on_change()


def _path_to_check(path: str) -> str | None:
    """Where to look after an event: at the path, at the folder of a .gitignore, or for a hidden file nowhere."""
    folder, _, name = path.rpartition("/")
    if name == ".gitignore":
        path = folder
    is_hidden = "/." in f"/{path}"
    return None if is_hidden else path


class _WatchLimitHandler(logging.Handler):
    """Takes the OSErrors that watchdog logs.

    When watches run out after the start, it raises nothing, and leaves new folders unwatched.
    """

    def __init__(self, out_of_watches: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._out_of_watches = out_of_watches

    def emit(self, record: logging.LogRecord) -> None:
        for value in (*(record.args or ()), *(record.exc_info or ())):
            if isinstance(value, OSError):
                self._out_of_watches(str(value))
