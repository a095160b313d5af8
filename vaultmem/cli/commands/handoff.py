"""The commands `handoff list`, `answer`, `release` and `notify`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vaultmem.base.wording import counted, one_line
from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.cli.terminal import table
from vaultmem.cli.writes import text, write_command

if TYPE_CHECKING:
    from vaultmem import Handoff, HandoffList


def _show_handoffs(listed: HandoffList, call: Call) -> str:
    rows = [(item.name, item.site, _state_of(item), _question_of(item)) for item in listed.handoffs]
    return table(rows) or "no hand-offs"


def _question_of(handoff: Handoff) -> str:
    return one_line(handoff.question)[:200] if handoff.group == handoff.name else f"(the same as {handoff.group})"


def _state_of(handoff: Handoff) -> str:
    if handoff.outdated:
        return "outdated"
    if handoff.paused:
        return "paused"
    if handoff.published:
        return "published"
    if handoff.answer:
        return "answered"
    return counted(len(handoff.askers), "ask")


_NAME = Argument("name", "its name or path, as `handoff list` gives it")

COMMANDS = [
    Command(
        "handoff list",
        "List the questions that wait for a person",
        Argument("site", "only this site's", nargs="?"),
        flag("--all", "the answered ones too"),
        example="handoff list",
        run=lambda call: call.vault.handoffs.list(call.site, call.all),
        show=_show_handoffs,
    ),
    write_command(
        "handoff answer",
        "Answer a hand-off",
        _NAME,
        text("text", "the answer"),
        flag("--publish", "give it to all who ask the same, now and later"),
        Argument("--person", "whom it is for, if several asked: their id, or else their conversation's", metavar="P"),
        Argument("--page", "a page that the answer rests on (default: those found)", action="append", metavar="NOTE"),
        example='handoff answer question-k3j9x4a1 "Yes, within the EU." --publish',
        run=lambda call, options: call.vault.handoffs.answer(
            call.name, call.text, call.publish, call.page or (), call.person, **options
        ),
    ),
    write_command(
        "handoff release",
        "Close a hand-off with no answer, and let the bot answer in its conversation again",
        _NAME,
        example="handoff release conversation-k3j9x4a1",
        run=lambda call, options: call.vault.handoffs.release(call.name, **options),
    ),
    Command(
        "handoff notify",
        "Send now the events that the webhooks have not accepted yet",
        example="handoff notify",
        run=lambda call: call.vault.handoffs.notify(),
        show=lambda done, call: f"{done.sent:,} sent, {done.waiting:,} waiting",
        failed=lambda done: done.waiting > 0,
    ),
]
