"""The one policy for trying a request again: wait as long as the server asks, or else twice as long each time.

The caller says which failures may pass. A retrying transport could not: some arrive in the body of an HTTP 200.
"""

import math
import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import TypeVar

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 30.0

Result = TypeVar("Result")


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
