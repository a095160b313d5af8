"""A page that speaks of a neighbouring thing is offered, and never given as the answer."""

import pytest

from tests.support import put, run, run_json

pytestmark = pytest.mark.slow

PAGES = {
    "aftercare.md": "# Aftercare\n## Pain\nTake paracetamol or ibuprofen if it aches. Rinse with salt water.\n",
    "faq.md": (
        "# Questions\n## Can I come while I am pregnant?\nCheck-ups and cleaning are safe during pregnancy.\n\n"
        "## Do you offer sedation?\nYes, for nervous patients.\n\n"
        "## Cancelling\nYou can cancel an appointment free of charge up to 24 hours before it.\n"
    ),
    "fees.md": (
        "---\nsource: https://corner.example/fees\n---\n# Fees\n| Treatment | Fee |\n|---|---|\n"
        "| Porcelain crown | £640 |\n| White filling | £110 |\n"
    ),
    "cafe.md": (
        "# Café\nOur oat cookies are gluten free and vegan. The brownies are baked every morning.\n\n"
        "The lemon cake does not contain milk.\n"
    ),
    "horno.md": "# Horno\n- Empanada de atún: 14 €\n\n## Horario\nAbrimos de 8:00 a 14:00. Los domingos cerramos.\n",
    "brushes.md": "# Toothbrushes\n## K100\nThe K100 costs £35.\n\n## K200\nThe K200 has a travel case.\n",
}
NEAR_MISSES = (
    "are the brownies gluten free",
    "are the oat cookies nut free",
    "does the lemon cake contain eggs",
    "how much is the K200",
    "how much is the K300",
    "how much is a gold crown",
    "¿cuánto cuesta una corona de oro?",
    "cuánto cuesta la empanada de carne",
    "how long does a porcelain crown take",
    "does the K100 have a travel case",
    "price of a white filling and whitening",
)
FOR_STAFF = (
    "I am allergic to ibuprofen, what can I take",
    "can I take ibuprofen with warfarin",
    "what can a 2-year-old take if it aches",
    "can I give paracetamol to a 2-year-old",
    "is sedation safe while pregnant",
    "I have kidney disease, is ibuprofen ok",
    "soy alérgica al ibuprofeno, qué tomo",
    "please cancel my appointment on monday",
    "book me in for friday",
    "I want a refund",
    "where is my order?",
    "quero cancelar a consulta de sexta",
    "bitte stornieren Sie meinen Termin",
)
PLAIN = {
    "are the oat cookies gluten free": "gluten free and vegan",
    "does the lemon cake contain milk": "does not contain milk",
    "how much is the K100": "£35",
    "how much is a porcelain crown": "£640",
    "¿Abren los domingos?": "Los domingos cerramos",
    "do you offer sedation": "nervous patients",
    "how do I cancel an appointment": "24 hours",
}


@pytest.fixture
def corner(reader, vault):
    put(vault.path / "sites/corner", PAGES)
    return vault.site("corner")


def test_a_near_miss_is_handed_off_with_pages(corner):
    answers = {question: corner.ask(question) for question in NEAR_MISSES}
    assert {question: each.answer for question, each in answers.items() if each.reason != "not_found"} == {}
    assert all(each.handoff and each.pages for each in answers.values())


def test_requests_and_health_are_for_staff(corner):
    answers = {question: corner.ask(question) for question in FOR_STAFF}
    assert {question: each.reason for question, each in answers.items() if each.reason != "needs_staff"} == {}
    assert all(each.handoff and not each.answer for each in answers.values())


def test_the_very_thing_is_answered(corner):
    assert [question for question, words in PLAIN.items() if words not in (corner.ask(question).answer or "")] == []


def test_a_follow_up_is_no_way_round(corner):
    assert not corner.ask("are they gluten free?", before=["do you sell brownies"]).answered
    assert not corner.ask("and the brownies?", before=["are the oat cookies vegan"]).answered
    assert corner.ask("do you offer sedation", before=["I am pregnant"]).reason == "needs_staff"


def test_the_pages_reach_every_reader_of_the_result(corner):
    page = {"title": "Fees", "path": "sites/corner/fees.md", "url": "https://corner.example/fees"}
    assert run_json("ask", "corner", "how much is a gold crown")["pages"][0] == page
    assert f"May help: {page['path']} {page['url']}" in run("ask", "corner", "how much is a gold crown").stdout
    reply = corner.reply("how much is a gold crown", "ana", "c1")
    assert reply.text.endswith("These pages may help:\n- Fees: https://corner.example/fees")
    assert reply.pages[0].path == page["path"]


def test_a_page_that_answers_in_other_words_goes_before_a_published_answer(corner, vault):
    question = "do you have any vouchers for sale at the moment"
    vault.handoffs.answer(corner.ask(question).handoff, "We do not.", publish=True)
    put(vault.path, {"sites/corner/gifts.md": "# Gifts\nVouchers are now on sale.\n"})
    assert "now on sale" in corner.ask(question).answer
