"""Every delete has a way back, except forgetting."""

import pytest

import vaultmem
from tests.searching import AT_ENDPOINT
from tests.support import git, put, run, second_clone
from vaultmem.base.encoding import decode

TEXT = "---\nowner: ana\n---\nA walrus lives here.\n"
LOSSES = {
    "delete": lambda vault: vault.notes.delete("Zoo.md"),
    "write": lambda vault: vault.notes.write("Zoo.md", "Empty.", vault.read("Zoo.md").version),
    "edit": lambda vault: vault.notes.edit("Zoo.md", "A walrus", "Nobody"),
    "set": lambda vault: vault.notes.set("Zoo.md", "owner", "ben"),
    "resolve": lambda vault: vault.conflicts.resolve("Zoo", "copy"),
}


def trash_of(root):
    return "".join(file.read_text() for file in (root / ".trash").rglob("*.md"))


@pytest.mark.parametrize("lose", LOSSES.values(), ids=LOSSES)
def test_text_that_no_commit_holds_goes_to_the_trash(root, vault, lose):
    put(root, {"Zoo.md": TEXT, "Zoo (conflict 1a2b3c).md": "A seal."})
    (trashed,) = lose(vault).trashed
    assert (root / trashed).read_text() == TEXT


@pytest.mark.slow
def test_the_trash_takes_nothing_committed_and_is_never_searched_or_pushed(root, vault):
    put(root, AT_ENDPOINT | {"Kept.md": "A seal.", ".gitignore": ""})
    vault.sync()
    put(root, {"Zoo.md": TEXT})
    assert vault.notes.delete("Kept.md").trashed == ()
    assert "the old text is in .trash/" in run("note", "delete", "Zoo.md").stdout
    assert vault.search("walrus", mode="keyword").hits == ()
    assert "walrus" not in git(second_clone(root), "log", "-p")


def test_a_trash_that_cannot_be_written_stops_the_delete(root, vault):
    put(root, {"Zoo.md": TEXT, ".trash": "A file."})
    with pytest.raises(vaultmem.StorageFailed, match=r"\.trash"):
        vault.notes.delete("Zoo.md")
    assert (root / "Zoo.md").exists()


@pytest.mark.parametrize("by_obsidian", [False, True])
def test_forgetting_a_person_reaches_the_trash(root, vault, by_obsidian):
    path = vault.person("ana").messages.add("I keep a walrus.", "user").path
    vault.notes.delete(vault.person("ben").messages.add("I keep a seal.", "user").path)
    if by_obsidian:
        (root / path).rename(root / ".trash" / "messages.md")
    else:
        vault.notes.delete(path)
        vault.notes.delete(vault.notes.write(path.partition("/messages")[0] + "/Call.md", "Her walrus.").path)
    vault.person("ana").facts.set("Likes rye.")
    vault.person("ana").forget()
    assert "walrus" not in trash_of(root)
    assert "seal" in trash_of(root)


@pytest.mark.slow
def test_what_another_clone_forgets_leaves_the_trash_with_the_pull(root, vault):
    receipt = vault.hot.set("zoo", "A walrus.")
    with vaultmem.open_vault(second_clone(root)) as other:
        vault.hot.set("pool", "A seal.")
        vault.notes.delete(receipt.path)
        other.forget(receipt.id, sync=True)
    vault.sync()
    assert "walrus" not in trash_of(root)
    assert "seal" in trash_of(root)


@pytest.fixture(params=["site", "wiki"])
def ingested(request, vault, tmp_path):
    """A function that ingests one source with this text, and the note that it made."""

    def ingest(text, **options):
        docs = put(tmp_path / "docs", {"prices.md": text})
        return (vault.site("shop") if request.param == "site" else vault).ingest(docs, **options)

    return ingest, vault.path / ingest("A coffee costs 2 euros.\n").written[0]


def test_ingest_keeps_a_hand_edit_and_warns_once_the_source_changes_too(ingested):
    ingest, note = ingested
    note.write_text(note.read_text() + "Not on Sundays.\n")
    assert ingest("A coffee costs 2 euros.\n").warnings == ()
    assert "edited by hand" in ingest("A coffee costs 3 euros.\n").warnings[0]
    assert note.read_text().endswith("2 euros.\nNot on Sundays.\n")


def test_ingest_updates_an_unedited_note_and_keeps_added_properties(ingested):
    ingest, note = ingested
    note.write_text(note.read_text().replace("---\n", "---\nowner: ana\n", 1))
    ingest("A coffee costs 3 euros.\n")
    assert "3 euros" in note.read_text()
    assert "owner: ana" in note.read_text()


def test_force_replaces_a_hand_edit_and_the_trash_has_it(vault, tmp_path):
    site = vault.site("shop")
    note = vault.path / site.ingest(put(tmp_path / "docs", {"a.md": "Two euros."})).written[0]
    note.write_text(note.read_text() + "A walrus.")
    site.ingest(put(tmp_path / "docs", {"a.md": "Three euros."}), force=True)
    assert "Three euros." in note.read_text()
    assert "A walrus." in trash_of(vault.path)


def test_ingesting_again_in_a_project_gives_the_source_that_project(vault, tmp_path):
    docs = put(tmp_path / "docs", {"a.md": "Deploy on Fridays."})
    (path,) = vault.ingest(docs).written
    for project in ("acme", "globex", "acme"):
        vault.view(project=project).ingest(docs)
    assert vault.read(path).properties["project"] == ["acme", "globex"]


@pytest.mark.parametrize("text", ["La reunión es mañana.", "Встреча завтра.", "It’s fine.", "会议是明天。"])
def test_utf8_with_a_stray_byte_is_refused_by_name_and_never_written_to(root, vault, text):
    data = f"{text}\ncaf".encode() + b"\xe9\n"
    put(root, {"Note.md": data})
    with pytest.raises(vaultmem.UnreadableNote, match=r"Note\.md.*stray byte in line 2"):
        vault.notes.append("Note.md", "More.")
    assert (root / "Note.md").read_bytes() == data


def test_a_note_in_an_older_encoding_is_still_read():
    assert decode("La reunión es mañana, en el café.".encode("cp1252"))[0] == "La reunión es mañana, en el café."
