"""The vector of each token, in a file beside a compiled model.

It is most of a multilingual model's size, and a text needs few of its rows. So they are read as they are needed:
mapped into memory, each would bring its neighbours along, and soon the whole table.
"""

import os
import weakref
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vaultmem.models.vectors import Vector, Vectors

TABLE = "tokens.table"
_KEPT_ROWS = 4096


def save_table(values: NDArray[np.int8], steps: Vector, folder: Path) -> None:
    """A token's vector is its row of values times its step."""
    rows = np.empty(len(steps), [("values", np.int8, values.shape[1]), ("step", np.float32)])
    rows["values"], rows["step"] = values, steps
    with (folder / TABLE).open("wb") as file:
        np.save(file, rows)


class TokenTable:
    """Safe across threads."""

    def __init__(self, folder: Path) -> None:
        layout = np.load(folder / TABLE, mmap_mode="r")
        file, size, start = os.open(folder / TABLE, os.O_RDONLY), layout.itemsize, layout.offset
        weakref.finalize(self, os.close, file)
        self._row = layout.dtype
        self._read = lru_cache(_KEPT_ROWS)(lambda id: os.pread(file, size, start + id * size))

    def vectors(self, ids: Sequence[int]) -> Vectors:
        rows = np.frombuffer(b"".join(map(self._read, ids)), self._row)
        vectors: Vectors = rows["values"] * rows["step"][:, None]
        return vectors
