"""Listing, exporting, merging and expiring people, and keeping them out of git."""

from datetime import UTC, datetime, timedelta

import pytest

import vaultmem
from tests.searching import cheap, endpoint, found
from tests.support import git, paths, put, second_clone

__all__ = ["cheap", "endpoint"]


def texts(vault, person):
    return [message.text for message in vault.person(person).messages.list().entries]


def facts(vault, person):
    return [fact.text for fact in vault.person(person).facts.list().facts]


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


@pytest.fixture
def shop(cheap):
    """Ana and Bo have asked the same, and each something of their own."""
    with vaultmem.open_vault(put(cheap, {"sites/shop/Hours.md": "We open at nine."})) as vault:
        for person, question in [("ana", "walrus rental?"), ("bo", "walrus rental?"), ("bo", "zebra repairs?")]:
            vault.site("shop").ask(question, person)
        yield vault


def test_the_list_gives_ids_as_they_were_given_and_no_forgotten_person(vault):
    for person in ("+34 600/1", "Ana", "gone"):
        vault.person(person).facts.set("Likes rye.")
    vault.person("gone").forget()
    assert [known.person for known in vault.people.list().people] == ["+34 600/1", "Ana"]


def test_an_export_holds_replaced_facts_messages_and_notes(vault, root):
    for city in ("Cádiz", "Vigo"):
        vault.person("ana").facts.set(city, "city")
    vault.person("ana").messages.add("Hello.", "user")
    put(root, {"people/ana/Call.md": "Ring after six."})
    export = vault.people.export("ana")
    assert {fact.text for fact in export.facts} == {"Cádiz", "Vigo"}
    assert [message.text for message in export.messages] == ["Hello."]
    assert export.notes == {"people/ana/Call.md": "Ring after six."}


@pytest.mark.slow
def test_an_export_names_no_other_asker(shop):
    (handoff,) = shop.people.export("ana").handoffs
    assert [asker.person for asker in handoff.askers] == ["ana"]


@pytest.mark.slow
def test_a_caller_for_one_person_lists_only_their_own_part_of_the_handoffs(shop):
    (handoff,) = shop.view(scopes=["person:ana", "site:shop"]).handoffs.list().handoffs
    assert [asker.person for asker in handoff.askers] == ["ana"]


@pytest.mark.slow
def test_a_caller_for_one_person_cannot_open_a_handoffs_note(shop):
    own = shop.view(scopes=["person:ana", "site:shop"])
    path = shop.handoffs.list().handoffs[-1].path
    assert found(own, "zebra") == []
    with pytest.raises(vaultmem.NotFound):
        own.read(path)
    with pytest.raises(vaultmem.VaultError):
        own.handoffs.answer(path, "No.")


@pytest.mark.slow
def test_a_merge_moves_facts_messages_and_handoffs(shop):
    for person, day in (("bo", 2), ("ana", 1)):
        shop.person(person).messages.add(f"I am {person}.", "user", time=days_ago(day))
        shop.person(person).facts.set(f"Is called {person}.")
    shop.people.merge("bo", "ana")
    assert texts(shop, "ana") == ["I am bo.", "I am ana."]
    assert sorted(facts(shop, "ana")) == ["Is called ana.", "Is called bo."]
    assert {asker.person for handoff in shop.handoffs.list().handoffs for asker in handoff.askers} == {"ana"}
    assert [known.person for known in shop.people.list().people] == ["ana"]


def test_a_merge_keeps_both_values_of_a_key_and_says_so(vault):
    vault.person("web-7").facts.set("Cádiz", "city")
    vault.person("ana").facts.set("Vigo", "city")
    assert "'city' has more than one value" in " ".join(vault.people.merge("web-7", "ana").warnings)
    assert sorted(facts(vault, "ana")) == ["Cádiz", "Vigo"]


def test_a_merge_can_be_made_the_other_way_again(vault):
    vault.person("a").messages.add("Hello.", "user")
    vault.people.merge("a", "b")
    vault.people.merge("b", "a")
    assert texts(vault, "a") == ["Hello."]


def test_a_merge_into_a_person_who_was_once_forgotten_loses_nothing(vault):
    for person in "ab":
        vault.person(person).messages.add(f"From {person}.", "user")
    vault.person("b").forget()
    vault.people.merge("a", "b")
    assert texts(vault, "b") == ["From a."]


@pytest.mark.slow
def test_expiry_removes_old_messages_and_keeps_facts(vault):
    for text, age in (("Old walrus.", 31), ("New.", 29)):
        vault.person("ana").messages.add(text, "user", time=days_ago(age))
    vault.person("ana").facts.set("Likes rye.", since=days_ago(99))
    assert vault.people.expire_messages(30, yes=True).expired == 1
    assert texts(vault, "ana") == ["New."]
    assert facts(vault, "ana") == ["Likes rye."]
    assert found(vault, "walrus") == []


@pytest.mark.slow
def test_an_expired_message_does_not_come_back_from_another_clone(vault, root):
    vault.person("ana").messages.add("Old.", "user", time=days_ago(31))
    with vaultmem.open_vault(second_clone(root), "other") as other:
        vault.people.expire_messages(30, yes=True, sync=True)
        other.sync()
        assert texts(other, "ana") == []


@pytest.mark.slow
def test_private_people_never_enter_git(shop, cheap):
    vaultmem.init_vault(cheap, private_people=True)
    shop.person("ana").facts.set("Keeps a walrus.")
    second_clone(cheap, people_in_git=False)
    assert "walrus" not in git(cheap, "log", "--all", "-p")
    assert "walrus" in shop.recall("pets", person="ana").text
    assert shop.person("ana").forget().warnings == ()


@pytest.mark.parametrize(
    "ignore",
    [{".gitignore": line} for line in ("people", "/people/", "people/*", "people/**")] + [{"people/.gitignore": "*"}],
)
def test_people_that_a_gitignore_names_are_still_written_and_found(vault, root, ignore):
    put(root, ignore)
    path = vault.person("ana").messages.add("A walrus.", "user").path
    assert paths(vault.search("walrus", mode="keyword", people=True)) == [path]


def test_one_person_that_a_gitignore_names_is_still_no_part_of_the_vault(vault, root):
    put(root, {".gitignore": "people/ana/\n!/people/", "people/ana/facts.md": ""})
    with pytest.raises(vaultmem.Refused):
        vault.person("ana").messages.add("A walrus.", "user")


@pytest.mark.slow
def test_a_write_out_of_git_never_claims_to_be_synced(vault, root):
    vaultmem.init_vault(root, private_people=True)
    second_clone(root, people_in_git=False)
    assert not vault.person("ana").facts.set("Likes rye.", sync=True).synced


@pytest.mark.slow
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_colleague_who_shares_people_shares_only_their_own(vault, root, by_hand):
    other = second_clone(root, people_in_git=False)
    if by_hand:
        put(root, {"people/bo/facts.md": "- Keeps a walrus.\n"})
    else:
        vault.person("bo").facts.set("Keeps a walrus.")
    vaultmem.init_vault(other, private_people=False)
    with vaultmem.open_vault(other) as colleague:
        colleague.sync()
    vault.sync()
    vault.sync()
    assert "!/people/" in (root / ".gitignore").read_text()
    assert "walrus" not in git(root, "log", "--all", "-p")
    assert facts(vault, "bo") == ["Keeps a walrus."]
    vaultmem.init_vault(root, private_people=False)
    vault.sync()
    assert "walrus" in git(root, "log", "origin/main", "-p")


@pytest.mark.slow
def test_people_from_git_are_not_mixed_with_private_ones_until_this_machine_agrees(vault, root):
    other = second_clone(root, people_in_git=False)
    vault.person("bo").facts.set("Keeps a walrus.")
    vaultmem.init_vault(other, private_people=False)
    with vaultmem.open_vault(other) as colleague:
        colleague.person("bo").facts.set("Likes rye.", sync=True)
    with pytest.raises(vaultmem.Refused, match="--no-private-people"):
        vault.sync()
    assert facts(vault, "bo") == ["Keeps a walrus."]
    vaultmem.init_vault(root, private_people=False)
    assert vault.sync().synced
    assert sorted(facts(vault, "bo")) == ["Keeps a walrus.", "Likes rye."]


@pytest.mark.slow
def test_going_private_late_says_what_git_still_has(cheap):
    vaultmem.init_vault(cheap, private_people=False)
    with vaultmem.open_vault(cheap) as vault:
        vault.person("ana").facts.set("Likes rye.")
        vault.sync()
        assert "git rm -r --cached" in vaultmem.init_vault(cheap, private_people=True).warnings[0]
        assert [check.state for check in vault.doctor().checks if check.name == "out of git"] == ["fail", "ok"]
        assert "git history still holds" in " ".join(vault.person("ana").forget().warnings)


@pytest.mark.parametrize(
    ("fact", "message"),
    [
        ("Suffers from asthma.", "I have asthma."),
        ("Has diabetes.", "I'm diabetic."),
        ("Lives in Vigo.", "To vigo, pls"),
    ],
)
def test_a_forgotten_fact_takes_the_message_and_its_reply_out_of_the_block(cheap, fact, message):
    with vaultmem.open_vault(cheap) as vault:
        ana = vault.person("ana")
        said = [message, "Thank you for telling us that.", "Do you sell rye?", "We do."]
        for text, role in zip(said, ["user", "assistant"] * 2, strict=True):
            ana.messages.add(text, role)
        ana.facts.forget(ana.facts.set(fact).id)
        block = vault.recall("my health", person="ana").text
    assert [text in block for text in said] == [False, False, True, True]
