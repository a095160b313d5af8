"""Passages: cutting a note into pieces of a few hundred characters, and the two forms in which each is indexed."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pyromark

from vaultmem.notes.note import Note

APPLIES_WHEN = "Applies when"
"""The heading of a passage that comes from a note's `applies_when` property."""

# Not the locale's names: the same note must give the same text on every machine.
_MONTHS = ("January February March April May June July August September October November December").split()  # noqa: SIM905
_LEADING_HEADINGS = re.compile(r"^(?:#{1,6} .*\n+)+(?=.)", re.MULTILINE)
_ADDRESSES = re.compile(
    r"\]\([^()\s]*+\)|\[\[[^\[\]|]*+\||!\[\[[^\[\]]*\.(?:svg|png|jpe?g|gif|webp)[^\[\]]*+\]\]|</?[a-z][^<>\n]*+>"
)
_MARKS = re.compile(r"```\w*+|\[![a-z]++\]|(?<!\S)-(?!\S)|--++|[*`>|\[\]]")
_SPACE_BEFORE_STOP = re.compile(r" (?=[.,:;)]++(?: |$))")  # Where markup was. It would be a token.

TARGET = 500
"""Characters. Paragraphs are packed together up to this size."""
LONGEST = 1000
"""Characters. A paragraph stays whole up to this size."""

_BREAKS = (re.compile(r"[.!?]\s+|[。！？]"), re.compile(r"\s+"))


class Passage(NamedTuple):
    """Its folder is part of neither indexed form, so moving a note changes no keyword and no vector."""

    path: str
    title: str
    kind: str
    heading: str
    start_line: int
    end_line: int
    lead: int
    """How many of its first lines are frontmatter."""
    text: str
    date: str | None
    entry: str | None
    source: str | None
    header: str = ""
    """The first rows of a table that began before this passage."""

    @property
    def in_context(self) -> str:
        """For keywords: every word, after a line with the title, the heading and the date in words."""
        return f"{self._context}\n{self.header}{self.text}"

    @property
    def meaning(self) -> str:
        """For the model: without markup and addresses, which cost a quarter of the time and mean little."""
        text = self.header + self.text
        if self.heading and not self.entry:
            text = _LEADING_HEADINGS.sub("", text, 1)
        words = _MARKS.sub(" ", _ADDRESSES.sub(" ", text)).split()
        return f"{self._context}\n{_SPACE_BEFORE_STOP.sub('', ' '.join(words))}"

    @property
    def key(self) -> int:
        """The hash of the exact text that is embedded."""
        return int.from_bytes(hashlib.sha256(self.meaning.encode()).digest()[:8]) >> 1

    @property
    def body(self) -> str:
        """The text without its frontmatter."""
        return "".join(self.text.split("\n", self.lead)[self.lead :])

    @property
    def _context(self) -> str:
        heading = self.heading.removeprefix(self.title + " > ") if self.entry or self.heading != self.title else ""
        day = f"{int(self.date[8:])} {_MONTHS[int(self.date[5:7]) - 1]} {self.date[:4]}" if self.date else ""
        return " | ".join(filter(None, (None if self.entry else self.title, " ".join(heading.split()), day)))


@dataclass(frozen=True)
class Span:
    start_line: int
    end_line: int
    text: str
    heading: str = ""
    """The headings above it, outermost first, joined by ` > `."""
    lead: int = 0
    """How many of its first lines are frontmatter."""
    header: str = ""
    """If it starts within a table: that table's header and the rule below it."""


def note_spans(note: Note, *, by_headings: bool = True) -> list[Span]:
    """Every line with text lies in a span. A note with none gets an empty one, so that its name can be found."""
    lines = note.lines
    top = len(note.text[: note.body_start].removesuffix("\n").split("\n")) if note.body_start else 0
    spans: list[Span] = []
    trail: dict[int, str] = {}
    first = start = top + 1
    for heading in note.markdown.headings if by_headings else ():
        # A heading with nothing under it stays with the next one.
        if any(line.strip() for line in lines[start - 1 : heading.line - 1]):
            spans += cut(lines[first - 1 : heading.line - 1], first, " > ".join(trail.values()))
            first = heading.line
        start = heading.line + 1
        trail = {level: text for level, text in trail.items() if level < heading.level}
        trail[heading.level] = heading.text[:200]
    spans += cut(lines[first - 1 :], first, " > ".join(trail.values()))
    if top:
        spans = _with_frontmatter(cut(lines[:top], 1), spans, lines)
    return spans or [Span(1, 1, "")]


def _with_frontmatter(front: list[Span], body: list[Span], lines: list[str]) -> list[Span]:
    """Properties join the first passage. Alone, such a short one would outrank the note's own text."""
    if len(front) > 1 or not body or len(front[0].text) + len(body[0].text) > LONGEST + TARGET:
        return [replace(span, lead=span.end_line - span.start_line + 1) for span in front] + body
    first = body[0]
    text = "\n".join([*lines[: first.start_line - 1], first.text])
    return [Span(1, first.end_line, text, first.heading, first.start_line - 1), *body[1:]]


def cut(lines: list[str], first_line: int, heading: str = "") -> list[Span]:
    """Passages of consecutive lines, the first of which has the number `first_line`."""
    text = "\n".join(lines)
    bounds: list[list[int]] = []
    for start, end in _pieces(text):
        held = bounds[-1][1] - bounds[-1][0] if bounds else 0
        # A fragment such as a heading is no passage by itself: it goes with what follows.
        if bounds and (end - bounds[-1][0] <= TARGET or held < TARGET / 5):
            bounds[-1][1] = end
        else:
            bounds.append([start, end])
    spans, line, done = [], first_line, 0
    headers = _table_headers(text) if len(bounds) > 1 and "|" in text else {}
    for start, end in bounds:
        line += text.count("\n", done, start)
        done = start
        header = headers.get(line - first_line, "")
        spans.append(Span(line, line + text.count("\n", start, end), text[start:end], heading, header=header))
    return spans


def _table_headers(text: str) -> dict[int, str]:
    """The first two lines of its table for each row below them, by the row's line from 0."""
    lines = text.split("\n")
    headers: dict[int, str] = {}
    data, line, done = text.encode(errors="replace"), 0, 0
    events: Any = pyromark.events_with_range(data.decode(), options=pyromark.Options.ENABLE_TABLES)
    for event, span in events:
        if type(event) is dict and type(tag := event.get("Start")) is dict and "Table" in tag:
            line, done = line + data.count(b"\n", done, span["start"]), span["start"]
            last = line + data.count(b"\n", done, span["end"] - 1)
            header = f"{lines[line][:TARGET]}\n{lines[line + 1][:TARGET]}\n"
            headers |= dict.fromkeys(range(line + 2, last + 1), header)
    return headers


def _pieces(text: str) -> Iterator[tuple[int, int]]:
    """Paragraphs. A long one falls into its lines, and a long line into sentences."""
    for paragraph in re.finditer(r"^[^\S\n]*+\S.*(?:\n[^\S\n]*+\S.*)*+", text, re.MULTILINE):
        if len(paragraph[0]) <= LONGEST:
            yield paragraph.span()
            continue
        start = paragraph.start()
        for line in paragraph[0].split("\n"):
            yield from _sentences(text, start, start + len(line))
            start += len(line) + 1


def _sentences(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > LONGEST:
        stop = start + TARGET
        for pattern in _BREAKS:
            if found := pattern.search(text, start + TARGET * 4 // 5, start + LONGEST * 4 // 5):
                stop = found.end()
                break
        yield start, stop
        start = stop
    yield start, end
