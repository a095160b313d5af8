"""Gemini CLI's settings.json: our hooks and MCP server in it, and how long it keeps transcripts."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from vaultmem.base.errors import InvalidSettings
from vaultmem.clients import opt_out
from vaultmem.clients.gemini.hooks import EDITORS, EVENT_NAMES, READER, SHELL
from vaultmem.clients.protocol import Settings, Setup, Traits
from vaultmem.clients.settings_files import (
    HOOK_SECONDS,
    SERVER,
    SERVER_VARIABLES,
    JsonFile,
    our_commands,
    save_files,
    set_hook,
    skill_file,
)

_OUR_TOOLS = f"mcp_{SERVER}_"
_PASSED_ON = {opt_out.VARIABLE: f"${opt_out.VARIABLE}"}
"""In GitHub Actions, the client hides most variables from its hooks. It fills this one in as it reads its settings."""
_HIDDEN = [name for name in SERVER_VARIABLES if re.search(r"(?i)auth|cert|key|token|proxy|url|endpoint|postgres", name)]
"""The client hides a variable from a server if its name suggests a secret, or if it is an address with a password."""
_TOOLS = {"BeforeTool": (SHELL, *EDITORS), "AfterTool": (SHELL, READER)}
_RETENTION = ("general", "sessionRetention")
_DEFAULT_RETENTION_DAYS = 30
_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24}


class GeminiSettings(Settings):
    TRAITS = Traits(
        "gemini",
        advice=(
            "Gemini CLI may read and add to the memory without asking. It asks before it deletes, or accepts a lesson."
        ),
        headless="--prompt .",
        approval="start Gemini CLI, and trust the folder if it asks. It runs no hook in a folder that is not trusted.",
    )

    def home(self) -> Path:
        return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).absolute() / ".gemini"

    def hooks_file(self, user: bool) -> Path:
        return (self.home() if user else Path.cwd() / ".gemini") / "settings.json"

    def owns(self, hooks_file: Path) -> bool:
        return hooks_file.parent.name == ".gemini"

    def installed_hooks(self, hooks_file: Path) -> list[str]:
        return our_commands(hooks_file, EVENT_NAMES.values())

    def lacks_server(self, hooks_file: Path) -> bool:
        return not any(JsonFile(file).has_server("mcpServers") for file in (hooks_file, self.home() / "settings.json"))

    def runs_every_tool(self, hooks_file: Path) -> bool:
        return bool(JsonFile(hooks_file).at("mcpServers", SERVER).get("trust"))

    def retention_days(self) -> int | None:
        retention = {}
        with suppress(InvalidSettings):  # The client allows comments in it, which we cannot read.
            retention = JsonFile(self.hooks_file(user=True)).at(*_RETENTION)
        if retention.get("enabled") is False:
            return None
        age = re.fullmatch(r"(\d{1,9})([hdwm])", str(retention.get("maxAge")))
        return int(age[1]) * _HOURS[age[2]] // 24 if age else _DEFAULT_RETENTION_DAYS

    def set_retention(self, days: int) -> Path:
        settings = JsonFile(self.hooks_file(user=True))
        settings.at(*_RETENTION)["maxAge"] = f"{days}d"
        settings.save()
        return settings.path

    def install(self, setup: Setup | None, user: bool) -> list[str]:
        settings = JsonFile(self.hooks_file(user))
        commands = setup.hooks | {"session-end": setup.detached("session-end")} if setup else {}
        for our_event, event in EVENT_NAMES.items():
            options = {"name": f"vaultmem {our_event}", "timeout": HOOK_SECONDS * 1000}
            passed_on = {"env": _PASSED_ON} if our_event in ("stop", "session-end") else {}
            set_hook(settings, event, commands.get(our_event), _TOOLS.get(event, ()), **options, **passed_on)
        settings.set_server(("mcpServers",), _with_variables(setup.server) if setup else None)
        if setup and settings.at("mcpServers", SERVER).get("trust"):
            del settings.at("mcpServers", SERVER)["trust"]  # It would cover every tool.
        allowed = settings.at("tools", "allowed", kind=list)
        allowed[:] = [tool for tool in allowed if not str(tool).startswith(_OUR_TOOLS)]
        allowed += (_OUR_TOOLS + tool for tool in (setup.unasked_tools if setup else ()))
        settings.prune("tools", "allowed")
        files = {settings: "hooks and MCP server", skill_file(settings.path.parent, is_set=bool(setup)): "skill"}
        return save_files(files, is_set=bool(setup), user=user)


SETTINGS = GeminiSettings()


def _with_variables(server: dict[str, Any]) -> dict[str, Any]:
    """The client fills in those that are named. An unset one becomes empty, so a shell unsets it again."""
    unset = '[ "$(printenv $vaultmem_name)" ] || unset $vaultmem_name'
    script = f'for vaultmem_name in {" ".join(_HIDDEN)}; do {unset}; done; exec "$@"'
    variables = {name: f"${name}" for name in _HIDDEN} | server["env"]
    return {"command": "sh", "args": ["-c", script, "sh", server["command"], *server["args"]], "env": variables}
