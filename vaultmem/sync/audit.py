"""What `doctor` asks of git. It changes nothing."""

import os
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vaultmem.base.git import Git
from vaultmem.base.git_log import OPERATOR_TRAILER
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


class _Commit(NamedTuple):
    """One commit, as `git log` describes it."""

    id: str
    author: str
    email: str
    operator: str
    """From sync's trailer. Empty for a commit by plain git."""
    paths: list[str]


def foreign_edits(root: Path, layout: Layout) -> list[str]:
    """Recent commits in which one operator changed another's files.

    Plain git names no operator. Its commit counts if the author is another operator, or never synced as this one.
    """
    git = Git(root)
    operators_folder = layout.folders.operators
    commits = _recent_commits(git)
    emails_of: dict[str, set[str]] = defaultdict(set)
    for commit in commits:
        if commit.operator:
            emails_of[file_name(commit.operator)].add(commit.email)
    erased = cache(lambda folder: Tombstones.read(Tree(root, layout, ()), folder))
    found = []
    for commit in commits:
        writer = commit.operator or commit.author
        by_known_operator = bool(commit.operator) or file_name(commit.author) in emails_of
        for owner in sorted(_owners_touched(commit, operators_folder) - {file_name(writer)}):
            folder = f"{operators_folder}/{owner}"
            by_stranger = owner in emails_of and commit.email not in emails_of[owner]
            if (by_known_operator or by_stranger) and not _is_own_work(git, commit.id, folder, erased(folder)):
                found.append(f"{writer} changed {folder}/ in {commit.id}")
    return found


def _recent_commits(git: Git) -> list[_Commit]:
    shape = f"--format=%x01%h%x02%an%x02%ae%x02%(trailers:key={OPERATOR_TRAILER},valueonly,separator=%x20)%x02"
    options = ("--no-merges", "--no-renames", "--name-only", "--relative", "-z", *_RECENT, shape)
    log = os.fsdecode(git.attempt("log", *options, "--", ".").output)
    commits = []
    for record in log.split("\1"):
        fields = record.split("\2")
        if len(fields) == 5:
            id, author, email, operator, files = fields
            paths = [path.strip("\n") for path in files.split("\0")]
            commits.append(_Commit(id, author, email, operator.strip(), paths))
    return commits


def _owners_touched(commit: _Commit, operators_folder: str) -> set[str]:
    """The names of the operators' folders in which a commit changed files."""
    inner_paths = (below(path, operators_folder) for path in commit.paths)
    return {parts[0] for parts in inner_paths if len(parts) > 1}


def _is_own_work(git: Git, commit: str, folder: str, tombstones: Tombstones) -> bool:
    """Whether a commit adds an entry that vaultmem wrote in a folder, or removes only forgotten ones.

    Two operators may share a clone, where either one's sync commits the entries that the other wrote.
    """
    options = ("--format=", "--unified=0", "--text", "--no-ext-diff", "--no-textconv")
    headers = _ENTRY_IN_DIFF.findall(git("show", *options, commit, "--", f":(literal){folder}"))
    added = {header for sign, header in headers if sign == b"+"}
    removed = {header for sign, header in headers if sign == b"-"}
    ids = [header.rpartition(b"^")[2].strip().decode(errors="replace") for header in removed - added]
    return bool(added - removed) or (bool(ids) and all(map(tombstones.names, ids)))
