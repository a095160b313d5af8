"""Fetching, merging and pushing, until the team's branch is seen to hold our commit.

Files in Git LFS move in steps of their own, which hold no lock and rely on no hook.
"""

import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from vaultmem.base.processes import locked
from vaultmem.base.settings.schema import SyncSettings
from vaultmem.sync.clone import Clone
from vaultmem.sync.filters import LFS_POINTER, attribute_files
from vaultmem.sync.history import History
from vaultmem.sync.locking import index_locked
from vaultmem.sync.objects import Blob, Files, Objects
from vaultmem.sync.remote import USUAL_BRANCHES, PushRefused, Remote, Target, Unreachable, push_target
from vaultmem.sync.unpushed import Unpushed

PUSH_ATTEMPTS = 12

_LFS_POINTER_BYTES = 1024
"""By the specification of Git LFS, a pointer is smaller than this."""
_MAX_LFS_PATHS = 200
"""With more LFS files than this, all are fetched rather than named."""


class Exchange:
    """The part of one sync that uses the network. It holds the locks only to change files, never while it waits."""

    def __init__(self, clone: Clone, history: History, settings: SyncSettings) -> None:
        self._clone, self._history, self._settings = clone, history, settings
        self._only_in = clone.objects.only_in
        self.pushed = False

    def run(self, source: Target, *, is_first_push: bool) -> None:
        """Exchange commits with the upstream. Raises Unreachable unless the team then has ours, or Refused."""
        clone = self._clone
        upstream = Remote(clone, source, self._settings.timeout)
        theirs = upstream.fetch_main_or_master()
        if is_first_push and not theirs:
            upstream.forget_known_tips()
        self._adopt_branch_name(upstream.target)
        target = push_target(clone, upstream.target)
        if target == upstream.target:
            self._pull_and_push(upstream, theirs)
        else:
            self._pull(upstream, theirs)
            if target:
                elsewhere = Remote(clone, target, self._settings.timeout, is_upstream=False)
                self._pull_and_push(elsewhere, elsewhere.fetch())
                theirs = upstream.fetch()
            if self._only_in(self._history.head, theirs):
                raise Unreachable(_not_upstream(clone, upstream, target))
        if self._history.head:
            upstream.set_upstream()
            self._check_is_team_branch(upstream)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with index_locked(self._clone.checkout), locked(self._clone.root):
            yield

    def _adopt_branch_name(self, source: Target) -> None:
        """Rename `master` to `main`, or the reverse, if it follows the other: git pushes only under the same name."""
        clone, old = self._clone, self._clone.branch
        is_own_repository = clone.root == clone.checkout.top
        if USUAL_BRANCHES.get(old) != source.branch or not is_own_repository or push_target(clone, source):
            return
        if not clone.resolve(f"refs/heads/{source.branch}"):
            with self._locked():
                clone.rename_branch(source.branch)
            self._history.warnings.append(f"your branch {old} is now called {source.branch}, as on {source.remote}.")

    def _pull(self, remote: Remote, theirs: str | None) -> list[str]:
        """Merge the remote's commit. Returns the commits that it lacked before that."""
        history = self._history
        remote.deepen_to(history.head, theirs)
        unpushed = self._only_in(history.head, theirs)
        remote.check_history(theirs, unpushed)
        if theirs and self._only_in(theirs, history.head):
            remote.check_signature(theirs)
            bases = self._clone.objects.merge_bases(history.head, theirs) if history.head else []
            remote.fetch_missing([theirs, *bases])
            _download_lfs(self._clone, remote, history.head, theirs)
            with self._locked():
                history.commit()
                history.pull(theirs)
        return unpushed

    def _pull_and_push(self, remote: Remote, theirs: str | None) -> None:
        history = self._history
        for attempt in range(PUSH_ATTEMPTS):
            unpushed = self._pull(remote, theirs)
            if not self._clone.objects.made.issuperset(unpushed):  # What they hold may be forgotten or ignored by now.
                self._replace_unpushed(theirs)
            if not history.head or history.head == theirs:
                break
            try:
                _upload_lfs(self._clone, remote, history.head)
                rejection = remote.push(history.head)
            except PushRefused as refusal:
                rejection = str(refusal)
                if not self._replace_unpushed(theirs, rejection):
                    advice = self._unpushed(history.head, theirs).advice(rejection)
                    raise Unreachable(f"{rejection} {advice}".rstrip()) from None
            if not rejection:
                self.pushed = True
                self._verify(remote)
                break
            time.sleep(random.uniform(0, min(0.05 * 2**attempt, 1.5)))
            theirs = remote.fetch()
        else:
            raise Unreachable(f"the remote {remote.name} turned down {PUSH_ATTEMPTS} pushes in a row: {rejection}")

    def _verify(self, remote: Remote) -> None:
        theirs = remote.fetch()
        if self._only_in(self._history.head, theirs):
            raise Unreachable(f"the remote {remote.name} took the push, but does not show it. Check its URLs.")
        remote.check_history(theirs, [])

    def _replace_unpushed(self, theirs: str | None, refusal: str = "") -> bool:
        """Commit the working files anew on top of what is pushed, if that mends what blocks the push. Says whether."""
        history = self._history
        if not history.head:
            return False
        unpushed = self._unpushed(history.head, theirs)
        if why := unpushed.why_to_replace(refusal):
            with self._locked():
                kept = history.start_over_from(unpushed.base)
            history.warnings.append(f"unpushed commits {why}, so they were made anew. The old ones are kept as {kept}.")
        return bool(why)

    def _unpushed(self, head: str, theirs: str | None) -> Unpushed:
        return Unpushed(self._clone, self._history.rules, self._history.screen, head, theirs)

    def _check_is_team_branch(self, upstream: Remote) -> None:
        ours = upstream.target.branch
        teams = self._settings.branch or upstream.default_branch()
        if teams != ours:
            raise Unreachable(
                f"your work is on the side branch {upstream}, and the team, on {teams}, does not get it. Merge it "
                f"into {teams}, or `git switch {teams}`. If the team does use {ours}, "
                f"run `vaultmem config set sync.branch {ours}`."
            )


def _not_upstream(clone: Clone, upstream: Remote, target: Target | None) -> str:
    """Why a branch's commits did not go to the branch that it follows."""
    if target:
        return (
            f"git is set to push to {target.remote}/{target.branch}, so {upstream} does not have your work. "
            "Have it merged there, or change remote.pushDefault, the branch's pushRemote or push.default."
        )
    return (
        f"the branch {clone.branch} follows {upstream}, and git does not push a branch to one of another name. "
        f"Merge it into {upstream.target.branch} when it is ready, or allow that with "
        "`git config push.default upstream`."
    )


def _download_lfs(clone: Clone, remote: Remote, ours: str | None, theirs: str) -> None:
    """Fetch the LFS files that a pull will write. Raises Unreachable."""
    command = clone.config.get("filter.lfs.process") or clone.config.get("filter.lfs.smudge")
    if not command or "--skip" in command:
        return
    objects = clone.objects
    pulled = objects.files(theirs)
    if not _has_lfs_rule(clone, pulled):
        return
    known = objects.files(ours)
    incoming = {path: blob for path, blob in pulled.items() if blob != known.get(path)}
    if not (paths := [path for path, blob in incoming.items() if _is_lfs_pointer(objects, blob)]):
        return
    arguments = ["lfs", "fetch", remote.name, theirs]
    if len(paths) <= _MAX_LFS_PATHS and "lfs.fetchinclude" not in clone.config:
        arguments.append("--include=" + ",".join(re.sub(r"[\s,\\\[\]*!#]", "*", path) for path in paths))
    if ".lfsconfig" in incoming and "lfs.url" not in clone.config:
        url = clone.git.attempt("config", "--blob", incoming[".lfsconfig"].id, "lfs.url").output.decode().strip()
        arguments = ["-c", f"lfs.url={url}", *arguments] if url else arguments
    if (done := remote.run(*arguments)).status:
        raise Unreachable(
            f"Git LFS could not fetch from {remote.name}, so nothing was pulled or pushed: {done.error} "
            f"If a file is missing there, run `git lfs push --all {remote.name}` on the machine that added it."
        )


def _upload_lfs(clone: Clone, remote: Remote, commit: str) -> None:
    """Send the LFS files of the commits that are about to be pushed. Raises Unreachable."""
    has_lfs_files = clone.lfs_objects.is_dir() and any(clone.lfs_objects.iterdir())
    if has_lfs_files and (done := remote.run("lfs", "push", remote.name, commit)).status:
        raise Unreachable(f"Git LFS could not upload to {remote.name}: {done.error}")


def _has_lfs_rule(clone: Clone, files: Files) -> bool:
    return any(b"filter=lfs" in clone.objects.read(blob) for blob in attribute_files(files).values())


def _is_lfs_pointer(objects: Objects, blob: Blob) -> bool:
    return blob.is_regular and objects.size(blob) < _LFS_POINTER_BYTES and objects.read(blob).startswith(LFS_POINTER)
