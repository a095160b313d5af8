import json
import shutil
import tempfile
import tracemalloc

import pytest

import vaultmem
from tests.support import SHARED, as_connected, needs_shared, put, run, run_json
from tests.transcripts import append, calls, python_command, record, says, stored_turns, turn
from vaultmem.base.settings.editing import store_setting
from vaultmem.clients.claude_code.history import Transcript

TOKEN = "ghp" + "_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.fixture
def transcript(machine):
    return machine / ".claude/projects/-src-shop/s1.jsonl"


def texts(vault):
    return [entry.text for entry in stored_turns(vault)]


@needs_shared
def test_the_real_transcripts_give_each_typed_prompt_once(vault):
    report = vault.capture([SHARED / "clients/transcripts"])
    asked = sorted(text.split("\n")[0].removeprefix("**Asked:** ") for text in texts(vault))
    assert report.captured == 10
    assert len(set(asked)) == 9  # Claude Code and Codex were both asked about backups.
    assert {"Add a rollback step.", "What is left to do?", "Find the notes about backups."} <= set(asked)
    assert (
        "**Asked:** What does deploy.md say?\n**Concluded:** Run the smoke tests before each "
        "release.\n**Files:** deploy.md" in texts(vault)
    )
    assert report.skipped == ()
    assert (
        "35 days, according"
        in vault.sessions.show(next(e.id for e in stored_turns(vault) if "How long" in e.text)).text
    )


@pytest.mark.slow
def test_each_turn_is_stored_once_however_it_arrives(vault, transcript, machine):
    late = {"time": "2026-03-17T23:59:00Z"}
    run_json("config", "set", "timezone", "UTC")
    data = turn("One?\u2028", "Yes.") + '{"type": "new-kind", "message": {"role": "user"}}\n[1, "user"]\n'
    data += (
        record("user", "Two?", **late)
        + calls("Edit", "ok", file_path="/src/shop/a.py")
        + says("Done.", time="2026-03-18T00:01:00Z")
    )
    total = 0
    for at in range(0, len(data), 97):
        total += vault.capture([append(transcript, data[at : at + 97])]).captured
    shutil.rmtree(machine / "cache/cursors")
    run_json("config", "set", "timezone", "Asia/Tokyo")
    assert total == 2
    assert vault.capture([transcript]).captured == 0
    assert texts(vault) == [
        "**Asked:** One?\n**Concluded:** Yes.",
        "**Asked:** Two?\n**Concluded:** Done.\n**Files:** a.py",
    ]
    assert {(e.path, e.project) for e in stored_turns(vault)} == {("operators/ops/sessions/2026-03-17 ops.md", "shop")}


def test_a_turn_that_goes_on_is_brought_up_to_date_unless_edited(vault, transcript):
    vault.capture([append(transcript, turn("Why?", "Let me look."))])
    vault.capture([append(transcript, record("user", "<task-notification>x"), says("The disk was full."))])
    assert texts(vault) == ["**Asked:** Why?\n**Concluded:** Let me look.\nThe disk was full."]
    vault.notes.edit(stored_turns(vault)[0].path, "full", "broken")
    vault.capture([append(transcript, says("Anything else?"))])
    assert texts(vault) == ["**Asked:** Why?\n**Concluded:** Let me look.\nThe disk was broken."]


def test_what_must_never_be_captured(vault, transcript, machine):
    append(
        transcript,
        record(
            "user",
            f"Use {TOKEN} <private>LEAK <private>LEAK</private> LEAK</private>here<vault-memory>LEAK</vault-memory>",
        ),
        record("attachment", "LEAK") + record("user", "LEAK", isMeta=True) + says("LEAK", isSidechain=True),
        calls("Bash", "LEAK", command="echo LEAK") + record("assistant", [{"type": "thinking", "thinking": "LEAK"}]),
        says("x" * 1320 + f" {TOKEN} " + "y" * 900 + "<PRIVATE>LEAK, never closed"),
        says("API Error: LEAK", isApiErrorMessage=True),
        turn("<private>LEAK</private>", "LEAK"),
        record("user", "<bash-stdout>LEAK</bash-stdout>"),
    )
    assert "masked" in vault.capture([transcript]).warnings[0]
    (entry,) = stored_turns(vault)
    everything = (
        entry.text
        + vault.sessions.show(entry.id).text
        + "".join(f.read_text() for f in machine.glob("cache/cursors/*/*"))
    )
    assert entry.text.startswith("**Asked:** Use (masked) here\n")
    assert "LEAK" not in everything
    assert "ghp" not in everything


@pytest.mark.slow
def test_a_lost_turn_comes_back_unless_it_was_forgotten(vault, transcript, machine):
    vault.capture([append(transcript, turn("Forget me", "a"), turn("Keep me", "b"))])
    forgotten = stored_turns(vault)[0]
    vault.forget(forgotten.id)
    shutil.rmtree(vault.path / "operators/ops/sessions")
    assert vault.capture([transcript]).captured == 1
    assert texts(vault) == ["**Asked:** Keep me\n**Concluded:** b"]
    assert run("session", "show", forgotten.fields["source"]).returncode == 1


@pytest.fixture
def four_projects(root, transcript, monkeypatch):
    """Two turns in `shop`, one in `blog`, and one each in two excluded projects."""
    append(transcript, turn("a", "a"), turn("b", "b"))
    for name in ("blog", "secret", "clients/acme"):
        append(transcript.parents[1] / name.replace("/", "-") / "s.jsonl", turn(name, "c", cwd=f"/src/{name}"))
    monkeypatch.setenv("VAULTMEM_CAPTURE_EXCLUDE", "Secret, /src/clients")
    as_connected(root, *(f"/src/{name}" for name in ("shop", "blog", "secret", "clients/acme")))


@pytest.mark.slow
def test_a_dry_run_only_counts(four_projects, vault):
    assert run_json("capture", "--all", "--dry-run")["captured"] == 3
    assert texts(vault) == []


@pytest.mark.slow
def test_a_project_that_was_passed_over_is_captured_later(four_projects):
    assert run_json("capture", "--all", "--project", "shop")["captured"] == 2
    assert run_json("capture", "--all")["captured"] == 1


def test_excluded_projects_are_skipped(four_projects, vault):
    assert len(vault.capture(all=True).skipped) == 2
    assert sorted(entry.project for entry in stored_turns(vault)) == ["blog", "shop", "shop"]


def test_an_exclusion_that_matches_nothing_gets_a_warning(four_projects, root, monkeypatch):
    monkeypatch.setenv("VAULTMEM_CAPTURE_EXCLUDE", "secret, secert")
    with vaultmem.open_vault(root) as vault:
        (warning,) = vault.capture(all=True).warnings
    assert "`secert`" in warning


@pytest.mark.slow
def test_a_long_transcript_is_streamed(vault, transcript, monkeypatch):
    for number in range(100):
        append(transcript, record("user", f"Step {number}"), calls("Read", "x" * 300_000), says("Done."))
    vault.log.add("Loads the modules.")
    tracemalloc.start()
    captured, peak = vault.capture([transcript]).captured, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert captured == 100
    assert peak < transcript.stat().st_size / 4


def test_only_the_new_part_of_a_transcript_is_read(vault, transcript, monkeypatch):
    vault.capture([append(transcript, turn("First", "a"), turn("Second", "b"))])
    size, starts, records = transcript.stat().st_size, set(), Transcript._records
    monkeypatch.setattr(Transcript, "_records", lambda self, start: starts.add(start) or records(self, start))
    assert vault.capture([append(transcript, turn("New", "x"))]).captured == 1
    assert starts == {size}


def test_each_turn_of_a_memsearch_file_is_stored_once(vault, transcript, tmp_path):
    append(transcript, asked := record("user", "Cache?"), says("Redis."))
    anchor = f"<!-- session:s1 turn:{json.loads(asked)['uuid']} transcript:/x/s1.jsonl -->"
    daily = f"# 2026-03-17\n\n## Session 09:29\n\n### 09:30\n{anchor}\n- Chose Redis.\n\n### 17:05\n- Tuned it.\n"
    folder = put(tmp_path / "shop/.memsearch/memory", {"2026-03-17.md": daily, "PROJECT.md": "x"})
    reports = [vault.capture([source]) for source in (folder, folder, transcript)]
    assert [report.captured for report in reports] == [2, 0, 0]
    assert len(reports[0].skipped) == 1
    assert [(e.time[:16], e.text, e.project) for e in stored_turns(vault)] == [
        ("2026-03-17T09:30", "- Chose Redis.", "shop"),
        ("2026-03-17T17:05", "- Tuned it.", "shop"),
    ]


@pytest.mark.slow
def test_session_show_gives_the_whole_turn(vault, transcript):
    vault.capture([append(transcript, turn("First", "a"), turn("Why? " * 500, "Because."))])
    source = stored_turns(vault)[1].fields["source"]
    shown = run_json("session", "show", source)
    assert shown["expired"] is False
    assert shown["text"].count("Why?") == 500


@pytest.mark.slow
def test_session_show_says_why_it_has_no_transcript(vault, transcript):
    vault.capture([append(transcript, turn("Why?", "Because."))])
    source = stored_turns(vault)[0].fields["source"]
    transcript.unlink()
    shown = run_json("session", "show", source, "--operator", "other")
    assert shown["expired"] is True
    assert "machine of ops" in shown["warnings"][0]
    assert "Because." in shown["text"]


@pytest.mark.parametrize(
    "failure",
    [
        "print('Claude AI usage limit reached|1798')",
        "print('API Error: 529')",
        "print('half'); exit(1)",
        "",
        'print("You\'ve hit your limit")',
    ],
)
def test_a_failed_summary_waits_for_the_next_run(root, transcript, failure):
    append(transcript, turn("Why?", "A long story."))
    for command, summarised, concluded in (
        (failure, 0, "A long story."),
        ("print('In short.')", 1, "In short."),
        ("exit(1)", 0, "In short."),
    ):
        store_setting(root, "chat.command", python_command(command))
        with vaultmem.open_vault() as vault:
            report = vault.capture([transcript])
            assert report.summarised == summarised
            assert bool(report.warnings) == (command == failure)
            assert texts(vault) == [f"**Asked:** Why?\n**Concluded:** {concluded}"]


def test_a_session_keeps_its_project_wherever_the_agent_goes(root, transcript, monkeypatch):
    monkeypatch.setenv("VAULTMEM_CAPTURE_EXCLUDE", "nda")
    command = "<command-name>/fix</command-name><command-args>List<String> fails</command-args>"
    append(
        transcript, turn("a", "a"), turn(command, "b", cwd="/src/shop/api"), turn("c", "c", cwd=tempfile.gettempdir())
    )
    append(transcript.with_name("s2.jsonl"), turn("d", "d", cwd="/src/nda"), turn("e", "e", cwd="/src/blog"))
    with vaultmem.open_vault() as vault:
        as_connected(vault.path, "/src/shop", "/src/nda", "/src/blog")
        vault.capture(all=True)
        assert [entry.project for entry in stored_turns(vault)] == ["shop"] * 3
        assert texts(vault)[1].startswith("**Asked:** /fix List<String> fails")
