"""A web page's content, without what surrounds it.

Article extractors keep what looks like prose, and so lose a shop's short facts. Here all stays but what the
markup names as a menu, a footer or a banner. The contact details in those are handed on apart.
"""

import io
import re
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector

from vaultmem.base.dates import date_in
from vaultmem.ingest.formats.business import business_details, contact_blocks, outside_links, read_nodes, unseen_facts
from vaultmem.ingest.formats.elements import BLOCKS, label_of, words, write_out_links
from vaultmem.ingest.formats.markdown import to_markdown
from vaultmem.ingest.formats.text import page_text
from vaultmem.ingest.formats.visible import drop_hidden, spell_out
from vaultmem.ingest.pages import Page, Surroundings
from vaultmem.ingest.robots import AGENT, directives

_NO_TEXT = ("script", "style", "noscript", "template", "svg", "iframe", "object", "textarea", "button")
_POPUPS = re.compile("dialog|cookie|consent|gdpr")
_ROLES = frozenset({"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "alertdialog"})
_BOILERPLATE = re.compile(
    r"cookie[-_]?(?:banner|bar|notice|consent|popup|modal|law|warning|message)|consent[-_]?(?:banner|manager|sdk)"
    r"|cookiebot|^cc-window$|^(?:(?:site|main|top|primary|mobile)[-_]?)?(?:nav|navbar|navigation|breadcrumbs?)$"
    r"|^(?:(?:site|page)[-_]?footer|headerlink|skip[-_]?link|pagination)$"
)
_LINK_BOXES = re.compile(r"menu|nav|sidebar|header|social|share")
_DATES = (
    "article:modified_time",
    "datemodified",
    "dcterms.modified",
    "article:published_time",
    "datepublished",
    "date",
)

_WORD_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='List Number'] => ol > li:fresh
"""


def read_html(data: bytes, charset: str | None, url: str = "") -> Page:
    """An HTML file as a page, with its links and what it tells robots. `charset` is the server's label."""
    declared = EncodingDetector.find_declared_encoding(data, is_html=True)
    text = page_text(data, charset, declared)
    soup = BeautifulSoup(re.sub(r"\A\s*<\?xml[^>]*>", "", text), "lxml")
    metas = [(words(tag, "name", "property", "itemprop"), words(tag, "content")) for tag in soup.find_all("meta")]
    robots = directives(content for name, content in metas if name in ("robots", AGENT))
    date = _stated_date(soup, dict(reversed(metas)))
    links = [] if "nofollow" in robots else [str(link["href"]) for link in soup.select("a[href], area[href]")]
    canonical, base = _href(soup, "link[rel~=canonical][href]"), _href(soup, "base[href]")
    title = soup.title.get_text() if soup.title else ""
    own_address = url or canonical  # A saved page has no other.
    with suppress(ValueError):
        own_address = urljoin(own_address, base)
    heading, body, surroundings = _read_text(soup, own_address)
    return Page(
        title=heading or title,
        body=body,
        date=date,
        links=tuple(link for link in links if "/cdn-cgi/l/email-protection" not in link),
        base=base,
        canonical=canonical,
        noindex="noindex" in robots,
        surroundings=surroundings,
    )


def _href(soup: BeautifulSoup, selector: str) -> str:
    tag = soup.select_one(selector)
    return str(tag["href"]) if tag else ""


def _read_text(soup: BeautifulSoup, url: str) -> tuple[str, str, Surroundings]:
    """The page's first heading, its content as Markdown, and what stands around that. The page is taken apart."""
    nodes = read_nodes(soup)
    _move_strays_to_body(soup)
    drop_hidden(soup)
    spell_out(soup)
    content, around = _split(soup)
    links = outside_links(around, url)
    for part in (content, *around):
        for tag in part.find_all(_NO_TEXT):
            if tag.name == "svg" and tag.parent and tag.parent.name == "a" and not label_of(tag.parent):
                tag.parent["aria-label"] = label_of(tag)
            tag.extract()
    surroundings = Surroundings(tuple(contact_blocks(around)), tuple(business_details(nodes)), tuple(links))
    heading = content.h1.get_text().strip() if content.h1 else ""
    write_out_links(content, url)
    body = to_markdown(content).strip("\n")
    return heading, f"{body}\n\n{unseen_facts(nodes, body)}", surroundings


def _stated_date(soup: BeautifulSoup, meta: dict[str, str]) -> str | None:
    """The day on which the markup says that the page was changed or published."""
    for script in soup.select('script[type="application/ld+json"]'):
        for name, value in re.findall(r'"(dateModified|datePublished)"\s*:\s*"([^"]*)', script.string or ""):
            meta.setdefault(name.lower(), value)
    for time in soup.select("time[datetime][itemprop]"):
        meta.setdefault(words(time, "itemprop"), words(time, "datetime"))
    for name in _DATES:
        if date := date_in(meta.get(name, "").strip()[:10]):
            return date
    return None


def _move_strays_to_body(soup: BeautifulSoup) -> None:
    """Where a page has no `<body>` tag, the parser leaves a leading `<header>` or `<main>` in the head."""
    if soup.head and (strays := soup.head.find_all(list(BLOCKS), recursive=False)):
        body = soup.body or soup.new_tag("body")
        soup.head.insert_after(body)
        for stray in reversed(strays):
            body.insert(0, stray)


def _split(soup: BeautifulSoup) -> tuple[Tag, list[Tag]]:
    """The page's main element, or its body, without boilerplate; and the pieces around it, less any pop-ups."""
    mains = [main for main in soup.select("main, [role=main]") if main.get_text().strip()]
    content = mains[0] if len(mains) == 1 else soup.body or soup.new_tag("body")
    around, waiting = [], [content]
    while waiting:
        for child in waiting.pop().find_all(True, recursive=False):
            if _is_boilerplate(child):
                around.append(child.extract())
            elif child.name not in ("pre", *_NO_TEXT):
                waiting.append(child)
    if soup.body and soup.body is not content:
        content.extract()
        soup.body.attrs = {}  # Its classes describe the whole page.
        around.append(soup.body)
    for piece in around:
        for popup in piece.find_all(_is_popup):
            popup.extract()
    return content, [piece for piece in around if not _is_popup(piece)]


def _is_popup(tag: Tag) -> bool:
    return bool(_POPUPS.search(f"{tag.name} {words(tag, 'id', 'class', 'role')}"))


def _is_boilerplate(tag: Tag) -> bool:
    """Whether an element is a menu, a footer, a cookie banner or the like, and no content."""
    if tag.name in ("nav", "dialog"):
        return True
    names = words(tag, "id", "class").split()
    if tag.name in ("header", "footer", "aside"):
        names.append("sidebar" if tag.name == "aside" else tag.name)
    if words(tag, "role") in _ROLES or (tag.name != "section" and any(map(_BOILERPLATE.search, names))):
        return not tag.find(["h1", "main"])
    if "footer" in names:
        return not tag.find_parent(["main", "article", "blockquote"])
    if (
        tag.name in ("div", "aside", "p")
        and re.search("cookie|consent|gdpr", " ".join(names))
        and tag.find(["button", "summary"])
    ):
        # A bakery's cookies have buttons too, but nobody is asked to accept them.
        return bool(re.search(r"(?i)\b(?:ac+ept|agree|allow|akzept|got it|ok\b)", tag.get_text(" ")))
    # A restaurant's `menu` is content. A site's is made of links, and names no price.
    return any(map(_LINK_BOXES.search, names)) and not tag.find("h1") and _is_mostly_links(tag)


def _is_mostly_links(tag: Tag) -> bool:
    """Whether most of an element's text is in links, and it names no price or time."""
    text = tag.get_text(strip=True)
    linked = sum(len(link.get_text(strip=True)) for link in tag.find_all("a"))
    return linked > 0.6 * len(text) and not re.search(r"\d[.,:]\d\d|[$€£¥] ?\d|\d ?[$€£¥]", text)


def read_docx(data: bytes) -> Page:
    """A Word file as a page, by way of HTML."""
    import mammoth

    html = mammoth.convert_to_html(io.BytesIO(data), style_map=_WORD_STYLES, convert_image=lambda image: []).value
    soup = BeautifulSoup(f"<body>{html}</body>", "lxml")
    title = soup.h1.get_text() if soup.h1 else ""
    spell_out(soup)
    write_out_links(soup, "")
    return Page(to_markdown(soup), title)
