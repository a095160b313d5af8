"""The commands `message add`, `message list`, `message import` and `message expire`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from vaultmem.base.wording import counted
from vaultmem.cli.command import Argument, Call, Command, flag, text_or_stdin
from vaultmem.cli.terminal import can_ask, user_agrees
from vaultmem.cli.writes import (
    CONVERSATION,
    LAST,
    PERSON,
    TIME,
    WRITE_OPTIONS,
    show_entries,
    text,
    write_command,
    write_options,
)

if TYPE_CHECKING:
    from vaultmem import ExpiryReceipt, MessageImport


def _import(call: Call) -> MessageImport:
    people, hints = call.vault.people, (call.person, call.speaker, call.dates)
    if call.file == "-":
        return people.import_text(text_or_stdin("-"), *hints, **write_options(call))
    return people.import_file(call.file, *hints, **write_options(call))


def _show_import(report: MessageImport, call: Call) -> str:
    done = f"imported {counted(report.imported, 'message')}, skipped {report.skipped:,}"
    return done + (" (synced)" if report.synced else "")


def _expire(call: Call) -> ExpiryReceipt:
    expire = partial(call.vault.people.expire_messages, call.older_than, call.person, **write_options(call))
    yes = call.yes
    if not yes and not call.dry_run and not call.json and can_ask() and (count := expire(dry_run=True).expired):
        yes = user_agrees(f"Erase {counted(count, 'message')} for good?")
    return expire(yes=yes, dry_run=call.dry_run)


def _show_expiry(receipt: ExpiryReceipt, call: Call) -> str:
    return f"{'would expire' if call.dry_run else 'expired'} {counted(receipt.expired, 'message')}" + (
        " (synced)" if receipt.synced else ""
    )


COMMANDS = [
    write_command(
        "message add",
        "Keep a message of a conversation",
        PERSON,
        text(),
        Argument("--role", "user for what the person said, assistant for a reply", required=True),
        CONVERSATION,
        TIME,
        example='message add p-1042 "Any ideas for dinner?" --role user --conversation c-7',
        run=lambda call, options: call.vault.person(call.person).messages.add(
            call.text, call.role, call.conversation, call.time, **options
        ),
    ),
    Command(
        "message list",
        "List a person's messages, oldest first",
        PERSON,
        LAST,
        CONVERSATION,
        example="message list p-1042 --last 10",
        run=lambda call: call.vault.person(call.person).messages.list(call.last, call.conversation),
        show=show_entries,
    ),
    Command(
        "message import",
        "Keep the messages of JSONL, a WhatsApp chat, or an export of ChatGPT or Claude.ai",
        Argument("file", "a file, a ZIP archive or its unpacked folder; - reads stdin"),
        Argument("--person", "whose messages they are, unless each row says so", metavar="P"),
        Argument("--speaker", "the person's name in a WhatsApp chat (default: their id)", metavar="NAME"),
        Argument("--dates", "the order of a WhatsApp chat's dates, if it is ambiguous", choices=("dmy", "mdy")),
        *WRITE_OPTIONS,
        example="message import chatgpt-export.zip --person p-1042",
        run=_import,
        show=_show_import,
    ),
    Command(
        "message expire",
        "Forget the messages past a certain age, on every clone",
        Argument("--older-than", "their age in days", type=int, required=True, metavar="DAYS"),
        Argument("--person", "only this person's", metavar="P"),
        flag("--yes", "do not ask first"),
        flag("--dry-run", "only count"),
        *WRITE_OPTIONS,
        example="message expire --older-than 365 --yes",
        run=_expire,
        show=_show_expiry,
    ),
]
