"""The vaults of one server, and their health. A token belongs to one of them, and opens no other."""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

from vaultmem import Vault
from vaultmem.base.errors import InvalidInput, InvalidSettings, StorageFailed, VaultError
from vaultmem.base.limits import FOR_HOOK
from vaultmem.base.scopes import Scopes
from vaultmem.server.metrics import Metrics
from vaultmem.server.tokens import Grant, Tokens

_FRESH_SECONDS = 1.0
_WORST_FIRST = ("none", "keyword", "partial", "hybrid")


class Tenant:
    """One served vault, with its own tokens and metrics."""

    def __init__(self, vault: Vault, name: str) -> None:
        self.vault = vault
        self.name = name
        """What the log calls it."""
        self.tokens = Tokens(vault.path)
        self.metrics = Metrics()
        self.stopped = threading.Event()
        """Set once its watcher has stopped. Its index would then go stale."""

    def check_running(self) -> None:
        if self.stopped.is_set():
            raise StorageFailed(
                "this vault is no longer served.", "Have the server's owner read its log, and restart it."
            )


@dataclass(frozen=True)
class Caller:
    """The holder of a token."""

    tenant: Tenant
    grant: Grant

    @property
    def scopes(self) -> Scopes:
        return Scopes.parse(self.grant.scopes)


def tenants_of(vaults: Sequence[Vault]) -> list[Tenant]:
    """Raises InvalidInput if the vaults could not be kept apart."""
    paths = [vault.path.resolve() for vault in vaults]
    for outer, inner in permutations(paths, 2):
        if inner == outer:
            raise InvalidInput(f"{outer} is given twice.", "Name each vault once.")
        if inner.is_relative_to(outer):
            raise InvalidInput(f"{inner} lies inside {outer}, whose tokens could read it.", "Move it out.")
    if len(vaults) > 1 and vaults[0].machine_settings.vectors.postgres:
        raise InvalidInput(
            "these vaults would share one database, and forgetting in one would erase the others' vectors.",
            "Unset vectors.postgres, or run a server for each, with its own VAULTMEM_VECTORS_POSTGRES.",
        )
    return [Tenant(vault, _name_among(path, paths)) for vault, path in zip(vaults, paths, strict=True)]


def _name_among(path: Path, paths: list[Path]) -> str:
    is_unique = sum(other.name == path.name for other in paths) == 1
    return path.name if is_unique else str(path)


def caller_with(token: str, tenants: Sequence[Tenant]) -> Caller | None:
    """Whose token this is. One vault's unreadable tokens must not lock out the others, so that is raised last."""
    unreadable = None
    for tenant in tenants:
        try:
            if grant := tenant.tokens.grant_for(token):
                return Caller(tenant, grant)
        except InvalidSettings as error:
            unreadable = error
    if unreadable:
        raise unreadable
    return None


@dataclass(frozen=True)
class Health:
    """The answer of /health."""

    ok: bool
    """Search is hybrid, and the last sync did not fail."""
    mode: str
    uncommitted: int
    unpushed: int
    unsynced_since: str | None


class HealthChecks:
    """The latest health of each vault."""

    def __init__(self, tenants: Sequence[Tenant]) -> None:
        self._locks = {tenant: threading.Lock() for tenant in tenants}
        self._latest: dict[Tenant, tuple[float, Health]] = {}

    def of(self, tenant: Tenant) -> Health:
        tenant.check_running()
        with self._locks[tenant]:
            if time.monotonic() - self._latest.get(tenant, (-math.inf,))[0] >= _FRESH_SECONDS:
                health = _examine(tenant.vault)
                self._latest[tenant] = (time.monotonic(), health)
            return self._latest[tenant][1]

    def of_all(self) -> Health:
        """The worst of them. It raises only if none can be used: one tenant's trouble must not take the server out."""
        found, failures = [], []
        for tenant in self._locks:
            try:
                found.append(self.of(tenant))
            except (VaultError, OSError) as error:
                failures.append(error)
        if not found:
            raise failures[0]
        return Health(
            ok=not failures and all(health.ok for health in found),
            mode=min((health.mode for health in found), key=_WORST_FIRST.index),
            uncommitted=sum(health.uncommitted for health in found),
            unpushed=sum(health.unpushed for health in found),
            unsynced_since=min(filter(None, (health.unsynced_since for health in found)), default=None),
        )


def _examine(vault: Vault) -> Health:
    mode = vault.view(embed_budget=FOR_HOOK).search("health", limit=1).mode
    backlog = vault.backlog()
    since = backlog.oldest.isoformat(timespec="seconds") if backlog.oldest else None
    is_ok = mode == "hybrid" and not backlog.problem
    return Health(is_ok, mode, backlog.uncommitted, backlog.unpushed, since)
