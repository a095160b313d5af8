import os
import subprocess
import sys

import pytest

from tests.support import git
from tests.sync.model import run_model
from tests.sync.release import MISSING, ReleaseMachine, unpack_release
from tests.sync.team import Machine


@pytest.mark.slow
def test_a_team_in_random_order_converges_with_nothing_lost():
    counts = run_model(operations=80, steps=90)
    assert counts["kills that struck"]
    assert counts["texts checked"]


@pytest.fixture
def release(tmp_path):
    if not unpack_release(tmp_path / "release"):
        pytest.skip(MISSING)
    return tmp_path / "release"


@pytest.mark.slow
def test_a_team_with_one_clone_on_the_release_loses_nothing(release):
    assert run_model(operations=30, steps=40, releases=[release])["operations by the release"]


@pytest.mark.slow
def test_a_vault_that_the_release_made_needs_no_new_init(team, release):
    root = team.folder / "ana"
    subprocess.run([sys.executable, "-m", "vaultmem", "init", root], cwd=release, check=True, capture_output=True)
    git(root, "remote", "add", "origin", team.remote)
    git(team.remote, "config", "receive.maxInputSize", "100000")
    old = ReleaseMachine(Machine(root, "ana"), release)
    old.put({"talk.mp4": os.urandom(200_000), "A.md": "a", ".smart-env/cache": "", ".env": "PASSWORD=hunter2\n"})
    assert not old.sync().synced
    old.close()
    assert list(Machine(root, "ana").left_behind()) == [".env", ".smart-env/", "talk.mp4"]
    assert "A.md" in team.paths()
    assert ".env" not in team.paths()


@pytest.mark.slow
def test_a_lesson_reaches_the_other_clone_after_one_sync_on_each(ana, ben):
    ana.vault.lessons.add("Lower the TTL before moving DNS", why="Caches linger.", how="A day before.")
    ana.sync()
    ben.sync()
    assert "Lower the TTL before moving DNS" in ben.vault.context().text
