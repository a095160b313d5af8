"""Any text is a query. Only double quotes mean something."""

import re
from dataclasses import dataclass
from datetime import date

from vaultmem.base import limits
from vaultmem.base.dates import NamedPeriod, find_period
from vaultmem.base.encoding import without_surrogates
from vaultmem.base.errors import InvalidInput
from vaultmem.base.names import fold, nfc
from vaultmem.index.terms import WORD, phrase_terms, terms

# Words that shape a question and say nothing of its subject. Other languages rely on IDF alone.
_FUNCTION_WORDS = tuple(
    frozenset(words.split())
    for words in (
        """a about an and any are as at be been by can could d did do does for from had has have he her him his how
        i if in into is it its ll m me might my of on or our re s she should so t that the their them there these they
        this those to ve was we were what when where which who whom whose why will with would you your""",
        """a al como con cual cuales cuando cuanta cuantas cuanto cuantos de del donde e el en entre era eran es esta
        estan este fue fueron ha han hay la las le lo los me mi nos o para por que quien quienes se ser sobre son su
        sus te tiene tienen tu un una y""",
    )
)
_FUNCTION_TERMS = frozenset(terms(" ".join(word for words in _FUNCTION_WORDS for word in words)))
# What is left of a question that asks only about a time.
_ABOUT_ANYTHING = frozenset(
    terms(
        """talk discuss say said tell told ask chat mention conversation happen work done get got going go went up new
        change everything anything things stuff all us again remind recap summary summarise summarize since during
        hablamos hablé dije dijimos dijiste conté comentamos hicimos hice hizo hecho pasó pasado ocurrió trabajamos
        cambió resumen desde durante todo algo"""
    )
)
_PHRASE = re.compile(r'["“„«]([^"“”„«»]+)["”“»]')
_TOKEN = re.compile(r"[^\W_]+(?:(?:[-_./:@]|::|__)[^\W_]+)*")
_CODE = re.compile(r"[_.@]|::|[a-z][A-Z]|[-/:].*[-/:]|[A-Za-z].*\d|\d.*[A-Za-z]|\d{5}")
_PROSE = re.compile(r"\d+(?:st|nd|rd|th|s|[ap]m|-[a-z-]+|\.\d+)|(?:[A-Za-z]\.)+[A-Za-z]")
_MOST_TERMS = 200
_MOST_IDENTIFIERS = 8


@dataclass(frozen=True)
class Query:
    text: str
    terms: tuple[str, ...]
    phrases: tuple[tuple[str, ...], ...]
    only_phrases: bool
    identifiers: tuple[str, ...]
    """Ids, error codes, host names and the like, folded."""
    words: tuple[str, ...]
    """The plain words of its subject, as they were typed. Other forms of these are searched too."""
    period: NamedPeriod | None = None
    is_only_a_time: bool = False
    """It asks for whatever happened in its period."""


def parse_query(text: str, today: date | None = None) -> Query:
    """With `today`, a time that the text names is read too."""
    if len(text) > limits.QUERY_CHARS:
        raise InvalidInput(
            f"the query has {len(text):,} characters, and the limit is {limits.QUERY_CHARS:,}.", "Shorten it."
        )
    text = nfc(" ".join(without_surrogates(text).replace("\0", " ").split()))
    phrases = tuple(filter(None, (tuple(phrase_terms(phrase)) for phrase in _PHRASE.findall(text))))
    period = find_period(_PHRASE.sub("", text), today) if today else None
    timeless = text.replace(period.words, " ", 1) if period else text
    is_only_a_time = bool(period) and _ABOUT_ANYTHING.issuperset(terms(_subject(timeless)))
    # In a note, "yesterday" means another day. "March 2026" does not, and a passage is indexed with its date.
    subject = _subject(timeless if period and period.is_relative and not is_only_a_time else text)
    identifiers = _identifiers(text)
    in_identifiers = {word for identifier in identifiers for word in WORD.findall(identifier)}
    words = [word for word in WORD.findall(subject) if fold(word) not in in_identifiers and not _CODE.search(word)]
    return Query(
        text,
        terms=tuple(dict.fromkeys(terms(subject) or terms(text)))[:_MOST_TERMS],
        phrases=phrases,
        only_phrases=bool(phrases) and not WORD.search(_PHRASE.sub("", text)),
        identifiers=identifiers,
        words=tuple(dict.fromkeys(word for word in words if not word.isdigit()))[:_MOST_TERMS],
        period=period,
        is_only_a_time=is_only_a_time,
    )


def subject_terms(text: str) -> list[str]:
    """The terms of a text of any length, without those of its function words."""
    return [term for term in terms(without_surrogates(text)) if term not in _FUNCTION_TERMS]


def _subject(text: str) -> str:
    """Without the function words of the language that it seems to be in. `IT` and `WHO` are no such words."""
    words = {fold(word) for word in WORD.findall(text)}
    dropped = max(_FUNCTION_WORDS, key=lambda language: len(language & words))
    shouted = text.isupper()

    def kept(word: re.Match[str]) -> str:
        is_acronym = len(word[0]) > 1 and word[0].isupper() and not shouted
        return word[0] if is_acronym or fold(word[0]) not in dropped else ""

    return WORD.sub(kept, text)


def _identifiers(text: str) -> tuple[str, ...]:
    tokens = _TOKEN.findall(text)
    if len(tokens) != 1:
        spaced = _TOKEN.findall(re.sub(r"[\u0e00-\uffff]", " ", text))
        tokens = [token for token in spaced if len(token) > 3 and _CODE.search(token) and not _PROSE.fullmatch(token)]
    elif tokens[0].isalpha() and not _CODE.search(tokens[0]) and not (tokens[0].isupper() and len(tokens[0]) > 1):
        tokens = []
    return tuple(dict.fromkeys(map(fold, tokens)))[:_MOST_IDENTIFIERS]
