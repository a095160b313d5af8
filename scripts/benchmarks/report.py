"""Figures, their targets, and the table that shows them."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """One measurement. `at_least` and `at_most` must be reached; an `aim` never fails a run."""

    name: str
    value: float
    template: str = "{:,.0f}"
    at_least: float | None = None
    at_most: float | None = None
    aim: float | None = None

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        too_high = self.at_most is not None and self.value > self.at_most
        return too_low or too_high


def announce(step: str) -> None:
    """Say what is running, on stderr so that stdout holds only the tables."""
    print(f"{step} ...", file=sys.stderr, flush=True)


def print_table(figures: Sequence[Figure]) -> None:
    rows = [("figure", "measured", "must reach", "result", "aim"), *map(_cells, figures)]
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    for row in zip(*columns, strict=True):
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _cells(figure: Figure) -> tuple[str, str, str, str, str]:
    show = figure.template.format
    bounds = ((">=", figure.at_least), ("<=", figure.at_most))
    target = ", ".join(f"{sign} {show(bound)}" for sign, bound in bounds if bound is not None)
    result = "MISSED" if figure.missed else "ok" if target else ""
    aim = ""
    if figure.aim is not None:
        reached = figure.value >= figure.aim if figure.at_most is None else figure.value <= figure.aim
        aim = f"{show(figure.aim)} {'reached' if reached else 'not yet'}"
    return figure.name, show(figure.value), target, result, aim
