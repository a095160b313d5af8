"""Where a vault's watcher is found, and one exchange over its socket."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from vaultmem.backends.backend import ANSWER_SECONDS, to_json
from vaultmem.base.places import SERVER_VARIABLE, TOKEN_VARIABLE, vault_id
from vaultmem.base.runtime_folder import RUNTIME_FOLDER, is_private
from vaultmem.base.version import __version__

SOCKET = "socket"
_ACKNOWLEDGE_SECONDS = 0.5
_PER_CALL_VARIABLES = ("VAULTMEM_VAULT", "VAULTMEM_OPERATOR", "VAULTMEM_CAPTURE", SERVER_VARIABLE, TOKEN_VARIABLE)


def watcher_folder(root: Path) -> Path:
    """The folder of a watcher's socket and lock."""
    return Path(RUNTIME_FOLDER, vault_id(root))


def signature() -> str:
    """All that makes two processes answer alike. A watcher declines a caller with another."""
    names = {name for name in os.environ if name.startswith("VAULTMEM_") and name not in _PER_CALL_VARIABLES}
    names.add("TZ")
    for ours, fallback in (("VAULTMEM_CACHE_DIR", "XDG_CACHE_HOME"), ("VAULTMEM_CONFIG_DIR", "XDG_CONFIG_HOME")):
        if not os.environ.get(ours):
            names.update((fallback, "HOME"))
    variables = sorted((name, os.environ[name]) for name in names if os.environ.get(name))
    return repr((__version__, variables))


def exchange(
    root: Path,
    name: str,
    arguments: dict[str, Any] | None = None,
    caller: dict[str, Any] | None = None,
    timeout: float = ANSWER_SECONDS,
    meanwhile: Callable[[], object] = lambda: None,
) -> dict[str, Any] | None:
    """Send one line of JSON. The watcher takes it with an empty line, and then answers with one line.

    `meanwhile` runs while the watcher works. None when there is no watcher, or it hangs, dies or has another signature.
    """
    folder = watcher_folder(root)
    request = {"signature": signature(), "operation": name, "arguments": arguments or {}, "caller": caller or {}}
    if is_private(folder.parent) and (folder / SOCKET).exists():
        import socket

        with suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_ACKNOWLEDGE_SECONDS)
            connection.connect(str(folder / SOCKET))
            connection.sendall(to_json(request) + b"\n")
            meanwhile()
            connection.recv(1)
            connection.settimeout(timeout)
            with connection.makefile("rb") as lines:
                reply: dict[str, Any] = json.loads(lines.readline())
                return reply
    return None
