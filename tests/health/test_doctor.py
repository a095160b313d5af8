"""Each check has its fault caused, and seen."""

import errno
import json
import os
import shutil
import signal
import time
from pathlib import Path

import apsw
import pytest

import vaultmem
from tests.models import endpoint_server
from tests.searching import cached, cheap, endpoint
from tests.support import as_connected, connect_client, git, put, run, run_json, second_clone
from tests.transcripts import append, python_command, turn
from tests.watching import Watching, eventually
from vaultmem.base.processes import locked
from vaultmem.clients.claude_code.history import client_slug
from vaultmem.index.keywords import Keywords

__all__ = ["cheap", "endpoint"]

pytestmark = pytest.mark.slow


class HealthyVault:
    """A vault in which every layer is in use, and nothing is wrong."""

    def __init__(self, root, project, endpoint, monkeypatch):
        self.root, self.project, self.endpoint, self.patch = root, project, endpoint, monkeypatch
        self.vault = vaultmem.open_vault(root)
        self.transcripts = Path.home() / ".claude/projects" / client_slug(project)

    def sql(self, pattern, statement):
        apsw.Connection(str(cached(pattern)[0])).execute(statement)

    def age(self, file, days):
        os.utime(file, (time.time() - days * 86_400,) * 2)

    def edit(self, file, old, new):
        file.write_text(file.read_text().replace(old, new))

    def findings(self, fix=False):
        with vaultmem.open_vault(self.root) as vault:
            checks = vault.doctor(fix).checks
        assert all(check.fix for check in checks if check.state != "ok")
        return {(check.name, check.state) for check in checks if check.state != "ok"}


@pytest.fixture
def healthy(cheap, tmp_path, endpoint, monkeypatch):

    it = HealthyVault(cheap, put(tmp_path / "shop", {}), endpoint, monkeypatch)
    monkeypatch.chdir(it.project)
    as_connected(cheap, "/src/shop")  # Where the turns of these tests ran.
    connect_client(it.vault, "claude-code", user=False, sync=False, keep_transcripts=True)
    it.vault.capture([append(it.transcripts / "s.jsonl", turn("Why?", "Because."))])
    it.vault.hot.set("topic", "Fresh.")
    it.vault.view("neighbour").hot.set("topic", "Shares this clone.")
    it.vault.person("p").messages.add("Hello, I have a cat.", "user")
    put(cheap, {"wiki/a.md": "A zeppelin.", "sites/shop/a.md": "We ship."})
    git(cheap, "init", "-q", "--bare", "-b", "main", tmp_path / "remote")
    git(cheap, "remote", "add", "origin", tmp_path / "remote")
    it.vault.sync()
    it.vault.index()
    yield it
    it.vault.close()


def test_a_healthy_vault_passes_untouched(healthy):
    before = {file: file.read_bytes() for file in healthy.root.rglob("*") if file.is_file()}
    checks = run_json("doctor")["checks"]
    assert {check["state"] for check in checks} == {"ok"}
    assert len(checks) == 25
    assert {file: file.read_bytes() for file in healthy.root.rglob("*") if file.is_file()} == before


def test_layers_that_were_never_used_raise_no_alarm(root):
    second_clone(root)
    assert {check["state"] for check in run_json("doctor", "--fix")["checks"]} == {"ok"}


def refuse(*_):
    raise OSError(errno.EROFS, "Read-only file system")


def foreign_edit(it, commit):
    it.edit(it.root / "operators/neighbour/hot.md", "Shares", "Owns")
    commit()


def old_work(it):
    it.age(put(it.root, {"wiki/b.md": "x"}) / "wiki/b.md", 4)


def expiring(it):
    it.age(append(it.transcripts / "old.jsonl", turn("a", "b")), 360)


def nothing_captured(it):
    shutil.rmtree(it.root / "operators/ops/sessions")


def failing_hook(it):
    for _ in range(3):
        run("hook", "stop", stdin="junk")


def swap_model(it, vector_of):
    it.patch.setattr(endpoint_server, "vector_of", vector_of)


ORIGINAL = endpoint_server.vector_of
HOOKS = ".claude/settings.local.json"
FAULTS = {
    "typo": (lambda it: it.edit(it.root / "vaultmem.toml", "format", "exlude = []\nformat"), "settings", "warn"),
    "newer": (lambda it: it.edit(it.root / "vaultmem.toml", "format = 1", "format = 2"), "settings", "fail"),
    "read-only": (lambda it: it.patch.setattr(os, "replace", refuse), "write", "fail"),
    "full": (
        lambda it: it.patch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(9, 9, 0)),
        "disk",
        "fail",
    ),
    "skipped": (lambda it: put(it.root, {"bad.md": b"\0\1" * 99 + b"\0"}), "index", "warn"),
    "damaged": (lambda it: cached("indexes/*/*/passages/meta.json")[0].write_text("x"), "index", "warn"),
    "deaf keywords": (lambda it: it.patch.setattr(Keywords, "best", lambda *_: {}), "keywords", "fail"),
    "endpoint down": (lambda it: (it.endpoint.shutdown(), it.endpoint.server_close()), "model", "fail"),
    "database down": (lambda it: it.patch.setenv("VAULTMEM_VECTORS_POSTGRES", f"host={it.project}"), "vectors", "fail"),
    "not embedded": (lambda it: put(it.root, {"wiki/a.md": "New."}), "vectors", "warn"),
    "blind model": (lambda it: swap_model(it, lambda text, width: ORIGINAL("", width)), "meaning", "fail"),
    "no remote": (lambda it: git(it.root, "remote", "remove", "origin"), "remote", "warn"),
    "remote gone": (lambda it: shutil.rmtree(it.root.parent / "remote"), "remote", "fail"),
    "uncommitted": (lambda it: it.vault.log.add("x"), "unsynced", "warn"),
    "unpushed": (lambda it: git(put(it.root, {"wiki/a.md": "x"}), "commit", "-qam", "x"), "unsynced", "warn"),
    "long unsynced": (old_work, "unsynced", "fail"),
    "foreign edit": (lambda it: foreign_edit(it, it.vault.sync), "operators", "warn"),
    "foreign edit by git": (
        lambda it: foreign_edit(it, lambda: git(it.root, "commit", "-qam", "x", "--author=ops <o@example.com>")),
        "operators",
        "warn",
    ),
    "conflict": (lambda it: put(it.root, {"wiki/a (conflict 1a2b3c).md": "x"}), "conflicts", "fail"),
    "two values": (lambda it: append(it.root / "operators/ops/hot.md", "## topic\nOther."), "conflicts", "warn"),
    "unshared": (lambda it: put(it.transcripts, {"memory/a.md": "Indent with tabs."}), "client memory", "warn"),
    "chat down": (lambda it: it.patch.setenv("VAULTMEM_CHAT_COMMAND", python_command("exit(1)")), "chat model", "fail"),
    "short retention": (lambda it: put(Path.home(), {".claude/settings.json": "{}"}), "retention", "warn"),
    "expiring": (expiring, "expiry", "fail"),
    "nothing captured": (nothing_captured, "capture", "fail"),
    "turn missed": (lambda it: append(it.transcripts / "s.jsonl", turn("a", "b")), "capture", "warn"),
    "hook fails": (failing_hook, "hooks", "fail"),
    "program gone": (lambda it: it.edit(it.project / HOOKS, "/bin/vaultmem", "/gone/vaultmem"), "hooks", "fail"),
    "stale hot": (
        lambda it: it.edit(it.root / "operators/ops/hot.md", '"time":"20', '"time":"19'),
        "hot cache",
        "warn",
    ),
    "undistilled": (
        lambda it: [it.vault.person("p").messages.add(f"m{n}", "user", time="2020-01-01") for n in range(20)],
        "messages",
        "warn",
    ),
    "old site": (lambda it: put(it.root, {"sites/shop/ingested-2020-01-01.stamp": ""}), "sites", "warn"),
    "hand-off": (lambda it: it.vault.site("shop").ask("Do you tune xylophones?"), "hand-offs", "warn"),
}


@pytest.mark.parametrize(("cause", "name", "state"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_reported(healthy, cause, name, state):
    cause(healthy)
    assert (name, state) in healthy.findings()


DERIVED = {
    "stale": (lambda it: it.sql("indexes/*/*/catalog.db", "update notes set version = 'x'"), "index"),
    "lost vectors": (lambda it: it.sql("embeddings/*/*.db", "delete from keys where id = 1"), "vectors"),
    "swapped model": (lambda it: swap_model(it, lambda text, width: ORIGINAL(text, width)[::-1]), "stored vectors"),
}


@pytest.mark.parametrize(("cause", "name"), DERIVED.values(), ids=DERIVED)
def test_a_failure_shows_in_context_until_fix_repairs_it(healthy, cause, name):
    time.sleep(0.05)  # A file this fresh is read again anyway.
    healthy.vault.index()
    cause(healthy)
    done = run("doctor", "--json")
    assert done.returncode == 1
    assert next(c["state"] for c in json.loads(done.stdout)["checks"] if c["name"] == name) == "fail"
    assert "`vaultmem doctor` failed" in healthy.vault.context().text
    assert healthy.findings(fix=True) == set()
    assert ("doctor") not in (healthy.vault.context().text)
    assert git(healthy.root, "status", "--porcelain") == ""


def test_status_describes_each_part(healthy):
    healthy.vault.person("p").facts.set("Has a cat.", since="2026-03-17")
    healthy.vault.site("shop").ask("Do you tune xylophones?")
    with Watching(healthy.root):
        status = run_json("status")
        eventually(lambda: run_json("status")["mode"] == "hybrid")
    counts = {layer["kind"]: layer["count"] for layer in status["memory"] if layer["count"]}
    assert counts == {
        "wiki notes": 3,
        "hot topics": 2,
        "turns": 1,
        "facts": 1,
        "messages": 1,
        "site pages": 1,
        "hand-offs": 1,
    }
    assert {"kind": "facts", "count": 1, "last_fed": "2026-03-17"} in status["memory"]
    assert status["open_handoffs"] == 1
    assert status["uncommitted"] == 0
    assert status["runtime"] == "endpoint"
    assert status["remote"] == "origin"
    assert status["watcher"].startswith("running")
    assert "last fed" in run("status").stdout


def test_status_names_a_hung_watcher(cheap):
    with Watching(cheap) as watching, vaultmem.open_vault(cheap) as vault:
        index, _ = vault._runtime.index_and_embeddings()
        eventually(index.folder.is_dir)
        with locked(index.folder):  # Stopped while it held this lock, it would keep `status` waiting.
            watching.process.send_signal(signal.SIGSTOP)
            os.waitpid(watching.process.pid, os.WUNTRACED)
        assert "does not answer" in run_json("status")["watcher"]
