"""A URL as a source: the pages linked from it and below its folder, or those that a sitemap lists."""

import mimetypes
import posixpath
import re
from collections import defaultdict, deque
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import partial

import httpx
from lxml import etree

from vaultmem.base.errors import InvalidInput, UnreadableNote
from vaultmem.base.progress import Progress
from vaultmem.ingest.fetch import (
    AccessDenied,
    DisallowedByRobots,
    Download,
    Fetcher,
    OutsideCrawl,
    PageGone,
    gunzip,
    join_url,
    open_fetcher,
)
from vaultmem.ingest.formats.convert import KINDS, NO_TEXT, REDIRECTS, UNSUPPORTED, convert
from vaultmem.ingest.formats.styles import Sheet
from vaultmem.ingest.formats.text import page_text
from vaultmem.ingest.pages import SourcePages, UnusablePage, digest
from vaultmem.ingest.robots import directives
from vaultmem.ingest.style_sheets import StyleSheets

_ASSET = re.compile(r"image/|audio/|video/|font/|text/css|.*(?:javascript|zip|tar)$")


def start_url(address: str) -> httpx.URL:
    """The URL that a crawl starts from, as the user gave it. Raises InvalidInput."""
    if re.match(r"[^/]*//[^/]*@", address):
        raise InvalidInput("a URL with a password is not crawled.", "Save the pages, and ingest those files.")
    if not (url := join_url(httpx.URL(), address)) or url.scheme not in ("http", "https") or (url.port or 0) > 65535:
        raise InvalidInput(f"{address!r} is no web address.", "Write it as https://example.com/help/.")
    return url


def page_id(url: httpx.URL) -> str:
    """A page's id. The scheme, a closing slash and `index.html` make no difference to it."""
    place = re.sub(r"/(?:index\.(?:html?|php))?$", "", f"{url.netloc!r}{url.path}")
    return digest(place + url.query.decode())


def crawl(
    starts: Iterable[httpx.URL], known: Container[str], progress: Progress, max_pages: int, max_bytes: int, rate: float
) -> Iterator[SourcePages]:
    """Read each web site or sitemap. `known` has the ids of the pages that have a note."""
    sheets_of_host: dict[tuple[str, bytes], dict[str, Sheet | None]] = defaultdict(dict)
    for start in starts:
        with open_fetcher(start, rate, max_bytes) as fetcher:
            sheets = StyleSheets(partial(_fetch_sheet, fetcher), max_pages, sheets_of_host[start.scheme, start.netloc])
            source_pages = _Crawl(start, fetcher, sheets, known, max_bytes).run(progress, max_pages)
        source_pages.warnings += sheets.warnings
        yield source_pages


def _fetch_sheet(fetcher: Fetcher, address: str) -> tuple[str, bytes]:
    """It may lie anywhere on the crawl's host. Raises UnusablePage."""
    with suppress(OutsideCrawl):
        if url := join_url(httpx.URL(), address):
            download = fetcher.get(url)
            return str(download.url), download.data
    raise UnusablePage(
        "it is not on the crawl's host. Check the notes, or save the pages whole and ingest those files."
    )


class _Crawl:
    """One breadth-first crawl: the queue, what has been seen, and the pages so far."""

    def __init__(
        self, start: httpx.URL, fetcher: Fetcher, sheets: StyleSheets, known: Container[str], max_bytes: int
    ) -> None:
        self._start, self._fetcher, self._known, self._max_bytes = start, fetcher, known, max_bytes
        self._sheets = sheets
        self._source_pages = SourcePages(page_id(start))
        self._folder = start.path.rpartition("/")[0] + "/"
        self._waiting, self._seen = deque([start]), {page_id(start)}
        self._from_sitemap = False
        self._canonical: dict[str, str] = {}

    def run(self, progress: Progress, max_pages: int) -> SourcePages:
        source_pages, done = self._source_pages, 0
        try:
            self._fetcher.read_robots()
        except UnusablePage as reason:
            source_pages.skip("", str(self._start), f"robots.txt cannot be used: {reason}", incomplete=True)
            return source_pages
        while self._waiting and done < max_pages:
            done += self._visit(self._waiting.popleft())
            progress(f"crawling {self._start.host}", done, min(done + len(self._waiting), max_pages))
        if self._waiting:
            limit = f"the limit of {max_pages:,} pages was reached, with {len(self._waiting):,} more waiting."
            source_pages.skip("", str(self._start), f"{limit} Raise --max-pages.", incomplete=True)
            source_pages.page_limit = source_pages.skipped[-1]
        self._drop_duplicates()
        return source_pages

    def _visit(self, url: httpx.URL) -> bool:
        """Fetch one page or sitemap. Returns whether it counts towards the limit of pages."""
        source_pages = self._source_pages
        id = page_id(url)
        is_start = url == self._start
        is_named_like_sitemap = url.path.endswith((".xml", ".gz")) or _is_named_text_sitemap(url)
        lists_other_pages = is_start or (self._from_sitemap and is_named_like_sitemap)
        try:
            folder = "/" if is_start and "sitemap" in url.path else self._folder
            download = self._fetcher.get(url, folder)
            if (is_start or self._from_sitemap) and self._follow_sitemap(download, is_start=is_start):
                return not is_start
            if lists_other_pages and is_named_like_sitemap:
                raise UnusablePage("it is no sitemap. Check the server.")
            if _is_named_text_sitemap(url) and sitemap_urls(download.data, self._max_bytes):
                return True  # A page links to it. It is no page itself.
            if is_start and download.url.path == url.path + "/":
                self._folder = download.url.path
            return self._add_page(download)
        except PageGone as reason:
            source_pages.skip(id, str(url), reason, incomplete=lists_other_pages)
            source_pages.gone.add(id)
        except DisallowedByRobots as reason:
            source_pages.skip(id, str(url), reason, incomplete=lists_other_pages)
            if not is_start:
                source_pages.gone.add(id)
            return False
        except (AccessDenied, OutsideCrawl) as reason:
            # A login page that never gave us links must not stop every removal for good.
            source_pages.skip(id, str(url), reason, incomplete=lists_other_pages or id in self._known)
        except UnusablePage as reason:
            may_have_links = _kind_by_suffix(url) in (None, "HTML")
            source_pages.skip(id, str(url), reason, incomplete=is_start or may_have_links)
        return True

    def _follow_sitemap(self, download: Download, *, is_start: bool) -> bool:
        """Queue all that a sitemap lists. False if the download is no sitemap."""
        addresses = sitemap_urls(download.data, self._max_bytes)
        if addresses is None:
            return False
        self._from_sitemap = True
        self._folder = "/"
        for address in addresses:
            self._enqueue(join_url(download.url, address), listed=True)
        if is_start and not addresses:
            raise UnusablePage("the sitemap lists nothing. Check the server.")
        return True

    def _add_page(self, download: Download) -> bool:
        """Keep a download as a page unless it is empty or noindex, and queue its links. Returns as `_visit` does."""
        source_pages, url, headers = self._source_pages, download.url, download.response.headers
        id = page_id(url)
        self._seen.add(id)
        kind = _kind_of(download)
        if not kind:
            source_pages.skip(id, str(url), UNSUPPORTED, incomplete=id in self._known or url == self._start)
            return True
        find_sheet = partial(self._sheets.find, str(url))
        page = convert(kind, download.data, self._max_bytes, download.response.charset_encoding, str(url), find_sheet)
        robots = directives(headers.get_list("x-robots-tag"))
        base = join_url(url, page.base) or url
        if not self._from_sitemap and "nofollow" not in robots:
            for link in dict.fromkeys(link.partition("#")[0] for link in page.links):
                self._enqueue(join_url(base, link))
        if page.noindex or "noindex" in robots:
            source_pages.skip(id, str(url), "it is marked noindex.")
            source_pages.gone.add(id)
        elif page.redirect and (target := join_url(base, page.redirect)):
            self._follow_stub(url, target)
        elif not page.body:
            source_pages.skip(id, str(url), NO_TEXT, incomplete=not page.links or id in self._known)
        else:
            source_pages.pages.setdefault(id, (str(url), page))
            canonical = join_url(base, page.canonical) if page.canonical else None
            # Some templates name the front page as every page's canonical one.
            if canonical and (canonical.path == url.path or canonical.path not in ("/", self._folder)):
                self._canonical[id] = page_id(canonical)
                self._enqueue(canonical)
        return not (page.redirect and url == self._start)

    def _follow_stub(self, url: httpx.URL, target: httpx.URL) -> None:
        """A page that only sends a browser on counts as a redirect."""
        if page_id(target) == page_id(url) or not self._fetcher.is_inside(target, self._folder):
            raise OutsideCrawl(REDIRECTS.format(target))
        self._enqueue(target)

    def _enqueue(self, url: httpx.URL | None, *, listed: bool = False) -> None:
        """Queue a new URL that lies inside the crawl and is no asset, or that a sitemap has `listed`."""
        if not url or page_id(url) in self._seen:
            return
        is_asset = _ASSET.match(mimetypes.guess_type(url.path)[0] or "")
        if listed or (self._fetcher.is_inside(url, self._folder) and not is_asset):
            self._seen.add(page_id(url))
            self._waiting.append(url)

    def _drop_duplicates(self) -> None:
        """Keep one page for each text: the canonical one, else one with a note, else the shortest address."""
        pages = self._source_pages.pages
        for id, canonical in self._canonical.items():
            if canonical != id and canonical in pages:
                del pages[id]

        def preference(id: str) -> tuple[bool, int, str]:
            address, _ = pages[id]
            return id not in self._known, len(address), address

        bodies = set()
        for id in sorted(pages, key=preference):
            _, page = pages[id]
            if page.body in bodies:
                del pages[id]
            bodies.add(page.body)


def _is_named_text_sitemap(url: httpx.URL) -> bool:
    return bool(re.search(r"(?i)(?:sitemap|urllist)[^/]*\.txt$", url.path))


def _kind_by_suffix(url: httpx.URL) -> str | None:
    return KINDS.get(posixpath.splitext(url.path)[1].lower())


def _kind_of(download: Download) -> str | None:
    """A download's format. Its suffix decides where the server's media type says little."""
    media_type = download.response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type in ("", "text/plain", "application/octet-stream", "application/vnd.ms-excel", "application/zip"):
        return _kind_by_suffix(download.url) or KINDS.get(media_type)
    return KINDS.get(media_type)


def sitemap_urls(data: bytes, max_bytes: int) -> list[str] | None:
    """The pages or further sitemaps that a sitemap lists. None for what is no sitemap. Raises UnusablePage."""
    if data.startswith(b"\x1f\x8b"):
        data = gunzip(data, max_bytes)
    if not re.search(rb"<(?:\w+:)?(?:urlset|sitemapindex)[\s>/]", data[:4096]):
        return _listed_urls(data)
    if b"<!DOCTYPE" in data:
        raise UnusablePage("the sitemap has a DOCTYPE, whose entities could expand without end. Remove it.")
    try:
        root = etree.fromstring(data.lstrip(), etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError as error:
        raise UnusablePage(f"the sitemap is broken XML ({error.msg}). Mend it.") from error
    return [place.text for place in root.iterfind("*/{*}loc") if place.text]


def _listed_urls(data: bytes) -> list[str] | None:
    """The URLs of a text sitemap, which has one on each line. None for any other file."""
    if not re.match(rb"(?i)[\s\x80-\xff]*(?:#|https?://)", data[:4096].replace(b"\0", b"")):
        return None
    try:
        lines = [line.strip() for line in page_text(data, "utf-8").splitlines()]
    except UnreadableNote:
        return None
    addresses = [line for line in lines if line and not line.startswith("#")]
    return addresses if addresses and all(re.fullmatch(r"(?i)https?://\S+", line) for line in addresses) else None
