"""Text as keyword terms: no case or accents, words stemmed, identifiers also in parts, CJK as bigrams.

A note in a language other than English also gets that language's stems. One is written as its language, a colon, and
the stem backwards, so that the compounds which end in a word are found as the terms that start with it.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import chain

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from vaultmem.base.names import fold

_WORD_SPLITTER = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(200)).build()
ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(200))
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)

# Thai, Lao, kana, Han and Hangul: spaces do not mark their words.
_UNSPACED = re.compile("[\u0e01-\u0eff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff]+")
_CASE_OR_DIGIT_CHANGE = re.compile(r"[a-z][A-Z0-9]|[0-9][A-Za-z]|[A-Z][0-9]|[A-Z][A-Z][a-z]")
_OPTIONAL_MARKS = re.compile(
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0640\u064b-\u065f\u0670\xad\u200c\u200d]"
)
_SIGNED_NAME = re.compile(r"\b([a-z](?=#(?!\w))|[a-z]++(?=\+\+))(#|\+\+)")  # C#, C++
WORD = re.compile(r"\b[A-Za-z]#(?!\w)|[^\W_](?:[^\W_]|[\u0591-\u05c7\u064b-\u065f\u0bbe-\u0bcd])*+(?:\+\+)?")
_ASCII_WORD = re.compile(r"\b[A-Za-z]#(?!\w)|[A-Za-z0-9]++(?:\+\+)?", re.ASCII)  # The same, and quicker.
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_HASH = re.compile(r"[0-9a-f]{12,64}")

STEMMERS = {
    "ar": "arabic",
    "da": "danish",
    "de": "german",
    "el": "greek",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
    "ta": "tamil",
    "tr": "turkish",
}
COMPOUNDING = frozenset({"da", "de", "fi", "hu", "nl", "no", "sv"})
_SCRIPTS = {"ru": re.compile("[а-я]{3}"), "el": re.compile("[ά-ώ]{3}"), "ar": re.compile("[ء-ي]")}
_SCRIPTS["ta"] = re.compile("[\u0b85-\u0bb9]")
_WITH_STOPWORDS = {code: STEMMERS[code] for code in ("da", "de", "es", "fi", "fr", "hu", "it", "nl", "no", "pt", "sv")}
_WITH_STOPWORDS["en"] = "english"
_LATIN_WORD = re.compile("[a-zß-ɏ]+")
_SAMPLE_CHARS = 1500  # The start of a text from which its language is guessed.
_ENGLISH_SHARE = 0.12  # English prose has at least this share of English stopwords, and other languages far less.
_MOST_GUESSES = 2  # Languages, where several have equally many stopwords in a text.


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
    for word in WORD.findall(chunk) if _CASE_OR_DIGIT_CHANGE.search(chunk) else ():
        if _HASH.fullmatch(word):
            found += (word[:length] for length in range(7, 13) if length < len(word))
        elif word.isascii() and len(word) <= 40 and _CASE_OR_DIGIT_CHANGE.search(word):
            found += (part.lower() for part in _PART.findall(word) if len(part) > 1)
    return " ".join(found)


def terms(text: str) -> list[str]:
    return ANALYZER.analyze(f"{in_order(text)} {parts(text)}")


def count_terms(text: str) -> int:
    """How many terms ANALYZER gives. It is quicker without the stemming."""
    return len(_WORD_SPLITTER.analyze(text))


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


def languages_in(text: str) -> list[str]:
    """The languages besides English that a text may be in. A wrong guess costs little: its stems match no more."""
    lower = text.lower()
    found = [] if lower.isascii() else [code for code, letters in _SCRIPTS.items() if letters.search(lower)]
    words = _LATIN_WORD.findall(lower[:_SAMPLE_CHARS])
    sample = " ".join(words)
    hits = Counter(chain.from_iterable(map(_stopword_in, words)))
    english = hits.pop("en", 0)
    if not words or english > 2 + len(words) * _ENGLISH_SHARE:
        return found
    most = max(hits.values(), default=0)
    if most > english:
        found += [code for code in _WITH_STOPWORDS if hits[code] == most][:_MOST_GUESSES]
    if not sample.isascii() and (guess := _guess_by_letters(sample)) in STEMMERS and guess not in found:
        found.append(guess)
    return found


def stems(text: str, languages: Iterable[str]) -> list[str]:
    """Each word's stem in each of these languages."""
    return [f"{code}:{fold(stem)[::-1]}" for code in languages for stem in _stemmer(code).analyze(text)]


def is_stem(term: str) -> bool:
    return ":" in term


def languages_of(terms: Iterable[str]) -> tuple[str, ...]:
    """The languages of the stems among some terms."""
    return tuple(sorted({term[:2] for term in terms if is_stem(term)}))


@lru_cache(maxsize=20_000)
def _stopword_in(word: str) -> tuple[str, ...]:
    """The codes of the languages in which a word is a stopword."""
    if _without_stopwords(*_WITH_STOPWORDS.values()).analyze(word):
        return ()
    return tuple(code for code, language in _WITH_STOPWORDS.items() if not _without_stopwords(language).analyze(word))


def _guess_by_letters(sample: str) -> str:
    """For the languages that tantivy has no stopwords of, and for texts too short to hold any."""
    import chardet

    return chardet.detect(sample.encode())["language"] or ""


def _lower_words() -> TextAnalyzerBuilder:
    return TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(200)).filter(Filter.lowercase())


@cache
def _stemmer(code: str) -> TextAnalyzer:
    return _lower_words().filter(Filter.stemmer(STEMMERS[code])).build()


@cache
def _without_stopwords(*languages: str) -> TextAnalyzer:
    builder = _lower_words()
    for language in languages:
        builder = builder.filter(Filter.stopword(language))
    return builder.build()
