"""serve and token."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vaultmem.base.errors import InvalidInput, NotFound
from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.cli.terminal import table

if TYPE_CHECKING:
    from vaultmem.server.tokens import GrantList, Tokens

_NAME = Argument("name", "the token's name")


def _serve(call: Call) -> None:
    try:
        from vaultmem.server.serving import serve
    except ModuleNotFoundError as error:
        raise NotFound(f"`serve` needs {error.name}. Run `pip install '.[server]'` in the checkout.") from None
    if call.scopes:
        raise InvalidInput("each token carries its own scopes. Give --scope to `token add`.")
    serve(call.long_lived_vault(), call.host, call.port, sync=not call.no_sync)


def _tokens(call: Call) -> Tokens:
    from vaultmem.server.tokens import Tokens

    return Tokens(call.vault.path)


def _show_grants(listed: GrantList, call: Call) -> str:
    rows = (
        (g.name, f"as {g.operator}", " ".join(g.scopes), "read-only" if g.read_only else "", g.created)
        for g in listed.tokens
    )
    return table(rows) or "no tokens"


COMMANDS = [
    Command(
        "serve",
        "Serve the vault over HTTP and MCP, with the watcher and timed sync",
        Argument("--host", "the address to listen on (default: 127.0.0.1)", default="127.0.0.1"),
        Argument("--port", "the port (default: 8765); 0 takes a free one", type=int, default=8765),
        flag("--no-sync", "do not pull or push by itself"),
        example="serve --port 8765",
        run=_serve,
    ),
    Command(
        "token add",
        "Make a token for the server, and show it once",
        Argument("name", "its name, and its operator unless --operator is given. Its scope is team unless --scope is"),
        flag("--read-only", "it cannot write"),
        example="token add support-bot --scope people --scope site:shop",
        run=lambda call: _tokens(call).add(call.name, call.operator, call.scopes, call.read_only),
        show=lambda new, call: new.token,
    ),
    Command(
        "token list",
        "List the server's tokens",
        example="token list",
        run=lambda call: _tokens(call).list(),
        show=_show_grants,
    ),
    Command(
        "token revoke",
        "End a token at once",
        _NAME,
        example="token revoke support-bot",
        run=lambda call: _tokens(call).revoke(call.name),
        show=lambda gone, call: f"revoked {call.name}",
    ),
]
