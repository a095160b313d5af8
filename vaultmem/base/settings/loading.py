"""Finding the vault, and reading and checking the settings that schema.py declares."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import FieldInfo, asdict, fields

from vaultmem.base.encoding import decode
from vaultmem.base.errors import InvalidSettings, NotFound, UnreadableNote
from vaultmem.base.places import (
    INSIDE_CHAT,
    SERVER_VARIABLE,
    TOKEN_VARIABLE,
    VAULT_FILE,
    config_dir,
    expanded,
    named_vault,
    vault_id,
)
from vaultmem.base.settings.schema import FORMAT, OF_ONE_VAULT, Folders, MachineSettings, Section, VaultSettings

Settings = TypeVar("Settings", bound=Section)
Values = dict[str, Any]

OPERATORS = "operators"
_OTHER_VARIABLES = (
    "VAULTMEM_CACHE_DIR",
    "VAULTMEM_CONFIG_DIR",
    "VAULTMEM_CAPTURE",
    SERVER_VARIABLE,
    TOKEN_VARIABLE,
    INSIDE_CHAT,
)
_CHAT_MODEL = ("chat.command", "chat.url", "chat.model", "chat.key")
_WEBHOOK_CURE = "Give each site its own with `vaultmem site webhook SITE URL`, and remove this one."
_REMOVED = {"handoffs.webhook": _WEBHOOK_CURE, "VAULTMEM_HANDOFFS_WEBHOOK": _WEBHOOK_CURE}
"""What to do about each setting that is gone."""


def find_vault(given: str | os.PathLike[str] | None = None) -> Path:
    """The vault that was named, else the nearest one, else the machine's. Raises NotFound."""
    chosen = named_vault(given) or load_machine_settings().vault
    if not chosen:
        raise NotFound(
            f"there is no {VAULT_FILE} here, in ./vault or above.",
            "Name any folder of Markdown with --vault DIR, or make a vault with `vaultmem init DIR`.",
        )
    root = expanded(chosen).resolve()
    if not root.is_dir():
        cure = "Name an existing one with --vault DIR. If it has moved, run `vaultmem doctor --fix --vault DIR`."
        raise NotFound(f"the vault {root} is not a folder.", cure)
    return root


def machine_file() -> Path:
    return config_dir() / "config.toml"


def own_file(root: Path) -> Path:
    """The machine's settings that hold for one vault only. It lies outside the vault, where no pull can change it."""
    return config_dir() / "vaults" / f"{vault_id(root)}.toml"


def load_machine_settings(root: Path | None = None) -> MachineSettings:
    """This machine's settings. With a vault, that vault's own operator, chat model and backups come first."""
    values = read_values(machine_file())
    if root and operator_key(root) in values:
        values["operator"] = values[operator_key(root)]
    values |= environment_values()
    if root:
        values |= own_values(root)
    return build(MachineSettings, values, str(machine_file()))


def own_values(root: Path) -> Values:
    """What `config set --this-vault` has saved. Raises InvalidSettings."""
    file = own_file(root)
    known = {key: field for key, field in declared(MachineSettings) if key.startswith(OF_ONE_VAULT)}
    values = {}
    for key, value in read_values(file).items():
        if key not in known:  # After a typo, one business's customers would go to another's model.
            raise InvalidSettings(f"{file}: `{key}` cannot be set for one vault.", suggestion_for(key, known))
        values[key] = checked(value, known[key], f"{file}: {key}")
    if "chat.url" in values or "chat.command" in values:  # The machine's key must not go to this address.
        return dict.fromkeys(_CHAT_MODEL, "") | values
    return values


def operator_key(root: Path) -> str:
    """The key under which the machine's file holds one vault's own operator."""
    return f"{OPERATORS}.{vault_id(root)}"


def machine_warnings() -> tuple[str, ...]:
    """A warning for each key in the machine's file, and each VAULTMEM_ variable, that is no setting."""
    known = dict(declared(MachineSettings))
    warnings = []
    for key in read_values(machine_file()):
        if key not in known and not key.startswith(f"{OPERATORS}."):
            warnings.append(_no_setting(machine_file().name, key, "this machine", known))
    variables = {*map(variable_of, known), *_OTHER_VARIABLES}
    for name in sorted(os.environ):
        if name.startswith("VAULTMEM_") and name not in variables:
            warnings.append(_no_setting("the environment", name, "this machine", variables))
    return tuple(warnings)


def _no_setting(origin: str, key: str, owner: str, known: Iterable[str]) -> str:
    return f"{origin}: `{key}` is no setting of {owner}. {suggestion_for(key, known)}"


def suggestion_for(key: str, known: Iterable[str]) -> str:
    """What to do about an unknown key. For a typo, it names the nearest known one."""
    import difflib

    if key in _REMOVED:
        return _REMOVED[key]
    close = difflib.get_close_matches(key, list(known), n=1, cutoff=0.5)
    return f"Did you mean {close[0]}?" if close else "See `vaultmem config show`."


def load_vault_settings(root: Path) -> tuple[VaultSettings, tuple[str, ...]]:
    """The vault's settings, and a warning for each key that is not one."""
    values = read_values(root / VAULT_FILE)
    settings = check_vault_settings(values)
    if settings.format > FORMAT:
        return settings, (f"this vault has format {settings.format}, so it is read-only here. Upgrade vaultmem.",)
    known = dict(declared(VaultSettings))
    unknown = sorted(values.keys() - known.keys())
    return settings, tuple(_no_setting(VAULT_FILE, key, "a vault", known) for key in unknown)


def check_vault_settings(values: Values) -> VaultSettings:
    """A vault's settings from its dotted keys, which are completed in place. Raises InvalidSettings."""
    if "model" in values:  # Only a warning would leave the vault with another model than was meant.
        raise InvalidSettings(
            f"{VAULT_FILE}: `model` must be a table.",
            f"Remove that line, and write `name = {values['model']!r}` under [model].",
        )
    _complete_folders(values)
    settings = build(VaultSettings, values, VAULT_FILE)
    _check_folders(settings.folders)
    if settings.timezone:
        _check_timezone(settings.timezone)
    return settings


def _complete_folders(values: Values) -> None:
    """Drop trailing slashes, and let the wiki's default subfolders follow a wiki that was moved."""
    for key, field in declared(Folders, "folders."):
        default = str(field.default)
        if isinstance(values.get(key), str):
            values[key] = values[key].rstrip("/")
        elif key not in values and default.startswith("wiki/") and "folders.wiki" in values:
            values[key] = f"{values['folders.wiki']}/{default.removeprefix('wiki/')}"


def _check_timezone(name: str) -> None:
    import zoneinfo

    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InvalidSettings(f"{VAULT_FILE}: {name!r} is no time zone.", "Use a name such as Europe/Madrid.") from None


def _check_folders(folders: Folders) -> None:
    named: dict[str, str] = asdict(folders)
    for name, folder in named.items():
        if not all(map(_is_visible_name, folder.split("/"))):
            problem = f"folders.{name} must be a visible folder inside the vault, such as 'a/b'."
            raise InvalidSettings(f"{VAULT_FILE}: {problem}")
    for name in ("lessons", "operators", "people", "sites", "handoffs"):
        prefix = f"{named[name]}/".casefold()
        for other, folder in named.items():
            if other != name and f"{folder}/".casefold().startswith(prefix):
                problem = f"folders.{other} lies in folders.{name}. Give each its own folder."
                raise InvalidSettings(f"{VAULT_FILE}: {problem}")


def _is_visible_name(name: str) -> bool:
    return bool(name) and not name.startswith(".") and "\\" not in name and ":" not in name


def declared(kind: type[Any], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Each setting of a settings class under its dotted key."""
    for field in fields(kind):
        if isinstance(field.default, Section):
            yield from declared(type(field.default), f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field


def read_values(file: Path) -> Values:
    """A TOML file as dotted keys. One that is not there is empty."""
    if file.name == VAULT_FILE and file.is_symlink():
        raise InvalidSettings(f"{file} is a symbolic link, which is never followed.", "Put the file in its place.")
    try:
        data = file.read_bytes()
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InvalidSettings(f"{file} cannot be read: {error.strerror}.", "Check its permissions.") from error
    import tomllib

    try:
        return dict(_dotted(tomllib.loads(decode(data)[0])))
    except (ValueError, RecursionError, UnreadableNote) as error:
        raise InvalidSettings(f"{file} is not valid TOML: {error}.", "Mend it in an editor.") from error


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def variable_of(key: str) -> str:
    """The environment variable that overrides a setting of the machine."""
    return "VAULTMEM_" + key.upper().replace(".", "_")


def environment_values() -> Values:
    """The machine's settings that VAULTMEM_ variables give."""
    values = {}
    for key, field in declared(MachineSettings):
        variable = variable_of(key)
        if text := os.environ.get(variable):
            values[key] = checked(from_text(text, field), field, variable)
    return values


def from_text(text: str, field: FieldInfo) -> Any:
    """A value as typed on a command line. One that does not fit is left as text, for `checked` to refuse."""
    kind = type(field.default)
    if kind is str:
        return text
    if kind is tuple and not text.startswith("["):
        return [item.strip() for item in text.split(",") if item.strip()]
    import tomllib

    try:
        return tomllib.loads(f"value = {text.lower() if kind is bool else text}")["value"]
    except ValueError:
        return text


def build(kind: type[Settings], values: Values, origin: str, prefix: str = "") -> Settings:
    """An instance of a settings class from dotted keys. `origin` names their file in an error."""
    given: Values = {}
    for field in fields(kind):
        key = prefix + field.name
        if isinstance(field.default, Section):
            given[field.name] = build(type(field.default), values, origin, f"{key}.")
        elif key in values:
            given[field.name] = checked(values[key], field, f"{origin}: {key}")
    return kind(**given)


def checked(value: object, field: FieldInfo, name: str) -> Any:
    """A value in its setting's type. Raises InvalidSettings if it has another, or is out of range."""
    if isinstance(value, str) and isinstance(field.default, tuple):
        value = [value]
    try:
        return msgspec.convert(value, field.type)
    except msgspec.ValidationError:
        raise InvalidSettings(
            f"{name} must be {_expected(field.type)}, not {value!r}.", "Correct it, or remove it to get the default."
        ) from None


def _expected(annotation: object) -> str:
    """A setting's type in words."""
    match msgspec.inspect.type_info(annotation):
        case msgspec.inspect.IntType(ge=least, le=most):
            return f"a whole number from {least} to {most}"
        case msgspec.inspect.FloatType(ge=least, le=most):
            return f"a number from {least} to {most}"
        case msgspec.inspect.LiteralType(values=choices):
            return f"one of {', '.join(map(str, choices))}"
        case msgspec.inspect.BoolType():
            return "true or false"
        case msgspec.inspect.VarTupleType():
            return "a list of texts"
    return "a text"
