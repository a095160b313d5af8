"""Opening a vault, making one, and restoring one."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.base.errors import NotFound
from vaultmem.base.names import operator_name
from vaultmem.base.places import expanded, named_vault
from vaultmem.base.progress import Progress, no_progress
from vaultmem.base.scopes import EVERY_SCOPE, Scopes
from vaultmem.base.settings import loading
from vaultmem.vault.facade import Vault
from vaultmem.vault.runtime import Runtime

if TYPE_CHECKING:
    from vaultmem.backups.restoring import RestoreReport
    from vaultmem.vault.init import InitReport
    from vaultmem.writing.workspace import Workspace


def open_vault(
    path: str | os.PathLike[str] | None = None,
    operator: str | None = None,
    *,
    project: str | None = None,
    scopes: str | Iterable[str] | None = None,
    progress: Progress = no_progress,
) -> Vault:
    """Open a vault, or any folder of Markdown. Without a path it is found as the commands find it.

    `scopes` confines every operation. `progress(task, done, total)` is called during slow work.
    Every failure, here and in the vault's methods, is a VaultError.
    """
    root = loading.find_vault(path or _connected_vault())
    return Vault(Runtime(root, progress), operator, project, Scopes.parse(scopes))


def _connected_vault() -> str | None:
    from vaultmem.clients.workplace import connection_for_commands

    connection = connection_for_commands()
    if connection and connection.token_file:
        raise NotFound(f"this folder is connected to {connection.place}.", "Use `open_remote`, or name a vault.")
    return connection.place if connection else None


def init_vault(
    path: str | os.PathLike[str] | None = None,
    operator: str | None = None,
    *,
    private_people: bool | None = None,
    allow_code: bool = False,
) -> InitReport:
    """Make a vault and its git repository, or adopt a folder of notes without touching one.

    The machine's settings remember the operator, and the vault if they name none yet.
    People and hand-offs are kept out of git, so that forgetting leaves nothing in its history, unless some are
    committed already or `private_people` is False. A program's repository is refused without `allow_code`.
    """
    from vaultmem.base.settings.editing import remember_operator
    from vaultmem.sync.repository import check_holds_no_code, ensure_repository, gitattributes
    from vaultmem.vault.init import create_vault

    root = named_vault(path) or Path.cwd().resolve()
    if not allow_code:
        check_holds_no_code(root)
    report = create_vault(
        root,
        operator_name(operator, loading.load_machine_settings(root).operator),
        gitattributes,
        private_people=private_people,
    )
    if ensure_repository(root):
        report = replace(report, created=(*report.created, ".git"))
    remember_operator(root, report.operator, was_chosen=bool(operator))
    _make_default_if_first(root)
    return report


def restore_vault(file: str | os.PathLike[str], folder: str | os.PathLike[str]) -> RestoreReport:
    """Bring up a backup in a new or empty folder, or add to a clone of its vault what that lacks.

    Its tokens and webhooks then work there. What was forgotten or revoked since stays so, if the folder, a copy of the
    vault on this machine or a newer backup tells of it.
    """
    from vaultmem.backups.restoring import restore

    report = restore(expanded(file).absolute(), expanded(folder).resolve(), _workspace_at)
    _make_default_if_first(Path(report.path))
    return report


def _workspace_at(root: Path) -> Workspace:
    return Runtime(root, no_progress).workspace(None, None, EVERY_SCOPE, push=lambda paths: (False, ()))


def _make_default_if_first(root: Path) -> None:
    from vaultmem.base.settings.editing import store_setting

    saved = loading.read_values(loading.machine_file()).get("vault")
    if not saved or not expanded(saved).is_dir():
        store_setting(None, "vault", str(root))
