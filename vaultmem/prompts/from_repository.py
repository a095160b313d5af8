"""What a prompt gets of the repository in which the agent works. It can open any of it, so this is sparing."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.search_results import Hit, Pointer
from vaultmem.base.wording import as_reference, shortened
from vaultmem.entries.entry import new_id
from vaultmem.notes.similarity import subject_words
from vaultmem.prompts.quotes import pointer_line, pointer_to, quote, quoted_hit
from vaultmem.repository.source import COMMIT
from vaultmem.search.conversation import without_small_talk
from vaultmem.search.scorer import ScoredHit

_HEADING = "In this repository, which you can open:\n"
_MOST_ITEMS = 3
_QUOTE_CHARS, _COMMIT_CHARS = 1200, 200
_CHORES = subject_words(
    "git commit push pull request branch main master merge rebase conflict resolve revert undo stash diff status "
    "test lint format build check passing fail error warning fix run review change message open create last code file"
)
"""Every repository's docs and commits are full of these words, and a new vault has not learnt yet what is routine."""
_ASKS_HOW = re.compile(r"(?i)\W*(?:why|how|where|which|por qu[eé]|c[oó]mo|d[oó]nde)\b")
_LEAST_WORDS = 2
# In relevance, set by hand on the repositories of `scripts/bench repository`. From `thresholds.recall`:
_POINTER_MARGIN = 0.03
_SURE_MARGIN = 0.2
_BEHIND_BEST = 0.1
_BONUSES = {kinds.DECISION.name: 0.04, COMMIT.name: -0.03}  # Among thousands of commits, one is always near.


class Found(NamedTuple):
    text: str = ""
    hits: tuple[Hit, ...] = ()
    pointers: tuple[Pointer, ...] = ()
    marks: tuple[str, ...] = ()


def is_worth_searching(prompt: str) -> bool:
    own_words = subject_words(without_small_talk(prompt)) - _CHORES
    is_question = prompt.rstrip().endswith(("?", "？"))
    return len(own_words) >= _LEAST_WORDS - is_question or bool(_ASKS_HOW.match(prompt) and subject_words(prompt))


def block_of(top: str, found: Iterable[ScoredHit], threshold: float, without: Collection[str], room: int) -> Found:
    """The best passage is quoted if it is sure. The others are pointed to, each file once in a conversation."""
    best: dict[str, ScoredHit] = {}
    for scored in sorted(map(_weighed, found), key=lambda scored: -scored.relevance):
        if quoted_hit(scored).text and (
            not scored.ranked.is_retired or scored.ranked.passage.kind == kinds.DECISION.name
        ):
            best.setdefault(scored.ranked.passage.path, scored)
    ranked = list(best.values())[:_MOST_ITEMS]
    least = max(threshold + _POINTER_MARGIN, ranked[0].relevance - _BEHIND_BEST) if ranked else 0
    items: list[str] = []
    hits, pointers, marks = [], [], []
    for scored in (each for each in ranked if each.relevance >= least):
        hit = replace(quoted_hit(scored), repository=top)
        is_sure = scored is ranked[0] and scored.relevance >= threshold + _SURE_MARGIN and not scored.ranked.is_retired
        mark = new_id(top, hit.path, hit.text if is_sure else "")
        item = shortened(quote(hit, scored.replaces), _QUOTE_CHARS) if is_sure else _line(scored)
        if mark not in without and len(_HEADING + "\n".join([*items, item])) < room:
            items.append(item)
            marks += [mark, new_id(top, hit.path, "")]
            hits += [hit] if is_sure else []
            pointers += [] if is_sure else [replace(_pointer(scored), repository=top)]
    text = _HEADING + "".join(f"{item}\n" for item in items) if items else ""
    return Found(text, tuple(hits), tuple(pointers), tuple(marks))


def _weighed(scored: ScoredHit) -> ScoredHit:
    return replace(scored, relevance=scored.relevance + _BONUSES.get(scored.ranked.passage.kind, 0.0))


def _line(scored: ScoredHit) -> str:
    passage = scored.ranked.passage
    if passage.kind == COMMIT.name:
        return "- " + as_reference(f"{passage.path} ({passage.date}) {shortened(passage.text, _COMMIT_CHARS)}")
    return pointer_line(_pointer(scored))


def _pointer(scored: ScoredHit) -> Pointer:
    """Of what was turned down, only that it was. Its own words would argue for it."""
    pointer, title = pointer_to(scored), scored.ranked.passage.heading.partition(" > ")[0]
    return replace(pointer, text=f"REJECTED or no longer in force: {title}") if scored.ranked.is_retired else pointer
