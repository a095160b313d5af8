"""The vaults of one server, and their health. A token belongs to one of them, and opens no other."""

import asyncio
import math
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from pathlib import Path

from anyio import CapacityLimiter, to_thread

from vaultmem import Vault
from vaultmem.base.errors import InvalidInput, InvalidSettings, NotFound, StorageFailed, VaultError
from vaultmem.base.limits import FOR_HOOK
from vaultmem.base.scopes import Scopes
from vaultmem.base.settings.loading import load_machine_settings
from vaultmem.base.settings.schema import ServerSettings
from vaultmem.server.lanes import new_lanes
from vaultmem.server.metrics import Metrics
from vaultmem.server.tokens import Grant, Tokens

_FRESH_SECONDS = 1.0
_CHECK_SECONDS = 2.0  # How long after the start of a check /health still waits for it.
_WORST_FIRST = ("none", "keyword", "partial", "hybrid")


@dataclass(frozen=True)
class Health:
    """The answer of /health."""

    ok: bool
    """Search is hybrid and answers in time, and the last sync did not fail."""
    mode: str
    uncommitted: int
    unpushed: int
    unsynced_since: str | None


class _HealthCheck:
    """Examines one vault on a thread of its own, and does not wait for it long. Only the event loop may use it."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._latest = Health(False, "none", 0, 0, None)
        self._check: asyncio.Task[Health] | None = None
        self._deadline = self._fresh_until = 0.0

    async def result(self) -> Health:
        """While a check is overdue, this is what the one before found, and not `ok`."""
        now = time.monotonic()
        if not self._check or now >= self._fresh_until:
            self._deadline, self._fresh_until = now + _CHECK_SECONDS, math.inf
            examine = to_thread.run_sync(_examine, self._vault, abandon_on_cancel=True, limiter=CapacityLimiter(1))
            self._check = asyncio.create_task(examine)
            self._check.add_done_callback(self._note)
        done, _ = await asyncio.wait([self._check], timeout=max(self._deadline - now, 0))
        return done.pop().result() if done else replace(self._latest, ok=False)

    def _note(self, check: asyncio.Task[Health]) -> None:
        self._fresh_until = time.monotonic() + _FRESH_SECONDS
        if not check.cancelled() and not check.exception():
            self._latest = check.result()


class Tenant:
    """One served vault, with its own tokens, threads and metrics."""

    def __init__(self, vault: Vault, name: str) -> None:
        self.vault = vault
        self.name = name
        """What the log calls it."""
        self.tokens = Tokens(vault.path)
        self.metrics = Metrics()
        self.lanes = new_lanes(vault.machine_settings.server)
        self._health = _HealthCheck(vault)
        self.stopped = threading.Event()
        """Set once its watcher has stopped. Its index would then go stale."""

    def check_running(self) -> None:
        if self.stopped.is_set():
            raise StorageFailed(
                "this vault is no longer served.", "Have the server's owner read its log, and restart it."
            )

    async def health(self) -> Health:
        self.check_running()
        return await self._health.result()


@dataclass(frozen=True)
class Caller:
    """The holder of a token."""

    tenant: Tenant
    grant: Grant

    @property
    def scopes(self) -> Scopes:
        return Scopes.parse(self.grant.scopes)


def server_settings() -> ServerSettings:
    """They are the machine's, so a server has them before it has any vault."""
    return load_machine_settings().server


def tenants_of(vaults: Sequence[Vault]) -> list[Tenant]:
    """Raises InvalidInput if the vaults could not be kept apart."""
    for one, other in combinations(vaults, 2):
        check_apart(one, other)
    paths = [vault.path for vault in vaults]
    return [Tenant(vault, name_among(vault.path, paths)) for vault in vaults]


def check_apart(one: Vault, other: Vault) -> None:
    """Raises InvalidInput if two vaults cannot be served together."""
    if one.path == other.path:
        raise InvalidInput(f"{one.path} is given twice.", "Name each vault once.")
    for outer, inner in permutations((one.path, other.path)):
        if inner.is_relative_to(outer):
            raise InvalidInput(f"{inner} lies inside {outer}, whose tokens could read it.", "Move it out.")
    with suppress(InvalidSettings, NotFound):  # The trouble of one vault must not keep out the other.
        if (schema := one.upkeep.vector_schema) and schema == other.upkeep.vector_schema:
            raise InvalidInput(
                f"{one.path} and {other.path} would share the schema {schema} in PostgreSQL, where forgetting in one "
                "would erase the other's vectors.",
                "Give each vault a remote of its own, and unset vectors.schema.",
            )
    with suppress(InvalidSettings):
        if other.path in one.daily_backups.copies() or Tokens(one.path).hashes() & Tokens(other.path).hashes():
            raise InvalidInput(
                f"{one.path} and {other.path} are copies of one vault, as after a restore.", "Serve only one of them."
            )


def name_among(path: Path, paths: Sequence[Path]) -> str:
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


async def health_of_all(tenants: Sequence[Tenant]) -> Health:
    """The worst of them. It raises only if none can be used: one tenant's trouble must not take the server out."""
    if not (checks := [tenant.health() for tenant in tenants]):
        return Health(False, "none", 0, 0, None)
    found, failures = [], []
    for outcome in await asyncio.gather(*checks, return_exceptions=True):
        if isinstance(outcome, Health):
            found.append(outcome)
        elif isinstance(outcome, VaultError | OSError):
            failures.append(outcome)
        else:
            raise outcome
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
