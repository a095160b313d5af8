"""A folder in which someone works: its repository, the vault that this is connected to, and its project there."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache, cached_property, partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from vaultmem.base.errors import InvalidInput, Refused, VaultError
from vaultmem.base.names import project_key
from vaultmem.base.places import connections_file, machine_id, nearest_vault
from vaultmem.base.repository import Marks, Repository
from vaultmem.base.settings.loading import load_machine_settings
from vaultmem.clients.connected import Connection, changing_connections, load_connections
from vaultmem.clients.registry import CLIENTS

if TYPE_CHECKING:
    from vaultmem.memory.intake import Intake
    from vaultmem.memory.projects import RepositoryFacts


class Namer(Protocol):
    """Asks a vault, here or on a server, what a repository's project is called. `claim` has it keep that name."""

    def __call__(self, facts: RepositoryFacts, *, claim: bool) -> str: ...


def namer_of(intake: Intake) -> Namer:
    return lambda facts, *, claim: (intake.claim(facts) if claim else intake.project(facts)).name


class Workplace:
    """One folder. It need not exist any more."""

    def __init__(self, folder: str | Path, known: list[Connection] | None = None) -> None:
        self.repository = Repository(folder)
        self.is_gone = not self.repository.folder.is_dir()
        self._known = load_connections() if known is None else known

    @cached_property
    def connections(self) -> list[Connection]:
        """Those of its repository, to any vault. Where packages were connected apart, the innermost around it."""
        repository = self.repository
        found = self._of_repository([connection for connection in self._known if connection.folder])
        for checkout in (repository.top, repository.main):  # What was chosen here holds against other clones.
            if made_here := [connection for connection in found if connection.top == checkout]:
                found = made_here
                break
        here = Path(os.path.relpath(repository.folder, repository.top))
        around = [connection for connection in found if here.is_relative_to(connection.package)]
        innermost = max((len(Path(connection.package).parts) for connection in around), default=0)
        return [connection for connection in around if len(Path(connection.package).parts) == innermost] or found

    def connection_to(self, place: str | Path) -> Connection | None:
        """The one that was made in this very checkout comes first, and then the newest."""
        found = [connection for connection in self.connections if connection.place == str(place)]
        own = [connection for connection in found if self.repository.folder.is_relative_to(connection.folder)]
        return next(reversed(own or found), None)

    def for_every_project(self) -> list[Connection]:
        """The connections of coding clients that hold in any repository, and so here if it is one."""
        found = (connection for connection in self._known if self.repository.is_git and not connection.folder)
        return [connection for connection in found if not CLIENTS[connection.client].settings.TRAITS.is_for_people]

    def is_in_vault(self, root: str | Path) -> bool:
        """Whether it is a folder of that vault, and not a repository of its own that lies there."""
        repository = self.repository
        is_inner_repository = repository.is_git and Path(root) in repository.top.parents
        return repository.folder.is_relative_to(root) and not is_inner_repository

    def for_commands(self) -> Connection | None:
        """The connection whose vault a command means here. Raises InvalidInput if there are several."""
        nearest = nearest_vault()
        if nearest and self.is_in_vault(nearest):
            return None
        found = {connection.place: connection for connection in self.connections}
        if len(found) > 1:
            raise InvalidInput(
                f"this folder is connected to {' and '.join(found)}.", "Name one with --vault or --server."
            )
        if not found and not nearest:
            found = {connection.place: connection for connection in self.for_every_project()}
        return next(iter(found.values())) if len(found) == 1 else None

    def project(self, place: str | Path, namer: Namer, *, claim: bool = False) -> str | None:
        """Its project in a vault. A connected repository's is remembered, and a `claim` keeps any other's."""
        if connection := self.connection_to(place):
            if not self.is_gone and not (connection.project and self._is_noted(connection)):
                return self.refresh(place, namer)
            return connection.name
        if self.is_gone or not self.repository.name:
            return self.repository.name or None
        return namer(facts_of(self.repository), claim=claim and self.repository.is_git)

    def refresh(self, place: str | Path, namer: Namer) -> str | None:
        """Tell the vault what the connected repository is now, and remember its answer. Gives the project."""
        if not (connection := self.connection_to(place)) or self.is_gone:
            return self.project(place, namer)
        is_subfolder = not self.repository.is_git and os.path.isdir(connection.folder)
        repository = Repository(connection.folder) if is_subfolder else self.repository
        old_file = connection.hooks_file
        with suppress(VaultError):  # The server may be down. The last answer holds meanwhile.
            connection.project = namer(facts_of(repository, connection), claim=not connection.read_only)
        connection.note(repository)
        if not os.path.isdir(connection.folder) and connection.hooks_file_in(repository.top).exists():
            connection.hooks_file = str(connection.hooks_file_in(repository.top))
            connection.folder = str(repository.top / connection.package)
        with suppress(OSError), changing_connections() as connections:
            connections[:] = [connection if each.hooks_file == old_file else each for each in connections]
        return connection.pinned or connection.project or repository.name

    def is_excluded(self, patterns: Iterable[str], *projects: str | None) -> bool:
        """Whether capture.exclude covers it. A pattern names a project, or a folder with all that lies in it."""
        return any(self._matches(pattern, projects) for pattern in patterns)

    def _matches(self, pattern: str, projects: Iterable[str | None]) -> bool:
        repository = self.repository
        marks = reduce(Marks.joined, (connection.marks for connection in self.connections), repository.marks)
        places = [Path(place) for place in (*marks.folders, *marks.remotes)]
        names = [*projects, *(place.name.removesuffix(".git") for place in places)]
        if is_named_by([pattern], *names):
            return True
        folder = os.path.expanduser(pattern).rstrip("/")
        if not os.path.isabs(folder) and not folder.startswith("*"):
            return False
        above = (str(each) for place in (repository.folder, *places) for each in (place, *place.parents))
        if any(fnmatch(place, folder) or place == os.path.realpath(folder) for place in above):
            return True
        named = Repository(folder)
        return named.is_git and named.folder in (named.top, named.main) and marks.is_same(named.marks)

    def _is_noted(self, connection: Connection) -> bool:
        repository = self.repository
        return not repository.is_git or bool(connection.roots and {repository.remote} <= {"", *connection.remotes})

    def _of_repository(self, known: list[Connection]) -> list[Connection]:
        repository = self.repository
        if not repository.is_git:
            return self._around(known)
        if repository.remote and (found := [each for each in known if repository.remote in each.remotes]):
            return found
        # Only these are worth a walk through the history.
        near = [
            each for each in known if not (each.remotes and repository.remote) or str(repository.main) in each.folders
        ]
        same = [each for each in near if repository.marks.is_same(each.marks)]
        return same or [each for each in known if self._has_moved_here(each, is_near=each in near)]

    def _around(self, known: list[Connection]) -> list[Connection]:
        """For a folder that git cannot tell of: those of the innermost known checkout that holds it."""
        for folder in (self.repository.folder, *self.repository.folder.parents):
            if found := [each for each in known if str(folder) in each.checkouts]:
                return found
        return [each for each in known if self._has_moved_here(each)]

    def _has_moved_here(self, connection: Connection, *, is_near: bool = True) -> bool:
        """With another origin too, or with no commit to know it by, only the hooks that moved along can tell."""
        if os.path.isdir(connection.folder):
            return False
        if is_near and (connection.roots or connection.remotes):
            return self.repository.marks.may_be_same(connection.marks)
        with suppress(OSError, ValueError):
            has_hooks = os.fsencode(connection.place) in connection.hooks_file_in(self.repository.top).read_bytes()
            return has_hooks and (is_near or not self.repository.marks.roots.isdisjoint(connection.roots))
        return False


class Workplaces:
    """The folders of this machine, as one vault sees them. Make one for each operation: it asks git only once."""

    def __init__(self, place: str | Path, intake: Intake) -> None:
        """`place` is the vault's folder, or its server's address."""
        self.place = str(place)
        self.excluded = load_machine_settings().capture.exclude
        self._namer = namer_of(intake)
        self._known = load_connections()
        self.connections = [
            each for each in self._known if each.place == self.place and each.folder and not each.read_only
        ]
        self.at = cache(partial(Workplace, known=self._known))
        self.project = cache(self._project)
        self.excludes = cache(self._excludes)

    def is_connected(self, workplace: Workplace) -> bool:
        return bool(workplace.connection_to(self.place))

    def captures(self, workplace: Workplace) -> bool:
        return any(each.place == self.place and not each.read_only for each in workplace.connections)

    def learns(self, workplace: Workplace, client: str) -> bool:
        """Whether this client was connected with --learn, here or for every project."""
        connections = (*workplace.connections, *workplace.for_every_project())
        return any(each.learns and (each.client, each.place) == (client, self.place) for each in connections)

    def connected_project(self, workplace: Workplace) -> str | None:
        """Raises Refused unless its work is captured."""
        if not self.captures(workplace):
            raise Refused(
                f"{workplace.repository.top} is not connected to {self.place} for capture, so none of it is shared.",
                "Run `vaultmem connect CLIENT` there first, or name the files to take.",
            )
        return self.project(workplace)

    def project_for_commands(self, folder: str, *, claim: bool, anywhere: bool) -> str | None:
        """The project of a folder that this vault's hooks run in. With `anywhere`, that of any repository."""
        workplace = self.at(folder)
        if self.is_connected(workplace):
            return self.project(workplace)
        if workplace.is_in_vault(self.place) or not workplace.repository.is_git:
            return None
        of_all = [connection for connection in workplace.for_every_project() if connection.place == self.place]
        if not of_all and not anywhere:
            return None
        return next((each.pinned for each in of_all if each.pinned), None) or self.project(workplace, claim=claim)

    def refresh(self, workplace: Workplace) -> str | None:
        return workplace.refresh(self.place, self._namer)

    def _project(self, workplace: Workplace, *, claim: bool = False) -> str | None:
        return workplace.project(self.place, self._namer, claim=claim)

    def _excludes(self, workplace: Workplace) -> bool:
        return bool(self.excluded) and workplace.is_excluded(self.excluded, self.project(workplace))


def connection_for_commands() -> Connection | None:
    """The connection of the current folder, unless a variable names the vault. Raises InvalidInput."""
    if os.environ.get("VAULTMEM_VAULT") or not connections_file().exists():
        return None
    return Workplace(os.getcwd()).for_commands()


def is_named_by(patterns: Iterable[str], *projects: str | None) -> bool:
    return any(name and fnmatch(project_key(name), project_key(pattern)) for pattern in patterns for name in projects)


def facts_of(repository: Repository, connection: Connection | None = None, *, is_new: bool = False) -> RepositoryFacts:
    """What a vault is told of a repository. Unless a connection `is_new`, work may be stored under its name."""
    from vaultmem.entries.entry import new_id
    from vaultmem.memory.projects import RepositoryFacts

    marks = repository.marks.joined(connection.marks) if connection else repository.marks
    chosen = connection.pinned if connection and connection.package == "." else None
    is_unrecorded = bool(connection and not connection.project and not is_new)
    return RepositoryFacts(
        names=[chosen or repository.name, repository.longer_name],
        remotes=[new_id(remote) for remote in marks.remotes],
        roots=[new_id(root) for root in marks.roots],
        folders=[new_id(machine_id(), folder) for folder in marks.folders],
        is_chosen=bool(chosen) or (is_unrecorded and not repository.is_git),
        is_in_use=is_unrecorded,
    )
