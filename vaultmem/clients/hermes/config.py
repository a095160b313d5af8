"""Hermes's settings: our provider among its plugins, and chosen in config.yaml. It has none for a project."""

import ast
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from vaultmem.base.errors import InvalidSettings, Refused
from vaultmem.base.places import expanded
from vaultmem.base.version import __version__
from vaultmem.clients.protocol import Settings, Setup, Traits
from vaultmem.clients.settings_files import SERVER, OwnFile, SettingsFile, save_files

_PROVIDER = f"plugins/{SERVER}/__init__.py"
_SETUP_LINE = "SETUP: Any = json.loads("
_MANIFEST = f"""# {OwnFile.MARK}
name: {SERVER}
version: "{__version__}"
description: Each person's messages and facts, as Markdown in a vault
"""


class HermesSettings(Settings):
    TRAITS = Traits(
        "hermes",
        advice="Hermes has one memory provider at a time. --remove brings back an earlier one. Start it again now.",
        is_for_people=True,
    )

    def home(self) -> Path:
        return expanded(os.environ.get("HERMES_HOME", "").strip() or "~/.hermes").absolute()

    def hooks_file(self, user: bool) -> Path:
        return self.home() / _PROVIDER

    def owns(self, hooks_file: Path) -> bool:
        return hooks_file.match(_PROVIDER)

    def installed_hooks(self, hooks_file: Path) -> list[str]:
        """It runs none once another provider has been chosen."""
        is_chosen = ConfigYaml(hooks_file.parents[2] / "config.yaml").provider == SERVER
        return list(_installed(hooks_file).get("hooks", {}).values()) if is_chosen else []

    def install(self, setup: Setup | None, user: bool) -> list[str]:
        """All is read and checked before anything is written."""
        path, config = self.hooks_file(user), ConfigYaml(self.home() / "config.yaml")
        installed = _installed(path)
        earlier = installed.get("earlier_provider") if config.provider == SERVER else config.provider
        provider = OwnFile(path, _provider(setup, earlier) if setup else None)
        if setup and provider.is_the_users:
            raise Refused(f"{path} is not a file of ours, so nothing was changed.", "Rename its folder first.")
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


SETTINGS = HermesSettings()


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


class ConfigYaml(SettingsFile):
    """config.yaml, with its `memory.provider`.

    Its text is spliced. ruamel.yaml would drop the comments below a key that it removes, and lay the file out anew.
    """

    def __init__(self, path: Path) -> None:
        """Raises InvalidSettings for a file that cannot be read as settings."""
        self.path = path
        try:
            self._before = self._text = path.read_bytes().decode() if path.exists() else ""
            self.provider, self._others = _parsed(self._text)
        except (OSError, ValueError, TypeError, yaml.YAMLError):
            raise InvalidSettings(
                f"{path} is not valid YAML settings, so nothing was changed.", "Mend it first."
            ) from None

    def set_provider(self, name: str | None) -> None:
        """None takes the setting out. Raises InvalidSettings if any other would change with it."""
        if name == self.provider:
            return
        text = _with_provider(self._text, name)
        try:
            provider, others = _parsed(text)
        except (ValueError, TypeError, yaml.YAMLError):
            provider, others = None, {"": "it no longer parses"}
        if (provider or None) != (name or None) or others != self._others:
            cure = f"Set memory.provider to {json.dumps(name or '')} there by hand, and run this again."
            raise InvalidSettings(f"{self.path} is laid out in a way that cannot be edited safely.", cure)
        self._text, self.provider = text, name

    def save(self) -> bool:
        if self._text == self._before:
            return False
        if self._text or self.path.is_symlink():
            self._write(self._text)
        else:
            self.path.unlink()
        return True


def _parsed(text: str) -> tuple[str | None, dict[str, Any]]:
    """The provider, and all other settings."""
    settings = dict(yaml.safe_load(text) or {})
    memory = dict(settings.get("memory") or {})
    provider = memory.pop("provider", None)
    return None if provider is None else str(provider), settings | {"memory": memory}


def _with_provider(text: str, name: str | None) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    value = name if name and name.isidentifier() else json.dumps(name or "")
    section, memory = _entry(yaml.compose(text), "memory")
    if not section:
        return text + (newline if text[-1:] not in ("", "\n") else "") + f"memory:{newline}  provider: {value}{newline}"
    key, old = _entry(memory, "provider")
    if key and name is None and not memory.flow_style:
        first = section if len(memory.value) == 1 else key
        line_start = text.rfind("\n", 0, first.start_mark.index) + 1
        return text[:line_start] + text[old.end_mark.index :].partition("\n")[2]
    start, end = memory.start_mark.index, memory.end_mark.index
    if key:
        return f"{text[: key.end_mark.index]}: {value}{text[old.end_mark.index :]}"
    if not isinstance(memory, yaml.MappingNode):
        return f"{text[: section.end_mark.index]}:{newline}  provider: {value}{text[end:]}"
    if memory.flow_style:
        return f"{text[: start + 1]}provider: {value}, {text[start + 1 :]}"
    return f"{text[:start]}provider: {value}{newline}{' ' * memory.start_mark.column}{text[start:]}"


def _entry(mapping: yaml.Node | None, name: str) -> tuple[Any, Any]:
    """The nodes of a key and its value, or two Nones."""
    entries = mapping.value if isinstance(mapping, yaml.MappingNode) else []
    return next(((key, value) for key, value in entries if key.value == name), (None, None))
