"""The threads that go with a prompt: a sure match in full, a few likely ones as lines, and mostly none."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vaultmem.base.search_results import Period
from vaultmem.base.wording import as_reference
from vaultmem.entries.entry import new_id
from vaultmem.entries.thread_text import PastWork, id_mark
from vaultmem.entries.threads import Ending, Thread
from vaultmem.prompts.budget import fair_shares, pack
from vaultmem.search.scorer import ScoredHit
from vaultmem.search.thread_ranking import Match
from vaultmem.search.threads import Threads

HEADING = "Past work, newest first. `session show ID` gives a whole thread:\n"
_MARGIN = len("- \n")

# Round numbers, set by hand on the sets of `scripts/bench sessions`.
_FIRST_LINES = 4  # At most, with a conversation's first prompt.
_LATER_LINES = 3
_LINES_OF_A_PERIOD = 8
_LINES_OF_A_TEAMMATE = 2
_MOST_CHARS_IN_FULL = 9000  # Of longer threads only the end would fit, which may be far from what matched.
# The least fit for a line:
_FIRST_FIT = 0.08  # With a conversation's first prompt.
_NEW_SUBJECT_FIT = 0.15
_SAME_SUBJECT_FIT = 0.18
# Distances from `thresholds.recall`:
_LINE_SLACK = 0.1  # For any line, some passage is at most this far below it.
_SURE_MARGIN = 0.1  # A sure match has one this far above it.
# Shares of the most votes:
_LINE_SHARE = 0.1  # To get a line.
_COMPANION_SHARE = 0.25  # For a thread on the same subject to go with the one that stands out.
_RIVAL_SHARE = 0.35  # For any other to keep it from standing out.


class Wanted(NamedTuple):
    """What is known of a prompt, besides the threads that it matches."""

    threshold: float
    is_first: bool
    changes_subject: bool
    period: Period | None
    of_teammates: Sequence[Thread]
    """The newest threads of the teammates whom it names."""


@dataclass
class Shown:
    """The part of a block that tells of past work."""

    items: list[str] = field(default_factory=list)
    works: list[PastWork] = field(default_factory=list)
    quoted: list[tuple[ScoredHit, PastWork]] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    already_given: int = 0

    @property
    def text(self) -> str:
        return HEADING + "".join(f"- {item}\n" for item in self.items) if self.items else ""


def past_work(threads: Threads, matches: Sequence[Match], wanted: Wanted, without: Collection[str], room: int) -> Shown:
    """A thread that was given before is not made up for by a worse one."""
    matches = [match for match in matches if match.thread.first.session not in without and not match.thread.is_trivial]
    room -= len(HEADING)
    if wanted.of_teammates:
        return _as_lines(threads, _of_teammates(matches, wanted), without, room)
    if not wanted.changes_subject:
        return _as_lines(threads, _likely(matches, wanted, _SAME_SUBJECT_FIT)[:_LATER_LINES], without, room)
    if timely := [match for match in matches if _is_timely(match, wanted)]:
        return _as_lines(threads, timely[:_LINES_OF_A_PERIOD], without, room)
    outstanding = _outstanding(threads, matches, wanted)
    if _are_sure(outstanding, wanted):
        return _in_full(threads, outstanding, without, room)
    least_fit, most = (_FIRST_FIT, _FIRST_LINES) if wanted.is_first else (_NEW_SUBJECT_FIT, _LATER_LINES)
    likely = list(dict.fromkeys([*outstanding, *_likely(matches, wanted, least_fit)]))
    return _as_lines(threads, likely[:most], without, room)


def _is_timely(match: Match, wanted: Wanted) -> bool:
    """Whether it is of the days that the prompt asks about. A prompt that only names a time matches all of them."""
    if not (wanted.period and match.best):
        return False
    is_within = wanted.period.since <= (match.best.ranked.passage.date or "") <= wanted.period.until
    return is_within and (match.best.is_exact or match.fit >= _FIRST_FIT)


def _likely(matches: Sequence[Match], wanted: Wanted, least_fit: float) -> list[Match]:
    """A clue needs no likeness of words. But a few shared words are no match if no passage is near in meaning."""
    least_votes = _LINE_SHARE * max((match.votes for match in matches), default=0.0)
    is_near = any(match.relevance >= wanted.threshold - _LINE_SLACK for match in matches)
    return [
        match
        for match in matches
        if (is_near and match.fit >= least_fit and match.votes >= least_votes)
        or (match.has_clue and wanted.changes_subject)
    ]


def _of_teammates(matches: Sequence[Match], wanted: Wanted) -> list[Match]:
    """Their threads that match, what they last worked on, and anyone's best match for the rest of the prompt."""
    names = {thread.last.entry.operator for thread in wanted.of_teammates}
    likely = _likely(matches, wanted, _FIRST_FIT)
    theirs = [match for match in likely if match.thread.last.entry.operator in names][:_LINES_OF_A_TEAMMATE]
    newest, *older = wanted.of_teammates
    unfinished = sorted(older, key=lambda thread: thread.ending != Ending.LEFT_OPEN)[: 0 if theirs else 1]
    of_anyone = [match for match in likely[:1] if match.relevance >= wanted.threshold + _SURE_MARGIN]
    return [*theirs, *(Match(thread, thread.last_word) for thread in (newest, *unfinished)), *of_anyone]


def _outstanding(threads: Threads, matches: Sequence[Match], wanted: Wanted) -> list[Match]:
    """The thread with the most votes, if it is relevant and has no rival, with the next if that is on its subject."""
    by_votes = sorted(matches, key=lambda match: -match.votes)
    if not by_votes or by_votes[0].relevance < wanted.threshold:
        return []
    best, *rest = by_votes
    close = (match for match in rest if match.votes >= _COMPANION_SHARE * best.votes)
    sequel = threads.as_past_work(best.thread).sequel
    companions = [match for match in rest if sequel and match.thread is sequel.thread]
    companions = companions or [match for match in close if best.thread.shares_subject_with(match.thread)][:1]
    has_rival = any(match.votes >= _RIVAL_SHARE * best.votes for match in rest if match not in companions)
    return [] if has_rival else [best, *companions]


def _are_sure(outstanding: Sequence[Match], wanted: Wanted) -> bool:
    size = sum(len(turn.entry.text) for match in outstanding for turn in match.thread.turns)
    if not 0 < size <= _MOST_CHARS_IN_FULL:
        return False
    return outstanding[0].relevance >= wanted.threshold + _SURE_MARGIN and outstanding[0].fit >= _FIRST_FIT


def _newest_first(matches: Sequence[Match]) -> list[Match]:
    """A newer thread may have changed what an older one decided."""
    return sorted(matches, key=lambda match: -match.thread.last.time)


def _as_lines(threads: Threads, matches: Sequence[Match], without: Collection[str], room: int) -> Shown:
    distinct = list({match.thread.mark: match for match in reversed(matches)}.values())[::-1]
    new = [match for match in distinct if match.thread.mark not in without]
    works = {match: threads.as_past_work(match.thread, match.turn) for match in new}
    lines = pack([as_reference(works[match].line) for match in new], room, margin=_MARGIN)
    fitting = {new[at]: line for at, line in lines.items()}
    order = _newest_first(list(fitting))
    marks = [mark for match in order for mark in (match.thread.mark, id_mark(works[match].thread.id))]
    return Shown([fitting[x] for x in order], [works[x] for x in order], [], marks, len(distinct) - len(new))


def _in_full(threads: Threads, matches: Sequence[Match], without: Collection[str], room: int) -> Shown:
    new = [match for match in _newest_first(matches) if _full_mark(match.thread) not in without]
    shown = Shown(works=[threads.as_past_work(match.thread) for match in new], already_given=len(matches) - len(new))
    texts = [as_reference(work.in_full(room - _MARGIN)) for work in shown.works]
    shares = fair_shares([len(text) for text in texts], [1] * len(new), room - _MARGIN * len(new))
    for match, work, text, share in zip(new, shown.works, texts, shares, strict=True):
        shown.items.append(text if len(text) <= share else as_reference(work.in_full(share)))
        shown.quoted += [(match.best, work)] if match.best else []
        shown.marks += [work.thread.mark, id_mark(work.thread.id), _full_mark(work.thread)]
    return shown


def _full_mark(thread: Thread) -> str:
    return new_id(thread.mark, "in full")
