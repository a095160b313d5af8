"""A PDF holds only placed letters. Headings are told by their size, and tables by their ruled lines."""

import io
import logging
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError
from pdfplumber.utils.exceptions import PdfminerException

from vaultmem.base.dates import date_in
from vaultmem.ingest.formats.tables import Row, cell_text, markdown_table
from vaultmem.ingest.formats.text import as_plain, web_address
from vaultmem.ingest.pages import Page, UnusablePage

_BULLET = re.compile(r"^(?:[•◦▪●·\uf0b7]|\(cid:127\)) *")
_MARGIN = 0.1  # Of a page's height, at its top and at its bottom.

logging.getLogger("pdfminer").addHandler(logging.NullHandler())  # It remarks on every odd font.


@dataclass(frozen=True)
class _Line:
    """A line of text on a page, or a whole table."""

    text: str
    top: float
    size: int = 0
    """Of its letters. A table, which counts as one line, has none."""
    in_margin: bool = False
    page: int = 0


def read_pdf(data: bytes) -> Page:
    """A PDF as a page. Raises UnusablePage if it is encrypted or has no text."""
    try:
        with pdfplumber.open(io.BytesIO(data)) as pdf:
            pages, about = [_lines(page) for page in pdf.pages], pdf.metadata
    except PdfminerException as error:
        if error.args and isinstance(error.args[0], PDFEncryptionError):
            raise UnusablePage("it is encrypted. Save a copy with no password.") from error
        raise
    if not any(pages):
        raise UnusablePage("it has no text, so it is probably scanned. Run it through OCR first.")
    kept = _without_headers_and_footers(pages)
    body = _markdown(kept)
    heading = re.search("^# (.*)", body, re.MULTILINE)
    day = re.search(r"(\d{4})(\d\d)(\d\d)", str(about.get("ModDate") or about.get("CreationDate")))
    blank = ", ".join(str(number) for number, lines in enumerate(pages, 1) if not lines)
    return Page(
        body,
        heading[1] if heading else str(about.get("Title") or ""),
        date_in("-".join(day.groups())) if day else None,
        warning=blank and f"there is no text on page {blank}. If that is scanned, run the file through OCR.",
        by_page=_markdown(kept, by_page=True),
    )


def _lines(page: Any) -> list[_Line]:
    """A page's lines and tables in the order in which they are drawn, which keeps columns apart."""
    tables = [table for table in page.find_tables() if len(table.rows) > 1 and len(table.columns) > 1]
    boxes = [table.bbox for table in tables]

    def is_prose(letter: dict[str, Any]) -> bool:
        """By its middle, as cells claim theirs: a line that only touches a table must not be lost."""
        x, y = (letter["x0"] + letter["x1"]) / 2, (letter["top"] + letter["bottom"]) / 2
        return not any(left <= x < right and top <= y < bottom for left, top, right, bottom in boxes)

    lines = []
    for line in page.filter(is_prose).extract_text_lines(use_text_flow=True, x_tolerance_ratio=0.15):
        size = round(min(char["size"] for char in line["chars"]))
        in_margin = not _MARGIN < line["top"] / page.height < 1 - _MARGIN
        lines.append(_Line(line["text"], line["top"], size, in_margin))
    for table in tables:
        rows = _rows(table)
        if any(map(any, rows)):
            place = next((at for at, line in enumerate(lines) if line.top > table.bbox[1]), len(lines))
            lines.insert(place, _Line(markdown_table(rows), table.bbox[1]))
    _add_links(lines, page.hyperlinks)
    page.close()
    return lines


def _rows(table: Any) -> list[Row]:
    """A table's rows. A merged cell's text stands in each place that it covers, unless it spans the whole row."""
    rows = []
    covered: list[tuple[Any, str]] = []
    lefts = [column.bbox[0] for column in table.columns]
    for row, texts in zip(table.rows, table.extract(), strict=True):
        top = row.bbox[1]
        covered = [(box, text) for box, text in covered if box[3] > top + 1]
        covered += [(box, cell_text(text or "")) for box, text in zip(row.cells, texts, strict=True) if box]
        places = lefts if len(covered) > 1 else lefts[:1]
        rows.append([next((text for box, text in covered if box[0] <= x + 1 < box[2]), "") for x in places])
    return rows


def _add_links(lines: list[_Line], links: list[dict[str, Any]]) -> None:
    """Add each address to the end of the line on which its first link lies."""
    firsts = {web_address(link["uri"]): link for link in reversed(links)}
    for address, link in firsts.items():
        prose = [at for at, line in enumerate(lines) if line.size]
        if address and prose and not any(address.rstrip("/") in line.text for line in lines):
            at = min(prose, key=lambda at: abs(lines[at].top - link["top"]))
            lines[at] = replace(lines[at], text=f"{lines[at].text} ({address})")


def _without_headers_and_footers(pages: list[list[_Line]]) -> list[_Line]:
    """All lines, except those in the margin of most pages that differ only by a page number."""

    def shape(line: _Line, number: int) -> str:
        return re.sub(rf"\b{number}\b", "", line.text, count=1)

    margins = []
    for number, lines in enumerate(pages, 1):
        margins += [(line, shape(line, number)) for line in lines if line.in_margin]
    shapes = Counter(text for _, text in margins)
    texts = Counter(line.text for line, _ in margins)
    half_the_pages = max(len(pages) / 2, 1)
    running = {line for line, text in margins if max(shapes[text], texts[line.text]) > half_the_pages}
    return [
        replace(line, page=number) for number, lines in enumerate(pages, 1) for line in lines if line not in running
    ]


def _markdown(lines: list[_Line], *, by_page: bool = False) -> str:
    """Join lines into paragraphs. Lines in letters larger than the usual size become headings."""
    letters = Counter(line.size for line in lines if line.size for _ in line.text)
    usual = max(letters, key=letters.__getitem__, default=0)
    heading_sizes = sorted((size for size in letters if size > usual * 1.15), reverse=True)
    parts, above = [], _Line("", 0)
    for line in lines:
        if by_page and line.page != above.page:
            parts.append(f"\n\n# Page {line.page}")
            above = _Line("", 0, size=-1)
        text = _BULLET.sub("- ", as_plain(line.text)) if line.size else line.text
        goes_on = line.size == above.size and 0 <= line.top - above.top < 1.7 * line.size
        if line.size in heading_sizes:
            level = min(heading_sizes.index(line.size) + 1 + by_page, 6)
            parts.append(f" {text}" if goes_on else f"\n\n{'#' * level} {text}")
        else:
            parts.append(("\n" if goes_on else "\n\n") + text)
        above = line
    return "".join(parts)
