"""When the reader and the reranker are prepared, and what happens without them."""

import pytest

from tests.answers.conftest import BIKE_SHOP, NO_MODELS
from tests.support import paths, put, run_json

NOTES = {
    "wiki/Backup talk.md": "We talked about where the backups are kept. Nobody knew where the backups are kept.",
    "wiki/Storage.md": "The nightly backups are stored in the Helsinki data centre.",
    "wiki/Incident.md": "Error E4711 was seen once.",
    "wiki/Errors.md": "An error means that the disk is full. That is what such an error code means.",
}


@pytest.fixture
def missing_model(monkeypatch):
    """Preparing this one fails at once, and says so. That shows each try."""
    for model in ("READER", "RERANKER"):
        monkeypatch.delenv(f"VAULTMEM_{model}_ENABLED")
        monkeypatch.setenv(f"VAULTMEM_{model}_MODEL", "/no/such/model")


def tried(warnings):
    return any("no model folder" in warning for warning in warnings)


@pytest.mark.slow
def test_index_prepares_the_reader_only_in_a_vault_with_a_site(missing_model, vault):
    assert not tried(put(vault.path, NO_MODELS) and vault.index().warnings)
    put(vault.path / "sites/bikes", BIKE_SHOP)
    assert tried(vault.index().warnings)


@pytest.mark.slow
def test_index_prepares_the_reranker_when_told_to(missing_model, vault):
    put(vault.path, NO_MODELS)
    assert tried(vault.index(reranker=True).warnings)


@pytest.mark.slow
def test_ingest_prepares_the_reader(missing_model, vault, tmp_path):
    assert tried(vault.site("bikes").ingest(put(tmp_path / "pages", BIKE_SHOP)).warnings)


@pytest.mark.slow
def test_without_the_reader_ask_offers_pages_and_says_why(missing_model, vault):
    put(vault.path / "sites/bikes", BIKE_SHOP)
    answer = vault.site("bikes").ask("Can unused goods be returned?")
    assert (answer.answered, answer.pages[0].path) == (False, "sites/bikes/faq.md")
    assert answer.handoff
    assert not answer.reranked
    assert "not on this machine yet. Run `vaultmem index`" in answer.warnings[0]


def test_search_goes_on_without_the_reranker_and_says_so(missing_model, vault):
    put(vault.path, NOTES)
    result = vault.search("backups", mode="keyword", rerank=True)
    assert result.hits
    assert not result.reranked
    assert "not on this machine yet" in result.warnings[0]


@pytest.mark.slow
def test_doctor_warns_while_the_reader_is_missing(missing_model, vault):
    put(put(vault.path, NO_MODELS) / "sites/bikes", BIKE_SHOP)
    assert [check.state for check in vault.doctor().checks if check.name == "reader"] == ["warn"]


@pytest.mark.slow
def test_reranking_puts_the_answer_before_the_echo(reranker, vault):
    put(vault.path, NOTES)
    question = "In which city are the backups kept?"
    assert paths(vault.search(question, 1, "keyword")) == ["wiki/Backup talk.md"]
    result = run_json("search", question, "--rerank", "--mode", "keyword", "--limit", "1")
    assert result["reranked"]
    assert [hit["path"] for hit in result["hits"]] == ["wiki/Storage.md"]


@pytest.mark.slow
def test_an_exact_match_stays_first(reranker, vault):
    put(vault.path, NOTES)
    assert paths(vault.search("what does error E4711 mean", mode="keyword", rerank=True))[0] == "wiki/Incident.md"
