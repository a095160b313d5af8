"""What reading one source gives."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from vaultmem.base.results import Skipped

INSTALL = "Run `pip install '.[ingest]'` in vaultmem's checkout."


class UnusablePage(Exception):
    """A file or a page gives no text. The message is the reason, as the report shows it."""


class TooLarge(UnusablePage):
    """A file or a page passes the limit on its size."""

    def __init__(self, max_bytes: int, cure: str = "Raise --max-bytes.") -> None:
        super().__init__(f"it is larger than {max_bytes:,} bytes. {cure}")


@dataclass(frozen=True)
class Surroundings:
    """What a web page says of its business, outside its content. All is plain text."""

    blocks: tuple[tuple[str, ...], ...]
    """The lines of each footer or header that has contact details."""
    details: tuple[tuple[str, str], ...]
    """Labels and values, from JSON-LD."""
    links: tuple[tuple[str, str], ...]
    """The names and addresses of links to other hosts."""


@dataclass(frozen=True)
class Page:
    """One file or web page, converted to Markdown."""

    body: str
    title: str = ""
    date: str | None = None
    warning: str = ""
    links: tuple[str, ...] = ()
    base: str = ""
    canonical: str = ""
    noindex: bool = False
    surroundings: Surroundings | None = None
    name: str = ""
    """For a new note, if not the page's place in its source."""
    by_page: str = ""
    """A PDF's body with a heading for each of its pages."""
    statuses: tuple[str, ...] = ()
    """What its source says of whether it holds, such as `draft`."""
    redirect: str = ""
    """The address that it sends a browser on to, if it does nothing else."""


@dataclass
class SourcePages:
    """What was read from one source. Pages are keyed by an id that stays the same from run to run."""

    origin: str
    """Tells this source from others, without showing where on the machine it lies."""
    pages: dict[str, tuple[str, Page]] = field(default_factory=dict)
    """Each with its `source` property."""
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Those that are of no one page."""
    kept: set[str] = field(default_factory=set)
    """Could not be read this time, so their earlier notes stay."""
    gone: set[str] = field(default_factory=set)
    complete: bool = True
    """Whether a page that was not met is known to be gone."""
    page_limit: Skipped | None = None
    """The one of `skipped` that says that the crawl stopped at its limit of pages."""
    place: Path | None = None
    """The file or folder, if it is no URL."""

    def skip(self, id: str, source: str, reason: object, *, incomplete: bool = False) -> None:
        """Report a page that could not be used. `incomplete`: other pages may have been missed because of it."""
        self.skipped.append(Skipped(source, str(reason)))
        self.kept.add(id)
        self.complete &= not incomplete

    def is_removed(self, id: str) -> bool:
        """Whether the source is known to no longer have a page."""
        return id in self.gone or (self.complete and id not in self.pages and id not in self.kept)


def is_url(source: str) -> bool:
    return bool(re.match(r"[A-Za-z][A-Za-z\d+.-]+://", source))


def digest(text: str) -> str:
    """A short hash, as the id of a page or a source."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]
