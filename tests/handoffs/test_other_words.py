"""A newer page withholds a published answer by its meaning, with no word in common."""

import os

import pytest

from tests.answers.conftest import BIKE_SHOP
from tests.support import put

pytestmark = pytest.mark.slow

DOG, WELCOME = "Can I bring my dog?", "Yes, dogs are welcome."
PETS = "# House rules\nPets are no longer allowed on the premises."
NEW = "sites/bikes/new.md"
ENGLISH = [
    (DOG, WELCOME, PETS),
    ("Is there wifi?", "Yes, it is free.", "# Notice\nWireless internet access now costs £3 an hour."),
    ("Do you sell gift cards?", "We do not.", "# Presents\nVouchers for friends and family can be bought at the till."),
    ("Do you ship abroad?", "Yes, worldwide.", "# Orders\nInternational delivery has been suspended."),
    ("How long is the warranty?", "Two years.", "# Terms\nAll products are now guaranteed for twelve months."),
    ("Can you store my luggage?", "Yes, for free.", "# Notice\nBags and suitcases cannot be left with us."),
]
SPANISH = [
    ("¿Hacen envíos al extranjero?", "Sí, a todo el mundo.", "# Pedidos\nLas entregas internacionales se suspenden."),
    (
        "¿Hay descuento para jubilados?",
        "Sí, un 15 %.",
        "# Cambios\nSe elimina la tarifa reducida de mayores de 65 años.",
    ),
    ("¿Abren los domingos?", "Sí, de 10 a 14.", "# Horario\nCerramos todo el fin de semana."),
    ("¿Arreglan patinetes?", "Sí, todos los modelos.", "# Taller\nHemos dejado de reparar scooters eléctricos."),
    ("¿Se puede fumar en la terraza?", "Sí.", "# Normas\nEl tabaco está prohibido, también al aire libre."),
    ("¿Tienen menú vegano?", "Sí, a diario.", "# Cocina\nYa no servimos platos sin ingredientes de origen animal."),
]
UNRELATED = [
    "# Locks\nWe sell locks.",
    "# News\nWe have stopped selling energy drinks.",
    "# Rules\nPhotography is not allowed in the workshop.",
    "# Saddles\nLeather saddles are 20% off until Friday.",
    "# Privacy\nWe keep your e-mail address only to send receipts. You can ask us to delete it.",
    "# Jobs\nWe are hiring a part-time sales assistant. Send us your CV.",
    "# Aviso\nYa no vendemos bebidas energéticas.",
    "# Normas\nNo se permite hacer fotos en el taller.",
    "# Ofertas\nLos sillines tienen un 20 % de rebaja hasta el viernes.",
    "# Empleo\nBuscamos dependiente a media jornada.",
    "# Rutas\nCada mes organizamos una salida por la sierra.",
    "# Historia\nLa tienda se fundó en 1992 en el barrio del Carmen.",
]


def publish(vault, question, answer):
    path = vault.site("bikes").ask(question).handoff
    vault.handoffs.answer(path, answer, publish=True)
    return path


@pytest.mark.parametrize("cases", [ENGLISH, SPANISH], ids=["English", "Spanish"])
def test_only_a_page_on_its_subject_withholds_it(bikes, vault, cases):
    for question, answer, _ in cases:
        publish(vault, question, answer)
    put(vault.path / "sites/bikes", {f"other-{at}.md": page for at, page in enumerate(UNRELATED)})
    for question, answer, page in cases:
        assert bikes.ask(question).answer == answer
        put(vault.path, {NEW: page})
        assert bikes.ask(question).reason == "outdated", question
        (vault.path / NEW).unlink()


def test_it_is_flagged_for_a_person_until_it_is_published_again(bikes, vault):
    path = publish(vault, DOG, WELCOME)
    put(vault.path, {NEW: PETS})
    assert f"{path} is withheld, since {NEW}" in " ".join(bikes.reply(DOG, "ana", "c1").warnings)
    assert {each.path: each.outdated for each in vault.handoffs.list().handoffs}[path] == (NEW,)
    vault.handoffs.answer(path, WELCOME, publish=True)
    assert bikes.ask(DOG).answer == WELCOME


def test_a_page_that_staff_could_read_stays_harmless_when_it_is_ingested_again(reader, vault, tmp_path):
    site, pages = vault.site("bikes"), put(tmp_path / "pages", BIKE_SHOP | {"rules.md": PETS})
    site.ingest(pages)
    publish(vault, DOG, "Only a guide dog.")
    site.remove()
    site.ingest(pages)
    assert site.ask(DOG).answer == "Only a guide dog."


def test_an_answer_published_by_hand_goes_by_the_files_times(bikes, vault):
    put(vault.path, {NEW: PETS})
    path = bikes.ask(DOG).handoff
    vault.notes.append(path, WELCOME)
    vault.notes.set(path, "published", True)
    published = (vault.path / path).stat().st_mtime
    os.utime(vault.path / NEW, (published - 60,) * 2)
    assert bikes.ask(DOG).answer == WELCOME
    os.utime(vault.path / NEW, (published + 60,) * 2)
    assert bikes.ask(DOG).reason == "outdated"


def test_a_chat_model_is_not_shown_it_even_without_the_reader(chat, vault):
    chat.replies.append({"answer": None})
    put(vault.path / "sites/bikes", BIKE_SHOP)
    publish(vault, DOG, WELCOME)
    vault.site("bikes").ask(DOG)
    put(vault.path, {NEW: PETS})
    vault.site("bikes").ask(DOG)
    assert [WELCOME in str(material) for material in chat.materials[-2:]] == [True, False]
