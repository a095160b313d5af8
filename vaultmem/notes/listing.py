"""One walk of the vault, for an operation that goes through all of it."""

from functools import cached_property
from weakref import WeakValueDictionary

from vaultmem.base.files import UNSETTLED
from vaultmem.notes.note import Note, shared_note
from vaultmem.notes.tree import Tree, is_note

_parsed: WeakValueDictionary[tuple[str, str, str], Note] = WeakValueDictionary()
"""The notes that `shared_note` still keeps, by their vault, path and stamp."""


class Listing:
    """A tree's notes and attachments at one moment."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._root = tree, str(tree.root)
        self.stamps = tree.stamps(notes_only=False)
        self.files = sorted(self.stamps)

    @cached_property
    def notes(self) -> list[str]:
        return list(filter(is_note, self.files))

    def note(self, path: str) -> Note:
        """One that has not changed is not read again. Raises NotFound or UnreadableNote."""
        stamp = self.stamps.get(path, UNSETTLED)
        if not (note := _parsed.get(key := (self._root, path, stamp))):
            note = shared_note(path, self._tree.read(path))
            if stamp != UNSETTLED:
                _parsed[key] = note
        return note
