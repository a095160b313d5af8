"""One whole turn of a conversation: keep the customer's message, decide, and keep the reply."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from vaultmem.answers.answering import GREETING, HUMAN, PARTLY, STAFF, Answer, Answerer, Citation, Message, Page
from vaultmem.answers.languages import says
from vaultmem.answers.questions import tail_of
from vaultmem.base.names import file_name
from vaultmem.entries.store import EntryStore, ServedEntries
from vaultmem.handoffs.writer import HandoffWriter
from vaultmem.memory.people import messages as stored
from vaultmem.writing.change import WriteOptions
from vaultmem.writing.workspace import Workspace

PAUSED, REPEATED = "paused", "repeated"
"""The reasons that only `reply` gives."""

_ASSISTANT = "assistant"
_TRANSCRIPT_MESSAGES = 40  # The last ones, which a hand-over shows to a person.
_HISTORY_MESSAGES = 10  # The last ones, which an answer may draw on.


@dataclass(frozen=True)
class Reply:
    text: str | None
    """What to send the customer. None while the bot is silent."""
    answered: bool
    citations: tuple[Citation, ...]
    handoff: str | None
    paused: bool
    """The conversation is with a person."""
    reason: str
    relevance: float = 0.0
    mode: str = "none"
    reranked: bool = False
    warnings: tuple[str, ...] = ()
    pages: tuple[Page, ...] = ()
    """Those that may help with what was not answered. `text` names those that have an address."""


def take_turn(
    workspace: Workspace, of_caller: Workspace, site: str, answerer: Answerer, message: Message, options: WriteOptions
) -> Reply:
    """`workspace` is confined to the site, and `of_caller` reaches the person. Each write is safe to repeat."""
    person, conversation = message.person or "", message.conversation or ""
    messages = stored.Messages(of_caller, person, file_name(site))

    def options_for(part: str) -> WriteOptions:
        id = options.get("request_id")
        return options | {"sync": False, "request_id": id and f"reply {part} {(site, conversation, id)!r}"}

    receipt = messages.add(message.text, "user", conversation, **options_for("message"))
    latest = stored.latest_messages(
        ServedEntries.of_person(of_caller, person), _TRANSCRIPT_MESSAGES, conversation, file_name(site)
    )
    at = next((at for at, each in enumerate(latest) if each.id == receipt.id), None)
    if at is None and not receipt.changed:  # A retry, after the message was forgotten or has long been passed.
        return Reply(None, False, (), None, False, REPEATED, warnings=receipt.warnings)
    if at is None:  # It is kept, but the policy hides it from prompts.
        at = len(latest)
        latest.append(_as_stored(of_caller, person, receipt.path, receipt.id))
    said_then = None if receipt.changed else _reply_to(latest[at:])
    reply = _decide(workspace, site, answerer, message, latest[: at + 1], has_replied=said_then is not None)
    warnings = [*receipt.warnings, *reply.warnings]
    if said_then:
        reply = replace(reply, text=said_then)
    elif reply.text:
        warnings += messages.add(
            reply.text, _ASSISTANT, conversation, **options_for("answer") | {"mask": False}
        ).warnings
    if options.get("sync"):
        with of_caller.change(sync=True) as change:
            pass
        warnings += change.receipt("").warnings
    return replace(reply, warnings=tuple(dict.fromkeys(warnings)))


def _as_stored(of_caller: Workspace, person: str, path: str, id: str | None) -> stored.Message:
    return next(each for each in stored.messages_in(EntryStore.of_person(of_caller, person), [path]) if each.id == id)


def _reply_to(messages: Sequence[stored.Message]) -> str | None:
    """What the bot said to the first of these."""
    return next((each.text for each in messages[1:2] if each.role == _ASSISTANT), None)


def _decide(
    workspace: Workspace,
    site: str,
    answerer: Answerer,
    message: Message,
    transcript: Sequence[stored.Message],
    *,
    has_replied: bool,
) -> Reply:
    """The last message of the transcript is the new one. A hand-off quotes it as it is stored, which is masked."""
    person, conversation = message.person or "", message.conversation or ""
    *earlier, new = transcript
    writer = HandoffWriter(workspace, site)
    if not has_replied and writer.handed_over(person, conversation):
        path, warnings = writer.hand_over(person, conversation, transcript)
        return Reply(None, False, (), path, True, PAUSED, warnings=warnings)
    history = [
        ("user" if each.is_from(person) else each.role or "note", each.text) for each in earlier[-_HISTORY_MESSAGES:]
    ]
    message = message._replace(text=new.text, history=history)
    answer, rest = answerer.answer(message)
    path, warnings = None, ()
    if answer.reason == HUMAN:
        path, warnings = writer.hand_over(person, conversation, transcript)
    elif rest:
        quoted = [each.id for each in earlier if rest.earlier and tail_of(each.text) in rest.earlier]
        path, warnings = writer.hand_off(rest, person, conversation, {"mask": False}, new.id, quoted)
    return Reply(
        text=_wording(answer, message, answerer),
        answered=answer.answered,
        citations=answer.citations,
        handoff=path,
        paused=(answer.reason == HUMAN or has_replied) and writer.handed_over(person, conversation),
        reason=answer.reason,
        relevance=answer.relevance,
        mode=answer.mode,
        reranked=answer.reranked,
        warnings=answer.warnings + warnings,
        pages=answer.pages,
    )


def _wording(answer: Answer, message: Message, answerer: Answerer) -> str:
    phrase = partial(answerer.phrase, language=message.language)
    if answer.reason == GREETING:
        is_closing = says("thanks", message.text) or (message.history and not says("greeting", message.text))
        return phrase("thanks" if is_closing else "greeting")
    if answer.reason == HUMAN:
        return phrase("handover")
    if answer.answer and answer.reason != PARTLY:
        return answer.answer
    notice = phrase(answer.reason if answer.reason in (PARTLY, STAFF) else "unanswered")
    links = "".join(f"\n- {page.title}: {page.url}" for page in answer.pages if page.url)
    return "\n\n".join(filter(None, (answer.answer, notice, links and phrase("pages") + links)))
