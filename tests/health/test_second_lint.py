"""A process that lints again keeps much from the last time. It must still find what a new process finds."""

import json

import pytest

from tests.support import commit, git, put, run

HOSTING = "Every client site runs on one host behind nginx, and is backed up each night to another."
ALOJAMIENTO = "Todos los sitios de clientes están en un host detrás de nginx, con copia cada noche en otro."
RICE = "Rinse the rice twice, boil it for twelve minutes, and let it rest under a lid for five more."
START = {
    "wiki/servers/web.md": "See [[Plan#Steps]], [[Rules]] and [[Later]].",
    "wiki/Plan.md": "## Steps\n[[Rules]]",
    "wiki/Rules.md": "[[Plan]]",
    "wiki/Alone.md": "Nothing.",
    "wiki/Hosting.md": f"{HOSTING} [[Plan]]",
    "wiki/Alojamiento.md": f"{RICE} [[Plan]]",
    "lessons/a.md": "Never deploy on Fridays.",
}
CHANGES = [
    {"wiki/Plan.md": "## Stages\n[[Rules]] [[Alone]]", "wiki/Alojamiento.md": f"{ALOJAMIENTO} [[Plan]]"},
    {"wiki/Rules.md": "---\nsuperseded_by: Hosting\n---\n", "lessons/a.md": "Pin tags.\n## Why\nSo.\n## How\nSo."},
    {"wiki/Later.md": "[[Plan]]", "old/Plan.md": "[[Rules]]", "wiki/a#b.md": ""},
    {"wiki/Hosting.md": "A walrus sleeps on the ice floe all day, and dives for clams when the sun goes down."},
]


@pytest.mark.slow
def test_it_agrees_with_a_first_one_after_each_change(root, vault, monkeypatch):
    monkeypatch.setattr("vaultmem.base.files._FINE_TICK_NS", -1)  # No file is too new to be kept.
    commit(root, START, when="2020-01-01T10:00:00Z")
    vault.index()
    seen = []

    def compare():
        found = {check.detail for check in vault.lint().checks if check.path}
        assert found == {
            check["detail"] for check in json.loads(run("lint", "--json").stdout)["checks"] if check["path"]
        }
        assert found not in seen[-1:]
        seen.append(found)

    compare()
    commit(root, {"wiki/servers/web.md": f"{START['wiki/servers/web.md']} Checked."})
    compare()
    git(root, "reset", "--hard", "HEAD^")
    compare()
    for change in CHANGES:
        put(root, change)
        compare()
    assert [any("nearly the same" in detail for detail in found) for found in seen[-5:]] == [
        False,
        True,
        True,
        True,
        False,
    ]
