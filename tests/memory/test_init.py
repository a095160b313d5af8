import subprocess
import tarfile

import pytest

import vaultmem
from tests.support import SHARED, needs_shared, put, run, run_json


def snapshot(folder):
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.rglob("*") if file.is_file()}


def test_init_makes_a_vault_and_a_second_run_changes_nothing(tmp_path, machine):
    report = run_json("init", tmp_path / "new", "--operator", "ops-laptop")
    kinds = ("Client", "Decision", "Lesson", "Project", "Server", "Standard", "Task")
    expected = {"vaultmem.toml", "AGENTS.md", ".gitignore", ".gitattributes", ".git"}
    assert set(report["created"]) == expected | {f"templates/{kind} template.md" for kind in kinds}
    assert subprocess.run(["git", "check-ignore", "-q", ".obsidian/workspace.json"], cwd=report["path"]).returncode == 0
    before = snapshot(tmp_path) | snapshot(machine / "config")
    assert run_json("init", tmp_path / "new")["created"] == []
    assert snapshot(tmp_path) | snapshot(machine / "config") == before
    assert run_json("log", "add", "x")["path"].startswith("operators/ops-laptop/")
    assert run_json("search", "template", "--mode", "keyword")["warnings"] == []


def test_init_adopts_a_vault_and_steers_round_its_names(tmp_path):
    notes = {
        "Clientes/Acme.md": "x",
        "Work/02 Projects/Site.md": "x",
        "People/Ada/Bio.md": "x",
        "lessons/French.md": "x",
        "Moulds/Task template.md": "mine",
        ".obsidian/templates.json": '{"folder": "Moulds"}',
        "AGENTS.md": "Ours.",
    }
    before = snapshot(put(tmp_path, notes))
    put(tmp_path, {".gitignore": "*.tmp\r\n.DS_Store"})
    report = vaultmem.init_vault(tmp_path)
    moved = {name: report.folders[name] for name in ("clients", "projects", "people", "lessons", "templates")}
    assert list(moved.values()) == ["Clientes", "Work/02 Projects", "vaultmem-people", "vaultmem-lessons", "Moulds"]
    assert before.items() <= snapshot(tmp_path).items()
    assert "vaultmem-lessons/" in (tmp_path / "AGENTS.vaultmem.md").read_text() and "AGENTS.md" in report.warnings[0]
    assert (tmp_path / ".gitignore").read_bytes().startswith(b"*.tmp\r\n.DS_Store\r\n.obsidian/workspace.json\r\n")
    assert vaultmem.init_vault(tmp_path).created == ()
    with vaultmem.open_vault(tmp_path, scopes="team") as vault:
        assert (vault.read("Bio").text, vault.lessons.list().lessons) == ("x", ())


def test_a_lost_settings_file_is_made_again_over_the_same_folders(vault):
    vault.log.add("x")
    vault.lessons.add("a", "b", "c")
    before = (vault.path / "vaultmem.toml").read_text()
    (vault.path / "vaultmem.toml").unlink()
    assert vaultmem.init_vault(vault.path).created == ("vaultmem.toml",)
    assert (vault.path / "vaultmem.toml").read_text() == before


def test_init_on_a_file_says_why(tmp_path):
    done = run("init", put(tmp_path, {"file": ""}) / "file")
    assert (done.returncode, done.stderr.startswith("error: no vault could be made")) == (1, True)


@needs_shared
@pytest.mark.parametrize("name", ["kepano-vault", "obsidian-help-es"])
def test_init_touches_no_note_of_a_real_vault(tmp_path, name):
    with tarfile.open(SHARED / "data" / f"{name}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    before = snapshot(tmp_path)
    assert "vaultmem.toml" in vaultmem.init_vault(tmp_path).created
    assert before.items() <= snapshot(tmp_path).items()
