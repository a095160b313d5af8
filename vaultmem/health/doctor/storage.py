"""Are the settings sound, and can a write be saved?"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from vaultmem.base.files import TEMPORARY_SUFFIX, replace_file
from vaultmem.base.locks import locked
from vaultmem.base.settings.schema import FORMAT
from vaultmem.clients.capture import unmatched_exclusions
from vaultmem.health.checks import FAIL, OK, WARN, Check
from vaultmem.health.doctor.clients import workplaces_of
from vaultmem.notes.tree import unmatched_patterns
from vaultmem.writing.workspace import Workspace

_TOO_LITTLE, _LITTLE = 100_000_000, 1_000_000_000


def settings_checks(workspace: Workspace) -> Iterator[Check]:
    """Keys that are no setting, and patterns that match nothing."""
    warnings = [*workspace.settings_warnings, *unmatched_patterns(workspace.tree, workspace.settings)]
    warnings += unmatched_exclusions(workplaces_of(workspace))
    for warning in warnings:
        detail, _, fix = warning.rpartition(". ")
        yield Check("settings", FAIL if workspace.settings.format > FORMAT else WARN, detail, fix)
    if not warnings:
        yield Check("settings", OK, "every key is known")


def write_check(workspace: Workspace) -> Iterator[Check]:
    """Write and read back a hidden file that git ignores, beside the notes and in your own folder."""
    root = workspace.tree.root
    for folder in (root, root / workspace.own_folder):
        if not folder.is_dir() or folder.is_symlink():
            continue
        if problem := _write_problem(root, folder):
            fix = "Check the disk and the folder's permissions."
            yield Check("write", FAIL, f"a write in {folder} failed: {problem}", fix)
            return
    yield Check("write", OK, "a write was flushed and read back")


def _write_problem(root: Path, folder: Path) -> str | None:
    probe = folder / f".probe{TEMPORARY_SUFFIX}"
    data = os.urandom(4096)
    try:
        with locked(root, 30):
            replace_file(probe, data)
            read_back = probe.read_bytes()
            probe.unlink()
    except OSError as error:
        return error.strerror or str(error)
    return None if read_back == data else "it did not read back as it was written"


def disk_check(*folders: Path) -> Iterator[Check]:
    """The free room on the fullest of these folders' disks."""
    existing = map(_nearest_existing, folders)
    free, folder = min((shutil.disk_usage(folder).free, folder) for folder in existing)
    detail = f"{free / 1e9:,.1f} GB free at {folder}"
    if free >= _LITTLE:
        yield Check("disk", OK, detail)
    else:
        state = FAIL if free < _TOO_LITTLE else WARN
        yield Check("disk", state, detail, "Free some room there.")


def _nearest_existing(folder: Path) -> Path:
    return next(place for place in (folder, *folder.parents) if place.exists())
