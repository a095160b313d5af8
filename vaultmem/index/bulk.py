"""Indexing many notes at once, straight into tantivy. Memory holds one batch, however many there are."""

import time
from collections.abc import Container, Iterator, Mapping
from itertools import chain

from vaultmem.index.catalog import NOTE_SHIFT, NOTES, PASSAGES, Catalog
from vaultmem.index.documents import Document, note_document, passage_document
from vaultmem.index.records import Record
from vaultmem.index.scan import Batch
from vaultmem.index.segments import Writer

_SHORTEST_STINT, _LONGEST_STINT = 0.5, 30.0
"""Seconds between commits."""


class Bulk:
    """Adds batches in stints, each with one commit. Until then its notes are unfinished, so a kill costs a redo."""

    def __init__(self, catalog: Catalog, writers: Mapping[str, Writer], indexed: Container[str]) -> None:
        self._catalog = catalog
        self._writers = writers
        self._indexed = indexed
        self._gone: list[int] = []
        self._states: dict[int, tuple[str, str]] = {}

    def add(self, batches: Iterator[Batch]) -> None:
        """A stint lasts as long as all before it, so a run that is cut short keeps about half of its work or more."""
        started = time.monotonic()
        for first in batches:
            now = time.monotonic()
            end = now + min(max(now - started, _SHORTEST_STINT), _LONGEST_STINT)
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
            if documents := documents_of(note, record):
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


def documents_of(note: int, record: Record) -> list[Document]:
    first = (note << NOTE_SHIFT) + record.follows
    return [
        passage_document(first + at, note, passage, record.keys[at], labels, record.languages)
        for at, (passage, labels) in enumerate(record.passages)
    ]
