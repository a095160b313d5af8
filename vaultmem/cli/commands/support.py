"""The commands that answer customers: `ask`, `reply`, `conversation` and `handoff`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vaultmem.base.wording import counted, one_line
from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.cli.terminal import printable, table
from vaultmem.cli.writes import CONVERSATION, WRITE_OPTIONS, text, write_command, write_options

if TYPE_CHECKING:
    from vaultmem import (
        Answer,
        Citation,
        Conversation,
        GapList,
        Handoff,
        HandoffList,
        HandoffView,
        Reply,
        Said,
        WaitingList,
    )

_NAME = Argument("name", "its name or path, as `handoff list` gives it")
_SITE = Argument("site", "only this site's", nargs="?")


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
    return counted(len(handoff.askers), "ask") if handoff.is_open else "closed"


def _transcript(messages: tuple[Said, ...]) -> list[str]:
    return [f"{(each.time or '')[:16].replace('T', ' ')} {each.role}: {one_line(each.text)}" for each in messages]


def _show_conversation(shown: Conversation, call: Call) -> str:
    lines = [*_transcript(shown.messages), *["It is with staff."] * shown.paused]
    return printable("\n".join(lines) or "no messages")


def _show_view(view: HandoffView, call: Call) -> str:
    lines = [*_transcript(view.messages), *(f"Came near: {page.path}" for page in view.nearest)]
    return printable("\n".join([*lines, *(f"Open: {path}" for path in (view.open.handoffs if view.open else ()))]))


def _show_waiting(listed: WaitingList, call: Call) -> str:
    rows = [
        (row.path, f"since {row.since[:16].replace('T', ' ')}" if row.since else "answered", one_line(row.text)[:200])
        for row in listed.waiting
    ]
    return table(rows) or "nobody waits"


def _show_gaps(listed: GapList, call: Call) -> str:
    rows = [
        (gap.path, "outdated" if gap.outdated else counted(gap.asked, "ask"), one_line(" | ".join(gap.questions))[:200])
        for gap in listed.gaps
    ]
    return table(rows) or "no gaps"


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
        "conversation",
        "Show a customer's conversation with a site, with staff's answers",
        Argument("site", "the site's name"),
        Argument("--person", "whose it is", required=True, metavar="ID"),
        Argument("--conversation", "the conversation's id", required=True, metavar="ID"),
        example="conversation shop --person p-1001 --conversation c-1",
        run=lambda call: call.vault.site(call.site).conversation(call.person, call.conversation),
        show=_show_conversation,
    ),
    Command(
        "handoff list",
        "List the questions that wait for a person",
        _SITE,
        flag("--all", "the answered ones too"),
        example="handoff list",
        run=lambda call: call.vault.handoffs.list(call.site, call.all),
        show=_show_handoffs,
    ),
    Command(
        "handoff waiting",
        "List who waits for staff, longest first, with one row for each conversation",
        _SITE,
        example="handoff waiting shop",
        run=lambda call: call.vault.handoffs.waiting(call.site),
        show=_show_waiting,
    ),
    Command(
        "handoff show",
        "Show a hand-off's conversation, and the pages that came nearest",
        _NAME,
        example="handoff show question-h5zjs4jp",
        run=lambda call: call.vault.handoffs.show(call.name),
        show=_show_view,
    ),
    Command(
        "handoff gaps",
        "List what the pages fail to answer, with like questions in groups",
        _SITE,
        example="handoff gaps shop",
        run=lambda call: call.vault.handoffs.gaps(call.site),
        show=_show_gaps,
    ),
    Command(
        "handoff preview",
        "Show exactly what publishing an answer would tell customers",
        _NAME,
        text("text", "the answer"),
        example='handoff preview question-h5zjs4jp "Yes, on Saturdays."',
        run=lambda call: call.vault.handoffs.preview(call.name, call.text),
        show=lambda public, call: printable(public.text),
    ),
    write_command(
        "handoff answer",
        "Answer a hand-off",
        _NAME,
        text("text", "the answer"),
        flag("--publish", "give it to all who ask the same, now and later"),
        Argument("--person", "whom it is for, if several asked: their id, or else their conversation's", metavar="P"),
        Argument("--page", "a page that the answer rests on (default: those found)", action="append", metavar="NOTE"),
        Argument("--question", "your own wording, by which a published answer is found", metavar="TEXT"),
        flag("--hold", "keep the asker's conversation from the bot, until it is released"),
        example='handoff answer question-k3j9x4a1 "Yes, within the EU." --publish',
        run=lambda call, options: call.vault.handoffs.answer(
            call.name, call.text, call.publish, call.page or (), call.person, call.hold, call.question, **options
        ),
    ),
    write_command(
        "handoff release",
        "Close a hand-off, and let the bot answer in its conversation again",
        _NAME,
        example="handoff release conversation-k3j9x4a1",
        run=lambda call, options: call.vault.handoffs.release(call.name, **options),
    ),
    Command(
        "handoff notify",
        "Deliver typed answers now, and the events that the webhooks have not accepted yet",
        example="handoff notify",
        run=lambda call: call.vault.handoffs.notify(),
        show=lambda done, call: f"{done.sent:,} sent, {done.waiting:,} waiting",
        failed=lambda done: done.waiting > 0,
    ),
]
