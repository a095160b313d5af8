"""`restore`: a backup is unpacked and checked aside, rid of what was forgotten since, and only then put in place."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from vaultmem.backups import archive, history, newer
from vaultmem.backups.archive import BUNDLE, VAULT, Manifest
from vaultmem.backups.making import files_below
from vaultmem.backups.newer import State
from vaultmem.backups.record import changing_record, daily_folder, record_of
from vaultmem.backups.tombstones import forget_as_in
from vaultmem.base import kinds
from vaultmem.base.errors import InvalidInput, Refused, StorageFailed, UnreadableNote
from vaultmem.base.files import make_folder, replace_file
from vaultmem.base.layout import TRASH, Layout
from vaultmem.base.machine_files import StoredTokens, changing_tokens, tokens_file
from vaultmem.base.places import VAULT_FILE, cache_dir, config_dir, vault_id
from vaultmem.base.processes import locked
from vaultmem.base.settings.editing import remember_operator
from vaultmem.base.settings.loading import load_machine_settings
from vaultmem.base.wording import listed
from vaultmem.entries.file import EntryFile
from vaultmem.entries.merge import merge_entries
from vaultmem.writing.git_files import new_trash_folder
from vaultmem.writing.workspace import Workspace

_FEW_FILES = 200
"""So many are flushed one by one, and more all at once. One by one, 20,000 took over a minute."""
_NEW_FOLDER = "Name a new or empty folder, or a clone of the backup's vault."


@dataclass(frozen=True)
class RestoreReport:
    """What `restore` did."""

    path: str
    made: str
    """When the backup was."""
    files: int
    """How many were written to the vault."""
    tokens: int
    tombstones: int
    """How many that are newer than the backup were obeyed."""
    warnings: tuple[str, ...]


def restore(file: Path, root: Path, workspace_at: Callable[[Path], Workspace]) -> RestoreReport:
    """`workspace_at` opens any folder as a vault."""
    try:
        manifest = archive.manifest_of(file)
        is_new = _is_new(root, manifest)
        make_folder(cache_dir())
        with TemporaryDirectory(prefix="restore-", dir=cache_dir()) as scratch:
            restoring = _Restore(file, root, Path(scratch), workspace_at)
            return restoring.run(is_new=is_new)
    except OSError as error:
        raise StorageFailed(
            f"{file} could not be restored: {error}.", "Check the disk's room and permissions, then run this again."
        ) from error


def _is_new(root: Path, manifest: Manifest) -> bool:
    """Raises Refused for a folder that holds anything but a clone of the backup's vault."""
    if outer := next((folder for folder in root.parents if os.path.isfile(folder / VAULT_FILE)), None):
        raise Refused(f"{root} lies in the vault {outer}.", _NEW_FOLDER)
    if not root.exists() or (root.is_dir() and not any(root.iterdir())):
        return True
    if not (root / VAULT_FILE).is_file():
        raise Refused(f"{root} is neither empty nor a vault. Nothing was changed.", _NEW_FOLDER)
    record = record_of(root)
    is_known = record is not None and record.identity == manifest.identity
    is_clone = history.is_related(root, manifest.history)
    if (is_clone and not record) or (is_known and (is_clone or not manifest.history.pushed)):
        return False
    raise Refused(f"{root} is another vault than the one in the backup. Nothing was changed.", _NEW_FOLDER)


class _Restore:
    def __init__(self, file: Path, root: Path, scratch: Path, workspace_at: Callable[[Path], Workspace]) -> None:
        self._root = root
        self._workspace_at = workspace_at
        self._warnings: list[str] = []
        self._bundle = scratch / "backup" / BUNDLE
        self._manifest = archive.unpack(file, scratch / "backup")
        self._backup = State.unpacked(scratch / "backup", self._manifest)
        if not (self._backup.root / VAULT_FILE).is_file():
            raise InvalidInput(f"{file} holds no {VAULT_FILE}. Nothing was changed.", "Use another backup.")
        folders = (file.parent, daily_folder(load_machine_settings(root).backup, self._manifest.identity))
        self._newer = newer.on_this_machine(self._manifest, root)
        self._newer += newer.in_later_backups(self._manifest, folders, scratch / "later", self._warnings)

    def run(self, *, is_new: bool) -> RestoreReport:
        tokens = newer.current_tokens(self._backup, self._newer)
        newer.take_later_choices(self._backup, self._newer)
        newer.drop_delivered_events(self._backup, self._newer)
        tombstones = sum(self._forget_as_in(state) for state in self._newer if state.root != self._root)
        make_folder(self._root)
        with locked(self._root):
            if is_new:  # A server takes the folder up once it is filled, so all else comes first.
                kept_tokens = self._set_up_machine(tokens, is_new=True)
                files = self._fill_new_folder()
            else:
                tombstones += self._forget_as_in(State.here(self._root))
                files = self._add_to_clone()
                kept_tokens = self._set_up_machine(tokens, is_new=False)
        original = self._manifest.path
        if original != str(self._root) and os.path.isfile(Path(original, VAULT_FILE)):
            self._warnings.append(f"{original} has the same tokens and webhooks. Serve or watch only one of the two.")
        made = self._manifest.made.isoformat(timespec="seconds")
        return RestoreReport(str(self._root), made, files, kept_tokens, tombstones, tuple(self._warnings))

    def _set_up_machine(self, tokens: StoredTokens, *, is_new: bool) -> int:
        """Says how many tokens the vault has now."""
        former = record_of(self._root)
        if former and former.identity != self._manifest.identity:
            self._warnings.append(
                f"another vault lay at {self._root}, and its tokens and webhooks hold for this one. Check them with "
                "`vaultmem token list` and `site webhook`."
            )
        with changing_record(self._root) as record:
            record.identity = self._manifest.identity
        remember_operator(self._root, self._manifest.operator, was_chosen=is_new)
        self._place_machine_files()
        return self._place_tokens(tokens)

    def _forget_as_in(self, state: State) -> int:
        if not os.path.isfile(state.root / VAULT_FILE):
            return 0
        tree, unpacked = self._workspace_at(state.root).tree, self._workspace_at(self._backup.root)
        return forget_as_in(tree, unpacked, is_target=state.root == self._root)

    def _fill_new_folder(self) -> int:
        paths = _paths_below(self._backup.root)
        with _emptied_on_failure(self._root):
            history.make_repository(self._root, self._manifest.history, self._bundle)
            history.restore_exclude(self._root, self._manifest.history)
            self._copy_all([path for path in paths if path != VAULT_FILE])
            for path, target in self._manifest.links.items():
                link = self._root / path
                if link.parent.resolve() == link.parent and link.parent.is_dir() and not os.path.lexists(link):
                    link.symlink_to(target)
            self._copy_all([VAULT_FILE])  # Last, since it makes the folder a vault.
        return len(paths)

    def _add_to_clone(self) -> int:
        """What the remote had is left to the clone, which knows better what has become of it."""
        pushed, layout = set(self._manifest.history.pushed), self._workspace_at(self._root).layout
        paths = [path for path in _paths_below(self._backup.root) if path not in pushed]
        for target in (self._root / path for path in paths):
            if target.resolve() != target or target.is_dir():
                raise Refused(f"a symbolic link or a folder is in the way of {target}.", "Move it away.")
        history.restore_exclude(self._root, self._manifest.history)
        missing = [path for path in paths if not (self._root / path).exists()]
        written, differing = len(missing), []
        for path in sorted(set(paths).difference(missing)):
            source, target = self._backup.root / path, self._root / path
            if (ours := source.read_bytes()) != (theirs := target.read_bytes()):
                merged = _merged(path, layout, ours, theirs)
                if merged is None:
                    differing.append(path)
                elif merged != theirs:
                    replace_file(target, merged)
                    written += 1
        self._copy_all(missing)
        self._put_in_trash(differing)
        return written

    def _copy_all(self, paths: list[str]) -> None:
        is_few = len(paths) <= _FEW_FILES
        for path in paths:
            source, target = self._backup.root / path, self._root / path
            if is_few:
                _copy(source, target)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(source, target)
        if not is_few:
            os.sync()

    def _put_in_trash(self, paths: list[str]) -> None:
        if paths := [path for path in paths if not path.startswith(f"{TRASH}/")]:
            folder = new_trash_folder(self._root)
            for path in paths:
                _copy(self._backup.root / path, self._root / folder / path)
            self._warnings.append(f"these differ here, and stay: {listed(paths)}. The backup's are in {folder}/.")

    def _place_machine_files(self) -> None:
        """What this machine has for the folder stays. So does a site's whole webhook, which knows what it has sent."""
        here = State.here(self._root)
        kept = [site for site in here.webhooks.glob("*") if site.is_dir()]
        for path in _paths_below(self._backup.settings):
            section, name = path.split("/", 1)
            target = config_dir() / section / name.replace(VAULT, vault_id(self._root), 1)
            if target != tokens_file(self._root) and not target.exists() and not any(map(target.is_relative_to, kept)):
                (config_dir() / section).mkdir(mode=0o700, parents=True, exist_ok=True)
                _copy(self._backup.settings / path, target, 0o600)

    def _place_tokens(self, tokens: StoredTokens) -> int:
        with changing_tokens(tokens_file(self._root)) as stored:
            for digest, grant in tokens.items():
                stored[digest] = stored.get(digest, grant) if grant else None
        if revoked := [str(g.get("name")) for digest, g in self._backup.tokens.items() if g and not stored[digest]]:
            self._warnings.append(f"tokens that were revoked or rotated since stay so: {listed(revoked)}.")
        return sum(map(bool, stored.values()))


def _merged(path: str, layout: Layout, of_backup: bytes, here: bytes) -> bytes | None:
    """A file of entries with those that only the backup has. None for any other file."""
    if layout.holds_entries(path) and layout.kind_of(path) != kinds.HANDOFF:
        with suppress(UnreadableNote):
            held = {entry.id for entry in EntryFile(path, here, layout).entries}
            lacking = EntryFile(path, of_backup, layout)
            lacking.remove(held)  # One that was edited since must not come back as it was.
            return merge_entries(path, layout, None, here, lacking.encode()) if lacking.entries else here
    return None


def _paths_below(folder: Path) -> list[str]:
    return [file.relative_to(folder).as_posix() for file in files_below(folder, [])]


def _copy(source: Path, target: Path, mode: int | None = None) -> None:
    """With its time of change, by which webhooks and published answers are judged."""
    status = source.stat()
    replace_file(target, source.read_bytes(), mode=mode or status.st_mode & 0o777)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


@contextmanager
def _emptied_on_failure(folder: Path) -> Iterator[None]:
    """Half a vault would be refused by the next try."""
    if any(folder.iterdir()):
        raise Refused(f"{folder} is no longer empty.", _NEW_FOLDER)
    try:
        yield
    except BaseException:
        for child in folder.iterdir():
            if child.is_dir() and not child.is_symlink():
                shutil.rmtree(child)
            else:
                child.unlink()
        raise
