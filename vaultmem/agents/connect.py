"""`connect claude-code`: hooks and the MCP server, for one project or for all."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vaultmem.agents.client_files import JsonFile, Repository
from vaultmem.agents.hooks import CLIENT_SECONDS, EVENTS
from vaultmem.base.places import config_dir
from vaultmem.memory.client_places import RETENTION_DAYS, client_home, retention_days
from vaultmem.vault import Vault

SERVER = "vaultmem"
_LOCAL, _SHARED_SERVERS = ".claude/settings.local.json", ".mcp.json"
_OUR_HOOK = re.compile(rf"vaultmem(?:\.exe)?'? hook (?:{'|'.join(EVENTS)})\b")
_PLACES = ("VAULTMEM_CACHE_DIR", "VAULTMEM_CONFIG_DIR")


@dataclass(frozen=True)
class ConnectReport:
    changed: tuple[str, ...]
    """Each file, with what was done to it."""
    notice: str
    """What will be captured and shared."""
    warnings: tuple[str, ...]


def registry() -> JsonFile:
    """The vault behind each settings file that was connected, so that `doctor` can check them."""
    return JsonFile(config_dir() / "connections.json")


def our_commands(settings: JsonFile) -> list[str]:
    groups = (group for event in EVENTS.values() for group in settings.at("hooks", event, kind=list))
    return [handler["command"] for group in groups for handler in _handlers(group) if _is_ours(handler)]


def connect(vault: Vault, *, user: bool, sync: bool, keep_transcripts: bool) -> ConnectReport:
    vault.desk().check_initialised()
    places = {name: os.path.abspath(os.environ[name]) for name in _PLACES if os.environ.get(name)}
    script = Path(sys.executable).with_name("vaultmem")
    program = [str(script)] if script.exists() else [sys.executable, "-P", "-m", "vaultmem"]
    pinned = [
        "--vault",
        str(vault.path),
        f"--operator={vault.operator}",
        *([f"--project={vault.project}"] if vault.project else []),
    ]
    before = "".join(f"{name}={shlex.quote(place)} " for name, place in places.items())
    hooks = {
        name: before + shlex.join([*program, "hook", event, *pinned, *([] if sync else ["--no-sync"])])
        for event, name in EVENTS.items()
    }
    server = {"command": program[0], "args": [*program[1:], "mcp", *pinned, "--auto-project"], "env": places}
    changed = _apply(user, hooks, server, str(vault.path))
    if keep_transcripts and retention_days() < RETENTION_DAYS:
        settings = JsonFile(client_home() / "settings.json")
        settings.data["cleanupPeriodDays"] = RETENTION_DAYS
        settings.save()
        changed.append(f"{settings.path}: transcripts are kept for {RETENTION_DAYS} days")
    offer = (
        f"Claude Code deletes transcripts after {retention_days()} days, and `session show` needs them. "
        f"Connect with --keep-transcripts to raise that to {RETENTION_DAYS}."
    )
    return ConnectReport(
        tuple(changed), _notice(vault, user, sync), (offer,) if retention_days() < RETENTION_DAYS else ()
    )


def disconnect(*, user: bool) -> ConnectReport:
    changed = _apply(user, {}, None, None)
    still = (f"{name} is still connected. Remove that from its own folder, or with --user." for name in registry().data)
    notice = (
        "These hooks capture nothing more. The vault keeps what they did." if changed else "Nothing was connected here."
    )
    return ConnectReport(tuple(changed), notice, tuple(still))


def _apply(user: bool, hooks: dict[str, str], server: dict[str, Any] | None, vault: str | None) -> list[str]:
    """All is read and checked before anything is written."""
    folder = Path.cwd()
    settings = JsonFile(client_home() / "settings.json" if user else folder / _LOCAL)
    state = JsonFile((client_home() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json")
    known, repository = registry(), Repository(folder)
    _set_hooks(settings, hooks)
    files = {settings: "hooks", state: "MCP server"}
    uses_shared = False
    if not user:
        if server:
            repository.check_untracked(_LOCAL)
        shared = JsonFile(folder / _SHARED_SERVERS)
        # A .mcp.json of the project's own is for committing. Then the client's per-machine state takes the server.
        uses_shared = not repository.tracks(_SHARED_SERVERS) and (
            not shared.path.exists() or SERVER in shared.data.get("mcpServers", ())
        )
        if uses_shared:
            files[shared] = "MCP server"
            _set_server(shared, ("mcpServers",), server)
        _set_approval(settings, approved=uses_shared and bool(server))
    _set_server(
        state, ("mcpServers",) if user else ("projects", str(folder), "mcpServers"), None if uses_shared else server
    )
    wanted = [_LOCAL, *([_SHARED_SERVERS] if uses_shared else [])] if server else []
    excludes = None if user else repository.keep_out([_LOCAL, _SHARED_SERVERS], wanted)
    changed = [f"{file.path}: {what} {'set' if server else 'removed'}" for file, what in files.items() if file.save()]
    known.data = {name: root for name, root in (known.data | {str(settings.path): vault}).items() if root}
    known.save()
    return changed + ([f"{excludes}: {'keeps them out of commits' if server else 'restored'}"] if excludes else [])


def _set_approval(settings: JsonFile, *, approved: bool) -> None:
    """The client starts a server of .mcp.json only once it is approved."""
    enabled = settings.at("enabledMcpjsonServers", kind=list)
    if approved and SERVER not in enabled:
        enabled.append(SERVER)
    elif SERVER in enabled and not approved:
        enabled.remove(SERVER)
    settings.prune("enabledMcpjsonServers")


def _handlers(group: object) -> list[Any]:
    return group["hooks"] if isinstance(group, dict) and isinstance(group.get("hooks"), list) else []


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and bool(_OUR_HOOK.search(str(handler.get("command"))))


def _set_hooks(settings: JsonFile, commands: dict[str, str]) -> None:
    for event in EVENTS.values():
        groups = settings.at("hooks", event, kind=list)
        ours = {"hooks": [{"type": "command", "command": commands.get(event), "timeout": CLIENT_SECONDS}]}
        for group in [group for group in groups if group != ours and any(map(_is_ours, _handlers(group)))]:
            group["hooks"] = [handler for handler in group["hooks"] if not _is_ours(handler)]
            if not group["hooks"]:
                groups.remove(group)
        if event in commands and ours not in groups:
            groups.append(ours)
        settings.prune("hooks", event)


def _set_server(file: JsonFile, keys: tuple[str, ...], server: dict[str, Any] | None) -> None:
    if server:
        file.at(*keys)[SERVER] = server
    elif SERVER in JsonFile(file.path).at(*keys):
        del file.at(*keys)[SERVER]
        file.prune(*keys)


def _notice(vault: Vault, user: bool, sync: bool) -> str:
    sharing = "It is pushed to the vault's remote by itself" if sync else "It stays here until you run `vaultmem sync`"
    return (
        f"From now on, each turn of Claude Code {'in any project' if user else 'in this folder'} is "
        f"captured in {vault.path} "
        f"as {vault.operator}: what you asked, what it concluded, and the names of the files it touched. "
        "Its memory files become lessons, except those about you. "
        f"{sharing}, and everyone who shares the vault can read it. "
        "Never captured: tool output, text in <private> tags, recognised secrets, and projects in capture.exclude."
    )
