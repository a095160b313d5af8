"""After a correction, the next prompt asks for the lesson."""

import json

import pytest

from tests.support import put
from tests.transcripts import append, record, says, turn
from vaultmem.clients.claude_code.hooks import REFUSED
from vaultmem.clients.gemini.hooks import DENIED

ASKS = "save it with `lesson_add`"
REDIS = {"wiki/decisions/Drop Redis.md": "We drop Redis, and keep sessions in PostgreSQL."}


def failed_call(result):
    call = record("assistant", [{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "make"}}])
    return call + record("user", [{"type": "tool_result", "tool_use_id": "t", "is_error": True, "content": result}])


def lines(*records):
    return "".join(json.dumps(each) + "\n" for each in records)


def chained(*prompts):
    """Turns, each as its id and the id of its parent."""
    return "".join(
        record("user", f"do {id}", uuid=id, parentUuid=parent) + says("Done.", uuid=f"{id}-reply", parentUuid=id)
        for id, parent in prompts
    )


INTERRUPTED = record("user", "[Request interrupted by user]")
CODEX_PROMPT = {"type": "event_msg", "payload": {"type": "user_message", "message": "deploy"}}
GEMINI_PROMPT = {"type": "user", "id": "1", "content": "deploy"}


@pytest.mark.parametrize(
    ("client", "transcript", "line"),
    [
        ("claude-code", record("user", "deploy") + failed_call(REFUSED) + INTERRUPTED, "The user refused a call."),
        (
            "claude-code",
            record("user", "deploy") + INTERRUPTED + record("user", "use staging"),
            "The user interrupted you.",
        ),
        ("claude-code", chained(("a", None), ("b", "a-reply"), ("c", "a-reply")), "The user rewound"),
        ("claude-code", chained(("a", None), ("b", None)), "The user rewound"),
        ("claude-code", turn("cache it", "Done.") + turn("undo that", "It is as before."), "Work was reverted."),
        ("codex", lines(CODEX_PROMPT, {"type": "event_msg", "payload": {"type": "turn_aborted"}}), "interrupted"),
        ("codex", lines(CODEX_PROMPT, {"type": "event_msg", "payload": {"status": "declined"}}), "refused"),
        ("codex", lines(CODEX_PROMPT, {"type": "event_msg", "payload": {"type": "thread_rolled_back"}}), "rewound"),
        (
            "gemini",
            lines(GEMINI_PROMPT, {"type": "gemini", "toolCalls": [{"status": "cancelled", "result": DENIED}]}),
            "refused",
        ),
        ("gemini", lines(GEMINI_PROMPT, {"type": "info", "content": "Request cancelled."}), "interrupted"),
        ("gemini", lines(GEMINI_PROMPT, {"$rewindTo": "1"}), "rewound"),
    ],
    ids=lambda value: value[:20],
)
def test_a_correction_in_the_transcript_brings_one_line_once(agent, client, transcript, line):
    agent = agent.other(client=client)
    append(agent.transcript, transcript)
    last = agent.fire("prompt", prompt="use staging").splitlines()[-1]
    assert line in last
    assert ASKS in last
    assert ASKS not in agent.fire("prompt", prompt="use staging")


@pytest.mark.parametrize(
    "fields",
    [
        {"earlier": [{"user": "deploy"}, {"error": "The user rejected permission to use this tool."}]},
        {"earlier": [{"user": "deploy"}, {"assistant": "", "error": "MessageAbortedError"}]},
        {"was_rewound": True},
    ],
)
def test_opencode_s_plugin_tells_of_them(agent, fields):
    assert ASKS in agent.other(client="opencode").fire("prompt", prompt="use staging", **fields)


@pytest.mark.parametrize(
    "transcript",
    [
        turn("no, don't do that", "Fine."),
        record("user", "deploy") + failed_call(f"Exit code 1\ngrep: {REFUSED}") + says("It failed."),
        record("user", "deploy") + INTERRUPTED + turn("go on", "Done."),
        chained(("a", None), ("b", "a-reply"), ("c", "b-reply")),
    ],
    ids=range(4),
)
def test_nothing_else_does(agent, transcript):
    append(agent.transcript, transcript)
    assert ASKS not in agent.fire("prompt", prompt="use staging")


def test_it_asks_twice_in_a_session_at_most(agent):
    asked = []
    for number in range(4):
        append(agent.transcript, record("user", f"deploy {number}"), INTERRUPTED)
        asked.append(ASKS in agent.fire("prompt", prompt="not like that"))
        agent.fire("session-start", source="compact" if number == 1 else "resume")
    assert asked == [True, True, False, False]


def test_to_reverse_a_quoted_decision_asks_for_supersedes(agent, root):
    put(root, REDIS)
    asked = agent.fire("prompt", prompt="Why did we drop Redis?")
    assert "keep sessions in PostgreSQL" in asked
    assert "supersedes" not in asked + agent.fire("prompt", prompt="switch the footer to blue")
    line = "If wiki/decisions/Drop Redis.md no longer holds, record the new decision with `note_new` and `supersedes`."
    assert agent.fire("prompt", prompt="we go back to Redis after all").endswith(line)
    assert "supersedes" not in agent.fire("prompt", prompt="use Redis instead, I said")
