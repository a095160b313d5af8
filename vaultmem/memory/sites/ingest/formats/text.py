"""Charsets, Markdown files and plain text."""

import codecs
import re
from contextlib import suppress

from vaultmem.memory.sites.ingest.harvest import Page
from vaultmem.notes.note import Note
from vaultmem.notes.source import decode, without_surrogates

# What browsers read in place of these.
_SUPERSETS = {"ascii": "cp1252", "iso8859-1": "cp1252", "shift_jis": "cp932", "gb2312": "gb18030", "euc_kr": "cp949"}
_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|(?<=[\[!])\[|(?<=\])\(|(?<=%)%|`|~(?=~)|(?<!\S)#(?!\d)|^=(?==)", re.MULTILINE)


def decoded(data: bytes, *charsets: str | None) -> str:
    """A BOM goes first, then the first of these charsets that exists, then a guess."""
    for charset in () if data.startswith(_BOMS) else filter(None, charsets):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(charset).name
            return without_surrogates(data.decode(_SUPERSETS.get(name, name), "replace")).replace("\r\n", "\n")
    return decode(data).text


def as_plain(text: str) -> str:
    """Escaped so that it opens no comment, fence, heading, tag or link."""
    return _MARKUP.sub(r"\\\g<0>", text)


def read_text(text: str) -> Page:
    return Page(as_plain(text))


def read_markdown(text: str) -> Page:
    """Of its properties, only the title and the date come along."""
    note = Note(".md", text.encode())
    heading = next((heading.text for heading in note.markdown.headings if heading.level == 1), "")
    return Page(note.body, note.value("title") or heading, note.date)
