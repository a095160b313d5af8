"""Text as keyword terms: no case or accents, words stemmed, identifiers also in parts, CJK as bigrams."""

import re
from functools import lru_cache

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from vaultmem.base.names import fold

ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(200))
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)

# Thai, Lao, kana, Han and Hangul: spaces do not mark their words.
_UNSPACED = re.compile("[\u0e01-\u0eff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff]+")
_SEAM = re.compile(r"[a-z][A-Z0-9]|[0-9][A-Za-z]|[A-Z][0-9]|[A-Z][A-Z][a-z]")
_WORD = re.compile(r"[^\W_]+")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_HASH = re.compile(r"[0-9a-f]{12,64}")


def in_order(text: str) -> str:
    """What the analyzer reads so that neighbours stay neighbours, as a phrase needs."""
    folded = fold(text)
    return folded if folded.isascii() else _UNSPACED.sub(_bigrams, folded)


def _bigrams(run: re.Match[str]) -> str:
    chars = run[0]
    return f" {' '.join(chars[at : at + 2] for at in range(max(len(chars) - 1, 1)))} "


def parts(text: str) -> str:
    """Further terms: the parts of camelCase words and of codes, a hash's short forms, and single CJK characters."""
    found = [_parts_of(word) for word in text.split() if not word.isalpha() or not (word.islower() or word.istitle())]
    if not text.isascii():
        found += (" ".join(run) for run in _UNSPACED.findall(text) if len(run) > 1)
    return " ".join(filter(None, found))


@lru_cache(maxsize=20_000)
def _parts_of(chunk: str) -> str:
    found: list[str] = []
    for word in _WORD.findall(chunk) if _SEAM.search(chunk) else ():
        if _HASH.fullmatch(word):
            found += (word[:length] for length in range(7, 13) if length < len(word))
        elif word.isascii() and len(word) <= 40 and _SEAM.search(word):
            found += (part.lower() for part in _PART.findall(word) if len(part) > 1)
    return " ".join(found)


def terms(text: str) -> list[str]:
    return ANALYZER.analyze(f"{in_order(text)} {parts(text)}")


def phrase_terms(text: str) -> list[str]:
    return ANALYZER.analyze(in_order(text))


def matching_words(text: str, wanted: frozenset[str]) -> tuple[str, ...]:
    """The words of a text, as they are written there, that give one of these terms."""
    words = [word for word in dict.fromkeys(_WORD.findall(text)) if not wanted.isdisjoint(_terms_of_word(word))]
    if text.isascii():
        return tuple(words)
    in_runs = sorted(term for term in wanted if _UNSPACED.fullmatch(term) and term in text)
    return (*(word for word in words if not _UNSPACED.search(word)), *in_runs)


@lru_cache(maxsize=20_000)
def _terms_of_word(word: str) -> tuple[str, ...]:
    return tuple(terms(word))
