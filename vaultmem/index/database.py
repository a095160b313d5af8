"""Opening SQLite for derived data, and telling damage (rebuild it) from a disk that fails (say so)."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from vaultmem.base.errors import StorageFailed

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EPERM, errno.EROFS, errno.EFBIG, errno.EMFILE)
_PRAGMAS = ("journal_mode = wal", "synchronous = normal", "journal_size_limit = 1000000", "cache_size = -16000")


class Damaged(Exception):
    """Derived data cannot be used as it is. Building it again is the cure."""


def connect(file: Path, *pragmas: str) -> apsw.Connection:
    connection = apsw.Connection(str(file))
    try:
        connection.set_busy_timeout(30_000)
        for pragma in (*pragmas, *_PRAGMAS):
            connection.execute(f"pragma {pragma}").fetchall()
    except BaseException:
        connection.close()
        raise
    return connection


@contextmanager
def damage_in(place: Path, *also: type[Exception]) -> Iterator[None]:
    """Turn the errors of SQLite, the disk and tantivy into Damaged or StorageFailed."""
    try:
        yield
    except BaseException as error:
        if (
            not isinstance(error, (apsw.Error, OSError, UnicodeDecodeError, *also))
            and type(error).__name__ != "PanicException"
        ):
            raise
        if isinstance(error, apsw.FullError | apsw.BusyError) or _is_disk_error(error):
            raise StorageFailed(
                f"the cache in {place} cannot be used: {error}. Your notes are safe. "
                "Free some room, or point VAULTMEM_CACHE_DIR at a folder that can be written."
            ) from error
        raise Damaged(str(error)) from error


def _is_disk_error(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in _DISK_ERRORS
    return any(f"os error {code})" in str(error) or f"code: {code}," in str(error) for code in _DISK_ERRORS)
