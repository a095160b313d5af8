"""Where a write may go."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import astuple

from vaultmem.base.errors import InvalidInput, Refused
from vaultmem.base.git import ignored_by_git
from vaultmem.base.layout import below
from vaultmem.base.names import WINDOWS_DEVICES, caseless, file_name, nfc
from vaultmem.notes.tree import Tree, is_note

_FORBIDDEN = re.compile(r'[\\:*?"<>|#^\[\]\x00-\x1f\x7f\ud800-\udfff]|%%')
_MAX_NAME_BYTES = 230
"""Disks hold 255. The rest is room for the name of a conflict copy."""


def name_problem(name: str) -> str | None:
    """Why Obsidian or Windows cannot hold a file or a folder of this name."""
    if found := _FORBIDDEN.search(name):
        return f"it holds {found[0]!r}"
    if name != name.strip() or name.endswith("."):
        return "it starts or ends with a space, or ends with a dot"
    if name.partition(".")[0].strip().lower() in WINDOWS_DEVICES or re.fullmatch(r"(?i)git~\d", name):
        return "Windows reserves that name"
    return f"it is longer than {_MAX_NAME_BYTES} bytes" if len(name.encode()) > _MAX_NAME_BYTES else None


def note_path(given: str, root: Path) -> str:
    """A note's path from the vault's root, with `.md`. Raises InvalidInput or Refused."""
    if Path(given).is_absolute() and Path(given).is_relative_to(root):
        given = Path(given).relative_to(root).as_posix()
    path = given.removeprefix("./")
    if path.startswith("/") or ".." in path.split("/"):
        raise Refused(f"{given!r} could leave the vault.", "Give a path from the vault's root, without `..`.")
    if {"", "."}.intersection(path.split("/")) or "\0" in path:
        raise InvalidInput(f"{given!r} is no path of a note.", "Write it as folder/name.md.")
    if not is_note(path) and re.search(r"\.[A-Za-z]{1,5}\Z", path):
        raise InvalidInput(f"{given!r} is no Markdown note.", "End its name in .md.")
    return path if is_note(path) else f"{path}.md"


class Guard:
    """Checks each path before one operator writes to it."""

    def __init__(self, tree: Tree, operator: str) -> None:
        self._tree = tree
        self.operator = operator
        self._listings: dict[str, list[str]] = {}
        self._is_ignored_by_git: dict[str, bool] = {}

    def expect(self, paths: Iterable[str]) -> None:
        """Ask git about these paths in one call. For many new files, that saves most of the time."""
        unknown = [path for path in paths if path not in self._is_ignored_by_git]
        ignored = ignored_by_git(self._tree.root, unknown)
        self._is_ignored_by_git |= {path: path in ignored for path in unknown}

    def is_foreign(self, path: str) -> bool:
        """Whether it lies in another operator's folder."""
        layout = self._tree.layout
        if not layout.initialised:
            return False
        parts = below(path, layout.folders.operators)
        return len(parts) > 1 and parts[0] != file_name(self.operator)

    def check(self, path: str, *, renaming: str = "") -> str:
        """The path to write to: a new name is composed (NFC). Raises Refused."""
        tree = self._tree
        tree.scopes.only(scope := tree.layout.scope_of(path))
        if scope.startswith("site:"):
            tree.scopes.only(scope.replace("site", "staff", 1))  # Only staff change a site.
        if not tree.holds(path):
            raise Refused("a caller who is limited to a person cannot change hand-offs.", "Use a token for the staff.")
        if self.is_foreign(path):
            raise Refused(
                f"{path} belongs to another operator, and you are {self.operator}.",
                "Write in your own folder or the wiki.",
            )
        if reason := tree.ignored(path):
            raise Refused(f"{path} would not be synced or searched: {reason}.", "Choose another path.")
        known = ""  # The part of the path that exists, while `names` has the rest.
        names = path.split("/")
        while names:
            siblings = self._listings[known] = _listing(tree.root / known)
            if names[0] not in siblings:
                break
            known += names.pop(0) + ("/" if names else "")
            if (tree.root / known).is_symlink() or (tree.root / known / ".git").exists():
                raise Refused(f"{known} is a symbolic link or a repository of its own, so git would not carry {path}.")
            if (tree.root / known).is_dir() != bool(names):
                raise Refused(f"{known.rstrip('/')} is in the way of {path}.", "Choose another path.")
        if not names:
            return path
        first_new_name = names[0]
        suffix = "/" if len(names) > 1 else ""  # It is a folder.
        wanted = caseless(first_new_name)
        may_clash = wanted in caseless("/".join(siblings))  # One call, since a folder may hold thousands.
        for existing in [known + sibling for sibling in siblings if caseless(sibling) == wanted] if may_clash else ():
            if existing != renaming and tree.holds(existing + suffix):
                raise Refused(
                    f"{existing} exists, and other systems cannot tell it from {known}{first_new_name}.",
                    "Use that name.",
                )
        return self._check_new(known + nfc("/".join(names)), names)

    def siblings_of(self, path: str) -> list[str]:
        """The names in the folder of a path, as of its `check`."""
        return self._listings.get(path[: path.rfind("/") + 1], [])

    def _check_new(self, path: str, new_names: list[str]) -> str:
        """Refuse a new path that another system cannot hold, or that git ignores."""
        for name in new_names:
            if problem := name_problem(name):
                raise Refused(f"Obsidian or Windows cannot hold the name {name!r}: {problem}.", "Choose another.")
        layout = self._tree.layout
        standard_folders = list(astuple(layout.folders)) if layout.initialised else []
        for folder in standard_folders:
            if caseless(path).startswith(caseless(folder) + "/") and not path.startswith(folder + "/"):
                raise Refused(
                    f"this vault spells that folder {folder}/, and other systems cannot tell the two apart.", "Use it."
                )
        self.expect([path])
        if self._is_ignored_by_git[path] and not self._tree.folder_out_of_git(path):
            raise Refused(f"git ignores {path}, so it would never be synced.", "Choose another path.")
        return path


def _listing(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
