"""The daily commands read only what is new or asked for, and still miss nothing."""

import time

import pytest

from tests.past_work import work
from tests.support import put
from vaultmem.notes.tree import Tree, listing_once

KEY = "AKIA" + "QWERTYUIOPASDFGH"


@pytest.fixture
def reads(vault, monkeypatch):
    """The files of turns that are read from now on. No file counts as too new to be trusted."""
    monkeypatch.setattr("vaultmem.base.files._FINE_TICK_NS", -1)
    put(vault.path, {"wiki/Café plan.md": "A plan.", "wiki/Lonely.md": "Alone."})
    work(vault, "a", [("read [the plan](wiki/Caf%C3%A9%20plan.md) for me", "It is a plan.")], days_ago=30)
    for day in range(2, 6):
        work(vault, f"b{day}", [(f"why does job {day} hang?", "It waits for a lock.")], by="ben", days_ago=day)
    paths, read = set(), Tree.read
    monkeypatch.setattr(
        Tree, "read", lambda tree, path: paths.update([path] * ("/sessions/" in path)) or read(tree, path)
    )
    return paths


def test_links_reads_only_the_turns_that_may_link(vault, reads):
    (turn,) = vault.links("Café plan").incoming
    reads.clear()
    assert vault.links("Café plan").incoming == (turn,)
    assert reads <= {turn}
    work(vault, "b2", [("see [[café plan]]", "Seen.")], by="ben", days_ago=2)
    assert len(vault.links("Café plan").incoming) == 2


def test_a_second_lint_reads_only_the_turns_that_have_changed(vault, reads):
    def findings():
        return [(check.name, check.path) for check in vault.lint().checks if check.path]

    assert findings() == [("orphans", "wiki/Lonely.md")]
    reads.clear()
    findings()
    assert not [path for path in reads if "ben" in path]
    file = min(vault.path.glob("operators/ben/sessions/*"))
    file.write_text(f"{file.read_text()}- Use {KEY}.\n")
    for _ in range(2):
        assert ("secrets", file.relative_to(vault.path).as_posix()) in findings()


def test_activity_by_one_operator_passes_over_the_others(vault, reads):
    vault.activity()
    reads.clear()
    assert [event.operator for event in vault.activity(by="ana").events] == ["ana"]
    assert len([path for path in reads if "ben" in path]) == 1


def test_a_folder_is_listed_once_unless_a_write_touches_it(root, vault):
    tree = vault._workspace().tree
    put(root, {"wiki/inner/a.md": "One."})
    time.sleep(0.05)  # Within a tick of the disk's clock, a folder is not trusted.
    with listing_once():
        first = tree.stamps(["wiki"])
        put(root, {"wiki/inner/a.md": "Edited in place."})
        assert tree.stamps(["wiki"]) == first
        vault.notes.append("wiki/inner/a.md", "Two.")
        assert tree.stamps(["wiki"]) != first
