"""What scripts/fuzz.py has found. The targets run here without atheris."""

import runpy

import pytest

from tests.support import PROJECT

TARGETS = runpy.run_path(str(PROJECT / "scripts" / "fuzz.py"))["TARGETS"]
FINDS = {
    "a tab after a property": ("properties", "---\na: \t\nc:\n---\n§a§x"),
    "a tab in a list": ("properties", "---\na: [\t]\n---\n§b§x"),
    "a quote that opens a file joins the entry above": ("merge", "§> ours§- <!-- {} --> ^a"),
    "so does an indented item": ("merge", "§  - ours§- theirs"),
    "a loose line joins the other side's hot topic": ("merge", "§ours§## topic\ntheirs"),
    "a masked value looks like a secret again": ("secrets", "--token paSswd://l\0"),
}


@pytest.mark.parametrize(("target", "text"), FINDS.values(), ids=FINDS)
def test_a_find_stays_mended(target, text):
    TARGETS[target][0](text.encode())


@pytest.mark.parametrize("target", TARGETS)
def test_each_target_takes_its_seed(target):
    check, seed = TARGETS[target]
    check(seed.encode())
