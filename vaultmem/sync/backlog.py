"""What the remote does not have yet. Looking changes nothing, takes no lock and needs no network."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from vaultmem.base.git import Git
from vaultmem.sync.branches import upstream
from vaultmem.sync.clone import VAULT_PATHS
from vaultmem.sync.exclusions import per_machine_part
from vaultmem.sync.state import find_checkout, last_problem, last_pull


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
    commits = git("rev-list", "--ignore-missing", "--timestamp", "HEAD", *pushed, "--", ".").splitlines()
    times = [float(line.split()[0]) for line in commits]
    for path in paths:
        with suppress(OSError):  # A deleted file has no time.
            times.append((checkout.top / path).lstat().st_mtime)
    oldest = datetime.fromtimestamp(min(times), UTC) if times else None
    return Backlog(target[0] if target else None, len(paths), len(commits), oldest, last_problem(root), last_pull(root))
