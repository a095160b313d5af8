"""What a prompt's hook knows of its conversation."""

import pytest

from tests.transcripts import append, calls, queued, record, says, turn
from vaultmem.clients.registry import CLIENTS


@pytest.fixture
def earlier(tmp_path):
    def read(*records):
        transcript = append(tmp_path / "s1.jsonl", *records)
        payload = {"transcript_path": str(transcript), "prompt": "Go on.", "cwd": "/src/shop"}
        return CLIENTS["claude-code"].events.read(payload).earlier()

    return read


def test_it_has_what_was_typed_and_how_each_turn_ended(earlier):
    work = says("Let me see."), calls("Read", "import os", file_path="/src/shop/a.py"), queued("And b.")
    aside = turn("Count them.", "Three.", isSidechain=True), record("user", "Be brief.", isMeta=True)
    found = earlier(turn("Hello.", "Hi."), record("user", "Read a."), *work, *aside, says("Read.", gitBranch="fix"))
    assert found == (["Hello.", "Read a.", "And b."], ["Hi.", "Let me see.", "Read."], ["a.py"], "fix", "")


def test_a_prompt_that_is_in_the_transcript_already_is_not_its_own_past(earlier):
    assert earlier(turn("Go on.", "Done."), record("user", "Go on.")).prompts == ["Go on."]


def test_private_text_and_the_reply_to_it_are_left_out(earlier):
    found = earlier(
        turn("Why?<system-reminder>x</system-reminder>", "So."), turn("I am <private>ill</private>", "Ill?")
    )
    assert (found.prompts, found.replies) == (["Why?", "I am"], ["So."])


def test_it_is_bounded(earlier):
    files = "".join(calls("Edit", "ok", file_path=f"/src/shop/{n}.py") for n in range(50))
    found = earlier(*(turn(f"{n} " * 900, f"{n} " * 900) for n in range(20)), files)
    assert [(text.split()[0], len(text)) for text in found.prompts] == [(str(n), 1000) for n in range(8, 20)]
    assert [(text.split()[0], len(text)) for text in found.replies] == [(str(n), 1500) for n in range(14, 20)]
    assert found.files == [f"{n}.py" for n in range(10, 50)]
