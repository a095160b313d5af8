import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.searching import AT_ENDPOINT, found, opened
from tests.support import VAULTMEM, paths, put

NOTES = AT_ENDPOINT | {f"n{n}.md": f"apple word{n}" for n in range(100)}

# Index, and die as by `kill -9` just after a chosen step.
KILLED = """
import os, pkgutil, signal, sys, vaultmem
root, owner, name, run = sys.argv[1:]
if run == "large update":
    pkgutil.resolve_name("vaultmem.index.generation")._MOST_FRESH = 0
owner = pkgutil.resolve_name("vaultmem.index." + owner)
step = getattr(owner, name)
setattr(owner, name, lambda *args: (step(*args), os.kill(os.getpid(), signal.SIGKILL)))
vaultmem.open_vault(root).index(run == "rebuild")
"""


@pytest.mark.parametrize(
    ("owner", "step", "run"),
    [
        ("indexer:Index", "_create", "first"),
        ("segments:Writer", "commit", "first"),
        ("catalog:Catalog", "begin", "update"),
        ("segments:Segments", "replace", "update"),
        ("catalog:Catalog", "_drop", "update"),
        ("generation:_BulkLoader", "_stage", "large update"),
        ("segments:Writer", "commit", "large update"),
        ("catalog:Catalog", "finish", "large update"),
        ("vectors.sqlite:SqliteVectors", "put", "update"),
        ("segments:Writer", "commit", "rebuild"),
        ("indexer:Index", "_discard", "rebuild"),
    ],
)
@pytest.mark.slow
def test_the_next_run_finishes_what_a_killed_one_began(tmp_path, endpoint, owner, step, run):
    with opened(tmp_path, NOTES) as vault:
        if run != "first":
            vault.index()
    put(tmp_path, {"n1.md": "lemon", "new.md": "walrus"})
    (tmp_path / "n2.md").unlink()
    killed = subprocess.run([sys.executable, "-c", KILLED, tmp_path, owner, step, run])
    assert killed.returncode == -9
    with opened(tmp_path, {}) as vault:
        report = vault.index()
        assert report.notes == 100
        assert report.passages == 100
        assert report.warnings == ()
        assert len(endpoint.texts) == len(set(endpoint.texts))
        assert len(found(vault, "apple", limit=200)) == 98
        result = vault.search("lemon walrus", 2)
        assert result.mode == "hybrid"
        assert sorted(paths(result)) == ["n1.md", "new.md"]


@pytest.mark.slow
def test_processes_index_and_search_at_once(tmp_path, endpoint):
    put(tmp_path, NOTES)
    commands = [["index"], ["search", "word7"], ["index", "--rebuild"], ["search", "word7"], ["index"]]
    running = [
        subprocess.Popen([*VAULTMEM, *c, "--json", "--vault", tmp_path], stdout=subprocess.PIPE) for c in commands
    ]
    results = [json.loads(process.communicate()[0]) for process in running]
    assert [result["hits"][0]["path"] for result in results[1::2]] == ["n7.md"] * 2
    assert [(result["notes"], result["warnings"]) for result in results[::2]] == [(100, [])] * 3
    passages = [text for text in endpoint.texts if "apple" in text]
    assert len(passages) == len(set(passages)) == 100


@pytest.mark.slow
def test_threads_see_their_own_notes_at_once(tmp_path, endpoint):
    with opened(tmp_path, AT_ENDPOINT) as shared, opened(tmp_path, {}) as other:

        def write_and_find(n):
            vault = shared if n % 3 else other
            put(tmp_path, {f"n{n}.md": f"apple code{n}x"})
            if n % 8 == 7:
                vault.index(rebuild=True)
            return paths(vault.search(f"code{n}x", 1))

        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(write_and_find, range(24))) == [[f"n{n}.md"] for n in range(24)]
        assert len(found(other, "apple", limit=100)) == 24
