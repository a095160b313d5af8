"""What all clients' readers share: files of JSON lines, and the way from the steps of a conversation to its turns."""

import os
import re
from collections.abc import Callable, Iterator
from enum import Enum
from functools import cache
from pathlib import Path, PurePath
from typing import Any, BinaryIO, NamedTuple

from vaultmem.base.repository import Repository
from vaultmem.clients.events import header_of, parsed_record
from vaultmem.clients.withheld import private_parts, without_withheld
from vaultmem.memory.turns import Turn

_SESSION = re.compile(r"[\w-]{1,80}", re.ASCII)

Records = Iterator[tuple[int, dict[str, Any]]]
_MOST_STEPS = 200  # Of one turn. The last are kept.
_LONGEST_LINE = 32_000_000  # Bytes. A longer record is passed over.


class Prompt(NamedTuple):
    """What a person typed to begin a turn."""

    id: str
    time: str
    text: str
    offset: int
    """From where the turn can be read again."""
    folder: str = ""
    """If it is not where the session began."""


class FolderChange(NamedTuple):
    """The turn's folder, where that is told only after its prompt."""

    folder: str


class Addition(NamedTuple):
    """What a person typed while the agent worked."""

    text: str


class Call(NamedTuple):
    tool: str
    file: str = ""
    changes: bool = False


class Reply(NamedTuple):
    text: str
    is_final: bool
    """False if more is known to follow."""
    calls: tuple[Call, ...] = ()
    """Those that stand in the same record."""


class Signal(Enum):
    ENDED = "the turn is over"
    UNREAD = "something was said, in a format that is not known"


Step = Prompt | FolderChange | Addition | Reply | Call | Signal


class StepTranscript:
    """A `Transcript` of JSON lines. A subclass only says which steps its records stand for."""

    def __init__(self, file: BinaryIO, session: str, folder: str) -> None:
        self._file = file
        self._session = session_or_unknown(session)
        self._folder = folder
        self.end = 0
        self.is_known = True
        self.has_unread_turns = False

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
        for step in self._steps(self._records(start)):
            if isinstance(step, Prompt):
                if current:
                    current.add(Signal.ENDED)
                    yield current.turn
                asked = without_withheld(step.text)
                folder = step.folder or self._folder
                current = OpenTurn(Turn(step.id, self._session, step.time, folder, step.offset, asked, False))
                current.turn.private += private_parts(step.text)
                self.has_unread_turns = False
            elif step is Signal.UNREAD or (isinstance(step, Reply) and not current):
                self.has_unread_turns = True
            elif isinstance(step, FolderChange):
                if current and step.folder:
                    current.turn.folder = step.folder
            elif current:
                current.add(step)
        if current:
            yield current.turn

    def _records(self, start: int) -> Records:
        self.end = self._file.seek(start)
        for offset, end, record in json_lines(self._file):
            self.end = end
            if record:
                yield offset, record


class OpenTurn:
    """A turn whose steps are being read."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._is_private = False
        """After a message that is all private, what the assistant says would give it away."""

    def add(self, step: Addition | Reply | Call | Signal) -> None:
        turn = self.turn
        if isinstance(step, Signal):
            turn.is_finished = True
            self._keep_reply()
            return
        turn.records += 1
        if isinstance(step, Addition):
            turn.private += private_parts(step.text)
            self._add_message(without_withheld(step.text))
        turn.is_finished = isinstance(step, Reply) and step.is_final
        if self._is_private:
            return
        if isinstance(step, Call):
            self._add_call(step)
        elif isinstance(step, Reply):
            if said := without_withheld(step.text):
                turn.concluded = said
                turn.steps.append(said)
            for call in step.calls:
                self._add_call(call)
        del turn.steps[:-_MOST_STEPS]

    def _add_call(self, call: Call) -> None:
        turn, file = self.turn, call.file
        if file and turn.folder and PurePath(file).is_relative_to(turn.folder):
            file = PurePath(file).relative_to(turn.folder).as_posix()
        if file:
            turn.files[file] = turn.files.get(file, False) or call.changes
        turn.steps.append(f"[{call.tool} {file}]" if file else f"[{call.tool}]")

    def _add_message(self, typed: str) -> None:
        if self.turn.is_finished:
            self._keep_reply()
        if typed:
            self.turn.typed_meanwhile.append(typed)
            self.turn.steps.append(f"[The user adds: {typed}]")
        self._is_private |= not typed

    def _keep_reply(self) -> None:
        turn = self.turn
        if turn.concluded and turn.replies[-1:] != [turn.concluded]:
            turn.replies.append(turn.concluded)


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
