"""Codex's hook events. They are nearly those of Claude Code."""

from __future__ import annotations

from vaultmem.clients.codex.records import event_of, typed_in, without_editor_context
from vaultmem.clients.events import Event, nested_reply, previous_prompt, text_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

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
    from vaultmem.clients.withheld import without_withheld

    return without_withheld(typed_in(event_of(record)) or "")
