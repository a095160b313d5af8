"""One bad day does not erase a site. `site remove` does."""

import pytest

import vaultmem
from tests.ingest.documents import moved, page
from tests.support import put, run, run_json
from vaultmem.health.doctor.run import site_checks

NAMES = ("a", "b", "c")
BACK_SOON = "<p>Down for maintenance</p>"


@pytest.fixture
def site(serve, ingest):
    server = serve({"/": page("Fresh bread", *NAMES)} | {f"/{name}": page(name) for name in NAMES})
    assert len(ingest(server.url).written) == 4
    return server


def warnings_of_doctor(vault):
    return [check.detail for check in site_checks(vault._workspace()) if check.fix]


@pytest.mark.slow
@pytest.mark.parametrize(
    "routes",
    [
        {"/": BACK_SOON},
        {"/": moved("/down"), "/down": BACK_SOON},
        {"/": f"<meta name=robots content=noindex>{BACK_SOON}"},
        {f"/{name}": 404 for name in NAMES},
        {"/robots.txt": "User-agent: *\nDisallow: /\nAllow: /$"},
    ],
    ids=["200", "302", "noindex", "404", "robots.txt"],
)
def test_a_bad_day_changes_no_note(site, ingest, notes, routes):
    before = notes()
    site.routes |= routes
    report = ingest(site.url)
    assert notes() == before
    assert len(report.held) >= 3
    assert "--force" in report.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize("down", [BACK_SOON, f"<meta name=robots content=noindex>{BACK_SOON}"])
def test_a_site_of_two_pages_survives_too(serve, ingest, notes, down):
    server = serve({"/": page("Fresh bread", "a"), "/a": page("A")})
    ingest(server.url)
    before = notes()
    server.routes["/"] = down
    ingest(server.url)
    assert notes() == before


@pytest.fixture
def one_page(serve, ingest):
    server = serve(
        {"/": page("We bake fresh bread, rolls and cakes each morning, and deliver them all over town by noon")}
    )
    ingest(server.url)
    return server


def test_a_site_of_one_page_survives_too(one_page, ingest, notes):
    before = notes()
    one_page.routes["/"] = BACK_SOON
    assert ingest(one_page.url).held == ("sites/shop/index.md",)
    assert notes() == before


def test_force_lets_the_only_page_shrink(one_page, ingest):
    one_page.routes["/"] = BACK_SOON
    assert ingest(one_page.url, force=True).written == ("sites/shop/index.md",)


@pytest.mark.slow
def test_a_small_source_of_a_large_site_is_guarded(site, ingest, tmp_path):
    ingest(put(tmp_path / "docs", {f"{number}.md": f"Text {number}" for number in range(9)}))
    site.routes["/"] = BACK_SOON
    assert ingest(site.url).removed == ()


def test_a_folder_that_lost_most_files_is_updated_without_removals(ingest, notes, tmp_path):
    docs = put(tmp_path / "docs", {f"{name}.md": name for name in NAMES})
    ingest(docs)
    (docs / "b.md").unlink()
    (docs / "c.md").unlink()
    report = ingest(put(docs, {"a.md": "New"}))
    assert report.written == ("sites/shop/a.md",)
    assert report.held == ("sites/shop/b.md", "sites/shop/c.md")


@pytest.mark.slow
def test_doctor_warns_until_the_site_is_back(site, ingest, vault):
    site.routes["/"] = [BACK_SOON, 500, site.routes["/"]]
    for _ in range(2):
        ingest(site.url)
        assert warnings_of_doctor(vault)[0].endswith("removed nothing: shop (3 notes)")
    ingest(site.url)
    assert warnings_of_doctor(vault) == []


@pytest.mark.slow
def test_the_command_fails_until_it_is_forced(site, root, vault):
    site.routes["/"] = page("We have moved")
    command = ("site", "ingest", "shop", site.url, "--vault", root)
    assert run(*command).returncode == 1
    assert len(run_json(*command, "--force")["removed"]) == 3
    assert warnings_of_doctor(vault) == []


def test_a_note_with_less_of_a_moved_file_is_updated_in_place(ingest, notes, root, tmp_path):
    """As after an upgrade, on a machine where the source lies elsewhere."""
    ingest(put(tmp_path / "old/web", {"a.html": "<p>Book here</p>"}))
    ingest(put(tmp_path / "new/web", {"a.html": "<p>Book <a href=https://book.example>here</a></p>"}))
    assert notes().keys() == {"a"}
    assert "book.example" in notes()["a"]


@pytest.fixture
def two_sites(vault, root, tmp_path):
    vault.site("My Shop").ingest(put(tmp_path / "docs", {"a.md": "Apples."}))
    put(root, {"sites/cafe/hours.md": "Nine to five.", "handoffs/cafe/question-1.md": "Dogs?"})


def test_the_list_describes_each_site(two_sites, vault):
    cafe, shop = vault.sites.list().sites
    assert cafe == vaultmem.SiteSummary("cafe", "sites/cafe", pages=1, sources=(), ingested=None, held=0)
    assert (shop.site, shop.sources) == ("My Shop", ("docs",))


def test_the_list_keeps_to_the_callers_scopes(two_sites, root):
    for scope, names in {"site:cafe": ["cafe"], "team": []}.items():
        with vaultmem.open_vault(root, scopes=[scope]) as vault:
            assert [site.site for site in vault.sites.list().sites] == names


def test_a_removed_site_keeps_its_hand_offs_and_what_was_written_by_hand(two_sites, vault, root):
    receipt = vault.site("cafe").remove()
    assert receipt.changed == ()
    assert "sites/cafe/hours.md" in receipt.warnings[0]
    assert (root / "handoffs/cafe/question-1.md").exists()
    assert vault.site("My Shop").remove().trashed
    assert [site.site for site in vault.sites.list().sites] == ["cafe"]
    with pytest.raises(vaultmem.NotFound):
        vault.site("My Shop").ask("When do you open?")


def test_the_record_of_forgotten_askers_outlives_a_site(two_sites, vault, root):
    tombstones = f"handoffs/cafe/{vaultmem.base.layout.TOMBSTONES}"
    put(root, {tombstones: "- forgotten"})
    assert tombstones not in vault.site("cafe").remove().changed
    assert (root / tombstones).exists()


def test_a_site_outside_the_callers_scopes_is_not_removed(two_sites, root):
    with vaultmem.open_vault(root, scopes=["site:My Shop"]) as vault, pytest.raises(vaultmem.Refused):
        vault.site("cafe").remove()
    assert (root / "sites/cafe/hours.md").exists()


def test_removing_an_unknown_site_is_an_error(vault):
    with pytest.raises(vaultmem.NotFound, match="site list"):
        vault.site("cafe").remove()


def test_a_late_retry_does_not_remove_a_new_site(two_sites, vault, root):
    vault.site("cafe").remove(request_id="r1")
    put(root, {"sites/cafe/new.md": "New."})
    assert vault.site("cafe").remove(request_id="r1").changed == ()


@pytest.mark.slow
def test_sites_are_listed_and_removed_at_the_command_line(two_sites, root):
    assert run("site", "remove", "My Shop", "--vault", root).stdout.startswith("removed sites/")
    assert run("site", "list", "--vault", root).stdout == "cafe: 1 page\n"
