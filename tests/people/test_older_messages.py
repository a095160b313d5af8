"""Which older messages a block quotes. The histories are searched with the real model."""

import json

import pytest

import vaultmem
from tests.people.histories import ENGLISH, SPANISH
from tests.support import put

pytestmark = pytest.mark.slow

QUESTIONS = {
    "es": (
        SPANISH,
        {
            "tengo alguna alergia anotada?": ["gambas"],
            "qué puedo cocinar esta noche?": ["gambas", "vegetariana", "pescado"],
            "cuál es mi dirección?": ["calle Mayor", "Vigo"],
            "mándalo mañana a mi dirección": ["Vigo"],
            "soy vegetariana?": ["vegetariana", "pescado"],
            "cuántos años tiene mi hija?": ["su hija?\n- user: siete"],
            "qué vino me recomendaste?": ["una cena?\n- assistant: Un Albariño"],
            "hola": ["Vigo"],
        },
    ),
    "en": (
        ENGLISH,
        {
            "do you have any allergy on file for me?": ["shrimp"],
            "what should I cook tonight?": ["shrimp", "vegetarian", "fish"],
            "what is my address?": ["Mill Lane", "York"],
            "send it to my address tomorrow": ["York"],
            "am I vegetarian?": ["vegetarian", "fish"],
            "how old is my daughter?": ["turning?\n- user: seven"],
            "which wine did you recommend?": ["a dinner?\n- assistant: An Albariño"],
            "hello": ["York"],
        },
    ),
}


@pytest.mark.parametrize("language", QUESTIONS)
def test_a_block_holds_what_the_reply_needs(vault, language):
    history, questions = QUESTIONS[language]
    history.store(vault, "p")
    vault.index()
    for budget in (1000, 4000):
        for question, needed in questions.items():
            block = vault.recall(question, "p", budget=budget)
            assert block.mode != "keyword"
            assert [part for part in needed if part not in block.text] == [], block.text
            assert block.text.count("- assistant:") * 3 <= block.text.count("- user:"), block.text
            assert len(block.text) <= budget


def chat(vault, *messages):
    """Store (time in January 2024, conversation, role, text)."""
    rows = (
        {"time": f"2024-01-{time}", "conversation": id, "role": role, "text": text} for time, id, role, text in messages
    )
    vault.people.import_text("\n".join(map(json.dumps, rows)), "p")


def block(vault, query, **options):
    return vault.recall(query, "p", mode="keyword", **options).text


def test_spare_room_goes_first_to_what_names_a_place_or_a_number(vault):
    parts = ("chain", "saddle", "wheel", "tyre", "brake", "bell", "lamp", "rack", "pedal", "fork", "stem", "cable")
    later = [(f"{day + 10}T10:00", "a", "user", f"My {part} squeaks a {part} song.") for day, part in enumerate(parts)]
    chat(vault, ("02T10:00", "a", "user", "Unpacked! We got the keys to 9 Castle Road."), *later)
    assert "9 Castle Road" in block(vault, "send it over", budget=600)


def test_an_answer_is_the_next_speakers_in_the_same_conversation(vault):
    chat(
        vault,
        ("05T23:58", "a", "assistant", "Is the walrus costume for a child?"),
        ("05T23:59", "b", "user", "Two loaves."),
        ("06T00:01", "a", "user", "No"),
        ("06T00:02", "a", "user", "size XL"),
    )
    assert "a child?\n2024-01-06:\n- user: No\n- user: size XL\n<" in block(vault, "walrus costume")
    assert "loaves" not in block(vault, "walrus costume")


def test_an_answer_that_another_operator_stored_follows_its_question(vault, root):
    vault.person("p").messages.add("Is the walrus costume washable?", "user", "a", "2024-01-05T10:00")
    with vaultmem.open_vault(root, "ana") as desk:
        desk.person("p").messages.add("Only by hand.", "staff", "a", "2024-01-05T11:00")
    assert "washable?\n- staff: Only by hand." in block(vault, "walrus costume")


@pytest.mark.parametrize("question", ["What does delivery cost?", "cuanto cuesta el envio"])
def test_a_question_that_is_asked_again_brings_its_old_answer(vault, question):
    chat(vault, ("05T10:00", "a", "user", question), ("05T10:01", "a", "assistant", "4,50 €"))
    vault.person("p").messages.add(question, "user", "now")
    assert f"- user: {question}\n- assistant: 4,50 €" in block(vault, question, conversation="now")


def test_a_reply_does_not_seem_to_answer_another_message(vault):
    turns = (
        "Cancel my walrus tour.",
        "That costs ten euros. Book another instead?",
        "yes",
        "The walrus tour is booked.",
    )
    chat(vault, *((f"05T10:0{n}", "a", ("user", "assistant")[n % 2], text) for n, text in enumerate(turns)))
    assert "- user: yes\n- assistant: The walrus tour is booked." in block(vault, "walrus tour")


def test_a_correction_in_the_same_chat_is_there(vault):
    chat(
        vault,
        ("05T10:00", "a", "user", "Book the walrus tour for Monday."),
        ("05T10:01", "a", "assistant", "Booked."),
        ("05T10:02", "a", "user", "Actually, make that Thursday."),
    )
    assert "Thursday" in vault.recall("when is the walrus tour?", "p").text


def test_own_words_come_before_a_flood_of_old_replies(vault):
    replies = [
        (f"{6 + n // 4:02}T10:0{n % 4}", f"c{n}", "assistant", f"Allergy notice {n}: ask us about any allergy.")
        for n in range(80)
    ]
    chat(vault, ("05T10:00", "a", "user", "Shrimp once sent me to hospital."), *replies)
    text = vault.recall("do I have an allergy?", "p").text
    assert "Shrimp" in text
    assert text.count("- assistant:") <= 3


def test_each_of_several_allergies_is_there(vault):
    foods = ("peanuts", "shrimp", "egg", "sesame", "kiwi")
    chat(vault, *((f"0{day}T10:00", "a", "user", f"I am allergic to {food}.") for day, food in enumerate(foods, 1)))
    assert all(food in block(vault, "allergic", budget=450) for food in foods)


def test_spare_room_goes_to_what_they_said_about_themselves(vault):
    texts = ("I work nights.", "The train was late.", "Can I pay by card?", "Soy celíaca, ¿tienen pan?")
    chat(vault, *((f"05T10:0{n}", "a", "user", text) for n, text in enumerate(texts)))
    assert [hit.text for hit in vault.recall("hello", "p").hits] == [texts[3], texts[0]]


def test_a_question_about_the_past_gets_nothing_later(vault):
    chat(vault, ("05T10:00", "a", "user", "I ordered rye."))
    vault.person("p").messages.add("I work nights.", "user", "b", "2025-03-20")
    assert "nights" not in block(vault, "what was ordered on 5 January 2024?")


def test_what_is_forgotten_hidden_or_secret_fills_no_room(vault, root):
    token = "ghp_" + "a1B2" * 9
    put(root, {"people/p/messages/2024-01-04 ops.md": f"- My token is {token}\n- I like rye. %% hush %%\n"})
    chat(vault, ("05T10:00", "a", "assistant", "Any walrus at home?"), ("05T10:01", "a", "user", "I keep zeppelins."))
    vault.person("p").facts.set("Keeps zeppelins.", "hobby")
    vault.person("p").facts.forget("hobby")
    recalled = repr(vault.recall("walrus", "p", mode="keyword"))
    assert "I like rye." in recalled
    assert [word for word in (token, "hush", "zeppelin") if word in recalled] == []


def test_long_replies_do_not_fill_the_block(vault):
    advice = "Knead it for longer, and keep the dough warm. " * 12
    for day, loaf in enumerate(("rye", "spelt", "oat", "corn", "seed", "malt", "soda", "milk"), 1):
        asked = (f"0{day}T10:00", loaf, "user", f"My {loaf} loaf sank. Why?")
        chat(vault, asked, (f"0{day}T10:01", loaf, "assistant", f"{loaf * 3}. {advice}"))
    text = block(vault, "loaf sank")
    assert text.count("- user:") == 8
    assert 1 <= text.count("- assistant:") <= 3


def test_a_bare_answer_comes_with_the_end_of_a_long_question(vault):
    offer = "Our cakes are baked each morning. " * 30 + "Which flavour does your son hate?"
    chat(vault, ("05T10:00", "a", "assistant", offer), ("05T10:01", "a", "user", "liquorice"))
    assert "your son hate?\n- user: liquorice" in block(vault, "liquorice", budget=500)
