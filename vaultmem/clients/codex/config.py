"""Codex's settings: our hooks in hooks.json, and our MCP server in config.toml."""

import os
from pathlib import Path
from typing import Any

from vaultmem.base.places import connections_file
from vaultmem.base.repository import Repository
from vaultmem.clients.codex.hooks import EVENT_NAMES
from vaultmem.clients.events import REPLACING_TOOLS
from vaultmem.clients.protocol import Settings, Setup, Traits
from vaultmem.clients.settings_files import (
    HOOK_SECONDS,
    SERVER,
    SERVER_VARIABLES,
    JsonFile,
    ProjectFiles,
    TomlFile,
    our_commands,
    save_files,
    set_hook,
    skill_file,
)

_HOOKS = ".codex/hooks.json"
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
        return our_commands(_loaded_for(hooks_file), EVENT_NAMES.values())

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
        _set_hooks(hooks, setup)
        of_main = None if user else _of_main_worktree(hooks.path, setup)
        settings.set_server(_SERVERS, setup.server if setup else None)
        if setup:
            _set_approvals(settings.at(*_SERVERS, SERVER))
            named = settings.at(*_SERVERS, SERVER, "env_vars", kind=list)
            named.extend([name for name in SERVER_VARIABLES if name not in named])
        files = {hooks: "hooks", settings: "MCP server", skill_file(folder, is_set=bool(setup)): "skill"}
        changed = save_files(files, is_set=bool(setup), user=user)
        if of_main:
            changed += save_files({of_main: "hooks"}, is_set=bool(setup), user=True)
        return changed


SETTINGS = CodexSettings()


def _set_hooks(hooks: JsonFile, setup: Setup | None) -> None:
    for our_event, event in EVENT_NAMES.items():
        if setup and our_event == "session-end":
            set_hook(hooks, event, setup.detached(our_event), timeout=_END_SECONDS)
        else:
            command = setup.hooks[our_event] if setup else None
            set_hook(hooks, event, command, _TOOLS.get(event, ()), timeout=HOOK_SECONDS)


def _loaded_for(hooks_file: Path) -> Path:
    """In a linked worktree that has a .codex folder, Codex loads the main worktree's hooks, and its own config.toml."""
    folder = hooks_file.parents[1]
    if hooks_file == SETTINGS.hooks_file(user=True) or not folder.is_dir():
        return hooks_file
    repository = Repository(folder)
    if repository.main == repository.top or not (repository.main / ".git").is_dir():  # A bare one has no worktree.
        return hooks_file
    return repository.main / repository.folder.relative_to(repository.top) / _HOOKS


def _of_main_worktree(hooks_file: Path, setup: Setup | None) -> JsonFile | None:
    """The hooks that a linked worktree runs, changed but not saved. None if they are to stay as they are."""
    loaded = _loaded_for(hooks_file)
    if loaded == hooks_file:
        return None
    connections = JsonFile(connections_file()).data  # They are stored under their files of hooks.
    connected = {Path(file) for file, each in connections.items() if isinstance(each, str) or each.get("has_hooks")}
    others = [file for file in connected - {hooks_file} if file.match(_HOOKS) and file.exists()]
    sharing = [file for file in others if _loaded_for(file) == loaded]
    if loaded in sharing or (sharing and not setup):
        return None
    hooks = JsonFile(loaded)
    if setup:
        ProjectFiles(loaded.parents[1]).check_untracked(_HOOKS)
    _set_hooks(hooks, setup)
    return hooks


def _set_approvals(server: dict[str, Any]) -> None:
    """Codex goes by a tool's hints: by itself it runs only what reads or adds."""
    if server.get(_FOR_ALL_TOOLS) == "approve":
        del server[_FOR_ALL_TOOLS]
    if _FOR_ALL_TOOLS not in server:
        for tool in REPLACING_TOOLS:
            server.setdefault("tools", {}).setdefault(tool, {"approval_mode": "approve"})
