"""Working beside other processes: locks, ending a child with all that it started, and who started this one.

The system frees a lock when its process dies, so none goes stale. It is taken on a folder itself, which leaves no
lock file among the notes for git or a sync tool to carry. The filelock package cannot lock a folder.
"""

import fcntl
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.base.errors import Busy

if TYPE_CHECKING:
    from subprocess import Popen

AGENTS_VARIABLES = (
    "CLAUDECODE",
    "CODEX_THREAD_ID",
    "CODEX_SANDBOX",
    "GEMINI_CLI",
    "OPENCODE",
    "CURSOR_AGENT",
    "COPILOT_CLI",
    "COPILOT_AGENT_SESSION_ID",
)
"""Coding clients set these for the commands that their agent runs."""


_MAX_POLLING_SECONDS = 10.0
"""A shorter wait for a lock polls. A longer one blocks in flock, which is fair but cannot be cancelled."""
_POLL_SECONDS = 0.005
_LOOK_SECONDS = 0.25
_EXIT_WAIT_SECONDS = 2
_HOLDER = "holder"

_queues: dict[tuple[int, int, int], deque[threading.Event]] = {}
"""By process, device and inode, the threads that want a lock. It is the first one's turn."""
_queues_lock = threading.Lock()


def is_run_by_an_agent() -> bool:
    """It keeps an agent from making a person's choices by accident. It is no defence against one that means to."""
    return any(map(os.environ.get, AGENTS_VARIABLES))


def end_process_group(process: "Popen[bytes]") -> None:
    """End a process that was started with `start_new_session`, and its children."""
    from subprocess import TimeoutExpired  # Slow to import, and a hook that only takes a lock has no need of it.

    for ending in (signal.SIGTERM, signal.SIGKILL):  # The first lets git remove its locks.
        with suppress(OSError, TimeoutExpired):
            os.killpg(process.pid, ending)
            process.wait(_EXIT_WAIT_SECONDS)


@contextmanager
def locked(folder: Path, timeout: float = 600.0, meanwhile: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold the lock of an existing folder. Raises Busy after `timeout` seconds.

    It is not re-entrant. Threads get it in the order in which they asked. A long wait calls `meanwhile` now and then,
    which may end it with an error.
    """
    deadline = time.monotonic() + timeout
    with ExitStack() as queued, ExitStack() as opened:
        handle = os.open(folder, os.O_RDONLY)
        opened.callback(os.close, handle)
        turn = queued.enter_context(_place_in_queue(os.fstat(handle)))
        wait = partial(_wait_blocking, meanwhile=meanwhile) if timeout > _MAX_POLLING_SECONDS else _poll
        if not (_wait_until(turn, deadline) and (_try_lock(handle) or wait(handle, deadline))):
            raise Busy(f"another vaultmem process is busy in {folder}.", "Try again when it is done.")
        yield


@contextmanager
def locked_unless_frozen(folder: Path) -> Iterator[None]:
    """For a folder of the cache, which may note who holds it. Raises Busy at once if that process was stopped."""
    with locked(folder, meanwhile=partial(_check_holder, folder)):
        with suppress(OSError), open(os.open(folder / _HOLDER, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(b"%10d" % os.getpid())
        yield


def _check_holder(folder: Path) -> None:
    import psutil

    with suppress(OSError, ValueError, psutil.Error):
        holder = psutil.Process(int((folder / _HOLDER).read_bytes()))
        if holder.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
            raise Busy(f"process {holder.pid} is frozen, and holds the index.", f"Run `kill -CONT {holder.pid}`.")


@contextmanager
def _place_in_queue(file: os.stat_result) -> Iterator[threading.Event]:
    key, turn = (os.getpid(), file.st_dev, file.st_ino), threading.Event()
    with _queues_lock:
        queue = _queues.setdefault(key, deque())
        queue.append(turn)
        queue[0].set()
    try:
        yield turn
    finally:
        with _queues_lock:
            queue.remove(turn)
            if queue:
                queue[0].set()
            else:
                del _queues[key]


def _wait_until(event: threading.Event, deadline: float) -> bool:
    return event.wait(min(deadline - time.monotonic(), threading.TIMEOUT_MAX))


def _poll(handle: int, deadline: float) -> bool:
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        if _try_lock(handle):
            return True
    return False


def _try_lock(handle: int) -> bool:
    with suppress(BlockingIOError, PermissionError):
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _wait_blocking(handle: int, deadline: float, meanwhile: Callable[[], None]) -> bool:
    """flock has no timeout, so a thread waits, on a copy of the handle. If we give up, it lets go at once."""
    taken = threading.Event()

    def take(copy: int) -> None:
        try:
            fcntl.flock(copy, fcntl.LOCK_EX)
        finally:
            os.close(copy)
            taken.set()

    threading.Thread(target=take, args=(os.dup(handle),), name="lock", daemon=True).start()
    while not _wait_until(taken, min(deadline, time.monotonic() + _LOOK_SECONDS)) and time.monotonic() < deadline:
        meanwhile()
    return taken.is_set() and _try_lock(handle)
