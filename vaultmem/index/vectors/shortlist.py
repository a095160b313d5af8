"""Vectors quantised to two bits a dimension, held in memory. They pick the few that are worth comparing in full.

A scan of the high bits keeps a small share of the vectors, and both bits then choose among those.
"""

import os
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vaultmem.index.database import Database
from vaultmem.models.vectors import Vector

_CENTRE_SAMPLE = 4096  # Vectors from which the mean and the deviation are estimated.
_STEP = 4096  # Vectors that are read or encoded together.
_SCAN_KEEPS = 0.04  # The share of the vectors that the scan of the high bits keeps,
_SCAN_KEEPS_AT_LEAST = 3_000  # and their least number.
_QUERY_CENTRING = 0.75
"""The share of the mean that a query loses. At 1 it misses vectors near the mean; at 0 quantisation error dominates."""
_MAX_WEIGHT = 15  # A query's dimensions are quantised to weights of 4 bits.


class Shortlist:
    """The codes of all vectors. A code counts deviations from their centre: from zero, most bits would be alike."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._version: Any = None
        self._reset()

    def _reset(self) -> None:
        self._size = 0
        self._table: NDArray[np.uint64] = np.empty((0, 0), np.uint64)
        """A row of ids, a row of keys, then a row for each 64 high bits, then the same for the low bits."""

    def encode_new(self) -> None:
        """Give new vectors their codes. Each time the store has doubled, it is centred and encoded anew."""
        last: Any = self._db.execute("select max(id) from keys").get
        done = self._db.fact("encoded") or 0
        facts = {"encoded": last}
        if last is None:
            return
        if last >= 2 * (self._db.fact("fitted") or 0):
            sql = "select vector from vectors where id in (select id from keys order by key limit ?)"
            sample = _matrix([row[0] for row in self._db.execute(sql, (_CENTRE_SAMPLE,))])
            facts |= {"centre": sample.mean(0).tobytes(), "deviation": float(sample.std(0).mean())}
            facts |= {"fitted": last, "codes": os.urandom(8).hex()}
            done = 0
        self._db.executemany("replace into facts values (?, ?)", facts.items())
        while rows := self._db.rows("select * from vectors where id > ? order by id limit ?", done, _STEP):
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
        centred = query - _QUERY_CENTRING * self._centre()
        signs, sizes = _packed(centred > 0), abs(centred)
        high, low = slice(2, 2 + len(signs)), slice(2 + len(signs), None)
        if table.shape[1] > (kept := max(_SCAN_KEEPS_AT_LEAST, 2 * limit, int(table.shape[1] * _SCAN_KEEPS))):
            columns = _smallest(_distances(table[high], signs, sizes >= np.median(sizes)), kept)
            table = np.stack([row.take(columns) for row in table])  # On the whole slice, `take` would first copy it.
        weights = np.rint(sizes * _MAX_WEIGHT / (sizes.max() or 1)).astype(np.uint8)
        distances = 2 * _distances(table[high], signs, weights) + _distances(table[low], signs, weights)
        ids: list[int] = table[0, _smallest(distances, limit)].tolist()
        return ids

    def _centre(self) -> Vector:
        return np.frombuffer(self._db.fact("centre"), np.float32)

    def _encode(self, vectors: NDArray[np.float32]) -> NDArray[np.uint64]:
        offsets = vectors - self._centre()
        high = offsets > 0
        return np.hstack([_packed(high), _packed(high == (abs(offsets) > self._db.fact("deviation")))])

    def _load_new(self) -> None:
        if (version := self._db.fact("codes")) != self._version:
            self._version = version
            self._reset()
        sql = "select id, key, code from keys where id > ? order by id limit ?"
        while rows := self._db.rows(sql, int(self._table[0, self._size - 1]) if self._size else 0, _STEP):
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


def _distances(words: NDArray[np.uint64], signs: NDArray[np.uint64], weights: NDArray[Any]) -> NDArray[np.uint32]:
    """For each column, the summed weights of the dimensions in which its bit differs from the sign."""
    masks = [_packed(weights >> place & 1)[:, None] for place in range(int(weights.max()).bit_length())]
    distances = np.zeros(words.shape[1], np.uint32)
    for start in range(0, len(distances), 2 * _STEP):  # In pieces that fit the processor's cache.
        piece = slice(start, start + 2 * _STEP)
        differing = words[:, piece] ^ signs[:, None]
        for place, mask in enumerate(masks):
            distances[piece] += np.bitwise_count(differing & mask).sum(0, np.uint32) << place
    return distances


def _smallest(distances: NDArray[Any], count: int) -> NDArray[np.intp]:
    """All that tie at the cut stay, so the order in which they were stored does not matter."""
    return np.flatnonzero(distances <= np.partition(distances, count - 1)[count - 1])


def _packed(bits: NDArray[Any]) -> NDArray[np.uint64]:
    padded = np.zeros((*bits.shape[:-1], -(-bits.shape[-1] // 64) * 64), bool)
    padded[..., : bits.shape[-1]] = bits
    return np.packbits(padded, axis=-1).view(np.uint64)


def _matrix(blobs: list[Any]) -> NDArray[np.float32]:
    return np.frombuffer(b"".join(blobs), np.float32).reshape(len(blobs), -1)
