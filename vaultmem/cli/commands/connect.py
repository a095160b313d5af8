"""The command `connect`."""

from __future__ import annotations

from vaultmem.base.errors import InvalidInput
from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.cli.terminal import user_agrees
from vaultmem.vault.clients import CLIENTS, disconnect, find_clients, retention_question

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from vaultmem import ConnectReport
    from vaultmem.vault.clients import FoundClients

_NO_SYNC = flag("--no-sync", "start no watcher, so that nothing is pulled or pushed by itself")


def _connect(call: Call) -> ConnectReport | FoundClients:
    from vaultmem.base.settings.editing import remember_operator

    if not call.client and call.remove:
        raise InvalidInput("name the client to remove. `vaultmem connect` lists those that are connected here.")
    if not call.client:
        return find_clients()
    if call.remove:
        return disconnect(call.client, user=call.user, place=str(call.root) if call.vault_path else None)
    hooks = not call.no_hooks
    if call.link:
        from vaultmem.remote.connecting import connect

        keep = call.keep_transcripts
        return connect(call.link, call.client, call.project, user=call.user, keep_transcripts=keep, hooks=hooks)
    vault = call.vault
    question = None if call.json else retention_question(call.client)
    keep = call.keep_transcripts or bool(question and user_agrees(question))
    report = vault.connect(call.client, user=call.user, sync=not call.no_sync, keep_transcripts=keep, hooks=hooks)
    remember_operator(vault.path, vault.operator, was_chosen=bool(call.operator))
    return report


def _show(report: Any, call: Call) -> str:
    if call.client:
        return "\n".join([*(report.changed or ["Nothing needed changing."]), "", report.notice])
    if not report.clients:
        return f"No client was found on this machine. `vaultmem connect NAME` knows {', '.join(CLIENTS)}."
    lines = []
    for client in report.clients:
        state = f"connected for {' and '.join(client.connected)}" if client.connected else "not connected here"
        lines.append(f"{client.name:<13}{client.title:<14}{state}")
    return "\n".join(
        [*lines, "", "Run `vaultmem connect NAME` in a project's folder, or add --user for every project."]
    )


COMMANDS = [
    Command(
        "connect",
        "Give a coding agent this memory: hooks, the MCP server and a skill",
        Argument(
            "client", f"{', '.join(CLIENTS)}; with none, list those on this machine", nargs="?", choices=tuple(CLIENTS)
        ),
        flag("--user", "context and recall in every folder; turns are still captured only where connected"),
        flag("--no-hooks", "only have this repository captured, by the hooks of --user or of the plugin"),
        flag("--remove", "undo it"),
        _NO_SYNC,
        flag("--keep-transcripts", "have the client keep its transcripts for 365 days"),
        example="connect claude-code",
        run=_connect,
        show=_show,
    ),
]
