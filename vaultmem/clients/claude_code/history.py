"""Claude Code's transcripts, read as a stream.

The format is private, so what is not known is passed over, and noted if it looks like a part of the conversation.
"""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from vaultmem.clients.claude_code.dialogs import call_of, decisions_in, plan_in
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
    branch_of,
    is_from_the_model,
    kind_of,
    text_of,
    typed_in,
)
from vaultmem.clients.claude_code.rewinds import Tree
from vaultmem.clients.events import lines_backwards, parsed_record, text_in
from vaultmem.clients.steps import Addition, OpenTurn, Plan, Reply, Signal
from vaultmem.clients.transcripts import changed_at, json_lines, main_folder_of, open_file, session_or_unknown
from vaultmem.clients.withheld import private_parts, without_withheld
from vaultmem.memory.turns import Turn

__all__ = ["changed_at", "find_all", "of_session", "open_file", "read", "recognises"]

_LOOK_BACK_BYTES = 1_000_000
_SCRIPTED = ("sdk-", "claude-code-github-action")
"""How the `entrypoint` of a run without a terminal begins."""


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

    deletes_turns = False

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.end = 0
        """The offset after the last whole line that was read."""
        self.is_known = False
        self.has_unread_turns = False
        self._tree = Tree()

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
        calls: dict[str, dict[str, Any]] = {}
        is_prompt_lost = is_reply_lost = False
        self._tree = Tree()
        for offset, kind, record in self._records(start):
            if kind == PROMPT and (following := _new_turn(offset, record)):
                if current:
                    current.add(Signal.ENDED)
                    yield current.turn
                current, calls = OpenTurn(following), {}
                self._tree.begin(following)
                is_prompt_lost = is_reply_lost = False
            elif not current:
                # New kinds of bookkeeping are common. Alone they are suspect only in a file that has no turn at all.
                is_prompt_lost |= kind == UNKNOWN_SPEECH or (not start and _is_suspect(kind, record))
            elif kind == UNKNOWN_SPEECH:
                is_prompt_lost |= current.turn.is_finished
                is_reply_lost = True
            elif kind != UNKNOWN:
                _add(current, kind, record, calls)
                is_reply_lost &= kind != REPLY
        self.has_unread_turns = is_prompt_lost or is_reply_lost
        if current:
            yield current.turn

    def rewound(self, start: int) -> list[Turn]:
        if start and not all(self._is_in_last_turn(uuid, start) for uuid in self._tree.missing_parents):
            deque(self.turns(), maxlen=0)
        return list(self._tree.rewound.values())

    def _is_in_last_turn(self, uuid: str, end: int) -> bool:
        """Whether a record leads back to the last prompt or reply before an offset. If so, nothing was rewound."""
        self._file.seek(max(end - _LOOK_BACK_BYTES, 0))
        for line in lines_backwards(self._file.read(min(end, _LOOK_BACK_BYTES))):
            record = parsed_record(line) or {}
            kind = None if record.get("isSidechain") else kind_of(record)
            is_prompt = kind == PROMPT and typed_in(record) is not None
            if record.get("uuid") == uuid:
                uuid = text_in(record, "parentUuid")
                if is_prompt or kind == REPLY or not uuid:
                    return True
            elif is_prompt:
                break
        return False

    def _records(self, start: int) -> Iterator[tuple[int, str, dict[str, Any]]]:
        """The offset, kind and content of each record that is not known to be bookkeeping."""
        self.end = self._file.seek(start)
        for offset, end, record in json_lines(self._file):
            self.end = end
            if record is None:
                yield offset, UNKNOWN, {}
            elif record:
                kind = kind_of(record)
                self.is_known |= kind in (PROMPT, REPLY)
                if record.get("isSidechain"):
                    continue
                self._tree.add(record)
                if kind:
                    yield offset, kind, as_prompt(record) if kind == TYPED_MEANWHILE else record


def _new_turn(offset: int, record: dict[str, Any]) -> Turn | None:
    asked = typed_in(record)
    if asked is None:
        return None
    uuid, session, time, folder = (str(record.get(name) or "") for name in ("uuid", "sessionId", "timestamp", "cwd"))
    is_command = text_of(blocks_of(record)).startswith(COMMAND_STARTS)
    turn = Turn(uuid, session_or_unknown(session), time, folder, offset, asked, is_command)
    turn.private += private_parts(text_of(blocks_of(record)))
    turn.branch, turn.is_scripted = branch_of(record), text_in(record, "entrypoint").startswith(_SCRIPTED)
    return turn


def _add(current: OpenTurn, kind: str, record: dict[str, Any], calls: dict[str, dict[str, Any]]) -> None:
    """Add a record that begins no turn. `calls` are those that wait for their results."""
    if kind == REPLY:
        if is_from_the_model(record):
            _add_reply(current, record, calls)
        return
    text = text_of(blocks_of(record))
    if kind != TYPED_MEANWHILE and text.startswith(INTERRUPTION):
        current.add(Signal.STOPPED)
    elif current.turn.is_finished:  # A record after a finished reply may wake the agent again.
        current.add(Signal.ENDED)
    for step in decisions_in(record, calls):
        current.add(step)
    if kind == TYPED_MEANWHILE:
        current.turn.private += private_parts(text)
        if (typed := typed_in(record)) is not None:
            current.add(Addition(typed))


def _add_reply(current: OpenTurn, record: dict[str, Any], calls: dict[str, dict[str, Any]]) -> None:
    blocks, stop_reason = blocks_of(record), record["message"].get("stop_reason")
    uses = [block for block in blocks if block.get("type") == "tool_use"]
    calls |= {text_in(block, "id"): block for block in uses if text_in(block, "id")}
    said = without_withheld(text_of(blocks))
    is_final = bool(said) and not uses and stop_reason != "tool_use"
    current.turn.branch = branch_of(record) or current.turn.branch
    current.add(Reply(said, is_final, tuple(map(call_of, uses))))
    for plan in filter(None, map(plan_in, uses)):
        current.add(Plan(plan, is_approved=False))
    if is_final and stop_reason:  # Without one, a tool call may follow.
        current.add(Signal.ENDED)


def _is_suspect(kind: str, record: dict[str, Any]) -> bool:
    return kind == UNKNOWN or (kind == REPLY and is_from_the_model(record))
