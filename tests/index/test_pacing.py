"""A large past, a frozen process or a full disk holds nobody up."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from string import ascii_lowercase

import apsw
import pytest

import vaultmem
from tests.hooking import RULE, lesson
from tests.past_work import work
from tests.searching import cached, found
from tests.support import as_connected, put, repository
from tests.watching import Watching, eventually
from vaultmem.base.giving_way import awaited
from vaultmem.base.scopes import EVERY_SCOPE
from vaultmem.base.search_results import STILL_BUILDING
from vaultmem.entries.entry import Entry, render
from vaultmem.index import pacing
from vaultmem.index.catalog import Catalog
from vaultmem.index.indexer import Index

DAYS = 25


def name_of(month, day):
    return f"q{ascii_lowercase[month]}{ascii_lowercase[day]}q"


def log_of(month, project="shop"):
    lines = (
        Entry(
            f"m{month}d{day}",
            f"Fed walrus {name_of(month, day)}.",
            f"2025-{month:02}-{day:02}T10:00:00+00:00",
            "ana",
            None,
            project,
        )
        for day in range(1, DAYS + 1)
    )
    return "".join(map(render, lines))


@pytest.fixture
def team(cheap, monkeypatch):
    """A year's log, whose months count as large."""
    monkeypatch.setattr(pacing, "_ALWAYS_READ", 2 * DAYS)
    monkeypatch.setattr(pacing, "_STRETCH", DAYS)
    past = {f"operators/ana/log/2025-{month:02}.md": log_of(month) for month in range(1, 13)}
    with vaultmem.open_vault(put(cheap, past | {"lessons/a.md": lesson(), "wiki/zoo.md": "A zoo has seals."})) as vault:
        yield vault


def test_a_prompt_during_a_first_build_gets_the_lessons_and_the_newest_past_and_is_told(team):
    text = team.hook_prompt("may I force-push to a shared branch?", 9000).text
    assert RULE in text
    assert STILL_BUILDING in text
    with team._runtime.hurried():
        assert found(team, name_of(12, 1)) == ["operators/ana/log/2025-12.md"]
        assert found(team, name_of(1, 1)) == []
        assert STILL_BUILDING in team.list().warnings
    assert found(team, name_of(1, 1)) == ["operators/ana/log/2025-01.md"]
    assert STILL_BUILDING not in team.hook_prompt("may I force-push to a shared branch?", 9000).text


def test_what_is_changed_or_forgotten_during_a_first_build_is_not_served(team):
    with team._runtime.hurried():
        assert found(team, "seals") and found(team, name_of(12, 3))
        (team.path / "wiki/zoo.md").unlink()
        team.view(operator="ana").forget("m12d3")
        assert found(team, "seals") == found(team, name_of(12, 3)) == []


def test_the_notes_answer_in_hybrid_mode_before_the_past_is_read(team):
    upkeep = team.upkeep
    upkeep.follow(list)
    assert not upkeep.catch_up(with_past=False)
    while upkeep.notes_lack_vectors():
        upkeep.embed_some(1)
    assert team.search("seals", folder=["wiki", "lessons"]).mode == "hybrid"
    assert (result := team.search("seals")).mode == "partial"
    assert STILL_BUILDING in result.warnings
    assert upkeep.catch_up(with_past=True)
    assert team.search("seals").warnings == ()


def test_a_first_build_lets_go_of_the_index_for_whoever_waits_and_then_ends(team, monkeypatch):
    unread = []

    def meanwhile():
        with vaultmem.open_vault(team.path) as other, other._runtime.hurried():
            unread.append(other._runtime.index_and_embeddings()[0].use(lambda generation: generation.unread))

    monkeypatch.setattr("vaultmem.index.indexer.give_way", meanwhile)
    with awaited():
        assert len(found(team, "walrus", limit=1000)) == 12 * DAYS
    assert len(unread) > 2
    assert unread == sorted(set(unread), reverse=True)


def test_a_connected_projects_past_gets_its_vectors_before_newer_work_of_others(team, tmp_path):
    put(team.path, {"operators/ana/log/2025-02.md": log_of(2, "bakery")})
    as_connected(team.path, repository(tmp_path / "bakery"))
    found(team, "walrus")
    team.upkeep.prefer_connected_projects()

    def in_order(generation):
        ids = [id for id, _ in generation.catalog.wanted(EVERY_SCOPE, 1000)]
        return list(dict.fromkeys(generation.catalog.passages([id])[id].path for id in ids))

    order = team._runtime.index_and_embeddings()[0].use(in_order)
    assert order[0] == "lessons/a.md"
    assert [path[-5:-3] for path in order if "/log/" in path][:3] == ["02", "12", "11"]


@pytest.mark.slow
def test_a_watcher_finishes_a_first_build_by_itself(cheap):
    past = {f"operators/op{n}/log/2025-{month:02}.md": log_of(month) for n in range(5) for month in range(1, 13)}
    with Watching(put(cheap, past)) as watching:
        eventually(lambda: watching.search("walrus").warnings == ())
        assert len(watching.found(name_of(1, 1))) == 5
        for pointer in cached("indexes/*/current"):
            pointer.unlink()
        eventually(lambda: len(watching.found(name_of(1, 1))) == 5)


def test_a_turn_that_is_never_served_gets_no_vector_and_is_still_found(cheap):
    with vaultmem.open_vault(cheap) as vault:
        work(vault, "s", [("thanks", "You are welcome.")])
        report = vault.index()
        assert report.embedded == report.passages - 1 == vault.status().vectors
        assert (result := vault.search("welcome")).mode == "hybrid"
        assert "You are welcome." in result.hits[0].text
        assert not vault.doctor().failed


def test_one_forget_rebuilds_once_however_many_have_the_index_open(team, monkeypatch):
    monkeypatch.setattr("vaultmem.index.indexer._REBUILT_AT_ONCE", 0)
    monkeypatch.setattr("vaultmem.index.indexer._REBUILD_DELAY", 3600)
    found(team, "walrus")
    team.view(operator="ana").forget("m12d3")
    found(team, "walrus")
    built, create, rebuild, all_due = [], Index._create, Index.rebuild, threading.Barrier(4)
    monkeypatch.setattr(Index, "_create", lambda *given: built.append(1) or create(*given))
    monkeypatch.setattr(Index, "rebuild", lambda *given: (all_due.wait(), rebuild(*given)))

    def compact(_):
        with vaultmem.open_vault(team.path) as other:
            other._runtime.index_and_embeddings()[0].compact(lambda *_: None)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(compact, range(4)))
    assert len(built) == 1


FREEZES = """import os, signal, vaultmem
index, _ = vaultmem.open_vault()._runtime.index_and_embeddings()
index.use(lambda _: print(flush=True) or os.kill(os.getpid(), signal.SIGSTOP))"""


@pytest.mark.slow
def test_a_frozen_process_that_holds_the_index_costs_a_warning(team):
    with subprocess.Popen([sys.executable, "-c", FREEZES], stdout=subprocess.PIPE) as frozen:
        try:
            frozen.stdout.readline()
            put(team.path, {"wiki/new.md": "A narwhal."})
            result = team.search("narwhal")
            assert (result.mode, result.hits[0].path) == ("keyword", "wiki/new.md")
            assert f"process {frozen.pid} is frozen" in result.warnings[0]
            assert "frozen" in "".join(team.status().warnings)
            assert "frozen" in "".join(check.fix for check in team.doctor().checks)
        finally:
            frozen.send_signal(signal.SIGKILL)
    stand_in = team._runtime.index_and_embeddings()[0].stand_in().folder
    assert stand_in.exists()
    assert team.search("narwhal").warnings == ()
    assert not stand_in.exists()


def test_a_full_cache_costs_a_warning(team, monkeypatch):
    store, (cache,) = Catalog.store, cached("models")

    def store_unless_in_the_cache(catalog, *given, **named):
        if catalog._file.is_relative_to(cache.parent):
            raise apsw.FullError("database or disk is full")
        store(catalog, *given, **named)

    with monkeypatch.context() as full:
        full.setattr(Catalog, "store", store_unless_in_the_cache)
        result = team.search("seals")
    assert result.hits[0].path == "wiki/zoo.md"
    assert "disk is full" in result.warnings[0]
    assert team.search("seals").warnings == ()
