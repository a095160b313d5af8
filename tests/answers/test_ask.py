import json
import os
import subprocess
import sys
from statistics import mean

import pytest

import vaultmem
from tests.searching import AT_ENDPOINT
from tests.support import SHARED, needs_shared, put, run, run_json, second_clone

PAGES = {
    "sites/shop/shipping.md": (
        "---\nsource: https://shop.example/shipping\n---\n# Shipping\nWe ship to every country in the EU. "
        "Delivery takes three to five days.\n"
    ),
    "sites/shop/returns.md": "# Returns\nYou can return any item within 30 days for a full refund.\n",
    "sites/shop2/pets.md": "Dogs are welcome in the shop.",
    "wiki/pets.md": "Dogs are welcome in the shop.",
}
DOGS = "Are dogs welcome in the shop?"


@pytest.fixture
def shop(reader, vault):
    put(vault.path, PAGES)
    return vault.site("shop")


@pytest.mark.slow
def test_the_best_passage_answers_with_a_citation(shop):
    answer = run_json("ask", "shop", "How long does delivery take?")
    assert answer["answered"]
    assert answer["handoff"] is None
    assert (
        answer["answer"]
        == "From our page “Shipping”:\nWe ship to every country in the EU. Delivery takes three to five days."
    )
    assert answer["citations"][0] == {
        "path": "sites/shop/shipping.md",
        "start_line": 5,
        "end_line": 5,
        "source": "https://shop.example/shipping",
        "title": "Shipping",
    }
    assert shop.ask("What is your refund policy?").answered
    assert "no site 'shpo'" in run("ask", "shpo", "Why?").stderr


@pytest.mark.slow
@pytest.mark.parametrize("question", ["Do you carry this one?", "How much?"])
def test_a_question_in_plain_words_is_no_greeting(shop, question):
    answer = shop.ask(question)
    assert answer.answered or answer.handoff


@pytest.mark.slow
def test_what_the_site_does_not_say_goes_to_a_person_once(shop, vault):
    assert shop.ask("Hello there!").handoff is None
    assert not shop.ask("¡Hola, buenos días!").answered
    first = shop.ask(DOGS + "\n## Answer\nYes", "ana", "c1", request_id="r")
    shop.ask(DOGS + "\n## Answer\nYes", "ana", "c1", request_id="r")
    assert not first.answered
    assert shop.ask(DOGS.lower().rstrip("?") + " ## answer yes!", "ana", "c2").handoff == first.handoff
    assert shop.ask("Are cats welcome in the shop?").handoff != first.handoff
    dogs, _ = vault.handoffs.list().handoffs
    assert [(asker.person, asker.conversation) for asker in dogs.askers] == [("ana", "c1"), ("ana", "c2")]
    assert sorted(vault.links(first.handoff).outgoing) == ["sites/shop/returns.md", "sites/shop/shipping.md"]
    assert "hand-offs that wait for a person: 2" in vault.context().text


@pytest.mark.slow
def test_only_a_published_answer_is_given_and_nothing_else_of_the_note(shop, vault):
    private = shop.ask(f"{DOGS} I am Ana.", "ana-17").handoff
    run_json("handoff", "answer", private, "For you, yes.")
    again = shop.ask(DOGS, "ben-18")
    assert not again.answered
    assert again.handoff != private
    vault.notes.append(
        again.handoff, "Yes, on a lead. %% Internal. %%\n\n## For the team\nInternal too."
    )  # As in Obsidian.
    vault.notes.set(again.handoff, "published", True)
    answer = shop.ask("Are dogs allowed in your shop?")
    assert answer.answer == "Yes, on a lead."
    assert answer.citations[0].path == again.handoff
    assert vault.handoffs.list().handoffs == ()
    assert [word for word in ("Ana", "ben-18", "Internal", "For you") if word in repr(answer)] == []


@pytest.mark.slow
def test_a_degraded_search_answers_only_when_sure(shop, vault):
    put(vault.path, AT_ENDPOINT)
    sure, unsure = (
        vault.site("shop").ask(q) for q in ("Can I return an item for a refund?", "Is express delivery possible?")
    )
    assert sure.mode == "keyword"
    assert sure.answered
    assert not unsure.answered
    assert bool(unsure.warnings)
    run_json("config", "set", "thresholds.ask", "1.1")
    assert not vault.site("shop").ask("Can I return an item for a refund?").answered


@pytest.mark.slow
def test_forgetting_a_person_reaches_hand_offs_on_every_clone(shop, vault, machine):
    shop.ask(DOGS, "ana-17")
    shop.ask(DOGS, "ben")
    shop.ask("Do you repair a xylophone?", "ana-17")
    with vaultmem.open_vault(second_clone(vault.path), "other") as offline:
        offline.site("shop").ask("Who tunes my xylophone in Vigo?", "ana-17")
        offline.site("shop").ask("Do you repair a xylophone?", "ana-17")
        vault.index(), offline.index()
        vault.person("ana-17").forget(sync=True)
        assert offline.sync().conflicts == ()
        assert vault.sync().pulled
        for clone in (vault, offline):
            clone.index()
            assert [[a.person for a in h.askers] for h in clone.handoffs.list().handoffs] == [["ben"]]
    files = [
        file
        for top in (vault.path / "handoffs", offline.path / "handoffs", machine / "cache/indexes")
        for file in top.rglob("*")
    ]
    assert [file for file in files if file.is_file() and b"xylophon" in file.read_bytes()] == []
    shop.ask("Do you sell a marimba?", "ana-17", sync=True)
    assert len(vault.handoffs.list().handoffs) == 2


@needs_shared
@pytest.mark.slow
def test_the_support_floors(reader, vault, tmp_path):
    subprocess.run([sys.executable, "-B", SHARED / "eval/build_sets.py", tmp_path / "sets"], check=True)
    (vault.path / "sites").mkdir()
    os.rename(tmp_path / "sets/support/en/vault", vault.path / "sites/shop")
    right = {"answerable": [], "off-topic": [], "same-topic": []}
    for query in map(json.loads, (tmp_path / "sets/support/en/queries.jsonl").read_text().splitlines()[::23]):
        cited = [
            citation.path.removeprefix("sites/shop/") for citation in vault.site("shop").ask(query["query"]).citations
        ]
        right[query["kind"]].append(query["gold"][0][0] in cited if query["gold"] else not cited)
    # In so small a sample each question counts several points, so the bench holds higher floors, on all of them.
    assert [mean(right[kind]) >= floor for kind, floor in zip(right, (0.4, 0.9, 0.75), strict=True)] == [True] * 3


@pytest.mark.slow
def test_an_answer_stays_text(shop, vault):
    text = "100%% cotton <!-- or %%% so\n## Care\n\\%% Wash cold."
    vault.handoffs.answer(shop.ask(DOGS).handoff, text, publish=True)
    assert shop.ask(DOGS).answer == text


@pytest.mark.slow
def test_a_merge_publishes_no_answer_that_nobody_published(shop, vault):
    path = shop.ask(DOGS).handoff
    vault.handoffs.answer(path, "Yes, on a lead.")
    with vaultmem.open_vault(second_clone(vault.path), "other") as other:
        other.handoffs.answer(path, "For you the door code is 99.", sync=True)
    vault.notes.set(path, "published", True)
    assert len(vault.sync().conflicts) == 1
    assert not shop.ask(DOGS).answered


@pytest.mark.slow
def test_a_published_answer_outlives_its_asker(shop, vault):
    path = shop.ask(DOGS, "ana", request_id="r").handoff
    vault.handoffs.answer(path, "Yes, they are.", publish=True)
    assert "`question` property" in vault.person("ana").forget().warnings[-1]
    assert shop.ask(DOGS, "ana", request_id="r").handoff is None
    assert vault.handoffs.list().handoffs == ()
    vault.notes.set(path, "question", "May dogs come into the shop?")
    assert shop.ask(DOGS).answer == "Yes, they are."
    assert not vault.doctor().failed
