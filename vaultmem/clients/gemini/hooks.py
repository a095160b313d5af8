"""Gemini CLI's hook events, and the single messages of its transcripts, which hooks read too.

PreCompress is not used: it fires before every request to the model, and the transcript keeps all turns anyway.
"""

import json
import os
import re
from typing import Any

from vaultmem.clients.events import (
    BEFORE_TOOL,
    INTERRUPT,
    REFUSAL,
    REWIND,
    Act,
    Event,
    Signs,
    Told,
    earlier_in,
    end_of,
    nested_reply,
    object_in,
    objects_in,
    text_in,
)

EVENT_NAMES = {
    "session-start": "SessionStart",
    "prompt": "BeforeAgent",
    "before-tool": "BeforeTool",
    "after-tool": "AfterTool",
    "stop": "AfterAgent",
    "session-end": "SessionEnd",
}
_CONTEXT = "<hook_context># Team memory"
"""How the opening context begins, once the client has wrapped it."""

_HOOK_CONTEXT = re.compile(r"<hook_context>[^<]*</hook_context>")
"""What a hook gave. The client escapes every `<` in it."""
_ESCAPED_TAG = re.compile(r"&lt;(/?vault-memory)&gt;")
_ATTACHED_FILES = "\n--- Content from referenced files ---"
_MACHINE_MADE = (
    *("<session_context>", "<state_snapshot>", "System: Potential loop detected", "I ran the following shell command"),
    *("Here is the user's editor context", "Here is a summary of changes in the user's editor context"),
    "User has manually exited Plan Mode.",
)
_NUDGE = "Please continue."
SHELL, READER, EDITORS = "run_shell_command", "read_file", ("write_file", "replace")
DENIED = "[Operation Cancelled] Reason: User denied execution"
_SIGNS = Signs(
    prompt=[b'"user"'],
    reply=[b'"gemini"'],
    file=[b'"file_path"'],
    correction=[b"cancelled", b'"$rewindTo"'],
    skipped=b'"$set"',
)


def read(payload: dict[str, Any]) -> Event:
    prompt, transcript = as_typed(text_in(payload, "prompt")), text_in(payload, "transcript_path")
    return Event(
        session=text_in(payload, "session_id"),
        transcript=transcript,
        folder=text_in(payload, "cwd"),
        prompt=prompt,
        last_message="",  # The transcript is written before the hook runs.
        follows_compaction=_has_lost_context(payload),
        earlier=lambda: earlier_in(
            end_of(transcript), _SIGNS, _told_by, prompt, project_folder(text_in(payload, "cwd"))
        ),
        act=_act_in(payload),
    )


def reply(event: str, text: str, payload: dict[str, Any]) -> str:
    if event == BEFORE_TOOL:
        return json.dumps({"decision": "deny", "reason": text})
    return nested_reply(EVENT_NAMES[event], text)


def project_folder(current: str) -> str:
    return os.environ.get("GEMINI_PROJECT_DIR") or current


def _has_lost_context(payload: dict[str, Any]) -> bool:
    """A resume drops the opening context. So may a compression, which has removed messages since that was given."""
    if payload.get("source") == "resume":
        return True
    if text_in(payload, "prompt").startswith(_CONTEXT):  # `gemini -p` puts it before the prompt.
        return False
    end = end_of(text_in(payload, "transcript_path"))
    return end.rfind(b'"removeIds"') > end.rfind(_CONTEXT.encode())


def _act_in(payload: dict[str, Any]) -> Act:
    tool, given = payload.get("tool_name"), object_in(payload, "tool_input")
    output, files = text_in(object_in(payload, "tool_response"), "llmContent"), [text_in(given, "file_path")]
    if tool != SHELL:
        return Act(read=files if tool == READER else (), changed=files if tool in EDITORS else ())
    error = output.partition("Output: ")[2] if re.search(r"\nExit Code: [1-9]", output) else ""
    return Act(text_in(given, "command"), folder=text_in(given, "dir_path"), error=error)


def _told_by(message: dict[str, Any]) -> Told:
    if "$rewindTo" in message:
        return Told(correction=REWIND)
    if message.get("type") == "info":
        return Told(correction=INTERRUPT if text_of(message).startswith("Request cancelled") else "")
    if message.get("type") != "gemini":
        return Told(prompt=typed_in(message))
    calls = objects_in(message, "toolCalls")
    cancelled = [call for call in calls if call.get("status") == "cancelled"]
    correction = REFUSAL if DENIED in str(cancelled) else INTERRUPT if cancelled else ""
    return Told(reply=unescaped(text_of(message)), files=list(map(file_of, calls)), correction=correction)


def file_of(call: dict[str, Any]) -> str:
    return text_in(object_in(call, "args"), "file_path")


def text_of(message: dict[str, Any], key: str = "content") -> str:
    """A message's text, without the model's thoughts."""
    content = message.get(key)
    parts = [content] if isinstance(content, dict) else objects_in(message, key)
    return text_in(message, key) or "".join(text_in(part, "text") for part in parts if not part.get("thought"))


def unescaped(text: str) -> str:
    """With our own tag as we wrote it, so that a copy of what we injected is withheld."""
    return _ESCAPED_TAG.sub(r"<\1>", text)


def as_typed(prompt: str) -> str:
    """A prompt without what the client adds to it: the hooks' context, and the files that it names with `@`."""
    return _HOOK_CONTEXT.sub("", prompt).partition(_ATTACHED_FILES)[0].strip()


def is_scripted(message: dict[str, Any]) -> bool:
    """Only `gemini -p` puts the opening context before the prompt. Nothing else in the transcript tells of it."""
    return text_of(message).startswith(_CONTEXT)


def typed_in(message: dict[str, Any]) -> str:
    """What a person typed. It is empty if no person wrote the message."""
    if message.get("type") != "user" or any("functionResponse" in part for part in objects_in(message, "content")):
        return ""
    typed = as_typed(text_of(message, "displayContent") or text_of(message))
    # Each prompt of a person's passes our hook, which adds at least the time. The client's own nudge does not.
    is_nudge = text_of(message) == _NUDGE
    return "" if is_nudge or typed.startswith(_MACHINE_MADE) else unescaped(typed)
