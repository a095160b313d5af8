import shutil
import subprocess
import sys
from datetime import UTC, date, datetime

import pytest

from tests.ingest.documents import SHOP, docx, paragraph, pdf, text_at
from tests.support import git, put, run, run_json, second_clone
from vaultmem.base.clock import Clock
from vaultmem.base.errors import InvalidInput, Refused
from vaultmem.ingest.site_pages import last_ingested


@pytest.fixture
def docs(tmp_path):
    return put(tmp_path / "docs", {"a.md": "# A\nApples.\n", "b.txt": "Bread.", "sub/c.md": "Cake.\n"})


def snapshot(root):
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in (root / "sites").rglob("*.*")}


@pytest.fixture
def shop_note(ingest, notes, tmp_path):
    ingest(put(tmp_path / "web", {"home.html": SHOP}))
    return notes()["home"]


def test_a_page_gets_its_properties_from_the_markup(shop_note):
    assert shop_note.startswith("---\ntype: page\ntitle: Rye Bakery\nsource: web/home.html\ndate: 2024-03-05\n")


def test_a_shops_short_facts_stay(shop_note):
    for kept in (
        *("## Hours", "Saturday", "8:00-13:00", "- Rye loaf 4.20 €", "Oat cookie 1.10 €", r"| EU \| UK | 9 € |"),
        *("### Gluten free?\n\nOn Fridays.", "Parking", "Behind the church.", "````\norder --loaves 2\n```\n````"),
        *(r"\<!-- %\% [\[secret]]", "hi@rye.example"),
    ):
        assert kept in shop_note


def test_a_shops_boilerplate_goes(shop_note):
    for dropped in ("privacy", "Logo", "Frontpage", "Breadcrumb", "Add to cart", "track", "rights reserved"):
        assert dropped not in shop_note


@pytest.fixture
def documents_report(ingest, tmp_path):
    """One text was ingested as a Word file, and as a PDF with page footers and a blank third page."""
    cells = [(72, 600, "Zone"), (172, 600, "Price"), (72, 580, "EU"), (172, 580, "9")]
    table = "".join(f"{x - 4} {y - 6} 100 20 re S\n" + text_at(y, text, x=x) for x, y, text in cells)
    first = text_at(700, "Shipping", 20) + text_at(615, "• Packed by hand") + table + text_at(30, "Rye page 1")
    second = text_at(700, "Sent daily.") + text_at(30, "Rye page 2")
    row = "<w:tr><w:tc>{}</w:tc><w:tc>{}</w:tc></w:tr>".format
    rows = row(paragraph("Zone"), paragraph("Price")) + row(paragraph("EU"), paragraph("9"))
    word = paragraph("Shipping", "Heading1") + paragraph("Packed by hand", "Bullet") + f"<w:tbl>{rows}</w:tbl>"
    return ingest(put(tmp_path / "in", {"p.pdf": pdf(first, second, ""), "w.docx": docx(word)}))


def test_a_document_keeps_its_structure(documents_report, notes):
    for name in "pw":
        assert "# Shipping\n\n- Packed by hand\n\n| Zone | Price |\n| --- | --- |\n| EU | 9 |" in notes()[name]


def test_a_pdfs_page_footers_go(documents_report, notes):
    assert "Rye page" not in notes()["p"]


def test_a_blank_page_of_a_pdf_is_reported(documents_report):
    assert "no text on page 3" in documents_report.warnings[0]


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("x.pdf", pdf("0 0 600 700 re f"), "scanned"),
        ("x.pdf", pdf(text_at(700, "Hush"), encrypted=True), "encrypted"),
        ("x.pdf", b"%PDF-1.4 and no more", "broken"),
        ("x.docx", b"PK\x03\x04", "broken"),
        ("x.docx", b"\xd0\xcf\x11\xe0", "encrypted"),
        ("x.docx", docx(paragraph("a" * 50_000)), "larger"),
        ("x.txt", b"a" * 50_000, "larger"),
    ],
    ids=range(7),
)
def test_an_unreadable_file_is_skipped_without_losing_its_note(ingest, notes, tmp_path, name, data, reason):
    sound = {"x.pdf": pdf(text_at(700, "Hello")), "x.docx": docx(paragraph("Hello")), "x.txt": "Hello"}[name]
    ingest(put(tmp_path / "in", {name: sound}))
    report = ingest(put(tmp_path / "in", {name: data, "y.pptx": b"PK"}), max_bytes=10_000)
    assert [x.path for x in report.skipped] == [f"in/{name}", "in/y.pptx"]
    assert reason in report.skipped[0].reason
    assert "not supported" in report.skipped[1].reason
    assert "Hello" in notes()["x"]


def test_a_second_run_touches_only_what_changed(ingest, notes, docs, root):
    ingest(docs)
    before = snapshot(root)
    assert ingest(docs).unchanged == 3
    assert snapshot(root) == before
    (put(docs, {"a.md": "Apricots."}) / "b.txt").unlink()
    report = ingest(docs)
    assert report.written == ("sites/shop/a.md",)
    assert report.removed == ("sites/shop/b.md",)
    assert report.unchanged == 1
    assert snapshot(root)[root / "sites/shop/sub-c.md"] == before[root / "sites/shop/sub-c.md"]


def test_no_note_shows_where_the_source_lies_on_the_machine(ingest, notes, docs):
    assert ingest(docs).written
    assert str(docs.parent) not in "".join(notes().values())


def test_notes_by_hand_and_of_other_sources_stay(ingest, notes, docs, root, tmp_path):
    put(root, {"sites/shop/a.md": "---\nsource: docs/a.md\n---\nMine.\n"})
    ingest(docs)
    before = notes()
    report = ingest(put(tmp_path / "other/docs", {"a.md": "Anchovies."}))
    assert "Mine." in before["a"]
    assert before.items() < notes().items()
    assert "same name" in report.warnings[0]


def test_a_moved_folder_is_recognised(ingest, docs, tmp_path):
    ingest(docs)
    assert ingest(shutil.move(docs, tmp_path / "new/docs")).unchanged == 3


def test_a_missing_folder_removes_nothing(ingest, notes, docs):
    ingest(docs)
    shutil.rmtree(docs)
    assert ingest(docs).skipped[0].path == "docs"
    assert len(notes()) == 3


def test_a_source_sets_no_property_but_its_title(ingest, vault, tmp_path):
    text = "---\ntitle: 'A: b'\nstatus: answered\npublished: true\n---\n---\ntype: x\n---\nText."
    ingest(put(tmp_path / "in", {"a.md": text}))
    note = vault.read("sites/shop/a.md")
    assert set(note.properties) == {"type", "title", "source", "date", "ingested", "digest"}
    assert note.properties["title"] == "A: b"


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("status: draft", "draft"),
        ("estado: Borrador", "draft"),
        ("draft: true", "draft"),
        ("published: false", "draft"),
        ("status: deprecated", "retired"),
        ("superseded_by: '[[b]]'", "retired"),
    ],
)
def test_a_note_is_withheld_for_as_long_as_its_source_is(ingest, vault, tmp_path, line, status):
    def is_served_after(text):
        ingest(put(tmp_path / "in", {"a.md": text}))
        return vault._workspace().policy.serves(vault._reader().load("sites/shop/a.md"))

    assert not is_served_after(f"---\n{line}\n---\nText.")
    assert vault.read("sites/shop/a.md").properties["status"] == status
    assert is_served_after("Text.")
    assert not is_served_after(f"---\n{line}\n---\nText.")
    assert is_served_after("New text.")


def test_a_status_that_the_owner_set_outlasts_the_sources(ingest, notes, root, tmp_path):
    ingest(put(tmp_path / "in", {"a.md": "---\nstatus: draft\n---\nText."}))
    put(root, {"sites/shop/a.md": notes()["a"].replace("\nstatus: draft", "\nstatus: retired")})
    ingest(put(tmp_path / "in", {"a.md": "New text."}))
    assert "\nstatus: retired\n" in notes()["a"]


def test_a_secret_in_a_source_is_masked(ingest, notes, tmp_path):
    report = ingest(put(tmp_path / "in", {"a.md": "ghp_" + "a1B2c3" * 6}))
    assert "a1B2c3" not in notes()["a"]
    assert "masked" in report.warnings[0]


def test_each_file_gets_a_safe_name_of_its_own(ingest, notes, tmp_path):
    names = ["a b.md", "a-b.txt", "con.md", "CLAUDE.md", "営業時間.md", "#.md", "é" * 120 + ".md"]
    ingest(put(tmp_path / "in", {name: name[:9] for name in names}))
    assert len(notes()) == 7
    assert {"a-b", "営業時間"} <= notes().keys()
    assert not {"con", "claude"} & notes().keys()


def test_a_symbolic_link_is_not_followed(ingest, docs, tmp_path):
    (docs / "link").symlink_to(put(tmp_path / "private", {"p.md": "Private."}))
    report = ingest(docs)
    assert len(report.written) == 3
    assert "symbolic link" in report.skipped[0].reason


def test_a_source_that_overlaps_the_sites_folder_is_refused(ingest, root):
    for source in (root / "sites/shop/a.md", root / "sites/shop", root):
        with pytest.raises(Refused):
            ingest(source)


def test_a_missing_or_malformed_source_is_refused(ingest):
    for sources in ((), ("",), ("ftp://127.0.0.1/",), ("http://",)):
        with pytest.raises(InvalidInput):
            ingest(*sources)


def test_a_later_run_moves_the_stamp_but_not_the_dates(ingest, notes, vault, docs, monkeypatch):
    workspace = vault._workspace()
    assert last_ingested(workspace, "shop") is None
    ingest(docs)
    before = notes()
    monkeypatch.setattr(Clock, "now", lambda self: datetime(2090, 1, 2, tzinfo=UTC))
    ingest(docs)
    assert notes() == before
    assert last_ingested(workspace, "shop") == last_ingested(workspace, "sites/shop") == date(2090, 1, 2)


@pytest.mark.slow
def test_a_synced_ingest_is_up_to_date_on_another_clone(root, docs):
    other = second_clone(root)
    assert run_json("site", "ingest", "My Shop", docs, "--sync", "--vault", root)["synced"]
    git(other, "pull", "-q")
    assert "3 unchanged" in run("site", "ingest", "My Shop", docs, "--vault", other).stdout
    assert not git(other, "status", "--porcelain")
    assert "site: My Shop\n" in next(other.glob("sites/*/a.md")).read_text()


@pytest.mark.slow
def test_only_markdown_and_text_work_without_the_extra(root, docs):
    put(docs, {"d.html": "<p>Dates</p>"})
    code = (
        "import sys, vaultmem; sys.modules.update(dict.fromkeys(['bs4', 'lxml', 'pdfplumber', 'mammoth', 'protego']))\n"
        "site = vaultmem.open_vault(sys.argv[1]).site('shop'); print(site.ingest([sys.argv[2]]))\n"
        "site.ingest(['http://127.0.0.1:0/'])"
    )
    done = subprocess.run([sys.executable, "-c", code, root, docs], capture_output=True, text=True)
    assert "sites/shop/a.md" in done.stdout
    assert ".[ingest]" in done.stdout
    assert ".[ingest]" in done.stderr
