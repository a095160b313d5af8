import json

import pytest

import vaultmem
from tests.support import as_connected, put, run_json
from vaultmem import VaultError
from vaultmem.clients.claude_code.history import client_slug
from vaultmem.memory.lesson_notes import split_lesson
from vaultmem.notes.similarity import nearly_the_same


def rules(vault, **which):
    return sorted(lesson.rule for lesson in vault.lessons.list(**which).lessons)


@pytest.mark.slow
def test_a_lesson_is_one_file_and_its_texts_stay_text(root):
    why = "It broke.\n## How to apply\n```\n\\# x\n---"
    receipt = run_json("lesson", "add", "# Pin: image tags", "--why", why, "--how", "Use digests.", "--project", "a: b")
    (lesson,) = run_json("lesson", "list")["lessons"]
    assert receipt["path"] == lesson["path"] == "lessons/pin-image-tags.md"
    assert [lesson[name] for name in ("rule", "why", "how", "project")] == [
        "# Pin: image tags",
        why,
        "Use digests.",
        "a: b",
    ]


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("always run the migrations before deploying!", True),
        ("Before you deploy, run database migrations", True),
        ("Never run migrations before you deploy.", False),
        ("Run migrations after you deploy.", False),
        ("Run tests before you deploy.", False),
        ("Deploy before you run migrations.", False),
    ],
)
def test_near_duplicates_are_judged_by_their_words(other, same):
    assert nearly_the_same("Run migrations before you deploy.", other) is same


@pytest.mark.parametrize(
    "rules",
    [
        ("Restart nginx without draining connections.", "Never restart nginx without draining connections."),
        ("Force push to shared release branches.", "Stop force pushing to shared release branches."),
        ("Write new native modules in C++.", "Write new native modules in C#."),
        ("Page someone when disk use is > 20%.", "Page someone when disk use is < 20%."),
    ],
)
def test_opposite_rules_are_not_the_same(rules):
    assert not nearly_the_same(*rules)


def test_a_lesson_may_be_for_several_projects(vault):
    put(vault.path, {"lessons/a.md": "---\nproject: [acme, globex]\n---\nBe brief."})
    assert ["Be brief." in vault.view(project=name).context().text for name in ("globex", "other")] == [True, False]


@pytest.mark.slow
def test_import_leaves_out_what_is_private_or_excluded(root, machine, tmp_path, monkeypatch):
    monkeypatch.setenv("VAULTMEM_CAPTURE_EXCLUDE", "my-nda")
    for name in ("my-nda", "my.shop"):
        body = f"Rule of {name}. <private>Dana leaves.</private>"
        put(
            machine / ".claude/projects" / client_slug(put(tmp_path / name, {})),
            {"memory/a.md": memory("project", body)},
        )
        as_connected(root, tmp_path / name)
    run_json("lesson", "import")
    assert [(x["rule"], x["project"]) for x in run_json("lesson", "list")["lessons"]] == [
        ("Rule of my.shop.", "my.shop")
    ]


def test_the_same_wording_points_to_the_existing_lesson(vault):
    first = vault.lessons.add("Run migrations before you deploy.", "w", "h")
    again = vault.lessons.add("run  migrations before you DEPLOY!", "w", "h")
    assert again.changed == ()
    assert again.version == first.version
    assert first.path in again.warnings[0]


def test_force_adds_the_same_wording_again(vault):
    first = vault.lessons.add("Run migrations before you deploy.", "w", "h")
    assert vault.lessons.add("Run migrations before you deploy.", "w", "h", force=True).path != first.path


def test_rules_in_any_script_get_files_of_their_own(vault):
    for rule in ("先备份", "不要删除日志", "con"):
        vault.lessons.add(rule, "w", "h")
    assert rules(vault) == ["con", "不要删除日志", "先备份"]


def test_a_retired_lesson_stays_on_disk_and_is_not_served(vault):
    path = vault.lessons.add("Pin image tags.", "w", "h").path
    vault.lessons.retire("pin-image-tags")
    assert (rules(vault), rules(vault, retired=True)) == ([], ["Pin image tags."])
    assert "Pin image" not in vault.context().text
    vault.lessons.accept(path)
    assert "Pin image" in vault.context().text
    with pytest.raises(VaultError, match="lesson list"):
        vault.lessons.retire("unknown")


def memory(kind, body, nested=True):
    return f"---\nname: n\ndescription: d\n{'metadata:' + chr(10) + '  ' if nested else ''}type: {kind}\n---\n{body}\n"


@pytest.fixture
def memories(machine, root):
    as_connected(root, "/src/shop")
    files = {
        "MEMORY.md": "- [Tabs](tabs.md)",
        "tabs.md": memory("feedback", "Indent with tabs.\n\n**Why:** The linter.\n**How to apply:** In Go files."),
        "db.md": memory("project", "The shop runs on PostgreSQL 16.", nested=False),
        "me.md": memory("user", "The user is new to Go."),
    }
    put(machine / ".claude/projects/-src-shop", {"s.jsonl": json.dumps({"cwd": "/src/shop"})})
    put(machine / ".claude/projects/-src-other/memory", {"copy.md": memory("feedback", "Indent with tabs")})
    return put(machine / ".claude/projects/-src-shop/memory", files)


@pytest.mark.slow
def test_import_is_repeatable_and_leaves_the_user_behind(vault, memories):
    first = run_json("lesson", "import", memories)
    assert (len(first["imported"]), [skipped["path"] for skipped in first["skipped"]]) == (2, [str(memories / "me.md")])
    found = {lesson.rule: (lesson.why, lesson.how, lesson.project) for lesson in vault.lessons.list().lessons}
    assert found == {
        "Indent with tabs.": ("The linter.", "In Go files.", "shop"),
        "The shop runs on PostgreSQL 16.": ("", "", "shop"),
    }
    vault.lessons.retire("indent-with-tabs")
    assert vault.lessons.import_().imported == ()
    assert len(vault.lessons.import_(include_user=True).imported) == 1
    assert str(memories.parents[3]) not in "".join(file.read_text() for file in vault.path.glob("lessons/*"))


def test_a_changed_memory_updates_its_lesson_unless_the_team_edited_it(vault, memories):
    with vaultmem.open_vault() as other:
        path = next(path for path in other.lessons.import_().imported if "shop" in path)
    put(memories, {"db.md": memory("project", "The shop runs on PostgreSQL 17.")})
    assert vault.lessons.import_().imported == (path,)
    vault.notes.append(path, "Checked by the team.")
    put(memories, {"db.md": memory("project", "The shop runs on MariaDB.")})
    vault.lessons.import_()
    assert [rule for rule in rules(vault) if "shop" in rule] == [
        "The shop runs on MariaDB.",
        "The shop runs on PostgreSQL 17.",
    ]


def test_a_comment_in_a_block_of_code_is_no_heading():
    rule = "Pin it:\n```sh\n# Why\n# by digest\ndocker pull a@sha256\n```"
    assert split_lesson(f"# Tags\n{rule}\n## Why\nIt broke.\n## How\nSo.") == (rule, "It broke.", "So.")
