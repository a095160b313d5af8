"""Finding the pages that may help with a question, and the statement that answers it, if one does.

A search proposes passages, meaning and words order their statements, and checks.py judges the first few.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

from vaultmem.answers.checks import gives_detail, gives_price, relevance
from vaultmem.answers.instructions import INSTRUCTIONS_NOTE
from vaultmem.answers.languages import says
from vaultmem.answers.outdating import newer_page_on_subject
from vaultmem.answers.questions import Question, Subject, spelt_out, subject_of, without_courtesies
from vaultmem.answers.statements import Excerpt, Statement, excerpt, statements_of
from vaultmem.base import kinds
from vaultmem.base.errors import VaultError
from vaultmem.entries.handoff import HandoffNote
from vaultmem.handoffs.published import mark_outdated, outdating_pages
from vaultmem.index.passage import Passage
from vaultmem.models.reader import Reader
from vaultmem.notes.reader import Reader as NoteReader
from vaultmem.notes.similarity import same_wording, subject_words
from vaultmem.prompts.budget import round_robin
from vaultmem.search.scorer import RelevanceScorer, ScoredHit
from vaultmem.writing.workspace import Workspace

"""Beside a site's pages. It is never given as an answer."""

_SEARCH_DEPTH = 20  # Passages.
_COMPARED_CHARS = 4000  # Of the passages whose statements are embedded.
_MOST_READ = 3  # Statements.
_SCORE_TOLERANCE = 0.06  # A statement that is further behind the best is not read.
_NEAR = 3  # Passages. A published answer that is withheld is named if it is among these.

# A statement's score is its closeness to the question, plus these. Round numbers, set by hand.
_SUBJECT_BONUS = 0.3  # If it has all of the question's words.
_PRICE_BONUS = 0.15  # If it has a price, and one is asked for.


class Finding(NamedTuple):
    passages: Sequence[Passage] = ()
    """Those that may help, best first."""
    excerpt: Excerpt | None = None
    """The answer, if there is one."""
    relevance: float = 0.0
    """Of the statement that came nearest to answering."""


class Judge:
    """Judges the questions of one message. `mode`, `warnings` and `has_withheld` then say how that went."""

    def __init__(self, workspace: Workspace, scorer: RelevanceScorer) -> None:
        self._workspace = workspace
        self._scorer = scorer
        self._threshold = workspace.settings.thresholds.ask
        self.mode = "none"
        self.warnings: list[str] = []
        self.has_withheld = False
        """Whether a published answer that came near was left out, since a page is newer."""

    def find(self, question: Question, reader: Reader | None) -> Finding:
        """Without a reader, only staff's answer to these very words is given. Raises ModelUnavailable."""
        alone = self._search(spelt_out(question.text))
        in_context = self._search(question.in_context) if question.earlier else []
        searches = [in_context, alone] if question.is_follow_up else [alone, in_context]
        passages = list(dict.fromkeys(hit.ranked.passage for hit in round_robin(searches)))
        found = self._read(reader, question, searches[0]) if reader else Finding()
        if reader and not found.excerpt and question.is_follow_up and question.may_stand_alone:
            found = self._read(reader, question._replace(earlier=""), alone)
        # A page that answers goes before a published answer, which staff wrote when no page did.
        if not found.excerpt or found.excerpt.passage.kind == kinds.HANDOFF.name:
            verbatim = (Finding((), Excerpt.whole(each), 1.0) for each in passages if _answers_verbatim(each, question))
            found = next(verbatim, found)
        # Comparing by meaning takes time, so it is done only for what may be given. A chat model may give any passage.
        given = [found.excerpt.passage] if reader and found.excerpt else [] if reader else passages
        outdated = [each for each in given if self._is_outdated_by_meaning(each, [*alone, *in_context])]
        if found.excerpt and found.excerpt.passage in outdated:
            found = Finding()
        return found._replace(passages=[each for each in passages if each not in outdated])

    def _is_outdated_by_meaning(self, passage: Passage, hits: list[ScoredHit]) -> bool:
        """Such a published answer is marked in its note, for staff to see."""
        if passage.kind != kinds.HANDOFF.name or self.mode == "keyword":
            return False
        tree, settings = self._workspace.tree, self._workspace.machine.reader
        for known in self._handoffs_at(passage):
            if page := newer_page_on_subject(tree, known, hits, self._scorer, settings):
                self._withhold(passage, page)
                with suppress(VaultError):  # The next question finds it again.
                    mark_outdated(self._workspace, known, page)
                return True
        return False

    def _search(self, text: str) -> list[ScoredHit]:
        results = self._scorer.score(text, [self._scorer.everything.servable()], _SEARCH_DEPTH)
        self.mode = results.mode
        self.warnings += results.warnings
        hits = results.lists[0]
        paths = [hit.ranked.passage.path for hit in hits]
        return [hit for hit in hits if self._may_answer(hit.ranked.passage, text, paths)]

    def _may_answer(self, passage: Passage, asked: str, found: list[str]) -> bool:
        if passage.kind != kinds.HANDOFF.name:
            return not passage.path.endswith(f"/{INSTRUCTIONS_NOTE}")
        tree = self._workspace.tree
        newer = [page for each in self._handoffs_at(passage) for page in outdating_pages(tree, each, found)]
        if newer and passage.path in found[:_NEAR] and subject_words(asked) & subject_words(passage.in_context):
            self._withhold(passage, newer[0])
        return not newer

    def _handoffs_at(self, passage: Passage) -> list[HandoffNote]:
        tree = self._workspace.tree
        return [HandoffNote(note, tree.layout) for note in NoteReader(tree).each([passage.path])]

    def _withhold(self, passage: Passage, page: str) -> None:
        self.has_withheld = True
        self.warnings.append(
            f"the published answer in {passage.path} is withheld, since {page} has changed or is new. "
            "Check it, and publish it again with `vaultmem handoff answer`."
        )

    def _ordered(self, hits: list[ScoredHit], asked: str, subject: Subject) -> list[Statement]:
        """The statements of many short passages or of a few long ones, since comparing costs by the character."""
        found: list[Statement] = []
        for hit in hits:
            if sum(len(each.piece.text) for each in found) < _COMPARED_CHARS:
                found += statements_of(hit.ranked.passage)
        closeness = self._scorer.closeness(asked, [each.for_model for each in found]) if self.mode != "keyword" else []
        asks_price = says("price", asked)

        def scored(statement: Statement, close: float) -> Statement:
            share = len(subject.held_by(statement.in_context)) / max(len(subject.words), 1)
            bonus = _SUBJECT_BONUS * share + _PRICE_BONUS * (asks_price and gives_price(statement))
            return replace(statement, score=close + bonus + gives_detail(asked, subject, statement))

        return sorted(map(scored, found, closeness or repeat(0.0)), key=lambda each: -each.score)

    def _read(self, reader: Reader, question: Question, hits: list[ScoredHit]) -> Finding:
        """The first statement that answers. A page's are read before a published answer's."""
        text = spelt_out(question.text)
        subject = Subject(subject_of(text, question.language), hits[0].forms if hits else {})
        found = self._ordered(hits, question.in_context if question.is_follow_up else text, subject)
        of_pages = [each for each in found if not each.is_published]
        first = [each for each in of_pages[:_MOST_READ] if each.score >= of_pages[0].score - _SCORE_TOLERANCE]
        highest = 0.0
        for statement in [*first, *(each for each in found[:1] if each.is_published)]:
            if question.is_follow_up and question.is_elliptical and subject.missing_from(statement.in_context):
                continue  # With the earlier words, the old answer always looks good.
            asked = _standing_alone(question, subject, statement) if question.is_follow_up else text
            whole = subject._replace(words=subject_of(asked, question.language))
            highest = max(highest, relevance(reader, asked, whole, statement, of_pages))
            if highest and highest >= self._threshold:
                return Finding((), excerpt(statement, found, whole), highest)
        return Finding(relevance=highest)


def _answers_verbatim(passage: Passage, question: Question) -> bool:
    """Whether it is a published answer to these very words. A follow-up is handed off with what it follows."""
    if passage.kind != kinds.HANDOFF.name:
        return False
    wordings = [f"{question.earlier} {question.text}"] + [question.text] * question.may_stand_alone
    published = spelt_out(without_courtesies(passage.heading))
    return any(same_wording(published, spelt_out(each.strip())) for each in wordings)


def _standing_alone(question: Question, subject: Subject, statement: Statement) -> str:
    """A follow-up with what it leaves unsaid, so that the statement must answer that too."""
    if not question.is_elliptical:
        return question.in_context
    # "And the large one?" repeats the last question. Its words replace the first ones that the statement lacks.
    last, new = spelt_out(question.earlier), " ".join(subject.words)
    earlier = subject._replace(words=subject_of(last, question.language))
    missing = earlier.missing_from(statement.in_context)
    if missing[1:] and missing == earlier.words and not says("price", last):
        missing.pop()  # It is what was asked of the thing, as in "is the small one waterproof".
    lacked = "|".join(map(re.escape, missing))
    replaced = lacked and re.search(rf"\b(?:{lacked})(?: (?:{lacked}))*\b", last)
    return last.replace(replaced[0], new, 1) if replaced else f"{last.rstrip('?')} {new}?"
