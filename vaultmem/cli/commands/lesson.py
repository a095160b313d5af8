"""The commands `lesson add`, `lesson list`, `lesson retire`, `lesson accept` and `lesson import`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vaultmem.base.processes import is_run_by_an_agent
from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.cli.terminal import printable, table
from vaultmem.cli.writes import WRITE_OPTIONS, text, write_command, write_options

if TYPE_CHECKING:
    from vaultmem import ImportReport, LessonList

_LESSON = Argument("name", "the lesson's name, as `lesson list` gives it")


def _show_lessons(listed: LessonList, call: Call) -> str:
    rows = ((x.name, (f"({x.project}) " if x.project else "") + " ".join(x.rule.split())) for x in listed.lessons)
    return table(rows) or "no lessons"


def _import(call: Call) -> ImportReport:
    if call.link:
        from vaultmem.remote.capturing import import_memories

        return import_memories(call.link, call.project, call.dir, call.include_user, write_options(call))
    return call.vault.lessons.import_(call.dir, call.include_user, **write_options(call))


def _show_import(report: ImportReport, call: Call) -> str:
    lines = [*(f"imported {path}" for path in report.imported), *(f"left {x.path}: {x.reason}" for x in report.skipped)]
    return printable(
        "\n".join([*lines, f"{len(report.imported)} imported, {report.known} known, {len(report.skipped)} left"])
    )


COMMANDS = [
    write_command(
        "lesson add",
        "Teach a rule to this project's agents, or to all",
        text("rule", "the rule, in a sentence"),
        Argument("--why", "what went wrong without it", required=True, metavar="TEXT", piped=True),
        Argument("--how", "when and how to apply it", required=True, metavar="TEXT", piped=True),
        flag("--force", "add it though a lesson has the same words"),
        Argument("--applies-when", "what someone would type when they need it", metavar="TEXT"),
        flag("--pin", "never cut it from the opening context"),
        flag("--everywhere", "for every project, not only the one that you are in"),
        example='lesson add "Pin image tags." --why "latest broke a deploy." --how "Use the digest."',
        run=lambda call, options: call.vault.lessons.add(
            call.rule,
            call.why,
            call.how,
            call.force,
            applies_when=call.applies_when,
            pin=call.pin,
            everywhere=call.everywhere,
            by_agent=is_run_by_an_agent(),
            **options,
        ),
    ),
    Command(
        "lesson list",
        "List the lessons that are served",
        flag("--proposed", "those that wait to be accepted instead"),
        flag("--retired", "the retired ones instead"),
        example="lesson list",
        run=lambda call: call.vault.lessons.list(call.proposed, call.retired),
        show=_show_lessons,
    ),
    write_command(
        "lesson retire",
        "Stop serving a lesson; its file stays",
        _LESSON,
        example="lesson retire pin-image-tags",
        run=lambda call, options: call.vault.lessons.retire(call.name, **options),
    ),
    write_command(
        "lesson accept",
        "Serve a proposed or retired lesson",
        _LESSON,
        example="lesson accept pin-image-tags",
        run=lambda call, options: call.vault.lessons.accept(call.name, **options),
    ),
    Command(
        "lesson import",
        "Bring in Claude Code's memories of this repository",
        Argument("dir", "another memory folder", nargs="?"),
        flag("--include-user", "also the memories about the user"),
        *WRITE_OPTIONS,
        example="lesson import",
        run=_import,
        show=_show_import,
    ),
]
