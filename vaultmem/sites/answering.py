"""Deciding what a customer is told, and what must go to a person. Nothing here writes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from vaultmem.base.errors import ModelUnavailable
from vaultmem.entries.store import ServedEntries
from vaultmem.models.chat import Chat, open_chat
from vaultmem.prompts.fact_lines import FactLines
from vaultmem.search.scorer import RelevanceScorer
from vaultmem.search.small_talk import is_greeting
from vaultmem.sites.composing import Background, write_answer
from vaultmem.sites.excerpts import Excerpt, answer_from, excerpt
from vaultmem.sites.handing import Unanswered
from vaultmem.sites.humans import asks_for_human
from vaultmem.sites.instructions import read_instructions
from vaultmem.sites.judging import Finding, Judge
from vaultmem.sites.questions import Question, questions_in
from vaultmem.writing.workspace import Workspace

ANSWERED, PARTLY, GREETING, HUMAN = "answered", "partly_answered", "greeting", "asked_for_human"
NOT_FOUND, OUTDATED, DECLINED, CHAT_FAILED = "not_found", "outdated", "chat_declined", "chat_failed"
"""The reasons. docs/sites.md explains each."""

_CITATIONS = 3
_LEEWAY = 0.2
"""Once one passage is sure, others this much less relevant are cited beside it."""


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
    """Whether the cross-encoder read the passages."""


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


class Answerer:
    """Answers one message from one site's pages and published answers, and from nothing else."""

    def __init__(self, workspace: Workspace, of_caller: Workspace, folder: str, scorer: RelevanceScorer) -> None:
        self._workspace = workspace
        self._of_caller = of_caller
        self._scorer = scorer
        self._threshold = workspace.settings.thresholds.ask
        self.instructions = read_instructions(workspace.tree, folder)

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
        rest = Unanswered(text, list(nearest)[:_CITATIONS], first.earlier if first.is_follow_up else "")
        return answer, rest._replace(may_join=False) if verdict.reason == HUMAN else rest

    def _by_relevance(self, found: dict[Question, list[Finding]]) -> _Verdict:
        """Each question whose best passage is relevant enough gets the part of it that answers."""
        answered = [question for question, best in found.items() if best and best[0].relevance >= self._threshold]
        unanswered = [question for question in found if question not in answered]
        excerpts = [each for question in answered for each in answer_from(found[question], question.text)]
        if not excerpts:
            return _Verdict(NOT_FOUND, unanswered=unanswered)
        beside = [
            excerpt(finding)
            for question in answered
            for finding in found[question][1:]
            if finding.relevance >= self._threshold - _LEEWAY
        ]
        text = "\n\n".join(dict.fromkeys(each.text for each in excerpts))
        return _Verdict(PARTLY if unanswered else ANSWERED, text, _one_a_page([*excerpts, *beside]), unanswered)

    def _by_model(self, chat: Chat, message: Message, found: dict[Question, list[Finding]]) -> _Verdict:
        """The model judges, so it gets every passage that was found, however relevant."""
        in_turn = (finding for turn in zip_longest(*found.values()) for finding in turn if finding)
        passages = list(dict.fromkeys(finding.passage for finding in in_turn))
        if not passages:
            return self._by_relevance(found)
        try:
            written = write_answer(chat, message.text, passages, self._background(message))
        except ModelUnavailable as error:
            if not self._workspace.machine.chat.fallback:
                warning = f"the question is handed to a person, since the chat model failed: {error}"
                return _Verdict(CHAT_FAILED, unanswered=list(found), warnings=[warning])
            warning = f"the best passage decided, since the chat model failed: {error}"
            return self._by_relevance(found)._replace(warnings=[warning])
        if written.text is None:
            return _Verdict(HUMAN if written.wants_human else DECLINED, unanswered=list(found))
        citations = _one_a_page(map(Excerpt.whole, written.cited))
        if written.is_partial:
            return _Verdict(PARTLY, written.text, citations, list(found))
        return _Verdict(ANSWERED, written.text, citations)

    def _background(self, message: Message) -> Background:
        """A caller who is confined to the site cannot read the asker's facts, so neither can the model."""
        facts: list[str] = []
        if message.person and self._of_caller.tree.allows_person(message.person):
            lines = FactLines.of(ServedEntries.of_person(self._of_caller, message.person))
            facts = [*lines.pinned, *lines.preferences, *reversed(lines.others.values())]
        return Background(self.instructions.text, self._workspace.clock.in_words(), message.history, facts)


def _one_a_page(excerpts: Iterable[Excerpt]) -> list[Citation]:
    first: dict[str, Citation] = {}
    for each in excerpts:
        first.setdefault(each.passage.path, Citation(each.passage.path, *each.lines, each.passage.source))
    return list(first.values())[:_CITATIONS]
