"""What `init` needs from git: a repository without code, and the attributes that keep entries from being mixed up."""

import os
import re
import shlex
from pathlib import Path

from vaultmem.base.errors import Refused
from vaultmem.base.git import Git
from vaultmem.base.places import VAULT_FILE
from vaultmem.base.settings.schema import Folders
from vaultmem.base.wording import listed
from vaultmem.notes.tree import is_note
from vaultmem.sync.state import find_checkout

_MANIFESTS = frozenset(
    [
        "package.json",
        "pyproject.toml",
        "setup.py",
        "requirements.txt",
        "cargo.toml",
        "go.mod",
        "pom.xml",
        "build.gradle",
        "build.gradle.kts",
        "gemfile",
        "composer.json",
        "mix.exs",
        "cmakelists.txt",
        "package.swift",
        "pubspec.yaml",
        "dockerfile",
    ]
)
_CODE_SUFFIXES = frozenset(
    [
        ".c",
        ".cc",
        ".clj",
        ".cpp",
        ".cs",
        ".dart",
        ".erl",
        ".ex",
        ".go",
        ".h",
        ".hs",
        ".html",
        ".ipynb",
        ".java",
        ".js",
        ".jsx",
        ".kt",
        ".lua",
        ".m",
        ".mjs",
        ".php",
        ".pl",
        ".ps1",
        ".py",
        ".r",
        ".rb",
        ".rs",
        ".scala",
        ".sh",
        ".sql",
        ".svelte",
        ".swift",
        ".tf",
        ".ts",
        ".tsx",
        ".vue",
        ".zig",
    ]
)
_MAX_NOTES_PER_CODE_FILE = 10
"""With more notes than this for each file of code, it is a folder of notes that has a few scripts."""


def code_in(folder: Path) -> list[str]:
    """The source files in a folder of a repository, if they make it a program's. Obsidian's plugins do not count."""
    listing = Git(folder).attempt("ls-files", "-z", "--cached", "--others", "--exclude-standard").output
    paths = [path for path in os.fsdecode(listing).split("\0") if "/." not in f"/{path}"]
    manifests = [path for path in paths if path.lower() in _MANIFESTS]
    code = [path for path in paths if os.path.splitext(path)[1].lower() in _CODE_SUFFIXES]
    is_mostly_notes = sum(map(is_note, paths)) > len(code) * _MAX_NOTES_PER_CODE_FILE
    return list(dict.fromkeys(manifests + code)) if manifests or not is_mostly_notes else []


def check_holds_no_code(root: Path) -> None:
    """Refuse to make a vault at the top of a program's repository."""
    if (root / ".git").exists() and not (root / VAULT_FILE).exists() and (code := code_in(root)):
        beside = shlex.quote(f"{root}-memory")
        raise Refused(
            f"{root} is a repository of code ({listed(code, 3)}), and sync would commit and push all of it. Nothing "
            "was changed.",
            f"Make the vault beside it with `vaultmem init {beside}`, then run `vaultmem connect CLIENT --vault "
            f"{beside}` here. If these really are notes, add --allow-code.",
        )


def ensure_repository(root: Path) -> bool:
    """Make a repository on branch main, unless the folder lies in one. Says whether it made one."""
    if find_checkout(root):
        return False
    Git(root)("init", "--quiet", "--initial-branch=main")
    return True


def gitattributes(folders: Folders) -> list[str]:
    """The lines of .gitattributes that keep plain git from merging files of entries.

    Plain git takes a deleted file and a similar new one for a rename, and moves text from one to the other. `-merge`
    makes it stop instead.
    """
    owned = (folders.operators, folders.people, folders.sites, folders.handoffs)
    return [f"{_pattern(folder)} -merge" for folder in owned]


def _pattern(folder: str) -> str:
    """A .gitattributes pattern for all that is in a folder, escaped and quoted as its name needs."""
    pattern = "/" + re.sub(r"[\\*?\[\]]", r"\\\g<0>", folder) + "/**"
    if not re.search(r'[\s"]', pattern):
        return pattern
    return '"' + re.sub(r'[\\"\t\r\n]', lambda found: f"\\{ord(found[0]):03o}", pattern) + '"'
