"""Carrying forgetting into .trash/, which no index or sync looks at."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path

from vaultmem.base import kinds
from vaultmem.base.errors import UnreadableNote
from vaultmem.base.files import replace_file
from vaultmem.base.layout import TOMBSTONES, TRASH, below
from vaultmem.base.scopes import EVERY_SCOPE
from vaultmem.entries.entry import Entry
from vaultmem.entries.file import EntryFile
from vaultmem.entries.handoff import quoted_messages
from vaultmem.entries.tombstones import Tombstones
from vaultmem.notes.note import Note
from vaultmem.notes.tree import Tree, is_note

_FOLDER_OF_A_WRITE = re.compile(r"\d{4}-\d\d-\d\d \d{6} \w{4}/")


def purge_trash(tree: Tree, also: Collection[str] = ()) -> None:
    """Remove all that tombstones cover, and the entries with these ids. Call it under the write lock."""
    trash = tree.root / TRASH
    if trash.is_dir() and not trash.is_symlink():
        purge = _Purge(tree.within(EVERY_SCOPE), also)
        for folder, _, names in os.walk(trash, topdown=False):
            for file in (Path(folder, name) for name in names):
                with suppress(UnreadableNote):
                    purge.file(file, file.relative_to(trash).as_posix())
            with suppress(OSError):  # It is not empty.
                os.rmdir(folder)


class _Purge:
    def __init__(self, tree: Tree, also: Collection[str]) -> None:
        self._tree, self._layout, self._also = tree, tree.layout, also
        self._tombstones_of = cache(partial(Tombstones.read, tree))

    def file(self, file: Path, name: str) -> None:
        """Obsidian keeps only the name of a file that it deletes, so those are judged by what they hold."""
        ours = _FOLDER_OF_A_WRITE.match(name)
        path = name[ours.end() :] if ours else name
        owner, kind = self._layout.owner_of(path), self._layout.kind_of(path)
        if file.is_symlink() or (ours and not owner and kind != kinds.HANDOFF):
            return
        if owner and not kind.holds_entries:
            if self._was_forgotten_since(owner, file):
                file.unlink()
        elif is_note(path) and (owner or b' <!-- {"' in file.read_bytes()):
            self._entries(file, path, owner)

    def _was_forgotten_since(self, owner: str, file: Path) -> bool:
        if not below(owner, self._layout.folders.people) or not self._tombstones_of(owner).forget_all_ids:
            return False
        return file.stat().st_mtime_ns <= (self._tree.root / owner / TOMBSTONES).stat().st_mtime_ns

    def _entries(self, file: Path, path: str, owner: str | None) -> None:
        data = file.read_bytes()
        person = "" if owner else Note(path, data).value("person")
        owner = self._tree.person_folder(person) if person else owner
        entries = EntryFile(path, data, self._layout)
        if not (gone := [entry.id for entry in entries.entries if self._is_forgotten(entry, owner)]):
            return
        is_handoff = any(entry.field_text("person") for entry in entries.entries)
        entries.remove(gone)
        if entries.entries and not is_handoff:  # Its answer speaks of the asker too.
            replace_file(file, entries.encode())
        else:
            file.unlink()

    def _is_forgotten(self, entry: Entry, owner: str | None) -> bool:
        person = entry.field_text("person")
        owner = self._tree.person_folder(person) if person else owner
        ids = {entry.id, *quoted_messages(entry)}
        if not ids.isdisjoint(self._also) or (owner and self._tombstones_of(owner).covers(entry)):
            return True
        return (bool(person) or not owner) and not ids.isdisjoint(self._all_ids)

    @cached_property
    def _all_ids(self) -> frozenset[str]:
        folders = self._layout.folders
        tops = [
            top for top in (folders.operators, folders.people, folders.handoffs) if (self._tree.root / top).is_dir()
        ]
        owners = (f"{top}/{name}" for top in tops for name in os.listdir(self._tree.root / top))
        return frozenset().union(*(self._tombstones_of(owner).ids for owner in owners))
