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
    assert len({folder.name.casefold() for folder in (vault.path / "people").iterdir()}) == len(ids)
    with pytest.raises(vaultmem.VaultError):
        vault.recall("x", person="")


def test_the_last_messages_are_in_order_across_days_and_operators(vault):
    for day, operator, text, conversation in [
        (9, "a", "4", "y"),
        (1, "b", "1", "x"),
        (5, "b", "2", "x"),
        (5, "a", "3", "y"),
    ]:
        vault.view(operator).person("p").messages.add(text, "user", conversation, f"2026-03-0{day}T0{text}:00+02:00")
    listed = run_json("message", "list", "p", "--last", "3")["entries"]
    assert [(m["text"], m["role"], m["conversation"]) for m in listed] == [
        ("2", "user", "x"),
        ("3", "user", "y"),
        ("4", "user", "y"),
    ]
    assert [m.text for m in vault.person("p").messages.list(1, "x").entries] == ["2"]
    assert vault.person("p").messages.list(0).entries == ()


def test_a_key_replaces_and_keeps_history(vault):
    person = vault.person("p")
    person.facts.set("Lives in Cádiz.", "city", since="2024-05-01")
    run_json("fact", "set", "p", "Dislikes jokes.", "--kind", "preference", "--source", "call")
    second = person.facts.set("Lives in Vigo.", "City", since="2025-06-01")
    assert (person.facts.set("Lives in Vigo.", "City").id, second.warnings) == (second.id, ())
    assert facts(person) == ["Dislikes jokes.", "Lives in Vigo."]
    assert [facts(person, as_of=day) for day in ("2024-04-30", "2025-05-31", "2025-06-01")] == [
        [],
        ["Lives in Cádiz."],
        ["Lives in Vigo."],
    ]
    liking, _, old = run_json("fact", "list", "p", "--history")["facts"]
    assert (liking["kind"], liking["source"], old["since"][:10], old["until"][:10]) == (
        "preference",
        "call",
        "2024-05-01",
        "2025-06-01",
    )
    text = (vault.path / second.path).read_text()
    assert text.index("Vigo") < text.index("## Replaced") < text.index("Cádiz")
    assert "Cádiz" not in vault.recall("Lives in Cádiz?", person="p", mode="keyword").text


def test_a_close_fact_is_saved_and_named_and_a_typed_one_counts(vault):
    put(vault.path, {"people/p/facts.md": "Likes strong coffee.\n"})
    person = vault.person("p")
    (typed,) = person.facts.list().facts
    receipt = person.facts.set("Hates strong coffee.")
    assert typed.id in receipt.warnings[0] and len(facts(person)) == 2
    person.facts.set("Drinks tea now.", replaces=typed.id)
    assert facts(person) == ["Hates strong coffee.", "Drinks tea now."]


def test_the_ten_thousandth_fact(vault):
    put(vault.path, {"people/p/facts.md": "".join(f"- Owns stamp {n}.\n" for n in range(9_999))})
    vault.person("p").facts.set("Allergic to peanuts.", "allergy")
    vault.person("p").facts.set("Rides a bicycle.")
    assert len(facts(vault.person("p"))) == 10_001
    found = vault.recall("peanuts or stamp 77?", person="p", mode="keyword", budget=600)
    assert ("peanuts" in found.text, "stamp 77." in found.text, len(found.text) <= 600) == (True, True, True)
    assert found.left_out["facts"] == 10_001 - found.text.count("\n- ")


def test_two_machines_merge_and_a_double_value_is_reported(vault):
    vault.person("p").facts.set("Lives in Cádiz.", "city")
    with vaultmem.open_vault(second_clone(vault.path), "other") as other:
        other.person("p").facts.set("Lives in Vigo.", "city", sync=True)
        vault.person("p").facts.set("Lives in León.", "city")
        assert (vault.sync().conflicts, other.sync().pulled) == ((), True)
        listed = other.person("p").facts.list()
        assert ([fact.text for fact in listed.facts], len(listed.warnings)) == (["Lives in Vigo.", "Lives in León."], 1)
        other.person("p").facts.set("Lives in Soria.", "city")
        assert facts(other.person("p")) == ["Lives in Soria."]


def test_a_backdated_value_leaves_one_for_each_day(vault):
    for city, since in (("Cádiz", "2019-01-01"), ("Vigo", "2024-01-01"), ("León", "2020-01-01")):
        vault.person("p").facts.set(city, "city", since=since)
    assert [facts(vault.person("p"), as_of=day) for day in ("2019-06-01", "2021-01-01")] == [["Cádiz"], ["León"]]


def test_one_request_id_may_serve_different_writes_and_a_late_retry_undoes_nothing(vault):
    person = vault.person("p")
    person.facts.set("Vigo", "city")
    message = person.messages.add("I live in Vigo.", "user", request_id="turn-1")
    fact = person.facts.set("Vigo", "city", source=message.id, request_id="turn-1")
    assert fact.id in vault.forget(message.id).warnings[-1]
    person.facts.set("León", "city")
    person.facts.set("Vigo", "city", request_id="turn-1")
    assert facts(person) == ["León"]
    person.forget(request_id="turn-1")
    assert facts(person) == []
