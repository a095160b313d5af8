"""What the index keeps of one note."""

import hashlib
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from vaultmem.base.layout import Layout
from vaultmem.base.names import nfc
from vaultmem.base.scopes import names_of
from vaultmem.index import labels
from vaultmem.index.labels import label
from vaultmem.index.passages import note_spans
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.properties import as_texts

# Not the locale's names: the same note must give the same text on every machine.
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


class Passage(NamedTuple):
    path: str
    title: str
    kind: str
    heading: str
    start_line: int
    end_line: int
    lead: int
    text: str
    date: str | None
    entry: str | None
    source: str | None

    @property
    def in_context(self) -> str:
        """What is searched and embedded. The folder is no part of it, so a moved note keeps its vectors."""
        heading = self.heading.removeprefix(self.title + " > ") if self.heading != self.title else ""
        day = f"{int(self.date[8:])} {_MONTHS[int(self.date[5:7]) - 1]} {self.date[:4]}" if self.date else ""
        return " | ".join(filter(None, (self.title, heading, day))) + "\n" + self.text

    @property
    def key(self) -> int:
        """The hash of the exact text that is embedded."""
        return int.from_bytes(hashlib.sha256(self.in_context.encode()).digest()[:8]) >> 1

    @property
    def body(self) -> str:
        """The text without its frontmatter."""
        return "".join(self.text.split("\n", self.lead)[self.lead :])


@dataclass(frozen=True)
class Record:
    path: str
    stamp: str
    scope: str
    version: str = ""
    passages: tuple[tuple[Passage, list[str]], ...] = ()
    """Each with its labels."""
    skipped: str | None = None
    warning: str | None = None
    forgets: bool = False
    """It holds tombstones. Nothing of the text that they name may stay in the cache."""


class Recorder:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def record(self, note: Note, stamp: str) -> Record:
        scope = self._layout.scope_of(note.path)
        kind = note.value("type").lower() or self._layout.kind_of(note.path)
        shared = _note_labels(note, scope, kind)
        title, source = note.title[:200], note.value("source") or None
        passages = [
            Passage(
                note.path,
                title,
                kind,
                s.heading,
                s.start_line,
                s.end_line,
                s.lead,
                nfc(s.text),
                note.date,
                None,
                source,
            )
            for s in note_spans(note)
        ]
        return Record(note.path, stamp, scope, note.version, tuple((p, shared) for p in passages), warning=note.warning)


def _note_labels(note: Note, scope: str, kind: str) -> list[str]:
    found = [labels.EVERY, label("kind", kind), *map(labels.scope_label, names_of(scope))]
    found += (label("folder", folder) for folder in _with_parents(note.path.rpartition("/")[0]))
    found += (label("tag", parent) for tag in note.tags for parent in _with_parents(tag))
    found += (label("name", name) for name in (stem_of(note.path), note.title, *note.aliases))
    found += (labels.property_label(name, text) for name, value in note.properties.items() for text in as_texts(value))
    return list(dict.fromkeys(found))


def _with_parents(nested: str) -> list[str]:
    return list(accumulate(nested.split("/")[:50], "{}/{}".format)) if nested else []
