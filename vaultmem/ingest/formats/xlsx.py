"""Excel workbooks, as they look on the screen: with formats and merged cells, and without what is hidden."""

import io
import re
import warnings
from collections import Counter
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import from_excel

from vaultmem.base.wording import listed, one_line
from vaultmem.ingest.formats.footnotes import with_footnotes
from vaultmem.ingest.formats.number_formats import shown
from vaultmem.ingest.formats.tables import Row, cell_text, check_size, repeated, sheet_markdown
from vaultmem.ingest.formats.text import RAISED, struck_out, web_address, with_cents
from vaultmem.ingest.pages import Page, UnusablePage

_WHITE = "FFFFFF"
_MOST_MERGED_CELLS = 200_000
_RANGE = re.compile(rb"""<(?:\w+:)?(?:mergeCell|hyperlink)\s[^>]*?\bref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_UNCOMPUTED = re.compile(rb"(?:</f>|<f\b[^<>]*/>)(?:<v ?/>|<v></v>)?</c>")
_TEXT_FORMULA = re.compile(rb'<c [^<>]*t="str".*?</c>')

warnings.filterwarnings("ignore", module="openpyxl")  # It remarks on every feature that it would not save again.

_NOT_READ = {
    "its text boxes are not read. Put their words in cells.": ("xl/drawings/", re.compile(rb"<(?:\w+:)?txBody\b")),
    "conditional formats that hide, strike out or reword cells are not applied. Check the note.": (
        "xl/styles",
        re.compile(
            rb"<dxf>(?:(?!</dxf>).){0,500}?<(?:strike(?! val=.(?:0|false))|numFmt [^>]*(?:;;|&quot;[A-Za-z]{4}))"
        ),
    ),
}
"""Each warning, with the parts of the file to search, and what to find there."""
_LOCAL_DATE_FORMATS = frozenset((*range(27, 37), *range(50, 59), *range(71, 82)))
"""The ids of Excel's built-in East Asian and Thai dates and times, which openpyxl takes for numbers."""


def read_xlsx(data: bytes) -> Page:
    """A workbook as a page, with a section for each sheet. Raises UnusablePage."""
    with ZipFile(io.BytesIO(data)) as archive:
        remarks = _check_sheets(archive)
    sections, hidden = {}, []
    for sheet in load_workbook(io.BytesIO(data), data_only=True, keep_links=False, rich_text=True).worksheets:
        cells = _filled_cells(sheet)
        visible = _visible(sheet, cells)
        if len(visible) < len(cells):
            hidden.append(sheet.title)
        if visible:
            sections[sheet.title] = with_footnotes(sheet_markdown(_rows(sheet, visible)))
    if hidden:
        remarks.append(f"hidden cells of {listed(hidden)} are left out. Unhide what customers may know.")
    parts = []
    for name, section in sections.items():
        is_unnamed = len(sections) == 1 and re.fullmatch(r"Sheet|[^\W\d]+ ?1", name)
        parts.append(section if is_unnamed else f"## {cell_text(name)}\n\n{section}")
    return Page("\n\n".join(parts), warning=" Also, ".join(remarks))


def _check_sheets(archive: ZipFile) -> list[str]:
    """Warnings about the sheets' XML. Raises UnusablePage for merged ranges that would take minutes to load."""
    sheets = b"".join(archive.read(name) for name in archive.namelist() if "worksheets/" in name)
    merged = 0
    for cells in _RANGE.findall(sheets):
        left, top, right, bottom = range_boundaries(cells.decode())
        merged += (right - left + 1) * (bottom - top + 1)
    if merged > _MOST_MERGED_CELLS:
        raise UnusablePage(f"it merges more than {_MOST_MERGED_CELLS:,} cells. Unmerge whole rows and columns.")
    remarks = [
        remark
        for remark, (part, sign) in _NOT_READ.items()
        if any(sign.search(archive.read(name)) for name in archive.namelist() if name.startswith(part))
    ]
    if _UNCOMPUTED.search(_TEXT_FORMULA.sub(b"", sheets)):
        remarks.append(
            "some formulas have no stored result, so their cells are empty. Open it in a spreadsheet, and save it."
        )
    return remarks


def _filled_cells(sheet: Any) -> dict[tuple[int, int], str]:
    """The text of each cell that has a value, by its row and column. It is empty if the cell's look hides it."""
    cells, size = {}, 0
    # `iter_rows` would make every empty cell up to the last one that has a style, which may be millions.
    for place, cell in sheet._cells.items():  # noqa: SLF001
        if cell.value is not None and str(cell.value).strip():
            cells[place] = text = "" if _blends_in(cell) else _text(cell)
            check_size(size := size + len(text))
    filled = Counter(row for row, _ in cells)
    for merged in sheet.merged_cells.ranges:
        corner = merged.min_row, merged.min_col
        is_title = sum(filled[row] for row in range(merged.min_row, merged.max_row + 1)) == 1
        if not is_title and (text := cells.get(corner, "")):
            places = list(merged.cells)
            cells.update(dict.fromkeys(places, repeated(text, len(places))) | {corner: text})
    return cells


def _text(cell: Any) -> str:
    value, number_format = cell.value, cell.number_format
    if cell.data_type == "n" and cell.has_style and cell._style.numFmtId in _LOCAL_DATE_FORMATS:  # noqa: SLF001
        value = from_excel(value, cell.parent.parent.epoch)
    if isinstance(value, CellRichText):
        text = _rich_text(value, cell.font) if shown(str(value), number_format) else ""
    else:
        text = cell_text(shown(value, number_format))
        text = struck_out(text) if text and cell.font.strike else text
    address = web_address(cell.hyperlink.target or "") if cell.hyperlink and text else ""
    return f"{text} ({address})" if address and address.rstrip("/") not in text else text


def _rich_text(runs: Any, cell_font: Any) -> str:
    """A cell whose text has several looks, of which some may be struck out or raised."""
    text = ""
    for run in runs:
        font, part = getattr(run, "font", cell_font), str(run)
        plain = cell_text(part.translate(RAISED) if font.vertAlign == "superscript" else part)
        text += part.replace(part.strip(), struck_out(plain, text) if font.strike and plain else plain)
    return with_cents(one_line(text))


def _blends_in(cell: Any) -> bool:
    """Whether its text has the colour of its background. A table's style or a rule may give it another."""
    sheet, fill = cell.parent, cell.fill
    if fill.fill_type not in (None, "solid"):
        return False
    background = _colour(fill.fgColor) if fill.fill_type else _WHITE
    return _colour(cell.font.color) == background and not (sheet.tables or sheet.conditional_formatting)


def _colour(colour: Any) -> object:
    if colour is None:
        return None
    if (colour.type, colour.value, colour.tint) in (("theme", 0, 0), ("indexed", 9, 0)):
        return _WHITE
    return colour.rgb[-6:].upper() if colour.type == "rgb" else (colour.type, colour.value, colour.tint)


def _visible(sheet: Any, cells: dict[tuple[int, int], str]) -> dict[tuple[int, int], str]:
    """The cells outside hidden sheets, rows and columns, where a shop keeps its own costs."""
    if sheet.sheet_state != "visible":
        return {}
    rows = {number for number, row in sheet.row_dimensions.items() if row.hidden or row.height == 0}
    groups = [group for group in sheet.column_dimensions.values() if group.hidden or group.width == 0]
    columns = {number for group in groups for number in range(group.min, group.max + 1)}
    return {at: text for at, text in cells.items() if text and at[0] not in rows and at[1] not in columns}


def _rows(sheet: Any, cells: dict[tuple[int, int], str]) -> list[Row]:
    """The cells as rows. One empty row stands for each gap."""
    numbers, columns = sorted({row for row, _ in cells}), sorted({column for _, column in cells})
    check_size(3 * len(numbers) * len(columns))
    rows: list[Row] = []
    for above, number in zip([0, *numbers], numbers, strict=False):
        if number > above + 1 and not sheet.row_dimensions[number - 1].hidden:
            rows.append([])
        rows.append([cells.get((number, column), "") for column in columns])
    return rows
