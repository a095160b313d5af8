"""Several vaults behind one server, tokens for one person, the request log and the metrics."""

import asyncio
import json
import re
import time

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client
from prometheus_client.parser import text_string_to_metric_families

import vaultmem
from tests.serving import Serving
from tests.support import VAULTMEM, git, put, second_clone
from tests.watching import eventually
from vaultmem.server.tenants import tenants_of
from vaultmem.server.tokens import Tokens

PHONE = "+34600111222"


def token(root, name, *scopes):
    return Tokens(root).add(name, None, scopes, read_only=False).token


def get(server, secret, route):
    return server.http.get(route, headers={"Authorization": f"Bearer {secret}"})


def metrics(server, secret):
    families = text_string_to_metric_families(get(server, secret, "/metrics").text)
    return {(s.name.removeprefix("vaultmem_"), *s.labels.values()): s.value for f in families for s in f.samples}


async def over_http(server, secret, tool, **arguments):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {secret}"}, timeout=60, trust_env=False) as http,
        mcp.Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
    ):
        return (await client.call_tool(tool, arguments)).content[0].text


@pytest.mark.slow
def test_a_token_opens_only_its_own_vault(cheap, dentist):
    bakers, dentists = token(cheap, "bot", "people"), token(dentist, "bot", "people")
    with Serving(cheap, dentist) as server:
        server.post(dentists, "fact/set", person=PHONE, text="Takes warfarin.")
        assert "warfarin" in server.post(dentists, "recall", query="warfarin", person=PHONE)["text"]
        assert "Takes" not in server.post(bakers, "recall", query="warfarin", person=PHONE)["text"]
        assert "Takes" not in asyncio.run(over_http(server, bakers, "fact_list", person=PHONE))
        assert server.post(bakers, "person/list") == {"people": []}
        assert ("requests_total", "fact_set", "200") not in metrics(server, bakers)


@pytest.mark.slow
def test_the_others_are_still_served_when_one_vault_goes(cheap, dentist):
    bakers, dentists = token(cheap, "bot"), token(dentist, "bot")
    with Serving(cheap, dentist) as server:
        dentist.rename(dentist.with_name("moved"))
        eventually(lambda: "dentist: " in server.log and get(server, dentists, "/health").status_code == 503)
        server.post(dentists, "log/add", 503, text="x")
        server.post(bakers, "log/add", text="x")
        assert not server.http.get("/health").json()["ok"]


def test_a_vault_inside_another_is_refused(vault, root):
    inner_root = vaultmem.init_vault(root / "inner").path
    with vaultmem.open_vault(inner_root) as inner, pytest.raises(vaultmem.InvalidInput, match="lies inside"):
        tenants_of([vault, inner])


def test_vaults_that_would_share_a_schema_are_refused(vault, dentist, tmp_path, monkeypatch):
    monkeypatch.setenv("VAULTMEM_VECTORS_POSTGRES", f"host={tmp_path}")
    with vaultmem.open_vault(vault.path) as first, vaultmem.open_vault(dentist) as second:
        assert len(tenants_of([first, second])) == 2
        for root in (vault.path, dentist):
            git(root, "remote", "add", "origin", tmp_path / "remote")
        with pytest.raises(vaultmem.InvalidInput, match="would share the schema vaultmem_remote_"):
            tenants_of([first, second])


@pytest.mark.slow
def test_the_vaults_of_one_process_load_the_model_once(vault, root, monkeypatch):
    from vaultmem.models import local

    loads, load = [], local.load_compiled
    monkeypatch.setattr(local, "load_compiled", lambda folder: loads.append(folder) or load(folder))
    with vaultmem.open_vault(vaultmem.init_vault(root.with_name("second")).path) as second:
        assert [each.search("walrus").mode for each in (vault, second)] == ["hybrid", "hybrid"]
    assert len(loads) <= 1


@pytest.mark.slow
def test_a_token_for_one_person_need_not_name_them(cheap):
    put(cheap, {"sites/shop/Hours.md": "We open at nine."})
    own, bot = token(cheap, "own", f"person:{PHONE}", "site:shop"), token(cheap, "bot", "people", "site:shop")
    with Serving(cheap) as server:
        server.post(own, "fact/set", text="Keeps a walrus.")
        assert "walrus" in asyncio.run(over_http(server, own, "fact_list"))
        assert "walrus" in server.post(own, "recall", query="pets")["text"]
        server.post(own, "ask", site="shop", question="walrus rental?")
        server.post(bot, "ask", site="shop", question="zebra repairs?", person="bo")
        (handoff,) = server.post(own, "handoff/list")["handoffs"]
        assert handoff["askers"][0]["person"] == PHONE
        server.post(own, "fact/list", 403, person="bo")
        server.post(own, "ask", 403, site="shop", question="yak grooming?", person="bo")
        server.post(bot, "fact/list", 422)
        assert get(server, own, "/metrics").status_code == 403


@pytest.mark.slow
def test_an_mcp_server_for_one_person_need_not_be_told_them(vault, root, machine):
    async def set_fact():
        arguments = [*VAULTMEM[1:], "mcp", "--vault", str(root), "--scope", "person:Ana R"]
        folders = {"VAULTMEM_CACHE_DIR": str(machine / "cache"), "VAULTMEM_CONFIG_DIR": str(machine / "config")}
        server = mcp.StdioServerParameters(command=VAULTMEM[0], args=arguments, env=folders)
        async with mcp.Client(mcp.stdio_client(server)) as client:
            await client.call_tool("fact_set", {"text": "Likes rye."})

    asyncio.run(set_fact())
    assert [fact.text for fact in vault.person("Ana R").facts.list().facts] == ["Likes rye."]


@pytest.mark.slow
def test_requests_are_logged_and_counted_without_their_words(cheap):
    second_clone(cheap)
    bot = token(cheap, "bot")
    with Serving(cheap) as server:
        server.post(bot, "search", query="walrus", mode="keyword")
        asyncio.run(over_http(server, bot, "read", note="walrus"))
        get(server, bot, "/walrus?q=walrus")
        assert server.http.get("/metrics").status_code == 401
        eventually(lambda: metrics(server, bot)["embedding_backlog_passages",] == 0)
        counted = metrics(server, bot)
        assert counted["requests_total", "read", "404"] == 1
        assert counted["request_duration_seconds_count", "search"] == 1
        assert counted["searches_total", "keyword"] == 1
        assert counted["anonymous_requests_total", "401"] == 1
        assert 0 <= counted["last_sync_age_seconds",] < 600
        assert re.search(r'POST /v1/search 200 ms=\S+ operation=search mode=keyword .* token="bot"', server.log)
        assert "walrus" not in server.log + str(counted)
        assert bot not in server.log


def test_the_token_file_is_read_again_only_when_it_has_changed(root, monkeypatch):
    secret, tokens = token(root, "bot"), Tokens(root)
    time.sleep(0.05)  # A file is not trusted to be unchanged within one tick of its clock.
    parses, loads = [], json.loads
    monkeypatch.setattr(json, "loads", lambda data: parses.append(data) or loads(data))
    assert all(tokens.grant_for(secret) for _ in range(5))
    assert len(parses) == 1
    Tokens(root).revoke("bot")
    assert tokens.grant_for(secret) is None
