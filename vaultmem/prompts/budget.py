"""Fitting texts into a budget of characters: one list, or several of which none may crowd out another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TypeVar

from vaultmem.base.wording import shortened

Item = TypeVar("Item")


@dataclass
class Section:
    """A list under a heading."""

    name: str
    title: str
    more: str
    """How to get what does not fit."""
    items: list[str] = field(default_factory=list)
    """The most important first."""
    weight: int = 1
    shortest: int = 120
    """Rather than cut its items shorter than this, it leaves some out."""

    @property
    def demand(self) -> int:
        return len(self.title) + 5 + sum(len(item) + 3 for item in self.items) if self.items else 0


def round_robin(lists: Iterable[Sequence[Item]]) -> list[Item]:
    """The first of each list, then the second of each, and so on."""
    return [item for turn in zip_longest(*lists) for item in turn if item is not None]


def fair_shares(demands: Sequence[int], weights: Sequence[int], room: int) -> list[int]:
    """Share out the room by weight. What one does not need goes to the others."""
    shares, weight_left = [0] * len(demands), sum(weights)
    for at in sorted(range(len(demands)), key=lambda at: demands[at] / weights[at]):
        shares[at] = min(demands[at], room * weights[at] // weight_left)
        room, weight_left = room - shares[at], weight_left - weights[at]
    return shares


def pack(
    items: Sequence[str],
    room: int,
    *,
    shortest: int | None = None,
    margin: int = 1,
    headings: Sequence[str] = (),
    gapless: bool = False,
) -> dict[int, str]:
    """The items that fit, by their place in the list. Earlier ones are chosen first.

    With `shortest`, long items are cut to share the room, but to no less than that. Each item costs `margin`
    characters more than its length. `headings` has one for each item, and each costs its length once.
    With `gapless`, the first item that does not fit ends the list.
    """
    chosen: list[int] = []
    paid: set[str] = set()
    spare = room
    for at, item in enumerate(items):
        heading = headings[at] if headings and headings[at] not in paid else ""
        least = len(item) if shortest is None else min(len(item), shortest)
        if least + margin + len(heading) <= spare:
            chosen.append(at)
            paid.add(heading)
            spare -= least + margin + len(heading)
        elif gapless:
            break
    for_text = room - margin * len(chosen) - sum(map(len, paid))
    lengths = fair_shares([len(items[at]) for at in chosen], [1] * len(chosen), for_text)
    return {at: shortened(items[at], length) for at, length in zip(chosen, lengths, strict=True)}


def fit(sections: Sequence[Section], room: int) -> tuple[str, dict[str, int]]:
    """The sections as Markdown lists, and how many items of each were left out or cut short."""
    sections = [section for section in sections if section.items]
    if sum(section.demand for section in sections) > room:
        room -= len(_left_out_line(sections, {section.name: len(section.items) for section in sections}))
    texts, left_out = {}, {}
    waiting = sorted(sections, key=lambda section: (section.demand / section.weight, section.weight))
    while waiting:  # What one leaves unused, since items are not cut to any length, goes to the next.
        share = fair_shares([s.demand for s in waiting], [s.weight for s in waiting], max(room, 0))[0]
        section = waiting.pop(0)
        heading = f"\n## {section.title}\n"
        shown = pack(section.items, share - len(heading), shortest=section.shortest, margin=len("- \n"))
        texts[section.name] = heading + "".join(f"- {item}\n" for item in shown.values()) if shown else ""
        room -= len(texts[section.name])
        whole = sum(item == section.items[at] for at, item in shown.items())
        if whole < len(section.items):
            left_out[section.name] = len(section.items) - whole
    return "".join(texts[section.name] for section in sections) + _left_out_line(sections, left_out), left_out


def _left_out_line(sections: Sequence[Section], left_out: dict[str, int]) -> str:
    counts = [f"{left_out[s.name]} {s.name.replace('_', ' ')} ({s.more})" for s in sections if s.name in left_out]
    return f"\nLeft out or cut short: {', '.join(counts)}.\n" if counts else ""
