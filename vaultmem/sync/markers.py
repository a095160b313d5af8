"""Telling git's conflict markers from text that only shows them."""

import re

_FENCE = re.compile(rb" {0,3}(`{3,}(?=[^`]*$)|~{3,})(.*)")
_MARKERS = (re.compile(rb"<{7}(?: |$)"), re.compile(rb"={7}$"), re.compile(rb">{7}(?: |$)"))


def conflict_lines(data: bytes) -> list[int]:
    """The first line of each whole set of markers at the left margin, outside code fences."""
    if b"<<<<<<<" not in data or b"\0" in data:
        return []
    markers: list[int] = []
    fence = b""
    for number, line in enumerate(data.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        if not fence and _MARKERS[len(markers) % 3].match(line):
            markers.append(number)
        elif len(markers) % 3 == 0 and (found := _FENCE.match(line)):
            if not fence:
                fence = found[1]
            elif found[1].startswith(fence) and not found[2].strip():
                fence = b""
    return markers[: len(markers) // 3 * 3 : 3]


def count_conflicts(data: bytes) -> int:
    return len(conflict_lines(data))
