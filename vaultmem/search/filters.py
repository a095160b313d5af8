"""A search's filters as a selection, which applies before any cut."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from vaultmem.base.errors import InvalidInput
from vaultmem.index.labels import Selection, day_number, label, property_label
from vaultmem.notes.properties import as_texts

Names = str | Sequence[str] | None
Where = Mapping[str, Any] | Names
Day = str | date | None


def filtered(
    selection: Selection, folder: Names, tag: Names, kind: Names, where: Where, since: Day, until: Day
) -> Selection:
    """Any of the folders and kinds; all of the tags and properties."""
    folders = [name.replace("\\", "/").removeprefix("./").strip("/") for name in _listed(folder)]
    if not {"", "."}.intersection(folders):
        selection = selection.having(*(label("folder", name) for name in folders))
    selection = selection.having(*(label("kind", name) for name in _listed(kind)))
    for name in _listed(tag):
        selection = selection.having(label("tag", name.lstrip("#").strip("/")))
    for name, value in _pairs(where):
        selection = selection.having(property_label(name, value))
    if since or until:
        first, last = _day(since, "01") or 1, _day(until, "31") or 99_999_999
        if first > last:
            raise InvalidInput(f"since ({since}) is after until ({until}), so nothing can match. Swap them.")
        selection = replace(selection, days=(first, last))
    return selection


def _listed(names: Names) -> list[str]:
    return [name for name in ([names] if isinstance(names, str) else names or ()) if name]


def _pairs(where: Where) -> list[tuple[str, str]]:
    if isinstance(where, Mapping):
        return [(name, text) for name, value in where.items() for text in as_texts(value) or [""]]
    pairs = [condition.partition("=") for condition in _listed(where)]
    for name, equals, _ in pairs:
        if not name or not equals:
            raise InvalidInput(f"{name + equals!r} is no condition. Write it as KEY=VALUE, such as status=open.")
    return [(name, value) for name, _, value in pairs]


def _day(given: Day, filler: str) -> int:
    """A year or a month stands for its first or its last day."""
    if not given:
        return 0
    text = given.strip() if isinstance(given, str) else given.isoformat()
    if re.fullmatch(r"[0-9]{4}(-(0[1-9]|1[0-2]))?", text):
        return int((text.replace("-", "") + filler * 2)[:8])
    try:
        return day_number(date.fromisoformat(re.split("[T ]", text)[0]).isoformat())
    except ValueError:
        raise InvalidInput(f"{text!r} is no date. Write it as YYYY-MM-DD.") from None
