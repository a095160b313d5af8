"""What the hooks write: each turn, and at the end a log line and the client's own memories."""

import json
import time
from pathlib import Path

from vaultmem.base.errors import UnreadableNote
from vaultmem.memory.client_places import memory_folders_of
from vaultmem.memory.projects import EXCLUDED, is_excluded
from vaultmem.memory.sessions.capture import NO_CONVERSATION
from vaultmem.vault import Vault
from vaultmem.watcher.control import spawn

_TRAILING_SECONDS = 1.0
_TAIL_BYTES = 1_000_000


def capture_turns(vault: Vault, transcript: str, last_message: str = "") -> None:
    """Extracts are stored at once. A chat model takes long, so summaries follow from a process of their own."""
    if not transcript or not Path(transcript).exists():
        return
    _await_message(Path(transcript), last_message)
    report = vault.capture([transcript], summarise=False)
    for skipped in report.skipped:
        if skipped.reason not in (EXCLUDED, NO_CONVERSATION):
            raise UnreadableNote(f"{skipped.path}: {skipped.reason}")
    if vault.store.parts.chat:
        spawn(vault.path, vault.operator, "capture", "--", transcript)


def _await_message(transcript: Path, message: str) -> None:
    """The transcript can trail the conversation. If it still does after this, the next event catches up."""
    ending = message.strip().rpartition("\n")[2][-40:]
    forms = [json.dumps(ending, ensure_ascii=only_ascii)[1:-1].encode(errors="replace") for only_ascii in (False, True)]
    deadline = time.monotonic() + _TRAILING_SECONDS
    while ending and time.monotonic() < deadline:
        with transcript.open("rb") as file:
            file.seek(max(transcript.stat().st_size - _TAIL_BYTES, 0))
            tail = file.read()
        if any(form in tail for form in forms):
            return
        time.sleep(0.05)


def end_session(vault: Vault, transcript: str, session: str, folder: str) -> None:
    if is_excluded(folder, vault.project, vault.desk().excluded):
        return
    capture_turns(vault, transcript)
    turns = vault.sessions.turns_of(session)
    # The event fires again after each resume. That is only news if there were more turns.
    vault.log.add(
        f"Ended a coding session of {turns} turn{'' if turns == 1 else 's'}.", request_id=f"{session} {turns}"
    )
    for memories in memory_folders_of(transcript, folder):
        vault.view(vault.operator).lessons.import_(memories)
