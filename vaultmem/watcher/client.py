"""Asking a running watcher. Every command and hook imports this first, so it imports next to nothing."""

from __future__ import annotations

import _json  # The C halves of `json` and `socket`. The rest is slow to import.
import _socket
import os
from types import SimpleNamespace

from vaultmem.watcher.address import SOCKET, is_private, signature, watcher_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ACKNOWLEDGE_SECONDS = 0.5


def ask(
    root: str | os.PathLike[str], operation: str, arguments: dict[str, Any], *, timeout: float = 5.0, **caller: Any
) -> Any:
    """The result, with attributes for its fields. `caller` gives the operator, project and scopes.

    None when there is no watcher, or it hangs, differs or fails. The caller then does the work itself.
    """
    folder = watcher_folder(root)
    if not hasattr(_socket, "AF_UNIX") or not is_private(folder):
        return None
    request = {"signature": signature(), "operation": operation, "arguments": arguments, "caller": caller}
    try:
        reply = _exchange(os.path.join(folder, SOCKET), _as_line(request), timeout)
        return _parsed(reply) if reply.endswith(b"\n") else None
    except (OSError, ValueError, StopIteration):
        return None


def _as_line(request: dict[str, Any]) -> bytes:
    encode = _json.make_encoder(None, vars, _json.encode_basestring_ascii, None, ":", ",", False, False, True)
    return "".join([*encode(request, 0), "\n"]).encode()


def _parsed(line: bytes) -> Any:
    options: Any = SimpleNamespace(
        strict=True,
        object_hook=lambda fields: SimpleNamespace(**fields),
        object_pairs_hook=None,
        parse_int=int,
        parse_float=float,
        parse_constant=float,
    )
    return _json.make_scanner(options)(line.decode(), 0)[0]


def _exchange(address: str, request: bytes, timeout: float) -> bytes:
    """All that follows the empty line with which the watcher takes a request."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(_ACKNOWLEDGE_SECONDS)
        connection.connect(address)
        connection.sendall(request)
        connection.recv(1)
        connection.settimeout(timeout)
        return b"".join(iter(lambda: connection.recv(1 << 16), b""))
    finally:
        connection.close()
