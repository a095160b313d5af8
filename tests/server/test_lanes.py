"""One vault's trouble holds up no other: its own threads, its queues, and /health."""

import asyncio
import json
import threading
from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest

import vaultmem
from tests.models.endpoint_server import EndpointServer, Reply
from tests.server.test_tenants import get, metrics, token
from tests.serving import Serving
from tests.support import put
from tests.watching import eventually
from vaultmem.base.processes import locked
from vaultmem.server import tenants

pytestmark = pytest.mark.slow

THREADS, QUEUE = 2, 45  # More than the 40 threads that anyio shares among all.
NEW_MCP = "2026-07-28"


@pytest.fixture
def chat(monkeypatch):
    """A chat model that hangs until `may_answer` is set, and then fails: the question goes to staff."""
    with EndpointServer() as model:
        model.may_answer = threading.Event()
        model.rule = lambda body: Reply(400, after=model.may_answer)
        monkeypatch.setenv("VAULTMEM_CHAT_URL", model.url)
        yield model
        model.may_answer.set()


@pytest.fixture
def served(cheap, dentist, chat, monkeypatch):
    monkeypatch.setenv("VAULTMEM_SERVER_THREADS", str(THREADS))
    monkeypatch.setenv("VAULTMEM_SERVER_CHAT_THREADS", str(THREADS))
    monkeypatch.setenv("VAULTMEM_SERVER_QUEUE", str(QUEUE))
    put(cheap, {"sites/shop/Hours.md": "We open at nine."})
    bakers, dentists = token(cheap, "bot", "team", "staff"), token(dentist, "bot")
    with Serving(cheap, dentist, "--no-sync") as server:
        yield SimpleNamespace(server=server, bakers=bakers, dentists=dentists)


@pytest.fixture(params=["route", "2025-06-18", NEW_MCP])
def send(request, served):
    """Sends the bakery a call, by its route or by a version of MCP, and gives the open connection."""
    door, connections = request.param, []

    def send(name, **arguments):
        headers = {"Authorization": f"Bearer {served.bakers}", "Content-Type": "application/json"}
        path, body = f"/v1/{name.replace('_', '/')}", arguments
        if door != "route":
            call = {"name": name, "arguments": arguments}
            headers |= {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": door}
            if door == NEW_MCP:
                headers |= {"Mcp-Method": "tools/call", "Mcp-Name": name}
                meta = {"protocolVersion": door, "clientCapabilities": {}}
                call["_meta"] = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
            path, body = "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        connections.append(connect(served.server))
        connections[-1].request("POST", path, json.dumps(body), headers)
        return connections[-1]

    yield send
    for connection in connections:
        connection.close()


def connect(server):
    return HTTPConnection(server.url.removeprefix("http://"), timeout=60)


def wait_for_calls(served, queue, count):
    eventually(lambda: metrics(served.server, served.bakers)["open_calls", queue] == count)


def test_a_hung_chat_model_holds_up_only_that_vaults_chat_calls(served, send, chat):
    server = served.server
    waiting = [send("ask", site="shop", question="When do you open?") for _ in range(THREADS + QUEUE)]
    wait_for_calls(served, "chat", THREADS + QUEUE)
    eventually(lambda: len(chat.requests) == THREADS)

    refused = send("ask", site="shop", question="One too many?").getresponse()
    assert (refused.status, refused.headers["Retry-After"]) == (429, "2")
    assert json.load(refused)["error"]["code"] == "too_many_requests"
    assert send("search", query="nine").getresponse().status == 200
    assert server.post(served.dentists, "log/add", text="x")["changed"]
    assert [server.http.get("/health").status_code, get(server, served.bakers, "/health").status_code] == [200, 200]
    assert len(chat.requests) == THREADS

    chat.may_answer.set()
    assert {connection.getresponse().status for connection in waiting} == {200}
    assert metrics(server, served.bakers)["requests_total", "ask", "429"] == 1


def test_a_call_whose_client_has_gone_is_dropped_unless_it_has_begun(served, send, chat, cheap):
    begun = [send("ask", site="shop", question=f"Do you rent {what}?") for what in ("walruses", "xylophones")]
    eventually(lambda: len(chat.requests) == THREADS)
    queued = send("ask", site="shop", question="Do you groom yaks?")
    wait_for_calls(served, "chat", THREADS + 1)
    for connection in (*begun, queued):
        connection.close()
    wait_for_calls(served, "chat", THREADS)

    chat.may_answer.set()
    wait_for_calls(served, "chat", 0)
    handoffs = served.server.post(served.bakers, "handoff/list")["handoffs"]
    assert sorted(each["question"] for each in handoffs) == ["Do you rent walruses?", "Do you rent xylophones?"]
    assert len(chat.requests) == THREADS
    assert metrics(served.server, served.bakers)["requests_total", "ask", "499"] == 1
    assert "Traceback" not in served.server.log


def test_a_vault_whose_threads_are_all_stuck_holds_up_no_other(served, send, cheap):
    with locked(cheap):
        waiting = [send("log_add", text=f"line {number}") for number in range(THREADS + QUEUE)]
        wait_for_calls(served, "other", THREADS + QUEUE)
        assert send("log_add", text="line too many").getresponse().status == 429
        assert served.server.post(served.dentists, "log/add", text="x")["changed"]
        assert served.server.http.get("/health").status_code == 200
    assert {connection.getresponse().status for connection in waiting} == {200}
    assert sum(log.read_text().count("line ") for log in cheap.glob("operators/bot/log/*.md")) == THREADS + QUEUE


def test_a_body_that_breaks_off_is_no_call(served):
    with closing(connect(served.server)) as connection:
        headers = {"Authorization": f"Bearer {served.bakers}", "Content-Type": "application/json"}
        connection.request("POST", "/v1/log/add", '{"text": "x"}', headers | {"Content-Length": "99"})
    eventually(lambda: "POST /v1/log/add 499" in served.server.log)
    assert served.server.post(served.bakers, "log/show")["entries"] == []


def test_health_answers_while_one_vault_does_not(vault, dentist, monkeypatch):
    well, may_end, examined = tenants.Health(True, "hybrid", 1, 0, None), threading.Event(), []

    def examine(which):
        if which is vault:
            examined.append(which)
            may_end.wait(60)
        return well

    async def until_ok(health):
        while not (await health()).ok:
            await asyncio.sleep(0.01)

    async def check(stuck, other):
        await until_ok(other.health)
        for _ in range(50):
            assert await tenants.health_of_all([stuck, other]) == tenants.Health(False, "none", 1, 0, None)
        may_end.set()
        await until_ok(stuck.health)

    monkeypatch.setattr(tenants, "_examine", examine)
    monkeypatch.setattr(tenants, "_CHECK_SECONDS", 0)
    monkeypatch.setattr(tenants, "_FRESH_SECONDS", 600)
    with vaultmem.open_vault(dentist) as second:
        asyncio.run(asyncio.wait_for(check(*tenants.tenants_of([vault, second])), 60))
    assert len(examined) == 1
