"""The moments of a session at which a hook runs, in words that are the same for every client."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

Write = tuple[str, dict[str, Any]]
"""An operation's name, and its arguments but for the person."""

EVENTS = ("session-start", "subagent-start", "prompt", "stop", "pre-compact", "session-end")
NO_CONVERSATION = "it holds no conversation in a coding client's format"
"""Why a transcript is skipped. At a session's first events that is no failure."""
EXCLUDED = "capture.exclude names its project"
NO_TIME = "a turn has no time that can be read"
UNREAD_TURNS = "it has grown, and no turn was recognised in that. If the client's format is new, upgrade vaultmem"
_LONGEST_FOLLOW_UP = 100
_TAIL_BYTES = 2_000_000


class Event(NamedTuple):
    """What a client says at one of them."""

    session: str
    transcript: str
    folder: str
    prompt: str
    """Empty unless a person typed it."""
    last_message: str
    follows_compaction: bool
    """A client that has no event for that tells it with the next prompt."""
    is_resumed: bool = False
    previous_prompt: str = ""
    """It need only be there if the prompt is short enough to be a follow-up."""
    person: str = ""
    """Whom an assistant talks to. The hook then serves their memory, and not the team's."""
    writes: Sequence[Write] = ()
    """What to keep for that person. Each has a request id."""


def text_in(record: dict[str, Any], key: str) -> str:
    """The text under a key, or nothing if something else is there."""
    value = record.get(key)
    return value if isinstance(value, str) else ""


def nested_reply(event_name: str, text: str) -> str:
    """The JSON with which a hook of Claude Code, Codex or Gemini CLI puts a text before the model."""
    return json.dumps({"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}})


def previous_prompt(transcript: str, prompt: str, sign: bytes, typed_in: Callable[[dict[str, Any]], str | None]) -> str:
    """What was typed before a short prompt. It is read from the transcript's end, so that we keep no copy of it.

    Only lines that hold `sign` are parsed. `typed_in` gives what a person typed in one of them.
    """
    if not 0 < len(prompt) <= _LONGEST_FOLLOW_UP:
        return ""
    lines = end_of(transcript).split(b"\n")
    records = (parsed_record(line) for line in reversed(lines) if sign in line and b'"tool_result"' not in line)
    typed = (typed_in(record) for record in records if record)
    return next((text for text in typed if text and text != prompt), "")


def end_of(transcript: str) -> bytes:
    """The last of a transcript, or nothing if it is not there yet."""
    try:
        with open(transcript, "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            return file.read()
    except (OSError, ValueError):
        return b""


def parsed_record(line: bytes) -> dict[str, Any] | None:
    """The JSON object in one line of a transcript, if it holds one."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def object_in(record: dict[str, Any], key: str) -> dict[str, Any]:
    """The object under a key, or an empty one."""
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def objects_in(record: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """The objects in the list under a key."""
    value = record.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
