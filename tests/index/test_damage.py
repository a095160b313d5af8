"""Whatever happens to a file of the cache, the same hits come back."""

import os
import shutil
from contextlib import ExitStack

import pytest

from tests.searching import AT_ENDPOINT, cached, opened
from vaultmem.index import indexer
from vaultmem.index.records import Document
from vaultmem.index.segments import Segments

NOTES = AT_ENDPOINT | {f"n{n}.md": f"apple word{n} {'pear ' * n}" for n in range(10)}
HARMS = {
    "deleted": lambda file: file.unlink(),
    "emptied": lambda file: os.truncate(file, 0),
    "halved": lambda file: os.truncate(file, file.stat().st_size // 2),
    "overwritten": lambda file: file.write_bytes(b"\xa7" * file.stat().st_size),
}
PARTS = {
    "pointer": "indexes/*/current",
    "catalog": "indexes/*/*/catalog.db",
    "passage terms": "indexes/*/*/passages/*.term",
    "passage fields": "indexes/*/*/passages/*.fast",
    "note list": "indexes/*/*/notes/meta.json",
    "vectors": "embeddings/*/*.db",
    "model name": "embeddings/*/model.json",
}


@pytest.mark.parametrize("while_open", [False, True])
@pytest.mark.parametrize("part", PARTS)
@pytest.mark.slow
def test_a_harmed_file_is_made_again(tmp_path, endpoint, part, while_open):
    with opened(tmp_path, NOTES) as vault:
        before = vault.search("apple word7")
    for harm in HARMS.values():
        with ExitStack() as stack:
            vault = stack.enter_context(opened(tmp_path, {}))
            assert vault.search("apple word7").hits == before.hits
            if not while_open:
                vault.close()
                vault = stack.enter_context(opened(tmp_path, {}))
            harm(*cached(PARTS[part]))
            after = vault.search("apple word7")
        assert after.mode == "hybrid"
        assert after.hits == before.hits
        if not while_open and part not in ("pointer", "vectors", "model name"):
            assert "so it was rebuilt" in after.warnings[0]
    if part != "vectors":
        assert sum("|" in text or "\n" in text for text in endpoint.texts) == 10


@pytest.mark.slow
def test_the_whole_cache_may_vanish_while_the_vault_is_open(tmp_path, endpoint):
    with opened(tmp_path, NOTES) as vault:
        before = vault.search("apple word7")
        for folder in (*cached("indexes"), *cached("embeddings")):
            shutil.rmtree(folder)
        after = vault.search("apple word7")
    assert after.mode == "hybrid"
    assert after.hits == before.hits
    assert after.warnings == ("the index was deleted, so it was rebuilt.",)


@pytest.mark.slow
def test_an_index_of_another_format_is_rebuilt(tmp_path, endpoint, monkeypatch):
    with opened(tmp_path, NOTES) as vault:
        vault.index()
    monkeypatch.setattr(indexer, "INDEX_FORMAT", indexer.INDEX_FORMAT + 1)
    with opened(tmp_path, {}) as vault:
        report = vault.index()
    assert report.notes == 10
    assert report.embedded == 0
    assert "another format" in report.warnings[0]
    assert len(cached("indexes/*/*/catalog.db")) == 1


def test_a_commit_that_was_killed_before_its_last_step_can_be_made_again(tmp_path):
    Segments(tmp_path).replace([], [Document(id, id, "apple", ["every"]) for id in range(3)])
    before = (tmp_path / "meta.json").read_bytes()
    Segments(tmp_path).replace([1], [])
    (tmp_path / "meta.json").write_bytes(before)
    Segments(tmp_path).replace([1], [])
    assert Segments(tmp_path).without(set()).size == 2
