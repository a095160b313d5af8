"""Headings, links, tags and block ids of a note's text. Code, maths and HTML hold none of them."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import pyromark

from vaultmem.base.names import nfc

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_MATH | pyromark.Options.ENABLE_FOOTNOTES
_VERBATIM = frozenset({"Code", "InlineMath", "DisplayMath", "Html", "InlineHtml"})
_HIDDEN = "\0"
_COMMENT_OPENING = re.compile(r"(?<![\\%])%%|(?<!\\)<!--")
_CLOSING_MARKS = {"%%": "%%", "<!--": "-->"}

_WIKILINK = re.compile(r"(?<!\\)\[\[((?:[^\[\]\n]|\[[^\[\]\n]*\])+)\]\]")
_DESTINATION = re.compile(r"\]\(\s*(?:<([^<>\n]*)>|(\S+?))(?:\s+(?:\"[^\"]*\"|'[^']*'))?\s*\)\Z")
_DEFINITION = re.compile(
    r"^ {0,3}\[[^\^\]\n][^\]\n]*\]:[ \t]*(?:<([^<>\n]*)>|(\S+))(?:[ \t]+[\"'(].*)?[ \t]*$", re.MULTILINE
)
_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_TAG = re.compile(
    r"#(?<![^\s*~=>|]#)((?:[^\s\0-,.:-@\[-^`{-\xbf\u2000-\u200c\u200e-\u206f\u3000-\u3003\uff01-\uff1f])+)"
)
_BLOCK_ID = re.compile(r"\^(?:(?<!\S\^)|(?<=\]\]\^))([A-Za-z0-9-]+)[ \t]*$", re.MULTILINE)
_HEADING_MARKS = re.compile(r"\A[ \t]*#{1,6}(?:[ \t]+|$)|(?<=[ \t])#+[ \t]*\Z|\n[> \t]*(?:=+|-+)[ \t]*\Z")


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    line: int


@dataclass(frozen=True)
class Link:
    target: str
    """The file as written. Empty for a link within the note."""
    anchor: str
    """What follows the first `#`: headings, or `^` and a block id."""
    line: int
    start: int
    end: int
    """Where the target stands in the text, so that it can be mended."""
    is_wikilink: bool


class Markdown:
    """Parsed from `body_start` on. Before that lies the frontmatter, where only wikilinks count."""

    def __init__(self, text: str, body_start: int = 0) -> None:
        self._text = text
        self._body_start = body_start
        self._verbatim: list[tuple[int, int]] = []
        self._code: list[tuple[int, int]] = []
        self.fenced_code: list[tuple[int, int]] = []
        """Where each fenced code block starts and ends."""
        self._headings: list[tuple[int, int, int]] = []
        self._inline_links: list[tuple[int, int]] = []
        # The parser counts bytes. In ASCII those are characters too, and the structure is the same.
        plain = text[body_start:].replace("\r", " ").encode("ascii", "replace").decode()
        events: Any = pyromark.events_with_range(plain, options=_OPTIONS)
        for event, span in events:
            if type(event) is dict and "Text" not in event and "End" not in event:
                self._keep(event, span["start"] + body_start, span["end"] + body_start)

    def _keep(self, event: dict[str, Any], start: int, end: int) -> None:
        tag = event.get("Start")
        if type(tag) is not dict:
            if not _VERBATIM.isdisjoint(event):
                self._verbatim.append((start, end))
            if "Code" in event:
                self._code.append((start, end))
        elif "CodeBlock" in tag:
            self._verbatim.append((start, end))
            self._code.append((start, end))
            if "Fenced" in tag["CodeBlock"]:
                self.fenced_code.append((start, end))
        elif "Heading" in tag:
            self._headings.append((int(tag["Heading"]["level"][1]), start, end))
        elif (link := tag.get("Link") or tag.get("Image")) and link["link_type"] == "Inline":
            self._inline_links.append((start, end))

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self._text))]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    @cached_property
    def prose(self) -> str:
        """The text with all that is verbatim hidden, at the same offsets."""
        return self._hiding(self._verbatim)

    def _hiding(self, spans: list[tuple[int, int]]) -> str:
        pieces, done = [], 0
        for start, end in spans:
            start = max(start, done)
            end -= self._text[end - 1] == "\n"
            pieces += [self._text[done:start], _HIDDEN * (end - start)]
            done = max(end, done)
        return "".join(pieces) + self._text[done:]

    @cached_property
    def comments(self) -> list[tuple[int, int]]:
        """Where each `%% comment %%` and `<!-- comment -->` starts and ends. Marks in code open none.

        One that is never closed runs to the end, unless its mark is part of a word, as in `100%%`.
        """
        text, outside_code = self._text, self._hiding(self._code)
        last_closing = {mark: text.rfind(mark) for mark in _CLOSING_MARKS.values()}
        spans, at = [], self._body_start
        while opening := _COMMENT_OPENING.search(outside_code, at):
            start, at = opening.span()
            closing = _CLOSING_MARKS[opening[0]]
            if last_closing[closing] >= at:
                at = text.index(closing, at) + len(closing)
                spans.append((start, at))
            elif start == 0 or text[start - 1].isspace():
                return [*spans, (start, len(text))]
        return spans

    def is_in_comment(self, offset: int) -> bool:
        return _is_within(self.comments, offset)

    def is_in_fenced_code(self, offset: int) -> bool:
        return _is_within(self.fenced_code, offset)

    @cached_property
    def headings(self) -> list[Heading]:
        return [
            Heading(
                level,
                nfc(" ".join(_HEADING_MARKS.sub("", self._text[start:end].rstrip()).split())),
                self.line_at(start),
            )
            for level, start, end in self._headings
        ]

    @cached_property
    def tags(self) -> list[str]:
        if not _TAG.search(self.prose, self._body_start):
            return []
        found = _TAG.findall(_WIKILINK.sub(_HIDDEN, self.prose[self._body_start :]))
        return [nfc(tag) for tag in (tag.strip("/") for tag in found) if tag and not tag.isdigit()]

    @cached_property
    def block_ids(self) -> dict[str, int]:
        """The line of each block id, which is written in lower case here."""
        return {
            found[1].lower(): self.line_at(found.start()) for found in _BLOCK_ID.finditer(self.prose, self._body_start)
        }

    @cached_property
    def links(self) -> list[Link]:
        """Links and embeds that point into the vault, in the order of the text."""
        links = []
        for found in _WIKILINK.finditer(self.prose):
            address = self._text[found.start(1) : found.end(1)].partition("|")[0].removesuffix("\\")
            links.append(self._link(address, found.start(1), is_wikilink=True))
        # From the last `](`, because a link's text may hold an image.
        destinations = [
            _DESTINATION.match(self._text, max(self._text.rfind("](", start, end), start), end)
            for start, end in self._inline_links
        ]
        for match in (*destinations, *_DEFINITION.finditer(self.prose, self._body_start)):
            if match and not _EXTERNAL.match(match[group := match.lastindex or 0]) and _HIDDEN not in match[group]:
                links.append(self._link(match[group], match.start(group), is_wikilink=False))
        return sorted((link for link in links if link.target or link.anchor), key=lambda link: link.start)

    def _link(self, address: str, start: int, *, is_wikilink: bool) -> Link:
        written, _, anchor = address.partition("#")
        target = written.strip()
        start += len(written) - len(written.lstrip())
        end = start + len(target)
        if not is_wikilink:
            target, anchor = unquote(re.sub(r"\\(?=\W)", "", target)), unquote(anchor)
        return Link(nfc(target), nfc(anchor.strip()), self.line_at(start), start, end, is_wikilink)


def _is_within(spans: list[tuple[int, int]], offset: int) -> bool:
    before = bisect_right(spans, offset, key=lambda span: span[0])
    return before > 0 and offset < spans[before - 1][1]
