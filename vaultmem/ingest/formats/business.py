"""What a page says of its business outside its content: in its header and footer, and in its JSON-LD (schema.org)."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from bs4 import Tag

from vaultmem.base.wording import one_line
from vaultmem.ingest.formats.elements import BLOCKS, address_of, name_of, shows, text_before, words
from vaultmem.ingest.formats.text import PRICE, as_plain

_PHONE = r"(?<![\w.-])(?!(?:19|20)\d\d ?[-–/.] ?\d)(?!\d\d?[./]\d\d?[./]\d{4})\+?\(?\d(?:[ ()./-]{0,2}\d){6,14}(?!\w)"
_EMAIL = r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
_HOURS = r"\d(?:[:.h]\d\d|\s?[ap]m|h)\s*(?:[-–—]|to|bis|à|a)\s*\d|\d\s?[-–]\s?\d\d?\s?(?:[ap]m|h|Uhr)\b"
_STREET = (
    r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b|\b[A-Z]{2} \d{5}\b|\b\d{5} [A-ZÀ-Ý]|〒"
    r"|\b\d+\w? (?:[A-Z]\w+ ){1,3}(?:St|Street|Rd|Road|Ave|Avenue|Lane|Way|Drive|Blvd|Square)\b"
    r"|(?i:(?:stra(?:ß|ss)e|str\.|weg|platz|straat|gatan) \d|\b\d+,? (?:rue|avenue) |\b(?:calle|via|rua) \D{3,30}\d)"
)
_CONTACT = re.compile("|".join((_PHONE, _EMAIL, _HOURS, _STREET, "^(?:Address|Phone): ")))
_SMALL_PRINT = re.compile(r"(?i)©|\(c\)|copyright|rights reserved|powered by|last (?:updated|modified)")
_BARE = re.compile(f"{_PHONE}|{_EMAIL}")
_LABEL = re.compile(r"(?i)(?:[^\W\d]|:|tel\.)\s*\Z")
_LONGEST_LINE = 500
_BREAK = "\ue000"

Node = dict[str, Any]
_CONTACT_LABELS = {
    "telephone": "Phone",
    "faxNumber": "Fax",
    "email": "Email",
    "address": "Address",
    "openingHours": "Opening hours",
    "openingHoursSpecification": "Opening hours",
    "specialOpeningHoursSpecification": "Special opening hours",
    "paymentAccepted": "Payment",
}
_DETAILS = {
    "description": "Description",
    "sku": "SKU",
    "brand": "Brand",
    "startDate": "Starts",
    "endDate": "Ends",
    "location": "Place",
}
_ADDRESS = ("streetAddress", "addressLocality", "addressRegion", "postalCode", "addressCountry")
_ABOUT_OTHERS = frozenset({"author", "review", "brand", "manufacturer", "location", "performer", "isRelatedTo"})
_DAYS = {day[:2]: day for day in ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")}


def contact_blocks(pieces: list[Tag]) -> list[tuple[str, ...]]:
    """The lines of each footer that gives a fact, and the lines elsewhere that give a contact detail.

    A footer is taken whole, since an address or a week's hours runs over several lines. The pieces are used up.
    """
    blocks = []
    for piece in map(_boxed, pieces):
        while footer := piece.find(_is_footer):
            lines = _lines(_boxed(footer))
            if any(_CONTACT.search(line) or PRICE.search(line) for line in lines):
                blocks.append(tuple(line for line in lines if _CONTACT.search(line) or not _SMALL_PRINT.search(line)))
        blocks += [(line,) for line in _lines(piece) if _CONTACT.search(line)]
    return blocks


def outside_links(pieces: list[Tag], base: str) -> list[tuple[str, str]]:
    """The name and the address of each link to another host, such as a booking service."""
    links: dict[str, str] = {}
    for piece in pieces:
        for link in piece.find_all("a", href=True):
            address = address_of(link, base)
            if "://" in address and (host := urlsplit(address).netloc) != urlsplit(base).netloc:
                links.setdefault(address, name_of(link) or host)
    return [(name, address) for address, name in links.items() if not _SMALL_PRINT.search(name)]


def _boxed(tag: Tag) -> Tag:
    """A new element that holds only this one."""
    box = Tag(name="div")
    box.append(tag.extract())
    return box


def _is_footer(tag: Tag) -> bool:
    return tag.name == "footer" or bool(re.search("footer|contentinfo", words(tag, "id", "class", "role")))


def _lines(box: Tag) -> list[str]:
    """An element's text, with a line for each block or row. Lines that are only links are left out."""
    for link in box.find_all("a", href=re.compile(r"(?i)^\s*(?:mailto|tel):")):
        if (address := address_of(link, "")) and not shows(link.get_text(), address):
            link.append(f" {address}")
        if _BARE.fullmatch(link.get_text().strip()) and not _LABEL.search(text_before(link)):
            link.insert(0, "Email: " if "@" in address else "Phone: ")
        link.name = "span"
    for link in box.find_all("a"):
        line = link.find_parent(list(BLOCKS)) or box
        if not _CONTACT.search(link.get_text()) and not _has_own_words(line):
            link.clear()
    for tag in box.find_all("address"):
        if tag.get_text().strip() and not _BARE.search(tag.get_text()):
            tag.string = "Address: " + ", ".join(tag.stripped_strings)
    for tag in box.find_all(True):
        if tag.name in ("br", "td", "th", "dd", "span"):
            tag.insert_before(", " if tag.name == "br" else " ")
            if tag.name == "dd":
                tag.insert_after(_BREAK)
        elif tag.name in BLOCKS:
            tag.insert_before(_BREAK)
            tag.insert_after("" if tag.name == "dt" else _BREAK)
    lines = [_tidy(line) for line in box.get_text().split(_BREAK)]
    return [line for line in lines if re.search(r"\w", line) and len(line) <= _LONGEST_LINE]


def _has_own_words(line: Tag) -> bool:
    return any(re.search(r"\w", text) and not text.find_parent("a") for text in line.find_all(string=True, limit=50))


def _tidy(line: str) -> str:
    """A line with single spaces. A bare phone number or e-mail address gets the word that a customer asks by."""
    line = re.sub(r" ?,(?: ?,)*", ",", one_line(line)).replace(":,", ":").strip(", |·•")
    if re.fullmatch(_PHONE, line):
        return f"Phone: {line}"
    return f"Email: {line}" if re.fullmatch(_EMAIL, line) else line


def read_nodes(page: Tag) -> list[Node]:
    """Every object in the page's JSON-LD. A broken script gives none, as in a search engine."""
    nodes: list[Node] = []
    for script in page.find_all("script", type=re.compile(r"(?i)ld\+json")):
        with suppress(ValueError, RecursionError):
            nodes += _walk(json.loads(script.string or "", strict=False, parse_float=str))
    return nodes


def business_details(nodes: list[Node]) -> Iterator[tuple[str, str]]:
    """The label and the value of each contact detail. With several branches or desks, the label says which."""
    holders = [node for node in nodes if node.keys() & _CONTACT_LABELS.keys() and node.get("@type") != "Person"]
    for node in holders:
        whose = _text(node.get("contactType") or (node.get("name") if len(holders) > 1 else ""))
        for key, label in _CONTACT_LABELS.items():
            if value := _text(node.get(key)).removeprefix("mailto:").removeprefix("tel:"):
                if key == "openingHours":
                    value = re.sub(rf"\b(?:{'|'.join(_DAYS)})\b", lambda day: _DAYS[day[0]], value)
                yield f"{label} ({whose})" if whose else label, value


def unseen_facts(nodes: list[Node], seen: str) -> str:
    """As Markdown, the answers, offers and events that the page's text, `seen`, does not give."""
    seen_words = _words(seen)
    sections = []
    for node in nodes:
        if answer := _text(node.get("acceptedAnswer")):
            lines = [answer] if _words(answer) not in seen_words else []
        elif "offers" in node or "startDate" in node or node.get("@type") in ("Product", "Service"):
            details = ((label, _text(node.get(key))) for key, label in _DETAILS.items())
            lines = [f"- {label}: {value}" for label, value in details if _words(value) not in seen_words]
            lines += _offers(node, seen)
        else:
            continue
        if lines:
            sections.append(f"## {as_plain(_text(node.get('name'))) or 'Details'}\n\n" + as_plain("\n".join(lines)))
    return "\n\n".join(dict.fromkeys(sections))


def _offers(product: Node, seen: str) -> Iterator[str]:
    """A line for each price that the page does not show, and for whether it is in stock."""
    amounts = {_amount(number) for number in re.findall(r"\d[\d.,]*\d|\d", seen)}
    for offer in _walk(product.get("offers")):
        name = f" ({_text(offer['name'])})" if offer.get("name") else ""
        prices = [price for key in ("price", "lowPrice", "highPrice") if (price := _text(offer.get(key)))]
        is_former = re.search("ListPrice|Strikethrough|MSRP", str(offer.get("priceType")))
        if not is_former and any(_amount(price) not in amounts for price in prices):
            yield f"- Price{name}: {' to '.join(dict.fromkeys(prices))} {_text(offer.get('priceCurrency'))}".rstrip()
        stock = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _text(offer.get("availability"))).lower()
        if _words(stock) not in _words(seen):
            yield f"- Availability{name}: {stock}"


def _amount(number: str) -> str:
    """A price in a form in which 1,200.00 and 1200 are the same."""
    return re.sub(r"\D", "", re.sub(r"[.,]00?\Z|(?<=[.,]\d)0\Z", "", number))


def _words(text: str) -> str:
    return "".join(f" {word} " for word in re.findall(r"[^\W_]+", text.lower()))


def _walk(value: object) -> Iterator[Node]:
    if isinstance(value, list):
        for item in value:
            yield from _walk(item)
    elif isinstance(value, dict):
        yield value
        yield from _walk([inner for key, inner in value.items() if key not in _ABOUT_OTHERS])


def _text(value: object) -> str:
    """Any value as one line of plain text."""
    if isinstance(value, list):
        separator = "; " if any(isinstance(item, dict) for item in value) else ", "
        return separator.join(filter(None, map(_text, value)))
    if isinstance(value, dict):
        if "opens" in value or "dayOfWeek" in value:
            return _hours(value)
        parts = (_text(value.get(key)) for key in ("@value", "text", "name", "address", *_ADDRESS))
        return ", ".join(filter(None, parts))
    text = "" if value is None else re.sub(r"^https?://schema\.org/", "", str(value))
    return one_line(re.sub(r"</?[A-Za-z][^<>]*>", " ", html.unescape(text)))


def _hours(period: Node) -> str:
    opens, closes = _text(period.get("opens"))[:5], _text(period.get("closes"))[:5]
    dates = " to ".join(dict.fromkeys(_text(period[key]) for key in ("validFrom", "validThrough") if key in period))
    times = "closed" if opens == closes else f"{opens}-{closes}"
    return one_line(f"{_text(period.get('dayOfWeek'))} {dates} {times}")
