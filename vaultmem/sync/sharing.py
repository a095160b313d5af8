"""One sync runs at a time, and the calls that wait for it share the next. This holds across processes."""

import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import Any

from vaultmem.base.errors import Busy
from vaultmem.base.files import replace_file
from vaultmem.base.locks import locked
from vaultmem.base.results import Skipped
from vaultmem.sync.report import SyncReport

_RUNS = "runs"
_LOOK_EVERY_SECONDS = 0.1
_WAIT_SECONDS = 600.0


def run_or_share(state_dir: Path, run: Callable[[], SyncReport]) -> SyncReport:
    """Run a sync under the lock, or return the report of one that began after this call did.

    Such a sync saw all that the caller had written. One that was already running may not have.
    """
    file = state_dir / _RUNS
    begun_before = _read(file)["begun"]
    deadline = monotonic() + _WAIT_SECONDS
    with ExitStack() as stack:
        has_lock = False
        while not has_lock:
            try:
                stack.enter_context(locked(state_dir, _LOOK_EVERY_SECONDS))
                has_lock = True
            except Busy:
                if monotonic() > deadline:
                    raise
            runs = _read(file)
            if runs["finished"] > begun_before:
                return _report(runs["report"])
        number = runs["begun"] + 1
        replace_file(file, json.dumps(runs | {"begun": number}).encode())
        report = run()
        with suppress(OSError):  # Then the others run their own.
            replace_file(file, json.dumps({"begun": number, "finished": number, "report": asdict(report)}).encode())
        return report


def _read(file: Path) -> dict[str, Any]:
    """The numbers of the last sync that began and of the last that finished, with its report."""
    runs = {"begun": 0, "finished": 0}
    with suppress(FileNotFoundError, ValueError, TypeError):
        runs |= json.loads(file.read_bytes())
    return runs


def _report(fields: dict[str, Any]) -> SyncReport:
    fields["conflicts"] = tuple(fields["conflicts"])
    fields["outgoing"] = fields["deleted"] = ()
    fields["warnings"] = tuple(fields["warnings"])
    fields["left_behind"] = tuple(Skipped(**left) for left in fields["left_behind"])
    return SyncReport(**fields)
