"""Gemini CLI's hook events, and the single messages of its transcripts, which hooks read too.

PreCompress is not used: it fires before every request to the model, and the transcript keeps all turns anyway.
"""

import os
import re
from typing import Any

from vaultmem.clients.events import Event, Signs, Told, earlier_in, end_of, nested_reply, object_in, objects_in, text_in

EVENT_NAMES = {
    "session-start": "SessionStart",
    "prompt": "BeforeAgent",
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
_SIGNS = Signs([b'"user"'], [b'"gemini"'], [b'"file_path"'], skipped=b'"$set"')


def read(payload: dict[str, Any]) -> Event:
    prompt, transcript = as_typed(text_in(payload, "prompt")), text_in(payload, "transcript_path")
    return Event(
        session=text_in(payload, "session_id"),
        transcript=transcript,
        folder=text_in(payload, "cwd"),
        prompt=prompt,
        last_message="",  # The transcript is written before the hook runs.
        follows_compaction=_has_lost_context(payload),
        earlier=lambda: earlier_in(transcript, _SIGNS, _told_by, prompt, project_folder(text_in(payload, "cwd"))),
    )


def reply(event: str, text: str) -> str:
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


def _told_by(message: dict[str, Any]) -> Told:
    if message.get("type") != "gemini":
        return Told(prompt=typed_in(message))
    return Told(reply=unescaped(text_of(message)), files=[file_of(call) for call in objects_in(message, "toolCalls")])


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
