"""The command `watch`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vaultmem.base.errors import InvalidInput
from vaultmem.cli.command import Argument, Call, Command, flag

if TYPE_CHECKING:
    from vaultmem.watcher.control import WatcherState


def _watch(call: Call) -> WatcherState:
    from vaultmem.watcher.control import await_watcher, detach_watcher, replace_outdated, stop_watcher

    if call.scopes:
        raise InvalidInput(
            "a watcher serves the whole vault, and each call keeps to its own scopes. Leave out --scope."
        )
    if not (call.idle_exit >= 0 and call.distill >= 0):
        raise InvalidInput("--idle-exit and --distill take a number of seconds. Give 0, for never, or more.")
    if call.stop:
        return stop_watcher(call.vault.path)
    if replace_outdated(call.root):
        return await_watcher(call.root)
    if call.detach:
        options = [f"--idle-exit={call.idle_exit}", f"--distill={call.distill}"]
        if call.sync:
            options.append("--sync")
        return detach_watcher(call.vault.path, call.vault.operator, *options)
    from vaultmem.cli.running import run_for_caller
    from vaultmem.watcher.service import run_watcher

    return run_watcher(
        call.long_lived_vault(),
        run_for_caller,
        sync=call.sync,
        idle_exit=call.idle_exit,
        distill=call.distill,
        to_file=call.log,
    )


def _show(state: WatcherState, call: Call) -> str:
    from vaultmem.watcher.control import log_file

    if state.running:
        return f"watching in the background (process {state.pid}). Its log: {log_file(call.vault.path)}"
    return f"stopped the watcher (process {state.pid})" if state.pid else "no watcher is running"


COMMANDS = [
    Command(
        "watch",
        "Keep the index current, and make searches instant",
        flag("--sync", "also sync: at once, after a quiet spell, and on a timer"),
        flag("--detach", "run in the background"),
        flag("--stop", "end the running watcher"),
        flag("--log", "write to the log file, as --detach does"),
        Argument("--idle-exit", "stop after this long with no call", type=float, default=0, metavar="SECONDS"),
        Argument(
            "--distill", "run distill this often; it needs a chat model", type=float, default=0, metavar="SECONDS"
        ),
        example="watch --sync --detach",
        run=_watch,
        show=_show,
    ),
]
