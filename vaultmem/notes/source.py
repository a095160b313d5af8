"""A file's bytes as text, however it was saved, and back again without touching what was not edited."""

import codecs
import hashlib
import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property

from vaultmem.base import limits
from vaultmem.base.errors import Refused, UnreadableNote

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_SYMBOL_RUN = re.compile(rf"[^\w\0-\x7f]{{{limits.ACCENTS_IN_A_ROW},}}")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")

Splice = tuple[int, int, str]
"""Replace text[start:end] with a new text."""


def version_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def without_surrogates(text: str) -> str:
    """Bytes that were no UTF-8 are read as Windows-1252, one character for one."""

    def mended(found: re.Match[str]) -> str:
        byte = ord(found[0]) - 0xDC00
        return bytes([byte]).decode("cp1252", "replace") if 0x80 <= byte <= 0xFF else "\ufffd"

    return text if text.isascii() else _SURROGATE.sub(mended, text)


@dataclass(frozen=True)
class Source:
    """`raw` encodes back to the very same bytes. `text` is for reading: its lines end in a line feed."""

    raw: str = ""
    encoding: str = "utf-8"
    bom: bytes = b""

    @cached_property
    def newline(self) -> str:
        if "\n" not in self.raw:
            return "\r" if "\r" in self.raw else "\n"
        return "\r\n" if self.raw.count("\r\n") * 2 > self.raw.count("\n") else "\n"

    @cached_property
    def text(self) -> str:
        return without_surrogates(self.raw.replace("\r" if self.newline == "\r" else "\r\n", "\n"))

    def spliced(self, *splices: Splice) -> "Source":
        """With stretches of `text` replaced. New lines end as most of the file's do."""
        raw = self.raw
        for start, end, new in sorted(splices, reverse=True):
            new = new.replace("\r\n", "\n").replace("\n", self.newline)
            raw = raw[: self._raw_offset(start)] + new + raw[self._raw_offset(end) :]
        return replace(self, raw=raw)

    def _raw_offset(self, offset: int) -> int:
        found = self.raw.find("\r\n")
        while 0 <= found < offset:
            offset += 1
            found = self.raw.find("\r\n", found + 2)
        return offset

    def encode(self) -> bytes:
        try:
            return self.bom + self.raw.encode(self.encoding, _errors(self.encoding))
        except UnicodeEncodeError as error:
            raise Refused(
                f"the note is saved as {self.encoding}, which cannot hold {error.object[error.start]!r}. "
                "Nothing was changed. Save the note as UTF-8 in an editor, then try again."
            ) from None


def _errors(encoding: str) -> str:
    return "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"


def decode(data: bytes) -> Source:
    """Raises UnreadableNote for what is not text."""
    bom, encoding = next(((bom, name) for bom, name in _BOMS if data.startswith(bom)), None) or (b"", _guess(data))
    try:
        raw = data[len(bom) :].decode(encoding, _errors(encoding))
    except UnicodeDecodeError:
        raise UnreadableNote(f"it is damaged {encoding}. Save it as UTF-8.") from None
    _check_marks(raw)
    return Source(raw, encoding, bom)


def _check_marks(text: str) -> None:
    """Normalising sorts the marks on a letter, in quadratic time."""
    for run in () if unicodedata.is_normalized("NFC", text) else _SYMBOL_RUN.findall(text):
        if sum(1 for char in run if unicodedata.combining(char)) > limits.ACCENTS_IN_A_ROW:
            raise UnreadableNote(f"it has more than {limits.ACCENTS_IN_A_ROW:,} accents in a row. Remove them.")


def _guess(data: bytes) -> str:
    head = data[:4096]
    if b"\0" in head:
        even, odd = head[::2].count(0), head[1::2].count(0)
        if len(data) % 2 == 0 and max(even, odd) > len(head) / 16 and min(even, odd) <= max(even, odd) / 8:
            return "utf-16-be" if even > odd else "utf-16-le"
        if len(_CONTROL.findall(head)) > max(len(head) / 20, 2):
            raise UnreadableNote("it holds binary data, not text. Rename or exclude it.")
    try:
        data.decode()
    except UnicodeDecodeError:
        # One stray byte in a UTF-8 file must not turn its other accents to nonsense.
        return "cp1252" if data.decode(errors="ignore").isascii() else "utf-8"
    return "utf-8"
