"""git's clean and smudge filters. With one, a blob is not the file's text, but a pointer to it or its ciphertext."""

import os
from collections.abc import Iterable

from vaultmem.base.errors import Refused
from vaultmem.base.git import Git
from vaultmem.notes.tree import is_note
from vaultmem.sync.clone import Clone
from vaultmem.sync.objects import Blob, Files, path_list

LFS = "lfs"
LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_CIPHERTEXT = b"\0GITCRYPT\0"


class Locked(Refused):
    """A file is encrypted, and this clone cannot read it."""


def encrypts(filter_name: str) -> bool:
    return filter_name.startswith("git-crypt")


def is_attributes(path: str) -> bool:
    return path.rpartition("/")[2] == ".gitattributes"


def attribute_files(files: Files) -> Files:
    return {path: blob for path, blob in files.items() if is_attributes(path) and blob.is_regular}


def git_under(clone: Clone, attributes: Files) -> Git:
    """A git that obeys these .gitattributes files, in place of the working ones. It runs in a scratch work tree."""
    folder = clone.objects.scratch_name()
    folder.mkdir()
    for path, blob in attributes.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(clone.objects.read(blob))
    return clone.git.at(folder, GIT_DIR=str(clone.checkout.git_dir), GIT_WORK_TREE=str(folder))


class Filters:
    """Reads and writes files' texts through their filters, so that merging and forgetting work on the text."""

    def __init__(self, clone: Clone) -> None:
        self._clone, self._objects = clone, clone.objects
        self._git = clone.git
        self._names: dict[str, str] = {}
        self._is_any_set_up = any(key.startswith("filter.") for key in clone.config)

    def obey(self, attributes: Files) -> None:
        """Go by these .gitattributes files from now on, since a pull is about to bring them."""
        self._git = git_under(self._clone, attributes)
        self._names = {}

    def is_set_up(self, name: str) -> bool:
        return any(self._clone.config.get(f"filter.{name}.{command}") for command in ("clean", "process"))

    def names(self, paths: Iterable[str]) -> dict[str, str]:
        """By path, the filter that .gitattributes names for it, or ""."""
        wanted = list(paths)
        self._names |= self.attribute("filter", [path for path in wanted if path not in self._names])
        return {path: self._names[path] for path in wanted}

    def attribute(self, name: str, paths: list[str]) -> dict[str, str]:
        """By path, the value of one of git's attributes, or "" if it has none."""
        if not paths:
            return {}
        fields = os.fsdecode(self._git("check-attr", "-z", "--stdin", name, stdin=path_list(paths))).split("\0")
        values = ("" if value in ("unspecified", "unset", "set") else value for value in fields[2::3])
        return dict(zip(paths, values, strict=True))

    def prefetch(self, paths: Iterable[str]) -> None:
        """Look up the filters of many files with one process, before they are read."""
        if self._is_any_set_up:
            self.names(paths)

    def read(self, path: str, blob: Blob) -> bytes:
        """A version of a file as an editor would see it. Raises Locked if it cannot be decrypted."""
        data = self._objects.read(blob)
        if self._applies_to(path):
            data = self._git("cat-file", "--filters", f"--path={path}", blob.id)
        if data.startswith(_CIPHERTEXT):
            raise Locked(
                f"{path} must be read for the merge, and is encrypted with a key that this clone does not use for it, "
                "so nothing was pulled or pushed. Your notes are committed locally.",
                "Run `git-crypt unlock`, or merge with `git pull`, then sync again.",
            )
        return data

    def write(self, path: str, mode: str, data: bytes) -> Blob:
        """Store a file's text as `git add` would."""
        if not self._applies_to(path):
            return self._objects.write(mode, data)
        return Blob(mode, self._git.text("hash-object", "-w", "--stdin", f"--path={path}", stdin=data))

    def check_copy(self, path: str, copy: str) -> None:
        """Refuse a conflict copy that its note's filter would not cover: it could not be read, or would leak."""
        if not self._is_any_set_up:
            return
        names = self.names([path, copy])
        if self.is_set_up(names[path]) and names[copy] != names[path]:
            raise Refused(
                f"{path} was changed both here and on the remote, and its filter {names[path]} would not cover the "
                f"conflict copy {copy}, so nothing was pulled or pushed. Your notes are committed locally.",
                "Widen its pattern in .gitattributes, then sync again.",
            )

    def _applies_to(self, path: str) -> bool:
        """Whether to go through a filter. Of LFS files only notes do: the others are large, and cannot be merged."""
        if not self._is_any_set_up:
            return False
        name = self.names([path])[path]
        return self.is_set_up(name) and (name != LFS or is_note(path))
