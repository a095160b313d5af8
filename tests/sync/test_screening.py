"""What sync leaves out of a commit, and how it says so."""

import os

import pytest

import vaultmem
from tests.support import put
from tests.sync.team import NOTE, before, git, script
from vaultmem.health.doctor.distribution import conflict_check, git_checks
from vaultmem.sync.screening import per_machine_part

KEY = "sk-proj-" + "a1B2c3D4" * 4
PLUGIN = ".obsidian/plugins/x/data.json"
WORKSPACE = ".obsidian/workspace.json"
VIDEO = os.urandom(200_000)


def plugin_data(key=KEY, theme="dark"):
    return f'{{\n  "apiKey": "{key}",\n  "a": 1,\n  "b": 2,\n  "theme": "{theme}"\n}}\n'


def doctor(machine, checks):
    return {check.name: check for check in checks(machine.vault._workspace())}


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setenv("VAULTMEM_SYNC_MAX_FILE_MB", "0.1")


def test_a_file_with_a_secret_stays_behind_and_the_rest_travels(team, ana):
    ana.put({PLUGIN: plugin_data(), "A.md": "a"})
    report = ana.sync()
    assert [left.path for left in report.left_behind] == [PLUGIN]
    assert report.delivered
    assert not report.synced
    assert "A.md" in team.paths()
    assert PLUGIN not in team.paths()
    assert KEY not in str(report)


@pytest.mark.slow
def test_what_stays_behind_is_in_context_and_doctor_until_it_is_cured(ana):
    ana.put({PLUGIN: plugin_data()})
    assert PLUGIN in ana.sync().warnings[0]
    assert PLUGIN in ana.vault.context().text
    assert PLUGIN in doctor(ana, git_checks)["left behind"].detail
    assert ".gitignore" in doctor(ana, git_checks)["left behind"].fix
    ana.put({".gitignore": PLUGIN})
    assert ana.sync().synced
    assert PLUGIN not in ana.vault.context().text
    assert "left behind" not in doctor(ana, git_checks)


def test_a_persons_file_is_named_to_no_other_scope(ana):
    ana.put({"people/secret-name/key.txt": KEY})
    with vaultmem.open_vault(ana.root, scopes=["team"]) as scoped:
        report = scoped.sync()
    assert not report.synced
    assert "secret-name" not in f"{report} {ana.vault.context().text}"
    assert "sync leaves out: 1" in ana.vault.context().text


@pytest.mark.slow
def test_a_receipt_is_synced_if_its_own_file_travelled(ana, small_limit):
    ana.put({"talk.mp4": VIDEO})
    assert ana.vault.log.add("done", sync=True).synced
    assert not ana.vault.notes.write("Long.md", "word " * 30_000, sync=True).synced


def test_a_secret_that_was_staged_with_git_stays_behind_too(team, ana):
    ana.put({".env": f"OPENAI_API_KEY={KEY}\n"})
    ana.git("add", ".env")
    assert list(ana.left_behind()) == [".env"]
    assert ".env" not in team.paths()


def test_a_secret_written_just_after_the_check_stays_behind(team, ana):
    ana.put({PLUGIN: "{}"})
    with before("update-index", lambda: ana.put({PLUGIN: plugin_data()})):
        ana.sync()
    assert PLUGIN not in team.paths()


@pytest.mark.slow
def test_a_secret_that_a_person_committed_holds_nothing_back_but_a_new_one_does(team, ana):
    ana.put({PLUGIN: plugin_data()})
    ana.commit()
    ana.put({PLUGIN: plugin_data(theme="light")})
    assert "revoke" in ana.sync().warnings[0]
    ana.put({PLUGIN: plugin_data(KEY + "new")})
    assert PLUGIN in ana.left_behind()
    assert team.read(PLUGIN) == plugin_data(theme="light").strip()


@pytest.mark.slow
def test_a_plugins_code_is_not_taken_for_a_secret(ana):
    ana.put({".obsidian/plugins/x/main.js": 'let token=reader.next;f({password:"Password"})'})
    assert ana.sync().synced


@pytest.mark.slow
def test_a_note_that_gains_a_secret_stays_behind(team, ana):
    ana.put({"Keys.md": f"{KEY}\n", "Note.md": f"More. {KEY}\n", "Example.md": f"{KEY} %% not a secret %%\n"})
    assert ana.left_behind().keys() == {"Keys.md", "Note.md"}
    assert "Example.md" in team.paths()
    assert KEY not in team.read("Note.md")
    ana.put({"Keys.md": "In the safe.\n", "Note.md": "More.\n"})
    assert not ana.sync().warnings


@pytest.mark.slow
def test_a_pull_merges_into_a_file_that_stays_behind(team, ana, ben):
    ana.put({PLUGIN: plugin_data(key="")})
    ana.sync()
    ben.sync()
    ben.put({PLUGIN: plugin_data()})
    ana.put({PLUGIN: plugin_data(key="", theme="light")})
    ana.sync()
    assert PLUGIN in ben.left_behind()
    assert ben.read(PLUGIN) == plugin_data(theme="light")
    assert KEY not in git(team.remote, "log", "-p", "main")


def test_the_size_limit_is_50_megabytes(ana):
    with open(ana.root / "talk.mp4", "wb") as file:
        file.truncate(50_000_001)
    assert "over 50 MB" in ana.left_behind()["talk.mp4"]


@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.slow
def test_a_clone_stuck_behind_a_large_file_frees_itself(team, ana, ben, small_limit, is_deleted):
    git(team.remote, "config", "receive.maxInputSize", "100000")
    ben.put({"B.md": "b"})
    ben.sync()
    for files in ({"talk.mp4": VIDEO, "Draft.md": "draft"}, {"A.md": "a"}):
        ana.put(files)
        ana.commit_unscreened()
    (ana.root / "Draft.md").unlink()
    if is_deleted:
        (ana.root / "talk.mp4").unlink()
    report = ana.sync()
    assert {"A.md", "B.md"} < team.paths()
    assert "talk.mp4" in report.warnings[0]
    assert report.synced == is_deleted
    assert (ana.root / "talk.mp4").exists() != is_deleted
    assert "+draft" in ana.git("log", "-p", report.warnings[0].split()[-1].rstrip("."), "--", "Draft.md")


@pytest.mark.slow
def test_a_file_over_the_remotes_lower_limit_is_left_out_from_then_on(team):
    git(team.remote, "config", "receive.maxInputSize", "100000")
    ana = team.join("ana")
    ana.put({"vaultmem.toml": "format = 1\n", "talk.mp4": VIDEO, "small.png": VIDEO[:1000], "A.md": "a"})
    assert "refused it as too large" in ana.left_behind()["talk.mp4"]
    assert team.paths() == {"vaultmem.toml", "small.png", "A.md"}
    assert not ana.sync().committed


@pytest.mark.slow
def test_a_persons_commits_are_never_replaced_and_the_way_out_is_named(team, ana, small_limit):
    git(team.remote, "config", "receive.maxInputSize", "100000")
    ana.put({"talk.mp4": VIDEO, "A.md": "a"})
    ana.commit()
    head = ana.git("rev-parse", "HEAD")
    [warning] = ana.sync().warnings
    assert ana.git("rev-parse", "HEAD") == head
    assert "talk.mp4 (0.2 MB)" in warning
    ana.git(*warning.split("`")[1].split()[1:])
    assert list(ana.left_behind()) == ["talk.mp4"]
    assert "A.md" in team.paths()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("refusal", "data"),
    [
        ("read only", VIDEO),
        ("You have exceeded a secondary rate limit", VIDEO),
        ("this repository has exceeded its size limit", VIDEO),
        ("the push is too large", VIDEO[:1000]),
    ],
    ids=["read only", "rate limit", "full repository", "small file"],
)
def test_a_refusal_for_another_reason_replaces_no_commit(team, ana, refusal, data):
    script(team.remote / "hooks/pre-receive", f"echo {refusal} >&2; exit 1")
    ana.put({"talk.mp4": data})
    assert not ana.left_behind()
    assert not ana.git("for-each-ref", "refs/vaultmem")


@pytest.mark.slow
def test_a_new_branch_keeps_the_history_that_the_team_has(team, ana):
    ana.put({PLUGIN: plugin_data()})
    ana.commit_unscreened()
    ana.git("push")
    ana.git("switch", "-c", "side")
    ana.put({"talk.mp4": VIDEO, "A.md": "a"})
    ana.commit_unscreened()
    ana.git("rm", "--cached", "talk.mp4")
    ana.put({".git/info/exclude": "talk.mp4\n"})
    ana.sync()
    assert team.paths("side") - team.paths() == {"A.md"}
    assert git(team.remote, "rev-parse", "side^") == git(team.remote, "rev-parse", "main")


def test_a_new_vault_leaves_nothing_of_obsidians_to_mend(vault):
    put(vault.path, {WORKSPACE: "{}", ".obsidian/graph.json": "{}", ".obsidian/app.json": "{}"})
    assert not vault.sync().left_behind


def nested_repository(machine):
    machine.put({"tool/Readme.md": "text"})
    for command in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(machine.root / "tool", *command)


@pytest.mark.slow
def test_a_nested_repository_stays_behind(team, ana):
    nested_repository(ana)
    report = ana.sync()
    assert [left.path for left in report.left_behind] == ["tool/"]
    assert not report.synced
    assert "tool" not in team.paths()


@pytest.mark.slow
def test_a_bare_link_is_named_and_its_files_travel_once_it_is_a_plain_folder(ana, ben, tmp_path):
    nested_repository(ana)
    ana.commit_unscreened()
    assert list(ana.left_behind()) == ["tool/"]
    ben.sync()
    (ana.root / "tool/.git").rename(tmp_path / "away")
    assert ana.sync().synced
    ben.sync()
    assert ben.read("tool/Readme.md") == "text"


@pytest.mark.slow
def test_a_submodule_travels_as_git_carries_it(team, ana):
    nested_repository(ana)
    ana.git("submodule", "add", "./tool", "tool")
    assert ana.sync().synced
    assert "tool" in team.paths()


@pytest.mark.slow
@pytest.mark.parametrize(("placeholder", "ignored"), [(".Note.md.icloud", ""), ("Note.md.nextcloud", "*.nextcloud")])
def test_a_note_that_is_only_in_the_cloud_is_not_deleted(team, ana, placeholder, ignored):
    (ana.root / "Note.md").unlink()
    ana.put({placeholder: "stub", ".gitignore": ignored})
    assert list(ana.left_behind()) == ["Note.md"]
    assert "Note.md" in team.paths()
    assert placeholder not in team.paths()


@pytest.mark.slow
def test_a_teammates_edit_reaches_a_note_that_is_only_in_the_cloud(ana, ben):
    (ben.root / "Note.md").rename(ben.root / ".Note.md.icloud")
    ana.put({"Note.md": NOTE + "six\n"})
    ana.sync()
    assert not ben.sync().conflicts
    assert ben.read("Note.md") == NOTE + "six\n"


@pytest.mark.slow
def test_a_name_that_git_will_not_take_is_named(ana):
    ana.put({"git~1/A.md": "a"})
    assert "Rename it" in ana.left_behind()["git~1/A.md"]


@pytest.mark.slow
def test_state_and_packages_stay_behind_and_are_named_by_folder(team, ana):
    ana.put({f"app/node_modules/p{n}/index.js": "" for n in range(50)})
    ana.put({".smart-env/a.ajson": "", ".stversions/Note~1.md": "", ".obsidian/app.json": "{}"})
    report = ana.sync()
    assert [left.path for left in report.left_behind] == [".smart-env/", ".stversions/", "app/node_modules/"]
    assert report.synced
    assert team.paths() == {".gitattributes", ".gitignore", "Note.md", "vaultmem.toml", ".obsidian/app.json"}
    assert doctor(ana, git_checks)["unsynced"].state == "ok"


@pytest.mark.parametrize("path", ["node_modules.md", "wiki/graph.json", "my.trash/A.md", ".obsidian/app.json"])
def test_a_similar_name_is_not_per_machine(path):
    assert not per_machine_part(path)


@pytest.mark.parametrize("path", [WORKSPACE, ".obsidian/graph.json"])
@pytest.mark.slow
def test_tracked_state_stays_each_machines_own(team, ana, path):
    ana.put({path: "first", ".gitignore": WORKSPACE})
    ana.git("add", "--force", path)
    ana.commit()
    ana.sync()
    ben = team.join("ben")
    ben.put({path: "ben"})
    ana.put({path: "ana"})
    ana.commit_unscreened()
    ana.sync()
    report = ben.sync()
    assert not report.conflicts
    assert "git rm" in report.left_behind[0].reason
    assert ben.read(path) == "ben"
    assert team.read(path) == "ana"


@pytest.mark.slow
def test_untracking_state_deletes_it_on_no_machine_that_uses_it(team, ana):
    ana.put({WORKSPACE: "first"})
    ana.commit()
    ana.sync()
    ben = team.join("ben")
    ben.put({WORKSPACE: "ben"})
    ana.put({".gitignore": WORKSPACE})
    ana.git("rm", "--cached", WORKSPACE)
    assert not ana.left_behind()
    assert not ben.left_behind()
    assert WORKSPACE not in team.paths()
    assert ben.read(WORKSPACE) == "ben"


@pytest.mark.slow
def test_a_conflict_copy_among_obsidians_settings_is_reported(ana, ben):
    ana.put({".obsidian/app.json": "ana"})
    ben.put({".obsidian/app.json": "ben"})
    ana.sync()
    [copy] = ben.sync().conflicts
    assert copy in ben.vault.context().text
    assert copy in doctor(ben, conflict_check)["conflicts"].detail
    (ben.root / copy).unlink()
    assert copy not in ben.vault.context().text


@pytest.mark.slow
@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_secret_that_the_release_committed_offline_is_never_pushed(team, ana, is_deleted):
    ana.put({PLUGIN: plugin_data(), "A.md": "a"})
    ana.commit_unscreened()
    if is_deleted:
        (ana.root / PLUGIN).unlink()
    assert PLUGIN in ana.sync().warnings[0]
    assert "A.md" in team.paths()
    assert KEY not in git(team.remote, "log", "-p", "main")
