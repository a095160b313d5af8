"""The steps of a task: what was tried, and how it went."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Unpack

from vaultmem.base.errors import InvalidInput
from vaultmem.base.layout import EPISODES
from vaultmem.base.limits import last_of
from vaultmem.base.names import checked_name, file_name
from vaultmem.base.scopes import TEAM
from vaultmem.entries.entry import Entry
from vaultmem.entries.store import EntryStore
from vaultmem.writing.change import Receipt, WriteOptions
from vaultmem.writing.workspace import Workspace

_PARTS = ("goal", "step", "observation", "action", "outcome", "failed")
_LABEL = re.compile(rf"(?:\A|\n)\*\*({'|'.join(part.title() for part in _PARTS)}):\*\* ?")


@dataclass(frozen=True)
class Episode(Entry):
    """One step of a task. Its parts also stand in its text, where they are searched and can be mended by hand."""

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


def episodes_in(workspace: Workspace, stores: Iterable[EntryStore], task: str | None) -> list[Episode]:
    """This project's episodes, of one task or of all, oldest first."""
    under = f"{EPISODES}/{file_name(checked_name(task, 'task'))}.md" if task else EPISODES
    entries = (entry for store in stores for entry in store.in_time_order(store.paths(under)))
    episodes = [_episode(entry) for entry in entries if workspace.in_project(entry.project)]
    now = workspace.clock.now()
    return sorted(episodes, key=lambda episode: workspace.clock.read(episode.time) or now)


class Episodes:
    """Each task's steps, as every operator recorded them."""

    def __init__(self, workspace: Workspace) -> None:
        workspace.tree.scopes.only(TEAM)
        self._workspace = workspace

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
                "the episode is empty.", "Give at least one of goal, step, observation, action and outcome."
            )
        store = EntryStore.of_operator(self._workspace)
        with self._workspace.change("episode add", **options) as change:
            parts = zip(_PARTS, (*texts, "yes" if failed else ""), strict=True)
            text = "\n".join(f"**{name.title()}:** " + part.replace("\n", "\n  ") for name, part in parts if part)
            moment = self._workspace.clock.parse(time) if time else None
            entry = store.new_entry(change, text, time=moment, task=checked_name(task, "task"))
            path = store.earlier_try(change, EPISODES)
            if not path:
                task = entry.fields["task"]  # As it was masked.
                path = f"{store.owner}/{EPISODES}/{file_name(task)}.md"
                store.append(change, path, [entry], task=task)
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
        workspace = self._workspace
        clock = workspace.clock
        episodes = episodes_in(workspace, EntryStore.of_all_operators(workspace), task)
        if since:
            start = clock.parse(since)
            episodes = [e for e in episodes if (moment := clock.read(e.time)) and start <= moment]
        if until:
            end = clock.parse_end(until)
            episodes = [e for e in episodes if (moment := clock.read(e.time)) and moment <= end]
        if failed is not None:
            episodes = [episode for episode in episodes if episode.failed == failed]
        return EpisodeList(tuple(last_of(episodes, last)))
