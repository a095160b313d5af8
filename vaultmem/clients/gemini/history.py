"""Gemini CLI's transcripts: a log in which a message is written again each time that it changes."""

import json
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from vaultmem.clients.events import header_of, objects_in, parsed_record, text_in
from vaultmem.clients.gemini.config import SETTINGS
from vaultmem.clients.gemini.hooks import file_of, text_of, typed_in, unescaped
from vaultmem.clients.transcripts import (
    Call,
    Prompt,
    Records,
    Reply,
    Signal,
    Step,
    StepTranscript,
    changed_at,
    header_at,
)

__all__ = ["changed_at", "find_all", "of_session", "open_file", "read", "recognises"]

_KNOWN_TYPES = ("user", "gemini", "info", "error", "warning")
_EDITING_TOOLS = ("write_file", "replace")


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
    """One session's file. Records that rewind or patch it are passed over: what was said has been said."""

    def __init__(self, file: BinaryIO) -> None:
        header = header_of(file)
        super().__init__(file, text_in(header, "sessionId"), _folder_of(Path(file.name)))
        self._is_subagent = header.get("kind") == "subagent"

    def _steps(self, records: Records) -> Iterator[Step]:
        if self._is_subagent:
            return
        seen: set[tuple[str, Step | int]] = set()
        waiting: list[Prompt] = []
        for offset, message in records:
            id, kind = text_in(message, "id"), message.get("type")
            if kind == "gemini" and not isinstance(message.get("content"), str):
                # To compress its history, the client writes copies of messages. A prompt before a copy is one too.
                waiting.clear()
            elif (typed := typed_in(message)) and id and (id, 0) not in seen:
                seen.add((id, 0))
                yield from waiting
                waiting = [Prompt(id, text_in(message, "timestamp"), typed, offset)]
            elif kind == "gemini":
                yield from waiting
                waiting.clear()
                steps = [step for step in _steps_of(message) if (id, step) not in seen]
                seen.update((id, step) for step in steps)
                yield from steps
            elif kind not in _KNOWN_TYPES and not {"content", "parts", "text"}.isdisjoint(message):
                yield from waiting
                waiting.clear()
                yield Signal.UNREAD
        yield from waiting


def _steps_of(reply: dict[str, Any]) -> Iterator[Step]:
    if said := unescaped(text_of(reply)).strip():
        yield Reply(said, is_final=True)
    for call in objects_in(reply, "toolCalls"):
        tool = text_in(call, "name")
        yield Call(tool, file_of(call), changes=tool in _EDITING_TOOLS)
