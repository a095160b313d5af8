"""Excel workbooks, as they look on the screen: with formats and merged cells, and without what is hidden."""

import io
import re
import warnings
from collections import Counter
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from vaultmem.base.wording import listed
from vaultmem.ingest.formats.tables import Row, cell_text, check_size, sheet_markdown
from vaultmem.ingest.formats.text import struck_out, web_address
from vaultmem.ingest.pages import Page, UnusablePage

_MOST_MERGED_CELLS = 200_000
_RANGE = re.compile(rb"""<(?:\w+:)?(?:mergeCell|hyperlink)\s[^>]*?\bref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_UNCOMPUTED = re.compile(rb"(?:</f>|<f\b[^<>]*/>)(?:<v ?/>|<v></v>)?</c>")
_TEXT_FORMULA = re.compile(rb'<c [^<>]*t="str".*?</c>')

warnings.filterwarnings("ignore", module="openpyxl")  # It remarks on every feature that it would not save again.

_FORMAT_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|General|.', re.IGNORECASE)
_PLACEHOLDERS = ("0", "#", "?")


def read_xlsx(data: bytes) -> Page:
    """A workbook as a page, with a section for each sheet. Raises UnusablePage."""
    with ZipFile(io.BytesIO(data)) as archive:
        remarks = _check_sheets(archive)
    sections, hidden = {}, []
    for sheet in load_workbook(io.BytesIO(data), data_only=True, keep_links=False).worksheets:
        cells = _filled_cells(sheet)
        visible = _visible(sheet, cells)
        if len(visible) < len(cells):
            hidden.append(sheet.title)
        if visible:
            sections[sheet.title] = sheet_markdown(_rows(sheet, visible))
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
    if _UNCOMPUTED.search(_TEXT_FORMULA.sub(b"", sheets)):
        return ["some formulas have no stored result, so their cells are empty. Open it in a spreadsheet, and save it."]
    return []


def _filled_cells(sheet: Any) -> dict[tuple[int, int], str]:
    """The text of each cell that has some, by its row and column."""
    cells = {}
    # `iter_rows` would make every empty cell up to the last one that has a style, which may be millions.
    for place, cell in sheet._cells.items():  # noqa: SLF001
        if text := cell_text(shown(cell.value, cell.number_format)):
            address = web_address(cell.hyperlink.target or "") if cell.hyperlink else ""
            text = struck_out(text) if cell.font.strike else text
            cells[place] = f"{text} ({address})" if address and address.rstrip("/") not in text else text
    filled = Counter(row for row, _ in cells)
    for merged in sheet.merged_cells.ranges:
        is_title = merged.min_row == merged.max_row and filled[merged.min_row] == 1
        if not is_title and (text := cells.get((merged.min_row, merged.min_col), "")):
            cells.update(dict.fromkeys(merged.cells, text))
    return cells


def _visible(sheet: Any, cells: dict[tuple[int, int], str]) -> dict[tuple[int, int], str]:
    """The cells outside hidden sheets, rows and columns, where a shop keeps its own costs."""
    if sheet.sheet_state != "visible":
        return {}
    rows = {number for number, row in sheet.row_dimensions.items() if row.hidden}
    groups = [group for group in sheet.column_dimensions.values() if group.hidden]
    columns = {number for group in groups for number in range(group.min, group.max + 1)}
    return {(row, column): text for (row, column), text in cells.items() if row not in rows and column not in columns}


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


def shown(value: object, number_format: str) -> str:
    """A cell's text. Dates are written as ISO 8601, which no reader can take for another day."""
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, int | float):
        return _number(Decimal(f"{value:.15g}"), number_format)
    if isinstance(value, datetime) and value.time() != time():
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, time):
        return value.isoformat("seconds" if value.second else "minutes")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
    return "" if value is None else str(value)


def _number(value: Decimal, number_format: str) -> str:
    """A number in a format such as `"£"#,##0.00`. With a fraction, an exponent or a condition, the plain number."""
    sections: list[list[str]] = [[]]
    for token in _FORMAT_TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    tokens = sections[2] if value == 0 and len(sections) > 2 else sections[0]
    if {"/", "E", "e", "@"}.intersection(tokens) or re.search(r"\[[<>=]", number_format):
        return f"{value:f}"
    sign, value = "-" if value < 0 else "", abs(value) * (100 if "%" in tokens else 1)
    places = [at for at, token in enumerate(tokens) if token in _PLACEHOLDERS or token.lower() == "general"]
    if not places:
        return _literal(tokens).strip() or f"{sign}{value:f}"
    first = places[0] - (tokens[places[0] - 1 : places[0]] == ["."])
    before, pattern, after = tokens[:first], tokens[first : places[-1] + 1], tokens[places[-1] + 1 :]
    if after[:1] == [","]:  # The cell shows thousands, and its unit says so.
        return f"{sign}{value:f}"
    return f"{sign}{_literal(before)}{_digits(value, pattern)}{_literal(after)}".strip()


def _digits(value: Decimal, pattern: list[str]) -> str:
    """A number that is not negative, in the part of a format from its first digit to its last."""
    if pattern[0].lower() == "general":
        return f"{value:f}"
    whole, _, decimals = "".join(token for token in pattern if token in (*_PLACEHOLDERS, ".", ",")).partition(".")
    rounded = value.quantize(Decimal(10) ** -len(decimals), ROUND_HALF_UP, Context(prec=400))
    integer, _, fraction = format(rounded, ",f" if "," in whole else "f").partition(".")
    integer = integer.zfill(whole.count("0"))
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    if not decimals and "," not in whole:
        return _in_groups(integer, pattern)
    return f"{integer}.{fraction}" if fraction else integer


def _in_groups(digits: str, pattern: list[str]) -> str:
    """Digits with the marks that a format puts between them, as for a phone number."""
    parts = []
    for token in reversed(pattern):
        if token in _PLACEHOLDERS:
            parts.append(digits[-1:])
            digits = digits[:-1]
        elif digits:
            parts.append(_literal([token]))
    return digits + "".join(reversed(parts))


def _literal(tokens: list[str]) -> str:
    """The text that these parts of a format show. Colours and padding show none."""
    parts = []
    for token in tokens:
        if token.startswith("[$"):  # A currency and its locale.
            parts.append(token[2:-1].partition("-")[0])
        elif token[0] not in "[_*":
            parts.append(token.removeprefix("\\").strip('"'))
    return "".join(parts)
