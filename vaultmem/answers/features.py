"""The features by which a passage is judged as the answer to a question, and their weights.

Some come from wording: whether it names the question's subject, or holds the address or price that is asked for.
"""

import math
import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from vaultmem.base.names import fold
from vaultmem.index.keywords import Forms
from vaultmem.index.terms import WORD, matching_words, phrase_terms, terms
from vaultmem.search.forms import TYPO
from vaultmem.search.query import parse_query

CLOCK_TIME = re.compile(r"(?i)\b\d{1,2}(?:[:h]\d\d|(?:\.\d\d)? ?[ap]m)\b")
_PRICE = re.compile(r"[$£€¥₹] ?\d|\d ?(?:[$£€¥₹]|(?:USD|EUR|GBP|CHF|kr|zł|euros?)\b)")
_ASKS_PRICE = re.compile(
    r"(?i)\b(?:how much|costs?|prices?|charge|fees?|cu[aá]nto|precio|combien|prix|kostet|preis|quanto|preço|prezzo)\b"
)
_STREET = (
    r"\b\d{1,5}[a-z]?,? (?:(?:[A-Z][\w'.]+ ){1,3}(?:Street|St|Road|Rd|Lane|Avenue|Ave|Way|Drive|Square|Blvd)|rue)\b"
    r"|\b(?:Calle|Avenida|Rua|Via|Plaza) [\w ]{2,30},? \d|\w(?i:stra(?:ß|ss)e|weg|platz) \d"
    r"|\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b|, [A-Z]{2} \d{5}\b"
)
_PHONE = r"(?<![\w.,/-])(?:\+\d|\(?0\d|\(\d{3}\))[\d ().-]{6,16}\d\b|\b\d{3}[.-]\d{3}[.-]\d{4}\b"
_FILLER_WORDS = frozenset(
    """what where which s is are can could do does i you your the a an to me give send tell have get please on at of
    exactly full shop store office contact cual es su tu la el de quelle quel est votre wie ist ihre""".split()  # noqa: SIM905
)
_DAYS = {day[:3]: day for day in ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")}
_SHORT_DAY = re.compile(r"\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:s|rs?)?\b(?=\.? ?(?:[-–—:,&]|to\b|\d|$))")

_ASKING_WORDS = frozenset(
    terms(
        """much many long please hi hello hey thanks want need like know tell get got take sell offer have available
        ok okay also just some possible there cost price charge fee quiero necesito saber cuesta precio hola gracias"""
    )
)
"""Customers ask with these, and pages seldom answer with them."""
_HYPHENATED = re.compile(r"\b\w++(?:-\w++)+")
_SHORTEST_TYPO = 5  # Letters. A shorter word is one typo away from too many others.
_TYPO_SIMILARITY = 0.8  # As difflib's ratio: one letter in five may differ.

_LONGEST_QUESTION_WORDS = 40
_UNRELATED_LOGIT = -5.0
"""Below this logit, the cross-encoder's scores say more about a question's wording than about the answer."""
_TROUBLE = re.compile(
    r"(?i)\b(?:not|no|never|cannot|nunca|nicht|kein\w*|pas|não|non|my|mine|mis?|mein\w*|mon|mes|meu|minha|mio|mia)\b"
    r"|n['’]t\b"
)
_ASKS_IN_GENERAL = re.compile(
    r"(?i)\b(?:can|could|may|do|does|how|would|will|should|is there|are there"
    r"|puedo|puede|cómo|kann|darf|wie|puis|peux|comment|posso)\b"
)


class _Detail(NamedTuple):
    name: str
    shape: re.Pattern[str]
    asked_as: re.Pattern[str]


_DETAILS = (
    _Detail(
        "Our address",
        re.compile(_STREET),
        re.compile(
            r"address|post ?code|zip code|location|where are you(?: located| based)?|direccion|donde estan|adresse"
        ),
    ),
    _Detail(
        "Our phone number",
        re.compile(_PHONE),
        re.compile(
            r"(?:tele)?phone(?: number| no)?|number(?: to (?:call|ring))?|(?:numero de )?telefono|telefonnummer"
        ),
    ),
    _Detail(
        "Our email address", re.compile(r"\w@[\w-]+\.\w"), re.compile(r"e ?mail(?: address)?|correo(?: electronico)?")
    ),
)


def with_detail_labels(text: str) -> str:
    """For the models: the text with its weekdays in full, after a label for each contact detail that it holds.

    Customers ask for an "address", and "7 Canal Wharf, Leeds" never says that word.
    """
    names = [detail.name for detail in _DETAILS if detail.shape.search(text)]
    text = _SHORT_DAY.sub(lambda day: _DAYS[day[1]], text)
    return f"{', '.join(names)}: {text}" if names else text


def gives_price(question: str, text: str) -> bool:
    return bool(_ASKS_PRICE.search(question) and _PRICE.search(text))


def gives_detail(question: str, text: str) -> bool:
    """Whether a question asks for nothing but the business's address, phone or email, and the text holds that."""
    words = " ".join(re.findall(r"[^\W_]+", fold(question)))
    for detail in _DETAILS:
        rest, count = detail.asked_as.subn(" ", words)
        if count and _FILLER_WORDS.issuperset(rest.split()) and detail.shape.search(text):
            return True
    return False


def named_share(question: str, text: str) -> float:
    """The share of the question's subject words that the text holds. 0 if the question has none."""
    subject = subject_of(question)
    if not subject:
        return 0.0
    held = {*terms(text), *terms(" ".join(word.replace("-", "") for word in _HYPHENATED.findall(text)))}
    return sum(_is_among(term, held) for term in subject) / len(subject)


@lru_cache(maxsize=64)
def subject_of(question: str) -> tuple[str, ...]:
    query = parse_query(question[-1000:])
    return tuple(term for term in query.terms if term not in _ASKING_WORDS) if query.words or query.identifiers else ()


def with_typos_corrected(question: str, forms: Forms, found: str) -> str:
    """The question with each typo that the search has corrected spelt as in the text `found`. The models need that."""

    def corrected(word: re.Match[str]) -> str:
        of_word = forms.get(next(iter(phrase_terms(word[0])), ""), {})
        meant = frozenset(form for form, weight in of_word.items() if weight == TYPO)
        return next(iter(matching_words(found, meant)), word[0]) if meant else word[0]

    return WORD.sub(corrected, question)


def _is_among(term: str, held: set[str]) -> bool:
    if term in held:
        return True
    near = (other for other in held if len(term) >= _SHORTEST_TYPO and other[:2] == term[:2])
    return any(SequenceMatcher(None, term, other).ratio() >= _TYPO_SIMILARITY for other in near)


class Features(NamedTuple):
    """The inputs of a logistic model, whose output is a passage's relevance."""

    rerank_logit: float
    """The cross-encoder's logit, less that of an unrelated passage. 0 for a passage that was not reranked."""
    closeness: float
    """Of the passage's closest sentence or row."""
    margin: float
    """Its score, less that of the next pages. What matches many pages alike is answered by none."""
    missing_words: float
    """The logarithm of 1 + how many of the question's subject words the passage lacks."""
    question_length: float
    """The logarithm of its number of words. A long question may lack more."""
    own_trouble: float
    """1 if the customer reports a problem of their own, which a page seldom settles."""
    intercept: float = 1.0

    @property
    def log_odds(self) -> float:
        return sum(weight * value for weight, value in zip(WEIGHTS, self, strict=True))


WEIGHTS = Features(
    rerank_logit=0.25,
    closeness=4.06,
    margin=3.69,
    missing_words=-0.94,
    question_length=0.66,
    own_trouble=-1.81,
    intercept=-4.27,
)
"""As scripts/benchmarks/fit.py prints them for `ask`. It fits them on the sets sites, helpdesk, shop and support."""


def features_of(asked: str, passage: str, logit: float | None, closeness: float, margin: float) -> Features:
    missing = len(subject_of(asked)) * (1 - named_share(asked, passage))
    return Features(
        rerank_logit=0.0 if logit is None else max(logit - _UNRELATED_LOGIT, 0.0),
        closeness=closeness,
        margin=margin,
        missing_words=math.log1p(missing),
        question_length=math.log(min(len(phrase_terms(asked)), _LONGEST_QUESTION_WORDS) or 1),
        own_trouble=bool(_TROUBLE.search(asked)) and not _ASKS_IN_GENERAL.search(asked),
    )
