"""The routes: one for each operation of the facade, MCP, health and metrics."""

import inspect
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from fastapi import Body, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from mcp.server.transport_security import TransportSecuritySettings
from pydantic import ConfigDict, create_model
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vaultmem.agents.mcp_server import PERSON_INSTRUCTIONS, build_server
from vaultmem.backends.server import route_of
from vaultmem.base import errors
from vaultmem.base.giving_way import awaited
from vaultmem.base.limits import FOR_WARM_CALL
from vaultmem.base.results import Identity
from vaultmem.base.version import __version__
from vaultmem.server.lanes import ClientGone, QueueFull, Result, lane_of
from vaultmem.server.metrics import CONTENT_TYPE
from vaultmem.server.middleware import CLIENT_GONE, HEALTH, Gate, Recorder, as_json, refusal, visit_of
from vaultmem.server.tenants import Caller, Health, Tenant, health_of_all, server_settings
from vaultmem.vault.operations import OPERATIONS, Arguments, Operation
from vaultmem.vault.schemas import description_of, parameters_of

_STATUSES = {
    errors.InvalidInput: 400,
    errors.NotFound: 404,
    errors.NoteChanged: 409,
    errors.Refused: 403,
    errors.UnreadableNote: 422,
    QueueFull: 429,
    ClientGone: CLIENT_GONE,
}
_RETRY_AFTER_SECONDS = 2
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
        )(_endpoint(operation))
    for kind in (errors.VaultError, OSError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _failure)
    names = {route_of(operation.name): operation.name for operation in SERVED}
    names |= {HEALTH: "health", _METRICS: "metrics", _MCP: "mcp", "/openapi.json": "openapi"}
    return Recorder(Gate(app, tenants, settings, (*settings.hosts, *hosts)), names, logs=settings.log_requests)


def _caller(scope: Scope) -> Caller:
    caller = visit_of(scope).caller
    assert caller  # The gate lets nobody else this far.
    return caller


def _call(operation: Operation, arguments: Arguments, request: Request) -> object:
    """Carry out an operation on the token's vault, as that token may see it. The log and the metrics are told of it."""
    visit, caller = visit_of(request.scope), _caller(request.scope)
    grant = caller.grant
    visit.operation = operation.name
    try:
        caller.tenant.check_running()
        if grant.read_only and operation.effect != "reads":
            raise errors.Refused("this token is read-only.", "Ask for one that may write.")
        vault = caller.tenant.vault.view(grant.operator, "", grant.scopes, FOR_WARM_CALL, is_remote=True)
        with awaited() if lane_of(operation, arguments) == "other" else nullcontext():  # The others may take long.
            result = operation.run(vault, arguments)
    except errors.VaultError as error:
        visit.error_status = _status_of(error)
        raise
    visit.mode = getattr(result, "mode", None)
    if isinstance(result, Identity):
        return replace(result, scopes=tuple(grant.scopes), read_only=grant.read_only)
    return result


async def _in_lane(operation: Operation, arguments: Arguments, request: Request, work: Callable[[], Result]) -> Result:
    """Run a call's work on a thread of the token's vault, once it is its turn."""
    visit = visit_of(request.scope)
    visit.operation = operation.name
    try:
        return await _caller(request.scope).tenant.lanes[lane_of(operation, arguments)].run(work, request.receive)
    except (QueueFull, ClientGone) as error:
        visit.error_status = _status_of(error)
        raise


class _Tools:
    """MCP over HTTP. A token for one person gets tools whose `person` may be left out."""

    def __init__(self, body_bytes: int) -> None:
        self._servers = (
            build_server(_call, SERVED, on_thread=_in_lane),
            build_server(_call, SERVED, PERSON_INSTRUCTIONS, for_one_person=True, on_thread=_in_lane),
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
        app = self._for_one_person if _caller(scope).scopes.sole_person else self._for_anyone

        async def send_or_refuse(message: Message) -> None:
            """The SDK answers every failed tool call with 200. A full queue must show in HTTP itself."""
            if visit_of(scope).error_status != _STATUSES[QueueFull]:
                await send(message)
            elif message["type"] == "http.response.start":
                await _queue_is_full()(scope, receive, send)

        await app(scope, receive, send_or_refuse)


def _endpoint(operation: Operation) -> Callable[..., Awaitable[Response]]:
    """The function behind one route, with a model of its body."""
    fields: dict[str, Any] = {
        p.name: (p.annotation, ... if p.default is inspect.Parameter.empty else p.default)
        for p in parameters_of(operation, for_one_person=True)
    }
    needs_person = any(p.name == "person" and p.default is inspect.Parameter.empty for p in parameters_of(operation))
    name = operation.name.title().replace("_", "") + "Arguments"
    config = ConfigDict(extra="forbid", allow_inf_nan=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", 'Field name "copy"')  # It hides a deprecated method that nothing calls.
        model = create_model(name, __config__=config, project=(str | None, None), **fields)

    async def endpoint(request: Request, body: Any = None) -> Response:
        if body is None and any(field.is_required() for field in model.model_fields.values()):
            raise errors.InvalidInput("the arguments are missing.", "Send them as a JSON object.")
        arguments = dict(body or model())
        if needs_person and arguments["person"] is None and not _caller(request.scope).scopes.sole_person:
            return refusal(422, errors.InvalidInput("person: only a token for one person may leave it out."))
        return await _in_lane(operation, arguments, request, lambda: as_json(_call(operation, arguments, request)))

    endpoint.__annotations__["body"] = Annotated[model, Body()]
    return endpoint


def _health(tenants: Sequence[Tenant]) -> Callable[[Request], Awaitable[Health]]:
    async def health(request: Request) -> Health:
        """The mode in which a search really runs, and the work that is not on the remote yet.

        With a token it is of that token's vault, and without one the worst of all.
        """
        caller = visit_of(request.scope).caller
        return await (caller.tenant.health() if caller else health_of_all(tenants))

    return health


async def _metrics(request: Request) -> Response:
    caller = _caller(request.scope)
    if caller.scopes.persons:
        raise errors.Refused("the metrics count everyone's requests, and this token is limited to a person.")
    tenant = caller.tenant
    tenant.check_running()
    measure = partial(tenant.metrics.text, tenant.vault, {name: lane.calls for name, lane in tenant.lanes.items()})
    return Response(await tenant.lanes["metrics"].run(measure, request.receive), media_type=CONTENT_TYPE)


def _queue_is_full() -> Response:
    busy = errors.Busy("too many calls to this vault are waiting, so this one was not run.", "Send it again later.")
    return refusal(429, busy, "too_many_requests", {"Retry-After": str(_RETRY_AFTER_SECONDS)})


def _status_of(error: Exception) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)


async def _failure(request: Request, error: Exception) -> Response:
    """The response to an error."""
    if isinstance(error, RequestValidationError):
        problems = (
            f"{'.'.join(map(str, problem['loc'][1:])) or 'body'}: {problem['msg']}" for problem in error.errors()[:5]
        )
        return refusal(422, errors.InvalidInput(f"{'; '.join(problems)}.", "See /openapi.json."))
    if isinstance(error, HTTPException):
        no_route = errors.Refused(f"{error.detail}.", "See /openapi.json.")
        return refusal(error.status_code, no_route, "bad_request", dict(error.headers or {}))
    if isinstance(error, QueueFull):
        return _queue_is_full()
    status = _status_of(error)
    if (status == 503 and not visit_of(request.scope).caller) or not isinstance(error, errors.VaultError):
        return refusal(503, errors.StorageFailed("the server cannot use its vault.", "Run `vaultmem doctor` there."))
    return refusal(status, error)
