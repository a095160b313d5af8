"""Threads: the turns of one session on one subject, and how that ended.

They are worked out from the entries whenever they are read, with no model and no index. When in doubt a turn stays
with the one before it: a thread that is too long costs little, and one that is cut before its correction misleads.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from vaultmem.base.names import project_key
from vaultmem.entries.entry import new_id
from vaultmem.entries.turn import StoredTurn
from vaultmem.notes.similarity import subject_words

SHORT_ID_CHARS = 7
_THREADS_IN_REACH = 20  # A turn can take up one of this many earlier threads of its session.
_THREADS_IN_DOUBT = 4
_LEAST_REPLY_WORDS = 10  # In a reply that would have named the earlier subject if it was about that.
# Shares of the words of a turn or a thread, whichever has fewer, that the other holds too:
_UNRELATED = 0.12
_LOOSELY_RELATED = 0.3
_RELATED = 0.45
_LONG_PAUSE_SECONDS = 2 * 3600
_RECENT_TURNS = 3  # A thread's subject is that of its last few turns.
_KEY_CHARS = 200
_MOST_TURNS_OF_ONE_POINT = 5  # A longer thread is likely to have gone through several points of its subject.
_THANKS = re.compile(r"(?i)\b(?:thanks|thank you|perfect|great|yes|ok|okay|gracias|obrigad[oa])\b")
# Cosines of two threads' words:
_SAME_SUBJECT = 0.25
_NEAR_SUBJECT = 0.12
_SAME_POINT = 0.35


class Ending(StrEnum):
    DONE = "done"
    REVERTED = "reverted"
    OVERRULED = "overruled"
    LEFT_OPEN = "left open"
    UNKNOWN = "unknown"


class Sequel(NamedTuple):
    """A turn of a newer thread that takes back what an older one did."""

    thread: "Thread"
    turn: StoredTurn
    sentence: str


class Thread:
    """Its turns are in order, and there is at least one. The `doubtful` ones may be about another thread."""

    def __init__(self, turns: Sequence[StoredTurn], doubtful: Collection[StoredTurn] = ()) -> None:
        self._doubtful = doubtful
        self.turns = tuple(turns)
        self.first, self.last = turns[0], turns[-1]
        self.id = self.first.id[:SHORT_ID_CHARS]

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset().union(*(turn.words for turn in self.turns))

    @cached_property
    def changed(self) -> frozenset[str]:
        return frozenset().union(*(turn.changed for turn in self.turns))

    @cached_property
    def last_word(self) -> StoredTurn:
        """The last turn that says something of the subject."""
        telling = [turn for turn in self.turns if not turn.only_wraps_up and not _only_thanks(turn)]
        return telling[-1] if telling else self.last

    @cached_property
    def correction(self) -> StoredTurn | None:
        """The last turn that plainly reverts or overrules. Most corrections are not so plain."""
        pairs = zip((None, *self.turns), self.turns, strict=False)
        return next((turn for before, turn in reversed(list(pairs)) if _corrects(turn, before)), None)

    @cached_property
    def ending(self) -> Ending:
        turn, since = self.last_word, self.turns[self.turns.index(self.last_word) :]
        if correction := self.correction:
            later = self.turns[self.turns.index(correction) + 1 :]
            if correction.is_revert and (correction is turn or not any(x.changed or x.is_done for x in later)):
                return Ending.REVERTED if self._is_undone_by(correction) else Ending.UNKNOWN
            if correction is turn and not (turn.has_refusal and turn.is_done):
                return Ending.OVERRULED
        is_handed_in = any(later.is_done for later in since[1:])
        if self.left_open or (not is_handed_in and (turn.is_interrupted or (turn.has_failed and bool(self.changed)))):
            return Ending.LEFT_OPEN
        if is_handed_in or turn.is_done:
            return Ending.DONE
        return Ending.LEFT_OPEN if turn.asks_back and turn is self.last else Ending.UNKNOWN

    def _is_undone_by(self, revert: StoredTurn) -> bool:
        """Not if the revert names only something that was no main part of the work, such as debugging code."""
        before = self.turns[: self.turns.index(revert)]
        main = subject_words(" ".join(f"{x.asked[:_KEY_CHARS]} {x.concluded.partition('. ')[0]}" for x in before))
        named = frozenset().union(*revert.replaced) - revert.commits
        is_partial = before and named and named.isdisjoint(main) and not revert.reverted_commits
        return not is_partial and revert not in self._doubtful

    @cached_property
    def left_open(self) -> list[str]:
        """What its last reply says remains, or else the reply to the last work that was done."""
        talking = self.turns[: self.turns.index(self.last_word) + 1]
        worked = next((turn for turn in reversed(talking) if turn.changed or turn.is_done), self.last_word)
        return self.last_word.left_open or worked.left_open

    @cached_property
    def commits(self) -> frozenset[str]:
        """The short hashes of what it committed."""
        return frozenset().union(*(turn.commits for turn in self.turns if turn.is_done and not turn.is_revert))

    @property
    def mark(self) -> str:
        """It says that a conversation was told of it. It changes when the thread goes on, so the new ending is told."""
        return new_id(self.first.id, self.last_word.id)

    @property
    def is_trivial(self) -> bool:
        """It did no work of its own, or concluded nothing."""
        return all(x.is_trivial or x.only_wraps_up or not (x.concluded or x.changed or x.objection) for x in self.turns)

    @property
    def is_scripted(self) -> bool:
        return bool(self.last.entry.fields.get("scripted"))

    def shares_subject_with(self, other: "Thread", least: float = _SAME_SUBJECT) -> bool:
        return len(self.words & other.words) ** 2 >= least**2 * len(self.words) * len(other.words) > 0

    def around(self, turn: StoredTurn) -> "Thread":
        """Of a long thread, the part that is about one of its turns: what led to it, and all that took it up."""
        if len(self.turns) <= _MOST_TURNS_OF_ONE_POINT:
            return self
        at = self.turns.index(turn)
        start = next((before for before in range(at, 0, -1) if self.turns[before].names_a_subject), 0)
        point = Thread([self.turns[start], *self.turns[max(start + 1, at + 1 - _RECENT_TURNS) : at + 1]])
        part = list(point.turns)
        for before, later in pairwise(self.turns[at:]):
            is_next, has_its_files = before is part[-1], bool(later.changed & point.changed)
            follows = is_next and (not later.names_a_subject or (has_its_files and before in point.turns))
            corrects = (later.is_revert or later.objection) and has_its_files
            if follows or corrects or point.shares_subject_with(Thread([later]), _SAME_POINT):
                part.append(later)
        return Thread(part, self._doubtful)

    @cached_property
    def key_words(self) -> frozenset[str]:
        """Those of how it began and how it ended, as a line tells them, and of its files."""
        texts = (self.first.asked, self.last_word.asked, self.last_word.concluded, " ".join(sorted(self.changed)))
        return subject_words(" ".join(text[:_KEY_CHARS] for text in texts))

    def sequel_among(self, others: Iterable["Thread"], is_rare: Callable[[str], bool]) -> Sequel | None:
        """The newest turn of other sessions which says that it replaces something that this thread is about."""
        later = [
            (other, turn)
            for other in others
            for turn in other.turns
            if turn.session != self.first.session and turn.time > self.last.time
        ]
        found = [Sequel(other, turn, turn.concluded) for other, turn in later if turn.reverted_commits & self.commits]
        found = found or [
            Sequel(other, turn, sentence)
            for other, turn in later
            for thing, sentence in turn.replaced.items()
            if thing <= self.key_words and any(map(is_rare, thing)) and self.shares_subject_with(other, _NEAR_SUBJECT)
        ]
        return max(found, key=lambda sequel: sequel.turn.time, default=None)


def _only_thanks(turn: StoredTurn) -> bool:
    """A last word of thanks, which the agent never answered."""
    return turn.is_short_order and not (turn.concluded or turn.files) and bool(_THANKS.search(turn.asked))


def _corrects(turn: StoredTurn, before: StoredTurn | None) -> bool:
    """A "no" that opens a session, or only answers the agent's question, overrules nothing."""
    if turn.has_refusal or turn.is_revert:
        return True
    return bool(turn.objection and before and (turn.changed or not before.asks_back))


def threads_of(turns: Iterable[StoredTurn]) -> list[Thread]:
    """The threads of any turns, of any sessions, by the time of their last turn. A revert may end more than one."""
    sessions: dict[tuple[str, str], dict[str, StoredTurn]] = defaultdict(dict)
    # Turns of one second go by their files, and not by the order in which this machine has indexed those.
    for turn in sorted(turns, key=lambda turn: (turn.time, turn.entry.path)):
        sessions[turn.session, project_key(turn.entry.project)].setdefault(turn.id, turn)
    threads = [
        Thread(strand.turns, strand.doubtful) for session in sessions.values() for strand in _strands(session.values())
    ]
    return sorted(threads, key=lambda thread: thread.last.time)


class _Strand:
    """A thread that is still growing."""

    def __init__(self) -> None:
        self.turns: list[StoredTurn] = []
        self.words: set[str] = set()
        self.changed: set[str] = set()
        self.doubtful: list[StoredTurn] = []

    def add(self, *turns: StoredTurn) -> None:
        for turn in turns:
            self.turns.append(turn)
            self.words |= turn.words
            self.changed |= turn.changed

    def overlap(self, turn: StoredTurn) -> float:
        recent = frozenset().union(*(each.words for each in self.turns[-_RECENT_TURNS:]))
        return len(turn.words & recent) / max(min(len(turn.words), len(recent)), 1)

    def is_left_by(self, turn: StoredTurn) -> bool:
        """Whether a turn is plainly on another subject."""
        last = self.turns[-1]
        is_answer = last.asks_back and not last.is_done
        if is_answer or not turn.names_a_subject or turn.changed & self.changed:
            return False
        if (turn.changed and self.changed) or turn.time - last.time > _LONG_PAUSE_SECONDS:
            return self.overlap(turn) < _LOOSELY_RELATED
        stands_alone = turn.is_question or turn.is_done or len(subject_words(turn.concluded)) >= _LEAST_REPLY_WORDS
        return stands_alone and self.overlap(turn) < _UNRELATED

    def is_taken_up_by(self, turn: StoredTurn) -> bool:
        return bool(turn.changed & self.changed) or self.overlap(turn) >= _RELATED


def _strands(turns: Iterable[StoredTurn]) -> list[_Strand]:
    """One session's. The one that was continued last stands last."""
    strands: list[_Strand] = []
    for turn in turns:
        earlier = strands[-_THREADS_IN_REACH:]
        if earlier and turn.is_revert:
            continued = _reverted_by(turn, earlier)
        elif earlier and not earlier[-1].is_left_by(turn):
            continued = [earlier[-1]]
        else:
            continued = [strand for strand in earlier[:-1] if strand.is_taken_up_by(turn)][-1:] or [_Strand()]
        for strand in continued:
            strand.add(turn)
        strands[-_THREADS_IN_REACH:] = [
            *(strand for strand in earlier if strand.turns and strand not in continued),
            *continued,
        ]
    return strands


def _reverted_by(turn: StoredTurn, strands: list[_Strand]) -> list[_Strand]:
    """Those whose files it changes, or else the one that it names, or else the last.

    If the last has done nothing that could be reverted, it was the reason for the revert, and joins the other.
    If it is unclear what "undo the first thing" means, the last few that changed anything all get it.
    """
    *earlier, last = strands
    named = subject_words(turn.asked).union(*turn.replaced)
    reverted = [strand for strand in strands if turn.changed & strand.changed]
    reverted = reverted or [strand for strand in earlier if (named - last.words) & strand.words][-1:]
    if earlier and not last.changed and not any(each.is_done for each in last.turns):
        reverted = reverted or [earlier[-1]]
        if earlier[-1] in reverted:
            earlier[-1].add(*last.turns)
            last.turns = []
    if earlier and not reverted and turn.orders_a_revert_of_something and named.isdisjoint(last.words):
        reverted = [strand for strand in strands if strand.changed or strand is last][-_THREADS_IN_DOUBT:]
        for strand in reverted if len(reverted) > 1 else ():
            strand.doubtful.append(turn)
    return reverted or [last]
