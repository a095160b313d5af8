"""Whether a command may have failed, told from any client's event. Every tool hook runs this, so it imports little."""

import os
import re

_TAIL_BYTES = 200_000


def may_have_failed(payload: dict[str, object]) -> bool:
    """Each client's own module has the last word."""
    response = payload.get("tool_response")
    if isinstance(response, dict):
        return "\nExit Code: " in str(response.get("llmContent"))  # Gemini CLI.
    return bool(payload.get("error")) or (bool(response) and not has_ended_well(payload))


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
