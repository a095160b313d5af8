"""The commands of processes that keep running: `watch`, `serve`, and `token` for its callers."""

from __future__ import annotations

import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import vaultmem
from vaultmem import Vault
from vaultmem.base.errors import InvalidInput, NotFound
from vaultmem.base.names import file_name
from vaultmem.base.places import expanded
from vaultmem.base.processes import AGENTS_VARIABLES
from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.cli.terminal import ProgressBar, printable, table

if TYPE_CHECKING:
    from vaultmem.backends.watcher_control import WatcherState
    from vaultmem.server.tokens import Grant, GrantList, NewToken, Tokens

_NAME = Argument("name", "the token's name")


def _watch(call: Call) -> WatcherState:
    from vaultmem.backends.watcher_control import await_watcher, detach_watcher, replace_outdated, stop_watcher

    if call.scopes:
        raise InvalidInput(
            "a watcher serves the whole vault, and each call keeps to its own scopes.", "Leave out --scope."
        )
    if not (call.idle_exit >= 0 and call.distill >= 0):
        raise InvalidInput("--idle-exit and --distill take a number of seconds.", "Give 0, for never, or more.")
    root = call.find_root()
    if call.stop:
        return stop_watcher(root)
    if replace_outdated(root):
        return await_watcher(root)
    if call.detach:
        options = [f"--idle-exit={call.idle_exit}", f"--distill={call.distill}"]
        if call.sync:
            options.append("--sync")
        return detach_watcher(root, call.vault.whoami().operator, *options)
    from vaultmem.watcher.service import run_watcher

    with _open_for_others(call, root) as vault:
        return run_watcher(vault, sync=call.sync, idle_exit=call.idle_exit, distill=call.distill, to_file=call.log)


def _open_for_others(call: Call, root: Path | str) -> Vault:
    """The vault of a watcher or a server. Who started it must not be taken for those who call it."""
    call.operator = call.caller.operator
    for name in ("VAULTMEM_OPERATOR", *AGENTS_VARIABLES):
        os.environ.pop(name, None)
    return vaultmem.open_vault(root, call.operator, project=call.project, progress=ProgressBar())


def _show_watcher(state: WatcherState, call: Call) -> str:
    from vaultmem.backends.watcher_control import log_file

    if state.running:
        return f"watching in the background (process {state.pid}). Its log: {log_file(call.find_root())}"
    return f"stopped the watcher (process {state.pid})" if state.pid else "no watcher is running"


def _serve(call: Call) -> None:
    try:
        from vaultmem.server.serving import serve
    except ModuleNotFoundError as error:
        raise NotFound(f"`serve` needs {error.name}.", "Run `pip install '.[server]'` in the checkout.") from None
    if call.scopes:
        raise InvalidInput("each token carries its own scopes.", "Give --scope to `token add`.")
    paths = [call.vault_path, *call.vaults] if call.vault_path else call.vaults
    if not paths and call.folder is None:
        paths = [call.find_root()]
    folder = None if call.folder is None else expanded(call.folder).resolve()
    serve(partial(_open_for_others, call), paths, folder, call.host, call.port, sync=not call.no_sync)


def _tokens(call: Call) -> Tokens:
    from vaultmem.server.tokens import Tokens

    return Tokens(call.find_root())


def _add_token(call: Call) -> NewToken:
    """A site may be ingested later, so an unknown one is only warned of."""
    new = _tokens(call).add(call.name, call.operator, call.scopes, call.read_only, call.days)
    with vaultmem.open_vault(call.find_root()) as vault:
        sites = vault.path / vault.settings.folders.sites
    for kind, _, site in (scope.partition(":") for scope in new.scopes):
        if kind in ("site", "staff") and site and not (sites / file_name(site)).is_dir():
            print(printable(f"warning: there is no site {site!r} yet. See `vaultmem site list`."), file=sys.stderr)
    return new


def _rotate(call: Call) -> NewToken:
    if call.scopes or call.operator:
        raise InvalidInput("a rotated token keeps its scopes and its operator.", "To change them, add a new token.")
    return _tokens(call).rotate(call.name, call.days)


def _show_grants(listed: GrantList, call: Call) -> str:
    rows = (
        (g.name, f"as {g.operator}", " ".join(g.scopes), "read-only" if g.read_only else "", g.created, _expiry(g))
        for g in listed.tokens
    )
    return table(rows) or "no tokens"


def _expiry(grant: Grant) -> str:
    if not grant.expires:
        return ""
    return f"expired after {grant.expires}" if grant.has_expired else f"until {grant.expires}"


COMMANDS = [
    Command(
        "watch",
        "Keep the index current, and make searches instant",
        flag("--sync", "also sync: at once, after a quiet spell, and on a timer"),
        flag("--detach", "run in the background"),
        flag("--stop", "end the running watcher"),
        flag("--log", "write to the log file, as --detach does"),
        Argument("--idle-exit", "stop after this long with no call", type=float, default=0, metavar="SECONDS"),
        Argument(
            "--distill", "run distill this often; it needs a chat model", type=float, default=0, metavar="SECONDS"
        ),
        example="watch --sync --detach",
        run=_watch,
        show=_show_watcher,
    ),
    Command(
        "serve",
        "Serve vaults over HTTP and MCP, with the watcher, timed sync and daily backups",
        Argument("vaults", "several vaults, each opened only by its own tokens", nargs="*", metavar="VAULT"),
        Argument("--folder", "serve each vault in this folder, also those that are added later", metavar="DIR"),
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
        Argument("--days", "it expires after this many days (default: never)", type=int, metavar="N"),
        example="token add support-bot --scope people --scope site:shop",
        run=_add_token,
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
        "token rotate",
        "End a token at once, and show a new one with the same name and rights",
        _NAME,
        Argument("--days", "it expires after this many days (default: as many as the old one)", type=int, metavar="N"),
        example="token rotate support-bot --days 90",
        run=_rotate,
        show=lambda new, call: new.token,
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
