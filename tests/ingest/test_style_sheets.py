"""What a linked style sheet hides is left out."""

import pytest

from tests.ingest.documents import moved
from tests.support import put
from vaultmem.ingest.formats import styles

HIDING = ".note{display:none}"
LINK = "<link rel=stylesheet href={}>".format
# The rules of Bootstrap 5 and UIkit 3 that bear on these elements, and a theme's own.
FRAMEWORKS = """
.collapse:not(.show){display:none} .tab-content>.tab-pane{display:none} .tab-content>.active{display:block}
.carousel-item{display:none} .carousel-item.active{display:block} .invalid-feedback{display:none}
.d-none{display:none!important} .invisible{visibility:hidden!important}
@media (min-width:768px){.d-md-block{display:block!important} .d-md-none{display:none!important}}
@media (min-width:1400px){.d-xxl-block{display:block!important}}
@media print{.d-print-none{display:none!important} .d-print-block{display:block!important}}
.uk-switcher>:not(.uk-active){display:none}
.faq .body{display:none} .no-js .lazy{display:none} input:not(:checked)~.rest{display:none}
.wide{display:none; @media (width>=48rem){display:block}} .card{ .old{display:none} }
"""


def css(text):
    return 200, {"Content-Type": "text/css"}, text


def jug(head, name="Jug"):
    return f"<head>{head}</head><h1>{name}</h1><p>In blue.</p><p class=note>Sold out</p>"


@pytest.mark.parametrize(
    ("head", "is_hidden"),
    [
        (LINK("/css/hiding.css"), True),
        (LINK("../css/moved.css"), True),
        ("<base href=/css/>" + LINK("hiding.css"), True),
        ("<style>@import url(/css/hiding.css) layer(theme) screen;</style>", True),
        ("<link rel=stylesheet href=/css/hiding.css media='screen, print'>", True),
        ("<link rel=stylesheet href=/css/hiding.css media=print onload=\"this.media='all'\">", True),
        ("<style>.note{display:block}</style>" + LINK("/css/hiding.css"), True),
        (LINK("/css/hiding.css") + "<style>.note{display:block}</style>", False),
        ("<link rel=stylesheet href=/css/hiding.css media=print>", False),
        ("<link rel=stylesheet href=/css/hiding.css media='(max-width: 600px)'>", False),
        ("<link rel='alternate stylesheet' href=/css/hiding.css>", False),
        ("<style>@import '/css/hiding.css' print;</style>", False),
        (f"<noscript>{LINK('/css/hiding.css')}</noscript>", False),
    ],
)
def test_a_sheet_counts_where_every_browser_uses_it(serve, ingest, notes, head, is_hidden):
    circle = css('@import "circle.css"; @import url("../hiding.css");')
    sheets = {"/css/hiding.css": css(HIDING), "/css/moved.css": moved("new/circle.css"), "/css/new/circle.css": circle}
    server = serve({"/shop/jug": jug(head)} | sheets)
    assert ingest(server.url + "/shop/jug").warnings == ()
    (note,) = notes().values()
    assert "In blue." in note
    assert ("Sold out" not in note) == is_hidden


def test_what_a_framework_lets_a_reader_open_stays(serve, ingest, notes):
    body = """<h1>Help</h1>
    <h2><button data-bs-target=#dogs>Dogs</button></h2><div id=dogs class="accordion-collapse collapse">Seen</div>
    <div class=collapse id=order-status>Seen</div><div class=tab-content><div class=tab-pane id=stock>Seen</div></div>
    <div class=carousel-inner><div class=carousel-item>Seen</div></div><ul class=uk-switcher><li>Seen</ul>
    <p class="d-none d-md-block">Seen<p class="d-none d-xxl-block">Seen<p class=d-md-none>Seen<p class=d-print-none>Seen
    <div class=faq><h3>Delivery</h3><div class=body>Seen</div></div><p class=lazy>Seen<p class=wide>Seen</p>
    <div><input type=checkbox><p class=rest>Seen</div>
    <div class=card><p class=old>Hidden<p class=invisible>Hidden<p class=invalid-feedback>Hidden</div>
    <p class="d-none d-print-block">Hidden</p><div class="alert collapse">Hidden</div>"""
    ingest(serve({"/": f"<html class=no-js>{LINK('all.css')}{body}", "/all.css": css(FRAMEWORKS)}).url)
    (note,) = notes().values()
    assert (note.count("Seen"), note.count("Hidden")) == (body.count("Seen"), 0)


def test_a_sheet_is_fetched_and_parsed_once_in_a_run(serve, ingest, notes, monkeypatch):
    parsed, parse = [], styles.parse_sheet
    monkeypatch.setattr(styles, "parse_sheet", lambda text: parsed.append(text) or parse(text))
    pages = {f"/{name}/": jug(LINK("/a.css") + LINK("/lost.css"), name) for name in ("jugs", "mugs")}
    server = serve(pages | {"/a.css": css(HIDING)})
    assert len(ingest(server.url + "/jugs/", server.url + "/mugs/", max_pages=1).warnings) == 1
    assert (server.asked.count("/a.css"), server.asked.count("/lost.css"), parsed) == (1, 1, [HIDING])
    assert ["Sold out" in note for note in notes().values()] == [False, False]


def test_a_sheet_that_cannot_be_fetched_is_named_and_its_page_stays(serve, ingest, notes):
    other = serve({"/cdn.css": css(HIDING)})
    sheets = {"/lost.css": 404, "/down.css": 500, "/big.css": css(HIDING * 200), "/soft.css": "<!doctype html>Lost"}
    sheets |= {"/away.css": moved(other.url + "/cdn.css"), "/private.css": css(HIDING)}
    links = [*sheets, other.url + "/cdn.css"]
    robots = "User-agent: *\nDisallow: /private"
    server = serve(sheets | {"/": jug("".join(map(LINK, links))), "/robots.txt": robots})
    report = ingest(server.url, max_bytes=2000)
    assert [link for link in links if link not in " ".join(report.warnings)] == []
    assert (report.skipped, other.asked, "/private.css" in server.asked) == ((), [], False)
    assert ["Sold out" in note for note in notes().values()] == [True]


def test_a_page_cannot_ask_for_sheets_without_end(serve, ingest):
    server = serve({"/": jug("".join(LINK(f"{number}.css") for number in range(200)))})
    assert "too many" in ingest(server.url, max_pages=1).warnings[-1]
    assert len(server.asked) < 110


def test_a_local_page_uses_the_sheets_in_its_folder(ingest, notes, tmp_path):
    put(tmp_path, {"outside.css": HIDING})
    links = {"near": "../css/my%20theme.css?v=2", "top": "/css/hiding.css"}
    links |= {"outside": "../../outside.css", "linked": "../linked.css", "web": "https://cdn.example/a.css"}
    pages = {f"shop/{name}.html": jug(LINK(link), name) for name, link in links.items()}
    folder = put(tmp_path / "saved", pages | {"css/my theme.css": "@import 'hiding.css';", "css/hiding.css": HIDING})
    (folder / "linked.css").symlink_to(tmp_path / "outside.css")
    report = ingest(folder)
    assert {name.rpartition("-")[2] for name, note in notes().items() if "Sold out" not in note} == {"near", "top"}
    assert all(name in " ".join(report.warnings) for name in ("outside.css", "linked.css", "cdn.example/a.css"))
    assert report.skipped == ()


def test_a_wiki_source_uses_the_sheet_beside_it(vault, tmp_path):
    folder = put(tmp_path / "saved", {"jug.html": jug(LINK("a.css")), "a.css": HIDING})
    (path,) = vault.ingest([folder / "jug.html"]).written
    assert "Sold out" not in (vault.path / path).read_text()
