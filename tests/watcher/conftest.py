import pytest

from tests.searching import cheap, endpoint
from tests.support import put
from tests.watching import Watching

__all__ = ["cheap", "endpoint"]


@pytest.fixture
def watching(cheap):
    with Watching(put(cheap, {"a.md": "zeppelin"})) as watcher:
        yield watcher
