"""A PDF says what its reader sees."""

import pytest

from tests.ingest.documents import pdf, text_at
from vaultmem.ingest.formats.convert import convert
from vaultmem.ingest.pages import UnusablePage

PICTURE = "q 612 0 0 792 0 0 cm BI /W 2 /H 2 /BPC 8 /CS /G /F /AHx ID 80ffff80> EI Q\n"


def read(*pages, **options):
    return convert("PDF", pdf(*pages, **options), 10**6)


def text_of(*pages, **options):
    return read(*pages, **options).body.strip()


def with_small(before, small, after="", rise=4):
    return f"BT /F1 11 Tf 72 600 Td ({before}) Tj /F1 7 Tf {rise} Ts ({small}) Tj /F1 11 Tf 0 Ts ({after}) Tj ET\n"


def lines(*texts, x=72):
    return "".join(text_at(600 - 14 * row, text, x=x) for row, text in enumerate(texts))


def rows(*cells, step=150):
    return "".join(
        text_at(600 - 14 * y, text, x=72 + step * x) for y, row in enumerate(cells) for x, text in enumerate(row)
    )


@pytest.mark.parametrize(
    ("drawing", "text"),
    [
        (with_small("Mug $19", "99"), "Mug $19.99"),
        (with_small("Mug $19", "99", rise=0), "Mug $19.99"),
        (with_small("Mug 1.299", "00", " EUR"), "Mug 1.299,00 EUR"),
        (with_small("Mug 19", "99"), "Mug 19⁹⁹"),
        (with_small("Mug $55", "1", " each"), "Mug $55¹ each"),
        (with_small("12 m", "2", " room"), "12 m² room"),
        (with_small("The 1", "st", " floor"), "The 1st floor"),
        (with_small("A CO", "2", " alarm", rise=-2), "A CO2 alarm"),
    ],
)
def test_small_digits_do_not_run_into_a_number(drawing, text):
    assert text_of(drawing) == text


@pytest.mark.parametrize(("mark", "size"), [("1", 11), ("1", 8), ("12", 8)])
def test_a_footnote_stays_with_its_sentence(mark, size):
    drawing = with_small("It costs EUR 55", mark, " a year.") + text_at(100, f"{mark} Without VAT.", size)
    assert text_of(drawing) == "It costs EUR 55 (Without VAT) a year."


def test_each_page_has_its_own_footnotes():
    pages = (
        with_small(item, "1") + text_at(100, f"1 Has {part}.", 8) for item, part in (("Cake", "nuts"), ("Pie", "egg"))
    )
    assert text_of(*pages) == "Cake (Has nuts)\n\nPie (Has egg)"


def test_a_numbered_list_is_no_footnote():
    drawing = with_small("Steps", "1") + text_at(586, "1. Knead") + text_at(572, "2. Bake")
    assert text_of(drawing) == "Steps¹\n1. Knead\n2. Bake"


@pytest.mark.parametrize(
    ("stroke", "extra", "text"),
    [
        ("95 603.5 m 114 603.5 l S", "", "Mug (was ~~$60~~) $45"),
        ("95 603 19 0.6 re f", "", "Mug (was ~~$60~~) $45"),
        ("95 599 m 114 609 l S", "", "Mug (was ~~$60~~) $45"),
        ("", "/Annots[<</Subtype/StrikeOut/Rect[95 597 114 610]>>]", "Mug (was ~~$60~~) $45"),
        ("95 598.5 m 114 598.5 l S", "", "Mug $60 $45"),
        ("20 603.5 m 500 603.5 l S", "", "Mug $60 $45"),
    ],
    ids=["line", "bar", "slash", "annotation", "underline", "rule"],
)
def test_a_struck_out_price_is_a_former_one(stroke, extra, text):
    assert text_of(text_at(600, "Mug $60 $45") + stroke, extra=extra) == text


def test_bold_that_is_drawn_twice_is_read_once():
    assert text_of(text_at(600, "Fill 200") + text_at(600, "Fill 200", x=72.3)) == "Fill 200"
    assert text_of("".join(text_at(600, "1", x=x) for x in (72, 72.3, 78.1, 78.4))) == "11"


@pytest.mark.parametrize(
    ("broken", "text"),
    [
        (("The termi-", "nation fee"), "The termination fee"),
        (("All gluten-", "free"), "All gluten-free"),
        (("A co-op is a co-", "op"), "A co-op is a co-op"),
        (("Send an E-", "Mail to Rhein-", "Main"), "Send an E-Mail to Rhein-Main"),
        (("Vor-", "und Nachname"), "Vor-\nund Nachname"),
        (("Ages 10-", "12"), "Ages 10-\n12"),
    ],
)
def test_a_word_that_a_line_breaks_is_whole(broken, text):
    assert text_of(lines(*broken)) == text


def test_columns_that_are_drawn_row_by_row_are_read_one_by_one():
    drawing = rows(("Returns are free within", "Sale items can never"), ("thirty days of delivery.", "be sent back."))
    assert (
        text_of(drawing) == "Returns are free within\nthirty days of delivery.\n\nSale items can never\nbe sent back."
    )


def test_a_table_with_no_rules_keeps_its_columns():
    drawing = rows(
        ("Item", "Small", "Large"), ("Flat white with", "", "3.20"), ("oat milk",), ("Tea", "2.50"), ("Bye.",)
    )
    table = "| Item | Small | Large |\n| --- | --- | --- |\n| Flat white with oat milk |  | 3.20 |\n| Tea | 2.50 |  |"
    assert text_of(drawing) == f"{table}\n\nBye."


def test_a_heading_between_two_tables_stays_a_heading():
    drawing = rows(("Green tea", "$1"), ("Coffee", "$2")) + text_at(565, "Cakes", 16) + text_at(550, "Pie")
    assert "| Coffee | $2 |\n\n# Cakes\n" in text_of(drawing + text_at(550, "$3", x=222))


def test_prices_that_are_drawn_after_all_items_stay_with_them():
    drawing = lines("Tea", "Cake", "Pie", "Bun", "Jam") + lines("$1", "$2", "$3", "$4", "$5", x=300)
    assert text_of(drawing).endswith("| Tea | $1 |\n| Cake | $2 |\n| Pie | $3 |\n| Bun | $4 |\n| Jam | $5 |")


@pytest.mark.parametrize(
    ("drawn", "text"),
    [("DCBA", "שלום"), ("BA \\(2.50\\) DCBA", "שלום (2.50) של"), ("we say BA DCBA now", "we say שלום של now")],
)
def test_hebrew_is_read_from_right_to_left(drawn, text):
    encoding = "<</Differences[65/afii57689/afii57676/afii57669/afii57677]>>"
    assert text_of(text_at(600, drawn), encoding=encoding) == text


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("/Subtype/Widget/FT/Tx/V(85 pounds)", "Fee: 85 pounds"),
        ("/Subtype/Widget/Parent<</FT/Tx/V<FEFF003800350020 20AC>>>", "Fee: 85 €"),
        ("/Subtype/Widget/FT/Ch/V(2)/Opt[[(1)(Low)][(2)(High)]]", "Fee: High"),
        ("/Subtype/Widget/FT/Btn/AS/Yes", "Fee: ☒"),
        ("/Subtype/Widget/FT/Btn/AS/Off/V/Other", "Fee: ☐"),
        ("/Subtype/FreeText/Contents(85)", "Fee: 85"),
        ("/Subtype/Widget/FT/Tx/V(85)/F 2", "Fee:"),
        ("/Subtype/Text/Contents(Too low?)", "Fee:"),
    ],
)
def test_what_was_filled_in_stands_beside_its_label(field, text):
    drawing = text_at(600, "Fee:") + text_at(500, "Thanks")
    assert text_of(drawing, extra=f"/Annots[<<{field}/Rect[110 595 250 613]>>]") == f"{text}\n\nThanks"


@pytest.mark.parametrize(
    ("before", "after", "extra"),
    [
        ("", "", "/CropBox[20 500 612 700]"),
        ("", "", "/CropBox[20 500 612 700]/Rotate 90"),
        ("1 g ", "", ""),
        ("3 Tr ", "", ""),
        ("0 0 9 9 re W n ", "", ""),
        ("", "70 295 100 16 re f", ""),
    ],
    ids=["cropped", "cropped and turned", "white", "invisible", "clipped", "blacked out"],
)
def test_what_no_reader_sees_is_left_out_and_named(before, after, extra):
    page = read(text_at(600, "A mug costs 19.") + before + text_at(300, "We pay 4.") + after, extra=extra)
    assert (page.body, page.warning) == ("A mug costs 19.\n", "text that cannot be seen on page 1 is left out.")


def test_a_range_in_arabic_runs_from_right_to_left():
    encoding = "<</Differences[65/afii57445/afii57446]>>"
    assert text_of(text_at(600, "17:00-9:00 BA"), encoding=encoding) == "من 9:00-17:00"


def test_a_field_takes_its_value_from_the_object_above_it():
    data = pdf(text_at(600, "Fee:"), extra="/Annots[<</Type/Annot/Subtype/Widget/Parent 2 0 R/Rect[110 595 250 613]>>]")
    assert convert("PDF", data.replace(b"/Type/Pages", b"/Type/Pages/FT/Tx/V(85)"), 10**6).body == "Fee: 85\n"


def test_white_text_on_a_dark_box_stays():
    assert text_of("60 590 200 30 re f 1 g " + text_at(600, "Open late")) == "Open late"


def test_a_price_that_is_pasted_over_another_replaces_it():
    assert text_of(text_at(600, "$45") + "1 g 70 595 30 16 re f 0 g " + text_at(600, "$49")) == "$49"


def test_a_slanted_watermark_stays_out_of_the_sentences():
    stamp = "BT /F1 40 Tf .7 .7 -.7 .7 90 570 Tm (SAMPLE) Tj ET\n"
    assert text_of(stamp + lines("A mug costs 19 and", "a jug 25.")).startswith("A mug costs 19 and\na jug 25.\n")


def test_a_scan_with_only_a_stamp_is_a_scan():
    with pytest.raises(UnusablePage, match="OCR"):
        read(PICTURE + text_at(20, "Scanned with an app"))
    assert "page 1 is mostly a picture" in read(PICTURE + text_at(400, "Received")).warning


def test_letters_that_a_font_does_not_name_are_reported():
    page = read(text_at(600, "Costs 1\\0012"))
    assert "does not name its letters" in page.warning


def test_a_running_footer_is_given_once():
    pages = (text_at(600, text) + text_at(30, "Prices exclude VAT") for text in ("Tea.", "Cake."))
    assert text_of(*pages) == "Tea.\n\nCake.\n\nPrices exclude VAT"


def test_too_many_pages_are_refused():
    with pytest.raises(UnusablePage, match="1,000 pages"):
        read(*[""] * 1001)
