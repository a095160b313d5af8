"""How slow work tells its caller that it is alive."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how much is done, and the total (0 when it cannot be counted)."""


def no_progress(task: str, done: int, total: int) -> None:
    """The default: work in silence."""
