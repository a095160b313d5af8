"""Bringing in Claude Code's own memory, which otherwise stays on one machine."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from vaultmem.base import limits
from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.places import expanded
from vaultmem.base.results import Skipped
from vaultmem.memory.client_places import client_home, client_slug, moved_memory_folders
from vaultmem.memory.desk import Desk
from vaultmem.memory.lessons import Lesson, all_lessons, lesson_body, new_lesson, split_lesson, twin_of
from vaultmem.memory.projects import EXCLUDED, is_excluded, project_of
from vaultmem.memory.sessions.transcript import without_withheld
from vaultmem.notes.entries.entry import new_id
from vaultmem.notes.note import Note
from vaultmem.notes.writing.change import Change, WriteOptions
from vaultmem.notes.writing.frontmatter import with_property
from vaultmem.notes.writing.secrets import masked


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
    file: Path
    rule: str
    why: str
    how: str
    project: str | None

    @property
    def source(self) -> str:
        """The same on each run, without telling this machine's paths."""
        return f"claude-code-memory:{new_id(str(self.file.resolve()))}"


def client_memories(
    desk: Desk, folder: str | os.PathLike[str] | None, *, user: bool
) -> tuple[list[ClientMemory], list[Skipped]]:
    """From a memory folder, from a folder that holds some, or from all on this machine."""
    if folder and not expanded(folder).is_dir():
        raise NotFound(f"{folder} is not a folder. Name a memory folder, or none to import all of this machine's.")
    top = expanded(folder) if folder else client_home() / "projects"
    folders = sorted(
        found for pattern in ("memory", "*/memory", "projects/*/memory") for found in top.glob(pattern)
    ) or [top]
    if not folder:
        folders += moved_memory_folders()
    memories, skipped = [], []
    for place in folders:
        worked_in, slug = _working_folder(place), place.parent.name
        # With the folder gone, its last word is the best guess. A wrong one keeps a memory out of other projects too.
        project = project_of(worked_in) if worked_in else slug.rpartition("-")[2] if slug.startswith("-") else None
        if is_excluded(worked_in, project, desk.excluded):
            skipped.append(Skipped(str(place), EXCLUDED))
            continue
        for file in sorted(file for file in place.glob("*.md") if file.name != "MEMORY.md"):
            found = _read(file, project, user)
            if isinstance(found, str):
                skipped.append(Skipped(str(file), found))
            else:
                memories.append(found)
    return memories, skipped


def _read(file: Path, project: str | None, user: bool) -> ClientMemory | str:
    try:
        if file.stat().st_size > limits.NOTE_BYTES:
            return "it is too large for a lesson"
        note = Note(file.name, file.read_bytes())
    except (OSError, UnreadableNote) as error:
        return str(error)
    nested = note.properties.get("metadata")
    kind = str(nested.get("type") or "") if isinstance(nested, dict) else ""
    kind = (kind or note.value("type")).lower()
    if not user and (kind == "user" or (note.broken and re.search(r"type:\W*user", note.text))):
        return "it is about the user. Add --include-user to share it with the team"
    rule, why, how = split_lesson(without_withheld(note.body))
    rule = rule or ("" if "<private" in note.body.lower() else without_withheld(note.value("description")))
    return (
        ClientMemory(file, rule, why, how, project if kind in ("project", "reference") else None)
        if rule
        else "it is empty"
    )


def _working_folder(memory: Path) -> str:
    """Where the work was done. A transcript beside the memory says, and else the disk may still have the folder."""
    for transcript in memory.parent.glob("*.jsonl"):
        with suppress(OSError, ValueError), transcript.open("rb") as opened:
            if found := re.search(rb'"cwd": ?("(?:[^"\\]|\\.)*")', opened.read(1_000_000)):
                return str(json.loads(found[1]))
    slug, waiting = memory.parent.name, [Path(memory.resolve().anchor)]
    while waiting and slug.startswith("-"):
        if client_slug(folder := waiting.pop()) == slug:
            return str(folder)
        with suppress(OSError):
            waiting += (child for child in folder.iterdir() if f"{slug}-".startswith(f"{client_slug(child)}-"))
    return ""


def unshared_memories(desk: Desk) -> list[Path]:
    """The files that an import would bring in as new lessons."""
    memories, lessons = client_memories(desk, None, user=False)[0], all_lessons(desk)
    sources = {lesson.source for lesson in lessons}
    return [m.file for m in memories if m.source not in sources and not twin_of(masked(m.rule)[0], m.project, lessons)]


def import_memories(
    desk: Desk, folder: str | os.PathLike[str] | None, user: bool, **options: Unpack[WriteOptions]
) -> ImportReport:
    memories, skipped = client_memories(desk, folder, user=user)
    with desk.writer.change(**options) as change:
        lessons = all_lessons(desk)
        for memory in memories:
            _import(desk, change, replace(memory, project=desk.project or memory.project), lessons)
    receipt = change.receipt(desk.layout.folders.lessons)
    return ImportReport(
        receipt.changed, len(memories) - len(receipt.changed), tuple(skipped), receipt.synced, receipt.warnings
    )


def _import(desk: Desk, change: Change, memory: ClientMemory, lessons: list[Lesson]) -> None:
    """A memory that changed updates its lesson, unless the team has edited that since."""
    body = lesson_body(change, memory.rule, memory.why, memory.how)
    for lesson in (lesson for lesson in lessons if lesson.source == memory.source):
        note = Note(lesson.path, change.read(lesson.path) or b"")
        if note.value("imported") == new_id(body):
            return
        if note.value("imported") == new_id(note.body):
            updated = Note(note.path, note.source.spliced((note.body_start, len(note.text), body)).encode())
            change.put(note.path, with_property(updated, "imported", new_id(body)))
            return
    if not twin_of(split_lesson(body)[0], memory.project, lessons):
        lessons.append(
            new_lesson(desk, change, body, project=memory.project, source=memory.source, imported=new_id(body))
        )
