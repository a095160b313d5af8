"""A small store's vectors, held whole in memory. To compare them all is then quicker than a shortlist, and exact."""

from collections.abc import Collection
from typing import Any

import numpy as np

from vaultmem.index.database import Damaged, Database
from vaultmem.index.shortlist import least, matrix
from vaultmem.models.vectors import Vector

_MOST_BYTES = 6_000_000


class SmallStore:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._edition: Any = None
        self._forget()

    def _forget(self) -> None:
        self._ids = self._keys = np.empty(0, np.int64)
        self._vectors = np.empty((0, 0), np.float32)

    def closest(self, query: Vector, limit: int, among: Collection[int] | None) -> list[int] | None:
        """None if the store is not small."""
        if self._db.rows("select 1 from keys limit 1 offset ?", _MOST_BYTES // query.nbytes):
            self._forget()
            return None
        self._load_new(query.nbytes)
        rows = slice(None) if among is None else np.isin(self._keys, np.fromiter(among, np.int64))
        ids = self._ids[rows]
        if len(ids) > limit:
            # Not `@`, whose threads would spin. A damaged vector is picked, so that the caller finds it.
            ids = ids[least(np.nan_to_num(-np.einsum("ij,j", self._vectors, query)[rows], nan=-2), limit)]
        chosen: list[int] = ids.tolist()
        return chosen

    def _load_new(self, width: int) -> None:
        if (edition := self._db.fact("codes")) != self._edition:
            self._edition = edition
            self._forget()
        sql = "select id, key, vector from keys join vectors using (id) where id > ? order by id"
        if rows := self._db.rows(sql, int(self._ids[-1]) if len(self._ids) else 0):
            ids, keys, blobs = zip(*rows, strict=True)
            if not all(isinstance(blob, bytes) and len(blob) == width for blob in blobs):
                raise Damaged("a vector has the wrong length")
            new = matrix(list(blobs))
            self._vectors = np.vstack([self._vectors, new]) if len(self._ids) else new
            self._ids, self._keys = np.append(self._ids, ids), np.append(self._keys, keys)
