"""A request parses the hand-offs that have changed, not all."""

import time

import pytest

from vaultmem.entries.handoff import HandoffNote


@pytest.fixture
def parsed(plain_bikes, vault, monkeypatch):
    """The hand-offs that are parsed from now on, in a vault that has some."""
    for number in range(12):
        plain_bikes.ask(f"Do you sell marimba {number}?")
    time.sleep(0.05)  # A fresher file might change again unseen, so it is not remembered.
    vault.context()
    paths, parse = [], HandoffNote.__init__
    monkeypatch.setattr(
        HandoffNote, "__init__", lambda self, note, layout: (paths.append(note.path), parse(self, note, layout))[1]
    )
    return paths


@pytest.mark.slow
def test_context_parses_none(vault, parsed):
    assert "wait for a person: 12" in vault.context().text
    assert parsed == []


@pytest.mark.slow
def test_a_repeated_question_parses_only_its_own(plain_bikes, vault, parsed):
    vault.search("marimba")
    parsed.clear()
    path = plain_bikes.ask("Do you sell marimba 3?").handoff
    assert set(parsed) == {path}


@pytest.mark.slow
def test_an_edit_by_hand_is_noticed(vault, parsed):
    with next((vault.path / "handoffs/bikes").glob("*.md")).open("a") as note:
        note.write("No.\n")
    assert "wait for a person: 11" in vault.context().text
