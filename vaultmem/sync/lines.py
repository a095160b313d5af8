"""Merging a text by line, and finding the conflict markers that plain git leaves in one."""

import codecs
import re
from difflib import SequenceMatcher

from vaultmem.notes.markdown import Markdown
from vaultmem.sync.objects import Objects

_MOST_LINES_TO_COMPARE = 3000  # difflib is quadratic.
_MARKERS = (re.compile(rb"<{7}(?: |$)"), re.compile(rb"={7}$"), re.compile(rb">{7}(?: |$)"))


def merge_lines(objects: Objects, base: bytes, ours: bytes, theirs: bytes, *, union: bool = False) -> bytes | None:
    """Merge two edits of a text. None for a conflict, or for binary data. With `union`, both sides' lines stay."""
    if any(b"\0" in data for data in (base, ours, theirs)):
        return None
    files = [objects.scratch_name() for _ in range(3)]
    for file, data in zip(files, (theirs, base, ours), strict=True):
        file.write_bytes(data)
    options = ["--stdout", "--union"] if union else ["--stdout"]
    done = objects.git.attempt("merge-file", *options, *map(str, files))
    return done.output if done.status == 0 else _merge_adjacent_edits(base, ours, theirs)


def _merge_adjacent_edits(base: bytes, *sides: bytes) -> bytes | None:
    """Merge edits that touch but do not overlap. None if they do overlap.

    git takes edits of neighbouring lines for a conflict. In a note they are two properties, or two list items.
    """
    before = base.splitlines(keepends=True)
    edits = set()
    for side in sides:
        after = side.splitlines(keepends=True)
        if max(len(before), len(after)) > _MOST_LINES_TO_COMPARE:
            return None
        for operation, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
            if operation != "equal":
                edits.add((start, end, b"".join(after[new_start:new_end])))
    merged, last_start, last_end = b"", -1, 0
    for start, end, text in sorted(edits):
        merged += b"".join(before[last_end:start])
        overlaps = start < last_end or start == last_start
        would_join_lines = merged and text and not merged.endswith((b"\n", b"\r"))
        if overlaps or would_join_lines:
            return None
        merged, last_start, last_end = merged + text, start, end
    return merged + b"".join(before[last_end:])


def conflict_lines(data: bytes) -> list[int]:
    """The first line of each whole set of markers at the left margin, outside code fences."""
    if b"<<<<<<<" not in data or b"\0" in data:
        return []
    lines = data.removeprefix(codecs.BOM_UTF8).splitlines()
    markdown = Markdown(b"\n".join(lines).decode("latin-1"))  # One character for each byte.
    markers: list[int] = []
    offset = 0
    for number, line in enumerate(lines, 1):
        expected = len(markers) % 3
        # A fence that opens within a conflict must not hide the rest of it.
        if _MARKERS[expected].match(line) and (expected or not markdown.is_in_fenced_code(offset)):
            markers.append(number)
        offset += len(line) + 1
    in_whole_sets = len(markers) - len(markers) % 3
    return markers[:in_whole_sets:3]


def count_conflicts(data: bytes) -> int:
    return len(conflict_lines(data))
