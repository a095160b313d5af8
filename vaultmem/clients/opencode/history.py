"""OpenCode's sessions. They are rows in one database, so a transcript's path is DATABASE/SESSION.

Opening that path gives the session as JSON lines, made in memory: the session, then each part of each message.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

from vaultmem.clients.events import header_of, object_in, objects_in, text_in
from vaultmem.clients.opencode.config import SETTINGS
from vaultmem.clients.opencode.hooks import ABORTED, REFUSED, databases, query
from vaultmem.clients.steps import Answer, Call, Plan, Prompt, Refusal, Reply, Signal, Step
from vaultmem.clients.transcripts import Edit, Records, StepTranscript, in_project
from vaultmem.entries.entry import new_id

_EDITING_TOOLS = ("write", "edit")
_BEFORE_REASON = "with the following feedback: "
# What a tool gave back is never selected. Nor is what OpenCode or a plugin added to a message, which is "synthetic".
# The message's id comes last, where a bookmark sees that it is another.
_PARTS = """
SELECT json_object(
    'role', message.data ->> 'role', 'time', message.data ->> '$.time.created', 'finish', message.data ->> 'finish',
    'failure', message.data ->> '$.error.name', 'type', part.data ->> 'type', 'text', part.data -> 'text',
    'tool', part.data ->> 'tool', 'file', part.data ->> '$.state.input.filePath',
    'status', part.data ->> '$.state.status', 'error', part.data -> '$.state.error',
    'questions', part.data -> '$.state.input.questions', 'answers', part.data -> '$.state.metadata.answers',
    'plan', CASE WHEN part.data ->> '$.state.input.filePath' LIKE '%opencode/plans/%'
        THEN part.data -> '$.state.input' END,
    'part', part.id, 'message', message.id
)
FROM message JOIN part ON part.message_id = message.id
WHERE message.session_id = ?1 AND part.data ->> 'type' IN ('text', 'tool', 'file')
    AND part.data ->> 'synthetic' IS NOT 1 AND message.data ->> 'summary' IS NOT 1
    AND NOT EXISTS (SELECT 1 FROM message undone WHERE undone.id = ?2 AND undone.time_created <= message.time_created)
ORDER BY message.time_created, message.id, part.id
"""
# Undone messages are only hidden until the next prompt deletes them. `opencode run` forbids the agent any question.
_STATE = """
SELECT coalesce(revert ->> 'messageID', ''), EXISTS (
    SELECT 1 FROM json_each(permission) WHERE value ->> 'permission' = 'question' AND value ->> 'action' = 'deny'
)
FROM session WHERE id = ?
"""


def find_all(hooks_file: Path | None = None) -> list[Path]:
    """A sub-agent's session has a parent, and is no conversation with a person."""
    project = hooks_file.parents[2] if hooks_file and hooks_file != SETTINGS.hooks_file(user=True) else None
    is_in_project, found = in_project(project), []
    for database in databases():
        with suppress(OSError):  # There is none, or it is of an unknown kind. A hook then reports that.
            rows = query(database, "SELECT id, directory FROM session WHERE parent_id IS NULL ORDER BY time_created")
            found += [database.resolve() / id for id, folder in rows if is_in_project(folder)]
    return found


def of_session(session: str) -> list[Path]:
    return [path for path in find_all() if path.name == session]


def recognises(path: Path) -> bool:
    return path.name.startswith("ses_") and path.parent.is_file()


def changed_at(path: Path) -> float | None:
    if not recognises(path):
        return None
    rows = query(path.parent, "SELECT time_updated FROM session WHERE id = ?", path.name)
    return rows[0][0] / 1000 if rows else None


def open_file(path: Path) -> BinaryIO:
    session = "SELECT directory FROM session WHERE id = ? AND parent_id IS NULL"
    if not recognises(path) or not (folders := query(path.parent, session, path.name)):
        raise FileNotFoundError(f"OpenCode has no conversation {path.name}")
    undone_from, is_scripted = "", False
    with suppress(OSError):  # The turns can be read without these columns.
        undone_from, is_scripted = query(path.parent, _STATE, path.name)[0]
    lines = [json.dumps({"session": path.name, "folder": folders[0][0], "scripted": is_scripted})]
    lines += [line for (line,) in query(path.parent, _PARTS, path.name, undone_from)]
    return BytesIO("".join(f"{line}\n" for line in lines).encode())


def read(file: BinaryIO) -> "Session":
    return Session(file)


class Session(StepTranscript):
    """One session, as `open_file` gives it."""

    deletes_turns = True

    def __init__(self, file: BinaryIO) -> None:
        header = header_of(file)
        super().__init__(file, text_in(header, "session"), text_in(header, "folder"))
        self._is_scripted = bool(header.get("scripted"))

    def _steps(self, records: Records) -> Iterator[Step]:
        for id, group in groupby(records, key=lambda record: record[1].get("message")):
            offsets, parts = zip(*group, strict=True)
            if id and parts[0]["role"] == "user":
                yield self._prompt(offsets[0], parts)
            elif id and parts[0]["role"] == "assistant":
                yield from self._steps_of(offsets[0], parts)
            elif id:
                yield Signal.UNREAD

    def _prompt(self, offset: int, parts: tuple[dict[str, Any], ...]) -> Prompt:
        text = "\n\n".join(text_in(part, "text") for part in parts).strip() or "(a file)"
        created, time = parts[0]["time"], ""
        with suppress(TypeError, ValueError, OverflowError, OSError):
            time = datetime.fromtimestamp(created / 1000, UTC).isoformat()
        # A fork copies messages under new ids, and keeps their times.
        return Prompt(
            new_id(self._folder, str(created), str(len(text))), time, text, offset, is_scripted=self._is_scripted
        )

    def _steps_of(self, offset: int, parts: tuple[dict[str, Any], ...]) -> Iterator[Step]:
        is_final = parts[0]["finish"] not in (None, "tool-calls")
        if said := "\n\n".join(filter(None, (text_in(part, "text") for part in parts))).strip():
            yield Reply(said, is_final)
        for part in parts:
            if tool := text_in(part, "tool"):
                call = Call(tool, text_in(part, "file"), changes=tool in _EDITING_TOOLS, is_command=tool == "bash")
                yield call
                yield from self._decisions(offset, call, part)
        if parts[0]["failure"] == ABORTED or any(map(_ends_the_turn, parts)):
            yield Signal.STOPPED
        elif is_final:
            yield Signal.ENDED

    def _decisions(self, offset: int, call: Call, part: dict[str, Any]) -> Iterator[Step]:
        error = text_in(part, "error")
        if error.startswith(REFUSED) and not self._is_scripted:  # A script refuses by itself.
            yield Refusal(call, error.partition(_BEFORE_REASON)[2])
        elif call.tool == "plan_exit" and part["status"] == "completed":
            yield Plan(self._written_before(offset, b'"plan":{', _edits_to_plan), is_approved=True)
        elif call.tool == "question" and isinstance(part["answers"], list):
            for question, chosen in zip(objects_in(part, "questions"), part["answers"], strict=False):
                if chosen and isinstance(chosen, list):
                    yield Answer(text_in(question, "question"), ", ".join(map(str, chosen)))


def _ends_the_turn(part: dict[str, Any]) -> bool:
    """After a refusal, the agent goes on only if it was given a reason."""
    error = text_in(part, "error")
    return error.startswith(REFUSED) and _BEFORE_REASON not in error


def _edits_to_plan(part: dict[str, Any]) -> Iterator[Edit]:
    if part.get("tool") in _EDITING_TOOLS and part["status"] == "completed":
        given = object_in(part, "plan")
        yield Edit(
            str(part["part"]), text_in(given, "oldString"), text_in(given, "content") or text_in(given, "newString")
        )
