"""A web page's content, without what surrounds it.

Article extractors keep what looks like prose, and so lose a shop's short facts. Here all stays but what the
markup names as a menu, a footer or a banner. The contact details in those are handed on apart.
"""

import re
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector

from vaultmem.base.dates import date_in
from vaultmem.ingest.formats.business import (
    Node,
    business_details,
    contact_blocks,
    outside_links,
    read_nodes,
    unseen_facts,
)
from vaultmem.ingest.formats.elements import BLOCKS, label_of, place_footnotes, words, write_out_links
from vaultmem.ingest.formats.markdown import to_markdown
from vaultmem.ingest.formats.styles import FindSheet, inline_styles
from vaultmem.ingest.formats.text import page_text
from vaultmem.ingest.formats.visible import drop_hidden, spell_out
from vaultmem.ingest.pages import Page, Surroundings, UnusablePage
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

_SHORT_PAGE_CHARS = 600  # Only a shorter page can be a stub, a check for browsers, or a shell.
_REFRESH = re.compile(r"""(?i)\s*\d\d?(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)""")
# What Cloudflare and its kind put in place of a page, by its ids and by its words.
_CHALLENGE = "#challenge-form, #challenge-running, #challenge-error-text, #cf-wrapper, #px-captcha, #anubis_challenge"
_CHECK = re.compile(
    r"(?i)\Ajust a moment\W*$|checking (?:your browser|if the site connection)|(?:verify|confirm|making sure)(?:ing)? "
    r"(?:that )?you(?: are|['’]re) (?:a |not a )?(?:human|(?:ro)?bot)|comprobando (?:tu|su) navegador"
    r"|verificando (?:o )?seu navegador|vérification de votre navigateur|browser wird (?:über|ge)prüft",
    re.MULTILINE,
)
# A line that stands in for what a script would draw.
_WAITING = re.compile(
    r"(?i)(?:loading|redirecting|cargando|redirigiendo|(?:a )?carrega(?:ndo|r)|chargement|wird geladen|lädt|laden)"
    r"(?:\W*|[^.…]{0,30}(?:\.\.\.|…).{0,30})|\W*(?:please wait|one moment|espere|aguarde|patientez|bitte warten)\W*"
    r"|.*(?:(?:enable|requires?|need|a[ck]tiv|ativ|habilit)\w*.{0,20}javascript|javascript.{0,20}(?:abled|required|a[ck]tiv)).*"
)


def read_html(data: bytes, charset: str | None, url: str = "", find_sheet: FindSheet | None = None) -> Page:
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
    refresh = soup.select_one("meta[http-equiv=refresh i][content]:not(noscript *)")
    onward = _REFRESH.match(str(refresh["content"])) if refresh else None
    has_challenge = bool(soup.select_one(_CHALLENGE))
    nodes = read_nodes(soup)
    _move_strays_to_body(soup)
    inline_styles(soup, base, find_sheet)
    heading, body, surroundings = _read_text(soup, nodes, own_address)
    is_short = len(body) < _SHORT_PAGE_CHARS
    if is_short and (has_challenge or _CHECK.search(f"{title.strip()}\n{body}")):
        raise UnusablePage("it is a check for browsers. Let vaultmem through, or save the page and ingest that file.")
    if is_short and onward:
        return Page("", base=base, redirect=onward[1].strip())
    body = "" if is_short and _is_shell(body) else body
    return Page(
        title=heading or title,
        body=f"{body}\n\n{unseen_facts(nodes, body)}",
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


def _read_text(soup: BeautifulSoup, nodes: list[Node], url: str) -> tuple[str, str, Surroundings]:
    """The page's first heading, its content as Markdown, and what stands around that. The page is taken apart."""
    place_footnotes(soup)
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
    return heading, to_markdown(content).strip("\n"), surroundings


def _is_shell(body: str) -> bool:
    """Whether a page only asks to wait for its scripts, perhaps below its name."""
    lines = [line for line in body.splitlines() if line.strip()]
    others = [line for line in lines if not _WAITING.fullmatch(line.strip("#* "))]
    return len(others) < len(lines) and all(line.startswith("#") and not re.search(r"\d", line) for line in others)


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
