"""PDF, DOCX and canvas files, read as notes. Their text is derived, so it lives in the cache and never in the vault.

A parser can hang, or eat all memory, on one bad file. So a child process runs it, and never under a lock.
"""

import hashlib
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from vaultmem.base import limits
from vaultmem.base.errors import StorageFailed, UnreadableNote
from vaultmem.base.files import replace_file
from vaultmem.base.places import cache_dir, vault_id
from vaultmem.base.wording import one_line, shortened
from vaultmem.notes.note import Note
from vaultmem.notes.text import Source, as_text, version_of, without_comments

WAITING = "its text has not been extracted yet. `vaultmem index` does that."
_NO_EXTRA = "PDF and DOCX files need the ingest extra. Install it, then run `vaultmem index --rebuild`."
_OVER_LIMITS = "it takes too much time or memory to read. Split it, or exclude it."
_CACHE_FORMAT = 2
"""Raise it whenever the same file would give another text, and INDEX_FORMAT with it."""
_PARSER_TIMEOUT_SECONDS = 5 * limits.DOCUMENT_SECONDS
"""The child limits its own processor time. This ends one that only waits."""
_PAGE = re.compile(r"Page (\d+)(?: > |\Z)")

_MAX_CANVAS_GROUPS = 200
_CANVAS_FIELD = re.compile(r'"(file|text)"\s*:\s*("(?:[^"\\]++|\\.)*+")')


def page_of(path: str, heading: str) -> int | None:
    """The page of a PDF on which a passage with these headings stands."""
    found = _PAGE.match(heading) if path.lower().endswith(".pdf") else None
    return int(found[1]) if found else None


def as_note(path: str, data: bytes, text: str) -> Note:
    """A derived text as a note, with the version of its file."""
    note = Note(path, text.encode(errors="replace"))
    note.version = version_of(data)
    return note


class Documents:
    """The texts of one vault's documents."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def note(self, path: str, data: bytes) -> Note:
        """Raises UnreadableNote, with the message WAITING until `extract` has run."""
        if is_canvas(path):
            return as_note(path, data, canvas_as_markdown(Source.of(data).text))
        cached = self._cached(path, data)
        if "text" in cached:
            return as_note(path, data, cached["text"])
        raise UnreadableNote(cached.get("problem") or (WAITING if _has_parsers() else _NO_EXTRA))

    def extract(self, path: str, data: bytes, seconds: float | None = None) -> bool:
        """Keep a document's text, or why it has none, and say whether that is settled. Raises StorageFailed.

        One that needs more than `seconds` is left for a call without them.
        """
        cached = self._cached(path, data)
        if "text" in cached or "problem" in cached or is_canvas(path) or not _has_parsers():
            return True
        if seconds is not None and cached.get("outlasted", 0) >= seconds / 2:
            return False
        outcome = _run_parser(path, data, seconds or _PARSER_TIMEOUT_SECONDS)
        if outcome is None:
            outcome = {"outlasted": seconds} if seconds else {"problem": _OVER_LIMITS}
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_file(self._file(path), json.dumps({"of": _cache_key(data), **outcome}).encode())
        except OSError as error:
            raise StorageFailed(f"the cache in {self._folder} cannot be written: {error.strerror}.") from error
        return "outlasted" not in outcome

    def discard(self, path: str) -> None:
        self._file(path).unlink(missing_ok=True)

    def keep_only(self, paths: Iterable[str]) -> None:
        """Erase the text of every other document."""
        for file in set(self._folder.glob("*.json")).difference(map(self._file, paths)):
            file.unlink(missing_ok=True)

    def _cached(self, path: str, data: bytes) -> dict[str, Any]:
        with suppress(OSError, ValueError, LookupError, TypeError):
            cached: dict[str, Any] = json.loads(self._file(path).read_bytes())
            if cached["of"] == _cache_key(data):
                return cached
        return {}

    @cached_property
    def _folder(self) -> Path:
        return cache_dir() / "documents" / vault_id(self._root)

    def _file(self, path: str) -> Path:
        return self._folder / f"{hashlib.sha256(path.encode(errors='surrogatepass')).hexdigest()[:32]}.json"


def _cache_key(data: bytes) -> str:
    return f"{_CACHE_FORMAT} {version_of(data)}"


def _has_parsers() -> bool:
    return all(map(find_spec, ("pdfplumber", "mammoth")))


def _run_parser(path: str, data: bytes, seconds: float) -> dict[str, Any] | None:
    """The `text` or the `problem`. None if the time ran out."""
    import subprocess

    # -P: the working folder may be a vault, and a json.py in there must not be run.
    command = [sys.executable, "-P", "-m", "vaultmem.ingest.extract", path.rpartition(".")[2].upper()]
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=seconds)
        outcome: dict[str, Any] = json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        return None
    except ValueError:
        return {"problem": _OVER_LIMITS}
    return outcome


class Card(NamedTuple):
    """The path or the Markdown on a card of an Obsidian canvas, and where that stands in the file, as a JSON string."""

    shows_file: bool
    value: str
    start: int
    end: int


def is_canvas(path: str) -> bool:
    return path.lower().endswith(".canvas")


def cards_in(text: str) -> Iterator[Card]:
    """Found in the text itself, so that one can be edited and the other bytes stay."""
    for field in _CANVAS_FIELD.finditer(text):
        try:
            yield Card(field[1] == "file", json.loads(field[2]), *field.span(2))
        except ValueError:
            continue


def canvas_as_markdown(text: str) -> str:
    """The cards from top to bottom, each group below its label, then the arrows. Raises UnreadableNote."""
    try:
        canvas = json.loads(text.strip() or "{}")
        nodes = sorted(canvas.get("nodes") or [], key=lambda node: (node.get("y", 0), node.get("x", 0)))
        groups = [node for node in nodes if node.get("type") == "group" and node.get("label")][:_MAX_CANVAS_GROUPS]
        sections: dict[str, list[str]] = {"": []}
        for node in nodes:
            label = next((group["label"] for group in reversed(groups) if _lies_in(node, group)), "")
            sections.setdefault(as_text(one_line(label)), []).append(_card_text(node))
        names = {node.get("id"): _card_name(node) for node in nodes}
        arrows = [_arrow(edge, names) for edge in canvas.get("edges") or []]
        sections["Arrows"] = [*sections.get("Arrows", []), "\n".join(arrows)]
        written = {label: "\n\n".join(filter(None, cards)) for label, cards in sections.items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise UnreadableNote("it is broken, or no canvas.", "Open it in Obsidian.") from None
    parts = [f"# {label}\n\n{cards}" if label else cards for label, cards in written.items() if cards]
    body = "\n\n".join(parts) + "\n"
    return f"\n{body}" if body.startswith("---") else body  # A card's first lines are no frontmatter.


def _card_text(node: dict[str, Any]) -> str:
    if node.get("file"):
        return f"[[{node['file']}{node.get('subpath') or ''}]]"
    return without_comments(node.get("text") or node.get("url") or "").strip()


def _card_name(node: dict[str, Any]) -> str:
    first_line = _card_text(node).partition("\n")[0] or node.get("label") or ""
    return shortened(re.sub(r"[\[\]#]", "", first_line).strip(), 60)


def _arrow(edge: dict[str, Any], names: dict[Any, str]) -> str:
    arrow = f"- {names.get(edge.get('fromNode'), '?')} → {names.get(edge.get('toNode'), '?')}"
    return f"{arrow}: {as_text(one_line(edge['label']))}" if edge.get("label") else arrow


def _lies_in(node: dict[str, Any], group: dict[str, Any]) -> bool:
    sides = (("x", "width"), ("y", "height"))
    return all(0 <= node.get(axis, 0) - group.get(axis, 0) < group.get(size, 0) for axis, size in sides)
