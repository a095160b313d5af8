import pytest

from tests.searching import AT_ENDPOINT, endpoint
from tests.support import put
from tests.watching import Watching

__all__ = ["endpoint"]


@pytest.fixture
def cheap(root, endpoint):
    """A vault whose vectors come from a scripted endpoint."""
    return put(root, {"vaultmem.toml": "format = 1\n" + AT_ENDPOINT["vaultmem.toml"]})


@pytest.fixture
def watching(cheap):
    with Watching(put(cheap, {"a.md": "zeppelin"})) as watcher:
        yield watcher
