"""The routes: one for each operation of the facade, MCP, health, metrics, the inbox and the chat box."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vaultmem.agents.mcp_server import PERSON_INSTRUCTIONS, build_server
from vaultmem.backends.server import route_of
from vaultmem.base import errors
from vaultmem.base.version import __version__
from vaultmem.server import inbox, widget
from vaultmem.server.calls import STATUSES, call, caller_of, endpoint_of, failure, in_lane, queue_is_full
from vaultmem.server.lanes import QueueFull
from vaultmem.server.metrics import CONTENT_TYPE
from vaultmem.server.middleware import HEALTH, Gate, Recorder, visit_of
from vaultmem.server.tenants import Health, Tenant, health_of_all, server_settings
from vaultmem.vault.operations import OPERATIONS
from vaultmem.vault.schemas import description_of

_MCP = "/mcp"
_METRICS = "/metrics"
SERVED = [operation for operation in OPERATIONS.values() if operation.is_served]


@dataclass(frozen=True)
class Problem:
    """An error, with the name of its class in the library."""

    code: str
    type: str
    message: str
    cure: str


@dataclass(frozen=True)
class Failure:
    """The body of every failed request."""

    error: Problem


def build_app(tenants: Sequence[Tenant], hosts: Iterable[str] = ()) -> ASGIApp:
    """The whole HTTP application, behind its gate. `hosts` are further names to answer to."""
    settings = server_settings()
    tools = _Tools(settings.body_bytes)
    app = FastAPI(title="vaultmem", version=__version__, docs_url=None, redoc_url=None, lifespan=tools.running)
    app.add_route(_MCP, tools, ["POST"], include_in_schema=False)  # type: ignore[arg-type]
    app.get(HEALTH, response_model=Health, operation_id="health")(_health(tenants))
    app.get(_METRICS, include_in_schema=False)(_metrics)
    for operation in SERVED:
        app.post(
            route_of(operation.name),
            operation_id=operation.name,
            summary=operation.name.replace("_", " "),
            description=description_of(operation),
            response_model=operation.result_type,
            responses={"4XX": {"model": Failure}, 503: {"model": Failure}},
            dependencies=[Depends(HTTPBearer())],
        )(endpoint_of(operation))
    pages = {"inbox": inbox.routes(tenants), "widget": widget.routes(tenants, settings)}
    for routes in pages.values():
        app.include_router(routes, include_in_schema=False)
    for kind in (errors.VaultError, OSError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, failure)
    names = {route_of(operation.name): operation.name for operation in SERVED}
    names |= {HEALTH: "health", _METRICS: "metrics", _MCP: "mcp", "/openapi.json": "openapi"}
    of_pages = {route.path: name for name, each in pages.items() for route in each.routes if isinstance(route, Route)}
    gate = Gate(app, tenants, settings, (*settings.hosts, *hosts), of_pages)
    return Recorder(gate, names | of_pages, logs=settings.log_requests)


class _Tools:
    """MCP over HTTP. A token for one person gets tools whose `person` may be left out."""

    def __init__(self, body_bytes: int) -> None:
        self._servers = (
            build_server(call, SERVED, on_thread=in_lane),
            build_server(call, SERVED, PERSON_INSTRUCTIONS, for_one_person=True, on_thread=in_lane),
        )
        self._for_anyone, self._for_one_person = (
            server.streamable_http_app(
                json_response=True,
                stateless_http=True,
                max_request_body_size=body_bytes,
                # The gate does that.
                transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
            )
            for server in self._servers
        )

    @asynccontextmanager
    async def running(self, app: FastAPI) -> AsyncIterator[None]:
        async with self._servers[0].session_manager.run(), self._servers[1].session_manager.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._for_one_person if caller_of(scope).scopes.sole_person else self._for_anyone

        async def send_or_refuse(message: Message) -> None:
            """The SDK answers every failed tool call with 200. A full queue must show in HTTP itself."""
            if visit_of(scope).error_status != STATUSES[QueueFull]:
                await send(message)
            elif message["type"] == "http.response.start":
                await queue_is_full()(scope, receive, send)

        await app(scope, receive, send_or_refuse)


def _health(tenants: Sequence[Tenant]) -> Callable[[Request], Awaitable[Health]]:
    async def health(request: Request) -> Health:
        """The mode in which a search really runs, and the work that is not on the remote yet.

        With a token it is of that token's vault, and without one the worst of all.
        """
        caller = visit_of(request.scope).caller
        return await (caller.tenant.health() if caller else health_of_all(tenants))

    return health


async def _metrics(request: Request) -> Response:
    caller = caller_of(request.scope)
    if caller.scopes.persons:
        raise errors.Refused("the metrics count everyone's requests, and this token is limited to a person.")
    tenant = caller.tenant
    tenant.check_running()
    measure = partial(tenant.metrics.text, tenant.vault, {name: lane.calls for name, lane in tenant.lanes.items()})
    return Response(await tenant.lanes["metrics"].run(measure, request.receive), media_type=CONTENT_TYPE)
