"""One bit for each dimension, held in memory: a scan of these picks the few vectors worth comparing in full."""

import os
from collections.abc import Collection
from typing import Any

import apsw
import numpy as np
from numpy.typing import NDArray

from vaultmem.models.vectors import Vector

_CENTRE_SAMPLE = 4096
_STEP = 4096


class Shortlist:
    """A bit says on which side of the centre a value lies. Around zero, most bits would be the same for all."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self._edition: Any = None
        self._forget()

    def _forget(self) -> None:
        self._size = 0
        self._table: NDArray[np.uint64] = np.empty((0, 0), np.uint64)
        """A row of ids, a row of keys, then a row for each 64 bits of the codes."""

    def _fact(self, name: str) -> Any:
        return self._db.execute("select value from facts where name = ?", (name,)).get

    def encode_new(self) -> None:
        """Give new vectors their codes. Each time the store has doubled, it is centred and encoded anew."""
        last: Any = self._db.execute("select max(id) from keys").get
        done = self._fact("encoded") or 0
        facts = {"encoded": last}
        if last is None:
            return
        if last >= 2 * (self._fact("centred") or 0):
            sql = "select vector from vectors where id in (select id from keys order by key limit ?)"
            facts["centre"] = _matrix([row[0] for row in self._db.execute(sql, (_CENTRE_SAMPLE,))]).mean(0).tobytes()
            facts |= {"centred": last, "codes": os.urandom(8).hex()}
            done = 0
        self._db.executemany("replace into facts values (?, ?)", facts.items())
        while rows := self._db.execute(
            "select * from vectors where id > ? order by id limit ?", (done, _STEP)
        ).fetchall():
            codes = self._encode(_matrix([vector for _, vector in rows]))
            updates = [(code.tobytes(), id) for code, (id, _) in zip(codes, rows, strict=True)]
            self._db.executemany("update keys set code = ? where id = ?", updates)
            done = rows[-1][0]

    def closest(self, query: Vector, limit: int, among: Collection[int] | None) -> list[int]:
        self._load_new()
        table = self._table[:, : self._size]
        if self._size and among is not None:
            table = table[:, np.isin(table[1], np.fromiter(among, np.uint64))]
        if table.shape[1] <= limit:
            return table[0].tolist() if self._size else []
        distances = np.zeros(table.shape[1], np.uint16)
        for row, word in zip(table[2:], self._encode(query[None])[0], strict=True):
            distances += np.bitwise_count(row ^ word)
        # All that tie at the cut stay, so the order in which they were stored does not matter.
        ids: list[int] = table[0, distances <= np.partition(distances, limit)[limit]].tolist()
        return ids

    def _encode(self, vectors: NDArray[np.float32]) -> NDArray[np.uint64]:
        bits = np.zeros((len(vectors), -(-vectors.shape[1] // 64) * 64), bool)
        bits[:, : vectors.shape[1]] = vectors > np.frombuffer(self._fact("centre"), np.float32)
        return np.packbits(bits, axis=1).view(np.uint64)

    def _load_new(self) -> None:
        if (edition := self._fact("codes")) != self._edition:
            self._edition = edition
            self._forget()
        sql = "select id, key, code from keys where id > ? order by id limit ?"
        while rows := self._db.execute(
            sql, (int(self._table[0, self._size - 1]) if self._size else 0, _STEP)
        ).fetchall():
            ids, keys, codes = zip(*rows, strict=True)
            words = np.frombuffer(b"".join(codes), np.uint64).reshape(len(rows), -1).T
            end = self._size + len(rows)
            if end > self._table.shape[1]:
                grown = np.empty((len(words) + 2, end + end // 4), np.uint64)
                grown[: len(self._table), : self._size] = self._table[:, : self._size]
                self._table = grown
            self._table[:2, self._size : end] = np.array([ids, keys], np.uint64)
            self._table[2:, self._size : end] = words
            self._size = end


def _matrix(blobs: list[Any]) -> NDArray[np.float32]:
    return np.frombuffer(b"".join(blobs), np.float32).reshape(len(blobs), -1)
