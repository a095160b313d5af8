import json
import random
import subprocess
import sys
import tarfile
import time
from collections import Counter

import pytest

import vaultmem
from tests.support import PROJECT, SHARED, needs_shared, put, run
from vaultmem.notes.similarity import repeats

TOKEN = "ghp_" + "a1B2" * 9
LESSON = "Expect every webhook twice.\n\n## Why\nRetries.\n\n## How to apply\nStore the id.\n"
HUB = {"wiki/Hub.md": "# Hub\n\n## Part: one\nText. ^here\n\n[[Home]]\n", "Home.md": "Start here.\n"}


def findings(vault, *paths):
    return [(x.name, x.state, x.path, x.line) for x in vault.lint(paths).checks if x.state != "ok"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "kind", "state", "line"),
    [
        ("\n[[Nowhere]]", "broken links", "warn", 2),
        ("[text](Release%201.2.md)", "broken links", "warn", 1),
        ("[[Hub#Part two]]", "broken links", "fail", 1),
        ("[[Hub#^there]]", "broken links", "fail", 1),
        ("[[#Missing]]", "broken links", "fail", 1),
        ('---\nproject: "[[Nowhere]]"\n---', "broken links", "warn", 2),
        ("![[plan.png]]", "missing attachments", "warn", 1),
        ("---\na: 1\nb: @x\n---", "broken frontmatter", "fail", 3),
        ("---\na: 1\na: 2\n---", "broken frontmatter", "fail", 3),
        ("---\na: 1\nText", "broken frontmatter", "fail", 1),
        ("x\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other", "conflict markers", "fail", 2),
        (f"a\n\nb {TOKEN}", "secrets", "fail", 3),
    ],
)
def test_a_flaw_in_a_note(root, vault, text, kind, state, line):
    put(root, HUB | {"wiki/n.md": f"{text}\n\n[[Hub]]\n"})
    assert findings(vault) == [(kind, state, "wiki/n.md", line)]
    assert vault.lint().failed == (state == "fail")


@pytest.mark.parametrize(
    ("notes", "kind", "state", "paths"),
    [
        ({"a/x.md": "", "b/x.md": "[[Hub]]", "n.md": "[[x]]"}, "ambiguous links", "warn", ["n.md"]),
        ({"n.md": "# Alone\n[[#Alone]] [[n.png]]", "n.png": ""}, "orphans", "warn", ["n.md"]),
        ({"n.md": bytes(range(9)) * 99}, "unreadable notes", "warn", ["n.md"]),
        ({"n (conflict 0a1b2c).md": ""}, "conflict copies", "warn", ["n (conflict 0a1b2c).md"]),
        ({"lessons/a.md": "A rule.\n## Why\nSo."}, "incomplete lessons", "warn", ["lessons/a.md"]),
        (
            {"lessons/a.md": LESSON, "lessons/b.md": LESSON.replace("Expect every webhook", "Always expect webhooks")},
            "duplicate lessons",
            "warn",
            ["lessons/b.md"],
        ),
        ({"A/x.png": "", "A/y.png": "", "a/x.png": ""}, "name clashes", "fail", ["A/x.png", "a/x.png"]),
        ({"é.png": "", "e\u0301.png": ""}, "name clashes", "fail", ["e\u0301.png", "é.png"]),
        ({"aux.md": "[[Hub]]", "why?.md": "[[Hub]]"}, "name clashes", "fail", ["aux.md", "why?.md"]),
        ({"C#.md": "[[Hub]]"}, "name clashes", "warn", ["C#.md"]),
        ({"operators/other/hot.md": "[[Nowhere]]"}, "broken links", "warn", ["operators/other/hot.md"]),
    ],
)
def test_a_flaw_among_the_files(root, vault, notes, kind, state, paths):
    put(root, HUB | notes)
    assert findings(vault) == [(kind, state, path, 1) for path in paths]


@pytest.mark.parametrize(
    ("heading", "anchor"),
    [
        ("[Ironsworn](https://example.com/a_(b)#c) rules", "Ironsworn rules"),
        ("[Ironsworn](https://example.com) rules", "[Ironsworn](https //example.com) rules"),
        ("[](https://example.com#setup)Setup", "Setup"),
        ("[Setup][1] ![](icon.png)", "Setup"),
        ("[[Home|Start]] and **`go`**[^1]", "Start and go"),
        ('<a id="x"></a>Q&amp;A {#faq}', "Q&A"),
    ],
)
def test_a_heading_with_markup_is_found_as_written_and_as_shown(root, vault, heading, anchor):
    put(root, {"a.md": f"## {heading}\n", "icon.png": "", "n.md": f"[[a#{anchor}]]\n[[a#Other]]"})
    assert findings(vault) == [("broken links", "fail", "n.md", 2)]


@pytest.mark.parametrize(
    ("path", "properties"),
    [("raw/a.md", ""), ("Clippings/a.md", ""), ("a.md", "tags: [clippings]"), ("a.md", "source: https://example.com")],
)
def test_a_clipped_pages_own_links_are_no_failures(root, vault, path, properties):
    put(root, {path: f"---\n{properties}\n---\n[Top](#site-content) [More](/docs/more)"})
    assert not vault.lint().failed


@pytest.mark.parametrize(
    ("source", "properties", "is_twin"),
    [("raw", "", False), ("papers", "sources: [papers/Big Idea.md]", False), ("papers", "", True)],
)
def test_a_summary_is_no_twin_of_its_source(root, vault, source, properties, is_twin):
    put(root, {f"{source}/Big Idea.md": "All of it.", "wiki/big-idea.md": f"---\n{properties}\n---\nIn short."})
    assert any(kind == "twin notes" for kind, *_ in findings(vault)) == is_twin


def test_strict_fails_for_a_note_that_is_not_written(root, vault):
    put(root, HUB | {"n.md": "[[Nowhere]] [[Hub]]"})
    assert vault.lint(strict=True).failed


def test_a_link_that_misspells_a_name_is_told_the_note(root, vault):
    put(root, {"wiki/Launch Plan.md": "[[launch-plan]]"})
    assert "there is no note 'launch-plan', but there is wiki/Launch Plan.md" in vault.lint().checks[0].detail


def test_a_canvas_card_whose_note_is_gone_fails(root, vault):
    cards = '{"nodes": [\n{"file": "wiki/Hub.md"},\n{"file": "old/Hub.md"}]}'
    put(root, HUB | {"Map.canvas": cards})
    assert findings(vault) == [("broken links", "fail", "Map.canvas", 3)]


def test_what_only_looks_like_a_flaw(root):
    vaultmem_toml = root / "vaultmem.toml"
    vaultmem_toml.write_text(vaultmem_toml.read_text().replace("exclude = []", 'exclude = ["drafts/"]'))
    fine = (
        "[[hub#part one]] [[Hub#^here]] [[2026-01-02]] [[{{title}}]] `[[code]]` %% [[later]] %% [[Draft]]\n"
        "[[operators/ops/log/2026-01#^forgotten]] [web](https://example.com/a.md)\npassword: (masked)\n"
        "password: hunter2 %% not a secret %%\n```\n<<<<<<< a\n=======\n>>>>>>> b\n```\n"
    )
    theirs = ("operators/ops/sessions/2026-01-02 ops.md", "sites/shop/page.md", "handoffs/shop/question-1.md")
    notes = {"n.md": fine, "drafts/Draft.md": "", "templates/t.md": "---\na: {{x}} {{y}}\n---\n[[Client]]"}
    for name, about in (("a", "project: a"), ("b", "project: b"), ("c", "status: retired")):
        notes[f"lessons/{name}.md"] = f"---\n{about}\n---\n{LESSON}"
    put(root, HUB | notes | dict.fromkeys(theirs, "[[Nowhere]]") | {"wiki/reflections/t reflection.md": "Done."})
    with vaultmem.open_vault(root) as vault:
        assert findings(vault) == []


def test_what_the_commands_write_is_clean(root, vault):
    text = f"[[Nowhere]] token={TOKEN}\n<<<<<<< a\n=======\n>>>>>>> b"
    vault.hot.set("password", f"Rotated {TOKEN}")
    vault.log.add(text)
    vault.lessons.add("Expect every webhook twice.", "Retries.", "Store the id.")
    vault.person("Ana: María").facts.set(text, key="token")
    vault.person("Ana: María").messages.add(text, role="user")
    checks = vault.lint().checks
    assert {check.state for check in checks} == {"ok"}
    assert len(checks) == len({check.name for check in checks}) == 16


@pytest.mark.slow
def test_the_sample_vault_is_clean():
    with vaultmem.open_vault(PROJECT / "vault", "ops") as vault:
        assert [found for found in findings(vault) if found[0] != "stale notes"] == []  # Time alone makes those.


def test_nothing_outside_the_scopes_is_judged_or_named(root):
    links = "[[people/ana/diary#Missing]] [[diary]] [[people/nobody/diary]]"
    put(root, {"n.md": links, "people/ana/diary.md": f"[[Nowhere]] {TOKEN}", "people/bo/diary.md": ""})
    with vaultmem.open_vault(root, scopes=["team"]) as vault:
        assert findings(vault) == findings(vault, "people/ana/diary.md") == []


@pytest.mark.slow
def test_as_a_git_hook_it_checks_only_the_vaults_notes(root):
    put(root, {"wiki/a.md": f"\n[[{TOKEN}]]", "wiki/b.md": "[[Nowhere]]", "README.md": "[[Nowhere]]"})
    put(root.parent, {"README.md": "[[Nowhere]]"})
    done = run("lint", "--strict", "vault/wiki/a.md", "README.md", "gone.md", "vault/vaultmem.toml", cwd=root.parent)
    assert done.returncode == 1
    assert done.stdout.count("wiki/a.md:2: ") == 2
    assert done.stdout.count("[fail]") == 2
    assert TOKEN not in done.stdout + done.stderr
    assert run("lint", "README.md", cwd=root.parent).returncode == 0
    checks = json.loads(run("lint", "wiki", "--json", "--vault", root).stdout)["checks"]
    assert {check["path"] for check in checks} == {None, "wiki/a.md", "wiki/b.md"}


@pytest.mark.slow
def test_with_nothing_to_compare_it_loads_no_index_or_model(root):
    code = f"import sys, vaultmem; vaultmem.open_vault({str(root)!r}).lint(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"git", "tantivy", "onnxruntime"}.isdisjoint(loaded)


def test_thousands_of_lessons_are_not_compared_pair_by_pair():
    chance, words = random.Random(1), [f"w{number}x" for number in range(60)]
    rules = [" ".join(chance.sample(words, 8)) for _ in range(5000)]
    started = time.process_time()
    assert list(repeats([*rules, f"{rules[7]} too"], lambda one, other: True)) == [(7, 5000)]
    assert time.process_time() - started < 3


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("obsidian-help-en", {"broken links": 6, "missing attachments": 252, "orphans": 1}),
        ("kepano-vault", {"broken links": 38, "missing attachments": 41}),
    ],
)
def test_real_vaults(tmp_path, name, counts):
    """Each of these findings was read. The archives hold no attachments."""
    with tarfile.open(SHARED / "data" / f"{name}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with vaultmem.open_vault(tmp_path, "ops") as vault:
        assert Counter(kind for kind, *_ in findings(vault)) == counts


@pytest.mark.parametrize("scopes", [None, ["team"]])
def test_a_path_that_names_nothing_gets_a_warning(root, scopes):
    put(root, {"wiki/servers/a.md": "See [[Nowhere]]."})
    with vaultmem.open_vault(root, scopes=scopes) as vault:
        assert vault.lint("wiki/servers").warnings == ()
        assert [check.path for check in vault.lint("wiki/servers").checks if check.state != "ok"] != []
        assert "'servrs' was not checked" in vault.lint(["servrs"]).warnings[0]
