"""The commands that change notes: `note` and `conflict`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from vaultmem.base.errors import InvalidInput
from vaultmem.cli.command import Argument, Call, Command, text_or_stdin
from vaultmem.cli.terminal import PATH, printable, styled
from vaultmem.cli.writes import text, write_command

if TYPE_CHECKING:
    from vaultmem import ConflictList

_PATH = Argument("path", "the note's path in the vault")
_NOTE = Argument("path", "the note's path in the vault, or its name")
_IF_VERSION = Argument("--if-version", "the version that `read --json` or the last receipt gave", metavar="V")


def _value(words: list[str]) -> list[str | int | float | bool] | str | int | float | bool:
    """Only what would be printed back the same becomes a number or a checkbox."""

    def typed(word: str) -> str | int | float | bool:
        if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", word):
            return int(word)
        if re.fullmatch(r"-?(0|[1-9][0-9]{0,7})\.[0-9]{0,3}[1-9]", word):
            return float(word)
        return {"true": True, "false": False}.get(word, word)

    return typed(text_or_stdin(words[0])) if len(words) == 1 else [typed(word) for word in words]


def _properties(settings: list[str] | None) -> dict[str, Any]:
    pairs = [setting.partition("=") for setting in settings or ()]
    if not all(equals for _, equals, _ in pairs):
        raise InvalidInput("--set takes KEY=VALUE, such as --set owner=ana.")
    return {key: _value([value]) for key, _, value in pairs}


def _show_conflicts(listed: ConflictList, call: Call) -> str:
    blocks = []
    for conflict in listed.conflicts:
        names = printable(f"- note: {conflict.path}\n+ copy: {conflict.copy}")
        blocks.append(f"{styled(names, PATH)}\n{printable(conflict.difference)}")
    return "\n\n".join(blocks) or "no conflicts"


COMMANDS = [
    write_command(
        "note new",
        "Make a note from its kind's template, with the date, the operator and the project",
        Argument("kind", "decision, task, client, project, server, standard, source, note, or one with a template"),
        Argument("title", "its title, which also names the file"),
        text(),
        Argument("--supersedes", "the note that it replaces; both get a link", metavar="NOTE"),
        Argument("--set", "a property, such as owner=ana; repeatable", action="append", metavar="KEY=VALUE"),
        example='note new task "Renew the certificate" "It expires in May." --set owner=ana',
        run=lambda call, options: call.vault.notes.new(
            call.kind, call.title, call.text, call.supersedes, _properties(call.set), **options
        ),
    ),
    write_command(
        "note write",
        "Create a note, or replace one whose version you name",
        _PATH,
        text(),
        _IF_VERSION,
        example='note write wiki/servers/mail-02.md "Sends the newsletters."',
        run=lambda call, options: call.vault.notes.write(call.path, call.text, call.if_version, **options),
    ),
    write_command(
        "note append",
        "Add text to a note",
        _NOTE,
        text(),
        Argument("--under", "at the end of this section", metavar="HEADING"),
        example='note append wiki/servers/mail-02.md "Runs nightly at 02:00." --under Backups',
        run=lambda call, options: call.vault.notes.append(call.path, call.text, call.under, **options),
    ),
    write_command(
        "note edit",
        "Replace a text that stands once in a note",
        _NOTE,
        text("old", "the text as it stands"),
        text("new", "what to put in its place"),
        _IF_VERSION,
        example='note edit wiki/servers/mail-02.md "02:00" "03:00"',
        run=lambda call, options: call.vault.notes.edit(call.path, call.old, call.new, call.if_version, **options),
    ),
    write_command(
        "note set",
        "Set one property of a note",
        _NOTE,
        Argument("key", "the property's name"),
        Argument("value", "its value; several make a list", nargs="+"),
        _IF_VERSION,
        example="note set wiki/servers/mail-02.md status retired",
        run=lambda call, options: call.vault.notes.set(
            call.path, call.key, _value(call.value), call.if_version, **options
        ),
    ),
    write_command(
        "note move",
        "Move or rename a note, and mend the links to it",
        Argument("path", "the note's path in the vault, or its name", metavar="FROM"),
        Argument("to", "its new path, or a folder that ends in /"),
        example="note move wiki/servers/mail-02.md wiki/archive/",
        run=lambda call, options: call.vault.notes.move(call.path, call.to, **options),
    ),
    write_command(
        "note delete",
        "Delete a note",
        _PATH,
        _IF_VERSION,
        example="note delete wiki/archive/mail-02.md",
        run=lambda call, options: call.vault.notes.delete(call.path, call.if_version, **options),
    ),
    Command(
        "conflict list",
        "List the conflict copies, and how each differs from its note",
        example="conflict list",
        run=lambda call: call.vault.conflicts.list(),
        show=_show_conflicts,
    ),
    write_command(
        "conflict resolve",
        "End a conflict, and delete its copy",
        Argument("copy", "the copy's path, or the name of a note that has only one"),
        Argument("--keep", "whose text stays: note, copy or both", choices=("note", "copy", "both"), required=True),
        example="conflict resolve db-01 --keep copy",
        run=lambda call, options: call.vault.conflicts.resolve(call.copy, call.keep, **options),
    ),
]
