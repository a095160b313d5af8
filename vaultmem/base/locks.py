"""Locks between processes and threads. The system frees them when a process dies, so none goes stale.

They are taken on the folder itself, so a write leaves no lock file among the notes for git or a sync tool to carry.
The filelock package cannot do that: it refuses a folder, and its file stays behind.

Threads get a lock in the order in which they asked. Processes wait in the system's own queue.
"""

import fcntl
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from vaultmem.base.errors import Busy

WINDOWS_LOCK_FILE = ".vaultmem.lock"  # MOVED

_LONG_WAIT = 10.0
"""Seconds. Who waits less, polls: a place in the system's queue cannot be given up."""
_POLL_SECONDS = 0.005

_queues: dict[tuple[int, int, int], deque[threading.Event]] = {}
"""By process, device and inode, the threads that want a lock. It is the first one's turn."""
_queueing = threading.Lock()


@contextmanager
def locked(folder: Path, timeout: float = 600.0) -> Iterator[None]:
    """Hold the lock of an existing folder. It is not re-entrant. Raises Busy after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    with ExitStack() as queued, ExitStack() as opened:
        handle = os.open(folder, os.O_RDONLY)
        opened.callback(os.close, handle)
        turn = queued.enter_context(_place_in_queue(os.fstat(handle)))
        wait = _wait_in_systems_queue if timeout > _LONG_WAIT else _poll
        if not (_happens(turn, deadline) and (_try(handle) or wait(handle, deadline))):
            raise Busy(f"another vaultmem process is busy in {folder}. Try again when it is done.")
        yield


@contextmanager
def _place_in_queue(file: os.stat_result) -> Iterator[threading.Event]:
    key, turn = (os.getpid(), file.st_dev, file.st_ino), threading.Event()
    with _queueing:
        queue = _queues.setdefault(key, deque())
        queue.append(turn)
        queue[0].set()
    try:
        yield turn
    finally:
        with _queueing:
            queue.remove(turn)
            if queue:
                queue[0].set()
            else:
                del _queues[key]


def _happens(event: threading.Event, deadline: float) -> bool:
    return event.wait(min(deadline - time.monotonic(), threading.TIMEOUT_MAX))


def _poll(handle: int, deadline: float) -> bool:
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        if _try(handle):
            return True
    return False


def _try(handle: int) -> bool:
    with suppress(BlockingIOError, PermissionError):
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _wait_in_systems_queue(handle: int, deadline: float) -> bool:
    """flock has no timeout, so a thread waits, on a copy of the handle. If we give up, it lets go at once."""
    taken = threading.Event()

    def take(copy: int) -> None:
        try:
            fcntl.flock(copy, fcntl.LOCK_EX)
        finally:
            os.close(copy)
            taken.set()

    threading.Thread(target=take, args=(os.dup(handle),), name="lock", daemon=True).start()
    return _happens(taken, deadline) and _try(handle)
