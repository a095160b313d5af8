"""Polite, bounded requests to one host and port. Only a redirect of robots.txt is followed to another."""

import ipaddress
import posixpath
import re
import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import unquote

import anyio
import httpx
from anyio.from_thread import BlockingPortal, start_blocking_portal
from protego import Protego

from vaultmem.base.encoding import decode
from vaultmem.base.errors import InvalidSettings, UnreadableNote
from vaultmem.base.proxies import REQUEST_ERRORS, proxy_for
from vaultmem.base.retries import TryAgain, requested_pause, with_retries
from vaultmem.base.version import __version__
from vaultmem.ingest.pages import TooLarge, UnusablePage
from vaultmem.ingest.robots import AGENT, with_exact_agents

REQUEST_SECONDS = 60.0
_LONGEST_DELAY_SECONDS = 60
_REDIRECTS = 10
_ATTEMPTS = 4
_ALL_WAITS_SECONDS = 600
_ROBOTS_BYTES = 512_000
"""RFC 9309 asks that at least 500 KiB are read."""
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_CHUNK_BYTES = 16_384
_TRACKING = re.compile(rb"utm_|fbclid=|gclid=")


class PageGone(UnusablePage):
    """The server answered 404 or 410."""


class DisallowedByRobots(UnusablePage):
    """robots.txt forbids the page."""


class AccessDenied(UnusablePage):
    """The server will not show the page, as when it needs a login."""


class OutsideCrawl(UnusablePage):
    """The page lies on another host or port, or outside the crawl's folder."""


@dataclass(frozen=True)
class Download:
    """A fetched page: its URL after redirects, the response, and its decompressed bytes."""

    url: httpx.URL
    response: httpx.Response
    data: bytes


def join_url(base: httpx.URL, link: str) -> httpx.URL | None:
    """A link as a whole URL, without its fragment, password and tracking parameters. None for what is no URL."""
    try:
        url = base.join(link.strip())
        query = b"&".join(part for part in url.query.split(b"&") if not _TRACKING.match(part))
        url = url.copy_with(fragment=None, userinfo=b"", query=query or None)
        return url.copy_with(raw_path=url.raw_path) if url.host else None
    except (httpx.InvalidURL, ValueError):
        return None


def gunzip(data: bytes, max_bytes: int, *, truncate: bool = False) -> bytes:
    """Decompress gzip or zlib data, up to a size. Past it, raises UnusablePage unless told to `truncate`."""
    inflater, body, at = zlib.decompressobj(_GZIP_OR_ZLIB), bytearray(), 0
    while at < len(data) and len(body) <= max_bytes:
        if inflater.eof:  # gzip may have several members, one after the other.
            if not data.startswith(b"\x1f\x8b", at):
                break
            inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
        chunk = data[at : at + _CHUNK_BYTES]
        try:
            body += inflater.decompress(chunk, max_bytes + 1 - len(body))
        except zlib.error as error:
            raise UnusablePage("its compression is broken. Check the server.") from error
        at += len(chunk) - len(inflater.unused_data)
    data = bytes(body)
    if len(data) > max_bytes and not truncate:
        raise TooLarge(max_bytes)
    if len(data) <= max_bytes and not inflater.eof:
        raise UnusablePage("it was cut short. Try again.")
    return data


class Fetcher:
    """Fetches from one host, obeying its robots.txt and a rate."""

    def __init__(self, home: httpx.URL, rate: float, max_bytes: int, portal: BlockingPortal, client: httpx.AsyncClient):
        self._home, self._max_bytes, self._portal, self._client = home, max_bytes, portal, client
        self._pause, self._last = 1 / rate, float("-inf")
        self._robots = Protego.parse("")
        self._waited = 0.0
        self._told_to_stop = ""

    def is_inside(self, url: httpx.URL, folder: str = "/") -> bool:
        """Whether a URL is on this host and port, and below a folder."""
        path = posixpath.normpath(unquote(url.path).replace("\\", "/")) + "/"
        return (url.scheme, url.netloc) == (self._home.scheme, self._home.netloc) and path.startswith(folder)

    def read_robots(self) -> None:
        """Load robots.txt. Raises UnusablePage if the rules cannot be known. A missing file forbids nothing."""
        with suppress(UnreadableNote):
            text, _ = decode(self._download_robots(), "utf-8")
            self._robots = Protego.parse(with_exact_agents(text))
        if (delay := self._robots.crawl_delay(AGENT) or 0) > _LONGEST_DELAY_SECONDS:
            raise UnusablePage(f"it asks for {delay:g} s between requests. Give {AGENT} a shorter Crawl-delay there.")
        self._pause = max(self._pause, delay)

    def _download_robots(self) -> bytes:
        """The rules, by RFC 9309: any 2xx gives them, redirects may lead to other hosts, and a 4xx means none."""
        url = self._home.join("/robots.txt")
        for _ in range(_REDIRECTS):
            response, data = self._request(url, _ROBOTS_BYTES, truncate=True)
            if response.is_success:
                return data
            if not (target := _redirect_of(url, response)):
                error = _error_for_status(response.status_code)
                if isinstance(error, PageGone | AccessDenied) or response.is_redirect:
                    break
                raise error
            if not may_redirect(self._home, target):
                raise UnusablePage(f"it leads to {target}, which is no public web address. Check the server.")
            url = target
        return b""

    def get(self, url: httpx.URL, folder: str = "/") -> Download:
        """Download a URL, following redirects within the folder. Raises UnusablePage."""
        for _ in range(_REDIRECTS):
            if not self.is_inside(url, folder):
                raise OutsideCrawl(f"it leads to {url}, outside this crawl. To get that, name it as a source.")
            if not self._robots.can_fetch(str(url), AGENT):
                raise DisallowedByRobots(f"robots.txt forbids it. Allow the user agent {AGENT} there.")
            response, data = self._request(url, self._max_bytes)
            if response.status_code == 200:
                return Download(url, response, data)
            if not (target := _redirect_of(url, response)):
                raise _error_for_status(response.status_code)
            url = target
        raise UnusablePage("it redirects in a circle. Check the server.")

    def _request(self, url: httpx.URL, max_bytes: int, *, truncate: bool = False) -> tuple[httpx.Response, bytes]:
        """Make a request when it is due, and again after each `Retry-After`. One that is too long ends the crawl."""
        if self._told_to_stop:
            raise UnusablePage(self._told_to_stop)

        def attempt(number: int) -> tuple[httpx.Response, bytes]:
            time.sleep(max(self._last + self._pause - time.monotonic(), 0))
            self._last = time.monotonic()
            response, data = self._portal.call(self._download, url, max_bytes, truncate)
            wait = requested_pause(response.headers) if response.status_code in (429, 503) else None
            if wait is None:
                return response, data
            self._waited += wait
            if wait > _LONGEST_DELAY_SECONDS or self._waited > _ALL_WAITS_SECONDS:
                self._told_to_stop = (
                    f"the server asks to wait {wait:,.0f} s (HTTP {response.status_code}). "
                    "Try again later, or with a lower --rate."
                )
                raise UnusablePage(self._told_to_stop)
            raise TryAgain(_error_for_status(response.status_code), wait)

        return with_retries(attempt, _ATTEMPTS)

    async def _download(self, url: httpx.URL, max_bytes: int, truncate: bool) -> tuple[httpx.Response, bytes]:
        """Make one request. `truncate` keeps the whole lines within `max_bytes` of a body that is longer.

        Async only because that can put one deadline on a whole request, however slowly its bytes drip.
        """
        data = bytearray()
        try:
            with anyio.fail_after(REQUEST_SECONDS):
                async with self._client.stream("GET", url) as response:
                    if not response.is_success:
                        return response, b""
                    async for chunk in response.aiter_raw():
                        data += chunk
                        if len(data) > max_bytes:
                            break
        except TimeoutError:
            raise UnusablePage(f"it timed out after {REQUEST_SECONDS:g} s. Try again later.") from None
        except (*REQUEST_ERRORS, httpx.InvalidURL, UnicodeError) as error:
            raise UnusablePage(
                f"the request failed ({str(error) or type(error).__name__}). Check the address."
            ) from error
        encoding = response.headers.get("content-encoding", "identity").lower()
        if len(data) > max_bytes and not truncate:
            raise TooLarge(max_bytes)
        body = bytes(data) if encoding == "identity" or not data else gunzip(bytes(data), max_bytes, truncate=truncate)
        return response, body[:max_bytes].rpartition(b"\n")[0] if len(body) > max_bytes else body


def may_redirect(home: httpx.URL, target: httpx.URL) -> bool:
    """Whether a site may send us to a URL. A public site must not point us into the network that we run in."""
    if target.scheme not in ("http", "https") or (target.port or 0) > 65535:
        return False
    return target.host == home.host or not _is_private(target.host) or _is_private(home.host)


def _is_private(host: str) -> bool:
    try:
        addresses = [ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(host, None)]
    except (OSError, ValueError):  # Behind a proxy, only the proxy may know the name.
        return False
    return not all(address.is_global for address in addresses)


def _redirect_of(url: httpx.URL, response: httpx.Response) -> httpx.URL | None:
    return join_url(url, response.headers["location"]) if response.has_redirect_location else None


def _error_for_status(status: int) -> UnusablePage:
    if status in (404, 410):
        return PageGone(f"it is not there (HTTP {status}). Mend the link to it.")
    if 400 <= status < 500 and status not in (408, 429):
        return AccessDenied(f"the server refuses it (HTTP {status}). Save the page, and ingest that file.")
    return UnusablePage(f"the server answered HTTP {status}. Try again later, or with a lower --rate.")


@contextmanager
def open_fetcher(home: httpx.URL, rate: float, max_bytes: int) -> Iterator[Fetcher]:
    """Provide a Fetcher for one host, and close its connections afterwards. Raises InvalidSettings."""
    headers = {"User-Agent": f"{AGENT}/{__version__}", "Accept-Encoding": "gzip"}
    try:
        transport = httpx.AsyncHTTPTransport(proxy=proxy_for(home))
        client = httpx.AsyncClient(headers=headers, timeout=None, transport=transport)
    except (OSError, ImportError, ValueError, httpx.InvalidURL) as error:
        raise InvalidSettings(
            f"no page can be fetched ({type(error).__name__}).", "Check this machine's proxy and certificate variables."
        ) from None
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Fetcher(home, rate, max_bytes, portal, client)
