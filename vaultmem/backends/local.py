"""The backends of a vault on this machine: this process, and a running watcher for the warm operations."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import vaultmem
from vaultmem.backends.backend import Backend, Caller, result_from
from vaultmem.backends.socket import exchange
from vaultmem.base.errors import error_from
from vaultmem.vault.operations import OPERATIONS, TOOLS, Arguments

if TYPE_CHECKING:
    from vaultmem import Check, Vault
    from vaultmem.clients.connections import Target
    from vaultmem.clients.protocol import Client

_IDLE_SECONDS = 1800
"""After this long with no call, a watcher that a hook has started stops."""


class LocalBackend(Backend):
    """A vault on this machine. It is opened at the first call. Threads may share it."""

    def __init__(self, root: Path, caller: Caller) -> None:
        self.address = str(root)
        self.folder = self.place = root
        self.options = ["--vault", str(root)]
        self.operator = caller.operator
        self._caller = caller
        self._opened: Vault | None = None
        self._opening = threading.Lock()

    def call(self, name: str, arguments: Arguments) -> Any:
        arguments = dict(arguments)
        vault = self._vault().view(arguments.pop("as_operator", None))  # A queued write names its own.
        if name not in ("doctor", "status"):
            return OPERATIONS[name].run(vault, arguments)
        from dataclasses import replace

        from vaultmem.backends.mending import mend_connections
        from vaultmem.backends.watcher_control import watcher_check

        # The facade knows nothing of watchers and queues, so their part of these two reports is added here.
        check = watcher_check(self.place)
        if name == "doctor":
            fix = arguments.get("fix", False)
            mended = mend_connections(vault) if fix and not vault.is_scoped else []
            also = {"watcher": lambda: [check], "queue": partial(self._queue_checks, fix=fix), "mended": lambda: mended}
            return OPERATIONS[name].run(vault, arguments | {"also": also})
        return replace(OPERATIONS[name].run(vault, arguments), watcher=check.detail)

    def target(self, client: Client, project: str | None) -> Target:
        from vaultmem.clients.connections import Target
        from vaultmem.clients.workplace import namer_of

        vault = self._vault().view(project=project)
        namer = namer_of(vault.intake)
        return Target(self.address, vault.operator, vault.project, namer, TOOLS, shares_people=vault.shares_people())

    def ensure_watcher(self, *, sync_now: bool = False) -> None:
        if not exchange(self.place, "sync_now" if sync_now else "ping", timeout=1):
            from vaultmem.backends.watcher_control import spawn_watcher

            spawn_watcher(self._vault().path, self.operator, "--sync", f"--idle-exit={_IDLE_SECONDS}")

    def start_summaries(self) -> None:
        from vaultmem.backends.watcher_control import spawn

        vault = self._vault()
        if vault.machine_settings.chat.is_set:
            spawn(vault.path, vault.operator, "capture", "--summaries")

    def start_learning(self, client: str, session: str) -> None:
        from vaultmem.backends.watcher_control import spawn

        vault = self._vault()
        spawn(vault.path, vault.operator, "distill", f"--client={client}", f"--session={session}", "--project=")

    def close(self) -> None:
        if self._opened:
            self._opened.close()

    def _queue_checks(self, *, fix: bool) -> list[Check]:
        from vaultmem.backends.queue import WriteQueue

        queue = WriteQueue(self)
        return [queue.check(fix=fix)] if queue.waiting() else []

    def _vault(self) -> Vault:
        operator, scopes, progress = self._caller
        with self._opening:
            self._opened = self._opened or vaultmem.open_vault(self.place, operator, scopes=scopes, progress=progress)
            return self._opened


class SocketBackend(LocalBackend):
    """It asks at each call, since a watcher may start or stop while an MCP server runs."""

    def call(self, name: str, arguments: Arguments) -> Any:
        operation = OPERATIONS[name]
        if operation.is_warm:
            # The watcher may store a write, and die before it answers.
            arguments = operation.with_request_id(arguments)
            if result := ask_watcher(self.place, name, arguments, self.operator, self._caller.scopes):
                return result
        return super().call(name, arguments)


def ask_watcher(
    root: Path, name: str, arguments: Arguments, operator: str | None = None, scopes: Sequence[str] | None = None
) -> Any:
    """The operation's result, or None if no watcher answers. Raises the operation's VaultError."""
    operation, caller = OPERATIONS[name], {"operator": operator, "scopes": scopes}
    # Importing the result's class takes about as long as a search, so the two overlap.
    reply = exchange(root, name, arguments, caller, meanwhile=lambda: operation.result_type)
    if reply and "error" in reply:
        raise error_from(reply["error"])
    return result_from(reply, operation.result_type) if reply else None
