import json
import logging
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import vaultmem
from tests.support import put, run, run_json, second_clone
from tests.watching import Watching, eventually
from vaultmem.backends.local import ask_watcher
from vaultmem.backends.socket import watcher_folder
from vaultmem.backends.watcher_control import watcher_state
from vaultmem.base.settings.schema import WatchSettings
from vaultmem.watcher.service import LOG_BYTES, BoundedLog
from vaultmem.watcher.timers import Schedule

TELLING = "import sys\nfrom vaultmem.cli.main import run\nrun(sys.argv[1:])\nprint(*sys.modules, file=sys.stderr)"


def with_modules(*arguments):
    done = subprocess.run([sys.executable, "-c", TELLING, *arguments], capture_output=True, text=True, check=True)
    return done.stdout, set(done.stderr.split())


def warm(*arguments):
    """A busy machine may miss the short time-out, and the command then rightly does the work itself."""
    return eventually(lambda: "vaultmem.vault.runtime" not in (told := with_modules(*arguments))[1] and told)


@pytest.mark.slow
def test_a_warm_call_gives_what_a_cold_one_does(cheap, monkeypatch):
    put(cheap, {"wiki/a.md": "A zeppelin. #air", "people/p/facts.md": "Owns a zeppelin."})
    run_json("index")
    calls = [
        ("search", "zeppelin", "--json"),
        ("search", "zeppelin", "--scope", "team"),
        ("search", "a", "--tag", "air"),
    ]
    cold = [with_modules(*call)[0] for call in calls]
    monkeypatch.setenv("VAULTMEM_OPERATOR", "watcher-bot")
    with Watching(cheap):
        monkeypatch.delenv("VAULTMEM_OPERATOR")
        answers = [warm(*call, "--vault", cheap) for call in calls]
        assert [text for text, _ in answers] == cold
        assert {"tantivy", "numpy"}.isdisjoint(answers[0][1])
        assert "You are ops." in json.loads(warm("context", "--json")[0])["text"]
        assert "You are ana." in warm("context", "--operator", "ana")[0]
        assert "is no date" in run("search", "a", "--since", "soon").stderr


@pytest.mark.slow
def test_only_this_user_can_open_the_socket(watching):
    folder = Path(watcher_folder(watching.root))
    assert [path.stat().st_mode & 0o777 for path in (folder.parent, folder, folder / "socket")] == [0o700, 0o700, 0o600]
    with socket.socket(socket.AF_UNIX) as junk:
        junk.connect(str(folder / "socket"))
        junk.sendall(b"\xff not json\n")
    with pytest.raises(vaultmem.InvalidInput, match="a watcher does not do 'forget'"):
        ask_watcher(watching.root, "forget", {"id": "x"})
    assert watching.found("zeppelin") == ["a.md"]


@pytest.mark.slow
def test_a_watcher_of_another_version_is_passed_over(watching, monkeypatch):
    assert watching.search("zeppelin").mode == "hybrid"
    with monkeypatch.context() as other:
        other.setattr("vaultmem.backends.socket.__version__", "0.0.1")
        assert ask_watcher(watching.root, "search", {"query": "zeppelin"}) is None


@pytest.mark.slow
def test_a_hung_watcher_is_passed_over(watching):
    eventually(lambda: run_json("status")["mode"] == "hybrid")
    watching.process.send_signal(signal.SIGSTOP)
    put(watching.root, {"b.md": "walrus"})
    assert run_json("search", "walrus")["hits"][0]["path"] == "b.md"
    assert run_json("watch", "--stop")["pid"] == watching.process.pid


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_one_watcher_at_a_time_however_the_last_ended(watching, how):
    second = run("watch")
    assert second.returncode == 1
    assert f"process {watching.process.pid}" in second.stderr
    watching.process.send_signal(how)
    assert watching.process.wait(60) == (-how if how == signal.SIGKILL else 0)
    assert "Traceback" not in watching.log
    assert run_json("search", "zeppelin")["hits"][0]["path"] == "a.md"
    with Watching(watching.root) as following:
        assert following.found("zeppelin") == ["a.md"]


@pytest.mark.slow
def test_it_survives_a_cleaned_socket(watching):
    shutil.rmtree(watcher_folder(watching.root))
    assert watching.found("zeppelin") == ["a.md"]


@pytest.mark.slow
def test_it_ends_when_its_vault_is_deleted(watching):
    shutil.rmtree(watching.root)
    assert watching.process.wait(60) == 1


@pytest.mark.slow
def test_a_detached_watcher_runs_until_it_is_stopped(cheap, machine):
    try:
        started = run_json("watch", "--detach")
        assert watcher_state(cheap).pid == started["pid"]
        assert "has a watcher already" in run("watch", "--detach").stderr
    finally:
        stopped = run_json("watch", "--stop")
    assert stopped["pid"] == started["pid"]
    assert run_json("watch", "--stop")["pid"] is None
    assert [line.split()[3] for line in next(machine.glob("cache/logs/*.log")).read_text().splitlines()] == [
        "watching",
        "stopped",
    ]


def test_the_log_is_bounded(tmp_path):
    log = BoundedLog(tmp_path / "logs" / "a.log")
    for _ in range(300):
        log.emit(logging.makeLogRecord({"msg": "x" * 10_000}))
    assert LOG_BYTES / 4 < sum(file.stat().st_size for file in tmp_path.glob("logs/*")) <= LOG_BYTES


@pytest.mark.slow
def test_with_sync_work_travels_by_itself(cheap, monkeypatch):
    monkeypatch.setenv("VAULTMEM_WATCH_QUIET", "0.2")
    monkeypatch.setenv("VAULTMEM_WATCH_INTERVAL", "0.5")
    with vaultmem.open_vault(second_clone(cheap), "other") as other:
        with Watching(cheap, "--sync") as watching:
            other.notes.write("theirs.md", "walrus", sync=True)
            eventually(lambda: watching.found("walrus"))
            put(cheap, {"mine.md": "narwhal"})
            eventually(lambda: other.sync() and (other.path / "mine.md").exists())
        monkeypatch.setenv("VAULTMEM_WATCH_QUIET", "600")
        monkeypatch.setenv("VAULTMEM_WATCH_INTERVAL", "600")
        other.notes.write("first.md", "x", sync=True)
        with Watching(cheap, "--sync", "--idle-exit", "3") as watching:
            eventually((cheap / "first.md").exists)
            put(cheap, {"last.md": "x"})
            assert watching.process.wait(60) == 0
        assert other.sync().pulled
        assert (other.path / "last.md").exists()


def test_syncing_backs_off_while_offline():
    schedule, waits = Schedule(WatchSettings(quiet=5, interval=60)), []
    for synced in [False] * 9 + [True]:
        schedule.started()
        schedule.ended(0, synced=synced)
        waits.append(schedule.due)
        schedule.changed(0)
        assert schedule.due == (5 if synced else waits[-1])
    assert waits == [10, 20, 40, 80, 160, 320, 640, 900, 900, 60]
