"""From a session's transcript to the queue of writes."""

import json
import time
from contextlib import suppress
from pathlib import Path

from vaultmem import SentTurn
from vaultmem.backends.backend import Backend
from vaultmem.backends.proxy import vault_behind
from vaultmem.backends.queue import WriteQueue
from vaultmem.base.errors import UnreadableNote, VaultError
from vaultmem.clients.capture import Capture, Destination
from vaultmem.clients.events import EXCLUDED, NO_CONVERSATION, Event
from vaultmem.clients.opt_out import is_opted_out
from vaultmem.clients.protocol import Client
from vaultmem.clients.workplace import Workplaces

_TRAILING_SECONDS = 1.0
"""How long a client may take to write its last message into the transcript."""
_TAIL_BYTES = 1_000_000


class _Queued(Destination):
    """A vault that need not be up. What is queued reaches it sooner or later."""

    def __init__(self, backend: Backend, project: str | None) -> None:
        super().__init__(backend.place, vault_behind(backend.call).intake, project)
        self._queue = WriteQueue(backend)

    def holds(self, id: str, time: str) -> bool:
        with suppress(VaultError):
            return bool(self._queue.waiting()) or super().holds(id, time)
        return True

    def send(self, turns: list[SentTurn]) -> int:
        self._queue.add("hook_turns", {"turns": list(map(vars, turns))})
        return 0


def queue_turns(
    client: Client, event: Event, folder: str, backend: Backend, workplaces: Workplaces, project: str | None
) -> None:
    """Queue the new turns once the transcript is complete. Raises UnreadableNote if it cannot be read.

    In a run that has opted out, the turns are only noted as never to be captured.
    """
    transcript = Path(event.transcript)
    if not event.transcript or client.transcripts.changed_at(transcript) is None:
        return
    _await_message(transcript, event.last_message)
    capture = Capture(_Queued(backend, project), workplaces)
    for skipped in capture.of_hook(event.transcript, folder, is_opted_out=is_opted_out()).skipped:
        if skipped.reason not in (EXCLUDED, NO_CONVERSATION):
            raise UnreadableNote(f"{skipped.path}: {skipped.reason}")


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
