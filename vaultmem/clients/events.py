"""The moments of a session at which a hook runs, in words that are the same for every client."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

from vaultmem.clients.withheld import private_parts, without_withheld

Write = tuple[str, dict[str, Any]]
"""An operation's name, and its arguments but for the person."""

BEFORE_TOOL, AFTER_TOOL = TOOL_EVENTS = ("before-tool", "after-tool")
EVENTS = ("session-start", "subagent-start", "prompt", *TOOL_EVENTS, "stop", "pre-compact", "session-end")
REPLACING_TOOLS = ("sync", "hot_set", "hot_clear")
"""The MCP tools that replace or remove things, but are too routine for a client to ask first."""
REFUSAL, INTERRUPT, REWIND = "refusal", "interrupt", "rewind"
"""The corrections that a transcript can show."""
NO_CONVERSATION = "it holds no conversation in a coding client's format"
"""Why a transcript is skipped. At a session's first events that is no failure."""
EXCLUDED = "capture.exclude names its project"
NO_TIME = "a turn has no time that can be read"
UNREAD_TURNS = "it has grown, and no turn was recognised in that. If the client's format is new, upgrade vaultmem"
_TAIL_BYTES = 2_000_000
_LONGEST_HEADER = 1_000_000  # Bytes.
_MOST_PROMPTS, _PROMPT_CHARS = 12, 1000
_MOST_REPLIES, _REPLY_CHARS = 6, 1500
_MOST_FILES = 40
_MOST_CALLS = 60  # That are parsed for their files. Most name the same few.


class Earlier(NamedTuple):
    """The conversation before a prompt, without private or injected text. Each list has its oldest item first."""

    prompts: list[str]
    replies: list[str]
    files: list[str]
    """Those that tools read or changed, relative to the session's folder if they lie in it."""
    branch: str
    correction: str = ""
    """One that came after the last prompt."""


class Told(NamedTuple):
    """What one record of a transcript tells of the conversation. Its texts still hold their private parts."""

    prompt: str = ""
    reply: str = ""
    files: Sequence[str] = ()
    branch: str = ""
    correction: str = ""


class Signs(NamedTuple):
    """Bytes by which to tell a client's records apart, so that few of them need to be parsed."""

    prompt: Sequence[bytes]
    reply: Sequence[bytes]
    file: Sequence[bytes]
    correction: Sequence[bytes]
    skipped: bytes
    """Of large records that tell nothing, such as a tool's result."""


class Act(NamedTuple):
    """A tool call that is about to run, or has run."""

    command: str = ""
    read: Sequence[str] = ()
    changed: Sequence[str] = ()
    folder: str = ""
    """Where it runs, if not in the event's folder."""
    error: str = ""
    """The output of a command that has failed."""
    agent: str = ""
    """A sub-agent's id. What its parent was given, it has not seen."""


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
    earlier: Callable[[], Earlier] = lambda: Earlier([], [], [], "")
    """Reads the transcript's end, so that we keep no copy of the conversation."""
    person: str = ""
    """Whom an assistant talks to. The hook then serves their memory, and not the team's."""
    writes: Sequence[Write] = ()
    """What to keep for that person. Each has a request id."""
    act: Act = Act()


def text_in(record: dict[str, Any], key: str) -> str:
    """The text under a key, or nothing if something else is there."""
    value = record.get(key)
    return value if isinstance(value, str) else ""


def nested_reply(event_name: str, text: str) -> str:
    """The JSON with which a hook of Claude Code, Codex or Gemini CLI puts a text before the model."""
    output = {"additionalContext": text}
    if event_name == "PreToolUse":  # Added context would come only with the call's result.
        output = {"permissionDecision": "deny", "permissionDecisionReason": text}
    return json.dumps({"hookSpecificOutput": {"hookEventName": event_name, **output}})


def files_in_patch(patch: str) -> list[str]:
    """Those that a call of `apply_patch` changes."""
    starts = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")
    return [line.partition(": ")[2].strip() for line in patch.splitlines() if line.startswith(starts)]


def earlier_in(
    end: bytes, signs: Signs, told_by: Callable[[dict[str, Any]], Told], prompt: str, folder: str
) -> Earlier:
    """The conversation in a transcript's end. A line is parsed only if it may hold something that is still wanted."""
    gathering = Gathering(prompt, folder)
    wanted = gathering.wanted(signs)
    for line in lines_backwards(end):
        may_correct = gathering.is_in_last_turn and any(map(line.__contains__, signs.correction))
        if may_correct or (signs.skipped not in line and any(map(line.__contains__, wanted))):
            gathering.add(told_by(parsed_record(line) or {}))
            if not (wanted := gathering.wanted(signs)):
                break
    return gathering.earlier()


class Gathering:
    """A conversation that is being read from its end."""

    def __init__(self, prompt: str, folder: str) -> None:
        self._prompt = prompt
        self._folder = os.path.join(folder, "") if folder else ""
        self._prompts: list[str] = []
        self._replies: list[str] = []
        self._files: dict[str, None] = {}
        self._calls = 0
        self._branch = ""
        self._correction = ""
        self.is_in_last_turn = True
        self._reply = ""
        """The last that the agent said in the turn that is being read."""

    def wanted(self, signs: Signs) -> list[bytes]:
        if len(self._prompts) == _MOST_PROMPTS:
            return []
        needs_reply = not self._reply and len(self._replies) < _MOST_REPLIES
        needs_files = len(self._files) < _MOST_FILES and self._calls < _MOST_CALLS
        return [*signs.prompt, *(signs.reply if needs_reply else ()), *(signs.file if needs_files else ())]

    def add(self, told: Told) -> None:
        self._branch = self._branch or told.branch
        self._reply = self._reply or without_withheld(told.reply)
        self._files |= dict.fromkeys(file.removeprefix(self._folder) for file in reversed(told.files) if file)
        self._calls += any(told.files)
        if self.is_in_last_turn and self._correction in ("", INTERRUPT):  # A refusal interrupts too.
            self._correction = told.correction or self._correction
        if not told.prompt:
            return
        typed = without_withheld(told.prompt)
        # Some clients write a prompt down before they run its hook.
        is_this_prompt = not (self._prompts or self._replies or self._reply) and typed == without_withheld(self._prompt)
        self.is_in_last_turn &= is_this_prompt and not self._correction
        if typed and not is_this_prompt:
            self._prompts.append(typed)
        if self._reply and not private_parts(told.prompt):  # It may repeat them.
            self._replies.append(self._reply)
        self._reply = ""

    def earlier(self) -> Earlier:
        prompts = [text[:_PROMPT_CHARS] for text in self._prompts[:_MOST_PROMPTS]]
        replies = [text[:_REPLY_CHARS] for text in [*self._replies, self._reply][:_MOST_REPLIES] if text]
        files = list(self._files)[:_MOST_FILES]
        return Earlier(prompts[::-1], replies[::-1], files[::-1], self._branch, self._correction)


def lines_backwards(data: bytes) -> Iterator[bytes]:
    end = len(data)
    while end > 0:
        start = data.rfind(b"\n", 0, end)
        yield data[start + 1 : end]
        end = start


def end_of(transcript: str) -> bytes:
    """The last of a transcript, or nothing if it is not there yet."""
    try:
        with open(transcript, "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            return file.read()
    except (OSError, ValueError):
        return b""


def header_of(file: BinaryIO) -> dict[str, Any]:
    """The record in the first line."""
    file.seek(0)
    return parsed_record(file.readline(_LONGEST_HEADER)) or {}


def parsed_record(line: bytes | str) -> dict[str, Any] | None:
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


def texts_in(record: dict[str, Any], key: str) -> list[str]:
    """The texts in the list under a key."""
    value = record.get(key)
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
