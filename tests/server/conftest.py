from pathlib import Path

import pytest

import vaultmem
from tests.searching import AT_ENDPOINT, cheap, endpoint
from tests.support import put

__all__ = ["cheap", "endpoint"]


@pytest.fixture
def dentist(cheap):
    return put(Path(vaultmem.init_vault(cheap.with_name("dentist"), "ops").path), AT_ENDPOINT)
