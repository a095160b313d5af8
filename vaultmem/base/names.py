"""Comparing names as people do, and turning any name into a file name of its own."""

import hashlib
import re
import unicodedata

WINDOWS_DEVICES = frozenset({"con", "prn", "aux", "nul", *(f"{port}{n}" for port in ("com", "lpt") for n in range(10))})

_PLAIN_SLUG = re.compile(r"[a-z0-9]+(?:[-_][a-z0-9]+)*")
_ACCENTS = re.compile("[\u0300-\u036f]+")


def nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def caseless(name: str) -> str:
    """Equal for two names that a case-blind disk, or Obsidian, takes for the same."""
    return nfc(name).casefold()


def fold(text: str) -> str:
    """Without case and accents: the form in which text is searched."""
    if text.isascii():
        return text.lower()
    return nfc(_ACCENTS.sub("", unicodedata.normalize("NFKD", text))).casefold()


def slug(text: str, length: int = 60) -> str:
    words = "-".join(re.findall("[a-z0-9]+", fold(text)))
    return words if len(words) <= length else words[: length + 1].rpartition("-")[0] or words[:length]


def file_name(name: str) -> str:
    """A plain lower-case slug is its own file name. Any other gets `--` and a hash, which no plain slug holds."""
    if len(name) <= 80 and _PLAIN_SLUG.fullmatch(name) and name not in WINDOWS_DEVICES:
        return name
    digest = hashlib.sha256(nfc(name).encode(errors="surrogatepass")).hexdigest()
    return f"{slug(name, 40) or 'x'}--{digest[:16]}"


def project_key(project: str | None) -> str:
    """`[[Ferry booking]]`, `Ferry Booking` and `ferry-booking` are one project."""
    name = project or ""
    if name.startswith("[[") and name.endswith("]]"):
        name = name[2:-2].partition("|")[0].rpartition("/")[2]
    return "-".join(fold(name).replace("_", " ").replace("-", " ").split())
