"""What the index keeps of one note: its labelled passages, and their documents for the keyword indexes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.dates import date_in
from vaultmem.base.encoding import without_surrogates
from vaultmem.base.kinds import Kind
from vaultmem.base.layout import is_conflict_copy
from vaultmem.base.names import nfc
from vaultmem.base.scopes import names_of
from vaultmem.base.wording import one_line
from vaultmem.entries.entry import Entry, only_ends_a_session
from vaultmem.entries.file import EntryFile, is_appended
from vaultmem.entries.handoff import HandoffNote
from vaultmem.entries.retractions import REWOUND
from vaultmem.entries.tombstones import Tombstones
from vaultmem.entries.turn import StoredTurn
from vaultmem.index import labels, terms
from vaultmem.index.labels import day_number, kind_label, label, project_label
from vaultmem.index.passage import APPLIES_WHEN, LONGEST, Passage, Span, cut, note_spans
from vaultmem.index.profile import Profile, Summary, task_properties
from vaultmem.index.terms import languages_in, stems
from vaultmem.index.turns import TurnRow, turn_labels
from vaultmem.notes.documents import Documents, as_note
from vaultmem.notes.markdown import Markdown
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.policy import Policy, expiry_of, names_of_project, projects_of
from vaultmem.notes.properties import as_texts
from vaultmem.notes.prose import without_machine_data
from vaultmem.notes.statuses import Status
from vaultmem.notes.tasks import Checkbox, open_checkboxes
from vaultmem.notes.text import Source, without_comments
from vaultmem.notes.tree import Tree, is_document
from vaultmem.writing.secrets import masked_note, without_secrets

Labelled = tuple[Passage, list[str]]
NO_VECTOR = 1
"""The key of a passage that needs none."""
_APPLIES_WHEN_NAMES = ("applies_when", "applies-when", "applies when", "applieswhen")
_MOST_APPLIES_WHEN = 20  # Values of that property that get a passage each.
_NOT_INDEXED = (kinds.TOMBSTONE, kinds.REPOSITORY, kinds.MERGE, kinds.RETRACTION, kinds.USE)
_QUOTED = re.compile(r"^  > (.*)", re.MULTILINE)
_LANGUAGE_SAMPLE = 4000  # Characters at the end of a file, from which the language of new entries is guessed.
_LONGEST_NAME = 200  # Characters of a title or a heading.
_LONGEST_SOURCE = 2000  # Characters of a `source`.


@dataclass(frozen=True)
class Record:
    path: str
    stamp: str
    scope: str
    version: str = ""
    passages: tuple[Labelled, ...] = ()
    skipped: str | None = None
    warning: str | None = None
    profile: Profile | None = None
    summary: Summary | None = None
    checkboxes: tuple[Checkbox, ...] = ()
    languages: tuple[str, ...] = ()
    turns: dict[int, TurnRow] = field(default_factory=dict)
    """Each by the place of its first passage."""
    expires: str | None = None
    """After that day it must be indexed again."""
    size: int = 0
    follows: int = 0
    """If entries were only appended: how many passages are indexed already. `passages` then has the new ones."""

    @cached_property
    def keys(self) -> list[int]:
        return [passage.key if _needs_a_vector(passage, own) else NO_VECTOR for passage, own in self.passages]


def _needs_a_vector(passage: Passage, own: list[str]) -> bool:
    """A trivial or rewound turn, or a session's end in the log, is never served. Keywords still find it."""
    return passage.kind not in (kinds.SESSION.name, kinds.LOG.name) or labels.RECALLABLE in own


class RecordBuilder:
    """Cuts notes into passages, and labels each with what the policy says of it."""

    def __init__(self, tree: Tree, policy: Policy) -> None:
        self._tree = tree
        self._layout = tree.layout
        self.policy = policy
        self.documents = Documents(tree.root)

    def note_of(self, path: str, data: bytes) -> Note:
        """Raises UnreadableNote."""
        if not is_document(path):
            return Note(path, data)
        return as_note(path, data, "") if self.policy.is_excluded(path) else self.documents.note(path, data)

    def record(self, note: Note, stamp: str) -> Record:
        path, policy = note.path, self.policy
        record = Record(path, stamp, self._layout.scope_of(path), note.version)
        kind = policy.kind_of(note)
        if is_conflict_copy(path):
            return replace(record, skipped="it is a conflict copy. `vaultmem conflict resolve` ends it.")
        if kind in _NOT_INDEXED or policy.is_excluded(path):
            return record
        shown = note if kind.holds_entries else masked_note(note, self._layout)
        expires = None if policy.has_expired(note) else expiry_of(note)
        record = replace(record, summary=Summary.of(shown, policy), expires=expires)
        shared = _note_labels(shown, record.scope, kind)
        if kind.holds_entries:
            passages, turns = self._of_entries(note, note.source, kind, shared)
            record = replace(record, turns=turns)
        else:
            visible = shown.without_comments()
            visible = visible.with_body(without_machine_data(visible.body))
            passages = list(self._of_note(visible, kind, shared))
            record = replace(record, profile=Profile.of(visible, policy), checkboxes=tuple(open_checkboxes(visible)))
        if kind == kinds.HANDOFF and not policy.is_hidden(path):
            passages += _published_answer(HandoffNote(note, self._layout), shared)
        prose = " ".join(passage.body for passage, _ in passages) or note.title
        return _with_passages(replace(record, warning=policy.warning(note)), passages, prose)

    def grown(self, note: Note, stamp: str, tail: bytes, indexed: int) -> Record:
        """For a file that has only gained a tail since it gave `indexed` passages. New entries are cut alone."""
        kind = self.policy.kind_of(note)
        if not (kind in kinds.OF_THE_PAST and is_appended(note.source, tail)):
            return self.record(note, stamp)
        record = Record(note.path, stamp, self._layout.scope_of(note.path), note.version, follows=indexed)
        source = Source(tail.decode())
        line = note.text.count("\n") - source.text.count("\n")
        passages, turns = self._of_entries(note, source, kind, _note_labels(note, record.scope, kind), line)
        prose = " ".join(reversed(_QUOTED.findall(note.text[-_LANGUAGE_SAMPLE:])))  # One message may be too short.
        return _with_passages(replace(record, turns=turns, warning=self.policy.warning(note)), passages, prose)

    def _of_note(self, note: Note, kind: Kind, shared: list[str]) -> Iterator[Labelled]:
        date = self.policy.date_of(note)
        own = [*shared, *_tag_labels(note.tags), *_serving_labels(projects_of(note) or [""], self.policy.serves(note))]
        if self.policy.leads_to_successor(note):
            own.append(labels.RETIRED)
        for name, values in task_properties(note).items():
            own += (labels.property_label(name, value) for value in values)
        status = self.policy.status_of(note)
        if status == Status.DONE:
            own.append(labels.property_label("status", Status.DONE))  # In whichever words it says so.
        if status in (Status.DONE, Status.RETIRED):
            own.append(labels.CLOSED)
        if kind == kinds.PROJECT:
            own += (label("describes", name) for name in names_of_project(note))
        if not date:
            own.append(labels.UNDATED)
        own = list(dict.fromkeys(own))
        source = note.value("source")[:_LONGEST_SOURCE] or None
        passage = partial(
            Passage, note.path, note.title[:_LONGEST_NAME], kind.name, date=date, entry=None, source=source
        )
        # A lesson's why means little without its rule.
        for span in (*note_spans(note, by_headings=kind != kinds.LESSON), *_applies_when_spans(note)):
            yield (
                passage(span.heading, span.start_line, span.end_line, span.lead, nfc(span.text), header=span.header),
                own,
            )

    def _of_entries(
        self, note: Note, source: Source, kind: Kind, shared: list[str], lines_before: int = 0
    ) -> tuple[list[Labelled], dict[int, TurnRow]]:
        """A passage never spans two entries. `source` is the note's text, or the end of it."""
        file = EntryFile(note.path, source, self._layout).without_comments()
        tombstones = Tombstones.read(self._tree, self._layout.owner_of(note.path) or "")
        replaced, headings = file.replaced_ids(), file.headings()
        is_served = self.policy.serves(note)
        passages: list[Labelled] = []
        turns: dict[int, TurnRow] = {}
        for line, (raw, entry) in file.located(lines_before + 1):
            if not entry or tombstones.covers(entry):
                continue
            entry = replace(entry, text=without_machine_data(without_secrets(entry.text)))
            void = "replaced" if entry.id in replaced else REWOUND if entry.fields.get(REWOUND) else ""
            turn = StoredTurn(entry) if kind == kinds.SESSION and is_served and not void else None
            is_routine = turn.is_trivial if turn else kind == kinds.LOG and only_ends_a_session(entry)
            date = date_in(entry.time or "") or date_in(entry.text[:10]) or self.policy.date_of(note)
            serving = _serving_labels([entry.project or ""], is_served and not void and not is_routine)
            own = [*shared, *_tag_labels(_tags_in(entry.text)), *serving, *([] if date else [labels.UNDATED])]
            passage = partial(
                Passage,
                note.path,
                note.title,
                kind.name,
                _entry_heading(note, kind, entry, headings.get(entry.id, ""), void),
                date=date,
                entry=entry.id,
                source=without_surrogates(entry.field_text("source") or "")[:_LONGEST_SOURCE] or None,
            )
            lines = entry.text.split("\n")
            first_of_text = line + max(raw.rstrip().count("\n") + 1 - len(lines), 0)
            for at, span in enumerate(cut(lines, first_of_text)):
                start = line if span.start_line == first_of_text else span.start_line  # With the entry's caption.
                text = nfc(without_surrogates(span.text))
                if turn and not at:
                    turns[len(passages)] = TurnRow.of(turn)
                of_passage = [*own, *turn_labels(turn)] if turn and not at else own
                passages.append((passage(start, span.end_line, 0, text, header=span.header), of_passage))
        return passages, turns


def _with_passages(record: Record, passages: list[Labelled], prose: str) -> Record:
    """Each passage is labelled with the languages that `prose` may be in."""
    languages = languages_in(prose)
    if languages:
        of_languages = [label("language", code) for code in languages]
        passages = [(passage, [*own, *of_languages]) for passage, own in passages]
    return replace(record, passages=tuple(passages), languages=tuple(languages))


def _applies_when_spans(note: Note) -> Iterator[Span]:
    """A passage for each case in which the note says that it applies. Alone, it is close to such a prompt."""
    names = "|".join(_APPLIES_WHEN_NAMES)
    found = re.search(rf"(?im)^\W*(?:{names})\W*:", note.text[: note.body_start])
    line = note.text.count("\n", 0, found.end()) + 1 if found else 1
    for text in note.values(*_APPLIES_WHEN_NAMES)[:_MOST_APPLIES_WHEN]:
        yield Span(line, line, one_line(without_comments(text))[:LONGEST], APPLIES_WHEN)


def _entry_heading(note: Note, kind: Kind, entry: Entry, typed_under: str, void: str) -> str:
    """`void` says why the entry no longer holds, if it does not."""
    task = (note.value("task") or note.title) if kind == kinds.EPISODE else ""
    heading = without_surrogates(entry.key or entry.field_text("role") or task or typed_under)[:_LONGEST_NAME]
    return f"{heading} ({void})".strip() if void else heading


def _published_answer(handoff: HandoffNote, shared: list[str]) -> Iterator[Labelled]:
    """The only part of a hand-off that `ask` can reach. The question is its heading: searched, but never given out."""
    if handoff.is_published:
        heading = without_surrogates(one_line(handoff.question))[:300]
        place = (handoff.note.path, "", kinds.HANDOFF.name, heading, *handoff.answer_lines)
        yield (
            Passage(*place, 0, nfc(without_secrets(handoff.answer, by_shape=True)), None, None, None),
            [*shared, *_serving_labels([""], True)],
        )


def _tag_labels(tags: list[str]) -> list[str]:
    return [label("tag", parent) for tag in tags for parent in _with_parents(tag)]


def _serving_labels(projects: list[str], servable: bool) -> list[str]:
    return [project_label(project) for project in projects] + ([labels.RECALLABLE] if servable else [])


def _tags_in(text: str) -> list[str]:
    return Markdown(without_surrogates(text)).tags if "#" in text else []


def _note_labels(note: Note, scope: str, kind: Kind) -> list[str]:
    found = [labels.EVERY, kind_label(kind), *map(labels.scope_label, names_of(scope))]
    found += (label("folder", folder) for folder in _with_parents(note.path.rpartition("/")[0]))
    found += (label("name", name) for name in (stem_of(note.path), note.title, *note.aliases))
    found += (labels.property_label(name, text) for name, value in note.properties.items() for text in as_texts(value))
    return list(dict.fromkeys(found))


def _with_parents(nested: str) -> list[str]:
    return list(accumulate(nested.split("/")[:50], "{}/{}".format)) if nested else []


class Document(NamedTuple):
    """A passage or a whole note, as the keyword indexes take it."""

    id: int
    note: int
    words: str
    labels: Sequence[str]
    key: int = 0
    day: int = 0
    stems: str = ""


def passage_document(
    id: int, note: int, passage: Passage, key: int, labels: Sequence[str], languages: Sequence[str]
) -> Document:
    """Its words are a line of context, and then its own."""
    text = passage.in_context
    own_stems = " ".join(stems(terms.without_marks(text), languages)) if languages else ""
    words = f"{terms.in_order(text)} {terms.parts(text)}"
    return Document(id, note, words, labels, key, day_number(passage.date), own_stems)


def note_document(passages: Iterable[Document]) -> Document:
    """All of a note's words. Its context and labels are those of its first passage."""
    first, *others = passages
    words = " ".join([first.words, *(other.words.partition("\n")[2] for other in others)])
    all_stems = " ".join(passage.stems for passage in (first, *others))
    return Document(first.note, first.note, words, first.labels, stems=all_stems)
