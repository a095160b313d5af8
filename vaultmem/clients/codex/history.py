"""Codex's transcripts, which it calls rollouts."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from vaultmem.clients.codex.config import SETTINGS
from vaultmem.clients.codex.hooks import branch_of, event_of, files_read_in, said_in, typed_in
from vaultmem.clients.events import header_of, object_in, objects_in, parsed_record, text_in, texts_in
from vaultmem.clients.steps import (
    Addition,
    Answer,
    Call,
    FolderChange,
    Plan,
    Prompt,
    Refusal,
    Reply,
    Rewind,
    Signal,
    Step,
)
from vaultmem.clients.transcripts import Records, StepTranscript, changed_at, header_at, in_project
from vaultmem.entries.entry import new_id
from vaultmem.memory.turns import Turn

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
    """After a rewind, a session goes on in a further file, whose name has a second id."""
    return [path for path in find_all() if f"-{session}.jsonl" in path.name or f"-{session}_" in path.name]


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
        self._header = header_of(file)
        about = object_in(self._header, "payload")
        super().__init__(file, text_in(about, "id"), text_in(about, "cwd"))
        self._is_subagent = "subagent" in object_in(about, "source")
        self._is_scripted = about.get("source") == "exec"
        self._branch = branch_of(about)

    def rewound(self, start: int) -> list[Turn]:
        return [*super().rewound(start), *([] if start else self._left_behind())]

    def _left_behind(self) -> Iterator[Turn]:
        """The turns of the session's earlier files that come after the place from which this one goes on."""
        first = object_in(object_in(self._header, "payload"), "history_base").get("end_ordinal_exclusive")
        if not isinstance(first, int):
            return
        for path in of_session(self._session):  # A fork has such a base too, but it is a session of its own.
            with open_file(path) as file:
                other = Rollout(file)
                if text_in(other._header, "timestamp") < text_in(self._header, "timestamp"):
                    turns = [turn.without_text() for turn in other.turns()]
                    yield from (replace(turn, is_rewound=True) for turn in turns if _ordinal(file, turn) >= first)

    def _steps(self, records: Records) -> Iterator[Step]:
        if self._is_subagent:  # That is no conversation with a person.
            return
        task: _Task | None = None
        folder = ""
        prompts: list[int] = []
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
                ending = Signal.STOPPED if kind == "turn_aborted" else Signal.ENDED
                yield Signal.UNREAD if task and task.has_lost_speech(event) else ending
                task = None
            elif kind == "thread_rolled_back":
                yield from _rollback(event, prompts)
            elif (typed := typed_in(event)) is not None:
                step = (task or _Task(offset, {})).step_for(typed, self._session, text_in(record, "timestamp"), folder)
                if isinstance(step, Prompt):
                    prompts.append(step.offset)
                    step = step._replace(branch=self._branch, is_scripted=self._is_scripted)
                yield step
            elif said := list(_said(event)):
                if task:
                    task.has_reply = True
                yield from said
            elif task and record.get("type") == "response_item":
                task.was_typed |= _is_copy_of_a_prompt(record)
                yield from task.answers_in(object_in(record, "payload"))
            else:
                calls = list(_calls(event))
                yield from calls
                if event.get("status") == "declined" and not self._is_scripted:
                    yield from map(Refusal, calls)


def _ordinal(file: BinaryIO, turn: Turn) -> int:
    """The number of a turn's first record, counted through all of its session's files."""
    file.seek(turn.offset)
    ordinal = (parsed_record(file.readline()) or {}).get("ordinal")
    return ordinal if isinstance(ordinal, int) else -1


def _rollback(event: dict[str, Any], prompts: list[int]) -> Iterator[Rewind]:
    """How earlier versions tell of a rewind. `prompts` has the offsets of the turns that stand, and loses some."""
    count = event.get("num_turns")
    if not isinstance(count, int) or count < 1:
        return
    if count > len(prompts):
        yield Rewind(None)
    yield from map(Rewind, prompts[-count:][:1])
    del prompts[-count:]


def _said(event: dict[str, Any]) -> Iterator[Reply | Plan]:
    if event.get("type") == "Plan" and (plan := text_in(event, "text")):
        yield Plan(plan, is_approved=False)  # The user approves it with the next prompt.
        yield Reply("", is_final=True)
    elif said := said_in(event):
        yield Reply(said, is_final=event.get("phase") != "commentary")


class _Task:
    """What has been seen between the start of a task and its end."""

    def __init__(self, offset: int, start: dict[str, Any]) -> None:
        self._offset = offset
        self._start = start
        self.has_prompt = False
        self.has_reply = False
        self.was_typed = False
        self._questions: dict[str, list[dict[str, Any]]] = {}
        """By the id of the call that asked them."""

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

    def answers_in(self, item: dict[str, Any]) -> Iterator[Answer]:
        """A dialog is no event. It is only in the items that the model exchanges."""
        call = text_in(item, "call_id")
        if item.get("name") == "request_user_input":
            self._questions[call] = objects_in(parsed_record(text_in(item, "arguments")) or {}, "questions")
        elif questions := self._questions.pop(call, None):
            answers = object_in(parsed_record(text_in(item, "output")) or {}, "answers")
            for question in questions:
                if given := texts_in(object_in(answers, text_in(question, "id")), "answers"):
                    text = ", ".join(part.removeprefix("user_note: ") for part in given)
                    yield Answer(text_in(question, "question"), text)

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
        first, *others = [Call("read", file) for file in files_read_in(event)] or [Call("shell")]
        yield from (first._replace(is_command=True), *others)
    elif kind in ("McpToolCall", "CollabAgentToolCall", "mcp_tool_call_end"):
        yield Call(text_in(event, "tool") or text_in(object_in(event, "invocation"), "tool"))
