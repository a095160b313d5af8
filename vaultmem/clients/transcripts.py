"""What all clients' readers share: files of JSON lines, and the way from the steps of a conversation to its turns."""

import os
import re
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from vaultmem.base.repository import Repository
from vaultmem.clients.events import header_of, parsed_record
from vaultmem.clients.steps import FolderChange, OpenTurn, Prompt, Reply, Rewind, Signal, Step
from vaultmem.clients.withheld import private_parts, without_withheld
from vaultmem.memory.turns import Turn

_SESSION = re.compile(r"[\w-]{1,80}", re.ASCII)

Records = Iterator[tuple[int, dict[str, Any]]]
_LONGEST_LINE = 32_000_000  # Bytes. A longer record is passed over.


class Edit(NamedTuple):
    """What a tool wrote to a file. With no old text, the new one is the whole file."""

    call: str
    old: str
    new: str


class StepTranscript:
    """A `Transcript` of JSON lines. A subclass only says which steps its records stand for."""

    deletes_turns = False

    def __init__(self, file: BinaryIO, session: str, folder: str) -> None:
        self._file = file
        self._session = session_or_unknown(session)
        self._folder = folder
        self.end = 0
        self.is_known = True
        self.has_unread_turns = False
        self._standing: list[Turn] = []
        self._rewound: list[Turn] = []
        self._has_far_rewind = False
        """One to before the records that were read."""

    def _steps(self, records: Records) -> Iterator[Step]:
        """The steps in these records, which begin with the file or with a turn."""
        raise NotImplementedError

    def first_folder(self) -> str:
        return self._folder

    def is_within_a_turn(self, start: int) -> bool:
        """Any turn may go on. Reading the last one again costs little, and stores nothing twice."""
        return True

    def turns(self, start: int = 0) -> Iterator[Turn]:
        current: OpenTurn | None = None
        self._standing, self._rewound, self._has_far_rewind = [], [], False
        for step in self._steps(self._records(start)):
            if isinstance(step, Prompt):
                if current:
                    current.add(Signal.ENDED)
                    yield current.turn
                current = OpenTurn(self._new_turn(step))
                self._standing.append(current.turn.without_text())
                self.has_unread_turns = False
            elif isinstance(step, Rewind):
                self._rewind(step.offset)
            elif step is Signal.UNREAD or (isinstance(step, Reply) and not current):
                self.has_unread_turns = True
            elif isinstance(step, FolderChange):
                if current and step.folder:
                    current.turn.folder = step.folder
            elif current:
                current.add(step)
        if current:
            yield current.turn

    def rewound(self, start: int) -> list[Turn]:
        if start and self._has_far_rewind:
            deque(self.turns(), maxlen=0)
        return self._rewound

    def _new_turn(self, prompt: Prompt) -> Turn:
        asked, folder = without_withheld(prompt.text), prompt.folder or self._folder
        turn = Turn(prompt.id, self._session, prompt.time, folder, prompt.offset, asked, is_command=False)
        turn.branch, turn.is_scripted, turn.private = prompt.branch, prompt.is_scripted, private_parts(prompt.text)
        return turn

    def _rewind(self, offset: int | None) -> None:
        if offset is None:
            self._has_far_rewind = True
            return
        kept = bisect_left(self._standing, offset, key=lambda turn: turn.offset)
        self._rewound += [replace(turn, is_rewound=True) for turn in self._standing[kept:]]
        del self._standing[kept:]

    def _written_before(self, offset: int, sign: bytes, edits_in: Callable[[dict[str, Any]], Iterable[Edit]]) -> str:
        """A file's text, from the edits to it in any earlier turn. Only lines that hold `sign` are parsed."""
        place = self._file.tell()
        edits: dict[str, Edit] = {}
        self._file.seek(0)
        while self._file.tell() <= offset and (line := self._file.readline(_LONGEST_LINE)):
            if sign in line:
                edits |= {edit.call: edit for edit in edits_in(parsed_record(line) or {})}
        self._file.seek(place)
        text = ""
        for edit in edits.values():
            text = text.replace(edit.old, edit.new) if edit.old else edit.new
        return text

    def _records(self, start: int) -> Records:
        self.end = self._file.seek(start)
        for offset, end, record in json_lines(self._file):
            self.end = end
            if record:
                yield offset, record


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


def header_at(path: Path, opened: Callable[[Path], BinaryIO] = open_file) -> dict[str, Any]:
    """The record in a file's first line. It is empty for a file that cannot be read."""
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


def session_or_unknown(session: str) -> str:
    return session if _SESSION.fullmatch(session) else "unknown"
