"""Replacing a file so that a reader, or a crash, sees all of the old bytes or all of the new."""

import os
import stat
import sys
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

TEMPORARY_SUFFIX = ".vaultmem-tmp"
UNSETTLED = ""
"""The stamp of a file so fresh that a second change could leave its size and times as they are."""
_FINE_TICK_NS = 20_000_000
"""Linux stamps files by a clock that moves every 10 ms or less."""
_COARSE_TICK_NS = 2_000_000_000
"""For a disk that keeps whole seconds only. FAT keeps even ones."""


def change_stamp(status: os.stat_result, now_ns: int) -> str:
    """A text that changes whenever the file does, or UNSETTLED."""
    modified, changed = status.st_mtime_ns, status.st_ctime_ns
    tick = _FINE_TICK_NS if modified % 1_000_000_000 else _COARSE_TICK_NS
    settled = abs(now_ns - (changed if changed > modified else modified)) > tick and not stat.S_ISDIR(status.st_mode)
    return f"{modified} {changed} {status.st_size}" if settled else UNSETTLED


def is_older(status: os.stat_result, moment_ns: int) -> bool:
    """Whether its last change surely came before a moment."""
    tick = _FINE_TICK_NS if status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NS
    return status.st_ctime_ns + tick < moment_ns


def replace_file(path: Path, data: bytes, *, mode: int = 0o666) -> None:
    """Write, flush and rename into place. An existing file keeps its permissions. Raises OSError."""
    make_folder(path.parent)
    temporary = path.with_name(f".{os.urandom(6).hex()}{TEMPORARY_SUFFIX}")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            flush(file.fileno())
        with suppress(FileNotFoundError):
            os.chmod(temporary, stat.S_IMODE(path.stat().st_mode))
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise
    flush_folder(path.parent)


def make_folder(folder: Path) -> None:
    """Make a folder and its missing parents, durably: a new folder is an entry in its parent."""
    missing = list(takewhile(lambda place: not place.is_dir(), (folder, *folder.parents)))
    folder.mkdir(parents=True, exist_ok=True)
    for made in missing:
        with suppress(PermissionError):  # A parent may be writable and yet not readable.
            flush_folder(made.parent)


def make_private(folder: Path) -> None:
    """Make a folder that only this user can open, and that git passes over, as in a repository of dotfiles."""
    if not (folder / ".gitignore").exists():
        make_folder(folder)
        folder.chmod(0o700)
        replace_file(folder / ".gitignore", b"*\n")


def flush(descriptor: int) -> None:
    """Have the disk store an open file or folder. On macOS, fsync alone leaves it in the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Network disks lack this call.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def flush_folder(folder: Path) -> None:
    """A rename or a delete is only durable once its folder is flushed."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        flush(handle)
    finally:
        os.close(handle)
