"""Calls that wait for a sync share the next one, and a remote that hangs holds up nobody else."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

import pytest

from tests.searching import AT_ENDPOINT
from tests.serving import Serving
from tests.support import run_json
from tests.sync.team import before, script
from tests.watching import eventually

pytestmark = pytest.mark.slow

CALLERS = 45
"""More than the 40 threads in which a server runs its other calls."""


class HangingRemote:
    """Each call to a machine's remote is counted, hangs until `give_up`, and then fails."""

    def __init__(self, machine, folder):
        self._calls, self._end = folder / "calls", folder / "end"
        body = f"echo >> {self._calls}; until [ -e {self._end} ]; do sleep 0.1; done; exit 255"
        machine.git("config", "core.sshCommand", script(folder / "ssh", body))
        machine.git("config", "ssh.variant", "simple")
        machine.git("remote", "set-url", "origin", "git@example.invalid:vault")
        self.give_up()
        machine.sync()  # A person approves of the new address.
        self._end.unlink()
        self._calls.write_text("")

    def calls(self):
        return len(self._calls.read_text())

    def give_up(self):
        self._end.touch()


@pytest.fixture
def remote(ana, tmp_path):
    hanging = HangingRemote(ana, tmp_path)
    yield hanging
    hanging.give_up()


def test_a_call_does_not_share_a_sync_that_began_before_its_write(team, ana):
    may_push = Event()
    ana.put({"A.md": "a"})
    with ThreadPoolExecutor(2) as pool, before("push", lambda: may_push.wait(60)):
        pool.submit(ana.sync)
        eventually(lambda: ana.git("ls-tree", "HEAD", "A.md"))
        late = pool.submit(ana.vault.notes.write, "B.md", "b", sync=True)
        eventually((ana.root / "B.md").exists)
        may_push.set()
    assert late.result().synced
    assert "B.md" in team.paths()


def test_calls_behind_a_hanging_remote_share_a_sync_while_the_server_answers_others(ana, remote):
    ana.put({"vaultmem.toml": "format = 1\n" + AT_ENDPOINT["vaultmem.toml"]})  # So that no model is loaded.
    token = run_json("token", "add", "bot", "--vault", ana.root)["token"]
    logs = partial(ana.root.glob, "operators/bot/log/*.md")
    with Serving(ana.root) as server, ThreadPoolExecutor(CALLERS) as pool:
        try:
            waiting = [pool.submit(server.post, token, "log/add", text=f"line {n}", sync=True) for n in range(CALLERS)]
            eventually(lambda: sum(log.read_text().count("line ") for log in logs()) == CALLERS)
            assert server.http.get("/health").status_code == 200
            assert server.post(token, "log/add", text="no sync")["changed"]
            assert not any(call.done() for call in waiting)
        finally:
            remote.give_up()
        assert not any(call.result()["synced"] for call in waiting)
    assert remote.calls() <= 5  # Two, unless the last writers were just too late for the second.
