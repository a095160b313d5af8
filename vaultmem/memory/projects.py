"""Which repository has which project's name. Each operator records the repositories that they have connected."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from vaultmem.base import kinds
from vaultmem.base.names import checked_name, project_key
from vaultmem.base.repository import Marks
from vaultmem.entries.entry import Entry, new_id
from vaultmem.entries.store import EntryStore
from vaultmem.writing.workspace import Workspace

_FILE = kinds.REPOSITORY.in_operator_folder


@dataclass(frozen=True)
class RepositoryFacts:
    """What a machine tells a vault of a repository. The marks are hashes, so that they show no address or path."""

    names: Sequence[str]
    """What its project could be called, the best first."""
    remotes: Sequence[str] = ()
    roots: Sequence[str] = ()
    folders: Sequence[str] = ()
    is_chosen: bool = False
    """A person gave the first name, so it holds even if another repository has it."""
    is_in_use: bool = False
    """Work may be stored under the first name already."""

    @property
    def marks(self) -> Marks:
        return Marks(frozenset(self.remotes), frozenset(self.roots), frozenset(self.folders))


@dataclass(frozen=True)
class Project:
    name: str


@dataclass(eq=False)
class _KnownRepository:
    """One repository, and all that operators have recorded of it."""

    marks: Marks
    records: list[Entry] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    """The names that are its own, the oldest first. It has several if clones were named before they met."""
    chosen: str | None = None

    @property
    def name(self) -> str | None:
        return self.chosen or next(iter(self.names), None)


class Projects:
    """The projects of a vault. A name belongs to the repository that had it first."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: list[_KnownRepository] = []
        self._owners: dict[str, _KnownRepository] = {}
        records = self._records()
        for record in records:
            self._add(record)
        of_record = {record.id: known for known in self._known for record in known.records}
        for record in records:
            known, name = of_record[record.id], record.project or ""
            is_own = self._owners.setdefault(project_key(name), known) is known
            if record.fields.get("chosen"):
                known.chosen = name
            elif is_own:
                known.names.append(name)

    def keys_of(self, project: str) -> frozenset[str]:
        """The keys of all the names that a project's work may be stored under."""
        current = {project_key(known.name) for known in self._known}
        renamed = {
            key: project_key(known.name)
            for known in self._known
            for key in map(project_key, known.names)
            if key not in current
        }
        key = renamed.get(project_key(project), project_key(project))
        return frozenset({key, *(old for old, new in renamed.items() if new == key)})

    def has_folder(self, facts: RepositoryFacts) -> bool:
        return any(known.marks.folders & facts.marks.folders for known in self._known)

    def name_of(self, facts: RepositoryFacts) -> str:
        if facts.is_chosen:
            return checked_name(facts.names[0], "project")
        known = self._find(facts.marks)
        if known and known.name:
            return known.name
        last_resort = f"{facts.names[0]}-{new_id(*sorted(facts.remotes or facts.roots or facts.folders), '')[:6]}"
        free = (name for name in facts.names if project_key(name) not in self._owners)
        return checked_name(next(free, last_resort), "project")

    def claim(self, facts: RepositoryFacts) -> str:
        """The same name, now kept for this repository."""
        known, name = self._find(facts.marks), self.name_of(facts)
        is_lost_name = facts.is_in_use and project_key(facts.names[0]) not in self._owners
        if known and known.name == name and not is_lost_name and not _has_new_marks(facts.marks, known.marks):
            return name
        store = EntryStore.of_operator(self._workspace)
        marks = {kind: sorted(values) or None for kind, values in facts.marks._asdict().items()}
        with self._workspace.change() as change:
            record = store.new_entry(change, "", chosen=facts.is_chosen or None, **marks)  # type: ignore[arg-type]
            recorded = checked_name(facts.names[0], "project") if is_lost_name else name
            store.append(change, f"{store.owner}/{_FILE}", [replace(record, project=recorded)])
        return name

    def _records(self) -> list[Entry]:
        """Oldest first. They hold only names, so they are read outside the scopes."""
        workspace = self._workspace.with_every_scope()
        root, operators = workspace.tree.root, workspace.layout.folders.operators
        paths = sorted(file.relative_to(root).as_posix() for file in (root / operators).glob(f"*/{_FILE}"))
        return [entry for entry in EntryStore(workspace, operators).in_time_order(paths) if entry.project]

    def _add(self, record: Entry) -> None:
        """A record may show that two known repositories are one."""
        new = _KnownRepository(Marks(*(frozenset(record.field_list(kind)) for kind in Marks._fields)), [record])
        for known in self._matching(new.marks):
            self._known.remove(known)
            new.marks, new.records = new.marks.joined(known.marks), known.records + new.records
        self._known.append(new)

    def _find(self, marks: Marks) -> _KnownRepository | None:
        return next(iter(self._matching(marks)), None)

    def _matching(self, marks: Marks) -> list[_KnownRepository]:
        """A shared history counts only where it points to a single repository."""
        same = [known for known in self._known if marks.is_same(known.marks)]
        marks = reduce(Marks.joined, (known.marks for known in same), marks)
        related = [known for known in self._known if known not in same and marks.may_be_same(known.marks)]
        return same + related if len(related) == 1 else same


def _has_new_marks(new: Marks, known: Marks) -> bool:
    return bool(new.remotes - known.remotes or new.folders - known.folders or (new.roots and not known.roots))
