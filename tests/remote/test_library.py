"""`open_remote` against a real server."""

import asyncio
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

import vaultmem
from tests.remote.relay import HANG_UP, LOSE_REPLY
from vaultmem.base import retries
from vaultmem.server.app import SERVED
from vaultmem.vault.schemas import parameters_of

pytestmark = pytest.mark.slow


@pytest.fixture
def remote(relay, token, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE_SECONDS", 0.001)
    with vaultmem.open_remote(relay.url, token) as vault:
        yield vault


def method_of(vault, operation, **owners):
    for step in operation.path.split("."):
        vault = getattr(vault, step)(owners.get(step, "x")) if step in operation.owners else getattr(vault, step)
    return vault


def test_the_reading_operations_give_what_the_library_gives(remote, local, operator):
    local.person(operator).facts.set("Likes tea.", key="drink")
    local.person(operator).messages.add("Hello.", "user")
    local.hot.set("dns", "Waiting.")
    local.episodes.add("dns", goal="Move it.")
    values = {"note": "Backups", "query": "backups", "person": operator, "site": "shop"}
    of_the_moment = {"warnings", "now", "watcher"}
    for operation in SERVED:
        needed = {parameter.name for parameter in parameters_of(operation) if parameter.default is parameter.empty}
        if operation.effect == "reads" and operation.name not in ("context", "whoami") and values.keys() >= needed:
            own = {name: values[name] for name in needed.difference(operation.owners)}
            far, near = (method_of(vault, operation, **values)(**own) for vault in (remote, local))
            blank = dict.fromkeys(of_the_moment & vars(near).keys())
            if operation.name == "recall":
                blank["text"] = None
            assert replace(far, **blank) == replace(near, **blank), operation.name


def test_dates_and_sets_are_taken_as_arguments(remote, operator):
    facts = remote.person(operator).facts
    facts.set("Lives in Vigo.", since=datetime(2024, 5, 1, tzinfo=UTC))
    assert facts.list(as_of=date(2024, 1, 1)).facts == ()
    assert remote.search("backups", 1, "keyword", folder={"wiki"}).hits[0].path == "wiki/Backups.md"


def test_the_token_decides_the_operator(remote, operator):
    assert remote.operator == operator
    assert remote.hot.set("dns", "Waiting.").path == f"operators/{operator}/hot.md"


def test_a_project_is_given_to_each_write(server, token, local):
    with vaultmem.open_remote(server.url + "/", token, project="shop") as vault:
        vault.log.add("Deployed.")
    assert [entry.project for entry in local.log.show().entries] == ["shop"]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda vault: vault.read("Nothing"),
        lambda vault: vault.log.add(" "),
        lambda vault: vault.notes.write("wiki/Hosting.md", "x", "0" * 64),
        lambda vault: vault.notes.write("operators/ops/hot.md", "x"),
    ],
)
def test_errors_are_the_librarys(remote, local, mistake):
    with pytest.raises(vaultmem.VaultError) as near:
        mistake(local)
    with pytest.raises(vaultmem.VaultError) as far:
        mistake(remote)
    assert type(far.value) is type(near.value)
    assert str(far.value) == str(near.value)


@pytest.mark.parametrize("text", [7, b"x", object(), "x" * 2_000_000], ids=lambda text: type(text).__name__)
def test_what_is_no_text_or_too_long_is_invalid(server, token, text):
    with vaultmem.open_remote(server.url, token) as vault, pytest.raises(vaultmem.InvalidInput):
        vault.log.add(text)


def test_a_mistyped_keyword_is_a_type_error(remote):
    with pytest.raises(TypeError, match="synk"):
        remote.log.add("x", synk=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda vault: vault.index(),
        lambda vault: vault.path,
        lambda vault: vault.site("shop").ingest("."),
        lambda vault: vault.log.add("x", mask=False),
    ],
)
def test_what_a_server_does_not_offer_is_refused(remote, relay, call):
    with pytest.raises(vaultmem.Refused, match="on a clone"):
        call(remote)
    assert relay.paths == []


def test_a_write_whose_reply_was_lost_is_stored_once(remote, relay, local, operator):
    path = f"wiki/{operator}.md"
    for write in (
        lambda: remote.log.add("Deployed."),
        lambda: remote.notes.write(path, "One.\n"),
        lambda: remote.notes.append(path, "Two."),
        lambda: remote.notes.edit(path, "One.", "One. More."),
        lambda: remote.person(operator).messages.add("Hello.", "user"),
    ):
        relay.faults = [LOSE_REPLY, 502]
        write()
    assert len(relay.paths) == 15
    assert len(local.log.show().entries) == 1
    assert [local.read(path).text.count(word) for word in ("Two.", "More.")] == [1, 1]
    assert len(local.person(operator).messages.list().entries) == 1


def test_a_customers_turn_whose_reply_was_lost_is_stored_once(remote, relay, local, operator):
    relay.faults = [LOSE_REPLY]
    reply = remote.site("shop").reply("Do you sell umbrellas?", person=operator, conversation="c1")
    said = [message.text for message in local.person(operator).messages.list().entries]
    assert said == ["Do you sell umbrellas?", reply.text]


def test_the_pages_that_may_help_come_over_http(remote):
    assert [page.path for page in remote.site("shop").ask("Do you ship to Spain?").pages] == ["sites/shop/shipping.md"]


def test_the_same_write_made_twice_is_stored_twice(remote):
    assert remote.log.add("Deployed.").id != remote.log.add("Deployed.").id


def test_a_write_with_no_request_id_is_not_repeated(remote, relay):
    relay.faults = [HANG_UP]
    with pytest.raises(vaultmem.ServerUnavailable):
        remote.distill()
    assert len(relay.paths) == 1


def test_the_rate_limit_is_waited_out(remote, relay):
    relay.faults = [429]
    assert isinstance(remote.distill(), vaultmem.Learnt)


@pytest.mark.parametrize("status", [200, 301, 404])
def test_an_answer_from_something_else_names_the_address(remote, relay, status):
    relay.faults = [status]
    with pytest.raises(vaultmem.ServerUnavailable, match="not as a vaultmem server"):
        remote.status()
    assert relay.paths == ["/v1/status"]


def test_a_server_that_is_down_is_named(token):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(vaultmem.ServerUnavailable, match=f"{url} does not answer"):
            vaultmem.open_remote(url, token, retries=0).status()


def test_an_unknown_token_is_refused(server):
    with pytest.raises(vaultmem.Refused, match="does not know this token"):
        vaultmem.open_remote(server.url, "vmt_wrong").status()


@pytest.mark.parametrize("url", ["", "localhost:8765", "ftp://localhost", "http://a:hunter2@localhost", "http://[::1"])
def test_a_bad_address_is_refused_and_not_repeated(url):
    with pytest.raises(vaultmem.InvalidInput, match="no server's address") as raised:
        vaultmem.open_remote(url, "vmt_x")
    assert "hunter2" not in str(raised.value)


def test_loopback_is_not_reached_through_a_proxy(server, relay, token, monkeypatch):
    monkeypatch.setenv("http_proxy", relay.url)
    monkeypatch.setenv("no_proxy", "")
    assert vaultmem.open_remote(server.url, token).whoami().scopes == ("team", "people", "staff")
    assert relay.paths == []


def test_threads_may_share_it(remote):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(remote.log.add, "abcdefgh"))
    assert len(remote.log.show().entries) == 8


def test_the_async_twin_retries_and_gives_the_same_results(relay, token, local, operator):
    async def work():
        async with vaultmem.open_remote_async(relay.url, token) as vault:
            facts = vault.person(operator).facts
            await asyncio.gather(facts.set("Likes tea."), facts.set("Has a dog."))
            with pytest.raises(vaultmem.NotFound):
                await vault.read("Nothing")
            return await facts.list()

    relay.faults = [LOSE_REPLY]
    listed = asyncio.run(work())
    assert len(listed.facts) == 2
    assert listed == local.person(operator).facts.list()


def test_no_model_or_index_is_loaded(server, token, machine, monkeypatch):
    monkeypatch.setenv("VAULTMEM_TOKEN", token + "\n")
    code = f"import sys, vaultmem; vaultmem.open_remote({server.url!r}).search('backups'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"numpy", "onnxruntime", "torch", "tokenizers", "sqlite_vec", "git", "fastapi"}.isdisjoint(modules)
    assert [path.name for path in (machine / "cache").iterdir()] == ["models"]
