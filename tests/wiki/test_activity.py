import pytest

import vaultmem
from tests.support import commit, git, put
from tests.transcripts import append, turn

CLIENTS = {
    "wiki/clients/Acme.md": "---\naliases: [Acme Ltd]\n---\nRuns [[Shop]].",
    "wiki/projects/Shop.md": "---\nproject: acme-shop\n---\nA shop.",
    "wiki/projects/App.md": "---\nclient: Acme Ltd\n---\nAn app.",
    "wiki/projects/Rival.md": "---\nclient: Zed\n---\nLike the one for [[Acme]].",
}


@pytest.fixture
def team(root, vault):
    put(root, {"vaultmem.toml": 'format = 1\ntimezone = "UTC"\n'})
    commit(root, CLIENTS, when="2026-01-05T10:00:00Z")
    return vault


def events(vault, since="2026-02", **options):
    return [(event.operator, event.kind, event.text) for event in vault.activity(since, **options).events]


def test_one_timeline_holds_every_operators_work_in_order(team):
    commit(team.path, {"wiki/projects/Shop.md": "Open."}, "Ben Roe", "2026-03-03T10:00:00Z", "Say it is open")
    put(team.path, {"operators/cy/log/2026-03.md": "- 2026-03-04 typed this\n"})
    team.view("ana").episodes.add("dns", action="Moved it.", time="2026-03-02T09:00")
    team.view("dee").log.add("Deployed.")
    team.notes.new("decision", "Use Go", "We use Go.")
    assert events(team) == [
        ("ana", "episode", "dns: Action: Moved it."),
        ("Ben Roe", "edit", "edited Shop: Say it is open"),
        ("cy", "log", "2026-03-04 typed this"),
        ("dee", "log", "Deployed."),
        ("ops", "decision", "Use Go: We use Go."),
    ]


def test_a_turn_is_shown_by_its_question_and_its_conclusion(team, tmp_path):
    team.capture([append(tmp_path / "t.jsonl", turn("Why is it slow?", "No index.", cwd="/shop"))])
    last = team.activity().events[-1]
    assert (last.kind, last.text) == ("session", f'Ending unknown (id {last.id[:7]}). "Why is it slow?" No index.')


def test_a_client_brings_its_projects_and_no_other(team):
    for project, text in (("acme-shop", "one"), ("app", "two"), ("rival", "no"), ("", "Called Acme."), ("", "Acmes")):
        team.view(project=project).log.add(text)
    put(team.path, {"wiki/tasks/Fix.md": "---\nproject: app\n---\nx", "wiki/tasks/Other.md": "x"})
    assert [text for *_, text in events(team, about="Acme")] == ["one", "two", "Called Acme.", "added Fix"]


def test_about_takes_a_project_that_has_no_note(team):
    team.view(project="infra").log.add("Patched.")
    assert events(team, about="infra") == [("ops", "log", "Patched.")]


def test_about_refuses_what_is_unknown(team):
    with pytest.raises(vaultmem.NotFound, match=r"Did you mean wiki/clients/Acme\.md"):
        team.activity(about="Acmee")


def test_by_finds_an_operator_by_the_start_of_the_name(team):
    for operator in ("ana-laptop", "anabel"):
        team.view(operator).log.add("x")
    assert events(team, by="Ana") == [("ana-laptop", "log", "x")]


def test_a_days_edits_of_one_note_are_one_event(team):
    for hour in (10, 11):
        commit(team.path, {"a.md": "x", "wiki/projects/App.md": str(hour)}, when=f"2026-03-03T{hour}:00:00Z")
    assert [event.time for event in team.activity("2026-03").events if "App" in event.path] == [
        "2026-03-03T11:00:00+00:00"
    ]


@pytest.mark.slow
def test_a_large_commit_is_one_event(team):
    commit(team.path, {f"old/{number}.md": str(number) for number in range(30)}, message="Import")
    assert events(team) == [("ana", "edit", "added 30 notes: Import")]


def test_until_and_a_wrong_clock_lose_nothing(team):
    commit(team.path, {"in.md": "1"}, when="2026-03-03T10:00:00Z")
    commit(team.path, {"early.md": "2"}, when="2001-01-01T10:00:00Z")
    commit(team.path, {"late.md": "3"}, when="2026-03-04T10:00:00Z")
    assert [event.path for event in team.activity("2026-03", "2026-03-03").events] == ["in.md"]


def test_an_imported_decision_keeps_its_date_and_gets_no_author(team):
    commit(team.path, {"wiki/decisions/Old.md": "---\ndate: 2025-05-05\n---\nChosen."})
    assert events(team, "2025", until="2025") == [(None, "decision", "Old: Chosen.")]


def test_the_limit_keeps_the_newest_and_says_so(team):
    for text in "abc":
        team.log.add(text)
    found = team.activity(limit=2)
    assert [event.text for event in found.events] == ["b", "c"]
    assert "only the last 2" in found.warnings[0]


def test_what_is_forgotten_or_hidden_is_not_shown(team):
    receipt = team.log.add("Secret.")
    commit(team.path, {})
    team.forget(receipt.id)
    git(team.path, "checkout", receipt.path)
    put(team.path, {"operators/cy/log/2026-03.md": "- Shown. %% Hidden. %%\n"})
    assert events(team) == [("cy", "log", "Shown.")]


def test_a_vault_inside_a_repository_shows_only_its_own_edits(tmp_path):
    git(tmp_path, "init", "-q")
    commit(tmp_path, {"code/README.md": "x", "notes/a.md": "x"})
    put(tmp_path, {"code/b.md": "x", "notes/c.md": "x"})
    with vaultmem.open_vault(tmp_path / "notes") as vault:
        assert [event.path for event in vault.activity().events] == ["a.md", "c.md"]


def test_a_folder_without_git_says_that_edits_are_missing(tmp_path):
    with vaultmem.open_vault(put(tmp_path, {"a.md": "x"})) as vault:
        assert "no git repository" in vault.activity().warnings[0]


def test_a_new_vault_has_no_warning(vault):
    assert vault.activity().warnings == ()


def test_an_unknown_operator_gets_a_warning(team):
    team.log.add("x")
    assert "There are: ops" in team.activity(by="osp").warnings[0]


def test_a_document_is_about_the_client_in_its_name(team):
    put(team.path, dict.fromkeys(("files/Acme plan.canvas", "files/Other.canvas"), "{}"))
    assert [text for *_, text in events(team, about="Acme")] == ["added Acme plan.canvas"]
