"""One person, known by whatever id the caller uses."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Unpack

from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.layout import MESSAGES
from vaultmem.memory.desk import Desk
from vaultmem.memory.forgetting import bury
from vaultmem.memory.ledger import Ledger, ledgers_in
from vaultmem.memory.people.facts import Facts
from vaultmem.memory.people.messages import Messages
from vaultmem.memory.sites.handoffs import asked_by, handoff_notes, scrub
from vaultmem.notes.entries.entry import Entry
from vaultmem.notes.entries.tombstones import tombstones_path
from vaultmem.notes.reader import Reader
from vaultmem.notes.writing.change import Receipt, WriteOptions


class Person:
    def __init__(self, desk: Desk, person: str) -> None:
        """The desk has all of the caller's scopes: forgetting reaches hand-offs too."""
        self._desk = desk
        self._person = person
        self.facts = Facts(desk, person)
        self.messages = Messages(desk, person)

    def forget(self, **options: Unpack[WriteOptions]) -> Receipt:
        """Remove all that is kept of a person, for good, on every clone once it syncs."""
        desk, ledger = self._desk, Ledger.of_person(self._desk, self._person)
        tombstones, root = tombstones_path(ledger.owner), desk.tree.root
        with desk.writer.change("person forget", **options) as change:
            has_asked = any(any(map(asked_by(self._person), known.asks)) for known in handoff_notes(desk))
            if not (root / ledger.owner).is_dir() and not has_asked:
                raise NotFound(f"nothing is kept of {self._person!r} on this clone. Check the id, and sync first.")
            entries, is_retry = list(_readable(ledger)), ledger.stored_before(change)
            if not is_retry:
                # A derived fact's id is a hash of its words, and `everything` covers it without.
                bury(desk, ledger, change, {e.id for e in entries if not e.fields.get("derived")}, [], everything=True)
            if not is_retry or not entries:  # A late retry must not remove what they have said since.
                change.erase(ledger.owner, keep=tombstones)
                scrub(desk, change, asked_by(self._person))
            if not desk.tree.scopes.allows("sites"):
                change.warnings.append("their questions in hand-offs outside your scopes go at the next sync.")
        return change.receipt(tombstones)


def _readable(ledger: Ledger) -> Iterator[Entry]:
    for path in ledger.paths():
        with suppress(UnreadableNote):
            yield from ledger.read(path).entries


def known_people(desk: Desk) -> list[str]:
    """The id of each person who has messages. It stands in the frontmatter if it is not the folder's name."""
    firsts = (paths[0] for ledger in ledgers_in(desk, desk.layout.folders.people) if (paths := ledger.paths(MESSAGES)))
    ids = []
    for note in Reader(desk.tree).each(firsts):
        named = note.properties.get("person")
        ids.append(named if isinstance(named, str) else (desk.layout.owner_of(note.path) or "").rpartition("/")[2])
    return ids
