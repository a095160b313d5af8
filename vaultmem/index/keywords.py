"""BM25 over the documents that tantivy holds and the fresh ones, as if they were one index."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache

from tantivy import Query

from vaultmem.index.labels import EVERYTHING, Selection
from vaultmem.index.records import Document
from vaultmem.index.segments import CACHED_SELECTIONS, K1, B, Committed, any_number, any_of, idf, stored_length, word
from vaultmem.index.terms import ANALYZER, is_stem

_WIDEST_TIE = 5_000  # Hits that are fetched when the limit falls among equal scores.

Forms = Mapping[str, Mapping[str, float]]
"""For each term of a query: the terms and stems that count as it, each with how much, from 0 to 1."""
_Weighted = list[dict[str, float]]
"""For each term of a query, the weight of each of its forms. The best form alone counts."""
_Scored = tuple[float, int, int]
"""A document's score, day and id."""


class FreshDocument:
    """A document as tantivy would see it. A tail has only the words that were appended to a note."""

    def __init__(self, document: Document, *, is_tail: bool) -> None:
        self.id, self.key, self.day = document.id, document.key, document.day
        self.labels = frozenset(document.labels)
        self.is_tail = is_tail
        words, stems = ANALYZER.analyze(document.words), document.stems.split()
        self.counts = Counter(words + stems)
        self._in_order = f" {' '.join(words)} "
        self._lengths = stored_length(len(words)), stored_length(len(stems))

    def is_in(self, selection: Selection) -> bool:
        return (
            self.labels.isdisjoint(selection.without)
            and not any(map(self.labels.isdisjoint, selection.groups))
            and (not selection.days or selection.days[0] <= self.day <= selection.days[1])
            and all(f" {' '.join(phrase)} " in self._in_order for phrase in selection.phrases)
        )

    def length(self, term: str) -> int:
        """Of the field that would hold this term."""
        return self._lengths[is_stem(term)]

    def bm25(self, term: str, average_length: float) -> float:
        """A term's score, before its IDF."""
        count = self.counts[term]
        return (K1 + 1) * count / (count + K1 * (1 - B + B * self.length(term) / average_length))


class Fresh:
    """The documents that wait for a commit to tantivy, which would cost several searches if each write made one."""

    def __init__(self, documents: Iterable[FreshDocument] = ()) -> None:
        self.documents = list(documents)
        self._terms = set[str]().union(*(document.counts for document in self.documents))
        self._labels = set[str]().union(*(document.labels for document in self.documents))
        self._selected: dict[Selection, list[FreshDocument]] = {}

    def selected(self, selection: Selection) -> list[FreshDocument]:
        """Without tails, whose notes are counted elsewhere."""
        return [document for document in self._with_tails(selection) if not document.is_tail]

    def holding(self, terms: Collection[str], selection: Selection) -> list[FreshDocument]:
        if self._terms.isdisjoint(terms):
            return []
        return [document for document in self._with_tails(selection) if not document.counts.keys().isdisjoint(terms)]

    def terms_starting_with(self, start: str, selection: Selection) -> Counter[str]:
        """Each with the number of documents that hold it."""
        terms = (term for term in self._terms if term.startswith(start) and is_stem(term) == is_stem(start))
        return +Counter({term: len(self.holding([term], selection)) for term in terms})

    def _with_tails(self, selection: Selection) -> list[FreshDocument]:
        if not self.documents or any(map(self._labels.isdisjoint, selection.groups)):
            return []
        if (found := self._selected.get(selection)) is None:
            if len(self._selected) > CACHED_SELECTIONS:
                self._selected = {}
            found = self._selected[selection] = [document for document in self.documents if document.is_in(selection)]
        return found


class Keywords:
    """The words of passages, or of whole notes, at one moment. It never changes, so threads may share it."""

    def __init__(self, committed: Committed, fresh: Fresh) -> None:
        self._committed = committed
        self._fresh = fresh
        self.size = committed.size + len(fresh.selected(EVERYTHING))
        self.deleted = committed.deleted

    def count(self, selection: Selection) -> int:
        if selection == EVERYTHING:
            return self.size
        return self._committed.count(selection) + len(self._fresh.selected(selection))

    def rarity(self, forms: Forms, among: Selection) -> dict[str, float]:
        """Each term's IDF among these documents alone. tantivy's own counts other scopes and deleted documents."""
        total = self.count(among)
        return {term: idf(self.holding(forms[term], among), total) for term in forms}

    def rarity_of_held(self, terms: Iterable[str], among: Selection) -> dict[str, float]:
        """The same for plain terms, without those that none of these documents holds."""
        total = self.count(among)
        return {term: idf(holders, total) for term in terms if (holders := self.holding([term], among))}

    def holding(self, terms: Collection[str], among: Selection) -> int:
        """How many documents hold any of these terms."""
        committed = self._committed
        fresh = len({document.id for document in self._fresh.holding(terms, among)})
        present = [term for term in terms if committed.frequency(term)]
        if not present:
            return fresh
        if len(present) == 1 and committed.is_all_of(among):
            return fresh + committed.frequency(present[0])
        return fresh + committed.count_matches(any_of(map(word, present)), among)

    def is_rare(self, terms: Collection[str], among: Selection, most: float) -> bool:
        """Whether at most so many documents hold any of these terms. Their frequencies mostly tell, with no search."""
        bound = len(list(self._fresh.holding(terms, among))) + sum(map(self._committed.frequency, terms))
        return bound <= most or self.holding(terms, among) <= most

    def starting_with(self, start: str, among: Selection, limit: int) -> list[str]:
        """The most frequent terms, or stems, that start so."""
        counts = Counter(self._committed.terms_starting_with(start, among, limit))
        counts += self._fresh.terms_starting_with(start, among)
        return _most_frequent_first(counts)[:limit]

    def labels_after(self, start: str, among: Selection) -> list[str]:
        """The rest of each label that starts so, the most frequent first."""
        counts = Counter(self._committed.labels_starting_with(start, among))
        labels = (label for document in self._fresh.selected(among) for label in document.labels)
        counts += Counter(label for label in labels if label.startswith(start))
        return [label.removeprefix(start) for label in _most_frequent_first(counts)]

    def best(self, forms: Forms, weights: Mapping[str, float], selection: Selection, limit: int) -> dict[int, float]:
        """The best ids with their BM25 scores, where each term's weight stands in for its IDF."""
        weighted = [{form: share * weight for form, share in forms[term].items()} for term, weight in weights.items()]
        committed = heapq.nsmallest(limit, _sort_keys(self._best_committed(weighted, selection, limit)))
        best: dict[int, float] = {}
        for score, _, id in sorted([*committed, *_sort_keys(self._scored_fresh(weighted, selection))]):
            if len(best) == limit:
                break
            best.setdefault(id, -score)  # A note and its tails have one id.
        return best

    def ids(self, selection: Selection, limit: int) -> list[int]:
        fresh = [document.id for document in self._fresh.selected(selection)[:limit]]
        hits = self._committed.hits(Query.all_query(), selection, limit)[: limit - len(fresh)]
        return sorted([*self._committed.values("id", hits), *fresh])

    def keys(self, selection: Selection) -> list[int]:
        hits = self._committed.hits(Query.all_query(), selection, self._committed.count(selection))
        return [*self._committed.values("key", hits), *(document.key for document in self._fresh.selected(selection))]

    def selected(self, ids: Sequence[int], selection: Selection) -> set[int]:
        if not ids or self.count(selection) == self.size:
            return set(ids)
        hits = self._committed.hits(any_number("id", ids), selection, len(ids))
        fresh = {document.id for document in self._fresh.selected(selection)}
        return fresh.intersection(ids).union(self._committed.values("id", hits))

    def _best_committed(self, weighted: _Weighted, selection: Selection, limit: int) -> Iterator[_Scored]:
        committed, clauses = self._committed, []
        for of_term in weighted:
            options = [
                Query.boost_query(word(form), weight / idf(holders, committed.size + committed.deleted))
                for form, weight in of_term.items()
                if (holders := committed.frequency(form))
            ]
            if options:
                clauses.append(Query.disjunction_max_query(options) if options[1:] else options[0])
        hits = committed.hits(any_of(clauses), selection, limit + 1) if clauses else []
        if len(hits) > limit and hits[-1][0] > hits[limit // 2][0] - 1e-4:
            # The cut fell in a long tie, where chance would choose.
            hits = committed.hits(any_of(clauses), selection, _WIDEST_TIE)
        scores = (score for score, _ in hits)
        return zip(scores, committed.values("day", hits), committed.values("id", hits), strict=True)

    def _scored_fresh(self, weighted: _Weighted, selection: Selection) -> Iterator[_Scored]:
        forms = {form for of_term in weighted for form in of_term}
        documents = self._fresh.holding(forms, selection)
        lengths = self._average_lengths(forms) if documents else {}
        for document in documents:
            score = 0.0
            for of_term in weighted:
                held = of_term.keys() & document.counts.keys()
                score += max((of_term[form] * document.bm25(form, lengths[is_stem(form)]) for form in held), default=0)
            yield score, document.day, document.id

    def _average_lengths(self, terms: Collection[str]) -> dict[bool, float]:
        """Of words and of stems. They are tantivy's where it scores these terms too, so that equal texts tie."""
        lengths: dict[bool, float] = {}
        fresh = self._fresh.documents
        for term in terms:
            if length := self._committed.average_length(term):
                lengths[is_stem(term)] = length
        for term in terms:
            if is_stem(term) not in lengths:
                lengths[is_stem(term)] = sum(document.length(term) for document in fresh) / len(fresh)
        return lengths


def _sort_keys(scored: Iterator[_Scored]) -> Iterator[_Scored]:
    """The best first, and of equals the newest."""
    rounded = cache(round)  # Thousands may have one score.
    return ((-rounded(score, 4), -day, id) for score, day, id in scored)


def _most_frequent_first(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda term: (-counts[term], term))
