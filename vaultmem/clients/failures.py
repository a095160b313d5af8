"""Whether a command may have failed, and who sent an event. Every tool hook runs this, so it imports little."""

import os
import re

_TAIL_BYTES = 200_000
_ERROR_LINE = r"(?im)^\W*(?:Output: |npm )?(?:\w*error|fatal|panic|traceback)\b"


def may_have_failed(payload: dict[str, object]) -> bool:
    """Each client's own module has the last word."""
    if copilots_error(payload) or piped_error(payload):
        return True
    response = payload.get("tool_response")
    if isinstance(response, dict):
        return "\nExit Code: " in str(response.get("llmContent"))  # Gemini CLI.
    return bool(payload.get("error")) or (bool(response) and not has_ended_well(payload))


def piped_error(payload: dict[str, object]) -> str:
    """The output of such as `make 2>&1 | tail`, if it tells of an error. The exit code is then that of `tail`."""
    given, response = payload.get("tool_input"), payload.get("tool_response")
    if not isinstance(given, dict) or "2>&1" not in (command := str(given.get("command"))):
        return ""
    output = str(response.get("stdout") or response.get("llmContent") if isinstance(response, dict) else response)
    return output if re.search(r"\| *(?:tail|head|tee)\b", command) and re.search(_ERROR_LINE, output) else ""


def copilots_error(payload: dict[str, object]) -> str:
    """The output of a command that has failed. To Copilot CLI it is a success, whose last line has the exit code."""
    result = payload.get("toolResult")
    text = str(result.get("textResultForLlm")) if isinstance(result, dict) else ""
    output, _, last_line = text.rstrip().rpartition("\n")
    return output if "with exit code " in last_line and not last_line.endswith(" code 0>") else ""


def has_ended_well(payload: dict[str, object]) -> bool:
    """Codex tells a hook no exit code, but has written it into its transcript by then."""
    try:
        with open(str(payload.get("transcript_path")), "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            end = file.read()
    except (OSError, ValueError):
        return False
    call = f'"{payload.get("tool_use_id")}"'.encode(errors="replace")
    return any(call in line and re.search(rb'"exit_code": ?0\b', line) for line in end.split(b"\n"))


def is_not_claude_codes(payload: dict[str, object]) -> bool:
    """Copilot CLI, VS Code and Cursor also run the hooks in Claude Code's settings, with events of their own.

    Their variables would not tell, since Claude Code inherits them when it is started from their terminals.
    """
    is_cursor = "conversation_id" in payload or "cursor_version" in payload
    folders = str(payload.get("transcript_path")).split("/")[:-1]
    has_its_transcript = folders[-2:-1] == ["projects"]
    return is_cursor or ("timestamp" in payload and not has_its_transcript)
