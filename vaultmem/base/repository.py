"""Which repository a folder belongs to, and what shows two checkouts to be of one repository."""

import os
import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from vaultmem.base.git import Git

_URL = re.compile(r"(?:[A-Za-z][\w+.-]*://(?:[^/]*@)?([^/:]*)(?::\d*)?|(?:[^/]*@)?([^/:]+):)([^?#]*).*", re.DOTALL)
"""A URL, or ssh's short form `user@host:path`. The groups are the host of either, and the path."""
_IN_A_HOME = re.compile(r"(?!git@)[^/@:]+@(?=[^/:]+:[^/])")
"""The user of `ana@host:vault.git`, a path from that user's home. On a forge, everyone is `git`."""
_MAX_CLONE_DEPTH = 5
"""How far a chain of local clones is followed back to its origin."""
_MAX_NAME_CHARS = 80


def remote_key(url: str, base: Path) -> str:
    """`host/owner/name`, with no user, password, port or `.git`. For a remote on this disk, its real path."""
    found = _URL.fullmatch(url)
    if found and not url.startswith("file://"):
        return f"{found[1] or found[2]}/{found[3].strip('/').removesuffix('.git')}".lower()
    path = os.path.realpath(base / os.path.expanduser(url.removeprefix("file://")))
    return path.removesuffix("/.git").removesuffix(".git")


class Marks(NamedTuple):
    """What identifies one repository."""

    remotes: frozenset[str] = frozenset()
    """The keys of its origin."""
    roots: frozenset[str] = frozenset()
    """Its first commits."""
    folders: frozenset[str] = frozenset()
    """Where its main checkouts lie."""

    def is_same(self, other: "Marks") -> bool:
        """By the origin. Or by the folder, as when the origin has moved, unless another history lies there now."""
        if self.remotes & other.remotes:
            return True
        if self.folders.isdisjoint(other.folders):
            return False
        if self.roots and other.roots:
            return not self.roots.isdisjoint(other.roots)
        return not (self.remotes and other.remotes)

    def may_be_same(self, other: "Marks") -> bool:
        """By the history, where one has no origin. That is weaker: repositories from one template share it."""
        return not (self.remotes and other.remotes) and not self.roots.isdisjoint(other.roots)

    def joined(self, other: "Marks") -> "Marks":
        return Marks(*(ours | theirs for ours, theirs in zip(self, other, strict=True)))


class Repository:
    """The repository that a folder lies in. Outside any, or once it is gone, the folder stands for itself."""

    def __init__(self, folder: str | Path, depth: int = 0) -> None:
        self._depth = depth
        self.folder = self.top = self.main = Path(os.path.realpath(folder))
        """The folder itself, the top of its checkout, and the folder that all worktrees of the repository share."""
        self.is_git = self.is_bare = False
        places = Git(self.folder).answer("rev-parse", "--git-dir", "--git-common-dir", "--show-toplevel")
        if len(places) < 2:
            return
        own, common, *top = ((self.folder / place).resolve() for place in places)
        shared = common.parent if common.name.startswith(".") else common  # `.git` or `.bare`, but not `shop.git`.
        main = top[0] if top and own == common else shared
        if main != Path.home().resolve():  # A repository of dotfiles is no project, and must not hold all others.
            self.is_git, self.main, self.top = True, main, top[0] if top else main
            self.is_bare = not top

    @property
    def name(self) -> str:
        return _printable(self.main.name.removesuffix(".git"))

    @property
    def longer_name(self) -> str:
        """With the origin's owner, or else the parent folder, for when another repository has its name."""
        place = Path(self.remote or self.main)
        return _printable(f"{place.parent.name}-{place.name}")

    @property
    def branch(self) -> str:
        """The one that is checked out, if any."""
        return "".join(self._ask("branch", "--show-current"))

    @cached_property
    def remote(self) -> str:
        """The key of its origin. A clone of a checkout on this disk has that checkout's."""
        return self._original.remote if self._original else self._origin

    @property
    def address(self) -> str:
        """What its clones have in common, and no other repository on any machine: its origin, or else its folder."""
        if self._original:
            return self._original.address
        place = self._origin or str(self.main)
        if os.path.isabs(place):
            return f"{os.uname().nodename}:{place}"
        user = _IN_A_HOME.match(self._origin_url)
        return user[0] + place if user else place

    @cached_property
    def marks(self) -> Marks:
        """Finding the first commits takes a walk through the history."""
        roots = self._ask("rev-list", "--max-parents=0", "--first-parent", "--branches", "--ignore-missing", "HEAD")
        own = Marks(frozenset(filter(None, [self.remote])), frozenset(roots), frozenset([str(self.main)]))
        return own.joined(self._original.marks) if self._original else own

    @cached_property
    def _origin_url(self) -> str:
        urls = dict(line.partition(" ")[::2] for line in self._ask("config", "--get-regexp", r"^remote\..*\.url$"))
        return urls.get("remote.origin.url") or next(iter(urls.values()), "")

    @cached_property
    def _origin(self) -> str:
        return remote_key(self._origin_url, self.main) if self._origin_url else ""

    @cached_property
    def _original(self) -> "Repository | None":
        """The checkout that it was cloned from."""
        if not os.path.isabs(self._origin) or self._depth >= _MAX_CLONE_DEPTH:
            return None
        original = Repository(self._origin, self._depth + 1)
        return original if original.is_git and not original.is_bare and original.top == original.folder else None

    def _ask(self, *arguments: str) -> list[str]:
        return Git(self.top).answer(*arguments) if self.is_git else []


def _printable(name: str) -> str:
    return "".join(filter(str.isprintable, name))[:_MAX_NAME_CHARS].strip()
