import json
import shlex
import socket

import pytest

import vaultmem
from tests.past_work import work
from tests.searching import AT_ENDPOINT
from tests.support import VAULTMEM, as_connected, git, put, run, run_json, second_clone
from tests.transcripts import append, record, stored_turns, turn
from tests.watching import eventually
from vaultmem.backends.watcher_control import watcher_state
from vaultmem.base.failures import HookRecord
from vaultmem.base.processes import locked


@pytest.fixture
def hook(root, tmp_path):
    git(put(tmp_path / "shop", {"src/a.py": ""}), "init", "-q")
    as_connected(root, tmp_path / "shop")

    def fire(event, *options, sync=False, **fields):
        given = {"session_id": "s1", "transcript_path": str(tmp_path / "t/s1.jsonl"), "cwd": str(tmp_path / "shop/src")}
        done = run("hook", event, *options, *([] if sync else ["--no-sync"]), stdin=json.dumps(given | fields))
        assert done.returncode == 0
        assert done.stderr == ""
        return json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"] if done.stdout else ""

    return fire


@pytest.mark.slow
def test_the_context_is_this_projects(hook, vault):
    for project in ("shop", "bakery"):
        vault.view(project=project).hot.set("t", f"about-{project}")
    text = hook("session-start", source="startup")
    assert "about-shop" in text
    assert "about-bakery" not in text


@pytest.mark.slow
def test_a_resume_does_not_add_the_same_text_again(hook, vault):
    vault.lessons.add("Pin image tags.", "Why.", "How.")
    hook("session-start", source="startup")
    vault.lessons.add("Store times in UTC.", "Why.", "How.")
    resumed = hook("session-start", source="resume")
    assert "Store times in UTC." in resumed
    assert "Pin image tags." not in resumed
    assert "Pin image tags." in hook("session-start", source="compact")
    vault.lessons.retire("pin-image-tags")
    hook("session-start", source="resume")
    assert "no longer hold\n- The lesson lessons/pin-image-tags.md" in hook("prompt", prompt="go on")


@pytest.mark.slow
def test_a_follow_up_is_searched_with_the_prompt_before_it(hook, vault, tmp_path):
    vault.notes.write("wiki/Backups.md", "Backups of the test site are kept for 7 days.")
    assert "7 days" not in hook("prompt", prompt="and on staging?")
    append(tmp_path / "t/s1.jsonl", turn("How long are backups kept?", "Let me see."))
    assert "7 days" in hook("prompt", prompt="and on staging?")


@pytest.mark.slow
def test_the_first_prompt_knows_the_branch_before_any_transcript_does(hook, vault, tmp_path):
    for day in range(4):  # The opening context has the last three.
        turns = [(f"write part {day} of the importer", f"Added part {day}.", "imp.py")]
        work(vault, f"s{day}", turns, days_ago=day + 1, branch="invoices" if day == 3 else "main")
    git(tmp_path / "shop", "checkout", "-qb", "invoices")
    hook("session-start", source="startup")
    assert "Added part 3." in hook("prompt", prompt="let's finish this")


@pytest.mark.slow
def test_a_run_that_opts_out_and_is_killed_is_not_captured_later(hook, vault, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("VAULTMEM_CAPTURE", "0")
        hook("prompt", prompt="Scripted.")
    assert (
        vault.capture([append(tmp_path / "t/s1.jsonl", turn("Scripted.", "Ok."), turn("After.", "Ok."))]).captured == 1
    )


@pytest.mark.slow
def test_a_run_that_opts_out_is_never_captured(hook, vault, tmp_path, monkeypatch):
    transcript = append(tmp_path / "t/s1.jsonl", turn("Before.", "Ok."))
    hook("stop")
    with monkeypatch.context() as patch:
        patch.setenv("VAULTMEM_CAPTURE", "0")
        append(transcript, turn("Scripted.", "Ok."), record("user", "Cut off."))
        hook("session-end")
    assert not vault.log.show().entries
    append(transcript, turn("After.", "Ok."))
    hook("stop")
    fork = append(tmp_path / "t/s2.jsonl", transcript.read_text())
    assert vault.capture([transcript, fork]).captured == 0
    assert [entry.text.split()[1] for entry in stored_turns(vault)] == ["Before.", "After."]


@pytest.mark.slow
def test_the_context_fits_the_clients_limit_in_any_script(hook, root):
    put(root, {f"lessons/l{n}.md": f"规则{n}：" + "部署之前先备份😀" * 20 for n in range(200)})
    text = hook("session-start", source="startup")
    assert "Left out" in text
    assert 7000 < len(text.encode()) <= 10_000


@pytest.mark.slow
def test_a_conversation_is_told_nothing_twice_until_it_is_compacted(hook, vault, tmp_path):
    vault.notes.write("wiki/Backups.md", "Backups are kept for 35 days.")
    first = hook("prompt", prompt="How long are backups kept?")
    append(tmp_path / "t/s1.jsonl", turn("How long are backups kept?", "Five weeks."))
    hook("stop")
    second = hook("prompt", prompt="Remind me how long our backups are kept?")
    assert first.startswith("It is ")
    assert "35 days" in first
    assert second.startswith("It is ")
    assert "\n" not in second
    assert "\n" not in hook("prompt", session_id="s2", prompt="<task-notification>backups kept")
    hook("session-start", source="compact")
    again = hook("prompt", prompt="How long are backups kept?")
    assert "35 days" in again
    assert "Five weeks" in again


@pytest.mark.slow
def test_a_lesson_that_arrives_later_is_announced_once(hook, vault):
    vault.lessons.add("Old rule.", "w", "h")
    hook("session-start")
    vault.lessons.add("Pin image tags.", "w", "h")
    vault.view(project="bakery").lessons.add("Knead twice.", "w", "h")
    assert [hook("prompt", prompt="hi").splitlines()[2:] for _ in range(2)] == [
        ["- Pin image tags. (by ops, for every project)"],
        [],
    ]


@pytest.mark.slow
def test_a_session_is_recorded_once_however_often_it_ends(hook, vault, tmp_path):
    append(tmp_path / "t/s1.jsonl", turn("a", "b"))
    assert [hook(event) for event in ("pre-compact", "session-end", "session-end")] == ["", "", ""]
    assert [(e.text, e.project) for e in vault.log.show().entries] == [("Ended a coding session of 1 turn.", "shop")]
    assert len(stored_turns(vault)) == 1


@pytest.mark.parametrize(
    "arguments", [["stop"], ["stop", "--bogus"], ["nonsense"], [], ["prompt", "--vault", "/no/such"]]
)
def test_a_hook_always_exits_with_0(root, arguments):
    done = run("hook", *arguments, stdin="not json")
    assert done.returncode == 0
    assert ("Traceback") not in (done.stderr)


@pytest.mark.slow
def test_a_failure_shows_in_the_next_context_until_the_hook_works_again(hook, root, tmp_path):
    append(tmp_path / "t/s1.jsonl", turn("a", "b"))
    put(root, {"operators": "a file in the way"})
    assert hook("stop") == ""
    assert "Memory is not working: the stop hook failed" in hook("session-start")
    (root / "operators").unlink()
    hook("stop")
    assert "not working" not in run_json("context")["text"]


@pytest.mark.slow
def test_a_missing_vault_is_told_to_the_agent(hook, tmp_path):
    assert "is not working" in hook("session-start", "--vault", tmp_path / "gone")


@pytest.mark.slow
def test_a_start_that_works_does_not_tell_of_earlier_starts_that_failed(hook, root):
    root.rename(root.with_name("moved"))
    assert all("is not working" in hook(event, "--vault", root) for event in ("session-start", "subagent-start"))
    root.with_name("moved").rename(root)
    assert "not working" not in hook("session-start")
    assert HookRecord(root).failures() == {}


@pytest.fixture
def no_model(root, tmp_path, monkeypatch):
    """A note to recall, and a cache that holds no model."""
    put(root, {"wiki/a.md": "The zeppelin hangar."})
    monkeypatch.setenv("VAULTMEM_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.slow
def test_a_prompt_starts_no_download(hook, no_model):
    assert "keyword mode" in hook("prompt", prompt="zeppelin hangar")
    assert list(no_model.glob("models/*")) == []


@pytest.mark.slow
def test_a_prompt_does_not_wait_for_a_silent_endpoint(hook, root, no_model, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("VAULTMEM_EMBEDDING_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        put(root, AT_ENDPOINT)
        assert "zeppelin" in hook("prompt", prompt="zeppelin hangar")


@pytest.mark.slow
def test_a_prompt_gives_up_on_a_locked_index(hook, no_model):
    hook("prompt", prompt="zeppelin hangar")
    with locked(next(no_model.glob("indexes/*"))):
        assert hook("prompt", prompt="zeppelin hangar", session_id="s2").startswith("It is ")
    assert "the prompt hook failed (it took more than" in run_json("context")["text"]


@pytest.mark.slow
def test_a_summariser_that_fires_our_hooks_does_not_loop(hook, vault, tmp_path):
    inner = json.dumps({"transcript_path": str(append(tmp_path / "inner.jsonl", turn("Sum up", "x")))})
    script = f"echo {shlex.quote(inner)} | {shlex.join(VAULTMEM)} hook stop; echo In short."
    run_json("config", "set", "chat.command", shlex.join(["sh", "-c", script]))
    append(tmp_path / "t/s1.jsonl", turn("Why?", "A long story."))
    hook("stop", last_assistant_message="A long story.")
    eventually(lambda: "In short." in stored_turns(vault)[0].text)
    assert len(stored_turns(vault)) == 1


@pytest.mark.slow
def test_a_lesson_travels_with_nobody_running_a_command(hook, root):
    with vaultmem.open_vault(second_clone(root), "other") as other:
        other.lessons.add("Pin image tags.", "latest broke a deploy.", "Use digests.", sync=True)
        try:
            hook("session-start", sync=True)
            eventually(lambda: "Pin image tags." in run_json("context")["text"] and watcher_state(root).syncing)
            hook("session-end", sync=True)
        finally:
            run_json("watch", "--stop")
        other.sync()
        assert len(other.log.show("ops").entries) == 1


@pytest.mark.slow
def test_a_subagent_gets_the_lessons_and_the_brief_alone(hook, vault):
    put(vault.path, {"lessons/pin.md": "Pin image tags.", "wiki/projects/shop.md": "The shop sells umbrellas."})
    vault.view(project="shop").hot.set("t", "Checking retention.")
    text = hook("subagent-start", agent_id="a1")
    assert "Pin image tags." in text
    assert "The shop sells umbrellas." in text
    assert "Checking retention." not in text
    assert "hot set" not in text


@pytest.mark.slow
@pytest.mark.parametrize("event", ["session-start", "prompt", "stop", "session-end"])
def test_claude_codes_hooks_do_nothing_under_cursor(root, tmp_path, event):
    transcript = append(tmp_path / "c1.jsonl", '{"role": "user", "message": {"content": []}}\n')
    payload = {"conversation_id": "c1", "workspace_roots": [str(tmp_path)], "transcript_path": str(transcript)}
    HookRecord(root).failed(event, "under Claude Code")
    assert run("hook", event, "--no-sync", stdin=json.dumps(payload)).stdout == ""
    assert HookRecord(root).failures() == {event: (1, "under Claude Code")}
    assert list(root.glob("operators/*/log/*")) == []


@pytest.mark.slow
def test_a_detached_hook_returns_before_its_work_is_done(hook, vault, tmp_path):
    append(tmp_path / "t/s1.jsonl", turn("a", "b"))
    with vault._workspace().change():  # While we hold the vault's lock, the hook cannot write.
        hook("session-end", "--detach")
    eventually(lambda: vault.log.show().entries)
    assert len(stored_turns(vault)) == 1
