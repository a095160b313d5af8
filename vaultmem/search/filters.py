"""A search's filters, and its conditions such as `due<today`, as a selection that applies before any cut."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from vaultmem.base import kinds
from vaultmem.base.dates import date_in, parse_deadline, parse_span
from vaultmem.base.errors import InvalidInput
from vaultmem.base.layout import Layout
from vaultmem.base.names import fold, project_key
from vaultmem.base.wording import listed, one_line, shortened
from vaultmem.index.labels import Selection, day_number, kind_label, label, link_target, property_label, scope_label
from vaultmem.notes.policy import Policy
from vaultmem.notes.properties import as_texts
from vaultmem.notes.tasks import DUE_PROPERTIES

if TYPE_CHECKING:
    from vaultmem.index.keywords import Keywords

Names = str | Sequence[str] | None
Where = Mapping[str, Any] | Names
Day = str | date | None
_OF_PEOPLE = frozenset(kind.name for kind in (kinds.FACT, kinds.MESSAGE, kinds.HANDOFF))

_CONDITION = re.compile(r"(.+?)(!=|<>|<=|>=|==|=|<|>)(.*)", re.DOTALL)
_SYNONYMS = {"<>": "!=", "==": "="}
_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?")
_NO_LABEL = "none"
_MOST_CONDITIONS = 50


def filtered(
    selection: Selection,
    policy: Policy,
    folder: Names,
    tag: Names,
    kind: Names,
    since: Day,
    until: Day,
    today: date,
) -> Selection:
    """Any of the folders and kinds; all of the tags. Templates only where asked for."""
    folders = [_folder(name) for name in as_list(folder)]
    if not {"", "."}.intersection(folders):
        selection = selection.having(*(label("folder", name) for name in folders))
    selection = selection.having(*(label("kind", name) for name in as_list(kind)))
    in_templates = any(policy.place_of(f"{name}/a.md") == kinds.TEMPLATE for name in folders)
    if not kind and not in_templates:
        selection = selection.besides(kind_label(kinds.TEMPLATE))
    for name in as_list(tag):
        selection = selection.having(label("tag", name.lstrip("#").strip("/")))
    if since or until:
        first = day_number(parse_span(since or date.min, today).start.date().isoformat())
        last = day_number(parse_span(until or date.max, today).end.date().isoformat())
        if first > last:
            raise InvalidInput(f"since ({since}) is after until ({until}), so nothing can match.", "Swap them.")
        selection = replace(selection, days=(first, last))
    return selection


def without_people(selection: Selection, layout: Layout, folder: Names, kind: Names) -> Selection:
    """Without customers' words, unless the filters ask for them by their folder or their kind."""
    folders = (f"{_folder(name)}/any" for name in as_list(folder))
    is_in_their_folder = any(map(layout.is_personal, folders))
    if is_in_their_folder or not _OF_PEOPLE.isdisjoint(map(fold, as_list(kind))):
        return selection
    return selection.besides(scope_label("people"), scope_label("staff"))


def _folder(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./").strip("/")


def as_list(names: Names) -> list[str]:
    return [name for name in ([names] if isinstance(names, str) else names or ()) if name]


class Condition(NamedTuple):
    name: str
    operator: str
    value: str
    """Empty stands for a property that is missing."""
    today: date

    def __str__(self) -> str:
        return shortened(f"{self.name}{self.operator}{self.value}", 100)

    @property
    def excludes(self) -> bool:
        """Whether a note meets it by having none of the `matching` values."""
        return self.operator == ("!=" if self.value else "=")

    def holds(self, values: Iterable[str]) -> bool:
        return bool(self.matching([_folded(value) for value in values])) != self.excludes

    def matching(self, values: Collection[str]) -> list[str]:
        """Of some folded values, those that equal its own, or compare with it as it asks."""
        if not self.value:
            return list(values)
        if self.operator in ("=", "!="):
            form = project_key if self.name == "project" else str
            wanted = form(_folded(self.value))
            if equal := [value for value in values if form(value) == wanted]:
                return equal
        return [value for value in values if self._place_of(value) in self._wanted_places]

    @property
    def _wanted_places(self) -> set[str]:
        return set(self.operator.lstrip("!"))

    def _place_of(self, value: str) -> str | None:
        """`<`, `=` or `>`: where a value lies from its own. Numbers, dates and texts each compare only among them."""
        own = _folded(self.value)
        if _NUMBER.fullmatch(value):
            return _place(float(value), float(own), float(own)) if _NUMBER.fullmatch(own) else None
        if day := date_in(value):
            days = _days(self.value, self.today, self.name in DUE_PROPERTIES)
            return _place(day, *days) if days else None
        is_text = self.operator not in ("=", "!=") and not _NUMBER.fullmatch(own)
        return _place(value, own, own) if is_text and not _days(self.value, self.today, False) else None


def parse_conditions(where: Mapping[str, Any] | str | Sequence[str] | None, today: date) -> list[Condition]:
    """Raises InvalidInput."""
    if isinstance(where, Mapping):
        parts = [(name, "=", text) for name, value in where.items() for text in as_texts(value) or [""]]
    else:
        parts = [_split(text) for text in ([where] if isinstance(where, str) else where or ()) if text]
    if len(parts) > _MOST_CONDITIONS:
        raise InvalidInput(f"there are {len(parts):,} conditions, and the limit is {_MOST_CONDITIONS}.", "Give fewer.")
    return [Condition(_folded(str(name)), operator, value.strip(), today) for name, operator, value in parts]


def _split(text: str) -> tuple[str, str, str]:
    found = _CONDITION.fullmatch(text)
    if not found or not found[1].strip(" !<>=") or (found[2] in ("<", ">", "<=", ">=") and not found[3].strip()):
        raise InvalidInput(
            f"{text[:100]!r} is no condition.", "Write it as KEY=VALUE, such as status=open or due<today."
        )
    return found[1], _SYNONYMS.get(found[2], found[2]), found[3]


def meeting(
    notes: "Keywords", selection: Selection, conditions: Iterable[Condition], among: Selection
) -> tuple[Selection, list[str]]:
    """The selection narrowed by conditions, and a warning for each that looks like a mistake."""
    warnings = []
    for condition in conditions:
        start = property_label(condition.name, "")
        values = notes.labels_after(start, among)
        labels = [start + value for value in condition.matching(values)]
        if condition.operator in ("=", "!="):  # A long value's label is a hash.
            labels.append(property_label(condition.name, condition.value))
        selection = selection.besides(*labels) if condition.excludes else selection.having(*labels, _NO_LABEL)
        if not notes.count(among.having(*labels, _NO_LABEL)):
            warnings += _mismatch_warning(condition, values)
    return selection, warnings


def _mismatch_warning(condition: Condition, values: list[str]) -> list[str]:
    if not values:
        return [f"no note has the property {shortened(condition.name, 100)!r}."]
    is_comparable = condition.operator not in ("=", "!=") and (
        condition._replace(operator="<=>").matching(values)  # Each value that can be compared at all.
    )
    if is_comparable or condition.excludes:
        return []
    return [f"no note has {condition}. Its values are: {listed(values, 8)}."]


def _place(value: Any, first: Any, last: Any) -> str:
    if value < first:
        return "<"
    return ">" if value > last else "="


@lru_cache(maxsize=64)
def _days(words: str, today: date, looks_ahead: bool) -> tuple[str, str] | None:
    """The first and the last day that some words name."""
    with suppress(InvalidInput):
        span = parse_deadline(words, today) if looks_ahead else parse_span(words, today)
        return span.start.date().isoformat(), span.end.date().isoformat()
    return None


def _folded(value: str) -> str:
    return one_line(fold(link_target(value)))
