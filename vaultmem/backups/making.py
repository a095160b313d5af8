"""`backup`: a vault as it is between two writes, with what this machine keeps for it."""

import os
import stat
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from vaultmem.backups import archive, history
from vaultmem.backups.archive import BUNDLE, MACHINE, VAULT, Manifest
from vaultmem.backups.record import RECORDS, changing_record, check_place
from vaultmem.base.errors import InvalidInput, NotFound, Refused, StorageFailed
from vaultmem.base.files import TEMPORARY_SUFFIX, flush_folder
from vaultmem.base.places import config_dir, private_dir, vault_id
from vaultmem.base.processes import locked
from vaultmem.base.results import Skipped
from vaultmem.base.wording import listed
from vaultmem.writing.workspace import Workspace


@dataclass(frozen=True)
class BackupReport:
    """What `backup` wrote."""

    path: str
    files: int
    """How many of the vault's it holds."""
    size: int
    """In bytes."""
    skipped: tuple[Skipped, ...]
    warnings: tuple[str, ...]


def make_backup(workspace: Workspace, file: Path) -> BackupReport:
    """It replaces an earlier backup of the same vault, and no other file."""
    if workspace.tree.scopes.names:
        raise Refused("a backup holds the whole vault.", "Run it without --scope.")
    workspace.check_initialised()
    root, file = workspace.tree.root, file.resolve()
    check_place(file.parent, "Name a file somewhere else.")
    try:
        with changing_record(root) as record:
            identity = record.identity
        _check_is_free(file, identity)
        with TemporaryDirectory(TEMPORARY_SUFFIX, ".", file.parent) as temporary:
            scratch = Path(temporary)
            # The commits come first. Files that are newer than those are merely uncommitted.
            warnings = history.save_commits(root, scratch / BUNDLE)
            files, skipped = _write_tar(workspace, identity, scratch / "plain", scratch / BUNDLE)
            archive.compress(scratch / "plain", scratch / "zipped")
            os.replace(scratch / "zipped", file)
        flush_folder(file.parent)
    except OSError as error:
        raise StorageFailed(
            f"the backup {file} could not be written: {error.strerror}.",
            "Check that its folder is there, may be written and has room.",
        ) from error
    if skipped:
        warnings.append(f"what cannot be read is left out: {listed([each.path for each in skipped])}.")
    return BackupReport(str(file), files, file.stat().st_size, tuple(skipped), tuple(warnings))


def _check_is_free(file: Path, identity: str) -> None:
    with suppress(InvalidInput, NotFound):
        if not file.exists() or archive.manifest_of(file).identity == identity:
            return
    raise Refused(f"{file} is there already, and is no backup of this vault.", "Name a new file.")


def _write_tar(workspace: Workspace, identity: str, file: Path, bundle: Path) -> tuple[int, list[Skipped]]:
    """Writes wait while the vault is read, so compressing is left for later."""
    root = workspace.tree.root
    skipped: list[Skipped] = []
    with tarfile.open(file, "w") as tar:
        with locked(root):
            paths = {path.relative_to(root).as_posix(): path for path in files_below(root, skipped)}
            links = {name: os.readlink(path) for name, path in paths.items() if path.is_symlink()}
            now, described = datetime.now(UTC), history.describe(root)
            archive.add_manifest(tar, Manifest(identity, now, str(root), workspace.operator, described, links))
            files = sum(_add(tar, f"{VAULT}/{name}", path, skipped) for name, path in paths.items())
            for name, path in _machine_files(root, skipped):
                _add(tar, f"{MACHINE}/{name}", path, skipped)
        if bundle.exists():
            tar.add(bundle, BUNDLE)
    return files, skipped


def _add(tar: tarfile.TarFile, name: str, file: Path, skipped: list[Skipped]) -> bool:
    try:
        status = file.lstat()
        if not stat.S_ISREG(status.st_mode):
            return False
        data = file.read_bytes()
    except FileNotFoundError:  # Such as an event that was delivered just now.
        return False
    except OSError as error:
        skipped.append(Skipped(str(file), str(error.strerror)))
        return False
    archive.add_file(tar, name, data, status)
    return True


def _machine_files(root: Path, skipped: list[Skipped]) -> Iterator[tuple[str, Path]]:
    """All that the settings folder keeps under the vault's id, but for the writes that hooks have queued."""
    id = vault_id(root)
    for place in config_dir().glob(f"*/{id}*"):
        if place.parent not in (private_dir(), config_dir() / RECORDS) and place.name.partition(".")[0] == id:
            for file in files_below(place, skipped) if place.is_dir() else [place]:
                yield file.relative_to(config_dir()).as_posix().replace(id, VAULT, 1), file


def files_below(folder: Path, skipped: list[Skipped]) -> Iterator[Path]:
    """With symbolic links, which are not followed, and without git's own folders."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except FileNotFoundError:
        return
    except OSError as error:
        skipped.append(Skipped(str(folder), str(error.strerror)))
        return
    for entry in entries:
        if entry.name.lower() == ".git" or entry.name.endswith(TEMPORARY_SUFFIX):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from files_below(Path(entry.path), skipped)
        else:
            yield Path(entry.path)
