"""Coding clients, as the doors see them. The prompt hook imports this, so it imports next to nothing."""

from __future__ import annotations

import os

from vaultmem.base.places import connections_file
from vaultmem.clients.events import EVENTS, EXCLUDED, NO_CONVERSATION, Event
from vaultmem.clients.registry import CLIENTS, DEFAULT_CLIENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vaultmem.clients.connected import Connection
    from vaultmem.clients.connections import ConnectReport, FoundClients
    from vaultmem.clients.protocol import Client
    from vaultmem.clients.workplace import Workplaces

__all__ = [
    "CLIENTS",
    "DEFAULT_CLIENT",
    "EVENTS",
    "EXCLUDED",
    "NO_CONVERSATION",
    "Client",
    "Event",
    "FoundClients",
    "Workplaces",
]


def connection_for_commands() -> Connection | None:
    """The connection of the current folder, unless a variable names the vault. Raises InvalidInput."""
    if os.environ.get("VAULTMEM_VAULT") or not connections_file().exists():
        return None
    from vaultmem.clients.workplace import Workplace

    return Workplace(os.getcwd()).for_commands()


def working_project(workplaces: Workplaces, folder: str, *, claim: bool, anywhere: bool) -> str | None:
    """The project of a folder that this vault's hooks run in. With `anywhere`, that of any repository."""
    workplace = workplaces.at(folder)
    if workplaces.is_connected(workplace):
        return workplaces.project(workplace)
    if workplace.is_in_vault(workplaces.place) or not workplace.repository.is_git:
        return None
    of_all = [connection for connection in workplace.for_every_project() if connection.place == workplaces.place]
    if not of_all and not anywhere:
        return None
    return next((each.pinned for each in of_all if each.pinned), None) or workplaces.project(workplace, claim=claim)


def disconnect(client: str, *, user: bool, place: str | None = None) -> ConnectReport:
    """Undo `Vault.connect`. It needs no vault."""
    from vaultmem.clients import connections

    return connections.disconnect(CLIENTS[client], user=user, place=place)


def find_clients() -> FoundClients:
    """The clients on this machine. It needs no vault."""
    from vaultmem.clients import connections

    return connections.find_clients()


def retention_question(client: str) -> str | None:
    """What to ask a user whose client deletes its transcripts too soon."""
    from vaultmem.clients.connections import RETENTION_DAYS, retention_problem

    problem = retention_problem(CLIENTS[client])
    return f"{problem}. Keep them for {RETENTION_DAYS}?" if problem else None
