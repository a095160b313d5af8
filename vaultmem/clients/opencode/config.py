"""OpenCode's settings: one plugin, which runs our hooks and adds our MCP server. No file of the user's is edited."""

import json
import os
from pathlib import Path

from vaultmem.base.errors import Refused
from vaultmem.clients.events import TOOL_EVENTS, object_in, parsed_record
from vaultmem.clients.protocol import Settings, Setup, Traits
from vaultmem.clients.settings_files import OwnFile, save_files, skill_file

_PLUGIN = "plugins/vaultmem.js"
_SETUP_LINE = "const SETUP = "


class OpenCodeSettings(Settings):
    TRAITS = Traits("opencode", advice="If OpenCode is running, start it again.", headless="run --title vaultmem")

    def home(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config").absolute() / "opencode"

    def hooks_file(self, user: bool) -> Path:
        return (self.home() if user else Path.cwd() / ".opencode") / _PLUGIN

    def owns(self, hooks_file: Path) -> bool:
        return hooks_file.match(_PLUGIN)

    def installed_hooks(self, hooks_file: Path) -> list[str]:
        line = hooks_file.read_bytes().partition(_SETUP_LINE.encode())[2].partition(b"\n")[0]
        return list(object_in(parsed_record(line) or {}, "hooks").values())

    def runs_every_tool(self, hooks_file: Path) -> bool:
        return b'"asked": [' not in hooks_file.read_bytes()

    def install(self, setup: Setup | None, user: bool) -> list[str]:
        plugin = OwnFile(self.hooks_file(user), _plugin(setup) if setup else None, names_this_machine=True)
        if setup and plugin.is_the_users:
            raise Refused(f"{plugin.path} is not a file of ours, so nothing was changed.", "Rename it first.")
        skill = skill_file(plugin.path.parents[1], is_set=bool(setup))
        return save_files({plugin: "hooks and MCP server", skill: "skill"}, is_set=bool(setup), user=user)


SETTINGS = OpenCodeSettings()


def _plugin(setup: Setup) -> str:
    hooks = {event: setup.hooks[event] for event in ("session-start", "subagent-start", "prompt", *TOOL_EVENTS)}
    hooks |= {event: setup.detached(event) for event in ("stop", "session-end")}  # `opencode run` exits at once.
    values = {"hooks": hooks, "server": setup.server, "asked": list(setup.asked_tools)}
    source = Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")
    return source.replace(f"{_SETUP_LINE}null", _SETUP_LINE + json.dumps(values))
