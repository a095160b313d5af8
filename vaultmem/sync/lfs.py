"""Git LFS. Its files move in steps of their own, which hold no lock and rely on no hook."""

import re

from vaultmem.sync.clone import Clone
from vaultmem.sync.filters import LFS_POINTER, attribute_files
from vaultmem.sync.objects import Blob, Files, Objects
from vaultmem.sync.remote import Remote, Unreachable

_POINTER_BYTES = 1024
_MOST_PATTERNS = 200


def download(clone: Clone, remote: Remote, ours: str | None, theirs: str) -> None:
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
    if not (paths := [path for path, blob in incoming.items() if _is_pointer(objects, blob)]):
        return
    arguments = ["lfs", "fetch", remote.name, theirs]
    if len(paths) <= _MOST_PATTERNS and "lfs.fetchinclude" not in clone.config:
        arguments.append("--include=" + ",".join(re.sub(r"[\s,\\\[\]*!#]", "*", path) for path in paths))
    if ".lfsconfig" in incoming and "lfs.url" not in clone.config:
        url = clone.git.attempt("config", "--blob", incoming[".lfsconfig"].id, "lfs.url").output.decode().strip()
        arguments = ["-c", f"lfs.url={url}", *arguments] if url else arguments
    if (done := remote.run(*arguments)).status:
        raise Unreachable(
            f"Git LFS could not fetch from {remote.name}, so nothing was pulled or pushed: {done.error} "
            f"If a file is missing there, run `git lfs push --all {remote.name}` on the machine that added it."
        )


def upload(clone: Clone, remote: Remote, commit: str) -> None:
    """Send the LFS files of the commits that are about to be pushed. Raises Unreachable."""
    has_lfs_files = clone.lfs_objects.is_dir() and any(clone.lfs_objects.iterdir())
    if has_lfs_files and (done := remote.run("lfs", "push", remote.name, commit)).status:
        raise Unreachable(f"Git LFS could not upload to {remote.name}: {done.error}")


def _has_lfs_rule(clone: Clone, files: Files) -> bool:
    return any(b"filter=lfs" in clone.objects.read(blob) for blob in attribute_files(files).values())


def _is_pointer(objects: Objects, blob: Blob) -> bool:
    return blob.is_regular and objects.size(blob) < _POINTER_BYTES and objects.read(blob).startswith(LFS_POINTER)
