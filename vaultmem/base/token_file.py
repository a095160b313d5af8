"""The file that holds the hashes of a vault's tokens, in the machine's settings folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from vaultmem.base.errors import InvalidSettings
from vaultmem.base.files import replace_file
from vaultmem.base.places import config_dir, vault_id
from vaultmem.base.processes import locked

StoredTokens = dict[str, dict[str, Any] | None]
"""By hash, the fields of each grant. A revoked token stays as None, so that no restore brings it back."""


def tokens_file(root: Path) -> Path:
    return config_dir() / "tokens" / f"{vault_id(root)}.json"


def load_tokens(file: Path) -> StoredTokens:
    try:
        return msgspec.convert(json.loads(file.read_bytes()), StoredTokens)
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, msgspec.ValidationError):
        raise unreadable_tokens(file) from None


@contextmanager
def changing_tokens(file: Path) -> Iterator[StoredTokens]:
    """The stored tokens, which are saved if the block ends well."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(file.parent):
        stored = load_tokens(file)
        yield stored
        replace_file(file, json.dumps(stored, indent=1).encode(), mode=0o600)


def unreadable_tokens(file: Path) -> InvalidSettings:
    return InvalidSettings(f"{file} cannot be read.", "Delete it, and add the tokens again.")
