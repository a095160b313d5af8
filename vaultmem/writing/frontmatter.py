"""Setting one property by splicing the text.

A YAML dump would rewrite the other lines. Even ruamel.yaml's round trip moves list items, and breaks `{{date}}`.
"""

import json
import re
from collections.abc import Mapping, Sequence

import yaml

from vaultmem.base.errors import Refused
from vaultmem.base.names import nfc
from vaultmem.notes.note import Note
from vaultmem.notes.properties import find_frontmatter
from vaultmem.notes.text import Splice

Scalar = str | int | float | bool | None
Value = Scalar | Sequence[Scalar]

_PLAIN = re.compile(r"[^\W\d_][\w .,/()+-]*(?<! )|\d{4}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d)?)?")
_KEYWORDS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})


def as_yaml(value: Value) -> str:
    """A value as one line of YAML, quoted wherever any reader could take a text for something else."""
    if isinstance(value, str):
        if _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS and "," not in value and _is_valid_date(value):
            return value
        return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", _escaped, json.dumps(value, ensure_ascii=False))
    return f"[{', '.join(map(as_yaml, value))}]" if isinstance(value, Sequence) else json.dumps(value)


def _escaped(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"


def _is_valid_date(text: str) -> bool:
    """False for a text that looks like a date and is none. Most YAML readers raise on a bare 2026-13-45."""
    try:
        return not text[0].isdigit() or bool(yaml.safe_load(text))
    except ValueError:
        return False


def frontmatter(properties: Mapping[str, Value]) -> str:
    """The frontmatter of a new note. Properties that are None are left out."""
    lines = (f"{as_yaml(name)}: {as_yaml(value)}\n" for name, value in properties.items() if value is not None)
    return f"---\n{''.join(lines)}---\n"


def with_property(note: Note, name: str, value: Value) -> bytes:
    """A note's bytes with one property set. Raises Refused rather than change the meaning of any other property."""
    if note.broken:
        raise Refused(f"{note.warning}", "Until then, use `vaultmem note edit`.")
    if name not in note.properties:  # Keep the note's own spelling of the name.
        name = next((known for known in note.properties if known.lower() == name.lower()), name)
    try:
        data = note.source.spliced(_splice(note, name, as_yaml(value))).encode()
    except yaml.YAMLError:
        raise Refused(
            f"the frontmatter of {note.path} is too unusual to set {name}.", "Use `vaultmem note edit`."
        ) from None
    after = Note(note.path, data)
    others_are_unchanged = {**after.properties, name: None} == {**note.properties, name: None}
    if name not in after.properties or not others_are_unchanged:
        raise Refused(
            f"{name} cannot be set in {note.path} without changing other properties.", "Use `vaultmem note edit`."
        )
    return data


def _splice(note: Note, name: str, value: str) -> Splice:
    """The edit that sets a property: it replaces the old value, adds a line, or adds the frontmatter itself."""
    line = f"{as_yaml(name)}: {value}"
    if not note.body_start or not (found := find_frontmatter(note.text)):
        return 0, 0, f"---\n{line}\n---\n"
    top, block = len(found.opening), found.yaml
    if span := _value_spans(block).get(name):
        return top + span[0], top + span[1], f" {value}"
    if block.lstrip().startswith("{"):
        at = top + len(block[: block.rindex("}")].rstrip())
        return at, at, f"{', ' if note.properties else ''}{json.dumps(name)}: {value}"
    indent = re.search(r"^( *)[^\s#]", block, re.MULTILINE)
    return top + len(block), top + len(block), f"{indent[1] if indent else ''}{line}\n"


def _value_spans(block: str) -> dict[str, tuple[int, int]]:
    """Where each property's value stands in the frontmatter.

    From after each top-level colon to the value's last character, so that a comment behind it stays.
    """
    spans: dict[str, tuple[int, int]] = {}
    depth, name, start, end = 0, None, 0, 0
    # This parser, whose offsets count characters, stumbles over tabs that the one for reading accepts.
    for event in yaml.parse(block.replace("\t", " "), Loader=yaml.BaseLoader):
        if depth == 1 and name is None and isinstance(event, yaml.ScalarEvent) and event.end_mark:
            name = nfc(event.value)
            start = end = block.find(":", event.end_mark.index) + 1
            continue
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if name is not None and event.start_mark and event.end_mark:
            if event.end_mark.index > event.start_mark.index:
                end = len(block[: event.end_mark.index].rstrip())
            if depth == 1:
                spans[name], name = (start, end), None
    return spans
