"""What belongs to a turn, and what happens when a transcript holds turns that are not recognised."""

import json
import re

import pytest

from tests.support import PROJECT, connect_client, git, put, run
from tests.transcripts import append, calls, queued, record, says, stored_turns, turn
from vaultmem.clients.claude_code.history import client_slug

NOTIFICATION = record("user", "<task-notification>done</task-notification>")
WORK = calls("Bash", "ok", command="make")
BY_THE_RELEASE = PROJECT / "tests/release/captured"


@pytest.fixture
def captured(vault, tmp_path):
    """A function that adds records to a transcript, captures it, and gives the text of every stored turn."""

    def capture(*records):
        vault.capture([append(tmp_path / "s1.jsonl", *records)])
        return [entry.text for entry in stored_turns(vault)]

    return capture


@pytest.mark.parametrize("prompt", ["No, staging.", [{"type": "text", "text": "No, staging."}]])
def test_a_message_typed_meanwhile_is_kept(captured, prompt):
    texts = captured(record("user", "Deploy."), WORK, queued(prompt), says("On staging."))
    assert texts == ["**Asked:** Deploy.\nNo, staging.\n**Concluded:** On staging."]


def test_a_long_prompt_does_not_push_out_a_correction(captured):
    (text,) = captured(record("user", "a" * 5000), queued("No, staging."), queued("b" * 5000), says("Done."))
    assert "\nNo, staging.\n" in text


def test_a_correction_is_kept_when_the_user_then_interrupts(captured):
    (text,) = captured(
        record("user", "Deploy."), WORK, queued("Stop!"), record("user", "[Request interrupted by user]")
    )
    assert text == "**Asked:** Deploy.\nStop!\n**Concluded:** nothing: the turn was interrupted."


def test_a_message_that_follows_a_captured_reply_joins_its_turn(captured):
    captured(turn("Deploy.", "Started."))
    assert "Stop!" in captured(queued("Stop!"), turn("Next.", "Done."))[0]


@pytest.mark.parametrize("sent", [queued("<task-notification>x"), queued("x", mode="task-notification")])
def test_a_queued_notification_is_no_message(captured, sent):
    assert captured(record("user", "Deploy."), WORK, sent, says("Done.")) == [
        "**Asked:** Deploy.\n**Concluded:** Done."
    ]


def test_a_private_message_typed_meanwhile_is_left_out_with_its_reply(captured, vault):
    (text,) = captured(record("user", "Deploy."), WORK, queued("<private>LEAK</private>"), says("About LEAK."))
    assert "LEAK" not in text + vault.sessions.show(stored_turns(vault)[0].id).text


def test_session_show_has_the_message_in_its_place(captured, vault):
    captured(record("user", "Deploy."), WORK, queued("No, staging."), says("Done."))
    assert vault.sessions.show(stored_turns(vault)[0].id).text.endswith("[The user adds: No, staging.]\n\nDone.")


def test_a_later_reply_does_not_replace_the_conclusion(captured):
    captured(record("user", "Why?"), says("Let me look."), WORK, says("The disk was full."))
    texts = captured(NOTIFICATION, says("That was the build."))
    assert texts == ["**Asked:** Why?\n**Concluded:** The disk was full.\nThat was the build."]


def test_a_reply_is_kept_though_later_work_never_finished(captured):
    assert captured(turn("Why?", "The disk."), NOTIFICATION, WORK) == ["**Asked:** Why?\n**Concluded:** The disk."]


def test_an_entry_stays_small_however_many_replies_come(captured):
    (text,) = captured(turn("Watch.", "First."), *(NOTIFICATION + says(f"{n} " + "x" * 3000) for n in range(100)))
    assert "First." in text
    assert "\n99 " in text
    assert len(text) < 10_000


def test_turns_that_the_release_stored_are_completed_in_place(vault):
    put(vault.path, {"operators/ops/sessions/2026-03-17 ops.md": (BY_THE_RELEASE / "entries.md").read_bytes()})
    assert vault.capture([BY_THE_RELEASE / "s1.jsonl"]).captured == 0
    assert [entry.text for entry in stored_turns(vault)] == [
        "**Asked:** Why?\n**Concluded:** The disk was full.\nThe build is done.",
        "**Asked:** Deploy.\nUse staging.\n**Concluded:** Deployed.",
    ]


def line(**fields):
    return json.dumps(fields) + "\n"


@pytest.fixture
def transcript(vault, tmp_path, machine, monkeypatch):
    """The transcript of a session in a connected repository."""
    project = put(tmp_path / "shop", {})
    git(project, "init", "-q")
    monkeypatch.chdir(project)
    put(vault.path, {"vaultmem.toml": '[model]\nprovider = "openai"\nname = "none"\n'})
    connect_client(vault, "claude-code", user=False, sync=False, keep_transcripts=True)
    return machine / ".claude/projects" / client_slug(project) / "s1.jsonl"


def capture_check(vault):
    (check,) = [check for check in vault.doctor().checks if check.name == "capture"]
    return check


NEW_FORMATS = {
    "both renamed": record("human", "Why?") + record("agent", "Because."),
    "prompt renamed": record("human", "Why?") + says("Because."),
    "reply renamed": record("user", "Why?") + record("agent", "Because."),
    "text moved": line(type="user", uuid="u", text="Why?") + line(type="assistant", uuid="a", text="Because."),
    "time moved": turn("Why?", "Because.", time=None),
    "nothing alike": line(kind=1, said="Why?") + line(kind=2, said="Because."),
}


@pytest.mark.slow
@pytest.mark.parametrize("before", ["", turn("Old?", "Yes.")], ids=["new", "resumed"])
@pytest.mark.parametrize("records", NEW_FORMATS.values(), ids=NEW_FORMATS)
def test_doctor_fails_when_a_transcript_grows_by_no_known_turn(vault, transcript, before, records):
    vault.capture([append(transcript, before)])
    assert vault.capture([append(transcript, records)]).skipped
    check = capture_check(vault)
    assert check.state == "fail"
    assert str(transcript) in check.detail


@pytest.mark.slow
@pytest.mark.parametrize(
    "records",
    [
        line(type="queue-operation", content="Why?") + line(type="attachment", attachment={"type": "date"}),
        turn("Why?", "Because.") + line(type="new-bookkeeping", sessionId="s1"),
        record("user", "Why?") + record("new-step", "x") + says("Because."),
        record("user", "Why?") + WORK,
        record("user", "<command-name>/model</command-name>") + record("user", "<local-command-stdout>x"),
    ],
    ids=["no prompt yet", "new bookkeeping", "a new record within a turn", "at work", "a local command"],
)
def test_doctor_takes_no_harmless_growth_for_a_new_format(vault, transcript, records):
    vault.capture([append(transcript, records)])
    assert capture_check(vault).state == "ok"


@pytest.mark.slow
def test_the_stop_hook_reports_a_new_format_in_context(vault, transcript):
    append(transcript, NEW_FORMATS["both renamed"])
    run("hook", "stop", "--no-sync", stdin=json.dumps({"transcript_path": str(transcript)}))
    assert "no turn was recognised" in vault.context().text


@pytest.mark.slow
def test_doctor_sees_a_missed_turn_in_a_subfolder(vault, transcript, tmp_path):
    package = tmp_path / "shop/api"
    append(transcript.parents[1] / client_slug(package) / "s2.jsonl", turn("Why?", "Because.", cwd=str(package)))
    assert "1 turns were not captured" in capture_check(vault).detail


def test_each_conversation_has_one_heading_in_the_days_file(vault, tmp_path):
    for session, asked in (("s1", "First?"), ("s2", "Other?"), ("s1", "Second?")):
        vault.capture([append(tmp_path / f"{session}.jsonl", turn(asked, "Yes.", session=session))])
    (file,) = vault.path.glob("operators/ops/sessions/*.md")
    outline = re.findall(r"(?m)^## \d\d:\d\d · (.*)|Asked:\*\* (.*)", file.read_text())
    assert list(map("".join, outline)) == [
        "shop · claude-code s1",
        "First?",
        "Second?",
        "shop · claude-code s2",
        "Other?",
    ]
