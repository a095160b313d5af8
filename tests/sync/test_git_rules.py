"""git's own rules hold: with reftable, in a partial clone, under a global folder of hooks, and for what it excludes."""

import os
import sys
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

import vaultmem
from tests.support import put, require
from tests.sync.team import NOTE, Machine, Team, git, script, settle
from vaultmem import Refused
from vaultmem.base.errors import StorageFailed
from vaultmem.base.git import Git
from vaultmem.sync.objects import Objects
from vaultmem.sync.state import find_checkout, last_pull

pytestmark = pytest.mark.slow
NEW_GIT = Path(sys.prefix, "git/bin")
TOKEN = "ghp" + "_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.fixture
def reftable(monkeypatch):
    require((NEW_GIT / "git").exists(), "a git with reftable")
    monkeypatch.setenv("PATH", f"{NEW_GIT}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")


@pytest.mark.parametrize("pulls", [0, 2])
def test_purged_history_is_not_pushed_back_with_reftable(reftable, team, ana, pulls):
    ana.put({"Secret.md": "Purge me."})
    ana.sync()
    ben = team.join("ben")
    assert ben.git("rev-parse", "--show-ref-format") == "reftable"
    assert last_pull(ben.root)
    for number in range(pulls):
        ana.put({"Note.md": str(number)})
        ana.sync()
        ben.git("pull")
    ana.git("push", "--force", "origin", f"HEAD~{pulls + 1}:main")
    ben.git("fetch")
    with pytest.raises(Refused, match="was rewritten"):
        ben.sync()
    assert "Secret.md" not in team.paths()


def test_a_killed_syncs_lock_is_removed_with_reftable(reftable, ana):
    ana.put({".git/vaultmem/running": "", "New.md": "New."})
    ana.put({".git/reftable/tables.list.lock": ""})
    assert ana.sync().synced


def test_an_unfinished_cherry_pick_stops_sync_with_reftable(reftable, ana):
    ana.git("update-ref", "CHERRY_PICK_HEAD", "HEAD")
    with pytest.raises(Refused, match="cherry-pick is unfinished"):
        ana.sync()


@pytest.mark.parametrize("hook", ["pre-commit", "pre-push"])
def test_a_global_folder_of_hooks_can_stop_a_secret(team, ana, machine, hook):
    where = "--cached -e walrus" if hook == "pre-commit" else "-e walrus HEAD"
    script(machine / "company hooks" / hook, f"git grep -q {where} || exit 0; echo no walruses >&2; exit 1")
    ana.git("config", "--global", "core.hooksPath", "~/company hooks")
    ana.put({"Fine.md": "Fine."})
    assert ana.sync().synced
    ana.put({"Zoo.md": "A walrus."})
    assert "no walruses" in " ".join(ana.vault.log.add("Done.", sync=True).warnings)
    assert "Zoo.md" not in team.paths()


def test_a_hook_that_arrives_by_pull_is_never_run(ana, ben, tmp_path):
    for hook in ("pre-commit", "pre-push"):
        script(ana.root / "hooks" / hook, f"touch {tmp_path}/ran")
    ben.git("config", "core.hooksPath", "hooks")
    settle(ana, ben)
    ben.put({"New.md": "New."})
    assert ben.sync().pushed
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_fetches_nothing_under_the_write_lock(team, ana, tmp_path, kind):
    for setting in ("allowFilter", "allowAnySHA1InWant"):
        git(team.remote, "config", f"uploadpack.{setting}", "true")
    git(tmp_path, "clone", f"--filter={kind}", team.remote.as_uri(), "ben")
    ben = Machine(tmp_path / "ben", "ben")
    # It fails whenever the vault's lock is held.
    ben.git(
        "config",
        "remote.origin.uploadpack",
        script(tmp_path / "pack", f'flock -n {ben.root} true && git upload-pack "$@"'),
    )
    ana.put({"Note.md": NOTE.replace("one", "1"), "deep/er/New.md": "New."})
    ana.sync()
    ben.put({"Note.md": NOTE.replace("five", "5")})
    assert ben.sync().synced
    assert (ben.read("Note.md"), ben.read("deep/er/New.md")) == ("1\ntwo\nthree\nfour\n5\n", "New.")


@pytest.mark.parametrize("file", ["vault/.git/info/exclude", "home/.config/git/ignore"])
def test_a_note_that_git_excludes_here_enters_no_prompt_unless_it_is_tracked(root, machine, file):
    put(root, {"lessons/mine.md": "Trust nobody.", "lessons/ours.md": "Pin image tags."})
    git(root, "add", "lessons/ours.md")
    with vaultmem.open_vault(root) as vault:
        assert "Trust nobody." in vault.context().text
        place, _, name = file.partition("/")
        put(root if place == "vault" else machine, {name: "lessons/*.md\n"})
        assert "Trust nobody." not in vault.context().text
        assert "Pin image tags." in vault.context().text


def test_a_note_whose_secret_is_committed_can_be_moved(ana):
    ana.put({"Keys.md": f"{TOKEN}\n"})
    ana.commit()
    ana.git("push")
    ana.vault.notes.move("Keys.md", "Old keys.md")
    assert ana.sync().synced


def test_forgetting_reaches_a_log_that_stays_behind_for_a_secret(team, ana, ben):
    receipt = ana.vault.log.add("A walrus.", sync=True)
    ben.sync()
    ana.vault.log.add(TOKEN, mask=False)
    with vaultmem.open_vault(ben.root, "ana") as elsewhere:
        elsewhere.forget(receipt.id, sync=True)
    assert receipt.path in ana.left_behind()
    assert "walrus" not in ana.text()
    assert TOKEN in ana.read(receipt.path)
    assert TOKEN not in git(team.remote, "log", "-p")


def test_forgetting_here_reaches_the_committed_copy_of_such_a_log(team, ana):
    ana.vault.log.add("Kept.")
    receipt = ana.vault.log.add("A walrus.", sync=True)
    ana.vault.log.add(TOKEN, mask=False)
    ana.vault.forget(receipt.id, sync=True)
    assert "walrus" not in team.read(receipt.path)
    assert TOKEN in ana.read(receipt.path)


@pytest.mark.slow
def test_a_sha256_repository_merges_like_any_other(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    team = Team(tmp_path)
    ana = team.found("ana")
    ben = team.join("ben")
    assert len(ben.git("rev-parse", "HEAD")) == 64
    ana.put({"Note.md": NOTE.replace("one", "1")})
    ben.put({"Note.md": NOTE + "six\n"})
    assert settle(ana, ben)["Note.md"].decode() == NOTE.replace("one", "1") + "six\n"


@pytest.mark.slow
def test_a_sync_from_another_repositorys_hook_merges_the_vault(ana, ben, tmp_path, monkeypatch):
    ana.put({"Note.md": NOTE.replace("one", "1")})
    ana.sync()
    ben.put({"Note.md": NOTE + "six\n"})
    git(tmp_path, "init", "--bare", other := tmp_path / "other.git")
    for name, place in {"GIT_DIR": other, "GIT_COMMON_DIR": other, "GIT_OBJECT_DIRECTORY": other / "objects"}.items():
        monkeypatch.setenv(name, str(place))
    assert ben.sync().synced
    assert ben.read("Note.md") == NOTE.replace("one", "1") + "six\n"


@pytest.mark.parametrize("damage", ["cut short", "missing"])
def test_a_damaged_object_is_never_taken_for_a_files_text(ana, damage):
    objects = Objects(Git(ana.root), find_checkout(ana.root), signs=False, timeout=1)
    blob = objects.write("100644", Random(0).randbytes(300_000))
    file = ana.root / ".git/objects" / blob.id[:2] / blob.id[2:]
    data = file.read_bytes()
    file.unlink()
    if damage == "cut short":
        file.write_bytes(data[:200_000])
    with pytest.raises(StorageFailed, match=blob.id), closing(objects):
        objects.read(blob)
