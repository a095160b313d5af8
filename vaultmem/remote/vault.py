"""`open_remote` and its async twin."""

import asyncio
import copy
import ssl
import time
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import httpx

from vaultmem.base.errors import InvalidSettings
from vaultmem.base.names import checked_name
from vaultmem.base.results import Identity
from vaultmem.base.scopes import Scopes
from vaultmem.remote.calls import Request
from vaultmem.remote.parts import Part
from vaultmem.remote.server import WHOAMI, Server
from vaultmem.vault.operations import Operation

if TYPE_CHECKING:
    from vaultmem.vault.facade import Vault as _Methods
else:
    _Methods = object

_CONNECT_SECONDS = 5.0
_Client = TypeVar("_Client", httpx.Client, httpx.AsyncClient)


class _Remote(Part):
    """What the plain and the async vault share."""

    def __init__(self, server: Server, project: str | None, retries: int) -> None:
        super().__init__(self._call)
        self.url = server.url
        self.project = checked_name(project, "project") if project else None
        self._server = server
        self._retries = retries

    def _call(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        if self.project:
            arguments = arguments | {"project": self.project}
        reads = operation.effect == "reads"
        request = Request(self._server, operation.name, arguments, operation.result_type, self._retries, reads=reads)
        return self._post(request)

    def _whoami(self) -> Any:
        return self._post(Request(self._server, WHOAMI, {}, Identity, self._retries, reads=True))

    def _post(self, request: Request) -> Any:
        raise NotImplementedError

    def _open_client(self, kind: type[_Client], timeout: float) -> _Client:
        limits = httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS))
        without_proxy: Any = {"all://": None, "http://": None, "https://": None} if self._server.is_loopback else None
        try:
            certificates = ssl.create_default_context()  # The system's, which the hooks go by too.
            return kind(headers=self._server.headers, timeout=limits, verify=certificates, mounts=without_proxy)
        except (OSError, ImportError, ValueError, httpx.InvalidURL) as error:
            cure = "Check this machine's proxy and certificate variables."
            raise InvalidSettings(f"no connection can be set up ({type(error).__name__}). {cure}") from None


class RemoteVault(_Remote, _Methods):
    """A vault on a server, with the methods of `Vault` that a server offers. Threads may share it."""

    def __init__(self, server: Server, project: str | None, timeout: float, retries: int) -> None:
        super().__init__(server, project, retries)
        self._client = self._open_client(httpx.Client, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.close()

    def whoami(self) -> Identity:
        """Who the token is to the server, and what it may do."""
        identity: Identity = self._whoami()
        return identity

    @cached_property
    def _identity(self) -> Identity:
        return self.whoami()

    @property
    def operator(self) -> str:
        return self._identity.operator

    @property
    def scopes(self) -> Scopes:
        return Scopes.parse(self._identity.scopes)

    def view(self, *, project: str) -> Self:  # type: ignore[override]
        """The same connection for another project, or with an empty one for none. It is for our own doors."""
        other = copy.copy(self)
        _Remote.__init__(other, self._server, project, self._retries)
        return other

    def _post(self, request: Request) -> Any:
        while True:
            try:
                response = self._client.post(request.url, content=request.body)
            except httpx.HTTPError as error:
                time.sleep(request.pause_after(error))
                continue
            if response.is_success:
                return request.result(response)
            time.sleep(request.pause_after(response))


class AsyncRemoteVault(_Remote):
    """The same as `RemoteVault`, where each operation is awaited."""

    def __init__(self, server: Server, project: str | None, timeout: float, retries: int) -> None:
        super().__init__(server, project, retries)
        self._client = self._open_client(httpx.AsyncClient, timeout)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._client.aclose()

    async def whoami(self) -> Identity:
        """Who the token is to the server, and what it may do."""
        identity: Identity = await self._whoami()
        return identity

    async def _post(self, request: Request) -> Any:
        while True:
            try:
                response = await self._client.post(request.url, content=request.body)
            except httpx.HTTPError as error:
                await asyncio.sleep(request.pause_after(error))
                continue
            if response.is_success:
                return request.result(response)
            await asyncio.sleep(request.pause_after(response))


def open_remote(
    url: str, token: str | None = None, *, project: str | None = None, timeout: float = 150.0, retries: int = 4
) -> RemoteVault:
    """A vault that `vaultmem serve` holds. Nothing is sent before the first call, and no model or index is loaded.

    The token defaults to VAULTMEM_TOKEN, and decides the operator and the scopes. `timeout` is in seconds, for each
    attempt. A write that is tried again keeps its request id, so it is stored once.
    """
    return RemoteVault(Server(url, token), project, timeout, retries)


def open_remote_async(
    url: str, token: str | None = None, *, project: str | None = None, timeout: float = 150.0, retries: int = 4
) -> AsyncRemoteVault:
    """As `open_remote`, for asyncio."""
    return AsyncRemoteVault(Server(url, token), project, timeout, retries)
