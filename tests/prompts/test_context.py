import shutil
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import vaultmem
from tests.support import put, run_json
from vaultmem.entries.entry import Entry, new_id, render


def hot(operator, topic, text, days=0):
    time = (datetime.now(UTC) - timedelta(days=days, hours=3)).isoformat(timespec="seconds")
    return render(Entry(new_id(), text, time, operator, topic), as_section=True)


@pytest.fixture
def busy(vault):
    vault.hot.set("dns", "Old value.")
    vault.hot.set("dns", "Waiting.\n## Not a heading")
    vault.log.add("Moved the site.")
    vault.lessons.add("Pin image tags.", "A long story.", "h")
    notes = {
        "operators/bot/hot.md": hot("bot", "fresh", "Answering.", 3) + hot("bot", "stale", "Ancient.", 15),
        "wiki/tasks/Renew.md": "---\ndue: 2030-01-01\n---\n",
        "wiki/tasks/Finished.md": "---\nstatus: Done\n---\n",
        "elsewhere/Typed.md": "---\ntype: task\n---\n",
        "wiki/decisions/Drop Redis.md": "---\ndate: 2026-03-17\n---\n",
        "wiki/decisions/Keep Redis.md": "---\nstatus: superseded\n---\n",
        "lessons/maybe.md": "---\nstatus: proposed\n---\nUnreviewed.",
        "wiki/Plan (conflict 1a2b3c).md": "",
        "people/p/facts.md": "---\ntype: task\n---\nPrivate.",
    }
    put(vault.path, notes)
    return vault


@pytest.mark.parametrize(
    "expected",
    [
        "You are ops",
        "Last pull: never",
        "Waiting.\n  ## Not",
        "- Pin image tags.\n",
        "bot: fresh (3 days ago): Answering.",
        "Renew.md, due 2030-01-01",
        "Typed.md",
        "2026-03-17 wiki/decisions/Drop",
        "ops: Moved the site.",
        "Plan (conflict 1a2b3c).md",
    ],
)
def test_it_holds_what_an_agent_needs(busy, expected):
    assert expected in busy.context().text


def test_it_leaves_out_what_is_stale_finished_or_private(busy):
    text = busy.context().text
    unwanted = ("Old value", "Ancient", "Finished", "Keep Redis", "Unreviewed", "A long story", "template", "people/")
    assert [part for part in unwanted if part in text] == []


def test_it_counts_what_it_withheld(busy):
    assert busy.context().left_out == {"stale_topics": 1, "proposed_lessons": 1}


def test_it_ends_with_when_to_write(busy):
    assert [line.split()[0] for line in busy.context().text.splitlines()[-3:]] == ["Hot", "Lesson", "Decision"]


def test_today_is_in_the_vaults_time_zone(vault):
    put(vault.path, {"vaultmem.toml": 'timezone = "Pacific/Kiritimati"'})
    assert f"{datetime.now(ZoneInfo('Pacific/Kiritimati')):%A %Y-%m-%d}" in vault.context().text


@pytest.mark.slow
def test_it_needs_no_cache(busy, machine):
    shutil.rmtree(machine / "cache")
    assert "Pin image tags." in run_json("context")["text"]
    assert not (machine / "cache").exists()


@pytest.mark.slow
def test_a_project_keeps_to_its_own_and_counts_the_rest(root):
    for project, word in (("ferry", "harbour"), ("bakery", "sourdough"), (None, "everyone")):
        with vaultmem.open_vault(project=project) as vault:
            vault.hot.set("topic", word)
            vault.log.add(word)
            vault.lessons.add(word, "w", "h")
            vault.notes.write(f"wiki/tasks/{word}.md", f"---\nproject: {project or ''}\n---\n")
    context = run_json("context", "--project", "Ferry")
    assert [context["text"].count(word) for word in ("harbour", "everyone", "sourdough", "bakery")] == [4, 4, 0, 0]
    assert context["left_out"] == {"other_projects": 4}


def test_no_recall_keeps_a_note_out(vault):
    put(
        vault.path,
        {"vaultmem.toml": 'no_recall = ["*salar*"]', "wiki/tasks/salaries.md": "", "lessons/salary.md": "Pay."},
    )
    assert "salar" not in vault.context().text
    assert "Pay." not in vault.context().text


@pytest.fixture
def crowded(vault):
    notes = {f"lessons/l{n}.md": f"Rule number {n} says that " + "things matter " * 6 for n in range(500)}
    notes |= {
        f"operators/op{n}/hot.md": "".join(hot(f"op{n}", f"t{t}", "busy " * 300) for t in range(5)) for n in range(20)
    }
    notes |= {f"wiki/{kind}/n{n}.md": "" for kind in ("tasks", "decisions") for n in range(80)}
    put(vault.path, notes)
    vault.hot.set("huge", "mine " * 9000)
    vault.hot.set("small", "Also mine.")
    vault.log.add("Logged.")
    return vault


@pytest.mark.slow
def test_the_room_is_shared_fairly(crowded):
    context = crowded.context()
    assert 8500 < len(context.text) <= 9000
    assert [n for n in range(20) if f"- op{n}: " not in context.text] == []
    assert all(
        part in context.text for part in ("Also mine.", "mine mine", "Logged.", "wiki/tasks/n", "wiki/decisions/n")
    )
    shown = context.text.count("Rule number")
    assert shown >= 15
    assert context.left_out["lessons"] == 500 - shown
    assert f"{500 - shown} lessons (`lesson list`)" in context.text


@pytest.mark.slow
def test_it_fits_any_budget(crowded):
    for budget in (500, 700, 1000, 2500, 30_000):
        context = crowded.context(budget)
        assert len(context.text) <= budget
        assert "Left out" in context.text
        assert bool(context.left_out)
    with pytest.raises(vaultmem.VaultError, match="at least"):
        crowded.context(50)
