"""Small questions about an HTML element: its names, the text beside it, and where a link leads."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from bs4.element import NavigableString, PageElement, Tag

from vaultmem.ingest.formats.text import web_address

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = frozenset(
    {*HEADINGS, "address", "article", "aside", "blockquote", "body", "dd", "details", "div", "dl", "dt", "footer"}
    | {"form", "header", "li", "main", "nav", "ol", "p", "section", "table", "td", "th", "tr", "ul"}
)
_NEARBY_ELEMENTS = 12


def words(tag: Tag, *attributes: str) -> str:
    """The values of some of a tag's attributes, joined and in lower case."""
    return " ".join(word for name in attributes for word in tag.get_attribute_list(name) if word).lower()


def label_of(tag: Tag) -> str:
    """What a screen reader says for an element that shows no text."""
    labels = (tag.get("aria-label"), tag.get("alt"), tag.get("title"), tag.title and tag.title.get_text())
    return next((str(label).strip() for label in labels if label), "")


def text_before(tag: Tag) -> str:
    """The text just before an element, on the same line."""
    return "".join(reversed(list(_on_the_line(tag, tag.previous_elements))))


def text_after(tag: Tag) -> str:
    """The text just after an element, on the same line."""
    inside = sum(1 for _ in tag.descendants)
    return "".join(_on_the_line(tag, islice(tag.next_elements, inside, None)))


def _on_the_line(tag: Tag, elements: Iterable[PageElement]) -> Iterator[str]:
    block = _block_of(tag)
    for element in islice(elements, _NEARBY_ELEMENTS):
        if _block_of(element) is not block or (isinstance(element, Tag) and element.name == "br"):
            return
        if type(element) is NavigableString:
            yield str(element)


def _block_of(element: PageElement) -> Tag | None:
    return next((parent for parent in element.parents if parent.name in BLOCKS), None)


def address_of(link: Tag, base: str) -> str:
    """Where a link leads: a whole URL, an e-mail address or a phone number. Empty if a customer cannot use it."""
    href = str(link.get("href") or "").strip()
    if found := re.match(r"(?i)(?:mailto|tel|sms):/*([^?]*)", href):
        return re.sub(r"[^\w@.,+() -]", "", unquote(found[1])).strip()
    try:
        url = urljoin(base, href)
        if urlsplit(url).netloc == urlsplit(base).netloc and not re.search("#[/!]", url):
            url = urldefrag(url).url
    except ValueError:
        return ""
    return "" if url == base else web_address(url)


def name_of(link: Tag) -> str:
    """A link's words, or those of its picture."""
    labels = (label_of(tag) for tag in (link, *link.find_all(["img", "svg", "i"])))
    return " ".join(link.get_text().split()) or next(filter(None, labels), "")


def shows(text: str, address: str) -> bool:
    """Whether a text already gives an address. A phone number may differ in its spacing and its country code."""
    if re.fullmatch(r"[\d\s+().-]{6,}", address):
        return re.sub(r"\D", "", address)[-8:] in re.sub(r"[\s().-]", "", text)
    bare = re.sub(r"^https?://(?:www\.)?|/$", "", address.lower())
    return bool(re.search(rf"{re.escape(bare)}/?(?![\w/-])", text.lower()))


def write_out_links(content: Tag, base: str) -> None:
    """Add each address after the first link to it. `base` is the page's own URL, or empty."""
    written = set()
    for link in content.find_all("a", href=True):
        address, name = address_of(link, base), name_of(link)
        if not address or not name or address in written or link.find_parent(["pre", "code"]):
            continue
        written.add(address)
        if not link.get_text().strip():
            link.string = name
        if shows(name, address):
            continue
        if heading := link.find_parent([*HEADINGS, "summary"]):  # A heading is repeated with each of its passages.
            line = Tag(name="p")
            line.string = address
            heading.insert_after(line)
        else:
            link.append(f" ({address})")
