"""The working files as a tree to commit. A file that must stay behind counts as unchanged."""

import os
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from vaultmem.base.names import caseless
from vaultmem.base.results import Skipped
from vaultmem.sync.clone import Clone
from vaultmem.sync.objects import SUBMODULE, Files, assign, differing, folders_above, path_list
from vaultmem.sync.rules import Rules
from vaultmem.sync.screening import Screen, per_machine_part, placeholder_of, stands_for
from vaultmem.sync.worktree import TreeUpdate, holds

PER_MACHINE = (
    "it is one machine's own state, or installed packages. Name it in .gitignore. "
    "If git tracks it, also run `git rm -r --cached` on it."
)
_NESTED = (
    "it is a git repository of its own, whose files git does not carry. Move its .git folder away, "
    "make it a submodule, or name it in .gitignore."
)
_IN_THE_CLOUD = (
    "a cloud drive has put a placeholder in its place. What the team has of it stays. "
    "Download it, and set the vault's folder to stay downloaded."
)
_BAD_NAME = "git does not accept its name. Rename it."


class Snapshot:
    """The vault as it is on disk, taken when it is constructed.

    `files` is the tree, and `index` a private index that holds it. Outside the vault both are as the user staged them.
    `incoming` are paths that a pull changes. They are read whatever they hold, so that they can be merged.
    """

    def __init__(
        self, clone: Clone, rules: Rules, screen: Screen, committed: Files, incoming: Collection[str] = ()
    ) -> None:
        self._clone, self._rules, self._screen = clone, rules, screen
        self._committed, self._incoming = committed, incoming
        self._top = clone.checkout.top
        self._reasons: dict[str, str] = {}
        self._evicted: set[str] = set()
        self.index = clone.copy_index()
        self._staged = clone.objects.staged(self.index)
        self.files = dict(self._staged)
        self._hidden = self._hidden_by_case()
        self.warnings = [
            f"{rules.local(path)} differs only by case from another name, and this disk cannot hold both. "
            "The team keeps both. Rename one on a machine that shows both."
            for path in sorted(self._hidden)
        ]
        self._drop_stray_gitlinks()
        self._add(self._files_to_add())

    @property
    def left_behind(self) -> tuple[Skipped, ...]:
        return tuple(Skipped(self._rules.local(path), reason) for path, reason in sorted(self._reasons.items()))

    def update_to(self, target: Files) -> TreeUpdate:
        """The update that brings the working files from this tree to another, as far as the disk can show that."""
        old, new = dict(self.files), dict(target)
        for path in differing(old, new):
            if path in self._evicted:
                del old[path]  # Written anew, or the cloud's older text would later undo the change.
            elif self._is_state_of_this_machine(path):
                assign(new, path, old.get(path))
        if self._clone.ignores_case:
            for path in self._hidden:
                old.pop(path, None)
            for path in _displaced(sorted(_case_collisions(new), key=lambda path: path not in old)):
                del new[path]
        return TreeUpdate(self._clone, old, new)

    def stage_unseen(self, target: Files) -> None:
        """Take another tree's version of each file that stays behind. The disk does not show those."""
        if paths := [path for path in differing(self.files, target) if path in self._reasons]:
            for path in paths:
                assign(self.files, path, target.get(path))
            self._clone.objects.update_index(self.index, self.files, paths)

    def _is_state_of_this_machine(self, path: str) -> bool:
        is_state = self._rules.inside(path) and per_machine_part(self._rules.local(path))
        return bool(is_state) and not holds(self._clone, path, self.files.get(path))

    def _hidden_by_case(self) -> set[str]:
        """The tracked paths whose place on this disk holds another file, or nothing."""
        if not self._clone.ignores_case:
            return set()
        paths = _case_collisions(filter(self._rules.inside, self._staged))
        is_unchanged = {path: holds(self._clone, path, self._staged[path]) for path in paths}
        is_listed = {path: _is_listed(self._top / path) for path in paths}
        on_disk = [path for path in paths if is_unchanged[path] or is_listed[path]]
        on_disk.sort(key=lambda path: (not is_unchanged[path], not is_listed[path]))
        return (set(paths) - set(on_disk)) | _displaced(on_disk)

    def _drop_stray_gitlinks(self) -> None:
        """Look at each folder that is tracked as a gitlink, though .gitmodules does not name it.

        Other clones get it empty. Once its .git is gone the link must go too, or git never sees its files.
        """
        links = [path for path, blob in self._staged.items() if blob.mode == SUBMODULE and self._rules.inside(path)]
        if not links:
            return
        listing = self._clone.git.attempt("config", "--file", ".gitmodules", "-z", "--get-regexp", r"\.path$").output
        submodules = {item.partition("\n")[2] for item in os.fsdecode(listing).split("\0")}
        for path in set(links) - submodules:
            folder = self._top / path
            if os.path.lexists(folder / ".git"):
                self._reasons[f"{path}/"] = _NESTED
            elif folder.is_dir() and any(folder.iterdir()):
                del self.files[path]
                self._clone.objects.update_index(self.index, self.files, [path])

    def _files_to_add(self) -> list[str]:
        """Stage deletions, set aside what is known by its name, and return the other changed files."""
        to_add = []
        for path, is_missing in self._clone.changed_paths(self.index).items():
            local_path = self._rules.local(path)
            if path in self._hidden or f"{path}/" in self._reasons:
                continue
            if is_missing:
                if path in self._staged and placeholder_of(self._top, path):
                    self._evicted.add(path)
                    self._reasons[path] = _IN_THE_CLOUD
                else:
                    self.files.pop(path, None)
            elif part := per_machine_part(local_path):
                self._leave_behind(path, PER_MACHINE, name=self._rules.prefix + part)
            elif path.endswith("/"):
                self._reasons[path] = _NESTED
            elif real := stands_for(path):
                self._leave_behind(path, _IN_THE_CLOUD, name=real)
            else:
                to_add.append(path)
        return to_add

    def _leave_behind(self, path: str, reason: str, name: str = "") -> None:
        """Keep the committed version of a file, also if the user has staged another."""
        self._reasons[name or path] = reason
        if path in self.files:
            assign(self.files, path, self._committed.get(path))

    def _add(self, paths: list[str]) -> None:
        """Stage those of these files that pass the screen."""
        objects = self._clone.objects
        to_screen = [path for path in paths if path not in self._incoming]
        stamps = {path: _stamp(self._top / path) for path in to_screen}
        self._apply_screen(to_screen)
        if changed := differing(self._staged, self.files):
            objects.update_index(self.index, self.files, changed)
        if not (passed := [path for path in paths if path not in self._reasons]):
            return
        if self._clone.ignores_case:
            new = [path for path in passed if path not in self.files]
            passed = [path for path in passed if path in self.files] + _with_tracked_case(new, self.files)
        options = ("--add", "--remove", "--replace", "-z", "--stdin")
        self._clone.git("update-index", *options, stdin=path_list(passed), index=self.index)
        self.files = objects.staged(self.index)
        for path in passed:
            if path not in self.files and stamps.get(path) and stamps[path] == _stamp(self._top / path):
                self._reasons[path] = _BAD_NAME
        # git may have read other bytes than the screen did.
        rewritten = [path for path in passed if path in stamps and stamps[path] != _stamp(self._top / path)]
        if refused := self._apply_screen(rewritten):
            objects.update_index(self.index, self.files, refused)

    def _apply_screen(self, paths: list[str]) -> list[str]:
        objections = self._screen.objections(paths, self._committed)
        for path, reason in objections.items():
            self._leave_behind(path, reason)
        return list(objections)


def _is_listed(file: Path) -> bool:
    """Whether a file lies in its folder under exactly this name."""
    with suppress(OSError):
        return file.name in os.listdir(file.parent) and not file.is_dir()
    return False


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = file.lstat()
        return status.st_mtime_ns, status.st_size
    return None


def _case_collisions(paths: Iterable[str]) -> list[str]:
    """The paths that a case-insensitive disk cannot tell from another file or folder, sorted."""
    keys = {path: caseless(path) for path in paths}
    files = Counter(keys.values())
    folders = {folder for key in files for folder in folders_above(key)}
    shared = {key for key, count in files.items() if count > 1 or key in folders}
    if not shared:
        return []
    return sorted(path for path, key in keys.items() if not shared.isdisjoint((key, *folders_above(key))))


def _displaced(paths: Iterable[str]) -> set[str]:
    """The paths that find their place taken, when they are put on a case-insensitive disk in this order."""
    files: set[str] = set()
    folders: set[str] = set()
    left_over = set()
    for path in paths:
        key = caseless(path)
        if key in files or key in folders or not files.isdisjoint(folders_above(key)):
            left_over.add(path)
        else:
            files.add(key)
            folders.update(folders_above(key))
    return left_over


def _with_tracked_case(paths: list[str], tracked: Iterable[str]) -> list[str]:
    """New paths with their folders spelled as git knows them, as `git add` would store them."""
    known = {caseless(folder): folder for path in tracked for folder in folders_above(path)}
    result = []
    for path in paths:
        folder = next((folder for folder in reversed(folders_above(path)) if caseless(folder) in known), "")
        result.append(known[caseless(folder)] + path[len(folder) :] if folder else path)
    return result
