"""Small questions about an HTML element: its names, the text beside it, and where a link leads."""

import re
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import islice
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from bs4.element import NavigableString, PageElement, Tag

from vaultmem.ingest.formats.footnotes import END, START
from vaultmem.ingest.formats.tables import check_size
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


def place_footnotes(page: Tag) -> None:
    """Put each footnote that a mark links to in place of that mark."""
    targets = {str(tag.get("id") or tag.get("name")): tag for tag in page.select("[id], a[name]")}
    notes: dict[int, Tag] = {}
    size = 0
    # Wikipedia's `cite_note` links lead to sources, which would bury the text.
    for link in page.select("sup a[href^='#'], a[href^='#']:has(sup), a[href^='#'][role=doc-noteref]"):
        mark, target = link.get_text().strip(), targets.get(str(link["href"])[1:])
        note = target if not target or target.name in BLOCKS else _block_of(target)
        if not note or len(mark) > 5 or "cite_note" in str(link["href"]) or not _is_footnote(note, link):
            continue
        notes[id(note)] = note
        check_size(size := size + len(note.get_text()))
        if (raised := link.find_parent("sup")) and raised.parent:
            raised.unwrap()
        link.replace_with(START, *_as_inline(copy(note), mark), END)
    for note in notes.values():
        note.extract()


def _is_footnote(note: Tag, link: Tag) -> bool:
    """A section is none, and nor is the sentence that a footnote links back to."""
    is_link_back = not text_before(link.find_parent("sup") or link).strip() and not link.find_parent(["td", "th"])
    is_around = any(parent is note for parent in link.parents)
    return not (is_link_back or is_around or note.name in HEADINGS or note.find(HEADINGS))


def _as_inline(note: Tag, mark: str) -> list[PageElement]:
    """A footnote's content, without its own number and its link back."""
    for back in note.select(".label, a[href^='#']"):
        if len(back.get_text().strip()) <= 5:
            back.extract()
    if first := note.find(string=re.compile(r"\S")):
        first.replace_with(re.sub(rf"\A\s*\[?{re.escape(mark.strip('[]'))}[].)]?(?:\s+(?![a-z])|\Z)", "", str(first)))
    for code in note.find_all("pre"):
        code.name = "code"
    for block in note.find_all([*BLOCKS, "br"]):
        block.insert_after(" ")
        block.unwrap()
    return list(note.contents)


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
