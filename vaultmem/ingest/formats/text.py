"""Charsets, Markdown files, plain text, and the wording that all formats share."""

import re
import unicodedata
from urllib.parse import quote

from vaultmem.base.encoding import decode
from vaultmem.ingest.pages import Page
from vaultmem.notes.note import Note
from vaultmem.notes.policy import written_statuses
from vaultmem.notes.statuses import successors_of
from vaultmem.notes.text import Source

_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|(?<=[\[!])\[|(?<=\])\(|(?<=%)%|`|~(?=~)|(?<!\S)#(?!\d)|^=(?==)", re.MULTILINE)
CURRENCY = r"[$€£¥₹₽₺₩₪]|(?<![A-Za-z])(?:USD|EUR|GBP|CHF|CAD|AUD|SEK|NOK|DKK|PLN|INR|kr|zł|Kč|Rs)(?![A-Za-z])"
PRICE = re.compile(rf"(?:{CURRENCY})\s?\d|\d\s?(?:{CURRENCY})")
CONTACT = re.compile(r"\w@\w|www\.|https?:|(?:\d[ ().-]{0,2}){7}")
"""An address or a phone number."""
RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_RAISED_CENTS = re.compile(
    rf"((?:{CURRENCY}) ?)?(?<![\d.,])(\d+(?:[.,]\d{{3}})*)([.,]?)( ?(?:{CURRENCY}))?"
    rf"([⁰¹²³⁴-⁹]{{2}})(?![⁰¹²³⁴-⁹])( ?(?:{CURRENCY}))?"
)


def page_text(data: bytes, *charsets: str | None) -> str:
    """The text of a page or a file. `charsets` are the labels that its server and its markup give it."""
    codecs = (_codec_for(charset) for charset in charsets if charset)
    declared = next(filter(None, codecs), None)
    text, _ = decode(data, declared)
    return Source(text).text


def _codec_for(charset: str) -> str | None:
    """The codec that browsers use for a label: `latin1` means Windows-1252 to them."""
    import webencodings

    encoding = webencodings.lookup(charset)
    return encoding.codec_info.name if encoding else None


def as_plain(text: str) -> str:
    """A text, escaped so that it opens no comment, fence, heading, tag or link."""
    return _MARKUP.sub(r"\\\g<0>", text)


def struck_out(text: str, before: str = "") -> str:
    """Markdown for struck-out text. It says so in words too, since a chat or a model may ignore the tildes."""
    if re.search(r"(?i)\b(?:was|rrp|statt|antes|avant)\W*\Z", before) or re.match(r"(?i)was\b", text):
        return f"~~{text}~~"
    is_amount = PRICE.search(text) or re.fullmatch(r"[\d.,]+", text)
    return f"({'was' if is_amount else 'no longer:'} ~~{text}~~)"


def with_cents(text: str) -> str:
    """Two raised digits after a whole amount of money are its cents."""

    def joined(found: re.Match[str]) -> str:
        before, whole, mark, between, cents, after = found.groups("")
        mark = mark or ("," if "." in whole else ".")
        amount = f"{before}{whole}{mark}{unicodedata.normalize('NFKC', cents)}{between}{after}"
        return amount if before or between or after else found[0]

    return _RAISED_CENTS.sub(joined, text)


def web_address(url: str) -> str:
    """A URL as it may stand in Markdown, without a password. Empty for anything but http and https."""
    if not re.match(r"(?i)https?://[^\s/\[]", url):
        return ""
    url = re.sub(r"(?<=://)[^/?#]*@", "", url, count=1)
    return re.sub(r"""[\s<>\[\]()`*|\\"]|%(?![\dA-Fa-f]{2})""", lambda mark: quote(mark[0]), url)


def read_text(text: str) -> Page:
    return Page(as_plain(text))


def read_markdown(text: str) -> Page:
    """A Markdown file as a page. Of its properties, only the title, the date and whether it holds come along."""
    note = Note(".md", text.encode())
    heading = next((heading.text for heading in note.markdown.headings if heading.level == 1), "")
    statuses = written_statuses(note) + (["superseded"] if successors_of(note) else [])
    # How Hugo, Jekyll and Obsidian Publish keep a page off a site.
    if note.value("draft").lower() in ("true", "yes") or {"false", "no"} & {
        *map(str.lower, note.values("published", "publish"))
    }:
        statuses.append("draft")
    return Page(note.body, note.value("title") or heading, note.date, statuses=tuple(statuses))
