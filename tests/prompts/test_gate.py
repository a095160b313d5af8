"""What prompts, as people type them, get from the example vault with the real model."""

import shutil

import pytest

import vaultmem
from tests.support import MODELS, PROJECT, paths

pytestmark = pytest.mark.slow
DROP_REDIS = "wiki/decisions/Drop Redis.md"
WHY = "why did we drop redis?"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """One for all, since embedding it takes seconds. No test writes to it."""
    home = tmp_path_factory.mktemp("example")
    MODELS.mkdir(parents=True, exist_ok=True)
    (home / "models").symlink_to(MODELS)
    return shutil.copytree(PROJECT / "vault", home / "vault")


@pytest.fixture
def recall(example, monkeypatch):
    monkeypatch.setenv("VAULTMEM_CACHE_DIR", str(example.parent))
    with vaultmem.open_vault(example) as vault:
        yield vault.recall


def test_a_sure_passage_is_quoted_with_its_place_kind_and_date(recall):
    assert f"- {DROP_REDIS}:9 (decision, 2026-03-17, Why we dropped it)\n  We dropped Redis" in recall(WHY).text


def test_a_superseded_note_is_not_named_but_as_replaced(recall):
    assert "- wiki/decisions/Keep sessions in Redis.md" not in recall("why did we keep sessions in redis?").text


def test_each_of_several_queries_is_answered_and_nothing_comes_twice(recall):
    block = recall([WHY, "why was Redis dropped", "PAY-4090"])
    assert "PAY-4090" in block.text
    assert len({hit.text for hit in block.hits}) == len(block.hits)


@pytest.mark.parametrize("budget", [300, 450, 1000])
def test_a_block_keeps_to_its_budget(recall, budget):
    assert 0 < len(recall(WHY, budget=budget).text) <= budget


def test_what_does_not_fit_is_counted(recall):
    block = recall(WHY, budget=0)
    assert block.text == ""
    assert block.left_out["over_budget"] > 0


def test_what_was_given_is_not_given_again(recall):
    first = recall(WHY)
    again = recall(WHY, without=first.given)
    assert again.text == ""
    assert again.left_out["already_given"] == len(first.hits)


@pytest.mark.parametrize(
    "prompt",
    ["thanks", "Go on!", "¡Muchas gracias!", "", "👍", "Who composed the Four Seasons?", "explain quicksort " * 900],
    ids=lambda prompt: prompt[:20],
)
def test_small_talk_and_far_prompts_get_nothing(recall, prompt):
    assert recall(prompt).text == ""


def test_a_note_that_may_apply_is_pointed_to_in_a_line(recall):
    block = recall("ship it to prod")
    assert 0 < len(block.pointers) <= 5
    assert [f"\n- {pointer.path}:{pointer.line}" in block.text for pointer in block.pointers] == [True] * len(
        block.pointers
    )
    assert {pointer.path for pointer in block.pointers}.isdisjoint(paths(block))


def test_a_follow_up_is_read_with_the_prompt_before_it(recall):
    assert DROP_REDIS not in paths(recall("and why was that?"))
    assert DROP_REDIS in paths(recall("and why was that?", before="I see that we dropped Redis in March"))


def test_a_new_subject_is_not_read_with_the_prompt_before_it(recall):
    assert recall("Who composed the Four Seasons?", before=WHY).text == ""


def test_a_long_trace_is_searched_by_its_telling_lines(recall):
    frames = "".join(f'  File "/app/lib/mod{n}.py", line {n}, in call\n    return inner(request)\n' for n in range(200))
    trace = f"Traceback (most recent call last):\n{frames}PaymentError: PAY-4090\n{frames}what now?"
    assert "PAY-4090" in recall(trace).hits[0].text
