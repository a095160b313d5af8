"""The manual is true: its reference is current, its links lead somewhere, and its examples print what it shows.

A page's `console` blocks are one session of bash, in a copy of the example vault (the tutorial's, in an empty folder).
Each `$ ` line must succeed, and print exactly the lines below it, stdout and stderr together. Only the PLACEHOLDERS
stand for something else. A command whose output depends on the machine goes in an `sh` block, which is only parsed.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vaultmem
from scripts.reference import REFERENCE, reference
from tests.support import PROJECT, VAULTMEM, put
from tests.support import run as run_process
from vaultmem.base.settings.loading import declared
from vaultmem.base.settings.schema import MachineSettings, VaultSettings
from vaultmem.cli.main import run
from vaultmem.cli.parser import commands, parse

DOCS = PROJECT / "docs"
PAGES = [PROJECT / "README.md", *sorted(DOCS.glob("*.md"))]
BENCHMARKS = PROJECT / "scripts" / "benchmarks" / "README.md"
CONTRIBUTING = PROJECT / "CONTRIBUTING.md"
MAX_PAGES = 26  # In docs/, besides the generated reference.
MAX_WORDS = 28_000  # In those pages and the README, as `wc -w` counts them.
NEED_MORE = (
    "forget",
    "retract",
    "conflict resolve",
    "session show",
    "message import",
    "person merge",
    "person unmerge",
    "handoff answer",
    "handoff release",
    "site webhook",
    "ingest",
    "site ingest",
    "site remove",
    "hook",
    "mcp",
    "serve",
    "watch",
    "sync",
)
PLACEHOLDERS = {
    "<hash>": r"[0-9a-f]{6,64}",
    "<id>": r"[0-9a-z]{12}",
    "<date>": r"\d{4}-\d\d(?:-\d\d)?",
    "<weekday>": r"[A-Z][a-z]+day",
    "<time>": r"\d\d:\d\d(?: [A-Z+-][\w:]+(?=[.\n]))?",
    "<age>": r"\d+ min ago",
    "<dir>": r"/\S+",
    "<stamp>": r"\d{4}-\d\d-\d\d \d{6} \w{4}",
}
END_OF_OUTPUT = "\x1e"


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(PROJECT / "vault", tmp_path / "vault"))


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text())


def examples(page):
    """Each command of the page's console blocks, with the output that is shown for it."""
    return re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")))


def outputs_of(lines):
    """Run the lines in one bash, and give what each printed. scripts/run would set up a .venv, so it is bypassed."""
    steps = [f"{line.replace('scripts/run', 'vaultmem')}\nprintf '{END_OF_OUTPUT}'" for line in lines]
    result = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", "\n".join(steps)],
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    *outputs, unfinished = result.stdout.split(END_OF_OUTPUT)
    assert result.returncode == 0, f"`{lines[len(outputs)]}` failed: {unfinished}"
    return [
        re.sub(r"(?m)^(?:Embedding passages|Reading notes): \d+ of \d+\n", "", output) for output in outputs
    ]  # On a busy machine.


def matches(shown, printed):
    parts = re.split(f"({'|'.join(PLACEHOLDERS)})", shown)
    pattern = "".join(PLACEHOLDERS.get(part) or re.escape(part) for part in parts)
    return re.fullmatch(pattern, printed) is not None


def check_examples(page):
    session = examples(page)
    outputs = outputs_of([line for line, _ in session])
    for (line, shown), printed in zip(session, outputs, strict=True):
        assert matches(shown, printed), f"{page.name} shows\n$ {line}\n{shown}but it printed\n{printed}"


@pytest.fixture
def prepared_model(vault):
    """The examples show no download, so the model is made ready before they run."""
    vault.index()


@pytest.mark.slow
def test_the_tutorial_prints_what_it_shows(prepared_model):
    check_examples(DOCS / "tutorial.md")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page) and page.name != "tutorial.md"], ids=lambda page: page.name
)
def test_a_pages_examples_print_what_it_shows(page, reader, prepared_model, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(PROJECT / "vault", tmp_path / "example", copy_function=shutil.copy))
    check_examples(page)


@pytest.mark.parametrize(
    "printed", ["saved b.md (version 0a1b2c)\n", "saved a.md (version none)\n", "saved a.md (version 0a1b2c)\nmore\n"]
)
def test_output_that_differs_after_its_first_word_does_not_match(printed):
    assert not matches("saved a.md (version <hash>)\n", printed)


def test_the_reference_is_current():
    assert REFERENCE.read_text() == reference(), "run `python scripts/reference.py`"


def test_every_setting_is_listed_with_its_default():
    rows = dict(re.findall(r"(?m)^\| `([\w.]+)` \| ([^|]*)\|", (DOCS / "settings.md").read_text()))
    for key, field in [*declared(VaultSettings), *declared(MachineSettings)]:
        if not key.startswith("folders."):
            listed = rows[key].strip("` ").replace(",", "")
            assert listed.lower() == str(field.default or "").lower().removesuffix(".0"), key


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_between_pages_lead_somewhere():
    for page in [*PAGES, BENCHMARKS, CONTRIBUTING]:
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose):
            target = page.parent / name if name else page
            assert target.is_file(), f"{page.name}: {name}"
            assert not anchor or anchor in anchors_of(target), f"{page.name}: {name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (PROJECT / "README.md").read_text()
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_manual_stays_short():
    written = [page for page in PAGES if page != REFERENCE]
    assert len([page for page in written if page.parent == DOCS]) <= MAX_PAGES
    assert sum(len(page.read_text().split()) for page in written) <= MAX_WORDS


def test_the_map_of_modules_lists_every_package():
    listed = re.findall(r"(?m)^\| `(\w+)/` \|", (DOCS / "architecture.md").read_text())
    packages = [file.parent.name for file in (PROJECT / "vaultmem").glob("*/__init__.py")]
    assert sorted(listed) == sorted(packages)


def test_the_source_files_that_the_manual_names_exist():
    named = {name for page in [*PAGES, CONTRIBUTING] for name in re.findall(r"`(\w+/[\w/]+\.py)`", page.read_text())}
    assert named
    assert [
        name for name in named if not (PROJECT / name).exists() and not (PROJECT / "vaultmem" / name).exists()
    ] == []


def test_every_other_command_line_in_the_manual_parses():
    known = tuple(command.name for command in commands())
    lines = [line for page in PAGES for line in re.findall(r"(?m)^vaultmem ([^<&\n]*)", page.read_text())]
    parsed = [parse(shlex.split(line, comments=True)) for line in lines if line.startswith(known)]
    assert len(parsed) > len(known)


@pytest.mark.slow
def test_the_library_example_runs(example):
    exec(blocks(DOCS / "library.md", "python")[0], {})
    with vaultmem.open_vault(operator="ops-laptop") as vault:
        assert "migration" in [entry.key for entry in vault.hot.show().entries]


def test_each_commands_help_has_an_example(capsys):
    for command in commands():
        with pytest.raises(SystemExit):
            run([*command.name.split(), "--help"])
        assert f"vaultmem {command.name}" in capsys.readouterr().out.partition("example:")[2]


@pytest.mark.slow
def test_each_commands_example_runs(example, capsys):
    for command in commands():
        arguments = [os.path.expanduser(word) for word in shlex.split(command.example)]
        capsys.readouterr()
        if command.name in ("doctor", "lint"):  # These exit with 1 when they find something.
            run(arguments)
            assert "error:" not in capsys.readouterr().err
        elif command.name not in NEED_MORE:
            assert run(arguments) == 0, command.example


def test_version_is_printed():
    assert run_process("--version").stdout == f"vaultmem {vaultmem.__version__}\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("les", ["lesson"]), ("--vault x hot s", ["set", "show"]), ("search a --li", ["--limit"])],
)
def test_bash_completes_a_word(tmp_path, typed, offered):
    script = put(tmp_path, {"c.bash": subprocess.check_output([*VAULTMEM, "completion", "bash"])}) / "c.bash"
    code = f'source {script}; COMP_WORDS=(vaultmem "$@"); COMP_CWORD=$#; _shtab_vaultmem; echo "${{COMPREPLY[@]}}"'
    assert subprocess.check_output(["bash", "-c", code, "-", *typed.split()], text=True).split() == offered
