"""The commands that show notes and their past: `read`, `links`, `list`, `activity` and `history`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from vaultmem.base.wiki_results import event_rows, history_lines, link_rows, list_footer, note_rows, version_rows
from vaultmem.cli import terminal
from vaultmem.cli.command import FILTERS, TODAY, Argument, Call, Command, filters_of, flag
from vaultmem.cli.terminal import DIM, printable, styled, table

if TYPE_CHECKING:
    from vaultmem import NoteHistory, NoteLinks, NoteList, NoteText

_NOTE = Argument("note", "a path, a name or a [[wikilink]]")
_ABOUT = Argument("--about", "only what is about this note or project; a client brings its projects", metavar="NOTE")


def _show_note(note: NoteText, call: Call) -> str:
    return printable(note.text) if sys.stdout.isatty() else note.text


def _show_links(links: NoteLinks, call: Call) -> str:
    return terminal.table(link_rows(links)) or "no links"


def _list(call: Call) -> NoteList:
    return call.vault.list(
        about=call.about,
        open=call.open,
        checkboxes=call.checkboxes,
        sort=f"-{call.sort}".removeprefix("--") if call.reverse else call.sort,
        columns=call.columns,
        limit=call.limit,
        **filters_of(call),
    )


def _show_list(listed: NoteList, call: Call) -> str:
    return f"{table(note_rows(listed))}\n{styled(list_footer(listed), DIM)}".lstrip("\n")


def _show_history(history: NoteHistory, call: Call) -> str:
    return "\n\n".join(filter(None, (printable("\n".join(history_lines(history))), table(version_rows(history)))))


COMMANDS = [
    Command(
        "read",
        "Print a note, or one section of it",
        Argument("note", "a path, a name or a [[wikilink]], with #Heading or #^block for a part"),
        Argument("--lines", "only these lines, counted from 1", metavar="A-B"),
        example="read Home --lines 1-10",
        run=lambda call: call.vault.read(call.note, call.lines),
        show=_show_note,
    ),
    Command(
        "links",
        "List a note's outgoing, incoming and broken links, each with its sentence",
        _NOTE,
        example="links db-01",
        run=lambda call: call.vault.links(call.note),
        show=_show_links,
    ),
    Command(
        "list",
        "List notes as a table of their properties",
        *FILTERS,
        _ABOUT,
        flag("--open", "leave out what is done, retired or superseded"),
        flag("--checkboxes", "also each `- [ ]` line"),
        Argument("--sort", "by a property, `date` or `title` (default: path)", default="path", metavar="KEY"),
        flag("--reverse", "sort downwards"),
        Argument("--columns", "the properties to show, with commas (default: the telling ones)", metavar="KEYS"),
        Argument("--limit", "how many rows (default: 100)", type=int, default=100, metavar="N"),
        TODAY,
        example="list --kind task --open --sort due",
        run=_list,
        show=_show_list,
    ),
    Command(
        "activity",
        "Show one timeline of every operator's log, turns, decisions and edits",
        Argument("--since", 'from then on: 2026-03, or words such as "last week"', metavar="DATE"),
        Argument("--until", "up to then", metavar="DATE"),
        _ABOUT,
        Argument("--by", "only this operator's", metavar="OPERATOR"),
        Argument("--limit", "how many of the newest events (default: 100)", type=int, default=100, metavar="N"),
        example="activity --since friday --about Cloudberry",
        run=lambda call: call.vault.activity(call.since, call.until, call.about, call.by, call.limit),
        show=lambda activity, call: table(event_rows(activity)) or "no activity",
    ),
    Command(
        "history",
        "Show who wrote and changed a note, and whether it still holds",
        Argument("note", "a path, a name or a [[wikilink]]"),
        example='history "Drop Redis"',
        run=lambda call: call.vault.history(call.note),
        show=_show_history,
    ),
]
