import asyncio
import json
import os
import re
import subprocess

import mcp
import pytest

import vaultmem
from tests.searching import AT_ENDPOINT
from tests.support import VAULTMEM, put
from tests.transcripts import append, stored_turns, turn
from tests.watching import Watching
from vaultmem.agents.mcp_server import build_server
from vaultmem.vault.operations import OPERATIONS


def talk(conversation, *options):
    """Run an async function with the SDK's own client, against a real server process."""

    async def main():
        server = mcp.StdioServerParameters(
            command=VAULTMEM[0], args=[*VAULTMEM[1:], "mcp", *options], env=dict(os.environ)
        )
        async with mcp.Client(server) as client:
            tools, called = {tool.name: tool for tool in (await client.list_tools()).tools}, set()

            async def call(name, /, fails=False, **arguments):
                result = await client.call_tool(name, arguments)
                assert result.is_error == fails, result.content
                assert result.structured_content is None, result.content
                called.add(name)
                return result.content[0].text

            await conversation(call)
            return tools, called

    return asyncio.run(main())


@pytest.mark.slow
def test_the_sdk_client_calls_every_tool(vault, tmp_path):
    vault.capture([append(tmp_path / "t.jsonl", turn("Why?", "Because.", cwd="/shop"))])

    async def conversation(call):
        assert "path: wiki/a.md" in await call("note_write", path="wiki/a.md", text="A zeppelin.")
        assert "version" in await call("note_write", fails=True, path="wiki/a.md", text="x")
        await call("note_append", path="wiki/a.md", text="It floats.")
        version = re.search(r"version (\w+)", await call("read", note="a"))[1]
        await call("note_edit", path="wiki/a.md", old="floats", new="flies", if_version=version)
        put(vault.path, {"wiki/b.md": "Typed in Obsidian: a walrus."})
        assert "(hybrid search)\n- wiki/b.md:1-1" in await call("search", query="walrus", limit=1, folder="wiki")
        assert "It flies." in await call("recall", query=["zeppelin"])
        await call("hot_set", topic="t", text="Flying.")
        await call("lesson_add", rule="Moor it.", why="Wind.", how="Ropes.")
        assert re.search("(?s)Flying.*Moor it", await call("context"))
        await call("hot_clear", topic="t")
        await call("forget", id=re.search(r"id: (\w+)", await call("log_add", text="Secret."))[1])
        assert "Because." in await call("session_show", source=stored_turns(vault)[0].fields["source"])
        await call("retract", id=stored_turns(vault)[0].id, why="It was a guess.")
        await call("episode_add", task="dns", action="Changed it.", failed=True)
        assert "Changed it." in await call("episode_list", task="dns", failed=True)
        assert "What was the goal?" in await call("reflect", task="dns")
        await call("distill", done=re.search(r"--done (\S+)", await call("distill"))[1])
        await call("lesson_accept", name="moor-it")
        await call("lesson_retire", name="moor-it")
        assert await call("lesson_list", retired=True) == "moor-it | shop | Moor it."
        await call("lesson_accept", name="moor-it")
        await call("note_new", kind="task", title="Land", text="Land [[a]] now.", properties={"owner": "ana"})
        await call("note_set", path="Land", key="due", value="2020-01-01")
        put(vault.path, {"wiki/tasks/Theirs.md": "---\nproject: other\ndue: 2020-01-02\n---\n[[Nowhere]]"})
        overdue = await call("list", open=True, where=["due<today"], columns=["owner", "due"])
        assert "Land.md | ana | 2020-01-01 OVERDUE\nwiki/tasks/Theirs.md" in overdue
        await call("note_move", path="a", to="wiki/airship.md")
        assert "Land airship now." in await call("links", note="airship")
        assert "by ops" in await call("history", note="Land")
        assert "Changed it." in await call("activity", since="today", about="shop")
        assert "there is no note 'Nowhere'" in await call("lint", paths=["wiki/tasks"])
        put(vault.path, {"wiki/b (conflict 0a1b2c).md": "A seal."})
        assert "+A seal." in await call("conflict_list")
        await call("conflict_resolve", copy="b", keep="both")
        await call("message_add", person="+34 600", text="No nuts, please.", role="user")
        assert "No nuts" in await call("message_list", person="+34 600", last=1)
        await call("fact_set", person="+34 600", text="Allergic.", key="allergy")
        assert "text: Allergic." in await call("fact_list", person="+34 600")
        await call("fact_forget", person="+34 600", key_or_id="allergy")
        await call("person_forget", person="+34 600")
        assert "committed: True" in await call("sync")

    tools, called = talk(conversation, "--project", "shop", "--scope", "team", "--scope", "people")
    assert called == set(tools)
    assert all(tool.description for tool in tools.values())
    assert {name for name, tool in tools.items() if tool.annotations.destructive_hint} == {
        "note_write",
        "note_edit",
        "note_set",
        "note_move",
        "lesson_accept",
        "lesson_retire",
        "conflict_resolve",
        "forget",
        "retract",
        "fact_forget",
        "person_forget",
        "hot_set",
        "hot_clear",
        "sync",
    }
    assert {"context", "read", "recall", "search"} <= {
        name for name, tool in tools.items() if tool.annotations.read_only_hint
    }
    assert [x.project for x in vault.lessons.list().lessons] == ["shop"]
    assert vault.log.show().entries[0].project == "shop"


@pytest.mark.slow
def test_it_is_confined_to_the_team(root):
    put(root, {"people/p/about.md": "A walrus.", **AT_ENDPOINT})

    async def conversation(call):
        assert "0 hits" in await call("search", query="walrus")
        await call("read", fails=True, note="people/p/about.md")

    assert "fact_list" not in talk(conversation)[0]


@pytest.mark.slow
def test_the_handshake_needs_no_model(root, tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    environment = os.environ | {"VAULTMEM_CACHE_DIR": str(tmp_path / "empty")}
    with subprocess.Popen(
        [*VAULTMEM, "mcp", "--json"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True
    ) as server:
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
            file=server.stdin,
            flush=True,
        )
        assert "shared memory" in json.loads(server.stdout.readline())["result"]["instructions"]
        assert server.communicate()[0] == ""
        assert server.returncode == 0
    assert not (tmp_path / "empty").exists()


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_a_session_outlives_its_watcher(vault, mode):
    async def main():
        server = mcp.StdioServerParameters(command=VAULTMEM[0], args=[*VAULTMEM[1:], "mcp"], env=dict(os.environ))
        with Watching(vault.path) as watcher:
            async with mcp.Client(server, mode=mode) as client:
                await client.call_tool("log_add", {"text": "Before."})
                watcher.process.kill()
                await client.call_tool("log_add", {"text": "After."})
                return await client.call_tool("read", {"note": "zzz"})

    failed = asyncio.run(main())
    assert failed.is_error
    assert failed.content[0].text.endswith("Look for it with `search`.")
    assert sorted(entry.text for entry in vault.log.show().entries) == ["After.", "Before."]


@pytest.mark.slow
def test_each_request_gets_one_reply_however_it_is_written(root):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    messages = [
        {"id": "hello", "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": "ping", "method": "ping"},
        {"id": "unknown", "method": "dance"},
        {"id": "number", "method": 5},
        {"id": "bare", "method": "tools/call"},
        {"id": "half", "method": "tools/call", "params": {"name": "read", "arguments": {"note": "\ud800"}}},
        {"id": "mistyped", "method": "tools/call", "params": {"name": "read", "arguments": {"note": []}}},
        {"id": "not offered", "method": "tools/call", "params": {"name": "fact_list", "arguments": {"person": "p"}}},
    ]
    lines = ["no JSON", "[]", *(json.dumps({"jsonrpc": "2.0"} | message) for message in messages)]
    done = subprocess.run([*VAULTMEM, "mcp"], input="\n".join(lines), capture_output=True, text=True, check=True)
    replies = list(map(json.loads, done.stdout.splitlines()))
    assert sorted(reply["id"] for reply in replies) == sorted(x["id"] for x in messages if "id" in x)
    assert [x["id"] for x in replies if "result" in x and not x["result"].get("isError")] == ["hello", "ping"]


def test_recall_offers_only_the_modes_that_it_takes(vault):
    tools = asyncio.run(build_server(None, OPERATIONS.values()).list_tools())
    (recall,) = [tool for tool in tools if tool.name == "recall"]
    assert recall.input_schema["properties"]["mode"]["description"] == "hybrid or keyword"
    with pytest.raises(vaultmem.InvalidInput):
        vault.recall("zeppelin", mode="vector")


@pytest.fixture
def team_server(vault):
    of_team = [operation for operation in OPERATIONS.values() if operation.scope in ("", "team")]
    confined = vault.view(scopes=["team"])
    return build_server(lambda operation, arguments, request: operation.run(confined, arguments), of_team)


def test_the_teams_tools_fit_in_16000_characters(team_server):
    tools = [tool.model_dump(by_alias=True, exclude_none=True) for tool in asyncio.run(team_server.list_tools())]
    assert len(json.dumps(tools)) < 16_000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tool", "arguments", "cure"),
    [
        ("search", {"query": "a", "folders": ["wiki"]}, "search has no argument 'folders'. It takes: query,"),
        ("read", {"note": "zzz"}, "Look for it with `search`."),
        ("note_write", {"path": "AGENTS.md", "text": "x"}, "as if_version, or use `note_append`."),
        ("note_new", {"kind": "lesson", "title": "a", "text": "x"}, "Use `lesson_add`."),
        ("lesson_retire", {"name": "zzz"}, "`lesson_list` gives their names."),
        ("note_append", {"path": "people/p/a.md", "text": "x"}, "Only whoever gave you those can widen them."),
        ("note_write", {"path": "operators/ops/log/1.md", "text": "x"}, "Use `log_add`, or `forget ID` to remove"),
    ],
)
def test_a_tools_error_names_tools(team_server, tool, arguments, cure):
    async def call():
        async with mcp.Client(team_server) as client:
            return (await client.call_tool(tool, arguments)).content[0].text

    assert cure in asyncio.run(call())


def test_a_model_is_not_told_how_to_turn_masking_off(team_server):
    async def call():
        async with mcp.Client(team_server) as client:
            return (await client.call_tool("log_add", {"text": "Use ghp" + "_" + "q7Zk2VbN9" * 4})).content[0].text

    assert asyncio.run(call()).endswith("secrets were masked (1 token).")


def test_the_prompts_name_only_tools_that_exist(team_server):
    async def texts():
        async with mcp.Client(team_server) as client:
            prompts = (await client.list_prompts()).prompts
            given = [await client.get_prompt(p.name, {a.name: "x" for a in p.arguments or ()}) for p in prompts]
            return [prompt.messages[0].content.text for prompt in given]

    tools = asyncio.run(team_server.list_tools())
    known = {name for tool in tools for name in (tool.name, *tool.input_schema["properties"])}
    named = [set(re.findall(r"`(\w+_\w+)`", text)) for text in asyncio.run(texts())]
    assert len(named) == 3
    assert set().union(*named) - known == {"superseded_by"}
