"""Lessons and standards that a model proposes. Each is marked as derived, cites its evidence, and is new."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from vaultmem.base import kinds
from vaultmem.base.wording import one_line
from vaultmem.entries.entry import Entry, inline
from vaultmem.learning.material import EntryPart, evidence_in, items_in, link_to, text_in
from vaultmem.memory.lesson_notes import (
    all_lessons,
    find_duplicate,
    lesson_body,
    name_neighbours,
    new_lesson,
    split_lesson,
)
from vaultmem.notes.reader import Reader
from vaultmem.notes.similarity import same_wording
from vaultmem.notes.statuses import Status
from vaultmem.notes.text import as_text
from vaultmem.writing.change import Change
from vaultmem.writing.frontmatter import Value
from vaultmem.writing.new_note import new_note
from vaultmem.writing.workspace import Workspace

LESSONS_SHAPE = '"lessons": [{"rule": "one general sentence", "why": "...", "how": "...", "evidence": [n, ...]}]'
STANDARDS_SHAPE = '"standards": [{"title": "...", "text": "how we always do this", "evidence": [n, ...]}]'


class Proposal(NamedTuple):
    """A lesson or a standard from a model's reply: its texts, and the entries that it cites."""

    texts: tuple[str, ...]
    evidence: list[Entry]

    @property
    def properties(self) -> dict[str, Value]:
        """The frontmatter of its note.

        It belongs to a project if its evidence does: one client's work must not turn up in another's.
        """
        project = next(filter(None, (entry.project for entry in self.evidence)), None)
        return {"project": project, "derived": True, "evidence": list(dict.fromkeys(map(link_to, self.evidence)))}


def lessons_in(reply: dict[str, Any], chunk: Sequence[EntryPart]) -> list[Proposal]:
    return _proposals(reply, "lessons", ("rule", "why", "how"), chunk)


def standards_in(reply: dict[str, Any], chunk: Sequence[EntryPart]) -> list[Proposal]:
    return _proposals(reply, "standards", ("title", "text"), chunk) if reply.get("standards") is not None else []


def _proposals(reply: dict[str, Any], name: str, parts: tuple[str, ...], chunk: Sequence[EntryPart]) -> list[Proposal]:
    return [
        Proposal(tuple(text_in(item, part) for part in parts), evidence_in(item, chunk))
        for item in items_in(reply, name)
    ]


def propose_lessons(workspace: Workspace, change: Change, proposals: list[Proposal]) -> Iterator[str]:
    """Save the new ones as proposed, so that none is served until someone accepts it. A retired one stays retired."""
    lessons = all_lessons(workspace)
    for proposal in proposals:
        body, properties = lesson_body(change, *proposal.texts), proposal.properties
        if not find_duplicate(split_lesson(body)[0], str(properties["project"] or ""), lessons):
            lesson = new_lesson(workspace, change, body, status=str(Status.PROPOSED), **properties)
            name_neighbours(change, lesson, lessons)
            lessons.append(lesson)
            yield lesson.path


def propose_standards(workspace: Workspace, change: Change, proposals: list[Proposal]) -> Iterator[str]:
    """Save the standards that the vault does not have in these words, and yield their paths."""
    folder = workspace.layout.folders.standards
    notes = list(Reader(workspace.tree).each(workspace.tree.notes([folder])))
    for proposal in proposals:
        title, text = (change.mask(part) for part in proposal.texts)
        if not any(same_wording(text, split_lesson(note.body)[0]) for note in notes):
            body = f"# {inline(one_line(title))}\n\n{as_text(text)}\n"
            properties = {"type": kinds.STANDARD.name, **proposal.properties}
            standard = new_note(workspace, change, folder, title, body, properties)
            notes.append(standard)
            yield standard.path
