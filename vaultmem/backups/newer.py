"""The later states of a backup's vault that are at hand, and what they tell of its tokens and its webhooks' events."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from vaultmem.backups import archive
from vaultmem.backups.archive import MACHINE, VAULT, Manifest
from vaultmem.backups.record import record_of, records_with
from vaultmem.base.errors import InvalidInput, NotFound
from vaultmem.base.machine_files import StoredTokens, load_tokens
from vaultmem.base.places import config_dir, vault_id


class State(NamedTuple):
    """A vault with its part of a settings folder: on this machine, or unpacked from a backup."""

    path: str
    """Where the vault lies or lay."""
    root: Path
    settings: Path
    id: str

    @classmethod
    def here(cls, root: Path) -> Self:
        return cls(str(root), root, config_dir(), vault_id(root))

    @classmethod
    def unpacked(cls, folder: Path, manifest: Manifest) -> Self:
        return cls(manifest.path, folder / VAULT, folder / MACHINE, VAULT)

    @property
    def tokens(self) -> StoredTokens:
        return load_tokens(self.settings / "tokens" / f"{self.id}.json")

    @property
    def webhooks(self) -> Path:
        return self.settings / "webhooks" / self.id


def on_this_machine(manifest: Manifest, target: Path) -> list[State]:
    """The target, the vault itself, and the copies that were restored here. Of some, only the tokens may be left."""
    roots = [target, *(Path(record.path) for record in records_with(manifest.identity))]
    if not record_of(Path(manifest.path)):  # The settings folder may be what was lost.
        roots.append(Path(manifest.path))
    return [State.here(root) for root in dict.fromkeys(roots)]


def in_later_backups(manifest: Manifest, folders: Iterable[Path], scratch: Path, warnings: list[str]) -> list[State]:
    """For each path at which the vault has been, the newest sound backup in these folders."""
    states: dict[str, State] = {}
    later = sorted(_later_backups(manifest, folders), key=lambda pair: pair[1].made, reverse=True)
    for number, (file, its_manifest) in enumerate(later):
        if its_manifest.path in states:
            continue
        try:
            archive.unpack(file, scratch / str(number))
            states[its_manifest.path] = State.unpacked(scratch / str(number), its_manifest)
        except InvalidInput:
            warnings.append(f"the newer backup {file} is damaged, so what only it knows to be forgotten is back.")
    return list(states.values())


def _later_backups(manifest: Manifest, folders: Iterable[Path]) -> Iterator[tuple[Path, Manifest]]:
    for file in {file.resolve() for folder in folders for file in folder.glob("*")}:
        with suppress(InvalidInput, NotFound, OSError):
            other = archive.manifest_of(file)
            if other.identity == manifest.identity and other.made > manifest.made:
                yield file, other


def current_tokens(backup: State, newer: list[State]) -> StoredTokens:
    """With those that the vault itself has made since, such as by rotation. What any state has revoked stays so."""
    tokens = backup.tokens
    for state in newer:
        tokens |= state.tokens if state.path == backup.path else {}
    revoked = (digest for state in (backup, *newer) for digest, grant in state.tokens.items() if not grant)
    return tokens | dict.fromkeys(revoked)


def take_later_choices(backup: State, newer: list[State]) -> None:
    """A webhook, chat box or schedule that was changed or turned off since stays so."""
    for state in (state for state in newer if state.path == backup.path):
        pairs = [
            (file, state.webhooks / file.relative_to(backup.webhooks)) for file in backup.webhooks.glob("*/*.json")
        ]
        for name in ("widgets", "schedules"):
            pairs.append((backup.settings / name / f"{backup.id}.json", state.settings / name / f"{state.id}.json"))
        for file, later in pairs:
            if file.exists() and later.exists() and later.stat().st_mtime > file.stat().st_mtime:
                shutil.copy2(later, file)


def drop_delivered_events(backup: State, newer: list[State]) -> None:
    """An event that has left the vault's own outbox since was delivered."""
    for state in newer:
        for event in list(backup.webhooks.glob("*/outbox/*.json")) if state.path == backup.path else ():
            later = state.webhooks / event.relative_to(backup.webhooks)
            if later.parent.parent.is_dir() and not later.exists():
                event.unlink()
