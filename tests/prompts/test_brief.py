"""What the opening context says of a project."""

import os

import pytest

import vaultmem
from tests.support import git, put
from tests.transcripts import append, turn

NOTES = {
    "wiki/projects/Ferry Booking.md": "Sells tickets for [[Skerrow]], on [[kestrel]].\n## Releasing\nTag main first.\n",
    "wiki/projects/Bakery.md": "Sells bread, on [[wren]].",
    "wiki/clients/Skerrow.md": "A family line. %% They pay late. %%\n## Wording\nSay sailing. See [[Contract]].\n",
    "wiki/Contract.md": "Thirty hours a month.",
    "wiki/servers/kestrel.md": "# kestrel\nProduction, with no swap.",
    "wiki/servers/wren.md": "The baker's own.",
    "wiki/standards/Secrets.md": "---\napplies_when: adding a key or token\n---\nUse sops.",
    "wiki/decisions/Pence.md": "---\ndate: 2026-03-17\n---\n## Context\nFloats.\n## Decision\nMoney is whole pence.",
    "wiki/decisions/Floats.md": "---\ndate: 2025-01-01\n---\nMoney is a float.",
    "wiki/decisions/Exact.md": "---\ndate: 2025-02-01\nsupersedes: Floats\n---\nNo more.",
    "wiki/tasks/Renew.md": "---\nowner: ana\nstatus: blocked\ndue: 17 Mar 2020\n---\n",
    "wiki/tasks/Later.md": "---\ndue: 2999-01-01\n---\n",
}


@pytest.fixture
def ferry(root):
    with vaultmem.open_vault(put(root, NOTES), project="ferry-booking") as vault:
        yield vault


def section(vault, title):
    return vault.context().text.partition(f"## {title}\n")[2].partition("\n\n")[0].splitlines()


@pytest.mark.parametrize(
    ("title", "lines"),
    [
        (
            "The project",
            [
                "- wiki/projects/Ferry Booking.md: Sells tickets for Skerrow, on kestrel.",
                "- Releasing: Tag main first.",
            ],
        ),
        ("Its client", ["- wiki/clients/Skerrow.md: A family line.", "- Wording: Say sailing. See Contract."]),
        (
            "Notes that they link to",
            ["- wiki/servers/kestrel.md: Production, with no swap.", "- wiki/Contract.md: Thirty hours a month."],
        ),
        ("Standards", ["- wiki/standards/Secrets.md: Applies when: adding a key or token"]),
        (
            "Recent decisions",
            [
                "- 2026-03-17 wiki/decisions/Pence.md: Money is whole pence.",
                "- 2025-02-01 wiki/decisions/Exact.md: No more.",
            ],
        ),
        (
            "Open tasks",
            [
                "- wiki/tasks/Renew.md, owner ana, blocked, OVERDUE since 2020-03-17",
                "- wiki/tasks/Later.md, due 2999-01-01",
            ],
        ),
    ],
)
def test_each_section_gives_its_gist(ferry, title, lines):
    assert section(ferry, title) == lines


def test_the_map_counts_the_notes_of_each_folder(ferry):
    assert "wiki/decisions/ (3), wiki/projects/ (2)" in section(ferry, "The wiki")[0]


def test_an_undated_decision_is_placed_by_the_commit_that_added_it(ferry, monkeypatch):
    ferry.notes.write("wiki/decisions/Undated.md", "Use htmx.")
    git(ferry.path, "add", "wiki/decisions/Undated.md")
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2025-06-01T12:00:00Z")
    git(ferry.path, "commit", "-m", "Decide")
    os.utime(ferry.path / "wiki/decisions/Undated.md")
    assert section(ferry, "Recent decisions")[1] == "- 2025-06-01 wiki/decisions/Undated.md: Use htmx."
    assert ferry.read("Undated").text == "Use htmx."


def test_a_decision_that_was_just_written_comes_before_ten_dated_ones(ferry):
    put(ferry.path, {f"wiki/decisions/d{n}.md": f"---\ndate: 2026-02-1{n}\n---\nOld." for n in range(10)})
    ferry.notes.write("wiki/decisions/Fresh.md", "Use htmx.")
    assert section(ferry, "Recent decisions")[0].endswith("Fresh.md: Use htmx.")
    assert ferry.context().left_out["older_decisions"] == 3


def test_the_last_work_says_what_it_concluded_and_left_open(ferry, tmp_path):
    conclusion = "The cause was a naive datetime. " + "It is mended in the model. " * 12 + "The export still needs it."
    turns = (
        turn("Why do sailings shift?", conclusion, cwd="/src/ferry-booking"),
        turn("run the tests", "All 212 pass.", cwd="/src/ferry-booking", time="2026-03-17T10:00:00Z"),
    )
    ferry.capture([append(tmp_path / "t.jsonl", *turns)])
    (last,) = section(ferry, "The last work on this project")
    assert last.startswith("- Left open (ops, 2026-03-17, 2 turns, id ")
    assert 'Asked "Why do sailings shift?" Last reply: The cause was a naive' in last
    assert last.endswith("… The export still needs it.")


def test_the_end_of_a_session_is_no_news(ferry):
    ferry.log.add("Moved the site.")
    ferry.log.add("Ended a coding session of 3 turns.")
    assert [line.partition(": ")[2] for line in section(ferry, "Recent log")] == ["Moved the site."]


@pytest.mark.slow
def test_a_pinned_lesson_is_never_cut(ferry):
    rule = "Never restart kestrel " + "while boats are out and " * 60 + "ask first."
    put(ferry.path, {f"lessons/l{n}.md": f"Rule {n} matters a good deal." for n in range(200)})
    ferry.lessons.add(rule, "Why.", "How.", pin=True)
    put(ferry.path, {"lessons/zz.md": "---\npinned: true\n---\nPinned by hand."})
    text = ferry.context(1000).text
    assert f"- {rule}\n" in text
    assert "- Pinned by hand.\n" in text


def test_a_resumed_conversation_gets_only_what_is_new(ferry):
    first = ferry.context()
    ferry.lessons.add("Pin image tags.", "Why.", "How.")
    text = ferry.context(without=first.given).text
    assert [line for line in text.splitlines() if line.startswith("- ") and "lessons/" not in line] == [
        "- Pin image tags."
    ]
