"""The command `sync`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from vaultmem.base.errors import Refused
from vaultmem.base.wording import counted
from vaultmem.cli.command import Call, Command, flag
from vaultmem.cli.first_push import agrees_to_first_push, outgoing_lines
from vaultmem.cli.terminal import can_ask, printable

if TYPE_CHECKING:
    from vaultmem import SyncReport

_KEEP_HOME = "To keep a file here, name it in .gitignore, and run `git rm --cached` on it if git tracks it."


def _sync(call: Call) -> SyncReport:
    if call.link and call.dry_run:
        raise Refused("a dry run needs the clone. Run it on the server.")
    if call.dry_run:
        return call.vault.sync(dry_run=True)
    if agrees_to_first_push(call) is False:
        raise Refused(f"nothing was synced. {_KEEP_HOME}")
    return call.vault.sync()


def _show_sync(report: SyncReport, call: Call) -> str:
    if call.dry_run:
        count = len(report.outgoing)
        return f"{outgoing_lines(report, count)}\n{counted(count, 'file')} would go".lstrip("\n")
    if report.first_push and report.outgoing and not can_ask():
        print(f"The first push to {printable(report.first_push)}:\n{outgoing_lines(report)}", file=sys.stderr)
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
