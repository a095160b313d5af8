"""The branch on the remote: finding it by git's configuration, fetching, pushing, and noticing a rewritten history."""

import os
import re
import time
from typing import NamedTuple

from vaultmem.base.errors import Refused
from vaultmem.base.git import GitResult
from vaultmem.sync.clone import Clone
from vaultmem.sync.state import PULLED, SEEN

USUAL_BRANCHES = {"main": "master", "master": "main"}
"""What git calls the first branch, each with what another machine's git may call it."""

_PUSH_RACE_ERRORS = (
    "fetch first",
    "non-fast-forward",
    "cannot lock ref",
    "failed to update ref",
    "incorrect old value",
)
_REFUSALS = ("[remote rejected]", "remote: ", "unpack failed", "HTTP 413")
_FETCH_OPTIONS = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune")
_BEFORE_ANY_REFLOG = "@{1980-01-01}"


class Target(NamedTuple):
    """A branch on a remote."""

    remote: str
    branch: str


def remote_names(config: dict[str, str]) -> list[str]:
    keys = [key for key in config if key.startswith("remote.") and key.endswith(".url")]
    return [key.removeprefix("remote.").removesuffix(".url") for key in keys]


def upstream(config: dict[str, str], branch: str) -> Target | None:
    """The upstream, else the branch of the same name on origin, on the remote to push to, or on the only remote."""
    names = remote_names(config)
    if (name := config.get(f"branch.{branch}.remote", "")) in names:
        return Target(name, config.get(f"branch.{branch}.merge", branch).removeprefix("refs/heads/"))
    for name in ("origin", push_remote(config, branch)):
        if name in names:
            return Target(name, branch)
    return Target(names[0], branch) if len(names) == 1 else None


def push_target(clone: Clone, source: Target) -> Target | None:
    """Where plain git would push a branch that pulls from `source`. None if it would refuse, as the names differ."""
    config = clone.config
    remote = push_remote(config, clone.branch) or source.remote
    if f"remote.{remote}.push" in config:
        named = clone.git.text("for-each-ref", "--format=%(push:remoteref)", clone.ref)
        if named.startswith("refs/heads/"):
            return Target(remote, named.removeprefix("refs/heads/"))
    mode = config.get("push.default", "simple")
    if remote != source.remote or source.branch == clone.branch or mode in ("current", "matching"):
        return Target(remote, clone.branch)
    return source if mode in ("upstream", "tracking") else None


def push_remote(config: dict[str, str], branch: str) -> str:
    return config.get(f"branch.{branch}.pushremote") or config.get("remote.pushdefault", "")


class Unreachable(Exception):
    """The work did not reach the team. It is safe in a local commit, so this becomes a warning."""


class PushRefused(Unreachable):
    """The remote answered a push, and said no."""


def without_ssh_prompts(config: dict[str, str]) -> list[str]:
    """Options for git that keep ssh from asking for input. A user's own ssh command is left as it is."""
    has_own = {"GIT_SSH", "GIT_SSH_COMMAND"} & os.environ.keys() or "core.sshcommand" in config
    return [] if has_own else ["-c", "core.sshCommand=ssh -o BatchMode=yes"]


class Remote:
    """One branch on one remote."""

    def __init__(self, clone: Clone, target: Target, timeout: int, *, is_upstream: bool = True) -> None:
        self._clone, self._timeout = clone, timeout
        self.name, self._branch = target
        self._seen = SEEN if is_upstream else f"{SEEN}-by-push"
        self._former_tips: set[str] = set()
        self._options = without_ssh_prompts(clone.config)

    def __str__(self) -> str:
        return f"{self.name}/{self._branch}"

    @property
    def target(self) -> Target:
        return Target(self.name, self._branch)

    @property
    def _tracking(self) -> str:
        return f"refs/remotes/{self}"

    def fetch_main_or_master(self) -> str | None:
        """Fetch. If the remote has never had our `main` or `master`, but has the other, follow that from now on."""
        tip = self.fetch()
        if not tip and not self._former_tips and (other := USUAL_BRANCHES.get(self._branch)):
            own, self._branch = self._branch, other
            if not (tip := self.fetch()):
                self._branch, self._former_tips = own, set()
        return tip

    def fetch(self) -> str | None:
        """The remote's commit, or None if it has no such branch. Raises Unreachable."""
        self._former_tips = self._tips_so_far()
        tip = self._fetch()
        (self._clone.checkout.state_dir / PULLED).write_text("The time of this file is that of the last fetch.\n")
        return tip

    def forget_known_tips(self) -> None:
        """Drop what is known of the branch. It was learnt at the remote's earlier address."""
        self._clone.git("update-ref", "-d", self._tracking)
        self._clone.write_state(self._seen, "")
        self._former_tips = set()

    def deepen_to(self, ours: str | None, theirs: str | None) -> None:
        """In a shallow clone, fetch older commits until the two histories are seen to meet. Raises Unreachable."""
        objects = self._clone.objects
        for option in ("--deepen=100", "--unshallow"):
            if not ours or not theirs or self._clone.git.text("rev-parse", "--is-shallow-repository") != "true":
                return
            if objects.merge_bases(ours, theirs) and self._former_tips.isdisjoint(objects.only_in(ours, theirs)):
                return
            self._fetch(option)

    def fetch_missing(self, commits: list[str]) -> None:
        """In a partial clone, fetch the trees and files of these commits. Raises Unreachable."""
        if not commits or not self._clone.is_on(f"remote.{self.name}.promisor"):
            return
        options = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", *_FETCH_OPTIONS, "--filter=blob:none", "--stdin")
        for _ in ("trees", "files"):
            listing = self._clone.git("rev-list", "--objects", "--missing=print", "--no-walk", *commits, "--")
            missing = b"".join(line[1:] + b"\n" for line in listing.splitlines() if line.startswith(b"?"))
            if missing and (done := self.run(*options, "--", self.name, stdin=missing)).status:
                raise Unreachable(f"the remote {self.name} could not be reached: {done.error}")

    def default_branch(self) -> str:
        """The branch that a new clone of the remote gets. Raises Unreachable."""
        git, head = self._clone.git, f"refs/remotes/{self.name}/HEAD"
        if os.fsdecode(git.attempt("symbolic-ref", "--quiet", head).output).strip() == self._tracking:
            return self._branch
        usual = [f"refs/heads/{name}" for name in USUAL_BRANCHES]
        if (done := self.run("ls-remote", "--symref", "--", self.name, "HEAD", *usual)).status:
            raise Unreachable(f"the remote {self.name} could not be reached: {done.error}")
        listing = os.fsdecode(done.output)
        if named := re.search(r"^ref: refs/heads/(.*)\tHEAD$", listing, re.MULTILINE):
            if named[1] == self._branch:
                git.attempt("symbolic-ref", head, self._tracking)  # As a clone has it. It spares the next sync a call.
            return named[1]
        # The remote's HEAD names a branch that nobody has pushed.
        existing = re.findall(r"\trefs/heads/(.*)", listing)
        return self._branch if self._branch in existing or not existing else str(existing[0])

    def check_signature(self, tip: str) -> None:
        """Refuse a commit with no good signature, if git is set to merge no other."""
        if self._clone.is_on("merge.verifysignatures") and self.run("verify-commit", tip).status:
            raise Refused(
                f"git is set to merge only signed commits (merge.verifySignatures), and the newest on {self} has no "
                "good signature, so nothing was pulled or pushed. Your notes are committed locally.",
                f"Look at it with `git log --show-signature {self}`.",
            )

    def _fetch(self, *depth: str) -> str | None:
        refspec = f"+refs/heads/{self._branch}:{self._tracking}"
        for pause in (0.1, 0.5, 0):
            done = self.run("fetch", *_FETCH_OPTIONS, *depth, "--", self.name, refspec)
            if not done.status:
                return self._clone.resolve(self._tracking)
            if "couldn't find remote ref" in done.error:
                return None
            if "cannot lock ref" not in done.error:  # Else plain git is fetching too.
                break
            time.sleep(pause)
        raise Unreachable(f"the remote {self.name} could not be reached: {done.error}")

    def _tips_so_far(self) -> set[str]:
        """The commits that the remote's branch is known to have pointed at.

        The reflog knows what plain git saw, our record outlasts the reflog.
        """
        tip, _, ref = self._clone.read_state(self._seen).partition(" ")
        tips = {self._clone.resolve(self._tracking), tip if ref == self._tracking else None}
        tips.update(self._clone.git.answer("rev-list", "--walk-reflogs", self._tracking, "--"))
        tips.add(self._clone.resolve(self._tracking + _BEFORE_ANY_REFLOG))  # What its oldest entry replaced.
        return {tip for tip in tips if tip}

    def check_history(self, tip: str | None, unpushed: list[str]) -> None:
        """Refuse while this clone holds a commit that the remote had and dropped: a push would bring it back."""
        dropped = next((commit for commit in unpushed if commit in self._former_tips), None)
        if seen := dropped or tip:
            self._clone.write_state(self._seen, f"{seen} {self._tracking}")
        if dropped:
            theirs, push = str(self), f"`git push {self.name} HEAD:{self._branch}`"
            if tip:
                cure = (
                    f"If that was meant, move your own commits over: `git rebase --onto {theirs} {dropped[:12]}`. "
                    f"If not, put back what it lost: `git merge {theirs}`, then {push}."
                )
            else:
                cure = f"Its branch is gone. If it should be there, run {push}."
            raise Refused(
                f"the history of {theirs} was rewritten, so nothing was pulled or pushed. Your notes are committed "
                "locally.",
                f"{cure} Then sync again.",
            )

    def push(self, commit: str) -> str | None:
        """Push a commit. Returns None, or git's message if another push came first. Raises Unreachable."""
        # The pre-push hook does run, from a folder that no pull can change.
        hooks = ("-c", f"core.hooksPath={self._clone.configured_hooks or self._clone.checkout.common_dir / 'hooks'}")
        wants_signature = self._clone.config.get("push.gpgsign") == "if-asked" or self._clone.is_on("push.gpgsign")
        signing = "--signed=if-asked" if wants_signature else "--no-signed"
        options = ("--porcelain", signing, "--no-follow-tags", "--recurse-submodules=no")
        done = self.run(*hooks, "push", *options, "--", self.name, f"{commit}:refs/heads/{self._branch}")
        if not done.status:
            return None
        said = done.output.decode(errors="replace") + done.error
        if any(phrase in said for phrase in _PUSH_RACE_ERRORS):
            return done.error
        has_answered = any(phrase in said for phrase in _REFUSALS)
        raise (PushRefused if has_answered else Unreachable)(
            f"the remote {self.name} did not take the push: {done.error}"
        )

    def set_upstream(self) -> None:
        """Make the local branch follow this one, so that a plain `git pull` works too."""
        config, section = self._clone.config, f"branch.{self._clone.branch}"
        if config.get(f"{section}.remote", self.name) == self.name:
            for key, value in ((f"{section}.merge", f"refs/heads/{self._branch}"), (f"{section}.remote", self.name)):
                if config.get(key) != value:
                    self._clone.git.attempt("config", key, value)

    def run(self, *arguments: str, stdin: bytes = b"") -> GitResult:
        """Run a git command that may use the network."""
        return self._clone.online_git.attempt(*self._options, *arguments, stdin=stdin, timeout=self._timeout)
