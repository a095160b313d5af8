"""`list`: notes as the rows of a table, chosen by their labels and properties. It asks the index alone."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from vaultmem.base import kinds
from vaultmem.base.dates import date_in
from vaultmem.base.names import fold
from vaultmem.base.scopes import Scopes
from vaultmem.base.wiki_results import ListedNote, NoteList
from vaultmem.base.wording import counted, listed, one_line, shortened
from vaultmem.index.generation import Generation
from vaultmem.index.labels import CLOSED, Selection, day_number, kind_label, link_target
from vaultmem.index.profile import Summary
from vaultmem.notes.properties import as_texts
from vaultmem.notes.prose import plain
from vaultmem.notes.tasks import Checkbox
from vaultmem.search.filters import Condition, meeting
from vaultmem.search.links import successors
from vaultmem.search.searcher import skipped_warning
from vaultmem.wiki.subject import Subject

CHECKBOX = "checkbox"
_DEFAULT_COLUMNS = ("status", "owner", "due", "date", "by", "project")
_HIDDEN_COLUMNS = frozenset({"type", "title", "aliases", "tags", "cssclasses", "applies_when", "ingested"})
_MAX_EXTRA_COLUMNS = 2
_MAX_CELL_CHARS = 100
_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?")


class ListRequest(NamedTuple):
    selection: Selection
    """By folder, tag, kind and date."""
    of_checkboxes: Selection | None
    """The notes whose checkboxes are listed too."""
    tags: list[str]
    conditions: list[Condition]
    subject: Subject | None
    only_open: bool
    sort: str
    columns: list[str]
    limit: int
    today: date


class _Row:
    def __init__(self, id: int, summary: Summary, box: Checkbox | None = None) -> None:
        self.id, self.summary, self.box = id, summary, box

    @cached_property
    def properties(self) -> dict[str, Any]:
        if not self.box:
            return self._details[0]
        return {
            name: values if name == "tags" or values[1:] else values[0] for name, values in self.box.properties.items()
        }

    @cached_property
    def _details(self) -> tuple[dict[str, Any], dict[str, list[str]]]:
        return ({}, self.box.properties) if self.box else self.summary.properties()

    def values(self, name: str) -> list[str]:
        if name == "path":
            return [self.summary.path]
        if name in ("title", "name"):
            return [plain(self.box.text) if self.box else self.summary.title]
        if name == "kind":
            return [CHECKBOX if self.box else self.summary.kind]
        if name == "date":
            return [self.summary.date] if self.summary.date else []
        written, of_task = self._details
        if name in of_task or name in written:
            return of_task.get(name) or as_texts(written[name])
        return next((as_texts(value) for spelling, value in written.items() if fold(spelling) == name), [])


def selections(
    asked: Selection, of_any_kind: Selection, kind_names: list[str], *, checkboxes: bool
) -> tuple[Selection, Selection | None]:
    """The notes to list, and those whose checkboxes are. Files of entries are listed only by their kind.

    A checkbox is a task wherever it stands, but for a standard's, which is a step in a checklist.
    """
    notes = asked if kind_names else asked.besides(*(kind_label(kind) for kind in kinds.KINDS if kind.holds_entries))
    names = set(map(fold, kind_names))
    if not checkboxes and CHECKBOX not in names:
        return notes, None
    if names and names.isdisjoint({kinds.TASK.name, CHECKBOX}):
        return notes, asked
    return notes, of_any_kind.besides(*map(kind_label, (kinds.STANDARD, kinds.PAGE)))


def list_notes(generation: Generation, scopes: Scopes, request: ListRequest) -> NoteList:
    among = Selection.of(scopes)
    selection, warnings = meeting(generation.notes, request.selection, request.conditions, among)
    rows = _rows(generation, selection, request, among, only_open=request.only_open)
    if request.of_checkboxes:
        boxes = list(_checkboxes(generation, request.of_checkboxes, request, among))
        rows, warnings = rows + boxes, [] if boxes else warnings
    if days := request.selection.days:
        if undated := sum(not row.summary.date for row in rows):
            warnings.append(f"the filter by date left out {counted(undated, 'undated note')}.")
        rows = [row for row in rows if row.summary.date and days[0] <= day_number(row.summary.date) <= days[1]]
    key = fold(request.sort.removeprefix("-").strip())
    if rows and not any(row.values(key) for row in rows):
        warnings.append(f"none of these has the property {shortened(key, 100)!r} to sort by.")
    if not rows:
        warnings += _unknown_kinds(generation, request.selection, among)
    shown = _sorted(rows, key, descending=request.sort.startswith("-"))[: request.limit]
    columns = request.columns or _columns(shown, [*(condition.name for condition in request.conditions), key])
    still_open = generation.notes.selected([row.id for row in shown], among.besides(CLOSED))
    notes = tuple(_listed(row, columns, request.today if row.id in still_open else date.min) for row in shown)
    return NoteList(notes, len(rows), tuple(columns), (*warnings, *skipped_warning(generation, scopes)))


def _rows(
    generation: Generation, selection: Selection, request: ListRequest, among: Selection, *, only_open: bool
) -> list[_Row]:
    catalog = generation.catalog
    selection = replace(selection.besides(CLOSED) if only_open else selection, days=None)
    ids = set(generation.notes.ids(selection, generation.notes.size))
    if request.subject:
        ids.intersection_update(request.subject.notes)
    if only_open:
        claimed = catalog.profiles(ids.intersection(catalog.claimed_as_superseded()))
        ids.difference_update(successors(generation, claimed, among) if claimed else ())
    return [_Row(id, summary) for id, summary in catalog.summaries(ids).items()]


def _checkboxes(generation: Generation, selection: Selection, request: ListRequest, among: Selection) -> Iterator[_Row]:
    """Those of a note that is done or retired are nobody's work any more."""
    notes = {row.id: row.summary for row in _rows(generation, selection, request, among, only_open=True)}
    for id, boxes in generation.catalog.checkboxes(notes).items():
        for row in (_Row(id, notes[id], box) for box in boxes):
            tags = [f"{fold(tag)}/" for tag in row.values("tags")]
            has_tags = all(
                any(tag.startswith(f"{fold(wanted).strip('#/')}/") for tag in tags) for wanted in request.tags
            )
            if has_tags and all(condition.holds(row.values(condition.name)) for condition in request.conditions):
                yield row


def _sorted(rows: list[_Row], key: str, *, descending: bool) -> list[_Row]:
    """Rows that lack the key come last, in either direction."""
    rows = sorted(rows, key=lambda row: (row.summary.path, row.box.line if row.box else 0))
    if key == "path" and not descending:
        return rows
    values = {row: row.values(key) for row in rows}
    having = sorted((row for row in rows if values[row]), key=lambda row: _rank(values[row][0]), reverse=descending)
    return having + [row for row in rows if not values[row]]


def _rank(value: str) -> tuple[int, float, str]:
    """Numbers come first, then dates, then texts."""
    if _NUMBER.fullmatch(value):
        return 0, float(value), ""
    day = date_in(value) if value[0].isdigit() or value[0] == "[" else None
    return (1, 0, day + value) if day else (2, 0, fold(link_target(value)))


def _columns(rows: Sequence[_Row], asked_about: list[str]) -> list[str]:
    """What the request names, the usual ones, and the others that most of the rows have. None is empty."""
    counts = Counter(fold(name) for row in rows if not row.box for name in row.properties)
    common = [name for name, count in counts.most_common() if count > len(rows) / 2 and name not in _HIDDEN_COLUMNS]
    others = [name for name in common if name not in _DEFAULT_COLUMNS][:_MAX_EXTRA_COLUMNS]
    names = dict.fromkeys([*_DEFAULT_COLUMNS, *asked_about, *others])
    return [name for name in names if name not in ("path", "title") and any(row.values(name) for row in rows)]


def _listed(row: _Row, columns: list[str], today: date) -> ListedNote:
    is_overdue = any((date_in(due) or "9") < today.isoformat() for due in row.values("due"))
    cells = (one_line(", ".join(map(link_target, row.values(fold(name))))) for name in columns)
    return ListedNote(
        path=row.summary.path,
        title=row.values("title")[0],
        kind=row.values("kind")[0],
        date=row.summary.date,
        properties=row.properties,
        line=row.box.line if row.box else None,
        overdue=is_overdue,
        cells=tuple(shortened(cell, _MAX_CELL_CHARS) for cell in cells),
    )


def _unknown_kinds(generation: Generation, selection: Selection, among: Selection) -> list[str]:
    """A warning for a kind that neither we nor the vault know, such as `tasks`."""
    present = generation.notes.labels_after("kind:", among)
    known = {*map(kind_label, kinds.KINDS), *(f"kind:{name}" for name in (*present, CHECKBOX))}
    unknown = [name for group in selection.groups for name in group if name.startswith("kind:") and name not in known]
    return [f"no note is of the kind {name[5:]!r}. There are: {listed(present, 12)}." for name in unknown]
