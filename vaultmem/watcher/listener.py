"""The socket for warm calls. One line of JSON comes in; an empty line, then one line of JSON, goes out."""

import json
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from vaultmem.backends.socket import SOCKET, signature
from vaultmem.base.errors import VaultError, error_fields

Answer = Callable[[str, dict[str, Any], dict[str, Any]], object]
"""From an operation, its arguments and its caller to a result."""

_LONGEST_REQUEST_BYTES = 4_000_000
_log = logging.getLogger("vaultmem")


class Listener:
    """Accepts callers on the watcher's socket, each on a thread of its own."""

    def __init__(self, folder: Path, answer: Answer) -> None:
        self._path = folder / SOCKET
        self._answer = answer
        self._signature = signature()
        self._socket: socket.socket | None = None

    def ensure(self) -> None:
        """Listen, also again after something has cleaned the socket away. The caller holds the watcher's lock."""
        if self._socket and self._path.exists():
            return
        self.close()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(str(self._path))
        os.chmod(self._path, 0o600)
        self._socket.listen(128)
        threading.Thread(target=self._accept, args=(self._socket,), name="listener", daemon=True).start()

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)  # Closing alone does not wake `accept`.
            self._socket.close()

    def _accept(self, listening: socket.socket) -> None:
        while listening.fileno() != -1:
            try:
                connection, _ = listening.accept()
            except OSError:  # It was closed, or file handles ran out for a moment.
                time.sleep(0.05)
            else:
                threading.Thread(target=self._serve, args=(connection,), name="call", daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        """Answer one caller. One with another signature gets no reply, and does the work itself."""
        with connection, connection.makefile("rb") as lines:
            try:
                connection.settimeout(30)
                request = json.loads(lines.readline(_LONGEST_REQUEST_BYTES) or "{}")
                if request.get("signature") == self._signature or request.get("operation") == "state":
                    connection.sendall(b"\n")
                    connection.sendall(json.dumps(self._reply_to(request), default=vars).encode() + b"\n")
            except OSError:
                pass  # The caller has gone.
            except Exception:
                _log.exception("a warm call failed")

    def _reply_to(self, request: dict[str, Any]) -> object:
        try:
            return self._answer(request["operation"], request["arguments"], request["caller"])
        except VaultError as error:
            return {"error": error_fields(error)}
