"""Gemini CLI's transcripts: a log in which a message is written again each time that it changes."""

import json
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from vaultmem.clients.events import header_of, object_in, objects_in, parsed_record, text_in
from vaultmem.clients.gemini.config import SETTINGS
from vaultmem.clients.gemini.hooks import DENIED, EDITORS, SHELL, file_of, is_scripted, text_of, typed_in, unescaped
from vaultmem.clients.steps import Answer, Call, Plan, Prompt, Refusal, Reply, Rewind, Signal, Step
from vaultmem.clients.transcripts import Edit, Records, StepTranscript, changed_at, header_at

__all__ = ["changed_at", "find_all", "of_session", "open_file", "read", "recognises"]

_KNOWN_TYPES = ("user", "gemini", "info", "error", "warning")
_PLAN_REFUSED = ("Plan rejected.", "User cancelled the plan approval")


def find_all(hooks_file: Path | None = None) -> list[Path]:
    """Those whose folder is on record, since capture.exclude goes by it. A sub-agent's lies a folder deeper."""
    project = hooks_file.parents[1] if hooks_file and hooks_file != SETTINGS.hooks_file(user=True) else None
    found = sorted(path for path in SETTINGS.home().glob("tmp/*/chats/session-*") if path.suffix in (".json", ".jsonl"))
    return [path for path in found if (folder := _folder_of(path)) and project in (None, Path(folder))]


def of_session(session: str) -> list[Path]:
    return [path for path in find_all() if path.stem.endswith(f"-{session[:8]}")]


def recognises(path: Path) -> bool:
    if path.suffix == ".json":
        return path.parent.name == "chats" and path.name.startswith("session-")
    return path.suffix == ".jsonl" and "projectHash" in header_at(path)


def open_file(path: Path) -> BinaryIO:
    """Earlier versions kept a session as one JSON object. That is given as the lines that later ones write."""
    if path.suffix != ".json":
        return path.open("rb")
    session = parsed_record(path.read_bytes()) or {}
    records = [{"sessionId": session.get("sessionId"), "kind": session.get("kind")}, *objects_in(session, "messages")]
    file = BytesIO("".join(json.dumps(record) + "\n" for record in records).encode())
    file.name = str(path)
    return file


def read(file: BinaryIO) -> "Chat":
    return Chat(file)


def _folder_of(transcript: Path) -> str:
    with suppress(OSError, ValueError):
        return (transcript.parent.parent / ".project_root").read_text(encoding="utf-8").strip()
    return ""


class Chat(StepTranscript):
    """One session's file. Records that patch it are passed over: they shorten what the model sees, and undo nothing."""

    def __init__(self, file: BinaryIO) -> None:
        header = header_of(file)
        super().__init__(file, text_in(header, "sessionId"), _folder_of(Path(file.name)))
        self._is_subagent = header.get("kind") == "subagent"

    def _steps(self, records: Records) -> Iterator[Step]:
        if self._is_subagent:
            return
        seen: set[tuple[str, Step | str]] = set()
        places: dict[str, int] = {}
        waiting: list[Prompt] = []
        for offset, message in records:
            id, kind = text_in(message, "id"), message.get("type")
            places.setdefault(id, offset)
            if target := text_in(message, "$rewindTo"):
                yield from waiting
                waiting.clear()
                yield Rewind(places.get(target))
            elif kind == "gemini" and not isinstance(message.get("content"), str):
                # To compress its history, the client writes copies of messages. A prompt before a copy is one too.
                waiting.clear()
            elif (typed := typed_in(message)) and id and _is_new(seen, id, "prompt"):
                yield from waiting
                waiting = [Prompt(id, text_in(message, "timestamp"), typed, offset, is_scripted=is_scripted(message))]
            elif kind == "gemini":
                yield from waiting
                waiting.clear()
                yield from self._new_steps(offset, message, seen)
            elif kind not in _KNOWN_TYPES and not {"content", "parts", "text"}.isdisjoint(message):
                yield from waiting
                waiting.clear()
                yield Signal.UNREAD
        yield from waiting

    def _new_steps(self, offset: int, reply: dict[str, Any], seen: set[tuple[str, Step | str]]) -> Iterator[Step]:
        """What this version of a reply adds to the earlier ones."""
        id, said = text_in(reply, "id"), unescaped(text_of(reply)).strip()
        if said and _is_new(seen, id, said):
            yield Reply(said, is_final=True)
        for call in objects_in(reply, "toolCalls"):
            key, tool = f"{id} {text_in(call, 'id')}", text_in(call, "name")
            step = Call(tool, file_of(call), changes=tool in EDITORS, is_command=tool == SHELL)
            if _is_new(seen, key, step):
                yield step
            if (response := _response_to(call)) and _is_new(seen, key, "response"):
                yield from self._decisions(offset, step, object_in(call, "args"), response)
            if call.get("status") == "cancelled" and _is_new(seen, key, Signal.STOPPED):
                yield Signal.STOPPED

    def _decisions(self, offset: int, call: Call, given: dict[str, Any], response: dict[str, Any]) -> Iterator[Step]:
        output = text_in(response, "output")
        if text_in(response, "error").startswith(DENIED):
            yield Refusal(call)
        elif call.tool == "ask_user":
            answers = object_in(parsed_record(output) or {}, "answers")
            for number, question in enumerate(objects_in(given, "questions")):
                if answer := text_in(answers, str(number)):
                    yield Answer(text_in(question, "question"), answer)
        elif call.tool == "exit_plan_mode" and output.startswith("Plan approved."):
            name = PurePath(text_in(given, "plan_filename") or text_in(given, "plan_path")).name
            text = self._written_before(offset, b'"file_path"', lambda message: _edits_to(name, message))
            yield Plan(text or name, is_approved=True)
        elif call.tool == "exit_plan_mode" and output.startswith(_PLAN_REFUSED):
            yield Refusal(call, output.partition("User feedback: ")[2].partition("\n\nThe plan is stored at: ")[0])


def _is_new(seen: set[tuple[str, Step | str]], id: str, part: Step | str) -> bool:
    is_new = (id, part) not in seen
    seen.add((id, part))
    return is_new


def _response_to(call: dict[str, Any]) -> dict[str, Any]:
    responses = (object_in(object_in(part, "functionResponse"), "response") for part in objects_in(call, "result"))
    return next(responses, {})


def _edits_to(name: str, message: dict[str, Any]) -> Iterator[Edit]:
    for call in objects_in(message, "toolCalls"):
        is_done = call.get("name") in EDITORS and call.get("status") == "success"
        if is_done and PurePath(file_of(call)).name == name:
            given = object_in(call, "args")
            new = text_in(given, "content") or text_in(given, "new_string")
            yield Edit(text_in(call, "id"), text_in(given, "old_string"), new)
