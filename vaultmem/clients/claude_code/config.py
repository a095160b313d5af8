"""Claude Code's settings files: our hooks and MCP server in them, and how long it keeps transcripts."""

import os
from pathlib import Path
from typing import Any

from vaultmem.clients.claude_code.hooks import EVENT_NAMES
from vaultmem.clients.claude_code.places import client_home, client_settings
from vaultmem.clients.connected import load_connections
from vaultmem.clients.hook_files import HOOK_SECONDS, our_commands, set_hook
from vaultmem.clients.installing import save_files, skill_file
from vaultmem.clients.protocol import Setup, Traits
from vaultmem.clients.settings_files import SERVER, JsonFile, ProjectFiles, SettingsFile

TRAITS = Traits("claude", advice="Its own memory files stay here, until you run `vaultmem lesson import`.")
_LOCAL, _SHARED_SERVERS = ".claude/settings.local.json", ".mcp.json"
_DEFAULT_RETENTION_DAYS = 30


def home() -> Path:
    return client_home()


def hooks_file(user: bool) -> Path:
    return client_home() / "settings.json" if user else Path.cwd() / _LOCAL


def owns(hooks_file: Path) -> bool:
    return hooks_file.parent.name == ".claude" or hooks_file.parent == client_home()


def installed_hooks(hooks_file: Path) -> list[str]:
    return our_commands(hooks_file, EVENT_NAMES.values())


def lacks_server(hooks_file: Path) -> bool:
    if hooks_file.parent == client_home():
        return SERVER not in _state().at("mcpServers")
    folder = hooks_file.parent.parent
    repository = ProjectFiles(folder)
    top = repository.main_folder()
    if SERVER in _state().at(*_servers_of(top or folder)) or SERVER in _state().at("mcpServers"):
        return False
    is_in_folder = SERVER in JsonFile(folder / _SHARED_SERVERS).at("mcpServers")
    return not is_in_folder or (folder == top and repository.has_worktrees())


def runs_every_tool(hooks_file: Path) -> bool:
    return False


def retention_days() -> int:
    days = client_settings().get("cleanupPeriodDays")
    return days if isinstance(days, int) else _DEFAULT_RETENTION_DAYS


def set_retention(days: int) -> Path:
    settings = JsonFile(hooks_file(user=True))
    settings.data["cleanupPeriodDays"] = days
    settings.save()
    return settings.path


def install(setup: Setup | None, user: bool) -> list[str]:
    """All is read and checked before anything is written."""
    settings, state = JsonFile(hooks_file(user)), _state()
    server = setup.server if setup else None
    for our_event, event in EVENT_NAMES.items():
        set_hook(settings, event, setup.hooks[our_event] if setup else None, timeout=HOOK_SECONDS)
    files: dict[SettingsFile, str] = {settings: "hooks", skill_file(settings.path.parent, is_set=bool(setup)): "skill"}
    if user:
        state.set_server(("mcpServers",), server)
    else:
        files |= _set_in_project(settings, state, server)
    changed = save_files(files, is_set=bool(setup), user=user)
    return changed + save_files({state: "MCP server"}, is_set=bool(setup), user=True)


def _set_in_project(settings: JsonFile, state: JsonFile, server: dict[str, Any] | None) -> dict[SettingsFile, str]:
    """Set the project's MCP server. Gives .mcp.json, if that is ours to save."""
    folder = Path.cwd()
    shared = JsonFile(folder / _SHARED_SERVERS)
    # A .mcp.json of the project's own is for committing. Then the client's per-machine state takes the server.
    is_ours = not shared.path.exists() or shared.has_server("mcpServers")
    uses_shared = is_ours and not ProjectFiles(folder).tracks(_SHARED_SERVERS)
    _set_approval(settings, approved=uses_shared and bool(server))
    _set_in_state(state, folder, server, uses_shared=uses_shared)
    if not uses_shared:
        ProjectFiles(folder).keep_out([_SHARED_SERVERS], [])
        return {}
    shared.set_server(("mcpServers",), server)
    return {shared: "MCP server"}


def _state() -> JsonFile:
    """What the client keeps for this machine."""
    return JsonFile((client_home() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json")


def _servers_of(project: Path) -> tuple[str, ...]:
    return "projects", str(project), "mcpServers"


def _set_in_state(state: JsonFile, folder: Path, server: dict[str, Any] | None, *, uses_shared: bool) -> None:
    """The client files a project's servers under the top of its repository, for all its packages and worktrees.

    The hooks at that top run in each worktree too, where our .mcp.json is not.
    """
    top = ProjectFiles(folder).main_folder()
    if top and top != folder:
        state.set_server(_servers_of(folder), None)  # The client never looks there.
    if server and (folder == top or not uses_shared):
        state.set_server(_servers_of(top or folder), server)
    elif not top or not _is_connected_elsewhere(top, folder):
        state.set_server(_servers_of(top or folder), None)


def _is_connected_elsewhere(top: Path, folder: Path) -> bool:
    """Whether another folder of this repository is connected, and so may need the same server."""
    others = (Path(each.folder) for each in load_connections() if each.has_hooks and each.hooks_file.endswith(_LOCAL))
    return any(other != folder and other.is_dir() and ProjectFiles(other).main_folder() == top for other in others)


def _set_approval(settings: JsonFile, *, approved: bool) -> None:
    """The client starts a server of .mcp.json only once it is approved."""
    enabled = settings.at("enabledMcpjsonServers", kind=list)
    if approved and SERVER not in enabled:
        enabled.append(SERVER)
    elif SERVER in enabled and not approved:
        enabled.remove(SERVER)
    settings.prune("enabledMcpjsonServers")
