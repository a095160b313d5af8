"""One build of the index: a catalog and two keyword indexes, kept equal to the files."""

import copy
import time
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import TypeVar, cast

from vaultmem.base.progress import Progress
from vaultmem.index.catalog import NOTE_SHIFT, NOTES, PASSAGES, TAILS, Catalog
from vaultmem.index.database import Damaged
from vaultmem.index.keywords import Fresh, FreshDocument, Keywords
from vaultmem.index.labels import languages_in_labels
from vaultmem.index.records import Document, Record, RecordBuilder, note_document, passage_document
from vaultmem.index.scan import Batch, Changes, Limit, Scan
from vaultmem.index.segments import Segments, Writer
from vaultmem.notes.tree import Tree

ERASURE_PENDING = "forgotten text is hidden, but erasing it from the index's files is pending"

_MOST_FRESH = 400  # Documents and stale notes that may wait for a commit to tantivy.
_WASTE_SHARE = 0.25  # A rebuild is due when the deleted passages exceed this share of the live ones,
_WASTE_FLOOR = 50  # plus this many.
_MIN_COMMIT_INTERVAL = 0.5  # Seconds between two commits of a bulk load.
_MAX_COMMIT_INTERVAL = 30.0

Result = TypeVar("Result")


class Generation:
    """One build of the index. Its caller holds the index's lock, except to read a snapshot."""

    passages: Keywords
    notes: Keywords
    resolved_links: dict[tuple[str, tuple[str, ...]], list[int]]
    """What searches have found out about links, until the next change."""

    def __init__(self, folder: Path, record_builder: RecordBuilder) -> None:
        self.folder = folder
        self._record_builder = record_builder
        self.catalog = Catalog(folder / "catalog.db")
        self._segments = {part: Segments(folder / part) for part in (PASSAGES, NOTES)}
        self._fresh: dict[int, FreshDocument] = {}
        self._commits = self.catalog.fact("commits")
        self.revision = -1
        self._reload()

    def close(self) -> None:
        self.catalog.close()

    def snapshot(self) -> "Generation":
        """The index as it is now, to read while others change it. Close it afterwards."""
        snapshot = copy.copy(self)
        snapshot.catalog = self.catalog.snapshot()
        return snapshot

    def remembered(self, work: Callable[[Catalog], Result]) -> Result:
        """What a function makes of the catalog. It is worked out once until the next change."""
        if work not in self._results:
            self._results[work] = work(self.catalog)
        return cast(Result, self._results[work])

    @property
    def holds_forgotten_text(self) -> bool:
        """No search finds it, but tantivy keeps deleted terms, and its vectors are still there."""
        return bool(self.catalog.fact("forgot"))

    @property
    def unread(self) -> int:
        """How many files its first build has yet to read."""
        return self.catalog.fact("unread") or 0

    @property
    def needs_rebuild(self) -> bool:
        """Whether it holds forgotten text, or much that was deleted. Only building it again removes those."""
        waste = max(self.passages.deleted, self.catalog.fact("dropped") or 0)
        return self.holds_forgotten_text or waste > self.passages.size * _WASTE_SHARE + _WASTE_FLOOR

    def refresh(self) -> None:
        """Take in what other processes have indexed, and finish a commit that a kill cut short."""
        if self.catalog.fact("committing"):
            self.commit()
        self._reload()

    def catch_up(
        self, tree: Tree, under: Sequence[str], changes: Changes, progress: Progress, limit: Limit | None = None
    ) -> int:
        """Index what differs between these folders or files and the catalog. Says how many files are left unread."""
        if not under:
            return 0
        scan = Scan(tree, under, self.catalog, self._record_builder)
        for are_many, parts in groupby(self._by_route(scan.batches(changes, progress, limit)), itemgetter(0)):
            batches = (batch for _, batch in parts)
            if are_many:
                self._add_many(batches, scan)
            else:
                for batch in batches:
                    self._add_few(batch, scan)
        return scan.unread

    def commit(self) -> None:
        """Move the fresh documents to tantivy. To do it twice does no harm."""
        stale, rows = self.catalog.stale_notes(), self.catalog.fresh_documents(self.catalog.fresh_parts())
        if not (stale or rows):
            return
        self.catalog.set_fact("committing", 1)
        passages = [document for part, document in rows.values() if part == PASSAGES]
        notes = {document.note: document for part, document in rows.values() if part == NOTES}
        grown = {document.note: document for part, document in rows.values() if part == TAILS}
        notes |= {note: self._whole_note(notes.get(note, tail)) for note, tail in grown.items()}
        self._segments[PASSAGES].replace(stale, passages, [passage.id for passage in passages])
        self._segments[NOTES].replace(stale | notes.keys(), notes.values())
        self.catalog.clear_fresh()
        self._reload()

    def check_files(self) -> None:
        for segments in self._segments.values():
            segments.check_files()

    def check(self) -> None:
        if (self.passages.size, self.notes.size) != (self.catalog.fact(PASSAGES) or 0, self.catalog.fact(NOTES) or 0):
            raise Damaged("its keywords and its catalog disagree")

    def _by_route(self, batches: Iterator[Batch]) -> Iterator[tuple[bool, Batch]]:
        """Each batch's parts, and whether they go straight to tantivy. Appended entries never do."""
        for batch in batches:
            size = len(batch) + sum(len(record.passages) for record in batch.values() if record)
            if size <= _MOST_FRESH and self.catalog.fact("complete"):
                few = batch
            else:
                few = {path: record for path, record in batch.items() if record and record.follows}
            if many := {path: batch[path] for path in batch if path not in few}:
                yield True, many
            if few:
                yield False, few

    def _add_many(self, batches: Iterator[Batch], scan: Scan) -> None:
        self.commit()
        with self._segments[PASSAGES].writer() as passages, self._segments[NOTES].writer() as notes:
            _BulkLoader(self.catalog, {PASSAGES: passages, NOTES: notes}, scan.indexed).add(batches)
        self._reload()

    def _add_few(self, batch: Batch, scan: Scan) -> None:
        """To the catalog alone, as fresh documents."""
        with self.catalog.transaction():
            ids = self.catalog.begin(batch)
            self.catalog.store(ids.values(), {ids[path]: record for path, record in batch.items() if record})
            for path, record in batch.items():
                is_appended = bool(record and record.follows)
                if path in scan.indexed and not is_appended:
                    self.catalog.mark_stale(ids[path])
                if record and (documents := _documents_of(ids[path], record)):
                    self.catalog.add_fresh(PASSAGES, documents)
                    self.catalog.add_fresh(TAILS if is_appended else NOTES, [note_document(documents)])
        if self.catalog.count_fresh() > _MOST_FRESH:
            self.commit()
        self._reload()

    def _whole_note(self, part: Document) -> Document:
        """The document of a note that has grown, with the labels of one of its parts."""
        languages = languages_in_labels(part.labels)
        passages = self.catalog.passages_of(part.note)
        return note_document(passage_document(0, part.note, passage, 0, part.labels, languages) for passage in passages)

    def _reload(self) -> None:
        catalog = self.catalog
        if (revision := catalog.fact("revision") or 0) == self.revision:
            return
        if (commits := catalog.fact("commits")) != self._commits:
            for segments in self._segments.values():
                segments.reload()
        parts, stale = catalog.fresh_parts(), catalog.stale_notes()
        for row, (part, document) in catalog.fresh_documents(parts.keys() - self._fresh.keys()).items():
            self._fresh[row] = FreshDocument(document, is_tail=part == TAILS)
        self._fresh = {row: self._fresh[row] for row in parts}
        of_passages = Fresh(document for row, document in self._fresh.items() if parts[row] == PASSAGES)
        of_notes = Fresh(document for row, document in self._fresh.items() if parts[row] != PASSAGES)
        self.passages = Keywords(self._segments[PASSAGES].without(stale), of_passages)
        self.notes = Keywords(self._segments[NOTES].without(stale), of_notes)
        self.resolved_links = {}
        self._results: dict[object, object] = {}
        self.revision, self._commits = revision, commits


class _BulkLoader:
    """Indexes many notes straight into tantivy, holding one batch in memory.

    Until the next commit its notes count as unfinished, so after a kill they are indexed again.
    """

    def __init__(self, catalog: Catalog, writers: Mapping[str, Writer], indexed: Container[str]) -> None:
        self._catalog = catalog
        self._writers = writers
        self._indexed = indexed
        self._gone: list[int] = []
        self._states: dict[int, tuple[str, str]] = {}

    def add(self, batches: Iterator[Batch]) -> None:
        """The commit interval doubles each time, so a run that is cut short keeps about half of its work or more."""
        started = time.monotonic()
        for first in batches:
            now = time.monotonic()
            end = now + min(max(now - started, _MIN_COMMIT_INTERVAL), _MAX_COMMIT_INTERVAL)
            with self._catalog.transaction():
                for batch in chain([first], batches):
                    self._stage(batch)
                    if time.monotonic() >= end:
                        break
            self._commit()

    def _stage(self, batch: Batch) -> None:
        ids = self._catalog.begin(batch)
        for writer in self._writers.values():
            writer.delete("note", [ids[path] for path in batch if path in self._indexed])
        records = {ids[path]: record for path, record in batch.items() if record}
        for note, record in records.items():
            if documents := _documents_of(note, record):
                self._writers[PASSAGES].add(documents)
                self._writers[NOTES].add([note_document(documents)])
        self._catalog.store(records, records, is_finished=False)
        self._states |= {note: (record.stamp, record.version) for note, record in records.items()}
        self._gone += (note for note in ids.values() if note not in records)

    def _commit(self) -> None:
        """A note that is gone leaves the catalog last. After a kill, only its row would lead to its documents."""
        for writer in self._writers.values():
            writer.commit()
        with self._catalog.transaction():
            self._catalog.store(self._gone, {})
            self._catalog.finish(self._states)
            self._catalog.clear_fresh()
        self._gone, self._states = [], {}


def _documents_of(note: int, record: Record) -> list[Document]:
    first = (note << NOTE_SHIFT) + record.follows
    return [
        passage_document(first + at, note, passage, record.keys[at], labels, record.languages)
        for at, (passage, labels) in enumerate(record.passages)
    ]
