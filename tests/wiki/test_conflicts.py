import pytest

import vaultmem
from tests.support import put

COPY = "wiki/db (conflict 0a1b2c).md"
NOTES = {"wiki/db.md": "Top.\nAt 03:00.\nEnd.\n", COPY: "Top.\nAt 04:00.\nEnd.\n"}


def test_the_list_shows_the_difference(vault):
    put(vault.path, NOTES)
    assert vault.conflicts.list().conflicts == (
        vaultmem.Conflict("wiki/db.md", COPY, " Top.\n-At 03:00.\n+At 04:00.\n End."),
    )


@pytest.mark.parametrize(
    ("keep", "middle"), [("note", "At 03:00."), ("copy", "At 04:00."), ("both", "At 03:00.\nAt 04:00.")]
)
@pytest.mark.parametrize("name", [COPY, "db"])
def test_resolving_keeps_what_was_chosen_and_ends_the_conflict(vault, name, keep, middle):
    put(vault.path, NOTES)
    vault.conflicts.resolve(name, keep)
    assert vault.read("db").text == f"Top.\n{middle}\nEnd.\n"
    assert vault.conflicts.list().conflicts == ()


def test_both_keeps_every_property_in_sound_frontmatter(vault):
    copy = "a.sync-conflict-20260101-101010-ABC.md"
    put(vault.path, {"a.md": "---\ndue: 1\ntags: [x]\n---\nT\n", copy: "---\ndue: 2\ntags: [z]\nowner: b\n---\nT\n"})
    vault.conflicts.resolve(copy, "both")
    assert vault.read("a").properties == {"due": 1, "due (copy)": 2, "tags": ["x", "z"], "owner": "b"}


@pytest.mark.parametrize(("keep", "left"), [("note", []), ("copy", ["db.md"]), ("both", ["db.md"])])
def test_a_copy_whose_note_was_deleted(vault, keep, left):
    put(vault.path, {COPY: "x"})
    vault.conflicts.resolve(COPY, keep)
    assert [file.name for file in vault.path.glob("wiki/*.md")] == left


def test_both_keeps_a_picture_under_a_second_name(vault):
    put(vault.path, {"a.png": b"\0\1" * 99, "a (conflict 0a1b2c).png": b"\0\2" * 99})
    assert vault.conflicts.resolve("a.png", "both").path == "a 2.png"


def test_a_copy_neither_shows_nor_revives_a_forgotten_fact(vault):
    (vault.path / "people/p").mkdir(parents=True)
    facts = vault.person("p").facts
    facts.set("Likes tea.")
    receipt = facts.set("Allergic.", key="allergy")
    old = (vault.path / receipt.path).read_bytes()
    facts.forget("allergy")
    put(vault.path, {"people/p/facts (conflict 0a1b2c).md": old})
    assert "Allergic" not in str(vault.conflicts.list())
    vault.conflicts.resolve(receipt.path, "copy")
    assert "Allergic" not in (vault.path / receipt.path).read_text()


@pytest.mark.parametrize(
    ("name", "keep", "cause"),
    [
        ("plain.md", "note", "no conflict copy"),
        (COPY, "mine", "note, copy or both"),
        ("operators/ops/log/2026-01.md", "copy", "only grows"),
        ("operators/ben/hot.md", "note", "another operator"),
    ],
)
def test_a_refusal_deletes_nothing(vault, name, keep, cause):
    copies = ("operators/ops/log/2026-01 (conflict 0a1b2c).md", "operators/ben/hot (conflict 0a1b2c).md")
    put(vault.path, NOTES | dict.fromkeys(("plain.md", *copies), "x"))
    with pytest.raises(vaultmem.VaultError, match=cause):
        vault.conflicts.resolve(name, keep)
    assert len(vault.conflicts.list().conflicts) == 3
