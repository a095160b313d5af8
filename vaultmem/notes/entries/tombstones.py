"""What has been forgotten. Each operator's and each person's folder has one file of tombstones for all its entries."""

from contextlib import suppress

from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.layout import TOMBSTONES, Layout
from vaultmem.notes.entries.entry import Entry
from vaultmem.notes.entries.file import EntryFile
from vaultmem.notes.tree import Tree


def tombstones_path(owner: str) -> str:
    return f"{owner}/{TOMBSTONES}"


class Forgotten:
    """A tombstone lists ids under `forgets`.

    One with `everything` also voids each entry whose writer had not seen it, and so does not name it under `after`.
    That reaches what an offline clone wrote, with no clock involved.
    """

    def __init__(self, owner: str, data: bytes, layout: Layout) -> None:
        tombstones = EntryFile(tombstones_path(owner), data, layout).entries
        self.ids = frozenset(id for tombstone in tombstones for id in _ids(tombstone, "forgets"))
        self.wipes = frozenset(tombstone.id for tombstone in tombstones if tombstone.fields.get("everything"))

    @classmethod
    def read(cls, tree: Tree, owner: str) -> "Forgotten":
        with suppress(NotFound, UnreadableNote):
            return cls(owner, tree.read(tombstones_path(owner)), tree.layout)
        return cls(owner, b"", tree.layout)

    def __bool__(self) -> bool:
        return bool(self.ids or self.wipes)

    def covers(self, entry: Entry) -> bool:
        # When a merge keeps two edits of one entry, the second has the same id with a suffix.
        if entry.id in self.ids or entry.id.partition("-")[0] in self.ids:
            return True
        return entry.time is not None and not self.wipes.issubset(_ids(entry, "after"))

    def purge(self, file: EntryFile) -> bool:
        """Remove what is forgotten from a file, and say whether there was any."""
        gone = [entry.id for entry in file.entries if self.covers(entry)] if file.kind != "tombstone" else []
        file.remove(gone)
        return bool(gone)


def _ids(entry: Entry, name: str) -> list[str]:
    ids = entry.fields.get(name)
    return [id for id in ids if isinstance(id, str)] if isinstance(ids, list) else []
