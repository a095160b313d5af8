"""The door of the staff's page: signing in, and the operations on hand-offs behind a cookie."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Request, Response
from fastapi.routing import APIRoute

from vaultmem.backends.server import route_of
from vaultmem.base.errors import InvalidSettings, Refused, UnknownToken
from vaultmem.server.assets import HEADERS, asset
from vaultmem.server.calls import endpoint_of
from vaultmem.server.middleware import visit_of
from vaultmem.server.sessions import SESSION_SECONDS, end_session, open_session, token_digest_of
from vaultmem.server.tenants import Caller, Tenant, caller_with
from vaultmem.vault.operations import OPERATIONS

_POLLED = ("handoff_waiting", "handoff_show")
OFFERED = (*_POLLED, "whoami", "handoff_gaps", "handoff_preview", "handoff_answer", "handoff_release")


class _WithHeaders(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Any]:
        handle = super().get_route_handler()

        async def with_headers(request: Request) -> Response:
            response = await handle(request)
            response.headers.update(HEADERS)
            return response

        return with_headers


def routes(tenants: Sequence[Tenant]) -> APIRouter:
    router = APIRouter(route_class=_WithHeaders)
    own_page = Depends(_check_origin)
    for path in ("/inbox", "/inbox/"):
        router.get(path)(asset("inbox.html"))
    for name in ("inbox.css", "inbox.js", "words.js", "icon.svg"):
        router.get(f"/inbox/{name}")(asset(name))

    @router.post("/inbox/sign-in", dependencies=[own_page])
    async def sign_in(request: Request, token: Annotated[str, Body(embed=True)]) -> Response:
        visit_of(request.scope).caller = _as_staff(caller_with(token.strip(), tenants))
        return _with_cookie(request, open_session(token.strip()), SESSION_SECONDS)

    @router.post("/inbox/sign-out", dependencies=[own_page])
    async def sign_out(request: Request) -> Response:
        end_session(request.cookies.get(_cookie_name(request), ""))
        return _with_cookie(request, "", 0)

    for name in OFFERED:
        signed_in = Depends(_signed_in(tenants, is_poll=name in _POLLED))
        router.post(f"/inbox{route_of(name)}", dependencies=[own_page, signed_in])(endpoint_of(OPERATIONS[name]))
    return router


async def _check_origin(request: Request) -> None:
    """Browsers send it with every POST. SameSite alone would let in a business's other subdomains."""
    host = request.headers.get("host")
    if request.headers.get("origin") not in (f"http://{host}", f"https://{host}"):
        raise Refused("only the inbox's own page may send this.", "If it did, have the proxy pass Host on unchanged.")


def _signed_in(tenants: Sequence[Tenant], *, is_poll: bool) -> Callable[[Request], Awaitable[None]]:
    async def check(request: Request) -> None:
        digest, caller = token_digest_of(request.cookies.get(_cookie_name(request), "")), None
        for tenant in tenants if digest else ():
            with suppress(InvalidSettings):  # One vault's unreadable tokens must not lock out the others.
                if grant := tenant.tokens.grant_with(digest or ""):
                    caller = Caller(tenant, grant)
        visit = visit_of(request.scope)
        visit.caller, visit.is_poll = _as_staff(caller), is_poll

    return check


def _as_staff(caller: Caller | None) -> Caller:
    """With only the token's staff scopes, so that a stolen cookie opens nothing else."""
    if not caller:
        raise UnknownToken("there is no valid token.", "Sign in with one from `vaultmem token add`.")
    scopes = [scope for scope in caller.grant.scopes if scope.partition(":")[0] == "staff"]
    if not scopes or caller.scopes.persons:
        raise Refused("this token is not for staff.", "Make one with `vaultmem token add NAME --scope staff:SITE`.")
    return replace(caller, grant=replace(caller.grant, scopes=scopes))


def _is_secure(request: Request) -> bool:
    """By the browser's own word, which holds even if a proxy does not pass the scheme on."""
    return request.headers.get("origin", "").startswith("https:")


def _cookie_name(request: Request) -> str:
    return "__Host-inbox" if _is_secure(request) else "inbox"


def _with_cookie(request: Request, value: str, seconds: int) -> Response:
    response, is_secure = Response(status_code=204), _is_secure(request)
    path = "/" if is_secure else "/inbox"  # The prefix __Host- demands the first.
    response.set_cookie(
        _cookie_name(request), value, seconds, path=path, secure=is_secure, httponly=True, samesite="strict"
    )
    return response
