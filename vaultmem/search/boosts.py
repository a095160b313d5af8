"""What moves a passage up whatever the lists say: an exact name, a rare identifier, or the period that is named."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, timedelta

from vaultmem.base.dates import NamedPeriod
from vaultmem.base.names import fold
from vaultmem.index.catalog import NOTE_SHIFT
from vaultmem.index.generation import Generation
from vaultmem.index.labels import Selection, day_number, label
from vaultmem.index.terms import phrase_terms
from vaultmem.notes.note import stem_of
from vaultmem.search.query import Query

# Bonuses to a passage's score. Each step is above any fused score, which stays below 0.5.
_IN_LONGER_IDENTIFIER = 0.5
_IDENTIFIER = 1.0
_ALIAS = 10.0
_NAME = 11.0
NAME_BONUS = _ALIAS
"""The least that a note gets when the query is one of its names."""
_RARE_NOTES = 5  # An identifier is rare if at most this many notes hold it.
_MOST_PASSAGES = 500

_PERIOD_SHARE = 0.75
"""The share of a score that comes from the ranking around the period. Set by hand on the `dated` set."""
_UNDATED_CLOSENESS = 0.6
"""How close a passage with no date counts. It may hold at any time."""
_LEAST_MARGIN_DAYS = 7
_MOST_MARGIN_DAYS = 60
"""A note is often written near a time, and not within it. The margin on each side is as long as the period."""


def exact_bonuses(
    generation: Generation, query: Query, selection: Selection, fused: Mapping[int, float]
) -> dict[int, float]:
    bonuses: dict[int, float] = defaultdict(float)
    for identifier in query.identifiers:
        holders = _holders(generation, identifier, selection)
        if len({id >> NOTE_SHIFT for id in holders}) <= _RARE_NOTES or identifier == fold(query.text):
            for id, bonus in holders.items():
                bonuses[id] += bonus
    for id, bonus in _named(generation, query.text, selection, fused).items():
        bonuses[id] += bonus
    return dict(bonuses)


def _holders(generation: Generation, identifier: str, selection: Selection) -> dict[int, float]:
    """Its parts in a row find the candidates. The text then shows which are spelled just so."""
    parts = tuple(phrase_terms(identifier))
    ids = (
        generation.passages.ids(replace(selection, phrases=(*selection.phrases, parts)), _MOST_PASSAGES)
        if parts
        else []
    )
    if not 0 < len(ids) < _MOST_PASSAGES:
        return {}
    whole = re.compile(rf"(?<![a-z0-9])(?<![a-z0-9][-_.]){re.escape(identifier)}(?![-_.]?[a-z0-9])")
    texts = {id: fold(passage.in_context) for id, passage in generation.catalog.passages(ids).items()}
    return {
        id: _IDENTIFIER if whole.search(text) else _IN_LONGER_IDENTIFIER
        for id, text in texts.items()
        if identifier in text
    }


def _named(generation: Generation, text: str, selection: Selection, fused: Mapping[int, float]) -> dict[int, float]:
    """The best passage of each note that has the query for its name, title or alias."""
    names = {label("name", name) for name in (text, text.strip('[]"¿?').removesuffix(".md"))}
    best: dict[int, int] = {}
    for id in generation.passages.ids(selection.having(*names), _MOST_PASSAGES):
        if fused.get(id, 0.0) > fused.get(best.setdefault(id >> NOTE_SHIFT, id), 0.0):
            best[id >> NOTE_SHIFT] = id
    passages = generation.catalog.passages(best.values()) if best else {}
    return {id: _NAME if label("name", stem_of(passage.path)) in names else _ALIAS for id, passage in passages.items()}


def within_period(selection: Selection, period: NamedPeriod, *, with_margin: bool) -> Selection:
    margin = timedelta(days=_margin(period) if with_margin else 0)
    first = max(period.first, date.min + margin) - margin
    last = min(period.last, date.max - margin) + margin
    earliest, latest = selection.days or (1, day_number(date.max.isoformat()))
    days = max(day_number(first.isoformat()), earliest), min(day_number(last.isoformat()), latest)
    return replace(selection, days=days)


def with_period_boost(score: float, score_around: float, day: str | None, period: NamedPeriod) -> float:
    """A passage's score, from the one among all passages and the one among those around the period."""
    timely = score_around * period_closeness(day, period) if day else score * _UNDATED_CLOSENESS
    return (1 - _PERIOD_SHARE) * score + _PERIOD_SHARE * timely


def period_closeness(day: str | None, period: NamedPeriod) -> float:
    """1 within the period, falling to 0 at the end of the margin."""
    if not day:
        return 0.0
    dated = date.fromisoformat(day)
    distance = max((period.first - dated).days, (dated - period.last).days, 0)
    return max(1 - distance / (_margin(period) + 1), 0.0)


def _margin(period: NamedPeriod) -> int:
    return min(max((period.last - period.first).days, _LEAST_MARGIN_DAYS), _MOST_MARGIN_DAYS)
