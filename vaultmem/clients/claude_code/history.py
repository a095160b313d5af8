"""Claude Code's transcripts, read as a stream.

The format is private, so what is not known is passed over, and noted if it looks like a part of the conversation.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from vaultmem.clients.claude_code.hooks import (
    COMMAND_STARTS,
    INTERRUPTION,
    PROMPT,
    REPLY,
    TYPED_MEANWHILE,
    UNKNOWN,
    UNKNOWN_SPEECH,
    as_prompt,
    blocks_of,
    file_of,
    is_from_the_model,
    kind_of,
    text_of,
    typed_in,
)
from vaultmem.clients.transcripts import (
    Addition,
    Call,
    OpenTurn,
    Reply,
    Signal,
    changed_at,
    json_lines,
    main_folder_of,
    open_file,
    session_or_unknown,
)
from vaultmem.clients.withheld import private_parts, without_withheld
from vaultmem.memory.turns import Turn

__all__ = ["changed_at", "find_all", "of_session", "open_file", "read", "recognises"]


def client_home() -> Path:
    """Where Claude Code keeps its settings, transcripts and memory."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def client_slug(folder: Path) -> str:
    """The name of the client's folder for work in this one."""
    return re.sub("[^A-Za-z0-9]", "-", str(folder))


def find_all(hooks_file: Path | None = None) -> list[Path]:
    """A subagent's transcript lies a folder deeper, and is no conversation with a person."""
    found = sorted((client_home() / "projects").glob("*/*.jsonl"))
    if not hooks_file or hooks_file.parent == client_home():
        return found
    project, main_of = hooks_file.parent.parent, cache(main_folder_of)
    # The hooks at a repository's top also run in its subfolders and worktrees.
    return [path for path in found if path.parent.name == client_slug(project) or main_of(_began_in(path)) == project]


def _began_in(transcript: Path) -> str:
    with suppress(OSError), transcript.open("rb") as file:
        return Transcript(file).first_folder()
    return ""


def of_session(session: str) -> list[Path]:
    return [path for path in find_all() if path.stem == session]


def recognises(path: Path) -> bool:
    return path.suffix == ".jsonl" and path.parent.name != "subagents"


def read(file: BinaryIO) -> "Transcript":
    return Transcript(file)


class Transcript:
    """One session's JSONL file, read as a stream of turns."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.end = 0
        """The offset after the last whole line that was read."""
        self.is_known = False
        self.has_unread_turns = False

    def first_folder(self) -> str:
        """Where the session began. It belongs to that project, wherever the agent goes later."""
        known = (record for _, kind, record in self._records(0) if kind in (PROMPT, REPLY))
        return str(next(known, {}).get("cwd") or "")

    def is_within_a_turn(self, start: int) -> bool:
        """Whether, from here, a turn goes on before any prompt."""
        for offset, kind, record in self._records(start):
            if kind in (REPLY, TYPED_MEANWHILE):
                return True
            if kind == PROMPT and _new_turn(offset, record):
                return False
        return False

    def turns(self, start: int = 0) -> Iterator[Turn]:
        current: OpenTurn | None = None
        is_prompt_lost = is_reply_lost = False
        for offset, kind, record in self._records(start):
            if kind == PROMPT and (following := _new_turn(offset, record)):
                if current:
                    current.turn.is_finished = True
                    yield current.turn
                current = OpenTurn(following)
                is_prompt_lost = is_reply_lost = False
            elif not current:
                # New kinds of bookkeeping are common. Alone they are suspect only in a file that has no turn at all.
                is_prompt_lost |= kind == UNKNOWN_SPEECH or (not start and _is_suspect(kind, record))
            elif kind == UNKNOWN_SPEECH:
                is_prompt_lost |= current.turn.is_finished
                is_reply_lost = True
            elif kind != UNKNOWN:
                _add(current, kind, record)
                is_reply_lost &= kind != REPLY
        self.has_unread_turns = is_prompt_lost or is_reply_lost
        if current:
            yield current.turn

    def _records(self, start: int) -> Iterator[tuple[int, str, dict[str, Any]]]:
        """The offset, kind and content of each record that is not known to be bookkeeping."""
        self.end = self._file.seek(start)
        for offset, end, record in json_lines(self._file):
            self.end = end
            if record is None:
                yield offset, UNKNOWN, {}
            elif record and (kind := kind_of(record)):
                self.is_known |= kind in (PROMPT, REPLY)
                if not record.get("isSidechain"):
                    yield offset, kind, as_prompt(record) if kind == TYPED_MEANWHILE else record


def _new_turn(offset: int, record: dict[str, Any]) -> Turn | None:
    asked = typed_in(record)
    if asked is None:
        return None
    uuid, session, time, folder = (str(record.get(name) or "") for name in ("uuid", "sessionId", "timestamp", "cwd"))
    is_command = text_of(blocks_of(record)).startswith(COMMAND_STARTS)
    turn = Turn(uuid, session_or_unknown(session), time, folder, offset, asked, is_command)
    turn.private += private_parts(text_of(blocks_of(record)))
    return turn


def _add(current: OpenTurn, kind: str, record: dict[str, Any]) -> None:
    """Add a record that begins no turn."""
    if kind == REPLY:
        if is_from_the_model(record):
            current.add(reply := _reply(record))
            if reply.is_final and record["message"].get("stop_reason"):  # Without one, a tool call may follow.
                current.add(Signal.ENDED)
        return
    text = text_of(blocks_of(record))
    is_interruption = kind != TYPED_MEANWHILE and text.startswith(INTERRUPTION)
    if current.turn.is_finished or is_interruption:  # A record after a finished reply may wake the agent again.
        current.add(Signal.ENDED)
    if kind == TYPED_MEANWHILE:
        current.turn.private += private_parts(text)
        if (typed := typed_in(record)) is not None:
            current.add(Addition(typed))


def _reply(record: dict[str, Any]) -> Reply:
    blocks = blocks_of(record)
    calls = tuple(_call(block) for block in blocks if block.get("type") == "tool_use")
    said = without_withheld(text_of(blocks))
    return Reply(said, bool(said) and not calls and record["message"].get("stop_reason") != "tool_use", calls)


def _call(block: dict[str, Any]) -> Call:
    tool = str(block.get("name"))
    return Call(tool, file_of(block), changes=tool != "Read")


def _is_suspect(kind: str, record: dict[str, Any]) -> bool:
    return kind == UNKNOWN or (kind == REPLY and is_from_the_model(record))
