"""Set-up on each platform, and the package away from the checkout. Nothing here leaves this machine."""

import json
import os
import shutil
import subprocess
import sys
import threading
import tomllib
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from packaging.requirements import Requirement

from tests.support import PROJECT, git, put

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]
BASH = shutil.which("bash")


@pytest.fixture
def checkout(tmp_path):
    """The files that scripts/setup.sh reads, with a .venv whose Python only records its arguments."""
    for name in ("pyproject.toml", "constraints.txt"):
        shutil.copy(PROJECT / name, tmp_path)
    (tmp_path / "scripts").mkdir()
    for name in ("run", "setup.sh"):
        shutil.copy(PROJECT / "scripts" / name, tmp_path / "scripts")
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name in ("python", "vaultmem"):
        program = tmp_path / ".venv/bin" / name
        program.write_text(f'#!/bin/sh\necho "$@" >>"{tmp_path}/calls"\n')
        program.chmod(0o755)
    return tmp_path


def set_up(checkout, platform=None, then="ensure_venv run", **environment):
    """Run ensure_venv. `platform` stands in for what describe_platform prints. No test may reach PyTorch's index."""
    stand_in = f"describe_platform() {{ echo {platform}; }}" if platform else ""
    script = f'set -euo pipefail\nroot=$1\nsource "$2"\ntorch_cpu_index=${{INDEX:-file:///none}}\n{stand_in}\n{then}'
    return subprocess.run(
        [BASH, "-c", script, "-", checkout, PROJECT / "scripts/setup.sh"],
        env=os.environ | {"PYTHON": sys.executable} | environment,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    "platform",
    [None, "Linux x86_64 11 2.28", "Linux aarch64 14 2.41", "Darwin arm64 13 13.7.1", "Darwin arm64 14 26.0"],
    ids=lambda platform: platform or "this machine",
)
def test_set_up_installs_where_wheels_exist(checkout, platform):
    result = set_up(checkout, platform)
    assert result.returncode == 0, result.stderr
    assert "-m pip install" in (checkout / "calls").read_text()


@pytest.mark.parametrize(
    ("platform", "cure"),
    [
        ("Darwin x86_64 12 15.1", "Linux container"),
        ("Darwin arm64 12 12.7.6", "Upgrade macOS"),
        ("Darwin arm64 14 13.7", "Python 3.11, 3.12 or 3.13"),
        ("Linux x86_64 11 2.17", "glibc 2.28"),
        ("Linux x86_64 12 0.0", "glibc 2.28"),
        ("Windows AMD64 12 0.0", "WSL"),
        ("MSYS_NT-10.0-22631 x86_64 12 0.0", "WSL"),
    ],
)
def test_set_up_names_the_cure_before_installing_where_no_wheel_exists(checkout, platform, cure):
    result = set_up(checkout, platform)
    assert result.returncode == 1
    assert cure in result.stderr
    assert not (checkout / "calls").exists()


def test_a_finished_set_up_runs_no_program(checkout):
    set_up(checkout)
    (checkout / "calls").unlink()
    result = set_up(checkout, PATH="", PYTHON="")
    assert result.returncode == 0
    assert result.stderr == ""
    assert not (checkout / "calls").exists()


def test_the_first_set_up_prints_the_command_that_links_it(checkout, machine):
    (command,) = [line for line in set_up(checkout, PATH=os.defpath).stderr.splitlines() if "ln -s" in line]
    subprocess.run(command, shell=True, check=True)
    assert (machine / ".local/bin/vaultmem").resolve() == checkout / "scripts/run"
    (checkout / "constraints.txt").write_text("# Changed.")
    assert "ln -s" not in set_up(checkout, PATH=os.defpath).stderr


def test_light_holds_until_full_is_asked_for(checkout):
    with (checkout / "scripts/setup.sh").open("a") as script:
        script.write("needs_new_venv() { false; }\n")

    def installs(*arguments):
        (checkout / "calls").write_text("")
        subprocess.run([checkout / "scripts/run", *arguments, "status"], check=True, capture_output=True)
        *calls, command = (checkout / "calls").read_text().splitlines()
        assert command == "status"
        return "".join(call.rpartition(" ")[2] for call in calls if "--editable" in call)

    assert [installs("--light"), installs()] == [".", ""]
    (checkout / "constraints.txt").write_text("# Changed.")
    assert [installs(), installs("--full"), installs()] == [".", ".[ingest,server,postgres]", ""]


def test_each_heavy_package_is_a_dependency():
    pyproject = tomllib.loads((PROJECT / "pyproject.toml").read_text())
    names = {Requirement(line).name for line in pyproject["project"]["dependencies"]}
    assert set(pyproject["tool"]["vaultmem"]["heavy"]) < names


@pytest.fixture
def index(tmp_path_factory):
    """Stands in for PyTorch's, with a tiny wheel."""
    folder = tmp_path_factory.mktemp("index")
    (folder / "torch").mkdir()
    with zipfile.ZipFile(folder / "torch/torch-2.13.0+cpu-py3-none-any.whl", "w") as wheel:
        about = "torch-2.13.0+cpu.dist-info"
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: torch\nVersion: 2.13.0+cpu\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{about}/RECORD", "")

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            server.asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.asked, server.folder, server.url = [], folder, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def take_torch(checkout, index, monkeypatch):
    """That step, with the real pip and none of this machine's settings. It gives the wheels taken and the output."""
    for name in [name for name in os.environ if name.startswith("PIP_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    (checkout / ".venv/bin/python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (checkout / ".venv/.setup").mkdir()

    def take(**variables):
        variables = {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_TARGET": str(checkout / "site"),
            "INDEX": index.url,
        } | variables
        done = set_up(checkout, then='cd "$root"; install_cpu_torch', **variables)
        assert done.returncode == 0, done.stderr
        return [path.stem for path in checkout.glob("site/*.dist-info")], done.stdout

    return take


@pytest.mark.slow
def test_torchs_cpu_build_is_taken_from_its_own_index(take_torch):
    taken, output = take_torch()
    assert taken == ["torch-2.13.0+cpu"]
    assert "GB" not in output


@pytest.mark.slow
def test_a_users_own_wheel_folder_is_the_only_place_asked(take_torch, index):
    assert take_torch(PIP_FIND_LINKS=str(index.folder / "torch"), PIP_NO_INDEX="1")[0] == ["torch-2.13.0+cpu"]
    assert index.asked == []


@pytest.mark.slow
def test_without_the_cpu_build_it_says_how_large_the_other_is(take_torch, index):
    taken, output = take_torch(PIP_INDEX_URL=f"{index.url}/own")
    assert (taken, set(index.asked)) == ([], {"/own/torch/"})
    assert "3 GB" in output


@pytest.mark.slow
def test_an_index_in_pips_settings_file_is_the_users_own(take_torch, checkout, index):
    put(checkout, {"pip.conf": f"[install]\nindex-url = {index.url}/own\n"})
    done = set_up(checkout, then="has_own_packages", PIP_CONFIG_FILE=str(checkout / "pip.conf"))
    assert done.returncode == 0


def test_with_a_gpu_the_cpu_build_is_not_looked_for(checkout):
    set_up(checkout, then="nvidia-smi() { true; }; ensure_venv run")
    assert "+cpu" not in (checkout / "calls").read_text()


def test_without_a_gpu_the_cpu_build_comes_first(checkout):
    set_up(checkout, then="is_linux_without_gpu() { true; }; ensure_venv run")
    first, second = [call for call in (checkout / "calls").read_text().splitlines() if "pip install" in call]
    assert first.endswith("torch==2.13.0+cpu")
    assert "--index-url" not in second


@pytest.mark.parametrize(
    ("system", "wheels", "chosen"),
    [
        ("linux", ["2.11.0", "2.13.0", "2.16.0"], ["2.13.0"]),
        ("darwin", ["2.10.0", "2.11.0"], ["2.11.0"]),
        ("darwin", ["2.13.0", "2.16.0"], ["2.13.0"]),
    ],
    ids=["Linux", "macOS 13", "macOS 14"],
)
def test_the_torch_constraint_admits_a_wheel_that_exists(system, wheels, chosen):
    lines = (PROJECT / "constraints.txt").read_text().splitlines()
    constraints = [Requirement(line) for line in lines if line.startswith("torch")]
    [torch] = [constraint for constraint in constraints if constraint.marker.evaluate({"sys_platform": system})]
    assert list(torch.specifier.filter(wheels)) == chosen


@pytest.fixture(scope="module", params=["wheel", "git"])
def site(request, tmp_path_factory):
    """A folder into which the package is installed. Its dependencies are this environment's."""
    folder = tmp_path_factory.mktemp("install")
    source = folder / "source"
    shutil.copytree(PROJECT / "vaultmem", source / "vaultmem", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(PROJECT / name, source)
    if request.param == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, source], check=True)
        [package] = folder.glob("*.whl")
    else:
        git(source, "init", "-q")
        git(source, "add", ".")
        git(source, "-c", "commit.gpgsign=false", "commit", "-qm", "a")
        package = f"git+file://{source}"
    subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", "--target", folder / "site", package], check=True)
    return folder / "site"


def output_from(site, *command):
    return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(site)}, text=True)


def run_installed(site, *arguments):
    return json.loads(output_from(site, site / "bin/vaultmem", *arguments, "--json"))


@pytest.mark.slow
def test_the_installed_package_is_the_one_that_runs(site):
    where = output_from(site, sys.executable, "-c", "import vaultmem; print(vaultmem.__file__)")
    assert where.startswith(str(site))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["skills/vaultmem/SKILL.md", "opencode/plugin.js"])
def test_the_installed_package_has_the_files_that_connect_copies(site, name):
    assert (site / "vaultmem/clients" / name).exists()


@pytest.mark.slow
def test_the_installed_package_is_marked_as_typed(site):
    assert (site / "vaultmem/py.typed").exists()


@pytest.mark.slow
def test_the_installed_package_has_its_templates(site, tmp_path):
    assert "templates/Task template.md" in run_installed(site, "init", tmp_path / "vault")["created"]


@pytest.mark.slow
def test_the_installed_package_searches_by_meaning(site, tmp_path):
    (tmp_path / "a.md").write_text("The zeppelin has landed.")
    result = run_installed(site, "search", "airship", "--vault", tmp_path)
    assert result["mode"] == "hybrid"
    assert result["hits"][0]["path"] == "a.md"
