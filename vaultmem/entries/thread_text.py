"""A thread in words: as a line, or turn by turn. Both lead with how it ended."""

import re
from collections.abc import Sequence
from itertools import dropwhile
from typing import NamedTuple

from vaultmem.base.search_results import ThreadSummary
from vaultmem.base.wording import counted, one_line, shortened
from vaultmem.entries.threads import SHORT_ID_CHARS, Ending, Sequel, Thread
from vaultmem.entries.turn import StoredTurn
from vaultmem.notes.prose import opening, sentences, shortened_at_a_word
from vaultmem.notes.similarity import subject_words

_ASKED_CHARS = 110
_LATER_ASK_CHARS = 90
_REPLY_CHARS = 130
_TELLING_ASK_WORDS = 4  # A shorter prompt, such as "yes", says nothing out of its place.
_TELLING_REPLY_WORDS = 3
_SHORTEST_TURN_CHARS = 300  # Rather than cut a turn shorter, it is left out.
_LARGEST_SHARE = 0.6  # Of the room, for one turn that has others before it.
_BREAK_CHARS = len("\n  ")  # In a block, each line is indented.
_LEAD_IN = re.compile(r"(?m)(?:^|(?<=[.!] ))(?:Here|Let me)\b[^.\n]{0,80}:$")
_HEADING_MARKS = re.compile(r"(?m)^#{1,6} +")


class PastWork(NamedTuple):
    """A thread, with what is known about it from elsewhere."""

    thread: Thread
    sequel: Sequel | None = None
    match: StoredTurn | None = None
    """The turn by which a search found it."""

    @property
    def ending(self) -> Ending:
        """A newer session's revert ends it too, unless the two changed different files."""
        if not (self.sequel and self.sequel.turn.is_revert):
            return self.thread.ending
        theirs, ours = self.sequel.turn.changed, self.thread.changed
        return Ending.REVERTED if theirs & ours or not (theirs and ours) else self.thread.ending

    @property
    def summary(self) -> ThreadSummary:
        return ThreadSummary(self.thread.id, str(self.ending), self.line, self.thread.first.entry.path)

    @property
    def line(self) -> str:
        """How it ended, who and when, its id, what was asked, and the last word on it."""
        thread = self.thread
        asked = f'Asked "{gist(thread.first.asked, _ASKED_CHARS)}"' if thread.first.asked else ""
        return " ".join(filter(None, (self.head, asked, self.outcome_after(thread.first))))

    @property
    def head(self) -> str:
        thread = self.thread
        about = (thread.last.entry.operator, _day(thread.last), counted(len(thread.turns), "turn"), f"id {thread.id}")
        return one_line(f"{self.verdict[:-1]} ({', '.join(filter(None, about))}).")

    @property
    def verdict(self) -> str:
        """The ending, after what a newer session says of it."""
        ending = "Ending unknown." if self.ending == Ending.UNKNOWN else f"{self.ending.capitalize()}."
        if self.ending == Ending.OVERRULED and self.thread.last_word.is_done:
            ending = "Overruled, and done another way."
        if not (sequel := self.sequel):
            return ending
        who = ", ".join(filter(None, (sequel.turn.entry.operator, _day(sequel.turn), f"id {sequel.thread.id}")))
        later = one_line(f'({who}): "{gist(sequel.sentence, _REPLY_CHARS)}"')
        if self.ending != self.thread.ending:
            why = gist(sequel.thread.first.asked, _LATER_ASK_CHARS)
            return f'Reverted later {later} That was after "{why}" Here is the earlier work.'
        return f"Newer work may replace this {later} Until then: {ending.lower()}"

    def outcome_after(self, shown: StoredTurn) -> str:
        """What must be told with one of its turns: the later prompts that matter, and the last reply."""
        thread, last = self.thread, self.thread.last_word
        asks = [f'"{gist(turn.objection or turn.asked, _LATER_ASK_CHARS)}"' for turn in self._turning_points(shown)]
        then = f"Then {', '.join(asks)}" if asks else ""
        reply = _last_reply(last, thread.left_open) if last.concluded else "none."
        return " ".join(filter(None, (then, f"{'Last reply' if thread.turns[1:] else 'Reply'}: {reply}")))

    def _turning_points(self, shown: StoredTurn) -> list[StoredTurn]:
        thread, correction = self.thread, self.thread.correction
        later = thread.turns[thread.turns.index(shown) + 1 :]
        telling = [thread.last_word] if _tells_something(thread.last_word) else []
        if correction and correction.is_revert and correction.is_short_order:
            telling[:0] = thread.turns[: thread.turns.index(correction)][-1:]  # The turn before it has the reason.
        chosen = list(dict.fromkeys([correction, *telling] if correction else telling))
        points = [turn for turn in later if turn in chosen[:2]]
        is_refused_at_once = correction is shown and shown.objection not in shown.asked[:_ASKED_CHARS]
        return [shown, *points] if is_refused_at_once else points

    def in_full(self, room: int, turns: Sequence[StoredTurn] = ()) -> str:
        """Its turns in order. What does not fit is left out from the start, so no turn lacks a later one.

        `turns` stand in for its own, if fuller ones are at hand.
        """
        turns = turns or self.thread.turns
        texts: list[str] = []
        left = room - len(self.head) - len(_left_out(turns, len(turns))) - _BREAK_CHARS
        for turn in reversed(turns):
            length = left if turn is turns[0] else min(left, max(int(room * _LARGEST_SHARE), _SHORTEST_TURN_CHARS))
            text = _exchange(turn, length - 2 * _BREAK_CHARS)
            if length < _SHORTEST_TURN_CHARS and text != _exchange(turn, room):
                break
            texts.insert(0, text)
            left -= len(text) + 2 * _BREAK_CHARS
        if not texts:
            return shortened(self.line, room)
        return "\n".join(filter(None, (self.head, _left_out(turns, len(turns) - len(texts)), *texts)))


def id_mark(id: str) -> str:
    """Says that a conversation was shown a thread by this id, so that it can be told of its retraction."""
    return f"thread:{id[:SHORT_ID_CHARS]}"


def gist(text: str, length: int) -> str:
    """The start of a prompt or a reply, on one line. A heading there is often the best of it."""
    return opening(_HEADING_MARKS.sub("", text[: 20 * length]), length)


def _tells_something(turn: StoredTurn) -> bool:
    return len(turn.asked.split(maxsplit=_TELLING_ASK_WORDS)) >= _TELLING_ASK_WORDS or turn.is_notable


def _last_reply(turn: StoredTurn, left_open: Sequence[str]) -> str:
    """Without the "Perfect! All tests pass. Here is a summary:" that many begin with."""
    said = sentences(opening(_LEAD_IN.sub("", turn.concluded), 4 * _REPLY_CHARS))
    telling = list(dropwhile(_is_ceremony, said)) if turn.is_done else said
    start = shortened_at_a_word(" ".join(telling or said), _REPLY_CHARS) or gist(turn.concluded, _REPLY_CHARS)
    rest = gist(" ".join(left_open), _REPLY_CHARS)
    if rest in start:
        return start
    before = start.partition(rest[:20])[0].strip()  # The start may end within what remains.
    return f"{before} … {rest}" if before else rest


def _is_ceremony(sentence: str) -> bool:
    return len(subject_words(sentence)) < _TELLING_REPLY_WORDS or (sentence.startswith("All ") and " pass" in sentence)


def _day(turn: StoredTurn) -> str:
    return (turn.entry.time or "")[:10]


def _left_out(turns: Sequence[StoredTurn], count: int) -> str:
    first = gist(turns[0].asked, _ASKED_CHARS)
    return f'Left out: {counted(count, "turn")}, from "{first}"' if count else ""


def _exchange(turn: StoredTurn, length: int) -> str:
    """A turn in about this many characters. The user's words, which decide, get at least half.

    Each side is one line, so that nothing in it can pass for another turn.
    """
    who = one_line(f"{(turn.entry.time or '')[:16].replace('T', ' ')} {turn.entry.operator or 'user'}")
    room = length - len(f"{who}: \nAgent: ")
    reply = one_line(turn.concluded) or "(no reply)"
    asked = _without_middle(one_line(turn.asked), max(room // 2, room - len(reply)))
    return f"{who}: {asked}\nAgent: {_without_middle(reply, room - len(asked))}"


def _without_middle(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    kept = max(length - len(" […] "), 2)
    return f"{text[: kept * 2 // 3]} […] {text[-(kept // 3) or -1 :]}"
