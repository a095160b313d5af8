"""The requests that this machine has carried out, for the writes that leave no trace of their id in a note."""

import hashlib
import time
from pathlib import Path

from vaultmem.base.places import config_dir, vault_id

_KEPT_SECONDS = 30 * 24 * 3600


class Request:
    """An empty file, which is not in the cache: deleting that must change no result."""

    def __init__(self, root: Path, *naming: str) -> None:
        digest = hashlib.sha256(ascii(naming).encode()).hexdigest()
        self._file = config_dir() / "requests" / vault_id(root) / digest[:2] / digest[2:32]

    @property
    def is_done(self) -> bool:
        return self._file.exists()

    def mark_done(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._file.touch()
        for other in self._file.parent.iterdir():
            if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                other.unlink()
