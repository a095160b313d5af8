"""What `doctor` asks of git. It changes nothing."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

from vaultmem.base.errors import StorageFailed
from vaultmem.base.git import Commit, Git, literal
from vaultmem.base.layout import Layout, below
from vaultmem.base.names import file_name
from vaultmem.entries.tombstones import Tombstones
from vaultmem.notes.tree import Tree
from vaultmem.sync.remote import without_ssh_prompts

_RECENT = ("--since=30.days", "--max-count=2000")
_ENTRY_IN_DIFF = re.compile(rb'^([-+])- [^\n]*(<!-- \{"time"[^\n]*)', re.MULTILINE)


def unreachable(root: Path, remote: str, timeout: int) -> str | None:
    """Why the remote does not answer, if it does not."""
    git = Git(root)
    done = git.attempt(*without_ssh_prompts(git.config()), "ls-remote", "--heads", "--", remote, timeout=timeout)
    return done.error if done.status else None


def foreign_edits(root: Path, layout: Layout) -> list[str]:
    """Recent commits in which one operator changed another's files.

    Plain git names no operator. Its commit counts if the author is another operator, or never synced as this one.
    """
    git = Git(root)
    operators_folder = layout.folders.operators
    commits = []
    with suppress(StorageFailed):  # As before the first commit.
        commits = git.log("--no-renames", "--name-status", "--relative", *_RECENT, "--", ".")
    emails_of: dict[str, set[str]] = defaultdict(set)
    for commit in commits:
        if commit.is_by_sync:
            emails_of[file_name(commit.author)].add(commit.email)
    erased = cache(lambda folder: Tombstones.read(Tree(root, layout, ()), folder))
    found = []
    for commit in commits:
        by_known_operator = file_name(commit.author) in emails_of
        for owner in sorted(_owners_touched(commit, operators_folder) - {file_name(commit.author)}):
            folder = f"{operators_folder}/{owner}"
            by_stranger = owner in emails_of and commit.email not in emails_of[owner]
            if (by_known_operator or by_stranger) and not _is_by_vaultmem(git, commit.hash, folder, erased(folder)):
                found.append(f"{commit.author} changed {folder}/ in {commit.hash[:7]}")
    return found


def _owners_touched(commit: Commit, operators_folder: str) -> set[str]:
    """The names of the operators' folders in which a commit changed files."""
    inner_paths = (below(change.path, operators_folder) for change in commit.changes)
    return {parts[0] for parts in inner_paths if len(parts) > 1}


def _is_by_vaultmem(git: Git, commit: str, folder: str, tombstones: Tombstones) -> bool:
    """Whether a commit adds an entry that vaultmem wrote in a folder, or removes only forgotten ones.

    Two operators may share a clone, where either one's sync commits the entries that the other wrote.
    """
    options = ("--format=", "--unified=0", "--text", "--no-ext-diff", "--no-textconv")
    headers = _ENTRY_IN_DIFF.findall(git("show", *options, commit, "--", literal(folder)))
    added = {header for sign, header in headers if sign == b"+"}
    removed = {header for sign, header in headers if sign == b"-"}
    ids = [header.rpartition(b"^")[2].strip().decode(errors="replace") for header in removed - added]
    return bool(added - removed) or (bool(ids) and all(map(tombstones.names, ids)))
