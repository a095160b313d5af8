"""What a release promises: its interface keeps working, and what users stored opens whole."""

import shutil
from pathlib import Path

import pytest

import vaultmem
from scripts.reference import SNAPSHOT, interface
from tests.support import put

FORMAT_1 = Path(__file__).with_name("format-1")


def test_the_interface_is_as_recorded():
    advice = "run `python scripts/reference.py`, and name in CHANGELOG.md whatever left the snapshot"
    assert interface().splitlines() == SNAPSHOT.read_text().splitlines(), advice


@pytest.fixture
def old(tmp_path):
    """Never change the files in format-1: they stand for what users have."""
    with vaultmem.open_vault(shutil.copytree(FORMAT_1, tmp_path / "old"), "ops") as vault:
        yield vault


def test_format_1_hot_topics_are_read(old):
    assert [(e.key, e.text, e.project) for e in old.hot.show().entries] == [
        ("dns", "Done.\r\n%% 100 %%", "ferry"),
        ("typed", "By hand.", None),
    ]
    assert [e.text for e in old.hot.show("Señora Ops").entries] == ["Hola."]


def test_format_1_logs_are_read(old):
    assert [(e.text, e.fields.get("left")) for e in old.log.show().entries] == [
        ("Waiting.", "replaced"),
        ("Kept.\n## Not a heading", None),
    ]
    assert old.log.show().entries[1].fields == {"later": {"unknown": 1}}


def test_format_1_lessons_are_read(old):
    lessons = old.lessons.list().lessons + old.lessons.list(proposed=True, retired=True).lessons
    assert sorted((x.rule, x.why, x.status) for x in lessons) == [
        ("Leave MX records alone.", "Mail broke.", "proposed"),
        ("Pin image tags.", "It broke.\n# Twice", "active"),
        ("Use FTP.", "Habit.", "retired"),
    ]


def test_format_1_episodes_are_read(old):
    (episode,) = old.episodes.list("Move DNS").entries
    assert episode.goal == "Move it."
    assert episode.outcome == "Mail\nbroke."
    assert episode.failed is True
    assert episode.time == "2026-03-01T10:00:00+01:00"


def test_format_1_turns_are_read(old):
    assert old.sessions.show("claude-code:s1/u1").text == "**Asked:** Why?\n**Concluded:** Because."


def test_format_1_remembers_what_was_distilled(old):
    assert "Because" in old.distill().prompt
    assert "Mail" not in old.distill().prompt


def test_format_1_facts_are_read(old):
    person = old.person("+34 600")
    facts = [(f.key, f.text, f.kind, bool(f.until)) for f in person.facts.list(history=True).facts]
    assert facts == [
        ("city", "Lives in Vigo.", "fact", False),
        (None, "Dislikes jokes.", "preference", False),
        ("city", "Lives in Cádiz.", "fact", True),
        (None, "Typed.", "fact", False),
    ]


def test_format_1_messages_are_read(old):
    assert [(m.role, m.conversation, m.text) for m in old.person("+34 600").messages.list().entries] == [
        ("user", "c1", "Hola, I moved.")
    ]
    assert [m.text for m in old.person("gone").messages.list().entries] == ["I am back."]


def test_format_1_standing_rules_are_served(old):
    assert old.recall("hi", person="+34 600").text.startswith("Be brief.")


def test_format_1_handoffs_are_read(old):
    handoffs = old.handoffs.list(all=True).handoffs
    assert [(h.question, h.answer, h.published) for h in handoffs] == [
        ("Do you tune xylophones?", "Yes, on Mondays.", True),
        ("Who won the cup?", None, False),
    ]


def test_format_1_pages_keep_their_source(old):
    assert old.search("ship", mode="keyword", kind="page").hits[0].source == "shipping.md"


def test_format_1_wiki_notes_are_read(old):
    assert old.read("Acme").properties == {"tags": ["client/big"]}
    assert "Drop Redis" in old.context().text


def test_format_1_keeps_removed_text_out_of_search(old):
    assert [old.search(word, mode="keyword").hits for word in ("forgettable", "offline")] == [(), ()]


@pytest.mark.slow
def test_format_1_is_indexed_whole(old):
    report = old.index()
    assert report.notes == len(list(FORMAT_1.rglob("*.md")))
    assert report.skipped == ()
    assert report.warnings == ()


def test_format_1_knows_a_retried_request(old):
    assert old.hot.set("dns", "x", request_id="r1").changed == ()


def test_format_1_knows_a_captured_turn(old, tmp_path):
    assert old.capture([put(tmp_path, {"t.jsonl": (FORMAT_1 / "turn.jsonl").read_bytes()}) / "t.jsonl"]).captured == 0


def test_format_1_facts_can_be_replaced(old):
    old.person("+34 600").facts.set("Lives in León.", "city")
    assert len(old.person("+34 600").facts.list(history=True).facts) == 5
