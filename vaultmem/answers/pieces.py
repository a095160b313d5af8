"""A passage as the pieces that an answer is made of: sentences, list items and table rows, in plain text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple

import pyromark
from pyromark import Options

from vaultmem.answers.languages import ANY_FUNCTION_WORDS
from vaultmem.base import kinds
from vaultmem.base.wording import one_line
from vaultmem.index.passage import Passage
from vaultmem.notes.note import stem_of
from vaultmem.notes.prose import sentences

_OPTIONS = Options.ENABLE_TABLES | Options.ENABLE_STRIKETHROUGH | Options.ENABLE_TASKLISTS | Options.ENABLE_WIKILINKS
_INLINE_TAGS = ("Emphasis", "Strong", "Strikethrough", "Link", "Image")
_OBSIDIAN_SYNTAX = re.compile(r"\A\[![\w-]+\][+-]?| \^[\w-]+$|(?<!\w)==(\S(?:.{0,300}?\S)?)==(?!\w)", re.MULTILINE)
"""A callout's type, a block id and a highlight, none of which the parser knows."""
_AFTER_LETTER = re.compile(rf"(?<=\b[A-Z]\.) (?=(?=[A-Z])(?i:{'|'.join(sorted(ANY_FUNCTION_WORDS))}) )")
"""The end of a sentence that would pass for an initial, as in "It has vitamin C. The other has none"."""


@dataclass(frozen=True)
class Piece:
    kind: Literal["sentence", "item", "row"]
    text: str
    start_line: int
    end_line: int
    block: int
    """The number of its paragraph, list or table."""
    labelled: str = ""
    """A row with the name of each column, which the models need and a customer does not."""

    @property
    def for_model(self) -> str:
        return self.labelled or self.text


class _Run(NamedTuple):
    """The text between two block tags, such as a paragraph or a cell."""

    text: str
    first_line: int
    last_line: int
    within: dict[str, int]
    """The tags around it, outermost first, each with the byte at which the innermost of its name starts."""
    marker: str
    """The bullet or number of its list item."""


def pieces_of(passage: Passage) -> list[Piece]:
    """Without its frontmatter and headings."""
    first_line = passage.start_line + passage.lead - passage.header.count("\n")
    runs = [run for run in _runs(passage.header + passage.body, first_line) if "Heading" not in run.within]
    pieces: list[Piece] = []
    for block, (_, group) in enumerate(groupby(runs, key=_block_of)):
        held = list(group)
        read = _rows if "Table" in held[0].within else _items if "Item" in held[0].within else _sentences
        pieces += (piece for piece in read(held, block) if piece.text)
    return pieces


def headings_of(passage: Passage) -> list[str]:
    """Those above it, or else its title, without markup. A published answer's is the question that it answers."""
    if passage.kind == kinds.HANDOFF.name:
        return [passage.heading]
    trail = (passage.heading or passage.title).split(" > ")
    return [one_line(" ".join(run.text for run in _runs(f"# {one_line(each)}", 0))) for each in trail]


def title_of(passage: Passage) -> str:
    """A page with no title of its own is known to customers by its top heading, not by its file's name."""
    return headings_of(passage)[0] if passage.title == stem_of(passage.path) else passage.title


def as_chat(pieces: Sequence[Piece]) -> str:
    """Sentences of one paragraph run on. Everything else has its own line."""
    text, last = "", None
    for piece in pieces:
        runs_on = last and last.block == piece.block and piece.kind == "sentence"
        text += (" " if runs_on else "\n") + piece.text
        last = piece
    return text.strip()


def without_heading_marks(markdown: str) -> str:
    """The text as it was written, less the `#` marks of its subheadings."""
    lines = markdown.split("\n")
    for run in _runs(markdown, 0):
        if "Heading" in run.within and lines[run.first_line].startswith("###"):
            lines[run.first_line] = lines[run.first_line].lstrip("#").lstrip()
    return "\n".join(lines)


def _runs(markdown: str, first_line: int) -> Iterator[_Run]:
    """Parse Markdown. An empty cell gives a run too, so that the later ones keep their columns."""
    markdown = markdown.lstrip(" \t")  # A passage may start within a nested list, which is no indented code.
    source = markdown.encode()
    blocks: list[tuple[str, int]] = []
    inline: list[tuple[int, Any]] = []  # For each open inline tag: where in `text` it began, and its attributes.
    text, start, end = "", 0, 0
    for event, span in pyromark.events_with_range(markdown, options=_OPTIONS):
        name, value = _named(event)
        tag, attributes = _named(value) if name in ("Start", "End") else ("", None)
        if tag and tag not in _INLINE_TAGS:
            if text or (name, tag) == ("End", "TableCell"):
                within = dict(blocks)
                number = re.compile(rb"\s*(\d+)").match(source, within.get("Item", len(source)))
                lines = (first_line + source.count(b"\n", 0, at) for at in (start, max(start, end - 1)))
                text = _OBSIDIAN_SYNTAX.sub(r"\1", text)
                yield _Run(text, next(lines), next(lines), within, f"{number[1].decode()}." if number else "-")
            blocks = [*blocks, (tag, span["start"])] if name == "Start" else blocks[:-1]
            text, start, end = "", span["start"], span["start"]
            continue
        start, end = start if text else span["start"], span["end"]
        if name == "Start":
            inline.append((len(text), attributes))
        elif name == "End":
            at, attributes = inline.pop()
            written = source[span["start"] : span["end"]].decode()
            text = text[:at] + _inline_text(tag, attributes, text[:at], text[at:], written)
        elif name in ("SoftBreak", "HardBreak"):
            text += "\n"
        elif isinstance(value, str):
            text += " " if name == "InlineHtml" and re.fullmatch("<br */?>", value) else value


def _named(item: Any) -> tuple[str, Any]:
    """pyromark gives an event or a tag as its name alone, or as a dict from its name to its value."""
    return (item, None) if isinstance(item, str) else next(iter(item.items()))


def _inline_text(tag: str, attributes: Any, before: str, words: str, written: str) -> str:
    """A link keeps its address, and a struck-out price does not read as the price."""
    if tag == "Image":
        return ""
    if tag == "Link":
        address = attributes["dest_url"]
        return f"{words} ({address})" if address.startswith(("http://", "https://")) and address != words else words
    if written.startswith("~~"):
        return words if before.endswith(("was ", "no longer: ")) else f"(no longer: {words})"
    is_no_markup = written.startswith("~") or before[-1:].isdigit()  # As in the size 20*30*40.
    return written if is_no_markup else words


def _block_of(run: _Run) -> int:
    """Where its table, or else its outermost list or its paragraph, starts."""
    return run.within.get("Table", next(start for tag, start in run.within.items() if tag != "BlockQuote"))


def _sentences(runs: list[_Run], block: int) -> Iterator[Piece]:
    for run in runs:
        if run.text.startswith("|"):  # The rows of a table whose header is missing, or was cut short.
            for number, row in enumerate(run.text.split("\n"), run.first_line):
                cells = [one_line(cell) for cell in row.strip("| ").split("|")]
                yield _row([], cells if row.strip("|-: ") else [], number, block)
            continue
        line = run.first_line
        for paragraph in run.text.rstrip().split("\n\n"):  # A code block may have several.
            last_line = min(line + paragraph.count("\n"), run.last_line)
            for part in _AFTER_LETTER.split(one_line(paragraph)):
                yield from (Piece("sentence", each, line, last_line, block) for each in sentences(part))
            line = min(last_line + 2, run.last_line)


def _items(runs: list[_Run], block: int) -> Iterator[Piece]:
    for _, group in groupby(runs, key=lambda run: run.within["Item"]):
        held = list(group)
        text = one_line(" ".join(run.text for run in held))
        yield Piece("item", text and f"{held[0].marker} {text}", held[0].first_line, held[-1].last_line, block)


def _rows(runs: list[_Run], block: int) -> Iterator[Piece]:
    names, *rows = (list(group) for _, group in groupby(runs, key=lambda run: run.within.get("TableRow")))
    for row in rows:
        yield _row([one_line(run.text) for run in names], [one_line(run.text) for run in row], row[0].first_line, block)


def _row(names: list[str], cells: list[str], line: int, block: int) -> Piece:
    filled = [(name, cell) for name, cell in zip(names or [""] * len(cells), cells, strict=True) if cell]
    labelled = [f"{name}: {cell}" if name else cell for name, cell in filled]
    # Two columns read well as "Haircut: £20". With more, a value means little without its column's name.
    text = ": ".join(cell for _, cell in filled) if len(cells) <= 2 else ", ".join(labelled)
    return Piece("row", text, line, line, block, ". ".join(labelled))
