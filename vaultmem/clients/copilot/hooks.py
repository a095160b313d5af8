"""Copilot CLI's hook events, and the single records of its transcripts, which hooks read too."""

import fcntl
import json
import os
import time
from contextlib import suppress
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
    files_in_patch,
    lines_backwards,
    object_in,
    parsed_record,
    text_in,
)
from vaultmem.clients.failures import copilots_error

EVENT_NAMES = {
    "session-start": "sessionStart",
    "subagent-start": "subagentStart",
    "prompt": "userPromptSubmitted",
    "before-tool": "preToolUse",
    "after-tool": "postToolUse",  # Also after a command that has failed.
    "stop": "agentStop",
    "session-end": "sessionEnd",
}
SHELL, READER, EDITORS = "bash", "view", ("create", "edit", "apply_patch")
TRANSCRIPT = "events.jsonl"
_MACHINE_MADE = ("agent-", "skill-", "system")
"""How the sources of messages begin that no person typed."""
_WAIT_SECONDS = 2.5  # Half of the time that a prompt's hook has.
_DENIED = "denied-interactively-by-user"
_COMPACTED = "session.compaction_complete"
_SIGNS = Signs(
    prompt=[b'"user.message"'],
    reply=[b'"assistant.message"'],
    file=[b'"tool.execution_start"'],
    correction=[b'"abort"', _DENIED.encode(), b'"rewind"'],
    skipped=b'"tool.execution_complete"',
)


def read(payload: dict[str, Any]) -> Event | None:
    if not isinstance(payload.get("timestamp"), int):  # VS Code runs these hooks too, and writes the time as text.
        return None
    session, folder = text_in(payload, "sessionId"), text_in(payload, "cwd")
    transcript = text_in(payload, "transcriptPath") or os.path.join(sessions_folder(), session, TRANSCRIPT)
    agent = text_in(payload, "agentId")
    if agent:  # Its prompt holds what we gave it, and its turn is part of its parent's.
        return Event(agent, "", folder, "", "", follows_compaction=False, act=_act_in(payload))
    if "source" in payload or "prompt" in payload:
        _take_turns(os.path.dirname(transcript), is_start="source" in payload)
    prompt = text_in(payload, "prompt")
    return Event(
        session=session,
        transcript=transcript,
        folder=folder,
        prompt=prompt,
        last_message="",
        # On a resume, the new opening context takes the place of the old one.
        follows_compaction=payload.get("source") == "resume" or ("prompt" in payload and _is_compacted(transcript)),
        earlier=lambda: earlier_in(end_of(transcript), _SIGNS, _told_by, prompt, folder),
        act=_act_in(payload),
    )


def reply(event: str, text: str, payload: dict[str, Any]) -> str:
    if event == BEFORE_TOOL:
        return json.dumps({"permissionDecision": "deny", "permissionDecisionReason": text})
    return json.dumps({"additionalContext": text})


def project_folder(current: str) -> str:
    return current


def client_home() -> str:
    return os.path.abspath(os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot"))


def sessions_folder() -> str:
    return os.path.join(client_home(), "session-state")


def _take_turns(session_folder: str, *, is_start: bool) -> None:
    """In a terminal, the first prompt's hook begins while the start's still runs. It would repeat the lessons as news.

    So the start's hook locks the folder until it exits, and a prompt's hook waits a while for that.
    """
    deadline = time.monotonic() + _WAIT_SECONDS
    with suppress(OSError, ValueError):
        folder = os.open(session_folder, os.O_RDONLY)
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.02)
        if not is_start:
            os.close(folder)


def _act_in(payload: dict[str, Any]) -> Act:
    tool = payload.get("toolName")
    if tool == SHELL:
        return Act(text_in(object_in(payload, "toolArgs"), "command"), error=copilots_error(payload))
    files = files_in(payload, "toolArgs")
    return Act(read=files if tool == READER else (), changed=files if tool in EDITORS else ())


def files_in(call: dict[str, Any], key: str) -> list[str]:
    """Those that a call reads or changes. Its arguments are under `key`, and a patch is plain text."""
    if call.get("toolName") not in (READER, *EDITORS):
        return []
    given = object_in(call, key)
    path = text_in(given, "path")
    return [path] if path else files_in_patch(text_in(call, key) or text_in(given, "input"))


def _is_compacted(transcript: str) -> bool:
    """Whether a compaction has dropped the opening context since the last prompt. No hook runs after one."""
    signs = (b'"user.message"', b'"session.resume"', _COMPACTED.encode())
    for line in lines_backwards(end_of(transcript)):
        if any(map(line.__contains__, signs)):
            kind, data = kind_and_data(parsed_record(line) or {})
            if kind == _COMPACTED and data.get("success"):
                return True
            if kind == "session.resume" or typed_in(kind, data):
                return False
    return False


def _told_by(record: dict[str, Any]) -> Told:
    kind, data = kind_and_data(record)
    said = text_in(data, "content") if kind == "assistant.message" else ""
    return Told(typed_in(kind, data), said, files_in(data, "arguments"), correction=correction_in(kind, data))


def kind_and_data(record: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Both are empty for a sub-agent's record."""
    return ("", {}) if record.get("agentId") else (text_in(record, "type"), object_in(record, "data"))


def correction_in(kind: str, data: dict[str, Any]) -> str:
    if kind == "abort" and text_in(data, "reason").startswith("user"):
        return INTERRUPT
    if kind == "permission.completed" and object_in(data, "result").get("kind") == _DENIED:
        return REFUSAL
    return REWIND if kind == "session.info" and data.get("infoType") == "rewind" else ""


def typed_in(kind: str, data: dict[str, Any]) -> str:
    """What a person typed. What hooks add is kept apart from it, in `transformedContent`."""
    is_machine_made = data.get("isAutopilotContinuation") or text_in(data, "source").startswith(_MACHINE_MADE)
    if kind != "user.message" or is_machine_made:
        return ""
    return text_in(data, "content").strip() or ("(an attachment)" if data.get("attachments") else "")
