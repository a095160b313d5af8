"""Copilot CLI's settings: a file of our hooks, our MCP server, and which of its tools run without asking."""

from pathlib import Path
from typing import Any

from vaultmem.clients.copilot.hooks import EDITORS, EVENT_NAMES, READER, SHELL, client_home
from vaultmem.clients.protocol import Settings, Setup, Traits
from vaultmem.clients.settings_files import (
    SERVER,
    JsonFile,
    ProjectFiles,
    our_commands,
    save_files,
    set_hook,
    skill_file,
)

_HOOKS = "hooks/vaultmem.json"
_TOOLS = {"preToolUse": (SHELL, *EDITORS), "postToolUse": (SHELL, READER)}


class CopilotSettings(Settings):
    TRAITS = Traits(
        "copilot",
        advice=(
            "Copilot CLI asks before it deletes, or accepts a lesson, and with --user before any write. "
            "In a project that has a .mcp.json of its own, it gets the MCP server only with --user."
        ),
        headless="--silent",
        approval="start Copilot CLI, and trust the folder if it asks. Until then it skips the project's hooks.",
    )

    def home(self) -> Path:
        return Path(client_home())

    def hooks_file(self, user: bool) -> Path:
        return (self.home() if user else Path.cwd() / ".github") / _HOOKS

    def owns(self, hooks_file: Path) -> bool:
        return hooks_file.match(_HOOKS)

    def installed_hooks(self, hooks_file: Path) -> list[str]:
        return our_commands(hooks_file, EVENT_NAMES.values())

    def lacks_server(self, hooks_file: Path) -> bool:
        files = [self.home() / "mcp-config.json"]
        if hooks_file != self.hooks_file(user=True):
            shared = hooks_file.parents[2] / ".mcp.json"  # Beside it, ours is not read.
            files.append(shared if shared.exists() else hooks_file.parents[1] / "mcp.json")
        return not any(JsonFile(file).has_server("mcpServers") for file in files)

    def runs_every_tool(self, hooks_file: Path) -> bool:
        approvals = self._permissions().at(*_approvals_in(hooks_file.parents[2]), kind=list)
        return any(_is_ours(approval) and not approval.get("toolName") for approval in approvals)

    def install(self, setup: Setup | None, user: bool) -> list[str]:
        hooks = JsonFile(self.hooks_file(user))
        folder = hooks.path.parents[1]
        commands = setup.hooks | {"session-end": setup.detached("session-end")} if setup else {}
        for our_event, event in EVENT_NAMES.items():
            set_hook(hooks, event, commands.get(our_event), _TOOLS.get(event, ()))
        hooks.data = {"version": 1, **hooks.data} if "hooks" in hooks.data else {}
        servers = JsonFile(folder / ("mcp-config.json" if user else "mcp.json"))
        servers.set_server(("mcpServers",), setup.server if setup else None)
        permissions = self._permissions()
        if not user:  # It keeps approvals only for a repository.
            _set_approvals(permissions, setup, Path.cwd())
        files = {hooks: "hooks", servers: "MCP server", skill_file(folder, is_set=bool(setup)): "skill"}
        changed = save_files(files, is_set=bool(setup), user=user)
        return changed + save_files({permissions: "approvals"}, is_set=bool(setup), user=True)

    def forget_folder(self, folder: Path) -> list[str]:
        permissions = self._permissions()
        _set_approvals(permissions, None, folder)
        return save_files({permissions: "approvals"}, is_set=False, user=True)

    def _permissions(self) -> JsonFile:
        return JsonFile(self.home() / "permissions-config.json")


SETTINGS = CopilotSettings()


def _set_approvals(permissions: JsonFile, setup: Setup | None, folder: Path) -> None:
    """By itself, the client runs only the tools that read."""
    keys = _approvals_in(folder)
    approvals = permissions.at(*keys, kind=list)
    approvals[:] = [approval for approval in approvals if not _is_ours(approval)]
    for tool in setup.unasked_tools if setup else ():
        approvals.append({"kind": "mcp", "serverName": SERVER, "toolName": tool})
    permissions.prune(*keys)


def _approvals_in(folder: Path) -> tuple[str, ...]:
    return "locations", str(ProjectFiles(folder).main_folder() or folder), "tool_approvals"


def _is_ours(approval: Any) -> bool:
    return isinstance(approval, dict) and approval.get("kind") == "mcp" and approval.get("serverName") == SERVER
