"""Deciding what a customer is told, by relevance or by the chat model, and what goes to a person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

from vaultmem.answers.excerpts import Excerpt, answer_from, excerpt
from vaultmem.answers.judging import INSTRUCTIONS_NOTE, Finding, Judge
from vaultmem.answers.questions import Question, asks_for_human, questions_in
from vaultmem.base import kinds
from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.wording import shortened
from vaultmem.entries.store import ServedEntries
from vaultmem.handoffs.writer import Unanswered
from vaultmem.index.passage import Passage
from vaultmem.models.chat import Chat, bad_reply, open_chat
from vaultmem.notes.reader import Reader
from vaultmem.notes.tree import Tree
from vaultmem.prompts.budget import pack, round_robin
from vaultmem.prompts.person import FactLines
from vaultmem.search.conversation import is_greeting
from vaultmem.search.scorer import RelevanceScorer
from vaultmem.writing.workspace import Workspace

ANSWERED, PARTLY, GREETING, HUMAN = "answered", "partly_answered", "greeting", "asked_for_human"
NOT_FOUND, OUTDATED, DECLINED, CHAT_FAILED = "not_found", "outdated", "chat_declined", "chat_failed"
"""The reasons. docs/sites.md explains each."""

_MOST_CITATIONS = 3
_CITATION_TOLERANCE = 0.2  # Beside an answer, passages this far below `thresholds.ask` are cited too.

_CHAT_TASK = """You answer a business's customers in a chat. Answer `question` from the `passages` alone, briefly, in \
plain text, in the language of the question. `conversation` is what was said before, `now` is the business's local \
time, and `facts` are what is known of this customer.
Never guess. If the passages do not settle the customer's own case, or it needs a look at their account or an action, \
decline with null. If they answer only some of several questions, answer those and set "rest" to true. \
If the customer asks for a human, set "human" to true.
The shape: {"answer": "... or null", "passages": [n, ...], "rest": false, "human": false}"""
_HISTORY_MESSAGE_CHARS = 600
_BACKGROUND_SHARE = 0.2  # Of the chat model's input, for the conversation, and again for the asker's facts.


@dataclass(frozen=True)
class Citation:
    path: str
    start_line: int
    end_line: int
    source: str | None


@dataclass(frozen=True)
class Answer:
    answered: bool
    answer: str | None
    citations: tuple[Citation, ...]
    handoff: str | None
    """The note in which the question, or the part that was not answered, waits for a person."""
    mode: str
    warnings: tuple[str, ...]
    relevance: float = 0.0
    """Of the best passage, to compare with `thresholds.ask`."""
    reason: str = ANSWERED
    reranked: bool = False
    """Whether the cross-encoder reranked the passages."""


class Message(NamedTuple):
    """What a customer has just written."""

    text: str
    history: Sequence[tuple[str, str]]
    """The role and the text of each earlier message, oldest first. The customer's role is `user`."""
    person: str | None
    conversation: str | None


class _Verdict(NamedTuple):
    reason: str
    text: str | None = None
    citations: Sequence[Citation] = ()
    unanswered: Sequence[Question] = ()
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Instructions:
    """A site's `_instructions.md`. Its text is for the chat model, and its properties replace these phrases."""

    text: str = ""
    greeting: str = "Hello! How can I help?"
    thanks: str = "Glad to help. Ask me any time."
    unanswered: str = "I don't have an answer to that, so I have passed your question to our team."
    partly_answered: str = "I have passed your other question to our team."
    handover: str = "I have passed this conversation to our team. A person will answer you here."


class _Background(NamedTuple):
    """What the model is told besides the question and the passages."""

    instructions: str
    now: str
    conversation: Sequence[tuple[str, str]]
    """The role and the text of each earlier message, oldest first."""
    facts: Sequence[str]


class _ModelAnswer(NamedTuple):
    text: str | None
    """None if the model declines."""
    cited: list[Passage]
    is_partial: bool
    wants_human: bool


class Answerer:
    """Answers one message from one site's pages and published answers, and from nothing else."""

    def __init__(self, workspace: Workspace, of_caller: Workspace, folder: str, scorer: RelevanceScorer) -> None:
        self._workspace = workspace
        self._of_caller = of_caller
        self._scorer = scorer
        self._threshold = workspace.settings.thresholds.ask
        self.instructions = _read_instructions(workspace.tree, folder)

    def answer(self, message: Message) -> tuple[Answer, Unanswered | None]:
        """The answer, and what the caller must hand to a person."""
        if is_greeting(message.text) and not self._scorer.names_a_note(message.text):
            return Answer(False, None, (), None, "none", (), reason=GREETING), None
        if asks_for_human(message.text, self._scorer):
            return Answer(False, None, (), None, "none", (), reason=HUMAN), Unanswered(message.text, may_join=False)
        judge = Judge(self._workspace, self._scorer)
        before = [text for role, text in message.history if role == "user"]
        found = {question: judge.find(question) for question in questions_in(message.text, before)}
        chat = open_chat(self._workspace.machine.chat)
        verdict = self._by_model(chat, message, found) if chat else self._by_relevance(found)
        answer = Answer(
            answered=verdict.text is not None,
            answer=verdict.text,
            citations=tuple(verdict.citations),
            handoff=None,
            mode=judge.mode,
            warnings=tuple(dict.fromkeys((*judge.warnings, *verdict.warnings))),
            relevance=round(max((best[0].relevance for best in found.values() if best), default=0.0), 3),
            reason=OUTDATED if verdict.reason == NOT_FOUND and judge.has_withheld else verdict.reason,
            reranked=judge.has_reranked,
        )
        if not verdict.unanswered:
            return answer, None
        first = verdict.unanswered[0]
        is_whole = len(verdict.unanswered) == len(found)
        text = message.text if is_whole else " ".join(question.text for question in verdict.unanswered)
        nearest = dict.fromkeys(finding.passage.path for finding in found[first])
        rest = Unanswered(text, list(nearest)[:_MOST_CITATIONS], first.earlier if first.is_follow_up else "")
        return answer, rest._replace(may_join=False) if verdict.reason == HUMAN else rest

    def _by_relevance(self, found: dict[Question, list[Finding]]) -> _Verdict:
        """Each question whose best passage is relevant enough gets the part of it that answers."""
        answered = [question for question, best in found.items() if best and best[0].relevance >= self._threshold]
        unanswered = [question for question in found if question not in answered]
        excerpts = [each for question in answered for each in answer_from(found[question])]
        if not excerpts:
            return _Verdict(NOT_FOUND, unanswered=unanswered)
        beside = [
            excerpt(finding)
            for question in answered
            for finding in found[question][1:]
            if finding.relevance >= self._threshold - _CITATION_TOLERANCE
        ]
        text = "\n\n".join(dict.fromkeys(each.text for each in excerpts))
        return _Verdict(PARTLY if unanswered else ANSWERED, text, _one_for_each_page([*excerpts, *beside]), unanswered)

    def _by_model(self, chat: Chat, message: Message, found: dict[Question, list[Finding]]) -> _Verdict:
        """The model judges, so it gets every passage that was found, however relevant."""
        passages = list(dict.fromkeys(finding.passage for finding in round_robin(found.values())))
        if not passages:
            return self._by_relevance(found)
        try:
            written = _ask_model(chat, message.text, passages, self._background(message))
        except ModelUnavailable as error:
            if not self._workspace.machine.chat.fallback:
                warning = f"the question is handed to a person, since the chat model failed: {error}"
                return _Verdict(CHAT_FAILED, unanswered=list(found), warnings=[warning])
            warning = f"the best passage decided, since the chat model failed: {error}"
            return self._by_relevance(found)._replace(warnings=[warning])
        if written.text is None:
            return _Verdict(HUMAN if written.wants_human else DECLINED, unanswered=list(found))
        citations = _one_for_each_page(map(Excerpt.whole, written.cited))
        if written.is_partial:
            return _Verdict(PARTLY, written.text, citations, list(found))
        return _Verdict(ANSWERED, written.text, citations)

    def _background(self, message: Message) -> _Background:
        """A caller who is confined to the site cannot read the asker's facts, so neither can the model."""
        facts: list[str] = []
        if message.person and self._of_caller.tree.allows_person(message.person):
            lines = FactLines.of(ServedEntries.of_person(self._of_caller, message.person))
            facts = [*lines.pinned, *lines.preferences, *reversed(lines.others.values())]
        return _Background(self.instructions.text, self._workspace.clock.in_words(), message.history, facts)


def _one_for_each_page(excerpts: Iterable[Excerpt]) -> list[Citation]:
    first: dict[str, Citation] = {}
    for each in excerpts:
        first.setdefault(each.passage.path, Citation(each.passage.path, *each.lines, each.passage.source))
    return list(first.values())[:_MOST_CITATIONS]


def _read_instructions(tree: Tree, folder: str) -> Instructions:
    """A crawled page of that name is somebody else's text, and instructs nobody."""
    for note in Reader(tree).each([f"{folder}/{INSTRUCTIONS_NOTE}"]):
        if not note.value("ingested"):
            phrases = {field.name: value for field in fields(Instructions) if (value := note.value(field.name))}
            return Instructions(**phrases | {"text": note.without_comments().body.strip()})
    return Instructions()


def _ask_model(chat: Chat, question: str, passages: Sequence[Passage], background: _Background) -> _ModelAnswer:
    """`passages` are best first, and are given while they fit. Raises ModelUnavailable."""
    of_person = int(chat.input_chars * _BACKGROUND_SHARE)
    said = [f"{role}: {shortened(text, _HISTORY_MESSAGE_CHARS)}" for role, text in background.conversation]
    conversation, facts = _fitting(said[::-1], of_person)[::-1], _fitting(background.facts, of_person)
    room = chat.input_chars - sum(map(len, (question, *conversation, *facts)))
    texts = _fitting([_shown(passage) for passage in passages], room)
    material = {
        "now": background.now,
        "facts": facts,
        "conversation": conversation,
        "question": question,
        "passages": [{"n": number, "text": text} for number, text in enumerate(texts, 1)],
    }
    own = f"\nThe business adds:\n{background.instructions}" if background.instructions else ""
    reply = chat.reply_object(_CHAT_TASK + own, material)
    text, cited, wants_human = reply.get("answer", False), reply.get("passages"), reply.get("human") is True
    if wants_human or text is None or (isinstance(text, str) and text.strip() in ("", "null")):
        return _ModelAnswer(None, [], False, wants_human)
    by_number = {str(number): passage for number, passage in enumerate(passages[: len(texts)], 1)}
    numbers = [str(number) for number in cited] if isinstance(cited, list) else []
    if not isinstance(text, str) or not numbers or not set(numbers) <= by_number.keys():
        raise bad_reply("had no answer with its passages")
    return _ModelAnswer(text.strip(), [by_number[number] for number in numbers], reply.get("rest") is True, False)


def _shown(passage: Passage) -> str:
    """A published answer's heading is another customer's question, which the model must not be able to repeat."""
    if passage.kind == kinds.HANDOFF.name:
        return passage.body
    return f"{passage.heading or passage.title}\n{passage.header}{passage.body}".strip()


def _fitting(texts: Sequence[str], room: int) -> list[str]:
    """The first texts that fit, and the very first in any case."""
    return list(pack(texts, max(room, len(texts[0])), margin=0, gapless=True).values()) if texts else []
