"""One person, known by whatever id the caller uses."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Unpack

from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.entries.entry import Entry
from vaultmem.entries.handoff import asked_by, handoff_notes
from vaultmem.entries.store import EntryStore
from vaultmem.entries.tombstones import tombstones_path
from vaultmem.memory.forgetting import is_only_here, remove_asks, write_tombstone
from vaultmem.memory.forgotten_asks import remove_forgotten_asks
from vaultmem.memory.people.facts import Facts, stray_folder
from vaultmem.memory.people.messages import Messages
from vaultmem.writing.change import Change, Receipt, WriteOptions
from vaultmem.writing.workspace import Workspace


class Person:
    """A person's facts and messages, and forgetting them all."""

    def __init__(self, workspace: Workspace, person: str) -> None:
        """The workspace has all of the caller's scopes: forgetting reaches hand-offs too."""
        self._workspace = workspace
        self._person = person
        self.facts = Facts(workspace, person)
        self.messages = Messages(workspace, person)

    def forget(self, **options: Unpack[WriteOptions]) -> Receipt:
        """Remove all that is kept of a person, for good, on every clone once it syncs."""
        workspace = self._workspace.with_all_handoffs()
        tree, store = workspace.tree, EntryStore.of_person(workspace, self._person)
        tombstones, is_theirs = tombstones_path(store.owner), asked_by(tree, self._person)
        with workspace.change("person forget", **options) as change:
            has_asked = any(any(map(is_theirs, known.asks)) for known in handoff_notes(tree))
            if not (tree.root / store.owner).is_dir() and not has_asked:
                raise NotFound(f"nothing is kept of {self._person!r} on this clone. Check the id, and sync first.")
            if stray := stray_folder(tree, self._person):
                _empty(workspace, change, EntryStore(workspace, stray))
            if _empty(workspace, change, store):
                remove_asks(workspace, change, is_theirs)
            opaque, named = tree.possible_folders_of(self._person)
            if store.owner == named and is_only_here(workspace, named):  # Its name would keep their id.
                tombstones = tombstones_path(opaque)
                change.rename(tombstones_path(named), tombstones)
        if tree.scopes.names:
            remove_forgotten_asks(workspace.with_every_scope())
        return change.receipt(tombstones)


def _empty(workspace: Workspace, change: Change, store: EntryStore) -> bool:
    """Leave only a tombstone in a folder. False for a late retry, which must not remove what they have said since."""
    entries, is_retry = list(_readable(store)), store.earlier_try(change)
    if not is_retry:
        # A derived fact's id is a hash of its words, and `everything` covers it without.
        ids = {entry.id for entry in entries if not entry.fields.get("derived")}
        write_tombstone(workspace, store, change, ids, [], everything=True)
    if is_retry and entries:
        return False
    change.erase(store.owner, keep=tombstones_path(store.owner))
    return True


def _readable(store: EntryStore) -> Iterator[Entry]:
    for path in store.paths():
        with suppress(UnreadableNote):
            yield from store.read(path).entries
