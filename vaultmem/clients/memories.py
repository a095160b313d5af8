"""Which of the clients' own memories an import takes, and as which project's lessons."""

import os
from dataclasses import replace

from vaultmem.base.errors import NotFound
from vaultmem.base.names import project_key
from vaultmem.base.places import expanded
from vaultmem.base.results import Skipped
from vaultmem.base.wording import counted
from vaultmem.clients.events import EXCLUDED
from vaultmem.clients.protocol import Client, MemoryFolder
from vaultmem.clients.registry import CLIENTS, DEFAULT_CLIENT
from vaultmem.clients.workplace import Workplaces
from vaultmem.memory.lesson_import import ClientMemory

Found = list[ClientMemory | Skipped]


def memories_to_import(
    workplaces: Workplaces, named: str | os.PathLike[str] | None, include_user: bool = False
) -> Found:
    """Those in a named folder, else the current repository's. Outside any, those of all connected ones."""
    here = workplaces.at(os.getcwd())
    is_in_a_project = here.connections or (here.repository.is_git and not here.is_in_vault(workplaces.place))
    if not named:
        project = workplaces.connected_project(here) if is_in_a_project else None
        return connected_memories(workplaces, project, include_user, [str(here.repository.main)])
    if not expanded(named).is_dir():
        raise NotFound(f"{named} is not a folder. Name a memory folder, or none to import this repository's.")
    found: Found = []
    for folder in DEFAULT_CLIENT.memories.folders(expanded(named)):
        workplace = workplaces.at(folder.worked_in) if folder.worked_in else here if is_in_a_project else None
        if workplace and workplaces.excludes(workplace):
            found.append(Skipped(str(folder.path), EXCLUDED))
        else:
            project = workplaces.project(workplace, claim=True) if workplace else None
            found += _read(DEFAULT_CLIENT, folder, project, include_user)
    return found


def connected_memories(
    workplaces: Workplaces, project: str | None, include_user: bool = False, also_in: list[str] | None = None
) -> Found:
    """Those of the repositories that are connected to the vault: of all, or of one project."""
    checkouts = [checkout for connection in workplaces.connections for checkout in connection.checkouts]
    found: Found = []
    for client in CLIENTS.values() if checkouts else ():
        for folder in client.memories.folders(checkouts=[*checkouts, *(also_in or ())]):
            workplace = workplaces.at(folder.worked_in)
            if not folder.worked_in or not (connection := workplace.connection_to(workplaces.place)):
                continue
            name = connection.pinned or connection.project or workplace.repository.name
            if project and project_key(name) != project_key(project):
                continue
            if workplace.is_excluded(workplaces.excluded, name):
                found.append(Skipped(str(folder.path), EXCLUDED))
            else:
                found += _read(client, folder, name, include_user)
    return found


def waiting_notice(count: int) -> str:
    return (
        f"Waiting on this machine: {counted(count, 'note')} in your client's own memory of this project. They are not "
        "shared. Ask the user whether the team should have them as lessons: `vaultmem lesson import` does that."
    )


def _read(client: Client, folder: MemoryFolder, project: str | None, include_user: bool) -> Found:
    found = client.memories.read(folder.path, include_user)
    return [each if isinstance(each, Skipped) else replace(each, project=project) for each in found]
