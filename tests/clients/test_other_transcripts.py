"""The transcripts of Codex, Gemini CLI and OpenCode, in records like those that the real clients wrote."""

import json
import sqlite3
import uuid
from contextlib import closing

import pytest

import vaultmem
from tests.support import as_connected, put, run
from tests.transcripts import append, stored_turns, traits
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


def rewound(vault):
    captured(vault)
    return ["rewound" in entry.fields for entry in stored_turns(vault)]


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
    assert earlier("codex", file) == (["Why?"], ["Because."], ["b.py"], "main", "")


def test_codex_keeps_answers_and_the_plan(vault, rollout):
    questions = json.dumps({"questions": [{"id": "db", "question": "Which db?"}]})
    answers = json.dumps({"answers": {"db": {"answers": ["SQLite", "user_note: small"]}}})
    asks = line(type="response_item", payload={"name": "request_user_input", "call_id": "c", "arguments": questions})
    answered = line(type="response_item", payload={"type": "function_call_output", "call_id": "c", "output": answers})
    plan = event("item_completed", item={"type": "Plan", "text": "1. Add it\n"})
    rollout(task(item("UserMessage", "Plan."), asks, answered, plan))
    assert captured(vault) == ["**Asked:** Plan.\n(answer) Which db? → SQLite, small\n**Concluded:** (plan) 1. Add it"]
    assert traits(stored_turns(vault)[0]) == {"branch": "main"}


def test_codex_keeps_a_refusal(vault, rollout):
    commands = item("CommandExecution", status="completed"), item("CommandExecution", status="declined")
    rollout(event("task_started"), item("UserMessage", "Go."), *commands, event("turn_aborted"))
    assert "\n(refused shell)\n" in captured(vault)[0]
    assert traits(stored_turns(vault)[0]) == {"branch": "main", "commands": 1, "interrupted": True, "refused": True}


def test_a_rollback_in_codex_marks_earlier_turns(vault, rollout):
    file = rollout(why_task(), why_task(), why_task())
    captured(vault)
    append(file, event("thread_rolled_back", num_turns=2), why_task())
    assert rewound(vault) == [False, True, True, False]


def test_a_rewind_in_codex_goes_on_in_a_further_file(vault, rollout):
    def numbered(ordinal):
        return why_task().replace("{", f'{{"ordinal": {ordinal}, ', 1)

    first = rollout(numbered(1), numbered(9))
    about = {"id": "s1", "cwd": "/src/shop", "history_base": {"thread_id": "s1", "end_ordinal_exclusive": 9}}
    header = line(timestamp="2026-03-17T09:40:00.000Z", type="session_meta", payload=about)
    assert vault.capture([append(first.with_name("rollout-2026-03-17T09-40-00-s1_r2.jsonl"), header)]).captured == 2
    assert rewound(vault) == [False, True]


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
    assert earlier("gemini", file) == (["Why?"], ["Because."], ["b.py"], "", "")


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


def called(tool, response, status="success", **given):
    """A reply as it is written before its call, and again after it."""
    id = str(uuid.uuid4())
    call = {"id": id, "name": tool, "args": given, "status": "scheduled"}
    done = call | {"status": status, "result": [{"functionResponse": {"response": response}}]}
    return "".join(message("gemini", "", id=id, toolCalls=[version]) for version in (call, done, done))


def test_gemini_keeps_answers_and_refusals(vault, chat):
    asks = called("ask_user", {"output": '{"answers":{"0":"SQLite"}}'}, questions=[{"question": "Which db?"}])
    plan = called("exit_plan_mode", {"output": "Plan rejected. User feedback: no\n\nThe plan is stored at: /p.md"})
    denial = called("run_shell_command", {"error": "[Operation Cancelled] Reason: User denied execution."}, "cancelled")
    chat(typed("Go."), asks, plan, denial)
    asked = "Go.\n(answer) Which db? → SQLite\n(refused exit_plan_mode) no\n(refused run_shell_command)"
    assert captured(vault)[0].startswith(f"**Asked:** {asked}\n**Concluded:**")
    assert traits(stored_turns(vault)[0]) == {"interrupted": True, "refused": True}


def test_geminis_plan_may_have_been_written_in_an_earlier_turn(vault, chat):
    file = chat(
        typed("Plan."), called("write_file", {}, file_path="/p/a.md", content="Cache."), message("gemini", "So?")
    )
    append(file, typed("No."), called("replace", {}, file_path="/p/a.md", old_string="Cache", new_string="Index"))
    captured(vault)
    append(file, called("exit_plan_mode", {"output": "Plan approved."}, plan_filename="a.md"), message("gemini", "Ok."))
    assert "**Concluded:** (approved plan) Index.\nOk." in captured(vault)[1]


def test_leaving_geminis_plan_mode_is_no_turn(vault, chat):
    left = typed("User has manually exited Plan Mode. Switching to Default mode (edits will require confirmation).")
    chat(left, typed("Why?"), message("gemini", "Because."))
    assert captured(vault) == [WHY]


@pytest.mark.parametrize(("target", "marks"), [("2", [False, True, True]), ("2r", [False, False, True])])
def test_a_rewind_in_gemini_marks_earlier_turns(vault, chat, target, marks):
    file = chat(*(message("user", "Why?", id=id) + message("gemini", "Because.", id=f"{id}r") for id in "123"))
    captured(vault)
    append(file, line(**{"$rewindTo": target}))
    assert rewound(vault) == marks


# OpenCode

TABLES = """
CREATE TABLE IF NOT EXISTS session (id, parent_id, directory, time_created, time_updated, revert, permission);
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
            database.execute("INSERT INTO session VALUES (?, ?, '/src/shop', 1, 1, NULL, NULL)", (id, parent))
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
    assert earlier("opencode", earlier=parts) == (["Why?"], ["Because."], ["b.py"], "", "")


def used(tool, status="completed", **state):
    part = {"type": "tool", "tool": tool, "state": {"status": status, **state}}
    return {"role": "assistant", "finish": "tool-calls"}, part


def test_opencode_keeps_answers_refusals_and_the_plan(vault, session):
    refusal = "The user rejected permission to use this specific tool call with the following feedback: use make"
    session(
        ASKS,
        used("question", input={"questions": [{"question": "Which db?"}]}, metadata={"answers": [["SQLite"]]}),
        used("bash", "error", error=refusal),
        used("write", input={"filePath": "/src/shop/.opencode/plans/a.md", "content": "Index."}),
        used("plan_exit"),
        ANSWERS,
    )
    asked = "Why?\n(answer) Which db? → SQLite\n(refused bash) use make"
    assert captured(vault)[0].startswith(f"**Asked:** {asked}\n**Concluded:** (approved plan) Index.\nBecause.")
    assert traits(stored_turns(vault)[0]) == {"changed": 1, "refused": True}


def test_an_undo_in_opencode_marks_its_turns_until_it_is_redone(vault, session):
    def after(change):
        with closing(sqlite3.connect(file)) as database, database:
            database.execute(change)
        return rewound(vault)

    file = session(ASKS, ANSWERS, ASKS, ANSWERS, ASKS, ANSWERS).parent
    second = "ses_11773739800002"
    assert rewound(vault) == [False, False, False]
    assert after(f"UPDATE session SET revert = json_object('messageID', '{second}')") == [False, True, True]
    assert after("UPDATE session SET revert = NULL") == [False, False, False]
    assert after(f"DELETE FROM message WHERE id IN ('{second}', 'ses_11773739800003')") == [False, True, False]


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
