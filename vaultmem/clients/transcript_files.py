"""What the readers of all clients' transcripts share: files of JSON lines, and the files that a turn touched."""

import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from vaultmem.base.repository import Repository
from vaultmem.clients.events import parsed_record
from vaultmem.memory.turns import Turn

MOST_STEPS = 200
_LONGEST_LINE = 32_000_000
_LONGEST_HEADER = 1_000_000


def open_file(path: Path) -> BinaryIO:
    return path.open("rb")


def changed_at(path: Path) -> float | None:
    return path.stat().st_mtime if path.exists() else None


def json_lines(file: BinaryIO) -> Iterator[tuple[int, int, dict[str, Any] | None]]:
    """From where the file stands: each line's offset, its end, and its record.

    The record is None if it cannot be read, and empty for a line that is blank or far too long.
    """
    offset = file.tell()
    while line := file.readline(_LONGEST_LINE):
        tail = line
        while len(tail) == _LONGEST_LINE and not tail.endswith(b"\n"):
            line, tail = b"", file.readline(_LONGEST_LINE)
        record = parsed_record(line)
        if not tail.endswith(b"\n") and record is None:
            return  # Half written: it is read again next time.
        end = file.tell()
        yield offset, end, record if line.strip() else {}
        offset = end


def header_of(file: BinaryIO) -> dict[str, Any]:
    """The record in the first line."""
    file.seek(0)
    return parsed_record(file.readline(_LONGEST_HEADER)) or {}


def header_at(path: Path, opened: Callable[[Path], BinaryIO] = open_file) -> dict[str, Any]:
    """The same by a path. It is empty for a file that cannot be read."""
    try:
        with opened(path) as file:
            return header_of(file)
    except OSError:
        return {}


def in_project(project: Path | None) -> Callable[[str], bool]:
    """Tells whether a session that began in a folder ran a project's hooks. None stands for those of every project."""
    main_of = cache(main_folder_of)
    return lambda folder: not project or (Path(folder).is_relative_to(project) and main_of(folder) == main_of(project))


def main_folder_of(folder: str | Path) -> Path | None:
    """That of its repository. A folder that has been deleted counts as the one that held it."""
    existing = (place for place in (Path(folder), *Path(folder).parents) if os.path.isdir(place))
    return Repository(next(existing)).main if os.path.isabs(folder) else None


def note_call(turn: Turn, tool: str, file: str, *, changes: bool) -> str:
    """Count the file of a tool call, if it has one, among the turn's. Gives the call as a step."""
    if not file:
        return f"[{tool}]"
    if turn.folder and PurePath(file).is_relative_to(turn.folder):
        file = PurePath(file).relative_to(turn.folder).as_posix()
    turn.files[file] = turn.files.get(file, False) or changes
    return f"[{tool} {file}]"
