"""The few sentences or rows of a passage that answer a question, as text for a chat."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from vaultmem.answers.features import CLOCK_TIME
from vaultmem.answers.judging import Finding
from vaultmem.answers.pieces import as_chat, plain_heading, without_heading_marks
from vaultmem.index.passage import Passage
from vaultmem.index.terms import matching_words
from vaultmem.search.ranking import searched_terms

_PROSE_CHARS = 400
_SMALL_BLOCK_CHARS = 300  # A list or table within this may be given whole.
_STEPS_CHARS = 1000  # A numbered list within this is given whole.
_MOST_ROWS = 4
_CLOSENESS_TOLERANCE = 0.06  # A piece within this of the closest answers as well, like a product's second size.
_SCORE_TOLERANCE = 0.1  # A second section of the page is added if its score is within this of the best.
_SHORT_REPLY_WORDS = 2


class Excerpt(NamedTuple):
    passage: Passage
    text: str
    lines: tuple[int, int]

    @classmethod
    def whole(cls, passage: Passage) -> "Excerpt":
        return cls(passage, passage.body.strip(), (passage.start_line + passage.lead, passage.end_line))


def answer_from(found: Sequence[Finding]) -> list[Excerpt]:
    """Of the first finding, and perhaps of one more section of its page."""
    best = found[0]
    least = best.score - _SCORE_TOLERANCE
    beside = [each for each in found[1:] if each.passage.path == best.passage.path and each.score >= least]
    return [excerpt(each) for each in (best, *beside[:1])]


def excerpt(finding: Finding) -> Excerpt:
    """A published answer is given as its author wrote it."""
    if finding.is_published:
        whole = Excerpt.whole(finding.passage)
        return whole._replace(text=without_heading_marks(whole.text))
    kind = finding.pieces[finding.best].kind
    places = _sentences(finding) if kind == "sentence" else _rows_or_items(finding)
    pieces = [finding.pieces[at] for at in sorted(places)]
    text = _with_heading(finding, as_chat(pieces), pieces[0].text)
    return Excerpt(finding.passage, text, (pieces[0].start_line, pieces[-1].end_line))


def _sentences(finding: Finding) -> set[int]:
    """The closest ones of the best paragraph, others that are as close, and a list that the last one leads into."""
    pieces, best = finding.pieces, finding.best
    places = {
        at for at in finding.window(_PROSE_CHARS) if pieces[at].block == pieces[best].block or _is_as_close(finding, at)
    }
    last = pieces[max(places)]
    if last.text.endswith(":"):
        places.update(at for at, piece in enumerate(pieces) if piece.block == last.block + 1)
    return places


def _rows_or_items(finding: Finding) -> set[int]:
    """Those that the question names. All of them if they are steps, or a few hours, or if it names none."""
    pieces, best = finding.pieces, finding.best
    block = [at for at, piece in enumerate(pieces) if piece.block == pieces[best].block]
    size = sum(len(pieces[at].text) for at in block)
    named = {at: len(_matches(finding, pieces[at].text)) for at in block}
    are_steps = pieces[best].kind == "item" and pieces[best].text[0].isdigit()
    are_hours = sum(bool(CLOCK_TIME.search(pieces[at].text)) for at in block) > len(block) / 2
    is_none_named = named[best] == min(named.values()) and _margin(finding, block) < 2 * _CLOSENESS_TOLERANCE
    if (are_steps and size <= _STEPS_CHARS) or ((are_hours or is_none_named) and size <= _SMALL_BLOCK_CHARS):
        places = set(block)
    else:
        alike = [at for at in block if _is_as_close(finding, at) and named[at] >= named[best]]
        places = set(sorted(alike, key=lambda at: -finding.closeness[at])[:_MOST_ROWS])
    if block[0] and pieces[block[0] - 1].text.endswith(":"):
        places.add(block[0] - 1)
    return places


def _margin(finding: Finding, block: list[int]) -> float:
    others = [finding.closeness[at] for at in block if at != finding.best]
    return finding.closeness[finding.best] - max(others, default=0.0)


def _is_as_close(finding: Finding, at: int) -> bool:
    return finding.closeness[at] >= finding.closeness[finding.best] - _CLOSENESS_TOLERANCE


def _matches(finding: Finding, text: str) -> set[str]:
    return {word.casefold() for word in matching_words(text, searched_terms(finding.scored.forms))}


def _with_heading(finding: Finding, text: str, first: str) -> str:
    """The heading is shown where the text needs it: it says what "Yes." answers, or names what was asked about."""
    heading = plain_heading(finding.passage)
    if heading.endswith(("?", "？")):
        is_bare_reply = len(re.split(r"[,.!]", first)[0].split()) <= _SHORT_REPLY_WORDS
        return f"{heading}\n{text}" if is_bare_reply else text
    is_list = finding.pieces[finding.best].kind == "item" and text.startswith(("- ", "1. "))
    if heading and (is_list or (_matches(finding, heading) and not _matches(finding, text))):
        return f"{heading.rstrip(':.')}:" + ("\n" if "\n" in text or is_list or ": " in first else " ") + text
    return text
