"""The vault's files. Symbolic links are never followed: one could leave the vault, or its scope."""

import copy
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from vaultmem.base import limits
from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.files import change_stamp, is_older
from vaultmem.base.layout import MERGED, Layout, below
from vaultmem.base.names import checked_id, file_name, opaque_name
from vaultmem.base.scopes import EVERY_SCOPE, Scopes, person_scope
from vaultmem.base.settings.schema import VaultSettings
from vaultmem.notes.ignore import Ignore, Matcher, globs

Value = TypeVar("Value")
_MERGED_INTO = re.compile(rb'"into":"([a-z0-9_-]+)"')


def is_note(path: str) -> bool:
    return path[-3:].lower() == ".md"


def is_document(path: str) -> bool:
    """Whether it is a file that is searched and read by a text derived from it. `~$` marks Word's lock files."""
    return path.lower().endswith((".pdf", ".docx", ".canvas")) and not path.rpartition("/")[2].startswith("~$")


def has_text(path: str) -> bool:
    return is_note(path) or is_document(path)


class _Listed(NamedTuple):
    time: int
    folders: list[str]
    stamps: dict[str, str]

    def is_current(self) -> bool:
        """Whether no file has since come, gone or been replaced. Each write of ours replaces its file."""
        try:
            return all(is_older(os.lstat(folder), self.time) for folder in self.folders)
        except OSError:
            return False


_listed: ContextVar[dict[object, _Listed]] = ContextVar("listed")


@contextmanager
def listing_once() -> Iterator[None]:
    """Within it, `stamps` does not list a folder again if it can tell that no write has touched it.

    A file that an editor changes in place goes unseen until the end, so it is for one short operation.
    """
    token = _listed.set({})
    try:
        yield
    finally:
        _listed.reset(token)


class Tree:
    """Lists and reads the files of one vault."""

    def __init__(self, root: Path, layout: Layout, exclude: Iterable[str], git_excludes: Matcher | None = None) -> None:
        self.root = root
        self.layout = layout
        self.scopes = EVERY_SCOPE
        self.unlisted: str | None = None
        exclude = tuple(exclude)
        self._excludes_some = bool(exclude or git_excludes)
        personal = tuple(f"{folder}/" for folder in layout.personal_folders)
        self._exclude = Ignore(
            globs(exclude) if exclude else None, personal, ((0, git_excludes),) if git_excludes else ()
        )

    def within(self, scopes: Scopes) -> "Tree":
        """The same tree, which lists and reads nothing outside these scopes."""
        confined = copy.copy(self)
        confined.scopes = scopes
        return confined

    def without_operators(self) -> "Tree":
        """The same tree, which does not list their folders. In time those hold most of the files."""
        rest = copy.copy(self)
        rest.unlisted = f"{self.layout.folders.operators}/" if self.layout.initialised else None
        return rest

    @property
    def is_whole(self) -> bool:
        """Whether no scope, `exclude` or list of git's own keeps a file from it."""
        return not (self._excludes_some or self.scopes.names or self.unlisted)

    def holds(self, path: str) -> bool:
        if self.scopes.persons and below(path, self.layout.folders.handoffs):
            return False
        return not self.scopes.names or self.scopes.allows(self.layout.scope_of(path))

    def own_folder_of(self, person: str) -> str:
        """A new person's folder has an opaque name. One that is named after their id, as by hand, is used as it is."""
        opaque, named = self.possible_folders_of(person)
        return named if not (self.root / opaque).is_dir() and (self.root / named).is_dir() else opaque

    def possible_folders_of(self, person: str) -> tuple[str, str]:
        people = self.layout.folders.people
        return f"{people}/{opaque_name(person)}", f"{people}/{file_name(person)}"

    def person_folder(self, person: str) -> str:
        """Where a person's entries lie: their own folder, or that of the id which they were merged into."""
        folder, passed = self.own_folder_of(person), set()
        while folder not in passed and (self.root / folder / MERGED).is_file():
            passed.add(folder)
            if merges := _MERGED_INTO.findall((self.root / folder / MERGED).read_bytes()):
                folder = f"{self.layout.folders.people}/{merges[-1].decode()}"
        return folder

    def allows_person(self, person: str) -> bool:
        return self.scopes.allows(person_scope(self.person_folder(person)))

    def check_person(self, person: str) -> None:
        """Raise unless this is an id within the scopes."""
        self.scopes.only(person_scope(self.person_folder(checked_id(person, "person"))))

    def held(self, by_path: Mapping[str, Value]) -> dict[str, Value]:
        """The items whose paths it holds. Each folder is judged once."""
        holds_files_of = cache(self._holds_files_of)
        return {path: value for path, value in by_path.items() if holds_files_of(path[: path.rfind("/") + 1])}

    def _holds_files_of(self, folder: str) -> bool:
        """A file's scope follows from its folder, which is "" or ends in `/`."""
        return self.holds(f"{folder}any")

    def stamps(self, under: Iterable[str] | None = None, *, notes_only: bool = True) -> dict[str, str]:
        """A stamp that changes with the file, for each note and document in these folders or files.

        Links and closed folders are listed too, so that `read` can say why they are skipped.
        """
        stamps: dict[str, str] = {}
        for top in self.layout.folders_of(self.scopes) if under is None else under:
            stamps |= self._stamps_under(top, notes_only)
        return stamps

    def _stamps_under(self, top: str, notes_only: bool) -> dict[str, str]:
        listed, key = _listed.get({}), (self.root, self.scopes, self.unlisted, top, notes_only)
        if (earlier := listed.get(key)) and earlier.is_current():
            return earlier.stamps
        listing = listed[key] = _Listed(time.time_ns(), [os.path.dirname(os.path.join(self.root, top))], {})
        for folder, names in self._walk([top], notes_only=notes_only):
            listing.folders.append(place := os.path.join(self.root, folder))
            listing.stamps.update(_stamps_in(place, folder, names, listing.time))
        return listing.stamps

    def notes(self, under: Iterable[str] | None = None) -> list[str]:
        return list(filter(is_note, self._paths(under, notes_only=True)))

    def notes_and_documents(self) -> list[str]:
        return list(filter(has_text, self._paths(None, notes_only=True)))

    def files(self, under: Iterable[str] | None = None) -> list[str]:
        """Notes and attachments: all that a link can point to."""
        return self._paths(under, notes_only=False)

    def ignored(self, path: str, *, is_folder: bool = False) -> str | None:
        """Why a path, which need not exist, is no part of the vault."""
        return self._descend(path, is_folder)[1]

    def folder_out_of_git(self, path: str) -> str | None:
        """The personal folder that a path is or lies in, if a .gitignore keeps that folder on this machine."""
        for folder in self.layout.personal_folders:
            if f"{path}/".startswith(f"{folder}/"):
                ignore, _ = self._descend(f"{folder}/any", is_folder=True)
                return folder if ignore.is_out_of_git(f"{folder}/") else None
        return None

    def read(self, path: str) -> bytes:
        """Raises NotFound or UnreadableNote."""
        file = os.path.join(self.root, path)
        try:
            path.encode()
            if not self.holds(path):
                raise FileNotFoundError(path)
            status = os.lstat(file)
            if stat.S_ISLNK(status.st_mode):
                raise UnreadableNote(
                    "it is a symbolic link, which is never followed.", "Move the target into the vault."
                )
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableNote("it cannot be opened as a file or a folder.", "Check its type and permissions.")
            if status.st_size > limits.NOTE_BYTES:
                raise UnreadableNote(f"it is larger than {limits.NOTE_BYTES // 1000000} MB.", "Split or exclude it.")
            with open(file, "rb") as opened:
                return opened.read()
        except (FileNotFoundError, NotADirectoryError):
            raise NotFound(f"there is no note {path}.", "Look for it with `vaultmem search`.") from None
        except UnicodeEncodeError:
            raise UnreadableNote("its name is not valid Unicode.", "Rename it.") from None
        except OSError as error:
            raise UnreadableNote(f"it cannot be read: {error.strerror}.", "Check its permissions.") from error

    def _descend(self, path: str, is_folder: bool) -> tuple[Ignore, str | None]:
        """The rules in force beside a path, and why it is ignored if it is."""
        ignore, folder = self._exclude, ""
        names = path.split("/") if path else []
        for depth, name in enumerate(names, 1):
            if folder and os.path.islink(os.path.join(self.root, folder[:-1])):
                return ignore, "it lies behind a symbolic link"
            ignore = ignore.inside(self.root, folder)
            folder += name + ("/" if is_folder or depth < len(names) else "")
            if reason := ignore.reason(folder, name):
                return ignore, reason
        return ignore, None

    def _paths(self, under: Iterable[str] | None, *, notes_only: bool) -> list[str]:
        return sorted({folder + name for folder, names in self._walk(under, notes_only=notes_only) for name in names})

    def _walk(self, under: Iterable[str] | None, *, notes_only: bool) -> Iterator[tuple[str, list[str]]]:
        """Each folder, which is "" or ends in `/`, with the paths of its files from there."""
        for path in self.layout.folders_of(self.scopes) if under is None else under:
            file = os.path.join(self.root, path)
            is_link = bool(path) and os.path.islink(file)
            is_folder = os.path.isdir(file) and not is_link
            ignore, reason = self._descend(path, is_folder)
            if reason:
                continue
            if is_folder:
                yield from self._walk_folder(f"{path}/" if path else "", ignore, notes_only=notes_only)
            elif (is_link or has_text(path) or not notes_only) and self.holds(path) and os.path.lexists(file):
                yield "", [path]

    def _walk_folder(self, top: str, ignore: Ignore, *, notes_only: bool) -> Iterator[tuple[str, list[str]]]:
        root = os.path.join(self.root, "")
        folders = [(top, ignore)]
        while folders:
            folder, ignore = folders.pop()
            try:
                with os.scandir(root + folder) as listing:
                    entries = list(listing)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                yield "", [folder[:-1]]
                continue
            names, inner = [], []
            for entry in entries:
                name = entry.name
                if entry.is_dir(follow_symlinks=False):
                    inner.append(name)
                elif name == ".gitignore":
                    ignore = ignore.inside(self.root, folder)
                elif (
                    not notes_only or name[-3:] == ".md" or has_text(name) or entry.is_dir()
                ):  # A link to a folder too.
                    names.append(name)
            for name in inner if folder != self.unlisted else ():
                if self.holds(path := f"{folder}{name}/") and not ignore.reason(path, name):
                    folders.append((path, ignore))
            yield folder, ignore.kept_files(folder, names) if self._holds_files_of(folder) else []


def _stamps_in(place: str, folder: str, names: list[str], now_ns: int) -> dict[str, str]:
    """From the open folder, so that the system need not follow each file's whole path."""
    stamps = {}
    try:
        handle = os.open(place, os.O_RDONLY | os.O_DIRECTORY)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return {}
    try:
        for name in names:
            try:
                stamps[folder + name] = change_stamp(os.lstat(name, dir_fd=handle), now_ns)
            except OSError:
                continue
    finally:
        os.close(handle)
    return stamps


def unmatched_patterns(tree: Tree, settings: VaultSettings) -> list[str]:
    """A warning for each pattern of `exclude` and `no_recall` that names no file. A typo would else go unseen."""
    patterns = [("exclude", p) for p in settings.exclude] + [("no_recall", p) for p in settings.no_recall]
    if not patterns:
        return []
    files = Tree(tree.root, tree.layout, ()).files()
    return [
        f"{key}: `{pattern}` matches no file in the vault. Check its spelling and letter case."
        for key, pattern in patterns
        if not any(map(globs([pattern.removeprefix("!")]), files))
    ]
