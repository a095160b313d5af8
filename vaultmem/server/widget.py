"""The door of the chat box. A visitor has no token: they get the scopes of one site and of themselves."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import msgspec
from fastapi import APIRouter, Request, Response

from vaultmem import Conversation
from vaultmem.base.errors import InvalidInput, VaultError
from vaultmem.base.settings.schema import ServerSettings
from vaultmem.server.assets import HEADERS, asset
from vaultmem.server.calls import call, in_lane, status_of
from vaultmem.server.middleware import RateLimiter, address_of, as_json, visit_of
from vaultmem.server.tenants import Caller, Tenant
from vaultmem.server.tokens import Grant, digest_of
from vaultmem.vault.operations import OPERATIONS, Arguments

MESSAGE_CHARS = 1000
_VISITOR_A_MINUTE, _ADDRESS_A_MINUTE, _SITE_A_MINUTE = 12, 30, 120
_DAY_SECONDS = 86_400
_FREE_BYTES = 200_000_000  # Below that, the disk's last room is left to staff.
_OPERATOR = "chat-box"
_CONVERSATION = "web"
_FOR_ORIGIN = {"Access-Control-Expose-Headers": "Retry-After", "Vary": "Origin"}
_SCRIPT_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "cross-origin",
    "Cache-Control": "max-age=300",
}


class _Body(msgspec.Struct, forbid_unknown_fields=True):
    visitor: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    """Random, and made by the browser, so that a first message whose reply is lost can be sent again."""
    text: Annotated[str, msgspec.Meta(min_length=1, max_length=MESSAGE_CHARS)] | None = None
    id: Annotated[str, msgspec.Meta(max_length=64)] | None = None


class _Limits:
    """A new visitor costs nothing to make, so addresses and whole sites have limits too."""

    def __init__(self, settings: ServerSettings) -> None:
        self._limiters = (
            (RateLimiter(_VISITOR_A_MINUTE), RateLimiter(settings.visitor_messages_a_day, _DAY_SECONDS)),
            (RateLimiter(_ADDRESS_A_MINUTE), RateLimiter(settings.visitor_messages_a_day, _DAY_SECONDS)),
            (RateLimiter(_SITE_A_MINUTE), RateLimiter(settings.site_messages_a_day, _DAY_SECONDS)),
        )

    def wait_for(self, site: str, person: str, address: str) -> int:
        """It stops at the first that refuses, so one who floods does not use up the site's share."""
        keys = (person, f"{site} {address}", site)
        waits = (each.wait_for(key) for key, both in zip(keys, self._limiters, strict=True) for each in both)
        return next(filter(None, waits), 0)


def routes(tenants: Sequence[Tenant], settings: ServerSettings) -> APIRouter:
    router, limits = APIRouter(), _Limits(settings)
    router.get("/widget.js")(asset("widget.js", _SCRIPT_HEADERS))

    @router.post("/widget")
    async def widget(request: Request) -> Response:
        """Take a visitor's message, if there is one, and give their conversation. An error is only its status."""
        id, origin = request.query_params.get("site", ""), request.headers.get("origin", "")
        if not (found := _site_with(id, origin, tenants)):
            return as_json({}, 403, HEADERS)
        try:
            response = await _respond(request, *found, id, limits)
        except VaultError as error:
            status = status_of(error)
            response = as_json(
                {}, status if status in (400, 429) else 503
            )  # The box then tries again, with the same id.
        response.headers.update(HEADERS | _FOR_ORIGIN | {"Access-Control-Allow-Origin": origin})
        return response

    return router


def _site_with(id: str, origin: str, tenants: Sequence[Tenant]) -> tuple[Tenant, str] | None:
    for tenant in tenants:
        with suppress(VaultError, OSError):  # One vault's trouble must not close another's chat box.
            if (box := tenant.vault.chat_box(id)) and origin in box.origins:
                return tenant, box.site
    return None


async def _respond(request: Request, tenant: Tenant, site: str, id: str, limits: _Limits) -> Response:
    if not await request.body():  # The box only asks whether it is on.
        visit_of(request.scope).is_poll = True
        return as_json({})
    try:
        body = msgspec.json.decode(await request.body(), type=_Body)
    except (msgspec.DecodeError, ValueError) as error:
        raise InvalidInput(str(error)) from None
    person = f"visitor-{digest_of(f'{id} {body.visitor}')[:24]}"  # What staff see must not open the conversation.
    visit = visit_of(request.scope)
    visit.caller = Caller(tenant, Grant(_OPERATOR, _OPERATOR, (f"site:{site}", f"person:{person}"), False, ""))
    visit.is_poll = body.text is None
    own = {"site": site, "person": person, "conversation": _CONVERSATION}
    if body.text is not None:
        if wait := limits.wait_for(id, person, address_of(request.scope)):
            return as_json({}, 429, {"Retry-After": str(wait)})
        tenant.check_running()
        if shutil.disk_usage(tenant.vault.path).free < _FREE_BYTES:
            return as_json({}, 507)
        await _call("reply", own | {"text": body.text, "request_id": body.id}, request)
    shown = await _call("conversation", own, request)
    assert isinstance(shown, Conversation)
    visit.operation = "conversation" if visit.is_poll else "reply"
    return as_json(_for_visitor(shown))


async def _call(name: str, arguments: Arguments, request: Request) -> object:
    operation = OPERATIONS[name]
    return await in_lane(operation, arguments, request, lambda: call(operation, arguments, request))


def _for_visitor(shown: Conversation) -> dict[str, object]:
    """Without warnings and paths, which are the business's own."""
    messages = [
        {
            "id": said.id,
            "role": said.role,
            "text": said.text,
            "links": [{"title": page.title, "url": page.url} for page in said.pages if page.url],
        }
        for said in shown.messages
    ]
    return {"messages": messages, "paused": shown.paused, "waiting": shown.waiting}
