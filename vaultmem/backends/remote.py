"""`open_remote` and its async twin: the library's way to a server."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from vaultmem.backends.backend import ANSWER_SECONDS
from vaultmem.backends.proxy import Call, Proxy
from vaultmem.backends.server import NEEDS_CLONE, RETRIES, Server
from vaultmem.base.errors import Refused
from vaultmem.base.names import checked_name
from vaultmem.base.results import Identity
from vaultmem.base.scopes import Scopes
from vaultmem.vault.operations import Arguments

if TYPE_CHECKING:
    from vaultmem.vault.facade import Vault as _Methods
else:
    _Methods = object

_CALLS_AT_ONCE = 100
"""As many as httpx keeps connections."""


class _Remote(Proxy):
    """What the plain and the async vault share."""

    def __init__(self, server: Server, call: Call, project: str | None) -> None:
        self.url = server.url
        self.project = checked_name(project, "project") if project else None
        self._server = server
        super().__init__(call, "", {"project": self.project} if project else {})


class RemoteVault(_Remote, _Methods):
    """A vault on a server, with the methods of `Vault` that a server offers. Threads may share it."""

    def __init__(self, server: Server, project: str | None) -> None:
        super().__init__(server, server.call, project)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._server.close()

    @property
    def path(self) -> Path:
        raise Refused(*NEEDS_CLONE)

    @property
    def operator(self) -> str:
        return self._identity.operator

    @property
    def scopes(self) -> Scopes:
        return Scopes.parse(self._identity.scopes)

    @cached_property
    def _identity(self) -> Identity:
        return self.whoami()


class AsyncRemoteVault(_Remote):
    """The same as `RemoteVault`, where each operation is awaited."""

    def __init__(self, server: Server, project: str | None) -> None:
        super().__init__(server, self._call_in_thread, project)
        self._threads = ThreadPoolExecutor(_CALLS_AT_ONCE)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._server.close()

    async def _call_in_thread(self, name: str, arguments: Arguments) -> Any:
        return await asyncio.wrap_future(self._threads.submit(self._server.call, name, arguments))


def open_remote(
    url: str,
    token: str | None = None,
    *,
    project: str | None = None,
    timeout: float = ANSWER_SECONDS,
    retries: int = RETRIES,
) -> RemoteVault:
    """A vault that `vaultmem serve` holds. Nothing is sent before the first call, and no model or index is loaded.

    The token defaults to VAULTMEM_TOKEN, and decides the operator and the scopes. `timeout` is in seconds, for each
    attempt. A write that is tried again keeps its request id, so it is stored once.
    """
    return RemoteVault(Server(url, token, timeout, retries), project)


def open_remote_async(
    url: str,
    token: str | None = None,
    *,
    project: str | None = None,
    timeout: float = ANSWER_SECONDS,
    retries: int = RETRIES,
) -> AsyncRemoteVault:
    """As `open_remote`, for asyncio."""
    return AsyncRemoteVault(Server(url, token, timeout, retries), project)
