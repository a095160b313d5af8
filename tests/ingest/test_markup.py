"""Markup keeps its meaning."""

import json

import pytest

from tests.ingest.documents import docx, pdf, text_at
from vaultmem.ingest.formats.convert import convert
from vaultmem.ingest.pages import UnusablePage


def text_of(html, url="https://rye.example/shop/"):
    return convert("HTML", html.encode(), 10**6, url=url).body.strip()


def rows_of(html):
    return [line for line in text_of(f"<table>{html}</table>").splitlines() if "---" not in line]


def json_ld(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("£7<sup>50</sup> each", "£7.50 each"),
        ("<sup>$</sup>7<sup>50</sup>", "$7.50"),
        ("$7.<sup>50</sup>", "$7.50"),
        ("$7<sup>.50</sup>", "$7.50"),
        ("1.299<sup>00</sup> €", "1.299,00 €"),
        ("7€<sup>50</sup>", "7.50€"),
        ("<b>$1,200</b> <sup>50</sup>", "**$1,200.50**"),
        ("<span>$</span><span>7</span><span class=price-cents>50</span>", "$7.50"),
        ("<span>$7</span><span>.50</span>", "$7.50"),
        ("<span>$7<span>.</span></span><span class=price-fraction>50</span>", "$7.50"),
        ("<span class=sr-only>$7.50</span><span aria-hidden=true>$7<i>50</i></span>", "$7.50"),
        ("£49<sup>1</sup>", "£49¹"),
        ("£4.50<sup>12</sup>", "£4.50¹²"),
        ("10<sup>12</sup> cells in 3 m<sup>2</sup>", "10¹² cells in 3 m²"),
        ("2<sup>1</sup>/<sub>2</sub> cups", "2 1/2 cups"),
        ("£49<span style='vertical-align: super'>1</span>", "£49¹"),
        ("<style>.c{vertical-align:super}</style>£7<span class=c>50</span>", "£7.50"),
        ("101<sub>2</sub> of CO<sub>2</sub>", "101₂ of CO2"),
        ("the 1<sup>st</sup> of May", "the 1st of May"),
    ],
)
def test_small_digits_do_not_run_into_a_number(html, text):
    assert text_of(f"<p>{html}</p>") == text


@pytest.mark.parametrize(
    "old",
    [
        "<s>£9</s>",
        "<del>£9</del>",
        "<strike>£9</strike>",
        '<span style="TEXT-DECORATION-LINE:line-through">£9</span>',
        '<span class="text-sm line-through">£9</span>',
        "<span class=old-price>£9</span>",
        "<span class=old-price><del>£9</del></span>",
        "<style>/* sale */ p .a {text-decoration: line-through}</style><span class=a>£9</span>",
    ],
)
def test_a_struck_out_price_is_a_former_one(old):
    assert text_of(f"<p>Loaf {old}£7</p>") == "Loaf (was ~~£9~~) £7"


def test_a_struck_out_offer_no_longer_holds():
    assert text_of("<ul><li><s>Free delivery</s></ul>") == "- (no longer: ~~Free delivery~~)"


def test_a_word_file_keeps_cents_and_struck_out_prices():
    run = "<w:r><w:rPr>{}</w:rPr><w:t>{}</w:t></w:r>".format
    runs = run("<w:strike/>", "$9") + run("", "$7") + run('<w:vertAlign w:val="superscript"/>', "50")
    assert convert("DOCX", docx(f"<w:p>{runs}</w:p>"), 10**6).body == "(was ~~$9~~) $7.50\n"


def test_a_cell_is_repeated_wherever_it_spans():
    html = "<tr><th>Day<th>Tea<th>Cake<tr><td>Mon<td rowspan=2 colspan=2>Free<tr><td>Tue<tr><td>Wed<td>£2<td>£3"
    assert rows_of(html)[1:] == ["| Mon | Free | Free |", "| Tue | Free | Free |", "| Wed | £2 | £3 |"]


def test_a_header_of_two_rows_becomes_one():
    html = "<tr><th rowspan=2>Room<th colspan=2>Summer<tr><th>Day<th>Week<tr><td>Loft<td>£80<td>£400"
    assert rows_of(html) == ["| Room | Summer Day | Summer Week |", "| Loft | £80 | £400 |"]


@pytest.mark.parametrize("cell", ["td", "th"])
def test_a_first_row_of_values_is_no_header(cell):
    assert rows_of(f"<tr><{cell}>Mon<td>9:00<tr><{cell}>Tue<td>8:00")[:2] == ["|  |  |", "| Mon | 9:00 |"]


def test_a_title_across_a_table_stands_above_it():
    html = "<caption>Menu</caption><tr><th colspan=2>Drinks<tr><th>Item<th>Price<tr><td>Tea<td>£2"
    assert rows_of(html) == ["Menu Drinks", "", "| Item | Price |", "| Tea | £2 |"]


def test_a_long_cell_that_spans_many_places_is_given_once():
    rows = rows_of(f"<tr><td>a<td rowspan=0 colspan=9999>{'x' * 9999}" + "<tr><td>a" * 99)
    assert "".join(rows).count("x") == 9999
    assert rows[-1].startswith("| a | (as above) |")


def test_spans_that_would_fill_the_memory_are_refused():
    with pytest.raises(UnusablePage, match="Split it"):
        rows_of(f"<tr><td>a<td rowspan=0 colspan=9999>{'x' * 99}" + "<tr><td>a" * 2000)


def test_a_merged_cell_of_a_pdf_is_repeated():
    cells = [
        (72, 600, 20, "Day"),
        (172, 600, 20, "Shop"),
        (72, 560, 40, "Mon"),
        (172, 580, 20, "A"),
        (172, 560, 20, "B"),
    ]
    table = "".join(f"{x - 4} {y - 6} 100 {high} re S\n" + text_at(y, text, x=x) for x, y, high, text in cells)
    assert convert("PDF", pdf(table), 10**6).body.endswith("| Mon | A |\n| Mon | B |\n")


@pytest.mark.parametrize(
    ("icon", "word"),
    [
        ('<i class="fa-solid fa-check"></i>', "Yes"),
        ('<i class="bi bi-x-lg"></i>', "No"),
        ('<span class="icon-check translate-x-1"></span>', "Yes"),
        ("<svg><title>Included</title></svg>", "Included"),
        ('<svg><use href="/icons.svg#cross"></use></svg>', "No"),
        ('<span aria-label="Not included"><svg></svg></span>', "Not included"),
        ('<img src="/no/tick.png">', "Yes"),
        ("<span class=material-icons>close</span>", "No"),
        ("<input type=checkbox checked disabled>", "Yes"),
        ('<i class="fa fa-check"></i><span class=sr-only>Included</span>', "Included"),
        ('<i class="fa fa-star"></i>', ""),
    ],
)
def test_an_icon_in_a_table_becomes_a_word(icon, word):
    assert rows_of(f"<tr><th>Feature<th>Plan<tr><td>Wifi<td>{icon}")[1] == f"| Wifi | {word} |"


def test_a_crossed_item_of_a_list_is_not_included():
    html = '<ul><li><i class="fa fa-check"></i>Wifi<li><i class="fa fa-times"></i>Parking</ul>'
    assert text_of(html) == "- Wifi\n- No: Parking"


@pytest.mark.parametrize(
    "html",
    [
        "<button>Dogs</button><div hidden>Welcome.</div>",
        "<button class=collapsible>Dogs</button><div class=content>Welcome.</div>",
        "<h3><button>Dogs</button></h3><div style='display: none'>Welcome.</div>",
        "<div><button aria-controls=d>Dogs</button></div><div id=d class=hidden>Welcome.</div>",
        "<h3 class=question>Dogs</h3><p hidden>Welcome.</p>",
        "<h3>Dogs</h3><div hidden=until-found>Welcome.</div>",
        "<div><button role=tab aria-controls=d>Dogs</button></div><div id=d role=tabpanel hidden>Welcome.</div>",
    ],
)
def test_a_closed_panel_stays_under_its_question(html):
    assert text_of(html) == "### Dogs\n\nWelcome."


@pytest.mark.parametrize(
    "html",
    [
        "<b hidden>Sold out</b>",
        "<div style='visibility:hidden'>Sold out</div>",
        "<div class='label d-none'>Sold out</div>",
        "<button>Add to cart</button><div hidden>Sold out</div>",
        "<button>Notify me</button><div class=alert hidden>Sold out</div>",
    ],
)
def test_what_no_visitor_sees_is_left_out(html):
    assert text_of(f"<h1>Jug</h1>{html}") == "# Jug"


@pytest.mark.parametrize(
    "css",
    [
        ".note{display:none}",
        "p{display:block} #n{visibility:hidden}",
        ".note{display:none!important} #n{display:block}",
        "@media screen{h2, .note{DISPLAY: none}}",
        ".note{display:none} @media print{.note{display:block}}",
        ".note{display:none} .sold .note{display:block}",
        "p:unknown(,){color:red} .note{position:absolute;left:-9999px}",
        ".note{font-size:0}",
    ],
)
def test_what_the_pages_own_style_hides_is_left_out(css):
    assert text_of(f"<style>{css}</style><div><h1>Jug</h1><p id=n class=note>Sold out</p></div>") == "# Jug"


@pytest.mark.parametrize(
    "css",
    [
        "@media print{.note{display:none}}",
        "@media (max-width:600px){.note{display:none}}",
        ".note{display:none} @media (min-width:600px){.note{display:block}}",
        "#n{display:block} .note{display:none}",
        ".note{display:none} div:hover .note{display:block}",
        ".note{display:none} div.open > .note{display:block}",
        ".note::before{display:none} /* .note{display:none} */",
        ".note{font-size:0.8em;margin-left:-1000px}",
    ],
)
def test_what_some_screen_or_a_click_shows_stays(css):
    assert text_of(f"<style>{css}</style><div><p id=n class=note>Open late</p></div>") == "Open late"


@pytest.mark.parametrize(
    "html",
    [
        "<p>Delivery is free.<sup><a id=r href=#n>1</a></sup></p><ol><li id=n><p>Over £80. <a href=#r>↩</a></ol>",
        "<main>Delivery is free.<a href=#n><sup>[1]</sup></a></main><footer><p><a name=n></a>[1] Over £80.</footer>",
        "<p>Delivery is free.<a id=r href=#n><sup>1</sup></a><p><a id=n href=#r><sup>1</sup></a> Over £80.",
        "<p>Delivery is free. <a href=#n role=doc-noteref>[1]</a><aside id=n><b class=label>[1]</b><p>Over £80.",
        "<p>Delivery is free<sup>1</sup>.</p><p><sup>1</sup> Over £80.</p>",
        "<p>Delivery is free*.</p><p><em>*Over £80</em></p>",
        "<p>Delivery is free.†</p><p>† Over £80.</p>",
    ],
)
def test_a_footnote_stays_with_its_sentence(html):
    assert text_of(html) == "Delivery is free (Over £80)."


def test_each_mark_gets_its_own_footnote():
    html = "<ul><li>Cake*<li>Tart**<li>Pie*<li>Room of 9 m<sup>2</sup></ul><p>* Nuts<br>** Eggs<p><sup>2</sup> Uncited"
    assert text_of(html) == "- Cake (Nuts)\n- Tart (Eggs)\n- Pie (Nuts)\n- Room of 9 m²\n\n² Uncited"


@pytest.mark.parametrize(
    "html",
    [
        "<div id=root>Loading...</div><script src=app.js></script>",
        "<h1>Rye Bakery</h1><p>Cargando…</p>",
        "<p>Loading the menu, please wait...</p>",
        "<p>You need to enable JavaScript to run this app.</p>",
    ],
)
def test_a_shell_has_no_text(html):
    assert text_of(html) == ""


@pytest.mark.parametrize(
    "html",
    [
        "<title>Just a moment...</title><h1>rye.example</h1>",
        "<p>Checking your browser before accessing rye.example.</p>",
        "<h1>Un instant</h1><form id=challenge-form></form>",
    ],
)
def test_a_check_for_browsers_is_no_page(html):
    with pytest.raises(UnusablePage, match="check for browsers"):
        text_of(html)


@pytest.mark.parametrize(
    "html",
    [
        "<p>Loading is at the back door.</p>",
        "<p>Open at the back door.</p><div>Loading...</div>",
        "<meta http-equiv=refresh content=30><p>Queue at the back door.</p>",
        "<noscript><meta http-equiv=refresh content='0;url=/plain'></noscript><p>Use the back door.</p>",
    ],
)
def test_a_short_page_is_still_a_page(html):
    assert "back door" in text_of(html)


def test_what_only_small_screens_hide_stays():
    assert text_of("<p class='hidden md:block'>Open late</p>") == "Open late"


def test_a_page_that_is_hidden_until_it_has_loaded_stays():
    assert text_of("<div style='display:none'><h1>Jug</h1></div>") == "# Jug"


CLOUDFLARE = bytes([7, *(byte ^ 7 for byte in b"hi@rye.example")]).hex()


@pytest.mark.parametrize(
    "html",
    [
        f'<a href="/cdn-cgi/l/email-protection" data-cfemail={CLOUDFLARE}>[email protected]</a>',
        f'<a href="/cdn-cgi/l/email-protection#{CLOUDFLARE}"><span data-cfemail={CLOUDFLARE}>[email]</span></a>',
        "hi [at] rye [dot] example",
        "hi(at)rye.example",
        "hi@<span style='display:none'>nospam.</span>rye.example",
        "<span style='unicode-bidi:bidi-override;direction:rtl'>elpmaxe.eyr@ih</span>",
    ],
)
def test_a_disguised_email_address_is_read(html):
    assert text_of(f"<p>{html}</p>") == "hi@rye.example"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "<a href=https://book.example/a>Book</a> or <a href=https://book.example/a>here</a>",
            "Book (https://book.example/a) or here",
        ),
        ("<a href=../returns#top>Returns</a>", "Returns (https://rye.example/returns)"),
        ("<a href=https://www.book.example/>book.example</a>", "book.example"),
        ("<a href=https://book.example/a><img alt=Book></a>", "Book (https://book.example/a)"),
        ("<h2><a href=/jug>Jug</a></h2>", "## Jug\n\nhttps://rye.example/jug"),
        ("<a href='tel:+44 20 7946 0000'>Call us 24/7</a>", "Call us 24/7 (+44 20 7946 0000)"),
        ("<a href=tel:+442079460000>020 7946 0000</a>", "020 7946 0000"),
        ("<a href='https://me:pw@b.example/[[a]]%%'>B</a>", "B (https://b.example/%5B%5Ba%5D%5D%25%25)"),
        ("<a href=#top>Up</a> <a href='javascript:go()'>Go</a> <a href='http://['>Bad</a>", "Up Go Bad"),
    ],
)
def test_a_links_address_is_given_once(html, text):
    assert text_of(html) == text


def test_a_pdfs_link_keeps_its_address():
    link = "/Annots[<</Subtype/Link/Rect[72 698 120 710]/A<</S/URI/URI(https://book.example/a)>>>>]"
    data = pdf(text_at(700, "Book here") + text_at(600, "Thanks"), extra=link)
    assert convert("PDF", data, 10**6).body.startswith("Book here (https://book.example/a)\n")


OFFER = {"price": 7.5, "priceCurrency": "GBP", "availability": "https://schema.org/OutOfStock"}
JUG = json_ld({"@graph": [{"@type": "Product", "name": "Jug", "offers": [OFFER]}]})


def test_an_offer_that_only_json_ld_gives_is_kept():
    assert text_of(JUG) == "## Jug\n\n- Price: 7.5 GBP\n- Availability: out of stock"


def test_json_ld_does_not_repeat_the_page():
    assert text_of(f"{JUG}<p>£7.50, out of stock</p>") == "£7.50, out of stock"


def test_a_question_in_json_ld_is_kept_as_text():
    question = {"name": "Dogs?", "acceptedAnswer": {"text": "<p>Yes &amp; [[cats]].</p>"}}
    assert text_of(json_ld({"@type": "FAQPage", "mainEntity": [question]})) == "## Dogs?\n\nYes & [\\[cats]]."


def test_broken_json_ld_does_not_cost_the_page():
    assert text_of('<script type="application/ld+json">{"a":</script><p>Jug</p>') == "Jug"
