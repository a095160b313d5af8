"""From a request to an operation on the caller's vault, and from an error to a response."""

import inspect
import warnings
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Annotated, Any

from fastapi import Body, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ConfigDict, create_model
from starlette.exceptions import HTTPException
from starlette.types import Scope

from vaultmem.base import errors
from vaultmem.base.giving_way import awaited
from vaultmem.base.limits import FOR_WARM_CALL
from vaultmem.base.results import Identity
from vaultmem.server.lanes import ClientGone, QueueFull, Result, lane_of
from vaultmem.server.middleware import CLIENT_GONE, as_json, refusal, visit_of
from vaultmem.server.tenants import Caller
from vaultmem.vault.operations import Arguments, Operation
from vaultmem.vault.schemas import parameters_of

STATUSES = {
    errors.InvalidInput: 400,
    errors.UnknownToken: 401,
    errors.NotFound: 404,
    errors.NoteChanged: 409,
    errors.Refused: 403,
    errors.UnreadableNote: 422,
    QueueFull: 429,
    ClientGone: CLIENT_GONE,
}
_RETRY_AFTER_SECONDS = 2


def caller_of(scope: Scope) -> Caller:
    caller = visit_of(scope).caller
    assert caller  # The gate lets nobody else this far.
    return caller


def call(operation: Operation, arguments: Arguments, request: Request) -> object:
    """Carry out an operation on the token's vault, as that token may see it. The log and the metrics are told of it."""
    visit, caller = visit_of(request.scope), caller_of(request.scope)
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
        visit.error_status = status_of(error)
        raise
    visit.mode = getattr(result, "mode", None)
    if isinstance(result, Identity):
        return replace(result, scopes=tuple(grant.scopes), read_only=grant.read_only)
    return result


async def in_lane(operation: Operation, arguments: Arguments, request: Request, work: Callable[[], Result]) -> Result:
    """Run a call's work on a thread of the token's vault, once it is its turn."""
    visit = visit_of(request.scope)
    visit.operation = operation.name
    try:
        return await caller_of(request.scope).tenant.lanes[lane_of(operation, arguments)].run(work, request.receive)
    except (QueueFull, ClientGone) as error:
        visit.error_status = status_of(error)
        raise


def endpoint_of(operation: Operation) -> Callable[..., Awaitable[Response]]:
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
        if needs_person and arguments["person"] is None and not caller_of(request.scope).scopes.sole_person:
            return refusal(422, errors.InvalidInput("person: only a token for one person may leave it out."))
        return await in_lane(operation, arguments, request, lambda: as_json(call(operation, arguments, request)))

    endpoint.__annotations__["body"] = Annotated[model, Body()]
    return endpoint


def queue_is_full() -> Response:
    busy = errors.Busy("too many calls to this vault are waiting, so this one was not run.", "Send it again later.")
    return refusal(429, busy, "too_many_requests", {"Retry-After": str(_RETRY_AFTER_SECONDS)})


def status_of(error: Exception) -> int:
    return next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 503)


async def failure(request: Request, error: Exception) -> Response:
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
        return queue_is_full()
    status = status_of(error)
    if (status == 503 and not visit_of(request.scope).caller) or not isinstance(error, errors.VaultError):
        return refusal(503, errors.StorageFailed("the server cannot use its vault.", "Run `vaultmem doctor` there."))
    return refusal(status, error)
