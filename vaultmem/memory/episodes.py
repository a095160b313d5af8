"""The steps of a task: what was tried, and how it went."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Unpack

from vaultmem.base.errors import InvalidInput
from vaultmem.base.names import file_name
from vaultmem.base.operators import checked_name
from vaultmem.base.scopes import TEAM
from vaultmem.memory.desk import Desk
from vaultmem.memory.ledger import Ledger, last_of, operator_ledgers
from vaultmem.notes.entries.entry import Entry
from vaultmem.notes.writing.change import Receipt, WriteOptions

EPISODES = "episodes"
_PARTS = ("goal", "step", "observation", "action", "outcome", "failed")
_LABEL = re.compile(rf"(?:\A|\n)\*\*({'|'.join(part.title() for part in _PARTS)}):\*\* ?")


@dataclass(frozen=True)
class Episode(Entry):
    """Its parts stand in its text, so that they are searched, and can be mended by hand."""

    task: str = ""
    goal: str = ""
    step: str = ""
    observation: str = ""
    action: str = ""
    outcome: str = ""
    failed: bool = False


@dataclass(frozen=True)
class EpisodeList:
    entries: tuple[Episode, ...]


def _episode(entry: Entry) -> Episode:
    _, *split = _LABEL.split(entry.text)
    parts: dict[str, Any] = {
        name.lower(): text.replace("\n  ", "\n") for name, text in zip(split[::2], split[1::2], strict=True)
    }
    failed = parts.pop("failed", "").lower().startswith("y")
    return Episode(
        **vars(entry), **parts, task=entry.field_text("task") or entry.path.rpartition("/")[2][:-3], failed=failed
    )


class Episodes:
    def __init__(self, desk: Desk) -> None:
        desk.tree.scopes.only(TEAM)
        self._desk = desk

    def add(
        self,
        task: str,
        goal: str = "",
        step: str | int = "",
        observation: str = "",
        action: str = "",
        outcome: str = "",
        failed: bool = False,
        time: str | datetime | None = None,
        **options: Unpack[WriteOptions],
    ) -> Receipt:
        """Record one step of a task, so that later attempts can learn from it. Record failures too."""
        texts = (goal, str(step), observation, action, outcome)
        if not "".join(texts).strip():
            raise InvalidInput(
                "the episode is empty. Give at least one of goal, step, observation, action and outcome."
            )
        ledger = Ledger.of_operator(self._desk)
        with self._desk.writer.change("episode add", **options) as change:
            task = change.mask(checked_name(task, "task"))
            parts = zip(_PARTS, (*map(change.mask, texts), "yes" if failed else ""), strict=True)
            text = "\n".join(f"**{name.title()}:** " + part.replace("\n", "\n  ") for name, part in parts if part)
            entry = ledger.entry(
                ledger.id_for(change), text, time=self._desk.clock.parse(time) if time else None, task=task
            )
            if not (path := ledger.stored_before(change, EPISODES)):
                path = f"{ledger.owner}/{EPISODES}/{file_name(task)}.md"
                ledger.append(change, path, [entry], task=task)
        return change.receipt(path, entry.id)

    def list(
        self,
        task: str | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        failed: bool | None = None,
        last: int | None = None,
    ) -> EpisodeList:
        """Every operator's episodes, oldest first: of one task, between two times, or only those that failed."""
        desk = self._desk
        under = f"{EPISODES}/{file_name(checked_name(task, 'task'))}.md" if task else EPISODES
        first, end = since and desk.clock.parse(since), until and desk.clock.parse_end(until)
        entries = [entry for ledger in operator_ledgers(desk) for entry in ledger.in_time_order(ledger.paths(under))]
        now, episodes = desk.clock.now(), []
        for episode in sorted(map(_episode, entries), key=lambda entry: desk.clock.read(entry.time) or now):
            moment = desk.clock.read(episode.time)
            in_time = (not first or (moment and first <= moment)) and (not end or (moment and moment <= end))
            if in_time and failed in (None, episode.failed) and desk.serves(episode.project):
                episodes.append(episode)
        return EpisodeList(tuple(last_of(episodes, last)))
