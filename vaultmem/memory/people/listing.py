"""Whom a vault remembers."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from vaultmem.base import kinds
from vaultmem.base.names import file_name
from vaultmem.memory.people.messages import day_of
from vaultmem.notes.reader import Reader
from vaultmem.writing.workspace import Workspace


@dataclass(frozen=True)
class PersonSummary:
    person: str
    last_message: str | None
    """The day of their newest message."""
    path: str = ""
    """Their folder."""


@dataclass(frozen=True)
class PersonList:
    people: tuple[PersonSummary, ...]


def list_people(workspace: Workspace) -> PersonList:
    """Everyone within the scopes of whom more is kept than a tombstone."""
    people = []
    for folder, paths in _notes_by_person(workspace).items():
        days = [
            day_of(path) or _changed_on(workspace, path)
            for path in paths
            if workspace.layout.kind_of(path) == kinds.MESSAGE
        ]
        people.append(PersonSummary(_id_of(workspace, folder, paths), max(days, default=None), folder))
    return PersonList(tuple(sorted(people, key=lambda summary: summary.person)))


def _changed_on(workspace: Workspace, path: str) -> str:
    """For a file of messages that someone has named with no date."""
    changed = datetime.fromtimestamp((workspace.tree.root / path).lstat().st_mtime, UTC)
    return f"{workspace.clock.local(changed):%Y-%m-%d}"


def _notes_by_person(workspace: Workspace) -> dict[str, list[str]]:
    layout, notes = workspace.layout, defaultdict(list)
    for path in workspace.tree.notes([layout.folders.people]):
        if (folder := layout.owner_of(path)) and layout.kind_of(path) not in (
            kinds.TOMBSTONE,
            kinds.DISTILLED,
            kinds.MERGE,
        ):
            notes[folder].append(path)
    return notes


def _id_of(workspace: Workspace, folder: str, paths: list[str]) -> str:
    """An id that is not its folder's name stands in the frontmatter."""
    name = folder.rpartition("/")[2]
    if file_name(name) == name:
        return name
    named = (note.properties.get("person") for note in Reader(workspace.tree).each(paths))
    return next((id for id in named if isinstance(id, str) and folder in workspace.tree.possible_folders_of(id)), name)
