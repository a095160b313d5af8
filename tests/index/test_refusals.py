"""An endpoint that refuses passages, is down, or changes its model, as `index`, `search` and `doctor` meet it."""

import json
import os
import re
import threading
import time
from dataclasses import replace

import pytest

import vaultmem
from tests.models.endpoint_server import Reply
from tests.searching import AT_ENDPOINT, cached, opened
from tests.support import PROJECT, paths, put, run, run_json
from vaultmem.base import retries
from vaultmem.base.retries import Outage
from vaultmem.models import endpoint as endpoint_module

NOTES = AT_ENDPOINT | {f"n{number}.md": f"note {number}" for number in range(100)} | {"n50.md": "poison"}
ONE_NOTE = AT_ENDPOINT | {"a.md": "apple"}
TOO_LONG = {"error": {"message": "input is too large"}}


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE_SECONDS", 0)


def refusing(word, reply):
    return lambda body: reply if any(word in text for text in body["input"]) else None


@pytest.fixture
def poisoned(tmp_path, endpoint):
    """A vault that was indexed while the endpoint refused one passage."""
    endpoint.rule = refusing("poison", Reply(400, TOO_LONG))
    with opened(tmp_path, ONE_NOTE | {"bad.md": "poison"}) as vault:
        vault.index()
        yield vault


@pytest.mark.slow
@pytest.mark.parametrize("status", [400, 413, 500, 200])
def test_one_refused_passage_is_named_and_the_others_are_embedded(tmp_path, endpoint, status):
    endpoint.rule = refusing("poison", Reply(status, TOO_LONG))
    with opened(tmp_path, NOTES) as vault:
        report = vault.index()
    assert report.embedded == 99
    assert not report.failed
    assert re.search(r"refused 1 passage.*: n50\.md:1\..*input is too large", report.warnings[0])


@pytest.mark.slow
def test_a_vector_of_zeros_costs_only_its_own_passage(tmp_path, endpoint):
    def zeros_for_poison(body):
        answer = endpoint.answer(body["input"])
        for item in answer["data"]:
            if "poison" in body["input"][item["index"]]:
                item["embedding"] = [0] * 64
        return Reply(body=answer)

    endpoint.rule = zeros_for_poison
    with opened(tmp_path, NOTES) as vault:
        assert vault.index().embedded == 99


def test_a_search_finds_a_refused_passage_by_its_words_and_does_not_send_it_again(poisoned, endpoint):
    endpoint.requests.clear()
    with vaultmem.open_vault(poisoned.path) as later:
        result = later.search("bad")
    assert result.mode == "partial"
    assert "bad.md" in paths(result)
    assert endpoint.texts == ["bad"]


def test_doctor_names_a_refused_passage(poisoned):
    (check,) = [check for check in poisoned.doctor().checks if check.name == "vectors"]
    assert check.state == "warn"
    assert "bad.md:1" in check.detail


@pytest.mark.slow
def test_index_tries_a_refused_passage_again(poisoned, endpoint):
    assert not poisoned.index().failed
    endpoint.rule = lambda body: None
    assert poisoned.index().warnings == ()
    assert poisoned.search("apple").mode == "hybrid"


def test_a_refusal_is_not_named_outside_its_scope(poisoned):
    assert poisoned.view(scopes=["person:ana"]).index().warnings == ()


@pytest.mark.slow
@pytest.mark.parametrize(("word", "status"), [("", 400), ("", 401), ("apple", 400)])
def test_index_exits_with_1_when_the_endpoint_refuses_everything(tmp_path, endpoint, word, status):
    endpoint.rule = refusing(word, Reply(status))
    done = run("index", "--vault", put(tmp_path, ONE_NOTE))
    assert done.returncode == 1
    assert str(status) in done.stderr


def test_a_server_that_refuses_any_text_blames_no_passage(tmp_path, endpoint):
    endpoint.rule = lambda body: Reply(400)
    with opened(tmp_path, NOTES) as vault:
        assert ".md" not in str(vault.index().warnings)
    assert len(endpoint.requests) <= 4


@pytest.fixture
def hanging(endpoint):
    """A function that makes the endpoint hang."""
    release = threading.Event()
    yield lambda: setattr(endpoint, "rule", lambda body: Reply(0, after=release))
    release.set()


@pytest.fixture
def was_down(tmp_path, endpoint, hanging, monkeypatch):
    """A vault whose last search met a hanging endpoint, which has recovered since."""
    hasty = replace(endpoint_module.QUERY_RETRIES, attempts=1, answer_seconds=0.05)
    with opened(tmp_path, ONE_NOTE) as vault:
        vault.index()
        hanging()
        with monkeypatch.context() as patch:
            patch.setattr(endpoint_module, "QUERY_RETRIES", hasty)
            assert vault.search("apple").mode == "keyword"
        endpoint.arrived.wait(60)
        endpoint.rule = lambda body: None
        endpoint.requests.clear()
        yield vault


@pytest.mark.slow
def test_another_process_does_not_wait_for_an_endpoint_that_was_down(was_down, endpoint):
    result = run_json("search", "pear", "--vault", was_down.path)
    assert result["mode"] == "keyword"
    assert "does not answer" in result["warnings"][0]
    assert "pear" not in endpoint.texts


@pytest.mark.slow
def test_an_outage_is_forgotten_after_a_minute(was_down):
    os.utime(*cached("outages/*"), (time.time() - 61,) * 2)
    assert was_down.search("apple").mode == "hybrid"


@pytest.mark.slow
def test_index_ends_an_outage(was_down):
    was_down.index()
    assert was_down.search("apple").mode == "hybrid"


@pytest.mark.slow
def test_doctor_tries_an_endpoint_that_was_down(was_down):
    assert [check.state for check in was_down.doctor().checks if check.name == "model"] == ["ok"]


@pytest.mark.slow
def test_index_goes_on_when_another_process_finds_the_endpoint_down(tmp_path, endpoint):
    endpoint.rule = lambda body: Outage(f"{endpoint.url}/embeddings").remember("Down.")
    with opened(tmp_path, NOTES) as vault:
        assert vault.index().embedded == 100
        assert "Down." in vault.search("note").warnings[0]


@pytest.mark.slow
def test_only_the_first_prompt_hook_waits_for_a_hanging_endpoint(root, vault, endpoint, hanging):
    put(root, AT_ENDPOINT | {"wiki/Backups.md": "Backups are kept for 35 days."})
    vault.index()
    hanging()
    for prompt in ("How long are backups kept?", "For how many days are backups kept?"):
        done = run("hook", "prompt", "--no-sync", stdin=json.dumps({"session_id": prompt, "prompt": prompt}))
    assert "35 days" in done.stdout
    assert prompt not in endpoint.texts


@pytest.mark.parametrize(
    "rule",
    [lambda body: Reply(400) if "dimensions" in body else None, lambda body: None],
    ids=["refusing dimensions, as vLLM", "taking dimensions"],
)
def test_the_manuals_recipe_for_qwen_works(tmp_path, endpoint, rule):
    blocks = re.findall(r"(?ms)^```toml\n(.*?)^```$", (PROJECT / "docs/models.md").read_text())
    (recipe,) = [block for block in blocks if "Qwen3" in block]
    endpoint.width, endpoint.rule = 4096, rule
    with opened(tmp_path, {"vaultmem.toml": recipe, "a.md": "apple"}) as vault:
        assert vault.search("apple").mode == "hybrid"
    assert any(re.fullmatch(r"Instruct: .+\nQuery:apple", text) for text in endpoint.texts)
