"""The languages that the bot speaks, as languages.toml has them: its own sentences, and customers' wordings."""

import re
import tomllib
from functools import cache
from pathlib import Path

from vaultmem.base.names import fold
from vaultmem.index.terms import WORD

LANGUAGES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
FUNCTION_WORDS = {code: frozenset(table["function_words"].split()) for code, table in LANGUAGES.items()}
ANY_FUNCTION_WORDS = frozenset[str]().union(*FUNCTION_WORDS.values())


def plain(text: str) -> str:
    """In lower case and without accents, as the wordings are. Each character keeps its place."""
    return text.lower() if text.isascii() else "".join(fold(char)[:1] or char for char in text).replace("’", "'")


@cache
def wording(*kinds: str, language: str | None = None) -> str:
    """A pattern for any wording of these kinds, in one language or in all."""
    tables = [LANGUAGES[language]] if language else LANGUAGES.values()
    alternatives = "|".join(table[kind].replace("\n", "") for table in tables for kind in kinds)
    return rf"(?<![\w'])(?:{alternatives})(?![\w'])"


def says(kind: str, text: str, language: str | None = None) -> bool:
    return bool(re.search(wording(kind, language=language), plain(text)))


def without(kind: str, text: str) -> str:
    for found in reversed(list(re.finditer(f"{wording(kind)} ?", plain(text)))):
        text = text[: found.start()] + text[found.end() :]
    return text


def language_of(*texts: str, default: str = "en") -> str:
    """The built-in language of the first text. Later ones settle a tie, as for "ok", and else the default does."""
    likely = list(LANGUAGES)
    for text in texts:
        if len(likely) > 1:
            scores = {code: _evidence(plain(text), code) for code in likely}
            likely = [code for code in likely if scores[code] == max(scores.values())]
    return default if default in likely else likely[0]


def _evidence(text: str, code: str) -> int:
    kinds = ["greeting", "thanks", "price", "own_case", "talk"] + ["assent"] * (code != "en")  # All say "ok".
    wordings = sum(says(kind, text, code) for kind in kinds)
    return wordings + sum(word in FUNCTION_WORDS[code] for word in WORD.findall(text))
