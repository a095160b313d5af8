"""The way out for a clone whose unpushed commits hold what the remote refuses, or what must not reach it.

Deleting a file does not take it out of earlier commits, so every later push fails too. Those commits are replaced by
one new commit of the working files. The old ones stay in the clone, under a ref of their own.
"""

import os
import re
from functools import cache, partial
from typing import NamedTuple

from vaultmem.base.git import OPERATOR_TRAILER, ignored_by_git
from vaultmem.base.layout import TOMBSTONES
from vaultmem.base.wording import listed
from vaultmem.notes.tree import is_note
from vaultmem.sync.clone import Clone
from vaultmem.sync.objects import Blob
from vaultmem.sync.rules import Rules
from vaultmem.sync.screening import Screen

_TOO_LARGE = re.compile(r"(?i)exceed[^.]*\b(?:size|limit)|too (?:large|big)|larger than|GH001|(?:HTTP|error:) 413")
_ACCOUNT_LIMIT = re.compile(r"(?i)rate.limit|quota|repository (?:size|has exceeded|is (?:above|over))")
_MAX_RESCANNED_BYTES = 200_000
_MIN_REFUSED_BYTES = 100_000
"""No remote refuses a smaller file for its size."""


class _File(NamedTuple):
    """One version of a file in an unpushed commit."""

    size: int
    path: str
    id: str


class Unpushed:
    """The commits of `head` that no remote is known to have. `theirs` is the tip of the branch that they go to."""

    def __init__(self, clone: Clone, rules: Rules, screen: Screen, head: str, theirs: str | None) -> None:
        self._clone, self._rules, self._screen = clone, rules, screen
        self._head, self._theirs = head, theirs
        self._range = [head, "--not", "--remotes", *filter(None, [theirs])]
        self._files = self._largest_first()
        self._bases = self._pushed_ancestors()

    @property
    def base(self) -> str | None:
        """The pushed commit that they build on. For a new branch that is where it left the others."""
        return self._bases[0] if self._bases else self._theirs

    def why_to_replace(self, refusal: str = "") -> str | None:
        """What a new commit would mend. None if nothing, or if a person made one of these commits.

        `refusal` is what the remote said. Without one, only our own checks count.
        """
        if len(self._bases) > 1 or not self._are_all_by_sync():
            return None
        if oversized := {file.path for file in self._files if file.size > self._screen.max_bytes}:
            return f"held {listed(sorted(oversized))}, over the size limit"
        if with_secrets := self._paths_with_secrets():
            return f"held what looks like a secret, in {listed(sorted(with_secrets))}"
        if with_forgotten := self._paths_with_forgotten_text():
            return f"held text that has been forgotten, in {listed(sorted(with_forgotten))}"
        if ignored := self._now_ignored():
            return f"held {listed(sorted(ignored))}, which git now ignores"
        if not refusal:
            return None
        if _is_about_size(refusal) and (path := self._drop_largest()):
            return f"held {path}, which the remote refused as too large"
        if self._clone.objects.signs and not self._are_all_signed():
            return "were not signed"
        return None

    def advice(self, refusal: str) -> str:
        """What a person can do about a refusal that sync cannot mend."""
        if not self._files:
            return ""
        largest = ""
        if _is_about_size(refusal):
            names = [f"{file.path} ({file.size / 1e6:,.1f} MB)" for file in self._files[:3]]
            largest = f"The largest files in it: {listed(names)}. "
        undo = f"git reset --soft {self.base[:12]}" if self.base else "git update-ref -d HEAD"
        return (
            f"{largest}If it objects to a file or a commit, mend the file, and undo the unpushed commits with "
            f"`{undo}`, which changes no file."
        )

    def _paths_with_secrets(self) -> set[str]:
        """Release 0.1.0 committed notes unscreened, and its commits may still wait here."""
        small = [file for file in self._files if file.size <= _MAX_RESCANNED_BYTES]
        pushed = self._clone.objects.files(self.base) if small else {}
        return {file.path for file in small if self._screen.has_new_secret(file.path, Blob("100644", file.id), pushed)}

    def _paths_with_forgotten_text(self) -> set[str]:
        """Where they hold an entry that was forgotten before it was ever pushed."""
        rules, objects = self._rules, self._clone.objects
        if not any(file.path.endswith(f"/{TOMBSTONES}") for file in self._files):
            return set()
        versions = [(file.path, Blob("100644", file.id)) for file in self._files if rules.holds_entries(file.path)]
        current, pushed = objects.files(self._head), objects.files(self.base)
        forgotten_in = partial(rules.forgotten_in, cache(partial(rules.forgotten, current)))
        return {path for path, blob in versions if forgotten_in(path, blob) - forgotten_in(path, pushed.get(path))}

    def _now_ignored(self) -> set[str]:
        """The files that were committed while there was no remote, and have been taken out of git since."""
        return ignored_by_git(self._clone.checkout.top, [file.path for file in self._files])

    def _drop_largest(self) -> str | None:
        """See to it that the next commit lacks the largest file, and return its path. A note is never dropped."""
        if not self._files or self._files[0].size < _MIN_REFUSED_BYTES:
            return None
        largest = self._files[0]
        current = self._clone.objects.files(self._head)
        if holders := [path for path, blob in current.items() if blob.id == largest.id]:
            if any(map(is_note, holders)):
                return None
            for path in holders:
                self._screen.remember_refused(path, largest.size)
        return largest.path

    def _largest_first(self) -> list[_File]:
        git = self._clone.git
        shape = "--batch-check=%(objecttype) %(objectsize) %(objectname) %(rest)"
        listing = git("cat-file", shape, stdin=git("rev-list", "--objects", *self._range, "--"))
        rows = (line.split(" ", 3) for line in os.fsdecode(listing).split("\n") if line.startswith("blob "))
        return sorted((_File(int(size), path, id) for _, size, id, path in rows), reverse=True)

    def _pushed_ancestors(self) -> list[str]:
        """The newest pushed commits in their history. There are several only if they merge different branches."""
        git = self._clone.git
        listing = git.text("rev-list", "--boundary", *self._range, "--").split()
        boundary = [line.removeprefix("-") for line in listing if line.startswith("-")]
        return git.text("merge-base", "--independent", *boundary).split() if len(boundary) > 1 else boundary

    def _are_all_by_sync(self) -> bool:
        others = ("--invert-grep", f"--grep=^{OPERATOR_TRAILER}: ", "--max-count=1")
        return not self._clone.git("rev-list", *others, *self._range, "--")

    def _are_all_signed(self) -> bool:
        commits = self._clone.git("rev-list", "--header", *self._range, "--").split(b"\0")
        return all(b"\ngpgsig" in commit for commit in commits if commit.strip())


def _is_about_size(refusal: str) -> bool:
    """Whether a remote says that the push is too large, and not that the account is over a limit."""
    return bool(_TOO_LARGE.search(refusal)) and not _ACCOUNT_LIMIT.search(refusal)
