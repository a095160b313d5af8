"""`sync` as the facade offers it: with forgetting carried into hand-offs, and with nothing told outside a scope."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from vaultmem.base.errors import Refused, VaultError
from vaultmem.base.layout import TRASH
from vaultmem.base.processes import is_run_by_an_agent
from vaultmem.base.scopes import Scopes
from vaultmem.memory.usage import has_waiting_uses, store_uses
from vaultmem.sync.outgoing import backlog
from vaultmem.sync.state import SyncReport, describe, leftovers
from vaultmem.sync.syncer import sync
from vaultmem.writing.git_files import keep_on_this_machine, set_private_people
from vaultmem.writing.workspace import Workspace

_CURE = "The vault's owner can run `vaultmem sync` to see why."


def sync_vault(workspace: Workspace, scopes: Scopes, *, unattended: bool, dry_run: bool) -> SyncReport:
    """Sync all that `workspace` holds, for a caller who may see only `scopes`. Git's messages name any file."""
    workspace.settings.check_writable()
    if dry_run and scopes.names:
        raise Refused(
            "a dry run names files of the whole vault.", "Run it on the clone itself, with no scope or token."
        )
    run = partial(
        sync,
        workspace.tree.root,
        workspace.layout,
        workspace.operator,
        workspace.machine.sync,
        unattended=unattended or bool(scopes.names) or is_run_by_an_agent(),
    )
    _keep_people_private(workspace)
    if dry_run:
        return run(dry_run=True)
    _take_uses_along(workspace)
    if not scopes.names:
        return _sync_and_forget(workspace, run)
    try:
        report = _sync_and_forget(workspace, run)
    except VaultError as error:
        raise type(error)("the sync failed, and nothing was lost.", _CURE) from None
    is_visible = workspace.tree.within(scopes).holds
    conflicts = tuple(filter(is_visible, report.conflicts))
    left_behind = tuple(left for left in report.left_behind if is_visible(left.path))
    warnings = describe(left_behind)
    if not report.delivered:
        warnings.append(f"the remote was not reached. {_CURE}")
    elif not report.synced and left_behind != report.left_behind:
        warnings.append(f"files outside your scopes were left out. {_CURE}")
    return replace(report, conflicts=conflicts, warnings=tuple(warnings), left_behind=left_behind)


def _keep_people_private(workspace: Workspace) -> None:
    """Their folders may have been made by hand, or by an earlier release."""
    tree = workspace.tree
    if folders := [folder for folder in tree.layout.personal_folders if (tree.root / folder).is_dir()]:
        with workspace.change():
            set_private_people(tree)
            for folder in folders:
                keep_on_this_machine(tree, folder)


def _take_uses_along(workspace: Workspace) -> None:
    """Only if there will be a commit anyway."""
    root = workspace.tree.root
    with suppress(VaultError):  # The sync says what is wrong with git.
        if has_waiting_uses(workspace) and backlog(root).uncommitted > len(leftovers(root).left_behind):
            store_uses(workspace)


def _sync_and_forget(workspace: Workspace, run: Callable[[], SyncReport]) -> SyncReport:
    """Sync, remove the questions of forgotten people from the hand-offs, and sync again if there were any.

    A pull can bring a person's tombstone, or a question that they asked of a clone that had not seen it.
    """
    root = workspace.tree.root
    _remove_forgotten_asks(workspace)
    first = run()
    if first.pulled and (root / TRASH).is_dir():
        from vaultmem.memory.trash import purge_trash

        with workspace.change():
            purge_trash(workspace.tree)
    if not _remove_forgotten_asks(workspace):
        return first
    second = run()
    conflicts = tuple(path for path in first.conflicts + second.conflicts if (root / path).exists())
    warnings = tuple(dict.fromkeys(first.warnings + second.warnings))
    both = replace(second, pulled=first.pulled or second.pulled, conflicts=conflicts, warnings=warnings)
    return replace(both, first_push=first.first_push, outgoing=first.outgoing, deleted=first.deleted)


def _remove_forgotten_asks(workspace: Workspace) -> bool:
    if not (workspace.tree.root / workspace.layout.folders.handoffs).is_dir():
        return False
    from vaultmem.memory.forgetting import remove_forgotten_asks

    return remove_forgotten_asks(workspace)
