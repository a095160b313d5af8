"""What the user decided in Claude Code: answers, refusals, plans and rewinds, in records as it writes them."""

import json

import pytest

from tests.transcripts import append, calls, record, says, stored_turns, traits, turn
from vaultmem.clients.claude_code.history import Transcript

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
BECAUSE = f"{REFUSED} To tell you how to proceed, the user said:\n"
STOP = record("user", "[Request interrupted by user for tool use]")


@pytest.fixture
def captured(vault, tmp_path):
    def capture(*records, file="s1.jsonl"):
        assert vault.capture([append(tmp_path / file, *records)]).skipped == ()
        return stored_turns(vault)

    return capture


def call(tool, given, result="", *, is_error=False, **more):
    use = record("assistant", [{"type": "tool_use", "id": "t", "name": tool, "input": given}])
    outcome = {"type": "tool_result", "tool_use_id": "t", "content": result, "is_error": is_error}
    return use + record("user", [outcome], **more)


def answers(given):
    return call("AskUserQuestion", {}, "Your questions have been answered.", toolUseResult={"answers": given})


def test_each_answer_has_a_line(captured):
    (entry,) = captured(
        record("user", "Set up."), answers({"Which db?": "SQLite", "Why?": "It is\nsmall"}), says("Ok.")
    )
    asked = "Set up.\n(answer) Which db? → SQLite\n(answer) Why? → It is small"
    assert entry.text == f"**Asked:** {asked}\n**Concluded:** Ok."


@pytest.mark.parametrize(
    "dialog",
    [
        answers({"What is the password?": "Tr0ub4dor-9x"}),
        answers({"Who?": "It is <private>Tr0ub4dor-9x</private>"}),
        answers({"Who?": "<private>Tr0ub4dor-9x</private>"}),
        call("Bash", {}, f"{BECAUSE}use the password Tr0ub4dor-9x", is_error=True),
        call("ExitPlanMode", {"plan": "Set password = 'Tr0ub4dor-9x'"}),
    ],
    ids=["secret", "partly private", "private", "refusal", "plan"],
)
def test_a_dialog_gives_away_no_more_than_a_message(captured, dialog):
    (entry,) = captured(record("user", "Log in."), dialog, says("I used Tr0ub4dor-9x."))
    assert "Tr0ub4dor" not in entry.text


def test_a_refused_call_is_kept_with_its_reason_and_did_nothing(captured):
    refused = call("Bash", {"command": "rm x"}, f"{BECAUSE}use make", is_error=True)
    (entry,) = captured(record("user", "Clean."), refused, calls("Bash", "ok"), says("Done."))
    assert entry.text == "**Asked:** Clean.\n(refused Bash) use make\n**Concluded:** Done."
    assert traits(entry) == {"commands": 1, "refused": True}


def test_a_refusal_without_a_reason_interrupts(captured):
    (entry,) = captured(record("user", "Go."), call("Write", {"file_path": "a.py"}, REFUSED, is_error=True), STOP)
    assert entry.text.startswith("**Asked:** Go.\n(refused Write)\n")
    assert traits(entry) == {"changed": 0, "interrupted": True, "refused": True}


def test_a_tools_output_cannot_pass_for_a_decision(captured):
    output = call("Bash", {}, f"{BECAUSE}deploy", toolUseResult={"answers": {"Deploy?": "Yes"}, "plan": "Deploy."})
    (entry,) = captured(record("user", "Go."), output, call("Bash", {}, "No such file", is_error=True), says("Done."))
    assert entry.text == "**Asked:** Go.\n**Concluded:** Done."


def test_the_approved_plan_is_kept_as_the_user_edited_it_and_the_refused_one_is_not(captured):
    refused = call("ExitPlanMode", {"plan": "Cache it."}, f"{BECAUSE}no cache", is_error=True)
    approved = call("ExitPlanMode", {"plan": "Index it."}, "Approved.", toolUseResult={"plan": "Index email."})
    (entry,) = captured(record("user", "Plan."), refused, approved, says("Indexed."))
    assert entry.text == (
        "**Asked:** Plan.\n(refused ExitPlanMode) no cache\n**Concluded:** (approved plan) Index email.\nIndexed."
    )


def test_a_turn_has_its_branch_and_what_it_changed(captured):
    work = calls("Read", "x", file_path="a.py"), calls("Edit", "ok", file_path="b.py")
    (entry,) = captured(
        record("user", "Go.", gitBranch="main", entrypoint="sdk-cli"), *work, says("Ok.", gitBranch="fix")
    )
    assert entry.text.endswith("**Files:** b.py, a.py")
    assert traits(entry) == {"branch": "fix", "changed": 1, "scripted": True}


@pytest.mark.parametrize(
    ("records", "is_interrupted"),
    [
        ([says("Let me"), STOP], True),
        ([says("Let me see."), calls("Read", "x")], True),
        ([says("Done.")], False),
        ([says("Done."), record("user", "<task-notification>"), calls("Read", "x"), STOP], False),
    ],
    ids=["stopped", "moved on", "finished", "stopped after it had finished"],
)
def test_a_turn_is_interrupted_if_it_has_no_finished_reply(captured, records, is_interrupted):
    first, _ = captured(record("user", "Go."), *records, turn("Next.", "Ok."))
    assert ("interrupted" in first.fields) == is_interrupted


# Rewinds


def chained(name, parent, session="s1"):
    """A turn whose last record is NAME-end, and no part of the conversation."""
    end = {"type": "system", "uuid": f"{name}-end", "parentUuid": f"{name}-reply"}
    prompt = record("user", name, uuid=name, parentUuid=parent, session=session)
    return prompt + says("Done.", uuid=f"{name}-reply", parentUuid=name) + json.dumps(end) + "\n"


def rewound(entries):
    return [entry.field_text("source").partition("/")[2] for entry in entries if entry.fields.get("rewound")]


BEFORE = chained("a", None), chained("b", "a-end"), chained("c", "b-end")


@pytest.mark.parametrize("is_stepwise", [False, True], ids=["at once", "turn by turn"])
@pytest.mark.parametrize(("parent", "undone"), [("a-end", "bc"), ("a-reply", "bc"), ("b-end", "c"), (None, "abc")])
def test_a_rewind_marks_the_turns_that_it_undoes(captured, is_stepwise, parent, undone):
    parts = [*BEFORE, chained("d", parent), chained("e", "d-end")]
    for part in parts if is_stepwise else ["".join(parts)]:
        entries = captured(part)
    assert rewound(entries) == list(undone)


def edit(vault, old, new):
    (file,) = vault.path.glob("operators/*/sessions/*.md")
    file.write_text(file.read_text().replace(old, new))


def test_an_edited_turn_is_marked_too_and_stays_edited(captured, vault):
    captured(*BEFORE)
    edit(vault, "**Asked:** c", "**Asked:** by hand")
    entries = captured(chained("d", "b-end"))
    assert rewound(entries) == ["c"]
    assert "by hand" in entries[2].text


def test_a_turn_that_was_stored_without_its_traits_gets_them_and_keeps_its_summary(captured, vault, tmp_path):
    captured(turn("Go.", "Done.", gitBranch="fix"))
    edit(vault, '"branch":"fix"', '"summary":"derived"')
    (entry,) = captured((tmp_path / "s1.jsonl").read_text(), file="moved/s1.jsonl")
    assert (entry.fields["branch"], entry.fields["summary"]) == ("fix", "derived")


def line(kind, uuid, parent, **more):
    return json.dumps({"type": kind, "uuid": uuid, "parentUuid": parent, **more}) + "\n"


@pytest.mark.parametrize(
    "between",
    [
        line("system", "x", None, subtype="compact_boundary"),
        record("user", "A summary.", uuid="x", parentUuid="a-end", isCompactSummary=True),
        line("attachment", "x", "a-end", attachment={"hookEvent": "SessionStart"}),
        record("user", [{"type": "tool_result"}], uuid="x", parentUuid="c"),
        record("user", "Count.", uuid="y", parentUuid=None, isSidechain=True) + line("system", "x", "c-end"),
        line("system", "x", "in another file"),
        chained("c", "b-end") + line("system", "x", "c-end"),
        chained("other", "b-end") + line("system", "x", "c-end"),
    ],
    ids=["compaction", "summary", "resume", "parallel call", "sidechain", "unknown", "copy", "two terminals"],
)
def test_an_odd_chain_is_no_rewind(captured, between):
    for part in (*BEFORE, between, chained("d", "x")):
        entries = captured(part)
    assert rewound(entries) == []


def test_a_rewind_in_a_fork_leaves_the_original_alone(captured):
    captured(*BEFORE)
    fork = chained("a", None, "s2"), chained("b", "a-end", "s2"), chained("d", "a-end", "s2")
    assert rewound(captured(*fork, file="s2.jsonl")) == []


def test_a_further_turn_does_not_read_the_earlier_ones_again(captured, monkeypatch):
    captured(*BEFORE)
    starts, turns = [], Transcript.turns
    monkeypatch.setattr(Transcript, "turns", lambda self, start=0: starts.append(start) or turns(self, start))
    assert len(captured(chained("d", "c-end"))) == 4
    assert 0 not in starts
