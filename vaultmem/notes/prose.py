"""A note's text as prose: without machine data, or without markup and cut to a line."""

import re
from collections.abc import Iterator
from typing import Any

import pyromark

from vaultmem.base.wording import one_line, shortened
from vaultmem.notes.comments import without_spans

_MACHINE_DATA = re.compile(
    r"^```(?:compressed-json|json(?=\n\{\s*\"type\": ?\"excalidraw\"))\n(?:(?!```).*\n)*+(?:```)?"  # A drawing.
    r"|data:[\w/+.-]{1,60}(?:;[\w=-]{1,30}){0,3},[^\s)\"'>]{60,}"  # A file within its own address.
    r"|(?:^[ \t>]*+[A-Za-z0-9+/]{60,}+={0,2}\n\n?){3,}(?:[A-Za-z0-9+/]++={0,2}$)?"  # Base64 in lines.
    r"|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200,}+={0,2}"
    r"|\b(?:d|points)=\"[\d\s.,MmLlHhVvCcSsQqTtAaZze-]{100,}+\"",  # The shapes of an SVG.
    re.MULTILINE,
)
_SIGNS_OF_DATA = ("compressed-json", "excalidraw", "data:", ' d="', ' points="')
_LONG_WORD = 60
_BASE64_LINE = re.compile(rf"[A-Za-z0-9+/]{{{_LONG_WORD}}}")
_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_WIKILINKS
# A checkbox, a callout's type, a highlight, a block id, and the half of a bold mark that a cut has left.
_OTHER_MARKUP = re.compile(
    r"^\[[^\0]\] |^\[![\w-]+\][+-]?|(?<!\S)==(?=\S)|(?<=\S)==(?!\w)| \^[\w-]+$|\*\*", re.MULTILINE
)
_CODE = "\0"
"""Stands in for code while other markup is removed."""
_LONE_TAG = re.compile(r"<[^<>\n]*>")
_TABLE_ROW = re.compile(r"^[ \t>]*+\|.*", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\.[a-z]\.) |(?<=[。！？])")


def without_machine_data(text: str) -> str:
    """The text without base64 and drawing data. Every line keeps its number."""
    may_hold_base64 = any(_BASE64_LINE.search(word) for word in text.split() if len(word) >= _LONG_WORD)
    if not may_hold_base64 and not any(sign in text for sign in _SIGNS_OF_DATA):
        return text  # The search below is slow, and few notes need it.
    return without_spans(text, (found.span() for found in _MACHINE_DATA.finditer(text)))


def without_code_and_tables(passage: str) -> str:
    """A passage may start in the middle of a table, where no parser sees one. So each row goes by itself."""
    from vaultmem.notes.markdown import Markdown

    return _TABLE_ROW.sub("", without_spans(passage, Markdown(passage).fenced_code))


def plain(markdown: str) -> str:
    """On one line, without headings, images and markup. A link becomes its text, and code stays as it is."""
    pieces = list(_text_pieces(markdown.lstrip().replace(_CODE, " ").encode(errors="replace")))
    prose = _OTHER_MARKUP.sub("", "".join(_CODE if is_code else text for text, is_code in pieces))
    code = (text for text, is_code in pieces if is_code)
    return one_line(re.sub(_CODE, lambda _: next(code), prose))


def _text_pieces(source: bytes) -> Iterator[tuple[str, bool]]:
    """What a reader sees, each with whether it is code. It is cut from the source, so paths and patterns stay whole."""
    events: Any = pyromark.events_with_range(source.decode(), options=_OPTIONS)
    hidden_until = code_until = 0
    for event, span in events:
        start, end = span["start"], span["end"]
        if start < hidden_until:
            continue
        match event:
            case {"Start": {"Heading": _} | {"Image": _}} if source[start] in b"#!":  # Text above a `---` stays.
                hidden_until = end
            case {"Start": {"CodeBlock": _}}:
                code_until = end
            case {"Text": _} | {"Code": _} | {"InlineHtml": _}:
                start -= source[start - 1 : start] == b"\\"  # The parser leaves out the backslash of an escape.
                yield source[start:end].decode(), "Code" in event or start < code_until
            case {"Html": line} if not _LONE_TAG.fullmatch(line.strip()):
                yield line, False
            case {"Start": "Emphasis"} | {"End": "Emphasis"}:  # It may be a glob, as in src/*/tests/*.
                yield chr(source[start]), False
            case {"Start": "TableCell"} | {"End": "TableRow" | "TableHead"}:
                yield "| ", False
            case {"Start": "Item"} if source[start:end].rstrip(b".)\n").isdigit():  # An answer such as "42."
                yield source[start:end].decode(), False
            case {"Start": "Strong" | {"Link": _}} | {"End": "Strong" | "Link"}:
                pass
            case _:
                yield "\n", False


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence]


def opening(markdown: str, length: int) -> str:
    """As many of the first sentences as fit, as plain text. If not even one does, its first words."""
    text = plain(without_machine_data(markdown[: 20 * length]))
    kept = ""
    for sentence in sentences(text):
        if len(kept) + len(sentence) >= length:
            break
        kept = f"{kept} {sentence}".lstrip()
    if len(kept) >= min(length // 3, len(text)):
        return kept
    return re.sub(r" \S{0,15}…\Z", "…", shortened(text, length))
