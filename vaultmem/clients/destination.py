"""Where `capture` puts its turns: in a vault on this machine, or on the way to a server."""

from datetime import datetime
from functools import partial
from typing import Protocol

from vaultmem.base.clock import Clock
from vaultmem.base.progress import Progress
from vaultmem.clients.workplace import Workplaces
from vaultmem.memory.projects import Projects, RepositoryFacts
from vaultmem.memory.turns import Draft, TurnStore
from vaultmem.writing.secrets import MASK
from vaultmem.writing.workspace import Workspace


class Destination(Protocol):
    """What `Capture` needs of either."""

    name: str
    """Once it changes, each transcript is read again."""
    project: str | None
    clock: Clock
    progress: Progress
    dry_run: bool
    warnings: dict[str, None]

    def holds(self, id: str, time: datetime) -> bool:
        """Whether a turn is stored, or was forgotten."""

    def store(self, drafts: list[Draft]) -> int:
        """Gives how many were new. A dry run only counts."""


def name_in(workspace: Workspace, facts: RepositoryFacts, *, claim: bool) -> str:
    """The `Namer` of a vault on this machine."""
    projects = Projects(workspace)
    return projects.claim(facts) if claim and workspace.layout.initialised else projects.name_of(facts)


def workplaces_of(workspace: Workspace) -> Workplaces:
    return Workplaces(workspace.tree.root, partial(name_in, workspace), workspace.machine.capture.exclude)


class VaultTurns:
    """The `Destination` of a vault on this machine."""

    def __init__(self, workspace: Workspace, *, summarise: bool, dry_run: bool) -> None:
        workspace.check_initialised()
        self.name = workspace.operator
        self.project = workspace.project
        self.clock = workspace.clock
        self.progress = workspace.progress
        self.dry_run = dry_run
        self.warnings = dict.fromkeys(workspace.settings_warnings)
        self._workspace = workspace
        self._turns = TurnStore(workspace)
        self._summarise = summarise
        self._would_store: set[str] = set()

    def holds(self, id: str, time: datetime) -> bool:
        return not self._turns.unknown({id: time})

    def store(self, drafts: list[Draft]) -> int:
        if self.dry_run:
            new = self._turns.unknown({draft.id: draft.time for draft in drafts}) - self._would_store
            self._would_store |= new
            return len(new)
        with self._workspace.change() as change:
            stored = self._turns.store(change, drafts, summarise=self._summarise)
        if any(MASK in (x.content if isinstance(x.content, str) else x.content.text) for x in drafts):
            self.warnings["secrets were masked in some turns."] = None
        return stored
