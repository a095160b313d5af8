"""A statement is one sentence, row or item of a page, under its headings. An answer quotes it in its context."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, takewhile
from typing import NamedTuple

from vaultmem.answers.languages import says
from vaultmem.answers.pieces import Piece, as_chat, headings_of, pieces_of, without_heading_marks
from vaultmem.answers.questions import Subject
from vaultmem.base import kinds
from vaultmem.index.passage import Passage

_QUOTED_CHARS = 900


@dataclass(frozen=True)
class Statement:
    passage: Passage
    headings: Sequence[str]
    """Outermost first. A published answer's is the question that it answers."""
    piece: Piece
    score: float = 0.0
    """How well it matches a question. It orders statements."""

    @property
    def is_published(self) -> bool:
        return self.passage.kind == kinds.HANDOFF.name

    @property
    def for_model(self) -> str:
        """After the two nearest headings, since "Results" alone does not say of what. A question does."""
        topic = self.headings[-1:] if self.headings[-1].endswith(("?", "？")) else self.headings[-2:]
        return f"{', '.join(topic)}: {self.piece.for_model}"

    @property
    def in_context(self) -> str:
        return " ".join([*self.headings, self.piece.for_model])

    @property
    def label(self) -> str:
        """What the page gives as its subject: its nearest heading, and a row's or an item's own words."""
        return f"{self.headings[-1]} {'' if self.piece.kind == 'sentence' else self.piece.text}"


class Excerpt(NamedTuple):
    passage: Passage
    text: str
    lines: tuple[int, int]

    @classmethod
    def whole(cls, passage: Passage) -> "Excerpt":
        text = without_heading_marks(passage.body.strip())
        return cls(passage, text, (passage.start_line + passage.lead, passage.end_line))


def statements_of(passage: Passage) -> list[Statement]:
    headings = headings_of(passage)
    return [Statement(passage, headings, piece) for piece in pieces_of(passage)]


def excerpt(best: Statement, found: Sequence[Statement], subject: Subject) -> Excerpt:
    """`found` has the rest of its section."""
    if best.is_published:
        return Excerpt.whole(best.passage)
    section = _section_of(best, found)
    block = [piece for piece in section if piece.block == best.piece.block]
    start = section.index(block[0])
    lead_in = [piece for piece in section[:start][-1:] if piece.text.endswith(":")]
    if best.piece.kind == "sentence" or (best.piece.text[0].isdigit() and best.piece.kind == "item"):
        # A condition or a remedy often follows, so prose and steps are quoted on to the end of their section.
        if sum(len(piece.text) for piece in block) > _QUOTED_CHARS:
            start, lead_in = section.index(best.piece), []
        pieces = list(takewhile(lambda piece: piece.kind != "row", section[start:]))
    else:
        # Rows that have all of the question's words answer alike: a product's two sizes, or each day's hours.
        named = subject._replace(words=[word for word in subject.words if not says("hours", word)])
        alike = [each for each in block if not named.missing_from(replace(best, piece=each).in_context)]
        pieces = alike if best.piece in alike else [best.piece]
    quoted = _fitting([*lead_in, *pieces], best.piece)
    return Excerpt(best.passage, as_chat(quoted), (quoted[0].start_line, quoted[-1].end_line))


def _section_of(best: Statement, found: Sequence[Statement]) -> list[Piece]:
    """The pieces of its passage, and of the next one if the same section goes on there."""
    own = best.passage
    pieces = pieces_of(own)
    for other in dict.fromkeys(each.passage for each in found):
        is_next = other != own and 0 < other.start_line - own.end_line <= 2  # A blank line may lie between.
        if is_next and (other.path, other.heading) == (own.path, own.heading):
            pieces += [replace(piece, block=pieces[-1].block + 1 + piece.block) for piece in pieces_of(other)]
    return pieces


def _fitting(pieces: list[Piece], needed: Piece) -> list[Piece]:
    """The first ones that fit, or else the needed one alone."""
    sizes = accumulate(len(piece.text) for piece in pieces)
    first = [piece for piece, size in zip(pieces, sizes, strict=True) if size <= _QUOTED_CHARS]
    return first if needed in first else [needed]
