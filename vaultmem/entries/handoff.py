"""A hand-off note: who asked what, the nearest pages or the conversation, and last a person's answer."""

import copy
import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property

from vaultmem.base import kinds
from vaultmem.base.layout import Layout, below
from vaultmem.base.names import nfc
from vaultmem.entries.entry import Entry
from vaultmem.entries.file import EntryFile
from vaultmem.notes.note import Note
from vaultmem.notes.policy import Policy
from vaultmem.notes.reader import Reader
from vaultmem.notes.statuses import Status
from vaultmem.notes.text import from_text, without_comments
from vaultmem.notes.tree import Tree

ASKED, NEAREST, CONVERSATION, ANSWER = "## Asked", "## Nearest pages", "## Conversation", "## Answer"

ANSWERED_BY = "answered_by"
"""A property: the published answer to a like question, of which this note's is a copy."""
_ANSWER = re.compile(
    r"^(#{1,6}) +answer:?[ \t]*$\n?(.*?)(?=^(?!\1#)#{1,6} |^- [^\n]*<!-- \{|\Z)",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
_NEAREST = re.compile(rf"^{NEAREST}\n((?:- \[\[.*\n)*)", re.MULTILINE)


def ask_id_of(message_id: str) -> str:
    """The id of the ask that quotes a person's message. A tombstone of the message covers it too."""
    return f"{message_id}-q"


def message_id_of(ask_id: str) -> str:
    return ask_id.removesuffix("-q")


def quoted_messages(ask: Entry) -> set[str]:
    """The ids of the messages whose words an entry of a hand-off may hold."""
    return {message_id_of(ask.id), *ask.field_list("quotes")}


def asker_of(ask: Entry) -> str:
    """The person, or else the conversation. Empty for someone whom no answer can be sent to."""
    return nfc(ask.field_text("person") or ask.field_text("conversation") or "")


def asked_by(tree: Tree, *people: str) -> Callable[[Entry], bool]:
    """Tells the asks of these people, also those under an id that was merged into theirs."""
    folder_of = cache(tree.person_folder)
    folders = set(map(folder_of, people))
    return lambda ask: bool(person := ask.field_text("person")) and folder_of(person or "") in folders


class HandoffNote:
    """A note, read as a hand-off."""

    def __init__(self, note: Note, layout: Layout) -> None:
        self.note = note
        self._layout = layout
        found = _ANSWER.search(note.text, note.body_start)
        self.answer_span = found.span(2) if found else None
        self.answer = from_text(without_comments(found[2])) if found else ""
        """With its subheadings, but no later section or comment: what a person notes for the team is not passed on."""

    @cached_property
    def file(self) -> EntryFile:
        return EntryFile(self.note.path, self.note.source, self._layout)

    @cached_property
    def asks(self) -> list[Entry]:
        """All its entries: one for each time that the question was asked, and a hand-over's transcript."""
        return [entry for entry in self.file.entries if entry.time]

    def part_of(self, is_theirs: Callable[[Entry], bool]) -> "HandoffNote | None":
        """The hand-off with only some people's asks, for reading. None if none of them asked."""
        part = copy.copy(self)
        part.asks = list(filter(is_theirs, self.asks))
        part.answer = self.answer if self.is_for_all_askers else ""
        return part if part.asks else None

    @property
    def askers(self) -> list[str]:
        """There are several only in a note that was stored when like questions still shared one."""
        return list(dict.fromkeys(map(asker_of, self.questions)))

    @property
    def is_for_all_askers(self) -> bool:
        """Whether its answer may go to each who asked."""
        return len(self.askers) < 2 or self.is_published or bool(self.note.value(ANSWERED_BY))

    def with_answer(self, answer: str) -> Note:
        """The note with this text in place of its answer. One with no section for that gets one at its end."""
        note = self.note
        start, end = self.answer_span or (len(note.text), len(note.text))
        before = "" if note.text[:start].endswith("\n") else "\n"
        heading = "" if self.answer_span else f"\n{ANSWER}\n"
        after = "\n" if end < len(note.text) else ""
        return Note(note.path, note.source.spliced((start, end, f"{before}{heading}{answer}\n{after}")).encode())

    @property
    def question(self) -> str:
        return self.note.value("question") or (self.asks[0].text if self.asks else "")

    @property
    def transcript(self) -> list[Entry]:
        """The messages of a conversation that was handed over. A plain hand-off has none."""
        return [entry for entry in self.asks if entry.field_text("role")]

    @property
    def questions(self) -> list[Entry]:
        """One entry for each asker."""
        return self.asks[:1] if self.transcript else self.asks

    @property
    def site_folder(self) -> str:
        return below(self.note.path, self._layout.folders.handoffs)[0]

    @property
    def site(self) -> str:
        return self.note.value("site") or self._layout.scope_of(self.note.path).partition(":")[2]

    @property
    def nearest(self) -> list[str]:
        """The paths of the pages that came nearest to answering."""
        found = _NEAREST.search(self.note.text)
        return [f"{page}.md" for page in re.findall(r"\[\[([^\]|#]+)", found[1])] if found else []

    def is_open(self, policy: Policy) -> bool:
        """Whether it still waits for a person."""
        is_closed = policy.status_of(self.note) in (Status.DONE, Status.RETIRED)
        return bool(self.asks) and not self.answer and not is_closed

    @property
    def is_published(self) -> bool:
        return bool(self.answer) and self.note.value("published").lower() in ("true", "yes")

    @property
    def answer_lines(self) -> tuple[int, int]:
        """The numbers of the answer's first and last line."""
        start, end = self.answer_span or (0, 0)
        written = self.note.text[start:end]
        first = self.note.text.count("\n", 0, end - len(written.lstrip())) + 1
        return first, first + written.strip().count("\n")


def handoff_notes(tree: Tree, folder: str | None = None, mentioning: str = "") -> Iterator[HandoffNote]:
    """The hand-offs of every site, or those in one folder."""
    layout = tree.layout
    paths = [path for path in tree.notes([folder or layout.folders.handoffs]) if layout.kind_of(path) == kinds.HANDOFF]
    return (HandoffNote(note, layout) for note in Reader(tree).each(paths, mentioning))
