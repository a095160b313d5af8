"""Making one person of two ids, and undoing that."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from vaultmem.base import kinds
from vaultmem.base.errors import InvalidInput, NotFound, Refused
from vaultmem.base.layout import FACTS, MERGED
from vaultmem.base.names import caseless, nfc
from vaultmem.entries.entry import Entry, new_id, render
from vaultmem.entries.file import Block, EntryFile
from vaultmem.entries.handoff import handoff_notes
from vaultmem.entries.store import EntryStore
from vaultmem.memory.forgetting import HISTORY_WARNING, write_tombstone
from vaultmem.memory.people.facts import clash_warnings, stray_folder
from vaultmem.writing.change import Change, Receipt, WriteOptions
from vaultmem.writing.workspace import Workspace

_LISTS_OF_IDS = ("evidence", "seen")


def merge_people(workspace: Workspace, old: str, new: str, options: WriteOptions) -> Receipt:
    """Move all that is kept of one person to another, and have the old id lead there. Raises NotFound."""
    workspace, tree = workspace.with_all_handoffs(), workspace.tree
    with workspace.change("person merge", **options) as change:
        target, own = EntryStore.of_person(workspace, new), tree.own_folder_of(old)
        if target.owner == own != tree.own_folder_of(new):  # It was merged the other way before.
            target = EntryStore(workspace, tree.own_folder_of(new), {"person": new})
            change.read(f"{target.owner}/{MERGED}")
            change.delete(f"{target.owner}/{MERGED}")
        stray = stray_folder(tree, old) if own == target.owner else None
        source = EntryStore(workspace, stray or own)
        if source.owner == target.owner:
            raise InvalidInput(f"{old!r} cannot be merged into itself.", "Give two different ids.")
        if tree.person_folder(old) not in (own, target.owner):
            raise Refused(f"{old!r} is merged into another id.", "Undo that first, with `vaultmem person unmerge`.")
        merge = _Merge(workspace, change, (source, old), (target, new))
        if not change.is_retry(work=f"merge {old} {new}"):
            if not merge.copy():
                raise NotFound(
                    f"nothing is kept of {old!r} on this clone.", "Check the id with `vaultmem person list`."
                )
            if source.owner == own:
                into = target.owner.rpartition("/")[2]
                record = source.new_entry(change, "", into=into, moved=sorted(merge.ids), notes=merge.notes)
                source.append(change, f"{own}/{MERGED}", [record])
            merge.finish()
    return change.receipt(target.owner)


def unmerge_person(workspace: Workspace, person: str, options: WriteOptions) -> Receipt:
    """Give an id back what was moved from it, and what has been written under it since. Raises NotFound."""
    workspace, tree = workspace.with_all_handoffs(), workspace.tree
    own = EntryStore(workspace, tree.own_folder_of(person), {"person": person})
    with workspace.change("person unmerge", **options) as change:
        path = f"{own.owner}/{MERGED}"
        records = EntryFile(path, change.read(path) or b"", workspace.layout).entries
        if not change.is_retry(work=f"unmerge {person}"):
            if not records:
                raise NotFound(f"{person!r} is merged into no other id.", "Give the id that was given up.")
            holder = EntryStore(workspace, tree.person_folder(person))
            merge = _Merge(workspace, change, (holder, ""), (own, person), undoes=records)
            merge.copy()
            merge.finish()
            change.delete(path)
    return change.receipt(own.owner)


class _Merge:
    """Copies first and removes last, so that a merge that was killed is finished by running it again."""

    def __init__(
        self,
        workspace: Workspace,
        change: Change,
        source: tuple[EntryStore, str],
        target: tuple[EntryStore, str],
        undoes: Sequence[Entry] = (),
    ) -> None:
        """Each store comes with its person's id. With records of merges to undo, only what those name is moved."""
        self._workspace, self._change = workspace, change
        (self._source, self._old), (self._target, self._new) = source, target
        self._undoes = undoes
        self._undone_ids = {id for record in undoes for id in record.field_list("moved")}
        self._files = [self._source.edit(change, path) for path in self._source.paths()]
        self.ids: set[str] = set()
        """Of the entries and asks, in their new place."""
        self.notes: dict[str, str] = {}
        """By its new path within the folder, the old one of each other file."""

    def copy(self) -> bool:
        """Says whether there was anything to move."""
        self._carry_forgotten_facts(self._files)
        for file in self._files:
            self._copy(file)
        self._rename_in_handoffs()
        self._move_notes()
        return bool(self._files or self.ids or self.notes)

    def finish(self) -> None:
        workspace, change = self._workspace, self._change
        # Only what was moved is forgotten. What an offline clone wrote meanwhile stays, for the next merge.
        if moved := {entry.id for file in self._files for entry in file.entries if self._is_moved(entry)}:
            derived = [entry.id for file in self._files for entry in file.entries if entry.fields.get("derived")]
            write_tombstone(workspace, self._source, change, moved, [file.path for file in self._files], derived)
        change.warnings = [warning for warning in change.warnings if warning != HISTORY_WARNING]
        change.warnings += clash_warnings(self._target.read(f"{self._target.owner}/{FACTS}"))
        if not workspace.tree.scopes.allows("sites"):
            change.warnings.append("hand-offs outside your scopes still name the old id.")

    def _is_moved(self, entry: Entry) -> bool:
        came_by_its_id = self._target.owner.endswith(f"/{entry.field_text('via')}")
        return not self._undoes or came_by_its_id or entry.id in self._undone_ids

    def _carry_forgotten_facts(self, files: list[EntryFile]) -> None:
        """A fact that was forgotten under the old id must not be derived again under the new one."""
        if evidence := sorted(map(self._id, self._source.tombstones.evidence)):
            keeps = [self._id(entry.id) for file in files if file.kind == kinds.FACT for entry in file.entries]
            write_tombstone(self._workspace, self._target, self._change, set(), [], evidence=evidence, keeps=keeps)

    def _copy(self, file: EntryFile) -> None:
        path = self._change.guard.check(self._target.owner + file.path.removeprefix(self._source.owner))
        target = self._target.edit(self._change, path)
        held, retired = {block.name for block in target.blocks}, file.replaced_ids() | file.retired
        # What stood under no heading must not end up under one of the target's.
        at = next((at for at, block in enumerate(target.blocks) if _is_heading(block)), len(target.blocks))
        loose: list[Block] = []
        under_headings: list[Block] = []
        for block in file.blocks:
            if self._undoes and not (block.entry and self._is_moved(block.entry)):
                continue
            copy = self._copy_of(block, target)
            if copy and copy.entry:
                self.ids.add(copy.name)
            if copy and (copy.name not in held or _is_heading(copy)):
                (under_headings if under_headings or _is_heading(copy) else loose).append(copy)
                if block.name in retired:
                    target.retired.add(copy.name)
        target.blocks = [*target.blocks[:at], *loose, *target.blocks[at:], *under_headings]
        self._target.save(self._change, target)

    def _copy_of(self, block: Block, target: EntryFile) -> Block | None:
        """A block for the new person's file. The frontmatter names the old id, and stays behind."""
        if block.entry:
            return target.block_of(self._as_theirs(block.entry))
        return None if block.is_replaced_heading or block.raw.startswith("---") else block

    def _as_theirs(self, entry: Entry) -> Entry:
        fields: dict[str, Any] = entry.fields | self._after() | {"via": None}
        fields |= {name: list(map(self._id, entry.field_list(name))) for name in _LISTS_OF_IDS if name in fields}
        if source := entry.field_text("source"):
            fields["source"] = re.sub(r"\w+", lambda word: self._id(word[0]), source)
        if self._old and caseless(entry.field_text("role") or "") == caseless(self._old):
            fields["role"] = "user"
        return replace(entry, id=self._id(entry.id), replaces=tuple(map(self._id, entry.replaces)), fields=fields)

    def _after(self) -> dict[str, list[str] | None]:
        """The field that keeps an entry alive in a folder whose person was once forgotten."""
        return {"after": sorted(self._target.tombstones.forget_all_ids) or None}

    def _id(self, id: str) -> str:
        """An entry keeps its id, unless it once left the new person's folder, whose tombstones then cover that id."""
        while id.partition("-")[0] in self._target.tombstones.ids:
            id = new_id("merged", id)
        return id

    def _rename_in_handoffs(self) -> None:
        for known in list(handoff_notes(self._workspace.tree)):
            if not any(map(self._is_theirs, known.asks)):
                continue
            self._change.read(known.note.path)
            for at, (raw, entry) in enumerate(known.file.blocks):
                if entry and self._is_theirs(entry):
                    renamed = self._renamed_ask(entry)
                    self.ids.add(renamed.id)
                    blank_lines = raw[len(raw.rstrip("\n")) + 1 :]
                    known.file.blocks[at] = Block(render(renamed, of_customer=True) + blank_lines, renamed)
            self._change.put(known.note.path, known.file.encode())

    def _is_theirs(self, ask: Entry) -> bool:
        return ask.id in self._undone_ids if self._undoes else nfc(ask.field_text("person") or "") == nfc(self._old)

    def _renamed_ask(self, ask: Entry) -> Entry:
        """It follows the ids of the messages that it quotes, or their tombstones would take it."""
        message, dash, suffix = ask.id.partition("-")
        quotes = list(map(self._id, ask.field_list("quotes"))) or None
        fields = ask.fields | self._after() | {"person": self._new, "quotes": quotes}
        return replace(ask, id=self._id(message) + dash + suffix, fields=fields)

    def _move_notes(self) -> None:
        """Move the notes and attachments that people put into the folder."""
        tree, source = self._workspace.tree, self._source
        paths = (path for path in tree.files([source.owner]) if not tree.layout.holds_entries(path))
        names = {name: name for name in (path.removeprefix(source.owner) for path in paths)}
        if self._undoes:
            earlier = (record.fields.get("notes") for record in self._undoes)
            names = {
                now: str(old) for each in earlier if isinstance(each, dict) for now, old in each.items() if now in names
            }
        for now, wanted in names.items():
            folder, _, name = (self._target.owner + wanted).rpartition("/")
            while (tree.root / folder / name).exists():
                name = f"Merged {name}"
            path = self._change.guard.check(f"{folder}/{name}")
            self._change.read(source.owner + now)
            self._change.rename(source.owner + now, path)
            self.notes[path.removeprefix(self._target.owner)] = now


def _is_heading(block: Block) -> bool:
    return not block.entry and block.raw.startswith("#")
