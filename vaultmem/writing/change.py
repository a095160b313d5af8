"""One write under the vault's lock: atomic, flushed and read back. Anything less is an error."""

import hashlib
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TypedDict

from vaultmem.base import limits
from vaultmem.base.encoding import without_surrogates
from vaultmem.base.errors import InvalidInput, NotFound, Refused, StorageFailed, UnreadableNote, VaultError
from vaultmem.base.files import TEMPORARY_SUFFIX, flush_folder, make_folder, replace_file
from vaultmem.base.git import uncommitted
from vaultmem.base.layout import TRASH, below
from vaultmem.base.places import config_dir, vault_id
from vaultmem.base.wording import NO_MASK_HINT
from vaultmem.notes.text import version_of
from vaultmem.notes.tree import Tree
from vaultmem.writing.git_files import keep_on_this_machine, new_trash_folder, set_private_people
from vaultmem.writing.guard import Guard

_REQUEST_RETENTION_SECONDS = 30 * 24 * 3600

Push = Callable[[list[str]], tuple[bool, tuple[str, ...]]]
"""Syncs, and gives whether the remote was seen to hold these paths, with any warnings."""


class Request:
    """One operator's write, stored once however often it is retried, if it has a request id.

    A first try is recognised by an entry's id, which is made from `seed`; by a `marker` in the note, for an append; or
    by a record on this machine, for a write that changes or removes text and so leaves no trace of its own.
    """

    def __init__(self, root: Path, operator: str, id: str | None) -> None:
        self.id = id
        self._root = root
        self._operator = operator
        self._record: Path | None = None

    def seed(self, owner: str) -> tuple[str, ...]:
        """What to make the id of this request's entry from. With no request id it is empty, for a random one."""
        return (owner, self._operator, self.id) if self.id else ()

    @property
    def marker(self) -> str:
        """A comment that stands for this request, or nothing."""
        if not self.id:
            return ""
        digest = hashlib.sha256(without_surrogates(self.id).replace("\r\n", "\n").encode()).hexdigest()
        return f"<!-- request {digest[:16]} -->"

    def look_up(self, work: str) -> bool:
        """Whether this machine has a record of the work. Records are not in the cache, which may be deleted."""
        digest = hashlib.sha256(ascii((self._operator, self.id, work)).encode()).hexdigest()
        self._record = config_dir() / "requests" / vault_id(self._root) / digest[:2] / digest[2:32]
        return self._record.exists()

    def record(self) -> None:
        """Keep a record of the work that was looked up, if any, and drop old ones. Raises OSError."""
        if not self._record:
            return
        self._record.parent.mkdir(parents=True, exist_ok=True)
        self._record.touch()
        for other in self._record.parent.iterdir():
            if other.stat().st_mtime < time.time() - _REQUEST_RETENTION_SECONDS:
                other.unlink()


class WriteOptions(TypedDict, total=False):
    """What every write takes."""

    mask: bool
    """False keeps what looks like a secret."""
    sync: bool
    """True pushes the write too."""
    request_id: str | None
    """A write with an id is stored once, however often it is retried."""


@dataclass(frozen=True)
class Receipt:
    """Proof of a write."""

    path: str
    version: str | None
    """The SHA-256 of the file as it was read back. None after a delete."""
    changed: tuple[str, ...]
    id: str | None
    synced: bool
    warnings: tuple[str, ...]
    _: KW_ONLY
    trashed: tuple[str, ...] = ()
    """Where the text lies that this write replaced or deleted, and that no commit holds."""
    vault: str = ""
    """Its folder. A caller with scopes is told only the folder's name."""


class Change:
    """The files that one write reads, saves and deletes, and the receipt for that."""

    def __init__(self, tree: Tree, guard: Guard, request: Request, options: WriteOptions, push: Push) -> None:
        self.guard = guard
        self.request = request
        self.warnings: list[str] = []
        self._tree = tree
        self._options = options
        self._push = push
        self._versions: dict[str, str | None] = {}
        self._changed: list[str] = []
        self._trashed: list[str] = []
        self.masked: Counter[str] = Counter()

    def is_retry(self, *, traced: bool = False, work: str = "") -> bool:
        """Whether this request was carried out before, so that nothing must be stored. The receipt then says so.

        `traced`: the vault shows what a first try left behind. `work` names a write that may leave no trace, so
        that this machine keeps a record of it. `Request` lists the traces.
        """
        if not self.request.id:
            return False
        is_recorded = bool(work) and self.request.look_up(work)
        if traced or is_recorded:
            self.warnings.append(
                "this request id was seen before, or its work is already done, so nothing new was stored."
            )
        return traced or is_recorded

    def finish(self) -> None:
        """Record the request as done. A failure to do so is only a warning, since the write itself is stored."""
        try:
            self.request.record()
        except OSError as error:
            self.warnings.append(f"the request id was not kept, so a late retry would be carried out again: {error}")

    def mask(self, text: str, before: str = "", after: str = "", known: str = "", *, by_shape: bool = False) -> str:
        """New text, as it may be stored. The arguments are those of `masked`."""
        if len(text) > limits.NOTE_BYTES:
            raise InvalidInput(f"the text is longer than {limits.NOTE_BYTES:,} characters.", "Split it.")
        if self._options.get("mask", True):
            from vaultmem.writing.secrets import masked  # Its patterns are slow to compile.

            text, kinds = masked(text, before, after, known, by_shape=by_shape)
            self.masked.update(kinds)
        return text

    def read(self, path: str) -> bytes | None:
        """A file's bytes, or None if it is not there. Its version is kept, to notice another program's save."""
        try:
            data: bytes | None = self._tree.read(path)
        except NotFound:
            data = None
        except UnreadableNote as error:
            raise UnreadableNote(f"{path}: {error.problem}", error.cure) from error
        self._versions[path] = None if data is None else version_of(data)
        return data

    def put(self, path: str, data: bytes) -> None:
        """Write a file and read it back.

        The caller has read the file in this change. Nothing is written if it already holds these bytes.
        """
        if version_of(data) == self._versions.get(path):
            return
        if len(data) > limits.NOTE_BYTES:
            raise Refused(f"{path} would pass {limits.NOTE_BYTES // 1000000} MB, and drop out of search.", "Split it.")
        with self._modifying(path):
            file = self._tree.root / path
            self._keep_first_person_out_of_git(path)
            for name in self.guard.siblings_of(path):
                if name[0] == "." and name.endswith(TEMPORARY_SUFFIX):
                    file.with_name(name).unlink(missing_ok=True)  # We hold the lock, so its writer was killed.
            replace_file(file, data)
        if self.read(path) != data:
            raise StorageFailed(f"{path} did not read back as it was written.", "Check the disk, then the note.")

    def keep(self, *paths: str) -> None:
        """Copy these files to the trash, unless a commit holds them. Call it before their text is lost."""
        root = self._tree.root
        try:
            if not (unsaved := uncommitted(root, [path for path in paths if (root / path).is_file()])):
                return
            folder = new_trash_folder(root)
            for path in unsaved:
                replace_file(root / folder / path, self._tree.read(path))
                self._trashed.append(f"{folder}/{path}")
        except OSError as error:
            raise StorageFailed(
                f"the old text cannot be kept in {TRASH}/: {error.strerror}.", "Mend that, then try again."
            ) from error

    def _keep_first_person_out_of_git(self, path: str) -> None:
        for folder in self._tree.layout.personal_folders:
            if below(path, folder) and not (self._tree.root / folder).is_dir():
                set_private_people(self._tree)
                keep_on_this_machine(self._tree, folder)

    def delete(self, path: str) -> None:
        with self._modifying(path):
            file = self._tree.root / path
            file.unlink()
            flush_folder(file.parent)
        self._after_removal(path)

    def erase(self, folder: str, keep: str) -> None:
        """Delete all in a folder but one file: also what cannot be read, or is ignored."""
        self.guard.check(keep)
        root = self._tree.root
        try:
            for parent, folders, files in os.walk(root / folder, topdown=False):
                for name in files + folders:
                    place = Path(parent, name)
                    if place == root / keep:
                        continue
                    if place.is_dir() and not place.is_symlink():
                        place.rmdir()
                    else:
                        place.unlink()
                        self._changed.append(place.relative_to(root).as_posix())
            flush_folder(root / folder)
        except OSError as error:
            raise StorageFailed(
                f"{folder} could not be emptied: {error.strerror}.", "Check its permissions, then try again."
            ) from error

    def rename(self, path: str, to: str) -> None:
        with self._modifying(path):
            old, new = self._tree.root / path, self._tree.root / to
            make_folder(new.parent)
            old.rename(new)
            flush_folder(new.parent)
            flush_folder(old.parent)
        self._changed.append(to)
        self._after_removal(path)
        self.read(to)

    def _after_removal(self, path: str) -> None:
        """Note that a file is gone, and remove the folders that this leaves empty.

        Git keeps no empty folder, so other clones will not have it either.
        """
        self._versions[path] = None
        with suppress(OSError):
            while path := path.rpartition("/")[0]:
                (self._tree.root / path).rmdir()

    @contextmanager
    def _modifying(self, path: str) -> Iterator[None]:
        """Check that a file may be changed, and is as it was read. An OSError becomes StorageFailed."""
        self.guard.check(path)
        expected = self._versions.get(path)
        self.read(path)
        if self._versions[path] != expected:
            raise Refused(f"{path} was saved by another program during this write, and is left as it is.", "Try again.")
        try:
            if expected and not os.access(self._tree.root / path, os.W_OK):
                raise PermissionError(0, "it is read-only")
            yield
        except OSError as error:
            raise StorageFailed(
                f"{path} could not be written: {error.strerror}. The old file is whole.",
                "Check the disk's room and the folder's permissions, then try again.",
            ) from error
        self._changed.append(path)

    def receipt(self, path: str, id: str | None = None) -> Receipt:
        """The receipt of this write, after a sync if one was asked for.

        Ask for it once the lock is released: it may go to the network.
        """
        warnings = list(self.warnings)
        if self.masked:
            kinds = ", ".join(f"{count} {kind}" for kind, count in self.masked.items())
            warnings.append(f"secrets were masked ({kinds}).{NO_MASK_HINT}")
        synced = False
        if self._options.get("sync"):
            try:
                synced, said = self._push([path, *self._changed])
                warnings += said
            except VaultError as error:
                warnings.append(f"saved here, but not synced: {error}")
            if folder := self._tree.folder_out_of_git(path):
                synced = False
                warnings.append(f"saved here, but not synced: .gitignore keeps {folder}/ out of git.")
        changed = tuple(dict.fromkeys(self._changed))
        vault = self._tree.root.name if self._tree.scopes.names else str(self._tree.root)
        version, said = self._versions.get(path), tuple(dict.fromkeys(warnings))
        return Receipt(path, version, changed, id, synced, said, trashed=tuple(self._trashed), vault=vault)
