"""Which paths are no part of the vault: dot names, other tools' folders, `exclude` globs, and .gitignore files.

The matcher is our own. pathspec turns a pattern into a regular expression that can backtrack for minutes, and
these patterns arrive by `git pull`.
"""

import os
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path

from vaultmem.base.errors import UnreadableNote
from vaultmem.base.git import Git, ignored_by_git
from vaultmem.base.names import nfc
from vaultmem.notes.text import Source

Matcher = Callable[[str], bool | None]
"""True where the patterns match a path, False where a `!` pattern does, else None."""


_OTHER_TOOLS = re.compile(
    r"(?:^|/)(?:node_modules|bower_components|site-packages|logseq/(?:bak|version-files)|@eaDir|#recycle|__MACOSX)/\Z"
)
_ANY_FOLDERS = "**"
_ANY_NAME = "\0"
"""Only a wildcard matches it."""
_CLASSES = {"alpha": "a-zA-Z", "digit": "0-9", "alnum": "a-zA-Z0-9", "lower": "a-z", "upper": "A-Z", "space": " \t"}
_NOT_FNMATCH = re.compile(rf"\\(.)|\[:({'|'.join(_CLASSES)}):\]|\[\^")


class _Rule:
    """One line of a .gitignore file. It matches a path itself, and not what lies in a folder that it names."""

    def __init__(self, line: str) -> None:
        self.ignores = not line.startswith("!")
        pattern = line.removeprefix("!").rstrip(" ")
        pattern += " " if pattern.endswith("\\") and line.endswith(" ") else ""
        self.only_folders = pattern.endswith("/")
        pattern = _NOT_FNMATCH.sub(_for_fnmatch, pattern.removesuffix("/"))
        self._parts = pattern.removeprefix("/").split("/") if "/" in pattern else [_ANY_FOLDERS, pattern]
        if self._parts[-1] == _ANY_FOLDERS:
            self._parts.append("*")

    def matches(self, names: list[str], is_folder: bool) -> bool:
        if (self.only_folders and not is_folder) or not fnmatchcase(names[-1], self._parts[-1]):
            return False
        reached = [0]
        for part in self._parts:
            if part == _ANY_FOLDERS:
                reached = list(range(reached[0], len(names))) if reached else []
            else:
                reached = [at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], part)]
        return len(names) in reached


def _for_fnmatch(found: re.Match[str]) -> str:
    if escaped := found[1]:
        return f"[{escaped}]" if escaped in "*?[" else escaped
    return _CLASSES[found[2]] if found[2] else "[!"


class _Rules:
    """A Matcher, in which the last line that matches decides."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._rules = [_Rule(nfc(line)) for line in patterns if line.strip() and not line.startswith("#")][::-1]
        self.only_folders = all(rule.only_folders for rule in self._rules)

    def __call__(self, path: str) -> bool | None:
        names, is_folder = nfc(path).removesuffix("/").split("/"), path.endswith("/")
        return next((rule.ignores for rule in self._rules if rule.matches(names, is_folder)), None)


def globs(patterns: Iterable[str]) -> Matcher:
    """Patterns as in a .gitignore file. A folder's path ends in `/`, and to name it is to name all that it holds."""
    if not (lines := tuple(patterns)):
        return lambda path: None
    of_path = _Rules(lines)
    return lambda path: any(of_path(path[: slash.end()]) for slash in re.finditer("/", path[:-1])) or of_path(path)


def git_exclude_files(root: Path) -> list[Path]:
    """Where git's ignore rules of this machine lie: the user's, then the clone's."""
    if not (root / ".git").exists():
        return []
    git = Git(root)
    default = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/ignore")
    users = git.answer("config", "--path", "--default", default, "--get", "core.excludesFile")
    return [root / place for place in (*users, *git.answer("rev-parse", "--git-path", "info/exclude"))]


def git_excludes(root: Path, contents: Iterable[bytes | None]) -> Matcher | None:
    """The rules in those files. They do not hold for what git tracks, so git is asked about each path they name."""
    try:
        names = _parsed(b"\n".join(filter(None, contents)))
    except UnreadableNote:
        return None
    is_ignored = lru_cache(maxsize=10_000)(lambda path: _ANY_NAME in path or bool(ignored_by_git(root, [path])))
    return (lambda path: names(path) and is_ignored(path)) if names else None


class Ignore:
    """The rules in force inside one folder."""

    def __init__(
        self, exclude: Matcher | None, personal: tuple[str, ...] = (), gitignores: tuple[tuple[int, Matcher], ...] = ()
    ) -> None:
        """`personal` folders, each with its slash, stay in the vault if a .gitignore names one as a whole."""
        self._exclude = exclude
        self._personal = personal
        self._gitignores = gitignores

    def inside(self, root: Path, folder: str) -> "Ignore":
        """With the .gitignore of this folder, which is "" or ends in `/`."""
        file = os.path.join(root, folder, ".gitignore")  # pathlib would cost more than the look itself.
        try:
            matcher = _parsed(Path(file).read_bytes()) if os.path.isfile(file) and not os.path.islink(file) else None
        except (OSError, UnreadableNote):
            matcher = None
        return Ignore(self._exclude, self._personal, ((len(folder), matcher), *self._gitignores)) if matcher else self

    def reason(self, path: str, name: str) -> str | None:
        if name.startswith("."):
            return "its name starts with a dot"
        if path[-1] == "/" and _OTHER_TOOLS.search(path):
            return "it lies among another tool's packages or backups"
        if self._exclude and self._exclude(path):
            return "`exclude` in vaultmem.toml names it"
        if not path.startswith(self._out_of_git) and _is_named(path, self._gitignores):
            return "a .gitignore names it, or one of git's own lists to exclude"
        return None

    def kept_files(self, folder: str, names: list[str]) -> list[str]:
        """Those of this folder's files that are not ignored. Most vaults' rules name only folders."""
        matchers = (matcher for _, matcher in self._gitignores)
        if self._exclude or not all(isinstance(each, _Rules) and each.only_folders for each in matchers):
            return [name for name in names if not self.reason(folder + name, name)]
        return [name for name in names if name[0] != "."]

    def is_out_of_git(self, path: str) -> bool:
        """Whether a path lies in a personal folder that git ignores, by its name or by a pattern for all in it."""
        return path.startswith(self._out_of_git)

    @cached_property
    def _out_of_git(self) -> tuple[str, ...]:
        found = []
        for folder in self._personal:
            from_above = [(skip, matcher) for skip, matcher in self._gitignores if skip <= len(folder)]
            if _is_named(folder, from_above) or _is_named(f"{folder}{_ANY_NAME}/", from_above):
                found.append(folder)
        return tuple(found)


@lru_cache(maxsize=32)
def _parsed(gitignore: bytes) -> _Rules | None:
    """Every write looks at the root's .gitignore several times."""
    # Dot names are left out anyway, and most vaults ignore nothing else.
    lines = [line for line in Source.of(gitignore).text.split("\n") if line[:1] != "#" and line.lstrip("/")[:1] != "."]
    return _Rules(lines) if any(lines) else None


def _is_named(path: str, gitignores: Iterable[tuple[int, Matcher]]) -> bool:
    """Each matcher comes with the length of its folder's path, and the nearest is first."""
    for skip, matcher in gitignores:
        if skip < len(path) and (named := matcher(path[skip:])) is not None:
            return named
    return False
