"""A hand-off note: who asked what, the nearest pages or the conversation, and last a person's answer."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property

from vaultmem.base import kinds
from vaultmem.base.layout import Layout, below
from vaultmem.base.names import nfc
from vaultmem.entries.entry import Entry, render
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
USER, ASSISTANT, STAFF = "user", "assistant", "staff"
"""The roles in a conversation: the customer, the bot, and a person who works there."""
OUTGOING = "outgoing"
"""A field of a transcript's line that was first written here, and must still reach the conversation."""
ANSWERS = "answers"
"""A field of the message that brings a question's answer: the time of the ask, which a merge of people keeps."""
TYPING_SECONDS = 30.0
"""An editor saves half an answer. So one typed by hand is sent only once its note has rested this long."""
CONVERSATION_HINT = "%% What you write here is sent. To give the conversation back to the bot, set `status: closed`. %%"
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


def role_of(line: Entry) -> str:
    return line.field_text("role") or ""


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

    def with_entries(self, entries: Iterable[Entry]) -> "HandoffNote":
        """The same, with those that it lacks right below its last entry."""
        held = {entry.id for entry in self.asks}
        added = "".join(render(entry, of_customer=True) for entry in entries if entry.id not in held)
        if not added:
            return self
        file = EntryFile(self.note.path, self.note.source, self._layout)
        at = max(at for at, block in enumerate(file.blocks) if block.entry == self.asks[-1])
        file.blocks[at] = file.blocks[at]._replace(raw=file.blocks[at].raw.rstrip("\n") + f"\n{added}\n")
        return self.saved_as(file.encode())

    def without_entries(self, ids: Iterable[str]) -> "HandoffNote":
        """The reverse of `with_entries`."""
        file = EntryFile(self.note.path, self.note.source, self._layout)
        file.remove(ids)
        text = re.sub(r"(?<=[^\n])\n(?=## )", "\n\n", "".join(block.raw for block in file.blocks))
        return self.saved_as(text.encode())

    def saved_as(self, data: bytes) -> "HandoffNote":
        return HandoffNote(Note(self.note.path, data), self._layout)

    @property
    def question(self) -> str:
        return self.note.value("question") or (self.asks[0].text if self.asks else "")

    @property
    def transcript(self) -> list[Entry]:
        """The messages of a conversation that was handed over. A plain hand-off has none."""
        return [entry for entry in self.asks if entry.field_text("role")]

    @property
    def since_handed_over(self) -> list[Entry]:
        """The transcript, from the message that it was handed over for."""
        ids = [line.id for line in self.transcript]
        first = message_id_of(self.asks[0].id) if ids else ""
        return self.transcript[ids.index(first) if first in ids else 0 :]

    @property
    def outgoing(self) -> list[Entry]:
        return [line for line in self.transcript if line.fields.get(OUTGOING)]

    @property
    def latest_answer(self) -> str:
        """In a conversation, the last of staff's messages."""
        return self.answer or next((line.text for line in reversed(self.outgoing) if role_of(line) == STAFF), "")

    @property
    def conversations(self) -> dict[tuple[str, str], Entry]:
        """For each person and conversation that `reply` keeps, its first ask."""
        asks = self.questions if self.transcript else [ask for ask in self.asks if message_id_of(ask.id) != ask.id]
        first: dict[tuple[str, str], Entry] = {}
        for ask in asks:
            if (person := ask.field_text("person")) and (conversation := ask.field_text("conversation")):
                first.setdefault((person, conversation), ask)
        return first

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
        """Whether it is still with staff. An answer ends a question, and a conversation only if that has no status."""
        is_closed = policy.status_of(self.note) in (Status.DONE, Status.RETIRED)
        goes_on = bool(self.transcript and self.note.value("status"))
        return bool(self.asks) and not is_closed and (goes_on or not self.answer)

    def is_paused(self, policy: Policy) -> bool:
        """Whether the bot is silent in its conversation. It is not once the bot has had the last word here."""
        return bool(self.transcript) and self.is_open(policy) and role_of(self.transcript[-1]) != ASSISTANT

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
