"""Ingesting a site again on a timer."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.hooking import KEYWORDS_ONLY
from tests.support import put, run, run_json
from tests.watching import Watching, eventually
from vaultmem import InvalidInput, NotFound, Schedule


@pytest.fixture
def pages(vault, machine):
    put(vault.path, KEYWORDS_ONLY)
    vault.site("shop").ingest(put(machine / "pages", {"hours.md": "# Hours\nWe open at nine.\n"}))
    return put(machine / "pages", {"hours.md": "# Hours\nWe open at ten.\n"})


def text_of(vault):
    return "".join(file.read_text() for file in vault.path.glob("sites/shop/*.md"))


@pytest.mark.slow
def test_a_watcher_ingests_what_was_named_here_once_it_is_due(vault, pages):
    assert run_json("site", "schedule", "shop", "pages", "--hours", "6")["sources"] == [str(pages)]
    with Watching(vault.path) as watcher:
        eventually(lambda: "ingest of shop: done" in watcher.log)
    assert "at ten" in text_of(vault)
    assert list(vault.schedules.run_due()) == []
    assert run("site", "schedule", "shop").stdout.startswith("every 6 h")
    assert not vault.schedules.set("shop", off=True).sources
    assert vault.schedules.all() == ()


@pytest.mark.parametrize(("hours_ago", "problem", "is_due"), [(23, None, False), (25, None, True), (2, "Down.", True)])
def test_a_run_is_due_after_its_pause_and_sooner_after_a_problem(hours_ago, problem, is_due):
    now = datetime.now(UTC)
    schedule = Schedule("shop", last_run=(now - timedelta(hours=hours_ago)).isoformat(), problem=problem)
    assert schedule.is_due(now) == is_due


@pytest.mark.slow
def test_a_source_that_has_become_a_link_is_not_read_and_doctor_says_so(vault, pages, machine):
    vault.schedules.set("shop", pages)
    pages.symlink_to(pages.rename(machine / "private"))
    list(vault.schedules.run_due())
    assert "at nine" in text_of(vault)
    assert ["leads elsewhere" in check.fix for check in vault.doctor().checks if check.name == "schedules"] == [True]


def test_a_removed_site_does_not_come_back(vault, pages):
    vault.schedules.set("shop", pages)
    vault.site("shop").remove()
    assert (list(vault.schedules.run_due()), text_of(vault), vault.schedules.all()) == ([], "", ())


def test_a_bad_schedule_leaves_the_old_one(vault, pages):
    old = vault.schedules.set("shop", pages)
    for site, sources, hours in (("shop", pages, 0), ("shop", "shop.example", 1), ("shpo", pages, 1)):
        with pytest.raises((InvalidInput, NotFound)):
            vault.schedules.set(site, sources, hours=hours)
    assert vault.schedules.all() == (old,)
