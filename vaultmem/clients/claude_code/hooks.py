"""Claude Code's hook events, and the single records of its transcripts, which hooks read too."""

import json
import os
import re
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
    nested_reply,
    object_in,
    objects_in,
    text_in,
)
from vaultmem.clients.failures import is_not_claude_codes
from vaultmem.clients.withheld import without_withheld

EVENT_NAMES = {
    "session-start": "SessionStart",
    "subagent-start": "SubagentStart",
    "prompt": "UserPromptSubmit",
    "before-tool": "PreToolUse",
    "after-tool": "PostToolUse",
    "stop": "Stop",
    "pre-compact": "PreCompact",
    "session-end": "SessionEnd",
}

AFTER_FAILURE = "PostToolUseFailure"
"""It runs `after-tool` too."""

INTERRUPTION = "[Request interrupted"
REFUSED = "The user doesn't want to proceed with this tool use."
SHELLS = ("Bash", "PowerShell")
EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_MACHINE_MADE = ("<local-command-", "<task-notification>", "<bash-stdout>", "<bash-stderr>", INTERRUPTION)
_BOOKKEEPING = (
    *("agent-", "ai-title", "api-request", "atis-", "attachment", "cost-state", "custom-title", "file-history"),
    *("last-prompt", "mode", "permission-mode", "pr-link", "progress", "queue-operation", "summary", "system"),
    *("tag", "tools-used", "worktree-state"),
)
"""How the types of records begin that are no part of the conversation."""
_SPEECH_KEYS = frozenset({"message", "role", "content", "text", "payload", "parentUuid"})
PROMPT, REPLY, TYPED_MEANWHILE, UNKNOWN_SPEECH, UNKNOWN = "prompt", "reply", "typed", "speech", "unknown"
"""The kinds of records. An unknown one counts as speech if it has the keys of a message."""
COMMAND_STARTS = ("<command-", "<bash-input>")
_COMMAND = re.compile(r"<(command-name|command-args|bash-input)>(.*?)</\1>", re.DOTALL)
_SIGNS = Signs(
    prompt=[b'"user"', b'"queued_command"'],
    reply=[b'"text"'],
    file=[b'_path"'],
    correction=[REFUSED.encode(), b'"user-rejected"'],
    skipped=b'"tool_result"',
)
_ID = re.compile(r"[\w-]{1,80}", re.ASCII)


def read(payload: dict[str, Any]) -> Event | None:
    if is_not_claude_codes(payload):
        return None
    prompt, transcript = text_in(payload, "prompt"), text_in(payload, "transcript_path")
    return Event(
        session=text_in(payload, "session_id"),
        transcript=transcript,
        folder=text_in(payload, "cwd"),
        prompt="" if prompt.lstrip().startswith("<task-notification>") else prompt,
        last_message=text_in(payload, "last_assistant_message"),
        follows_compaction=payload.get("source") == "compact",
        is_resumed=payload.get("source") == "resume",
        earlier=lambda: _earlier(end_of(transcript), prompt, project_folder(text_in(payload, "cwd"))),
        act=_act_in(payload),
    )


def reply(event: str, text: str, payload: dict[str, Any]) -> str:
    has_failed = payload.get("hook_event_name") == AFTER_FAILURE
    return nested_reply(AFTER_FAILURE if has_failed else EVENT_NAMES[event], text)


def project_folder(current: str) -> str:
    return os.environ.get("CLAUDE_PROJECT_DIR") or current


def _act_in(payload: dict[str, Any]) -> Act:
    tool, given, error = payload.get("tool_name"), object_in(payload, "tool_input"), text_in(payload, "error")
    act, files = Act(agent=text_in(payload, "agent_id")), [file_of({"input": given})]
    if tool in SHELLS:
        return act._replace(command=text_in(given, "command"), error="" if payload.get("is_interrupt") else error)
    return act._replace(read=files if tool == "Read" and not error else (), changed=files if tool in EDITORS else ())


def _earlier(end: bytes, prompt: str, folder: str) -> Earlier:
    prompts = []

    def told_by(record: dict[str, Any]) -> Told:
        told = _told_by(record)
        if told.prompt and record.get("type") == "user":
            prompts.append(record)
        return told

    earlier = earlier_in(end, _SIGNS, told_by, prompt, folder)
    return earlier._replace(correction=REWIND) if prompts[1:] and _passes_over(end, *prompts[:2]) else earlier


def _passes_over(end: bytes, prompt: dict[str, Any], before: dict[str, Any]) -> bool:
    """After a rewind, a prompt's parent is a record that is older than the prompt before it."""
    parent, passed = (json.dumps(id).encode() for id in (prompt.get("parentUuid"), before.get("uuid")))
    if "parentUuid" not in prompt or before.get("uuid") in (prompt.get("uuid"), prompt["parentUuid"]):
        return False
    if prompt["parentUuid"] is None:  # The very first prompt was rewound, if the records have parents at all.
        return bool(re.search(rb'"parentUuid": ?' + re.escape(passed), end))
    return 0 <= end.find(parent) < end.find(b"\n", end.find(passed))


def _correction_in(record: dict[str, Any]) -> str:
    blocks = blocks_of(record)
    if any(is_refusal(record, block) for block in blocks if block.get("is_error")):
        return REFUSAL
    return INTERRUPT if text_of(blocks).startswith(INTERRUPTION) else ""


def is_refusal(record: dict[str, Any], result: dict[str, Any]) -> bool:
    return result_text(result).startswith(REFUSED) or record.get("toolDenialKind") == "user-rejected"


def result_text(result: dict[str, Any]) -> str:
    return text_in(result, "content") or text_of(objects_in(result, "content"))


def _told_by(record: dict[str, Any]) -> Told:
    kind = None if record.get("isSidechain") else kind_of(record)
    if kind == PROMPT and (correction := _correction_in(record)):
        return Told(correction=correction)
    if kind == REPLY and is_from_the_model(record):
        blocks = blocks_of(record)
        return Told(reply=text_of(blocks), files=[file_of(block) for block in blocks], branch=branch_of(record))
    message = as_prompt(record) if kind == TYPED_MEANWHILE else record
    if kind not in (PROMPT, TYPED_MEANWHILE) or (typed := typed_in(message)) is None:
        return Told()
    text = text_of(blocks_of(message))
    return Told(prompt=typed if text.startswith(COMMAND_STARTS) else text, branch=branch_of(record))


def branch_of(record: dict[str, Any]) -> str:
    """The client writes `HEAD` where there is none."""
    branch = text_in(record, "gitBranch")
    return "" if branch == "HEAD" else branch


def file_of(call: dict[str, Any]) -> str:
    given = object_in(call, "input")
    return text_in(given, "file_path") or text_in(given, "notebook_path")


def kind_of(record: dict[str, Any]) -> str | None:
    """What a record is to the conversation. None is bookkeeping."""
    type_, message, attachment = str(record.get("type")), record.get("message"), record.get("attachment")
    if type_ in ("user", "assistant"):
        if not (isinstance(message, dict) and isinstance(message.get("content"), str | list)):
            return UNKNOWN_SPEECH
        if type_ == "assistant":
            return REPLY
        return PROMPT if _ID.fullmatch(str(record.get("uuid") or "")) else UNKNOWN_SPEECH
    if type_ == "attachment" and isinstance(attachment, dict) and attachment.get("type") == "queued_command":
        return TYPED_MEANWHILE
    if type_.startswith(_BOOKKEEPING):
        return None
    return UNKNOWN if "type" in record and _SPEECH_KEYS.isdisjoint(record) else UNKNOWN_SPEECH


def is_from_the_model(reply: dict[str, Any]) -> bool:
    return not reply.get("isApiErrorMessage") and reply["message"].get("model") != "<synthetic>"


def as_prompt(record: dict[str, Any]) -> dict[str, Any]:
    """A message that was queued while the agent worked, in the shape of a prompt's record."""
    queued = record["attachment"]
    is_meta = record.get("isMeta") or queued.get("isMeta") or queued.get("commandMode", "prompt") != "prompt"
    return {"message": {"content": queued.get("prompt")}, "isMeta": is_meta, "origin": queued.get("origin")}


def blocks_of(record: dict[str, Any]) -> list[dict[str, Any]]:
    content = record["message"].get("content")
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def text_of(blocks: list[dict[str, Any]]) -> str:
    return "\n\n".join(b["text"] for b in blocks if b.get("type") == "text" and isinstance(b.get("text"), str)).strip()


def typed_in(record: dict[str, Any]) -> str | None:
    """What a person typed, which is empty if all of it was private. None if no person wrote the record."""
    blocks, origin = blocks_of(record), record.get("origin")
    text = text_of(blocks) or ("(an image)" if any(block.get("type") == "image" for block in blocks) else "")
    is_tool_result = any(block.get("type") == "tool_result" for block in blocks)
    is_notification = isinstance(origin, dict) and origin.get("kind") == "task-notification"
    is_machine_made = record.get("isMeta") or record.get("isCompactSummary") or text.startswith(_MACHINE_MADE)
    if is_tool_result or is_notification or is_machine_made:
        return None
    typed = without_withheld(text)
    if not typed and "<private" not in text.lower():
        return None
    if text.startswith(COMMAND_STARTS):
        return " ".join(found[2] for found in _COMMAND.finditer(typed)).strip()
    return typed
