"""Whether a newer page speaks of a published answer's question in other words. Shared words are published.py's."""

from collections.abc import Sequence
from contextlib import suppress

from vaultmem.answers.checks import mention
from vaultmem.answers.languages import language_of, says
from vaultmem.answers.questions import Subject, spelt_out, subject_of, without_courtesies
from vaultmem.answers.statements import Statement, statements_of
from vaultmem.base import kinds
from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.settings.schema import ReaderSettings
from vaultmem.entries.handoff import HandoffNote
from vaultmem.handoffs.published import unseen_pages
from vaultmem.index.terms import WORD
from vaultmem.models.reader import ready_reader
from vaultmem.notes.similarity import subject_words
from vaultmem.notes.tree import Tree
from vaultmem.search.scorer import RelevanceScorer, ScoredHit

_MOST_PASSAGES = 3
_MOST_READ = 3  # Statements.
_ANSWER_CHARS = 100  # The reader takes only a short claim.
# Set by hand, on the cases in tests/handoffs/test_other_words.py and on the benchmarks' tuning sets.
_CLOSE = 0.45  # A statement this close to the question is on its subject.
_CLOSE_DENIAL = 0.38  # So is a denial this close.
_NEAR = 0.33  # One this close is, if the reader is sure.
_SURE = 0.9


def newer_page_on_subject(
    tree: Tree, known: HandoffNote, hits: Sequence[ScoredHit], scorer: RelevanceScorer, settings: ReaderSettings
) -> str | None:
    """Its path. It is looked for among some hits."""
    by_meaning = (hit.ranked.passage for hit in sorted(hits, key=lambda hit: -(hit.meaning or 0)))
    passages = [each for each in dict.fromkeys(by_meaning) if each.kind != kinds.HANDOFF.name]
    unseen = unseen_pages(tree, known, {each.path for each in passages})
    newer = [each for each in passages if each.path in unseen][:_MOST_PASSAGES]
    question = spelt_out(without_courtesies(known.question))
    statements = [statement for each in newer for statement in statements_of(each)]
    for closeness, statement in _closest(scorer, question, statements):
        is_close = closeness >= (_CLOSE_DENIAL if _is_denial(statement) else _CLOSE)
        if is_close or _is_read_as_on_subject(settings, question, known.answer, statement):
            return statement.passage.path
    return None


def _closest(scorer: RelevanceScorer, question: str, statements: list[Statement]) -> list[tuple[float, Statement]]:
    """The few that come near. Each is compared without the question's words too, or all that "we sell" would."""
    if not statements:
        return []
    own = subject_words(question)
    whole = [each.for_model for each in statements]
    rest = [WORD.sub(lambda word: "" if subject_words(word[0]) & own else word[0], text) for text in whole]
    scores = scorer.closeness(question, whole + rest)
    means = ((one + other) / 2 for one, other in zip(scores, scores[len(whole) :], strict=False))
    near = [pair for pair in zip(means, statements, strict=False) if pair[0] >= _NEAR]
    return sorted(near, key=lambda pair: -pair[0])[:_MOST_READ]


def _is_denial(statement: Statement) -> bool:
    return says("negation", statement.for_model) or says("ceased", statement.for_model)


def _is_read_as_on_subject(settings: ReaderSettings, question: str, answer: str, statement: Statement) -> bool:
    """Whether it mentions the subject, or denies the answer. To the reader, any other price contradicts a price."""
    text, claim = statement.for_model, f"{question} {answer[:_ANSWER_CHARS]}"
    with suppress(ModelUnavailable):  # A chat model may answer with no reader. Then closeness alone decides.
        reader = ready_reader(settings)
        if mention(reader, text, Subject(subject_of(question, language_of(question)), {})) >= _SURE:
            return True
        return _is_denial(statement) and reader.verdicts([(text, claim)])[0].contradiction >= _SURE
    return False
