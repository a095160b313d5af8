"""`activity`: one timeline of what every operator did."""

import math
from dataclasses import replace
from datetime import date

from vaultmem.base import kinds
from vaultmem.base.errors import InvalidInput
from vaultmem.base.wiki_results import Activity, Event
from vaultmem.base.wording import listed
from vaultmem.entries.store import EntryStore
from vaultmem.index.generation import Generation
from vaultmem.index.labels import Selection, kind_label
from vaultmem.index.profile import Summary
from vaultmem.memory.lesson_notes import split_lesson
from vaultmem.notes.note import outcome_of
from vaultmem.notes.policy import projects_of, written_statuses
from vaultmem.notes.prose import opening
from vaultmem.notes.reader import Reader
from vaultmem.notes.statuses import Status
from vaultmem.search.searcher import Searcher
from vaultmem.wiki.events import TEXT_CHARS, ActivityRequest, NoteEvents, entry_events
from vaultmem.writing.secrets import as_served
from vaultmem.writing.workspace import Workspace

_RULINGS = (kinds.DECISION, kinds.LESSON)


def span_of(workspace: Workspace, since: str | date | None, until: str | date | None) -> tuple[float, float]:
    """Raises InvalidInput."""
    start = workspace.clock.parse(since).timestamp() if since else -math.inf
    end = workspace.clock.parse_end(until).timestamp() if until else math.inf
    if start > end:
        raise InvalidInput(f"since ({since}) is after until ({until}), so nothing can match. Swap them.")
    return start, end


def activity(workspace: Workspace, searcher: Searcher, request: ActivityRequest, *, whole_vault: bool) -> Activity:
    """The newest events, up to the limit. `workspace` is the team's, and `whole_vault` says if the caller sees more."""
    warnings: list[str] = []
    rulings = searcher.use(lambda generation: _rulings(generation, searcher.everything))
    timed = entry_events(workspace, request, warnings)
    timed += NoteEvents(workspace, request, rulings, whole_vault=whole_vault).find(warnings)
    events = [event for _, event in sorted(timed, key=lambda pair: pair[0])]
    if request.by and not events:
        stores = EntryStore.of_all_operators(workspace)
        operators = [store.owner.rpartition("/")[2] for store in stores]
        if operators and not any(map(request.is_by, operators)):
            warnings.append(f"no operator's name starts with {request.by[:100]!r}. There are: {listed(operators, 20)}.")
    if len(events) > request.limit:
        events = events[-request.limit :]
        warnings.append(f"only the last {request.limit:,} events are shown. Raise --limit, or give --until.")
    return Activity(tuple(_with_gist(workspace, event) for event in events), tuple(warnings))


def _rulings(generation: Generation, among: Selection) -> list[Summary]:
    ids = generation.notes.ids(among.having(*map(kind_label, _RULINGS)), generation.notes.size)
    return list(generation.catalog.summaries(ids).values())


def _with_gist(workspace: Workspace, event: Event) -> Event:
    """A decision or a lesson with what it says, and with its status unless it simply holds."""
    is_ruling = event.kind in [kind.name for kind in _RULINGS]
    for whole in Reader(workspace.tree).each([event.path] if is_ruling else []):
        note, status = as_served(whole, workspace.layout), workspace.policy.status_of(whole)
        if event.kind == kinds.LESSON.name:
            text = opening(split_lesson(note.body)[0], TEXT_CHARS) or note.title
        else:
            text = f"{note.title}: {opening(outcome_of(note), TEXT_CHARS)}".removesuffix(": ")
        if status in (Status.PROPOSED, Status.RETIRED):
            text = f"({next(iter(written_statuses(note)), status)}) {text}"
        return replace(event, text=text, project=next(iter(projects_of(note)), None))
    return event
