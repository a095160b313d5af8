"""Codex's transcripts, which it calls rollouts."""

from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from vaultmem.clients.codex.config import SETTINGS
from vaultmem.clients.codex.hooks import event_of, files_read_in, said_in, typed_in
from vaultmem.clients.events import header_of, object_in, text_in
from vaultmem.clients.transcripts import (
    Addition,
    Call,
    FolderChange,
    Prompt,
    Records,
    Reply,
    Signal,
    Step,
    StepTranscript,
    changed_at,
    header_at,
    in_project,
)
from vaultmem.entries.entry import new_id

__all__ = ["changed_at", "find_all", "of_session", "open_file", "read", "recognises"]

_LAST_SECOND = 10**11  # Since 1970. A larger number is no time in seconds.
_SUFFIXES = (".jsonl", ".jsonl.zst")


def find_all(hooks_file: Path | None = None) -> list[Path]:
    folders = (SETTINGS.home() / name for name in ("sessions", "archived_sessions"))
    found = sorted(path for folder in folders for path in folder.rglob("rollout-*") if path.name.endswith(_SUFFIXES))
    if not hooks_file or hooks_file == SETTINGS.hooks_file(user=True):
        return found
    is_in_project = in_project(hooks_file.parents[1])
    return [path for path in found if is_in_project(text_in(object_in(header_at(path, open_file), "payload"), "cwd"))]


def of_session(session: str) -> list[Path]:
    return [path for path in find_all() if f"-{session}.jsonl" in path.name]


def recognises(path: Path) -> bool:
    return path.name.endswith(_SUFFIXES) and header_at(path, open_file).get("type") == "session_meta"


def open_file(path: Path) -> BinaryIO:
    """Codex compresses older rollouts. Those are unpacked to a file with no name, since readers go back and forth."""
    if path.suffix != ".zst":
        return path.open("rb")
    import zstandard

    with ExitStack() as on_failure, path.open("rb") as packed:
        unpacked = on_failure.enter_context(TemporaryFile())
        try:
            zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
        except zstandard.ZstdError as error:
            raise OSError(f"it cannot be unpacked: {error}") from error
        on_failure.pop_all()
    return unpacked


def read(file: BinaryIO) -> "Rollout":
    return Rollout(file)


class Rollout(StepTranscript):
    """One session's file. A turn is a task, within which the user may type more."""

    def __init__(self, file: BinaryIO) -> None:
        header = object_in(header_of(file), "payload")
        super().__init__(file, text_in(header, "id"), text_in(header, "cwd"))
        self._is_subagent = "subagent" in object_in(header, "source")

    def _steps(self, records: Records) -> Iterator[Step]:
        if self._is_subagent:  # That is no conversation with a person.
            return
        task: _Task | None = None
        folder = ""
        for offset, record in records:
            if record.get("type") == "turn_context":  # A session may be resumed in another folder.
                folder = text_in(object_in(record, "payload"), "cwd")
                if task and task.has_prompt:
                    yield FolderChange(folder)
            event = event_of(record)
            kind = event.get("type")
            if kind == "task_started":
                task = _Task(offset, event)
            elif kind in ("task_complete", "turn_aborted"):
                yield Signal.UNREAD if task and task.has_lost_speech(event) else Signal.ENDED
                task = None
            elif (typed := typed_in(event)) is not None:
                yield (task or _Task(offset, {})).step_for(typed, self._session, text_in(record, "timestamp"), folder)
            elif said := said_in(event):
                if task:
                    task.has_reply = True
                yield Reply(said, is_final=event.get("phase") != "commentary")
            elif task and _is_copy_of_a_prompt(record):
                task.was_typed = True
            else:
                yield from _calls(event)


class _Task:
    """What has been seen between the start of a task and its end."""

    def __init__(self, offset: int, start: dict[str, Any]) -> None:
        self._offset = offset
        self._start = start
        self.has_prompt = False
        self.has_reply = False
        self.was_typed = False

    def step_for(self, typed: str, session: str, time: str, folder: str) -> Prompt | Addition:
        if self.has_prompt:
            return Addition(typed)
        self.has_prompt = True
        # A fork copies a task under new timestamps. Its id and its own start time stay.
        id, started = text_in(self._start, "turn_id"), self._start.get("started_at")
        if isinstance(started, int) and 0 < started < _LAST_SECOND:
            time = datetime.fromtimestamp(started, UTC).isoformat()
        is_unique = len(id) >= 32  # Early versions numbered the turns of each session.
        return Prompt(id if is_unique else new_id(session, time), time, typed, self._offset, folder)

    def has_lost_speech(self, end: dict[str, Any]) -> bool:
        """Whether other records tell of a prompt or a reply that was not recognised."""
        is_prompt_lost = self.was_typed and not self.has_prompt
        return is_prompt_lost or (bool(text_in(end, "last_agent_message").strip()) and not self.has_reply)


def _is_copy_of_a_prompt(record: dict[str, Any]) -> bool:
    metadata = object_in(object_in(record, "payload"), "internal_chat_message_metadata_passthrough")
    return metadata.get("content_item_kinds") == ["user.text"]


def _calls(event: dict[str, Any]) -> Iterator[Call]:
    kind = event.get("type")
    if kind in ("FileChange", "patch_apply_end"):
        yield from (Call("apply_patch", file, changes=True) for file in object_in(event, "changes"))
    elif kind in ("CommandExecution", "exec_command_end"):
        yield from [Call("read", file) for file in files_read_in(event)] or [Call("shell")]
    elif kind in ("McpToolCall", "CollabAgentToolCall", "mcp_tool_call_end"):
        yield Call(text_in(event, "tool") or text_in(object_in(event, "invocation"), "tool"))
