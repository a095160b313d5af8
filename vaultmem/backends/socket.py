"""The backend that hands warm operations to a running watcher, and does the rest in this process."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vaultmem.backends.backend import result_from
from vaultmem.backends.local import LocalBackend
from vaultmem.backends.watcher_socket import exchange
from vaultmem.base.errors import error_from
from vaultmem.vault.operations import OPERATIONS, Arguments


class SocketBackend(LocalBackend):
    """It asks at each call, since a watcher may start or stop while an MCP server runs."""

    def call(self, name: str, arguments: Arguments) -> Any:
        operation = OPERATIONS[name]
        if operation.is_warm:
            arguments = operation.with_request_id(
                arguments
            )  # The watcher may store a write, and die before it answers.
            if result := ask_watcher(self.place, name, arguments, self.operator, self._caller.scopes):
                return result
        return super().call(name, arguments)


def ask_watcher(
    root: Path, name: str, arguments: Arguments, operator: str | None = None, scopes: Sequence[str] | None = None
) -> Any:
    """The operation's result, or None if no watcher answers. Raises the operation's VaultError."""
    reply = exchange(root, name, arguments, {"operator": operator, "scopes": scopes})
    if reply and "error" in reply:
        raise error_from(reply["error"])
    return result_from(name, reply) if reply else None
