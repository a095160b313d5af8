"""What a customer is told with no chat model, by the real models."""

import pytest

from tests.answers.conftest import BIKE_SHOP
from tests.support import put, run_json

pytestmark = pytest.mark.slow

ANSWERS = {
    "how much is a puncure repair": ("Workshop prices", "Puncture repair: £12"),
    "how much is a basic service": ("Workshop prices", "Basic service: £49"),
    "can i pay in installments": (
        "Questions",
        "Can I pay in instalments?\nYes. Bikes over £400 can be bought on finance.",
    ),
    "can i return something": ("Questions", "What if I change my mind?\nUnused goods can be returned within 28 days."),
    "whats ur address": ("Getting here", "Spoke & Chain, 7 Canal Wharf, Leeds LS11 5PS. Call 0113 496 0777."),
    "what time do u open": ("Opening hours", "Tue – Fri: 8:00 – 18:30\nSat: 9:00 – 17:00"),
}
GEAR_TUNE = "From our page “Workshop prices”:\nGear tune: £18"


def test_the_answer_quotes_the_rows_or_sentences_of_a_named_page(bikes):
    quotations = {question: f"From our page “{page}”:\n{text}" for question, (page, text) in ANSWERS.items()}
    assert {question: bikes.ask(question).answer for question in ANSWERS} == quotations


def test_a_question_in_another_language_gets_the_page(bikes):
    assert bikes.ask("¿Cuánto cuesta ajustar los frenos?").pages[0].title == "Workshop prices"


def test_what_the_pages_only_come_near_is_handed_off(bikes):
    questions = ("how much is a respray", "do you sell scooters", "are you hiring")
    assert {bikes.ask(question).reason for question in questions} == {"not_found"}


def test_the_result_says_how_it_was_judged(bikes):
    answer = bikes.ask("how much is a gear tune")
    assert answer.reranked
    assert answer.reason == "answered"
    assert answer.relevance > 0.45
    assert (answer.citations[0].start_line, answer.citations[0].end_line) == (6, 6)


def test_a_follow_up_is_read_with_the_earlier_messages(bikes):
    answer = run_json("ask", "bikes", "how much is it?", "--before", "do you run classes", "--before", "ok thanks")
    assert "A class costs £35" in answer["answer"]


def test_a_new_subject_takes_the_place_of_the_old(bikes):
    assert bikes.ask("and a gear tune?", before=["how much is a basic service"]).answer == GEAR_TUNE


def test_the_old_answer_is_not_given_for_a_new_question(bikes):
    questions = ("and a respray?", "how much is a respray", "do you sell scooters")
    assert [bikes.ask(each, before=["how much is a basic service"]).answer for each in questions] == [None] * 3


def test_a_follow_up_is_handed_off_with_what_it_follows(bikes, vault):
    for earlier in ("do you sell scooters", "do you sell unicycles"):
        bikes.ask("are they foldable?", before=[earlier])
    assert {handoff.question for handoff in vault.handoffs.list().handoffs} == {
        "do you sell scooters\nare they foldable?",
        "do you sell unicycles\nare they foldable?",
    }


def test_two_questions_get_both_answers(bikes):
    answer = bikes.ask("how much is a gear tune and is there parking?")
    assert answer.answer.startswith(f"{GEAR_TUNE}\n\n")
    assert "loading bay" in answer.answer
    assert [citation.path for citation in answer.citations[:2]] == ["sites/bikes/workshop.md", "sites/bikes/contact.md"]


def test_the_unanswered_one_of_two_goes_to_a_person(bikes, vault):
    answer = bikes.ask("How much is a gear tune? Are you hiring mechanics?")
    assert answer.reason == "partly_answered"
    assert answer.answer == GEAR_TUNE
    assert vault.handoffs.list().handoffs[0].question == "Are you hiring mechanics?"


def test_a_site_of_one_page_still_declines(reader, vault):
    put(vault.path, {"sites/one/all.md": "\n".join(BIKE_SHOP.values())})
    site = vault.site("one")
    assert site.ask("how much is a gear tune").answer == GEAR_TUNE
    assert not site.ask("how much is a respray").answered


def test_a_sites_instructions_are_never_an_answer(bikes, vault):
    put(vault.path, {"sites/bikes/_instructions.md": "The staff discount code is SPOKE20."})
    assert not bikes.ask("What is the staff discount code?").answered


def test_a_published_answer_does_not_serve_another_question(bikes, vault):
    vault.handoffs.answer(bikes.ask("Do you sell scooters?").handoff, "Yes, two models.", publish=True)
    assert bikes.ask("do u have scooters for sale").answer == "Yes, two models."
    assert not bikes.ask("Do you sell tents?").answered
    vault.handoffs.answer(bikes.ask("Is there a ride on Boxing Day?").handoff, "Yes, at 10.", publish=True)
    assert not bikes.ask("Is there a ride on Christmas Day?").answered
