"""Giving up on a call that takes too long."""

import threading
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def run_with_timeout(seconds: float | None, work: Callable[[], Result]) -> Result:
    """Call `work` on a thread. Raises TimeoutError, and leaves that thread running: all our work is safe to kill."""
    results: list[Result] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if errors:
        raise errors[0]
    if not results:
        raise TimeoutError(f"it took more than {seconds or 0:g} s")
    return results[0]
