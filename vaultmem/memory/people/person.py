"""One person, known by whatever id the caller uses, and the list of all whom a vault remembers."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Unpack

from vaultmem.base import kinds
from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.names import file_name
from vaultmem.entries.entry import Entry
from vaultmem.entries.handoff import asked_by, handoff_notes
from vaultmem.entries.store import EntryStore
from vaultmem.entries.tombstones import tombstones_path
from vaultmem.memory.forgetting import is_only_here, remove_asks, remove_forgotten_asks, write_tombstone
from vaultmem.memory.people.facts import Facts, stray_folder
from vaultmem.memory.people.messages import Messages, day_of
from vaultmem.notes.reader import Reader
from vaultmem.writing.change import Change, Receipt, WriteOptions
from vaultmem.writing.workspace import Workspace


class Person:
    """A person's facts and messages, and forgetting them all."""

    def __init__(self, workspace: Workspace, person: str) -> None:
        """The workspace has all of the caller's scopes: forgetting reaches hand-offs too."""
        self._workspace = workspace
        self._person = person

    @property
    def facts(self) -> Facts:
        return Facts(self._workspace, self._person)

    @property
    def messages(self) -> Messages:
        return Messages(self._workspace, self._person)

    def forget(self, **options: Unpack[WriteOptions]) -> Receipt:
        """Remove all that is kept of a person, for good, on every clone once it syncs."""
        workspace = self._workspace.with_all_handoffs()
        tree, store = workspace.tree, EntryStore.of_person(workspace, self._person)
        tombstones, is_theirs = tombstones_path(store.owner), asked_by(tree, self._person)
        with workspace.change("person forget", **options) as change:
            has_asked = any(any(map(is_theirs, known.asks)) for known in handoff_notes(tree))
            if not (tree.root / store.owner).is_dir() and not has_asked:
                raise NotFound(f"nothing is kept of {self._person!r} on this clone.", "Check the id, and sync first.")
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


@dataclass(frozen=True)
class PersonSummary:
    person: str
    last_message: str | None
    """The day of their newest message."""
    path: str = ""
    """Their folder."""


@dataclass(frozen=True)
class PersonList:
    people: tuple[PersonSummary, ...]


def list_people(workspace: Workspace) -> PersonList:
    """Everyone within the scopes of whom more is kept than a tombstone."""
    people = []
    for folder, paths in _notes_by_person(workspace).items():
        days = [
            day_of(path) or _changed_on(workspace, path)
            for path in paths
            if workspace.layout.kind_of(path) == kinds.MESSAGE
        ]
        people.append(PersonSummary(_id_of(workspace, folder, paths), max(days, default=None), folder))
    return PersonList(tuple(sorted(people, key=lambda summary: summary.person)))


def _changed_on(workspace: Workspace, path: str) -> str:
    """For a file of messages that someone has named with no date."""
    changed = datetime.fromtimestamp((workspace.tree.root / path).lstat().st_mtime, UTC)
    return f"{workspace.clock.local(changed):%Y-%m-%d}"


def _notes_by_person(workspace: Workspace) -> dict[str, list[str]]:
    layout, notes = workspace.layout, defaultdict(list)
    for path in workspace.tree.notes([layout.folders.people]):
        if (folder := layout.owner_of(path)) and layout.kind_of(path) not in (
            kinds.TOMBSTONE,
            kinds.DISTILLED,
            kinds.MERGE,
        ):
            notes[folder].append(path)
    return notes


def _id_of(workspace: Workspace, folder: str, paths: list[str]) -> str:
    """An id that is not its folder's name stands in the frontmatter."""
    name = folder.rpartition("/")[2]
    if file_name(name) == name:
        return name
    named = (note.properties.get("person") for note in Reader(workspace.tree).each(paths))
    return next((id for id in named if isinstance(id, str) and folder in workspace.tree.possible_folders_of(id)), name)
