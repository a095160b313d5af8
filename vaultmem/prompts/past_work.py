"""The threads that go with a prompt: a sure match in full, a few likely ones as lines, and mostly none."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vaultmem.base.wording import as_reference
from vaultmem.entries.entry import new_id
from vaultmem.entries.thread_text import PastWork
from vaultmem.entries.threads import Thread
from vaultmem.prompts.budget import fair_shares, pack
from vaultmem.search.scorer import ScoredHit
from vaultmem.search.threads import Match, Threads

HEADING = "Past work. `session show ID` gives a whole thread:\n"
_MARGIN = len("- \n")

# Round numbers, set by hand on the sets of `scripts/bench sessions`.
_FIRST_LINES = 4  # At most, with a conversation's first prompt.
_LATER_LINES = 2
_LINES_OF_A_PERIOD = 8
_LINES_OF_A_TEAMMATE = 2
_STRONG_VOTES = 0.45  # With so many, a thread gets a line although the subject has not changed.
_MOST_TURNS_IN_FULL = 12  # The end of a longer thread may be far from what matched.
# Distances from `thresholds.recall`, which one of the best threads must reach:
_LINE_SLACK = 0.15  # Another may be this far below it.
_SURE_MARGIN = 0.1  # A sure match is this far above it.
# Shares of the best thread's votes:
_LINE_SHARE = 0.3  # To get a line beside it.
_COMPANION_SHARE = 0.25  # For a thread on the same subject to be given in full with it.
_RIVAL_SHARE = 0.35  # For any other to make it unsure.


class Wanted(NamedTuple):
    """What is known of a prompt, besides the threads that it matches."""

    threshold: float
    is_first: bool
    changes_subject: bool
    is_about_a_time: bool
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
        strong = [match for match in _likely(matches, wanted, 1) if match.votes >= _STRONG_VOTES]
        return _as_lines(threads, strong, without, room)
    if wanted.is_about_a_time:
        timely = [match for match in matches if _is_relevant(match, wanted.threshold)]
        return _as_lines(threads, timely[:_LINES_OF_A_PERIOD], without, room)
    if sure := _sure(matches, wanted):
        return _in_full(threads, sure, without, room)
    return _as_lines(
        threads, _likely(matches, wanted, _FIRST_LINES if wanted.is_first else _LATER_LINES), without, room
    )


def _is_relevant(match: Match, least: float) -> bool:
    return match.has_clue or match.is_exact or match.relevance >= least


def _likely(matches: Sequence[Match], wanted: Wanted, most: int) -> list[Match]:
    leading = [match for match in matches[:_FIRST_LINES] if match.votes >= _LINE_SHARE * matches[0].votes]
    if not any(_is_relevant(match, wanted.threshold) for match in leading):
        return []
    return [match for match in leading if _is_relevant(match, wanted.threshold - _LINE_SLACK)][:most]


def _of_teammates(matches: Sequence[Match], wanted: Wanted) -> list[Match]:
    """What they last worked on, and the best matches for the rest of the prompt, theirs first."""
    names = {thread.last.entry.operator for thread in wanted.of_teammates}
    theirs = _likely([match for match in matches if match.thread.last.entry.operator in names], wanted, _LATER_LINES)
    newest = wanted.of_teammates[: 1 if theirs else _LINES_OF_A_TEAMMATE]
    last_work = [Match(thread, 0.0, thread.last_word, None, has_clue=True) for thread in newest]
    return [*theirs, *last_work, *_likely(matches, wanted, 1)]


def _sure(matches: Sequence[Match], wanted: Wanted) -> list[Match]:
    """The best thread, if it is very relevant and has no rival, with the next if that is on the same subject."""
    if not matches or matches[0].relevance < wanted.threshold + _SURE_MARGIN:
        return []
    best, *rest = matches
    close = (match for match in rest if match.votes >= _COMPANION_SHARE * best.votes)
    companions = [match for match in close if best.thread.shares_subject_with(match.thread)][:1]
    has_rival = any(match.votes >= _RIVAL_SHARE * best.votes for match in rest if match not in companions)
    is_long = any(len(match.thread.turns) > _MOST_TURNS_IN_FULL for match in (best, *companions))
    return [] if has_rival or is_long else [best, *companions]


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
    marks = [match.thread.mark for match in order]
    return Shown([fitting[x] for x in order], [works[x] for x in order], [], marks, len(distinct) - len(new))


def _in_full(threads: Threads, matches: Sequence[Match], without: Collection[str], room: int) -> Shown:
    new = [match for match in _newest_first(matches) if _full_mark(match.thread) not in without]
    shown = Shown(works=[threads.as_past_work(match.thread) for match in new], already_given=len(matches) - len(new))
    texts = [as_reference(work.in_full(room - _MARGIN)) for work in shown.works]
    shares = fair_shares([len(text) for text in texts], [1] * len(new), room - _MARGIN * len(new))
    for match, work, text, share in zip(new, shown.works, texts, shares, strict=True):
        shown.items.append(text if len(text) <= share else as_reference(work.in_full(share)))
        shown.quoted += [(match.best, work)] if match.best else []
        shown.marks += [work.thread.mark, _full_mark(work.thread)]
    return shown


def _full_mark(thread: Thread) -> str:
    return new_id(thread.mark, "in full")
