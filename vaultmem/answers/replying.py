"""One whole turn of a conversation: keep the customer's message, decide, and keep the reply."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from vaultmem.answers.answering import GREETING, HUMAN, PARTLY, STAFF, Answer, Answerer, Citation, Message
from vaultmem.answers.intents import asks_for_bot
from vaultmem.answers.languages import says
from vaultmem.answers.pausing import catch_up
from vaultmem.answers.questions import tail_of
from vaultmem.base.names import file_name
from vaultmem.entries.entry import new_id
from vaultmem.entries.handoff import ASSISTANT, OUTGOING, USER
from vaultmem.entries.store import EntryStore, ServedEntries
from vaultmem.handoffs.delivery import ends_a_sentence
from vaultmem.handoffs.inbox import Page
from vaultmem.handoffs.writer import TRANSCRIPT_MESSAGES, HandoffWriter
from vaultmem.ingest.pages import is_url
from vaultmem.memory.people import messages as stored
from vaultmem.writing.change import WriteOptions
from vaultmem.writing.workspace import Workspace

PAUSED, RESUMED, REPEATED = "paused", "resumed", "repeated"
"""The reasons that only `reply` gives."""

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

    def read_latest() -> list[stored.Message]:
        store = ServedEntries.of_person(of_caller, person)
        latest = stored.latest_messages(store, TRANSCRIPT_MESSAGES, conversation, file_name(site))
        return stored.surely_of_site(workspace, latest)

    notice_id = new_id(person, options_for("notice").get("request_id") or new_id())
    _, warnings = catch_up(workspace, site, person, conversation, ends_a_sentence, notice_id)
    receipt = messages.add(message.text, USER, conversation, **options_for("message"))
    latest = read_latest()
    at = next((at for at, each in enumerate(latest) if each.id == receipt.id), None)
    if at is None and not receipt.changed:  # A retry, after the message was forgotten or has long been passed.
        return Reply(None, False, (), None, False, REPEATED, warnings=receipt.warnings)
    if at is None:  # It is kept, but the policy hides it from prompts.
        at = len(latest)
        latest.append(_as_stored(of_caller, person, receipt.path, receipt.id))
    notice = next((each.text for each in latest if each.id == notice_id), None)
    said_then = None if receipt.changed else _reply_to(receipt.id, latest)
    writer = HandoffWriter(workspace, site)
    reply = _decide(writer, answerer, message, latest[: at + 1], said_then is not None, notice is not None)
    warnings += [*receipt.warnings, *reply.warnings]
    if said_then:
        reply = replace(reply, text=said_then.text)
    elif reply.text:
        pages = [vars(page) for page in _pages_of(reply)] or None
        kept = options_for("answer") | {"mask": False}
        warnings += messages.add_with_fields(reply.text, ASSISTANT, conversation, kept, pages=pages).warnings
    if reply.reason == RESUMED and reply.handoff and (said := _reply_to(receipt.id, read_latest())):
        warnings += writer.give_to_bot(reply.handoff, said)[1]
    if options.get("sync"):
        with of_caller.change(sync=True) as change:
            pass
        warnings += change.receipt("").warnings
    text = "\n\n".join(filter(None, (notice, reply.text))) or None
    return replace(reply, text=text, warnings=tuple(dict.fromkeys(warnings)))


def _pages_of(reply: Reply) -> list[Page]:
    """The pages that it cites or offers."""
    cited = (each for each in reply.citations if each.title)
    pages = (Page(each.title, each.path, each.source if is_url(each.source or "") else None) for each in cited)
    return list(dict.fromkeys((*pages, *reply.pages)))


def _as_stored(of_caller: Workspace, person: str, path: str, id: str | None) -> stored.Message:
    return next(each for each in stored.messages_in(EntryStore.of_person(of_caller, person), [path]) if each.id == id)


def _reply_to(id: str | None, messages: Sequence[stored.Message]) -> stored.Message | None:
    """What the bot said to one of these. Its notice that nobody has answered is no reply."""
    replies = (after for message, after in pairwise(messages) if message.id == id and after.role == ASSISTANT)
    return next((each for each in replies if not each.fields.get(OUTGOING)), None)


def _decide(
    writer: HandoffWriter,
    answerer: Answerer,
    message: Message,
    transcript: Sequence[stored.Message],
    has_replied: bool,
    gave_up: bool,
) -> Reply:
    """The last message of the transcript is the new one. A hand-off quotes it as it is stored, which is masked.

    `has_replied`: this is a retry. `gave_up`: the bot has just said that nobody from staff has answered.
    """
    person, conversation = message.person or "", message.conversation or ""
    *earlier, new = transcript
    history = [
        ("user" if each.is_from(person) else each.role or "note", each.text) for each in earlier[-_HISTORY_MESSAGES:]
    ]
    message = message._replace(text=new.text, history=history)
    handed_over, is_paused = writer.open_hand_over(person, conversation)
    if asks_for_bot(message.text, is_handed_over=bool(handed_over)):
        return Reply(answerer.instructions.phrase("resumed", message.language), False, (), handed_over, False, RESUMED)
    if is_paused and not has_replied:
        path, warnings = writer.hand_over(person, conversation, transcript)
        return Reply(None, False, (), path, True, PAUSED, warnings=warnings)
    answer, rest = answerer.answer(message)
    path, warnings = None, ()
    if answer.reason == HUMAN and gave_up:
        return Reply(None, False, (), handed_over, False, RESUMED)
    if answer.reason == HUMAN:
        path, warnings = writer.hand_over(person, conversation, transcript, is_new=True)
    elif rest:
        quoted = [each.id for each in earlier if rest.earlier and tail_of(each.text) in rest.earlier]
        path, warnings = writer.hand_off(rest, person, conversation, {"mask": False}, new.id, quoted)
    return Reply(
        text=_wording(answer, message, answerer),
        answered=answer.answered,
        citations=answer.citations,
        handoff=path,
        paused=(answer.reason == HUMAN or has_replied) and writer.open_hand_over(person, conversation)[1],
        reason=answer.reason,
        relevance=answer.relevance,
        mode=answer.mode,
        reranked=answer.reranked,
        warnings=answer.warnings + warnings,
        pages=answer.pages,
    )


def _wording(answer: Answer, message: Message, answerer: Answerer) -> str:
    phrase = partial(answerer.instructions.phrase, language=message.language)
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
