"""Sync's locks: one sync at a time, git's index.lock, and clearing the lock files of a sync that was killed."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import Any

from vaultmem.base.errors import Busy
from vaultmem.base.files import replace_file
from vaultmem.base.processes import locked
from vaultmem.base.results import Skipped
from vaultmem.sync.state import Checkout, SyncReport

_RUNS = "runs"
_POLL_SECONDS = 0.1
_SYNC_WAIT_SECONDS = 600.0

LOCK_WAIT_SECONDS = 3.0
"""For another git process, such as obsidian-git's."""

_SIGNATURE = b"Held by `vaultmem sync`. If that was killed, run it again: it finishes its work and removes this.\n"


def run_or_share(state_dir: Path, run: Callable[[], SyncReport]) -> SyncReport:
    """Run a sync under the lock, or return the report of one that began after this call did.

    Such a sync saw all that the caller had written. One that was already running may not have.
    """
    file = state_dir / _RUNS
    begun_before = _read_runs(file)["begun"]
    deadline = monotonic() + _SYNC_WAIT_SECONDS
    with ExitStack() as stack:
        has_lock = False
        while not has_lock:
            try:
                stack.enter_context(locked(state_dir, _POLL_SECONDS))
                has_lock = True
            except Busy:
                if monotonic() > deadline:
                    raise
            runs = _read_runs(file)
            if runs["finished"] > begun_before:
                return _report_from(runs["report"])
        number = runs["begun"] + 1
        replace_file(file, json.dumps(runs | {"begun": number}).encode())
        report = run()
        with suppress(OSError):  # Then the others run their own.
            replace_file(file, json.dumps({"begun": number, "finished": number, "report": asdict(report)}).encode())
        return report


def _read_runs(file: Path) -> dict[str, Any]:
    """The numbers of the last sync that began and of the last that finished, with its report."""
    runs = {"begun": 0, "finished": 0}
    with suppress(FileNotFoundError, ValueError, TypeError):
        runs |= json.loads(file.read_bytes())
    return runs


def _report_from(fields: dict[str, Any]) -> SyncReport:
    fields["conflicts"] = tuple(fields["conflicts"])
    fields["outgoing"] = fields["deleted"] = ()
    fields["warnings"] = tuple(fields["warnings"])
    fields["left_behind"] = tuple(Skipped(**left) for left in fields["left_behind"])
    return SyncReport(**fields)


@contextmanager
def index_locked(checkout: Checkout) -> Iterator[None]:
    """Hold git's index.lock, which keeps plain git from committing or merging. Raises Busy.

    The caller holds the sync lock, so an index.lock with our signature was left by a killed sync.
    """
    lock, signed = checkout.git_dir / "index.lock", checkout.state_dir / "signed"
    with suppress(FileNotFoundError), open(lock, "rb") as found:
        if found.read(len(_SIGNATURE)) == _SIGNATURE:
            lock.unlink()
    signed.unlink(missing_ok=True)
    signed.write_bytes(_SIGNATURE)
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while not _try_lock(lock, signed):
        if time.monotonic() > deadline:
            raise Busy(
                f"another git process holds {lock}. Sync again when it is done.",
                "If no git is running, one crashed: delete that file.",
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
