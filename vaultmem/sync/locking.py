"""git's lock files: taking the index's, and telling a killed sync's from someone else's."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vaultmem.base.errors import Busy
from vaultmem.sync.state import Checkout

LOCK_WAIT_SECONDS = 3.0
"""Seconds to wait for another git process, such as obsidian-git's."""

_SIGNATURE = b"Held by `vaultmem sync`. If that was killed, run it again: it finishes its work and removes this.\n"


@contextmanager
def index_locked(checkout: Checkout) -> Iterator[None]:
    """Hold git's index.lock, which keeps plain git from committing or merging. Raises Busy.

    The caller holds the sync lock, so an index.lock with our signature was left by a killed sync.
    """
    lock, signed = checkout.git_dir / "index.lock", checkout.state_dir / "signed"
    with suppress(FileNotFoundError), open(lock, "rb") as found:
        is_ours = found.read(len(_SIGNATURE)) == _SIGNATURE
        found.close()
        if is_ours:
            lock.unlink()
    signed.unlink(missing_ok=True)
    signed.write_bytes(_SIGNATURE)
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while not _try_lock(lock, signed):
        if time.monotonic() > deadline:
            raise Busy(
                f"another git process holds {lock}. Sync again when it is done. "
                "If no git is running, one crashed: delete that file."
            )
        time.sleep(0.02)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def _try_lock(lock: Path, signed: Path) -> bool:
    """Create the lock file with our signature in it. False if it exists."""
    with suppress(FileExistsError):
        try:
            os.link(signed, lock)  # The lock never exists unsigned.
        except FileExistsError:
            raise
        except OSError:  # A disk without hard links.
            with open(lock, "xb") as file:
                file.write(_SIGNATURE)
        return True
    return False


@contextmanager
def clearing_ref_locks(checkout: Checkout, locks: Iterable[Path]) -> Iterator[None]:
    """Delete the ref locks that a killed sync left, and mark this sync as running.

    git holds these for an instant. One that lasts, and is younger than a sync that never ended, was that sync's.
    """
    running = checkout.state_dir / "running"
    if running.exists():
        began, deadline = running.stat().st_mtime, time.monotonic() + LOCK_WAIT_SECONDS / 2
        for lock in locks:
            with suppress(FileNotFoundError, NotADirectoryError):  # With reftable, refs/heads is a file.
                while lock.stat().st_mtime >= began:
                    age = time.time() - lock.stat().st_mtime
                    if age > LOCK_WAIT_SECONDS / 2 or time.monotonic() > deadline:
                        lock.unlink()
                    time.sleep(0.02)
    running.touch()
    try:
        yield
    finally:
        running.unlink(missing_ok=True)
