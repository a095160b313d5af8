"""The vaults that a server serves right now: those that were named, and those that lie in its folder of vaults."""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from vaultmem import Vault
from vaultmem.base.errors import CodeChanged, InvalidInput, NotFound, VaultError
from vaultmem.base.files import make_private, replace_file
from vaultmem.base.places import VAULT_FILE, private_dir, vault_id
from vaultmem.base.version import code_stamp
from vaultmem.server.tenants import Tenant, check_apart, name_among, tenants_of
from vaultmem.watcher.service import named_log
from vaultmem.watcher.timers import back_up_until
from vaultmem.watcher.watcher import Watcher

OpenVault = Callable[[Path | str], Vault]

_SCAN_SECONDS = 1.0
_log = logging.getLogger("vaultmem")


class ServedVaults(Sequence[Tenant]):
    """Starts and stops each vault's watcher and backups. Requests may iterate over it while it changes."""

    def __init__(self, open_vault: OpenVault, folder: Path | None, *, sync: bool) -> None:
        if folder and not folder.is_dir():
            raise NotFound(f"{folder} is not a folder.", "Make it, or give --folder the one that holds the vaults.")
        if folder and (folder / VAULT_FILE).exists():
            raise InvalidInput(f"{folder} is itself a vault.", "Name it without --folder.")
        self._open_vault = open_vault
        self._folder = folder
        self._sync = sync
        self._tenants: tuple[Tenant, ...] = ()
        self._named = ExitStack()
        self._found: dict[Tenant, ExitStack] = {}
        """Those of the folder, each with what stops it."""
        self._problems: dict[Path, str] = {}
        self._code = code_stamp()
        self._must_restart = False
        self._changing = threading.Lock()
        self._closing = threading.Event()

    def __len__(self) -> int:
        return len(self._tenants)

    def __getitem__(self, index: Any) -> Any:
        return self._tenants[index]

    def __iter__(self) -> Iterator[Tenant]:
        return iter(self._tenants)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        """Raises what made a named vault stop by itself, or CodeChanged after an upgrade."""
        self._closing.set()
        with self._changing:
            for tenant in list(self._found):
                self._remove(tenant)
        self._named.__exit__(*error)
        if self._must_restart:
            raise CodeChanged("vaultmem has changed on disk, so this process starts again.")

    def start(self, paths: Sequence[Path | str]) -> None:
        """Raises if a named vault cannot be served. For one in the folder, that is only logged."""
        vaults = [self._named.enter_context(self._open_vault(path)) for path in paths]
        for vault in vaults:
            vault.check_initialised()
        for tenant in tenants_of(vaults):
            self._run(tenant, self._named, is_alone=len(vaults) == 1 and not self._folder)
        self._scan()

    def follow(self) -> None:
        """Keep up with the folder. It returns once the server should stop."""
        while not self._closing.wait(_SCAN_SECONDS):
            self._scan()
            have_all_stopped = all(tenant.stopped.is_set() for tenant in self._tenants)
            if self._must_restart or (have_all_stopped and not self._folder):
                return

    def _scan(self) -> None:
        with self._changing:
            if not self._folder or self._closing.is_set():
                return
            for tenant in [tenant for tenant in self._found if tenant.stopped.is_set()]:
                self._remove(tenant)
            served = {tenant.vault.path for tenant in self._tenants}
            new = sorted(_vaults_in(self._folder) - served, key=lambda path: (-_last_served(path), path))
            has_stopped = any(tenant.stopped.is_set() for tenant in self._tenants)
            if (new or has_stopped) and code_stamp() != self._code:  # Old and new modules must not meet.
                self._must_restart = True
                return
            for path in new:
                self._add(path)

    def _add(self, path: Path) -> None:
        try:
            with ExitStack() as running:
                vault = running.enter_context(self._open_vault(path))
                for other in self._tenants:
                    check_apart(other.vault, vault)
                tenant = Tenant(vault, name_among(path, [path, *(other.vault.path for other in self._tenants)]))
                self._run(tenant, running, is_alone=False)
                self._found[tenant] = running.pop_all()
            self._problems.pop(path, None)
        except (VaultError, OSError) as error:
            if self._problems.get(path) != str(error):
                _log.error("%s is not served: %s", path, error)
            self._problems[path] = str(error)

    def _run(self, tenant: Tenant, running: ExitStack, *, is_alone: bool) -> None:
        log = _log if is_alone else named_log(tenant.name)
        has_tokens = bool(tenant.tokens.hashes())
        watcher = Watcher(tenant.vault, sync=self._sync, log=log)
        tenant.stopped = watcher.stopping
        running.enter_context(watcher.running())
        if not has_tokens:
            log.warning("there is no token yet. Run `vaultmem token add NAME --vault %s`.", tenant.vault.path)
        threading.Thread(target=back_up_until, args=(watcher.stopping, tenant.vault, log), daemon=True).start()
        self._tenants += (tenant,)
        with suppress(OSError):
            make_private(private_dir())
            replace_file(_served_stamp(tenant.vault.path), b"")

    def _remove(self, tenant: Tenant) -> None:
        self._tenants = tuple(other for other in self._tenants if other is not tenant)
        try:
            self._found.pop(tenant).close()
        except CodeChanged:
            self._must_restart = True
        except (VaultError, OSError) as error:
            _log.warning("%s is no longer served: %s", tenant.name, error)


def _served_stamp(vault: Path) -> Path:
    return private_dir() / "served" / vault_id(vault)


def _last_served(vault: Path) -> float:
    """Of a vault and its restored copy only the first is served. After a restart that must be the same one."""
    with suppress(OSError):
        return _served_stamp(vault).stat().st_mtime
    return 0.0


def _vaults_in(folder: Path) -> set[Path]:
    vaults = (file.parent for file in folder.glob(f"[!.]*/{VAULT_FILE}"))
    return {vault.resolve() for vault in vaults if not _is_being_cloned(vault)}


def _is_being_cloned(vault: Path) -> bool:
    return os.path.exists(vault / ".git" / "index.lock") and not os.path.exists(vault / ".git" / "index")
