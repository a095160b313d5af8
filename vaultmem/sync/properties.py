"""Merging a note's frontmatter property by property. By line, two that were added at one place would clash."""

import codecs
import re
from typing import NamedTuple

from vaultmem.base.errors import UnreadableNote
from vaultmem.notes.properties import BrokenFrontmatter, find_frontmatter, load_properties
from vaultmem.notes.text import Source
from vaultmem.sync.lines import merge_lines
from vaultmem.sync.objects import Objects

_NAME = re.compile(rb"""(?:"([^"]*)"|'([^']*)'|([^\s#-].*?))[ \t]*:(?:\s|\Z)""")


class _Parts(NamedTuple):
    """A note's bytes, cut up. Joined in order they are the note."""

    opening: bytes
    properties: dict[bytes, bytes]
    """By name, the lines of each property. Comments above the first have the empty name."""
    closing: bytes
    body: bytes


def merge_note(objects: Objects, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Merge two edits of a note. None for a conflict."""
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
    if not _is_valid(frontmatter):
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
    if not _is_valid(block):
        return None
    properties: dict[bytes, bytes] = {}
    name = b""
    for line in block.splitlines(keepends=True):
        if named := _NAME.match(line):
            name = named[1] or named[2] or named[3] or b""
            if name in properties:
                return None
        properties[name] = properties.get(name, b"") + line
    return _Parts(bom + opening, properties, closing, data[len(bom) + found.end :])


def _is_valid(frontmatter: bytes) -> bool:
    try:
        return load_properties(Source.of(frontmatter).text) is not None
    except (BrokenFrontmatter, UnreadableNote):
        return False
