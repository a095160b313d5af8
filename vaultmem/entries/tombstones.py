"""What has been forgotten. Each operator's and each person's folder has one file of tombstones for all its entries."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.layout import TOMBSTONES, Layout, below
from vaultmem.entries.entry import Entry
from vaultmem.entries.file import EntryFile
from vaultmem.notes.tree import Tree

ERASES = "erases"


def tombstones_path(owner: str) -> str:
    return f"{owner}/{TOMBSTONES}"


class _EvidenceRule(NamedTuple):
    """A tombstone's ban on facts that are derived from certain messages."""

    message_ids: set[str]
    kept_fact_ids: list[str]

    def voids(self, fact_id: str, cited: list[str]) -> bool:
        return not self.message_ids.isdisjoint(cited) and fact_id not in self.kept_fact_ids


class Tombstones:
    """What one owner has forgotten.

    A tombstone lists ids under `forgets`. One with `everything` also voids each entry whose writer had not seen it, and
    so does not name it under `after`. That reaches what an offline clone wrote, with no clock involved. One with
    `evidence` voids the facts derived from those messages, except those that it `keeps`. One with `erases` lists
    turns of any operator, so that a secret need not wait for the colleague who leaked it.
    """

    def __init__(self, owner: str, data: bytes, layout: Layout, of_colleagues: Iterable[bytes] = ()) -> None:
        """`of_colleagues` are the files of tombstones of the other operators, if the owner is one."""
        tombstones = EntryFile(tombstones_path(owner), data, layout).entries
        self.ids = frozenset(id for tombstone in tombstones for id in tombstone.field_list("forgets"))
        for file in (file for file in of_colleagues if ERASES.encode() in file):
            theirs = EntryFile(tombstones_path(owner), file, layout).entries
            self.ids |= {id for each in theirs if each.field_text("of") == owner for id in each.field_list(ERASES)}
        self.forget_all_ids = frozenset(tombstone.id for tombstone in tombstones if tombstone.fields.get("everything"))
        self.own_ids = frozenset(tombstone.id for tombstone in tombstones)
        self._evidence_rules = [
            _EvidenceRule(set(tombstone.field_list("evidence")), tombstone.field_list("keeps"))
            for tombstone in tombstones
            if "evidence" in tombstone.fields
        ]
        self.evidence = frozenset(id for rule in self._evidence_rules for id in rule.message_ids)

    @classmethod
    def read(cls, tree: Tree, owner: str) -> "Tombstones":
        operators = tree.layout.folders.operators
        folders = (
            os.listdir(tree.root / operators) if below(owner, operators) and (tree.root / operators).is_dir() else ()
        )
        of_colleagues = tuple(_bytes_of(tree, f"{operators}/{folder}") for folder in sorted(folders))
        with suppress(UnreadableNote):
            return _parsed(owner, _bytes_of(tree, owner), tree.layout, of_colleagues)
        return cls(owner, b"", tree.layout)

    def __bool__(self) -> bool:
        return bool(self.ids or self.forget_all_ids)

    def names(self, id: str) -> bool:
        """When a merge keeps two edits of one entry, the second has the same id with a suffix."""
        return id in self.ids or id.partition("-")[0] in self.ids

    def covers(self, entry: Entry) -> bool:
        """Whether an entry is forgotten."""
        if self.names(entry.id):
            return True
        cited = entry.field_list("evidence")
        if cited and any(rule.voids(entry.id, cited) for rule in self._evidence_rules):
            return True
        return entry.time is not None and not self.forget_all_ids.issubset(entry.field_list("after"))

    def blocks_derivation(self, entry: Entry) -> bool:
        """Whether nothing may be derived from an entry."""
        return entry.id in self.evidence or self.covers(entry)

    def purge(self, file: EntryFile) -> bool:
        """Remove what is forgotten from a file, and say whether there was any."""
        if file.kind == kinds.TOMBSTONE:
            return False
        gone = [entry.id for entry in file.entries if self.covers(entry)]
        file.remove(gone)
        return bool(gone)


def _bytes_of(tree: Tree, owner: str) -> bytes:
    with suppress(NotFound, UnreadableNote):
        return tree.read(tombstones_path(owner))
    return b""


@lru_cache(maxsize=64)
def _parsed(owner: str, data: bytes, layout: Layout, of_colleagues: tuple[bytes, ...]) -> Tombstones:
    """Every read and write of an owner's entries needs them, and they seldom change."""
    return Tombstones(owner, data, layout, of_colleagues)
