"""Claude Code's settings files: our hooks and MCP server in them, and how long it keeps transcripts."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from vaultmem.base.errors import InvalidSettings
from vaultmem.base.places import connections_file
from vaultmem.clients.claude_code.history import client_home
from vaultmem.clients.claude_code.hooks import AFTER_FAILURE, EDITORS, EVENT_NAMES, SHELLS
from vaultmem.clients.events import AFTER_TOOL
from vaultmem.clients.protocol import Settings, Setup, Traits
from vaultmem.clients.settings_files import (
    HOOK_SECONDS,
    SERVER,
    JsonFile,
    ProjectFiles,
    SettingsFile,
    our_commands,
    save_files,
    set_hook,
    skill_file,
)

_LOCAL = ".claude/settings.local.json"
_SHARED_SERVERS = ".mcp.json"
_DEFAULT_RETENTION_DAYS = 30
TOOLS = {"PreToolUse": (*SHELLS, *EDITORS), "PostToolUse": (*SHELLS, "Read"), AFTER_FAILURE: SHELLS}
"""Those for which each event runs our hook."""


class ClaudeCodeSettings(Settings):
    TRAITS = Traits(
        "claude",
        advice="Its own memory files stay here, until you run `vaultmem lesson import`.",
        headless="--print --model haiku --no-session-persistence --disable-slash-commands",
    )

    def home(self) -> Path:
        return client_home()

    def hooks_file(self, user: bool) -> Path:
        return client_home() / "settings.json" if user else Path.cwd() / _LOCAL

    def owns(self, hooks_file: Path) -> bool:
        return hooks_file.parent.name == ".claude" or hooks_file.parent == client_home()

    def installed_hooks(self, hooks_file: Path) -> list[str]:
        return our_commands(hooks_file, EVENT_NAMES.values())

    def lacks_server(self, hooks_file: Path) -> bool:
        if hooks_file.parent == client_home():
            return SERVER not in _state().at("mcpServers")
        folder = hooks_file.parent.parent
        repository = ProjectFiles(folder)
        top = repository.main_folder()
        if SERVER in _state().at(*_servers_of(top or folder)) or SERVER in _state().at("mcpServers"):
            return False
        is_in_folder = SERVER in JsonFile(folder / _SHARED_SERVERS).at("mcpServers")
        return not is_in_folder or (folder == top and repository.has_worktrees())

    def forget_folder(self, folder: Path) -> list[str]:
        state = _state()
        state.set_server(_servers_of(folder), None)
        return save_files({state: "MCP server"}, is_set=False, user=True)

    def retention_days(self) -> int:
        days = None
        with suppress(InvalidSettings):
            days = JsonFile(self.hooks_file(user=True)).data.get("cleanupPeriodDays")
        return days if isinstance(days, int) else _DEFAULT_RETENTION_DAYS

    def set_retention(self, days: int) -> Path:
        settings = JsonFile(self.hooks_file(user=True))
        settings.data["cleanupPeriodDays"] = days
        settings.save()
        return settings.path

    def install(self, setup: Setup | None, user: bool) -> list[str]:
        """All is read and checked before anything is written."""
        settings, state = JsonFile(self.hooks_file(user)), _state()
        server = setup.server if setup else None
        for our_event, event in [*EVENT_NAMES.items(), (AFTER_TOOL, AFTER_FAILURE)]:
            command = setup.hooks[our_event] if setup else None
            set_hook(settings, event, command, TOOLS.get(event, ()), timeout=HOOK_SECONDS)
        files: dict[SettingsFile, str] = {
            settings: "hooks",
            skill_file(settings.path.parent, is_set=bool(setup)): "skill",
        }
        if user:
            state.set_server(("mcpServers",), server)
        else:
            files |= _set_in_project(settings, state, server)
        changed = save_files(files, is_set=bool(setup), user=user)
        return changed + save_files({state: "MCP server"}, is_set=bool(setup), user=True)


SETTINGS = ClaudeCodeSettings()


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
    if server and (folder == top or not uses_shared):
        state.set_server(_servers_of(top or folder), server)
    elif not top or not _is_connected_elsewhere(top, folder):
        state.set_server(_servers_of(top or folder), None)


def _is_connected_elsewhere(top: Path, folder: Path) -> bool:
    """Whether another folder of this repository is connected, and so may need the same server."""
    for file in map(Path, JsonFile(connections_file()).data):  # Connections are stored under their files of hooks.
        is_another = file.match(_LOCAL) and file != folder / _LOCAL and file.exists()
        with suppress(InvalidSettings):
            if is_another and ProjectFiles(file.parents[1]).main_folder() == top and SETTINGS.installed_hooks(file):
                return True
    return False


def _set_approval(settings: JsonFile, *, approved: bool) -> None:
    """The client starts a server of .mcp.json only once it is approved."""
    enabled = settings.at("enabledMcpjsonServers", kind=list)
    if approved and SERVER not in enabled:
        enabled.append(SERVER)
    elif SERVER in enabled and not approved:
        enabled.remove(SERVER)
    settings.prune("enabledMcpjsonServers")
