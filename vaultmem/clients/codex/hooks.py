"""Codex's hook events, and the single records of its transcripts, in which a hook finds the previous prompt.

Up to about 0.146 a message is an event of its own. Since then it is the `item` of an `item_completed` event.
`response_item` records repeat each message, mixed with what was injected, so no text is taken from them.
"""

from typing import Any

from vaultmem.clients.events import Event, nested_reply, object_in, objects_in, previous_prompt, text_in
from vaultmem.clients.withheld import without_withheld

EVENT_NAMES = {
    "session-start": "SessionStart",
    "subagent-start": "SubagentStart",
    "prompt": "UserPromptSubmit",
    "stop": "Stop",
    "session-end": "SessionEnd",
}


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
        previous_prompt=previous_prompt(transcript, prompt, b'"event_msg"', _typed_text),
    )


def reply(event: str, text: str) -> str:
    return nested_reply(EVENT_NAMES[event], text)


def project_folder(current: str) -> str:
    return current


def _typed_text(record: dict[str, Any]) -> str | None:
    return without_withheld(typed_in(event_of(record)) or "")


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
