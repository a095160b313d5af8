import pytest

import vaultmem
from tests.ingest.documents import page, pdf, text_at
from tests.support import put, repository


def test_a_file_becomes_a_source_whose_pages_can_be_cited(vault, tmp_path):
    put(tmp_path, {"Contract.pdf": pdf(text_at(600, "One."), text_at(600, "Ninety days."))})
    (path,) = vault.view(project="shop").ingest(tmp_path / "Contract.pdf").written
    note = vault.read("[[contract#Page 2]]")
    assert (note.path, note.text) == (path, "# Page 2\n\nNinety days.\n")
    assert [note.properties[name] for name in ("type", "source", "project")] == ["source", "Contract.pdf", "shop"]


def test_a_url_gives_one_page_and_follows_no_link(vault, serve):
    site = serve({"/": page("Our terms.", "/more", head="<title>Host terms</title>"), "/more": page("More.")})
    report = vault.ingest(site.url + "/", rate=10_000)
    assert (report.written, report.skipped) == (("wiki/sources/host-terms.md",), ())
    assert "/more" not in site.asked


def test_a_second_ingest_updates_the_note_and_keeps_its_added_properties(vault, tmp_path):
    (path,) = vault.ingest(put(tmp_path / "in", {"a.txt": "One.", "b.txt": "Two."})).written[:1]
    vault.notes.set(path, "client", "Acme")
    (put(tmp_path / "in", {"a.txt": "Three."}) / "b.txt").unlink()
    assert path in vault.ingest(tmp_path / "in").written
    assert vault.read(path).properties["client"] == "Acme"
    assert vault.read("b").text.endswith("Two.\n")


def test_a_deleted_files_note_is_retired_until_the_file_is_back(vault, tmp_path):
    files = {f"{name}.md": f"About {name}." for name in "abcd"}
    vault.ingest(put(tmp_path / "docs", files))
    for name in "bcd":
        (tmp_path / "docs" / f"{name}.md").unlink()
    assert "wiki/sources/b.md is retired, since docs/b.md is gone." in vault.ingest(tmp_path / "docs").warnings
    assert [vault.read(name).properties.get("status") for name in "ab"] == [None, "retired"]
    assert vault.ingest(tmp_path / "docs").written == ()
    vault.ingest(put(tmp_path / "docs", files))
    assert not vault.read("b").properties["status"]


def test_a_folder_that_is_not_there_retires_nothing(vault, tmp_path):
    vault.ingest(put(tmp_path / "docs", {"a.md": "One."}))
    (tmp_path / "docs").rename(tmp_path / "away")
    assert vault.ingest(tmp_path / "docs").written == ()


@pytest.mark.parametrize("source", ["", "docs", "docs/guide", "docs/guide/setup.md"])
def test_a_file_of_a_repository_is_cited_by_its_path_there(vault, tmp_path, source):
    folder = repository(put(tmp_path / "shop", {"docs/guide/setup.md": "Run it."}))
    (path,) = vault.ingest(folder / source).written
    assert vault.read(path).properties["source"] == "docs/guide/setup.md"


def test_a_docs_folder_gets_readable_names_and_passes_lint(vault, tmp_path):
    docs = put(tmp_path / "docs", {"agents.md": "[Start](../Home.md#no-such) [code](../app.py)", "home.md": "Hello."})
    assert vault.ingest(docs).written == ("wiki/sources/docs-agents.md", "wiki/sources/docs-home.md")
    assert not vault.lint(strict=True).failed


def test_a_source_takes_no_notes_name(vault, tmp_path):
    put(vault.path, {"wiki/clients/Acme.md": "Our client."})
    vault.ingest(put(tmp_path, {"acme.txt": "Brochure."}) / "acme.txt")
    assert vault.read("Acme").text == "Our client."


@pytest.mark.parametrize(("scope", "source"), [("team", "people"), ("team", "people/p/a.md"), ("people", "../a.txt")])
def test_it_copies_nothing_across_scopes(vault, scope, source):
    put(vault.path, {"people/p/a.md": "Private.", "../a.txt": "x"})
    with pytest.raises(vaultmem.Refused):
        vault.view(scopes=[scope]).ingest(vault.path / source)
