"""The command `mcp`."""

from __future__ import annotations

import os
from functools import cache, partial

from vaultmem.base.errors import VaultError
from vaultmem.base.scopes import TEAM, Scopes
from vaultmem.cli.command import Call, Command, flag
from vaultmem.vault.clients import DEFAULT_CLIENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vaultmem import Vault


def _scopes(call: Call) -> Scopes:
    """If a server does not tell them, the team's tools are offered all the same. Each call then says what is wrong."""
    try:
        return call.vault.scopes
    except VaultError:
        return Scopes.parse(TEAM)


def _vault_for(call: Call, writes: bool) -> Vault:
    """A repository that is not connected is made known to the vault only by a write."""
    if call.project or not call.auto_project:
        return call.vault
    workplaces = call.workplaces()
    workplace = workplaces.at(DEFAULT_CLIENT.events.project_folder(os.getcwd()))
    return call.vault.view(project=workplaces.project(workplace, claim=writes) or "")


def _mcp(call: Call) -> None:
    from vaultmem.agents.tools import INSTRUCTIONS, PERSON_INSTRUCTIONS, build_server
    from vaultmem.vault.operations import OPERATIONS, SERVED

    call.scopes = call.scopes or ["team"]
    scopes = _scopes(call)
    vault_for = cache(partial(_vault_for, call))
    offered = SERVED if call.link else OPERATIONS
    of_use = [operation for operation in offered if not operation.needs or scopes.reaches(operation.needs)]
    if not scopes.reaches("staff") and not scopes.persons:
        of_use = [operation for operation in of_use if operation.name != "handoff_list"]
    if scopes.sole_person:
        of_use = [operation.for_one_person() for operation in of_use]
    is_for_people = scopes.reaches("person") and not scopes.reaches("team")
    build_server(
        lambda operation, request: vault_for(operation.effect != "reads"),
        of_use,
        PERSON_INSTRUCTIONS if is_for_people else INSTRUCTIONS,
    ).run()


COMMANDS = [
    Command(
        "mcp",
        "Serve the memory as MCP tools on stdio, confined to the team's scope by default",
        flag("--auto-project", "take the project from the working repository"),
        example="mcp --scope team",
        run=_mcp,
    ),
]
