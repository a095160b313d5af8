"""Merging three trees path by path, following renames. No text is lost unless it was forgotten."""

import os
from collections import Counter
from contextlib import suppress

from vaultmem.base import kinds
from vaultmem.base.clock import Clock
from vaultmem.base.errors import InvalidSettings, Refused, UnreadableNote
from vaultmem.base.layout import conflict_copy, is_conflict_copy
from vaultmem.base.names import caseless
from vaultmem.entries.entry import clashes
from vaultmem.entries.file import EntryFile
from vaultmem.entries.handoff import HandoffNote
from vaultmem.entries.merge import merge_entries
from vaultmem.notes.note import Note
from vaultmem.notes.text import Source
from vaultmem.notes.tree import is_note
from vaultmem.sync.objects import Blob, Files, Objects, assign, differing, folders_above
from vaultmem.sync.rules import Rules
from vaultmem.sync.screening import per_machine_part
from vaultmem.sync.text_merge import merge_lines, merge_note

# Were our lines moved to a copy, files that they keep private would be committed.
_MERGED_BY_UNION = (".gitignore", ".gitattributes")


class Merge:
    """A three-way merge of our tree and theirs, carried out when it is constructed.

    `files` is the merged tree, and `copies` has the paths of its new conflict copies. In a conflict their version
    keeps the name, since other clones have it already, and ours becomes the copy.
    Raises Refused for a conflict outside the vault.
    """

    def __init__(self, rules: Rules, base: Files, ours: Files, theirs: Files) -> None:
        self._rules = rules
        self._objects = rules.objects
        self._filters = rules.filters
        self.copies: list[str] = []
        self.warnings: list[str] = []
        self._to_copy: list[tuple[str, Blob]] = []

        base, ours, theirs = _without_forgotten_owners(rules, base, ours, theirs)
        self.files = self._merge_paths(*_follow_renames(rules, base, ours, theirs))
        self._resolve_name_collisions(ours, theirs)
        for path, blob in self._to_copy:
            self._add_conflict_copy(path, blob)

    def _merge_paths(self, base: Files, ours: Files, theirs: Files) -> Files:
        files = dict(ours)
        for path in differing(ours, theirs):
            assign(files, path, self._merge_path(path, base.get(path), ours.get(path), theirs.get(path)))
        return files

    def _merge_path(self, path: str, base: Blob | None, ours: Blob | None, theirs: Blob | None) -> Blob | None:
        """What a path holds after the merge. None stands for no file, in the arguments too."""
        if ours == base:
            return theirs
        if theirs == base:
            return ours
        self._check_inside(path)
        if per_machine_part(self._rules.local(path)):
            return theirs  # It is of no use to another machine, and neither is a copy of it.
        versions = [blob for blob in (base, ours, theirs) if blob]
        if not all(blob.is_regular for blob in versions):  # A link or a submodule has no text to merge.
            return self._keep_both(path, ours, theirs)
        if self._rules.holds_entries(path):
            return self._merge_entry_file(path, base, ours, theirs)
        if ours and theirs:
            merged = self._merge_text(
                path, self._read(path, base), self._filters.read(path, ours), self._filters.read(path, theirs)
            )
            if merged is not None:
                return self._filters.write(path, _merged_mode(base, ours, theirs), merged)
        return self._keep_both(path, ours, theirs)

    def _merge_entry_file(self, path: str, base: Blob | None, ours: Blob | None, theirs: Blob | None) -> Blob | None:
        """Merge entry by entry. That fails only if a version is not text, or its encoding cannot hold the result."""
        local_path = self._rules.local(path)
        base_data, our_data, their_data = (self._read(path, blob) for blob in (base, ours, theirs))
        try:
            merged = merge_entries(local_path, self._rules.layout, base_data, our_data, their_data)
            self._warn_of_topic_clashes(local_path, merged)
        except (UnreadableNote, Refused):
            if ours and theirs and not _is_text(their_data):
                # Our entries keep the name: only there are they read, and purged when they are forgotten.
                return self._keep_both(path, copied=theirs, kept=ours)
            return self._keep_both(path, copied=ours, kept=theirs)
        if merged is None:
            return None
        return self._filters.write(path, _merged_mode(base, ours, theirs), merged)

    def _merge_text(self, path: str, base: bytes | None, ours: bytes, theirs: bytes) -> bytes | None:
        """Merge line by line. None if lines conflict, or if the merged text would not be safe to use."""
        if ours == base:
            return theirs
        if theirs in (base, ours):
            return ours
        merge = merge_note if is_note(path) else merge_lines
        merged = merge(self._objects, base or b"", ours, theirs)
        is_handoff = self._rules.layout.kind_of(self._rules.local(path)) == kinds.HANDOFF
        if merged is None and is_handoff and base:
            merged = self._merge_hand_over(path, base, ours, theirs)
        if merged is None and self._is_merged_by_union(path):
            merged = merge_lines(self._objects, base or b"", ours, theirs, union=True)
        if merged is None:
            return None
        if path == self._rules.settings_path and not self._are_valid_settings(merged):
            return None
        if is_handoff and self._publishes_unapproved_answer(path, merged, ours, theirs):
            return None
        return merged

    def _merge_hand_over(self, path: str, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        """Staff on one clone and the customer on another both add to a transcript's end. The messages go by time."""
        try:
            old, *sides = (
                HandoffNote(Note(self._rules.local(path), data), self._rules.layout) for data in (base, ours, theirs)
            )
            held = {line.id for line in old.asks}
            added = {line.id: line for side in sides for line in side.transcript if line.id not in held}
            merged = merge_note(
                self._objects, *(side.without_entries(added).note.source.encode() for side in (old, *sides))
            )
            if not merged or not (result := old.saved_as(merged)).asks:
                return None
            clock = Clock("")
            lines = sorted(added.values(), key=lambda line: clock.read(line.time) or clock.now())
            return result.with_entries(lines).note.source.encode()
        except (UnreadableNote, Refused):
            return None

    def _is_merged_by_union(self, path: str) -> bool:
        return path.endswith(_MERGED_BY_UNION) or self._filters.attribute("merge", [path])[path] == "union"

    def _are_valid_settings(self, data: bytes) -> bool:
        """Whether merged settings still load. They do not if each side added the same key in another place."""
        try:
            self._rules.parse_settings(data)
        except InvalidSettings:
            return False
        return True

    def _publishes_unapproved_answer(self, path: str, merged: bytes, ours: bytes, theirs: bytes) -> bool:
        """Whether a merged hand-off publishes an answer that neither side published.

        One side may tick `published` while the other writes an answer that is not for customers.
        """
        layout = self._rules.layout
        try:
            result = HandoffNote(Note(path, merged), layout)
            sides = [HandoffNote(Note(path, data), layout) for data in (ours, theirs)]
            approved = [side.answer for side in sides if side.is_published]
            return result.is_published and result.answer not in approved
        except UnreadableNote:
            return False

    def _keep_both(self, path: str, copied: Blob | None, kept: Blob | None) -> Blob | None:
        """Settle a conflict with a copy, and return what stays at the path.

        If one side deleted the file, it stays deleted and the other side's edit becomes the copy.
        """
        if copied and kept:
            self._to_copy.append((path, copied))
            return kept
        edited = copied or kept
        assert edited
        if path == self._rules.settings_path or path.endswith(_MERGED_BY_UNION):
            return edited  # These take effect only under their own names.
        self._to_copy.append((path, edited))
        return None

    def _warn_of_topic_clashes(self, local_path: str, data: bytes | None) -> None:
        layout = self._rules.layout
        if not data or layout.kind_of(local_path) != kinds.HOT:
            return
        for topic in clashes(EntryFile(local_path, data, layout).entries):
            self.warnings.append(
                f"{local_path}: the topic {topic!r} was set on two machines, and both texts were kept. "
                "Settle it with `vaultmem hot set`."
            )

    def _resolve_name_collisions(self, ours: Files, theirs: Files) -> None:
        """Move a file to a conflict copy where one disk cannot hold both its name and a name from the other side.

        A file gives way to a folder. Of two files whose names differ only by case, ours gives way.
        """
        only_ours = [path for path in self.files if path in ours and path not in theirs]
        only_theirs = [path for path in self.files if path in theirs and path not in ours]
        their_names = _caseless_folders(only_theirs) | {caseless(path) for path in only_theirs}
        our_folders = _caseless_folders(only_ours)
        colliding = [path for path in only_ours if caseless(path) in their_names]
        colliding += [path for path in only_theirs if caseless(path) in our_folders]
        for path in colliding:
            self._check_inside(path)
            self._to_copy.append((path, self.files.pop(path)))

    def _add_conflict_copy(self, path: str, blob: Blob) -> None:
        """Put a version beside its path, named after its content so that every clone picks the same name."""
        # If the copy's folder has become a file on the other side, that file must give way too.
        for folder in folders_above(path):
            if folder in self.files:
                self._add_conflict_copy(folder, self.files.pop(folder))
        names = (conflict_copy(path, blob.id[:length]) for length in range(6, len(blob.id)))
        copy = next(name for name in names if name not in self.files or self.files[name] == blob)
        self._filters.check_copy(path, copy)
        self.files[copy] = blob
        self.copies.append(copy)

    def _read(self, path: str, blob: Blob | None) -> bytes | None:
        return self._filters.read(path, blob) if blob else None

    def _check_inside(self, path: str) -> None:
        if not self._rules.inside(path):
            raise Refused(
                f"{path} lies outside the vault and was changed both here and on the remote, so nothing was pulled or "
                "pushed. Your notes are committed locally.",
                "Merge with `git pull`, then sync again.",
            )


def common_base(rules: Rules, bases: list[str]) -> Files:
    """The tree to merge against, given git's merge bases. A criss-cross history has several, which are merged."""
    if not bases:
        return {}
    objects = rules.objects
    files = objects.files(bases[0])
    for count, other in enumerate(bases[1:], 1):
        earlier_bases = objects.merge_bases(other, *bases[:count])
        files = Merge(rules, common_base(rules, earlier_bases), files, objects.files(other)).files
    return files


def _without_forgotten_owners(rules: Rules, base: Files, ours: Files, theirs: Files) -> tuple[Files, Files, Files]:
    """Copies of the trees, in which a side that has not heard that a person was forgotten holds nothing about them.

    The base loses that person's files too, so that what the other side wrote afterwards counts as new, and stays.
    """
    new_base, new_ours, new_theirs = dict(base), dict(ours), dict(theirs)
    for path in differing(ours, theirs):
        owner = rules.owner_of(path)
        if not owner or path != rules.tombstones(owner):
            continue
        known_to_base = rules.forgotten(base, owner).forget_all_ids
        known_to_us = rules.forgotten(ours, owner).forget_all_ids
        known_to_them = rules.forgotten(theirs, owner).forget_all_ids
        we_missed_one = bool(known_to_them - known_to_us - known_to_base)
        they_missed_one = bool(known_to_us - known_to_them - known_to_base)
        if we_missed_one:
            _drop_files_of(rules, owner, new_ours)
        if they_missed_one:
            _drop_files_of(rules, owner, new_theirs)
        if we_missed_one or they_missed_one:
            _drop_files_of(rules, owner, new_base)
    return new_base, new_ours, new_theirs


def _drop_files_of(rules: Rules, owner: str, files: Files) -> None:
    """Remove all of an owner's files from a tree, except the tombstones."""
    for path in list(files):
        if rules.owner_of(path) == owner and path != rules.tombstones(owner):
            del files[path]


def _merged_mode(base: Blob | None, ours: Blob | None, theirs: Blob | None) -> str:
    """The file mode after a merge: theirs, unless they deleted the file or left its mode alone."""
    if ours and (not theirs or (base and theirs.mode == base.mode)):
        return ours.mode
    assert theirs
    return theirs.mode


def _caseless_folders(paths: list[str]) -> set[str]:
    return {caseless(folder) for path in paths for folder in folders_above(path)}


def _is_text(data: bytes | None) -> bool:
    with suppress(UnreadableNote):
        return bool(Source.of(data or b""))
    return False


def _follow_renames(rules: Rules, base: Files, ours: Files, theirs: Files) -> tuple[Files, Files, Files]:
    """Copies of the trees in which a note that was renamed on one side, and edited, has its new name in all three."""
    our_renames = _renames(rules, base, ours, theirs)
    their_renames = _renames(rules, base, theirs, ours)
    base, ours, theirs = dict(base), dict(ours), dict(theirs)
    for renames, other, other_renames in ((our_renames, theirs, their_renames), (their_renames, ours, our_renames)):
        for old, new in renames.items():
            if old not in base:
                continue
            if other_renames.get(old) == new:
                base[new] = base.pop(old)
            elif old in other and other[old] != base[old] and new not in other:
                base[new] = base.pop(old)
                other[new] = other.pop(old)
    return base, ours, theirs


def _renames(rules: Rules, base: Files, side: Files, other: Files) -> dict[str, str]:
    """By old path, the new path of each file that one side renamed. Empty if none can matter to the merge."""
    gone = {path: base[path] for path in base.keys() - side.keys() if _may_move(rules, base, path)}
    added = {path: side[path] for path in side.keys() - base.keys() if _may_move(rules, side, path)}
    added = {path: blob for path, blob in added.items() if not is_conflict_copy(path)}
    was_edited = any(other.get(path, blob) != blob for path, blob in gone.items())
    added_by_both = any(other.get(path, blob) != blob for path, blob in added.items())
    if not gone or not added or not (was_edited or added_by_both):
        return {}
    found = _renames_by_content(rules.objects, gone, added)
    unmatched_old = [path for path in gone if path not in found]
    unmatched_new = added.keys() - found.values()
    # A move rewrites a note's relative links, which in a short note can be most of its text.
    return found | _renames_by_file_name(unmatched_old, list(unmatched_new))


def _may_move(rules: Rules, files: Files, path: str) -> bool:
    return files[path].is_regular and rules.is_shared_page(path)


def _renames_by_content(objects: Objects, gone: Files, added: Files) -> dict[str, str]:
    """The pairs that git takes for renames: half of their text or more is the same."""
    trees = [objects.git.text("write-tree", index=objects.index_of(files)) for files in (gone, added)]
    options = ("-r", "-z", "--find-renames", "--no-rename-empty", "-l7000", "--diff-filter=R", "--name-status")
    fields = os.fsdecode(objects.git("diff-tree", *options, *trees)).split("\0")
    return dict(zip(fields[1::3], fields[2::3], strict=True))


def _renames_by_file_name(gone: list[str], added: list[str]) -> dict[str, str]:
    """The pairs that have a file name to themselves."""
    counts = Counter(map(os.path.basename, gone + added))
    new_paths = {os.path.basename(path): path for path in added}
    old_paths = {os.path.basename(path): path for path in gone}
    return {old: new_paths[name] for name, old in old_paths.items() if name in new_paths and counts[name] == 2}
