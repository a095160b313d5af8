"""What the index keeps of one note."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain

from vaultmem.base.layout import GUIDES
from vaultmem.base.names import nfc, project_key
from vaultmem.base.scopes import names_of
from vaultmem.index import labels
from vaultmem.index.labels import label
from vaultmem.index.passage import Passage
from vaultmem.index.spans import cut, note_spans
from vaultmem.notes.entries.file import EntryFile
from vaultmem.notes.entries.tombstones import Forgotten
from vaultmem.notes.handoff import HandoffNote
from vaultmem.notes.ignore import globs
from vaultmem.notes.markdown import Markdown
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.properties import as_texts, date_in
from vaultmem.notes.source import without_surrogates
from vaultmem.notes.tree import Tree

Labelled = tuple[Passage, list[str]]


@dataclass(frozen=True)
class Record:
    path: str
    stamp: str
    scope: str
    version: str = ""
    passages: tuple[Labelled, ...] = ()
    skipped: str | None = None
    warning: str | None = None
    forgets: bool = False
    """It holds tombstones. Nothing of the text that they name may stay in the cache."""


class Recorder:
    def __init__(self, tree: Tree, no_recall: Iterable[str]) -> None:
        self._tree = tree
        self._layout = tree.layout
        self._kept_from_prompts = globs(no_recall)

    def record(self, note: Note, stamp: str) -> Record:
        path, layout = note.path, self._layout
        scope, place = layout.scope_of(path), layout.kind_of(path)
        if place == "tombstone":
            return Record(path, stamp, scope, note.version, forgets=True)
        holds_entries = layout.holds_entries(path)
        kind = place if holds_entries or place in ("template", "handoff") else note.value("type")[:100].lower() or place
        shared = _note_labels(note, scope, kind)
        servable = not self._kept_from_prompts(path) and _is_servable(note, place)
        passages = (
            self._of_entries(note, kind, shared, servable) if holds_entries else _of_note(note, kind, shared, servable)
        )
        if place == "handoff" and not self._kept_from_prompts(path):
            passages = chain(passages, _published_answer(HandoffNote(note, layout), shared))
        return Record(path, stamp, scope, note.version, tuple(passages), warning=note.warning)

    def _of_entries(self, note: Note, kind: str, shared: list[str], servable: bool) -> Iterator[Labelled]:
        """A passage never spans two entries."""
        file = EntryFile(note.path, note.source.encode(), self._layout)
        forgotten = Forgotten.read(self._tree, self._layout.owner_of(note.path) or "")
        replaced = file.replaced_ids()
        for line, (raw, entry) in file.located():
            if not entry or forgotten.covers(entry):
                continue
            is_current = entry.id not in replaced
            heading = (
                entry.key or entry.field_text("role") or (note.value("task") or note.title if kind == "episode" else "")
            )
            heading = heading[:200] if is_current else f"{heading[:200]} (replaced)".strip()
            date = date_in(entry.time or "") or date_in(entry.text[:10]) or note.date
            tags = [label("tag", parent) for tag in _tags_in(entry.text) for parent in _with_parents(tag)]
            own = [*shared, *tags, *_serving_labels([entry.project or ""], servable and is_current)]
            lines = entry.text.split("\n")
            first = line + max(raw.rstrip().count("\n") + 1 - len(lines), 0)
            for span in cut(lines, first):
                start, text = line if span.start_line == first else span.start_line, nfc(without_surrogates(span.text))
                about = (date, entry.id, without_surrogates(entry.field_text("source") or "")[:2000] or None)
                yield (
                    Passage(
                        note.path, note.title, kind, without_surrogates(heading), start, span.end_line, 0, text, *about
                    ),
                    own,
                )


def _of_note(note: Note, kind: str, shared: list[str], servable: bool) -> Iterator[Labelled]:
    tags = [label("tag", parent) for tag in note.tags for parent in _with_parents(tag)]
    own = list(dict.fromkeys([*shared, *tags, *_serving_labels(note.values("project") or [""], servable)]))
    title, source = note.title[:200], note.value("source")[:2000] or None
    passage = partial(Passage, note.path, title, kind, date=note.date, entry=None, source=source)
    for span in note_spans(note, by_headings=kind != "lesson"):  # A lesson's why means little without its rule.
        yield passage(span.heading, span.start_line, span.end_line, span.lead, nfc(span.text)), own


def _published_answer(handoff: HandoffNote, shared: list[str]) -> Iterator[Labelled]:
    """The only part of a hand-off that `ask` can reach. The question is its heading: searched, but never given out."""
    if handoff.is_published:
        note, heading = handoff.note, without_surrogates(" ".join(handoff.question.split()))[:300]
        passage = Passage(
            note.path, "", "handoff", heading, *handoff.answer_lines, 0, nfc(handoff.answer), None, None, None
        )
        yield passage, [*shared, *_serving_labels([""], True)]


def _is_servable(note: Note, place: str) -> bool:
    """Whether it may be recalled into a prompt. Instructions reach an agent by other ways."""
    withdrawn = ("superseded", "retired", "proposed") if place == "lesson" else ("superseded", "retired")
    return (
        place not in ("template", "rules", "handoff")
        and note.path not in GUIDES
        and note.value("status").lower() not in withdrawn
    )


def project_label(project: str | None) -> str:
    return label("project", project_key(project))


def _serving_labels(projects: list[str], servable: bool) -> list[str]:
    return [project_label(project) for project in projects] + ([labels.RECALLABLE] if servable else [])


def _tags_in(text: str) -> list[str]:
    return Markdown(without_surrogates(text)).tags if "#" in text else []


def _note_labels(note: Note, scope: str, kind: str) -> list[str]:
    found = [labels.EVERY, label("kind", kind), *map(labels.scope_label, names_of(scope))]
    found += (label("folder", folder) for folder in _with_parents(note.path.rpartition("/")[0]))
    found += (label("name", name) for name in (stem_of(note.path), note.title, *note.aliases))
    found += (labels.property_label(name, text) for name, value in note.properties.items() for text in as_texts(value))
    return list(dict.fromkeys(found))


def _with_parents(nested: str) -> list[str]:
    return list(accumulate(nested.split("/")[:50], "{}/{}".format)) if nested else []
