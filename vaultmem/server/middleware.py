"""What every request passes: the gate, which checks Host, Origin, token, rate and size, and the request log.

Neither the log nor the counts behind /metrics hold a word of a request's body, query or token.
"""

import json
import logging
import math
import time
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv6Address, IPv6Network
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vaultmem.base.errors import Busy, InvalidInput, InvalidSettings, Refused, UnknownToken, VaultError, error_fields
from vaultmem.base.proxies import LOOPBACK
from vaultmem.base.settings.schema import ServerSettings
from vaultmem.server.metrics import WITHOUT_TOKEN
from vaultmem.server.tenants import Caller, Tenant, caller_with

_VISIT = "vaultmem.visit"
_log = logging.getLogger("vaultmem.requests")
HEALTH = "/health"
CLIENT_GONE = 499
"""The status that is logged for a call that was dropped, as in nginx."""
_MOST_CALLERS = 10_000


@dataclass
class Visit:
    """What is known of one request. The gate and the routes fill it in."""

    operation: str
    caller: Caller | None = None
    status: int = 500
    error_status: int | None = None
    """The status that its error stands for. A failed MCP call has one too, though its HTTP status is 200."""
    mode: str | None = None
    is_poll: bool = False
    """A page sends it every few seconds, so it is logged only if it fails."""


def visit_of(scope: Scope) -> Visit:
    visit: Visit = scope[_VISIT]
    return visit


class Recorder:
    """ASGI middleware that logs and counts each request, also one that the gate refuses."""

    def __init__(self, app: ASGIApp, operations: Mapping[str, str], *, logs: bool) -> None:
        """`operations` names each route. Any other path is the caller's own text, and is not kept."""
        self._app = app
        self._operations = operations
        self._logs = logs

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        is_known = scope["path"] in self._operations
        visit = scope[_VISIT] = Visit(self._operations[scope["path"]] if is_known else "unknown")
        request = f"{scope['method']} {scope['path'] if is_known else '(unknown)'}"
        started = time.monotonic()

        async def noting_status(message: Message) -> None:
            if message["type"] == "http.response.start":
                visit.status = visit.error_status or message["status"]
            await send(message)

        try:
            return await self._app(scope, receive, noting_status)
        finally:
            self._record(visit, request, (scope.get("client") or ["-"])[0], time.monotonic() - started)

    def _record(self, visit: Visit, request: str, address: str, seconds: float) -> None:
        fields = {"ms": f"{seconds * 1000:.1f}", "operation": visit.operation, "mode": visit.mode, "from": address}
        if caller := visit.caller:
            caller.tenant.metrics.count(visit.operation, visit.status, seconds, visit.mode)
            fields |= {"vault": _quoted(caller.tenant.name), "token": _quoted(caller.grant.name)}
        else:
            WITHOUT_TOKEN.labels(visit.status).inc()
        if self._logs and not (visit.is_poll and visit.status == 200):
            details = " ".join(f"{name}={value}" for name, value in fields.items() if value)
            _log.info("%s %d %s", request, visit.status, details)


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def as_json(body: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(body, default=vars), status, headers, "application/json")


def refusal(status: int, error: VaultError, code: str = "", headers: dict[str, str] | None = None) -> Response:
    """`code` is for what only a server can refuse."""
    return as_json({"error": error_fields(error) | {"code": code or error.code}}, status, headers)


class RateLimiter:
    """A bucket for each caller, which holds one period's requests and refills steadily."""

    def __init__(self, size: int, seconds: int = 60) -> None:
        self._size = size
        self._seconds = seconds
        self._buckets: dict[str, tuple[float, float]] = {}

    def wait_for(self, caller: str) -> int:
        """0 if the request may go ahead, else the seconds until one may."""
        now = time.monotonic()
        level, then = self._buckets.pop(caller, (self._size, now))
        level = min(level + (now - then) * self._size / self._seconds, self._size)
        self._buckets[caller] = (level - 1 if level >= 1 else level, now)
        if len(self._buckets) > _MOST_CALLERS:
            del self._buckets[next(iter(self._buckets))]
        return 0 if level >= 1 else math.ceil((1 - level) * self._seconds / self._size)


def address_of(scope: Scope) -> str:
    """The caller's, to limit by. One IPv6 customer has a whole /64."""
    host = str((scope.get("client") or [""])[0])
    with suppress(ValueError):
        address = IPv6Address(host)
        return str(address.ipv4_mapped or IPv6Network((address, 64), strict=False))
    return host


class Gate:
    """ASGI middleware that refuses a request, or passes it on with its caller noted in the visit."""

    def __init__(
        self,
        app: ASGIApp,
        tenants: Sequence[Tenant],
        settings: ServerSettings,
        hosts: Iterable[str],
        pages: Container[str],
    ) -> None:
        """`pages` are the paths for browsers. Their routes check the Origin themselves, and find their own caller."""
        self._app = app
        self._pages = pages
        self._tenants = tenants
        self._settings = settings
        self._hosts = {_host_name(host) or host for host in (*LOOPBACK, *hosts)}
        self._limiter = RateLimiter(settings.requests_a_minute)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if refused := self._check(scope, Headers(scope=scope)):
            return await refused(scope, receive, send)
        body, more = bytearray(), True
        while more and len(body) <= self._settings.body_bytes:  # A chunked body states no length.
            message = await receive()
            if message["type"] == "http.disconnect":  # Half a body must not pass for a call.
                visit_of(scope).status = CLIENT_GONE
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
        if len(body) > self._settings.body_bytes:
            return await self._too_large()(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)

    def _check(self, scope: Scope, headers: Headers) -> Response | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if _host_name(host) not in self._hosts:
            wrong_host = InvalidSettings("this server does not answer to that Host.", "Add it to server.hosts.")
            return refusal(421, wrong_host, "wrong_host")
        is_page = scope["path"] in self._pages
        if (
            not is_page
            and origin is not None
            and origin not in (f"http://{host}", f"https://{host}", *self._settings.origins)
        ):
            wrong_origin = Refused("requests from that Origin are refused.", "Add it to server.origins.")
            return refusal(403, wrong_origin, "wrong_origin")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        try:
            caller = visit_of(scope).caller = (
                caller_with(token.strip(), self._tenants) if scheme.lower() == "bearer" and not is_page else None
            )
        except InvalidSettings:
            return refusal(
                503, InvalidSettings("the server cannot read its tokens.", "Run `vaultmem token list` there.")
            )

        bucket = f"{caller.tenant.name}\0{caller.grant.name}" if caller else address_of(scope)
        if wait := self._limiter.wait_for(bucket):
            busy = Busy(f"the limit is {self._settings.requests_a_minute} requests a minute.", "Wait.")
            return refusal(429, busy, "too_many_requests", {"Retry-After": str(wait)})
        if not caller and not is_page and scope["path"] != HEALTH:
            cure = "Send `Authorization: Bearer TOKEN`, with a token from `vaultmem token add`."
            unknown = UnknownToken("there is no valid token.", cure)
            return refusal(401, unknown, "unauthorised", {"WWW-Authenticate": "Bearer"})
        length = headers.get("content-length", "0")
        return self._too_large() if length.isdecimal() and int(length) > self._settings.body_bytes else None

    def _too_large(self) -> Response:
        problem = f"the limit for a body is {self._settings.body_bytes:,} bytes."
        return refusal(413, InvalidInput(problem, "Send less at once."), "too_large")


def _host_name(host: str) -> str | None:
    try:
        return None if "@" in host else urlsplit(f"//{host}").hostname
    except ValueError:
        return None
