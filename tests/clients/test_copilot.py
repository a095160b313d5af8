"""Copilot CLI's events and transcripts, in records like those that the real client wrote."""

import json
import sys
import time
import uuid

import pytest

from tests.support import as_connected, run
from tests.transcripts import append, stored_turns
from vaultmem.agents.tool_filter import ToolFilter, passes
from vaultmem.base.failures import HookRecord
from vaultmem.clients.copilot import hooks
from vaultmem.clients.events import INTERRUPT, REFUSAL, REWIND, UNREAD_TURNS

TIME = "2026-03-17T09:30:00.000Z"
PAYLOAD = {"sessionId": "s1", "timestamp": 1773739800000, "cwd": "/src/shop"}


def record(kind, agent=None, **data):
    return json.dumps({"type": kind, "data": data, "id": str(uuid.uuid4()), "timestamp": TIME, "agentId": agent}) + "\n"


def asks(text, **data):
    return record("user.message", content=text, transformedContent=f"{text}\nInjected.", **data)


def says(text, **data):
    return record("assistant.message", content=text, **data)


EDIT = record("tool.execution_start", toolCallId="c1", toolName="edit", arguments={"path": "/src/shop/a.py"})
DENIAL = record("permission.completed", toolCallId="c1", result={"kind": hooks._DENIED, "feedback": "Use make."})
COMPACTION = record("session.compaction_complete", success=True)


@pytest.fixture
def log(root, machine):
    as_connected(root, "/src/shop")
    header = record("session.start", sessionId="s1", context={"cwd": "/src/shop", "branch": "main"})
    return append(machine / ".copilot/session-state/s1/events.jsonl", header)


def captured(vault):
    assert vault.capture(all=True).skipped == ()
    return stored_turns(vault)


def test_a_turn_keeps_what_the_user_decided_and_nothing_of_a_subagent(vault, log):
    answer = record("human_response.recorded", response={"message": "Which?", "content": {"colour": "red"}})
    subagent = asks("Count.", agent="a1") + says("Nine.", agent="a1")
    append(log, asks("Why?"), EDIT, DENIAL, answer, asks("Be quick.", delivery="steering"), says("Because."), subagent)
    (turn,) = captured(vault)
    for part in ("Why?", "(refused edit) Use make.", "(answer) Which? → red", "Be quick.", "Because."):
        assert part in turn.text
    assert not any(part in turn.text for part in ("Injected.", "Count.", "Nine."))


def test_a_turn_that_a_rewind_has_deleted_is_marked(vault, log):
    kept = append(log, asks("Why?"), says("Because.")).read_text()
    append(log, asks("Drop it."), says("Dropped."))
    captured(vault)
    log.write_text(kept + asks("Keep it.") + says("Kept."))
    assert ["Drop it." in turn.text for turn in captured(vault) if "rewound" in turn.fields] == [True]


def test_a_later_capture_knows_the_folder_that_the_session_has_moved_to(vault, log):
    append(log, asks("Why?"), says("Because."), record("session.context_changed", cwd="/src/other"), asks("A?"))
    captured(vault)
    append(log, says("A."), asks("B?"), says("B."))
    vault.capture(all=True)
    assert len(stored_turns(vault)) == 1


def test_a_new_format_is_noticed(vault, log):
    append(log, asks([{"text": "Why?"}]))
    assert [each.reason for each in vault.capture(all=True).skipped] == [UNREAD_TURNS]


@pytest.mark.parametrize(
    ("records", "correction"),
    [
        (EDIT + DENIAL + says("Fine."), REFUSAL),
        (record("abort", reason="user_initiated"), INTERRUPT),
        (record("session.info", infoType="rewind"), REWIND),
        (record("permission.completed", result={"kind": "denied-by-rules"}), ""),
        (DENIAL + asks("Go on."), ""),
    ],
    ids=["refusal", "interrupt", "rewind", "a rule", "an earlier turn"],
)
def test_a_correction_is_seen_at_the_next_prompt(log, records, correction):
    append(log, asks("Why?"), records)
    assert hooks.read(PAYLOAD | {"prompt": "No."}).earlier().correction == correction


def test_the_context_is_given_again_once_after_a_compaction_and_on_a_resume(log):
    append(log, asks("Why?"), COMPACTION)
    assert hooks.read(PAYLOAD | {"prompt": "And?"}).follows_compaction
    append(log, asks("And?"))
    assert not hooks.read(PAYLOAD | {"prompt": "So?"}).follows_compaction
    assert hooks.read(PAYLOAD | {"source": "resume"}).follows_compaction


def test_the_first_prompt_waits_for_the_sessions_start(log, monkeypatch):
    def sleep(seconds):
        raise RuntimeError("waiting")

    monkeypatch.setattr(hooks.time, "sleep", sleep)
    hooks.read(PAYLOAD | {"prompt": "Why?"})
    hooks.read(PAYLOAD | {"source": "new"})
    with pytest.raises(RuntimeError, match="waiting"):
        hooks.read(PAYLOAD | {"prompt": "Why?"})


@pytest.mark.parametrize(
    ("given", "code", "is_passed"),
    [({"command": "ls"}, 0, True), ({"command": "ls"}, 10, False), ({"path": "a.sql"}, 0, False), ("a.sql", 0, False)],
)
def test_the_first_look_understands_a_call(given, code, is_passed):
    result = {"textResultForLlm": f"Oh.\n<shellId: 0 completed with exit code {code}>"}
    first_look = ToolFilter(PAYLOAD | {"toolArgs": given, "toolResult": result})
    first_look.save({"after-tool": [[".sql"]]}, b"{}", time.time(), [])
    assert first_look.passes("after-tool") == is_passed


def test_the_first_look_ends_claude_codes_hook_under_copilot(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["vaultmem", "hook", "before-tool"])
    assert passes("before-tool", json.dumps({"session_id": "s1", "timestamp": TIME}).encode())
    assert not passes("before-tool", json.dumps({"session_id": "s1"}).encode())


@pytest.mark.slow
@pytest.mark.parametrize(("client", "event"), [("claude-code", "prompt"), ("claude-code", "stop"), ("copilot", "stop")])
def test_no_hook_does_anything_under_vs_code(root, tmp_path, client, event):
    as_connected(root, tmp_path)
    transcript = append(tmp_path / "GitHub.copilot-chat/transcripts/s1.jsonl", asks("Why?"), says("Because."))
    payload = {"timestamp": TIME, "session_id": "s1", "cwd": str(tmp_path), "transcript_path": str(transcript)}
    assert run("hook", event, f"--client={client}", "--no-sync", stdin=json.dumps(payload)).stdout == ""
    assert HookRecord(root).failures() == {}
