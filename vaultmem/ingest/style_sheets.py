"""The style sheets that a source's pages link to. Each is read and parsed once in a run."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from vaultmem.base.errors import UnreadableNote
from vaultmem.base.wording import listed
from vaultmem.ingest.formats.text import page_text
from vaultmem.ingest.pages import TooLarge, UnusablePage, digest

if TYPE_CHECKING:
    from vaultmem.ingest.formats.styles import Sheet

_SHARED_SHEETS = 100  # A source may have so many, and one more for each page.
_MOST_NAMED = 20


class StyleSheets:
    """`download` gives a sheet's last address and its bytes, or raises UnusablePage."""

    def __init__(
        self,
        download: Callable[[str], tuple[str, bytes]],
        pages: int,
        known: dict[str, Sheet | None],
        folder: str = "",
    ) -> None:
        """`known` has the sheets of this run by their addresses. `folder` is where `/` leads among local files."""
        self._download, self._known, self._folder = download, known, folder
        self._most = len(known) + pages + _SHARED_SHEETS
        self._by_text: dict[str, Sheet] = {}  # Some sites give one sheet a new address on each page.
        self._unread: dict[str, list[str]] = defaultdict(list)

    @property
    def warnings(self) -> list[str]:
        return [
            f"a style sheet was not read, so text that it hides is kept ({listed(names, _MOST_NAMED)}): {reason}"
            for reason, names in self._unread.items()
        ]

    def find(self, page: str, base: str, link: str) -> Sheet | None:
        """The sheet that a link leads to. `base` is the page's `<base>`, or the address of the sheet that imports."""
        link = link.strip()
        try:
            is_from_top = self._folder and re.match("/(?!/)", link)
            address = urldefrag(self._folder + link if is_from_top else urljoin(urljoin(page, base), link)).url
        except ValueError:  # No browser can load it either.
            return None
        if address not in self._known:
            try:
                self._known[address] = self._read(address)
            except (UnusablePage, UnreadableNote) as reason:
                self._known[address] = None
                name = re.sub(r"(?<=//)[^/]*@|[\x00-\x1f\x7f-\x9f]", "", address.removeprefix(f"{self._folder}/"))
                self._unread[str(reason)].append(name[:200])
        return self._known[address]

    def _read(self, address: str) -> Sheet:
        from vaultmem.ingest.formats.styles import parse_sheet

        if len(self._known) >= self._most:
            raise UnusablePage("the pages link to too many. Raise --max-pages.")
        address, data = self._download(address)
        text = page_text(data, "utf-8")
        if re.match(r"(?i)\s*<(?:!doctype|html)", text):
            raise UnusablePage("a web page came in its place. Mend the link to it.")
        if (key := digest(text)) not in self._by_text:
            try:
                self._by_text[key] = parse_sheet(text)
            except (RecursionError, ValueError) as error:
                raise UnusablePage("it is broken. Mend it.") from error
        return self._by_text[key]._replace(address=address)


def sheets_in(folder: Path, pages: int, max_bytes: int) -> StyleSheets:
    """For local pages, which may use the sheets below a folder, and none on the web. `folder` is resolved."""

    def read(address: str) -> tuple[str, bytes]:
        url = urlsplit(address)
        file = Path(os.path.normpath(unquote(url.path, errors="surrogateescape")))
        if url.scheme != "file" or url.netloc or not file.is_relative_to(folder):
            raise UnusablePage("it lies outside the ingested folder. Save it beside the page.")
        try:
            if ".css" not in file.name.lower() or not file.is_file() or file.resolve() != file:
                raise UnusablePage("it is missing, no CSS file, or behind a symbolic link. Save it beside the page.")
            if file.stat().st_size > max_bytes:
                raise TooLarge(max_bytes)
            return address, file.read_bytes()
        except OSError as error:
            raise UnusablePage(f"it cannot be read: {error.strerror}. Check its permissions.") from error

    return StyleSheets(read, pages, {}, folder.as_uri())
