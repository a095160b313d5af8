"""Merging a text line by line and its frontmatter property by property, and finding plain git's conflict markers."""

import codecs
import re
from difflib import SequenceMatcher
from typing import NamedTuple

from vaultmem.base.errors import UnreadableNote
from vaultmem.notes.markdown import Markdown
from vaultmem.notes.properties import BrokenFrontmatter, find_frontmatter, load_properties
from vaultmem.notes.text import Source
from vaultmem.sync.objects import Objects

_MAX_DIFF_LINES = 3000  # difflib is quadratic.
_CONFLICT_MARKERS = (re.compile(rb"<{7}(?: |$)"), re.compile(rb"={7}$"), re.compile(rb">{7}(?: |$)"))

_PROPERTY_NAME = re.compile(rb"""(?:"([^"]*)"|'([^']*)'|([^\s#-].*?))[ \t]*:(?:\s|\Z)""")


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
        if max(len(before), len(after)) > _MAX_DIFF_LINES:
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
        if _CONFLICT_MARKERS[expected].match(line) and (expected or not markdown.is_in_fenced_code(offset)):
            markers.append(number)
        offset += len(line) + 1
    in_whole_sets = len(markers) - len(markers) % 3
    return markers[:in_whole_sets:3]


def count_conflicts(data: bytes) -> int:
    return len(conflict_lines(data))


class _Parts(NamedTuple):
    """A note's bytes, cut up. Joined in order they are the note."""

    opening: bytes
    properties: dict[bytes, bytes]
    """By name, the lines of each property. Comments above the first have the empty name."""
    closing: bytes
    body: bytes


def merge_note(objects: Objects, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Merge two edits of a note. None for a conflict. By line, two properties added at one place would clash."""
    old, our, their = _parts(base), _parts(ours), _parts(theirs)
    if not (old and our and their and our.opening and their.opening):
        return merge_lines(objects, base, ours, theirs)
    if old.properties in (our.properties, their.properties):
        return merge_lines(objects, base, ours, theirs)
    pieces = []
    for name in _merged_order(list(our.properties), list(their.properties)):
        versions = (parts.properties.get(name, b"") for parts in (old, our, their))
        pieces.append(_merge_property(objects, *versions))
    body = _merge_piece(objects, old.body, our.body, their.body)
    if body is None or None in pieces:
        return None
    frontmatter = b"".join(filter(None, pieces))
    if not _is_valid_yaml(frontmatter):
        return None
    closing = max(their.closing, our.closing, key=len)  # One may end the file, with no line break.
    return their.opening + frontmatter + closing + body


def _merge_property(objects: Objects, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    was_removed_and_edited = base not in (ours, theirs) and bool(ours) != bool(theirs)
    return None if was_removed_and_edited else _merge_piece(objects, base, ours, theirs)


def _merge_piece(objects: Objects, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    if ours == base:
        return theirs
    if theirs in (base, ours):
        return ours
    return merge_lines(objects, base, ours, theirs)


def _merged_order(ours: list[bytes], theirs: list[bytes]) -> list[bytes]:
    """Their names, with each that only we have after the name that it follows here."""
    order, at = list(theirs), 0
    for name in ours:
        if name not in order:
            order.insert(at, name)
        at = order.index(name) + 1
    return order


def _parts(data: bytes) -> _Parts | None:
    """None if the frontmatter is not a plain list of distinct properties."""
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    if not (found := find_frontmatter(data[len(bom) :].decode("latin-1"))):  # One character for each byte.
        return _Parts(b"", {}, b"", data)
    opening, block, closing = (part.encode("latin-1") for part in found)
    if not _is_valid_yaml(block):
        return None
    properties: dict[bytes, bytes] = {}
    name = b""
    for line in block.splitlines(keepends=True):
        if named := _PROPERTY_NAME.match(line):
            name = named[1] or named[2] or named[3] or b""
            if name in properties:
                return None
        properties[name] = properties.get(name, b"") + line
    return _Parts(bom + opening, properties, closing, data[len(bom) + found.end :])


def _is_valid_yaml(frontmatter: bytes) -> bool:
    try:
        return load_properties(Source.of(frontmatter).text) is not None
    except (BrokenFrontmatter, UnreadableNote):
        return False
