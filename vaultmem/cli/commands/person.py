"""The commands `person list`, `person export`, `person merge` and `person forget`."""

from __future__ import annotations

import json

from vaultmem.cli.command import Argument, Command
from vaultmem.cli.terminal import printable, table
from vaultmem.cli.writes import PERSON, WRITE_OPTIONS, write_command, write_options

COMMANDS = [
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
