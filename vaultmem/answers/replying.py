"""One whole turn of a conversation: keep the customer's message, decide, and keep the reply."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from vaultmem.answers.answering import GREETING, HUMAN, Answer, Answerer, Citation, Instructions, Message
from vaultmem.answers.questions import tail_of
from vaultmem.base.names import file_name
from vaultmem.entries.store import EntryStore, ServedEntries
from vaultmem.handoffs.writer import HandoffWriter
from vaultmem.memory.people import messages as stored
from vaultmem.search.conversation import is_small_talk, is_thanks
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
    writer, phrases = HandoffWriter(workspace, site), answerer.instructions
    if not has_replied and writer.handed_over(person, conversation):
        path, warnings = writer.hand_over(person, conversation, transcript)
        return Reply(None, False, (), path, True, PAUSED, warnings=warnings)
    if earlier and _only_acknowledges(new.text):
        return Reply(phrases.thanks, False, (), None, False, GREETING)
    history = [
        ("user" if each.is_from(person) else each.role or "note", each.text) for each in earlier[-_HISTORY_MESSAGES:]
    ]
    answer, rest = answerer.answer(message._replace(text=new.text, history=history))
    path, warnings = None, ()
    if answer.reason == HUMAN:
        path, warnings = writer.hand_over(person, conversation, transcript)
    elif rest:
        quoted = [each.id for each in earlier if rest.earlier and tail_of(each.text) in rest.earlier]
        path, warnings = writer.hand_off(rest, person, conversation, {"mask": False}, new.id, quoted)
    return Reply(
        text=_wording(answer, new.text, phrases, is_handed_off=rest is not None),
        answered=answer.answered,
        citations=answer.citations,
        handoff=path,
        paused=(answer.reason == HUMAN or has_replied) and writer.handed_over(person, conversation),
        reason=answer.reason,
        relevance=answer.relevance,
        mode=answer.mode,
        reranked=answer.reranked,
        warnings=answer.warnings + warnings,
    )


def _only_acknowledges(text: str) -> bool:
    """Like "perfect" or "got it, thanks", which ask nothing."""
    return is_small_talk(text) and "?" not in text and is_thanks(text)


def _wording(answer: Answer, asked: str, phrases: Instructions, *, is_handed_off: bool) -> str:
    if answer.answer:
        return f"{answer.answer}\n\n{phrases.partly_answered}" if is_handed_off else answer.answer
    if answer.reason == GREETING:
        return phrases.thanks if is_thanks(asked) else phrases.greeting
    return phrases.handover if answer.reason == HUMAN else phrases.unanswered
