"""A fact from a message replaces, pins or withdraws only what the model says, be it a chat model or the agent."""

import pytest

import vaultmem
from tests.support import second_clone


@pytest.fixture(params=["chat model", "agent"])
def derive(request, chat, vault):
    """Store a message, and then the fact that a model finds in it."""
    person = vault.person("p")

    def derive(text, **claim):
        said = person.messages.add(f"Listen: {text}", "user").id
        if request.param == "agent":
            return person.facts.set(text, source=f"message:{said}", **claim)
        chat.replies[:] = [{"facts": [{"text": text, "replaces": None, "evidence": [1], **claim}]}]
        return vault.distill("p")

    return derive


@pytest.fixture
def facts(chat, vault):
    return vault.person("p").facts


def block(vault):
    return vault.recall("hello", "p", "new", mode="keyword").text.partition("## From earlier")[0]


@pytest.mark.parametrize(
    "allergies",
    [
        ("Allergic to peanuts.", "Allergic to shrimp.", "Allergic to egg."),
        ("Alergia al maní.", "Alergia a las gambas."),
    ],
)
def test_a_further_allergy_under_the_same_key_replaces_none(derive, facts, vault, allergies):
    for allergy in allergies:
        warnings = derive(allergy, key="allergy").warnings
    listed = facts.list()
    assert [(fact.key, fact.text) for fact in listed.facts] == [
        *zip(("allergy", "allergy-2", "allergy-3"), allergies, strict=False)
    ]
    assert "Both stay" in warnings[0]
    assert listed.warnings == ()
    assert "one of two values" not in block(vault)


def test_the_fact_that_the_model_names_is_replaced_and_no_other(derive, facts):
    old = facts.set("Vive en Cádiz.", "ciudad").id
    facts.set("Trabaja en Jerez.", "lugar")
    derive("Vive en Vigo.", key="lugar", replaces=old)
    assert [(fact.key, fact.text) for fact in facts.list().facts] == [
        ("lugar", "Trabaja en Jerez."),
        ("ciudad", "Vive en Vigo."),
    ]


@pytest.mark.parametrize("is_known", [False, True])
def test_the_model_can_pin(derive, facts, is_known):
    if is_known:
        facts.set("Allergic to shrimp.", "shrimp")
    derive("Allergic to shrimp.", key="shrimp", pin=True)
    assert [(fact.key, fact.pinned) for fact in facts.list().facts] == [("shrimp", True)]


def test_a_fact_that_is_found_again_is_stored_once(derive, facts):
    for _ in range(2):
        derive("Has a cat.", key="pet")
    assert len(facts.list(history=True).facts) == 1


def test_a_withdrawn_fact_is_history(derive, facts, vault):
    old = facts.set("Tiene un perro.", "mascota", since="2020-01-01", pin=True).id
    derive("Ya no tiene perro.", kind="withdrawn", replaces=old)
    assert facts.list().facts == ()
    assert "perro" not in block(vault)
    assert [fact.text for fact in facts.list(as_of="2021-01-01").facts] == ["Tiene un perro."]
    assert facts.list(history=True).facts[0].until
    facts.forget("mascota")
    assert facts.list(history=True).facts == ()


def test_a_withdrawal_must_name_its_fact(derive, facts):
    facts.set("Has a dog.", "pet")
    with pytest.raises(vaultmem.VaultError):
        derive("Has no dog.", key="pet", kind="withdrawn")
    assert [fact.text for fact in facts.list().facts] == ["Has a dog."]


@pytest.mark.slow
def test_a_withdrawal_survives_a_merge(root, vault):
    (root / "people/p").mkdir(parents=True)
    facts = vault.person("p").facts
    facts.set("Has a dog.", "pet")
    with vaultmem.open_vault(second_clone(root), "other") as other:
        other.person("p").facts.set("Likes rye.", sync=True)
    facts.set("The dog has died.", "pet", "withdrawn", sync=True)
    assert [fact.text for fact in facts.list().facts] == ["Likes rye."]


def test_an_older_message_replaces_or_withdraws_no_newer_fact(chat, facts, vault):
    old = facts.set("Lives in Vigo.", "city").id
    vault.person("p").messages.add("I left Vigo for Cádiz.", "user", time="2020-01-01")
    claims = [{"text": "Left Vigo.", "kind": "withdrawn"}, {"text": "Lives in Cádiz."}]
    chat.replies.append({"facts": [claim | {"replaces": old, "evidence": [1]} for claim in claims]})
    assert "Both stay" in " ".join(vault.distill("p").warnings)
    assert [fact.text for fact in facts.list().facts] == ["Lives in Vigo.", "Lives in Cádiz."]


def test_the_agent_is_told_the_rules_and_what_is_pinned(vault):
    vault.person("p").facts.set("Alergia al maní.", pin=True)
    vault.person("p").messages.add("Tampoco puedo comer gambas.", "user")
    prompt = vault.distill("p").prompt
    for part in ("language in which the user wrote", "a key for each", "`withdrawn`", "`message:`", '"pinned": true'):
        assert part in prompt
