"""The operators' part of the opening context: hot topics, the log, and the last work on the project."""

import json
import re
from datetime import timedelta
from typing import TYPE_CHECKING

from vaultmem.base import kinds
from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.kinds import Kind
from vaultmem.base.names import project_key
from vaultmem.base.wording import one_line
from vaultmem.entries.entry import Entry, clashes, only_ends_a_session
from vaultmem.entries.store import ServedEntries, in_written_order, operators_folders
from vaultmem.memory.hot import is_of_another_machine
from vaultmem.prompts.budget import round_robin
from vaultmem.prompts.sources import Sources

if TYPE_CHECKING:
    from vaultmem.entries.threads import Thread

STALE_AFTER = timedelta(days=14)
_RECENT_LOG_LINES = 15
_LAST_THREADS = 3
_TURNS_TO_READ = 60
"""Of each operator's last turns on the project, from which those threads are chosen."""
_MOST_FILES = 60
"""How many of each operator's daily files are looked through for them."""
_CLOCK_SLACK = timedelta(hours=1)
_MOST_THREADS_OF_A_RARE_WORD = 3


class Activity:
    """Each method gives the items of a section."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._workspace = sources.workspace
        self._clock = sources.workspace.clock
        self._now = self._clock.now()
        self._owners = operators_folders(sources.workspace)

    def hot_topics(self) -> tuple[list[str], list[str]]:
        """Your own, and the others'. Everyone's newest topic comes before anyone's second."""
        own, others = [], []
        for owner in self._owners:
            topics = self._sources.entries(owner, self._paths(owner, kinds.HOT))[::-1]
            if owner == self._workspace.own_folder:
                own = list(map(self._own_topic, topics))
                cure = "`hot set` settles it."
                self._sources.notices += (f"Your hot topic {key} has two values. {cure}" for key in clashes(topics))
                continue
            fresh = [topic for topic in topics if self._age(topic) <= STALE_AFTER]
            if len(fresh) < len(topics):
                self._sources.withheld["stale_topics"] += len(topics) - len(fresh)
            others.append(list(map(self._teammates_topic, fresh)))
        return own, round_robin(others)

    def teammates_topics(self) -> list[Entry]:
        """The other operators' hot topics for this project, however old."""
        others = (owner for owner in self._owners if owner != self._workspace.own_folder)
        return [topic for owner in others for topic in self._sources.entries(owner, self._paths(owner, kinds.HOT))]

    def log(self) -> list[str]:
        """The newest lines. Each operator's newest is chosen before anyone's second."""
        of_each = []
        for owner in self._owners:
            entries = self._sources.entries(owner, self._paths(owner, kinds.LOG)[-2:])[::-1]
            # Old values of hot topics are in the log too, but here they would pass for news.
            news = [entry for entry in entries if "left" not in entry.fields and not only_ends_a_session(entry)]
            is_own = owner == self._workspace.own_folder
            of_each.append([entry for entry in news[:_RECENT_LOG_LINES] if is_own or self._age(entry) <= STALE_AFTER])
        of_each = sorted(filter(None, of_each), key=lambda entries: self._age(entries[0]))
        chosen = round_robin(of_each)[:_RECENT_LOG_LINES]
        return [self._dated(entry, entry.text) for entry in sorted(chosen, key=self._age)]

    def last_work(self) -> list[str]:
        """A line for each of the project's last threads, newest first."""
        entries = (
            [each for owner in self._owners for each in self._last_turns(owner)] if self._workspace.project else []
        )
        if not entries:
            return []
        from vaultmem.entries.thread_text import PastWork, id_mark
        from vaultmem.entries.threads import threads_of
        from vaultmem.entries.turn import StoredTurn

        threads = [thread for thread in threads_of(map(StoredTurn, entries)) if not thread.is_trivial]
        chosen = sorted(threads, key=self._worth)[-_LAST_THREADS:]

        def is_rare(word: str) -> bool:
            return sum(word in thread.words for thread in threads) <= _MOST_THREADS_OF_A_RARE_WORD

        works = [PastWork(each, each.sequel_among(threads, is_rare)) for each in reversed(threads) if each in chosen]
        self._sources.recall_marks |= {work.line: (work.thread.mark, id_mark(work.thread.id)) for work in works}
        return [self._sources.cite(work.line, work.thread.first.entry.path) for work in works]

    def _worth(self, thread: "Thread") -> tuple[bool, ...]:
        """Scripted runs, small talk with the agent and wrong clocks must not push out real work."""
        age = self._age(thread.last.entry)
        is_work = bool(thread.changed) or any(turn.is_notable or turn.left_open for turn in thread.turns)
        return age > -_CLOCK_SLACK, not thread.is_scripted, is_work and age <= STALE_AFTER

    def _last_turns(self, owner: str) -> list[Entry]:
        store, keys = ServedEntries(self._workspace, owner), self._workspace.project_keys
        turns: list[Entry] = []
        for path in reversed(self._paths(owner, kinds.SESSION)):
            if sum(not turn.fields.get("scripted") for turn in turns) >= _TURNS_TO_READ:
                break
            if self._may_hold_project(path):
                turns += (entry for entry in store.in_time_order([path]) if project_key(entry.project) in keys)
        return turns

    def _may_hold_project(self, path: str) -> bool:
        """By the file's bytes, which is much quicker than parsing it."""
        try:
            names = set(re.findall(rb'"project":("(?:[^"\\]|\\.)*")', self._workspace.tree.read(path)))
            return any(project_key(json.loads(name)) in self._workspace.project_keys for name in names)
        except (NotFound, UnreadableNote, ValueError):
            return False

    def _paths(self, owner: str, kind: Kind) -> list[str]:
        """The last ones."""
        paths = in_written_order(self._workspace.tree.notes([f"{owner}/{kind.in_operator_folder}"]))[-_MOST_FILES:]
        return [path for path in paths if not self._workspace.policy.is_hidden(path)]

    def _age(self, entry: Entry) -> timedelta:
        """One that was typed by hand counts as new."""
        moment = self._clock.read(entry.time)
        return self._now - moment if moment else timedelta()

    def _own_topic(self, topic: Entry) -> str:
        lines = topic.text.strip().splitlines()
        return self._sources.cite(f"{self._label(topic)}: " + "\n  ".join(lines), topic.path)

    def _teammates_topic(self, topic: Entry) -> str:
        return self._sources.cite(one_line(f"{topic.operator}: {self._label(topic)}: {topic.text}"), topic.path)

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
        return self._sources.cite(one_line(f"{moment.date() if moment else ''} {entry.operator}: {text}"), entry.path)
