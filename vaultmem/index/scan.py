"""What differs between the files and the catalog, read in batches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

from vaultmem.base import kinds, limits
from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.files import UNSETTLED
from vaultmem.base.layout import FACTS, below
from vaultmem.base.progress import Progress
from vaultmem.entries.tombstones import Tombstones
from vaultmem.index.catalog import Catalog, Indexed
from vaultmem.index.records import Record, RecordBuilder
from vaultmem.notes.text import version_of
from vaultmem.notes.tree import Tree, is_document

_BATCH_SIZE = 500
"""Notes and passages together."""
_AFTER_LESSONS = (kinds.DECISION, kinds.STANDARD, kinds.HOT)

Limit = Callable[[int, bool], bool]
"""Whether to stop before a new file, given the notes and passages that were read, and whether it is of the past."""
Batch = dict[str, Record | None]
"""What each path holds now. None if it is gone."""


@dataclass
class Changes:
    changed: int = 0
    removed: int = 0


class Scan:
    """One comparison of some folders or files with the catalog."""

    def __init__(self, tree: Tree, under: Sequence[str], catalog: Catalog, record_builder: RecordBuilder) -> None:
        self._tree = tree
        self._catalog = catalog
        self._record_builder = record_builder
        self._stamps = tree.stamps(under)
        known = catalog.stamps(under)
        changed = tree.held({path: old for path, old in known.items() if not old or old != self._stamps.get(path)})
        self.indexed = catalog.indexed(changed)
        """What the catalog has of the files that may have changed."""
        self._differing = sorted([*changed, *(path for path in self._stamps if path not in known)])
        self.unread = 0
        """How many new files a limit has left for later."""

    def batches(self, changes: Changes, progress: Progress, limit: Limit | None) -> Iterator[Batch]:
        """What the catalog holds already is brought up to date whatever the limit."""
        to_check = self._to_check()
        batch: Batch = {}
        same: dict[str, str] = {}
        size = read = 0
        for done, path in enumerate(to_check, 1):
            known, kind = self.indexed.get(path), self._tree.layout.kind_of(path)
            if limit and not known and kind != kinds.TOMBSTONE and limit(read + size, kind in kinds.OF_THE_PAST):
                self.unread = len(to_check) - done + 1
                break
            record = self._read(path, known) if path in self._stamps else None
            if record and known and record.version == known.version:
                same[path] = record.stamp
            elif record or known:
                batch[path] = record
                size += 1 + (len(record.passages) if record else 0)
                has_text = bool(record and (record.passages or record.follows))
                changes.changed += has_text
                changes.removed += bool(known and not has_text)
                if not record and is_document(path):
                    self._record_builder.documents.discard(path)
            if size >= _BATCH_SIZE:
                yield batch
                batch, size, read = {}, 0, read + size
            progress("Reading notes", done, len(to_check))
        yield batch
        if same:
            self._catalog.restamp(same)

    def _to_check(self) -> list[str]:
        """Tombstones come first. Whatever is forgotten after they were read then shows as a change to them."""
        differing = self._differing
        tombstones = [path for path in differing if self._tree.layout.kind_of(path) == kinds.TOMBSTONE]
        holds_text = bool(tombstones and self._catalog.fact("revision"))
        reached = [path for changed in tombstones if holds_text for path in self._apply_tombstones(changed)]
        known = (path for path in differing if path in self.indexed)
        return list(dict.fromkeys([*tombstones, *reached, *known, *self._by_worth(differing)]))

    def _by_worth(self, paths: list[str]) -> list[str]:
        """Lessons, then decisions, standards and hot topics, other notes, and the past from its newest day on."""
        kind_of = {path: self._tree.layout.kind_of(path) for path in paths}
        notes = [path for path in paths if kind_of[path] not in kinds.OF_THE_PAST]
        past = [path for path in paths if kind_of[path] in kinds.OF_THE_PAST]
        notes.sort(key=lambda path: (kind_of[path] != kinds.LESSON, kind_of[path] not in _AFTER_LESSONS))
        return notes + sorted(past, key=lambda path: path.rpartition("/")[2][:10], reverse=True)

    def _apply_tombstones(self, tombstones_path: str) -> list[str]:
        """If tombstones have changed, the index must be erased. Gives the files to read again."""
        known = self.indexed.get(tombstones_path)
        record = self._read(tombstones_path, known)
        if not record or (known and record.version == known.version):
            return []
        owner = tombstones_path.rpartition("/")[0]
        layout, tombstones_of = self._tree.layout, cache(partial(Tombstones.read, self._tree))
        reach = layout.folders.operators if below(owner, layout.folders.operators) else owner
        reached = set()
        for path, id in self._catalog.entries_under(reach):
            tombstones = tombstones_of(layout.owner_of(path) or owner)
            if tombstones.forget_all_ids or tombstones.names(id) or path.endswith(FACTS):
                reached.add(path)
        self._catalog.set_fact("forgot", 1)
        self._catalog.begin(reached)
        self._stamps |= self._tree.stamps(reached)
        self.indexed |= self._catalog.indexed(reached)
        return sorted(reached)

    def _read(self, path: str, known: Indexed | None) -> Record | None:
        stamp, scope = self._stamps.get(path, UNSETTLED), self._tree.layout.scope_of(path)
        with suppress(NotFound):
            try:
                data = self._tree.read(path)
                if known and version_of(data) == known.version:
                    return Record(path, stamp, scope, version_of(data))
                note = self._record_builder.note_of(path, data)
                if known and known.passages and version_of(data[: known.size]) == known.version:
                    record = self._record_builder.grown(note, stamp, data[known.size :], known.passages)
                else:
                    record = self._record_builder.record(note, stamp)
                if sum(len(labels) for _, labels in record.passages) > limits.LABELS:
                    raise UnreadableNote("it has too many tags and property values for its length.", "Split it.")
                return replace(record, size=len(data))
            except UnreadableNote as error:
                return Record(path, stamp, scope, version=str(error), skipped=str(error))
        return None
