"""One thing that happened, and the question that a timeline answers."""

from datetime import datetime
from typing import NamedTuple

from vaultmem.base.names import fold
from vaultmem.base.wiki_results import Event
from vaultmem.wiki.subject import Subject

TEXT_CHARS = 240


Timed = tuple[float, Event]


class ActivityRequest(NamedTuple):
    start: float
    end: float
    subject: Subject | None
    by: str | None
    limit: int

    def is_by(self, operator: str | None) -> bool:
        """`ana` also finds `ana-laptop` and `Ana Ruiz`."""
        name, wanted = (" ".join(fold(text or "").replace("-", " ").split()) for text in (operator, self.by))
        return f"{name} ".startswith(f"{wanted} ") or not self.by


def to_second(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")
