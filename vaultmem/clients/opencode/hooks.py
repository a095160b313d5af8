"""The events that plugin.js sends, and the plain text that it takes back."""

from __future__ import annotations

from pathlib import Path

from vaultmem.clients.events import Event, text_in
from vaultmem.clients.opencode.places import databases

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def read(payload: dict[str, Any]) -> Event:
    session = text_in(payload, "session_id")
    return Event(
        session=session,
        transcript=str(_database_of(session) / session) if session else "",
        folder=text_in(payload, "cwd"),
        prompt=text_in(payload, "prompt"),
        last_message="",
        follows_compaction=payload.get("source") == "compact",
        previous_prompt=text_in(payload, "previous_prompt"),
    )


def reply(event: str, text: str) -> str:
    return text


def project_folder(current: str) -> str:
    return current


def _database_of(session: str) -> Path:
    first, *others = databases()
    if not others:
        return first
    from vaultmem.clients.opencode.history import of_session

    return next((path.parent for path in of_session(session)), first)
