"""robots.txt, X-Robots-Tag, Retry-After and text sitemaps."""

import gzip
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import httpx
import pytest

from tests.ingest.documents import moved, page
from vaultmem.base import retries
from vaultmem.ingest import fetch

RULES = "User-agent: *\nDisallow: /b\n"
TEXT = {"Content-Type": "text/plain"}


@pytest.fixture
def site(serve):
    return serve({"/": page("Home", "a", "b"), "/a": page("A"), "/b": page("B")})


@pytest.fixture
def slept(monkeypatch):
    seconds = []
    clock = SimpleNamespace(monotonic=lambda: 0, time=time.time, sleep=seconds.append)
    for module in (fetch, retries):
        monkeypatch.setattr(module, "time", clock)
    return seconds


def test_robots_txt_is_followed_to_another_server(site, serve, ingest, notes):
    other = serve({"/rules": RULES})
    site.routes["/robots.txt"] = moved(other.url + "/rules")
    ingest(site.url)
    assert notes().keys() == {"index", "a"}
    assert other.asked == ["/rules"]


@pytest.mark.parametrize(
    ("target", "is_allowed"), [("http://127.0.0.1/", False), ("ftp://8.8.4.4/", False), ("https://8.8.4.4/", True)]
)
def test_a_public_site_may_redirect_only_to_the_public_web(target, is_allowed):
    # Only the rule is asked, about numeric addresses. Nothing is looked up or sent.
    assert fetch.may_redirect(httpx.URL("https://8.8.8.8/"), httpx.URL(target)) is is_allowed


@pytest.mark.parametrize("robots", [204, 401, moved("/robots.txt"), "User-agent: vault\nUser-agent: mem\nDisallow: /"])
def test_robots_txt_without_rules_for_us_forbids_nothing(site, ingest, robots):
    site.routes["/robots.txt"] = robots
    assert len(ingest(site.url).written) == 3


@pytest.mark.parametrize(
    "robots",
    [
        (203, {}, RULES),
        "\ufeff" + RULES,
        RULES + "# padding\n" * 60_000,
        "User-agent: *\nDisallow: /\n\nUser-agent: VaultMem\nDisallow: /x\n\nUser-agent: vaultmem\nDisallow: /b",
    ],
    ids=["203", "byte order mark", "over the size limit", "our own groups"],
)
def test_the_rules_of_robots_txt_are_obeyed(site, ingest, notes, robots):
    site.routes["/robots.txt"] = robots
    ingest(site.url, max_bytes=1000)
    assert notes().keys() == {"index", "a"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "is_kept"),
    [
        ("otherbot: noindex", True),
        ("otherbot: nofollow, noindex", True),
        ("max-image-preview: none", True),
        ("VaultMem: noindex", False),
        ("otherbot: nofollow, vaultmem: none", False),
        (["otherbot: nofollow", "noindex"], False),
        ("unavailable_after: Friday, 25-Jun-99 15:00:00 GMT, noindex", False),
    ],
)
def test_x_robots_tag_holds_for_the_agent_that_it_names(site, ingest, notes, header, is_kept):
    site.routes["/b"] = 200, {"X-Robots-Tag": header}, page("B")
    ingest(site.url)
    assert ("b" in notes()) is is_kept


def test_nofollow_in_the_header_is_obeyed(site, ingest):
    site.routes["/"] = 200, {"X-Robots-Tag": "vaultmem: nofollow"}, site.routes["/"]
    ingest(site.url)
    assert site.asked == ["/robots.txt", "/"]


@pytest.mark.parametrize(("path", "status"), [("/a", 429), ("/a", 503), ("/robots.txt", 429)])
def test_a_request_is_made_again_after_retry_after(site, ingest, slept, path, status):
    site.routes[path] = [(status, {"Retry-After": "7"}, b""), page("A")]
    assert len(ingest(site.url).written) == 3
    assert 7 in slept


def test_retry_after_may_be_a_time(site, ingest, slept):
    then = format_datetime(datetime.now(UTC) + timedelta(seconds=50), usegmt=True)
    site.routes["/a"] = [(429, {"Retry-After": then}, b""), page("A")]
    assert len(ingest(site.url).written) == 3
    assert 20 < max(slept) <= 50


def test_a_page_that_stays_busy_is_given_up(site, ingest, slept):
    site.routes["/a"] = 429, {"Retry-After": "1"}, b""
    assert "HTTP 429" in ingest(site.url).skipped[0].reason
    assert site.asked.count("/a") == 4


def test_a_long_retry_after_ends_the_requests(site, ingest, slept):
    site.routes["/a"] = 429, {"Retry-After": "3600"}, b""
    assert "wait 3,600 s" in ingest(site.url).skipped[0].reason
    assert site.asked == ["/robots.txt", "/", "/a"]


@pytest.mark.parametrize(("name", "pack"), [("/maps/pages.txt", bytes), ("/sitemap.txt.gz", gzip.compress)])
def test_a_text_sitemap_gives_the_pages_that_it_lists(site, ingest, notes, name, pack):
    site.routes[name] = 200, TEXT, pack(f"\ufeff{site.url}/a\r\n\r\n{site.url}/b\r\n".encode())
    ingest(site.url + name)
    assert notes().keys() == {"a", "b"}


def test_a_linked_text_sitemap_is_no_page(site, ingest, notes):
    site.routes |= {"/": page("Home", "sitemap.txt"), "/sitemap.txt": (200, TEXT, f"{site.url}/a")}
    ingest(site.url)
    assert notes().keys() == {"index"}


def test_a_text_that_starts_with_a_url_is_a_page(site, ingest, notes):
    site.routes["/notes.txt"] = 200, TEXT, f"{site.url}/a\nis where to order."
    ingest(site.url + "/notes.txt")
    assert notes().keys() == {"notes"}
