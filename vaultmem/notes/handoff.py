"""A hand-off note: who asked what, the nearest pages, and last a person's answer."""

import re
from functools import cached_property

from vaultmem.base.layout import Layout
from vaultmem.notes.entries.entry import Entry
from vaultmem.notes.entries.file import EntryFile
from vaultmem.notes.note import Note
from vaultmem.notes.verbatim import from_text

ASKED, NEAREST, ANSWER = "## Asked", "## Nearest pages", "## Answer"

_ANSWER = re.compile(
    r"^#{1,6} +answer:?[ \t]*$\n?(.*?)(?=^#{1,6} |^- [^\n]*<!-- \{|\Z)", re.IGNORECASE | re.MULTILINE | re.DOTALL
)
_COMMENT = re.compile(r"(?<![\\%])%%.*?(?:%%|\Z)|(?<!\\)<!--.*?(?:-->|\Z)", re.DOTALL)


class HandoffNote:
    def __init__(self, note: Note, layout: Layout) -> None:
        self.note = note
        self._layout = layout
        found = _ANSWER.search(note.text, note.body_start)
        self.answer_span = found.span(1) if found else None
        self.answer = from_text(_COMMENT.sub("", found[1])) if found else ""
        """Up to the next heading, and without comments: what a person notes for the team is not passed on."""

    @cached_property
    def file(self) -> EntryFile:
        return EntryFile(self.note.path, self.note.source.encode(), self._layout)

    @cached_property
    def asks(self) -> list[Entry]:
        return [entry for entry in self.file.entries if entry.time]

    @property
    def question(self) -> str:
        return self.note.value("question") or (self.asks[0].text if self.asks else "")

    @property
    def is_open(self) -> bool:
        return bool(self.asks) and not self.answer and self.note.value("status").lower() not in ("closed", "done")

    @property
    def is_published(self) -> bool:
        return bool(self.answer) and self.note.value("published").lower() in ("true", "yes")

    @property
    def answer_lines(self) -> tuple[int, int]:
        start, end = self.answer_span or (0, 0)
        written = self.note.text[start:end]
        first = self.note.text.count("\n", 0, end - len(written.lstrip())) + 1
        return first, first + written.strip().count("\n")
