"""A request id makes one asker's retry harmless, and says nothing about any other asker."""

import pytest

from tests.support import put

DOGS, TUNING = "Are dogs welcome?", "Do you tune xylophones?"


@pytest.fixture
def shop(vault):
    put(vault.path, {"sites/shop/a.md": "We ship.", "vaultmem.toml": '[model]\nprovider = "openai"\nname = "none"\n'})
    return vault.site("shop")


@pytest.mark.parametrize("field", ["person", "conversation"])
def test_another_askers_request_id_does_not_hide_a_question(shop, vault, field):
    first = shop.ask(DOGS, request_id="1", **{field: "ana"})
    second = shop.ask(TUNING, request_id="1", **{field: "ben"})
    assert second.handoff != first.handoff
    assert {handoff.question for handoff in vault.handoffs.list().handoffs} == {DOGS, TUNING}


def test_a_retry_says_that_nothing_was_stored(shop):
    shop.ask(DOGS, "ana", request_id="1")
    assert "seen before" in shop.ask(DOGS, "ana", request_id="1").warnings[-1]


@pytest.mark.slow
def test_a_retry_does_not_bring_back_what_was_forgotten(shop, vault):
    shop.ask(DOGS, "ana", request_id="1")
    vault.person("ana").forget()
    assert shop.ask(DOGS, "ana", request_id="1").handoff is None
    assert shop.ask(TUNING, "ben", request_id="1").handoff
