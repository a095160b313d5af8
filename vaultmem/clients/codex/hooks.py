"""Codex's hook events, and the single records of its transcripts, which hooks read too.

Up to about 0.146 a message is an event of its own. Since then it is the `item` of an `item_completed` event.
`response_item` records repeat each message, mixed with what was injected, so no text is taken from them.
"""

from contextlib import suppress
from typing import Any

from vaultmem.clients.events import (
    INTERRUPT,
    REFUSAL,
    REWIND,
    Act,
    Earlier,
    Event,
    Signs,
    Told,
    earlier_in,
    end_of,
    files_in_patch,
    header_of,
    nested_reply,
    object_in,
    objects_in,
    text_in,
)
from vaultmem.clients.failures import has_ended_well

EVENT_NAMES = {
    "session-start": "SessionStart",
    "subagent-start": "SubagentStart",
    "prompt": "UserPromptSubmit",
    "before-tool": "PreToolUse",
    "after-tool": "PostToolUse",
    "stop": "Stop",
    "session-end": "SessionEnd",
}
_SIGNS = Signs(
    prompt=[b'"UserMessage"', b'"user_message"'],
    reply=[b'"AgentMessage"', b'"agent_message"'],
    file=[b'"changes"', b'"read"'],
    correction=[b'"turn_aborted"', b'"declined"', b'"thread_rolled_back"'],
    skipped=b'"response_item"',
)


def read(payload: dict[str, Any]) -> Event:
    prompt, transcript = without_editor_context(text_in(payload, "prompt")), text_in(payload, "transcript_path")
    return Event(
        # A sub-agent's prompts come under its parent's session. What it is given, the parent has not seen.
        session=text_in(payload, "agent_id") or text_in(payload, "session_id"),
        transcript=transcript,
        folder=text_in(payload, "cwd"),
        prompt=prompt,
        last_message=text_in(payload, "last_assistant_message"),
        follows_compaction=payload.get("source") == "compact",
        is_resumed=payload.get("source") == "resume",
        earlier=lambda: _earlier(transcript, prompt, text_in(payload, "cwd")),
        act=_act_in(payload),
    )


def reply(event: str, text: str, payload: dict[str, Any]) -> str:
    return nested_reply(EVENT_NAMES[event], text)


def project_folder(current: str) -> str:
    return current


def _act_in(payload: dict[str, Any]) -> Act:
    command = text_in(object_in(payload, "tool_input"), "command")
    if payload.get("tool_name") == "apply_patch":
        return Act(changed=files_in_patch(command))
    if payload.get("tool_name") != "Bash":
        return Act()
    return Act(command, error="" if has_ended_well(payload) else text_in(payload, "tool_response"))


def _earlier(transcript: str, prompt: str, folder: str) -> Earlier:
    earlier = earlier_in(end_of(transcript), _SIGNS, _told_by, prompt, folder)
    about = {}
    with suppress(OSError, ValueError), open(transcript, "rb") as file:
        about = object_in(header_of(file), "payload")
    correction = earlier.correction
    if correction == REFUSAL and about.get("source") == "exec":  # A script refuses by itself.
        correction = ""
    if not earlier.prompts and f"-{about.get('id')}_" in transcript:  # After a rewind it goes on in a further file.
        correction = REWIND
    return earlier._replace(branch=branch_of(about), correction=correction)


def _correction_in(event: dict[str, Any]) -> str:
    if event.get("type") == "turn_aborted":
        return INTERRUPT if event.get("reason", "interrupted") == "interrupted" else ""
    return REWIND if event.get("type") == "thread_rolled_back" else REFUSAL if event.get("status") == "declined" else ""


def _told_by(record: dict[str, Any]) -> Told:
    event = event_of(record)
    files = [*object_in(event, "changes"), *files_read_in(event)]
    return Told(typed_in(event) or "", said_in(event), files, correction=_correction_in(event))


def branch_of(header: dict[str, Any]) -> str:
    """That on which the session began. No later record tells of a change."""
    return text_in(object_in(header, "git"), "branch")


def files_read_in(command: dict[str, Any]) -> list[str]:
    return [text_in(part, "path") for part in objects_in(command, "parsed_cmd") if part.get("type") == "read"]


def event_of(record: dict[str, Any]) -> dict[str, Any]:
    """The event in a record, or the item that it completes. Empty for any other record."""
    event = object_in(record, "payload") if record.get("type") == "event_msg" else {}
    return object_in(event, "item") if event.get("type") == "item_completed" else event


def typed_in(event: dict[str, Any]) -> str | None:
    """What a person typed, or None if the event is no message of theirs."""
    if event.get("type") not in ("user_message", "UserMessage"):
        return None
    has_image = event.get("images") or event.get("local_images") or any(map(_is_image, objects_in(event, "content")))
    return without_editor_context(_text_of(event)) or ("(an image)" if has_image else None)


def without_editor_context(text: str) -> str:
    """An editor puts its open tabs and the selected text before what the user typed."""
    return text.rpartition("## My request for Codex:")[2].strip()


def said_in(event: dict[str, Any]) -> str:
    """What the agent said."""
    return _text_of(event) if event.get("type") in ("agent_message", "AgentMessage") else ""


def _text_of(event: dict[str, Any]) -> str:
    parts = [text_in(event, "message"), *(text_in(part, "text") for part in objects_in(event, "content"))]
    return "\n\n".join(filter(None, parts)).strip()


def _is_image(part: dict[str, Any]) -> bool:
    return "image" in text_in(part, "type").lower()
