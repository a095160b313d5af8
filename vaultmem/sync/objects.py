"""git's objects as plain values. Nothing here touches the working files, the index or a ref."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vaultmem.base.errors import Refused
from vaultmem.base.git import Git, git_failed
from vaultmem.sync.state import Checkout

if TYPE_CHECKING:
    import git as gitpython

SUBMODULE = "160000"


class Blob(NamedTuple):
    """A file in a git tree: its mode and the id of its content."""

    mode: str
    id: str

    @property
    def is_regular(self) -> bool:
        return self.mode.startswith("100")


Files = dict[str, Blob]
"""A whole tree, by path from the top of the repository."""


def differing(one: Files, other: Files) -> list[str]:
    """The paths at which two trees differ, sorted."""
    return sorted({path for path, _ in one.items() ^ other.items()})


def assign(files: Files, path: str, blob: Blob | None) -> None:
    """Put a blob at a path of a tree, or remove the path if the blob is None."""
    if blob:
        files[path] = blob
    else:
        files.pop(path, None)


def folders_above(path: str) -> list[str]:
    """The folders that a path lies in, from the top down."""
    return [path[:end] for end, letter in enumerate(path) if letter == "/"]


def path_list(paths: Iterable[str]) -> bytes:
    """Paths as input for a git command with -z."""
    return os.fsencode("".join(f"{path}\0" for path in paths))


class Objects:
    """Reads and writes a repository's blobs, trees and commits, for one sync. Close it afterwards.

    With `signs`, commits are signed, and the signing program gets `timeout` seconds. `made` has the new commits.
    """

    def __init__(self, git: Git, checkout: Checkout, *, signs: bool, timeout: int) -> None:
        self.git = git
        self.signs = signs
        self.made: set[str] = set()
        self._timeout = timeout
        self._checkout = checkout
        self._trees: dict[str, Files] = {}
        self._reader: gitpython.Git | None = None

    def scratch_name(self) -> Path:
        """A path for a temporary file.

        Never used twice, so a git process that outlived a killed run cannot write into this one's files.
        """
        return self._checkout.scratch_dir / os.urandom(6).hex()

    def files(self, commit: str | None) -> Files:
        """A commit's tree, as a copy that the caller may change. No commit gives an empty tree."""
        if commit and commit not in self._trees:
            self._trees[commit] = _listing(self.git("ls-tree", "-r", "-z", "--full-tree", commit), id_column=2)
        return dict(self._trees[commit]) if commit else {}

    def staged(self, index: Path) -> Files:
        """The tree that an index holds."""
        return _listing(self.git("ls-files", "--stage", "-z", index=index), id_column=1)

    def read(self, blob: Blob) -> bytes:
        with self._reading() as reader:
            _, _, size, data = reader.get_object_data(blob.id)
        if len(data) != size:  # GitPython does not notice when git stops halfway.
            raise git_failed(f"the object {blob.id} is damaged.")
        return data

    def size(self, blob: Blob) -> int:
        with self._reading() as reader:
            return reader.get_object_header(blob.id)[2]

    @contextmanager
    def _reading(self) -> Iterator["gitpython.Git"]:
        self._reader = self._reader or _open_reader(self._checkout, self.git.variables)
        try:
            yield self._reader
        except ValueError as error:  # The object is missing or damaged.
            raise git_failed(f"{error}.") from error

    def close(self) -> None:
        if self._reader:
            self._reader.clear_cache()

    def write(self, mode: str, data: bytes) -> Blob:
        return Blob(mode, self.git.text("hash-object", "-w", "--stdin", stdin=data))

    def update_index(self, index: Path, files: Files, paths: Iterable[str]) -> None:
        """Make these paths in a private index as they are in `files`. Removals go first, to make room."""
        any_blob = next(iter(files.values())) if files else self.write("100644", b"")
        null_id = "0" * len(any_blob.id)  # SHA-1 and SHA-256 repositories differ in this length.
        ordered = sorted(paths)
        lines = [f"0 {null_id}\t{path}" for path in ordered if path not in files]
        lines += [f"{files[path].mode} {files[path].id}\t{path}" for path in ordered if path in files]
        self.git("update-index", "-z", "--index-info", stdin=path_list(lines), index=index)

    def index_of(self, files: Files) -> Path:
        """Make a private index that holds just these files."""
        index = self.scratch_name()
        self.update_index(index, files, files)
        return index

    def commit(self, files: Files, parents: Iterable[str | None], message: str, index: Path | None = None) -> str:
        """Write a commit of a tree, and return its id. `index` is one that is known to hold just these files."""
        tree = self.git.text("write-tree", index=index or self.index_of(files))
        options = [word for parent in parents if parent for word in ("-p", parent)]
        if self.signs:
            commit = self._signed_commit([*options, tree], message)
        else:
            commit = self.git.text("commit-tree", *options, tree, stdin=message.encode())
        self._trees[commit] = dict(files)
        self.made.add(commit)
        return commit

    def _signed_commit(self, arguments: list[str], message: str) -> str:
        done = self.git.attempt("commit-tree", "--gpg-sign", *arguments, stdin=message.encode(), timeout=self._timeout)
        if done.status:
            raise Refused(
                f"git is set to sign commits, and could not: {done.error} Your notes are safe on disk.",
                "Unlock the key in its agent, or run `git config commit.gpgSign false` in the vault, then sync again.",
            )
        return done.output.decode().strip()

    def merge_bases(self, one: str, *others: str) -> list[str]:
        done = self.git.attempt("merge-base", "--all", one, *others)
        if done.status not in (0, 1):  # 1: the histories are unrelated.
            self.git("merge-base", "--all", one, *others)
        return done.output.decode().split()

    def only_in(self, commit: str | None, other: str | None) -> list[str]:
        """The commits of one history that another lacks."""
        if not commit or commit == other:
            return []
        excluded = [f"^{other}"] if other else []
        return self.git.text("rev-list", commit, *excluded, "--").split()


def _open_reader(checkout: Checkout, variables: dict[str, str]) -> "gitpython.Git":
    """GitPython keeps one `git cat-file` running for all reads. It is imported late, since that is slow."""
    import git as gitpython

    class Reader(gitpython.Git):
        def _parse_object_header(self, header_line: str) -> tuple[str, str, int]:
            """GitPython's own refuses the longer ids of a SHA-256 repository."""
            match header_line.split():
                case [id, kind, size]:
                    return id, kind, int(size)
            return super()._parse_object_header(header_line)

    reader = Reader(checkout.top)
    reader.update_environment(  # It cannot unset what a calling git hook has set.
        **variables,
        GIT_DIR=str(checkout.git_dir),
        GIT_COMMON_DIR=str(checkout.common_dir),
        GIT_OBJECT_DIRECTORY=str(checkout.common_dir / "objects"),
    )
    return reader


def _listing(output: bytes, id_column: int) -> Files:
    """Parse the output of `ls-tree -z` or `ls-files --stage -z`."""
    files = {}
    for line in filter(None, os.fsdecode(output).split("\0")):
        about, _, path = line.partition("\t")
        columns = about.split()
        files[path] = Blob(columns[0], columns[id_column])
    return files
