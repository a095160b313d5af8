"""Sync with the real git-lfs and git-crypt."""

import os
import shutil

import pytest

from tests.support import require
from tests.sync.team import NOTE, git, settle
from vaultmem.base.errors import Refused

pytestmark = pytest.mark.slow

VIDEO = os.urandom(200_000)
LFS_RULE = "*.mp4 filter=lfs diff=lfs merge=lfs -text\n"


def add_rule(machine, rule):
    machine.put({".gitattributes": machine.read(".gitattributes") + rule})


@pytest.fixture
def lfs(team, ana, ben):
    """LFS is set up for the user, after the clones were made, so they have no hook."""
    require(shutil.which("git-lfs"), "git-lfs")
    git(team.folder, "lfs", "install", "--skip-repo")
    for machine in (ana, ben):
        machine.git("remote", "set-url", "origin", team.remote.as_uri())
    add_rule(ana, LFS_RULE)


def test_an_lfs_file_of_any_size_arrives_whole_together_with_its_rule(team, ana, ben, lfs, monkeypatch):
    monkeypatch.setenv("VAULTMEM_SYNC_MAX_FILE_MB", "0.1")
    ana.put({"media/a talk, [1].mp4": VIDEO})
    assert settle(ana, ben)["media/a talk, [1].mp4"] == VIDEO
    assert team.read("media/a talk, [1].mp4").startswith("version https://git-lfs")


def test_an_upload_that_fails_is_not_synced(team, ana, lfs):
    ana.put({"talk.mp4": VIDEO})
    (team.remote / "lfs").write_text("in the way")
    report = ana.sync()
    assert not report.synced
    assert "Git LFS could not upload" in report.warnings[0]
    assert "talk.mp4" not in team.paths()


def test_an_object_that_was_never_uploaded_is_named_and_then_made_up_for(ana, ben, lfs):
    ana.put({"talk.mp4": VIDEO})
    ana.commit_unscreened()
    ana.git("push", "--no-verify")
    assert "`git lfs push --all origin` on the machine that added it" in ben.sync().warnings[0]
    ana.git("lfs", "push", "--all", "origin")
    assert ben.sync().synced
    assert ben.files()["talk.mp4"] == VIDEO


def test_both_versions_of_an_lfs_file_are_kept_whole(ana, ben, lfs):
    ana.put({"talk.mp4": VIDEO})
    ben.put({"talk.mp4": VIDEO[::-1], ".gitattributes": ana.read(".gitattributes")})
    ana.sync()
    [copy] = ben.sync().conflicts
    assert ben.files()["talk.mp4"] == VIDEO
    assert ben.files()[copy] == VIDEO[::-1]


def test_a_file_for_lfs_stays_behind_where_lfs_is_not_set_up(ana):
    add_rule(ana, LFS_RULE)
    ana.put({"talk.mp4": VIDEO})
    assert "git lfs install" in ana.left_behind()["talk.mp4"]


@pytest.fixture
def unlock(ana, tmp_path):
    """Ana has a key. Calling this gives it to another machine."""
    require(shutil.which("git-crypt"), "git-crypt")
    ana.git("crypt", "init")
    ana.git("crypt", "export-key", tmp_path / "key")
    return lambda machine: machine.git("crypt", "unlock", tmp_path / "key")


@pytest.fixture
def encrypted(ana, ben, unlock):
    """Both have secret/Plan.md, which arrived together with its rule."""
    unlock(ben)
    add_rule(ana, "secret/** filter=git-crypt\noperators/** filter=git-crypt\n")
    ana.put({"secret/Plan.md": NOTE})
    ana.sync()
    ben.sync()


def test_an_encrypted_note_arrives_readable_together_with_its_rule(ben, encrypted):
    assert ben.read("secret/Plan.md") == NOTE
    assert not ben.sync().committed


def test_encrypted_notes_are_merged_as_text_and_stay_encrypted(team, ana, ben, encrypted):
    ana.put({"secret/Plan.md": NOTE.replace("one", "1")})
    ben.put({"secret/Plan.md": NOTE.replace("five", "5")})
    assert settle(ana, ben)["secret/Plan.md"] == b"1\ntwo\nthree\nfour\n5\n"
    assert team.read("secret/Plan.md").startswith("\0GITCRYPT")


def test_an_encrypted_entry_that_was_forgotten_does_not_come_back(team, ana, ben, encrypted):
    ben.operator = "ana"
    receipt = ana.vault.log.add("to forget")
    ana.sync()
    ben.sync()
    ben.put({receipt.path: ben.read(receipt.path).replace("to forget", "to forget, edited")})
    ben.vault.log.add("to keep")
    ana.vault.forget(receipt.id)
    settle(ana, ben)
    assert "to forget" not in ana.text()
    assert "to keep" in ana.read(receipt.path)
    assert team.read(receipt.path).startswith("\0GITCRYPT")


def test_a_secret_travels_in_an_encrypted_file(ana, encrypted):
    ana.put({"secret/.env": "PASSWORD=hunter2hunter2\n"})
    assert ana.sync().synced


def test_a_locked_clone_commits_no_plain_text_where_ciphertext_belongs(team, encrypted):
    locked = team.join("cho")
    locked.put({"secret/New.md": "plain"})
    assert "git-crypt unlock" in locked.left_behind()["secret/New.md"]


def test_a_locked_clone_stops_before_it_merges_encrypted_notes(ana, ben, encrypted):
    ana.put({"secret/Plan.md": NOTE.replace("one", "1")})
    ana.sync()
    ben.put({"secret/Plan.md": NOTE.replace("five", "5")})
    ben.commit()
    ben.git("crypt", "lock")
    files = ben.files()
    with pytest.raises(Refused, match="git-crypt unlock"):
        ben.sync()
    assert ben.files() == files


def test_no_conflict_copy_is_made_outside_its_notes_filter(ana, ben, unlock):
    unlock(ben)
    add_rule(ana, "Keys.md filter=git-crypt\n")
    ana.put({"Keys.md": "ana"})
    ben.put({"Keys.md": "ben", ".gitattributes": ana.read(".gitattributes")})
    ana.sync()
    with pytest.raises(Refused, match="Widen its pattern"):
        ben.sync()


def test_a_rule_that_is_taken_away_leaves_readable_notes(ana, ben, encrypted):
    ana.put({".gitattributes": "", "secret/Plan.md": NOTE + "six\n"})
    ana.sync()
    assert not ben.sync().conflicts
    assert ben.read("secret/Plan.md") == NOTE + "six\n"
