import gzip
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import vaultmem
from tests.ingest.documents import moved, page
from tests.support import paths, require
from vaultmem.ingest import fetch

TUTORIAL = Path("/usr/share/doc/python3/html/tutorial")


def sitemap(kind, *addresses):
    places = "".join(f"<url><loc>{address}</loc></url>" for address in addresses)
    return f'<{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{places}</{kind}>'.encode()


def dripping(out):
    out.write(b"HTTP/1.0 200 OK\r\nX-Slow: ")
    while True:
        out.write(b"a")
        time.sleep(0.05)


@pytest.fixture
def shop(serve, ingest):
    server = serve({"/": page("Home", "hub"), "/hub": page("Hub", "leaf"), "/leaf": page("Leaf")})
    assert len(ingest(server.url).written) == 3
    return server


def test_a_crawl_stays_below_its_start(serve, ingest, notes):
    other = serve({})
    links = (other.url + "/help/x", "away", "up", "old", "../blog", "%2e%2e/blog", "logo.png", "mailto:a@b", "http://[")
    routes = {"/help": moved("/help/"), "/help/": page("Help", *links), "/help/new": page("New")}
    server = serve(routes | {"/help/away": moved(other.url), "/help/up": moved("/blog"), "/help/old": moved("new")})
    report = ingest(server.url + "/help")
    assert notes().keys() == {"help", "help-new"}
    assert len(report.skipped) == 2
    assert other.asked == []
    assert not any("blog" in path or "png" in path for path in server.asked)


def test_what_robots_txt_forbids_is_never_requested(serve, ingest, notes):
    server = serve({path: page(path) for path in ("/p/no", "/p/yes", "/a.php")})
    server.routes |= {
        "/robots.txt": "User-agent: *\nDisallow: /p/\nAllow: /p/yes\nDisallow: /*.php$\n",
        "/": page("Home", "p/no", "p/yes", "a.php", "via"),
        "/via": moved("/p/no"),
    }
    ingest(server.url)
    assert notes().keys() == {"index", "p-yes"}
    assert not {"/p/no", "/a.php"} & set(server.asked)


def test_a_page_marked_noindex_gets_no_note(serve, ingest, notes):
    routes = {
        "/": page("Home", "meta", "header"),
        "/meta": page("Meta", head='<meta name="ROBOTS" content="NOINDEX, follow">'),
        "/header": (200, {"X-Robots-Tag": "noindex"}, page("Header")),
    }
    ingest(serve(routes).url)
    assert notes().keys() == {"index"}


@pytest.mark.parametrize(("robots", "pause"), [(404, 0.5), ("User-agent: *\nCrawl-delay: 7", 7)])
def test_requests_are_spaced(shop, ingest, monkeypatch, robots, pause):
    slept = []
    monkeypatch.setattr(fetch, "time", SimpleNamespace(monotonic=lambda: 0, sleep=slept.append))
    shop.routes["/robots.txt"] = robots
    ingest(shop.url, rate=2)
    assert slept == [0, pause, pause, pause]


def test_one_page_under_many_addresses_gives_one_note(serve, root, notes):
    links = ("index.html", "a#top", "a?utm_source=x", "a-copy", "print")
    server = serve({"/": page("Home", *links), "/a": page("A", head='<link rel=canonical href="/">')})
    server.routes |= {"/a-copy": page("A"), "/print": page("Printed", head="<link rel=canonical href=a>")}
    shown = []
    with vaultmem.open_vault(root, progress=lambda *step: shown.append(step)) as vault:
        vault.site("shop").ingest([server.url], rate=10_000)
    assert notes().keys() == {"index", "a"}
    assert len(server.asked) == 5
    assert ("crawling 127.0.0.1", 4, 4) in shown


def test_a_page_is_read_in_its_declared_charset(serve, ingest, notes):
    wrong = "<meta charset=utf-8>"
    routes = {
        "/header": (200, {"Content-Type": "text/html; charset=koi8-r"}, page("Цена", head=wrong).encode("koi8-r")),
        "/meta": page("営業時間", head="<meta charset=Shift_JIS>").encode("shift_jis"),
        "/bom": (200, {"Content-Type": "text/html; charset=latin1"}, page("Größe").encode("utf-16")),
        "/latin": page("5 €", head="<meta charset=iso-8859-1>").encode("cp1252"),
    }
    ingest(serve(routes | {"/": page("Home", *routes)}).url)
    for name, text in {"header": "Цена", "meta": "営業時間", "bom": "Größe", "latin": "5 €"}.items():
        assert text in notes()[name]


@pytest.mark.parametrize(
    ("path", "route"),
    [
        *(("/hub", route) for route in (500, 429, 403, dripping, moved("/hub"), "<script></script>", "a" * 20_000)),
        ("/hub", (200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * 1_000_000))),
        ("/hub", (200, {"Content-Length": "999"}, "<p>Cut")),
        ("/robots.txt", 503),
        ("/robots.txt", "User-agent: *\nDisallow: /"),
    ],
    ids=range(11),
)
@pytest.mark.slow
def test_a_failed_fetch_removes_nothing(shop, ingest, notes, monkeypatch, path, route):
    before = notes()
    if route is dripping:
        monkeypatch.setattr(fetch, "REQUEST_SECONDS", 0.5)
    shop.routes[path] = route
    assert ingest(shop.url, max_bytes=10_000).skipped
    assert notes() == before


def test_the_page_limit_removes_nothing(shop, ingest, notes):
    shop.asked.clear()
    assert "--max-pages" in ingest(shop.url, max_pages=1).skipped[0].reason
    assert len(notes()) == 3
    assert shop.asked == ["/robots.txt", "/"]


@pytest.mark.parametrize(("path", "route"), [("/leaf", 404), ("/leaf", 410), ("/hub", page("Hub"))])
def test_what_is_gone_or_unlinked_is_removed(shop, ingest, path, route):
    shop.routes[path] = route
    report = ingest(shop.url)
    assert report.removed == ("sites/shop/leaf.md",)
    assert report.written == ()


@pytest.fixture
def mapped(serve, ingest):
    """A site that was ingested from an index of two sitemaps. One of them also lists a page of another server."""
    other, server = serve({}), serve({"/a": page("A", "unlisted"), "/b": page("B")})
    start = server.url + "/maps/all.xml"
    server.routes["/maps/all.xml"] = sitemap("sitemapindex", server.url + "/1.xml.gz", server.url + "/2.xml", start)
    server.routes["/1.xml.gz"] = gzip.compress(sitemap("urlset", server.url + "/a", other.url + "/c"))
    server.routes["/2.xml"] = sitemap("urlset", server.url + "/b")
    ingest(start)
    return SimpleNamespace(server=server, other=other, start=start)


def test_a_sitemap_gives_only_the_listed_pages_of_its_own_server(mapped, notes):
    assert notes().keys() == {"a", "b"}
    assert mapped.other.asked == []
    assert "/unlisted" not in mapped.server.asked


@pytest.mark.slow
def test_a_sitemap_that_fails_removes_nothing(mapped, ingest):
    for failure in (500, 404, b"<urlset><url>", b'<!DOCTYPE x [<!ENTITY a "b">]><urlset/>', "<p>Back soon</p>"):
        mapped.server.routes["/2.xml"] = failure
        assert not ingest(mapped.start).removed


def test_a_page_that_leaves_its_sitemap_is_removed(mapped, ingest):
    mapped.server.routes["/2.xml"] = sitemap("urlset")
    assert ingest(mapped.start).removed == ("sites/shop/b.md",)


@pytest.mark.slow
def test_pythons_tutorial_becomes_searchable_notes(serve, ingest, notes, vault):
    require(TUTORIAL.is_dir(), "python3-doc")
    files = list(TUTORIAL.glob("*.html"))
    server = serve({f"/tutorial/{file.name}": file.read_bytes() for file in files})
    report = ingest(server.url + "/tutorial/index.html")
    assert len(report.written) == len(files)
    assert not report.skipped
    text = notes()["tutorial-datastructures"]
    assert "\n## 5.1. More on Lists\n" in text
    assert "```\n>>> fruits = ['orange'," in text
    assert "\n- " in notes()["tutorial-appetite"]
    for boilerplate in ("Previous topic", "Report a Bug", "Navigation", "© Copyright", "¶"):
        assert boilerplate not in "".join(notes().values())
    assert paths(vault.search("create a virtual environment", mode="keyword"))[0] == "sites/shop/tutorial-venv.md"


def test_a_stub_is_followed_and_not_stored(serve, ingest, notes):
    stub = "<meta http-equiv=Refresh content='0; URL=home.html'><p>Click here if nothing happens.</p>"
    ingest(serve({"/": stub, "/home.html": page("Rye")}).url, max_pages=1)
    assert list(notes()) == ["home"]


@pytest.mark.parametrize(
    ("html", "reason"),
    [
        (page("Loading...", "/about"), "JavaScript"),
        ("<title>Just a moment...</title><p>Wait</p>", "check for browsers"),
        ("<meta http-equiv=refresh content='0;url=/elsewhere/'>Moved", "/elsewhere/"),
    ],
)
def test_what_is_no_page_replaces_and_removes_no_note(serve, ingest, notes, html, reason):
    server = serve({"/help/": page("Rye", "a"), "/help/a": page("Apples")})
    ingest(f"{server.url}/help/")
    before, server.routes["/help/"] = notes(), html
    assert reason in ingest(f"{server.url}/help/").skipped[0].reason
    assert notes() == before


def test_every_member_of_a_gzip_body_is_read(serve, ingest, notes):
    body = gzip.compress(b"<p>Rye") + gzip.compress(b" and spelt</p>") + b"\0\0"
    ingest(serve({"/": (200, {"Content-Encoding": "gzip"}, body)}).url)
    assert notes()["index"].endswith("Rye and spelt\n")
