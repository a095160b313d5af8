"""How a customer types does not decide what they are told."""

import pytest

from tests.support import put
from vaultmem.answers.languages import LANGUAGES, language_of
from vaultmem.answers.questions import is_small_talk, questions_in

SMALL_TALK = {
    "en": ("hi there!", "hello, quick question", "ok thanks so much", "👍"),
    "es": ("mil gracias", "listo", "hola tengo una consulta", "buenas tardes, ¿cómo están?"),
    "pt": ("oi", "boa tarde", "obrigada!"),
    "fr": ("Bonjour", "merci beaucoup"),
    "de": ("Guten Tag", "alles klar, danke"),
}


@pytest.mark.parametrize(("language", "text"), [(code, text) for code, texts in SMALL_TALK.items() for text in texts])
def test_small_talk_is_known_with_its_language(language, text):
    assert is_small_talk(text)
    assert language_of(text) == language


@pytest.mark.parametrize(
    "text", ["hey how much", "cuánto vale", "vale la pena?", "hi-fi", "cuanto cuesta una consulta"]
)
def test_a_question_in_its_words_is_no_small_talk(text):
    assert not is_small_talk(text)


@pytest.mark.parametrize(
    ("message", "questions"),
    [
        ("hola buenas, cuanto cobran?", ["cuanto cobran?"]),
        ("Good morning is breakfast included thanks", ["is breakfast included"]),
        ("cuanto cuesta el corte y abren los lunes?", ["cuanto cuesta el corte", "abren los lunes?"]),
        ("qual o preço do corte e vocês abrem cedo", ["qual o preço do corte", "vocês abrem cedo"]),
        ("I have a dog. Can he come? Is there a lift?", ["I have a dog. Can he come?", "Is there a lift?"]),
        ("where do I park\ndo you take cash", ["where do I park.", "do you take cash"]),
        ("hi, are you open in the morning", ["are you open in the morning"]),
        ("cuanto cuesta una consulta por favor", ["cuanto cuesta una consulta"]),
        ("do you sell plants and garden tools", ["do you sell plants and garden tools"]),
    ],
)
def test_a_message_falls_into_its_questions(message, questions):
    assert [each.text for each in questions_in(message, language_of(message), [])] == questions


def test_every_language_has_every_sentence_and_wording():
    assert len({(*sorted(table), *sorted(table["says"])) for table in LANGUAGES.values()}) == 1


def test_small_talk_gets_a_sentence_in_its_language_and_no_hand_off(plain_bikes, vault):
    texts = [plain_bikes.reply(text, "ana", "c1").text for text in ("boa tarde", "ok", "mil gracias")]
    assert texts == [LANGUAGES["pt"]["says"]["greeting"], *(LANGUAGES[code]["says"]["thanks"] for code in ("pt", "es"))]
    assert vault.handoffs.list().handoffs == ()


def test_a_site_replaces_a_sentence_for_one_language_or_for_all(plain_bikes, vault):
    put(vault.path, {"sites/bikes/_instructions.md": "---\ngreeting: Ahoy!\ngreeting_es: ¡Buenas!\n---\n"})
    assert [plain_bikes.reply(text, "ana", text).text for text in ("hola", "bonjour")] == ["¡Buenas!", "Ahoy!"]


@pytest.mark.slow
def test_a_greeting_does_not_change_the_answer(reader, vault):
    put(vault.path / "sites/app", {"precios.md": "# Precios\nCobramos 20 € al mes.", "quienes.md": "Somos dos."})
    answers = {vault.site("app").ask(text).answer for text in ("¿Cuánto cobran?", "hola buenas, cuanto cobran?")}
    assert answers == {"De nuestra página «Precios»:\nCobramos 20 € al mes."}


@pytest.mark.slow
def test_a_page_in_two_languages_answers_in_the_customers(reader, vault):
    put(vault.path, {"sites/inn/dogs.md": "# Info\nDogs are allowed in the rooms.\n\nHunde sind im Zimmer erlaubt.\n"})
    assert (
        vault.site("inn").ask("Sind Hunde erlaubt?").answer
        == "Von unserer Seite „Info“:\nHunde sind im Zimmer erlaubt."
    )


@pytest.mark.slow
def test_the_quotation_goes_on_to_the_remedy(reader, vault):
    cause = "The light blinks red when the filter is full. " + "This is normal after some weeks of use. " * 10
    remedy = "To clear it:\n\n1. Rinse the filter under warm water and let it dry.\n2. Hold the button until it beeps."
    put(vault.path, {"sites/air/help.md": f"# Help\n## Red light\n{cause}\n\n{remedy}\n\n## Noise\nOil the fan.\n"})
    assert vault.site("air").ask("why does the light blink red").answer.endswith("2. Hold the button until it beeps.")


@pytest.mark.slow
def test_questions_past_the_limit_are_handed_off(bikes, vault):
    jobs = ("gear tune", "basic service", "puncture repair", "brake adjustment", "wheel truing")
    assert bikes.ask(" ".join(f"How much is a {job}?" for job in jobs)).reason == "partly_answered"
    assert vault.handoffs.list().handoffs[0].question == "How much is a wheel truing?"
