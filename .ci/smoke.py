"""The main jobs, once each, as real processes. `.ci/lowest` runs this with the oldest dependencies."""

import asyncio
import json
import os

import mcp

from tests.ingest.documents import page, pdf, text_at
from tests.serving import Serving
from tests.support import VAULTMEM, as_connected, put, repository, run, run_json, use_machine
from tests.watching import Watching, eventually


async def search_by_mcp(query):
    program = mcp.StdioServerParameters(command=VAULTMEM[0], args=[*VAULTMEM[1:], "mcp"], env=dict(os.environ))
    async with mcp.Client(program) as client:
        return (await client.call_tool("search", {"query": query})).content[0].text


def test_the_main_jobs(tmp_path, monkeypatch):
    home = use_machine(tmp_path, monkeypatch)
    (home / "cache/models").unlink()  # So the model is compiled by these versions too.
    root = home / "vault"
    run_json("init", root, "--operator", "ops")
    monkeypatch.setenv("VAULTMEM_VAULT", str(root))

    sources = {"terms.pdf": pdf(text_at(600, "Notice is ninety days.")), "hours.html": page("We open at nine.")}
    assert len(run_json("ingest", put(home / "docs", sources))["written"]) == 2

    put(root, {"wiki/Flight.md": "The zeppelin has landed.", "lessons/pin.md": "Pin image tags."})
    run_json("index")
    found = run_json("search", "airship")
    assert (found["mode"], found["hits"][0]["path"]) == ("hybrid", "wiki/Flight.md")
    run_json("activity", "--since", "3 days ago")
    (manifest,) = home.glob("cache/models/*/manifest.json")
    assert "onnx-int8" in manifest.read_text()

    with Watching(root) as watcher:
        put(root, {"wiki/Music.md": "We sell marimbas."})
        eventually(lambda: watcher.found("marimbas"))
        as_connected(root, shop := repository(home / "shop"))
        event = json.dumps({"session_id": "s1", "cwd": str(shop), "source": "startup"})
        assert "Pin image tags." in run("hook", "session-start", "--no-sync", stdin=event).stdout
        assert "ninety days" in asyncio.run(search_by_mcp("notice"))

    token = run_json("token", "add", "ana")["token"]
    with Serving(root, "--no-sync") as server:
        assert server.post(token, "search", query="airship")["mode"] == "hybrid"
        assert server.http.get("/openapi.json", headers={"Authorization": f"Bearer {token}"}).is_success
        assert "Warning" not in server.log
