"""The JSON files that the machine's settings folder keeps for a vault: its tokens, schedules and chat boxes."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from vaultmem.base.errors import InvalidSettings
from vaultmem.base.files import replace_file
from vaultmem.base.places import config_dir, vault_id
from vaultmem.base.processes import locked

Value = TypeVar("Value")
StoredTokens = dict[str, dict[str, Any] | None]
"""By hash, the fields of each grant. A revoked token stays as None, so that no restore brings it back."""
_ADD_TOKENS = "add the tokens"


def machine_file(kind: str, root: Path) -> Path:
    return config_dir() / kind / f"{vault_id(root)}.json"


def load(file: Path, shape: type[dict[str, Value]], redo: str) -> dict[str, Value]:
    """A missing file is empty. `redo` says what makes a broken one anew."""
    try:
        return msgspec.convert(json.loads(file.read_bytes()), shape)
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, msgspec.ValidationError):
        raise _unreadable(file, redo) from None


@contextmanager
def changing(file: Path, shape: type[dict[str, Value]], redo: str) -> Iterator[dict[str, Value]]:
    """What a file holds, which is saved if the block ends well."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(file.parent):
        stored = load(file, shape, redo)
        yield stored
        replace_file(file, json.dumps(stored, default=asdict, indent=1).encode(), mode=0o600)


def _unreadable(file: Path, redo: str) -> InvalidSettings:
    return InvalidSettings(f"{file} cannot be read.", f"Delete it, and {redo} again.")


def tokens_file(root: Path) -> Path:
    return machine_file("tokens", root)


def load_tokens(file: Path) -> StoredTokens:
    return load(file, StoredTokens, _ADD_TOKENS)


def changing_tokens(file: Path) -> AbstractContextManager[StoredTokens]:
    return changing(file, StoredTokens, _ADD_TOKENS)


def unreadable_tokens(file: Path) -> InvalidSettings:
    return _unreadable(file, _ADD_TOKENS)
