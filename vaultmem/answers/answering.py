"""Deciding what a customer is told, by the reader or by the chat model, and what goes to a person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vaultmem.answers.chatting import Background, ask_model
from vaultmem.answers.instructions import Instructions
from vaultmem.answers.intents import asks_for_human, follows_on_health, is_about_own_health, is_request
from vaultmem.answers.judging import Finding, Judge
from vaultmem.answers.languages import language_of
from vaultmem.answers.pieces import headings_of, title_of
from vaultmem.answers.questions import Question, is_small_talk, questions_in, spelt_out, without_courtesies
from vaultmem.answers.statements import Excerpt
from vaultmem.base import kinds
from vaultmem.base.errors import ModelUnavailable
from vaultmem.entries.store import ServedEntries
from vaultmem.handoffs.inbox import Page
from vaultmem.handoffs.writer import Unanswered
from vaultmem.index.passage import Passage
from vaultmem.ingest.pages import is_url
from vaultmem.models.chat import Chat, open_chat
from vaultmem.models.reader import Reader, ready_reader
from vaultmem.prompts.budget import round_robin
from vaultmem.prompts.person import FactLines
from vaultmem.search.scorer import RelevanceScorer
from vaultmem.writing.workspace import Workspace

ANSWERED, PARTLY, GREETING, HUMAN = "answered", "partly_answered", "greeting", "asked_for_human"
NOT_FOUND, OUTDATED, DECLINED, CHAT_FAILED = "not_found", "outdated", "chat_declined", "chat_failed"
STAFF, ASKED_BACK = "needs_staff", "asked_back"
"""The reasons. docs/sites.md explains each."""

_MOST_PAGES = 3
_MOST_QUESTIONS = 4  # Of one message. Further ones are handed off unread.


@dataclass(frozen=True)
class Citation:
    path: str
    start_line: int
    end_line: int
    source: str | None
    title: str = ""
    """A published answer has none: it would be another customer's question."""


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
    """Of the best statement, to compare with `thresholds.ask`."""
    reason: str = ANSWERED
    reranked: bool = False
    """Whether the reader judged."""
    pages: tuple[Page, ...] = ()
    """Those that may help with what was not answered, best first."""


class Message(NamedTuple):
    """What a customer has just written."""

    text: str
    history: Sequence[tuple[str, str]]
    """The role and the text of each earlier message, oldest first. The customer's role is `user`."""
    person: str | None
    conversation: str | None
    site_language: str = "en"

    @property
    def before(self) -> list[str]:
        return [text for role, text in self.history if role == "user"]

    @property
    def follows_a_question(self) -> bool:
        """Then "yes" or "no" is no small talk, but a reply."""
        return any(role != "user" and text.endswith("?") for role, text in self.history[-1:])

    @property
    def language(self) -> str:
        return language_of(*map(spelt_out, [self.text, *reversed(self.before)]), default=self.site_language)


class _Verdict(NamedTuple):
    reason: str
    found: dict[Question, Finding]
    text: str | None = None
    cited: Sequence[Excerpt] = ()
    unanswered: Sequence[Question] = ()
    is_read: bool = False


class Answerer:
    """Answers one message from one site's pages and published answers, and from nothing else."""

    def __init__(self, workspace: Workspace, of_caller: Workspace, folder: str, scorer: RelevanceScorer) -> None:
        self._workspace = workspace
        self._of_caller = of_caller
        self._scorer = scorer
        self._judge = Judge(workspace, scorer)
        self.instructions = Instructions(workspace.tree, folder)

    def answer(self, message: Message) -> tuple[Answer, Unanswered | None]:
        """The answer, and what the caller must hand to a person."""
        is_talk = is_small_talk(message.text) and not self._scorer.names_a_note(message.text)
        questions = questions_in(message.text, message.language, message.before)
        chat = open_chat(self._workspace.machine.chat)
        if is_talk and not (chat and message.follows_a_question):
            return Answer(False, None, (), None, "none", (), reason=GREETING), None
        verdict = self._by_model(chat, message, questions) if chat else self._by_reader(message, questions)
        if is_talk and verdict.reason in (DECLINED, CHAT_FAILED, NOT_FOUND):
            verdict = _Verdict(GREETING, {})
        pages = _pages(round_robin(verdict.found.get(each, Finding()).passages for each in verdict.unanswered))
        answer = Answer(
            answered=bool(verdict.cited),
            answer=verdict.text,
            citations=_citations(verdict.cited),
            handoff=None,
            mode=self._judge.mode,
            warnings=tuple(dict.fromkeys(self._judge.warnings)),
            relevance=round(max((finding.relevance for finding in verdict.found.values()), default=0.0), 3),
            reason=OUTDATED if verdict.reason == NOT_FOUND and self._judge.has_withheld else verdict.reason,
            reranked=verdict.is_read,
            pages=pages,
        )
        if not verdict.unanswered:
            return answer, None
        first = verdict.unanswered[0]
        is_whole = len(verdict.unanswered) == len(questions)
        text = message.text if is_whole else " ".join(question.text for question in verdict.unanswered)
        earlier = first.earlier if first.is_follow_up else ""
        return answer, Unanswered(text, [page.path for page in pages], earlier, may_join=verdict.reason != HUMAN)

    def _by_reader(self, message: Message, questions: list[Question]) -> _Verdict:
        """Each question gets the statement that answers it, unless it is a matter for staff."""
        if asks_for_human(without_courtesies(message.text), self._scorer):
            return _Verdict(HUMAN, {}, unanswered=questions)
        try:
            reader = ready_reader(self._workspace.machine.reader)
            found, for_staff = self._found(message, questions, reader)
        except ModelUnavailable as error:
            self._judge.warnings.append(f"pages are offered but not quoted, since the reader did not run: {error}")
            reader = None
            found, for_staff = self._found(message, questions, None)
        excerpts = {question: each.excerpt for question, each in found.items() if each.excerpt}
        unanswered = [question for question in questions if question not in excerpts]
        if not excerpts:
            return _Verdict(STAFF if for_staff else NOT_FOUND, found, None, (), unanswered, bool(reader))
        text = "\n\n".join(dict.fromkeys(self._quoted(each, message.language) for each in excerpts.values()))
        return _Verdict(PARTLY if unanswered else ANSWERED, found, text, [*excerpts.values()], unanswered, bool(reader))

    def _found(
        self, message: Message, questions: list[Question], reader: Reader | None
    ) -> tuple[dict[Question, Finding], list[Question]]:
        """What was found, and the questions that are for staff. No page is read for those."""
        is_on_health = is_about_own_health(message.text, message.language, reader)
        for_staff = [each for each in questions if is_on_health or follows_on_health(each) or is_request(each)]
        read = questions[:_MOST_QUESTIONS]
        return {each: self._judge.find(each, None if each in for_staff else reader) for each in read}, for_staff

    def _quoted(self, excerpt: Excerpt, language: str) -> str:
        """Under its page's name and its heading. A published answer is given as its author wrote it."""
        passage = excerpt.passage
        if passage.kind == kinds.HANDOFF.name:
            return excerpt.text
        opening = self.instructions.phrase("quotation", language).replace("{page}", title_of(passage))
        heading = [each for each in headings_of(passage)[-1:] if each != title_of(passage)]
        return "\n".join([opening, *heading, excerpt.text])

    def _by_model(self, chat: Chat, message: Message, questions: list[Question]) -> _Verdict:
        """The model judges, so it gets every passage that was found. It cannot answer what is plainly for staff."""
        found, for_staff = self._found(message, questions, None)
        passages = list(dict.fromkeys(round_robin(finding.passages for finding in found.values())))
        try:
            written = ask_model(chat, message.text, passages, self._background(message))
        except ModelUnavailable as error:
            if self._workspace.machine.chat.fallback:
                self._judge.warnings.append(f"the reader decided, since the chat model failed: {error}")
                return self._by_reader(message, questions)
            self._judge.warnings.append(f"the question is handed to a person, since the chat model failed: {error}")
            wants_human = asks_for_human(without_courtesies(message.text), self._scorer)
            return _Verdict(HUMAN if wants_human else CHAT_FAILED, found, unanswered=questions)
        if written.text is None or for_staff == questions:
            reason = HUMAN if written.wants_human else STAFF if written.needs_staff or for_staff else DECLINED
            return _Verdict(reason, found, unanswered=questions)
        if not written.cited:
            return _Verdict(ASKED_BACK, found, written.text)
        cited = [Excerpt.whole(passage) for passage in written.cited]
        if written.is_partial or for_staff:
            return _Verdict(PARTLY, found, written.text, cited, questions)
        return _Verdict(ANSWERED, found, written.text, cited)

    def _background(self, message: Message) -> Background:
        """A caller who is confined to the site cannot read the asker's facts, so neither can the model."""
        facts: list[str] = []
        if message.person and self._of_caller.tree.allows_person(message.person):
            lines = FactLines.of(ServedEntries.of_person(self._of_caller, message.person))
            facts = [*lines.pinned, *lines.preferences, *reversed(lines.others.values())]
        return Background(self.instructions.for_model, self._workspace.clock.in_words(), message.history, facts)


def _citations(excerpts: Iterable[Excerpt]) -> tuple[Citation, ...]:
    first: dict[str, Citation] = {}
    for each in excerpts:
        passage = each.passage
        title = "" if passage.kind == kinds.HANDOFF.name else title_of(passage)
        first.setdefault(passage.path, Citation(passage.path, *each.lines, passage.source, title))
    return tuple(first.values())


def _pages(passages: Iterable[Passage]) -> tuple[Page, ...]:
    """A published answer is no page that a customer could open."""
    first: dict[str, Page] = {}
    for each in passages:
        if each.kind != kinds.HANDOFF.name and each.path not in first and len(first) < _MOST_PAGES:
            first[each.path] = Page(title_of(each), each.path, each.source if is_url(each.source or "") else None)
    return tuple(first.values())
