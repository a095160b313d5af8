import warnings

import pytest

from tests.support import put
from vaultmem.agents.tool_results import for_model
from vaultmem.server.app import SERVED
from vaultmem.server.calls import endpoint_of


@pytest.mark.parametrize("letter", ["a", "汉", "😀"])
def test_a_tools_result_is_cut_by_bytes(vault, letter):
    put(vault.path, {"long.md": f"{letter * 99}\n" * 450})
    text = for_model(vault.read("long.md"), str)
    assert 39_000 < len(text.encode()) < 40_200
    assert "[Cut: " in text


def test_the_routes_are_built_with_no_warning():
    with warnings.catch_warnings(action="error"):
        for operation in SERVED:
            endpoint_of(operation)
