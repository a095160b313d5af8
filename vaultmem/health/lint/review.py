"""Notes that a person should review: those that may be out of date, and pairs that may be duplicates."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from itertools import chain
from pathlib import Path

from vaultmem.base import kinds
from vaultmem.base.dates import date_in
from vaultmem.base.errors import StorageFailed
from vaultmem.base.git_log import GitLog
from vaultmem.base.names import caseless, project_key
from vaultmem.base.results import Check, FindClose
from vaultmem.base.scopes import TEAM
from vaultmem.base.wording import listed, shortened
from vaultmem.clients.connected import load_connections
from vaultmem.entries.entry import new_id
from vaultmem.health.lint.findings import CLOSE_LESSON, LOST_PATHS, STALE, TWIN, is_copied
from vaultmem.memory.lesson_notes import CLOSE_RULES, Lesson, rule_of, served_together
from vaultmem.notes.links import Resolver
from vaultmem.notes.note import Note, name_key, once_for_each_note, stem_of
from vaultmem.notes.policy import expiry_of, is_folder_note, projects_of
from vaultmem.notes.prose import opening
from vaultmem.notes.reader import target_of
from vaultmem.notes.statuses import Status, predecessors_of, successors_of
from vaultmem.notes.tree import is_note
from vaultmem.notes.triggers import Checkout
from vaultmem.writing.secrets import masked
from vaultmem.writing.workspace import Workspace

_EXPIRY_PROPERTIES = ("review_by", "review-by", "expires", "valid_until", "valid-until")
_CHECK_PROPERTIES = ("reviewed", "last_reviewed", "verified", "updated")
_CITING_PROPERTIES = ("source", "sources", "source_file", "source_path", "raw")
_YEAR = 365  # Days without a change after which a note is stale.
_TASK_DAYS = 90  # The same for an open task,
_PROPOSAL_DAYS = 30  # and for a proposed lesson or decision.
_KEPT_CURRENT = (kinds.SERVER, kinds.STANDARD, kinds.PROJECT, kinds.CLIENT, kinds.TASK)
"""They say how things are now. A decision or a day's minutes say how they were, and stay true."""

_TWIN_SIMILARITY = 0.8  # From 0 for unrelated texts to 1 for equal ones.
_MANY_NOTES = 1000  # In a larger vault, a few named notes are compared with the rest by name only.
_SHORTEST_TEXT = 60  # Characters. A shorter note is compared by name only.
_OPENING_CHARS = 400  # The start of a note, which is embedded.
_QUOTED_CHARS = 120  # Of a lesson's rule, in a finding.


class Staleness:
    """Finds notes that are past their date, untouched for long, or link to a superseded note."""

    def __init__(self, workspace: Workspace, load: Callable[[str], Note | None]) -> None:
        self._workspace, self._policy, self._load = workspace, workspace.policy, load
        self._today = workspace.clock.now().date()
        self._resolver = Resolver(workspace.tree.notes())

    def findings(self, paths: Iterable[str]) -> Iterator[Check]:
        loaded = [note for note in map(self._load, paths) if note]
        yield from filter(None, map(self._expired, loaded))
        notes = list(filter(self._is_current, loaded))
        lifetimes = {note: days for note in notes if (days := self._lifetime(note))}
        changed = self._last_changes({note.path for note in lifetimes if not _day_of(note, _CHECK_PROPERTIES)})
        for note in notes:
            if problem := self._overdue(note, lifetimes.get(note), changed.get(note.path, self._today)):
                yield STALE.at(note.path, 1, problem)
            yield from self._outdated_links(note)

    def _expired(self, note: Note) -> Check | None:
        """Unless someone has retired it too, it may have dropped out unnoticed."""
        if self._policy.has_expired(note) and not self._policy.is_retired_by_hand(note):
            return STALE.at(note.path, 1, f"it expired on {expiry_of(note)}, and is no longer served")
        return None

    def _overdue(self, note: Note, lifetime: int | None, changed: date) -> str | None:
        expiry, checked = _day_of(note, _EXPIRY_PROPERTIES), _day_of(note, _CHECK_PROPERTIES)
        if expiry and not (checked and checked >= expiry):
            return f"it was due for review on {expiry}" if expiry < self._today else None
        if not lifetime or (self._today - (checked or changed)).days <= lifetime:
            return None
        return f"it was last reviewed on {checked}" if checked else f"nobody has changed it for over {lifetime} days"

    def _is_current(self, note: Note) -> bool:
        kind, is_closed = self._policy.kind_of(note), self._policy.status_of(note) in (Status.DONE, Status.RETIRED)
        return (kind.is_wiki or kind == kinds.LESSON) and not is_closed and not self._policy.is_excluded(note.path)

    def _lifetime(self, note: Note) -> int | None:
        """For how many days it may be left alone."""
        kind = self._policy.kind_of(note)
        if kind in (kinds.LESSON, kinds.DECISION):
            return _PROPOSAL_DAYS if self._policy.status_of(note) == Status.PROPOSED else None
        if kind == kinds.TASK:
            return _TASK_DAYS
        return _YEAR if kind in _KEPT_CURRENT or _day_of(note, _CHECK_PROPERTIES[:-1]) else None

    def _last_changes(self, paths: set[str]) -> dict[str, date]:
        """By git, since a clone's files are all new. A note that no commit of the last year has is older than that."""
        root, times = self._workspace.tree.root, {}
        log, year_ago = GitLog(root), (self._workspace.clock.now() - timedelta(days=_YEAR + 1)).timestamp()
        uncommitted = paths
        with suppress(StorageFailed):
            if paths and log.exists and log.tracks_files():
                uncommitted = paths.intersection(change.path for change in log.uncommitted())
                times = _commit_times(log, paths - uncommitted, year_ago)
        for path in uncommitted:
            with suppress(OSError):
                times[path] = (root / path).stat().st_mtime
        return {path: datetime.fromtimestamp(time, UTC).date() for path, time in times.items()}

    def _outdated_links(self, note: Note) -> Iterator[Check]:
        """Those to a superseded note, unless the note links to its successor too."""
        if self._policy.kind_of(note) not in (*_KEPT_CURRENT, kinds.LESSON):
            return
        links = {target_of(link, note.path, self._resolver): link for link in reversed(note.markdown.links)}
        replaced = {self._resolver.resolve(name, note.path) for name in predecessors_of(note)}
        for path, link in links.items():
            old = self._load(path) if path and is_note(path) and path not in replaced else None
            names = successors_of(old) if old else []
            successor = self._resolver.resolve(names[0], path or "") if names else None
            if successor and successor != note.path and successor not in links:
                yield STALE.at(note.path, link.line, f"it links to {path}, which {successor} has superseded")


def lessons_without_files(workspace: Workspace, lessons: Iterable[Lesson]) -> Iterator[Check]:
    """Only the repositories that are connected on this machine can be looked at."""
    checkouts: dict[str, dict[Path, Checkout]] = defaultdict(dict)
    for each in load_connections():
        if each.place == str(workspace.tree.root) and each.folder and each.top.is_dir():
            for key in replace(workspace, project=each.pinned or each.project).project_keys:
                checkouts[key][each.top] = Checkout(each.top)
    for lesson in lessons:
        of_projects = [checkouts[project_key(project)].values() for project in lesson.projects]
        is_known = lesson.status == Status.ACTIVE and of_projects and all(of_projects)
        if is_known and all(checkout.lacks(lesson.paths) for checkout in chain(*of_projects)):
            yield LOST_PATHS.at(lesson.path, 1, f"no file of {lesson.project} matches {listed(list(lesson.paths))}")


def _commit_times(log: GitLog, paths: set[str], since: float) -> dict[str, float]:
    times: dict[str, float] = {}
    for page in log.pages(since):
        for commit in page:
            for path in paths.intersection(change.path for change in commit.changes):
                times[path] = max(times.get(path, since), commit.time)
        if len(times) == len(paths):
            break
    return dict.fromkeys(paths, since) | times


def _day_of(note: Note, names: tuple[str, ...]) -> date | None:
    days = [day for day in map(date_in, note.values(*names)) if day]
    return date.fromisoformat(max(days)) if days else None


class Twins:
    """Finds lessons and notes that may repeat each other. A pair is reported once, unless one links to the other."""

    def __init__(
        self, workspace: Workspace, find_close: FindClose, load: Callable[[str], Note | None], wanted: set[str]
    ) -> None:
        self._workspace, self._find_close, self._load, self._wanted = workspace, find_close, load, wanted
        self._reported: set[frozenset[str]] = set()
        self.warnings: list[str] = []

    def of_lessons(self, lessons: list[Lesson], duplicates: Iterable[Check]) -> Iterator[Check]:
        """`duplicates` are the findings by words, which are not repeated."""
        live = [lesson for lesson in lessons if lesson.status != Status.RETIRED]
        reported = [check.detail for check in duplicates]
        for one, other in self._pairs("lessons", [(lesson.path, rule_of(lesson)) for lesson in live], CLOSE_RULES):
            first, second = live[one], live[other]
            is_reported = any(first.path in detail and second.path in detail for detail in reported)
            if served_together(first, second) and not is_reported and self._claim_pair(first.path, second.path):
                yield CLOSE_LESSON.at(first.path, 1, f"{_quoted(first)} is close to {second.path}: {_quoted(second)}")

    def of_notes(self) -> Iterator[Check]:
        paths = [path for path in self._workspace.tree.notes() if self._may_be_twin(path)]
        if self._wanted.isdisjoint(paths):
            return
        is_whole = len(paths) <= _MANY_NOTES or self._wanted.issuperset(paths)
        if not is_whole:  # A commit hook must not read them all.
            names = set(map(name_key, self._wanted))
            paths = [path for path in paths if name_key(path) in names]
            self.warnings.append("the rest of so large a vault was compared by name only. Run `vaultmem lint` on all.")
        notes = [note for note in map(self._load, paths) if note and self._is_current_page(note)]
        for first, second in self._alike(notes, lambda note: name_key(note.path)):
            is_plain_namesake = caseless(stem_of(first.path)) == caseless(stem_of(second.path)) and (
                self._kinds(first, second) == {kinds.WIKI} or len(self._kinds(first, second)) > 1
            )
            if not is_plain_namesake and self._claim_pair(first.path, second.path):
                yield TWIN.at(first.path, 1, f"it is named like {second.path}")
        openings = {note: _opening_and_digest(note)[0] for note in notes}
        notes = [note for note in notes if len(openings[note]) >= _SHORTEST_TEXT]
        for first, second in self._alike(notes, lambda note: _opening_and_digest(note)[1]):
            if self._claim_pair(first.path, second.path):
                yield TWIN.at(first.path, 1, f"it has the same text as {second.path}")
        if self._workspace.layout.initialised and is_whole:
            yield from self._by_meaning(notes, openings)

    def _by_meaning(self, notes: list[Note], openings: dict[Note, str]) -> Iterator[Check]:
        notes = sorted(notes, key=lambda note: self._kinds(note) == {kinds.WIKI})  # The others are embedded first.
        for one, other in self._pairs(
            "notes", [(n.path, f"{n.title}. {openings[n]}") for n in notes], _TWIN_SIMILARITY
        ):
            first, second = notes[one], notes[other]
            is_one_kind = len(self._kinds(first, second) - {kinds.WIKI}) <= 1
            if is_one_kind and not _are_of_a_series(first, second) and self._claim_pair(first.path, second.path):
                yield TWIN.at(first.path, 1, f"it says nearly the same as {second.path}")

    def _pairs(self, name: str, texts: list[tuple[str, str]], least: float) -> list[tuple[int, int]]:
        asked = [at for at, (path, _) in enumerate(texts) if path in self._wanted]
        close = self._find_close(name, [text for _, text in texts], asked, least)
        self.warnings += close.warnings
        return close.pairs

    def _alike(self, notes: list[Note], key: Callable[[Note], str]) -> Iterator[tuple[Note, Note]]:
        """Each wanted note with the first other that has its key."""
        groups = defaultdict(list)
        for note in notes:
            groups[key(note)].append(note)
        for first, *others in groups.values():
            for other in others:
                if other.path in self._wanted or first.path in self._wanted:
                    yield (other, first) if other.path in self._wanted else (first, other)

    def _claim_pair(self, one: str, other: str) -> bool:
        """Count a pair as reported, and say whether it should be: it is new, and neither cites the other."""
        pair = frozenset((one, other))
        is_new = pair not in self._reported and not self._cites(one, other) and not self._cites(other, one)
        self._reported.add(pair)
        return is_new

    def _cites(self, path: str, other_path: str) -> bool:
        """By a link or a property. A note of the team's own that is like a copied source is taken to sum it up."""
        note, other = self._load(path), self._load(other_path)
        if not note or not other:
            return False
        if is_copied(note) != is_copied(other):
            return True
        cited = [link.target for link in note.markdown.links]
        if not is_copied(note):  # A copy's `source` is its own origin.
            cited += note.values(*_CITING_PROPERTIES)
        return any(caseless(stem_of(name)) == caseless(stem_of(other_path)) for name in cited)

    def _may_be_twin(self, path: str) -> bool:
        policy = self._workspace.policy
        is_teams = self._workspace.layout.scope_of(path) == TEAM
        return is_teams and policy.place_of(path).is_wiki and not is_folder_note(path) and not policy.is_excluded(path)

    def _is_current_page(self, note: Note) -> bool:
        policy = self._workspace.policy
        return policy.kind_of(note).is_wiki and policy.status_of(note) not in (Status.RETIRED, Status.DONE)

    def _kinds(self, *notes: Note) -> set[kinds.Kind]:
        return set(map(self._workspace.policy.kind_of, notes))


@once_for_each_note
def _opening_and_digest(note: Note) -> tuple[str, str]:
    body = note.without_comments().body.strip()
    return opening(body, _OPENING_CHARS), new_id(_without_title(body))


def _without_title(body: str) -> str:
    """Its words, less a first line that is a top heading."""
    return " ".join((body.partition("\n")[2] if body.startswith("# ") else body).split())


def _are_of_a_series(one: Note, other: Note) -> bool:
    """Such as web-01 and web-02, two days' minutes, or the same task for two projects."""
    numbers = [re.findall(r"\d+", stem_of(note.path)) for note in (one, other)]
    projects = [set(map(project_key, projects_of(note))) for note in (one, other)]
    return (all(numbers) and numbers[0] != numbers[1]) or (all(projects) and projects[0].isdisjoint(projects[1]))


def _quoted(lesson: Lesson) -> str:
    return f'"{shortened(masked(rule_of(lesson))[0], _QUOTED_CHARS)}"'
