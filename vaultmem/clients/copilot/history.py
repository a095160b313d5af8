"""Copilot CLI's transcripts: a log of events for each session, from which a rewind deletes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from vaultmem.clients.copilot.config import SETTINGS
from vaultmem.clients.copilot.hooks import (
    EDITORS,
    SHELL,
    TRANSCRIPT,
    correction_in,
    files_in,
    kind_and_data,
    sessions_folder,
    typed_in,
)
from vaultmem.clients.events import REFUSAL, header_of, object_in, parsed_record, text_in
from vaultmem.clients.steps import Addition, Answer, Call, Prompt, Refusal, Reply, Signal, Step
from vaultmem.clients.transcripts import Records, StepTranscript, changed_at, header_at, in_project, open_file
from vaultmem.memory.turns import Turn

__all__ = ["changed_at", "find_all", "of_session", "open_file", "read", "recognises"]

_SCRIPTED = "You are running in non-interactive mode"
"""Only the system prompt tells of `copilot -p`. It is written down after a prompt, and only if it has changed."""
_SETTING_SIGNS = (b'"session.start"', b'"session.resume"', b'"session.context_changed"', b'"system.message"')


def find_all(hooks_file: Path | None = None) -> list[Path]:
    found = sorted(Path(sessions_folder()).glob(f"*/{TRANSCRIPT}"))
    if not hooks_file or hooks_file == SETTINGS.hooks_file(user=True):
        return found
    is_in_project = in_project(hooks_file.parents[2])
    return [path for path in found if is_in_project(_folder_in(header_at(path)))]


def of_session(session: str) -> list[Path]:
    return [path for path in find_all() if path.parent.name == session]


def recognises(path: Path) -> bool:
    return path.name == TRANSCRIPT and header_at(path).get("type") == "session.start"


def read(file: BinaryIO) -> "EventLog":
    return EventLog(file)


def _folder_in(header: dict[str, Any]) -> str:
    return text_in(object_in(object_in(header, "data"), "context"), "cwd")


class EventLog(StepTranscript):
    """One session's file."""

    deletes_turns = True

    def __init__(self, file: BinaryIO) -> None:
        header = header_of(file)
        super().__init__(file, text_in(object_in(header, "data"), "sessionId"), _folder_in(header))
        self._place: dict[str, Any] = {}
        self._is_scripted = False

    def turns(self, start: int = 0) -> Iterator[Turn]:
        self._file.seek(0)
        while self._file.tell() < start and (line := self._file.readline()):
            if any(map(line.__contains__, _SETTING_SIGNS)):
                self._note_setting(*kind_and_data(parsed_record(line) or {}))
        yield from super().turns(start)

    def _note_setting(self, kind: str, data: dict[str, Any]) -> None:
        """The folder, the branch and the mode hold until a record changes them."""
        if kind in ("session.start", "session.resume"):
            self._place = object_in(data, "context") or self._place
        elif kind == "session.context_changed":
            self._place = data
        elif kind == "system.message":
            self._is_scripted = _SCRIPTED in text_in(data, "content")[:500]

    def _steps(self, records: Records) -> Iterator[Step]:
        waiting: list[Prompt] = []  # For the system prompt.
        calls: dict[str, list[Call]] = {}
        for offset, record in records:
            kind, data = kind_and_data(record)
            self._note_setting(kind, data)
            typed, steps = typed_in(kind, data), list(_steps_in(kind, data, calls))
            if typed or steps:
                yield from (prompt._replace(is_scripted=self._is_scripted) for prompt in waiting)
                waiting.clear()
            if typed and data.get("delivery") == "steering":
                yield Addition(typed)
            elif typed:
                folder, branch = text_in(self._place, "cwd"), text_in(self._place, "branch")
                waiting = [Prompt(text_in(record, "id"), text_in(record, "timestamp"), typed, offset, folder, branch)]
            yield from steps
        yield from (prompt._replace(is_scripted=self._is_scripted) for prompt in waiting)


def _steps_in(kind: str, data: dict[str, Any], calls: dict[str, list[Call]]) -> Iterator[Step]:
    """All but a person's messages. `calls` has those so far by their id, and gains this record's."""
    call, response = text_in(data, "toolCallId"), object_in(data, "response")
    if kind in ("user.message", "assistant.message") and not isinstance(data.get("content"), str):
        yield Signal.UNREAD
    elif kind == "assistant.message":
        yield Reply(data["content"], is_final=not data.get("toolRequests"))
    elif kind == "tool.execution_start":
        tool, files = text_in(data, "toolName"), files_in(data, "arguments") or [""]
        calls[call] = [Call(tool, file, changes=tool in EDITORS, is_command=tool == SHELL) for file in files]
        yield from calls[call]
    elif correction_in(kind, data) == REFUSAL:
        first, *others = calls.get(call) or [Call("tool")]
        yield Refusal(first, text_in(data["result"], "feedback"))
        yield from map(Refusal, others)
    elif kind == "abort":
        yield Signal.STOPPED
    elif kind == "human_response.recorded" and (answers := object_in(response, "content")):
        yield Answer(text_in(response, "message"), ", ".join(map(str, answers.values())))
