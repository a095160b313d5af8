"""Notes that a person should review: those that may be out of date, and pairs that may be duplicates."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.dates import date_in
from vaultmem.base.errors import StorageFailed
from vaultmem.base.files import UNSETTLED
from vaultmem.base.git_log import GitLog
from vaultmem.base.layout import KNOWN_PATHS
from vaultmem.base.names import caseless, project_key
from vaultmem.base.results import Check, FindClose
from vaultmem.base.scopes import TEAM
from vaultmem.base.wording import listed, shortened
from vaultmem.clients.connected import load_connections
from vaultmem.entries.entry import new_id
from vaultmem.health.lint.findings import CLOSE_LESSON, LOST_PATHS, STALE, TWIN, is_copied
from vaultmem.memory.lesson_notes import CLOSE_RULES, Lesson, rule_of, served_together
from vaultmem.notes.links import shared_resolver
from vaultmem.notes.listing import Listing
from vaultmem.notes.note import Note, name_key, once_for_each_note, stem_of
from vaultmem.notes.policy import Policy, expiry_of, is_folder_note, projects_of
from vaultmem.notes.prose import opening
from vaultmem.notes.reader import target_of
from vaultmem.notes.statuses import Status, predecessors_of, successors_of
from vaultmem.notes.tree import is_note
from vaultmem.notes.triggers import Checkout
from vaultmem.prompts.kept import Kept, state_of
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
_MOST_PATHSPECS = 50  # With more, `git status` is quicker for the whole vault.

_TWIN_SIMILARITY = 0.8  # From 0 for unrelated texts to 1 for equal ones.
_MANY_NOTES = 1000  # In a larger vault, a few named notes are compared with the rest by name only.
_SHORTEST_TEXT = 60  # Characters. A shorter note is compared by name only.
_OPENING_CHARS = 400  # The start of a note, which is embedded.
_QUOTED_CHARS = 120  # Of a lesson's rule, in a finding.

_pages: Kept[list[str]] = Kept()
"""The notes that may have a twin, by their paths."""
_last_twins: Kept[dict[str, list[Check]]] = Kept()


class _Traits(NamedTuple):
    """What a review needs of a note. It is worked out once a day, unless the note changes."""

    kind: kinds.Kind
    is_open: bool
    """It is neither done nor retired."""
    has_lapsed: bool
    """It has expired, and nobody has retired it too. So it may have dropped out unnoticed."""
    lifetime: int | None
    """For how many days it may be left alone."""
    due: date | None
    checked: date | None
    successors: list[str]
    predecessors: list[str]


@once_for_each_note
def _traits_of(note: Note, policy: Policy, today: date) -> _Traits:
    kind, status = policy.kind_of(note), policy.status_of(note)
    return _Traits(
        kind,
        is_open=status not in (Status.DONE, Status.RETIRED) and not policy.is_excluded(note.path),
        has_lapsed=policy.has_expired(note) and not policy.is_retired_by_hand(note),
        lifetime=_lifetime(note, kind, status),
        due=_day_of(note, _EXPIRY_PROPERTIES),
        checked=_day_of(note, _CHECK_PROPERTIES),
        successors=successors_of(note),
        predecessors=predecessors_of(note),
    )


def _lifetime(note: Note, kind: kinds.Kind, status: Status) -> int | None:
    if kind in (kinds.LESSON, kinds.DECISION):
        return _PROPOSAL_DAYS if status == Status.PROPOSED else None
    if kind == kinds.TASK:
        return _TASK_DAYS
    return _YEAR if kind in _KEPT_CURRENT or _day_of(note, _CHECK_PROPERTIES[:-1]) else None


class Staleness:
    """Finds notes that are past their date, untouched for long, or link to a superseded note."""

    def __init__(self, workspace: Workspace, listing: Listing, load: Callable[[str], Note | None]) -> None:
        self._workspace, self._policy, self._load = workspace, workspace.policy, load
        self._today = workspace.clock.now().date()
        self._resolver = shared_resolver(listing.notes)

    def findings(self, paths: Iterable[str]) -> Iterator[Check]:
        current = {}
        for note in filter(None, map(self._load, paths)):
            traits = _traits_of(note, self._policy, self._today)
            if traits.has_lapsed:
                yield STALE.at(note.path, 1, f"it expired on {expiry_of(note)}, and is no longer served")
            if traits.is_open and (traits.kind.is_wiki or traits.kind == kinds.LESSON):
                current[note] = traits
        changed = self._last_changes({note.path for note, x in current.items() if x.lifetime and not x.checked})
        for note, traits in current.items():
            if problem := self._overdue(traits, changed.get(note.path, self._today)):
                yield STALE.at(note.path, 1, problem)
            if traits.kind in (*_KEPT_CURRENT, kinds.LESSON):
                yield from self._outdated_links(note, traits.predecessors)

    def _overdue(self, traits: _Traits, changed: date) -> str | None:
        due, checked, lifetime = traits.due, traits.checked, traits.lifetime
        if due and not (checked and checked >= due):
            return f"it was due for review on {due}" if due < self._today else None
        if not lifetime or (self._today - (checked or changed)).days <= lifetime:
            return None
        return f"it was last reviewed on {checked}" if checked else f"nobody has changed it for over {lifetime} days"

    def _last_changes(self, paths: set[str]) -> dict[str, date]:
        """By git, since a clone's files are all new. A note that no commit of the last year has is older than that."""
        root, times = self._workspace.tree.root, {}
        log, year_ago = GitLog(root), (self._workspace.clock.now() - timedelta(days=_YEAR + 1)).timestamp()
        uncommitted = paths
        with suppress(StorageFailed):
            if paths and log.exists and log.tracks_files():
                tops = sorted({"/".join(path.split("/")[:2]) for path in paths})
                changes = log.uncommitted(tops if len(tops) <= _MOST_PATHSPECS else ["."])
                uncommitted = paths.intersection(change.path for change in changes)
                times = log.last_changes(paths - uncommitted, year_ago)
        for path in uncommitted:
            with suppress(OSError):
                times[path] = (root / path).stat().st_mtime
        return {path: datetime.fromtimestamp(time, UTC).date() for path, time in times.items()}

    def _outdated_links(self, note: Note, predecessors: list[str]) -> Iterator[Check]:
        """Those to a superseded note, unless the note links to its successor too."""
        links = {target_of(link, note.path, self._resolver): link for link in reversed(note.markdown.links)}
        replaced = {self._resolver.resolve(name, note.path) for name in predecessors}
        for path, link in links.items():
            old = self._load(path) if path and is_note(path) and path not in replaced else None
            names = _traits_of(old, self._policy, self._today).successors if old else []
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


def _day_of(note: Note, names: tuple[str, ...]) -> date | None:
    days = [day for day in map(date_in, note.values(*names)) if day]
    return date.fromisoformat(max(days)) if days else None


class Twins:
    """Finds lessons and notes that may repeat each other. A pair is reported once, unless one links to the other."""

    def __init__(
        self,
        workspace: Workspace,
        listing: Listing,
        find_close: FindClose,
        load: Callable[[str], Note | None],
        wanted: set[str],
    ) -> None:
        self._workspace, self._find_close, self._load, self._wanted = workspace, find_close, load, wanted
        self._listing, self._today = listing, workspace.clock.now().date()
        self._reported: set[frozenset[str]] = set()
        self.warnings: list[str] = []

    def of_lessons(self, lessons: list[Lesson], duplicates: Iterable[Check]) -> list[Check]:
        """`duplicates` are the findings by words, which are not repeated."""
        paths = [lesson.path for lesson in lessons]
        return self._unless_unchanged("lessons", paths, self._compare_lessons(lessons, duplicates))

    def of_notes(self) -> list[Check]:
        listed = self._listing.notes
        paths = _pages.get(self._workspace, listed, lambda: list(filter(self._may_be_twin, listed)))
        return self._unless_unchanged("notes", paths, self._compare_notes(paths))

    def _unless_unchanged(self, name: str, paths: list[str], comparing: Iterator[Check]) -> list[Check]:
        """The last findings if these notes are as they were, and were all compared. Else those of `comparing`."""
        workspace, stamps = self._workspace, {path: self._listing.stamps.get(path, UNSETTLED) for path in paths}
        state = state_of(stamps), self._wanted.intersection(paths), workspace.settings.model
        last = _last_twins.get(workspace, state, dict, name)
        if name in last:
            return last[name]
        warned = len(self.warnings)
        found = list(comparing)
        if len(self.warnings) == warned:
            last[name] = found
        return found

    def _compare_lessons(self, lessons: list[Lesson], duplicates: Iterable[Check]) -> Iterator[Check]:
        live = [lesson for lesson in lessons if lesson.status != Status.RETIRED]
        reported = [check.detail for check in duplicates]
        for one, other in self._pairs("lessons", [(lesson.path, rule_of(lesson)) for lesson in live], CLOSE_RULES):
            first, second = live[one], live[other]
            is_reported = any(first.path in detail and second.path in detail for detail in reported)
            if served_together(first, second) and not is_reported and self._claim_pair(first.path, second.path):
                yield CLOSE_LESSON.at(first.path, 1, f"{_quoted(first)} is close to {second.path}: {_quoted(second)}")

    def _compare_notes(self, paths: list[str]) -> Iterator[Check]:
        if self._wanted.isdisjoint(paths):
            return
        is_whole = len(paths) <= _MANY_NOTES or self._wanted.issuperset(paths)
        if not is_whole:  # A commit hook must not read them all.
            names = set(map(name_key, self._wanted))
            paths = [path for path in paths if name_key(path) in names]
            self.warnings.append("the rest of so large a vault was compared by name only. Run `vaultmem lint` on all.")
        notes = [note for note in map(self._load, paths) if note and self._is_current_page(note)]
        for first, second in self._alike(notes, lambda note: _likeness_of(note).name):
            is_plain_namesake = caseless(stem_of(first.path)) == caseless(stem_of(second.path)) and (
                self._kinds(first, second) == {kinds.WIKI} or len(self._kinds(first, second)) > 1
            )
            if not is_plain_namesake and self._claim_pair(first.path, second.path):
                yield TWIN.at(first.path, 1, f"it is named like {second.path}")
        likeness = {note: each for note in notes if len((each := _likeness_of(note)).opening) >= _SHORTEST_TEXT}
        for first, second in self._alike(list(likeness), lambda note: likeness[note].digest):
            if self._claim_pair(first.path, second.path):
                yield TWIN.at(first.path, 1, f"it has the same text as {second.path}")
        if self._workspace.layout.initialised and is_whole:
            yield from self._by_meaning(likeness)

    def _by_meaning(self, likeness: dict[Note, "_Likeness"]) -> Iterator[Check]:
        notes = sorted(likeness, key=lambda note: self._kinds(note) == {kinds.WIKI})  # The others are embedded first.
        texts = [(note.path, f"{note.title}. {likeness[note].opening}") for note in notes]
        for one, other in self._pairs("notes", texts, _TWIN_SIMILARITY):
            first, second = notes[one], notes[other]
            if _are_of_a_series(likeness[first], likeness[second]):
                continue
            if len(self._kinds(first, second) - {kinds.WIKI}) <= 1 and self._claim_pair(first.path, second.path):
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
        traits = _traits_of(note, self._workspace.policy, self._today)
        return traits.kind.is_wiki and traits.is_open

    def _kinds(self, *notes: Note) -> set[kinds.Kind]:
        return {_traits_of(note, self._workspace.policy, self._today).kind for note in notes}


class _Likeness(NamedTuple):
    """What two notes are compared by."""

    name: str
    opening: str
    digest: str
    numbers: list[str]
    """Those in its name."""
    projects: set[str]


@once_for_each_note
def _likeness_of(note: Note) -> _Likeness:
    body = note.without_comments().body.strip()
    numbers, projects = re.findall(r"\d+", stem_of(note.path)), set(map(project_key, projects_of(note)))
    return _Likeness(
        name_key(note.path), opening(body, _OPENING_CHARS), new_id(_without_title(body)), numbers, projects
    )


def _without_title(body: str) -> str:
    """Its words, less a first line that is a top heading."""
    return " ".join((body.partition("\n")[2] if body.startswith("# ") else body).split())


def _are_of_a_series(one: _Likeness, other: _Likeness) -> bool:
    """Such as web-01 and web-02, two days' minutes, or the same task for two projects."""
    differ_in_numbers = one.numbers and other.numbers and one.numbers != other.numbers
    return bool(differ_in_numbers or (one.projects and other.projects and one.projects.isdisjoint(other.projects)))


@lru_cache(KNOWN_PATHS)
def _quoted(lesson: Lesson) -> str:
    return f'"{shortened(masked(rule_of(lesson))[0], _QUOTED_CHARS)}"'
