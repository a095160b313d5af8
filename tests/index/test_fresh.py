"""Changes that wait for a commit to tantivy are found just as committed ones are."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import vaultmem
from tests.searching import AT_ENDPOINT, cached, found, opened
from tests.support import paths, put
from vaultmem.index import generation, indexer, records
from vaultmem.index.indexer import Index
from vaultmem.index.records import RecordBuilder
from vaultmem.search.ranking import Ranker

WORDS = ["apple", "pear", "plum", "los", "de", "la", "copias", "running", "runs", "db-01", "C#", "数据库"]


def segment_files():
    return sorted(file.name for file in cached("indexes/*/*/passages/*"))


def cache_bytes():
    return b"".join(f.read_bytes() for f in (*cached("indexes/**/*"), *cached("embeddings/**/*")) if f.is_file())


def keyword_hits(vault, query, **filters):
    hits = vault.search(query, 1000, mode="keyword", **filters).hits
    return sorted((hit.path, hit.start_line, hit.end_line, hit.text, hit.id or "", hit.date or "") for hit in hits)


def test_a_write_is_found_with_no_commit(vault):
    assert found(vault, "walrus") == []
    before = segment_files()
    path = vault.log.add("Fed the walrus.").path
    assert paths(vault.search("walrus", mode="keyword", people=True)) == [path]
    assert segment_files() == before


@pytest.mark.parametrize("length", [3, 39, 43, 70])
def test_a_fresh_passage_scores_as_its_committed_twin(tmp_path, length):
    text = "walrus walrus " + "ice " * length
    with opened(tmp_path, {"a/n.md": text, "b.md": "walrus", "c.md": "seal on the ice"}) as vault:
        found(vault, "walrus")
        put(tmp_path, {"b/n.md": text})
        scores = {hit.path: hit.score for hit in vault.search("walrus ice", mode="keyword").hits}
    assert scores["a/n.md"] == scores["b/n.md"] != scores["b.md"]


@pytest.mark.slow
@pytest.mark.parametrize("most_fresh", [12, 400])
def test_any_run_of_changes_gives_the_hits_of_a_rebuild(vault, monkeypatch, most_fresh):
    monkeypatch.setattr(generation, "_MOST_FRESH", most_fresh)
    chance = random.Random(most_fresh)
    for _ in range(60):
        text, note = " ".join(chance.choices(WORDS, k=6)), vault.path / f"n{chance.randrange(6)}.md"
        chance.choice(
            [
                lambda text=text: vault.log.add(f"{text}\n# not a heading %% nor a comment"),
                lambda text=text: vault.person("ana").messages.add(text, "user"),
                lambda text=text, note=note: note.write_text(f"#ops {text}\n## More\n{text}"),
                lambda note=note: note.unlink(missing_ok=True),
            ]
        )()
        found(vault, "apple")
    searches = [(word, {}) for word in ("apple", "runs", "db-01", "C#", "数据库", '"apple pear"', "copias")]
    searches += [("plum", {"tag": "ops"}), ("plum", {"since": "2020"}), ("pear", {"kind": "message"})]
    before = [keyword_hits(vault, query, **filters) for query, filters in searches]
    vault.index(rebuild=True)
    assert [keyword_hits(vault, query, **filters) for query, filters in searches] == before
    assert all(before[:5])


def test_only_the_appended_entries_are_cut(vault, monkeypatch):
    for number in range(5):
        vault.log.add(f"Entry {number}.")
    found(vault, "entry")
    texts, cut = [], records.cut
    monkeypatch.setattr(records, "cut", lambda lines, first: texts.extend(lines) or cut(lines, first))
    vault.log.add("Entry 5.")
    assert len(vault.search("entry", mode="keyword", kind="log").hits) == 6
    assert texts == ["Entry 5."]


def test_a_line_typed_onto_the_last_entry_becomes_part_of_it(vault):
    receipt = vault.log.add("First line.")
    found(vault, "line")
    with (vault.path / receipt.path).open("a") as file:
        file.write("  > Walrus line.\n")
    (hit,) = vault.search("walrus", mode="keyword").hits
    assert (hit.id, hit.text) == (receipt.id, "First line.\nWalrus line.")


def test_another_process_sees_a_fresh_change(tmp_path):
    with opened(tmp_path, {"a.md": "apple"}) as one, opened(tmp_path, {}) as other:
        assert found(one, "apple") == found(other, "apple") == ["a.md"]
        put(tmp_path, {"a.md": "lemon"})
        assert found(one, "lemon") == found(other, "lemon") == ["a.md"]
        assert found(other, "apple") == []


def test_searches_run_side_by_side(tmp_path, monkeypatch):
    both, rank = threading.Barrier(2, timeout=30), Ranker.rank
    monkeypatch.setattr(Ranker, "rank", lambda *arguments: (both.wait(), rank(*arguments))[1])
    with opened(tmp_path, {"a.md": "apple", "b.md": "pear"}) as vault, ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda word: found(vault, word), ["apple", "pear"])) == [["a.md"], ["b.md"]]


@pytest.mark.slow
def test_a_run_that_is_cut_short_keeps_its_work(tmp_path, monkeypatch):
    def stop(task, done, total):
        if done == 30:
            raise KeyboardInterrupt

    monkeypatch.setattr("vaultmem.index.scan._BATCH_SIZE", 10)
    monkeypatch.setattr("vaultmem.index.generation._MAX_COMMIT_INTERVAL", 0)
    put(tmp_path, {f"n{n}.md": f"apple {n}" for n in range(40)})
    with vaultmem.open_vault(tmp_path, progress=stop) as vault, pytest.raises(KeyboardInterrupt):
        found(vault, "apple")
    rebuilt, record = set(), RecordBuilder.record
    monkeypatch.setattr(
        RecordBuilder, "record", lambda self, note, stamp: (rebuilt.add(note.path), record(self, note, stamp))[1]
    )
    with vaultmem.open_vault(tmp_path) as vault:
        assert len(found(vault, "apple", limit=100)) == 40
    assert 0 < len(rebuilt) < 40


@pytest.fixture
def large(vault, endpoint, monkeypatch):
    """A vault that counts as too large to rebuild on the spot, and the id of a message in its index."""
    monkeypatch.setattr(indexer, "_REBUILT_AT_ONCE", 0)
    put(vault.path, AT_ENDPOINT)
    vault.person("ana").messages.add("Hello.", "user")
    id = vault.person("ana").messages.add("My zyzzyva escaped.", "user").id
    vault.index()
    return vault, id


@pytest.mark.slow
def test_forgotten_text_is_hidden_at_once_and_erased_by_index(large):
    vault, id = large
    vault.forget(id)
    assert "zyzzyva" not in str(vault.search("zyzzyva escaped").hits)
    assert any("pending" in warning for warning in vault.status().warnings)
    assert any("pending" in check.detail for check in vault.doctor().checks)
    assert b"zyzzyva" in cache_bytes()
    vault.index()
    assert b"zyzzyva" not in cache_bytes()
    assert not any("pending" in warning for warning in vault.status().warnings)


@pytest.mark.slow
def test_a_tombstone_alone_hides_its_entry(large):
    vault, id = large
    (file,) = vault.path.glob("people/*/messages/*")
    before, times = file.read_bytes(), file.stat()
    put(vault.path, {"people/ana/forgotten.md": f'- x <!-- {{"forgets":["{id}"]}} --> ^aaaaaaaaaaaa\n'})
    assert found(vault, "zyzzyva") == []
    assert (file.read_bytes(), file.stat().st_mtime_ns) == (before, times.st_mtime_ns)


@pytest.mark.slow
def test_searches_go_on_while_forgotten_text_is_erased(large, monkeypatch):
    vault, id = large
    rebuilding, may_go_on, done = threading.Event(), threading.Event(), threading.Event()
    create, compact = Index._create, Index.compact
    monkeypatch.setattr(indexer, "_REBUILD_DELAY", 0)
    monkeypatch.setattr(Index, "_create", lambda *args: (rebuilding.set(), may_go_on.wait(30), create(*args))[2])
    monkeypatch.setattr(Index, "compact", lambda *args: (compact(*args), done.set()))
    vault.forget(id)
    found(vault, "hello")
    assert rebuilding.wait(30)
    path = vault.person("ben").messages.add("A walrus.", "user").path
    assert paths(vault.search("walrus", 1, people=True)) == [path]
    may_go_on.set()
    assert done.wait(30)
    assert b"zyzzyva" not in cache_bytes()
    assert paths(vault.search("walrus", mode="keyword", people=True)) == [path]
