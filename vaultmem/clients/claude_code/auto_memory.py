"""Claude Code's auto memory: a folder of Markdown files for each project."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from vaultmem.base import limits
from vaultmem.base.errors import UnreadableNote
from vaultmem.base.results import Skipped
from vaultmem.clients.claude_code.history import client_home, client_slug
from vaultmem.clients.protocol import MemoryFolder
from vaultmem.clients.withheld import without_withheld
from vaultmem.memory.lesson_import import ClientMemory
from vaultmem.memory.lesson_notes import split_lesson
from vaultmem.notes.note import Note


def folders(named: Path | None = None, checkouts: Iterable[str] = ()) -> list[MemoryFolder]:
    """The folder that autoMemoryDirectory names mixes all projects, so it is taken only if it is named."""
    if named:
        places = [found for pattern in ("memory", "*/memory", "projects/*/memory") for found in named.glob(pattern)]
        return [MemoryFolder(place, _working_folder(place)) for place in sorted(places) or [named]]
    starts = tuple(f"{client_slug(Path(checkout))}-" for checkout in checkouts)
    places = [place for place in client_home().glob("projects/*/memory") if f"{place.parent.name}-".startswith(starts)]
    return [MemoryFolder(place, _working_folder(place)) for place in sorted(places)]


def read(folder: Path, include_user: bool) -> list[ClientMemory | Skipped]:
    return [_read(file, include_user) for file in sorted(folder.glob("*.md")) if file.name != "MEMORY.md"]


def _read(file: Path, include_user: bool) -> ClientMemory | Skipped:
    try:
        if file.stat().st_size > limits.NOTE_BYTES:
            return Skipped(str(file), "it is too large for a lesson")
        note = Note(file.name, file.read_bytes()).without_comments()
    except (OSError, UnreadableNote) as error:
        return Skipped(str(file), str(error))
    metadata = note.properties.get("metadata")
    nested_type = metadata.get("type") if isinstance(metadata, dict) else None
    kind = str(nested_type or note.value("type")).lower()
    is_about_user = kind == "user" or (note.broken and re.search(r"type:\W*user", note.text))
    if is_about_user and not include_user:
        return Skipped(str(file), "it is about the user. Add --include-user to share it with the team")
    rule, why, how = split_lesson(without_withheld(note.body))
    if not rule and "<private" not in note.body.lower():
        rule = without_withheld(note.value("description"))
    if not rule:
        return Skipped(str(file), "it is empty")
    return ClientMemory("claude-code", file, rule, why, how)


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
    # The folder is gone. A wrong guess at it still keeps a memory out of other projects.
    return f"/(gone)/{slug.rpartition('-')[2]}" if slug.startswith("-") else ""
