"""Carrying what was forgotten since a backup into its unpacked files, before any of them reaches a vault."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from vaultmem.base.errors import UnreadableNote
from vaultmem.base.files import replace_file
from vaultmem.base.layout import MERGED, TOMBSTONES, below
from vaultmem.entries.entry import TYPED_PREFIX, Entry
from vaultmem.entries.file import EntryFile
from vaultmem.entries.tombstones import Tombstones, tombstones_path
from vaultmem.memory.forgetting import forgotten_ask_test, remove_asks
from vaultmem.memory.people.person import list_people
from vaultmem.memory.trash import purge_trash
from vaultmem.notes.tree import Tree
from vaultmem.writing.workspace import Workspace

_BEYOND_IDS = {"everything", "evidence"}
"""The fields with which a tombstone covers more than the ids that it lists."""


def tombstone_files(tree: Tree) -> list[Path]:
    folders = tree.layout.folders
    tops = (folders.people, folders.handoffs, folders.operators)
    return sorted(file for top in tops for file in (tree.root / top).glob(f"*/{TOMBSTONES}"))


def forget_as_in(newer: Tree, unpacked: Workspace, *, is_target: bool) -> int:
    """Remove all that the tombstones of a newer state of the vault cover. Says how many of those were new.

    `is_target`: the files go into that very folder.
    """
    tree = unpacked.tree
    known = {tombstone.id for file in tombstone_files(tree) for tombstone in _tombstones(tree, _owner_of(tree, file))}
    opaque_names = {each.path: tree.possible_folders_of(each.person)[0] for each in list_people(unpacked).people}
    owners = {_owner_of(newer, file) for file in tombstone_files(newer)} | _merged_owners(newer) | opaque_names.keys()
    applied: set[str] = set()
    unnamed: set[str] = set()
    for owner in sorted(owners):
        folders = _folders_since(newer, owner, opaque_names.get(owner, owner))
        new = [each for folder in folders for each in _tombstones(newer, folder) if each.id not in known]
        if not new:
            continue
        if newer.folder_out_of_git(owner):
            unnamed |= _remove_unnamed(tree, owner, {e.id for f in folders for e in _all_entries(newer, f)})
        if not is_target:  # A merge forgets entries only to move them, and here they have not moved.
            new = _without_merges(new, newer, folders)
        applied.update(tombstone.id for tombstone in new)
        _add_tombstones(tree, owner, new)
        if any(tombstone.fields.get("everything") for tombstone in new):
            _erase_person(tree, owner, opaque_names.get(owner, owner))
    if applied or unnamed:
        _purge(unpacked, unnamed)
    return len(applied)


def _folders_since(newer: Tree, owner: str, opaque: str) -> list[str]:
    """Where an owner's tombstones may be by now: forgetting gives a folder an opaque name, and a merge leads away."""
    folders = list(dict.fromkeys([owner, opaque]))
    for folder in folders:  # The list grows meanwhile.
        for merge in _read(newer, f"{folder}/{MERGED}").entries[-1:]:
            into = f"{newer.layout.folders.people}/{merge.field_text('into')}"
            folders += [] if into in folders else [into]
    return folders


def _without_merges(tombstones: list[Entry], newer: Tree, folders: list[str]) -> list[Entry]:
    merges = {folder: _read(newer, f"{folder}/{MERGED}").entries for folder in folders}
    of_merges = set()
    for folder, records in merges.items():
        moved = {id for record in records for id in record.field_list("moved")}
        for tombstone in _tombstones(newer, folder) if records else ():
            if moved.issuperset(tombstone.field_list("forgets")) and not tombstone.fields.keys() & _BEYOND_IDS:
                of_merges.add(tombstone.id)
    return [tombstone for tombstone in tombstones if tombstone.id not in of_merges]


def _remove_unnamed(tree: Tree, owner: str, still_there: set[str]) -> set[str]:
    """Out of git, a tombstone names no id that is a hash of its words. So those count as forgotten if they are gone."""
    removed = set()
    for file in _entry_files(tree, owner):
        hashed = {each.id for each in file.entries if each.id.startswith(TYPED_PREFIX) or each.fields.get("derived")}
        if gone := hashed - still_there:
            file.remove(gone)
            _save(tree, file)
            removed |= gone
    return removed


def _add_tombstones(tree: Tree, owner: str, tombstones: list[Entry]) -> None:
    file = _read(tree, tombstones_path(owner))
    held = {tombstone.id for tombstone in file.entries}
    for tombstone in tombstones:
        if tombstone.id not in held:
            file.add(tombstone)
    _save(tree, file)


def _erase_person(tree: Tree, owner: str, opaque: str) -> None:
    """Only their tombstones stay, and in a folder whose name does not show their id."""
    purge_trash(tree)  # It knows their files by the folder's present name.
    tombstones = _tombstones(tree, owner)
    shutil.rmtree(tree.root / owner)
    _add_tombstones(tree, opaque, tombstones)


def _purge(unpacked: Workspace, unnamed: set[str]) -> None:
    tree, folders = unpacked.tree, unpacked.layout.folders
    for top in (folders.people, folders.operators):
        for folder in sorted((tree.root / top).glob("*/")):
            owner = f"{top}/{folder.name}"
            tombstones = Tombstones.read(tree, owner)
            for file in _entry_files(tree, owner) if tombstones else ():
                if tombstones.purge(file):
                    _save(tree, file)
    with unpacked.change() as change:
        remove_asks(unpacked, change, forgotten_ask_test(tree))
        purge_trash(tree, unnamed)


def _owner_of(tree: Tree, file: Path) -> str:
    return file.parent.relative_to(tree.root).as_posix()


def _merged_owners(tree: Tree) -> set[str]:
    return {_owner_of(tree, file) for file in (tree.root / tree.layout.folders.people).glob(f"*/{MERGED}")}


def _tombstones(tree: Tree, owner: str) -> list[Entry]:
    return _read(tree, tombstones_path(owner)).entries


def _all_entries(tree: Tree, owner: str) -> Iterator[Entry]:
    return (entry for file in _entry_files(tree, owner) for entry in file.entries)


def _entry_files(tree: Tree, owner: str) -> Iterator[EntryFile]:
    """Also those that the vault's settings exclude, but for tombstones and records of merges."""
    if below(owner, tree.layout.folders.handoffs):
        return
    for file in sorted((tree.root / owner).rglob("*")):
        path = file.relative_to(tree.root).as_posix()
        if tree.layout.holds_entries(path) and file.name not in (TOMBSTONES, MERGED):
            with suppress(UnreadableNote):
                yield _read(tree, path)


def _read(tree: Tree, path: str) -> EntryFile:
    return EntryFile(path, tree.read(path) if (tree.root / path).is_file() else b"", tree.layout)


def _save(tree: Tree, file: EntryFile) -> None:
    if file.entries:
        replace_file(tree.root / file.path, file.encode())
    else:
        (tree.root / file.path).unlink(missing_ok=True)
