"""`config show` and `config set`: each setting with its origin, and edits that keep a file's comments."""

from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from vaultmem.base.encoding import decode
from vaultmem.base.errors import InvalidInput, InvalidSettings, NotFound, StorageFailed
from vaultmem.base.files import replace_file
from vaultmem.base.places import VAULT_FILE, expanded
from vaultmem.base.processes import locked
from vaultmem.base.settings import loading
from vaultmem.base.settings.schema import OF_ONE_VAULT, SECRETS, MachineSettings, Section, VaultSettings

_HIDDEN = "(hidden)"


@dataclass(frozen=True)
class Setting:
    """One setting, with its value and where that comes from."""

    key: str
    value: Any
    origin: str
    """`default`, a file, or the name of an environment variable."""


@dataclass(frozen=True)
class SettingList:
    """The result of `config show` and `config set`."""

    settings: tuple[Setting, ...]


def show_settings(root: Path | None) -> SettingList:
    """The machine's settings, and the vault's if there is one. Secrets are hidden."""
    machine_file = loading.machine_file()
    machine_origins = dict.fromkeys(loading.read_values(machine_file), str(machine_file))
    machine_origins |= {key: loading.variable_of(key) for key in loading.environment_values()}
    if root:
        machine_origins |= dict.fromkeys(loading.own_values(root), str(loading.own_file(root)))
    shown = _described(loading.load_machine_settings(root), machine_origins)
    if root:
        values = loading.read_values(root / VAULT_FILE)
        vault_settings = loading.check_vault_settings(values)
        shown = _described(vault_settings, dict.fromkeys(values, VAULT_FILE)) + shown
    return SettingList(tuple(shown))


def _described(settings: Section, origins: dict[str, str]) -> list[Setting]:
    described = []
    for key, field in loading.declared(type(settings)):
        value: object = reduce(getattr, key.split("."), settings)
        if value and field.name in SECRETS:
            value = _HIDDEN
        described.append(Setting(key, value, origins.get(key, "default")))
    return described


def store_setting(root: Path | None, key: str, text: str, *, this_vault: bool = False) -> SettingList:
    """Save one setting where it belongs: in vaultmem.toml, or in the machine's file. An empty text resets it.

    With `this_vault`, a setting of the machine holds for that vault alone.
    """
    of_machine = dict(loading.declared(MachineSettings))
    of_vault = dict(loading.declared(VaultSettings))
    field = of_machine.get(key) or of_vault.get(key)
    if field is None or key == "format":
        known = (of_machine.keys() | of_vault.keys()) - {"format"}
        raise InvalidInput(f"`{key}` cannot be set.", loading.suggestion_for(key, known))
    if key == "vault" and text:
        text = str(loading.find_vault(text))
    if any("\ud800" <= char <= "\udfff" for char in text):
        raise InvalidInput(f"the value for `{key}` is not valid Unicode.", "Type it in a terminal that uses UTF-8.")
    value = loading.checked(loading.from_text(text, field), field, key) if text else field.default
    if key in of_machine and this_vault:
        file, mode = _own_file_for(root, key), 0o600
    elif key in of_machine:
        file, mode = loading.machine_file(), 0o600
    elif root is None:
        raise NotFound(f"`{key}` is a setting of a vault, and there is none here.", "Name one with --vault DIR.")
    else:
        file, mode = root / VAULT_FILE, 0o666
        _check_vault_with(file, key, value)
    follows_machine = key in of_machine and this_vault and not text
    _save(file, key, None if follows_machine else value, mode)
    if root and follows_machine:
        return SettingList(tuple(setting for setting in show_settings(root).settings if setting.key == key))
    if key == "operator" and root:
        _set_vault_operator(root, None)  # Or the new name would have no effect here.
    shown = _HIDDEN if field.name in SECRETS else value
    return SettingList((Setting(key, shown, str(file)),))


def _own_file_for(root: Path | None, key: str) -> Path:
    if not key.startswith(OF_ONE_VAULT):
        raise InvalidInput(
            f"`{key}` holds for the whole machine.", "Leave out --this-vault, which is for chat.* and backup.*."
        )
    if root is None:
        raise NotFound("--this-vault needs a vault, and there is none here.", "Name one with --vault DIR.")
    return loading.own_file(root)


def _check_vault_with(file: Path, key: str, value: Any) -> None:
    """Raise unless the vault's settings would be valid and writable with this value."""
    loading.check_vault_settings(loading.read_values(file) | {key: value}).check_writable()


def _save(file: Path, key: str, value: Any, mode: int) -> None:
    """Write one key into a settings file. A value of None removes the key."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with locked(file.parent):
            replace_file(file, _with_value(file, key, value).encode(), mode=mode)
    except OSError as error:
        raise StorageFailed(f"{file} cannot be written: {error.strerror}. It is unchanged.") from error


def _with_value(file: Path, key: str, value: Any) -> str:
    """The text of a settings file with one key changed, and its comments kept."""
    import tomlkit

    loading.read_values(file)  # A broken file gets the same clear error as everywhere else.
    document = tomlkit.parse(decode(file.read_bytes())[0] if file.exists() else "")
    section, _, name = key.rpartition(".")
    table = document.setdefault(section, tomlkit.table()) if section else document
    if not isinstance(table, dict):
        raise InvalidSettings(f"`{section}` in {file} must be a table, [{section}].", "Remove that line first.")
    if value is None:
        table.pop(name, None)
    else:
        table[name] = value
    return tomlkit.dumps(document)


def remember_operator(root: Path, operator: str, *, was_chosen: bool) -> None:
    """Save who writes in a vault. The first name is the machine's, and another holds for its own vault only.

    A default is saved too, or a new host name would make a new operator.
    """
    of_machine = loading.read_values(loading.machine_file()).get("operator")
    if not of_machine:
        store_setting(root, "operator", operator)
    elif was_chosen:
        _set_vault_operator(root, None if operator == of_machine else operator)


def follow_vault(old: Path, new: Path) -> None:
    """Have this machine's settings for a vault hold at its new place."""
    file = loading.machine_file()
    values = loading.read_values(file)
    if operator := values.get(loading.operator_key(old)):
        _set_vault_operator(new, str(operator))
        _set_vault_operator(old, None)
    if values.get("vault") and expanded(str(values["vault"])).resolve() == old:
        _save(file, "vault", str(new), 0o600)


def _set_vault_operator(root: Path, operator: str | None) -> None:
    file, key = loading.machine_file(), loading.operator_key(root)
    if loading.read_values(file).get(key) != operator:
        _save(file, key, operator, 0o600)
