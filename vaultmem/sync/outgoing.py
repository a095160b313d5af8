"""What the remote does not have yet, and whether a person has approved of sending it. Nothing here uses the network."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from vaultmem.base.files import replace_file
from vaultmem.base.git import Git
from vaultmem.base.places import VAULT_FILE
from vaultmem.base.repository import remote_key
from vaultmem.sync.clone import VAULT_PATHS
from vaultmem.sync.remote import push_remote, upstream
from vaultmem.sync.repository import code_in
from vaultmem.sync.screening import per_machine_part
from vaultmem.sync.state import NOT_RUN, SEEN, Checkout, SyncReport, cloning_of, find_checkout, last_problem, last_pull


@dataclass(frozen=True)
class Backlog:
    """The work in a clone that its remote does not have yet."""

    remote: str | None = None
    uncommitted: int = 0
    """Files of the vault, other than per-machine state."""
    unpushed: int = 0
    """Commits that touch the vault, as of the last fetch. With no remote, all of them."""
    oldest: datetime | None = None
    problem: str | None = None
    """Why the last sync failed."""
    pulled: datetime | None = None
    """When the remote was last heard from."""


def backlog(root: Path) -> Backlog:
    """Count a vault's uncommitted files and unpushed commits. Outside a repository there are none."""
    if not (checkout := find_checkout(root.resolve())):
        return Backlog()
    git = Git(root)
    branch = git.text("branch", "--show-current")
    target = upstream(git.config(), branch)
    paths = [change.path for change in git.status("--", *VAULT_PATHS)]
    prefix_length = len(root.resolve().as_posix()) - len(checkout.top.as_posix())
    paths = [path for path in paths if not per_machine_part(path[prefix_length:])]
    pushed = [f"^refs/remotes/{target[0]}/{target[1]}"] if target and branch else []
    folder = ["."] if prefix_length else []  # Given a path, git compares each commit's tree.
    commits = git("rev-list", "--ignore-missing", "--timestamp", "HEAD", *pushed, "--", *folder).splitlines()
    times = [float(line.split()[0]) for line in commits]
    for path in paths:
        with suppress(OSError):  # A deleted file has no time.
            times.append((checkout.top / path).lstat().st_mtime)
    oldest = datetime.fromtimestamp(min(times), UTC) if times else None
    return Backlog(target[0] if target else None, len(paths), len(commits), oldest, last_problem(root), last_pull(root))


class Outgoing:
    """A clone's way to its remote. The approved addresses are kept in .git, one a line."""

    def __init__(self, root: Path, checkout: Checkout) -> None:
        self._root, self._checkout = root, checkout
        self._git = Git(root)
        self._file = checkout.common_dir / "vaultmem" / "approved"
        config, branch = self._git.config(), self._git.text("branch", "--show-current")
        source = upstream(config, branch)
        self._remote = (push_remote(config, branch) or source.remote) if source else ""
        self._url = config.get(f"remote.{self._remote}.pushurl") or config.get(f"remote.{self._remote}.url", "")
        self.address = remote_key(self._url, checkout.top) if self._url else ""
        """Without a password, and the same however the URL is spelt."""

    def is_first_push(self) -> bool:
        if not self._file.exists():
            self._save(self._approved_from_the_start())
        return bool(self.address) and self.address not in self._approved()

    def approve(self) -> None:
        self._save([*self._approved(), self.address])

    def plan(self) -> SyncReport:
        """The files that have changed on disk or in unpushed commits. Some may yet be left behind, as for a secret."""
        is_first = self.is_first_push()
        changed = self._git(
            "ls-files", "-z", "--full-name", "--others", "--modified", "--exclude-standard", *VAULT_PATHS
        )
        staged = self._git("diff", "-z", "--cached", "--name-only", "--no-renames", "--diff-filter=d", "--", ".")
        has_moved = is_first and self._approved()  # Then the remote's refs tell of its earlier address.
        unpushed = ("--ignore-missing", "HEAD", *([] if has_moved else ["--not", f"--remotes={self._remote}"]), "--")
        commits = self._git.log("--name-status", "--no-renames", "--diff-filter=d", *unpushed)
        paths = set(os.fsdecode(changed + staged).split("\0"))
        paths.update(change.path for commit in commits for change in commit.changes)
        files = tuple(sorted(path for path in paths if path and not per_machine_part(path)))
        return replace(
            NOT_RUN,
            first_push=self.address if is_first else None,
            outgoing=files,
            deleted=tuple(path for path in files if not os.path.lexists(self._checkout.top / path)),
        )

    def _approved_from_the_start(self) -> list[str]:
        """Where the vault was cloned from, or where it has been synced to, unless it lies among a program's code."""
        cloning = cloning_of(self._root)
        was_a_vault = cloning and not self._git.attempt("cat-file", "-e", f"{cloning.commit}:./{VAULT_FILE}").status
        approved = [remote_key(cloning.source, self._checkout.top)] if cloning and was_a_vault else []
        if (self._checkout.state_dir / SEEN).exists():
            approved.append(self.address)
        return approved if approved and not code_in(self._root) else []

    def _approved(self) -> list[str]:
        return os.fsdecode(self._file.read_bytes()).splitlines()

    def _save(self, addresses: list[str]) -> None:
        replace_file(self._file, os.fsencode("".join(f"{address}\n" for address in addresses)))
