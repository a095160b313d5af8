"""The notes and entries that the opening context draws on, with a count of what it must leave out."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from vaultmem.base import kinds
from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.kinds import Kind
from vaultmem.entries.entry import Entry
from vaultmem.entries.store import ServedEntries
from vaultmem.notes.links import Resolver
from vaultmem.notes.note import Note
from vaultmem.notes.policy import projects_of
from vaultmem.notes.statuses import Status, predecessors_of
from vaultmem.notes.triggers import COMMAND_PROPERTIES, PATH_PROPERTIES, commands_of, paths_of
from vaultmem.writing.secrets import as_served
from vaultmem.writing.workspace import Workspace

_BRIEFED_KINDS = (kinds.TASK, kinds.DECISION, kinds.PROJECT, kinds.STANDARD)
_TRIGGERS = (*PATH_PROPERTIES, *COMMAND_PROPERTIES)
# Parsing every note would take seconds, so the bytes are looked at first. A note in UTF-16 is always parsed.
_OF_INTEREST = re.compile(
    rb"(?i)\n(?:type:\W{0,9}(?:%s)|supersedes:|#+ +context|(?:%s) *:)|\A.?\0|\A[\xfe\xff]"
    % ("|".join(kind.name for kind in _BRIEFED_KINDS).encode(), "|".join(_TRIGGERS).encode())
)
_FRONTMATTER_BYTES = 4000


class Sources:
    def __init__(self, workspace: Workspace, notices: Sequence[str] = ()) -> None:
        self.workspace = workspace
        self.notices = list(notices)
        self.withheld: Counter[str] = Counter()
        self.recall_marks: dict[str, tuple[str, ...]] = {}
        """For an item that recall need not point to again, the marks that recall knows it by."""
        self.origins: dict[str, str] = {}
        """The file that each item comes from."""

    def take_in(self, other: "Sources") -> None:
        self.notices += other.notices
        self.withheld += other.withheld
        self.origins |= other.origins

    def cite(self, item: str, path: str) -> str:
        self.origins[item] = path
        return item

    @cached_property
    def paths(self) -> list[str]:
        """Those of the wiki and the lessons."""
        workspace = self.workspace
        listed = workspace.tree.without_operators().notes()
        return [path for path in listed if not workspace.policy.is_hidden(path) and not workspace.layout.owner_of(path)]

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.paths)

    def of_kind(self, kind: Kind) -> list[Note]:
        """Every note of one of the kinds that the context lists, whether or not it is served."""
        return [note for note in self._parsed if self.workspace.policy.kind_of(note) == kind]

    def with_triggers(self) -> list[Note]:
        """Every note that has `paths` or `commands`, whether or not it is served."""
        return [note for note in self._parsed if paths_of(note) or commands_of(note)]

    def served(self, notes: Iterable[Note], *, counting: bool = True) -> list[Note]:
        """Those that may enter this project's prompts, without their comments."""
        current = [note for note in notes if self.workspace.policy.serves(note) and note.path not in self._superseded]
        ours = [note for note in current if self.workspace.in_project(*projects_of(note))]
        if counting and len(ours) < len(current):
            self.withheld["other_projects"] += len(current) - len(ours)
        return [as_served(note, self.workspace.layout) for note in ours]

    def entries(self, owner: str, paths: list[str]) -> list[Entry]:
        """This project's entries in some of an operator's files, oldest first."""
        try:
            entries = ServedEntries(self.workspace, owner).in_time_order(paths)
        except UnreadableNote as error:
            self.notices.append(str(error))
            return []
        ours = [entry for entry in entries if self.workspace.in_project(entry.project)]
        if len(ours) < len(entries):
            self.withheld["other_projects"] += len(entries) - len(ours)
        return ours

    @cached_property
    def _parsed(self) -> list[Note]:
        return list(self._notes_of_interest())

    def _notes_of_interest(self) -> Iterator[Note]:
        for path in self.paths:
            with suppress(NotFound, UnreadableNote):
                data = self.workspace.tree.read(path)
                in_its_folder = self.workspace.policy.place_of(path) in _BRIEFED_KINDS
                if in_its_folder or _OF_INTEREST.search(data, 0, _FRONTMATTER_BYTES):
                    yield Note(path, data)

    @cached_property
    def _superseded(self) -> set[str | None]:
        """The notes that another's `supersedes` names."""
        policy = self.workspace.policy
        claimants = (note for note in self._parsed if policy.status_of(note) != Status.PROPOSED)
        named = ((note.path, target) for note in claimants for target in predecessors_of(note))
        return {old for path, target in named if (old := self.resolver.resolve(target, path)) != path}
