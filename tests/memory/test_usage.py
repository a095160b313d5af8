"""What agents were told, which lessons do any work, and what has expired."""

from datetime import UTC, datetime, timedelta

import pytest

import vaultmem
from tests.hooking import RULE, Agent, lesson
from tests.support import git, put, run, second_clone
from vaultmem.backends.backend import Caller
from vaultmem.backends.local import LocalBackend
from vaultmem.base.clock import Clock

PUSH = {"lessons/push.md": lesson(commands=["git push*--force*"])}


def uses(vault):
    return {each.name: (each.given, each.last_given) for each in vault.lessons.list().lessons}


def test_told_has_what_each_hook_gave_and_none_of_its_text(agent, vault, machine):
    put(vault.path, PUSH | {"wiki/Backups.md": "Backups are kept for 35 days."})
    vault.hot.set("dns", "Waiting for the zeppelin.")
    agent.fire("session-start")
    agent.fire("prompt", prompt="How long are backups kept?")
    agent.other("later").runs("git push walrus --force")
    assert [(event.hook, event.path, event.why) for event in vault.told("s1").events] == [
        ("session-start", "lessons/push.md", "in the opening context"),
        ("session-start", "operators/ops/hot.md", "in the opening context"),
        ("prompt", "wiki/Backups.md", "quoted for the prompt"),
    ]
    (stop,) = vault.told("lat", since="today").events
    assert (stop.session, stop.hook, stop.why) == ("later", "before-tool", "stopped a command like git push*--force*")
    assert vault.told(since="2999").events == ()
    records = "".join(file.read_text() for file in (machine / "cache/hooks").rglob("*.*"))
    assert not any(word in records for word in ("zeppelin", "walrus", "35 days", RULE))


def test_a_trigger_and_a_quote_count_and_the_opening_context_does_not(agent, vault):
    put(vault.path, PUSH | {"lessons/utc.md": lesson("Store times in UTC."), "lessons/idle.md": lesson("Pin tags.")})
    agent.fire("session-start")
    agent.fire("prompt", prompt="how do we store times in UTC?")
    for session in "ab":
        agent.other(session).runs("git push --force")
    today = vault._workspace().policy.today
    assert uses(vault) == {"push": (2, today), "utc": (1, today), "idle": (0, None)}


@pytest.mark.slow
def test_counts_cause_no_commit_and_add_up_over_clones_of_one_operator(agent, vault):
    put(vault.path, PUSH)
    agent.fire("session-start")
    with vaultmem.open_vault(second_clone(vault.path), "ops") as other:
        there = Agent(LocalBackend(other.path, Caller("ops")), agent.folder)
        there.fire("session-start")
        for each in (vault, other, vault):
            each.sync()
        for round in "12":
            for at_work, clone in ((agent, vault), (there, other)):
                assert at_work.other(f"{round}{clone.path.name}").runs("git push --force")
                assert git(clone.path, "status", "--porcelain") == ""
                assert not clone.sync().committed
                clone.log.add("Pushed.")
            assert not any(clone.sync().conflicts for clone in (vault, other, vault))
        assert uses(vault)["push"][0] == uses(other)["push"][0] == 4
        there.backend.close()
    assert (vault.path / "operators/ops/used.md").read_text().count("[[lessons/push]] was given 2 times.") == 2
    assert vault.search('"was given"', mode="keyword").hits == ()


def test_the_end_of_a_session_takes_the_counts_along(agent, root):
    put(root, PUSH)
    agent.runs("git push --force")
    agent.fire("session-end")
    assert "was given 1 time." in (root / "operators/ops/used.md").read_text()


def test_a_full_context_keeps_what_is_used_and_drops_first_what_has_triggers(agent, vault):
    newer = {f"lessons/{n}.md": lesson(f"Rule {n} " + "is long. " * 20, date="2026-06-01") for n in range(80)}
    old = {"lessons/utc.md": lesson("Store times in UTC. " * 10, date="2025-01-01")}
    put(vault.path, newer | old | {"lessons/push.md": lesson(RULE * 6, commands=["git push"], date="2026-07-01")})
    agent.runs("git push")
    assert "in UTC" not in vault.context().text
    agent.fire("prompt", prompt="store times in UTC?")
    assert "in UTC" in vault.context().text
    assert RULE not in vault.context().text


def test_a_note_is_served_through_its_last_day_and_then_by_nothing(agent, vault, monkeypatch):
    today = vault._workspace().policy.today
    vault.lessons.add("Deploy nothing in the freeze.", "Why.", "How.", commands=["deploy"], expires=today)
    put(vault.path, {"wiki/Freeze.md": f"---\nexpires: {today}\n---\nThe freeze is on."})
    agent.fire("session-start")
    assert len(vault.recall("is the freeze on?").hits + vault.recall("deploy nothing").hits) >= 2
    assert agent.other().runs("deploy")
    monkeypatch.setattr(Clock, "now", lambda clock: clock.local(datetime.now(UTC) + timedelta(days=1)))
    assert vault.recall("is the freeze on?").text == vault.recall("deploy nothing").text == ""
    assert "freeze" not in vault.context().text + agent.other("s3").runs("deploy")
    assert "These no longer hold" in agent.fire("prompt", prompt="go on")
    assert sum("it expired on" in check.detail for check in vault.lint().checks) == 2
    assert "had expired" in vault.lessons.accept("deploy-nothing-in-the-freeze").warnings[0]
    assert "freeze" in vault.context().text


@pytest.mark.parametrize("written", ["2020-01-31", "2020-01", "31.01.2020", "31 January 2020", "2020-01-31T10:00"])
def test_expires_is_read_as_people_write_it(vault, written):
    put(vault.path, {"lessons/a.md": lesson(expires=written)})
    assert [each.expires for each in vault.lessons.list(retired=True).lessons] == ["2020-01-31"]


def test_an_unclear_or_past_day_is_named(vault):
    put(vault.path, {"lessons/a.md": lesson(expires="01/02/2020")})
    listed = vault.lessons.list()
    assert len(listed.lessons) == 1
    assert "'01/02/2020' is no clear day" in listed.warnings[0]
    with pytest.raises(vaultmem.InvalidInput, match="is past"):
        vault.lessons.add("Rule.", "Why.", "How.", expires="2020-01-01")


@pytest.mark.slow
def test_the_command_keeps_patterns_as_text(vault):
    patterns = ["--path", "**/*.{a,b}", "--path", "#x", "--command", "echo 'a: b', c", "--expires", "2999-01"]
    assert run("lesson", "add", "Rule.", "--why", "W.", "--how", "H.", *patterns).returncode == 0
    (added,) = vault.lessons.list().lessons
    assert (added.paths, added.commands, added.expires) == (
        ("**/*.a", "**/*.b", "#x"),
        ("echo 'a: b', c",),
        "2999-01-31",
    )
