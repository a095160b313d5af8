"""A PDF's pages as Markdown. Headings are told by their size, and running headers by their repeating."""

import io
import logging
import re
import threading
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import replace
from typing import Any

import pdfplumber
import pypdfium2
from pdfminer.pdfdocument import PDFEncryptionError
from pdfminer.pdfpage import PDFPage
from pdfplumber.utils.exceptions import PdfminerException

from vaultmem.base import limits
from vaultmem.base.dates import date_in
from vaultmem.base.wording import listed
from vaultmem.ingest.formats.footnotes import MARK, with_footnotes
from vaultmem.ingest.formats.pdf.lines import Line, read_lines, text_of
from vaultmem.ingest.formats.pdf.words import UNREADABLE, Ink, Word, read_words
from vaultmem.ingest.formats.tables import Row, markdown_table, repeated
from vaultmem.ingest.formats.text import CONTACT, RAISED, web_address, with_cents
from vaultmem.ingest.pages import Page, UnusablePage

_BULLET = re.compile(r"^[•◦▪●·\uf0b7] *")
_MARGIN = 0.1  # Of a page's height, at its top and at its bottom.
_FEW_LETTERS = 200  # With fewer on a page that is mostly a picture, the picture may hold the text.
_BROKEN_WORD = re.compile(r"\b([^\W\d_]+)([-‐\xad])\n([^\W\d_]+)")
_COMPOUND = re.compile(r"(?i)(?:\w|non|self|well|half|all)-\w+|\w+-(?:free|based|friendly|only|up|out|off|day|time)")
_AFTER_OPEN_HYPHEN = ("and", "or", "und", "oder")  # As in "first- and second-class".

_NO_TEXT = "there is no text on page {}. If that is scanned, run the file through OCR."
_PICTURE = "page {} is mostly a picture, whose words are not read. If it has any, run the file through OCR."
_UNSEEN = "text that cannot be seen on page {} is left out."
_NO_LETTERS = f"a font on page {{}} does not name its letters, which are given as {UNREADABLE}. Run it through OCR."

_PDFIUM = threading.Lock()  # It must not run in two threads at once.
logging.getLogger("pdfminer").addHandler(logging.NullHandler())  # It remarks on every odd font.


def read_pdf(data: bytes) -> Page:
    """A PDF as a page. Raises UnusablePage if it is encrypted, too long, or has no text."""
    try:
        with pdfplumber.open(io.BytesIO(data)) as pdf, _PDFIUM, closing(pypdfium2.PdfDocument(data)) as viewer:
            if len(viewer) > limits.DOCUMENT_PAGES:
                raise UnusablePage(f"it has more than {limits.DOCUMENT_PAGES:,} pages. Split it.")
            sources = enumerate(zip(PDFPage.create_pages(pdf.doc), viewer, strict=True), 1)
            read = [_read_page(pdf, source, drawn, number) for number, (source, drawn) in sources]
            about = pdf.metadata
    except PdfminerException as error:
        if error.args and isinstance(error.args[0], PDFEncryptionError):
            raise UnusablePage("it is encrypted. Save a copy with no password.") from error
        raise
    lines = _without_running_headers([lines for lines, _ in read])
    if not any(re.search(r"\w", line.text) for line in lines):
        raise UnusablePage("it has no text that can be read, so it is probably scanned. Run it through OCR first.")
    body = _markdown(lines)
    heading = re.search("^# (.*)", body, re.MULTILINE)
    day = re.search(r"(\d{4})(\d\d)(\d\d)", str(about.get("ModDate") or about.get("CreationDate")))
    pages_with = defaultdict(list)
    for number, (_, problems) in enumerate(read, 1):
        for problem in problems:
            pages_with[problem].append(str(number))
    return Page(
        body,
        heading[1] if heading else str(about.get("Title") or ""),
        date_in("-".join(day.groups())) if day else None,
        warning=" Also, ".join(problem.format(listed(numbers)) for problem, numbers in pages_with.items()),
        by_page=_markdown(lines, by_page=True),
    )


def _read_page(pdf: Any, source: PDFPage, drawn: Any, number: int) -> tuple[list[Line], list[str]]:
    """A page's lines and tables, and what could not be read there."""
    source.attrs["MediaBox"] = source.mediabox = drawn.get_bbox()  # Measure from the part that a viewer shows.
    with closing(pdfplumber.page.Page(pdf, source, number)) as page, closing(drawn):
        is_picture = sum(image["width"] * image["height"] for image in page.images) > page.width * page.height / 2
        words, has_unseen = read_words(page, Ink(drawn, page.bbox), is_picture=is_picture)
        lines = _lines(page, words)
    text = "".join(line.text for line in lines)
    may_be_scan = is_picture and len(text) < _FEW_LETTERS
    if may_be_scan and all(line.in_margin for line in lines):  # Only a scanner's stamp.
        lines = []
    found = {_NO_TEXT: not lines, _PICTURE: lines and may_be_scan, _UNSEEN: has_unseen, _NO_LETTERS: UNREADABLE in text}
    return [replace(line, page=number) for line in lines], [problem for problem in found if found[problem]]


def _lines(page: Any, words: list[Word]) -> list[Line]:
    tables = []
    for table in page.find_tables():
        if len(table.rows) > 1 and len(table.columns) > 1:
            rows, words = _rows(table, words)
            tables += [Line(markdown_table(rows), table.bbox[1])] if any(map(any, rows)) else []
    heights = ((line, (line.baseline - line.size - page.bbox[1]) / page.height) for line in read_lines(words))
    lines = [replace(line, in_margin=bool(line.size) and not _MARGIN < top < 1 - _MARGIN) for line, top in heights]
    for table in tables:
        lines.insert(next((at for at, line in enumerate(lines) if line.baseline > table.baseline), len(lines)), table)
    _add_links(lines, page.hyperlinks)
    _raise_footnote_marks(lines, foot=page.bbox[3] - page.height / 4)
    return lines


def _rows(table: Any, words: list[Word]) -> tuple[list[Row], list[Word]]:
    """A ruled table's rows, and the words outside its cells.

    A merged cell's text stands in each place that it covers, unless it spans the whole row.
    """
    rows = []
    taken: set[int] = set()
    covered: list[tuple[Any, str]] = []
    lefts, tops = [column.bbox[0] for column in table.columns], [row.bbox[1] for row in table.rows]
    for row, top in zip(table.rows, tops, strict=True):
        covered = [(box, repeated(text, len(tops))) for box, text in covered if box[3] > top + 1]
        in_row = [word for word in words if word.lies_in(row.bbox)]
        for box in filter(None, row.cells):
            inside = [word for word in in_row if word.lies_in(box)]
            taken.update(map(id, inside))
            covered.append((box, text_of(inside)))
        places = lefts if len(covered) > 1 else lefts[:1]
        rows.append([next((text for box, text in covered if box[0] <= x + 1 < box[2]), "") for x in places])
    return rows, [word for word in words if id(word) not in taken]


def _add_links(lines: list[Line], links: list[dict[str, Any]]) -> None:
    """Add each address to the end of the line on which its first link lies."""
    firsts = {web_address(link["uri"]): link for link in reversed(links)}
    for address, link in firsts.items():
        prose = [at for at, line in enumerate(lines) if line.size]
        if address and prose and not any(address.rstrip("/") in line.text for line in lines):
            at = min(prose, key=lambda at: abs(lines[at].baseline - link["bottom"]))
            lines[at] = replace(lines[at], text=f"{lines[at].text} ({address})")


def _raise_footnote_marks(lines: list[Line], foot: float) -> None:
    """A footnote may start with a plain number, if it is smaller than the line that cites it or alone at the foot."""
    citing: dict[str, Line] = {}
    for at, line in enumerate(lines):
        number = re.match(r"(\d\d?)[.)]? (?=\D)", line.text)
        if number and line.size and (above := citing.get(mark := number[1].translate(RAISED))):
            is_apart = line.baseline - lines[at - 1].baseline > 2.5 * line.size or MARK.match(lines[at - 1].text)
            if line.size < above.size or (line.baseline > foot and is_apart):
                lines[at] = replace(line, text=f"{mark} {line.text[number.end() :]}")
        citing |= dict.fromkeys(MARK.findall(line.text), line)


def _without_running_headers(pages: list[list[Line]]) -> list[Line]:
    """All lines. Those in the margin of most pages come once, at the end, unless they just number the pages."""

    def shape(line: Line, *, numbered: bool) -> tuple[str, int]:
        return re.sub(rf"\b{line.page}\b", "", line.text, count=1) if numbered else line.text, line.size

    lines = [line for page in pages for line in page]
    margins = [line for line in lines if line.in_margin and not MARK.match(line.text)]
    running: set[Line] = set()
    once = []
    for numbered in (False, True):
        alike = defaultdict(list)
        for line in margins:
            alike[shape(line, numbered=numbered)].append(line)
        for first, *others in alike.values():
            if len(others) + 1 > max(len(pages) / 2, 1) and first not in running:
                running.update([first, *others])
                once += [replace(first, page=len(pages))] if not numbered or CONTACT.search(first.text) else []
    return [line for line in lines if line not in running] + once


def _markdown(lines: list[Line], *, by_page: bool = False) -> str:
    """Join lines into paragraphs. Lines in letters larger than the usual size become headings."""
    letters = Counter(line.size for line in lines if line.size and not MARK.match(line.text) for _ in line.text)
    usual = max(letters, key=letters.__getitem__, default=0)
    heading_sizes = sorted((size for size in letters if size > usual * 1.15), reverse=True)
    parts, above = [], Line("", 0)
    for line in lines:
        if by_page and line.page != above.page:
            parts.append(f"\n\n# Page {line.page}")
            above = Line("", 0, size=-1)
        text = _BULLET.sub("- ", line.text)
        if line.size in heading_sizes:
            level = min(heading_sizes.index(line.size) + 1 + by_page, 6)
            parts.append(f" {text}" if _goes_on(above, line) else f"\n\n{'#' * level} {text}")
        else:
            parts.append(("\n" if _goes_on(above, line) else "\n\n") + text)
        above = line
    return with_cents(with_footnotes(_with_whole_words("".join(parts))))


def _goes_on(above: Line, line: Line) -> bool:
    """Whether a line is in the paragraph above: it is close below, or finishes its sentence, as in the next column."""
    if not line.size or line.size != above.size or MARK.match(line.text):
        return False
    is_unfinished = re.search(r"[\w,\xad-]\Z", above.text) and not (above.in_margin and above.page != line.page)
    is_close = line.page == above.page and 0 <= line.baseline - above.baseline < 1.7 * line.size
    return is_close or bool(is_unfinished and line.text[0].islower())


def _with_whole_words(text: str) -> str:
    """Join the words that a line's end breaks. A compound keeps its hyphen, as far as the rest of the text tells."""
    known = set(re.findall(r"\w+(?:-\w+)?", _BROKEN_WORD.sub("", text).lower()))

    def whole(broken: re.Match[str]) -> str:
        start, hyphen, end = broken.groups()
        joined, compound = start + end, f"{start}-{end}"
        if hyphen == "\xad" or joined.lower() in known:
            return joined
        if end in _AFTER_OPEN_HYPHEN:
            return broken[0]
        are_words = min(len(start), len(end)) > 2 and {start.lower(), end.lower()} <= known
        is_compound = are_words or compound.lower() in known or _COMPOUND.fullmatch(compound)
        return compound if is_compound or end[0].isupper() != start[-1].isupper() else joined

    return _BROKEN_WORD.sub(whole, text)
