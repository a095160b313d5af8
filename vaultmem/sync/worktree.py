"""Changing working files. Editors take no lock, so each file is checked in the instant before it is replaced."""

import hashlib
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from vaultmem.base.files import flush, flush_folder, make_folder
from vaultmem.base.names import caseless
from vaultmem.sync.clone import Clone
from vaultmem.sync.filters import attribute_files, git_under, is_attributes
from vaultmem.sync.objects import SUBMODULE, Blob, Files, differing, folders_above, path_list
from vaultmem.writing.git_files import new_trash_folder

Steps = list[tuple[str, bool]]
"""Paths in the order of their change, each with whether it is written or removed."""


def staging_area(clone: Clone) -> Path:
    """The folder in which pulled files wait. It is on the working files' disk, since a rename cannot cross disks."""
    top, git_dir, _ = clone.checkout
    if git_dir.parent == top:
        return clone.checkout.state_dir / "incoming"
    return clone.root / ".vaultmem-incoming"


def steps_taken(staging: Path, steps: Steps) -> list[str]:
    """The paths that an update has dealt with so far.

    Each step is one rename out of or into the staging folder, so that folder tells how far a killed run got.
    """
    if not staging.is_dir():
        return []
    taken = []
    for number, (path, is_written) in enumerate(steps):
        was_written = is_written and not os.path.lexists(staging / "new" / path)
        was_removed = not is_written and os.path.lexists(staging / str(number))
        if was_written or was_removed:
            taken.append(path)
    return taken


def holds(clone: Clone, path: str, blob: Blob | None) -> bool:
    """Whether the working file is this blob. For None: whether a file could be put there."""
    file = clone.checkout.top / path
    found = _obstacle(clone.checkout.top, path)
    if blob and blob.mode == SUBMODULE:
        return not found or (found == file and _is_folder(file))
    if not blob:
        return not found
    if found != file or (data := _content(file)) is None:
        return False
    algorithm = "sha1" if len(blob.id) == 40 else "sha256"
    for form in (data, data.replace(b"\r\n", b"\n")):
        if hashlib.new(algorithm, b"blob %d\0" % len(form) + form).hexdigest() == blob.id:
            return True
    filtered = clone.git.text("hash-object", "--stdin", f"--path={path}", stdin=data)
    return filtered == blob.id and _content(file) == data


class TreeUpdate:
    """Turns the working files from one tree into another.

    Constructing it stages and flushes the new files. No working file changes until `apply`.
    """

    def __init__(self, clone: Clone, disk: Files, target: Files) -> None:
        self._clone, self._disk, self._target = clone, disk, target
        self._top = clone.checkout.top
        self.staging = staging_area(clone) / os.urandom(6).hex()
        self.staging.mkdir(parents=True)
        (self.staging.parent / ".gitignore").write_text("*\n", encoding="utf-8")
        self.steps: Steps = [(path, path in target) for path in _in_safe_order(disk, target)]
        written = {path: target[path] for path, is_written in self.steps if is_written}
        if written:
            # The filters are those of the new tree: a rule may arrive together with its files.
            attributes = attribute_files(target)
            git = clone.git if attributes == attribute_files(disk) else git_under(clone, attributes)
            index = clone.objects.index_of(attributes | written)
            prefix = f"--prefix={self.staging.as_posix()}/new/"
            git("checkout-index", prefix, "-z", "--stdin", stdin=path_list(written), index=index)
        for path, blob in written.items():
            if blob.is_regular:
                with open(self.staging / "new" / path, "rb+") as file:
                    flush(file.fileno())

    def apply(self) -> str | None:
        """Write and remove the files. Stops at the first path that someone has changed meanwhile, and returns it."""
        # Before a renamed note arrives: an edit under its old name can still follow it then.
        removed = (path for path, written in self.steps if not written)
        if edited := next(filter(self._has_changed, removed), None):
            return edited
        folders = set()
        try:
            for number, (path, written) in enumerate(self.steps):
                old, new = self._disk.get(path), self._target.get(path)
                file = self._top / path
                if self._has_changed(path):
                    return path
                if file.is_dir() and not file.is_symlink():
                    if any(blob and blob.mode == SUBMODULE for blob in (old, new)) and any(file.iterdir()):
                        continue  # A submodule's own files are not ours to change.
                    _remove_empty(file)
                if written:
                    self._write(path, file)
                elif _obstacle(self._top, path) == file:
                    os.replace(file, self.staging / str(number))
                    with suppress(OSError):
                        for folder in reversed(folders_above(path)):
                            (self._top / folder).rmdir()
                folders.add(file.parent)
                if not old or not new:  # Its folders may have been made or removed with it.
                    folders.update((self._top / folder).parent for folder in folders_above(path))
            return None
        finally:
            for changed in folders:
                with suppress(OSError):
                    flush_folder(changed)

    def _has_changed(self, path: str) -> bool:
        return not any(holds(self._clone, path, files.get(path)) for files in (self._disk, self._target))

    def _write(self, path: str, file: Path) -> None:
        staged = self.staging / "new" / path
        old, new = self._disk.get(path), self._target[path]
        if old and old.mode == new.mode and new.is_regular and file.is_file():
            os.chmod(staged, stat.S_IMODE(file.stat().st_mode))
        if new.mode == SUBMODULE:
            file.unlink(missing_ok=True)  # An empty folder cannot be renamed onto a file.
        make_folder(file.parent)
        os.replace(staged, file)


def _in_safe_order(disk: Files, target: Files) -> list[str]:
    """The paths that differ, in an order in which a kill loses nothing.

    A text is in its conflict copy or its renamed note before it leaves its place. Removals then make room
    for the rest. Attributes come last, since the old ones say how to read the old files.
    """
    paths = differing(disk, target)
    removed = {caseless(path) for path in paths if path not in target}
    in_use = removed | {folder for path in removed for folder in folders_above(path)}

    def rank(path: str) -> int:
        if path not in target:
            return 1
        if is_attributes(path):
            return 3
        key = caseless(path)
        has_room = path not in disk and key not in in_use and removed.isdisjoint(folders_above(key))
        return 0 if has_room else 2

    return sorted(paths, key=rank)


def set_aside(clone: Clone, path: str) -> Path | None:
    """Move what git does not see, such as an ignored file, to the trash. Beside the note it would be committed."""
    if not (found := _obstacle(clone.checkout.top, path)):
        return None
    kept = clone.root / new_trash_folder(clone.root) / found.relative_to(clone.root)
    kept.parent.mkdir(parents=True)
    shutil.move(found, kept)
    return kept


def _obstacle(top: Path, path: str) -> Path | None:
    """What lies at a path, or the file or link that stands where one of its folders should."""
    for name in (*folders_above(path), path):
        try:
            if not stat.S_ISDIR(os.lstat(top / name).st_mode):
                return top / name
        except FileNotFoundError:
            return None
    has_files = any(not _is_folder(inner) for inner in (top / path).rglob("*"))
    return top / path if has_files else None


def _is_folder(path: Path) -> bool:
    return stat.S_ISDIR(path.lstat().st_mode)


def _remove_empty(folder: Path) -> None:
    for inner, _, _ in os.walk(folder, topdown=False):
        os.rmdir(inner)


def _content(file: Path) -> bytes | None:
    """A file's bytes, or a link's target, as git would store them."""
    with suppress(FileNotFoundError):
        if file.is_symlink():
            return os.fsencode(os.readlink(file))
        if file.is_file():
            return file.read_bytes()
    return None
