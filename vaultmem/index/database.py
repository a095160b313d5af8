"""Opening SQLite for derived data, and telling damage (rebuild it) from a disk that fails (say so)."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import apsw

from vaultmem.base.errors import StorageFailed
from vaultmem.base.progress import is_from_callback

IN_LIST = "in (select value from json_each(?))"
"""Takes a JSON list as one parameter, however long it is."""

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EPERM, errno.EROFS, errno.EFBIG, errno.EMFILE)
_PRAGMAS = ("journal_mode = wal", "synchronous = normal", "journal_size_limit = 1000000", "cache_size = -8000")


class Damaged(Exception):
    """Derived data cannot be used as it is. Building it again is the cure."""


class Database(apsw.Connection):
    """With a table of facts about itself. `with database:` is a transaction."""

    def __init__(self, file: Path, schema: str, *pragmas: str) -> None:
        super().__init__(str(file))
        try:
            self.set_busy_timeout(30_000)
            for pragma in (*pragmas, *_PRAGMAS):
                self.rows(f"pragma {pragma}")
            self.rows(f"create table if not exists facts (name text primary key, value) without rowid; {schema}")
        except BaseException:
            self.close()
            raise

    def rows(self, sql: str, *values: Any) -> list[Any]:
        return self.execute(sql, values).fetchall()

    def fact(self, name: str) -> Any:
        return self.execute("select value from facts where name = ?", (name,)).get

    def set_fact(self, name: str, value: object) -> None:
        self.rows("replace into facts values (?, ?)", name, value)


@contextmanager
def damage_in(place: Path, *also: type[Exception]) -> Iterator[None]:
    """Turn the errors of SQLite, the disk and tantivy into Damaged or StorageFailed."""
    try:
        yield
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # tantivy's, which cannot be imported.
        is_of_storage = is_panic or isinstance(error, (apsw.Error, OSError, UnicodeDecodeError, *also))
        if not is_of_storage or is_from_callback(error):
            raise
        if isinstance(error, apsw.FullError | apsw.BusyError) or _is_disk_error(error):
            raise StorageFailed(
                f"the cache in {place} cannot be used: {error}. Your notes are safe.",
                "Free some room, or point VAULTMEM_CACHE_DIR at a folder that can be written.",
            ) from error
        raise Damaged(str(error)) from error


def _is_disk_error(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in _DISK_ERRORS
    return any(f"os error {code})" in str(error) or f"code: {code}," in str(error) for code in _DISK_ERRORS)
