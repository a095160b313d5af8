"""Vaults for tests of the index and of search: by keywords alone, or with cheap vectors from a scripted endpoint."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

import vaultmem
from tests.models.endpoint_server import EndpointServer
from tests.support import paths, put

AT_ENDPOINT = {"vaultmem.toml": '[model]\nprovider = "openai"\nname = "scripted"\ndimensions = 64\n'}


@contextmanager
def opened(root, notes):
    with vaultmem.open_vault(put(root, notes)) as vault:
        yield vault


def found(vault, query, **options):
    return paths(vault.search(query, mode="keyword", **options))


def cached(pattern):
    return sorted(Path(os.environ["VAULTMEM_CACHE_DIR"]).glob(pattern))


@pytest.fixture
def endpoint(monkeypatch):
    with EndpointServer(width=64) as server:
        monkeypatch.setenv("VAULTMEM_EMBEDDING_URL", server.url)
        yield server


@pytest.fixture
def cheap(root, endpoint):
    """A vault whose vectors come from a scripted endpoint."""
    return put(root, {"vaultmem.toml": "format = 1\n" + AT_ENDPOINT["vaultmem.toml"]})
