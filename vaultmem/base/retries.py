"""The one policy for trying a request again: wait as long as the server asks, or else twice as long each time.

The caller says which failures may pass. A retrying transport could not: some arrive in the body of an HTTP 200.
A server that stays down is remembered in the cache for a minute, since each hook is a new process.
"""

import hashlib
import math
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import TypeVar

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.places import cache_dir

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 30.0

Result = TypeVar("Result")
REMEMBERED_SECONDS = 60  # For this long after a failure, a server is not tried again.
_ignored = ContextVar("ignoring_outages", default=False)


class TryAgain(Exception):
    """What an attempt raises for a failure that may pass."""

    def __init__(self, error: Exception, pause: float | None = None) -> None:
        self.error = error
        """It is raised if no attempt is left."""
        self.pause = pause
        """The seconds that the server asks for."""


def with_retries(attempt: Callable[[int], Result], attempts: int, seconds: float = math.inf) -> Result:
    """Call `attempt` with 1, 2 and so on until it returns. No attempt starts later than `seconds` from now."""
    deadline = time.monotonic() + seconds
    number = 0
    while True:
        number += 1
        try:
            return attempt(number)
        except TryAgain as failure:
            pause = _growing_pause(number) if failure.pause is None else failure.pause
            if number >= attempts or time.monotonic() + pause > deadline:
                raise failure.error from None
        time.sleep(pause)


def _growing_pause(attempt: int) -> float:
    """It is spread out, so that clients which failed together do not come back together."""
    doubled = FIRST_PAUSE_SECONDS * 2.0 ** min(attempt - 1, 20)
    return min(doubled, LONGEST_PAUSE_SECONDS) * random.uniform(0.75, 1)


def requested_pause(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks for: as milliseconds, as seconds or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(mktime_tz(date) - time.time(), 0.0)
    return None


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
            raise ModelUnavailable(why, "It is tried again within a minute, or at once by `vaultmem index`.")


def _folder() -> Path:
    return cache_dir() / "outages"
