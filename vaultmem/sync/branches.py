"""Where a branch pulls from and pushes to, by git's configuration."""

from typing import NamedTuple

from vaultmem.sync.clone import Clone

USUAL_BRANCHES = {"main": "master", "master": "main"}
"""What git calls the first branch, each with what another machine's git may call it."""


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
