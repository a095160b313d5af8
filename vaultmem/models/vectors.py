"""The form in which every vector leaves this package."""

import numpy as np
from numpy.typing import NDArray

from vaultmem.base.errors import ModelUnavailable

Vector = NDArray[np.float32]
Vectors = NDArray[np.float32]
"""One vector in each row."""


_UNUSABLE = (
    "the model gave a vector that is all zeros or not a number. "
    "Check that `name` under [model] in vaultmem.toml is an embedding model."
)


class TextsRefused(ModelUnavailable):
    """Some texts of a batch got no vector, and the model works for others."""

    def __init__(self, reasons: dict[int, str], vectors: Vectors) -> None:
        super().__init__(next(iter(reasons.values())))
        self.reasons = reasons
        """By the row of each refused text."""
        self.vectors = vectors
        """A row for every text. Those of the refused ones mean nothing."""


def no_vectors(width: int) -> Vectors:
    return np.empty((0, width), np.float32)


def unit_vectors(raw: Vectors, width: int, refused: dict[int, str] | None = None) -> Vectors:
    """Cut each row to `width` (0 keeps it whole) and scale it to length 1. Raises ModelUnavailable.

    That is TextsRefused if any rows are listed in `refused` or cannot be scaled.
    """
    if raw.shape[1] < width:
        raise ModelUnavailable(
            f"the model gave {raw.shape[1]} dimensions, not {width}.",
            "Lower `dimensions` under [model] in vaultmem.toml, or remove it.",
        )
    cut = raw[:, : width or None].astype(np.float64)
    lengths = np.linalg.norm(cut, axis=1, keepdims=True)
    is_usable = np.isfinite(lengths) & (lengths > 0)
    unit: Vectors = np.divide(cut, lengths, out=np.zeros_like(cut), where=is_usable).astype(np.float32)
    if reasons := dict.fromkeys(np.flatnonzero(~is_usable).tolist(), _UNUSABLE) | (refused or {}):
        raise TextsRefused(reasons, unit)
    return unit
