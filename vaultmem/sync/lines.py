"""Merging a text by line, and telling conflict markers from text that only shows them."""

import re
from difflib import SequenceMatcher

from vaultmem.sync.objects import Objects

_MOST_LINES_TO_COMPARE = 3000  # difflib is quadratic.
_FENCE = re.compile(rb" {0,3}(`{3,}(?=[^`]*$)|~{3,})(.*)")
_MARKERS = (re.compile(rb"<{7}(?: |$)"), re.compile(rb"={7}$"), re.compile(rb">{7}(?: |$)"))


def merge_lines(objects: Objects, base: bytes, ours: bytes, theirs: bytes, *, union: bool = False) -> bytes | None:
    """None for a clash, or for what is not text. With `union`, lines that clash both stay."""
    if any(b"\0" in data for data in (base, ours, theirs)):
        return None
    files = [objects.scratch_name() for _ in range(3)]
    for file, data in zip(files, (theirs, base, ours), strict=True):
        file.write_bytes(data)
    done = objects.git.attempt("merge-file", "--stdout", *(["--union"] if union else []), *map(str, files))
    return done.output if done.status == 0 else _merge_neighbours(base, ours, theirs)


def _merge_neighbours(base: bytes, *sides: bytes) -> bytes | None:
    """git takes edits of neighbouring lines for a clash. In a note they are two properties, or two list items."""
    before = base.splitlines(keepends=True)
    edits = set()
    for side in sides:
        after = side.splitlines(keepends=True)
        if max(len(before), len(after)) > _MOST_LINES_TO_COMPARE:
            return None
        steps = SequenceMatcher(None, before, after).get_opcodes()
        edits |= {(start, end, b"".join(after[a:b])) for step, start, end, a, b in steps if step != "equal"}
    merged, last_start, last_end = b"", -1, 0
    for start, end, text in sorted(edits):
        merged += b"".join(before[last_end:start])
        if start < last_end or start == last_start or (merged and text and not merged.endswith((b"\n", b"\r"))):
            return None
        merged, last_start, last_end = merged + text, start, end
    return merged + b"".join(before[last_end:])


def count_conflicts(data: bytes) -> int:
    """Whole sets of markers at the left margin, outside code fences."""
    if b"<<<<<<<" not in data or b"\0" in data:
        return 0
    markers, fence = 0, b""
    for line in data.removeprefix(b"\xef\xbb\xbf").splitlines():
        if not fence and _MARKERS[markers % 3].match(line):
            markers += 1
        elif markers % 3 == 0 and (found := _FENCE.match(line)):
            if not fence:
                fence = found[1]
            elif found[1].startswith(fence) and not found[2].strip():
                fence = b""
    return markers // 3
