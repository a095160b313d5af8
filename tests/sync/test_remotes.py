from dataclasses import replace

import pytest

import vaultmem
from tests.support import put
from tests.sync.team import NOTE, Machine, before, git, script, settle
from vaultmem.base.errors import Busy, Refused
from vaultmem.base.git import ignored_by_git
from vaultmem.sync.outgoing import Backlog, backlog
from vaultmem.sync.repository import ensure_repository
from vaultmem.sync.state import last_problem, last_pull

MARKERS = "<<<<<<< HEAD\nmine\n=======\nyours\n>>>>>>> origin/main\n"


def moved(report):
    """The names of a report's flags that are set."""
    return {flag for flag in ("committed", "pulled", "pushed", "synced") if getattr(report, flag)}


def test_cloning_counts_as_a_pull(ben):
    assert last_pull(ben.root)


@pytest.mark.slow
def test_the_report_says_what_moved(ana, ben):
    assert moved(ben.sync()) == {"synced"}
    assert ana.vault.log.add("done", sync=True).synced
    assert moved(ben.sync()) == {"pulled", "synced"}
    ben.put({"B.md": "b"})
    assert moved(ben.sync()) == {"committed", "pushed", "synced"}


def test_a_commit_names_its_operator(ana):
    assert ana.git("log", "-1", "--format=%an|%(trailers)") == "ana|Vaultmem-Operator: ana"


@pytest.mark.slow
def test_a_scoped_sync_names_no_file_of_another_scope(ana):
    ana.put({"people/secret-name/facts.md": MARKERS})
    with pytest.raises(Refused, match="secret-name"):
        ana.sync()
    with vaultmem.open_vault(ana.root, scopes=["team"]) as scoped:
        with pytest.raises(Refused, match="the sync failed") as refusal:
            scoped.sync()
        assert "secret-name" not in f"{refusal.value} {scoped.log.add('done', sync=True).warnings}"


@pytest.mark.slow
def test_it_retries_when_another_push_came_first(ana, ben):
    ana.put({"A.md": "a"})
    ben.put({"B.md": "b"})
    with before("push", ana.sync):
        assert moved(ben.sync()) == {"committed", "pulled", "pushed", "synced"}


@pytest.mark.slow
def test_a_refused_push_gives_the_remotes_reason(team, ana):
    ana.put({"A.md": "a"})
    script(team.remote / "hooks/pre-receive", "echo read only >&2; exit 1")
    assert "read only" in ana.sync().warnings[0]


@pytest.mark.slow
def test_a_push_that_the_remote_drops_is_not_synced(team, ana):
    ana.put({"A.md": "a"})
    script(team.remote / "hooks/post-receive", "read old new ref; git update-ref $ref $old")
    assert not ana.sync().synced


@pytest.mark.slow
def test_offline_work_is_in_the_backlog_until_it_is_pushed(team, ana):
    ana.put({"A.md": "a"})
    assert backlog(ana.root).uncommitted == 1
    assert backlog(ana.root).unpushed == 0
    away = team.remote.rename(team.folder / "away")
    report = ana.sync()
    assert moved(report) == {"committed"}
    assert report.warnings == (last_problem(ana.root),)
    waiting = backlog(ana.root)
    assert waiting.remote == "origin"
    assert waiting.uncommitted == 0
    assert waiting.unpushed == 1
    assert waiting.oldest
    away.rename(team.remote)
    assert ana.sync().synced
    assert not last_problem(ana.root)
    assert replace(backlog(ana.root), pulled=None) == Backlog("origin")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("read answer </dev/tty", "tty"),
        ("sleep 600", "sync.timeout"),
        ("echo https://me:hunter2@host/x >&2", "host/x"),
    ],
)
@pytest.mark.slow
def test_a_failing_ssh_ends_in_one_warning_without_the_password(ana, tmp_path, monkeypatch, body, said):
    monkeypatch.setenv("VAULTMEM_SYNC_TIMEOUT", "1" if "sleep" in body else "60")
    ana.git("config", "core.sshCommand", script(tmp_path / "ssh", f"{body}; exit 255"))
    ana.git("remote", "set-url", "origin", "git@example.invalid:vault")
    [warning] = ana.sync().warnings
    assert said in warning
    assert "hunter2" not in warning


@pytest.mark.slow
def test_a_users_git_configuration_does_not_get_in_the_way(ana, ben, monkeypatch):
    for key in ("core.autocrlf", "core.safecrlf", "user.useConfigOnly"):
        ben.git("config", key, "true")
    for hook in ("pre-commit", "commit-msg"):
        script(ben.root / ".git/hooks" / hook, "exit 1")
    ben.put({"Note.md": NOTE.replace("five", "5").replace("\n", "\r\n")})
    ana.put({"Note.md": NOTE.replace("one", "1")})
    ana.sync()
    monkeypatch.setenv("GIT_DIR", str(ana.root / ".git"))
    assert ben.sync().synced
    assert ben.files()["Note.md"] == b"1\r\ntwo\r\nthree\r\nfour\r\n5\r\n"


@pytest.mark.slow
def test_two_vaults_made_apart_join_on_an_empty_remote_of_any_name(team):
    machines = [Machine(team.folder / name, name) for name in ("ana", "ben")]
    for machine in machines:
        vaultmem.init_vault(machine.root, operator=machine.operator)
        machine.vault.log.add(f"from {machine.operator}")
        assert backlog(machine.root).uncommitted
        assert not last_pull(machine.root)
        report = machine.sync()
        assert report.committed
        assert "no remote" in report.warnings[0]
        assert not last_problem(machine.root)
        machine.git("remote", "add", "team", team.remote)
    machines[1].git("branch", "-m", "master")
    assert not [path for path in settle(*machines) if "conflict" in path]
    machines[1].git("pull")
    machines[1].git("push")


@pytest.mark.slow
def test_a_linked_work_tree_syncs(team, ana, ben):
    ben.git("worktree", "add", "--track", "-b", "side", team.folder / "side", "origin/main")
    ben.git("config", "push.default", "upstream")
    ana.put({"A.md": "a"})
    side = Machine(team.folder / "side", "ben")
    side.put({"B.md": "b"})
    assert {"A.md", "B.md"} < settle(ana, side).keys()
    assert last_pull(side.root)


@pytest.mark.slow
def test_it_stops_for_another_gits_lock(ben, monkeypatch):
    monkeypatch.setattr("vaultmem.sync.locking.LOCK_WAIT_SECONDS", 0.1)
    (ben.root / ".git/index.lock").touch()
    with pytest.raises(Busy, match=r"index\.lock"):
        ben.sync()
    assert "index.lock" in last_problem(ben.root)


@pytest.mark.slow
def test_it_stops_for_an_unfinished_merge(ana, ben):
    ana.put({"Note.md": "ana"})
    ana.sync()
    ben.put({"Note.md": "ben"})
    ben.commit()
    ben.git("pull", check=False)
    with pytest.raises(Refused, match="merge --abort"):
        ben.sync()


@pytest.mark.slow
def test_it_stops_for_conflict_markers_until_they_are_fenced_or_quoted(ben):
    ben.put({"Left.md": MARKERS})
    with pytest.raises(Refused, match=r"Left\.md"):
        ben.sync()
    ben.put({"Left.md": f"```\n{MARKERS}```\n" + "".join(f"> {line}\n" for line in MARKERS.splitlines())})
    assert ben.sync().synced


def test_it_stops_on_a_detached_head(ben):
    ben.git("switch", "--detach")
    with pytest.raises(Refused, match="detached"):
        ben.sync()


@pytest.mark.parametrize("fetched_first", [False, True])
@pytest.mark.slow
def test_a_rewritten_history_is_refused_until_a_person_resolves_it(team, ana, fetched_first):
    ana.put({"Leak.md": "leak"})
    ana.sync()
    ben = team.join("ben")
    git(team.remote, "update-ref", "refs/heads/main", "main~")
    ben.put({"B.md": "b"})
    for fetch in (fetched_first, True):
        if fetch:
            ben.git("fetch")
        with pytest.raises(Refused, match="rewritten") as refusal:
            ben.sync()
        ben.git("reflog", "expire", "--expire=now", "--all")
    ben.git(*str(refusal.value).split("`")[1].split()[1:])
    assert ben.sync().pushed
    assert "leak" not in ben.text()
    assert ben.read("B.md") == "b"


@pytest.mark.parametrize(("settings", "said"), [("format = 2\nmodel = 3\n", "Upgrade"), ("format = [", "cannot be")])
@pytest.mark.slow
def test_settings_that_we_cannot_use_are_not_pulled(ana, ben, settings, said):
    ana.put({"vaultmem.toml": settings})
    ana.commit()
    ana.git("push")
    with pytest.raises(Refused, match=said):
        ben.sync()
    assert ben.read("vaultmem.toml") == "format = 1\n"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["..", ".GIT"])
def test_a_path_out_of_the_vault_is_not_pulled(team, ana, name):
    listing = f"040000 tree {git(team.remote, 'rev-parse', 'main^{tree}')}\t{name}\n"
    tree = git(team.remote, "mktree", stdin=listing.encode())
    git(team.remote, "update-ref", "refs/heads/main", git(team.remote, "commit-tree", "-p", "main", "-m", "x", tree))
    with pytest.raises(Refused, match="leave the vault"):
        ana.sync()


@pytest.fixture
def first(team):
    """A clone of a code repository that has a vault in one folder."""
    first = team.join("ana")
    first.put({"vault/vaultmem.toml": "format = 1\n", "a.py": "1", "b.py": "1", "c.py": "1"})
    first.commit()
    first.git("push")
    return first


def test_a_nested_vault_gets_no_repository_of_its_own(first):
    assert not ensure_repository(first.root / "vault")


def test_a_nested_vault_syncs_only_with_consent(first):
    with pytest.raises(Refused, match=r"sync\.nested"):
        Machine(first.root / "vault", "ana").sync()


@pytest.mark.slow
def test_a_nested_vault_leaves_other_work_alone(team, first, monkeypatch):
    second = team.join("ben")
    nested = Machine(second.root / "vault", "ben")
    monkeypatch.setenv("VAULTMEM_SYNC_NESTED", "true")
    second.put({"a.py": "staged"})
    second.git("add", "a.py")
    second.put({"a.py": "unstaged", "b.py": "mine", "new.py": "", "vault/B.md": "b"})
    first.put({"c.py": "2", "vault/A.md": "a"})
    first.commit()
    first.git("push")
    assert moved(nested.sync()) == {"committed", "pulled", "pushed", "synced"}
    assert second.git("status", "--porcelain").split("\n")[:3] == ["MM a.py", " M b.py", "?? new.py"]
    assert git(team.remote, "show", "main:a.py") == "1"
    assert second.read("c.py") == "2"
    assert nested.read("A.md") == "a"
    first.git("pull")
    first.put({"b.py": "theirs"})
    first.commit()
    first.git("push")
    for _ in range(2):
        with pytest.raises(Refused, match=r"b\.py"):
            nested.sync()
        assert second.read("b.py") == "mine"
        second.git("commit", "--allow-empty", "-m", "mine", "b.py")


def test_outside_a_repository_nothing_is_ignored(tmp_path):
    assert not ignored_by_git(tmp_path, ["a.md"])


def test_outside_a_repository_there_is_no_backlog(tmp_path):
    assert backlog(tmp_path).uncommitted == 0


def test_every_source_of_ignore_rules_counts(tmp_path, machine):
    assert ensure_repository(tmp_path)
    put(tmp_path, {".git/info/exclude": "a.md\n"})
    put(machine, {".config/git/ignore": "drafts/\n"})
    assert ignored_by_git(tmp_path, ["a.md", "drafts/b.md", ":b.md"]) == {"a.md", "drafts/b.md"}
