"""What the index keeps of a note as a whole: a profile for links and ranking, and a summary for lists."""

import json
from typing import Any, NamedTuple

from vaultmem.notes.note import Note, outcome_section_of
from vaultmem.notes.policy import Policy, projects_of, written_statuses
from vaultmem.notes.properties import as_texts
from vaultmem.notes.prose import diagram_lines, opening
from vaultmem.notes.statuses import Status, predecessors_of, successors_in_prose, successors_of
from vaultmem.notes.tasks import due_of, owners_of
from vaultmem.notes.text import without_comments

_MOST_LINKS = 200  # For each note.
_MOST_PROPERTIES = 50
_OUTCOME_CHARS = 300
_LONGEST_VALUE = 300  # Characters of one property.


class Profile(NamedTuple):
    """Links, successors and predecessors are targets as they are written."""

    path: str
    links: list[str]
    status: str
    successors: list[str]
    predecessors: list[str]
    projects: list[str]
    properties: dict[str, str]
    outcome: str
    """The first words of its section on what was decided, if it has one."""
    diagrams: list[tuple[int, int]]
    """The first and last line of each."""

    @classmethod
    def of(cls, note: Note, policy: Policy) -> "Profile":
        """`note` is without its comments."""
        status = policy.status_of(note)
        links = [link.target for link in note.markdown.links if link.target] if "[" in note.text else []
        successors = successors_of(note) or (successors_in_prose(note) if status == Status.RETIRED else [])
        predecessors = [] if status == Status.PROPOSED else predecessors_of(note)  # A proposal replaces nothing yet.
        properties = {name: _as_line(value) for name, value in list(note.properties.items())[:_MOST_PROPERTIES]}
        links = list(dict.fromkeys(links))[:_MOST_LINKS]
        outcome = opening(outcome_section_of(note), _OUTCOME_CHARS) if note.markdown.headings[1:] else ""
        about = (projects_of(note), properties, outcome, diagram_lines(note))
        return cls(note.path, links, status, successors, predecessors, *about)

    def to_json(self) -> str:
        return json.dumps(self)

    @classmethod
    def from_json(cls, text: str) -> "Profile":
        return cls(*json.loads(text))


def _as_line(value: object) -> str:
    if isinstance(value, dict):
        text = ", ".join(f"{name}: {_as_line(inner)}" for name, inner in value.items())
    else:
        text = without_comments(", ".join(as_texts(value)))
    return opening(text, _LONGEST_VALUE) if "[[" in text or len(text) > _LONGEST_VALUE else " ".join(text.split())


class Summary(NamedTuple):
    """All that a list shows of a note, so that it opens no file."""

    path: str
    title: str
    kind: str
    date: str | None
    details: str
    """As JSON, which is read only for the notes that are shown or sorted by it."""

    @classmethod
    def of(cls, note: Note, policy: Policy) -> "Summary":
        details = json.dumps([note.properties, task_properties(note)])
        return cls(note.path, note.title[:200], policy.kind_of(note).name, policy.date_of(note), details)

    def properties(self) -> tuple[dict[str, Any], dict[str, list[str]]]:
        """Its properties as they are written, and its `task_properties`."""
        written, of_task = json.loads(self.details)
        return written, of_task


def task_properties(note: Note) -> dict[str, list[str]]:
    """`status`, `owner` and `due` under these names, whatever the note calls them."""
    found = {"status": written_statuses(note), "owner": owners_of(note), "due": list(filter(None, [due_of(note)]))}
    return {name: values for name, values in found.items() if values}
