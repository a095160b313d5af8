"""Codex's settings: our hooks in hooks.json, and our MCP server in config.toml."""

import os
from pathlib import Path
from typing import Any

from vaultmem.clients.codex.hooks import EVENT_NAMES
from vaultmem.clients.protocol import Settings, Setup, Traits
from vaultmem.clients.settings_files import (
    HOOK_SECONDS,
    SERVER,
    JsonFile,
    TomlFile,
    our_commands,
    save_files,
    set_hook,
    skill_file,
)

_SERVERS = ("mcp_servers",)
_FOR_ALL_TOOLS = "default_tools_approval_mode"
_TOOLS = {"PreToolUse": ("Bash", "apply_patch"), "PostToolUse": ("Bash",)}
_END_SECONDS = 3
"""The longest that Codex lets a hook take when it exits."""


class CodexSettings(Settings):
    TRAITS = Traits(
        "codex",
        advice="Codex may read and add to the memory without asking. It asks before it deletes, or accepts a lesson.",
        headless="exec --skip-git-repo-check --ephemeral",
        approval=(
            "start Codex, trust the folder, and approve the hooks with /hooks. Until then it skips them in silence."
        ),
    )

    def home(self) -> Path:
        return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()

    def hooks_file(self, user: bool) -> Path:
        return (self.home() if user else Path.cwd() / ".codex") / "hooks.json"

    def owns(self, hooks_file: Path) -> bool:
        return hooks_file.parent.name == ".codex" or hooks_file.parent == self.home()

    def installed_hooks(self, hooks_file: Path) -> list[str]:
        return our_commands(hooks_file, EVENT_NAMES.values())

    def lacks_server(self, hooks_file: Path) -> bool:
        return not any(
            TomlFile(folder / "config.toml").has_server("mcp_servers") for folder in (hooks_file.parent, self.home())
        )

    def runs_every_tool(self, hooks_file: Path) -> bool:
        server: dict[str, object] = TomlFile(hooks_file.parent / "config.toml").at(*_SERVERS, SERVER)
        return server.get(_FOR_ALL_TOOLS) == "approve"

    def install(self, setup: Setup | None, user: bool) -> list[str]:
        folder = self.hooks_file(user).parent
        hooks, settings = JsonFile(self.hooks_file(user)), TomlFile(folder / "config.toml")
        for our_event, event in EVENT_NAMES.items():
            if setup and our_event == "session-end":
                set_hook(hooks, event, setup.detached(our_event), timeout=_END_SECONDS)
            else:
                command = setup.hooks[our_event] if setup else None
                set_hook(hooks, event, command, _TOOLS.get(event, ()), timeout=HOOK_SECONDS)
        settings.set_server(_SERVERS, setup.server if setup else None)
        if setup:
            _set_approvals(settings.at(*_SERVERS, SERVER))
        files = {hooks: "hooks", settings: "MCP server", skill_file(folder, is_set=bool(setup)): "skill"}
        return save_files(files, is_set=bool(setup), user=user)


SETTINGS = CodexSettings()


def _set_approvals(server: dict[str, Any]) -> None:
    """Codex goes by a tool's hints: it runs what only reads or adds, unless that uses the network, as `sync` does."""
    if server.get(_FOR_ALL_TOOLS) == "approve":
        del server[_FOR_ALL_TOOLS]
    if _FOR_ALL_TOOLS not in server:
        server.setdefault("tools", {}).setdefault("sync", {"approval_mode": "approve"})
