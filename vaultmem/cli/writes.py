"""What the commands that write have in common: options, receipts, and asking before the first push."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from vaultmem.base.errors import VaultError
from vaultmem.base.wording import counted
from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.cli.terminal import DIM, can_ask, printable, styled, user_agrees

if TYPE_CHECKING:
    from vaultmem import EntryList, Receipt, SyncReport, WriteOptions

WRITE_OPTIONS = (
    flag("--sync", "push it too"),
    flag("--no-mask", "keep what looks like a secret"),
    Argument("--request-id", "store it once, however often this id is sent", metavar="ID"),
)
PERSON = Argument("person", "the id that you know the person by")
WHOSE = Argument("whose", "another operator (default: you)", nargs="?", metavar="OPERATOR")
CONVERSATION = Argument("--conversation", "the conversation's id", metavar="ID")
TIME = Argument("--time", "when it happened (default: now)", metavar="T")
LAST = Argument("--last", "only the last N", type=int, metavar="N")
_MOST_SHOWN = 60
_DELETED = "deleted here, but still in the history"


def text(name: str = "text", help: str = "the text") -> Argument:
    return Argument(name, f"{help}; - reads it from stdin", piped=True)


def write_options(call: Call) -> WriteOptions:
    if call.sync:
        _offer_first_push(call)
    return {"mask": not call.no_mask, "sync": call.sync, "request_id": call.request_id}


def _offer_first_push(call: Call) -> None:
    """A write's own sync never makes it."""
    with suppress(VaultError):  # The write is made all the same, and its receipt says why it was not synced.
        if agrees_to_first_push(call):
            call.vault.sync()


def write_command(
    name: str, summary: str, *arguments: Argument, example: str, run: Callable[[Call, WriteOptions], Receipt]
) -> Command:
    return Command(
        name,
        summary,
        *arguments,
        *WRITE_OPTIONS,
        example=example,
        run=lambda call: run(call, write_options(call)),
        show=show_receipt,
    )


def show_receipt(receipt: Receipt, call: Call) -> str:
    details = []
    if receipt.id:
        details.append(f"id {receipt.id}")
    if receipt.version:
        details.append(f"version {receipt.version}")
    if receipt.synced:
        details.append("synced")
    first_line = printable(f"{_verb(receipt)} {receipt.path}")
    if details:
        first_line += styled(f" ({', '.join(details)})", DIM)
    others = [printable(f"also changed {path}") for path in receipt.changed if path != receipt.path]
    others += (printable(f"the old text is in {path}") for path in receipt.trashed)
    if call.connected_to or (call.project and not call.vault_path and not call.server):
        place = call.connected_to or receipt.vault
        others.append(printable(f"in {place}" + (f", for {call.project}" if call.project else "")))
    return "\n".join([first_line, *others])


def _verb(receipt: Receipt) -> str:
    if not receipt.changed:
        return "unchanged"
    return "saved" if receipt.version else "removed"


def show_entries(listed: EntryList, call: Call) -> str:
    blocks = []
    for entry in listed.entries:
        about = (
            entry.key or entry.field_text("role") or entry.field_text("task"),
            (entry.time or "")[:16].replace("T", " "),
            entry.project,
            f"^{entry.id}",
        )
        body = "".join(f"\n  {line}" for line in entry.text.rstrip().split("\n"))
        blocks.append(styled(printable("  ".join(filter(None, about))), DIM) + printable(body))
    return "\n".join(blocks) or "no entries"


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
