import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.support import VAULTMEM
from tests.sync.team import NOTE, Machine, script, settle


@pytest.mark.slow
def test_a_sync_killed_at_any_step_is_finished_by_the_next(team, ana, tmp_path_factory):
    ana.put({"Gone.md": "old", "Clash.md": "old", "Moved.md": NOTE.upper()})
    ana.sync()
    ben = team.join("ben")
    (ana.root / "Gone.md").unlink()
    (ana.root / "Moved.md").rename(ana.root / "Renamed.md")
    ana.put({"Note.md": NOTE.replace("one", "1"), "Clash.md": "ana", "New.md": "new\n"})
    ana.sync()
    ben.put({"Clash.md": "ben", "Moved.md": NOTE.upper() + "SIX\n"})
    ben.git("remote", "set-url", "origin", "../remote.git")
    for step in count(1):
        folder = tmp_path_factory.mktemp("killed")
        for source in (ben.root, team.remote):
            shutil.copytree(source, folder / source.name)
        victim = Machine(folder / "ben", "ben")
        killed = victim.sync_killed(at=step)
        assert any("SIX" in note.read_text() for note in victim.root.glob("*.md")), step
        # Editing a line that has just arrived is no clash: the next run knows which files arrived.
        arrived = victim.read("Note.md").startswith("1")
        victim.put({"Note.md": victim.read("Note.md").replace("1", "1!") + "six\n"})
        assert victim.sync().synced, step
        files = victim.files()
        assert files.pop("Renamed.md").decode() == NOTE.upper() + "SIX\n", step
        assert files.pop("Note.md").decode() == NOTE.replace("one", "1!" if arrived else "1") + "six\n", step
        assert sorted(data for path, data in files.items() if path.endswith(".md")) == [b"ana", b"ben", b"new\n"], step
        assert victim.git("status", "--porcelain") == ""
        assert not list(victim.root.rglob("*.lock"))
        if not killed:
            break
    assert step > 40


@pytest.mark.parametrize(
    ("command", "then"),
    [
        ("update-index", 'exec "$REAL" "$@"'),
        ("push", 'exec "$REAL" "$@"'),
        ("update-ref", "touch .git/HEAD.lock .git/refs/heads/main.lock; kill -9 $PPID; exit"),
    ],
)
@pytest.mark.slow
def test_a_git_that_outlives_the_sync_or_dies_with_it_does_no_harm(ana, ben, tmp_path, command, then):
    ana.put({"A.md": "a"})
    ana.sync()
    ben.put({"B.md": "b"})
    then = then if "kill" in then else f"kill -9 $PPID; {then}"
    shim = script(tmp_path / "bin/git", f'case " $* " in *" {command} "*) {then};; esac\nexec "$REAL" "$@"')
    variables = {"REAL": shutil.which("git"), "PATH": f"{shim.parent}:{os.environ['PATH']}"}
    done = subprocess.run([*VAULTMEM, "sync", "--operator", "ben"], cwd=ben.root, env=os.environ | variables)
    assert done.returncode == -9
    assert {"A.md", "B.md"} < settle(ben, ana).keys()


@pytest.mark.slow
def test_simultaneous_syncs_lose_nothing(ana, ben):
    def work(number):
        machine = (ana, ben)[number % 2]
        machine.vault.log.add(f"line {number}")
        return machine.sync().synced

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4)))
    settle(ana, ben)
    assert all(f"line {number}" in ana.text() for number in range(4))


def test_a_killed_writers_leftovers_are_never_committed(ana):
    ana.put({"wiki/.0a1b.vaultmem-tmp": "half"})
    assert not ana.sync().committed
    assert "half" not in ana.text()
