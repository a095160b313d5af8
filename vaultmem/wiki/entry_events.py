"""The events in operators' folders: log lines, hot topics, turns and episodes."""

import math
from collections.abc import Iterator
from contextlib import suppress

from vaultmem.base import kinds
from vaultmem.base.dates import date_in, read_digits
from vaultmem.base.errors import UnreadableNote
from vaultmem.base.kinds import Kind
from vaultmem.base.wiki_results import Event
from vaultmem.entries.entry import Entry
from vaultmem.entries.routine import is_routine, turn_parts
from vaultmem.entries.store import ServedEntries
from vaultmem.notes.note import stem_of
from vaultmem.notes.prose import opening
from vaultmem.wiki.events import TEXT_CHARS, ActivityRequest, Timed, to_second
from vaultmem.writing.workspace import Workspace

_KINDS = (kinds.LOG, kinds.HOT, kinds.SESSION, kinds.EPISODE)
_DAY = 86_400
"""Of slack, since a file may be named in another time zone."""
_ASKED_CHARS = 100


def entry_events(workspace: Workspace, request: ActivityRequest, warnings: list[str]) -> list[Timed]:
    """More than `limit` of the newest, if there are so many. A file that can hold none of them is not read."""
    layout = workspace.layout
    paths = workspace.tree.notes([layout.folders.operators]) if layout.initialised else []
    spans = {path: _span_of(workspace, path) for path in paths if layout.kind_of(path) in _KINDS}
    stores = {owner: ServedEntries(workspace, owner or "") for owner in map(layout.owner_of, spans)}
    found: dict[tuple[str | None, str], Timed] = {}
    for path in sorted(spans, key=lambda path: -spans[path][1]):
        first, last = spans[path]
        if last < request.start or sum(time > last for time, _ in found.values()) > request.limit:
            break
        if first > request.end:
            continue
        try:
            entries = stores[layout.owner_of(path)].read(path).entries
        except UnreadableNote as error:
            warnings.append(str(error))
            continue
        found |= {(event.id, event.text): (time, event) for time, event in _events(workspace, request, path, entries)}
    return list(found.values())


def _span_of(workspace: Workspace, path: str) -> tuple[float, float]:
    """The earliest and the latest time of an entry in a file, by its name."""
    kind = workspace.layout.kind_of(path)
    named = read_digits(stem_of(path)[:10]) if kind in (kinds.LOG, kinds.SESSION) else None
    with suppress(ValueError, OverflowError):
        if named:
            first = named.start.timestamp() - _DAY if kind == kinds.SESSION else -math.inf
            return first, named.end.timestamp() + _DAY
    return -math.inf, math.inf


def _events(workspace: Workspace, request: ActivityRequest, path: str, entries: list[Entry]) -> Iterator[Timed]:
    clock, kind = workspace.clock, workspace.layout.kind_of(path)
    moment = clock.read(stem_of(path)[:10])
    for entry in entries:
        # One that was typed by hand has the day that it starts with, or else that of the entry above it.
        written = clock.read(entry.time)
        moment = written or clock.read(date_in(entry.text[:12])) or moment
        if not moment or not request.start <= moment.timestamp() <= request.end or not request.is_by(entry.operator):
            continue
        is_news = entry.text and not is_routine(entry, kind) and entry.fields.get("left") != "replaced"
        if is_news and (not request.subject or request.subject.covers(entry)):
            time = to_second(moment) if written else moment.date().isoformat()
            event = Event(time, entry.operator, kind.name, path, _text(entry, kind), entry.project, entry.id)
            yield moment.timestamp(), event


def _text(entry: Entry, kind: Kind) -> str:
    if kind == kinds.SESSION and (turn := turn_parts(entry.text)):
        return f'"{opening(turn.asked, _ASKED_CHARS)}" {opening(turn.concluded, TEXT_CHARS)}'
    topic = entry.key or entry.field_text("task")
    if topic and "left" in entry.fields:
        topic += " (ended)"
    text = opening(entry.text, TEXT_CHARS)
    return f"{topic}: {text}" if topic else text
