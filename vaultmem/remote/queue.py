"""Writes that a hook has accepted and the vault has not yet. Each is safe to repeat."""

import json
import os
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vaultmem.base.errors import Busy, ServerUnavailable, StorageFailed, VaultError
from vaultmem.base.files import make_private, replace_file
from vaultmem.base.locks import locked
from vaultmem.base.places import private_dir, vault_id
from vaultmem.remote.server import UnknownToken

Send = Callable[[str, dict[str, Any]], Any]
"""Carries out an operation, given its name and its arguments."""

_LOCK_SECONDS = 10.0


class WriteQueue:
    """A file for each write. They are beside the settings, since the cache may be deleted."""

    def __init__(self, place: Path) -> None:
        self.folder = private_dir() / f"{vault_id(place)}.waiting"

    def waiting(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.folder.glob("*.json"))

    def add(self, operation: str, arguments: dict[str, Any]) -> None:
        make_private(private_dir())
        name = f"{time.time_ns():020}-{os.urandom(4).hex()}.json"
        replace_file(self.folder / name, json.dumps([operation, arguments]).encode(), mode=0o600)

    def deliver(self, send: Send) -> list[Any]:
        """Send all in order, and give the results. What fails stays, and its error is raised.

        A write that is refused for its own sake does not hold up the others.
        """
        if not self.waiting():
            return []
        results, refusals = [], []
        with locked(self.folder, _LOCK_SECONDS):
            files = deque(self.waiting())
            while files:
                file = files.popleft()
                try:
                    results.append(send(*_read(file)))
                except (ServerUnavailable, UnknownToken, Busy, StorageFailed):
                    raise
                except VaultError as error:
                    if halves := _split(file):
                        files.extendleft(reversed(halves))
                        continue
                    refusals.append(type(error)(f"{error} That write waits in {file}: delete the file to give it up."))
                else:
                    file.unlink()
        if refusals:
            raise refusals[0]
        return results


def _split(file: Path) -> list[Path]:
    """Put two files in the place of a batch of turns, so that one turn cannot keep the others back."""
    try:
        operation, arguments = _read(file)
    except VaultError:
        return []
    turns = arguments.get("turns", [])
    if len(turns) < 2:
        return []
    middle = len(turns) // 2
    halves = {file.with_stem(f"{file.stem}a"): turns[:middle], file.with_stem(f"{file.stem}b"): turns[middle:]}
    for half, its_turns in halves.items():
        replace_file(half, json.dumps([operation, arguments | {"turns": its_turns}]).encode(), mode=0o600)
    file.unlink()
    return list(halves)


def _read(file: Path) -> tuple[str, dict[str, Any]]:
    try:
        operation, arguments = json.loads(file.read_bytes())
    except (ValueError, TypeError):
        raise VaultError("a waiting write is damaged.") from None
    return operation, arguments
