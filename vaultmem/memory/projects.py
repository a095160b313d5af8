"""The project that work in a folder belongs to."""

from contextlib import suppress
from pathlib import Path


def project_of(folder: str) -> str | None:
    """The name of its repository, which all worktrees share. Outside a repository, the folder's own name."""
    here = Path(folder)
    for top in (here, *here.parents):
        with suppress(OSError, ValueError):
            if (top / ".git").is_file():
                main, is_worktree, _ = (
                    (top / ".git").read_text().removeprefix("gitdir:").strip().partition("/.git/worktrees/")
                )
                return (top / main).resolve().name if is_worktree else top.name
            if (top / ".git").is_dir():
                return top.name or None
    return here.name or None
