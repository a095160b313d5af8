"""The operators' part of the opening context: hot topics, the log, and the last work on the project."""

import json
import re
from datetime import timedelta

from vaultmem.base import kinds
from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.kinds import Kind
from vaultmem.base.names import project_key
from vaultmem.base.wording import one_line
from vaultmem.entries.entry import INTERRUPTED, Entry, clashes, is_routine, turn_parts
from vaultmem.entries.store import ServedEntries, in_written_order
from vaultmem.memory.hot import is_of_another_machine
from vaultmem.notes.prose import opening, plain, sentences
from vaultmem.prompts.budget import round_robin
from vaultmem.prompts.sources import Sources

STALE_AFTER = timedelta(days=14)
_RECENT_LOG_LINES = 15
_LAST_TURNS = 3
_FILES_OF_TURNS = 60
"""How many of each operator's daily files are looked through for the project's last turns."""
_ASKED_CHARS = 100
_CONCLUDED_CHARS = 240
_OPEN_CHARS = 240
_LEFT_OPEN = re.compile(
    r"(?i)\b(?:to-?do|still|remain(?:s|ing)?|not yet|left (?:to|open)|next steps?|follow-ups?|pending|unresolved"
    r"|(?:have|has|could|did) ?n[o'’]t (?:yet|been|get|finish|test)|open:|next:"
    r"|pendientes?|falta|queda|todav[ií]a|a[uú]n no)|\?$"
)


class Activity:
    """Each method gives the items of a section."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._workspace = sources.workspace
        self._clock = sources.workspace.clock
        self._now = self._clock.now()
        self._owners = [owner for owner in sources.paths_by_owner if owner]

    def hot_topics(self) -> tuple[list[str], list[str]]:
        """Your own, and the others'. Everyone's newest topic comes before anyone's second."""
        own, others = [], []
        for owner in self._owners:
            topics = self._sources.entries(owner, self._paths(owner, kinds.HOT))[::-1]
            if owner == self._workspace.own_folder:
                own = [f"{self._label(topic)}: " + "\n  ".join(topic.text.strip().splitlines()) for topic in topics]
                cure = "`hot set` settles it."
                self._sources.notices += (f"Your hot topic {key} has two values. {cure}" for key in clashes(topics))
                continue
            fresh = [topic for topic in topics if self._age(topic) <= STALE_AFTER]
            if len(fresh) < len(topics):
                self._sources.withheld["stale_topics"] += len(topics) - len(fresh)
            others.append([one_line(f"{topic.operator}: {self._label(topic)}: {topic.text}") for topic in fresh])
        return own, round_robin(others)

    def log(self) -> list[str]:
        """The newest lines. Each operator's newest is chosen before anyone's second."""
        of_each = []
        for owner in self._owners:
            entries = self._sources.entries(owner, self._paths(owner, kinds.LOG)[-2:])[::-1]
            # Old values of hot topics are in the log too, but here they would pass for news.
            news = [entry for entry in entries if "left" not in entry.fields and not is_routine(entry, kinds.LOG)]
            is_own = owner == self._workspace.own_folder
            of_each.append([entry for entry in news[:_RECENT_LOG_LINES] if is_own or self._age(entry) <= STALE_AFTER])
        of_each = sorted(filter(None, of_each), key=lambda entries: self._age(entries[0]))
        chosen = round_robin(of_each)[:_RECENT_LOG_LINES]
        return [self._dated(entry, entry.text) for entry in sorted(chosen, key=self._age)]

    def last_work(self) -> list[str]:
        """The project's last turns, newest first: what each concluded, and what the very last left open."""
        turns = [turn for owner in self._owners for turn in self._last_turns(owner)] if self._workspace.project else []
        items = []
        for turn in sorted(turns, key=self._age)[:_LAST_TURNS]:
            parts = turn_parts(turn.text)
            if not parts:
                items.append(self._dated(turn, opening(turn.text, _CONCLUDED_CHARS)))
                continue
            asked, concluded = opening(parts.asked, _ASKED_CHARS), opening(parts.concluded, _CONCLUDED_CHARS)
            items.append(self._dated(turn, f'asked "{asked}" Concluded: {concluded}'))
            if len(items) == 1 and (left_open := _left_open(parts.concluded, concluded)):
                items.append(one_line(f"That left open, says {turn.operator}: {left_open}"))
        return items

    def _last_turns(self, owner: str) -> list[Entry]:
        store, keys = ServedEntries(self._workspace, owner), self._workspace.project_keys
        turns: list[Entry] = []
        for path in reversed(self._paths(owner, kinds.SESSION)[-_FILES_OF_TURNS:]):
            if len(turns) >= _LAST_TURNS:
                break
            if self._may_hold_project(path):
                ours = [entry for entry in store.in_time_order([path]) if project_key(entry.project) in keys]
                turns += (entry for entry in reversed(ours) if not is_routine(entry, kinds.SESSION))
        return turns[:_LAST_TURNS]

    def _may_hold_project(self, path: str) -> bool:
        """By the file's bytes, which is much quicker than parsing it."""
        try:
            names = set(re.findall(rb'"project":("(?:[^"\\]|\\.)*")', self._workspace.tree.read(path)))
            return any(project_key(json.loads(name)) in self._workspace.project_keys for name in names)
        except (NotFound, UnreadableNote, ValueError):
            return False

    def _paths(self, owner: str, kind: Kind) -> list[str]:
        paths = self._sources.paths_by_owner[owner]
        return in_written_order(path for path in paths if self._workspace.layout.kind_of(path) == kind)

    def _age(self, entry: Entry) -> timedelta:
        """One that was typed by hand counts as new."""
        moment = self._clock.read(entry.time)
        return self._now - moment if moment else timedelta()

    def _label(self, topic: Entry) -> str:
        moment = self._clock.read(topic.time)
        about = self._clock.age(moment) if moment else "undated"
        if topic.project and not self._workspace.project:
            about = f"{topic.project}, {about}"
        if topic.operator == self._workspace.operator and is_of_another_machine(self._workspace, topic):
            about += ", on another machine"
        return one_line(f"{topic.key or 'note'} ({about})")

    def _dated(self, entry: Entry, text: str) -> str:
        moment = self._clock.read(entry.time)
        return one_line(f"{moment.date() if moment else ''} {entry.operator}: {text}")


def _left_open(conclusion: str, shown: str) -> str:
    """The sentences of a conclusion that speak of unfinished work, beyond those that are shown anyway."""
    if conclusion == INTERRUPTED:
        return ""
    lines = (sentence for line in conclusion.splitlines() for sentence in sentences(plain(line)))
    return opening(" ".join(line for line in lines if _LEFT_OPEN.search(line) and line not in shown), _OPEN_CHARS)
