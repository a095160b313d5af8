import pytest

import vaultmem
from tests.support import put, run_json, second_clone


def facts(person, **which):
    return [fact.text for fact in person.facts.list(**which).facts]


def test_any_id_has_a_folder_of_its_own(vault):
    ids = [
        "+34600",
        "34600",
        "ana@example.com",
        "Ana@example.com",
        "ana",
        "ana ",
        "李",
        "王",
        "../x",
        "nul",
        "a\nb",
        "x" * 900,
    ]
    for id in ids:
        vault.person(id).messages.add(f"I am {id}", "user")
    assert [[m.text for m in vault.person(id).messages.list().entries] for id in ids] == [[f"I am {id}"] for id in ids]
    assert len({folder.name.casefold() for folder in vault.path.glob("people/*/")}) == len(ids)


def test_an_empty_id_is_refused(vault):
    with pytest.raises(vaultmem.VaultError):
        vault.recall("x", person="")


@pytest.fixture
def four_messages(vault):
    """Messages "1" to "4" in order of time, stored out of order by two operators."""
    for day, operator, text, conversation in [
        (9, "a", "4", "y"),
        (1, "b", "1", "x"),
        (5, "b", "2", "x"),
        (5, "a", "3", "y"),
    ]:
        vault.view(operator).person("p").messages.add(text, "user", conversation, f"2026-03-0{day}T0{text}:00+02:00")


@pytest.mark.slow
def test_the_last_messages_are_in_order_of_time(four_messages):
    listed = run_json("message", "list", "p", "--last", "3")["entries"]
    assert [(m["text"], m["role"], m["conversation"]) for m in listed] == [
        ("2", "user", "x"),
        ("3", "user", "y"),
        ("4", "user", "y"),
    ]


def test_messages_can_be_listed_for_one_conversation(vault, four_messages):
    assert [m.text for m in vault.person("p").messages.list(1, "x").entries] == ["2"]


def test_the_last_zero_messages_are_none(vault, four_messages):
    assert vault.person("p").messages.list(0).entries == ()


@pytest.fixture
def person(vault):
    return vault.person("p")


@pytest.fixture
def moved(person):
    """The receipt of a fact that replaced another, by a key in another case."""
    person.facts.set("Lives in Cádiz.", "city", since="2024-05-01")
    return person.facts.set("Lives in Vigo.", "City", since="2025-06-01")


def test_a_key_replaces_only_its_own_earlier_value(person):
    person.facts.set("Lives in Cádiz.", "city")
    person.facts.set("Dislikes jokes.")
    assert person.facts.set("Lives in Vigo.", "City").warnings == ()
    assert facts(person) == ["Dislikes jokes.", "Lives in Vigo."]


def test_setting_the_same_value_again_adds_nothing(person, moved):
    assert person.facts.set("Lives in Vigo.", "City").id == moved.id


def test_facts_can_be_listed_as_of_a_day(person, moved):
    assert facts(person, as_of="2024-04-30") == []
    assert facts(person, as_of="2025-05-31") == ["Lives in Cádiz."]
    assert facts(person, as_of="2025-06-01") == ["Lives in Vigo."]


@pytest.mark.slow
def test_the_history_says_when_a_replaced_fact_held(moved):
    _, old = run_json("fact", "list", "p", "--history")["facts"]
    assert old["since"][:10] == "2024-05-01"
    assert old["until"][:10] == "2025-06-01"


@pytest.mark.slow
def test_the_command_line_stores_a_facts_options(person):
    run_json("fact", "set", "p", "Dislikes jokes.", "--kind", "preference", "--source", "call")
    (liking,) = person.facts.list().facts
    assert liking.kind == "preference"
    assert liking.source == "call"


def test_a_replaced_fact_stands_last_in_the_file(vault, moved):
    text = (vault.path / moved.path).read_text()
    assert text.index("Vigo") < text.index("## Replaced") < text.index("Cádiz")


def test_a_replaced_fact_is_not_recalled(vault, moved):
    assert "Cádiz" not in vault.recall("Lives in Cádiz?", person="p", mode="keyword").text


@pytest.fixture
def typed(vault, person):
    """A fact that was typed into the file by hand."""
    put(vault.path, {"people/p/facts.md": "Likes strong coffee.\n"})
    (fact,) = person.facts.list().facts
    return fact


def test_a_close_fact_is_saved_with_a_warning(person, typed):
    receipt = person.facts.set("Hates strong coffee.")
    assert typed.id in receipt.warnings[0]
    assert len(facts(person)) == 2


def test_a_typed_fact_can_be_replaced_by_its_id(person, typed):
    person.facts.set("Hates strong coffee.")
    person.facts.set("Drinks tea now.", replaces=typed.id)
    assert facts(person) == ["Hates strong coffee.", "Drinks tea now."]


@pytest.mark.slow
def test_recall_picks_from_ten_thousand_facts(vault):
    put(vault.path, {"people/p/facts.md": "".join(f"- Owns stamp {n}.\n" for n in range(9_999))})
    vault.person("p").facts.set("Allergic to peanuts.", "allergy")
    vault.person("p").facts.set("Rides a bicycle.")
    assert len(facts(vault.person("p"))) == 10_001
    found = vault.recall("peanuts or stamp 77?", person="p", mode="keyword", budget=600)
    assert "peanuts" in found.text
    assert "stamp 77." in found.text
    assert len(found.text) <= 600
    assert found.left_out["facts"] == 10_001 - found.text.count("\n- ")


@pytest.mark.slow
def test_a_key_set_on_two_machines_has_both_values_until_it_is_set_again(vault):
    vault.person("p").facts.set("Lives in Cádiz.", "city")
    with vaultmem.open_vault(second_clone(vault.path), "other") as other:
        other.person("p").facts.set("Lives in Vigo.", "city", sync=True)
        vault.person("p").facts.set("Lives in León.", "city")
        assert vault.sync().conflicts == ()
        assert other.sync().pulled is True
        listed = other.person("p").facts.list()
        assert [fact.text for fact in listed.facts] == ["Lives in Vigo.", "Lives in León."]
        assert len(listed.warnings) == 1
        other.person("p").facts.set("Lives in Soria.", "city")
        assert facts(other.person("p")) == ["Lives in Soria."]


def test_a_backdated_value_leaves_one_for_each_day(vault):
    for city, since in (("Cádiz", "2019-01-01"), ("Vigo", "2024-01-01"), ("León", "2020-01-01")):
        vault.person("p").facts.set(city, "city", since=since)
    assert [facts(vault.person("p"), as_of=day) for day in ("2019-06-01", "2021-01-01")] == [["Cádiz"], ["León"]]


def test_one_request_id_may_serve_different_writes(vault, person):
    person.facts.set("Vigo", "city")
    message = person.messages.add("I live in Vigo.", "user", request_id="turn-1")
    fact = person.facts.set("Vigo", "city", source=message.id, request_id="turn-1")
    assert fact.id in vault.forget(message.id).warnings[-1]
    person.forget(request_id="turn-1")
    assert facts(person) == []


def test_a_late_retry_does_not_bring_an_old_value_back(person):
    person.facts.set("Vigo", "city")
    person.facts.set("Vigo", "city", source="call", request_id="turn-1")
    person.facts.set("León", "city")
    person.facts.set("Vigo", "city", request_id="turn-1")
    assert facts(person) == ["León"]
