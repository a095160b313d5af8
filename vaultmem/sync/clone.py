"""The local repository: its branch, its index, and sync's own records in it."""

import os
import re
import shlex
import shutil
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from vaultmem.base.errors import Refused
from vaultmem.base.files import TEMPORARY_SUFFIX, replace_file
from vaultmem.base.git import DELETED, OPERATOR_TRAILER, Git
from vaultmem.base.names import file_name
from vaultmem.sync.objects import Files, Objects
from vaultmem.sync.state import Checkout

VAULT_PATHS = (".", f":(exclude,glob)**/.*{TEMPORARY_SUFFIX}")
"""All that is committed, for a git that runs in the vault's root."""

_OPERATION_REFS = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_REBASE_FOLDERS = ("rebase-merge", "rebase-apply")


class Clone:
    """The local repository, as one operator's sync uses it. Raises Refused if no branch can be synced."""

    def __init__(self, root: Path, checkout: Checkout, operator: str, timeout: int) -> None:
        self.root = root
        self.checkout = checkout
        self.online_git = Git(checkout.top)
        self.git = self.online_git.offline()
        self._timeout = timeout
        self.config = self.git.config()
        if self.is_on("core.sparsecheckout"):
            raise Refused(
                f"{checkout.top} is a sparse checkout, and sync cannot merge files that are not on disk, so it "
                "changed nothing.",
                "Run `git sparse-checkout disable`, or use plain git here.",
            )
        signs = self.is_on("commit.gpgsign")
        self.objects = Objects(self.git, checkout, signs=signs, timeout=timeout)
        # git's own setting dates from when the repository was made, perhaps on another disk.
        self.ignores_case = _is_same_file(checkout.top / ".git", checkout.top / ".GIT")
        self.git.settings["core.ignoreCase"] = str(self.ignores_case).lower()
        self.branch = self._current_branch()
        self.lfs_objects = checkout.common_dir / self.config.get("lfs.storage", "lfs") / "objects"
        printable = "".join(letter if letter.isprintable() else " " for letter in operator)
        self._operator = " ".join(printable.split())
        if not self.config.get("user.name"):
            name = re.sub("[<>]", "", self._operator)
            self.git.settings["user.name"] = name if re.search(r"\w", name) else file_name(operator)
        if not self.config.get("user.email") and not os.environ.get("EMAIL"):
            self.git.settings["user.email"] = f"{file_name(operator)}@vaultmem.invalid"

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"

    def is_on(self, setting: str) -> bool:
        """Whether one of git's settings is true, in any of git's spellings. Its name is in lower case."""
        return setting in self.config and self.git.attempt("config", "--bool", setting).output.strip() == b"true"

    def _current_branch(self) -> str:
        """The name of the branch. Raises Refused if HEAD is detached, or a merge or rebase is unfinished."""
        if operation := self._unfinished_operation():
            raise Refused(
                f"a git {operation} is unfinished in {self.checkout.top}, so sync has stopped.",
                f"Finish it with `git {operation} --continue` or give it up with `git {operation} --abort`, then sync "
                "again.",
            )
        done = self.git.attempt("symbolic-ref", "--quiet", "HEAD")
        if done.status == 1:
            raise Refused(
                "HEAD is detached, so there is no branch to sync.", "Run `git switch BRANCH`, then sync again."
            )
        ref = self.git("symbolic-ref", "HEAD") if done.status else done.output
        return os.fsdecode(ref).strip().removeprefix("refs/heads/")

    def _unfinished_operation(self) -> str | None:
        if any((self.checkout.git_dir / name).exists() for name in _REBASE_FOLDERS):  # No command tells.
            return "rebase"
        asked = "".join(f"{ref} {operation}\n" for ref, operation in _OPERATION_REFS.items())
        answers = self.git.text("cat-file", "--batch-check=%(rest)", stdin=asked.encode()).split("\n")
        return next((answer for answer in answers if not answer.endswith(" missing")), None)

    @cached_property
    def configured_hooks(self) -> Path | None:
        """The folder that core.hooksPath names. One in the work tree does not count: its files arrive by pull."""
        if "core.hookspath" not in self.config:
            return None
        settings = self.git.text("config", "--show-scope", "--path", "--get-all", "core.hooksPath").split("\n")
        named = [line.partition("\t")[2] for line in settings if not line.startswith("command\t")]
        folders = ((self.checkout.top / name).resolve() for name in reversed(named))
        return next((folder for folder in folders if not self._is_in_work_tree(folder)), None)

    def _is_in_work_tree(self, place: Path) -> bool:
        return place.is_relative_to(self.checkout.top) and not place.is_relative_to(self.checkout.common_dir)

    def check_commit(self, files: Files) -> None:
        """Show a tree to the pre-commit hook of core.hooksPath, such as a company's scanner. Raises Refused."""
        if not self.configured_hooks or not os.access(hook := self.configured_hooks / "pre-commit", os.X_OK):
            return
        command = ("-c", f"alias.vaultmem-hook=!{shlex.quote(str(hook))} >&2", "vaultmem-hook")
        done = self.git.attempt(*command, index=self.objects.index_of(files), timeout=self._timeout)
        if done.status:
            raise Refused(
                f"the git hook {hook} refused the commit: {done.error} Your notes are safe on disk.",
                "Mend what it names, then sync again.",
            )

    def check_no_operation_in_progress(self) -> None:
        """Raise Refused if plain git has switched the branch or left a merge unfinished.

        Call with the index locked: until then, plain git can start something.
        """
        if self._current_branch() != self.branch:
            raise Refused("the branch was switched while sync ran.", "Sync again.")
        if unmerged := self.git("ls-files", "--unmerged", "-z"):
            path = os.fsdecode(unmerged.partition(b"\t")[2].partition(b"\0")[0])
            raise Refused(f"a git merge left {path} unresolved.", "Mend it, `git add` it, then sync again.")

    def resolve(self, ref: str) -> str | None:
        """The object id that a ref names, or None if there is no such ref."""
        return self.git.attempt("rev-parse", "--quiet", "--verify", ref).output.decode().strip() or None

    def move_branch(self, old: str | None, new: str) -> None:
        """Point the branch at `new`, provided that it is still at `old`."""
        arguments = ("update-ref", "-m", "vaultmem sync", self.ref, new, old or "")
        # The git process of a killed run may have got there first.
        if self.git.attempt(*arguments).status and self.resolve(self.ref) != new:
            self.git(*arguments)

    def rename_branch(self, name: str) -> None:
        self.git("branch", "--move", name)
        self.branch = name
        self.config = self.git.config()

    def message(self, subject: str) -> str:
        """A commit message whose trailer names the operator."""
        return f"{subject}\n\n{OPERATOR_TRAILER}: {self._operator}\n"

    def copy_index(self) -> Path:
        """Make a private copy of git's index, and return its path."""
        copy = self.objects.scratch_name()
        with suppress(FileNotFoundError):
            shutil.copy2(self.checkout.git_dir / "index", copy)  # With its time, which tells git what to read again.
        return copy

    def install_index(self, index: Path) -> None:
        """Make a private index the repository's own."""
        if index.exists():
            os.replace(index, self.checkout.git_dir / "index")

    def changed_paths(self, index: Path) -> dict[str, bool]:
        """The vault's paths that are not as committed, each with whether it is missing from the disk or the index.

        The path of a nested repository ends in a slash.
        """
        changes = self.git.at(self.root).status("--ignore-submodules=dirty", "--", *VAULT_PATHS, index=index)
        # A file that was removed from the index alone has a second line, as untracked, which counts.
        return {change.path: change.action == DELETED for change in changes}

    def remove_temporary_files(self) -> None:
        """Delete the vault's half-written temporary files.

        Call with the write lock: then each one is a killed writer's.
        """
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name != ".git"]
            for name in names:
                if name.startswith(".") and name.endswith(TEMPORARY_SUFFIX):
                    with suppress(OSError):
                        os.unlink(os.path.join(folder, name))

    def read_state(self, name: str) -> str:
        """The text of one of sync's own files in .git, or "" if it is not there."""
        with suppress(FileNotFoundError):
            return (self.checkout.state_dir / name).read_text(encoding="utf-8", errors="replace")
        return ""

    def write_state(self, name: str, text: str) -> None:
        """Replace one of sync's own files in .git, unless it holds this text already."""
        if text != self.read_state(name):
            replace_file(self.checkout.state_dir / name, text.encode())


def _is_same_file(one: Path, other: Path) -> bool:
    return other.exists() and one.samefile(other)
