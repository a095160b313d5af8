"""Cursor's settings: our MCP server, and a rule that tells the agent to call it."""

import shlex
from pathlib import Path

from vaultmem.clients.protocol import Settings, Setup, Traits
from vaultmem.clients.settings_files import SERVER, JsonFile, OwnFile, SettingsFile, save_files, skill_file

_RULE = f"""---
description: The team's shared memory
alwaysApply: true
---
Before you start work, call the vaultmem `context` tool, and follow its lessons.
Before you decide something that may have come up before, call `recall`.
Save your work in progress with `hot_set`, a rule that you learn with `lesson_add`, and a decision with `note_new`.

<!-- {OwnFile.MARK} Delete this line to keep your own edits. -->
"""


class CursorSettings(Settings):
    TRAITS = Traits(
        "cursor",
        advice=(
            "This is untested with Cursor itself. Switch the server on in its settings, under MCP. "
            "Cursor gets no hooks: its agent has to ask for context and recall, and its turns are not captured. "
            "It reads rules only from projects, so --user writes none."
        ),
        has_hooks=False,
    )

    def home(self) -> Path:
        return Path.home() / ".cursor"

    def hooks_file(self, user: bool) -> Path:
        """With no hooks, the file of MCP servers stands for the connection."""
        return (self.home() if user else Path.cwd() / ".cursor") / "mcp.json"

    def owns(self, hooks_file: Path) -> bool:
        return hooks_file.parent.name == ".cursor"

    def installed_hooks(self, hooks_file: Path) -> list[str]:
        """The server's command."""
        server = JsonFile(hooks_file).at("mcpServers", SERVER)
        return [shlex.join([server["command"], *server.get("args", [])])] if "command" in server else []

    def install(self, setup: Setup | None, user: bool) -> list[str]:
        servers = JsonFile(self.hooks_file(user))
        folder = servers.path.parent
        servers.set_server(("mcpServers",), setup.server | {"args": _arguments(setup)} if setup else None)
        files: dict[SettingsFile, str] = {servers: "MCP server", skill_file(folder, is_set=bool(setup)): "skill"}
        if not user:
            files[OwnFile(folder / "rules/vaultmem.mdc", _RULE if setup else None)] = "rule"
        return save_files(files, is_set=bool(setup), user=user)


SETTINGS = CursorSettings()


def _arguments(setup: Setup) -> list[str]:
    """Cursor may start a server in any folder, so the project is named, and not taken from there."""
    arguments = [argument for argument in setup.server["args"] if argument != "--auto-project"]
    if setup.project and not any(argument.startswith("--project=") for argument in arguments):
        arguments.append(f"--project={setup.project}")
    return arguments
