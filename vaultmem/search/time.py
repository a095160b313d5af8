"""Favouring the period that a query names. A note is often written near that time, and not within it."""

from dataclasses import replace
from datetime import date, timedelta

from vaultmem.base.dates import NamedPeriod
from vaultmem.index.labels import Selection, day_number

_WEIGHT = 0.75
"""The share of a score that comes from the ranking around the period."""
_UNDATED = 0.6
"""How close a passage with no date counts. It may hold at any time."""
_LEAST_MARGIN, _MOST_MARGIN = 7, 60
"""In days. Between these, the margin on each side is as long as the period."""


def within(selection: Selection, period: NamedPeriod, *, with_margin: bool) -> Selection:
    margin = timedelta(days=_margin(period) if with_margin else 0)
    first = max(period.first, date.min + margin) - margin
    last = min(period.last, date.max - margin) + margin
    earliest, latest = selection.days or (1, day_number(date.max.isoformat()))
    days = max(day_number(first.isoformat()), earliest), min(day_number(last.isoformat()), latest)
    return replace(selection, days=days)


def favoured(score: float, score_around: float, day: str | None, period: NamedPeriod) -> float:
    """A passage's score, from the one among all passages and the one among those around the period."""
    timely = score_around * closeness(day, period) if day else score * _UNDATED
    return (1 - _WEIGHT) * score + _WEIGHT * timely


def closeness(day: str | None, period: NamedPeriod) -> float:
    """1 within the period, falling to 0 at the end of the margin."""
    if not day:
        return 0.0
    dated = date.fromisoformat(day)
    distance = max((period.first - dated).days, (dated - period.last).days, 0)
    return max(1 - distance / (_margin(period) + 1), 0.0)


def _margin(period: NamedPeriod) -> int:
    return min(max((period.last - period.first).days, _LEAST_MARGIN), _MOST_MARGIN)
