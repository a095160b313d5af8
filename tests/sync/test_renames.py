"""Renames and properties: what plain git merges, sync merges too."""

from unittest import mock

import pytest

from tests.sync.team import NOTE, before
from vaultmem.base.git import Git
from vaultmem.sync import worktree
from vaultmem.sync.objects import Objects
from vaultmem.sync.state import Checkout
from vaultmem.sync.text_merge import merge_note


def rename(machine, old, new):
    machine.put({new: machine.read(old)})
    (machine.root / old).unlink()


def notes(machine):
    return {path: data.decode() for path, data in machine.files().items() if path.endswith(".md")}


def merge(first, second):
    """Sync both, and give the notes of the one that had to merge."""
    first.sync()
    assert second.sync().synced
    return notes(second)


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
def test_an_edit_lands_in_the_moved_note(ana, ben, order):
    ana.vault.notes.move("Note.md", "wiki/Plan.md")
    ben.put({"Note.md": NOTE + "six\n"})
    assert merge(*[ana, ben][::order]) == {"wiki/Plan.md": NOTE + "six\n"}


@pytest.mark.slow
def test_a_note_that_was_renamed_by_hand_and_edited_is_followed(ana, ben):
    rename(ana, "Note.md", "Plan.md")
    ana.put({"Plan.md": NOTE.replace("one", "1")})
    ben.put({"Note.md": NOTE + "six\n"})
    assert merge(ana, ben) == {"Plan.md": NOTE.replace("one", "1") + "six\n"}


@pytest.mark.slow
def test_a_move_that_rewrote_most_of_a_note_is_followed_by_its_name(ana, ben):
    rename(ana, "Note.md", "wiki/Note.md")
    ana.put({"wiki/Note.md": "1\n2\n3\n4\nfive\n"})
    ben.put({"Note.md": NOTE + "six\n"})
    assert merge(ana, ben) == {"wiki/Note.md": "1\n2\n3\n4\nfive\nsix\n"}


@pytest.mark.slow
def test_the_same_rename_on_both_sides_merges_their_edits(ana, ben):
    for machine, text in ((ana, NOTE.replace("one", "1")), (ben, NOTE + "six\n")):
        rename(machine, "Note.md", "Plan.md")
        machine.put({"Plan.md": text})
    assert merge(ana, ben) == {"Plan.md": NOTE.replace("one", "1") + "six\n"}


@pytest.mark.slow
def test_two_different_renames_keep_both(ana, ben):
    rename(ana, "Note.md", "A.md")
    rename(ben, "Note.md", "B.md")
    assert merge(ana, ben) == {"A.md": NOTE, "B.md": NOTE}


@pytest.mark.slow
def test_a_clash_in_a_renamed_note_lies_beside_its_new_name(ana, ben):
    rename(ana, "Note.md", "Plan.md")
    ana.put({"Plan.md": NOTE.replace("one", "ana")})
    ben.put({"Note.md": NOTE.replace("one", "ben")})
    assert [path[:14] for path in sorted(merge(ana, ben))] == ["Plan (conflict", "Plan.md"]


@pytest.mark.slow
def test_an_unrelated_new_note_is_no_rename(ana, ben):
    (ana.root / "Note.md").unlink()
    ana.put({"Other.md": "something else\n"})
    ben.put({"Note.md": NOTE + "six\n"})
    assert merge(ana, ben)["Other.md"] == "something else\n"


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["people/bo", "operators/ana/log", "sites/shop"])
def test_no_edit_follows_a_note_into_an_owners_folder(ana, ben, folder):
    rename(ana, "Note.md", f"{folder}/Note.md")
    ben.put({"Note.md": NOTE + "six\n"})
    assert merge(ana, ben)[f"{folder}/Note.md"] == NOTE


@pytest.mark.slow
def test_an_edit_made_during_the_pull_of_a_rename_survives_a_crash(ana, ben):
    rename(ana, "Note.md", "Plan.md")
    ana.sync()
    with (
        before("checkout-index", lambda: ben.put({"Note.md": NOTE + "six\n"})),
        mock.patch.object(worktree.TreeUpdate, "_write", crash_on_merged_text()),
        pytest.raises(KeyboardInterrupt),
    ):
        ben.sync()
    ben.sync()
    assert notes(ben) == {"Plan.md": NOTE + "six\n"}


def crash_on_merged_text():
    write = worktree.TreeUpdate._write

    def crashing(self, path, file):
        if "six" in (self.staging / "new" / path).read_text():
            raise KeyboardInterrupt
        write(self, path, file)

    return crashing


@pytest.mark.slow
def test_a_pull_flushes_the_parents_of_the_folders_that_it_makes_and_removes(ana, ben):
    ana.put({"new/inner/A.md": "a"})
    for expected in ({ben.root, ben.root / "new", ben.root / "new/inner"}, {ben.root}):
        ana.sync()
        with mock.patch.object(worktree, "flush_folder") as flush:
            ben.sync()
        assert expected <= {call.args[0] for call in flush.call_args_list}
        (ana.root / "new/inner/A.md").unlink(missing_ok=True)


@pytest.mark.slow
def test_a_note_that_git_merges_by_union_keeps_both_lines(ana, ben):
    ana.put({".gitattributes": "Note.md merge=union\n", "Note.md": NOTE + "ana\n"})
    ben.put({"Note.md": NOTE + "ben\n"})
    assert merge(ana, ben) == {"Note.md": NOTE + "ana\nben\n"}


@pytest.mark.slow
def test_different_properties_added_to_one_note_both_stay(ana, ben):
    ana.vault.notes.set("Note.md", "owner", "ana")
    ben.vault.notes.set("Note.md", "status", "open")
    assert list(merge(ana, ben)) == ["Note.md"]
    assert ben.vault.read("Note.md").properties == {"owner": "ana", "status": "open"}


@pytest.mark.parametrize(
    ("ours", "theirs", "merged"),
    [
        ("a: 1\nb: 2\n", "a: 1\ntags:\n- x\n- y\n", "a: 1\nb: 2\ntags:\n- x\n- y\n"),
        ("a: 2\nb: 2\n", "a: 1\nc: 3\n", "a: 2\nb: 2\nc: 3\n"),
        ("b: 2\n", "a: 1\nc: 3\n", "b: 2\nc: 3\n"),
        ("b: 2\na: 1\n", "a: 1\nb: 2\n", "a: 1\nb: 2\n"),
        ('a: 1\n"x: y": |\n  k: v\n', "# why\na: 1\nk: 3\n", '# why\na: 1\n"x: y": |\n  k: v\nk: 3\n'),
        ("b: 2\na: 1\n", "a: 1\nb: 3\n", None),
        ("b: 2\n", "a: 2\n", None),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_properties_merge_by_name(tmp_path, ours, theirs, merged, newline):
    def note(frontmatter):
        return frontmatter and f"---\n{frontmatter}---\nText\n".replace("\n", newline).encode()

    checkout = Checkout(tmp_path, tmp_path, tmp_path)
    checkout.scratch_dir.mkdir(parents=True)
    objects = Objects(Git(tmp_path), checkout, signs=False, timeout=1)
    assert merge_note(objects, note("a: 1\n"), note(ours), note(theirs)) == note(merged)
