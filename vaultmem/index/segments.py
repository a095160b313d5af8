"""The documents that are committed to tantivy. Users' text never meets its query parser: queries are built of terms."""

import math
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tantivy
from tantivy import Occur, Query

from vaultmem.index.database import Damaged, damage_in
from vaultmem.index.labels import EVERY, EVERYTHING, Selection
from vaultmem.index.records import Document
from vaultmem.index.terms import ANALYZER, count_terms, is_stem

K1 = 1.2  # BM25's two parameters, as tantivy has them.
B = 0.75
CACHED_SELECTIONS = 1000  # Filters whose results are remembered until the next change.
_EXACT_LENGTHS = 24  # tantivy stores a field's length exactly up to this many tokens,
_LENGTH_BITS = 4  # and this many significant bits of the rest.
_WRITER_HEAP = 15_000_000  # Bytes. The least that tantivy takes.


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("words", tokenizer_name="words")
    builder.add_text_field("stems", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("labels", tokenizer_name="raw", index_option="basic")
    builder.add_unsigned_field("note", indexed=True)
    builder.add_unsigned_field("id", indexed=True, fast=True)
    builder.add_unsigned_field("key", fast=True)
    builder.add_unsigned_field("day", fast=True)
    builder.add_unsigned_field("words_length", fast=True)
    builder.add_unsigned_field("stems_length", fast=True)
    return builder.build()


_SCHEMA = _schema()


class Segments:
    """One tantivy index on disk: of passages, or of whole notes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with damage_in(folder, ValueError):
            folder.mkdir(exist_ok=True)
            self._index = tantivy.Index(_SCHEMA, path=str(folder))
            self._index.config_reader("manual")
            self._index.register_tokenizer("words", ANALYZER)
        self.reload()

    def reload(self) -> None:
        with damage_in(self._folder, ValueError):
            self._index.reload()
            self._committed = Committed(self._folder, self._index.searcher(), set())
            self._mapped = self._files()

    def without(self, notes: Collection[int]) -> "Committed":
        """What was committed at the last reload, less the documents of these notes."""
        if notes != self._committed.hidden:
            self._committed = Committed(self._folder, self._committed.searcher, notes)
        return self._committed

    def check_files(self) -> None:
        """Segments are mapped into memory and never change. To read one that was cut short would kill the process."""
        if any(self._mapped.get(name, stamp) != stamp for name, stamp in self._files().items()):
            raise Damaged("a file of its keywords was overwritten")

    def _files(self) -> dict[str, tuple[int, int]]:
        with os.scandir(self._folder) as files:
            segments = {file.name: file.stat() for file in files if not file.name.endswith((".json", ".lock"))}
        return {name: (status.st_size, status.st_mtime_ns) for name, status in segments.items()}

    @contextmanager
    def writer(self) -> Iterator["Writer"]:
        """Only one can be open. Its commits are merged in the background, so do not reload before it is closed."""
        with damage_in(self._folder, ValueError):
            writer = self._index.writer(_WRITER_HEAP, num_threads=1)
            writer.garbage_collect_files()  # A killed commit leaves files under the names that this one needs.
        try:
            yield Writer(self._folder, writer)
        finally:
            with damage_in(self._folder, ValueError):
                writer.wait_merging_threads()

    def replace(self, notes: Collection[int], documents: Iterable[Document], ids: Collection[int] = ()) -> None:
        """In one commit: delete the documents of these notes and those with these ids, and add others."""
        with self.writer() as writer:
            writer.delete("note", notes)
            writer.delete("id", ids)
            writer.add(documents)
            writer.commit()


class Writer:
    """Changes to one index, in order. None counts before the next commit."""

    def __init__(self, folder: Path, writer: tantivy.IndexWriter) -> None:
        self._folder = folder
        self._writer = writer

    def delete(self, field: str, values: Collection[int]) -> None:
        if values:
            with damage_in(self._folder, ValueError):
                self._writer.delete_documents_by_query(any_number(field, values))

    def add(self, documents: Iterable[Document]) -> None:
        with damage_in(self._folder, ValueError):
            for document in documents:
                lengths = {"words_length": count_terms(document.words), "stems_length": len(document.stems.split())}
                self._writer.add_document(tantivy.Document.from_dict(document._asdict() | lengths, _SCHEMA))

    def commit(self) -> None:
        with damage_in(self._folder, ValueError):
            self._writer.commit()


class Committed:
    """One commit's documents, less those of the `hidden` notes, which have changed since. It never changes."""

    def __init__(self, folder: Path, searcher: tantivy.Searcher, hidden: Collection[int]) -> None:
        self._folder = folder
        self.searcher = searcher
        self.hidden = hidden
        self._counts: dict[Selection, int] = {}
        self._average_lengths: dict[str, float] = {}
        self.size = self.count(EVERYTHING) if hidden else searcher.num_docs
        self.deleted = self._frequency("labels", EVERY) - self.size

    def count(self, selection: Selection) -> int:
        if (count := self._counts.get(selection)) is None:
            if len(self._counts) > CACHED_SELECTIONS:
                self._counts = {}
            count = self._counts[selection] = self.count_matches(Query.all_query(), selection)
        return count

    def count_matches(self, query: Query, selection: Selection) -> int:
        return int(self._search(self._within(query, selection), 1, count=True).count)

    def is_all_of(self, selection: Selection) -> bool:
        """Whether tantivy's own statistics are those of the selection."""
        return not self.deleted and self.count(selection) == self.size

    def frequency(self, term: str) -> int:
        """How many documents hold a term, deleted ones too."""
        return self._frequency(_field_of(term), term)

    def terms_starting_with(self, start: str, selection: Selection, limit: int) -> dict[str, int]:
        """The most frequent, each with the number of documents that hold it."""
        within = None if self.is_all_of(selection) else self._within(Query.all_query(), selection)
        with damage_in(self._folder, ValueError):
            return dict(self.searcher.terms_with_prefix(_field_of(start), start, within, limit))

    def labels_starting_with(self, start: str, selection: Selection) -> dict[str, int]:
        with damage_in(self._folder, ValueError):
            return dict(self.searcher.terms_with_prefix("labels", start, self._within(Query.all_query(), selection)))

    def average_length(self, term: str) -> float | None:
        """The average length that tantivy scores this term's field with. None if no document holds the term.

        tantivy has no call for it, so it is solved from the BM25 score of one document, whose length is known.
        """
        field = _field_of(term)
        counted_once = Query.term_query(_SCHEMA, field, term, "basic")
        if field not in self._average_lengths and (hits := self._search(counted_once, 1).hits):
            score, length = hits[0][0], stored_length(self.values(f"{field}_length", hits)[0])
            saturation = (K1 + 1) * idf(self.frequency(term), self.size + self.deleted) / score - 1
            self._average_lengths[field] = length * B / (saturation / K1 - (1 - B))
        return self._average_lengths.get(field)

    def hits(self, query: Query, selection: Selection, limit: int) -> list[Any]:
        """The best scores, each with its document's address."""
        return list(self._search(self._within(query, selection), limit).hits)

    def values(self, field: str, hits: list[Any]) -> list[Any]:
        with damage_in(self._folder, ValueError):
            values = self.searcher.fast_field_values(field, [address for _, address in hits])
        if None in values:
            raise Damaged(f"a passage has lost its {field}")
        return values

    def _frequency(self, field: str, term: str) -> int:
        with damage_in(self._folder, ValueError):
            return self.searcher.doc_freq(field, term)

    def _search(self, query: Query, limit: int, *, count: bool = False) -> Any:
        with damage_in(self._folder, ValueError):
            return self.searcher.search(query, max(limit, 1), count=count)

    def _within(self, query: Query, selection: Selection) -> Query:
        """The query's documents, with its scores, that lie in the selection."""
        needed = [_any_label(group) for group in selection.groups]
        needed += (Query.phrase_query(_SCHEMA, "words", list(p)) if p[1:] else word(p[0]) for p in selection.phrases)
        if selection.days:
            needed.append(Query.range_query(_SCHEMA, "day", tantivy.FieldType.Unsigned, *selection.days))
        clauses = [(Occur.Must, Query.const_score_query(need, 0.0)) for need in needed]
        if selection.without:
            clauses.append((Occur.MustNot, _any_label(selection.without)))
        if self.hidden:
            clauses.append((Occur.MustNot, any_number("note", self.hidden)))
        return Query.boolean_query([(Occur.Must, query), *clauses]) if clauses else query


def idf(holders: int, total: int) -> float:
    """tantivy's own formula."""
    return math.log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))


def stored_length(length: int) -> int:
    """tantivy keeps a length in one byte, so it rounds a long one down."""
    rest = max(length - _EXACT_LENGTHS, 0)
    return length - rest % (1 << max(rest.bit_length() - _LENGTH_BITS, 0))


def word(term: str) -> Query:
    return Query.term_query(_SCHEMA, _field_of(term), term, "freq")


def any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def any_number(field: str, values: Iterable[int]) -> Query:
    return Query.term_set_query(_SCHEMA, field, list(values))


def _field_of(term: str) -> str:
    return "stems" if is_stem(term) else "words"


def _any_label(labels: Iterable[str]) -> Query:
    return any_of(Query.term_query(_SCHEMA, "labels", label, "basic") for label in labels)
