"""The form in which every vector leaves this package."""

import numpy as np
from numpy.typing import NDArray

from vaultmem.base.errors import ModelUnavailable

Vector = NDArray[np.float32]
Vectors = NDArray[np.float32]
"""One vector in each row."""


def no_vectors(width: int) -> Vectors:
    return np.empty((0, width), np.float32)


def unit_vectors(raw: Vectors, width: int) -> Vectors:
    """Cut each row to `width` (0 keeps it whole) and scale it to length 1. Raises ModelUnavailable."""
    if raw.shape[1] < width:
        raise ModelUnavailable(
            f"the model gave {raw.shape[1]} dimensions, not {width}. "
            "Lower `dimensions` under [model] in vaultmem.toml, or remove it."
        )
    cut = raw[:, : width or None].astype(np.float64)
    lengths = np.linalg.norm(cut, axis=1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise ModelUnavailable(
            "the model gave a vector that is all zeros or not a number. "
            "Check that `name` under [model] in vaultmem.toml is an embedding model."
        )
    unit: Vectors = (cut / lengths).astype(np.float32)
    return unit
