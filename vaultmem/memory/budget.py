"""Fitting several lists into one budget of characters, so that none crowds out another."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Section:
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


def fair_shares(demands: Sequence[int], weights: Sequence[int], room: int) -> list[int]:
    """By weight, and what one does not need goes to the others."""
    shares, weight_left = [0] * len(demands), sum(weights)
    for at in sorted(range(len(demands)), key=lambda at: demands[at] / weights[at]):
        shares[at] = min(demands[at], room * weights[at] // weight_left)
        room, weight_left = room - shares[at], weight_left - weights[at]
    return shares


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: max(length - 1, 0)].rstrip() + "…"


def one_line(text: str) -> str:
    """What others wrote cannot open a heading of its own in a prompt."""
    return " ".join(text.split())


def fit(sections: Sequence[Section], room: int) -> tuple[str, dict[str, int]]:
    """The sections as Markdown lists, and how many items of each were left out or cut short."""
    sections = [section for section in sections if section.items]
    if sum(section.demand for section in sections) > room:
        room -= len(_account(sections, {section.name: len(section.items) for section in sections}))
    texts, left_out = {}, {}
    waiting = sorted(sections, key=lambda section: (section.demand / section.weight, section.weight))
    while waiting:  # What one leaves unused, since items are not cut to any length, goes to the next.
        share = fair_shares([s.demand for s in waiting], [s.weight for s in waiting], max(room, 0))[0]
        section = waiting.pop(0)
        shown = _fitted(section, share - len(section.title) - 5)
        texts[section.name] = f"\n## {section.title}\n" + "".join(f"- {item}\n" for item in shown) if shown else ""
        room -= len(texts[section.name])
        if missing := len(section.items) - sum(
            item == whole for item, whole in zip(shown, section.items, strict=False)
        ):
            left_out[section.name] = missing
    return "".join(texts[section.name] for section in sections) + _account(sections, left_out), left_out


def _fitted(section: Section, room: int) -> list[str]:
    kept, spent = [], 0
    for item in section.items:
        spent += min(len(item), section.shortest) + 3
        if spent > room:
            break
        kept.append(item)
    lengths = fair_shares([len(item) for item in kept], [1] * len(kept), room - 3 * len(kept))
    return [shortened(item, length) for item, length in zip(kept, lengths, strict=True)]


def _account(sections: Sequence[Section], left_out: dict[str, int]) -> str:
    counts = [f"{left_out[s.name]} {s.name.replace('_', ' ')} ({s.more})" for s in sections if s.name in left_out]
    return f"\nLeft out or cut short: {', '.join(counts)}.\n" if counts else ""
