"""Which of the clients' own memories an import takes, and as which project's lessons."""

import os
from dataclasses import replace

from vaultmem.base.encoding import without_surrogates
from vaultmem.base.errors import NotFound
from vaultmem.base.names import project_key
from vaultmem.base.places import expanded
from vaultmem.base.results import Skipped
from vaultmem.clients.capture import in_batches
from vaultmem.clients.events import EXCLUDED
from vaultmem.clients.protocol import Client, MemoryFolder
from vaultmem.clients.registry import CLIENTS, DEFAULT_CLIENT
from vaultmem.clients.workplace import Workplaces
from vaultmem.memory.intake import Intake
from vaultmem.memory.lesson_import import ClientMemory, ImportReport, SentMemory
from vaultmem.writing.change import WriteOptions
from vaultmem.writing.secrets import masked

Found = list[ClientMemory | Skipped]


def import_memories(
    workplaces: Workplaces,
    intake: Intake,
    named: str | os.PathLike[str] | None,
    include_user: bool,
    options: WriteOptions,
) -> ImportReport:
    """Send the memories to a vault as lessons. Their secrets are masked before they leave this machine."""
    found = _memories_to_import(workplaces, named, include_user)
    memories = (_as_sent(each, mask=options.get("mask", True)) for each in found if isinstance(each, ClientMemory))
    reports = [intake.import_(batch, **options) for batch in list(in_batches(memories)) or [[]]]
    return ImportReport(
        imported=tuple(path for report in reports for path in report.imported),
        known=sum(report.known for report in reports),
        skipped=tuple(each for each in found if isinstance(each, Skipped)),
        synced=all(report.synced for report in reports),
        warnings=tuple(warning for report in reports for warning in report.warnings),
    )


def _as_sent(memory: ClientMemory, *, mask: bool) -> SentMemory:
    texts = (memory.rule, memory.why, memory.how)
    rule, why, how = (without_surrogates(masked(text)[0] if mask else text) for text in texts)
    return SentMemory(memory.source, rule, why, how, memory.project)


def _memories_to_import(workplaces: Workplaces, named: str | os.PathLike[str] | None, include_user: bool) -> Found:
    """Those in a named folder, else the current repository's. Outside any, those of all connected ones."""
    here = workplaces.at(os.getcwd())
    is_in_a_project = here.connections or (here.repository.is_git and not here.is_in_vault(workplaces.place))
    if not named:
        project = workplaces.connected_project(here) if is_in_a_project else None
        return connected_memories(workplaces, project, include_user, [str(here.repository.main)])
    if not expanded(named).is_dir():
        raise NotFound(f"{named} is not a folder.", "Name a memory folder, or none to import this repository's.")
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


def memory_sources(workplaces: Workplaces, project: str) -> list[str]:
    """What tells a project's memories apart, with none of their text."""
    return [each.source for each in connected_memories(workplaces, project) if isinstance(each, ClientMemory)]


def _read(client: Client, folder: MemoryFolder, project: str | None, include_user: bool) -> Found:
    found = client.memories.read(folder.path, include_user)
    return [each if isinstance(each, Skipped) else replace(each, project=project) for each in found]
