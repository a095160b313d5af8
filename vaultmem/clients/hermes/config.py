"""Hermes's settings: our provider among its plugins, and chosen in config.yaml. It has none for a project."""

import ast
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from vaultmem.base.errors import Refused
from vaultmem.base.places import expanded
from vaultmem.base.version import __version__
from vaultmem.clients.hermes.config_yaml import ConfigYaml
from vaultmem.clients.installing import save_files
from vaultmem.clients.protocol import Setup, Traits
from vaultmem.clients.settings_files import SERVER, OwnFile

TRAITS = Traits(
    "hermes",
    advice="Hermes has one memory provider at a time. --remove brings back an earlier one. Start it again now.",
    is_for_people=True,
)
_PROVIDER = f"plugins/{SERVER}/__init__.py"
_SETUP_LINE = "SETUP: Any = json.loads("
_MANIFEST = f"""# {OwnFile.MARK}
name: {SERVER}
version: "{__version__}"
description: Each person's messages and facts, as Markdown in a vault
"""


def home() -> Path:
    return expanded(os.environ.get("HERMES_HOME", "").strip() or "~/.hermes").absolute()


def hooks_file(user: bool) -> Path:
    return home() / _PROVIDER


def owns(hooks_file: Path) -> bool:
    return hooks_file.match(_PROVIDER)


def installed_hooks(hooks_file: Path) -> list[str]:
    """It runs none once another provider has been chosen."""
    is_chosen = ConfigYaml(hooks_file.parents[2] / "config.yaml").provider == SERVER
    return list(_installed(hooks_file).get("hooks", {}).values()) if is_chosen else []


def lacks_server(hooks_file: Path) -> bool:
    return False


def runs_every_tool(hooks_file: Path) -> bool:
    return False


def retention_days() -> None:
    """Its transcripts are not read."""


def install(setup: Setup | None, user: bool) -> list[str]:
    """All is read and checked before anything is written."""
    path, config = hooks_file(user), ConfigYaml(home() / "config.yaml")
    installed = _installed(path)
    earlier = installed.get("earlier_provider") if config.provider == SERVER else config.provider
    provider = OwnFile(path, _provider(setup, earlier) if setup else None)
    if setup and provider.is_the_users:
        raise Refused(f"{path} is not a file of ours, so nothing was changed. Rename its folder first.")
    if setup or (config.provider == SERVER and not provider.is_the_users):
        config.set_provider(SERVER if setup else earlier)
    if installed and (not setup or installed.get("program") != setup.program):
        path.with_name("imported").unlink(missing_ok=True)  # Another vault lacks what Hermes had saved.
        shutil.rmtree(path.with_name("__pycache__"), ignore_errors=True)
    manifest = OwnFile(path.with_name("plugin.yaml"), _MANIFEST if setup else None)
    chosen = f"memory.provider, in place of {earlier}," if setup and earlier else "memory.provider"
    files = {provider: "memory provider", manifest: "its description", config: chosen}
    changed = save_files(files, is_set=bool(setup), user=True)
    with suppress(OSError):
        path.parent.rmdir()
    return changed


def _provider(setup: Setup, earlier: str | None) -> str:
    hooks = {
        "session-start": setup.detached("session-start"),
        "prompt": setup.hooks["prompt"],
        "stop": setup.hooks["stop"],
    }
    values = {
        "hooks": hooks,
        "program": setup.program,
        "variables": setup.server["env"],
        "owner": f"owner-{setup.operator}",
        "earlier_provider": earlier,
    }
    source = Path(__file__).with_name("provider.py").read_text(encoding="utf-8")
    return source.replace(f'{_SETUP_LINE}"null")', f"{_SETUP_LINE}{json.dumps(values)!r})")


def _installed(provider: Path) -> dict[str, Any]:
    """The values in an installed provider, or none."""
    with suppress(OSError, ValueError, SyntaxError, TypeError):
        line = provider.read_text(encoding="utf-8").partition(_SETUP_LINE)[2].partition("\n")[0]
        return dict(json.loads(ast.literal_eval(line.removesuffix(")"))))
    return {}
