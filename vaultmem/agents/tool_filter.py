"""The first look at a tool call. Nearly all calls meet no trigger, and their hook ends here.

To import the rest would take twice as long as all of this. So a hook that has asked the vault leaves a small file for
the conversation's next ones: for each pattern, the texts that a call must hold to match it.
"""

import json
import os
import sys
import time
import zlib

from vaultmem.base.runtime_folder import RUNTIME_FOLDER, is_private
from vaultmem.clients.failures import is_not_claude_codes, may_have_failed

_FRESH_SECONDS = 60
"""After this the vault is asked again. That catches what no folder shows: an edit in place, or one on a server."""
_KEEP_SECONDS = 86_400
_FOLDER = f"{RUNTIME_FOLDER}/triggers"
_TELLING_INPUT = (
    "command",
    "file_path",
    "filePath",
    "path",
    "notebook_path",
    "patchText",
    "input",
    "dir_path",
    "workdir",
)


class ToolFilter:
    """One conversation's file. Its three lines say when it is fresh, what `passes` looks for, and the triggers."""

    def __init__(self, payload: dict[str, object]) -> None:
        self._payload = payload
        variables = sorted(item for item in os.environ.items() if item[0].startswith(("VAULTMEM_", "XDG_", "HOME")))
        conversation = [payload.get(name) for name in ("session_id", "sessionId", "agent_id", "cwd")]
        key = ascii((sys.argv[3:], os.getcwd(), conversation, variables)).encode()
        self._file = f"{_FOLDER}/{zlib.crc32(key):08x}{zlib.crc32(key[::-1]):08x}"  # hashlib is slow to import.

    def passes(self, event: str) -> bool:
        """Whether the hook surely has nothing to say."""
        if not (lines := self._lines()) or (event == "after-tool" and may_have_failed(self._payload)):
            return False
        given = self._payload.get("tool_input") or self._payload.get("toolArgs")
        texts = [str(given.get(name, "")) for name in _TELLING_INPUT] if isinstance(given, dict) else [str(given)]
        text = " ".join([str(self._payload.get("cwd")), *texts])
        return not any(all(map(text.__contains__, fragments)) for fragments in json.loads(lines[1])[event])

    def kept(self) -> tuple[bytes, float] | None:
        """The whole triggers as they were saved, with when the vault gave them, if they are still fresh."""
        lines = self._lines()
        return (lines[2], json.loads(lines[0])["asked"]) if lines else None

    def save(self, fragments: dict[str, list[list[str]]], triggers: bytes, asked: float, watched: list[str]) -> None:
        """`fragments` are by event. A change to a `watched` file or folder ends the file's life. Raises OSError."""
        from pathlib import Path

        from vaultmem.base.files import replace_file

        os.makedirs(RUNTIME_FOLDER, mode=0o700, exist_ok=True)
        if is_private():
            head = {"asked": asked, "watched": {path: _stamp(path) for path in watched}}
            replace_file(Path(self._file), f"{json.dumps(head)}\n{json.dumps(fragments)}\n".encode() + triggers)

    def _lines(self) -> list[bytes]:
        """None of a file that is not fresh."""
        try:
            with open(self._file, "rb") as file:
                lines = file.read().split(b"\n")
            head = json.loads(lines[0])
        except (OSError, ValueError):
            return []
        is_fresh = 0 <= time.time() - head["asked"] < _FRESH_SECONDS and is_private()
        return lines if is_fresh and all(_stamp(path) == stamp for path, stamp in head["watched"].items()) else []


def passes(event: str, stdin: bytes) -> bool:
    try:
        payload = json.loads(stdin)
        is_for_claude_code = not any(word.startswith("--client") for word in sys.argv)
        return (is_for_claude_code and is_not_claude_codes(payload)) or ToolFilter(payload).passes(event)
    except Exception:  # The whole hook then tells what is wrong.
        return False


def remove_old_filters() -> None:
    from contextlib import suppress

    with suppress(OSError):
        for file in os.scandir(_FOLDER) if is_private() else ():
            if time.time() - file.stat().st_mtime > _KEEP_SECONDS:
                os.unlink(file)


def _stamp(path: str) -> list[int]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_mtime_ns, status.st_size]
