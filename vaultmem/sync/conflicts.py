"""`conflict list` and `conflict resolve`, for our conflict copies and those of other sync tools."""

import difflib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, Unpack

from vaultmem.base import kinds
from vaultmem.base.errors import InvalidInput, NotFound, Refused, UnreadableNote
from vaultmem.base.layout import is_conflict_copy, original_of
from vaultmem.base.names import caseless
from vaultmem.base.wording import listed, shortened
from vaultmem.entries.file import EntryFile
from vaultmem.entries.merge import merge_entries
from vaultmem.entries.tombstones import Tombstones
from vaultmem.notes.links import Resolver
from vaultmem.notes.note import Note
from vaultmem.notes.text import Source
from vaultmem.notes.tree import is_note
from vaultmem.sync.state import leftovers
from vaultmem.writing.change import Change, Receipt, WriteOptions
from vaultmem.writing.frontmatter import with_property
from vaultmem.writing.workspace import Workspace

_CHOICES = ("note", "copy", "both")
_MAX_DIFF_CHARS = 10_000

_MAX_DIFF_LINES = 5000
"""difflib is quadratic. Of a longer note, one version follows the other."""


@dataclass(frozen=True)
class Conflict:
    path: str
    """The note. It is missing if the other side deleted it."""
    copy: str
    difference: str
    """The lines that only the note has start with `-`, and those that only the copy has with `+`."""


@dataclass(frozen=True)
class ConflictList:
    conflicts: tuple[Conflict, ...]
    warnings: tuple[str, ...]


class Conflicts:
    """The edits that clashed, and wait for someone to choose."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._tree = workspace.tree

    def list(self) -> ConflictList:
        """Each conflict copy, and how it differs from its note (- note, + copy)."""
        copies = filter(is_conflict_copy, self._tree.files())
        conflicts = tuple(Conflict(original_of(copy), copy, self._difference(copy)) for copy in copies)
        hidden = [path for path in leftovers(self._tree.root)[1] if self._tree.holds(path)]
        warnings = (f"these copies are no notes, so settle them by hand: {listed(hidden)}.",) if hidden else ()
        return ConflictList(conflicts, warnings)

    def resolve(self, copy: str, keep: str, **options: Unpack[WriteOptions]) -> Receipt:
        """End a conflict. The copy is deleted."""
        if keep not in _CHOICES:
            raise InvalidInput(f"{keep[:100]!r} cannot be kept.", "Choose note, copy or both.")
        with self._workspace.change(**options) as change:
            if change.is_retry(work=f"resolve {copy}"):
                path = original_of(copy)
            else:
                path = self._resolve(change, self._find(copy), keep)
        return change.receipt(path)

    def _resolve(self, change: Change, copy: str, keep: str) -> str:
        change.guard.check(copy)
        path = original_of(copy)
        if self._tree.layout.kind_of(path) in (kinds.LOG, kinds.TOMBSTONE) and keep != "both":
            raise Refused(f"{path} only grows, so neither side may be dropped.", "Use --keep both.")
        is_folder = (self._tree.root / path).is_dir()
        in_note, in_copy = None if is_folder else change.read(path), change.read(copy) or b""
        if keep == "both" and (is_folder or (in_note is not None and not is_note(path))):
            renamed = self._free_name(path)
            change.rename(copy, change.guard.check(renamed))
            return renamed
        if keep != "both":
            change.keep(path if keep == "copy" else copy)
        if keep == "both" and in_note is not None:
            in_copy = self._both(change, path, in_note, in_copy)
        if keep != "note" and path != copy:
            change.put(change.guard.check(path), self._without_forgotten(path, in_copy))
        change.delete(copy)  # Last: a kill before it loses nothing.
        return path

    def _both(self, change: Change, path: str, in_note: bytes, in_copy: bytes) -> bytes:
        layout = self._tree.layout
        if layout.holds_entries(path):
            return merge_entries(path, layout, None, in_copy, in_note) or b""
        change.warnings.append(f"{path} now has the lines of both. Read it, and remove what is no longer true.")
        return _both_versions(Note(path, in_note), Note(path, in_copy))

    def _find(self, reference: str) -> str:
        """The copy with this path or name, or the only copy of the note that has it."""
        copies = [path for path in self._tree.files() if is_conflict_copy(path)]
        name = reference.strip().removeprefix(f"{self._tree.root}/")
        notes = Resolver({original_of(copy) for copy in copies}).candidates(name)
        found = Resolver(copies).candidates(name) or [copy for copy in copies if original_of(copy) in notes]
        if not found:
            raise NotFound(f"there is no conflict copy {reference[:200]!r}.", "`vaultmem conflict list` names them.")
        if len(found) > 1:
            raise InvalidInput(f"{reference!r} can mean {listed(found)}.", "Give the copy's whole path.")
        return found[0]

    def _free_name(self, path: str) -> str:
        stem, suffix = os.path.splitext(path)
        taken = set(map(caseless, self._tree.files()))
        return next(name for n in range(2, len(taken) + 3) if caseless(name := f"{stem} {n}{suffix}") not in taken)

    def _difference(self, copy: str) -> str:
        path = original_of(copy)
        try:
            in_copy = self._lines(copy)
            if path == copy or not self._tree.files([path]):
                return "The note was deleted, or never there. Only the copy is left."
            in_note = self._lines(path)
        except (NotFound, UnreadableNote):
            return "They cannot be compared as text."
        if max(len(in_note), len(in_copy)) > _MAX_DIFF_LINES:
            return "They are too long to compare here."
        lines = [*difflib.unified_diff(in_note, in_copy, lineterm="", n=1)][2:]
        text = "\n".join("…" if line.startswith("@@") else line for line in lines[1:])
        return shortened(text, _MAX_DIFF_CHARS) or "They say the same."

    def _lines(self, path: str) -> Sequence[str]:
        return Source.of(self._without_forgotten(path, self._tree.read(path))).text.splitlines()

    def _without_forgotten(self, path: str, data: bytes) -> bytes:
        layout = self._tree.layout
        if not layout.holds_entries(path):
            return data
        file = EntryFile(path, data, layout)
        return file.encode() if Tombstones.read(self._tree, layout.owner_of(path) or "").purge(file) else data


def _both_versions(note: Note, copy: Note) -> bytes:
    """One note that holds all of two versions whose common ancestor is not known.

    Where they differ, the note's lines come first. Of a property with two values, the copy's gets a new name.
    """
    kept = note.text[: note.body_start]
    added = copy.text if copy.broken or note.broken else copy.body
    line_end = "\n" if kept and not kept.endswith("\n") else ""
    data = note.source.spliced((len(kept), len(note.text), line_end + _both_texts(note.body, added))).encode()
    for name, value in () if note.broken else copy.properties.items():
        own = note.properties.get(name)
        if value is not None and value != own:
            data = with_property(Note(note.path, data), *_combined_property(name, own, value))
    return data


def _combined_property(name: str, own: Any, other: Any) -> tuple[str, Any]:
    if isinstance(own, list) and isinstance(other, list):
        return name, own + [item for item in other if item not in own]
    return name if own is None else f"{name} (copy)", other


def _both_texts(one: str, other: str) -> str:
    ours, theirs = (text.removesuffix("\n").split("\n") if text else [] for text in (one, other))
    lines = [*ours, "", *theirs]
    if max(len(ours), len(theirs)) <= _MAX_DIFF_LINES:
        lines = []
        for operation, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs).get_opcodes():
            lines += ours[start:end] + ([] if operation == "equal" else theirs[other_start:other_end])
    return "".join(f"{line}\n" for line in lines)
