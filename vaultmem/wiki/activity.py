"""`activity`: one timeline of what every operator did."""

import math
import posixpath
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.dates import date_in, read_digits
from vaultmem.base.encoding import without_surrogates
from vaultmem.base.errors import InvalidInput, StorageFailed, UnreadableNote
from vaultmem.base.git import ADDED, MOVED, Commit, FileChange
from vaultmem.base.git_log import GitLog
from vaultmem.base.kinds import Kind
from vaultmem.base.layout import GUIDES
from vaultmem.base.names import fold
from vaultmem.base.search_results import STILL_BUILDING
from vaultmem.base.wiki_results import Activity, Event
from vaultmem.base.wording import counted, listed, shortened
from vaultmem.entries.entry import Entry, only_ends_a_session
from vaultmem.entries.retractions import retractions
from vaultmem.entries.store import EntryStore, ServedEntries
from vaultmem.entries.thread_text import gist
from vaultmem.entries.turn import StoredTurn
from vaultmem.index.generation import Generation
from vaultmem.index.labels import Selection, kind_label
from vaultmem.index.profile import Summary
from vaultmem.memory.lesson_notes import split_lesson
from vaultmem.notes.note import outcome_of, stem_of
from vaultmem.notes.policy import projects_of, written_statuses
from vaultmem.notes.properties import as_texts
from vaultmem.notes.prose import opening
from vaultmem.notes.reader import Reader
from vaultmem.notes.statuses import Status
from vaultmem.notes.tree import has_text
from vaultmem.search.searcher import Searcher
from vaultmem.search.threads import Threads
from vaultmem.wiki.subject import Subject
from vaultmem.writing.secrets import as_served
from vaultmem.writing.workspace import Workspace

TEXT_CHARS = 240


Timed = tuple[float, Event]

_ENTRY_KINDS = (kinds.LOG, kinds.HOT, kinds.SESSION, kinds.EPISODE)
_TIME_ZONE_SLACK_SECONDS = 86_400
"""A file of entries may be named by the date in another time zone."""
_ASKED_CHARS = 100

EDIT = "edit"
_BULK_NOTES = 25
"""A commit of more notes than this is one event."""
_MAX_COMMIT_DELAY_DAYS = 7
"""Between a note's own date and its first commit."""
_AUTHOR_PROPERTIES = ("by", "author", "deciders", "decided_by")
_RULINGS = (kinds.DECISION, kinds.LESSON)


class ActivityRequest(NamedTuple):
    start: float
    end: float
    subject: Subject | None
    by: str | None
    limit: int

    def is_by(self, operator: str | None) -> bool:
        """`ana` also finds `ana-laptop` and `Ana Ruiz`."""
        name, wanted = (" ".join(fold(text or "").replace("-", " ").split()) for text in (operator, self.by))
        return f"{name} ".startswith(f"{wanted} ") or not self.by


def to_second(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")


def entry_events(workspace: Workspace, request: ActivityRequest, warnings: list[str]) -> list[Timed]:
    """More than `limit` of the newest, if there are so many. A file that can hold none of them is not read."""
    layout = workspace.layout
    paths = workspace.tree.notes([layout.folders.operators]) if layout.initialised else []
    owners = {path: layout.owner_of(path) for path in paths if layout.kind_of(path) in _ENTRY_KINDS}
    last_files = {owner: path for path, owner in owners.items()}
    stores = {owner: ServedEntries(workspace, owner or "") for owner in last_files}
    asked = {owner for owner, path in last_files.items() if _is_asked_for(request, stores[owner], path)}
    spans = {path: _span_of(workspace, path) for path, owner in owners.items() if owner in asked}
    found: dict[tuple[str | None, str], Timed] = {}
    for path in sorted(spans, key=lambda path: -spans[path][1]):
        first, last = spans[path]
        if last < request.start or sum(time > last for time, _ in found.values()) > request.limit:
            break
        if first > request.end:
            continue
        try:
            entries = stores[owners[path]].read(path).entries
        except UnreadableNote as error:
            warnings.append(str(error))
            continue
        found |= {
            (event.id, event.text): (time, event) for time, event in _events_in_file(workspace, request, path, entries)
        }
    return list(found.values())


def _is_asked_for(request: ActivityRequest, store: EntryStore, path: str) -> bool:
    """An operator writes only in their own folder. Its name may be a hash, so one of its files has a say too."""
    if request.is_by(store.owner.rpartition("/")[2]):
        return True
    with suppress(UnreadableNote):
        return any(request.is_by(entry.operator) for entry in store.read(path).entries)
    return True


def _span_of(workspace: Workspace, path: str) -> tuple[float, float]:
    """The earliest and the latest time of an entry in a file, by its name."""
    kind = workspace.layout.kind_of(path)
    named = read_digits(stem_of(path)[:10]) if kind in (kinds.LOG, kinds.SESSION) else None
    with suppress(ValueError, OverflowError):
        if named:
            first = named.start.timestamp() - _TIME_ZONE_SLACK_SECONDS if kind == kinds.SESSION else -math.inf
            return first, named.end.timestamp() + _TIME_ZONE_SLACK_SECONDS
    return -math.inf, math.inf


def _events_in_file(workspace: Workspace, request: ActivityRequest, path: str, entries: list[Entry]) -> Iterator[Timed]:
    clock, kind = workspace.clock, workspace.layout.kind_of(path)
    moment = clock.read(stem_of(path)[:10])
    for entry in entries:
        # One that was typed by hand has the day that it starts with, or else that of the entry above it.
        written = clock.read(entry.time)
        moment = written or clock.read(date_in(entry.text[:12])) or moment
        if not moment or not request.start <= moment.timestamp() <= request.end or not request.is_by(entry.operator):
            continue
        is_routine = StoredTurn(entry).is_trivial if kind == kinds.SESSION else only_ends_a_session(entry)
        is_news = entry.text and not is_routine and entry.fields.get("left") != "replaced"
        if is_news and (not request.subject or request.subject.covers(entry)):
            time = to_second(moment) if written else moment.date().isoformat()
            event = Event(time, entry.operator, kind.name, path, _entry_text(entry, kind), entry.project, entry.id)
            yield moment.timestamp(), event


def _entry_text(entry: Entry, kind: Kind) -> str:
    if kind == kinds.SESSION and (turn := StoredTurn(entry)).asked:
        return f'"{gist(turn.asked, _ASKED_CHARS)}" {gist(turn.concluded, TEXT_CHARS) or "No reply."}'
    topic = entry.key or entry.field_text("task")
    if topic and "left" in entry.fields:
        topic += " (ended)"
    text = opening(entry.text, TEXT_CHARS)
    return f"{topic}: {text}" if topic else text


def author_in(properties: dict[str, object]) -> str | None:
    named = {name.lower(): as_texts(value) for name, value in properties.items()}
    return next((", ".join(named[name]) for name in _AUTHOR_PROPERTIES if named.get(name)), None)


def is_committed_near(day: str | None, committed: str) -> bool:
    """Whether a note's first commit tells who wrote it. A much later one may be that of an import."""
    return not day or abs(date.fromisoformat(committed[:10]) - date.fromisoformat(day)).days <= _MAX_COMMIT_DELAY_DAYS


class NoteEvents:
    """The events among the notes.

    `rulings` are the decisions and lessons. Each is one event, on its own date or else when it was added.
    """

    def __init__(self, workspace: Workspace, request: ActivityRequest, rulings: list[Summary], *, whole_vault: bool):
        self._workspace, self._request = workspace, request
        self._shows_messages = whole_vault  # A commit's message may speak of any scope.
        self._about = set(request.subject.notes.values()) if request.subject else None
        self._rulings = {note.path: note for note in rulings if self._about is None or note.path in self._about}
        self._added: dict[str, Commit] = {}
        self._edits: dict[tuple[str, str | None, str], Timed] = {}

    def find(self, warnings: list[str]) -> list[Timed]:
        log = GitLog(self._workspace.tree.root)
        try:
            self._take_uncommitted(log.uncommitted())
            for page in log.pages(self._request.start):
                for commit in page:
                    self._take(commit, commit.changes)
                if len(self._edits) > self._request.limit:
                    break
        except StorageFailed as error:
            warnings.append(f"edits are not listed: {error}")
        if not log.exists:
            warnings.append("edits are not listed: this folder is in no git repository.")
        return [*self._edits.values(), *self._of_rulings()]

    def _take_uncommitted(self, changes: list[FileChange]) -> None:
        """They count as the caller's, at the time of each file. Too many to list count as one."""
        changes = [change for change in changes if self._is_shown(change.path)]
        for group in [changes] if len(changes) > _BULK_NOTES else [[change] for change in changes]:
            time = self._workspace.clock.now().timestamp()
            with suppress(OSError):
                time = (self._workspace.tree.root / group[0].path).lstat().st_mtime
            self._take(Commit("", time, self._workspace.operator, "", group), group)

    def _take(self, commit: Commit, changes: list[FileChange]) -> None:
        added = {change.path for change in changes if change.action == ADDED} & self._rulings.keys()
        new_rulings = {path for path in added if is_committed_near(self._rulings[path].date, self._time(commit))}
        self._added |= dict.fromkeys(new_rulings, commit)
        if not self._is_asked_for(commit.time, commit.author):
            return
        told = {path for path in new_rulings if self._rulings[path].date in (None, self._time(commit)[:10])}
        changes = [change for change in changes if self._is_shown(change.path) and change.path not in told]
        if len(changes) > _BULK_NOTES:
            folder = posixpath.commonpath({change.path.rpartition("/")[0] for change in changes})
            actions = Counter(change.action for change in changes).most_common()
            self._keep(commit, folder, ", ".join(f"{action} {counted(count, 'note')}" for action, count in actions))
            return
        for change in changes:
            if not self._workspace.tree.ignored(change.path) and not self._workspace.policy.is_excluded(change.path):
                self._keep(commit, change.path, self._describe(change))

    def _keep(self, commit: Commit, path: str, text: str) -> None:
        """One operator's edits of a note on one day are one event, since a watcher commits every few seconds."""
        if commit.message and self._shows_messages:
            text += f": {shortened(commit.message, TEXT_CHARS)}"
        time = self._time(commit)
        author, path, text = map(without_surrogates, (commit.author, path, text))
        event = Event(time, author, EDIT, path, text, id=commit.hash or None)
        self._edits.setdefault((time[:10], author, f"{path} {text}"), (commit.time, event))

    def _describe(self, change: FileChange) -> str:
        if change.action == MOVED and self._workspace.tree.holds(change.old_path):
            return f"moved {stem_of(change.path)} from {change.old_path}"
        return f"{ADDED if change.action == MOVED else change.action} {stem_of(change.path)}"

    def _is_shown(self, path: str) -> bool:
        if self._about is not None:
            return path in self._about
        if not has_text(path) or path in GUIDES or not self._workspace.tree.holds(path):
            return False
        kind = self._workspace.layout.kind_of(path)
        return not kind.holds_entries and kind != kinds.TEMPLATE

    def _of_rulings(self) -> Iterator[Timed]:
        for path, note in self._rulings.items():
            commit, day = self._added.get(path), self._workspace.clock.read(note.date)
            if commit and (not day or self._time(commit).startswith(note.date or "")):
                moment, time = commit.time, self._time(commit)
            elif day:
                moment, time = day.timestamp(), day.date().isoformat()
            else:
                continue
            author = author_in(note.properties()[0]) or (commit.author if commit else None)
            if self._is_asked_for(moment, author):
                event = Event(time, author, note.kind, path, note.title)
                yield moment, replace(event, id=commit.hash or None) if commit else event

    def _is_asked_for(self, time: float, author: str | None) -> bool:
        return self._request.start <= time <= self._request.end and self._request.is_by(author)

    def _time(self, commit: Commit) -> str:
        return to_second(self._workspace.clock.local(datetime.fromtimestamp(commit.time, UTC)))


def span_of(workspace: Workspace, since: str | date | None, until: str | date | None) -> tuple[float, float]:
    """Raises InvalidInput."""
    start = workspace.clock.parse(since).timestamp() if since else -math.inf
    end = workspace.clock.parse_end(until).timestamp() if until else math.inf
    if start > end:
        raise InvalidInput(f"since ({since}) is after until ({until}), so nothing can match.", "Swap them.")
    return start, end


def activity(workspace: Workspace, searcher: Searcher, request: ActivityRequest, *, whole_vault: bool) -> Activity:
    """The newest events, up to the limit. `workspace` is the team's, and `whole_vault` says if the caller sees more."""
    warnings: list[str] = []
    rulings = searcher.use(lambda generation: _rulings(generation, searcher.everything))
    warnings += searcher.use(lambda generation: [STILL_BUILDING] if generation.unread else [])
    timed = entry_events(workspace, request, warnings)
    if len(timed) > request.limit:  # Nothing older than these can be shown.
        request = request._replace(start=sorted(time for time, _ in timed)[-request.limit - 1])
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
    events = searcher.use(partial(_with_endings, workspace, searcher.everything, events))
    return Activity(tuple(_with_gist(workspace, event) for event in events), tuple(warnings))


def _with_endings(workspace: Workspace, among: Selection, events: list[Event], generation: Generation) -> list[Event]:
    """Each turn after its thread's ending, and before what came of it unless the timeline tells that too."""
    threads = Threads.of_all_projects(generation, among, retractions(workspace.tree))
    listed_ids = {event.id for event in events}

    def completed(event: Event) -> Event:
        work = threads.holding(event.id) if event.kind == kinds.SESSION.name and event.id else None
        if not (work and (turn := work.match)):
            return event
        thread = work.thread
        is_followed = turn.time <= thread.last_word.time and turn is not thread.last_word
        is_told = listed_ids.issuperset(each.id for each in (thread.last_word, thread.correction) if each)
        later = work.outcome_after(turn) if is_followed and not is_told else ""
        text = f"{work.verdict[:-1]} (id {thread.id}). {event.text} {later}".rstrip()
        return replace(event, text=text, thread=thread.id)

    return list(map(completed, events))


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
