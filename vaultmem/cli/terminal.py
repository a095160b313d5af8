"""What a person sees: colour, links, tables and progress. Pipes get plain text."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

# ANSI styles.
BOLD = "1"
DIM = "2"
MARK = "1;33"
PATH = "36"
_CONTROLS = dict.fromkeys([*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0)], "\ufffd")
_QUIET_SECONDS = 1.0
_LINE_SECONDS = 10.0


def is_styled() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def user_agrees(question: str) -> bool:
    """No, where there is no terminal to ask in."""
    try:
        return can_ask() and input(f"{question} [y/N] ").strip().lower().startswith("y")
    except EOFError:
        return False


def user_answers(question: str) -> str:
    """With the end of input, the user has given up."""
    try:
        return input(question).strip()
    except EOFError:
        raise KeyboardInterrupt from None


def printable(text: str) -> str:
    """The text with its control characters replaced, so that a note cannot steer the terminal."""
    return text.translate(_CONTROLS)


def styled(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if text and is_styled() else text


def linked(text: str, url: str) -> str:
    return f"\x1b]8;;{url}\x1b\\{text}\x1b]8;;\x1b\\" if is_styled() else text


def table(rows: Iterable[Iterable[object]]) -> str:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 50) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


class ProgressBar:
    """Shows the progress of long work on stderr. A log gets a line now and then in place of a bar."""

    def __init__(self) -> None:
        self._task = ""
        self._next = 0.0
        self._bar: Any = None

    def __call__(self, task: str, done: int, total: int) -> None:
        now = time.monotonic()
        if task != self._task:
            self._close()
            self._task, self._next = task, now + (_QUIET_SECONDS if total else 0)
        if self._bar is not None:
            self._bar.total = total
            self._bar.update(done - self._bar.n)
        elif now >= self._next and total and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(desc=task, initial=done, total=total, leave=False, unit="")
        elif now >= self._next:
            with suppress(OSError):  # A closed pipe must not end the work.
                print(f"{task}: {done:,} of {total:,}" if total else task, file=sys.stderr)
            self._next = now + _LINE_SECONDS
        if total and done >= total:
            self._close()

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._task, self._bar = "", None
