import asyncio
import re
import subprocess
import sys
from pathlib import Path

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

import vaultmem
from tests.serving import Serving
from tests.support import git, put, run, run_json, second_clone
from tests.transcripts import append, calls, record, says, stored_turns
from tests.watching import eventually
from vaultmem.backends.server import route_of
from vaultmem.server.app import SERVED
from vaultmem.vault.schemas import parameters_of

pytestmark = pytest.mark.slow


def token(name, *options):
    return run_json("token", "add", name, *options)["token"]


def test_a_token_is_stored_nowhere(root, machine):
    secret = token("bot").encode()
    files = [file for top in (root, machine / "config") for file in top.rglob("*") if file.is_file()]
    assert [file for file in files if secret in file.read_bytes()] == []


def test_each_token_has_a_name_of_its_own(root):
    token("bot")
    token("reader", "--read-only")
    assert run("token", "add", "bot").returncode == 1
    assert [grant["name"] for grant in run_json("token", "list")["tokens"]] == ["bot", "reader"]


def test_a_token_acts_as_one_operator_until_it_is_revoked(cheap, machine):
    bot, reader = token("bot"), token("reader", "--read-only")
    with Serving(cheap) as server:
        assert server.url.startswith("http://127.0.0.1:")
        first, retried = (
            server.post(bot, "log/add", text="A walrus.", request_id="r", project="zoo") for _ in range(2)
        )
        assert first["path"].split("/")[1] == "bot"
        assert retried["id"] == first["id"]
        assert retried["changed"] == []
        assert [hit["id"] for hit in server.post(reader, "search", query="walrus", mode="keyword")["hits"]] == [
            first["id"]
        ]
        server.post(bot, "note/write", 403, path="operators/ops/hot.md", text="x")
        server.post(bot, "log/add", 422, text="x", operator="ops")
        server.post(bot, "read", 404, note=str(machine / "config/config.toml"))
        server.post(reader, "log/add", 403, text="x")
        routes = server.http.get("/openapi.json", headers={"Authorization": f"Bearer {bot}"}).json()["paths"]
        assert not any(word in route for route in routes for word in ("ingest", "capture", "lesson/import", "config"))
        run_json("token", "revoke", "bot")
        for route in ("/openapi.json", "/mcp", "/docs", *routes.keys() - {"/health"}):
            assert server.http.post(route, headers={"Authorization": f"Bearer {bot}"}).status_code == 401


def test_a_token_gets_a_turn_from_the_vault_and_never_from_the_servers_transcripts(cheap, machine):
    steps = record("user", "Why is it slow?"), calls("Read", "x", file_path="/a.py"), says("No index.")
    with vaultmem.open_vault(cheap) as vault:
        vault.capture([append(machine / "s1.jsonl", *steps)])
        (turn,) = stored_turns(vault)
        assert "[Read /a.py]" in vault.sessions.show(turn.id).text
    with Serving(cheap) as server:
        shown = server.post(token("ops"), "session/show", source=turn.id)
    assert (shown["text"], shown["expired"]) == (turn.text, True)


def test_no_route_reaches_outside_a_tokens_scopes(cheap):
    hidden = {
        "wiki/hidden-plan.md": "walrus hidden [[a]]",
        "sites/other/hidden.md": "walrus hidden",
        "wiki/hidden.md": b"\0\1" * 99 + b"\0",
    }
    put(
        cheap,
        hidden
        | {"sites/shop/a.md": "walrus", "handoffs/other/hidden.md": "## Answer\nhidden", "lessons/hidden.md": "hidden"},
    )
    logged = run_json("log", "add", "walrus hidden")
    bot = token("bot", "--scope", "people", "--scope", "site:shop")
    before = {path: (cheap / path).read_bytes() for path in (*hidden, logged["path"])}
    with Serving(cheap) as server:
        for target in ("wiki/hidden-plan.md", "sites/shop/../other/hidden.md", "hiden-plan", "sites/shop/a.md"):
            values = {
                "query": "walrus",
                "question": "walrus?",
                "id": logged["id"],
                "site": "other",
                "to": "wiki/moved.md",
                "name": "hidden",
                "person": "p",
                "into": "q",
                "role": "user",
                "text": "x",
                "source": "x",
            }
            for operation in SERVED:
                body = {p.name: values.get(p.name, target) for p in parameters_of(operation) if p.default is p.empty}
                said = str(server.post(bot, route_of(operation.name).removeprefix("/v1/"), None, **body))
                echoes = "|".join((re.escape(target), "'hidden'", "hidden-plan-md--", "hidden-md--"))
                assert "hidden" not in re.sub(echoes, "", said), operation.name
        server.post(bot, "fact/set", person="p", text="Likes walruses.")
        assert "walruses" in server.post(bot, "recall", query="walrus", person="p")["text"]
    assert {path: (cheap / path).read_bytes() for path in before} == before
    assert [folder.name for folder in (cheap / "operators").iterdir()] == ["ops"]


def test_a_token_lists_and_removes_only_its_own_site(cheap):
    put(cheap, {"sites/shop/a.md": f"---\ningested: {'a' * 12}/{'b' * 12}\n---\nApples.", "sites/other/b.md": "Bread."})
    bot, front = token("bot", "--scope", "staff:shop"), token("front", "--scope", "site:shop")
    with Serving(cheap) as server:
        for route in ("site/remove", "handoff/list"):
            server.post(front, route, 403, site="shop")
        assert [site["site"] for site in server.post(bot, "site/list")["sites"]] == ["shop"]
        server.post(bot, "site/remove", 403, site="other")
        server.post(bot, "site/remove", site="shop")
    assert [folder.name for folder in (cheap / "sites").iterdir() if folder.is_dir()] == ["other"]


def test_the_gate_refuses_what_breaks_its_settings(cheap, monkeypatch):
    for name, value in {"REQUESTS_A_MINUTE": "8", "BODY_BYTES": "2000", "HOSTS": "memory.example"}.items():
        monkeypatch.setenv(f"VAULTMEM_SERVER_{name}", value)
    bot, other = token("bot"), token("other")
    with Serving(cheap) as server:

        def status(route="/v1/hot/show", content=None, **headers):
            return server.http.post(
                route, content=content, headers={"Authorization": f"Bearer {bot}", **headers}
            ).status_code

        for route in ("/v1/hot/show", "/mcp"):
            assert [status(route, Host="evil.example"), status(route, Origin="http://evil.example")] == [421, 403]
            assert [status(route, b"x" * 2001), status(route, iter([b"x" * 1500] * 2))] == [413, 413]
        assert [status(Host="memory.example:443"), status(Origin=server.url)] == [200, 200]
        assert 429 in [status() for _ in range(8)]
        server.post(other, "hot/show")


def test_mcp_over_http_keeps_to_the_token(cheap):
    put(cheap, {"people/p/a.md": "walrus"})

    async def call(url, secret, tool, **arguments):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {secret}"}, timeout=60, trust_env=False) as http,
            mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            result = await client.call_tool(tool, arguments)
            return result.is_error, result.content[0].text

    bot, reader = token("bot"), token("reader", "--read-only", "--scope", "people")
    with Serving(cheap) as server:
        assert "operators/bot/hot.md" in asyncio.run(call(server.url, bot, "hot_set", topic="t", text="x"))[1]
        assert [asyncio.run(call(server.url, who, "read", note="people/p/a.md"))[0] for who in (bot, reader)] == [
            True,
            False,
        ]
        assert "read-only" in asyncio.run(call(server.url, reader, "fact_set", person="p", text="x"))[1]


def test_a_server_whose_model_fails_says_so_and_still_pushes_at_the_end(cheap, endpoint, monkeypatch):
    monkeypatch.setenv("VAULTMEM_WATCH_QUIET", "600")
    clone, bot = second_clone(cheap), token("bot")
    with Serving(cheap) as server:
        eventually(lambda: server.http.get("/health").json()["ok"])
        assert "has a watcher already" in run("serve", "--port", "0").stderr
        assert server.post(bot, "log/add", text="x", sync=True)["synced"]
        path = server.post(bot, "note/write", path="late.md", text="x")["path"]
        endpoint.shutdown(), endpoint.server_close()
        expected = {"ok": False, "mode": "keyword", "uncommitted": 1}
        eventually(lambda: expected.items() <= server.http.get("/health").json().items())
        server.process.terminate()
        assert server.process.wait(60) == 0
    git(clone, "pull", "-q")
    assert (clone / path).exists()


def test_schemathesis_finds_no_500(cheap, tmp_path, monkeypatch):
    monkeypatch.setenv("VAULTMEM_SERVER_REQUESTS_A_MINUTE", "1000000")
    secret = token("bot", "--scope", "team", "--scope", "people", "--scope", "sites")
    with Serving(cheap, "--no-sync") as server:
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.json",
            "-H",
            f"Authorization: Bearer {secret}",
        ]
        options = [
            "--checks",
            "not_a_server_error,response_schema_conformance",
            "--phases",
            "fuzzing",
            "--max-examples",
            "12",
            "--seed",
            "1",
        ]
        done = subprocess.run(
            [*command, *options, "--suppress-health-check", "all"], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-6000:] + server.log[-3000:]
        assert ("Traceback") not in (server.log), done.stdout[-6000:] + server.log[-3000:]
        assert f"Tested: {len(SERVED) + 1}" in done.stdout


@pytest.mark.parametrize("is_made_anew", [False, True])
def test_it_exits_with_1_when_its_vault_is_moved(cheap, is_made_anew):
    with Serving(cheap) as server:
        cheap.rename(cheap.with_name("moved"))
        if is_made_anew:
            cheap.mkdir(exist_ok=True)
        assert server.process.wait(20) == 1
        assert f"error: the vault {cheap} is gone" in server.log
