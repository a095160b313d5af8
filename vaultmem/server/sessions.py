"""Who is signed in to the inbox. A session is a file, so it outlasts a restart, and it ends with its token."""

import secrets
import time
from contextlib import suppress
from pathlib import Path

from vaultmem.base.files import make_private, replace_file
from vaultmem.base.places import private_dir
from vaultmem.server.tokens import digest_of

SESSION_SECONDS = 12 * 3600


def open_session(token: str) -> str:
    """Gives its id. Only hashes are stored, of the id and of the token."""
    id = secrets.token_urlsafe(32)
    make_private(private_dir())
    replace_file(_file(id), digest_of(token).encode(), mode=0o600)
    for other in _file(id).parent.iterdir():
        with suppress(FileNotFoundError):
            if _has_ended(other):
                other.unlink()
    return id


def token_digest_of(id: str) -> str | None:
    with suppress(OSError, ValueError):
        return None if _has_ended(_file(id)) else _file(id).read_text()
    return None


def end_session(id: str) -> None:
    _file(id).unlink(missing_ok=True)


def _file(id: str) -> Path:
    return private_dir() / "inbox" / digest_of(id)


def _has_ended(file: Path) -> bool:
    return time.time() - file.stat().st_mtime > SESSION_SECONDS
