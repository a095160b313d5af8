"""The commands that teach agents: `lesson`, `reflect` and `distill`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vaultmem.base.errors import InvalidInput, Refused
from vaultmem.base.processes import is_run_by_an_agent
from vaultmem.base.wording import one_line
from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.cli.terminal import printable, table
from vaultmem.cli.writes import WRITE_OPTIONS, text, write_command, write_options

if TYPE_CHECKING:
    from vaultmem import ImportReport, Learnt, Lesson, LessonList, Receipt, WriteOptions

_LESSON = Argument("name", "the lesson's name, as `lesson list` gives it")
_TASK = Argument("task", "the task's name")


def _show_lessons(listed: LessonList, call: Call) -> str:
    rows = ((x.name, x.kind if call.proposed else _use_of(x), _rule_of(x)) for x in listed.lessons)
    return table(rows) or ("no proposals" if call.proposed else "no lessons")


def _rule_of(lesson: Lesson) -> str:
    triggers = ", ".join([*lesson.commands, *lesson.paths])
    return one_line(
        " ".join(filter(None, (lesson.project and f"({lesson.project})", lesson.rule, triggers and f"[{triggers}]")))
    )


def _use_of(lesson: Lesson) -> str:
    return f"given {lesson.given}, last {lesson.last_given}" if lesson.given else "never given"


def _show_import(report: ImportReport, call: Call) -> str:
    lines = [*(f"imported {path}" for path in report.imported), *(f"left {x.path}: {x.reason}" for x in report.skipped)]
    return printable(
        "\n".join([*lines, f"{len(report.imported)} imported, {report.known} known, {len(report.skipped)} left"])
    )


def _show_learnt(learnt: Learnt, call: Call) -> str:
    if learnt.prompt:
        lines = [learnt.prompt]
    elif learnt.receipts:
        lines = [f"saved {receipt.path}" for receipt in learnt.receipts]
    else:
        lines = ["nothing new"]
    if learnt.remaining:
        lines.append(f"{learnt.remaining} more entries wait.")
    return printable("\n".join(lines))


def _accept(call: Call, options: WriteOptions) -> Receipt:
    if is_run_by_an_agent():
        cure = "Use the `lesson_accept` tool, for which they are asked, or have them run this in their own terminal."
        raise Refused("only a person accepts a proposal.", cure)
    return call.vault.lessons.accept(call.name, **options)


def _distill(call: Call) -> Learnt:
    if (call.client and (call.person or call.done)) or (call.session and not call.client):
        raise InvalidInput("--client goes with neither --person nor --done, and --session needs it.", "Leave one out.")
    return call.vault.learn(call.client, call.session) if call.client else call.vault.distill(call.person, call.done)


COMMANDS = [
    write_command(
        "lesson add",
        "Teach a rule to this project's agents, or to all",
        text("rule", "the rule, in a sentence"),
        Argument("--why", "what went wrong without it", required=True, metavar="TEXT", piped=True),
        Argument("--how", "when and how to apply it", required=True, metavar="TEXT", piped=True),
        flag("--force", "add it though a lesson has the same words"),
        Argument("--applies-when", "what someone would type when they need it", metavar="TEXT"),
        Argument("--path", "give it at files like this one; repeatable", action="append", metavar="GLOB"),
        Argument("--command", "give it before commands like this one; repeatable", action="append", metavar="PATTERN"),
        Argument("--expires", "the last day on which it is served", metavar="DATE"),
        flag("--pin", "never cut it from the opening context"),
        flag("--everywhere", "for every project, not only the one that you are in"),
        example='lesson add "Pin image tags." --why "latest broke a deploy." --how "Use the digest."',
        run=lambda call, options: call.vault.lessons.add(
            call.rule,
            call.why,
            call.how,
            call.force,
            applies_when=call.applies_when,
            paths=call.path or [],
            commands=call.command or [],
            expires=call.expires,
            pin=call.pin,
            everywhere=call.everywhere,
            by_agent=is_run_by_an_agent(),
            **options,
        ),
    ),
    Command(
        "lesson list",
        "List the lessons that are served, and how often each has applied",
        flag("--proposed", "all that waits to be accepted instead"),
        flag("--retired", "the retired ones instead"),
        example="lesson list",
        run=lambda call: call.vault.lessons.list(call.proposed, call.retired),
        show=_show_lessons,
    ),
    write_command(
        "lesson retire",
        "Stop serving a lesson, or turn down a proposal; its file stays",
        _LESSON,
        example="lesson retire pin-image-tags",
        run=lambda call, options: call.vault.lessons.retire(call.name, **options),
    ),
    write_command(
        "lesson accept",
        "Serve a proposal, or a retired lesson",
        _LESSON,
        example="lesson accept pin-image-tags",
        run=_accept,
    ),
    Command(
        "lesson import",
        "Bring in Claude Code's memories of this repository",
        Argument("dir", "another memory folder", nargs="?"),
        flag("--include-user", "also the memories about the user"),
        *WRITE_OPTIONS,
        example="lesson import",
        run=lambda call: call.vault.lessons.import_(call.dir, call.include_user, **write_options(call)),
        show=_show_import,
    ),
    Command(
        "reflect",
        "Draw a note and lessons from a task's episodes",
        _TASK,
        example="reflect move-dns",
        run=lambda call: call.vault.reflect(call.task),
        show=_show_learnt,
    ),
    Command(
        "distill",
        "Turn new episodes and turns into proposals, or a person's new messages into facts",
        Argument("--person", "distill this person's messages", metavar="ID"),
        Argument("--done", "mark the entries of a prompt that you have answered as seen", metavar="IDS"),
        Argument("--client", "ask this coding client, under learn.daily_calls, and not the chat model", metavar="NAME"),
        Argument("--session", "with --client: only this session of that client", metavar="ID"),
        example="distill",
        run=_distill,
        show=_show_learnt,
    ),
]
