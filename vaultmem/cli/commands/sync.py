"""The command `sync`."""

from __future__ import annotations

import sys
from collections import Counter
from typing import TYPE_CHECKING

from vaultmem.base.errors import Refused
from vaultmem.base.wording import counted
from vaultmem.cli.command import Call, Command, flag
from vaultmem.cli.terminal import can_ask, printable, user_agrees

if TYPE_CHECKING:
    from vaultmem import SyncReport

_MOST_SHOWN = 60
_KEEP_HOME = "To keep a file here, name it in .gitignore, and run `git rm --cached` on it if git tracks it."


def _sync(call: Call) -> SyncReport:
    if call.link and call.dry_run:
        raise Refused("a dry run needs the clone. Run it on the server.")
    if call.dry_run:
        return call.vault.sync(dry_run=True)
    if not call.link and not call.json and can_ask() and (plan := call.vault.sync(dry_run=True)).first_push:
        print(f"This is the first push to {printable(plan.first_push)}. It takes:\n{_files(plan, _MOST_SHOWN)}")
        if not user_agrees("Push these, and all later changes by itself?"):
            raise Refused(f"nothing was synced. {_KEEP_HOME}")
    return call.vault.sync()


def _files(report: SyncReport, most: int) -> str:
    """A line for each file. If there are too many, for each folder at the top."""
    if len(report.outgoing) <= most:
        return printable("\n".join(f"  {path}" for path in report.outgoing))
    tops = Counter("".join(path.partition("/")[:2]) for path in report.outgoing)
    lines = [f"  {top} ({counted(count, 'file')})" if top[-1] == "/" else f"  {top}" for top, count in tops.items()]
    return printable("\n".join([*lines, "`vaultmem sync --dry-run` names each."]))


def _show_sync(report: SyncReport, call: Call) -> str:
    if call.dry_run:
        return f"{_files(report, len(report.outgoing))}\n{counted(len(report.outgoing), 'file')} would go".lstrip("\n")
    if report.first_push and report.outgoing and not can_ask():
        print(f"The first push to {printable(report.first_push)}:\n{_files(report, _MOST_SHOWN)}", file=sys.stderr)
    done = ", ".join(step for step in ("committed", "pulled", "pushed") if getattr(report, step)) or "nothing new"
    if report.synced:
        state = "the remote holds everything"
    elif report.delivered:
        state = "the remote holds all BUT what was left out"
    elif report.pushed:
        state = "NOT on the team's branch yet"
    else:
        state = "NOT on the remote yet"
    return printable("\n".join([*(f"conflict: {path}" for path in report.conflicts), f"{done}: {state}"]))


COMMANDS = [
    Command(
        "sync",
        "Commit, pull and push",
        flag("--dry-run", "only list the files that would go to the remote"),
        example="sync",
        run=_sync,
        show=_show_sync,
    ),
]
