"""What a search may spend on getting ready. Past that it still answers, and says in which mode."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Patience:
    passages: int
    """How many missing vectors it makes, or waits for."""
    chips_away: bool
    """Whether it makes that many even when more are missing. Not where a watcher is at it."""
    downloads: bool


COMMAND = Patience(500, chips_away=True, downloads=True)
WARM = Patience(150, chips_away=False, downloads=False)
HOOK = Patience(30, chips_away=False, downloads=False)
