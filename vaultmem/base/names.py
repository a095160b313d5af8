"""Names of operators, people and projects: checking them, comparing them, and making file names of them."""

import hashlib
import os
import re
import unicodedata

from vaultmem.base.errors import InvalidInput

WINDOWS_DEVICES = frozenset({"con", "prn", "aux", "nul", *(f"{port}{n}" for port in ("com", "lpt") for n in range(10))})
"""Windows cannot hold a file of such a name, and a colleague may clone the vault there."""

_PLAIN_SLUG = re.compile(r"[a-z0-9]+(?:[-_][a-z0-9]+)*")
_MAX_NAME_CHARS = 100
_MAX_ID_CHARS = 1000
_ACCENTS = re.compile("[\u0300-\u036f]+")


def nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def caseless(name: str) -> str:
    """Equal for two names that a case-insensitive disk, or Obsidian, takes for the same."""
    return name.lower() if name.isascii() else nfc(name).casefold()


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
    return f"{slug(name, 40) or 'x'}--{_digest(name)}"


def opaque_name(id: str) -> str:
    """A file name that does not show the id, which may be a phone number."""
    return f"id--{_digest(id)}"


def _digest(name: str) -> str:
    return hashlib.sha256(nfc(name).encode(errors="surrogatepass")).hexdigest()[:16]


def project_key(project: str | None) -> str:
    """`[[Ferry booking]]`, `Ferry Booking` and `ferry-booking` are one project."""
    name = project or ""
    if name.startswith("[[") and name.endswith("]]"):
        name = name[2:-2].partition("|")[0].rpartition("/")[2]
    return "-".join(fold(name).replace("_", " ").replace("-", " ").split())


def operator_name(given: str | None, of_machine: str) -> str:
    """The name that was given, else the machine's, else `<user>-<host>`."""
    return checked_name(given or of_machine or default_operator(), "operator")


def checked_name(name: str, role: str) -> str:
    if not name.strip() or len(name) > _MAX_NAME_CHARS or not name.isprintable():
        raise InvalidInput(
            f"{name[:_MAX_NAME_CHARS]!r} cannot name this {role}.",
            f"Use one line of 1 to {_MAX_NAME_CHARS} characters.",
        )
    return nfc(name.strip())


def checked_id(name: str, role: str) -> str:
    """A caller's id is taken exactly as it is: two that differ by a space are two people."""
    if not name.strip() or len(name) > _MAX_ID_CHARS:
        raise InvalidInput(f"the {role}'s id must have 1 to {_MAX_ID_CHARS} characters, not only spaces.")
    return name


def default_operator() -> str:
    import getpass

    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = "user"
    return slug(f"{user}-{os.uname().nodename.partition('.')[0]}") or "operator"
