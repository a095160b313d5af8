"""The transcripts of Codex, Gemini CLI and OpenCode, in records like those that the real clients wrote."""

import json
import sqlite3
import uuid
from contextlib import closing

import pytest

import vaultmem
from tests.support import as_connected, put, run
from tests.transcripts import append, stored_turns
from vaultmem.clients.events import UNREAD_TURNS
from vaultmem.clients.registry import CLIENTS

TIME = "2026-03-17T09:30:00.000Z"
WHY = "**Asked:** Why?\n**Concluded:** Because."


def line(**fields):
    return json.dumps(fields) + "\n"


@pytest.fixture(autouse=True)
def connected(root):
    as_connected(root, "/src/shop")


def captured(vault):
    assert vault.capture(all=True).skipped == ()
    return [entry.text for entry in stored_turns(vault)]


# Codex


def event(kind, **fields):
    return line(timestamp=TIME, type="event_msg", payload={"type": kind, **fields})


def item(kind, text="", **fields):
    return event("item_completed", item={"type": kind, "content": [{"type": "text", "text": text}], **fields})


def response_item(role, text, kind):
    metadata = {"internal_chat_message_metadata_passthrough": {"content_item_kinds": [kind]}}
    return line(timestamp=TIME, type="response_item", payload={"role": role, "content": [{"text": text}], **metadata})


def task(*records, reply=None):
    start = event("task_started", turn_id=str(uuid.uuid4()))
    return start + "".join(records) + event("task_complete", last_agent_message=reply)


def why_task():
    return task(item("UserMessage", "Why?"), item("AgentMessage", "Because."), reply="Because.")


@pytest.fixture
def rollout(machine):
    def write(*records, session="s1", source="cli"):
        header = line(
            timestamp=TIME,
            type="session_meta",
            payload={"id": session, "cwd": "/src/shop", "source": source, "git": {"branch": "main"}},
        )
        return append(
            machine / f".codex/sessions/2026/03/17/rollout-2026-03-17T09-30-00-{session}.jsonl", header, *records
        )

    return write


def test_codex_gives_the_turn_and_its_files_but_nothing_injected(vault, rollout):
    rollout(
        task(
            response_item("developer", "Pin image tags.", "hooks.additional_context"),
            item("UserMessage", "Why?"),
            item("AgentMessage", "Let me look.", phase="commentary"),
            item("CommandExecution", parsed_cmd=[{"type": "read", "path": "a.py"}], aggregated_output="import os"),
            item("FileChange", changes={"/src/shop/b.py": {"type": "add"}}),
            item("AgentMessage", "Because.", phase="final_answer"),
        )
    )
    assert captured(vault) == [f"{WHY}\n**Files:** b.py, a.py"]


@pytest.mark.parametrize("wrap", [task, lambda *records: "".join(records)], ids=["in a task", "with no task"])
def test_codexs_earlier_format_is_read(vault, rollout, wrap):
    rollout(wrap(event("user_message", message="Why?"), event("agent_message", message="Because.")))
    assert captured(vault) == [WHY]


def test_a_codex_turn_that_goes_on_is_brought_up_to_date(vault, rollout):
    file = rollout(event("task_started"), item("UserMessage", "Deploy."), item("AgentMessage", "To production?"))
    vault.capture([file])
    append(file, item("UserMessage", "No, staging."), item("AgentMessage", "Done."), event("task_complete"))
    assert captured(vault) == ["**Asked:** Deploy.\nNo, staging.\n**Concluded:** To production?\nDone."]


def test_the_reply_to_a_private_message_is_left_out(vault, rollout):
    private = item("UserMessage", "<private>I am ill.</private>"), item("AgentMessage", "Get well.")
    rollout(task(item("UserMessage", "Why?"), item("AgentMessage", "Because."), *private), task(*private))
    assert captured(vault) == [WHY]


def test_a_fork_of_a_codex_session_adds_no_turn(vault, rollout):
    shared = why_task()
    rollout(shared)
    rollout(shared, session="s2")
    assert captured(vault) == [WHY]


def test_a_codex_subagent_is_not_captured(vault, rollout):
    rollout(why_task(), source={"subagent": {}})
    assert captured(vault) == []


@pytest.mark.parametrize(
    "changed",
    [
        task(item("UserMessage", "And?"), item("Speech", "So."), reply="So."),
        task(response_item("user", "And?", "user.text"), item("Speech", "And?"), item("AgentMessage", "So.")),
    ],
    ids=["reply", "prompt"],
)
def test_a_new_format_of_codex_is_reported(vault, rollout, changed):
    report = vault.capture([rollout(why_task(), changed)])
    assert [skipped.reason for skipped in report.skipped] == [UNREAD_TURNS]


def earlier(client, transcript="", **fields):
    payload = {"transcript_path": str(transcript), "prompt": "and then?", "cwd": "/src/shop"}
    return CLIENTS[client].events.read(payload | fields).earlier()


def test_a_prompt_in_codex_comes_with_the_conversation_before_it(rollout):
    file = rollout(task(item("FileChange", changes={"/src/shop/b.py": {}})), why_task())
    assert earlier("codex", file) == (["Why?"], ["Because."], ["b.py"], "main")


# Gemini CLI

INJECTED = "<hook_context>Pin image tags. &lt;vault-memory&gt;Kept for 35 days.&lt;/vault-memory&gt;</hook_context>"


def message(kind, content, id=None, **fields):
    return line(id=id or str(uuid.uuid4()), timestamp=TIME, type=kind, content=content, **fields)


def typed(*texts):
    return message("user", [{"text": text} for text in texts])


@pytest.fixture
def chat(machine):
    def write(*records):
        folder = put(machine / ".gemini/tmp/shop", {".project_root": "/src/shop"})
        header = line(sessionId="7b67c419-707d", projectHash="3a5d", kind="main")
        return append(folder / "chats/session-2026-03-17T09-30-7b67c419.jsonl", header, *records)

    return write


def test_gemini_gives_only_what_was_typed(vault, chat):
    attached = "\n--- Content from referenced files ---", "\nContent from @a.txt:\n", "import os"
    machine_made = typed("<session_context>\nToday is…</session_context>"), typed(INJECTED)
    chat(*machine_made, typed(f"{INJECTED}\n\nWhy?", *attached, INJECTED), message("gemini", "Because."))
    assert captured(vault) == [WHY]


def test_an_escaped_copy_of_what_was_injected_is_not_captured(vault, chat):
    chat(typed("Why?"), message("gemini", "Because. &lt;vault-memory&gt;Kept for 35 days.&lt;/vault-memory&gt;"))
    assert captured(vault) == [WHY]


def test_a_gemini_message_that_is_written_again_counts_once(vault, chat):
    call = {"name": "write_file", "args": {"file_path": "b.py"}}
    versions = [message("gemini", "Let me see.", id="m", toolCalls=calls) for calls in ([], [call], [call])]
    result = message("user", [{"functionResponse": {"response": {"output": "Written."}}}])
    chat(typed("Why?"), *versions, result, message("gemini", "Because."))
    vault.capture(all=True)
    (entry,) = stored_turns(vault)
    assert vault.sessions.show(entry.id).text == "User: Why?\n\nAssistant: Let me see.\n\n[write_file b.py]\n\nBecause."


def test_a_compression_in_gemini_adds_no_turn(vault, chat):
    copies = typed("A summary."), message("gemini", [{"text": "Got it."}]), line(**{"$patch": {"removeIds": ["a"]}})
    chat(typed("Why?"), *copies, message("gemini", "Because."))
    assert captured(vault) == [WHY]


@pytest.mark.slow
def test_gemini_gets_the_context_once_more_after_a_compression(root, chat):
    put(root, {"lessons/pin.md": "Pin image tags."})
    transcript = chat(line(**{"$patch": {"removeIds": ["a"]}}))

    def prompt():
        payload = json.dumps({"session_id": "s1", "transcript_path": str(transcript), "prompt": "hi"})
        reply = json.loads(run("hook", "prompt", "--client=gemini", "--no-sync", stdin=payload).stdout)
        text = reply["hookSpecificOutput"]["additionalContext"]
        append(transcript, typed("hi", f"<hook_context>{text}</hook_context>"))
        return text

    assert "Pin image tags." in prompt()
    assert "Pin image tags." not in prompt()


def test_a_resumed_gemini_session_counts_as_having_lost_its_context():
    event = CLIENTS["gemini"].events.read({"source": "resume"})
    assert event.follows_compaction
    assert not event.is_resumed


def test_a_prompt_in_gemini_comes_with_the_conversation_before_it(chat):
    looking = message("gemini", "Let me see.", toolCalls=[{"name": "read_file", "args": {"file_path": "b.py"}}])
    file = chat(typed("Why?", INJECTED), looking, message("gemini", "Because."), typed("and then?"))
    assert earlier("gemini", file) == (["Why?"], ["Because."], ["b.py"], "")


def test_geminis_earlier_format_is_read(vault, machine):
    messages = [json.loads(message("user", "Why?")), json.loads(message("gemini", "Because."))]
    session = json.dumps({"sessionId": "s1", "messages": messages}, indent=2)
    put(machine / ".gemini/tmp/shop", {".project_root": "/src/shop", "chats/session-s1.json": session})
    assert captured(vault) == [WHY]


def test_a_new_format_of_gemini_is_reported(vault, chat):
    report = vault.capture([chat(typed("Why?"), message("model", "Because."))])
    assert [skipped.reason for skipped in report.skipped] == [UNREAD_TURNS]


def test_gemini_searches_for_the_prompt_without_the_context_before_it():
    assert CLIENTS["gemini"].events.read({"prompt": f"{INJECTED}\n\nWhy <b>?"}).prompt == "Why <b>?"


# OpenCode

TABLES = """
CREATE TABLE IF NOT EXISTS session (id, parent_id, directory, time_created, time_updated);
CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, data);
CREATE TABLE IF NOT EXISTS part (id, message_id, data);
"""
ASKS = {"role": "user"}, {"type": "text", "text": "Why?"}, {"type": "text", "text": "Recalled.", "synthetic": True}
ANSWERS = {"role": "assistant", "finish": "stop"}, {"type": "text", "text": "Because."}


@pytest.fixture
def session(machine):
    def write(*messages, id="ses_1", parent=None):
        """Each message is its own data, and then its parts."""
        file = put(machine / ".local/share/opencode", {}) / "opencode.db"
        with closing(sqlite3.connect(file)) as database, database:
            database.executescript(TABLES)
            database.execute("INSERT INTO session VALUES (?, ?, '/src/shop', 1, 1)", (id, parent))
            for time, (data, *parts) in enumerate(messages, 1_773_739_800_000):
                data = json.dumps(data | {"time": {"created": time}})
                database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", (f"{id}{time}", id, time, data))
                rows = [(number, f"{id}{time}", json.dumps(part)) for number, part in enumerate(parts)]
                database.executemany("INSERT INTO part VALUES (?, ?, ?)", rows)
        return file / id

    return write


def test_opencodes_database_may_be_named_after_its_channel(vault, session):
    file = session(ASKS, ANSWERS).parent
    file.rename(file.with_name("opencode-stable.db"))
    assert captured(vault) == [WHY]
    assert "opencode-stable.db" in CLIENTS["opencode"].events.read({"session_id": "ses_1"}).transcript


def test_opencode_gives_the_turn_and_its_files_but_nothing_injected(vault, session):
    call = {"type": "tool", "tool": "edit", "state": {"input": {"filePath": "/src/shop/b.py"}, "output": "Edited."}}
    session(ASKS, ({"role": "assistant", "finish": "tool-calls"}, {"type": "reasoning", "text": "Hm."}, call), ANSWERS)
    assert captured(vault) == [f"{WHY}\n**Files:** b.py"]


def test_a_prompt_in_opencode_comes_with_the_conversation_before_it():
    parts = [{"user": "Why?"}, {"assistant": ""}, {"file": "/src/shop/b.py"}, {}, {"assistant": "Because."}]
    assert earlier("opencode", earlier=parts) == (["Why?"], ["Because."], ["b.py"], "")


def test_a_compaction_in_opencode_adds_nothing(vault, session):
    summary = {"role": "assistant", "finish": "stop", "summary": True}, {"type": "text", "text": "A summary."}
    session(ASKS, ANSWERS, ({"role": "user"}, {"type": "compaction"}), summary)
    assert captured(vault) == [WHY]


def test_half_an_emoji_in_opencode_does_not_lose_the_turn(vault, session):
    session(ASKS, ({"role": "assistant", "finish": "stop"}, {"type": "text", "text": "Because. \ud83d"}))
    assert captured(vault)[0].startswith(WHY)


def test_a_fork_of_an_opencode_session_adds_no_turn(vault, session):
    session(ASKS, ANSWERS)
    session(ASKS, ANSWERS, id="ses_2")
    assert captured(vault) == [WHY]


def test_an_opencode_subagent_is_not_captured(vault, session):
    session(ASKS, ANSWERS, parent="ses_0")
    assert captured(vault) == []


def test_a_new_format_of_opencode_is_reported(vault, session):
    path = session(ASKS, ANSWERS)
    with closing(sqlite3.connect(path.parent)) as database:
        database.execute("DROP TABLE part")
    (skipped,) = vault.capture([path]).skipped
    assert "upgrade vaultmem" in skipped.reason


def test_an_excluded_project_is_captured_from_no_client(vault, rollout, chat, session, monkeypatch):
    rollout(why_task())
    chat(typed("Why?"), message("gemini", "Because."))
    session(ASKS, ANSWERS)
    monkeypatch.setenv("VAULTMEM_CAPTURE_EXCLUDE", "shop")
    with vaultmem.open_vault(vault.path) as excluding:
        assert len(excluding.capture(all=True).skipped) == 3
    assert stored_turns(vault) == []
