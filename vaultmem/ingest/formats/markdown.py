"""HTML as Markdown that reads well in a passage: no images, no link syntax and no raw HTML."""

import re

from bs4 import Tag
from markdownify import MarkdownConverter

from vaultmem.base.wording import one_line
from vaultmem.ingest.formats.elements import text_after, text_before
from vaultmem.ingest.formats.footnotes import with_footnotes
from vaultmem.ingest.formats.tables import Row, check_size, markdown_table, repeated
from vaultmem.ingest.formats.text import CURRENCY, as_plain, struck_out

_WIDEST_SPAN = 100
_CELL = "\ue001"
"""Encloses each cell's Markdown on its way up to its table."""
_ONE_AMOUNT = re.compile(rf"\d\|[.,]\d|\d[.,]\|\d\d\b|\A(?:{CURRENCY})\|\d|\d\|[.,]\Z")


def to_markdown(content: Tag) -> str:
    """An element as Markdown. The element is changed on the way."""
    for table in content.select("table:has(table, h1, h2), table[role=presentation]"):  # These lay out a page.
        for part in [table, *table.find_all(["tr", "td", "th"])]:
            if part is table or part.find_parent("table") in (None, table.find_parent("table")):
                part.name = "div"
    for tag in content.find_all(["address", "details", "header", "footer", "aside", "button", "legend"]):
        tag.name = "div"
    for tag in content.find_all(["td", "th"]):
        if not tag.find_parent("table") or not tag.find_parent("tr"):
            tag.name = "div"
    converter = _Converter(heading_style="atx", bullets="-")
    return with_footnotes(re.sub(r"\n{3,}", "\n\n", converter.convert_soup(content)))


class _Converter(MarkdownConverter):  # type: ignore[misc]
    """markdownify's converter, with the rules that suit a passage."""

    def escape(self, text: str, parent_tags: set[str]) -> str:
        return as_plain(text.replace(_CELL, "")).replace("*", r"\*")

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return ""

    def convert_del(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if not text.strip() or parent_tags & {"del", "_noformat"}:
            return text
        before = text_before(el)
        left = " " if before[-1:].strip() else ""
        right = " " if text_after(el)[:1].strip(" \n.,;") or text[-1].isspace() else ""
        return left + struck_out(one_line(text), before) + right

    def convert_span(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Put a space between neighbouring spans, unless they make one amount. A style sheet keeps them apart."""
        before = el.previous_sibling
        if not isinstance(before, Tag) or before.name != "span" or parent_tags & {"_noformat", "dt"}:
            return text
        return text if _ONE_AMOUNT.search(f"{before.get_text()}|{text}") else f" {text}"

    def convert_option(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"{text}; "

    def convert_summary(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Make a summary a heading, so that a question stays with its answer."""
        if not (question := one_line(text)):
            return ""
        heading = question if question.startswith("#") else f"### {question}"
        return f"\n\n{heading}\n\n"

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"{_CELL}{one_line(text.replace(_CELL, ''))}{_CELL}"

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text

    def convert_table(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Give each row all of its cells, so that a passage of a few rows still says what the table does."""
        parts = text.split(_CELL)
        caption = one_line(" ".join(parts[::2]))
        texts = {id(cell): part for cell, part in zip(el.find_all(["td", "th"]), parts[1::2], strict=False)}
        lines = el.find_all("tr")
        rows = [(line, row) for line, row in zip(lines, _grid(lines, texts), strict=True) if any(row)]
        if len(rows) > 1 and not any(rows[0][1][1:]) and len(rows[0][0].find_all(["td", "th"])) < len(rows[1][1]):
            caption = f"{caption} {rows.pop(0)[1][0]}".strip()  # A title across the table.
        if not rows:
            return f"\n\n{caption}\n\n"
        header_rows = next((at for at, (line, _) in enumerate(rows) if not _is_header(line)), 1)
        has_row_headers = not header_rows and rows[0][0].th and all(line.th for line, _ in rows)
        table = markdown_table([row for _, row in rows], 0 if has_row_headers else header_rows or None)
        return f"\n\n{caption}\n\n{table}\n\n"

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        code = text.strip("\n")
        return f"\n\n{fence}\n{code}\n{fence}\n\n" if code.strip() else ""


def _is_header(line: Tag) -> bool:
    """Whether a row names columns. One cell across the table names the rows below it."""
    cells = line.find_all(["td", "th"])
    if line.find_parent("thead"):
        return True
    is_across = len(cells) == 1 and _span(cells[0], "colspan") > 1
    return not is_across and all(cell.name == "th" for cell in cells[1:] or cells)


def _grid(lines: list[Tag], texts: dict[int, str]) -> list[Row]:
    """The rows of a table, with a cell's text in each place that it spans. `texts` is by the cell's `id`."""
    grid: list[dict[int, str]] = [{} for _ in lines]
    size = 0
    for top, line in enumerate(lines):
        cells, left = line.find_all(["td", "th"]), 0
        for cell in cells:
            while left in grid[top]:
                left += 1
            text = texts.get(id(cell), "")
            is_across = len(cells) == 1 and not grid[top]
            width = 1 if is_across else min(_span(cell, "colspan") or 1, _WIDEST_SPAN)
            bottom = min(top + (_span(cell, "rowspan") or len(lines)), len(lines))  # 0 spans all the rest.
            copy = repeated(text, width * (bottom - top))
            size += (len(copy) + 3) * width * (bottom - top)
            check_size(size)
            for below in range(top, bottom):
                if lines[below].parent is line.parent:
                    grid[below].update(dict.fromkeys(range(left, left + width), copy))
            grid[top][left] = text
    return [[row.get(at, "") for at in range(max(row, default=-1) + 1)] for row in grid]


def _span(cell: Tag, attribute: str) -> int:
    number = re.match(r"\s*([0-9]{1,6})", str(cell.get(attribute)))
    return int(number[1]) if number else 1
