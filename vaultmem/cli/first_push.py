"""Showing a person what a push would take, and asking before the first."""

from __future__ import annotations

from collections import Counter

from vaultmem.base.wording import counted
from vaultmem.cli.command import Call
from vaultmem.cli.terminal import can_ask, printable, user_agrees

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vaultmem import SyncReport

_MOST_SHOWN = 60
_DELETED = "deleted here, but still in the history"


def agrees_to_first_push(call: Call) -> bool | None:
    """In a terminal, show what a first push would take, and ask. None if it is not the first, or nobody was asked."""
    if call.json or not can_ask() or call.vault.whoami().scopes:  # A caller with scopes never makes it.
        return None
    if not (plan := call.vault.sync(dry_run=True)).first_push:
        return None
    print(f"This is the first push to {printable(plan.first_push)}. It takes:\n{outgoing_lines(plan)}")
    return user_agrees("Push these with their committed history, and all later changes by itself?")


def outgoing_lines(report: SyncReport, most: int = _MOST_SHOWN) -> str:
    """A line for each file. If there are too many, for each folder at the top."""
    deleted = set(report.deleted)
    lines = [f"  {path}" + (f" ({_DELETED})" if path in deleted else "") for path in report.outgoing]
    if len(lines) > most:
        tops = Counter("".join(path.partition("/")[:2]) for path in report.outgoing)
        lines = [f"  {top} ({counted(count, 'file')})" if top[-1] == "/" else f"  {top}" for top, count in tops.items()]
        lines += [f"Among them: {counted(len(deleted), 'file')} {_DELETED}."] if deleted else []
        lines.append("`vaultmem sync --dry-run` names each.")
    return printable("\n".join(lines))
