"""What `distill` proposes, where it waits, and the cap on a coding client's calls."""

import json
import os

import pytest

import vaultmem
from tests.chatting import chat
from tests.hooking import RULE, lesson
from tests.past_work import work
from tests.support import put

__all__ = ["chat"]

CORRECTION = [("push it", "Force-pushed."), ("no, never force-push here", "Restored the branch.")]
REPLY = {
    "lessons": [
        {
            "rule": RULE,
            "why": "W.",
            "how": "H.",
            "commands": ["git push*--force*"],
            "applies_when": "push my branch",
            "evidence": [2],
        }
    ],
    "decisions": [{"title": "Rebase before pushing", "text": "We rebase, for a straight history.", "evidence": [1]}],
    "standards": [{"title": "Branch names", "text": "They start with the ticket.", "evidence": [1]}],
    "applies_when": [{"known": 1, "applies_when": ["a timestamp column"]}, {"known": 9, "applies_when": ["x"]}],
}


def test_all_proposals_wait_in_one_list_and_none_is_served_until_it_is_accepted(chat, agent, vault):
    put(
        vault.path,
        {"lessons/utc.md": lesson("Store times in UTC."), "lessons/b.md": lesson("Knead.", project="bakery")},
    )
    work(vault, "old", CORRECTION)
    chat.replies.append(REPLY)
    vault.distill()
    assert chat.materials[0]["known"] == [{"n": 1, "text": "lesson: Store times in UTC.", "lacks_applies_when": True}]
    shop = vault.view(project="shop")
    waiting = {each.kind: each.name for each in shop.lessons.list(proposed=True).lessons}
    assert waiting.keys() == {"lesson", "decision", "standard", "applies_when"}
    assert "4 proposals" in shop.context().text
    served = shop.context().text + shop.recall("do we rebase for a straight history?").text
    assert not any(words in served for words in ("straight history", "with the ticket", RULE))
    assert agent.runs("git push --force") == ""
    for name in waiting.values():
        shop.lessons.accept(name)
    assert shop.lessons.list(proposed=True).lessons == ()
    assert all(words in shop.context().text for words in ("straight history", "with the ticket"))
    assert RULE in agent.runs("git push --force")
    assert vault.read("utc").properties["applies_when"] == ["a timestamp column"]


def test_what_was_turned_down_is_not_proposed_again(chat, vault):
    put(vault.path, {"lessons/utc.md": lesson("Store times in UTC.")})
    chat.replies.append(REPLY)
    work(vault, "first", CORRECTION)
    vault.distill()
    for proposal in vault.lessons.list(proposed=True).lessons:
        vault.lessons.retire(proposal.name)
    work(vault, "second", CORRECTION)
    assert vault.distill().receipts == ()
    assert len(chat.materials[1]["known"]) == 4
    assert [each.name for each in vault.lessons.list().lessons] == ["utc"]


@pytest.fixture
def codex(tmp_path, monkeypatch):
    """A stand-in on the PATH. It keeps its prompts, and prints the file `reply`."""
    folder = put(tmp_path / "bin", {"reply": json.dumps(REPLY), "prompts": ""})
    put(folder, {"codex": f"#!/bin/sh\ncat >> {folder}/prompts; cat {folder}/reply\n"})
    (folder / "codex").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setenv("VAULTMEM_LEARN_DAILY_CALLS", "2")
    return folder


def test_a_client_reads_one_session_once_and_no_backlog_and_stops_at_its_cap(codex, vault):
    work(vault, "backlog", [("move the zeppelin to its new hangar", "Moved.", "a.py")], by="ops")
    work(vault, "small", [("yes", "Fine.")], by="ops")
    for session in "abc":
        work(vault, session, CORRECTION, by="ops")
    assert vault.learn("codex", "a").receipts
    assert vault.learn("codex", "a").receipts == vault.learn("codex", "small").receipts == ()
    assert vault.status().learn_calls == 1
    vault.learn("codex", "b")
    with pytest.raises(vaultmem.ModelUnavailable, match="today's 2 calls"):
        vault.learn("codex", "c")
    assert (codex / "prompts").read_text().count("[A task from vaultmem]") == vault.status().learn_calls == 2
    assert "zeppelin" not in (codex / "prompts").read_text()
    assert "not working" not in vault.context().text


def test_a_clients_notice_is_counted_and_told_and_not_stored(codex, vault):
    put(codex, {"reply": "You have hit your usage limit."})
    work(vault, "a", CORRECTION, by="ops")
    with pytest.raises(vaultmem.ModelUnavailable):
        vault.learn("codex", "a")
    assert vault.status().learn_calls == 1
    assert "usage limit" in vault.context().text
    assert vault.lessons.list(proposed=True).lessons == ()
