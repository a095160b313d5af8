"""Nothing goes to a remote by itself until a person has seen what would."""

import pytest

import vaultmem
from tests.searching import AT_ENDPOINT
from tests.support import commit, git, in_a_terminal, put, repository, run, run_json
from tests.watching import eventually
from vaultmem.sync.state import last_problem

pytestmark = pytest.mark.slow


@pytest.fixture
def adopted(team, tmp_path):
    """A clone of someone's notes, with a diary that was never committed, on which `init` has just run."""
    notes = team.join("ana").root
    commit(notes, {"Plan.md": "A plan."})
    git(notes, "push", "-q", "origin", "main")
    git(tmp_path, "clone", "-q", team.remote, "notes")
    vaultmem.init_vault(put(tmp_path / "notes", {"Diary.md": "Dear diary."}), "ana")
    return put(tmp_path / "notes", AT_ENDPOINT)


def test_init_refuses_a_repository_of_code_and_offers_a_folder_beside_it(tmp_path):
    shop = repository(tmp_path / "shop")
    assert f"`vaultmem init {shop}-memory`" in run("init", cwd=shop).stderr
    assert git(shop, "status", "--porcelain") == ""
    assert run("init", "--allow-code", cwd=shop).returncode == 0


def test_notes_with_plugins_and_a_script_are_no_code(tmp_path):
    notes = {f"Note {n}.md": "" for n in range(30)} | {".obsidian/plugins/a/main.js": "", "scripts/today.js": ""}
    git(put(tmp_path / "notes", notes), "init", "-q")
    assert "vaultmem.toml" in vaultmem.init_vault(tmp_path / "notes").created


def test_the_watcher_waits_for_a_persons_first_sync(team, adopted):
    run_json("watch", "--sync", "--detach")
    try:
        eventually(lambda: last_problem(adopted))
    finally:
        run_json("watch", "--stop")
    assert set(team.paths()) == {"Plan.md"}
    assert "Diary.md" not in git(adopted, "log", "--name-only")
    assert "vaultmem sync" in run("context").stdout


def test_an_agent_or_a_token_cannot_make_the_first_push(team, adopted):
    assert not run_json("sync", env={"CLAUDECODE": "1"})["pushed"]
    with vaultmem.open_vault(scopes="team") as vault:
        assert not vault.log.add("Done.", sync=True).synced
    assert set(team.paths()) == {"Plan.md"}


def test_a_terminal_is_shown_the_files_and_asked(team, adopted):
    assert "Diary.md" in in_a_terminal("sync", typed="n\n")
    assert set(team.paths()) == {"Plan.md"}
    in_a_terminal("sync", typed="y\n")
    with vaultmem.open_vault() as vault:
        vault.log.add("Done.")
        assert vault.sync(unattended=True).pushed


def test_a_dry_run_approves_nothing(team, adopted):
    assert "Diary.md" in run_json("sync", "--dry-run")["outgoing"]
    with vaultmem.open_vault() as vault:
        assert not vault.sync(unattended=True).pushed


def test_cloning_a_vault_counts_but_not_for_another_remote(team, ben, tmp_path):
    ben.put({"New.md": "New."})
    assert ben.vault.sync(unattended=True).pushed
    git(tmp_path, "init", "-q", "--bare", "public")
    ben.git("remote", "set-url", "origin", tmp_path / "public")
    assert not ben.vault.sync(unattended=True).pushed


def test_a_file_that_was_committed_before_there_was_a_remote_can_be_kept_home(team, root, vault):
    put(root, {"Diary.md": "Dear diary."})
    vault.sync(unattended=True)
    git(root, "remote", "add", "origin", team.remote)
    assert "Diary.md" in vault.sync(dry_run=True).outgoing
    put(root, {".gitignore": "Diary.md"})
    git(root, "rm", "-q", "--cached", "Diary.md")
    assert vault.sync().synced
    assert "Diary.md" not in git(team.remote, "log", "--name-only")


def test_a_write_with_sync_asks_too_and_is_saved_either_way(team, adopted):
    assert "Diary.md" in in_a_terminal("log", "add", "Fed the walrus.", "--sync", typed="n\n")
    assert set(team.paths()) == {"Plan.md"}
    assert "walrus" in run("log", "show").stdout
    in_a_terminal("log", "add", "Again.", "--sync", typed="y\n")
    assert "Diary.md" in team.paths()


def test_a_write_with_sync_makes_no_first_push_where_nobody_can_be_asked(team, adopted):
    receipt = run_json("log", "add", "Fed the walrus.", "--sync")
    assert (receipt["synced"], set(team.paths())) == (False, {"Plan.md"})
    assert "vaultmem sync" in receipt["warnings"][0]
    run_json("sync")
    assert run_json("log", "add", "Again.", "--sync")["synced"]


def test_a_deleted_file_that_the_history_would_take_along_is_marked(team, root, vault):
    put(root, {"Diary.md": "Dear diary."})
    vault.sync()
    vault.notes.delete("Diary.md")
    git(root, "remote", "add", "origin", team.remote)
    assert "Diary.md (deleted here, but still in the history)" in run("sync", "--dry-run").stdout


def test_what_was_forgotten_before_it_was_pushed_never_is(team, root, vault):
    git(root, "remote", "add", "origin", team.remote)
    pushed = vault.log.add("Fed the seal.").id
    vault.sync()
    git(root, "config", "protocol.file.allow", "never")
    vault.log.add("Fed the otter.")
    vault.forget(vault.log.add("Fed the walrus.", sync=True).id, sync=True)
    git(root, "config", "--unset", "protocol.file.allow")
    assert vault.sync().synced
    history = git(team.remote, "log", "-p")
    assert ("otter" in history, "walrus" in history) == (True, False)
    git(root, "config", "protocol.file.allow", "never")
    vault.log.add("Fed the otter again.", sync=True)
    vault.forget(pushed, sync=True)
    git(root, "config", "--unset", "protocol.file.allow")
    assert vault.sync().warnings == ()  # The remote has that text already, so the commits stay as they are.


def test_a_vault_moves_to_an_empty_remote_with_all_its_files_listed(ben, tmp_path):
    ben.sync()
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "new")
    ben.git("remote", "set-url", "origin", tmp_path / "new")
    assert "Note.md" in ben.vault.sync(dry_run=True).outgoing
    assert ben.sync().synced
    assert "Note.md" in git(tmp_path / "new", "ls-tree", "--name-only", "main")
