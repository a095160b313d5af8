"""Whether a statement answers the very question. Plain checks come first, and the reader judges what passes them."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from vaultmem.answers.languages import ANY_FUNCTION_WORDS, plain, says, without
from vaultmem.answers.questions import AND, Subject, has_digit
from vaultmem.answers.statements import Statement
from vaultmem.index.terms import WORD
from vaultmem.models.reader import Reader

_CURRENCY = r"(?:[$£€¥₹₩₪₺₽]|\b(?:USD|EUR|GBP|CHF|MXN|ARS|COP|CLP|BRL|Rs|kr|zł|euros?|pesos|soles|reais|dollars)\b)"
_PRICE = re.compile(rf"{_CURRENCY}\.? ?\d[\d.,]*|(?<![\d.,])\d[\d.,]*+ ?{_CURRENCY}")
_CLOCK = r"\b\d{1,2}(?:[:.h]\d\d ?(?:[ap]m|h)?| ?(?:[ap]m|h|Uhr))"
_DETAILS = {
    "hours": re.compile(rf"{_CLOCK} ?(?:[-–—]|\w{{1,5}}(?: las| às)?) ?{_CLOCK}"),
    "address": re.compile(
        r"\b\d{1,5}[a-z]?,? (?:(?:[A-Z][\w'.]+ ){1,3}(?:Street|St|Road|Rd|Lane|Avenue|Ave|Way|Drive|Square|Blvd)|rue)\b"
        r"|\b(?i:calle|avenida|rua|plaza) [\w ]{2,30},? \d|\w(?i:stra(?:ß|ss)e|weg|platz) \d"
        r"|\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b|, [A-Z]{2} \d{5}\b"
    ),
    "phone": re.compile(r"(?<![\w.,/-])(?:\+\d|\(?0\d|\(\d{2,3}\))[\d ().-]{6,16}\d\b|\b(?:\d{3}[.-]){1,2}\d{4}\b"),
}
# Round numbers, set by hand on the benchmarks' tuning sets.
_LEAST_SCORES = (-math.inf, 0.35, 0.55)  # Of a statement that lacks no word, one, or more.
_LEAST_LEAD = 0.1  # In score, of a price that has no word of the question.
_SURE = 0.8  # The support that shows a swapped word to be a synonym.


def relevance(reader: Reader, asked: str, subject: Subject, statement: Statement, found: Sequence[Statement]) -> float:
    """From 0 to 1. `found` are all the statements that came near. Raises ModelUnavailable."""
    if gives_detail(asked, subject, statement):
        return 1.0
    missing = subject._replace(words=subject.missing_from(statement.in_context))
    if (
        lacks_number(missing)
        or lacks_figure(asked, statement)
        or lacks_a_part(asked, subject, missing)
        or names_rival(missing, found)
        or is_a_guess(asked, subject, missing, statement, found)
    ):
        return 0.0
    chance = max(support(reader, text, asked, is_complete=not missing.words) for text in readings_of(statement))
    is_bare = statement.is_published and missing.words  # A published "Yes" does not show what it was said of.
    if chance < _SURE and (is_bare or swaps_a_word(asked, missing, statement)):
        return 0.0
    if missing.words:
        chance *= mention(reader, statement.for_model, subject)
    return chance if missing == subject else math.sqrt(chance)  # With no word in common, the reader must be surer.


def gives_detail(asked: str, subject: Subject, statement: Statement) -> bool:
    """Whether hours, an address or a phone number are asked for, and given for all that the question names.

    The models know these badly: "7 Canal Street" never says "address", and "closing" seems to contradict "opening".
    """
    names_a_day = bool(subject.held_by(without("hours", asked)))
    for kind, shape in _DETAILS.items():
        is_shut = kind == "hours" and names_a_day and says("shut", statement.piece.text)
        if says(kind, asked) and (is_shut or shape.search(statement.piece.text)):
            is_of_kind = kind != "hours" or is_shut or says(kind, statement.in_context)  # A class has its hours too.
            if is_of_kind and subject.held_by(without(kind, asked)) <= subject.held_by(statement.in_context):
                return True
    return False


def is_a_guess(
    asked: str, subject: Subject, missing: Subject, statement: Statement, found: Sequence[Statement]
) -> bool:
    """The reader errs on a text that is far from the question, and takes any price for the answer to "how much"."""
    if missing == subject and says("price", asked):
        others = (each.score for each in found if each.passage != statement.passage)
        return statement.score - max(others, default=0.0) < _LEAST_LEAD
    return not subject.words or statement.score < _LEAST_SCORES[min(len(missing.words), 2)]


def lacks_number(missing: Subject) -> bool:
    """Another size, model or age, or a day such as "today", of which no page knows."""
    return any(has_digit(word) or says("day", word) for word in missing.words)


def lacks_figure(asked: str, statement: Statement) -> bool:
    """A price is asked for and not given, or a time or an amount is asked for of a row in a price list."""
    if says("price", asked):
        return not gives_price(statement)
    *before, after = _PRICE.split(statement.piece.text)
    is_in_price_list = statement.piece.kind != "sentence" and bool(before) and not after
    return says("amount", asked) and is_in_price_list and not has_digit("".join(before))


def lacks_a_part(asked: str, subject: Subject, missing: Subject) -> bool:
    """Two things are asked about, and it has no word of one of them."""
    parts = [subject.held_by(part) for part in re.split(rf"(?i) {AND} ", asked)]
    return len(parts) > 1 and any(part and part <= set(missing.words) for part in parts)


def gives_price(statement: Statement) -> bool:
    """In a row, the currency may be in the column's name or be left unsaid."""
    text = statement.piece.for_model
    return bool(_PRICE.search(text)) or says("free", text) or (says("price", text) and has_digit(text))


def names_rival(missing: Subject, found: Sequence[Statement]) -> bool:
    """Whether a word that the statement lacks is the site's own name for something else, or two are said of that."""
    return any(missing.held_by(each.label) or len(missing.held_by(each.in_context)) > 1 for each in found)


def swaps_a_word(asked: str, missing: Subject, statement: Statement) -> bool:
    """Whether it has another word in the place of one that it lacks, as "wool lined" has for "silk lined"."""
    own, theirs = (WORD.findall(plain(without("of", text))) for text in (asked, statement.piece.text))
    lacked, unimportant = set(map(plain, missing.words)), ANY_FUNCTION_WORDS.union(own)
    for step in (1, -1):
        anchors = {beside for word, beside in pairwise(own[::step]) if word in lacked} - ANY_FUNCTION_WORDS
        if any(beside in anchors and word not in unimportant for word, beside in pairwise(theirs[::step])):
            return True
    return False


def readings_of(statement: Statement) -> set[str]:
    """A denial is also read without its "not", since "We do not deliver" answers "Do you deliver?"."""
    return {statement.for_model, without("negation", statement.for_model)}


def support(reader: Reader, text: str, asked: str, *, is_complete: bool) -> float:
    """The chance that the text entails the question. `is_complete` says that it has all of the question's words."""
    (verdict,) = reader.verdicts([(text, asked)])
    asks_no_property = says("price", asked) or says("manner", asked) or not says("asks_what", asked)
    return 1 - verdict.contradiction if is_complete and asks_no_property else verdict.entailment


def mention(reader: Reader, text: str, subject: Subject) -> float:
    """The chance that the text speaks of the question's whole subject, in other words."""
    (verdict,) = reader.verdicts([(text, f"The text mentions {' '.join(subject.words).lower()}.")])
    return verdict.entailment
