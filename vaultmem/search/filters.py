"""A search's filters as a selection, which applies before any cut."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from vaultmem.base import kinds
from vaultmem.base.dates import parse_span
from vaultmem.base.errors import InvalidInput
from vaultmem.base.layout import Layout
from vaultmem.base.names import fold
from vaultmem.index.labels import Selection, day_number, kind_label, label, scope_label
from vaultmem.notes.policy import Policy

Names = str | Sequence[str] | None
Where = Mapping[str, Any] | Names
Day = str | date | None
_OF_PEOPLE = frozenset(kind.name for kind in (kinds.FACT, kinds.MESSAGE, kinds.HANDOFF))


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
            raise InvalidInput(f"since ({since}) is after until ({until}), so nothing can match. Swap them.")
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
