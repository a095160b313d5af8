"""`capture` for a server. Transcripts are read and masked here, and only each turn's extract is sent."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from vaultmem.base.clock import Clock, stamp
from vaultmem.base.encoding import without_surrogates
from vaultmem.base.progress import Progress, no_progress
from vaultmem.base.results import Skipped
from vaultmem.clients.capture import Capture, CaptureReport
from vaultmem.clients.cursors import Cursors
from vaultmem.clients.memories import connected_memories, memories_to_import, waiting_notice
from vaultmem.clients.workplace import Workplaces
from vaultmem.memory.lesson_import import ClientMemory, ImportRecord, ImportReport
from vaultmem.memory.turns import Draft
from vaultmem.remote.link import Link
from vaultmem.remote.queue import WriteQueue
from vaultmem.writing.change import WriteOptions
from vaultmem.writing.secrets import masked

_BATCH_BYTES = 200_000
"""Well below a server's limit for a body."""


class _ServerTurns:
    """A `Destination` that puts turns in the queue. A dry run asks the server which are new."""

    def __init__(self, link: Link, project: str | None, progress: Progress, *, dry_run: bool) -> None:
        self.name = link.url
        self.project = project
        self.progress = progress
        self.dry_run = dry_run
        self.clock = Clock("")
        self.warnings: dict[str, None] = {}
        self._link = link

    def holds(self, id: str, time: datetime) -> bool:
        """What was queued reaches the server sooner or later."""
        return True

    def store(self, drafts: list[Draft]) -> int:
        new = 0
        for turns in _in_batches(map(_as_sent, drafts)):
            if self.dry_run:
                new += self._link.ask("hook_turns", {"turns": turns, "dry_run": True}).captured
            else:
                WriteQueue(self._link.place).add("hook_turns", {"turns": turns})
        return new


def _as_sent(draft: Draft) -> dict[str, Any]:
    sent = {"id": draft.id, "time": stamp(draft.time), "project": draft.project, "source": draft.source}
    if isinstance(turn := draft.content, str):
        return sent | {"text": without_surrogates(turn)}
    return sent | {"text": without_surrogates(turn.text), "offset": turn.offset, "records": turn.records}


def _in_batches(items: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    batch: list[dict[str, Any]] = []
    room = _BATCH_BYTES
    for item in items:
        size = len(json.dumps(item))
        if batch and size > room:
            yield batch
            batch, room = [], _BATCH_BYTES
        batch.append(item)
        room -= size
    if batch:
        yield batch


def capture(
    link: Link,
    project: str | None,
    transcripts: Iterable[str | os.PathLike[str]],
    progress: Progress,
    *,
    all: bool,
    dry_run: bool,
) -> CaptureReport:
    """As `Vault.capture`."""
    link.ask("whoami", {})  # A wrong address or token must not leave a queue that nobody sends.
    destination = _ServerTurns(link, project, progress, dry_run=dry_run)
    report = Capture(destination, Cursors(link.place), link.workplaces()).chosen(transcripts, all=all)
    sent = [] if dry_run else WriteQueue(link.place).deliver(link.ask)
    captured = report.captured + sum(getattr(result, "captured", 0) for result in sent)
    return replace(report, captured=captured)


def queue_turns(link: Link, workplaces: Workplaces, project: str | None, transcript: str, folder: str) -> CaptureReport:
    """Put a session's new turns in the queue. It needs no server."""
    destination = _ServerTurns(link, project, no_progress, dry_run=False)
    return Capture(destination, Cursors(link.place), workplaces).of_hook(transcript, folder)


def import_memories(
    link: Link, project: str | None, folder: str | None, include_user: bool, options: WriteOptions
) -> ImportReport:
    """As `Lessons.import_`."""
    found = memories_to_import(link.workplaces(), folder, include_user)
    memories = [memory for memory in found if isinstance(memory, ClientMemory)]
    sent = (
        {part: without_surrogates(masked(getattr(memory, part))[0]) for part in ("rule", "why", "how")}
        | {"source": memory.source, "project": project or memory.project}
        for memory in memories
    )
    reports = [link.ask("hook_import", {"memories": batch, "sync": options.get("sync")}) for batch in _in_batches(sent)]
    ImportRecord(Path(link.server.url)).add(memory.source for memory in memories)
    return ImportReport(
        imported=tuple(path for report in reports for path in report.imported),
        known=sum(report.known for report in reports),
        skipped=tuple(each for each in found if isinstance(each, Skipped)),
        synced=bool(reports) and all(report.synced for report in reports),
        warnings=tuple(warning for report in reports for warning in report.warnings),
    )


def waiting_memories(workplaces: Workplaces, project: str) -> str:
    """A notice if a client on this machine has memories of the project that were never imported."""
    imported = ImportRecord(Path(workplaces.place)).sources
    found = connected_memories(workplaces, project)
    count = sum(isinstance(memory, ClientMemory) and memory.source not in imported for memory in found)
    return waiting_notice(count) if count else ""
