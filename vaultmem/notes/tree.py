"""The vault's files. Symbolic links are never followed: one could leave the vault, or its scope."""

import copy
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TypeVar

from vaultmem.base import limits
from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.files import change_stamp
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
        self._exclude = Ignore(globs(exclude), personal, ((0, git_excludes),) if git_excludes else ())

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
        now = time.time_ns()
        stamps = {}
        for path, file in self._walk(under, notes_only=notes_only):
            try:
                status = os.lstat(file)
            except OSError:
                continue
            stamps[path] = change_stamp(status, now)
        return stamps

    def notes(self, under: Iterable[str] | None = None) -> list[str]:
        return sorted({path for path, _ in self._walk(under, notes_only=True) if is_note(path)})

    def notes_and_documents(self) -> list[str]:
        return sorted({path for path, _ in self._walk(None, notes_only=True) if has_text(path)})

    def files(self, under: Iterable[str] | None = None) -> list[str]:
        """Notes and attachments: all that a link can point to."""
        return sorted({path for path, _ in self._walk(under, notes_only=False)})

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

    def _walk(self, under: Iterable[str] | None, *, notes_only: bool) -> Iterator[tuple[str, str]]:
        """Each file's path in the vault and on disk."""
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
                yield path, file

    def _walk_folder(self, top: str, ignore: Ignore, *, notes_only: bool) -> Iterator[tuple[str, str]]:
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
                yield folder[:-1], root + folder
                continue
            if any(entry.name == ".gitignore" for entry in entries):
                ignore = ignore.inside(self.root, folder)
            holds_files = self._holds_files_of(folder)
            for entry in entries:
                name = entry.name
                path = folder + name
                if entry.is_dir(follow_symlinks=False):
                    if folder != self.unlisted and self.holds(path + "/") and not ignore.reason(path + "/", name):
                        folders.append((path + "/", ignore))
                    continue
                is_wanted = not notes_only or has_text(name) or entry.is_dir()  # A link to a folder is named too.
                if is_wanted and holds_files and not ignore.reason(path, name):
                    yield path, entry.path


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
