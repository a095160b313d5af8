"""`backup` and `restore`: what comes back, what stays gone, and what is refused."""

import io
import os
import shutil
import tarfile
import threading
from pathlib import Path

import pytest

import vaultmem
from tests.handoffs.test_webhooks import Receiver
from tests.support import git, put, run, run_json, second_clone
from vaultmem import InvalidInput, Refused, restore_vault
from vaultmem.backups import restoring
from vaultmem.base.places import cache_dir, config_dir
from vaultmem.base.settings.editing import store_setting
from vaultmem.server.tokens import Tokens

pytestmark = pytest.mark.slow


def files_of(root):
    files = (file for file in root.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in files}


def all_of(root):
    """Every name and every text, in lower case."""
    return str(files_of(root)).lower()


def facts(root, person):
    with vaultmem.open_vault(root) as vault:
        return sorted(fact.text for fact in vault.person(person).facts.list().facts)


def token(root, name):
    return Tokens(root).add(name, None, ["people"], read_only=False).token


@pytest.fixture
def receiver(shop):
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        shop.site("shop").webhook(server.url)
        yield server
        server.shutdown()


def test_a_vault_with_no_remote_comes_back_whole_on_a_new_machine(shop, root, file, tmp_path, lose_machine):
    shop.sync()
    put(root, {"wiki/Draft.md": "Not committed.", "Diary.md": "Mine.", ".git/info/exclude": "Diary.md\n"})
    (root / "Latest.md").symlink_to("wiki/Draft.md")
    secret, webhook = token(root, "bot"), shop.site("shop").webhook("https://shop.example/hook")
    store_setting(root, "chat.key", "own-key", this_vault=True)
    before = files_of(root), git(root, "log", "--format=%H %D"), git(root, "status", "--porcelain")
    assert run_json("backup", file)["files"] == len(before[0]) - 1
    assert file.stat().st_mode & 0o777 == 0o600
    lose_machine()

    new = tmp_path / "new" / "place"
    assert run_json("restore", file, new)["tokens"] == 1
    assert (files_of(new), git(new, "log", "--format=%H %D"), git(new, "status", "--porcelain")) == before
    assert (new / "Latest.md").is_symlink()
    assert Tokens(new).grant_for(secret).scopes == ["people"]
    with vaultmem.open_vault() as vault:
        assert (vault.path, vault.operator, vault.machine_settings.chat.key) == (new, "ops", "own-key")
        assert vault.site("shop").webhook() == webhook
        assert len(vault.handoffs.list().handoffs) == 2
    assert {each.stat().st_mode & 0o777 for each in config_dir().glob("*/place-*.*")} == {0o600}


def test_a_restored_vault_syncs_with_its_remote(shop, root, file, tmp_path, lose_machine, monkeypatch):
    monkeypatch.setattr(restoring, "_FEW_FILES", 1)  # As for a large vault.
    other = second_clone(root, people_in_git=False)
    put(root, {"wiki/Ours.md": "Not pushed."})
    shop.backup(file)
    run_json("note", "write", "wiki/Theirs.md", "Later.", "--sync", "--vault", other, "--operator", "eve")
    lose_machine()
    restore_vault(file, tmp_path / "new")
    assert run_json("sync")["synced"]
    pushed = git(tmp_path / "remote", "ls-tree", "-r", "--name-only", "main")
    assert "wiki/Ours.md\nwiki/Theirs.md" in pushed
    assert "people/" not in pushed


def test_a_clone_gains_what_git_lacked_and_keeps_what_is_newer(shop, root, file, lose_machine):
    put(root, {"wiki/Old.md": "Deleted later.", "wiki/Plan.md": "First."})
    clone = second_clone(root, people_in_git=False)
    put(root, {"wiki/Plan.md": "Second."})
    shop.backup(file)
    lose_machine()
    (clone / "wiki/Old.md").unlink()
    put(clone, {"wiki/Plan.md": "Third."})
    with vaultmem.open_vault(clone) as vault:
        vault.person("ana").facts.set("Has moved to Leeds.")

    assert "wiki/Plan.md" in restore_vault(file, clone).warnings[0]
    assert facts(clone, "ana") == ["Has moved to Leeds.", "Keeps a walrus."]
    assert not (clone / "wiki/Old.md").exists()
    assert (clone / "wiki/Plan.md").read_text() == "Third."
    assert [each.read_text() for each in clone.glob(".trash/*/wiki/Plan.md")] == ["Second."]
    assert restore_vault(file, clone).files == 0


@pytest.mark.parametrize("told_by", ["the vault", "the target", "a newer backup"])
def test_what_was_forgotten_or_revoked_since_stays_so(shop, root, file, tmp_path, lose_machine, receiver, told_by):
    put(root, {"people/cyrus/facts.md": "- Breeds yaks.\n", "people/cyrus/Scan.txt": "A yak licence."})
    put(root, {"people/dee/facts.md": "- Has gout.\n- Likes rye.\n"})
    shop.person("bo").facts.set("Takes warfarin.", key="drugs")
    receiver.status = 503
    shop.site("shop").reply("Can a walrus get a loan?", "ana", "2")
    revoked, rotated = token(root, "gone"), token(root, "bot")
    shop.backup(file)

    shop.person("ana").forget()
    shop.person("cyrus").forget()
    shop.person("bo").facts.forget("drugs")
    shop.forget(next(fact.id for fact in shop.person("dee").facts.list().facts if "gout" in fact.text))
    Tokens(root).revoke("gone")
    current = Tokens(root).rotate("bot").token
    if told_by == "a newer backup":
        shop.backup(file.with_name("second.tar.gz"))
        lose_machine()
    new = root if told_by == "the target" else tmp_path / "new"
    restore_vault(file, new)

    assert [word for word in ("walrus", "cyrus", "yak", "warfarin", "gout") if word in all_of(new)] == []
    assert (facts(new, "bo"), facts(new, "dee")) == (["Keeps a zebra."], ["Likes rye."])
    assert [bool(Tokens(new).grant_for(each)) for each in (revoked, rotated, current)] == [False, False, True]
    receiver.calls.clear()
    with vaultmem.open_vault(new) as vault:
        assert [handoff.question for handoff in vault.handoffs.list().handoffs] == ["Do you groom a zebra?"]
        assert (vault.handoffs.notify().waiting, receiver.calls) == (0, [])
    assert list(cache_dir().glob("restore-*")) == []


def test_a_merge_since_loses_nothing_and_hides_no_forgetting(shop, file, tmp_path):
    shop.backup(file)
    shop.people.merge("ana", "anna")
    restore_vault(file, tmp_path / "merged")
    assert facts(tmp_path / "merged", "ana") == ["Keeps a walrus."]
    shop.person("anna").forget()
    restore_vault(file, tmp_path / "forgotten")
    assert "walrus" not in all_of(tmp_path / "forgotten")


def test_a_waiting_event_is_sent_under_its_id_unless_it_was_delivered_since(shop, file, tmp_path, receiver):
    receiver.status = 503
    shop.site("shop").ask("Do you sell marimbas?", "bo")
    shop.backup(file)
    receiver.status = 200

    def sent_after_restore(name):
        with vaultmem.open_vault(restore_vault(file, tmp_path / name).path) as vault:
            return vault.handoffs.notify().sent

    assert sent_after_restore("first") == 1
    assert len({headers["webhook-id"] for headers, _ in receiver.calls}) == 1
    assert shop.handoffs.notify().sent == 1
    assert sent_after_restore("second") == 0


def test_a_backup_never_holds_half_a_write(shop, root, file):
    """A merge moves a fact between two folders. Half of one would show the fact twice, or not at all."""
    put(root, {f"people/id--{digit}/Note {number}.md": "x" for digit in "0123456789abcdef" for number in range(20)})
    done = threading.Event()

    def write():
        while not done.is_set():
            shop.people.merge("ana", "anna")
            shop.people.unmerge("ana")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        for _ in range(4):
            with tarfile.open(shop.backup(file).path) as tar:
                held = [tar.extractfile(each).read() for each in tar if each.name.endswith("facts.md")]
            assert b"".join(held).count(b"walrus") == 1
    finally:
        done.set()
        writer.join()


def test_a_backup_is_refused_where_it_would_leak_or_destroy(shop, root, file):
    file.write_text("My thesis.")
    for place, why in ((root / "b.tar.gz", "in the vault"), (cache_dir() / "b", "cache"), (file, "there already")):
        with pytest.raises(Refused, match=why):
            shop.backup(place)
    assert file.read_text() == "My thesis."
    with pytest.raises(Refused, match="whole vault"):
        shop.view(scopes=["team"]).backup(file.with_name("b"))
    assert "Check that its folder is there" in run("backup", file.parent / "no" / "b").stderr


def test_a_folder_that_holds_something_else_is_left_alone(shop, root, file, tmp_path):
    shop.backup(file)
    dentist, papers = Path(vaultmem.init_vault(tmp_path / "dentist").path), put(tmp_path / "papers", {"a.txt": "a"})
    for folder, why in ((dentist, "another vault"), (papers, "neither empty"), (root / "wiki" / "in", "in the vault")):
        before = files_of(folder)
        with pytest.raises(Refused, match=why):
            restore_vault(file, folder)
        assert files_of(folder) == before


def test_nothing_is_written_through_a_link_in_the_clone(shop, root, file, tmp_path):
    shop.backup(file)
    shutil.rmtree(root / "people")
    (root / "people").symlink_to(put(tmp_path / "outside", {}))
    with pytest.raises(Refused, match="symbolic link"):
        restore_vault(file, root)
    assert os.listdir(tmp_path / "outside") == []


def with_member(file, name, kind=tarfile.REGTYPE):
    changed = io.BytesIO()
    with tarfile.open(file) as old, tarfile.open(fileobj=changed, mode="w:gz") as new:
        for member in old:
            new.addfile(member, old.extractfile(member))
        extra = tarfile.TarInfo(name)
        extra.type = kind
        new.addfile(extra)
    return changed.getvalue()


def test_a_damaged_or_foreign_file_changes_nothing(shop, file, tmp_path):
    good = Path(shop.backup(file).path).read_bytes()
    names = ("vault/../../out", str(tmp_path / "out"), "vault/.git/config", "machine/config.toml", "machine/tokens/x")
    bad = [b"", b"Dear diary", good[: len(good) // 2], good[:-8] + bytes(8)]
    bad += [*(with_member(file, name) for name in names), with_member(file, "vault/link", tarfile.SYMTYPE)]
    settings = files_of(config_dir())
    for data in bad:
        file.write_bytes(data)
        with pytest.raises(InvalidInput, match="damaged, or is no backup"):
            restore_vault(file, tmp_path / "new")
    assert sorted(os.listdir(tmp_path)) == ["backups", "vault"]
    assert files_of(config_dir()) == settings
