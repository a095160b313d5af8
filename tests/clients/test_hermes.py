"""`connect hermes`, and the real Hermes Agent with the provider that it installs."""

import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import vaultmem
from tests import support
from tests.clients.rig.clients import program, run_client
from tests.support import connect_client, git, put, use_machine
from tests.watching import eventually
from vaultmem.cli.main import run

OWNER = "owner-ops"
KEYWORDS_ONLY = {"vaultmem.toml": 'format = 1\n[model]\nprovider = "openai"\nname = "none"\n'}
PROMPT, REPLY = "Where did I park the zeppelin?", "In hangar nine."


def connect(vault):
    return connect_client(vault, "hermes", user=False, sync=False, keep_transcripts=False)


@pytest.fixture(scope="module")
def chat(tmp_path_factory):
    """One run of Hermes, in which the model uses its memory tool and ours."""
    with pytest.MonkeyPatch.context() as patch:
        home = use_machine(tmp_path_factory.mktemp("it's home"), patch)
        root = put(Path(vaultmem.init_vault(home / "vault", "ops").path), KEYWORDS_ONLY)
        put(home, {".hermes/memories/USER.md": "Speaks Galician.\n§\nOwns a boat."})
        with vaultmem.open_vault(root) as vault:
            owner = vault.person(OWNER)
            owner.facts.set("Allergic to peanuts.")
            owner.facts.set("Supports Celta.")
            owner.messages.add("I will park the zeppelin by the lighthouse.", "user", "c0", "2025-03-01")
            vault.person("telegram:7").facts.set("Afraid of zeppelins.")
            connect(vault)
            calls = [
                ("memory", {"action": "add", "target": "user", "content": "Lives in Cádiz."}),
                ("memory", {"action": "replace", "target": "user", "old_text": "Cádiz", "content": "Lives in Vigo."}),
                ("memory", {"action": "add", "target": "memory", "content": "The hangar key is under the mat."}),
                ("memory", {"action": "remove", "target": "memory", "old_text": "hangar key"}),
                ("vaultmem_forget", {"text": "celta"}),
            ]
            done = run_client("hermes", home, home, PROMPT, reply=REPLY, calls=calls)
            eventually(lambda: len(owner.messages.list().entries) >= 3)
            facts = owner.facts.list(history=True).facts
            checks = {check.name: check.state for check in vault.doctor().checks}
            return SimpleNamespace(run=done, messages=owner.messages.list().entries[1:], facts=facts, checks=checks)


@pytest.mark.slow
def test_the_persons_block_reaches_the_model(chat):
    assert "Allergic to peanuts." in chat.run.first_request()
    assert "by the lighthouse" in chat.run.first_request()
    assert "Afraid" not in chat.run.first_request()


@pytest.mark.slow
def test_the_turn_is_stored_once_and_without_what_was_injected(chat):
    assert [(message.role, message.text) for message in chat.messages] == [("user", PROMPT), ("assistant", REPLY)]


@pytest.mark.slow
def test_what_hermes_had_saved_before_is_mirrored(chat):
    assert {"Speaks Galician.", "Owns a boat."} <= {fact.text for fact in chat.facts}


@pytest.mark.slow
def test_a_replaced_entry_stays_as_history(chat):
    homes = {fact.text: fact.replaced for fact in chat.facts if fact.text.startswith("Lives")}
    assert homes == {"Lives in Cádiz.": True, "Lives in Vigo.": False}


@pytest.mark.slow
def test_an_entry_that_hermes_removes_stays_in_the_vault(chat):
    assert [fact.text for fact in chat.facts if fact.kind == "note"] == ["The hangar key is under the mat."]


@pytest.mark.slow
def test_the_model_can_erase_a_fact(chat):
    assert "Supports Celta." not in [fact.text for fact in chat.facts]


@pytest.mark.slow
def test_doctor_finds_it_connected(chat):
    assert chat.checks["hooks"] == "ok"


@pytest.mark.slow
def test_each_person_and_each_group_has_an_id_of_its_own(vault, machine):
    put(machine, {".hermes/config.yaml": 'memory:\n  vaultmem_people: {"telegram:1": owner-ops}\n'})
    connect(vault)
    callers = {
        OWNER: {"platform": "cli"},
        "telegram:7": {"platform": "telegram", "user_id": "7", "chat_id": "7", "chat_type": "dm"},
        "telegram:chat:-5": {"platform": "telegram", "user_id": "7", "chat_id": "-5", "chat_type": "group"},
        "api_server:chat:k1": {"platform": "api_server", "gateway_session_key": "k1"},
        None: {"platform": "api_server", "session_id": "api-3f2a"},
        "whatsapp:34600111222@s.whatsapp.net": {"platform": "whatsapp", "user_id": "34600111222@s.whatsapp.net"},
    }
    put(machine, {".hermes/whatsapp/session/lid-mapping-987654321012345_reverse.json": '"34600111222"'})
    renamed = [{"platform": "telegram", "user_id": "1"}, {"platform": "whatsapp", "user_id": "987654321012345@lid"}]
    code = (
        "import json, sys; from plugins.memory import load_memory_provider as load;"
        "ours = sys.modules[load('vaultmem').__module__];"
        "print(json.dumps([ours.person_of(caller) for caller in json.load(sys.stdin)]))"
    )
    command = [Path(program("hermes")).with_name("python"), "-c", code]
    done = subprocess.run(command, input=json.dumps([*callers.values(), *renamed]), capture_output=True, text=True)
    assert json.loads(done.stdout) == [*callers, OWNER, "whatsapp:34600111222@s.whatsapp.net"]


def provider_does(code):
    """Run code in Hermes's Python, where `start(**caller)` gives our provider for a new session."""
    start = (
        "import os; from plugins.memory import load_memory_provider as load\n"
        "def start(**caller):\n"
        "    ours = load('vaultmem')\n"
        "    ours.initialize('s1', hermes_home=os.path.expanduser('~/.hermes'), **caller)\n"
        "    return ours\n"
    )
    command = [Path(program("hermes")).with_name("python"), "-c", start + code]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.slow
def test_a_caller_with_no_id_has_no_memory_and_is_told_why(vault):
    connect(vault)
    code = "ours = start(platform='api_server'); ours.sync_turn('I am Ana.', 'Hi.')\n"
    assert "X-Hermes-Session-Key" in provider_does(code + "print(ours.system_prompt_block())")
    assert vault.people.list().people == ()


@pytest.mark.slow
def test_a_background_process_is_not_the_person(vault):
    connect(vault)
    turns = ["[IMPORTANT: Background process 7 completed. Output: DB dump]", "Thanks."]
    provider_does(f"ours = start(platform='cli')\nfor text in {turns}: ours.sync_turn(text, 'Good.')")
    assert [message.text for message in vault.person(OWNER).messages.list().entries] == ["Thanks.", "Good."]


@pytest.mark.slow
def test_what_hermes_saves_unannounced_is_kept_and_given_to_no_stranger(vault, machine):
    put(vault.path, KEYWORDS_ONLY)
    connect(vault)
    file = put(machine, {".hermes/memories/MEMORY.md": ""}) / ".hermes/memories/MEMORY.md"
    for caller, entry in (("platform='cli'", "Owns a boat."), ("platform='telegram', user_id='7'", "Someone is ill.")):
        provider_does(f"ours = start({caller}); open({str(file)!r}, 'w').write({entry!r}); ours.shutdown()")
    eventually(lambda: len(vault.people.list().people) == 2)
    kept = {one.person: vault.person(one.person).facts.list().facts[0].text for one in vault.people.list().people}
    assert kept == {OWNER: "Owns a boat.", "hermes-memory": "Someone is ill."}


@pytest.mark.parametrize(
    "before",
    [
        "# Mine\nmodel: x\n",
        "memory:   # small\n    memory_enabled: true\n\nmodel: x\n",
        "memory:\n  provider: honcho  # for now\n  nudge_interval: 5\n",
        "\ufeffmodel: ñ\r\nmemory:\r\n  nudge_interval: 5\r\n",
        'memory:\n  provider: ""\n',
    ],
)
def test_config_yaml_is_kept_and_restored_to_the_byte(vault, machine, before):
    file = put(machine, {".hermes/config.yaml": before}) / ".hermes/config.yaml"
    connect(vault)
    assert yaml.safe_load(file.read_bytes())["memory"]["provider"] == "vaultmem"
    assert connect(vault).changed == ()
    run(["connect", "hermes", "--remove"])
    assert file.read_bytes().decode() == before
    assert not (machine / ".hermes/plugins/vaultmem").exists()


@pytest.mark.parametrize(
    "before", ["model: x", "memory:\nmodel: x", "memory: {}\nmodel: x", "memory:\n  provider:\nmodel: x"]
)
def test_config_yaml_may_be_laid_out_in_other_ways(vault, machine, before):
    file = put(machine, {".hermes/config.yaml": before}) / ".hermes/config.yaml"
    connect(vault)
    assert yaml.safe_load(file.read_text()) == {"memory": {"provider": "vaultmem"}, "model": "x"}


@pytest.mark.parametrize("before", ["a: b: c", "- a", "base: &b {x: 1}\nmemory: *b\n"])
def test_a_config_yaml_that_cannot_be_edited_changes_nothing(vault, machine, before):
    put(machine, {".hermes/config.yaml": before})
    with pytest.raises(vaultmem.InvalidSettings, match=r"config\.yaml"):
        connect(vault)
    assert [(file.name, file.read_text()) for file in (machine / ".hermes").iterdir()] == [("config.yaml", before)]


def test_it_gives_commands_no_project(vault, tmp_path):
    git(put(tmp_path / "shop", {}), "init", "-q")
    connect(vault)
    assert vault.workplaces().project_for_commands(str(tmp_path / "shop"), claim=False, anywhere=False) is None


@pytest.mark.slow
def test_a_failure_names_no_person_in_the_teams_context(vault):
    put(vault.path, {"people/ana/messages": "A file, where the folder should be."})
    turn = {"id": "t1", "asked": "Hello.", "replied": "Hi.", "time": "2025-03-01T10:00:00+00:00"}
    given = json.dumps({"session_id": "s1", "person": "ana", "turn": turn})
    support.run("hook", "stop", "--client", "hermes", "--no-sync", stdin=given)
    assert "the stop hook failed. Tell" in vault.context().text
