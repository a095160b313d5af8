"""git's part of a backup: the commits, the remote's address, and which files a clone would have anyway."""

import os
import re
from pathlib import Path

from vaultmem.backups.archive import History
from vaultmem.base.files import replace_file
from vaultmem.base.git import Git

_KEPT_CONFIG = re.compile(r"remote\..+\.(url|pushurl|fetch)|branch\..+\.(remote|merge)|user\.(name|email)")
"""None of these is a command."""
_SHA256_CHARS = 64
_EXCLUDE = ".git/info/exclude"


def save_commits(root: Path, bundle: Path) -> list[str]:
    """Bundle them, if the vault has a repository of its own with any. Gives the warnings."""
    git = Git(root).offline()
    if not _has_own_repository(root) or not _first_commits(root):
        return []
    if git.answer("rev-parse", "--is-shallow-repository") == ["true"]:
        return ["git's history is left out, since this clone is shallow. Restore into a clone."]
    done = git.attempt("bundle", "create", "--quiet", str(bundle), "HEAD", "--branches", "--tags", "--remotes")
    return [f"git's history is left out: {done.error} Restore into a clone."] if done.status else []


def describe(root: Path) -> History:
    if not _has_own_repository(root):
        return History(roots=_first_commits(root))
    exclude = root / _EXCLUDE
    return History(
        branch="".join(Git(root).answer("symbolic-ref", "--quiet", "--short", "HEAD")),
        roots=_first_commits(root),
        config=_kept_config(root),
        exclude=os.fsdecode(exclude.read_bytes()) if exclude.is_file() else "",
        pushed=_pushed_files(root),
    )


def is_related(root: Path, history: History) -> bool:
    """Whether a folder is a clone of that repository. After a purge, only its remote tells."""
    ours, theirs = _remotes_in(_kept_config(root)), _remotes_in(history.config)
    return bool(ours & theirs or set(_first_commits(root)) & set(history.roots))


def make_repository(root: Path, history: History, bundle: Path) -> None:
    """Make it anew, and check out nothing. With no commits it gets no remote, whose history would be another."""
    git = Git(root)
    hashes = "sha256" if any(len(commit) == _SHA256_CHARS for commit in history.roots) else "sha1"
    git("init", "--quiet", f"--initial-branch={history.branch or 'main'}", f"--object-format={hashes}")
    if not bundle.exists():
        return
    git("fetch", "--quiet", "--update-head-ok", "--no-write-fetch-head", "--", str(bundle), "+refs/*:refs/*")
    if not history.branch:
        git("update-ref", "--no-deref", "HEAD", git.text("bundle", "list-heads", str(bundle), "HEAD").split()[0])
    for name, value in history.config:
        if _KEPT_CONFIG.fullmatch(name):
            git("config", "--add", name, value)
    git("read-tree", "HEAD")


def restore_exclude(root: Path, history: History) -> None:
    """Or the next sync would push the files that only these patterns kept out of git."""
    for place in Git(root).answer("rev-parse", "--git-path", "info/exclude"):
        file = root / place
        lines = os.fsdecode(file.read_bytes()).splitlines() if file.exists() else []
        if missing := [line for line in history.exclude.splitlines() if line not in lines]:
            replace_file(file, os.fsencode("\n".join([*lines, *missing, ""])))


def _has_own_repository(root: Path) -> bool:
    return (root / ".git").exists()


def _first_commits(root: Path) -> list[str]:
    return Git(root).answer("rev-list", "--max-parents=0", "HEAD", "--")


def _kept_config(root: Path) -> list[tuple[str, str]]:
    items = (item.partition("\n") for item in _listed(root, "config", "--local", "--list", "-z"))
    return [(name, value) for name, _, value in items if _KEPT_CONFIG.fullmatch(name)]


def _remotes_in(config: list[tuple[str, str]]) -> set[str]:
    return {value for name, value in config if name.endswith(".url")}


def _pushed_files(root: Path) -> list[str]:
    git = Git(root).offline()
    base = "".join(git.answer("merge-base", "HEAD", "@{upstream}"))
    if not base:
        return []
    changed = {change.path for change in git.status()}
    changed.update(_listed(root, "diff-tree", "-r", "-z", "--name-only", base, "HEAD"))
    return [path for path in _listed(root, "ls-tree", "-r", "-z", "--name-only", base) if path not in changed]


def _listed(root: Path, *arguments: str) -> list[str]:
    return os.fsdecode(Git(root).offline().attempt(*arguments).output).split("\0")[:-1]
