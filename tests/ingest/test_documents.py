"""PDF, DOCX and canvas files are searched and read where they lie."""

import json

import pytest

import vaultmem
from tests.ingest.documents import docx, paragraph, pdf, text_at
from tests.searching import cached, found
from tests.support import git, put
from tests.watching import Watching, eventually
from vaultmem.base.limits import FOR_HOOK
from vaultmem.notes.documents import Documents

CONTRACT = pdf(
    text_at(600, "This agreement is between Acme and the studio."),
    text_at(650, "Termination", 16) + text_at(600, "Either party may terminate with ninety days of notice."),
)
CANVAS = {
    "nodes": [
        {"id": "g", "type": "group", "label": "Launch", "x": 0, "y": 0, "width": 500, "height": 500},
        {"id": "a", "type": "text", "text": "Hire a walrus %% cheaply %%", "x": 10, "y": 10},
        {"id": "b", "type": "file", "file": "wiki/db.md", "x": 900, "y": 10},
    ],
    "edges": [{"fromNode": "a", "toNode": "b", "label": "guards"}],
}


@pytest.mark.slow
def test_a_pdf_is_searched_recalled_and_read_with_its_page(root, vault):
    put(root, {"wiki/contract.pdf": CONTRACT})
    before = git(root, "status", "--porcelain", "-uall")
    result = vault.search("terminate notice", mode="keyword")
    assert (result.hits[0].path, result.hits[0].page, result.warnings) == ("wiki/contract.pdf", 2, ())
    assert "Page 2" in vault.recall("how many days of notice to terminate", mode="keyword").text
    assert vault.read("[[contract.pdf#page=2]]").text == (
        "# Page 2\n\n## Termination\n\nEither party may terminate with ninety days of notice.\n"
    )
    assert git(root, "status", "--porcelain", "-uall") == before


@pytest.mark.slow
def test_the_text_of_a_word_file_follows_it_and_leaves_the_cache_with_it(root, vault):
    for word in ("walrus", "narwhal"):
        put(root, {"offer.docx": docx(paragraph(f"A {word}.")), "~$offer.docx": b"lock"})
        assert vault.search(word, mode="keyword").warnings == ()
    assert (found(vault, "walrus"), found(vault, "narwhal")) == ([], ["offer.docx"])
    (root / "offer.docx").unlink()
    assert found(vault, "narwhal") == []
    assert cached("documents/*/*") == []


@pytest.mark.slow
def test_a_broken_or_huge_document_is_named_and_stops_nothing_else(root, vault):
    huge = pdf(*[text_at(600, "x")] * 1001)
    put(root, {"a.pdf": CONTRACT[:200], "b.pdf": huge, "c.canvas": "[1", "d.md": "walrus", "e.docx": b"0" * 20_000_001})
    result = vault.search("walrus", mode="keyword")
    assert [hit.path for hit in result.hits] == ["d.md"]
    assert "4 skipped" in result.warnings[0]
    for name, reason in (("a.pdf", "broken"), ("b.pdf", "1,000 pages"), ("c.canvas", "no canvas"), ("e.docx", "20 MB")):
        with pytest.raises(vaultmem.UnreadableNote, match=reason):
            vault.read(name)


def test_a_text_that_an_older_reader_extracted_is_not_used(root, monkeypatch):
    documents = Documents(root)
    with monkeypatch.context() as older:
        older.setattr("vaultmem.notes.documents._CACHE_FORMAT", 1)
        older.setattr("vaultmem.notes.documents._run_parser", lambda *arguments: {"text": "Misread"})
        documents.extract("a.pdf", CONTRACT)
    with pytest.raises(vaultmem.UnreadableNote, match="not been extracted"):
        documents.note("a.pdf", CONTRACT)


def test_a_hook_waits_for_no_document(root, vault):
    put(root, {"contract.pdf": CONTRACT})
    result = vault.view(embed_budget=FOR_HOOK).search("terminate", mode="keyword")
    assert "not searched: contract.pdf" in result.warnings[0]
    assert cached("documents/*/*") == []


def test_a_document_that_outlasts_a_search_is_not_tried_by_the_next(root, monkeypatch):
    documents = Documents(root)
    assert not documents.extract("a.pdf", CONTRACT, 0.001)
    monkeypatch.setattr("subprocess.run", None)
    assert not documents.extract("a.pdf", CONTRACT, 0.001)


@pytest.mark.slow
def test_the_watcher_extracts_a_new_document_by_itself(root):
    with Watching(root) as watcher:
        put(root, {"contract.pdf": CONTRACT})
        eventually(lambda: cached("documents/*/*.json"))
        assert eventually(lambda: watcher.found("terminate")) == ["contract.pdf"]


def test_a_canvas_is_read_by_its_cards_groups_and_arrows(root, vault):
    put(root, {"Plan.canvas": json.dumps(CANVAS), "wiki/db.md": ""})
    expected = "[[wiki/db.md]]\n\n# Launch\n\nHire a walrus\n\n# Arrows\n\n- Hire a walrus → wiki/db.md: guards\n"
    assert vault.read("Plan.canvas").text == expected
    assert found(vault, "walrus")[0] == "Plan.canvas"
    assert vault.links("db").incoming == ("Plan.canvas",)


def test_a_document_among_a_sites_pages_is_not_given_to_customers(root, vault):
    put(root, {"sites/shop/Plan.canvas": json.dumps(CANVAS)})
    assert found(vault, "walrus")
    assert not vault._workspace().policy.serves(vault._reader().load("sites/shop/Plan.canvas"))
