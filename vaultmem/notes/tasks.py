"""Who has a task and when it is due, for a note and for a `- [ ]` line."""

import re
from typing import NamedTuple

from vaultmem.base.dates import date_in
from vaultmem.notes.note import Note

OWNER_PROPERTIES = ("owner", "assignee", "assigned", "assigned_to", "responsable")
DUE_PROPERTIES = ("due", "due_date", "due-date", "deadline", "vence")

_OPEN_BOX = re.compile(r"^[ \t>]*+(?:[-*+]|\d+[.)]) \[[ /]\] +(?=\S)", re.MULTILINE)
_FIELD = re.compile(r"[\[(](\w[\w -]{0,40}):: *((?:\[\[[^\[\]]*\]\]|[^\[\]()])*)[\])]")  # Dataview's.
_DUE = re.compile(rf"(?i)(?:📅|🗓|@\{{|\b(?:{'|'.join(DUE_PROPERTIES)})\b:{{0,2}})\W{{0,4}}(\d[\d./-]{{7,9}})")
_MENTION = re.compile(r"(?<![\w.])@(\w[\w.-]*\w|\w)(?![\w/])")
_MAX_LINE_CHARS = 500


class Checkbox(NamedTuple):
    """A line that is not ticked."""

    line: int
    text: str
    properties: dict[str, list[str]]
    """Its own, and those that it takes from its note."""


def owners_of(note: Note) -> list[str]:
    return note.values(*OWNER_PROPERTIES)


def due_of(note: Note) -> str | None:
    return next(filter(None, map(date_in, note.values(*DUE_PROPERTIES))), None)


def open_checkboxes(note: Note) -> list[Checkbox]:
    """`note` is without its comments."""
    if "[ ]" not in note.text and "[/]" not in note.text:
        return []
    inherited = {"status": ["open"], "owner": owners_of(note), "due": list(filter(None, [due_of(note)]))}
    inherited |= {name: note.values(name) for name in ("project", "client")}
    boxes, line, done = [], 1, 0
    for found in _OPEN_BOX.finditer(note.markdown.prose, note.body_start):
        line, done = line + note.text.count("\n", done, found.start()), found.start()
        text = note.text[found.end() : found.end() + _MAX_LINE_CHARS].partition("\n")[0].strip()
        properties = inherited | _own_properties(text) | {"tags": [*note.listed_tags, *_tags_in(text)]}
        boxes.append(Checkbox(line, text, {name: values for name, values in properties.items() if values}))
    return boxes


def _own_properties(text: str) -> dict[str, list[str]]:
    own = {name.strip().lower(): [value.strip()] for name, value in _FIELD.findall(text)}
    if owners := [value for name in OWNER_PROPERTIES for value in own.get(name, [])] or _MENTION.findall(text):
        own["owner"] = owners
    if (found := _DUE.search(text)) and (day := date_in(found[1])):
        own["due"] = [day]
    return own


def _tags_in(text: str) -> list[str]:
    from vaultmem.notes.markdown import Markdown

    return Markdown(text).tags if "#" in text else []
