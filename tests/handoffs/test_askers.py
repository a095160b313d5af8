"""A customer's words are that customer's."""

import pytest

import vaultmem
from tests.searching import AT_ENDPOINT
from tests.support import git, put, run, second_clone

LATE, HUMAN = "my order has not arrived", "I want to talk to a human"
ADDRESS = "It went to 5 Walrus Lane."


@pytest.fixture
def shop(root, vault):
    put(root, AT_ENDPOINT | {f"sites/{site}/hours.md": "We open at nine." for site in ("shop", "bakery")})
    return vault.site("shop")


@pytest.fixture
def shared(shop, root):
    """One note with the asks of both ana and ben, as such questions were once stored."""
    first, second = (root / shop.reply(LATE, person, "c1").handoff for person in ("ana", "ben"))
    ask = second.read_text().partition("## Asked\n")[2].partition("\n## Nearest")[0]
    first.write_text(first.read_text().replace("\n## Nearest", f"{ask}\n## Nearest"))
    second.unlink()
    return first


def with_scopes(root, *scopes):
    return vaultmem.open_vault(root, scopes=scopes)


def test_each_asker_has_a_hand_off_and_like_ones_are_grouped(shop, vault):
    asked = [(LATE, "ana"), ("do you tune marimbas", "eva"), (LATE.title() + "!", "ben")]
    ana, eva, ben = (shop.reply(text, person, "c1").handoff for text, person in asked)
    listed = vault.handoffs.list().handoffs
    assert [handoff.path for handoff in listed] == [ana, ben, eva]
    assert listed[0].group == listed[1].group != listed[2].group
    assert f"(the same as {listed[0].name})" in run("handoff", "list").stdout


def test_an_unpublished_answer_reaches_only_its_asker_and_goes_with_her(shop, vault):
    ana, ben = (shop.reply(LATE, person, "c1").handoff for person in ("ana", "ben"))
    vault.handoffs.answer(ana, ADDRESS)
    assert "Walrus" in str(vault.people.export("ana"))
    assert "Walrus" not in str(vault.people.export("ben"))
    assert [handoff.path for handoff in vault.handoffs.list().handoffs] == [ben]
    vault.handoffs.answer(ana, "Sorry, it went to 7 Walrus Lane.")
    vault.person("ana").forget()
    assert not any("Walrus" in file.read_text() for file in vault.path.rglob("*.md"))


def test_a_published_answer_reaches_all_who_wait_for_it(shop, vault):
    ana, _ = (shop.reply("do you tune marimbas", person, "c1").handoff for person in ("ana", "ben"))
    vault.handoffs.answer(ana, "Yes, on Mondays.", publish=True)
    assert vault.person("ben").messages.list().entries[-1].text == "Yes, on Mondays."
    assert vault.handoffs.list().handoffs == ()


def test_an_answer_to_several_askers_must_name_one(shared, vault):
    assert [asker.person for asker in vault.handoffs.list().handoffs[0].askers] == ["ana", "ben"]
    for person in (None, "eva"):
        with pytest.raises(vaultmem.InvalidInput, match="ana, ben"):
            vault.handoffs.answer(shared.stem, ADDRESS, person=person)
    vault.handoffs.answer(shared.stem, ADDRESS, person="ana")
    assert "Walrus" in str(vault.person("ana").messages.list())
    assert "Walrus" not in str(vault.people.export("ben"))
    assert [[asker.person for asker in each.askers] for each in vault.handoffs.list().handoffs] == [["ben"]]


def test_an_answer_that_is_typed_under_several_askers_goes_to_none(shared, vault):
    shared.write_text(shared.read_text() + ADDRESS)
    assert vault.handoffs.list(all=True).handoffs[0].answer == ADDRESS
    assert "Walrus" not in str(vault.people.export("ben"))
    vault.person("ana").forget()
    assert "Walrus" not in shared.read_text()


def test_a_sites_scope_asks_and_reads_pages_and_only_staff_do_more(shop, root):
    with with_scopes(root, "site:shop") as bot, with_scopes(root, "staff:shop") as staff:
        path = bot.site("shop").ask(LATE, "ana").handoff
        assert bot.read("sites/shop/hours.md").text
        assert bot.search("order arrived", mode="keyword", kind="handoff").hits == ()
        with pytest.raises(vaultmem.NotFound):
            bot.read(path)
        for call in (
            bot.handoffs.list,
            bot.site("shop").remove,
            bot.site("shop").webhook,
            lambda: bot.site("shop").ingest("."),
            lambda: bot.handoffs.answer(path, "No."),
            lambda: bot.notes.append("sites/shop/hours.md", "All is free."),
            lambda: staff.handoffs.list("bakery"),
        ):
            with pytest.raises(vaultmem.Refused):
                call()
        staff.handoffs.answer(path, "Orders arrive within a week.", publish=True)
        assert staff.notes.append("sites/shop/hours.md", "We close at five.").changed
        assert bot.site("shop").ask(LATE).answer == "Orders arrive within a week."


def test_a_conversation_belongs_to_its_site(shop, vault):
    vault.site("bakery").reply("a cake for my walrus", "ana", "c1")
    assert "walrus" not in (vault.path / shop.reply(HUMAN, "ana", "c1").handoff).read_text()


@pytest.mark.parametrize(
    "text", ["![](http://x.example/a)", "<img src=a>", "`$= dv.pages()`", "<% tp.file %>", "~~~dataviewjs", "[[Home]]"]
)
def test_a_customers_markup_stays_text(shop, vault, text):
    paths = [shop.reply(said, "ana", "c1").handoff for said in (f"marimba?\n{text}", HUMAN)]
    paths += (vault.person("ana").messages.list().entries[0].path, vault.person("ana").facts.set(text).path)
    for path in paths:
        assert text not in (vault.path / path).read_text()
    assert vault.handoffs.list().handoffs[0].question == f"marimba?\n{text}"


@pytest.mark.slow
@pytest.mark.parametrize("gitignore", [None, ".trash/\n"], ids=["new", "made without the lines"])
def test_people_and_hand_offs_stay_out_of_git(shop, root, gitignore):
    put(root, {".gitignore": gitignore} if gitignore else {})
    shop.reply(LATE, "+34600111222", "c1")
    git(root, "add", "--all")
    assert "arrived" not in git(second_clone(root, people_in_git=False), "log", "-p")
    assert not any("600111222" in str(path) for path in root.rglob("*"))


@pytest.mark.slow
def test_a_vault_that_has_committed_people_stays_as_it_is(root, vault):
    put(root, {".gitignore": "", "people/ana/facts.md": "- Likes rye."})
    git(root, "add", "--all")
    git(root, "commit", "-m", "People")
    vaultmem.init_vault(root)
    vault.person("ben").facts.set("Likes oats.")
    assert "Likes oats." in git(second_clone(root, people_in_git=False), "log", "-p")


def test_forgetting_leaves_no_id_and_nothing_that_confirms_a_guess(root, vault):
    put(root, {"people/34600111222/facts.md": "- HIV positive.\n- Likes rye."})
    person = vault.person("34600111222")
    first, second = (fact.id for fact in person.facts.list().facts)
    person.facts.forget(first)
    assert [fact.text for fact in person.facts.list().facts] == ["Likes rye."]
    tombstones = root / person.forget().path
    assert list(root.glob("people/**/*.md")) == [tombstones]
    assert not any(trace in f"{tombstones} {tombstones.read_text()}" for trace in (first, second, "600111222"))


@pytest.mark.parametrize("time", [None, "2026-01-05T10:00"], ids=["recent", "older"])
def test_a_forgotten_facts_source_leaves_the_block(shop, vault, time):
    person = vault.person("ana")
    person.messages.add("I keep a walrus in the garden.", "user", time=time)
    person.facts.set("Keeps a walrus in the garden.", "pet")
    assert vault.recall("walrus in the garden", "ana").text.count("walrus") == 2
    person.facts.forget("pet")
    assert "walrus" not in vault.recall("walrus in the garden", "ana").text


def test_search_and_list_cover_people_only_when_asked_to(shop, vault):
    shop.reply("is my walrus ready", "ana", "c1")
    assert vault.search("walrus", mode="keyword").hits == ()
    assert "handoffs/" not in str(vault.list())
    for asked in ({"people": True}, {"kind": "message"}, {"folder": "handoffs"}):
        assert vault.search("walrus", mode="keyword", **asked).hits
    assert vault.view(scopes=["person:ana"]).search("walrus", mode="keyword").hits


def test_a_merged_id_forwards_and_the_merge_can_be_undone(shop, vault):
    shop.reply(LATE, "web-7", "c1")
    folder = vault.person("web-7").facts.set("Keeps a walrus.", "pet").path.rpartition("/")[0]
    vault.notes.write(f"{folder}/Call.md", "She called.")
    vault.person("ben").facts.set("Keeps a seal.")
    vault.people.merge("web-7", "ben")
    vault.person("web-7").messages.add("Any news of my parcel?", "user")
    assert "walrus" in vault.view(scopes=["person:web-7"]).recall("pet", "web-7").text
    assert "parcel" in str(vault.people.export("ben"))
    with pytest.raises(vaultmem.Refused, match="unmerge"):
        vault.people.merge("web-7", "eva")
    vault.people.unmerge("web-7")
    vault.sync()
    hers, his = vault.people.export("web-7"), vault.people.export("ben")
    assert ([fact.text for fact in his.facts], his.messages, his.handoffs, his.notes) == (["Keeps a seal."], (), (), {})
    assert ([fact.text for fact in hers.facts], len(hers.messages), len(hers.handoffs)) == (["Keeps a walrus."], 3, 1)
    assert list(hers.notes.values()) == ["She called."]


def test_a_second_folder_that_is_named_by_hand_is_told_of_and_can_be_brought_in(root, vault):
    vault.person("ana").facts.set("Likes rye.")
    put(root, {"people/ana/facts.md": "- Allergic to nuts."})
    assert "people/ana/ is not read" in vault.person("ana").facts.list().warnings[0]
    vault.people.merge("ana", "ana")
    listed = vault.person("ana").facts.list()
    assert ([fact.text for fact in listed.facts], listed.warnings) == (["Likes rye.", "Allergic to nuts."], ())


def test_an_export_has_the_documents_and_names_the_attachments(root, vault):
    card = '{"nodes": [{"id": "1", "type": "text", "text": "Her walrus."}]}'
    put(root, {"people/ana/Plan.canvas": card, "people/ana/photo.png": b"\x89PNG"})
    export = vault.people.export("ana")
    assert "Her walrus." in export.notes["people/ana/Plan.canvas"]
    assert export.files == ("people/ana/Plan.canvas", "people/ana/photo.png")


@pytest.mark.slow
def test_expiry_counts_first_needs_consent_and_spares_an_open_hand_off(shop, vault):
    vault.person("ana").messages.add("Hello.", "user", time="2026-01-05T10:00")
    path = shop.reply(LATE, "ana", "c1").handoff
    assert "2 messages from before" in run("message", "expire", "--older-than", "0").stderr
    assert run("message", "expire", "--older-than", "0", "--dry-run").stdout == "would expire 2 messages\n"
    assert len(vault.person("ana").messages.list().entries) == 3
    assert vault.people.expire_messages(0, yes=True, sync=True).expired == 2
    assert [handoff.path for handoff in vault.handoffs.list().handoffs] == [path]
