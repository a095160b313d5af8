"""What `init` and the write path need from git. GitPython takes 100 ms to import, so it is not used here."""

import os
import re
import subprocess
from pathlib import Path

from vaultmem.base.errors import StorageFailed
from vaultmem.base.settings import Folders
from vaultmem.sync.state import find_checkout

REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_LITERAL_PATHSPECS",
)
"""Set while a git hook runs. They would point our commands at the caller's repository."""

GIT_MISSING = "git is not installed, or not on PATH. Install it, then try again."


def ensure_repository(root: Path) -> bool:
    """Make a repository on branch main, unless the folder lies in one. Says whether it made one."""
    if find_checkout(root):
        return False
    try:
        done = _run(root, "init", "--quiet", "--initial-branch=main")
    except FileNotFoundError:
        raise StorageFailed(GIT_MISSING) from None
    if done.returncode:
        raise StorageFailed(f"`git init` failed in {root}: {done.stderr.decode(errors='replace').strip()}")
    return True


def ignored_by_git(root: Path, path: str) -> bool:
    """Whether git would never commit this path, by any of its sources of ignore rules."""
    if not (root / ".git").exists():
        return False
    try:
        return _run(root, "check-ignore", "--quiet", "--", f"./{path}").returncode == 0
    except (OSError, ValueError):
        return False


def gitattributes(folders: Folders) -> list[str]:
    """Plain git takes a deleted file and a similar new one for a rename, and moves text from one to the other.

    `-merge` makes it stop instead.
    """
    owned = (folders.operators, folders.people, folders.sites, folders.handoffs)
    return [f"{_pattern(folder)} -merge" for folder in owned]


def _pattern(folder: str) -> str:
    pattern = "/" + re.sub(r"[\\*?\[\]]", r"\\\g<0>", folder) + "/**"
    if not re.search(r'[\s"]', pattern):
        return pattern
    return '"' + re.sub(r'[\\"\t\r\n]', lambda found: f"\\{ord(found[0]):03o}", pattern) + '"'


def _run(root: Path, *arguments: str) -> "subprocess.CompletedProcess[bytes]":
    environment = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
    return subprocess.run(["git", *arguments], cwd=root, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
