"""The request log, and the counts behind /metrics. Neither holds a word of a request's body, query or token."""

import json
import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vaultmem.server.metrics import WITHOUT_TOKEN
from vaultmem.server.tenants import Caller

_VISIT = "vaultmem.visit"
_log = logging.getLogger("vaultmem.requests")


@dataclass
class Visit:
    """What is known of one request. The gate and the routes fill it in."""

    operation: str
    caller: Caller | None = None
    status: int = 500
    error_status: int | None = None
    """The status that its error stands for. A failed MCP call has one too, though its HTTP status is 200."""
    mode: str | None = None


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
        if self._logs:
            details = " ".join(f"{name}={value}" for name, value in fields.items() if value)
            _log.info("%s %d %s", request, visit.status, details)


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
