"""Which paths are no part of the vault: dot names, `exclude` globs, and what its .gitignore files name."""

from collections.abc import Callable, Iterable
from pathlib import Path

from vaultmem.base.errors import UnreadableNote
from vaultmem.base.names import nfc
from vaultmem.notes.source import decode

Verdict = Callable[[str], bool | None]
"""True where the patterns name a path, False where they take it back with `!`, else None."""


def globs(patterns: Iterable[str]) -> Verdict:
    """Patterns as in a .gitignore file. A folder's path ends in `/`."""
    lines = tuple(nfc(line) for line in patterns if line.strip() and not line.startswith("#"))
    if not lines:
        return lambda path: None
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    rules = []
    for line in reversed(lines):
        try:
            pattern = GitIgnoreSpecPattern(line)
        except ValueError:
            continue  # git passes over a malformed pattern too.
        if pattern.regex:
            rules.append((pattern.regex.search, pattern.include))

    def verdict(path: str) -> bool | None:
        path = nfc(path)
        for matches, named in rules:
            # A `!folder/` takes back the folder, not each file in it.
            if (found := matches(path)) and (named or not found.lastgroup or found.end() == len(path)):
                return named
        return None

    return verdict


class Ignore:
    """The rules in force inside one folder."""

    def __init__(self, exclude: Verdict, gitignores: tuple[tuple[int, Verdict], ...] = ()) -> None:
        self._exclude = exclude
        self._gitignores = gitignores

    def inside(self, root: Path, folder: str) -> "Ignore":
        """With the .gitignore of this folder, which is "" or ends in `/`."""
        file = root / folder / ".gitignore"
        try:
            lines = decode(file.read_bytes()).text.split("\n") if file.is_file() and not file.is_symlink() else []
        except (OSError, UnreadableNote):
            lines = []
        # Dot names are left out anyway, and most vaults ignore nothing else: no need to load a matcher.
        lines = [line for line in lines if not line.lstrip("/").startswith(".")]
        return Ignore(self._exclude, ((len(folder), globs(lines)), *self._gitignores)) if any(lines) else self

    def reason(self, path: str, name: str) -> str | None:
        if name.startswith("."):
            return "its name starts with a dot"
        if self._exclude(path):
            return "`exclude` in vaultmem.toml names it"
        for skip, verdict in self._gitignores:
            if (named := verdict(path[skip:])) is not None:
                return "a .gitignore names it" if named else None
        return None
