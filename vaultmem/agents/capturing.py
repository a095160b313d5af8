"""What the hooks write: each turn of a connected repository."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.base.errors import UnreadableNote
from vaultmem.vault.clients import EXCLUDED, NO_CONVERSATION
from vaultmem.watcher.control import spawn

if TYPE_CHECKING:
    from collections.abc import Callable

    from vaultmem import CaptureReport, Vault
    from vaultmem.vault.clients import Client, Event

_TRAILING_SECONDS = 1.0
_TAIL_BYTES = 1_000_000


def capture_turns(vault: Vault, client: Client, event: Event, folder: str) -> None:
    """Store a transcript's new turns as extracts.

    A chat model takes long, so summaries follow from a process of their own.
    """
    was_read = capture_with(lambda: vault.capture_session(event.transcript, folder), client, event)
    if was_read and vault.machine_settings.chat.is_set:
        spawn(vault.path, vault.operator, "capture", "--summaries")


def capture_with(capture: Callable[[], CaptureReport], client: Client, event: Event) -> bool:
    """Run a capture once the transcript is complete, and raise if it could not be read. False if there is none."""
    transcript = event.transcript
    if not transcript or client.transcripts.changed_at(Path(transcript)) is None:
        return False
    _await_message(Path(transcript), event.last_message)
    for skipped in capture().skipped:
        if skipped.reason not in (EXCLUDED, NO_CONVERSATION):
            raise UnreadableNote(f"{skipped.path}: {skipped.reason}")
    return True


def _await_message(transcript: Path, message: str) -> None:
    """Wait briefly until a transcript holds the last message. If it never does, the next event catches up."""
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
