"""Servers that were down a moment ago. Each hook is a new process, so they are remembered in the cache."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.places import cache_dir

REMEMBERED_SECONDS = 60  # For this long after a failure, a server is not tried again.

_ignored = ContextVar("ignoring_outages", default=False)


@contextmanager
def ignoring_outages() -> Iterator[None]:
    """Forget every outage, and within the block try each server even if another process finds it down."""
    for file in _folder().glob("*"):
        with suppress(OSError):
            file.unlink()
    token = _ignored.set(True)
    try:
        yield
    finally:
        _ignored.reset(token)


def are_outages_ignored() -> bool:
    return _ignored.get()


class Outage:
    """Whether one server is down. `names` tell it from others, and are stored only as a hash."""

    def __init__(self, *names: str) -> None:
        self._file = _folder() / hashlib.sha256(ascii(names).encode()).hexdigest()[:20]

    def remember(self, why: str) -> None:
        with suppress(OSError):
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file.write_text(why, encoding="utf-8", errors="replace")

    def recent(self) -> str:
        """Why the server is down, or nothing if it should be tried."""
        with suppress(OSError, ValueError):
            if abs(time.time() - self._file.stat().st_mtime) < REMEMBERED_SECONDS and not are_outages_ignored():
                return self._file.read_text(encoding="utf-8")
        return ""

    def check(self) -> None:
        """Raise ModelUnavailable if the server was down a moment ago."""
        if why := self.recent():
            raise ModelUnavailable(f"{why} It is tried again within a minute, or at once by `vaultmem index`.")


def _folder() -> Path:
    return cache_dir() / "outages"
