"""Installing this machine's connections anew, after an upgrade, or after the program or the vault has moved."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.base.errors import VaultError
from vaultmem.base.places import VAULT_FILE, cache_dir, config_dir, vault_id
from vaultmem.base.repository import Repository
from vaultmem.base.results import FAIL, OK, Check
from vaultmem.base.settings.editing import follow_vault
from vaultmem.clients.connected import Connection, changing_connections, load_connections, value_in
from vaultmem.clients.connections import PLACES, install_in_place, our_program, setup_of
from vaultmem.clients.registry import CLIENTS
from vaultmem.clients.workplace import facts_of
from vaultmem.vault.operations import TOOLS

if TYPE_CHECKING:
    from vaultmem import Vault

_WORTH_KEEPING = ("embeddings", "cursors", "uses")  # Of a vault's cache.


def mend_connections(vault: Vault | None) -> list[Check]:
    """All of them, whichever vault they lead to. Those of a place that is gone follow `vault`, if that lay there."""
    former = _take_over(vault) if vault else []
    checks = []
    for connection in load_connections():
        has_moved = connection.place in former
        if vault and has_moved:
            connection.place = str(vault.path)
        try:
            changed = _install_again(connection, has_moved=has_moved)
        except (VaultError, OSError) as error:
            checks.append(Check("mended", FAIL, f"{connection.hooks_file} could not be changed", str(error)))
            continue
        if has_moved:
            with changing_connections() as known:
                known[:] = [connection if each.hooks_file == connection.hooks_file else each for each in known]
        if changed or has_moved:
            approval = CLIENTS[connection.client].settings.TRAITS.approval
            checks.append(Check("mended", OK, connection.hooks_file, approval and f"One more step: {approval}"))
    return checks


def _take_over(vault: Vault) -> list[str]:
    """Gives the places where it lay."""
    former = _former_places(vault)
    for place in former:
        _carry_over(Path(place), vault.path)
    return former


def _former_places(vault: Vault) -> list[str]:
    """Another team's vault may be on a disk that is not mounted. So no work is led here on a guess."""
    lost: dict[str, list[Connection]] = {}
    for connection in load_connections():
        if not connection.token_file and not os.path.isdir(connection.place):
            lost.setdefault(connection.place, []).append(connection)
    proven = [place for place, led_there in lost.items() if any(_is_recorded(vault, each) for each in led_there)]
    is_harmless = len(lost) == 1 and not any(_captures(each) for led_there in lost.values() for each in led_there)
    return list(lost) if is_harmless and (vault.path / VAULT_FILE).exists() else proven


def _is_recorded(vault: Vault, connection: Connection) -> bool:
    return bool(connection.folder) and vault.intake.has_met(facts_of(Repository(connection.folder), connection))


def _captures(connection: Connection) -> bool:
    is_for_people = CLIENTS[connection.client].settings.TRAITS.is_for_people
    return not connection.read_only and bool(connection.folder or is_for_people)


def _install_again(connection: Connection, *, has_moved: bool) -> list[str]:
    """With the choices that its hooks show. Hooks that were taken out, or that run another sound copy, stay so."""
    words = connection.hook_words() if connection.has_hooks else []
    program = next((word for word in words if not word.startswith("VAULTMEM_")), "")
    if not program or (program != our_program()[0] and os.access(program, os.X_OK) and not has_moved):
        return []
    variables = {name: value_in(words, name) or os.environ.get(name, "") for name in PLACES}
    setup = setup_of(connection, value_in(words, "--operator") or "", TOOLS, variables, sync="--no-sync" not in words)
    return install_in_place(connection, setup)


def _carry_over(old: Path, new: Path) -> None:
    """What this machine keeps under a vault's id: waiting writes, a server's tokens, webhooks and vectors."""
    follow_vault(old, new)
    old_id, new_id = vault_id(old), vault_id(new)
    kept = [
        *config_dir().glob(f"*/{old_id}*"),
        *(x for y in _WORTH_KEEPING for x in cache_dir().glob(f"{y}/{old_id}*")),
    ]
    for path in kept:
        target = path.with_name(path.name.replace(old_id, new_id))
        is_queue = path.suffix == ".waiting" and target.is_dir()
        for source, to in [(file, target / file.name) for file in path.iterdir()] if is_queue else [(path, target)]:
            with suppress(OSError):
                if not to.exists():
                    source.rename(to)
