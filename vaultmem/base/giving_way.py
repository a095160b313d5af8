"""Long work gives way to the calls that someone waits for, in this process or in any other that has the same cache.

Such a call holds a shared lock on one folder. The long work looks at that lock between its steps.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from vaultmem.base.places import cache_dir

_LONGEST_PAUSE_SECONDS = 5.0  # Under calls that never end, the work still goes on.
_QUIET_SECONDS = 0.1  # One hook makes several calls.
_POLL_SECONDS = 0.01


@contextmanager
def awaited() -> Iterator[None]:
    """For the length of a call that someone waits for."""
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(_holding(fcntl.LOCK_SH))
        yield


def someone_waits() -> bool:
    try:
        with _holding(fcntl.LOCK_EX):
            return False
    except OSError as error:
        return isinstance(error, BlockingIOError)


def give_way() -> None:
    """Wait until the calls have ended."""
    started = last_call = time.monotonic()
    while (now := time.monotonic()) < min(started + _LONGEST_PAUSE_SECONDS, last_call + _QUIET_SECONDS):
        last_call = now if someone_waits() else last_call
        time.sleep(_POLL_SECONDS)


@contextmanager
def _holding(mode: int) -> Iterator[None]:
    folder = cache_dir() / "callers"
    folder.mkdir(mode=0o700, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, mode | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)
