"""One sync: commit, pull, push, and see that the remote holds it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from vaultmem.base.errors import Refused, StorageFailed, VaultError
from vaultmem.base.git import Git
from vaultmem.base.layout import Layout, is_conflict_copy
from vaultmem.base.processes import locked
from vaultmem.base.settings.schema import SyncSettings
from vaultmem.sync.clone import Clone
from vaultmem.sync.exchange import Exchange
from vaultmem.sync.filters import Filters
from vaultmem.sync.history import History
from vaultmem.sync.locking import clearing_ref_locks, index_locked, run_or_share
from vaultmem.sync.outgoing import Outgoing
from vaultmem.sync.remote import Unreachable, remote_names, upstream
from vaultmem.sync.rules import Rules
from vaultmem.sync.screening import Screen
from vaultmem.sync.snapshot import PER_MACHINE
from vaultmem.sync.state import (
    LEFTOVERS,
    NOT_RUN,
    Checkout,
    Leftovers,
    SyncReport,
    describe,
    find_checkout,
    save_problem,
)

_WAITING = (
    "nothing is synced by itself until a person has seen what would go to the remote. "
    "The user can run `vaultmem sync` in {}, in a terminal of their own."
)


def sync(
    root: Path,
    layout: Layout,
    operator: str,
    settings: SyncSettings,
    *,
    unattended: bool = False,
    dry_run: bool = False,
) -> SyncReport:
    """Commit the vault, merge in the remote's changes, and push.

    A remote that is missing or out of reach is a warning. Raises VaultError where a person must decide.
    `unattended`: no person asked for it, so it must not be the first push. `dry_run` only lists what would go.
    """
    root = root.resolve()
    checkout = _checkout_to_sync(root, settings)

    def run(*, is_first_push: bool = False) -> SyncReport:
        try:
            with _opened(root, checkout, operator, settings) as clone:
                return _sync(clone, layout, settings, is_first_push=is_first_push)
        except (VaultError, OSError) as error:
            save_problem(checkout, str(error))
            raise

    try:
        checkout.state_dir.mkdir(exist_ok=True)
        outgoing = Outgoing(root, checkout)
        if dry_run:
            return outgoing.plan()
        if not outgoing.is_first_push():
            return run_or_share(checkout.state_dir, run)
        if unattended:
            save_problem(checkout, _WAITING.format(root))
            return replace(NOT_RUN, warnings=(_WAITING.format(root),))
        plan = outgoing.plan()
        outgoing.approve()
        report = run_or_share(checkout.state_dir, partial(run, is_first_push=True))
        return replace(report, first_push=plan.first_push, outgoing=plan.outgoing, deleted=plan.deleted)
    except OSError as error:
        raise StorageFailed(
            f"sync could not use {error.filename or root}: {error.strerror}. Nothing is lost.",
            "Check the disk's room and permissions, then sync again.",
        ) from error


def _sync(clone: Clone, layout: Layout, settings: SyncSettings, *, is_first_push: bool) -> SyncReport:
    prefix = "".join(f"{name}/" for name in clone.root.relative_to(clone.checkout.top).parts)
    rules = Rules(clone.objects, Filters(clone), layout, prefix)
    history = History(clone, rules, Screen(clone, rules, settings.max_file_mb))
    exchange = Exchange(clone, history, settings)
    source = upstream(clone.config, clone.branch)
    problem = ""
    with clearing_ref_locks(clone.checkout, _ref_locks(clone)):
        with index_locked(clone.checkout), locked(clone.root):
            history.commit()
        try:
            if source:
                exchange.run(source, is_first_push=is_first_push)
        except Unreachable as error:
            problem = f"{error} Your notes are committed locally. Sync again when that is mended."
        finally:
            _save_leftovers(clone, rules, history)
    save_problem(clone.checkout, problem)
    return _report(clone, history, problem if source else _no_remote(clone), pushed=exchange.pushed)


def _report(clone: Clone, history: History, problem: str, *, pushed: bool) -> SyncReport:
    """The report of a sync that ran to its end. `problem` says why it did not reach the team, if it did not."""
    assert history.snapshot
    left_behind = history.snapshot.left_behind
    warnings = [*history.warnings, problem, *describe(left_behind), *history.snapshot.warnings]
    warnings += history.screen.warnings
    copies = {copy for copy in history.copies if (clone.root / copy).exists()}
    return SyncReport(
        committed=history.committed,
        pulled=history.pulled,
        pushed=pushed,
        synced=not problem and all(left.reason == PER_MACHINE for left in left_behind),
        conflicts=tuple(sorted(copies)),
        warnings=tuple(dict.fromkeys(filter(None, warnings))),
        left_behind=left_behind,
        delivered=not problem,
    )


def _save_leftovers(clone: Clone, rules: Rules, history: History) -> None:
    """Keep what `context` and `doctor` cannot see for themselves, for `leftovers`."""
    assert history.snapshot
    paths = [rules.local(path) for path in clone.objects.files(history.head) if rules.inside(path)]
    copies = [path for path in paths if "/." in f"/{path}" and is_conflict_copy(path)]
    clone.write_state(LEFTOVERS, Leftovers(history.snapshot.left_behind, tuple(copies)).as_json())


def _ref_locks(clone: Clone) -> list[Path]:
    """The lock files that a git process of a killed sync may have left, other than the index's."""
    _, own, common = clone.checkout
    locks = [own / "HEAD.lock", common / f"{clone.ref}.lock", common / "config.lock"]
    for folder in (common / "refs/remotes", common / "refs/vaultmem", common / "reftable", own / "reftable"):
        locks += folder.rglob("*.lock")
    return locks


def _checkout_to_sync(root: Path, settings: SyncSettings) -> Checkout:
    """The vault's work tree. Raises Refused if there is none, or it is a larger one that may not be synced."""
    if not (checkout := find_checkout(root)):
        if (root / ".git").exists():
            Git(root)("rev-parse")  # It raises with git's own reason, such as another user's folder.
        raise Refused(f"{root} is not a git repository, so there is nothing to sync.", "Run `vaultmem init` there.")
    if checkout.top != root and not settings.nested:
        raise Refused(
            f"the vault lies inside the larger repository {checkout.top}, and sync would pull and push all of that.",
            "Allow it on this machine with `vaultmem config set sync.nested true`, or give the vault a repository of "
            "its own.",
        )
    return checkout


def _no_remote(clone: Clone) -> str:
    """The warning for a branch that has no remote to sync with."""
    if remote_names(clone.config):
        cure = f"several are set. Choose one with `git push -u REMOTE {clone.branch}`"
        return f"your notes are committed locally only. The branch follows no remote, and {cure}."
    return "there is no remote, so your notes are committed locally only. Add one with `git remote add origin URL`."


@contextmanager
def _opened(root: Path, checkout: Checkout, operator: str, settings: SyncSettings) -> Iterator[Clone]:
    """The clone, with a folder for temporary files that is deleted afterwards."""
    clone = Clone(root, checkout, operator, settings.timeout)
    checkout.scratch_dir.mkdir(exist_ok=True)
    try:
        yield clone
    finally:
        clone.objects.close()
        shutil.rmtree(checkout.scratch_dir, ignore_errors=True)
