"""The entries of one operator or person: reading that obeys tombstones, and writing that is done once."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from vaultmem.base.clock import stamp
from vaultmem.base.errors import InvalidInput, NotFound, UnreadableNote
from vaultmem.base.names import file_name
from vaultmem.base.scopes import TEAM
from vaultmem.memory.desk import Desk
from vaultmem.notes.entries.entry import Entry, new_id
from vaultmem.notes.entries.file import EntryFile
from vaultmem.notes.entries.tombstones import Forgotten, tombstones_path
from vaultmem.notes.writing.change import Change

Item = TypeVar("Item")


@dataclass(frozen=True)
class EntryList:
    entries: tuple[Entry, ...]
    warnings: tuple[str, ...] = ()


def required(text: str, what: str) -> str:
    if not text.strip():
        raise InvalidInput(f"the {what} is empty. Give some text.")
    return text


def last_of(entries: list[Item], last: int | None) -> list[Item]:
    if last is not None and last < 0:
        raise InvalidInput(f"--last must not be negative, as {last} is. Give how many entries you want.")
    return entries if last is None else entries[max(len(entries) - last, 0) :]


class Ledger:
    """Make one for each operation: it remembers the tombstones that it first saw."""

    def __init__(self, desk: Desk, owner: str, names: dict[str, str] | None = None) -> None:
        """`names` are the real names behind the folder and the file, for a new file's frontmatter."""
        self._desk = desk
        self.owner = owner
        self._names = names or {}

    @classmethod
    def of_operator(cls, desk: Desk) -> "Ledger":
        desk.tree.scopes.only(TEAM)
        return cls(desk, desk.own_folder, {"operator": desk.operator})

    @classmethod
    def of_person(cls, desk: Desk, person: str) -> "Ledger":
        return cls(desk, f"{desk.layout.folders.people}/{file_name(person)}", {"person": person})

    @classmethod
    def existing(cls, desk: Desk, operator: str | None) -> "Ledger":
        """Another operator's, to read, or else your own. Raises NotFound, since a slip would look like silence."""
        own = cls.of_operator(desk)
        if not operator or operator == desk.operator:
            return own
        known = {ledger.owner.rpartition("/")[2]: ledger for ledger in operator_ledgers(desk)}
        if (folder := operator if operator in known else file_name(operator)) not in known:
            raise NotFound(f"no operator {operator!r} has written here. There are: {', '.join(known) or 'none'}.")
        return known[folder]

    @cached_property
    def forgotten(self) -> Forgotten:
        return Forgotten.read(self._desk.tree, self.owner)

    def paths(self, under: str = "") -> list[str]:
        """The files of entries at or under a name in the owner's folder."""
        layout = self._desk.layout
        found = self._desk.tree.notes([f"{self.owner}/{under}".rstrip("/")])
        return [path for path in found if layout.holds_entries(path) and layout.kind_of(path) != "tombstone"]

    def read(self, path: str) -> EntryFile:
        data = b""
        try:
            with suppress(NotFound):
                data = b"" if self._desk.tree.ignored(path) else self._desk.tree.read(path)
            return self._parsed(path, data)
        except UnreadableNote as error:
            raise UnreadableNote(f"{path}: {error}") from error

    def _parsed(self, path: str, data: bytes) -> EntryFile:
        file = EntryFile(path, data, self._desk.layout)
        self.forgotten.purge(file)
        return file

    def in_time_order(self, paths: Iterable[str]) -> list[Entry]:
        """One typed by hand follows the entry above it. One that two machines both stored is given once."""
        timed: dict[tuple[str, str], tuple[float, Entry]] = {}
        for path in paths:
            moment = self._desk.clock.read((path.rpartition("/")[2].removesuffix(".md") + "-01")[:10])
            for entry in self.read(path).entries:
                moment = self._desk.clock.read(entry.time) or moment
                timed.setdefault((entry.id, entry.text), (moment.timestamp() if moment else 0.0, entry))
        return [entry for _, entry in sorted(timed.values(), key=lambda pair: pair[0])]

    def holding(self, token: str, under: str = "") -> Iterator[str]:
        """The files whose bytes hold an id, which saves parsing the others."""
        for path in reversed(self.paths(under)):
            with suppress(NotFound, UnreadableNote):
                data = self._desk.tree.read(path)
                if token.encode(errors="replace") in data or b"\0" in data[:4]:
                    yield path

    def id_for(self, change: Change) -> str:
        return new_id(self.owner, self._desk.operator, change.request_id) if change.request_id else new_id()

    def stored_before(self, change: Change, *under: str) -> str | None:
        """Where an earlier try of this request left its entry, or that entry's tombstone."""
        if not change.request_id:
            return None
        id = self.id_for(change)
        paths = (path for name in under for path in self.holding(id, name))
        path = tombstones_path(self.owner) if id in self.forgotten.ids | self.forgotten.requests else next(paths, None)
        if path:
            change.read(path)
            change.note_retry()
        return path

    def entry(
        self,
        id: str,
        text: str,
        *,
        key: str | None = None,
        replaces: Iterable[str] = (),
        time: datetime | None = None,
        **fields: Any,
    ) -> Entry:
        desk = self._desk
        fields = {
            name: value
            for name, value in (fields | {"after": sorted(self.forgotten.wipes) or None}).items()
            if value is not None
        }
        # What is known of a person holds in every project: an allergy must not be filtered away.
        project = desk.project if self.owner == desk.own_folder else None
        return Entry(id, text, stamp(time or desk.clock.now()), desk.operator, key, project, tuple(replaces), fields)

    def edit(self, change: Change, path: str, **names: str) -> EntryFile:
        """A file to change and then `save`. A name that is not its own file name is kept in the frontmatter."""
        self._desk.check_initialised()
        change.guard.check(path)
        data = change.read(path)
        hidden = {role: name for role, name in (self._names | names).items() if file_name(name) != name}
        if data is None and hidden and path != tombstones_path(self.owner):
            from vaultmem.notes.writing.frontmatter import frontmatter

            data = frontmatter(hidden).encode(errors="replace")
        return self._parsed(path, data or b"")

    def save(self, change: Change, file: EntryFile) -> None:
        if file.entries or file.kind == "hot":
            change.put(file.path, file.encode())
        elif change.read(file.path) is not None:
            change.delete(file.path)

    def append(self, change: Change, path: str, entries: Iterable[Entry], **names: str) -> None:
        file = self.edit(change, path, **names)
        held = {(entry.id, entry.text) for entry in file.entries}
        for entry in entries:
            if (entry.id, entry.text) not in held:
                file.add(entry)
        self.save(change, file)


def ledgers_in(desk: Desk, folder: str) -> list[Ledger]:
    owners = dict.fromkeys(map(desk.layout.owner_of, desk.tree.notes([folder])))
    return [Ledger(desk, owner) for owner in owners if owner]


def operator_ledgers(desk: Desk) -> list[Ledger]:
    return ledgers_in(desk, desk.layout.folders.operators)
