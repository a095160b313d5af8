"""What this machine knows of a vault's backups, and where they may lie."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from vaultmem.base.errors import InvalidSettings, Refused
from vaultmem.base.files import make_private, replace_file
from vaultmem.base.names import slug
from vaultmem.base.places import VAULT_FILE, cache_dir, config_dir, expanded, vault_id
from vaultmem.base.processes import locked
from vaultmem.base.settings.schema import BackupSettings

BACKUPS, RECORDS = "backups", "backup-records"
"""In the settings folder. The daily backups are in the first by default, and may be moved away."""
_NAME_CHARS = 20


class Record(msgspec.Struct):
    identity: str
    path: str
    is_served: bool = False
    """Whether `serve` has begun daily backups, so that their absence is a failure."""
    covers: str = ""
    """A hash of the tombstones and tokens that the last daily backup holds."""
    problem: str = ""
    """Why the last daily backup failed, or what it left out."""


def record_of(root: Path) -> Record | None:
    file = _file_of(root)
    try:
        return _read(file)
    except FileNotFoundError:
        return None


def records_with(identity: str) -> list[Record]:
    """Those of one vault, and of each copy that was restored on this machine."""
    return [record for record in map(_read, (config_dir() / RECORDS).glob("*.json")) if record.identity == identity]


@contextmanager
def changing_record(root: Path) -> Iterator[Record]:
    """A vault's record, which is saved if the block ends well. A new one has a new identity."""
    file = _file_of(root)
    make_private(file.parent)
    with locked(file.parent):
        record = record_of(root) or Record(f"{slug(root.name, _NAME_CHARS) or 'vault'}-{os.urandom(4).hex()}", "")
        record.path = str(root)
        yield record
        replace_file(file, json.dumps(msgspec.to_builtins(record)).encode(), mode=0o600)


def daily_folder(settings: BackupSettings, identity: str) -> Path:
    """A vault keeps it when it is restored at another path, so its earlier backups still get deleted in time."""
    return config_dir() / (expanded(settings.folder) if settings.folder else BACKUPS) / identity


def check_place(folder: Path, cure: str) -> None:
    """Refuse a folder where backups would be pushed or deleted."""
    folder = folder.resolve()
    if folder.is_relative_to(cache_dir().resolve()):
        raise Refused(f"{folder} lies in the cache, which may be deleted at any time.", cure)
    for place in (folder, *folder.parents):
        if os.path.isfile(place / VAULT_FILE):
            raise Refused(f"{folder} lies in the vault {place}, and a sync could push a backup's secrets.", cure)


def _file_of(root: Path) -> Path:
    return config_dir() / RECORDS / f"{vault_id(root)}.json"


def _read(file: Path) -> Record:
    try:
        return msgspec.convert(json.loads(file.read_bytes()), Record)
    except (ValueError, msgspec.ValidationError):
        raise InvalidSettings(f"{file} cannot be read.", "Delete it.") from None
