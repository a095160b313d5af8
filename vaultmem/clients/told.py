"""This machine's record of what hooks gave its agents. It holds paths and reasons, and none of the texts."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from vaultmem.base.clock import Clock
from vaultmem.base.failures import HookRecord


@dataclass(frozen=True)
class ToldEvent:
    time: str
    session: str
    """The client's id of the conversation."""
    hook: str
    path: str
    why: str


@dataclass(frozen=True)
class Told:
    events: tuple[ToldEvent, ...]
    """Oldest first."""


def told_in(places: Iterable[Path], clock: Clock, session: str | None, since: str | date | None) -> Told:
    """`places` stand for a vault in this machine's records. The start of a session's id is enough."""
    start = clock.parse(since) if since else None
    timed = []
    for file in (file for place in places for file in HookRecord(place).folder.glob("*.told")):
        for event in _events_in(file):
            moment = clock.read(event.time)
            if moment and (not start or moment >= start) and event.session.startswith(session or ""):
                timed.append((moment, replace(event, time=moment.isoformat(timespec="seconds"))))
    return Told(tuple(event for _, event in sorted(timed, key=lambda pair: pair[0])))


def _events_in(file: Path) -> list[ToldEvent]:
    events = []
    with suppress(OSError):
        for line in file.read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # A full disk has cut it short.
                events.append(ToldEvent(*json.loads(line)))
    return events
