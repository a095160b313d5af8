"""A coding client that is connected to a server. Its hooks are run as it would: by a shell, with no variables."""

import json
import os
import shutil
import subprocess

import pytest

import vaultmem
from tests.remote.relay import LOSE_REPLY
from tests.support import git, put
from tests.transcripts import append, record, says, stored_turns, traits, turn
from vaultmem.backends.http import HttpBackend
from vaultmem.backends.queue import WriteQueue
from vaultmem.cli.main import run
from vaultmem.clients.claude_code.history import client_slug
from vaultmem.clients.registry import CLIENTS

pytestmark = pytest.mark.slow


class Agent:
    def __init__(self, folder, local):
        self.folder, self.local = folder, local
        self.transcript = folder.parent / "transcripts/s1.jsonl"

    def hook(self, event, **fields):
        commands = CLIENTS["claude-code"].settings.installed_hooks(self.folder / ".claude/settings.local.json")
        (command,) = [command for command in commands if f" hook {event} " in command]
        given = {"session_id": "s1", "transcript_path": str(self.transcript), "cwd": str(self.folder)} | fields
        variables = {"HOME": os.environ["HOME"]}
        done = subprocess.run(
            command, shell=True, input=json.dumps(given), env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0
        assert done.stderr == ""
        return json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"] if done.stdout else ""

    def works(self, asked, concluded="Done."):
        append(self.transcript, turn(asked, concluded, cwd=str(self.folder)))

    def turns(self):
        return [entry for entry in stored_turns(self.local) if entry.operator == self.local.operator]


@pytest.fixture
def shop(tmp_path, token, monkeypatch):
    git(put(tmp_path / "shop", {}), "init", "-q")
    git(tmp_path / "shop", "remote", "add", "origin", "https://git.example/team/shop")
    monkeypatch.chdir(tmp_path / "shop")
    monkeypatch.setenv("VAULTMEM_TOKEN", token)
    return tmp_path / "shop"


@pytest.fixture
def agent(shop, relay, local, monkeypatch):
    assert run(["connect", "claude-code", "--server", relay.url]) == 0
    monkeypatch.delenv("VAULTMEM_TOKEN")
    return Agent(shop, local)


def holding(text, *folders):
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return [file for file in files if text.encode() in file.read_bytes()]


def test_the_agent_gets_context_and_recall_and_nothing_twice(agent):
    assert "Pin image tags." in agent.hook("session-start", source="startup")
    first, second = (agent.hook("prompt", prompt="How long are backups kept?") for _ in range(2))
    assert "35 days" in first
    assert "Pin image tags." not in first
    assert "35 days" not in second


def test_a_lesson_that_comes_later_is_given_once(agent):
    agent.hook("session-start", source="startup")
    agent.local.lessons.add("Store times in UTC.", "Why.", "How.")
    first, second = (agent.hook("prompt", prompt="ok") for _ in range(2))
    assert "Store times in UTC." in first
    assert "Store times in UTC." not in second


def test_a_turn_is_stored_once_and_brought_up_to_date(agent):
    agent.works("Move the zone.", "Started.")
    agent.hook("stop")
    append(agent.transcript, says("Finished.", cwd=str(agent.folder)))
    agent.hook("stop")
    (stored,) = agent.turns()
    assert stored.project == "shop"
    assert "Finished." in stored.text


def test_a_turns_traits_and_its_rewind_reach_the_server(agent):
    for asked in ("first", "second"):
        prompt = record("user", asked, cwd=str(agent.folder), uuid=asked, parentUuid="start", gitBranch="fix")
        start = "" if agent.turns() else record("system", "", uuid="start")
        append(agent.transcript, start, prompt, says("Done.", parentUuid=asked))
        agent.hook("stop")
    assert list(map(traits, agent.turns())) == [{"branch": "fix", "rewound": True}, {"branch": "fix"}]


def test_a_server_that_is_down_is_told_of(agent, relay):
    relay.is_down = True
    for text in (agent.hook("session-start", source="startup"), agent.hook("prompt", prompt="Deploy it.")):
        assert f"{relay.url} does not answer" in text
    relay.is_down = False
    assert "Pin image tags." in agent.hook("prompt", prompt="Deploy it.")


def test_turns_outlast_an_outage_their_transcript_and_the_cache(agent, relay, machine):
    relay.is_down = True
    agent.works("Move the zone.")
    agent.hook("stop")
    agent.works("And the mail.")
    agent.hook("session-end")
    agent.transcript.unlink()
    shutil.rmtree(machine / "cache")
    relay.is_down = False
    assert "not working" not in agent.hook("session-start", source="startup", session_id="s2")
    assert len(agent.turns()) == 2
    assert [entry.text for entry in agent.local.log.show().entries] == ["Ended a coding session of 2 turns."]


def test_turns_outlast_a_revoked_token(agent, server, relay, operator, monkeypatch, capsys):
    server.tokens.revoke(operator)
    agent.works("Move the zone.")
    agent.hook("stop")
    assert run(["doctor", "--server", relay.url]) == 1
    assert "1 write not yet sent" in capsys.readouterr().out
    monkeypatch.setenv("VAULTMEM_TOKEN", server.tokens.add(operator, None, None, False).token)
    run(["connect", "claude-code", "--server", relay.url])
    assert run(["doctor", "--fix", "--server", relay.url]) == 0
    assert len(agent.turns()) == 1


def test_a_refused_write_holds_up_no_other(agent, relay, machine):
    (token_file,) = machine.glob("config/private/*.token")
    WriteQueue(HttpBackend(relay.url, token_file)).add("log_add", {"text": " "})
    agent.works("Move the zone.")
    agent.hook("stop")
    assert len(agent.turns()) == 1
    assert "delete the file to give it up" in agent.hook("session-start", source="startup")


def test_secrets_and_private_text_never_leave_the_machine(agent, relay, token):
    agent.works(f"Use {token} here. <private>zeppelin</private>")
    agent.hook("stop")
    sent = b"".join(relay.bodies).decode()
    assert "Use " in sent
    assert token not in sent
    assert "zeppelin" not in sent


def test_an_excluded_project_sends_nothing(agent, relay, machine):
    put(machine, {"config/config.toml": '[capture]\nexclude = ["shop"]\n'})
    agent.works("Move the zone.")
    agent.hook("session-end")
    assert set(relay.paths) == {"/v1/whoami", "/v1/hook/claim", "/v1/context"}


def test_the_clients_own_memories_wait_for_an_import(agent, machine, relay):
    memories = machine / ".claude/projects" / client_slug(agent.folder)
    put(memories, {"memory/dns.md": "---\ntype: feedback\n---\nNever touch MX records on Fridays.\n"})
    agent.hook("session-end")
    assert "1 note in your client's own memory" in agent.hook("session-start")
    assert not any(b"Fridays" in body for body in relay.bodies)
    assert run(["lesson", "import"]) == 0
    lessons = [(lesson.rule, lesson.project) for lesson in agent.local.lessons.list().lessons]
    assert ("Never touch MX records on Fridays.", "shop") in lessons
    assert "own memory" not in agent.hook("session-start")


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini", "opencode", "cursor", "hermes"])
def test_the_token_is_in_one_private_file_that_git_passes_over(shop, relay, machine, token, client):
    git(machine, "init", "-q")  # As with a repository of dotfiles.
    assert run(["connect", client, "--server", relay.url]) == 0
    (file,) = holding(token, machine, shop)
    assert file.stat().st_mode & 0o777 == 0o600
    assert git(machine, "check-ignore", file)
    run(["connect", client, "--remove"])
    assert holding(token, machine, shop) == []


@pytest.mark.parametrize(("scopes", "read_only"), [(["sites"], True), (["people"], False)])
def test_a_token_that_the_hooks_could_not_use_connects_nothing(shop, server, operator, monkeypatch, scopes, read_only):
    monkeypatch.setenv("VAULTMEM_TOKEN", server.tokens.add(f"{operator}-2", None, scopes, read_only).token)
    assert run(["connect", "claude-code", "--server", server.url]) == 1
    assert [path.name for path in shop.iterdir()] == [".git"]


def test_an_assistants_turn_outlasts_an_outage(shop, relay, local, machine, operator):
    assert run(["connect", "hermes", "--server", relay.url]) == 0
    _, prompt, stop = CLIENTS["hermes"].settings.installed_hooks(machine / ".hermes/plugins/vaultmem/__init__.py")

    def hook(command, **fields):
        given = json.dumps({"session_id": "s1", "person": operator, **fields})
        return subprocess.run(command, shell=True, input=given, capture_output=True, text=True, check=True).stdout

    relay.is_down = True
    assert hook(prompt, prompt="Hello.").startswith("Your long-term memory of this person cannot be reached")
    said = {"asked": "I moved. <private>Sadly.</private>", "replied": "Noted.", "time": "2025-03-01T10:00:00+00:00"}
    hook(stop, turn=said | {"id": "t1"})
    relay.is_down, relay.faults = False, [LOSE_REPLY]
    hook(stop, memories=[{"id": "m1", "target": "user", "text": "Lives in Vigo."}])
    hook(stop)
    assert [message.text for message in local.person(operator).messages.list().entries] == ["I moved.", "Noted."]
    assert "Lives in Vigo." in hook(prompt, prompt="Hello.")


def test_a_turn_that_the_server_refuses_keeps_no_other_back(agent, server, token, monkeypatch):
    monkeypatch.setenv("VAULTMEM_TOKEN", token)
    sent = {"time": "2026-03-17T09:30:00+00:00", "source": "claude-code:s1/t", "text": "Kept."}
    turns = [sent | {"id": id} for id in ("a" * 12, "b" * 12, "no id", "c" * 12, "d" * 12)]
    queue = WriteQueue(HttpBackend(server.url, None))
    queue.add("hook_turns", {"turns": turns})
    with pytest.raises(vaultmem.InvalidInput, match="waits in"):
        queue.deliver()
    assert len(agent.turns()) == 4
    assert [json.loads(file.read_bytes())[1]["turns"] for file in queue.waiting()] == [[turns[2]]]


def test_a_command_in_a_connected_folder_goes_to_its_server(agent, root):
    assert run(["log", "add", "Moved the zone."]) == 0
    assert [(entry.text, entry.project) for entry in agent.local.log.show().entries] == [("Moved the zone.", "shop")]
    assert not (root / "operators").exists()


def test_a_huge_paste_is_cut_before_it_is_sent(agent):
    paste = "é" * 600_000
    assert "35 days" in agent.hook("prompt", prompt=f"<private>{paste}</private> How long are backups kept?")
    assert "not working" not in agent.hook("prompt", prompt=f"Why this? {paste}")
