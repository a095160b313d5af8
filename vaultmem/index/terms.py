"""Text as keyword terms: no case or accents, words stemmed, identifiers also in parts, CJK as bigrams."""

import re
from functools import lru_cache

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from vaultmem.base.names import fold
from vaultmem.index.languages import languages_of, stems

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
_OPTIONAL_MARKS = re.compile(
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0640\u064b-\u065f\u0670\xad\u200c\u200d]"
)
_SIGNED_NAME = re.compile(r"\b([a-z](?=#(?!\w))|[a-z]++(?=\+\+))(#|\+\+)")  # C#, C++
WORD = re.compile(r"\b[A-Za-z]#(?!\w)|[^\W_](?:[^\W_]|[\u0591-\u05c7\u064b-\u065f\u0bbe-\u0bcd])*+(?:\+\+)?")
_ASCII_WORD = re.compile(r"\b[A-Za-z]#(?!\w)|[A-Za-z0-9]++(?:\+\+)?", re.ASCII)  # The same, and quicker.
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_HASH = re.compile(r"[0-9a-f]{12,64}")


def in_order(text: str) -> str:
    """What the analyzer reads so that neighbours stay neighbours, as a phrase needs."""
    folded = fold(text)
    if "#" in folded or "++" in folded:
        folded = _SIGNED_NAME.sub(lambda name: name[1] + ("sharp" if name[2] == "#" else "plusplus"), folded)
    return folded if folded.isascii() else _UNSPACED.sub(_bigrams, without_marks(folded))


def without_marks(text: str) -> str:
    """Without the vowel signs of Arabic and Hebrew, and invisible joiners. People type a word with them or without."""
    return _OPTIONAL_MARKS.sub("", text)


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
    for word in WORD.findall(chunk) if _SEAM.search(chunk) else ():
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
    """The words of a text, as they are written there, that give one of these terms or stems."""
    languages = languages_of(wanted)
    written = dict.fromkeys((_ASCII_WORD if text.isascii() else WORD).findall(text))
    words = [word for word in written if not wanted.isdisjoint(_forms(word, languages))]
    if text.isascii():
        return tuple(words)
    in_runs = sorted(term for term in wanted if _UNSPACED.fullmatch(term) and term in text)
    return (*(word for word in words if not _UNSPACED.search(word)), *in_runs)


@lru_cache(maxsize=20_000)
def _forms(word: str, languages: tuple[str, ...]) -> tuple[str, ...]:
    return (*terms(word), *stems(without_marks(word), languages))
