"""Calling a vaultmem server over HTTP."""

import os
import ssl
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx
from socksio import SOCKSError

from vaultmem.backends.backend import result_from, to_json
from vaultmem.base.errors import (
    Busy,
    InvalidInput,
    InvalidSettings,
    Refused,
    ServerUnavailable,
    UnknownToken,
    VaultError,
    error_from,
)
from vaultmem.base.places import TOKEN_VARIABLE
from vaultmem.base.proxies import LOOPBACK, REQUEST_ERRORS, proxy_for
from vaultmem.base.retries import LONGEST_PAUSE_SECONDS, TryAgain, requested_pause, with_retries
from vaultmem.vault.operations import OPERATIONS, Arguments, Operation

RETRIES = 4
NEEDS_CLONE = (
    "that works on this machine's files, so a server does not offer it.",
    "Do it on the server, or on a clone.",
)
_CONNECT_SECONDS = 5.0
_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError, SOCKSError)


def route_of(name: str) -> str:
    return "/v1/" + name.replace("_", "/")


class Server:
    """One server, with one token. No message names the token. Threads may share it."""

    def __init__(self, url: str, token: str | None, timeout: float, retries: int) -> None:
        """Without a token, VAULTMEM_TOKEN gives it. `timeout` is in seconds, for each attempt."""
        self.url = checked_url(url)
        self.is_loopback = urlsplit(self.url).hostname in LOOPBACK
        self.token = _checked_token(token)
        self._attempts = retries + 1
        self._client = self._open_client(timeout)

    def call(self, name: str, arguments: Arguments) -> Any:
        operation, arguments = OPERATIONS[name], dict(arguments)
        if not operation.is_served:
            raise Refused(*NEEDS_CLONE)
        _check_names(operation, arguments)
        if not arguments.pop("mask", True):
            raise Refused("a server always masks secrets.", "To keep what looks like one, write it on a clone.")
        arguments = operation.with_request_id(arguments)
        is_repeatable = operation.effect == "reads" or "request_id" in arguments
        body = to_json(arguments)
        response = with_retries(lambda number: self._post(name, body, is_repeatable), self._attempts)
        try:
            fields = response.json()
        except ValueError:
            raise self._error_in(response) from None
        try:
            return result_from(fields or {}, operation.result_type)
        except (TypeError, AttributeError):
            problem = f"the server at {self.url} answered in a form that this release cannot read."
            raise ServerUnavailable(problem, "Give both machines the same release.") from None

    def close(self) -> None:
        self._client.close()

    def _open_client(self, timeout: float) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        timeouts = httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS))
        try:
            certificates = ssl.create_default_context()  # The system's, so that a team's own authority is trusted.
            transport = httpx.HTTPTransport(certificates, proxy=proxy_for(self.url))
            return httpx.Client(headers=headers, timeout=timeouts, transport=transport)
        except (OSError, ImportError, ValueError, httpx.InvalidURL) as error:
            cure = "Check this machine's proxy and certificate variables."
            raise InvalidSettings(f"no connection can be set up ({type(error).__name__}).", cure) from None

    def _post(self, name: str, body: bytes, is_repeatable: bool) -> httpx.Response:
        """One attempt. Another may follow if the server did not run it, or if running it twice does no harm."""
        try:
            response = self._client.post(self.url + route_of(name), content=body)
        except REQUEST_ERRORS as cause:
            if is_repeatable or isinstance(cause, _NOT_SENT):
                raise TryAgain(self._unreachable(cause)) from cause
            raise self._unreachable(cause) from cause
        if response.is_success:
            return response
        error = self._error_in(response)
        may_pass = response.is_server_error and isinstance(error, Busy | ServerUnavailable)
        if response.status_code == httpx.codes.TOO_MANY_REQUESTS or (may_pass and is_repeatable):
            pause = requested_pause(response.headers)
            raise TryAgain(error, pause and min(pause, LONGEST_PAUSE_SECONDS))
        raise error

    def _unreachable(self, error: Exception) -> ServerUnavailable:
        reason = str(error) or type(error).__name__
        cure = "Check the address, and that `vaultmem serve` runs."
        if "CERTIFICATE_VERIFY_FAILED" in reason:
            cure = "Check the address, or have this machine trust the certificate, as with SSL_CERT_FILE."
        return ServerUnavailable(f"the server at {self.url} does not answer ({reason}).", cure)

    def _error_in(self, response: httpx.Response) -> VaultError:
        """The error that a reply stands for. The vault's own errors come back as they were raised."""
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            fields = response.json()["error"]
            if fields["code"] == "unauthorised":
                cure = "Ask for one from `vaultmem token add`."
                return UnknownToken(f"the server at {self.url} does not know this token.", cure)
            if fields["code"] == "bad_request":
                cure = "Check the address, or upgrade vaultmem there."
                return Refused(f"the server at {self.url} has no such route.", cure)
            return error_from(fields)
        cure = "Try again later." if response.is_server_error else "Check the address: redirects are not followed."
        return ServerUnavailable(
            f"{self.url} answered {response.status_code}, and not as a vaultmem server does.", cure
        )


def _check_names(operation: Operation, arguments: Arguments) -> None:
    """Raise TypeError for a missing or unknown argument, as the method itself would."""
    own = {name: value for name, value in arguments.items() if name not in ("project", *operation.owners)}
    options = operation.signature.bind(**own).arguments.get("options", {})
    if unknown := options.keys() - {"mask", "sync", "request_id"}:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def _checked_token(given: str | None) -> str:
    token = (os.environ.get(TOKEN_VARIABLE, "") if given is None else given).strip()
    if not token:
        raise InvalidInput(
            "there is no token.", f"Set {TOKEN_VARIABLE} to one from `vaultmem token add` on the server."
        )
    if not (token.isascii() and token.isprintable()):
        raise InvalidInput("the token holds characters that no token has.", "Copy it again.")
    return token


def checked_url(url: str) -> str:
    """The address without a slash at its end."""
    url = url.strip()
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = url.isascii() and url.isprintable() and not any(char in url for char in " @?#")
        if is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    # It is not repeated, since it may hold a password.
    raise InvalidInput("that is no server's address.", "Give one such as https://memory.example.com, with no password.")
