import errno
import hashlib
import json
import os
import resource
import subprocess
import sys

import pytest

import vaultmem
from tests.support import VAULTMEM, paths, put, run, run_json
from vaultmem import VaultError


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.slow
def test_a_receipt_holds_the_hash_of_the_file(vault):
    receipt = run_json("note", "write", "wiki/Air ship", "-", stdin="A zeppelin.\n")
    assert receipt == {
        "path": "wiki/Air ship.md",
        "version": hashlib.sha256(b"A zeppelin.\n").hexdigest(),
        "changed": ["wiki/Air ship.md"],
        "id": None,
        "synced": False,
        "warnings": [],
        "trashed": [],
        "vault": str(vault.path),
    }


@pytest.mark.slow
def test_the_next_search_finds_what_another_process_wrote(vault):
    assert vault.search("zeppelin", mode="keyword").hits == ()
    run_json("note", "write", "wiki/Air ship", "A zeppelin.")
    assert paths(vault.search("zeppelin", mode="keyword")) == ["wiki/Air ship.md"]


def test_replacing_needs_the_current_version(vault):
    first = vault.notes.write("a.md", "one")
    with pytest.raises(VaultError, match="--if-version"):
        vault.notes.write("a.md", "two")
    vault.notes.write("a.md", "two", first.version)
    for stale in (
        lambda: vault.notes.write("a.md", "three", first.version),
        lambda: vault.notes.write("gone.md", "three", first.version),
        lambda: vault.notes.edit("a.md", "two", "three", first.version),
        lambda: vault.notes.delete("a.md", first.version),
    ):
        with pytest.raises(VaultError, match="has changed"):
            stale()
    assert vault.read("a").text == "two"


def test_a_delete_gives_a_receipt_without_a_version(vault):
    vault.notes.write("a.md", "one")
    assert vault.notes.delete("a.md").version is None
    assert not (vault.path / "a.md").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "path",
    [
        *("../out.md", "a/../../out.md", "/tmp/out.md", "..\\out.md", "C:/out.md", "link/out.md", "file-link.md", ""),
        *(".git/hooks/x.md", ".GIT/x.md", "GIT~1/x.md", ".obsidian/x.md", "wiki/.hidden.md", "run.sh", "nested/x.md"),
        *("operators/other/hot.md", "operators/other/new.md", "Operators/other/x.md", "operators/OPS/x.md"),
        *("wiki/CAFÉ.md", "wiki/Cafe\u0301.md", "WIKI/new.md", "wiki/Café.MD", "wiki/Café.md/x.md"),
        *(f"a{char}b.md" for char in '#|^:*?"<>[]\n\0'),
        *("con.md", "NUL/x.md", "dot./x.md", " space.md", "x" * 300 + ".md", "a%%b.md"),
        *("private/x.md", "drafts/x.md", "local/x.md"),
    ],
)
def test_a_bad_path_is_refused_before_any_change(root, tmp_path, path):
    put(root, {"wiki/Café.md": "x", "operators/other/hot.md": "x", "nested/.git": "", ".gitignore": "private/\n"})
    put(root, {".git/info/exclude": "local/\n", "vaultmem.toml": 'exclude = ["drafts"]', "source.md": "x"})
    (root / "link").symlink_to(put(tmp_path / "outside", {"file.md": "x"}))
    (root / "file-link.md").symlink_to(tmp_path / "outside" / "file.md")
    before = snapshot(tmp_path)
    with vaultmem.open_vault(root) as vault:
        for write in (vault.notes.write, vault.notes.append, lambda to, _: vault.notes.move("source.md", to)):
            with pytest.raises(VaultError):
                write(path, "text")
    assert snapshot(tmp_path) == before


def test_a_note_with_an_odd_name_can_still_be_edited(vault):
    put(vault.path, {"C#.md": "x\n", "Cafe\u0301.md": "x\n"})
    assert [vault.notes.append(name, "y").path for name in ("C#.md", "Cafe\u0301.md")] == ["C#.md", "Cafe\u0301.md"]


@pytest.mark.slow
def test_a_full_disk_leaves_the_old_file_whole(root):
    put(root, {"a.md": "old\n"})
    before = snapshot(root)
    done = subprocess.run(
        [*VAULTMEM, "note", "append", "a.md", "x" * 9000, "--json"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
    )
    assert done.returncode == 1
    assert json.loads(done.stdout)["error"]["code"] == "storage_failed"
    assert snapshot(root) == before


def test_a_read_only_folder_leaves_the_old_file_whole(vault, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    put(vault.path, {"a.md": "old\n"})
    before = snapshot(vault.path)
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(VaultError, match="Read-only"):
        vault.notes.append("a.md", "new")
    assert snapshot(vault.path) == before


def test_a_write_that_does_not_read_back_gets_no_receipt(vault, monkeypatch):
    monkeypatch.setattr(os, "replace", lambda source, _: os.unlink(source))
    with pytest.raises(VaultError, match="read back"):
        vault.notes.write("a.md", "new")


@pytest.mark.slow
def test_eight_processes_lose_nothing(vault):
    script = (
        "import sys, vaultmem\nv = vaultmem.open_vault()\n"
        "for n in range(15): v.notes.append('a.md', f'- {sys.argv[1]}.{n}'); v.hot.set(sys.argv[1], str(n))"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, str(number)]) for number in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert sorted(vault.read("a").text.splitlines()) == sorted(f"- {p}.{n}" for p in range(8) for n in range(15))
    assert {e.key: e.text for e in vault.hot.show().entries} == {str(p): "14" for p in range(8)}
    assert len(vault.log.show().entries) == 8 * 14


@pytest.mark.slow
def test_a_newer_format_is_not_written(root):
    put(root, {"vaultmem.toml": "format = 2\n[later]\nkey = 1\n", "a.md": "zeppelin"})
    before = snapshot(root)
    for command in (
        ["note", "append", "a.md", "x"],
        ["log", "add", "x"],
        ["init"],
        ["sync"],
        ["config", "set", "timezone", "UTC"],
    ):
        done = run(*command, "--vault", root)
        assert done.returncode == 1
        assert "format 2" in done.stderr
    assert snapshot(root) == before


@pytest.mark.slow
def test_a_newer_format_is_still_searched(root):
    put(root, {"vaultmem.toml": "format = 2\n[later]\nkey = 1\n", "a.md": "zeppelin"})
    assert len(run_json("search", "zeppelin", "--mode", "keyword")["hits"]) == 1


@pytest.mark.slow
def test_a_write_and_context_load_no_search_engine(root):
    script = (
        "import sys, vaultmem\nv = vaultmem.open_vault()\n"
        "v.notes.write('a.md', 'x'); v.hot.set('a', 'b'); v.lessons.add('a', 'b', 'c'); v.context(); "
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "vaultmem.prompts.context" in loaded
    assert {"tantivy", "apsw", "numpy", "onnxruntime", "torch", "git"}.isdisjoint(loaded)
