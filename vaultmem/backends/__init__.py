"""Where a door's calls are carried out: on a server, else by the running watcher, else in this process."""

from collections.abc import Callable
from pathlib import Path

from vaultmem.backends.backend import Backend, Caller


def choose(
    server: str | None, token_file: str | None, find_root: Callable[[], Path], caller: Caller, *, is_hook: bool = False
) -> Backend:
    """A hook must not keep its client waiting, so it gives a server one short try."""
    if server is not None:
        from vaultmem.backends.http import HttpBackend

        return HttpBackend(server, token_file, caller.progress, is_hook=is_hook)
    from vaultmem.backends.local import SocketBackend

    return SocketBackend(find_root(), caller)
