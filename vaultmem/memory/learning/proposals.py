"""Lessons and standards that a model proposes. Each is marked as derived, cites its evidence, and is new."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from vaultmem.memory.budget import one_line
from vaultmem.memory.desk import Desk
from vaultmem.memory.learning.material import Piece, evidence_in, items_in, link_to, text_in
from vaultmem.memory.lessons import (
    PROPOSED,
    all_lessons,
    lesson_body,
    new_lesson,
    new_note,
    split_lesson,
    twin_of,
)
from vaultmem.memory.likeness import says_the_same
from vaultmem.notes.entries.entry import Entry, inline
from vaultmem.notes.reader import Reader
from vaultmem.notes.verbatim import as_text
from vaultmem.notes.writing.change import Change
from vaultmem.notes.writing.frontmatter import Value

LESSONS_SHAPE = '"lessons": [{"rule": "one general sentence", "why": "...", "how": "...", "evidence": [n, ...]}]'
STANDARDS_SHAPE = '"standards": [{"title": "...", "text": "how we always do this", "evidence": [n, ...]}]'


class Proposal(NamedTuple):
    texts: tuple[str, ...]
    evidence: list[Entry]

    @property
    def properties(self) -> dict[str, Value]:
        """It belongs to a project if its evidence does: one client's work must not turn up in another's."""
        project = next(filter(None, (entry.project for entry in self.evidence)), None)
        return {"project": project, "derived": True, "evidence": list(dict.fromkeys(map(link_to, self.evidence)))}


def lessons_in(reply: dict[str, Any], chunk: Sequence[Piece]) -> list[Proposal]:
    return _proposals(reply, "lessons", ("rule", "why", "how"), chunk)


def standards_in(reply: dict[str, Any], chunk: Sequence[Piece]) -> list[Proposal]:
    return _proposals(reply, "standards", ("title", "text"), chunk) if reply.get("standards") is not None else []


def _proposals(reply: dict[str, Any], name: str, parts: tuple[str, ...], chunk: Sequence[Piece]) -> list[Proposal]:
    return [
        Proposal(tuple(text_in(item, part) for part in parts), evidence_in(item, chunk))
        for item in items_in(reply, name)
    ]


def propose_lessons(desk: Desk, change: Change, proposals: list[Proposal]) -> Iterator[str]:
    """Nobody has looked at them, so they are not served until someone accepts them. A retired one stays retired."""
    lessons = all_lessons(desk)
    for proposal in proposals:
        body, properties = lesson_body(change, *proposal.texts), proposal.properties
        if not twin_of(split_lesson(body)[0], str(properties["project"] or ""), lessons):
            lessons.append(new_lesson(desk, change, body, status=PROPOSED, **properties))
            yield lessons[-1].path


def propose_standards(desk: Desk, change: Change, proposals: list[Proposal]) -> Iterator[str]:
    folder = desk.layout.folders.standards
    notes = list(Reader(desk.tree).each(desk.tree.notes([folder])))
    for proposal in proposals:
        title, text = (change.mask(part) for part in proposal.texts)
        if not any(
            says_the_same(title, note.title) or says_the_same(text, split_lesson(note.body)[0]) for note in notes
        ):
            body = f"# {inline(one_line(title))}\n\n{as_text(text)}\n"
            notes.append(new_note(desk, change, folder, title, body, {"type": "standard", **proposal.properties}))
            yield notes[-1].path
