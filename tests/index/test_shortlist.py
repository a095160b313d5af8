"""The store compares only a shortlist in full, and must still find the nearest vectors."""

from contextlib import closing

import numpy as np
import pytest

from vaultmem.index.vectors import SqliteVectors
from vaultmem.models.vectors import unit_vectors

COUNT, QUERIES = 12_000, 20


@pytest.mark.parametrize("width", [100, 384])
@pytest.mark.parametrize("among", [None, range(0, COUNT, 2)], ids=["all", "filtered"])
def test_the_exact_top_ten_are_found(tmp_path, width, among):
    chance = np.random.default_rng(0)
    centre = chance.normal(size=width)  # A model's vectors all lean one way.
    vectors, queries = np.split(unit_vectors(centre + chance.normal(size=(COUNT + QUERIES, width)), 0), [COUNT])
    keys = np.array(among or range(COUNT))
    with closing(SqliteVectors(tmp_path / "vectors.db")) as store:
        store.put(range(COUNT), ["team"] * COUNT, vectors)
        found = [store.nearest(query, 10, among) for query in queries]
    exact = [keys[np.argsort(-(vectors[keys] @ query))[:10]] for query in queries]
    assert np.mean([np.isin(best, list(hits)) for best, hits in zip(exact, found, strict=True)]) >= 0.98
