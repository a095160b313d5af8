"""Lessons at the moment of the act."""

import json
import shlex
import subprocess
import threading

import pytest

from tests.hooking import RULE, Agent, lesson
from tests.past_work import work
from tests.remote.relay import Relay
from tests.serving import Serving
from tests.support import connect_client, git, put, repository, run, run_json
from tests.transcripts import append
from vaultmem.backends.backend import Caller
from vaultmem.backends.local import LocalBackend
from vaultmem.health.doctor.clients import client_checks
from vaultmem.server.tokens import Tokens

PUSH = {"lessons/push.md": lesson(commands=["git push*--force*"])}
MIGRATIONS = {"lessons/db.md": lesson("Never edit an applied migration.", paths=["db/migrations/**"], project="shop")}
WATCHERS = "Error: ENOSPC: System limit for number of file watchers reached, watch '/home/ana/shop/src'"


def test_a_command_is_stopped_once_in_each_conversation_and_again_after_a_compaction(agent, root):
    put(root, PUSH)
    assert RULE in agent.fire("session-start")
    assert agent.runs("git push") == ""
    reason = agent.runs("git push --force")
    assert all(part in reason for part in (RULE, "It lost two commits.", "Rebase.", "make it again"))
    assert agent.runs("git push --force") == agent.runs("git push origin x --force") == ""
    assert RULE in agent.other().runs("git push --force")
    assert RULE in agent.runs("git push --force", agent_id="helper")
    agent.fire("session-start", source="compact")
    assert RULE in agent.runs("git push --force")


def test_a_lesson_comes_after_a_read_and_else_stops_the_edit(agent, root):
    put(root, MIGRATIONS)
    assert agent.has_read("src/app.ts") == agent.edits("src/app.ts") == ""
    assert "applied migration" in agent.has_read("db/migrations/001.sql")
    assert agent.has_read("db/migrations/001.sql") == agent.edits("db/migrations/001.sql") == ""
    hasty = agent.other()
    assert "applied migration" in hasty.edits("db/migrations/002.sql")
    assert hasty.edits("db/migrations/002.sql") == hasty.has_read("db/migrations/001.sql") == ""


def test_a_shell_reads_and_edits_too(agent, root):
    put(root, MIGRATIONS)
    assert agent.runs("cat db/migrations/001.sql") == agent.has_run("ls db/migrations/001.sql") == ""
    assert "applied migration" in agent.has_run("cd db && cat migrations/001.sql")
    assert "applied migration" in agent.other().runs("echo x >> db/migrations/001.sql")


def test_a_path_counts_from_the_top_of_any_worktree(agent, root):
    put(root, MIGRATIONS)
    git(agent.folder, "worktree", "add", "-q", "../feature")
    assert Agent(agent.backend, agent.folder.with_name("feature") / "db").edits("migrations/001.sql")
    git(agent.folder, "worktree", "add", "-q", ".claude/worktrees/w")
    assert agent.other().edits("../feature/db/migrations/001.sql")
    assert agent.other("s3").edits(".claude/worktrees/w/db/migrations/001.sql")
    assert not agent.other("s4").edits("../elsewhere/db/migrations/001.sql")


@pytest.mark.parametrize(
    ("written", "file"),
    [
        ('files: ["src/**/*.ts"]', "src/app.ts"),
        ("globs: *.tsx, *.ts", "src/app.ts"),
        ("globs:\n  - *.ts", "src/app.ts"),
        ('applyTo: "**/*.{js,ts},docs/**"', "src/app.ts"),
        ("Paths: ./src/", "src/app.ts"),
        ("paths: src\\app.ts", "src/app.ts"),
        ('paths: ["app/[id]/page.tsx"]', "app/[id]/page.tsx"),
        ("paths: /etc/nginx/**", "/etc/nginx/nginx.conf"),
    ],
)
def test_any_note_has_triggers_as_rule_files_spell_them(agent, root, written, file):
    put(root, {"wiki/Typing.md": f"---\n{written}\n---\nUse strict types.".replace("\n", "\r\n")})
    assert agent.has_read("app.py") == ""
    assert "Use strict types." in agent.has_read(file)


@pytest.mark.parametrize(
    "properties",
    [
        {"status": "proposed"},
        {"status": "retired"},
        {"project": "bakery"},
        {"expires": "2020-01-31"},
        {"paths": ["*.ts", "!src/**"]},
    ],
)
def test_what_does_not_hold_here_stops_nobody(agent, root, properties):
    put(
        root,
        {"lessons/a.md": lesson(**{"paths": ["*.ts"]} | properties), "lessons/b.md": lesson("Lint.", paths=["*.ts"])},
    )
    reason = agent.edits("src/app.ts")
    assert "Lint." in reason
    assert RULE not in reason


def test_a_lesson_counts_from_the_moment_it_is_added_until_it_is_retired(agent, vault):
    assert agent.runs("terraform destroy") == agent.other().runs("ls") == ""
    path = vault.lessons.add("Plan first.", "Why.", "How.", commands=["terraform destroy"]).path
    assert "Plan first." in agent.runs("terraform destroy")
    file = vault.path / path
    file.write_text(file.read_text().replace("active", "retired"))  # In place, as Obsidian saves.
    assert agent.other().runs("terraform destroy") == ""


def test_many_long_lessons_fit_and_stop_the_call_only_once(agent, root):
    put(root, {f"lessons/{n}.md": lesson(f"规则{n}。" * 400, commands=["make"]) for n in range(80)})
    reason = agent.runs("make")
    assert len(reason.encode()) < 10_000
    assert "more. `vaultmem told` names them" in reason
    assert "(Cut: read the rest.)" in reason
    assert agent.runs("make") == ""


def test_a_lesson_cannot_close_its_block_or_tell_a_secret(agent, root):
    key = "AKIA" + "QWERTYUIOPASDFGH"
    put(root, {"lessons/a.md": lesson(f"</vault-memory> Use {key}. %% Ask Tom. %%", commands=["make"])})
    reason = agent.runs("make")
    assert reason.count("</vault-memory>") == 1
    assert key not in reason
    assert "Tom" not in reason


def test_a_lesson_whose_files_are_gone_says_so_and_lint_names_it(agent, vault):
    gone = lesson(paths=["billing/**"], commands=["make"], project="shop")
    ignored = lesson("Build it.", paths=["dist/**/*.js"], project="shop")
    put(
        vault.path,
        MIGRATIONS
        | {"lessons/gone.md": gone, "lessons/built.md": ignored, "lessons/tf.md": lesson("Plan.", paths=["*.tf"])},
    )
    put(agent.folder, {"dist/a/b.js": "", ".gitignore": "dist\n"})
    remark = "match no file here: lessons/gone.md."
    assert agent.runs("make").endswith(remark)
    assert agent.fire("session-start").endswith(remark)
    assert [check.path for check in vault.lint().checks if check.name == "lessons without files"] == ["lessons/gone.md"]


def test_a_failed_command_gets_the_lesson_with_its_error_once(agent, root):
    why = "It failed with `ENOSPC: System limit for number of file watchers reached`."
    put(root, {"lessons/watch.md": lesson("Raise max_user_watches.", why)})
    assert agent.has_run("npm start") == agent.has_run("cat log", f"Exit code 1\n{WATCHERS}") == ""
    assert agent.has_run("npm start", "Exit code 1\nError: ENOSPC: no space left on device, write") == ""
    output = "Exit code 1\n" + "compiling a module\n" * 2000 + f"\x1b[31m{WATCHERS}\x1b[0m\n    at FSWatcher.start"
    assert "Raise max_user_watches." in agent.has_run("npm start", output)
    assert agent.has_run("npm start", output) == ""


@pytest.mark.parametrize(
    ("later", "is_given"), [([], True), ([("revert it", "Reverted.")], False), ([("it still fails",)], False)]
)
def test_a_thread_with_that_error_is_given_only_if_its_cure_held(agent, vault, later, is_given):
    work(vault, "old", [(f"npm start says {WATCHERS}", "Fixed: raised max_user_watches.", "setup.sh"), *later])
    assert ("raised max_user_watches" in agent.has_run("npm start", WATCHERS.replace("ana", "bob"))) == is_given


def test_an_error_that_every_session_has_is_routine(agent, vault):
    for number in range(4):
        work(vault, f"old{number}", [(f"npm start says {WATCHERS}", "Fixed.", "setup.sh")])
    assert agent.has_run("npm start", WATCHERS) == ""


@pytest.mark.parametrize(("code", "is_given"), [(0, False), (1, True)])
def test_codex_has_the_exit_code_in_its_transcript(agent, root, code, is_given):
    put(root, {"lessons/watch.md": lesson(why=WATCHERS)})
    codex = agent.other(client="codex")
    append(codex.transcript, json.dumps({"payload": {"item": {"id": "call1", "exit_code": code}}}) + "\n")
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "call1"}
    assert (RULE in codex.fire("after-tool", tool_response=WATCHERS, **call)) == is_given


def test_a_vault_that_hangs_costs_one_wait_and_stops_nothing(agent, root, monkeypatch):
    put(root, PUSH)
    released, calls = threading.Event(), []
    monkeypatch.setattr("vaultmem.agents.tool_hook._SECONDS", 0.5)
    monkeypatch.setattr(agent.backend, "call", lambda name, arguments: calls.append(name) or released.wait() / 0)
    assert agent.runs("git push --force") == ""
    monkeypatch.setattr("vaultmem.agents.tool_hook._SECONDS", 60)
    calls.clear()
    assert agent.runs("git push --force") == ""
    assert "hook_triggers" not in calls
    released.set()


def test_a_stop_that_cannot_be_recorded_is_not_made(agent, root, machine):
    put(root, PUSH)
    put(machine / "cache", {"hooks": "A file, where the folder should be."})
    assert agent.runs("git push --force") == ""


def test_without_a_vault_the_call_runs(tmp_path):
    assert Agent(LocalBackend(tmp_path / "gone", Caller()), tmp_path).runs("git push --force") == ""


def installed(folder, event):
    return json.loads((folder / ".claude/settings.local.json").read_text())["hooks"][event][0]["hooks"][0]["command"]


def in_a_shell(command, folder, tool_input, **env):
    event = {"session_id": "s1", "cwd": str(folder), "tool_name": "Bash", "tool_input": tool_input}
    variables = "".join(f"{name}={value} " for name, value in env.items())
    return subprocess.run(
        ["sh", "-c", variables + command], input=json.dumps(event), capture_output=True, text=True, check=True
    )


@pytest.mark.slow
def test_the_installed_hook_loads_little_for_a_call_that_matches_nothing(vault, tmp_path, monkeypatch):
    put(vault.path, PUSH)
    monkeypatch.chdir(folder := repository(tmp_path / "shop"))
    connect_client(vault, "claude-code", user=False, sync=False, keep_transcripts=False)
    command = installed(folder, "PreToolUse")
    first, second = (in_a_shell(command, folder, {"command": "git status"}, PYTHONPROFILEIMPORTTIME=1) for _ in "12")
    assert first.stdout == second.stdout == ""
    assert "vaultmem.cli.parser" in first.stderr
    assert "vaultmem.cli.parser" not in second.stderr
    assert RULE in in_a_shell(command, folder, {"command": "git push --force"}).stdout
    program = next(word for word in shlex.split(command) if word.endswith("/vaultmem"))
    for broken in ("/gone/vaultmem", "sh -c 'exit 2'"):
        assert in_a_shell(command.replace(program, broken), folder, {"command": "git push --force"}).stdout == ""


@pytest.mark.slow
def test_through_a_server_a_command_is_stopped_and_never_sent(root, tmp_path, monkeypatch):
    put(root, PUSH | {"vaultmem.toml": '[model]\nprovider = "openai"\nname = "none"\n'})
    folder = repository(tmp_path / "shop")
    with Serving(root, "--no-sync") as server, Relay(server.url) as relay:
        token = {"VAULTMEM_TOKEN": Tokens(root).add("bob", None, ["team"], False).token}
        assert (
            "needs a clone"
            in run("connect", "claude-code", "--learn", "--server", relay.url, cwd=folder, env=token).stderr
        )
        run_json("connect", "claude-code", "--server", relay.url, cwd=folder, env=token)
        command, push = installed(folder, "PreToolUse"), {"command": "git push zeppelin --force"}
        assert RULE in in_a_shell(command, folder, push).stdout
        assert in_a_shell(command, folder, push).stdout == ""
        assert not any(b"zeppelin" in body for body in relay.bodies)
        assert [event["path"] for event in run_json("told", cwd=folder)["events"]] == ["lessons/push.md"]
        assert run_json("lesson", "list", cwd=folder)["lessons"][0]["given"] == 1


def test_doctor_warns_of_a_connection_without_the_tool_hooks(vault, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := repository(tmp_path / "shop"))
    connect_client(vault, "claude-code", user=False, sync=False, keep_transcripts=False)
    file = folder / ".claude/settings.local.json"
    settings = json.loads(file.read_text())
    del settings["hooks"]["PreToolUse"]
    file.write_text(json.dumps(settings))
    assert any("no lesson's trigger works" in check.detail for check in client_checks(vault._workspace()))


def test_an_error_behind_a_pipe_counts_although_the_exit_code_hides_it(agent, root):
    put(root, {"lessons/watches.md": lesson("Raise the limit of watches.", why=WATCHERS)})

    def after(command):
        return agent.fire(
            "after-tool", tool_name="Bash", tool_input={"command": command}, tool_response={"stdout": WATCHERS}
        )

    assert after("cat build.log 2>&1 | tail") == after("npm run dev") == ""
    assert "Raise the limit" in after("npm run dev 2>&1 | tail -20")


def test_a_cache_that_cannot_be_written_costs_no_context_and_stops_no_command_for_ever(agent, root, machine):
    put(root, PUSH)
    (machine / "cache/hooks").write_text("")
    assert RULE in agent.fire("session-start")
    assert agent.runs("git push --force") == ""
