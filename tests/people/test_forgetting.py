import pytest

import vaultmem
from tests.support import put, run, second_clone


def traces(word, *folders):
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file() and ".git" not in file.parts)
    return [file for file in files if word.encode() in file.read_bytes()]


def claim(text, *evidence):
    return {"facts": [{"text": text, "evidence": list(evidence)}]}


@pytest.fixture
def message(vault):
    """The receipt of a message that says what the person's current city is."""
    person = vault.person("p")
    receipt = person.messages.add("I moved to Vigo, I live there now.", "user")
    person.facts.set("Lives in Xanadu.", "city")
    person.facts.set("Lives in Vigo.", "city")
    person.facts.set("Has a cat.")
    return receipt


@pytest.mark.slow
def test_a_forgotten_fact_leaves_no_trace_of_its_history(vault, machine, message):
    vault.index()
    vault.person("p").facts.forget("city")
    assert [fact.text for fact in vault.person("p").facts.list(history=True).facts] == ["Has a cat."]
    vault.recall("anything new?", person="p")
    assert traces("anadu", vault.path, machine / "cache/indexes", machine / "cache/embeddings") == []


def test_forgetting_a_fact_says_where_it_may_still_stand(vault, message):
    receipt = vault.person("p").facts.forget("city")
    assert message.id in receipt.warnings[0]


@pytest.mark.slow
def test_forgetting_a_fact_twice_is_an_error(vault, message):
    vault.person("p").facts.forget("city")
    assert run("fact", "forget", "p", "city").returncode == 1


@pytest.mark.slow
def test_no_distill_here_or_offline_brings_a_fact_back(chat, vault):
    person = vault.person("p")
    person.messages.add("Nuts close my throat, and I have a cat.", "user")
    with vaultmem.open_vault(second_clone(vault.path), "other") as offline:
        both = {"facts": claim("Allergic to nuts.", 1)["facts"] + claim("Has a cat.", 1)["facts"]}
        chat.replies += [both, claim("Suffers from a nut allergy.", 1), claim("allergic to nuts", 1)]
        allergy, _ = vault.distill("p").receipts
        offline.distill("p")
        person.facts.forget(allergy.id, sync=True)
        offline.sync()
        vault.sync()
        person.messages.add("Hello again.", "user")
        assert vault.distill("p").receipts == ()
        for clone in (vault, offline):
            assert [fact.text for fact in clone.person("p").facts.list().facts] == ["Has a cat."]
            assert traces("llerg", clone.path / "people") == []


@pytest.mark.slow
def test_forgetting_a_person_removes_just_their_past_from_every_clone(vault, machine):
    for id in ("ana@example.com", "ana@example.com.mx"):
        vault.person(id).messages.add("I play the xylophone." if id.endswith("com") else "I stay.", "user")
    folder = vault.person("ana@example.com").facts.set("Plays the xylophone.").path.rpartition("/")[0]
    put(vault.path / folder, {"notes/about.md": "xylophone", "scan.bin": b"\0xylophone"})
    with vaultmem.open_vault(second_clone(vault.path), "other") as offline:
        offline.person("ana@example.com").messages.add("My xylophone broke.", "user")
        offline.notes.append(f"{folder}/facts.md", "Typed: xylophone.")
        vault.index()
        offline.index()
        receipt = vault.person("ana@example.com").forget(sync=True, request_id="r")
        assert receipt.synced
        assert "git history" in receipt.warnings[0]
        assert offline.sync().conflicts == vault.sync().conflicts == ()
        assert vault.index().passages == offline.index().passages
        assert (
            traces("xylophon", vault.path, offline.path, machine / "cache/indexes", machine / "cache/embeddings") == []
        )
        assert traces("ana@", offline.path / folder) == []
        offline.person("ana@example.com").messages.add("I am back.", "user", sync=True)
    vault.sync()
    vault.person("ana@example.com").forget(request_id="r")
    assert [m.text for m in vault.person("ana@example.com").messages.list().entries] == ["I am back."]
    assert [m.text for m in vault.person("ana@example.com.mx").messages.list().entries] == ["I stay."]


def test_a_person_forgotten_while_the_model_thinks_gets_no_fact(chat, vault):
    vault.person("p").messages.add("I have a cat.", "user")
    chat.replies.append(lambda material: vault.person("p").forget() and claim("Has a cat.", 1))
    assert vault.distill("p").receipts == ()
    assert traces("cat", vault.path / "people") == []
