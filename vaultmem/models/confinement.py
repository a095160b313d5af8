"""A coding client as the chat command. It is fed strangers' words, so its tools, MCP servers and hooks are off."""

import json
import os
import subprocess
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from vaultmem.base.places import INSIDE_CHAT

Environment = dict[str, str]

_CODEX_FEATURES = (
    *("shell_tool", "hooks", "plugins", "apps", "multi_agent", "goals", "view_image", "image_generation"),
    *("browser_use", "computer_use", "memories", "sleep_tool", "tool_suggest"),
)
_CODEX_SETTINGS = (
    *('web_search="disabled"', 'sandbox_mode="read-only"', 'approval_policy="never"'),
    *("tools.experimental_request_user_input.enabled=false", "tools.update_plan.enabled=false"),
)
_GEMINI_FILES = {
    ".gemini/settings.json": json.dumps({"hooksConfig": {"enabled": False}, "tools": {"core": []}}),
    "policy.toml": '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n',
}
_COPILOT_FLAGS = (
    *("--available-tools=none", "--disable-builtin-mcps", "--no-custom-instructions", "--no-ask-user"),
    "--trust-folder",  # Or it would not read the setting that switches hooks off.
)
_CONFIG_SECONDS = 60


def confined(command: list[str], folder: Path) -> tuple[list[str], Environment]:
    """The command and its environment, to run in an empty folder. Any other program only gets the environment."""
    # With git's variables, it could write to the index of the repository that a hook ran in.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("CLAUDECODE", "GIT_"))}
    environment |= {INSIDE_CHAT: "1", "PWD": str(folder)}
    confine = _CLIENTS.get(os.path.basename(command[0]))
    return command + (confine(command, folder, environment) if confine else []), environment


def _claude(command: list[str], folder: Path, environment: Environment) -> list[str]:
    flags = (("--tools", ""), ("--strict-mcp-config",), ("--settings", '{"disableAllHooks": true}'))
    return [word for flag in flags if flag[0] not in command for word in flag]


def _codex(command: list[str], folder: Path, environment: Environment) -> list[str]:
    """To ignore the user's settings would drop their provider too, so each of their servers is named."""
    servers = []
    with suppress(OSError, ValueError):
        file = Path(environment.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
        servers = list(tomllib.loads(file.read_text(encoding="utf-8-sig")).get("mcp_servers", {}))
    switched_off = ", ".join(f"{json.dumps(name)} = {{enabled = false}}" for name in servers)
    settings = [*(f"features.{name}=false" for name in _CODEX_FEATURES), *_CODEX_SETTINGS]
    return [word for setting in (*settings, f"mcp_servers={{{switched_off}}}") for word in ("-c", setting)]


def _gemini(command: list[str], folder: Path, environment: Environment) -> list[str]:
    for name, text in _GEMINI_FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    environment["GEMINI_CLI_TRUST_WORKSPACE"] = "true"  # Or it would not read those settings.
    return ["--policy=policy.toml", "--extensions=none", "--allowed-mcp-server-names=none"]


def _opencode(command: list[str], folder: Path, environment: Environment) -> list[str]:
    """Only OpenCode itself knows all the files that may name its servers."""
    with suppress(ValueError, subprocess.SubprocessError):
        shown = _shown_by([command[0], "debug", "config", "--pure"], folder, environment)
        servers = {name: {"enabled": False} for name in shown.get("mcp", {})}
        (folder / "opencode.json").write_text(json.dumps({"mcp": servers}))
    environment["OPENCODE_PERMISSION"] = '{"*": "deny"}'
    return ["--pure"]


def _copilot(command: list[str], folder: Path, environment: Environment) -> list[str]:
    """Only Copilot CLI itself knows all the files that may name its servers."""
    servers = []
    with suppress(ValueError, subprocess.SubprocessError):
        servers = list(_shown_by([command[0], "mcp", "list", "--json"], folder, environment).get("mcpServers", {}))
    (folder / ".github/copilot").mkdir(parents=True)
    (folder / ".github/copilot/settings.json").write_text(json.dumps({"disableAllHooks": True}))
    return [*_COPILOT_FLAGS, *(f"--disable-mcp-server={name}" for name in servers)]


def _shown_by(command: list[str], folder: Path, environment: Environment) -> Any:
    """The JSON that a command prints."""
    shown = subprocess.check_output(
        command, cwd=folder, env=environment, stderr=subprocess.DEVNULL, timeout=_CONFIG_SECONDS
    )
    return json.loads(shown)


_CLIENTS: dict[str, Callable[[list[str], Path, Environment], list[str]]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "copilot": _copilot,
}
