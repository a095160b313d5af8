"""The events that plugin.js sends, and finding the database that holds their session."""

import os
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from vaultmem.clients.events import (
    INTERRUPT,
    REFUSAL,
    REWIND,
    Act,
    Earlier,
    Event,
    Gathering,
    Told,
    files_in_patch,
    object_in,
    objects_in,
    text_in,
)

REFUSED = ("The user rejected permission", "The user dismissed this question")
ABORTED = "MessageAbortedError"
_BUSY_MS = 5000  # How long to wait while OpenCode writes to its database.


def read(payload: dict[str, Any]) -> Event:
    session = text_in(payload, "session_id")
    return Event(
        session=session,
        transcript=str(_database_of(session) / session) if session else "",
        folder=text_in(payload, "cwd"),
        prompt=text_in(payload, "prompt"),
        last_message="",
        follows_compaction=payload.get("source") == "compact",
        earlier=lambda: _earlier(payload),
        act=_act_in(payload),
    )


def reply(event: str, text: str, payload: dict[str, Any]) -> str:
    return text


def project_folder(current: str) -> str:
    return current


def _act_in(payload: dict[str, Any]) -> Act:
    tool, given = payload.get("tool_name"), object_in(payload, "tool_input")
    if tool == "bash":
        return Act(text_in(given, "command"), folder=text_in(given, "workdir"), error=text_in(payload, "error"))
    files = list(filter(None, [text_in(given, "filePath"), *files_in_patch(text_in(given, "patchText"))]))
    return Act(read=files) if tool == "read" else Act(changed=files)


def _earlier(payload: dict[str, Any]) -> Earlier:
    gathering = Gathering("", text_in(payload, "cwd"))
    for part in reversed(objects_in(payload, "earlier")):
        error = text_in(part, "error")
        correction = REFUSAL if error.startswith(REFUSED) else INTERRUPT if error == ABORTED else ""
        gathering.add(Told(text_in(part, "user"), text_in(part, "assistant"), [text_in(part, "file")], "", correction))
    earlier = gathering.earlier()
    return earlier._replace(correction=REWIND) if payload.get("was_rewound") else earlier


def _database_of(session: str) -> Path:
    first, *others = databases()
    for database in (first, *others) if others else ():
        with suppress(OSError):
            if query(database, "SELECT 1 FROM session WHERE id = ? AND parent_id IS NULL", session):
                return database.resolve()
    return first


def databases() -> list[Path]:
    """The SQLite files that hold the sessions. A build from Nix or from source has one named after its channel."""
    folder = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "opencode"
    named = os.environ.get("OPENCODE_DB")
    return [folder / named] if named else sorted(folder.glob("opencode*.db")) or [folder / "opencode.db"]


def query(file: Path, sql: str, *values: str) -> list[Any]:
    """Raises OSError."""
    import apsw

    try:
        with closing(apsw.Connection(str(file), flags=apsw.SQLITE_OPEN_READONLY)) as connection:
            connection.set_busy_timeout(_BUSY_MS)
            return list(connection.execute(sql, values))
    except (apsw.Error, UnicodeError) as error:
        raise OSError(f"{file} cannot be read ({error}). If OpenCode's format is new, upgrade vaultmem") from error
