"""The entries of one operator or person: reading that obeys tombstones, and writing that is masked and done once."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from vaultmem.base import kinds
from vaultmem.base.clock import stamp
from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.names import file_name
from vaultmem.base.scopes import TEAM
from vaultmem.entries.entry import Entry, new_id, render
from vaultmem.entries.file import EntryFile, appended
from vaultmem.entries.retractions import REWOUND, retractions
from vaultmem.entries.tombstones import Tombstones, tombstones_path
from vaultmem.notes.text import Source
from vaultmem.writing.change import Change
from vaultmem.writing.workspace import Workspace

_FREE_TEXT_FIELDS = ("source", "task")
_NAMELESS = (kinds.TOMBSTONE, kinds.MERGE)
"""These files outlast all else in a folder, so they name nobody."""

PART_BYTES = 128_000
"""A month's log, or a day's messages or turns, goes on in a further file at this size."""
_PART_NUMBER = re.compile(r" (\d{1,9})\Z")


@dataclass(frozen=True)
class EntryList:
    """The entries that a command shows, with any warnings about them."""

    entries: tuple[Entry, ...]
    warnings: tuple[str, ...] = ()


class EntryStore:
    """The files of entries in one owner's folder. Make one for each operation: it reads the tombstones only once."""

    def __init__(self, workspace: Workspace, owner: str, names: dict[str, str] | None = None, via: str = "") -> None:
        """`names` are the real names behind the folder, for a new file's frontmatter.

        `via` is the folder of a merged id that led here. New entries name it, so that they go back with an undo.
        """
        self._via = via.rpartition("/")[2]
        self._workspace = workspace
        self.owner = owner
        self._names = names or {}
        self._read_ahead: dict[str, list[Entry]] = {}

    @classmethod
    def of_operator(cls, workspace: Workspace) -> Self:
        workspace.tree.scopes.only(TEAM)
        return cls(workspace, workspace.own_folder, {"operator": workspace.operator})

    @classmethod
    def of_person(cls, workspace: Workspace, person: str) -> Self:
        folder, own = workspace.tree.person_folder(person), workspace.tree.own_folder_of(person)
        return cls(workspace, folder, {"person": person}) if folder == own else cls(workspace, folder, via=own)

    @classmethod
    def all_in(cls, workspace: Workspace, folder: str) -> list[Self]:
        """One for each owner in the operators' or the people's folder."""
        owners = dict.fromkeys(map(workspace.layout.owner_of, workspace.tree.notes([folder])))
        return [cls(workspace, owner) for owner in owners if owner]

    @classmethod
    def of_all_operators(cls, workspace: Workspace) -> list[Self]:
        return cls.all_in(workspace, workspace.layout.folders.operators)

    @classmethod
    def of_named_operator(cls, workspace: Workspace, operator: str | None) -> Self:
        """Another operator's, to read, or else your own. Raises NotFound, since a typo would look like silence."""
        own = cls.of_operator(workspace)
        if not operator or operator == workspace.operator:
            return own
        known = {store.owner.rpartition("/")[2]: store for store in cls.of_all_operators(workspace)}
        folder = operator if operator in known else file_name(operator)
        if folder not in known:
            raise NotFound(f"no operator {operator!r} has written here. There are: {', '.join(known) or 'none'}.")
        return known[folder]

    @cached_property
    def tombstones(self) -> Tombstones:
        return Tombstones.read(self._workspace.tree, self.owner)

    def paths(self, under: str = "") -> list[str]:
        """The files of entries at or under a name in the owner's folder."""
        layout = self._workspace.layout
        found = in_written_order(self._workspace.tree.notes([f"{self.owner}/{under}".rstrip("/")]))
        return [path for path in found if layout.holds_entries(path) and layout.kind_of(path) not in _NAMELESS]

    def read(self, path: str) -> EntryFile:
        """A file without what is forgotten. One that is not there is empty. Raises UnreadableNote."""
        tree, data = self._workspace.tree, b""
        try:
            with suppress(NotFound):
                data = b"" if tree.ignored(path) else tree.read(path)
            return self._parsed(path, data)
        except UnreadableNote as error:
            raise UnreadableNote(f"{path}: {error.problem}", error.cure) from error

    def look_at(self, path: str) -> list[Entry]:
        """A file's entries. The next `in_time_order` takes these, and does not parse the file again."""
        self._read_ahead[path] = self.read(path).entries
        return self._read_ahead[path]

    def in_time_order(self, paths: Iterable[str]) -> list[Entry]:
        """The entries of these files, oldest first.

        One typed by hand follows the entry above it. One that two machines both stored is given once.
        """
        clock = self._workspace.clock
        timed: dict[tuple[str, str], tuple[float, Entry]] = {}
        for path in paths:
            moment = clock.read(path.rpartition("/")[2].removesuffix(".md")[:10])  # The file's day or month.
            for entry in self._read_ahead.pop(path, None) or self.read(path).entries:
                moment = clock.read(entry.time) or moment
                timed.setdefault((entry.id, entry.text), (moment.timestamp() if moment else 0.0, entry))
        return [entry for _, entry in sorted(timed.values(), key=lambda pair: pair[0])]

    def holding(self, token: str, under: str = "") -> Iterator[str]:
        """The files whose bytes may hold an id, newest first. That saves parsing the others."""
        for path in reversed(self.paths(under)):
            with suppress(NotFound, UnreadableNote):
                data = self._workspace.tree.read(path)
                is_utf16 = b"\0" in data[:4]
                if is_utf16 or token.encode(errors="replace") in data:
                    yield path

    def id_for(self, change: Change) -> str:
        """The id of the entry that a write adds. It is the same for each try of one request."""
        return new_id(*change.request.seed(self.owner))

    def earlier_try(self, change: Change, *under: str) -> str | None:
        """Where an earlier try of this request left its entry, or that entry's tombstone."""
        if not change.request.id:
            return None
        id = self.id_for(change)
        if id in self.tombstones.ids or id in self.tombstones.own_ids:
            path: str | None = tombstones_path(self.owner)
        else:
            path = next((path for name in under for path in self.holding(id, name)), None)
        if path and change.is_retry(traced=True):
            change.read(path)  # For the receipt's version.
        return path

    def new_entry(
        self,
        change: Change,
        text: str,
        *,
        id: str | None = None,
        key: str | None = None,
        replaces: Iterable[str] = (),
        time: datetime | None = None,
        is_masked: bool = False,
        **fields: Any,
    ) -> Entry:
        """An entry by this operator, with its secrets masked. `is_masked`: the caller has had to mask the text."""
        workspace = self._workspace
        key = change.mask(key) if key else None
        if not is_masked:
            text = change.mask(text, f"{key} is " if key else "")  # The key may say that the text is a password.
        fields.setdefault("via", self._via or None)
        fields.setdefault("after", sorted(self.tombstones.forget_all_ids) or None)
        fields = {name: value for name, value in fields.items() if value is not None}
        fields |= {name: change.mask(fields[name]) for name in _FREE_TEXT_FIELDS if name in fields}
        # What is known of a person holds in every project: an allergy must not be filtered away.
        project = workspace.project if self.owner == workspace.own_folder else None
        written = stamp(time or workspace.clock.now())
        return Entry(id or self.id_for(change), text, written, workspace.operator, key, project, (*replaces,), fields)

    def edit(self, change: Change, path: str, **names: str) -> EntryFile:
        """A file to change and then `save`."""
        return self._parsed(path, self._bytes_to_change(change, path, names))

    def save(self, change: Change, file: EntryFile) -> None:
        """Write a file, or delete it if no entry is left. The hot cache always stays."""
        if file.entries or file.kind == kinds.HOT:
            change.put(file.path, file.encode())
        elif change.read(file.path) is not None:
            change.delete(file.path)

    def append(self, change: Change, path: str, entries: Sequence[Entry], **names: str) -> None:
        """Add the entries that a file does not hold yet. It is only parsed if it holds one of their ids."""
        source = Source.of(self._bytes_to_change(change, path, names))
        if any(entry.id in source.raw for entry in entries):
            held = {(entry.id, entry.text) for entry in self._parsed(path, source).entries}
            entries = [entry for entry in entries if (entry.id, entry.text) not in held]
        if entries:
            change.put(path, appended(source, entries, of_customer=self._workspace.layout.is_personal(path)))

    def append_in_parts(self, change: Change, path: str, entries: Iterable[Entry]) -> str:
        """Append to a file, or to its further parts once it is long. Gives the last that was written."""
        for part, of_part in (parts := in_parts(self._workspace.tree.root, path, entries)).items():
            self.append(change, part, of_part)
        return next(reversed(parts), path)

    def _bytes_to_change(self, change: Change, path: str, names: dict[str, str]) -> bytes:
        """For a new file, the frontmatter that keeps each name that is not its own file name."""
        self._workspace.check_initialised()
        change.guard.check(path)
        data = change.read(path)
        hashed = {role: name for role, name in names.items() if file_name(name) != name}
        hashed = {role: name for role, name in self._names.items() if not self.owner.endswith(f"/{name}")} | hashed
        if data is None and hashed and self._workspace.layout.kind_of(path) not in _NAMELESS:
            from vaultmem.writing.frontmatter import frontmatter

            return frontmatter(hashed).encode(errors="replace")
        return data or b""

    def _parsed(self, path: str, data: bytes | Source) -> EntryFile:
        file = EntryFile(path, data, self._workspace.layout)
        self.tombstones.purge(file)
        return file


class ServedEntries(EntryStore):
    """The same store, for prompts: it reads no file that the policy hides, no comment, and nothing taken back."""

    @cached_property
    def _retracted(self) -> Collection[str]:
        return retractions(self._workspace.tree)

    def read(self, path: str) -> EntryFile:
        if self._workspace.policy.is_hidden(path):
            return self._parsed(path, b"")
        file = super().read(path).without_comments()
        file.remove(entry.id for entry in file.entries if entry.id in self._retracted or entry.fields.get(REWOUND))
        return file

    def in_time_order(self, paths: Iterable[str]) -> list[Entry]:
        from vaultmem.writing.secrets import without_secrets

        served = (entry for entry in super().in_time_order(paths) if entry.text)
        # A message that a forgotten fact came from would tell it again.
        told = (entry for entry in served if entry.id not in self.tombstones.evidence)
        return [replace(entry, text=without_secrets(entry.text)) for entry in told]


def operators_folders(workspace: Workspace) -> list[str]:
    """Without a look inside them."""
    top = workspace.layout.folders.operators
    with suppress(OSError):
        names = sorted(entry.name for entry in os.scandir(workspace.tree.root / top) if entry.is_dir())
        return [f"{top}/{name}" for name in names if workspace.layout.initialised]
    return []


def in_parts(root: Path, path: str, entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """The entries for each file: the last part of `path` while it has room, then "… 2.md" and so on."""
    number = 1
    while (root / _part(path, number + 1)).exists():
        number += 1
    last = root / _part(path, number)
    size = last.stat().st_size if last.exists() else 0
    parts = defaultdict(list)
    for entry in entries:
        if size >= PART_BYTES:
            number, size = number + 1, 0
        parts[_part(path, number)].append(entry)
        size += len(render(entry).encode(errors="replace"))
    return parts


def in_written_order(paths: Iterable[str]) -> list[str]:
    """By name, with each file's parts after it."""
    return sorted(paths, key=_name_and_number)


def first_part(path: str) -> str:
    return f"{_name_and_number(path)[0]}.md"


def _part(path: str, number: int) -> str:
    return path if number == 1 else f"{path.removesuffix('.md')} {number}.md"


def _name_and_number(path: str) -> tuple[str, int]:
    stem = path.removesuffix(".md")
    found = _PART_NUMBER.search(stem)
    return (stem[: found.start()], int(found[1])) if found else (stem, 1)
