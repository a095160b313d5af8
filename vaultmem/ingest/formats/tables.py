"""Rows of cells as Markdown tables, for every format that has them, and CSV files, which hold nothing else."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

from vaultmem.base import limits
from vaultmem.base.wording import one_line
from vaultmem.ingest.formats.text import as_plain
from vaultmem.ingest.pages import Page, UnusablePage

Row = list[str]
"""Each cell is one line of Markdown."""

_VALUE = re.compile(r"\d[.,:]\d|\d ?[-–] ?\d|[$€£¥₹] ?\d|\d ?[$€£¥₹]|^(?!(?:19|20)\d\d$)\d+$")

_FOOTNOTE = re.compile(r"\\\*|[†‡⁰¹²³⁴-⁹]")

_SEPARATORS = "\t;|,"
"""The comma loses a tie, because it also stands in prices and sentences."""
_SAMPLE_ROWS = 200
_LONG_CELL_CHARS = 100
_KEPT_AS_TEXT = re.compile(r'\A="(.*)"\Z')
"""How exports keep Excel from dropping leading zeros."""


def cell_text(text: str) -> str:
    """Plain text as a cell."""
    return as_plain(one_line(text)).replace("*", r"\*")


def check_size(characters: int) -> None:
    """Raise UnusablePage if a text of this size cannot fit in a note."""
    if characters > limits.NOTE_BYTES:
        raise UnusablePage(f"its text would pass {limits.NOTE_BYTES // 1_000_000} MB as a note. Split it.")


def repeated(text: str, places: int) -> str:
    """What stands in the further places that a merged cell covers."""
    return "(as above)" if len(text) > _LONG_CELL_CHARS and len(text) * places > limits.MERGED_CELL_CHARS else text


def holds_values(row: Row) -> bool:
    """Whether a row has a price, a time or a number other than a year, and so is no header."""
    return any(map(_VALUE.search, row))


def markdown_table(rows: list[Row], header_rows: int | None = None) -> str:
    """A table whose first `header_rows` are joined into its header. None: the first row, unless it holds values."""
    if header_rows is None:
        header_rows = 0 if holds_values(rows[0]) else 1
    width = max(map(len, rows))
    check_size(3 * width * len(rows) + sum(len(cell) for row in rows for cell in row))
    rows = [row + [""] * (width - len(row)) for row in rows]
    header = [" ".join(dict.fromkeys(row[at] for row in rows[:header_rows] if row[at])) for at in range(width)]
    lines = [header, ["---"] * width, *rows[header_rows:]]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def sheet_markdown(rows: list[Row]) -> str:
    """A sheet as people lay it out: titles and remarks become paragraphs, and each block of rows a table."""
    return "\n\n".join(part for block in _blocks(rows) for part in _titles_and_table(block))


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _blocks(rows: list[Row]) -> list[list[Row]]:
    """The rows that have text, split where a new table starts after an empty row."""
    blocks: list[list[Row]] = []
    for at, row in enumerate(rows):
        if not any(row):
            continue
        if not blocks or (not any(rows[at - 1]) and _starts_table(rows[at : at + 4], blocks[-1])):
            blocks.append([])
        blocks[-1].append(row)
    return blocks


def _starts_table(ahead: list[Row], above: list[Row]) -> bool:
    """Whether these rows are a header with values below it, and have a title or a shape that tells it from a row."""
    ahead = [row for row in ahead if any(row)]
    has_title = _filled(ahead[0]) == 1
    ahead = ahead[1:] if has_title else ahead
    if len(ahead) < 2 or _filled(ahead[0]) < 2 or holds_values(ahead[0]) or not holds_values(ahead[1]):
        return False
    shares_a_label = any(cell and cell in above[0] for cell in ahead[0])
    return has_title or shares_a_label or _filled(ahead[0]) != _filled(above[-1])


def _titles_and_table(rows: list[Row]) -> list[str]:
    """The lines above a block's header, each as a paragraph, its table, and its footnotes."""
    widths = Counter(filled for row in rows if (filled := _filled(row)) > 1)
    usual = max(widths, key=lambda filled: (widths[filled], filled), default=2)
    start = next((at for at, row in enumerate(rows) if _filled(row) > max(usual / 2, 1)), len(rows))
    parts = [" ".join(filter(None, row)) for row in rows[:start]]
    end = len(rows)
    while end > start and _filled(rows[end - 1]) == 1 and _FOOTNOTE.match("".join(rows[end - 1])):
        end -= 1
    if table := rows[start:end]:
        used = sorted({at for row in table for at, cell in enumerate(row) if cell})
        check_size(3 * len(used) * len(table))
        table = [[row[at] for at in used if at < len(row)] for row in table]
        parts.append(markdown_table(table, 2 if _has_group_row(table) else None))
    return parts + ["".join(row) for row in rows[end:]]


def _has_group_row(table: list[Row]) -> bool:
    """Whether the first row only groups the columns that the second names."""
    if len(table) < 3 or holds_values(table[0]) or holds_values(table[1]):
        return False
    return len(set(table[0]) - {""}) < len(set(table[1]) - {""}) and bool(table[0][0]) and holds_values(table[2])


def read_csv(text: str) -> Page:
    """Values stay as they were typed, so no date or decimal comma can be misread. Raises UnusablePage."""
    if hint := re.match(r'"?sep=(.)"?[,;]*\n', text):  # Excel's way to name the separator.
        separator, text = hint[1], "\n" + text[hint.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _even_rows(text, candidate))
    return Page(sheet_markdown(_csv_rows(text, separator)))


def _even_rows(text: str, separator: str) -> int:
    """How many of the first rows a separator splits into the same number of cells.

    `csv.Sniffer` is no help here: a title row or a decimal comma misleads it.
    """
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        for row in islice(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), _SAMPLE_ROWS):
            widths[len(row)] += len(row) > 1
    return max(widths.values(), default=0)


def _csv_rows(text: str, separator: str) -> list[list[str]]:
    end = "\uffff"  # A last row that only a quote left open can swallow.
    reader = csv.reader(io.StringIO(f"{text}\n{end}"), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    line = 1
    with suppress(csv.Error):
        for row in reader:
            if row == [end]:
                return rows
            if row and row[-1].endswith(end):
                break
            rows.append([cell_text(_KEPT_AS_TEXT.sub(r"\1", cell)) for cell in row])
            line = reader.line_num + 1
    raise UnusablePage(f"a quote in line {line} is not closed, or a cell there is too long. Mend that line.")
