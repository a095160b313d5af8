"""Turning a coding client's own memories, which stay on one machine, into lessons for the team."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from vaultmem.base.files import replace_file
from vaultmem.base.git import Git
from vaultmem.base.places import config_dir, vault_id
from vaultmem.base.results import Skipped
from vaultmem.entries.entry import new_id
from vaultmem.memory.lesson_notes import (
    Lesson,
    all_lessons,
    find_duplicate,
    lesson_body,
    name_neighbours,
    new_lesson,
    split_lesson,
)
from vaultmem.notes.note import Note
from vaultmem.writing.change import Change, WriteOptions
from vaultmem.writing.frontmatter import with_property
from vaultmem.writing.workspace import Workspace


@dataclass(frozen=True)
class ImportReport:
    imported: tuple[str, ...]
    """Lessons that are new, or were brought up to date."""
    known: int
    skipped: tuple[Skipped, ...]
    synced: bool
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class ClientMemory:
    """One thing that a coding client has noted down for itself."""

    client: str
    file: Path
    rule: str
    why: str
    how: str
    project: str | None = None

    @property
    def source(self) -> str:
        """The same on each run, without telling this machine's paths."""
        return f"{self.client}-memory:{new_id(str(self.file.resolve()))}"


@dataclass(frozen=True)
class SentMemory:
    """A `ClientMemory` as a vault is sent it, without its path."""

    source: str
    rule: str
    why: str
    how: str
    project: str | None = None


ImportMemories = Callable[[str | os.PathLike[str] | None, bool, WriteOptions], ImportReport]
"""Takes a folder, or None for the connected repository's, and whether to include the memories about the user."""


class _ImportRecord:
    """The sources that were imported into a vault on this machine, so that a lesson that was deleted stays deleted."""

    def __init__(self, place: Path) -> None:
        self._file = config_dir() / "imported" / f"{vault_id(place)}.txt"
        self.sources = set(self._file.read_text(encoding="utf-8").split("\n")) if self._file.exists() else set()

    def add(self, sources: Iterable[str]) -> None:
        if new := set(sources) - self.sources:
            self.sources |= new
            replace_file(self._file, "\n".join(sorted(self.sources)).encode())


def import_memories(
    workspace: Workspace, memories: Sequence[SentMemory], **options: Unpack[WriteOptions]
) -> ImportReport:
    with workspace.change(**options) as change:
        lessons, record = all_lessons(workspace), _ImportRecord(workspace.tree.root)
        deleted = (record.sources | _deleted_sources(workspace)) - {lesson.source for lesson in lessons}
        for memory in (memory for memory in memories if memory.source not in deleted):
            _import(workspace, change, replace(memory, project=workspace.project or memory.project), lessons)
        record.add(memory.source for memory in memories)
    receipt = change.receipt(workspace.layout.folders.lessons)
    return ImportReport(receipt.changed, len(memories) - len(receipt.changed), (), receipt.synced, receipt.warnings)


def imported_sources(workspace: Workspace) -> set[str]:
    of_lessons = {lesson.source for lesson in all_lessons(workspace) if lesson.source}
    return of_lessons | _ImportRecord(workspace.tree.root).sources


def unshared_memories(workspace: Workspace, found: list[ClientMemory | Skipped]) -> list[ClientMemory]:
    """Those that an import would bring in as new lessons."""
    from vaultmem.writing.secrets import masked

    if not found:
        return []
    lessons, sources = all_lessons(workspace), imported_sources(workspace)
    new = (memory for memory in found if isinstance(memory, ClientMemory) and memory.source not in sources)
    return [memory for memory in new if not find_duplicate(masked(memory.rule)[0], memory.project, lessons)]


def _deleted_sources(workspace: Workspace) -> set[str]:
    """Those of the imported lessons that a commit has deleted."""
    options = ("--format=", "--patch", "--diff-filter=D", "--no-renames", "--no-ext-diff", "--no-show-signature")
    lines = Git(workspace.tree.root).offline().answer("log", *options, "--", workspace.layout.folders.lessons)
    return {line.removeprefix("-source:").strip(" \r\"'") for line in lines if line.startswith("-source:")}


def _import(workspace: Workspace, change: Change, memory: SentMemory, lessons: list[Lesson]) -> None:
    """Add a memory as a lesson. One that changed updates its lesson, unless the team has edited that."""
    body = lesson_body(change, memory.rule, memory.why, memory.how)
    for lesson in (lesson for lesson in lessons if lesson.source == memory.source):
        note = Note(lesson.path, change.read(lesson.path) or b"")
        if note.value("imported") == new_id(body):
            return
        if note.value("imported") == new_id(note.body):
            updated = Note(note.path, note.source.spliced((note.body_start, len(note.text), body)).encode())
            change.put(note.path, with_property(updated, "imported", new_id(body)))
            return
    if not find_duplicate(split_lesson(body)[0], memory.project, lessons):
        new = new_lesson(workspace, change, body, project=memory.project, source=memory.source, imported=new_id(body))
        name_neighbours(change, new, lessons)
        lessons.append(new)
