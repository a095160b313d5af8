"""From the steps of a conversation to its turns. A client's reader only says which steps its records stand for."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import Any, BinaryIO, NamedTuple

from vaultmem.clients.transcript_files import MOST_STEPS, json_lines, note_call
from vaultmem.clients.withheld import private_parts, without_withheld
from vaultmem.memory.turns import Turn

_SESSION = re.compile(r"[\w-]{1,80}", re.ASCII)


class Prompt(NamedTuple):
    """What a person typed to begin a turn."""

    id: str
    time: str
    text: str
    offset: int
    """From where the turn can be read again."""
    folder: str = ""
    """If it is not where the session began."""


class Move(NamedTuple):
    """The turn's folder, where that is told only after its prompt."""

    folder: str


class Addition(NamedTuple):
    """What a person typed while the agent worked."""

    text: str


class Reply(NamedTuple):
    text: str
    is_final: bool
    """False if more is known to follow."""


class Call(NamedTuple):
    tool: str
    file: str = ""
    changes: bool = False


class Sign(Enum):
    ENDED = "the turn is over"
    UNREAD = "something was said, in a format that is not known"


Step = Prompt | Move | Addition | Reply | Call | Sign
Records = Iterator[tuple[int, dict[str, Any]]]


class StepTranscript:
    """A `Transcript` of JSON lines. A subclass gives `_steps`."""

    def __init__(self, file: BinaryIO, session: str, folder: str) -> None:
        self._file = file
        self._session = session if _SESSION.fullmatch(session) else "unknown"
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
        current: _OpenTurn | None = None
        for step in self._steps(self._records(start)):
            if isinstance(step, Prompt):
                if current:
                    current.add(Sign.ENDED)
                    yield current.turn
                asked = without_withheld(step.text)
                folder = step.folder or self._folder
                current = _OpenTurn(Turn(step.id, self._session, step.time, folder, step.offset, asked, False))
                current.turn.private += private_parts(step.text)
                self.has_unread_turns = False
            elif step is Sign.UNREAD or (isinstance(step, Reply) and not current):
                self.has_unread_turns = True
            elif isinstance(step, Move):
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


class _OpenTurn:
    """A turn whose steps are being read."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._is_private = False
        """After a message that is all private, what the assistant says would give it away."""

    def add(self, step: Addition | Reply | Call | Sign) -> None:
        turn = self.turn
        if isinstance(step, Sign):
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
            turn.steps.append(note_call(turn, step.tool, step.file, changes=step.changes))
        elif isinstance(step, Reply) and (said := without_withheld(step.text)):
            turn.concluded = said
            turn.steps.append(said)
        del turn.steps[:-MOST_STEPS]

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
