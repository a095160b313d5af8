"""A note's text: the way back to its bytes that leaves unedited ones alone, its comments, and escaping."""

import codecs
import hashlib
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from vaultmem.base import limits
from vaultmem.base.encoding import decode, without_surrogates
from vaultmem.base.errors import Refused, UnreadableNote

_SYMBOL_RUN = re.compile(rf"[^\w\0-\x7f]{{{limits.ACCENTS_IN_A_ROW},}}")
_MAX_CACHED_BYTES = 50_000
_decode_cached = lru_cache(maxsize=32)(decode)
"""A file that was just written is decoded for the index, for the next recall and for the next write."""

Splice = tuple[int, int, str]
"""Replace text[start:end] with a new text."""

_STRUCTURE = re.compile(
    r"^\\*(?:#{1,6}(?: |$)|\*\*(?:why|how)|```|~~~|(?:-+|=+) *$)|(?<!\\)\\*+(?:<!--|%%+)", re.IGNORECASE | re.MULTILINE
)


def version_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Source:
    """A file's text. `raw` encodes back to the same bytes; `text` is for reading, and its lines end in a line feed."""

    raw: str = ""
    encoding: str = "utf-8"
    is_big_endian: bool = False

    @classmethod
    def of(cls, data: bytes) -> "Source":
        """Raises UnreadableNote for what is not text."""
        raw, encoding = _decode_cached(data) if len(data) <= _MAX_CACHED_BYTES else decode(data)
        _check_combining_marks(raw)
        if raw.isascii() and len(raw) == len(data):
            encoding = "utf-8"  # What is added to plain ASCII must be UTF-8, which is all that Obsidian reads.
        return cls(raw, encoding, data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)))

    @cached_property
    def newline(self) -> str:
        if "\n" not in self.raw:
            return "\r" if "\r" in self.raw else "\n"
        return "\r\n" if self.raw.count("\r\n") * 2 > self.raw.count("\n") else "\n"

    @cached_property
    def text(self) -> str:
        return self.raw.replace("\r" if self.newline == "\r" else "\r\n", "\n")

    def spliced(self, *splices: Splice) -> "Source":
        """With stretches of `text` replaced. New lines end as most of the file's do."""
        # Where in `text` each line feed stands that has a carriage return before it in `raw`.
        shortened = [found.start() - before for before, found in enumerate(re.finditer("\r\n", self.raw))]
        pieces, done = [], 0
        for start, end, new in sorted(splices):
            pieces.append(self.raw[done : start + bisect_left(shortened, start)])
            pieces.append(new.replace("\r\n", "\n").replace("\n", self.newline))
            done = end + bisect_left(shortened, end)
        return replace(self, raw="".join(pieces) + self.raw[done:])

    def encode(self, *, verify: bool = True) -> bytes:
        """The bytes, in the file's own encoding. Raises Refused rather than save what would read differently.

        An older encoding is only ever guessed, so a file is never converted from it: a wrong guess would then last.
        """
        try:
            if self.is_big_endian:
                return f"\ufeff{self.raw}".encode(f"{self.encoding}-be")
            data = self.raw.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise self._refusal(f"cannot hold {error.object[error.start]!r}") from None
        if verify and not self.encoding.startswith("utf") and decode(data)[0] != self.raw:
            raise self._refusal("could not be told from other encodings after this change")
        return data

    def _refusal(self, problem: str) -> Refused:
        return Refused(
            f"the note is saved as {self.encoding}, which {problem}. Nothing was changed.",
            "Save the note as UTF-8 in an editor, then try again.",
        )


def _check_combining_marks(text: str) -> None:
    """Refuse a pile of accents on one letter. Normalising sorts them, in quadratic time."""
    if unicodedata.is_normalized("NFC", text):
        return
    for run in _SYMBOL_RUN.findall(text):
        if sum(1 for char in run if unicodedata.combining(char)) > limits.ACCENTS_IN_A_ROW:
            raise UnreadableNote(f"it has more than {limits.ACCENTS_IN_A_ROW:,} accents in a row.", "Remove them.")


def comment_spans(text: str) -> list[tuple[int, int]]:
    """Where each `%% comment %%` and `<!-- comment -->` starts and ends."""
    if "%%" not in text and "<!--" not in text:
        return []
    from vaultmem.notes.markdown import Markdown

    return Markdown(text).comments


def without_comments(text: str) -> str:
    """The text that a reader sees. Every line keeps its number."""
    return without_spans(text, comment_spans(text))


def without_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """The text without these spans, which are in order. Their line breaks stay."""
    pieces, done = [], 0
    for start, end in spans:
        pieces += [text[done:start], "\n" * text.count("\n", start, end)]
        done = end
    return "".join(pieces) + text[done:]


def as_text(text: str) -> str:
    """A user's text, escaped so that in a note it opens no heading, code fence or comment."""
    return _STRUCTURE.sub(r"\\\g<0>", without_surrogates(text).replace("\r\n", "\n").strip())


def from_text(written: str) -> str:
    """Undo `as_text`."""
    return _STRUCTURE.sub(lambda found: found[0].removeprefix("\\"), written.strip())
