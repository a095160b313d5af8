"""Sending captured turns to a vault, in batches that a server takes too."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from vaultmem.base.clock import stamp
from vaultmem.base.encoding import without_surrogates
from vaultmem.base.progress import Progress, no_progress
from vaultmem.memory.intake import Intake, SentTurn
from vaultmem.memory.turns import Draft

_BATCH_BYTES = 200_000
"""Well below a server's limit for a body."""

Item = TypeVar("Item")


class Destination:
    """The vault that one run of `capture` fills."""

    def __init__(
        self,
        place: Path,
        intake: Intake,
        project: str | None,
        progress: Progress = no_progress,
        *,
        dry_run: bool = False,
    ) -> None:
        """`place` stands for the vault in this machine's records."""
        self.place = place
        self.project = project
        self.progress = progress
        self.dry_run = dry_run
        self.warnings: dict[str, None] = {}
        self._intake = intake
        self._would_store: set[str] = set()

    def holds(self, id: str, time: str) -> bool:
        """Whether a turn is stored, or was forgotten."""
        return not self._intake.unknown({id: time}).ids

    def store(self, drafts: list[Draft]) -> int:
        """Gives how many were new. A dry run only counts, and sends no text."""
        if not self.dry_run:
            return sum(self.send(turns) for turns in in_batches(map(_as_sent, drafts)))
        unknown = self._intake.unknown({draft.id: stamp(draft.time) for draft in drafts})
        new = set(unknown.ids) - self._would_store
        self._would_store |= new
        return len(new)

    def send(self, turns: list[SentTurn]) -> int:
        report = self._intake.turns(turns)
        self.warnings |= dict.fromkeys(report.warnings)
        return report.captured


def in_batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    room = _BATCH_BYTES
    for item in items:
        size = len(json.dumps(vars(item)))
        if batch and size > room:
            yield batch
            batch, room = [], _BATCH_BYTES
        batch.append(item)
        room -= size
    if batch:
        yield batch


def _as_sent(draft: Draft) -> SentTurn:
    text, offset, records = (draft.content, 0, None) if isinstance(draft.content, str) else draft.content
    return SentTurn(draft.id, stamp(draft.time), draft.source, without_surrogates(text), draft.project, offset, records)
