"""The files of the inbox and the chat box, and the headers that keep a browser from misusing them."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from starlette.responses import Response

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'none'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def asset(name: str, headers: dict[str, str] = HEADERS) -> Callable[[], Awaitable[Response]]:
    """The function behind a file's route."""
    file = Path(__file__).with_name("static") / name
    content = file.read_bytes()

    async def send() -> Response:
        return Response(content, media_type=_TYPES[file.suffix], headers=headers)

    return send
