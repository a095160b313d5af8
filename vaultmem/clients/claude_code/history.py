"""Claude Code's transcripts, read as a stream.

The format is private, so what is not known is passed over, and noted if it looks like a part of the conversation.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from vaultmem.clients.claude_code.places import client_home, client_slug
from vaultmem.clients.claude_code.records import (
    INTERRUPTION,
    PROMPT,
    REPLY,
    TYPED_MEANWHILE,
    UNKNOWN,
    UNKNOWN_SPEECH,
    as_prompt,
    blocks_of,
    is_from_the_model,
    kind_of,
    new_turn,
    text_of,
    typed_in,
)
from vaultmem.clients.transcript_files import MOST_STEPS, changed_at, json_lines, main_folder_of, note_call, open_file
from vaultmem.clients.withheld import private_parts, without_withheld
from vaultmem.memory.turns import Turn

__all__ = ["changed_at", "find_all", "of_session", "open_file", "read", "recognises"]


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
            if kind == PROMPT and new_turn(offset, record):
                return False
        return False

    def turns(self, start: int = 0) -> Iterator[Turn]:
        """The last may be unfinished."""
        current: _OpenTurn | None = None
        is_prompt_lost = is_reply_lost = False
        for offset, kind, record in self._records(start):
            if kind == PROMPT and (following := new_turn(offset, record)):
                if current:
                    current.turn.is_finished = True
                    yield current.turn
                current = _OpenTurn(following)
                is_prompt_lost = is_reply_lost = False
            elif not current:
                # New kinds of bookkeeping are common. Alone they are suspect only in a file that has no turn at all.
                is_prompt_lost |= kind == UNKNOWN_SPEECH or (not start and _is_suspect(kind, record))
            elif kind == UNKNOWN_SPEECH:
                is_prompt_lost |= current.turn.is_finished
                is_reply_lost = True
            elif kind != UNKNOWN:
                current.add(kind, record)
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


class _OpenTurn:
    """A turn whose records are being read."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._is_private = False
        """After a message that is all private, what the assistant says would give it away."""

    def add(self, kind: str, record: dict[str, Any]) -> None:
        if kind == REPLY:
            self._add_reply(record)
            return
        if self.turn.is_finished:  # Something wakes the agent after its reply.
            self._keep_reply()
        if kind == TYPED_MEANWHILE:
            self._add_message(record)
        elif text_of(blocks_of(record)).startswith(INTERRUPTION):
            self.turn.is_finished = True

    def _keep_reply(self) -> None:
        turn = self.turn
        if turn.concluded and turn.replies[-1:] != [turn.concluded]:
            turn.replies.append(turn.concluded)

    def _add_message(self, record: dict[str, Any]) -> None:
        typed = typed_in(record)
        self.turn.private += private_parts(text_of(blocks_of(record)))
        if typed:
            self.turn.records += 1
            self.turn.typed_meanwhile.append(typed)
            self.turn.steps.append(f"[The user adds: {typed}]")
        self._is_private |= typed == ""

    def _add_reply(self, record: dict[str, Any]) -> None:
        if not is_from_the_model(record):
            return
        turn, blocks, ended = self.turn, blocks_of(record), record["message"].get("stop_reason")
        calls = [block for block in blocks if block.get("type") == "tool_use"]
        said = without_withheld(text_of(blocks))
        turn.records += 1
        turn.is_finished = bool(said) and not calls and ended != "tool_use"
        if self._is_private:
            return
        turn.concluded = said or turn.concluded
        if turn.is_finished and ended:  # Without a reason, a tool call may follow in the next record.
            self._keep_reply()
        turn.steps += filter(None, [said, *(_note_call(turn, call) for call in calls)])
        del turn.steps[:-MOST_STEPS]


def _note_call(turn: Turn, call: dict[str, Any]) -> str:
    given, name = call.get("input"), str(call.get("name"))
    file = (given.get("file_path") or given.get("notebook_path")) if isinstance(given, dict) else None
    return note_call(turn, name, file if isinstance(file, str) else "", changes=name != "Read")


def _is_suspect(kind: str, record: dict[str, Any]) -> bool:
    return kind == UNKNOWN or (kind == REPLY and is_from_the_model(record))
