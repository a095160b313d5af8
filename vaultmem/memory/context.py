"""What an agent reads first. It comes straight from the files: no model, no index."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import zip_longest
from operator import itemgetter

from vaultmem.base.errors import InvalidInput, NotFound, UnreadableNote
from vaultmem.base.layout import HOT
from vaultmem.memory.budget import Section, fit, one_line, shortened
from vaultmem.memory.desk import Desk
from vaultmem.memory.hot import clashes
from vaultmem.memory.ledger import Ledger
from vaultmem.memory.lessons import ACTIVE, PROPOSED, all_lessons
from vaultmem.notes.entries.entry import Entry
from vaultmem.notes.ignore import globs
from vaultmem.notes.note import Note

STALE_AFTER = timedelta(days=14)
_RECENT_DECISIONS, _RECENT_LOG_LINES = 10, 15
_CLOSED = frozenset(
    {"done", "closed", "completed", "complete", "cancelled", "canceled", "dropped", "archived", "superseded"}
)
_TYPED = re.compile(rb"(?i)\ntype:\W{0,9}(?:task|decision)|\A.?\0|\A[\xfe\xff]")
_GUIDE = """
Hot topic (`hot set`): when you start, pause or finish a piece of work.
Lesson (`lesson add`): when a mistake or a correction teaches a rule.
Decision (`note write {decisions}/…`): when a choice is made, with why."""


@dataclass(frozen=True)
class Context:
    text: str
    left_out: dict[str, int]
    """How many items were left out or cut short, by section or by reason."""


def build_context(desk: Desk, budget: int | None, notices: Sequence[str], last_pull: datetime | None) -> Context:
    budget = desk.settings.budgets.context if budget is None else budget
    gathered = _Gathered(desk, notices)
    project = f" Project: {shortened(one_line(desk.project), 80)}." if desk.project else ""
    pulled = f"{desk.clock.local(last_pull):%Y-%m-%d %H:%M} ({desk.clock.age(last_pull)})" if last_pull else "never"
    head = (
        f"# Team memory\nToday is {desk.clock.in_words()}. "
        f"You are {one_line(desk.operator)}.{project} Last pull: {pulled}.\n"
    )
    tail = gathered.withheld_line() + _GUIDE.format(decisions=desk.layout.folders.decisions)
    body, left_out = fit(gathered.sections, budget - len(head) - len(tail))
    if len(head + body + tail) > budget:
        left_out = {section.name: len(section.items) for section in gathered.sections if section.items}
        body, tail = (
            f"Left out: {sum(left_out.values())} items. Raise --budget.\n",
            tail[len(gathered.withheld_line()) :],
        )
    if len(head + body + tail) > budget:
        raise InvalidInput(f"a budget of {budget} characters cannot hold even the frame. Give at least 1000.")
    return Context(head + body + tail, left_out | gathered.withheld)


def lesson_news(desk: Desk, file_names: Collection[str], budget: int) -> str:
    """The rules of these lessons, for a conversation whose context was given before they came."""
    hidden = globs(desk.settings.no_recall)
    new = (x for x in all_lessons(desk) if x.path.rpartition("/")[2] in file_names and not hidden(x.path))
    rules = [one_line(lesson.rule) for lesson in new if lesson.status == ACTIVE and desk.serves(*lesson.projects)]
    return fit([Section("lessons", "New lessons from the team: follow these", "`lesson list`", rules, 1, 400)], budget)[
        0
    ].rstrip()


class _Gathered:
    def __init__(self, desk: Desk, notices: Sequence[str]) -> None:
        self._desk = desk
        self._hidden = globs(desk.settings.no_recall)
        self._notices = list(notices)
        self.withheld: Counter[str] = Counter()
        folders = desk.layout.folders
        paths = [path for path in desk.tree.notes() if not self._hidden(path)]
        by_owner: dict[str | None, list[str]] = defaultdict(list)
        for path in paths:
            by_owner[desk.layout.owner_of(path)].append(path)
        work = list(self._tasks_and_decisions(by_owner.pop(None, [])))
        ledgers = [Ledger(desk, owner) for owner in by_owner if owner]
        own, others = self._hot_topics(
            [ledger for ledger in ledgers if f"{ledger.owner}/{HOT}" in by_owner[ledger.owner]]
        )
        lessons, log = self._lessons(), self._log(ledgers, by_owner)
        self.sections = [
            Section("notices", "Needs attention", "`status`", [one_line(notice) for notice in self._notices], 6, 300),
            Section("hot", "Your hot cache", "`hot show`", own, 6, 150),
            Section("lessons", "Lessons: follow these", "`lesson list`", lessons, 8, 400),
            Section("others", "What the others are working on", "`hot show OPERATOR`", others, 6, 80),
            Section("tasks", "Open tasks", f"in {folders.tasks}/", self._open_tasks(work), 2),
            Section("decisions", "Recent decisions", f"in {folders.decisions}/", self._decisions(work), 2),
            Section("log", "Recent log", "`log show OPERATOR`", log, 2),
        ]

    def withheld_line(self) -> str:
        labels = {
            "other_projects": "of other projects",
            "stale_topics": "hot topics older than 14 days (`hot show OPERATOR`)",
            "proposed_lessons": "proposed lessons (`lesson list --proposed`)",
        }
        counts = [f"{self.withheld[name]} {label}" for name, label in labels.items() if self.withheld[name]]
        return f"\nNot shown: {', '.join(counts)}.\n" if counts else ""

    def _serves(self, *projects: str | None) -> bool:
        if not (serves := self._desk.serves(*projects)):
            self.withheld["other_projects"] += 1
        return serves

    def _entries(self, ledger: Ledger, paths: list[str]) -> list[Entry]:
        try:
            return [entry for entry in ledger.in_time_order(paths) if self._serves(entry.project)]
        except UnreadableNote as error:
            self._notices.append(str(error))
            return []

    def _hot_topics(self, ledgers: list[Ledger]) -> tuple[list[str], list[str]]:
        """Everyone's newest topic comes before anyone's second."""
        clock = self._desk.clock
        own: list[str] = []
        others: list[list[str]] = []
        for ledger in ledgers:
            entries = self._entries(ledger, [f"{ledger.owner}/{HOT}"])[::-1]
            is_own, lines = ledger.owner == self._desk.own_folder, []
            for entry in entries:
                moment = clock.read(entry.time)
                about = f"{entry.project}, " if entry.project and not self._desk.project else ""
                about += clock.age(moment) if moment else "undated"
                label = one_line(f"{'' if is_own else f'{entry.operator}: '}{entry.key or 'note'} ({about})")
                if is_own:
                    own.append(f"{label}: " + "\n  ".join(entry.text.strip().splitlines()))
                elif moment and clock.now() - moment > STALE_AFTER:
                    self.withheld["stale_topics"] += 1
                else:
                    lines.append(f"{label}: {one_line(entry.text)}")
            others.append(lines)
            if is_own:
                self._notices += (
                    f"Your hot topic {key} has two values. `hot set` settles it." for key in clashes(entries)
                )
        return own, [line for turn in zip_longest(*others) for line in turn if line]

    def _lessons(self) -> list[str]:
        """This project's own come first."""
        lessons = [lesson for lesson in all_lessons(self._desk) if not self._hidden(lesson.path)]
        self.withheld.update("proposed_lessons" for lesson in lessons if lesson.status == PROPOSED)
        served = [lesson for lesson in lessons if lesson.status == ACTIVE and self._serves(*lesson.projects)]
        served.sort(key=lambda lesson: bool(lesson.project) != bool(self._desk.project))
        return [one_line(f"({x.project}) {x.rule}" if x.project and not self._desk.project else x.rule) for x in served]

    def _log(self, ledgers: list[Ledger], by_owner: dict[str | None, list[str]]) -> list[str]:
        """Old values of hot topics are in the log too, but here they would pass for news."""
        now, lines = self._desk.clock.now(), []
        for ledger in ledgers:
            months = [path for path in by_owner[ledger.owner] if self._desk.layout.kind_of(path) == "log"][-2:]
            own = [entry for entry in self._entries(ledger, months) if "left" not in entry.fields][::-1]
            for rank, entry in enumerate(own[:_RECENT_LOG_LINES]):
                moment = self._desk.clock.read(entry.time)
                age, day = now - (moment or now), f"{moment:%Y-%m-%d}" if moment else ""
                if age <= STALE_AFTER or entry.operator == self._desk.operator:
                    lines.append((rank, age, one_line(f"{day} {entry.operator}: {entry.text}")))
        # Each operator's newest line is chosen before anyone's second.
        chosen = sorted(lines, key=itemgetter(0, 1))[:_RECENT_LOG_LINES]
        return [line for _, _, line in sorted(chosen, key=itemgetter(1))]

    def _tasks_and_decisions(self, paths: Iterable[str]) -> Iterator[tuple[str, Note]]:
        tree = self._desk.tree
        for path in paths:
            kind = tree.layout.kind_of(path)
            with suppress(NotFound, UnreadableNote):
                data = b"" if kind in ("template", "lesson") else tree.read(path)
                if kind in ("task", "decision") or _TYPED.search(data, 0, 4000):
                    note = Note(path, data)
                    if note.value("status").lower() not in _CLOSED and note.value("done") != "true":
                        yield note.value("type").lower() or kind, note

    def _of_kind(self, work: list[tuple[str, Note]], wanted: str) -> list[Note]:
        notes = [note for kind, note in work if kind == wanted and self._serves(*note.values("project"))]
        return sorted(notes, key=lambda note: note.date or "", reverse=True)

    def _open_tasks(self, work: list[tuple[str, Note]]) -> list[str]:
        tasks = sorted(self._of_kind(work, "task"), key=lambda note: note.value("due") or "9")
        return [
            _pointer(note) + (f", due {one_line(note.value('due'))}" if note.value("due") else "") for note in tasks
        ]

    def _decisions(self, work: list[tuple[str, Note]]) -> list[str]:
        return [
            f"{note.date or ''} {_pointer(note)}".strip()
            for note in self._of_kind(work, "decision")[:_RECENT_DECISIONS]
        ]


def _pointer(note: Note) -> str:
    """The note's path, and what it is about where its name does not say."""
    heading = re.match(r"\s*# (.+)", note.body)
    title = note.value("title") or (heading[1] if heading else "")
    return one_line(f"{title} ({note.path})" if title and title not in note.path else note.path)
