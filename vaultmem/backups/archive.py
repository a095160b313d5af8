"""A backup's file: a gzipped tar, which `tar` can open too.

It holds `manifest.json`, the vault's files under `vault/`, its commits in `history.bundle`, and under `machine/` its
part of the settings folder, where the word `vault` stands for the vault's id.
"""

import gzip
import io
import json
import os
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec

from vaultmem.base.errors import InvalidInput, NotFound
from vaultmem.base.files import flush

FORMAT = 1
MANIFEST, VAULT, MACHINE, BUNDLE = "manifest.json", "vault", "machine", "history.bundle"
_GZIP_LEVEL = 6
_CHUNK_BYTES = 1 << 20


class History(msgspec.Struct):
    """What a backup knows of the vault's repository, besides the commits."""

    branch: str = ""
    roots: list[str] = []
    """The first commits, by which a clone is known."""
    config: list[tuple[str, str]] = []
    exclude: str = ""
    """The text of .git/info/exclude."""
    pushed: list[str] = []
    """The files that the remote held as they were."""


class Manifest(msgspec.Struct):
    identity: Annotated[str, msgspec.Meta(pattern=r"\A[\w-]+\Z")]
    """The same in all backups of one vault, also after a restore."""
    made: Annotated[datetime, msgspec.Meta(tz=True)]
    path: str
    operator: str
    history: History
    links: dict[str, str]
    """Each symbolic link's target. The tar has plain files only."""
    format: int = FORMAT


def add_manifest(tar: tarfile.TarFile, manifest: Manifest) -> None:
    # msgspec's own encoder refuses a file name that is not valid UTF-8.
    data = json.dumps(msgspec.to_builtins(manifest)).encode()
    _add(tar, MANIFEST, data, 0o600, manifest.made.timestamp())


def add_file(tar: tarfile.TarFile, name: str, data: bytes, status: os.stat_result) -> None:
    _add(tar, name, data, status.st_mode & 0o777, status.st_mtime)


def _add(tar: tarfile.TarFile, name: str, data: bytes, mode: int, changed: float) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = len(data), mode, changed
    tar.addfile(member, io.BytesIO(data))


def compress(tar: Path, file: Path) -> None:
    """Write a file that only its owner can read, flush it, and read it back."""
    file.touch(0o600)
    with tar.open("rb") as source, file.open("wb") as target:
        with gzip.GzipFile("", "wb", _GZIP_LEVEL, target) as zipped:
            shutil.copyfileobj(source, zipped, _CHUNK_BYTES)
        target.flush()
        flush(target.fileno())
    with _opened(file) as (written, _):
        _check_sum(written)


def manifest_of(file: Path) -> Manifest:
    """Raises InvalidInput if the file is no backup."""
    with _opened(file) as (_, tar):
        return _manifest_in(tar, file)


def unpack(file: Path, folder: Path) -> Manifest:
    """Unpack into a new folder, and nowhere else. Raises InvalidInput if the file is damaged or no backup."""
    with _opened(file) as (zipped, tar):
        manifest = _manifest_in(tar, file)
        while member := tar.next():
            source = tar.extractfile(member) if member.isfile() and _is_ours(member.name) else None
            if not source:
                raise _no_backup(file, f"it holds {member.name!r}")
            target = folder / member.name
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as copy:
                shutil.copyfileobj(source, copy, _CHUNK_BYTES)
            target.chmod(member.mode & 0o777 | 0o600)
            os.utime(target, (member.mtime, member.mtime))
        _check_sum(zipped)
    return manifest


@contextmanager
def _opened(file: Path) -> Iterator[tuple[gzip.GzipFile, tarfile.TarFile]]:
    if not file.is_file():
        raise NotFound(f"there is no file {file}.", "Name one that `vaultmem backup` or `serve` wrote.")
    try:
        with gzip.open(file) as zipped, tarfile.open(fileobj=zipped, mode="r|") as tar:
            yield zipped, tar
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, OverflowError) as error:
        raise _no_backup(file, str(error)) from None


def _manifest_in(tar: tarfile.TarFile, file: Path) -> Manifest:
    member = tar.next()
    source = tar.extractfile(member) if member and member.name == MANIFEST and member.isfile() else None
    fields = json.load(source) if source else None
    if not isinstance(fields, dict):
        raise _no_backup(file, "it has no manifest")
    if isinstance(fields.get("format"), int) and fields["format"] > FORMAT:
        raise InvalidInput(f"{file} was written by a later release.", "Upgrade vaultmem.")
    try:
        manifest = msgspec.convert(fields, Manifest)
    except msgspec.ValidationError as error:
        raise _no_backup(file, str(error)) from None
    if not all(_is_ours(f"{VAULT}/{link}") for link in manifest.links):
        raise _no_backup(file, "a link lies outside the vault")
    return manifest


def _check_sum(zipped: gzip.GzipFile) -> None:
    """gzip compares its checksum only at the very end."""
    while zipped.read(_CHUNK_BYTES):
        pass


def _is_ours(name: str) -> bool:
    top, *rest = parts = name.split("/")
    if any(part.lower() in ("", ".", "..", ".git") for part in parts):
        return False
    if top == MACHINE:
        return len(rest) > 1 and rest[1].partition(".")[0] == VAULT
    return name == BUNDLE or (top == VAULT and bool(rest))


def _no_backup(file: Path, why: str) -> InvalidInput:
    return InvalidInput(f"{file} is damaged, or is no backup: {why}. Nothing was changed.", "Use another backup.")
