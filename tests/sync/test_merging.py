import os

import pytest

from tests.sync.team import NOTE, before, settle
from vaultmem.base.layout import is_conflict_copy
from vaultmem.base.settings.schema import Folders
from vaultmem.entries.entry import Entry, render
from vaultmem.sync.repository import gitattributes

MESSAGES = "".join(f"- a message about the weather, number {n}\n" for n in range(20))


def copies(files):
    return {path: data for path, data in files.items() if is_conflict_copy(path)}


@pytest.mark.slow
def test_edits_to_neighbouring_lines_merge(ana, ben):
    ana.put({"Note.md": NOTE.replace("two", "2")})
    ben.put({"Note.md": NOTE.replace("three", "3").replace("five", "5")})
    ana.sync()
    ben.sync()
    assert ben.read("Note.md") == "one\n2\n3\nfour\n5\n"
    assert not copies(ben.files())


@pytest.mark.parametrize("changes_mode", ["ana", "ben"])
@pytest.mark.slow
def test_a_change_of_mode_survives_a_merge(ana, ben, changes_mode):
    ana.put({"Note.md": NOTE.replace("one", "1")})
    ben.put({"Note.md": NOTE.replace("five", "5")})
    ({"ana": ana, "ben": ben}[changes_mode].root / "Note.md").chmod(0o755)
    ana.sync()
    ben.sync()
    assert os.access(ben.root / "Note.md", os.X_OK)


@pytest.fixture
def conflict_copy(ana, ben):
    """Both edited one line. This is the path of the copy, which both clones have."""
    ana.put({"Note.md": NOTE.replace("two", "ana")})
    ben.put({"Note.md": NOTE.replace("two", "ben")})
    ana.sync()
    [copy] = ben.sync().conflicts
    ana.sync()
    return copy


@pytest.mark.slow
def test_a_clash_keeps_both_texts(ana, conflict_copy):
    assert "ana" in ana.read("Note.md")
    assert "ben" in ana.read(conflict_copy)
    assert "<<<" not in ana.text()


@pytest.mark.slow
def test_a_conflict_copy_shows_in_context_until_it_is_deleted(ana, ben, conflict_copy):
    assert conflict_copy in ana.vault.context().text
    (ana.root / conflict_copy).unlink()
    assert not copies(settle(ana, ben))
    assert conflict_copy not in ben.vault.context().text


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.slow
def test_every_other_kind_of_clash_keeps_both_too(ana, ben, order):
    log = "operators/ana/log/2026-01.md"
    ana.put({"new.md": "A1", "a.png": b"\0A2", "x": "A3", "Case.md": "A4", log: b"\0\1\2\3\4A5" * 9, "Note.md": "A6"})
    ben.put({"new.md": "B1", "a.png": b"\0B2", "x/y.md": "B3", "case.md": "B4", log: "- B5\n"})
    (ben.root / "Note.md").unlink()
    files = settle(*[ana, ben][::order])
    assert all(f"A{n}" in ana.text() for n in range(1, 7))
    assert all(f"B{n}" in ana.text() for n in range(1, 6))
    assert len(copies(files)) == 6
    assert "Note.md" not in files
    assert files[log] == b"- B5\n"


@pytest.mark.slow
def test_settings_that_would_merge_into_invalid_ones_get_a_copy(ana, ben):
    ana.put({"vaultmem.toml": 'exclude = ["a"]\nformat = 1\n'})
    ben.put({"vaultmem.toml": 'format = 1\nexclude = ["b"]\n'})
    files = settle(ana, ben)
    assert b'"b"' not in files["vaultmem.toml"]
    assert b'"b"' in b"".join(copies(files).values())


@pytest.mark.slow
def test_ignore_rules_add_up(ana, ben):
    ana.put({".gitignore": "a.secret\n"})
    ben.put({".gitignore": "b.secret\n"})
    assert settle(ana, ben)[".gitignore"] == b"a.secret\nb.secret\n"


@pytest.mark.slow
def test_a_topic_typed_with_other_spacing_is_reported_as_a_clash(team, ana):
    twin = team.join("ana", "twin")
    ana.put({"operators/ana/hot.md": "## DNS move\ndesk\n"})
    twin.put({"operators/ana/hot.md": "## DNS  move\nlaptop\n"})
    ana.sync()
    assert "'DNS move' was set on two machines" in twin.sync().warnings[0]


@pytest.mark.slow
def test_one_operator_on_two_machines_merges_by_entry(team, ana):
    twin = team.join("ana", "twin")
    for machine, text in ((ana, "desk"), (twin, "laptop")):
        machine.vault.hot.set("move", text)
        machine.vault.log.add(text)
    ana.sync()
    report = twin.sync()
    assert not report.conflicts
    assert "'move'" in report.warnings[0]
    for shown in (twin.vault.hot.show(), twin.vault.log.show()):
        assert {entry.text for entry in shown.entries} == {"desk", "laptop"}


@pytest.mark.slow
def test_a_forgotten_entry_never_comes_back(team, ana):
    receipt = ana.vault.log.add("a secret")
    ana.sync()
    twin, original = team.join("ana", "twin"), ana.read(receipt.path)
    twin.put({receipt.path: original.replace("a secret", "a secret, edited")})
    ana.vault.forget(receipt.id)
    assert receipt.path not in settle(ana, twin)
    twin.put({receipt.path: original})
    twin.commit()
    twin.git("push")
    ana.sync()
    assert "secret" not in ana.text()
    ana.put({receipt.path: original})
    ana.commit()
    settle(ana, twin)
    assert "secret" not in twin.text()


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.slow
def test_a_forgotten_persons_late_messages_survive_in_no_folder(ana, ben, order):
    ana.put({"people/old/messages/1.md": MESSAGES, "people/old/Notes.md": "private"})
    settle(ana, ben)
    (ana.root / "people/old").rename(ana.root / "people/new")
    wipe = render(Entry("wipe", "", "2026-01-01T00:00:00+00:00", fields={"everything": True}))
    ana.put({"people/old/forgotten.md": wipe})
    ben.put({"people/old/messages/1.md": MESSAGES + "- late\n", "people/old/Notes.md": "late", "people/old/a": "late"})
    files = settle(*[ana, ben][::order])
    assert [path for path in files if path.startswith("people/old")] == ["people/old/forgotten.md"]
    assert "late" not in ana.text()


@pytest.mark.parametrize("people", ["people", 'Our "People" [1]*'])
@pytest.mark.slow
def test_the_attributes_stop_plain_git_from_moving_a_message_to_another_person(ana, ben, people):
    attributes = "\n".join(gitattributes(Folders(people=people)))
    ana.put({"vaultmem.toml": f"format = 1\n[folders]\npeople = '{people}'\n"})
    ana.put({".gitattributes": attributes, f"{people}/old/1.md": MESSAGES})
    settle(ana, ben)
    (ana.root / people / "old").rename(ana.root / people / "new")
    ana.put({f"{people}/new/1.md": "- hello\n" + MESSAGES})
    ana.sync()
    ben.put({f"{people}/old/1.md": MESSAGES + "- late\n"})
    ben.commit()
    assert ben.git("pull", check=False)
    ben.git("merge", "--abort")
    ben.sync()
    assert "late" not in ben.read(f"{people}/new/1.md")
    assert "late" in ben.text()


@pytest.mark.slow
def test_operators_never_conflict_under_plain_git(ana, ben):
    for turn in range(2):
        for machine in (ana, ben):
            machine.vault.hot.set("work", f"{machine.operator} {turn}")
        ana.sync()
        ben.commit()
        ben.git("pull")
        ben.git("push")
    assert not copies(settle(ana, ben))


@pytest.mark.slow
def test_a_criss_cross_history_merges(ana, ben):
    for machine, word in ((ana, "one"), (ben, "five")):
        machine.put({"Note.md": NOTE.replace(word, word.upper())})
        machine.commit()
        machine.git("branch", "first")
    for machine, other, word in ((ana, ben, "ONE"), (ben, ana, "FIVE")):
        machine.git("pull", other.root, "first")
        machine.put({"Note.md": machine.read("Note.md").replace(word, machine.operator)})
    assert settle(ana, ben)["Note.md"] == b"ana\ntwo\nthree\nfour\nben\n"


@pytest.mark.parametrize("command", ["fetch", "merge-base", "checkout-index"])
@pytest.mark.slow
def test_a_hand_edit_during_a_sync_is_kept(ana, ben, command):
    ana.put({"Note.md": NOTE.replace("one", "1"), "New.md": "theirs"})
    ana.sync()
    with before(command, lambda: ben.put({"Note.md": NOTE + "six\n", "New.md": "mine"})):
        assert len(ben.sync().conflicts) == 1
    assert ben.read("Note.md") == NOTE.replace("one", "1") + "six\n"
    assert "mine" in ben.text()
    assert "theirs" in ben.text()


@pytest.mark.slow
def test_a_pull_sets_an_ignored_file_aside(ana, ben):
    ben.put({".git/info/exclude": "local.env\n", "local.env": "my key"})
    ana.put({"local.env": "shared"})
    ana.sync()
    assert len(ben.sync().warnings) == 1
    assert [file.read_text() for file in ben.root.glob(".trash/*/local.env")] == ["my key"]
    assert "my key" not in ben.text()


@pytest.mark.slow
def test_a_pull_does_not_write_through_a_link(ana, ben, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    ben.put({".git/info/exclude": "link\n"})
    (ben.root / "link").symlink_to(outside)
    ana.put({"link/Note.md": "text"})
    ana.sync()
    assert len(ben.sync().warnings) == 1
    assert not list(outside.iterdir())


@pytest.mark.slow
def test_files_and_folders_swap_places(ana, ben):
    ana.put({"a/b.md": "1", "c": "2"})
    settle(ana, ben)
    for old, new in (("a", "t"), ("c", "a"), ("t", "c")):
        (ana.root / old).rename(ana.root / new)
    assert {"a", "c/b.md"} < settle(ana, ben).keys()


@pytest.mark.slow
def test_a_submodule_stays_recorded_as_an_empty_folder(ana, ben):
    (ana.root / "theme").mkdir()
    ana.git("update-index", "--add", "--cacheinfo", f"160000,{ana.git('rev-parse', 'HEAD')},theme")
    settle(ana, ben)
    assert (ben.root / "theme").is_dir()
    assert not ben.sync().committed
