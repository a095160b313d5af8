"""The commands that a coding client runs: `hook` and `mcp`."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from vaultmem import backends
from vaultmem.agents.hook import Hook
from vaultmem.backends.backend import Caller
from vaultmem.base.errors import VaultError
from vaultmem.base.places import named_vault
from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.clients.events import EVENTS
from vaultmem.clients.registry import CLIENTS, DEFAULT_CLIENT
from vaultmem.vault.operations import OPERATIONS, Arguments, Operation

_NO_SYNC = flag("--no-sync", "start no watcher, so that nothing is pulled or pushed by itself")


def _detach() -> None:
    """Exit, and go on in a process that has a session of its own and no pipe to the client."""
    if child := os.fork():
        os.waitpid(child, 0)  # Until it has left our process group, which the client may kill once we have exited.
        os._exit(0)
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    if os.fork():
        os._exit(0)


def _root(call: Call) -> Path:
    """A hook must run even if there is no vault, to tell the agent so."""
    try:
        return call.find_root()
    except VaultError:
        return named_vault(call.vault_path) or Path.cwd() / "(no vault)"


def _hook(call: Call) -> None:
    backend = backends.choose(
        call.server, call.token_file, lambda: _root(call), Caller(call.caller.operator), is_hook=True
    )
    hook = Hook(
        CLIENTS[call.client], call.event, backend, call.project, sync=not call.no_sync, read_only=call.read_only
    )
    if call.detach:
        payload = sys.stdin.buffer.read()
        _detach()
    output = hook.run(lambda: payload if call.detach else sys.stdin.buffer.read())
    with suppress(OSError):
        print(output, end="\n" if output else "", flush=True)
    os._exit(0)  # Work that timed out may still run, and must not keep the client waiting.


def _project(call: Call, writes: bool) -> str | None:
    """A repository that is not connected is made known to the vault only by a write."""
    if call.project or not call.auto_project or not call.sees_team:
        return call.project
    workplaces = call.workplaces()
    return workplaces.project(workplaces.at(DEFAULT_CLIENT.events.project_folder(os.getcwd())), claim=writes)


def _mcp(call: Call) -> None:
    from vaultmem.agents.mcp_stdio import Offer, StdioServer
    from vaultmem.base.scopes import TEAM, Scopes

    call.scopes = call.scopes or [TEAM]
    scopes = Scopes.parse(call.scopes)
    with suppress(VaultError):  # If a server is down, the team's tools are offered all the same. Each call tells why.
        identity = call.vault.whoami()
        scopes, call.read_only = Scopes.parse(identity.scopes), call.read_only or identity.read_only
    backend, project = call.backend, cache(partial(_project, call))

    def carry_out(operation: Operation, arguments: Arguments) -> object:
        return backend.call(operation.name, {"project": project(operation.effect != "reads")} | arguments)

    offered = (x for x in OPERATIONS.values() if backend.offers(x) and (x.effect == "reads" or not call.read_only))
    of_use = [operation for operation in offered if not operation.scope or scopes.reaches(operation.scope)]
    if not scopes.reaches("staff") and not scopes.persons:
        of_use = [operation for operation in of_use if operation.name != "handoff_list"]
    is_for_people = scopes.reaches("person") and not scopes.reaches("team")
    offer = Offer(
        [operation.name for operation in of_use if operation.is_tool], is_for_people, bool(scopes.sole_person)
    )
    StdioServer(offer, carry_out, backend.folder).run()


COMMANDS = [
    Command(
        "hook",
        "Handle one event of a coding client, whose JSON is on stdin",
        Argument(
            "event",
            ", ".join(EVENTS),
            choices=EVENTS,
        ),
        _NO_SYNC,
        flag("--read-only", "capture nothing, and ask the agent to write nothing"),
        flag("--detach", "return at once and work on in the background, for a client that is exiting"),
        Argument(
            "--client",
            "whose event it is (default: claude-code)",
            choices=tuple(CLIENTS),
            default=DEFAULT_CLIENT.name,
            metavar="NAME",
        ),
        example="hook prompt < event.json",
        run=_hook,
    ),
    Command(
        "mcp",
        "Serve the memory as MCP tools on stdio, confined to the team's scope by default",
        flag("--auto-project", "take the project from the working repository"),
        flag("--read-only", "offer only the tools that read"),
        example="mcp --scope team",
        run=_mcp,
    ),
]
