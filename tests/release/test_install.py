"""The package works away from the checkout. Its dependencies are this environment's, so that no network is needed."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import PROJECT, git

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_and_runs_outside_the_checkout(tmp_path, source):
    copy = shutil.copytree(
        PROJECT / "vaultmem", tmp_path / "src/vaultmem", ignore=shutil.ignore_patterns("__pycache__")
    ).parent
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(PROJECT / name, copy)
    if source == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, copy], check=True)
    else:
        git(copy, "init", "-q"), git(copy, "add", "."), git(copy, "commit", "-qm", "a")
    package = next(tmp_path.glob("*.whl"), f"git+file://{copy}")
    subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", "--target", tmp_path / "site", package], check=True)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    def installed(*arguments):
        return json.loads(
            subprocess.check_output([tmp_path / "site/bin/vaultmem", *arguments, "--json"], env=environment)
        )

    where = subprocess.check_output(
        [sys.executable, "-c", "import vaultmem; print(vaultmem.__file__)"], env=environment, text=True
    )
    assert where.startswith(str(tmp_path / "site")) and (tmp_path / "site/vaultmem/py.typed").exists()
    assert "templates/Task template.md" in installed("init", tmp_path / "vault")["created"]
    installed("note", "write", "a.md", "The zeppelin has landed.")
    result = installed("search", "airship")
    assert (result["mode"], result["hits"][0]["path"]) == ("hybrid", "a.md")
