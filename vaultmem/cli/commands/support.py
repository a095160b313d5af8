"""The commands that answer customers: `ask`, `reply` and `handoff`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vaultmem.base.wording import counted, one_line
from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.cli.terminal import printable, table
from vaultmem.cli.writes import CONVERSATION, WRITE_OPTIONS, text, write_command, write_options

if TYPE_CHECKING:
    from vaultmem import Answer, Citation, Handoff, HandoffList, Reply

_NAME = Argument("name", "its name or path, as `handoff list` gives it")


def _show_answer(answer: Answer, call: Call) -> str:
    notes = [*_cited(answer.citations), *(f"May help: {page.path} {page.url or ''}".rstrip() for page in answer.pages)]
    if answer.handoff:
        notes.append(f"{'The rest' if answer.answered else 'It'} waits for a person in {answer.handoff}")
    said = answer.answer or ("Not answered." if answer.handoff else "Not answered, and not handed off.")
    return printable("\n\n".join(filter(None, (said, "\n".join(notes)))))


def _show_reply(reply: Reply, call: Call) -> str:
    notes = _cited(reply.citations)
    if reply.handoff:
        notes.append(f"{'The bot is paused. The conversation' if reply.paused else 'It'} waits in {reply.handoff}")
    return printable("\n\n".join(filter(None, (reply.text, "\n".join(notes)))))


def _cited(citations: tuple[Citation, ...]) -> list[str]:
    return [
        f"[{number}] {cited.path}:{cited.start_line}-{cited.end_line} {cited.source or ''}".rstrip()
        for number, cited in enumerate(citations, 1)
    ]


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


COMMANDS = [
    Command(
        "ask",
        "Answer from a site's pages, or hand the question to a person",
        Argument("site", "the site's name"),
        text("question", "the question"),
        Argument("--person", "who is asking", metavar="ID"),
        CONVERSATION,
        Argument("--before", "an earlier message of theirs; repeat, oldest first", action="append", metavar="TEXT"),
        *WRITE_OPTIONS,
        example='ask shop "Do you ship abroad?" --person p-1042',
        run=lambda call: call.vault.site(call.site).ask(
            call.question, call.person, call.conversation, before=call.before or (), **write_options(call)
        ),
        show=_show_answer,
    ),
    Command(
        "reply",
        "Take a whole turn with a customer: keep their message, answer it, and keep the answer",
        Argument("site", "the site's name"),
        text("text", "the customer's message"),
        Argument("--person", "who is writing", required=True, metavar="ID"),
        Argument("--conversation", "the conversation's id", required=True, metavar="ID"),
        *WRITE_OPTIONS,
        example='reply shop "Do you ship abroad?" --person p-1042 --conversation c-7',
        run=lambda call: call.vault.site(call.site).reply(
            call.text, call.person, call.conversation, **write_options(call)
        ),
        show=_show_reply,
    ),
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
