import subprocess
import sys
from datetime import date

import pytest

import vaultmem
from tests.searching import found, opened
from tests.support import paths
from vaultmem.base.dates import find_period

THURSDAY = date(2026, 4, 16)
DIARY = {
    f"diary/2026-{day}.md": f"Met the plumber about boiler {n}." for n, day in enumerate(("01-05", "03-10", "04-15"))
}


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("what broke yesterday?", "04-15", "04-15"),
        ("¿qué hicimos ayer?", "04-15", "04-15"),
        ("the day before yesterday", "04-14", "04-14"),
        ("lunch last Tuesday", "04-14", "04-14"),
        ("LAST THURSDAY", "04-09", "04-09"),
        ("el martes pasado", "04-14", "04-14"),
        ("outages in March", "03-01", "03-31"),
        ("caídas en marzo", "03-01", "03-31"),
        ("two weeks ago", "03-30", "04-05"),
        ("hace dos semanas", "03-30", "04-05"),
        ("last week", "04-06", "04-12"),
        ("la semana pasada", "04-06", "04-12"),
        ("in the last 3 days", "04-13", "04-16"),
        ("what changed since Friday", "04-10", "04-16"),
        ("last weekend", "04-11", "04-12"),
        ("on March 17th", "03-17", "03-17"),
        ("el 17 de marzo de 2026", "03-17", "03-17"),
    ],
)
def test_a_named_time_is_read(text, first, last):
    period = find_period(text, THURSDAY)
    assert f"{period.first} to {period.last}" == f"2026-{first} to 2026-{last}"


@pytest.mark.parametrize(
    "text",
    [
        "may I march on?",
        "call today() twice",
        "the last day of the month",
        "open yesterday.log",
        "port 2026",
        "Monday.com",
    ],
)
def test_other_words_are_no_time(text):
    assert find_period(text, THURSDAY) is None


@pytest.mark.parametrize(("words", "day"), [("in March", "03-10"), ("in January", "01-05"), ("ayer", "04-15")])
def test_a_search_favours_the_period_and_keeps_the_rest(tmp_path, words, day):
    with opened(tmp_path, DIARY) as vault:
        hits = found(vault, f"plumber {words}", today=THURSDAY)
    assert hits[0] == f"diary/2026-{day}.md"
    assert len(hits) == 3


def test_the_result_names_the_period(tmp_path):
    with opened(tmp_path, DIARY) as vault:
        assert vault.search("plumber in March", mode="keyword", today="2026-04-16").period == vaultmem.Period(
            "2026-03-01", "2026-03-31"
        )
        assert vault.search("plumber", mode="keyword").period is None


def test_a_passing_today_does_not_bury_the_undated_note_that_answers(tmp_path):
    notes = {"Boiler.md": "To bleed the boiler, open the red valve.", "2026-04-16.md": "Lunch, and the post to open."}
    with opened(tmp_path, notes) as vault:
        assert found(vault, "bleed the boiler today, which valve to open", today=THURSDAY)[0] == "Boiler.md"


def test_a_question_that_is_only_a_time_gets_that_day(tmp_path):
    with opened(tmp_path, DIARY) as vault:
        block = vault.recall("what did we talk about yesterday?", mode="keyword", today=THURSDAY)
    assert paths(block) == ["diary/2026-04-15.md"]


def test_a_person_is_reminded_of_that_day(vault):
    ana = vault.person("ana")
    ana.messages.add("My sister moves to Porto.", "user", conversation="a", time="2026-04-15T10:00:00Z")
    ana.messages.add("The bike has a puncture.", "user", conversation="b", time="2026-03-02T10:00:00Z")
    block = vault.recall("¿de qué hablamos ayer?", person="ana", conversation="c", mode="keyword", today=THURSDAY)
    assert [hit.date for hit in block.hits] == ["2026-04-15"]


@pytest.mark.parametrize(
    ("filters", "days"),
    [
        ({"since": "yesterday"}, ["04-15"]),
        ({"until": "last month"}, ["01-05", "03-10"]),
        ({"since": "marzo"}, ["03-10", "04-15"]),
    ],
)
def test_filters_take_words(tmp_path, filters, days):
    with opened(tmp_path, DIARY) as vault:
        assert sorted(path[11:16] for path in found(vault, "plumber", today=THURSDAY, **filters)) == days


@pytest.mark.parametrize(
    ("path", "properties"),
    [
        ("2026_03_17.md", ""),
        ("20260317.md", ""),
        ("2026/03/17.md", ""),
        ("March 17th, 2026.md", ""),
        ("2026年3月17日.md", ""),
        ("17.03.2026.md", ""),
        ("a.md", "date: 17 Mar 2026"),
        ("a.md", "date: 17 de marzo de 2026"),
        ("a.md", "created_at: 2026-03-17T09:00"),
    ],
)
def test_dates_are_read_as_people_write_them(tmp_path, path, properties):
    with opened(tmp_path, {path: f"---\n{properties}\n---\nwalrus"}) as vault:
        assert vault.search("walrus", mode="keyword", since="2026").hits[0].date == "2026-03-17"


@pytest.mark.parametrize(("form", "day"), [("DD-MM-YYYY", "2026-02-01"), ("MM-DD-YYYY", "2026-01-02"), ("", None)])
def test_obsidians_format_settles_an_ambiguous_name(tmp_path, form, day):
    notes = {".obsidian/daily-notes.json": f'{{"format": "{form}"}}', "01-02-2026.md": "walrus"}
    with opened(tmp_path, notes) as vault:
        assert vault.search("walrus", mode="keyword").hits[0].date == day


def test_a_filter_counts_the_undated_notes_that_it_left_out(tmp_path):
    with opened(tmp_path, DIARY | {"a.md": "plumber", "b.md": "plumber"}) as vault:
        warnings = vault.search("plumber", mode="keyword", since="2026").warnings
    assert warnings == ("the filter by date left out 2 undated notes.",)


@pytest.mark.slow
def test_a_query_that_names_no_time_loads_no_date_library(root):
    recall = "vaultmem.open_vault().recall('boiler', mode='keyword')"
    code = f"import sys, vaultmem; {recall}; print('dateparser' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
