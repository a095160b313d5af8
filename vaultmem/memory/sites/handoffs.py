"""Questions that a site's pages do not answer, kept for a person."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Unpack

from vaultmem.base.clock import stamp
from vaultmem.base.errors import InvalidInput, NotFound
from vaultmem.base.names import file_name, nfc
from vaultmem.base.scopes import site_scope
from vaultmem.memory.desk import Desk
from vaultmem.memory.ledger import Ledger, required
from vaultmem.memory.likeness import says_the_same, share_in, wording_id
from vaultmem.notes.entries.entry import Entry, new_id, render
from vaultmem.notes.entries.tombstones import Forgotten, tombstones_path
from vaultmem.notes.handoff import ANSWER, ASKED, NEAREST, HandoffNote
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.reader import Reader
from vaultmem.notes.verbatim import as_text
from vaultmem.notes.writing.change import Change, Receipt, WriteOptions
from vaultmem.notes.writing.frontmatter import frontmatter, with_property

ForgottenOf = Callable[[str], Forgotten]
"""A person's tombstones, which hold no text. So they are read whatever the caller's scopes."""

_HINT = "%% Write the answer here. Tick `published` to have it given to later askers. %%"


@dataclass(frozen=True)
class Asker:
    person: str | None
    conversation: str | None
    time: str | None


@dataclass(frozen=True)
class Handoff:
    name: str
    path: str
    site: str
    question: str
    askers: tuple[Asker, ...]
    answer: str | None
    published: bool


@dataclass(frozen=True)
class HandoffList:
    handoffs: tuple[Handoff, ...]


def handoff_notes(desk: Desk, folder: str | None = None, mentioning: str = "") -> Iterator[HandoffNote]:
    paths = desk.tree.notes([folder or desk.layout.folders.handoffs]) if desk.layout.initialised else []
    for note in Reader(desk.tree).each((path for path in paths if desk.layout.kind_of(path) == "handoff"), mentioning):
        yield HandoffNote(note, desk.layout)


def hand_off(desk: Desk, change: Change, site: str, ask: Entry, nearest: Sequence[str]) -> tuple[str | None, str]:
    """The note's path, and whether the ask was `new`, a `repeat`, or `stored` before. A forgotten one has no note."""
    folder = f"{desk.layout.folders.handoffs}/{file_name(site)}"
    if ask.id in Forgotten.read(desk.tree, folder).ids:
        return None, "stored"
    # Reading a note's entries is slow, so first pass over those that share few of the question's words.
    notes = [
        known
        for known in handoff_notes(desk, folder)
        if ask.id in known.note.text or share_in(ask.text, known.note.text) >= 0.5
    ]
    for known in notes:
        if any(entry.id == ask.id for entry in known.asks):
            return known.note.path, "stored"
    for known in notes:
        if known.is_open and says_the_same(ask.text, known.question) and change.read(known.note.path):
            at = known.file.blocks.index(next(block for block in known.file.blocks if block.entry == known.asks[-1]))
            raw = known.file.blocks[at].raw
            known.file.blocks[at] = known.file.blocks[at]._replace(raw=raw.rstrip("\n") + "\n" + render(ask) + "\n")
            change.put(known.note.path, known.file.encode())
            return known.note.path, "repeat"
    # The name says nothing of the question, which may be personal, and would outlive forgetting in a link.
    name, taken = wording_id(folder, ask.text), {stem_of(path) for path in desk.tree.notes([folder])}
    while f"question-{name[:8]}" in taken:
        name = new_id(name)
    path = f"{folder}/question-{name[:8]}.md"
    about = {"type": "handoff", "site": None if site == file_name(site) else site, "date": (ask.time or "")[:10]}
    pages = "".join(f"- [[{page[:-3]}]]\n" for page in nearest) or "None.\n"
    text = (
        f"{frontmatter({**about, 'published': False})}{ASKED}\n{render(ask)}\n{NEAREST}\n{pages}\n{ANSWER}\n{_HINT}\n"
    )
    change.put(path, text.encode(errors="replace"))
    return path, "new"


def scrub(desk: Desk, change: Change, is_gone: Callable[[Entry], bool], mentioning: str = "") -> list[str]:
    """Remove asks. A note that has none left goes too, unless its answer is published."""
    touched = []
    for known in list(handoff_notes(desk, mentioning=mentioning)):
        if gone := [entry.id for entry in known.asks if is_gone(entry)]:
            path = known.note.path
            change.read(path)
            known.file.remove(gone)
            if len(gone) < len(known.asks) or known.is_published:
                change.put(path, known.file.encode())
                if len(gone) == len(known.asks) and not known.note.value("question"):
                    change.warnings.append(
                        f"the published answer in {path} stays. Give it a `question` property, so that it is found."
                    )
            else:
                change.delete(path)
            # This tombstone is what makes every clone erase the text from its index and vectors.
            site = "/".join(path.split("/")[: desk.layout.folders.handoffs.count("/") + 2])
            tombstone = Entry(new_id(), "", stamp(desk.clock.now()), fields={"forgets": gone})
            Ledger(desk, site).append(change, tombstones_path(site), [tombstone])
            touched.append(path)
    return touched


def asked_by(person: str) -> Callable[[Entry], bool]:
    return lambda entry: nfc(entry.field_text("person") or "") == nfc(person)


def is_forgotten(desk: Desk, forgotten_of: ForgottenOf) -> Callable[[Entry], bool]:
    def check(entry: Entry) -> bool:
        person = entry.field_text("person")
        of_site = Forgotten.read(desk.tree, entry.path.rpartition("/")[0])
        return entry.id in of_site.ids or bool(person and forgotten_of(person).covers(entry))

    return check


class Handoffs:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def list(self, site: str | None = None, all: bool = False) -> HandoffList:
        """The questions that wait for a person's answer, oldest first. With `all`, the answered ones too."""
        if site:
            self._desk.tree.scopes.only(site_scope(site))
        notes = handoff_notes(self._desk, f"{self._desk.layout.folders.handoffs}/{file_name(site)}" if site else None)
        found = (self._described(known) for known in notes if all or known.is_open)
        return HandoffList(tuple(sorted(found, key=lambda handoff: [asker.time or "" for asker in handoff.askers])))

    def answer(self, name: str, text: str, publish: bool = False, **options: Unpack[WriteOptions]) -> Receipt:
        """Answer a hand-off. With `publish`, the answer, and nothing else of the note, is given to later askers."""
        with self._desk.writer.change(**options) as change:
            path = self._path_of(name, self._desk.tree.notes([self._desk.layout.folders.handoffs]))
            known = HandoffNote(Note(path, change.read(path) or b""), self._desk.layout)
            end, written = len(known.note.text), as_text(change.mask(required(text, "answer"))) + "\n"
            start, stop = known.answer_span or (end, end)
            before = "" if known.note.text[:start].endswith("\n") else "\n"
            written = before + ("" if known.answer_span else f"\n{ANSWER}\n") + written + ("\n" if stop < end else "")
            answered = Note(path, known.note.source.spliced((start, stop, written)).encode())
            if not change.is_retry(f"answer {path}"):
                change.put(path, with_property(answered, "published", publish))
        return change.receipt(path)

    def _path_of(self, name: str, paths: Iterable[str]) -> str:
        ending = f"/{name.removesuffix('.md')}.md"
        found = [path for path in paths if f"/{path}".endswith(ending) and self._desk.layout.kind_of(path) == "handoff"]
        if not found:
            raise NotFound(f"there is no hand-off {name!r}. `vaultmem handoff list` gives their names.")
        if found[1:]:
            raise InvalidInput(f"{name!r} can mean {', '.join(found)}. Give the whole path.")
        return found[0]

    def _described(self, known: HandoffNote) -> Handoff:
        path = known.note.path
        askers = tuple(Asker(ask.field_text("person"), ask.field_text("conversation"), ask.time) for ask in known.asks)
        site = known.note.value("site") or self._desk.layout.scope_of(path).partition(":")[2]
        return Handoff(stem_of(path), path, site, known.question, askers, known.answer or None, known.is_published)
