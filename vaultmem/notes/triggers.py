"""A note's triggers: the files and the commands at which an agent is given it."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from vaultmem.base.git import Git
from vaultmem.base.wording import one_line
from vaultmem.notes.ignore import globs
from vaultmem.notes.note import Note

PATH_PROPERTIES = ("paths", "files", "globs", "applyto")
"""Ours, and those of decision records, of Cursor's rules and of Copilot's."""
COMMAND_PROPERTIES = ("commands",)
MOST_PATTERNS, PATTERN_CHARS = 100, 300
"""Of each sort, for one note."""

_LISTED = re.compile(r"(?:\{[^{}]*\}|[^,;\n])+")  # A comma within braces parts no patterns.
_BRACES = re.compile(r"\{([^{}]*)\}")
_LINK = re.compile(r"!?\[\[|\[.*\]\(|\w+://")
_AS_A_PERMISSION = re.compile(r"Bash\((.*?)(?::\*)?\)")
_WILDCARD = re.compile(r"\[[^\]]*\]|[*?]")


def paths_of(note: Note) -> list[str]:
    """Its patterns of files, as in a .gitignore file. A list of links, as to attachments, holds none."""
    texts = (text for text in _written(note, PATH_PROPERTIES) if not _LINK.match(text))
    listed = (part.strip("\"' ") for text in texts for part in _LISTED.findall(text))
    patterns = (each for part in listed if part for each in _without_braces(_with_slashes(part)))
    return list(dict.fromkeys(patterns))[:MOST_PATTERNS]


def commands_of(note: Note) -> list[str]:
    """Its patterns of commands. One may be spelt as in Claude Code's permissions, or copied with its prompt."""
    texts = (one_line(text).strip("`").removeprefix("$ ") for text in _written(note, COMMAND_PROPERTIES))
    patterns = (found[1] if (found := _AS_A_PERMISSION.fullmatch(text)) else text for text in texts)
    return list(dict.fromkeys(filter(None, patterns)))[:MOST_PATTERNS]


def _written(note: Note, names: Sequence[str]) -> list[str]:
    """Rule files leave `*.ts` without quotes, which is no YAML. So the lines of broken frontmatter count too."""
    if not note.broken:
        return note.values(*names)
    frontmatter = note.text[: note.body_start]
    lines = re.findall(rf"(?im)^(?:{'|'.join(names)}):(.*(?:\n[ \t]*- .*)*)", frontmatter)
    items = (item.strip() for line in lines for item in re.split(r"\n[ \t]*- ", line))
    return [item.removeprefix("[").removesuffix("]").strip("\"'") for item in items if item]


def _with_slashes(pattern: str) -> str:
    pattern = re.sub(r"\\(?![\[\]])", "/", pattern[:PATTERN_CHARS])
    return f"/{pattern[2:]}" if pattern.startswith("./") else pattern


def _without_braces(pattern: str) -> list[str]:
    """`*.{ts,tsx}` is two patterns."""
    patterns = [pattern]
    while len(patterns) <= MOST_PATTERNS and any(map(_BRACES.search, patterns)):
        patterns = [each for text in patterns for each in _first_choice_made(text)]
    return patterns


def _first_choice_made(pattern: str) -> list[str]:
    if not (found := _BRACES.search(pattern)):
        return [pattern]
    return [pattern[: found.start()] + choice.strip() + pattern[found.end() :] for choice in found[1].split(",")]


def matching_path(patterns: Sequence[str], file: str) -> str | None:
    """The first pattern that names a file, unless a later `!` pattern takes it back.

    `file` counts from the repository's top. One that lies outside is absolute, and only a whole path names it.
    """
    if os.path.isabs(file):
        patterns = [os.path.expanduser(pattern) for pattern in patterns if pattern.lstrip("!").startswith(("/", "~/"))]
    file = file.removeprefix("/")
    if any(_names(pattern[1:], file) for pattern in patterns if pattern.startswith("!")):
        return None
    return next((pattern for pattern in patterns if not pattern.startswith("!") and _names(pattern, file)), None)


def _names(pattern: str, file: str) -> bool:
    """Brackets may be part of a name, as in `app/[id]/page.tsx`."""
    literal = re.sub(r"(?<!\\)\[", r"\\[", pattern)
    return bool(globs({literal} if re.search(r"(?:^|/)\[\w+\](?:/|$)", pattern) else {pattern, literal})(file))


def fragments_of(pattern: str, separator: str) -> list[str]:
    """Texts that all that the pattern matches must hold."""
    return [part for part in _WILDCARD.sub(separator, pattern.replace("\\", "")).split(separator) if part.strip("~")]


class Checkout:
    """The files of a repository on this machine, to tell whether a lesson's `paths` still mean any."""

    def __init__(self, top: Path) -> None:
        self._top = top

    def lacks(self, patterns: Iterable[str]) -> bool:
        """False without a pattern, or if git cannot tell."""
        wanted = [pattern for pattern in patterns if not pattern.startswith("!")]
        return bool(wanted and self._files) and not any(map(self._has, wanted))

    def _has(self, pattern: str) -> bool:
        if pattern.startswith("~/") or (pattern.startswith("/") and not (self._top / pattern.split("/")[1]).exists()):
            return True  # It may mean a file outside the repository, or on another machine.
        longest = max(fragments_of(pattern, "/"), key=len, default="")
        if any(_names(pattern, file) for file in self._files if longest in file):
            return True
        return any(pattern.lstrip("/").startswith(folder) for folder in self._files if folder.endswith("/"))

    @cached_property
    def _files(self) -> list[str]:
        """With those that git ignores. A folder that it tracks nothing of is one item."""
        listed = Git(self._top).attempt("ls-files", "-z", "--cached", "--others", "--directory")
        return [] if listed.status else os.fsdecode(listed.output).split("\0")[:-1]
