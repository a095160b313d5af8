"""The one place where the bytes of a user's file become text."""

import re

from vaultmem.base.errors import UnreadableNote

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "utf-32-be", "utf-32-le")
# What editors save in. Rarer encodings would only make the guess worse for a short note.
_LEGACY = (
    *(f"cp{page}" for page in range(1250, 1259)),
    *("cp874", "cp932", "cp949", "big5hkscs", "euc_jis_2004", "gb18030", "koi8-r", "koi8-u"),
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(data: bytes, declared: str | None = None) -> tuple[str, str]:
    """The text, and the codec that gave it. `declared` is the one that a web server or a page names.

    Raises UnreadableNote for what is not text.
    """
    import chardet

    candidates = (*_UNICODE, declared) if declared else (*_UNICODE, *_LEGACY)
    guess = chardet.detect(
        data,
        max_bytes=max(len(data), 1),
        include_encodings=candidates,
        no_match_encoding=declared or "cp1252",
        compat_names=False,
    )["encoding"]
    # chardet also names no codec for plain text that opens like a binary format, as "BMW" does like a bitmap.
    if not guess and b"\0" in data:
        raise UnreadableNote("it holds binary data, not text.", "Rename or exclude it.")
    encoding = guess or "utf-8"
    if encoding in _LEGACY:
        _refuse_damaged_utf8(data)
    try:
        return data.decode(encoding, "replace" if declared else "strict"), encoding
    except UnicodeDecodeError:
        raise UnreadableNote("it is damaged, or is not text.", "Save it as UTF-8.") from None


def _refuse_damaged_utf8(data: bytes) -> None:
    """One stray byte rules UTF-8 out for chardet. Its next guess would garble every other letter."""
    text = data.decode("utf-8", "replace")
    stray = text.count("\ufffd")
    if 0 < stray <= len(text) - len(text.encode("ascii", "ignore")) - stray:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise UnreadableNote(
            f"it is UTF-8, but for a stray byte in line {line}.", "Mend that in an editor, and save it."
        )


def without_surrogates(text: str) -> str:
    """The text with a replacement mark for each half of a character, which no file or database can hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
