"""The commands about this machine's coding clients: `connect`, `capture` and `session`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from vaultmem.base.errors import InvalidInput
from vaultmem.base.places import named_vault
from vaultmem.base.wording import counted
from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.cli.terminal import printable, table
from vaultmem.clients.registry import CLIENTS

if TYPE_CHECKING:
    from vaultmem import CaptureReport, ConnectReport, Told
    from vaultmem.clients.connections import FoundClients

_ID_CHARS = 13  # Codex's ids begin with the time, so fewer would not tell two apart.
_NO_SYNC = flag("--no-sync", "start no watcher, so that nothing is pulled or pushed by itself")


def _connect(call: Call) -> ConnectReport | FoundClients:
    from vaultmem.cli import connecting
    from vaultmem.clients.connections import disconnect, find_clients

    if call.all and (call.client or call.user or call.vault_path or not call.remove):
        raise InvalidInput(
            "--all goes with --remove alone.", "`vaultmem connect --remove --all` ends every connection."
        )
    if call.all:
        return connecting.leave()
    if not call.client and call.remove:
        cure = "`vaultmem connect` lists those that are connected here."
        raise InvalidInput("name the client to remove, or add --all.", cure)
    if not call.client:
        return find_clients()
    if call.remove:
        place = str(named_vault(call.vault_path)) if call.vault_path else None
        return disconnect(CLIENTS[call.client], user=call.user, place=place)
    return connecting.connect(call, CLIENTS[call.client])


def _show_connection(report: Any, call: Call) -> str:
    if call.client or call.all:
        changed = "\n".join(report.changed) or "Nothing needed changing."
        return printable("\n\n".join(filter(None, (changed, report.notice, report.knows))))
    if not report.clients:
        return f"No client was found on this machine. `vaultmem connect NAME` knows {', '.join(CLIENTS)}."
    lines = []
    for client in report.clients:
        state = f"connected for {' and '.join(client.connected)}" if client.connected else "not connected here"
        lines.append(f"{client.name:<13}{client.title:<14}{state}")
    return "\n".join(
        [*lines, "", "Run `vaultmem connect NAME` in a project's folder, or add --user for every project."]
    )


def _capture(call: Call) -> CaptureReport:
    if call.summaries:
        return call.vault.summarise()
    return call.vault.capture(call.transcripts, all=call.all, dry_run=call.dry_run)


def _show_capture(report: CaptureReport, call: Call) -> str:
    done = f"{'would capture' if call.dry_run else 'captured'} {counted(report.captured, 'turn')}"
    lines = [
        *(f"skipped {x.path}: {x.reason}" for x in report.skipped),
        done + (f", summarised {report.summarised}" if report.summarised else ""),
    ]
    return printable("\n".join(lines))


def _show_told(told: Told, call: Call) -> str:
    rows = ((x.time[:16].replace("T", " "), x.session[:_ID_CHARS], x.hook, x.path, x.why) for x in told.events)
    return table(rows) or "nothing was given"


COMMANDS = [
    Command(
        "connect",
        "Give a coding agent this memory: hooks, the MCP server and a skill",
        Argument(
            "client", f"{', '.join(CLIENTS)}; with none, list those on this machine", nargs="?", choices=tuple(CLIENTS)
        ),
        flag("--user", "context and recall in every folder; turns are still captured only where connected"),
        flag("--no-hooks", "only have this repository captured, by the hooks of --user or of the plugin"),
        flag("--learn", "have the client read each finished session, on your quota, and propose lessons"),
        flag("--read-only", "give memory, but capture nothing and offer no tool that writes"),
        flag("--remove", "undo it"),
        flag("--all", "with --remove: every connection of this machine, and its watchers"),
        _NO_SYNC,
        flag("--keep-transcripts", "have the client keep its transcripts for 365 days"),
        example="connect claude-code",
        run=_connect,
        show=_show_connection,
    ),
    Command(
        "capture",
        "Keep each turn of coding clients' transcripts as an entry",
        Argument(
            "transcripts",
            "transcripts, memsearch's daily files, or folders of them (default: this repository's)",
            nargs="*",
            metavar="TRANSCRIPT",
        ),
        flag("--all", "those of every connected repository; with --project, only that project's"),
        flag("--dry-run", "only count"),
        flag("--summaries", "capture nothing, and have the chat model sum up the turns that wait for that"),
        example="capture --all --dry-run",
        run=_capture,
        show=_show_capture,
    ),
    Command(
        "session show",
        "Print a thread of past work, or all the steps of one turn",
        Argument("source", "a thread's short id, or a turn's id or source", metavar="ID"),
        example="session show k3j9x4a",
        run=lambda call: call.vault.sessions.show(call.source),
        show=lambda turn, call: printable(turn.text),
    ),
    Command(
        "told",
        "List what hooks have given this machine's agents, and why",
        Argument("--session", "only this conversation; the start of its id is enough", metavar="ID"),
        Argument("--since", 'only from then on: 2026-03-17, or words such as "yesterday"', metavar="DATE"),
        example="told --since today",
        run=lambda call: call.vault.told(call.session, call.since),
        show=_show_told,
    ),
]
