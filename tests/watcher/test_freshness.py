import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import vaultmem
from tests import support
from tests.searching import cached
from tests.support import put, run_json
from tests.watching import Watching, eventually
from vaultmem.backends.watcher_control import watcher_state
from vaultmem.notes.tree import Tree
from vaultmem.watcher.events import ChangedPaths


def patched(code):
    """The command line, with a fault put in first."""
    return [sys.executable, "-c", f"{code}\nfrom vaultmem.cli.main import main\nmain()"]


def embedded(endpoint, word):
    return any(word in text for text in endpoint.texts)


@pytest.mark.slow
def test_each_query_sees_the_edit_before_it(watching):
    for number in range(30):
        put(watching.root, {f"f{number % 3}/deep/n.md": f"word{number}x"})
        assert watching.search(f'"word{number}x"').hits[0].text == f"word{number}x"


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="elsewhere a query scans")
def test_a_query_looks_only_where_events_point(vault, monkeypatch):
    changes, looked = ChangedPaths(vault.path, lambda: None), []
    monkeypatch.setattr("vaultmem.watcher.events._BARRIER_SECONDS", 30)
    changes.ensure()
    vault.upkeep.follow(changes.take)
    for _ in range(2):
        vault.search("x", mode="keyword")
    stamps = Tree.stamps
    monkeypatch.setattr(Tree, "stamps", lambda tree, under: looked.append(under) or stamps(tree, under))
    put(vault.path, {"new.md": "zeppelin"})
    before = vault.path.stat().st_mtime_ns
    assert len(vault.search("zeppelin", mode="keyword").hits) == 1
    changes.close()
    assert looked == [["new.md"]]
    assert vault.path.stat().st_mtime_ns == before


@pytest.mark.slow
def test_search_follows_each_kind_of_file_change(watching, tmp_path):
    root = put(watching.root, {".a.md.swp": "airship", "old/deep/b.md": "airship"})
    os.replace(root / ".a.md.swp", root / "a.md")
    assert watching.found("zeppelin") == []
    assert watching.found("airship") == ["a.md", "old/deep/b.md"]
    (root / "old").rename(root / "new")
    put(root, {"new/deep/c.md": "airship"})
    assert watching.found("airship") == ["a.md", "new/deep/b.md", "new/deep/c.md"]
    (root / "new").rename(tmp_path / "outside")
    assert watching.found("airship") == ["a.md"]
    (tmp_path / "outside").rename(root / "back")
    put(root, {"back/.gitignore": "c.md"})
    assert watching.found("airship") == ["a.md", "back/deep/b.md"]
    shutil.rmtree(root / "back")
    run_json("config", "set", "exclude", "a.md")
    assert watching.found("airship") == []


@pytest.mark.slow
def test_a_branch_switch_of_thousands_of_files(watching):
    git = partial(support.git, watching.root)
    git("add", "-A"), git("commit", "-qm", "a"), git("checkout", "-qb", "big")
    put(watching.root, {f"d{n % 50}/n{n}.md": f"{'needle' if n % 5 == 0 else 'hay'} {n}" for n in range(2500)})
    git("add", "-A"), git("commit", "-qm", "b"), git("checkout", "-q", "main")
    assert watching.found("needle") == []
    git("checkout", "-q", "big")
    assert len(watching.found("needle")) == 500


@pytest.mark.slow
def test_it_embeds_by_itself_what_changed_while_it_was_down_or_up(cheap, endpoint):
    with Watching(cheap):
        eventually(lambda: endpoint.requests)
    put(cheap, {"down.md": "walrus"})
    with Watching(cheap):
        eventually(lambda: embedded(endpoint, "walrus"))
        put(cheap, {"up.md": "narwhal"})
        eventually(lambda: embedded(endpoint, "narwhal"))


@pytest.mark.slow
def test_a_lost_event_is_made_up_for_by_a_scan(cheap, endpoint, monkeypatch):
    monkeypatch.setenv("VAULTMEM_WATCH_SCAN", "0.1")
    with Watching(cheap, command=patched("import vaultmem.watcher.events as e; e._path_to_check = lambda path: None")):
        eventually(lambda: endpoint.requests)
        put(cheap, {"lost.md": "walrus"})
        eventually(lambda: embedded(endpoint, "walrus"))


OUT_OF_WATCHES = """
import errno, os
from watchdog.observers.inotify_c import InotifyFD
add = InotifyFD.add_callback
def limited(self, path, *rest):
    if os.fsdecode(path).endswith("{}"):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")
    return add(self, path, *rest)
InotifyFD.add_callback = limited
"""


@pytest.mark.skipif(sys.platform != "linux", reason="inotify")
@pytest.mark.parametrize("full_at", ["templates", "later"])
@pytest.mark.slow
def test_at_the_watch_limit_it_polls_and_says_so(cheap, endpoint, full_at):
    with Watching(cheap, command=patched(OUT_OF_WATCHES.format(full_at))) as watching:
        (cheap / "later").mkdir()
        eventually(lambda: watcher_state(cheap).polling)
        put(cheap, {"later/a.md": "walrus"})
        eventually(lambda: embedded(endpoint, "walrus"))
        put(cheap, {"later/b.md": "walrus"})
        assert watching.found("walrus") == ["later/a.md", "later/b.md"]
        assert "polling" in watching.log


@pytest.mark.slow
def test_a_fresh_edit_and_a_query_go_ahead_of_a_backfill(root):
    put(root, {f"n{n}.md": f"Old note {n}. " + "Nothing happens on the quiet river today. " * 10 for n in range(1500)})
    with Watching(root) as watching:
        eventually(lambda: watching.search("river").mode == "partial")
        put(root, {"fresh.md": "The zeppelin has landed."})
        result = eventually(lambda: (r := watching.search("airship", mode="vector")).hits[0].path == "fresh.md" and r)
        assert result.mode == "partial"


@pytest.mark.slow
def test_the_cache_can_be_deleted_under_it(watching, machine):
    assert watching.search("zeppelin").mode == "hybrid"
    (machine / "cache").rename(machine / "deleted")
    eventually(lambda: cached("indexes/*/current") and cached("embeddings/*/*.db"))
    result = watching.search("zeppelin")
    assert result.mode == "hybrid"
    assert result.hits[0].path == "a.md"


@pytest.mark.slow
def test_searches_are_answered_during_a_rebuild(watching):
    answers = []

    def search_midway(task, done, total):
        if task == "Reading notes" and done == 2 and not answers:
            answers.append(ThreadPoolExecutor().submit(watching.found, "zeppelin").result(60))

    with vaultmem.open_vault(progress=search_midway) as vault:
        vault.index(rebuild=True)
    assert answers == [["a.md"]] == [watching.found("zeppelin")]
