"""CSV and XLSX, as people save them."""

import io
import zipfile
from datetime import date, time

import pytest
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font, PatternFill

from tests.ingest.documents import page
from vaultmem.ingest.formats.convert import convert
from vaultmem.ingest.formats.number_formats import shown
from vaultmem.ingest.pages import UnusablePage

TABLE = "| Item | Price |\n| --- | --- |\n| Café crème | 2,50 € |\n| Thé | 3 € |\n"
ROWS = [["Item", "Price"], ["Café crème", "2,50 €"], ["Thé", "3 €"]]


def csv_text(text, encoding="utf-8"):
    return convert("CSV", text.encode(encoding), 10**6).body


def workbook(rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def read(book):
    return convert("XLSX", saved(book), 10**6)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('Item,Price\nCafé crème,"2,50 €"\nThé,3 €', "utf-8"),
        ('Item, Price\r\n"Café\r\ncrème", "2,50 €"\r\nThé, 3 €\r\n', "utf-8-sig"),
        ("Item;Price\rCafé crème;2,50 €\rThé;3 €\r", "utf-8"),
        ("Item\tPrice\nCafé crème\t2,50 €\nThé\t3 €\n", "utf-16"),
        ('sep=;\nItem;Price\nCafé crème;="2,50 €"\nThé;3 €\n', "utf-8"),
        (";;;\n;Item;Price;\n;Café crème;2,50 €;\n;;;\n\n;Thé;3 €;\n;;;\n", "utf-8"),
    ],
    ids=["commas", "windows", "semicolons", "unicode text", "hint", "empty rows and columns"],
)
def test_a_csv_file_gives_the_same_table_however_it_was_saved(text, encoding):
    assert csv_text(text, encoding) == TABLE


def test_a_csv_file_in_windows_encoding_is_read():
    text = "Artikel;Größe;Preis\r\nKäsekuchen mit Früchten;groß;4,50 €\r\nBrötchen für unterwegs;klein;0,80 €\r\n"
    assert "| Käsekuchen mit Früchten | groß | 4,50 € |" in csv_text(text, "cp1252")


def test_a_title_above_the_header_stays_above_the_table():
    assert csv_text("Menu, May\n\nItem;Price\nCafé crème;2,50 €\nThé;3 €") == f"Menu, May\n\n{TABLE}"


def test_a_row_that_groups_the_columns_joins_the_header():
    assert csv_text("Room,Price,\nName,Day,Week\nLoft,80,400").startswith("| Room Name | Price Day | Week |\n")


def test_a_second_table_gets_its_own_header():
    text = "Zone;Days\nEU;2\n\nDrinks\nItem;Price\nCafé crème;2,50 €\nThé;3 €"
    assert csv_text(text).endswith(f"| EU | 2 |\n\nDrinks\n\n{TABLE}")


def test_a_file_without_a_header_keeps_its_first_row():
    assert csv_text("Tea;2,50\nCake;3,10").endswith("| --- | --- |\n| Tea | 2,50 |\n| Cake | 3,10 |\n")


def test_a_cell_stays_text():
    assert csv_text("A,B\n[[x]] <b>,1|2").endswith("| [\\[x]] \\<b> | 1\\|2 |\n")


def test_a_quote_left_open_is_reported_with_its_line():
    with pytest.raises(UnusablePage, match="line 2"):
        csv_text('Item,Price\n"Tea,2\nCake,3\n')


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (1100, '"£"#,##0.00', "£1,100.00"),
        (4.5, "#,##0.00\\ [$€-407];[Red]\\-#,##0.00\\ [$€-407]", "4.50 €"),
        (-4.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "-$4.50"),
        (0, '0.00;-0.00;"free"', "free"),
        (2.675, "0.00", "2.68"),
        (0.175, "0.0%", "17.5%"),
        (0.1 + 0.2, "General", "0.3"),
        (1234, "00000", "01234"),
        (5550123, "000\\-0000", "555-0123"),
        (2.5, 'General" kg"', "2.5 kg"),
        (2.5, "# ?/?", "2 1/2"),
        (0.5625, '# ?/16"in"', "9/16in"),
        (0.37, "# ?/?", "0.37"),
        (1250, '£0.00,"k"', "£1.25k"),
        (1250000, "£#,##0,", "£1250000"),
        (4.2, ";;;", ""),
        ("cost", ";;;", ""),
        (0, '"£"0.00;;', ""),
        (-3, '0" in stock";"On back order"', "On back order"),
        (-3, '0" in credit";0" owed"', "3 owed"),
        (-3, '0" kg";[Red]0" kg"', "-3 kg"),
        (0, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$-"),
        (2, '[>=10]"In stock";[>0]"Only "0" left";"Sold out"', "Only 2 left"),
        (0, '[>=10]"In stock";[>0]"Only "0" left";"Sold out"', "Sold out"),
        (2025550123, "[<=9999999]###-####;(###) ###-####", "(202) 555-0123"),
        ("A7", '"Shelf "@', "Shelf A7"),
        (12, "@", "12"),
        (date(2024, 2, 1), "mmm yyyy", "2024-02"),
        (date(2024, 2, 1), "d/m/yy", "2024-02-01"),
        (time(8, 30), "h:mm", "08:30"),
    ],
)
def test_a_value_reads_as_its_cell_shows_it(value, number_format, text):
    assert shown(value, number_format) == text


def test_each_sheet_is_a_section():
    book = workbook(ROWS)
    book.active.title = "Drinks"
    book.create_sheet("Empty")
    book.create_sheet("Rooms").append(["Loft", 80])
    book["Rooms"]["B1"].number_format = '"£"0'
    assert read(book).body == f"## Drinks\n\n{TABLE}\n## Rooms\n\n|  |  |\n| --- | --- |\n| Loft | £80 |\n"


def test_a_merged_title_is_given_once_and_a_merged_cell_in_each_row():
    book = workbook([["Hours"], ["Day", "Shop"], ["Mon", "North"], [None, "South"]])
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("A3:A4")
    assert read(book).body == "Hours\n\n| Day | Shop |\n| --- | --- |\n| Mon | North |\n| Mon | South |\n"


def test_hidden_cells_are_left_out_with_a_warning():
    book = workbook([*([*row, "our cost"] for row in ROWS), ["Withdrawn", "1 €"]])
    book.active.column_dimensions["C"].hidden = book.active.row_dimensions[4].hidden = True
    book.create_sheet("Wages").append(["Ann", 9])
    book["Wages"].sheet_state = "hidden"
    assert read(book).body == TABLE
    assert "Sheet, Wages" in read(book).warning


def test_a_cell_that_its_look_hides_is_left_out_with_a_warning():
    book = workbook([[*row, "cost", "cost", 4.2] for row in ROWS])
    for _, _, white, yellow, blank in book.active:
        white.font, yellow.font = Font(color="FFFFFF"), Font(color="FFFF00")
        yellow.fill, blank.number_format = PatternFill("solid", "FFFF00"), ";;;"
    book.active["A1"].font, book.active["A1"].fill = Font(color="FFFFFF"), PatternFill("solid", "000080")
    assert read(book).body == TABLE
    assert "hidden cells" in read(book).warning


@pytest.mark.parametrize(("id", "value", "text"), [(31, 46100, "2026-03-19"), (32, 0.375, "09:00")])
def test_a_built_in_date_of_another_locale_is_a_date(id, value, text):
    book = workbook([["Until", value]])
    book.active["B1"].number_format = "0"
    book.active["B1"]._style.numFmtId = id
    assert read(book).body.endswith(f"| Until | {text} |\n")


def test_part_of_a_cell_may_be_struck_out_or_raised():
    old, cents = TextBlock(InlineFont(strike=True), "$9"), TextBlock(InlineFont(vertAlign="superscript"), "50")
    assert read(workbook([["Jug", CellRichText(old, " $7", cents)]])).body.endswith("| (was ~~$9~~) $7.50 |\n")


def test_a_footnote_below_a_table_joins_its_cell():
    book = workbook([["Item", "Price"], ["Cake*", 3], ["Tea", 2], [], ["* Has nuts"]])
    assert read(book).body.endswith("| Cake (Has nuts) | 3 |\n| Tea | 2 |\n")


def test_a_rule_that_strikes_out_cells_is_named():
    book = workbook(ROWS)
    book.active.conditional_formatting.add("B2:B3", FormulaRule(["TRUE"], font=Font(strike=True)))
    assert "conditional formats" in read(book).warning


def test_a_long_merged_cell_is_given_once():
    book = workbook([["Item", "Remark"], *(["Jug", "x" * 30_000 if not row else None] for row in range(250))])
    book.active.merge_cells("B2:B251")
    assert read(book).body.count("x") == 30_000


def test_a_cell_keeps_its_link_and_its_strike():
    book = workbook(ROWS)
    book.active["A3"].hyperlink = "https://rye.example/tea"
    book.active["B3"].font = Font(strike=True)
    assert read(book).body.endswith("| Thé (https://rye.example/tea) | (was ~~3 €~~) |\n")


def test_a_formula_without_a_result_is_reported():
    assert "no stored result" in read(workbook([*ROWS, ["Both", "=1+2"]])).warning


def test_a_style_in_the_last_cell_costs_nothing():
    book = workbook(ROWS)
    book.active["XFD1048576"].font = Font(bold=True)
    assert read(book).body == TABLE


def test_a_merge_of_the_whole_sheet_is_refused():
    source, file = zipfile.ZipFile(io.BytesIO(saved(workbook(ROWS)))), io.BytesIO()
    merge = b'</sheetData><mergeCells><mergeCell ref="A9:XFD1048576"/></mergeCells>'
    with zipfile.ZipFile(file, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(b"</sheetData>", merge))
    with pytest.raises(UnusablePage, match="Unmerge"):
        convert("XLSX", file.getvalue(), 10**6)


def test_a_crawl_reads_linked_sheets_whatever_the_server_calls_them(serve, ingest, notes):
    routes = {
        "/": page("Home", "a.csv", "b.xlsx"),
        "/a.csv": (200, {"Content-Type": "application/vnd.ms-excel"}, "Item,Price\nJug,£7"),
        "/b.xlsx": (200, {"Content-Type": "application/octet-stream"}, saved(workbook(ROWS))),
    }
    ingest(serve(routes).url)
    assert notes()["a"].endswith("| Jug | £7 |\n")
    assert notes()["b"].endswith(TABLE)
