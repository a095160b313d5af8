"""The commands about people: `message`, `fact` and `person`."""

from __future__ import annotations

import json
from argparse import BooleanOptionalAction
from functools import partial
from typing import TYPE_CHECKING

from vaultmem.base.wording import counted
from vaultmem.cli.command import Argument, Call, Command, flag, text_or_stdin
from vaultmem.cli.terminal import can_ask, printable, table, user_agrees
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
    from vaultmem import ExpiryReceipt, FactList, MessageImport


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


def _show_facts(listed: FactList, call: Call) -> str:
    rows = []
    for fact in listed.facts:
        period = (fact.since or "")[:10]
        if fact.until:
            period += f" to {fact.until[:10]}"
        elif fact.replaced:
            period = f"{period} (replaced)".strip()
        rows.append(
            (fact.id, fact.key or "", period, " ".join(fact.text.split()) + (" (pinned)" if fact.pinned else ""))
        )
    return table(rows) or "no facts"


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
        Argument("--dates", "the order of a WhatsApp chat's dates, if it is ambiguous", choices=("dmy", "mdy", "ymd")),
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
    write_command(
        "fact set",
        "Keep a fact about a person",
        PERSON,
        text(),
        Argument("--key", "its name; it replaces the fact that has this key"),
        Argument(
            "--kind", "fact (the default), preference for explicit feedback, or withdrawn to end a fact", default="fact"
        ),
        Argument("--source", "where it comes from, such as a message's id"),
        Argument("--since", "when it began to hold (default: now)", metavar="DATE"),
        Argument("--replaces", "the id of a fact that it replaces", metavar="ID"),
        Argument(
            "--pin", "put it in every block (default: as the fact that it replaces)", action=BooleanOptionalAction
        ),
        example='fact set p-1042 "Allergic to peanuts." --key allergy-peanuts --pin',
        run=lambda call, options: call.vault.person(call.person).facts.set(
            call.text, call.key, call.kind, call.source, call.since, call.replaces, call.pin, **options
        ),
    ),
    Command(
        "fact list",
        "List a person's current facts",
        PERSON,
        flag("--history", "also the replaced ones"),
        Argument("--as-of", "those that held at the end of this day", metavar="DATE"),
        example="fact list p-1042 --history",
        run=lambda call: call.vault.person(call.person).facts.list(call.history, call.as_of),
        show=_show_facts,
    ),
    write_command(
        "fact forget",
        "Remove a fact and its history for good",
        PERSON,
        Argument("key_or_id", "the fact's key or id"),
        example="fact forget p-1042 allergy-peanuts",
        run=lambda call, options: call.vault.person(call.person).facts.forget(call.key_or_id, **options),
    ),
    Command(
        "person list",
        "List everyone of whom something is kept, with the day of their last message",
        example="person list",
        run=lambda call: call.vault.people.list(),
        show=lambda listed, call: table((one.person, one.last_message or "") for one in listed.people) or "no people",
    ),
    Command(
        "person export",
        "Print all that is kept of a person, as JSON",
        PERSON,
        example="person export p-1042",
        run=lambda call: call.vault.people.export(call.person),
        show=lambda export, call: printable(json.dumps(export, default=vars, ensure_ascii=False, indent=2)),
    ),
    Command(
        "person merge",
        "Move all that is kept under one id to another",
        Argument("person", "the id to give up", metavar="FROM"),
        Argument("into", "the id to keep, which may be new"),
        *WRITE_OPTIONS,
        example="person merge web-77 p-1042",
        run=lambda call: call.vault.people.merge(call.person, call.into, **write_options(call)),
        show=lambda receipt, call: (
            printable(f"merged {call.person} into {call.into}") + (" (synced)" if receipt.synced else "")
        ),
    ),
    Command(
        "person unmerge",
        "Undo a merge: give an id back all that came from it",
        Argument("person", "the id that was given up", metavar="FROM"),
        *WRITE_OPTIONS,
        example="person unmerge web-77",
        run=lambda call: call.vault.people.unmerge(call.person, **write_options(call)),
        show=lambda receipt, call: printable(f"{call.person} is apart again") + (" (synced)" if receipt.synced else ""),
    ),
    write_command(
        "person forget",
        "Remove all that is kept of a person, for good",
        PERSON,
        example="person forget p-1042",
        run=lambda call, options: call.vault.person(call.person).forget(**options),
    ),
]
