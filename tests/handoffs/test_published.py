"""A published answer lasts as long as the page that it rests on."""

import pytest

from tests.answers.conftest import BIKE_SHOP
from tests.support import put

ASKED, ANSWER = "What would a simple yearly service set me back?", "A basic service is £49."
WORKSHOP = "sites/bikes/workshop.md"


@pytest.fixture
def published(plain_bikes, vault):
    path = plain_bikes.ask(ASKED).handoff
    vault.handoffs.answer(path, ANSWER, publish=True)
    return path


def raise_the_price(vault):
    put(vault.path, {WORKSHOP: BIKE_SHOP["workshop.md"].replace("£49", "£55")})


@pytest.mark.slow
def test_it_is_withheld_once_its_page_changes(plain_bikes, vault, published):
    assert plain_bikes.ask(ASKED).answer == ANSWER
    raise_the_price(vault)
    answer = plain_bikes.ask(ASKED)
    assert answer.reason == "outdated"
    assert f"{published} is withheld" in " ".join(answer.warnings)


@pytest.mark.slow
def test_it_is_withheld_once_its_page_is_gone(plain_bikes, vault, published):
    (vault.path / WORKSHOP).unlink()
    assert not plain_bikes.ask(ASKED).answered


@pytest.mark.slow
def test_it_is_flagged_for_a_person(vault, published):
    raise_the_price(vault)
    assert [(each.path, each.outdated) for each in vault.handoffs.list().handoffs] == [(published, (WORKSHOP,))]
    assert [check.state for check in vault.doctor().checks if check.name == "answers"] == ["warn"]


@pytest.mark.slow
def test_publishing_again_brings_it_back(plain_bikes, vault, published):
    raise_the_price(vault)
    vault.handoffs.answer(published, "A basic service is £55.", publish=True)
    assert plain_bikes.ask(ASKED).answer == "A basic service is £55."


@pytest.mark.slow
def test_a_new_page_that_names_its_rare_word_withholds_it(plain_bikes, vault):
    vault.handoffs.answer(plain_bikes.ask("Do you rent tandems?").handoff, "Yes, for £30 a day.", publish=True)
    assert plain_bikes.ask("Do you rent tandems?").answered
    put(vault.path, {"sites/bikes/news.md": "# News\nTandems are no longer available."})
    assert plain_bikes.ask("Do you rent tandems?").reason == "outdated"


def test_other_pages_and_a_pages_properties_may_change(plain_bikes, vault, published):
    put(
        vault.path,
        {"sites/bikes/hours.md": "Closed.", WORKSHOP: "---\ndate: 2030-01-01\n---\n" + BIKE_SHOP["workshop.md"]},
    )
    assert plain_bikes.ask(ASKED).answer == ANSWER


@pytest.mark.slow
def test_a_person_may_name_the_page(plain_bikes, vault, published):
    vault.handoffs.answer(published, ANSWER, publish=True, pages=["hours"])
    put(vault.path, {"sites/bikes/hours.md": "Closed."})
    assert not plain_bikes.ask(ASKED).answered


def test_an_answer_typed_by_hand_rests_on_the_nearest_page(plain_bikes, vault):
    path = plain_bikes.ask("Is a basic service dearer for a tandem?").handoff
    vault.notes.append(path, "No, it is £49 too.")
    vault.notes.set(path, "published", True)
    raise_the_price(vault)
    assert vault.handoffs.list().handoffs[0].outdated == (WORKSHOP,)


def test_an_answer_keeps_its_subheadings(plain_bikes, vault):
    path = plain_bikes.ask("Do you patch tyres?").handoff
    vault.notes.append(path, "Yes.\n\n### Except\nNot torn ones.")
    vault.notes.set(path, "published", True)
    assert plain_bikes.ask("Do you patch tyres?").answer == "Yes.\n\nExcept\nNot torn ones."


@pytest.mark.slow
def test_a_newer_page_on_its_subject_withholds_it_until_it_is_published_again(plain_bikes, vault):
    path = plain_bikes.ask("do you sell gift cards").handoff
    vault.handoffs.answer(path, "We do not.", publish=True)
    put(vault.path, {"sites/bikes/locks.md": "We sell locks."})
    assert plain_bikes.ask("do you sell gift cards").answer == "We do not."
    put(vault.path, {"sites/bikes/gifts.md": "# Presents\nGift cards come in any amount."})
    assert plain_bikes.ask("do you sell gift cards").answer != "We do not."
    assert [each.outdated for each in vault.handoffs.list().handoffs] == [("sites/bikes/gifts.md",)]
    vault.handoffs.answer(path, "We do now.", publish=True)
    assert vault.handoffs.list().handoffs == ()
