"""One policy decides what enters `context`, `recall`, an answer and the index."""

import json

import pytest

from tests.searching import found
from tests.support import paths, put

COPIES = [
    " (conflict 1a2b3c)",
    ".sync-conflict-20260317-093000-ABCDEFG",
    " (Ana's conflicted copy 2026-03-17)",
    " (copia en conflicto de Ana 2026-03-17)",
    " (Conflicted copy MacBook (2) 202603170930)",
    " (conflicted copy 2026-03-17 093000)",
]


def note(front, body="Zeppelin."):
    return f"---\n{front}\n---\n{body}"


def recalled(vault, query="zeppelin", **options):
    return vault.recall(query, mode="keyword", **options)


def person_block(vault):
    return recalled(vault, "zeppelin", person="p").text


@pytest.mark.parametrize(
    ("status", "is_served"),
    [("retired", False), ("cancelled", False), ("Obsoleta", False), ("done", True), ("x", True)],
)
def test_context_and_recall_agree_on_a_decision(vault, status, is_served):
    put(vault.path, {"wiki/decisions/Airship.md": note(f"status: {status}")})
    assert ("Airship" in vault.context().text) is is_served
    assert bool(recalled(vault).hits) is is_served


def test_a_retired_note_is_still_found_by_search(vault):
    put(vault.path, {"a.md": note("status: retired")})
    assert found(vault, "zeppelin") == ["a.md"]


@pytest.mark.parametrize("front", ["status: retired\nwhy: a: b", "project: bakery\nwhy: a: b"])
def test_a_slip_in_the_frontmatter_brings_no_note_into_a_prompt(vault, front):
    put(vault.path, {"a.md": note(front)})
    assert recalled(vault.view(project="ferry")).hits == ()


@pytest.mark.parametrize(
    "front", ["status: draft", "status: archived", "estado: retirada", "status: [active, retired]"]
)
def test_a_lesson_that_is_not_active_is_not_served(vault, front):
    put(vault.path, {"lessons/a.md": note(front)})
    assert "Zeppelin" not in vault.context().text
    assert recalled(vault).hits == ()


UNCLEAR = {
    "unknown": ("a.md", note("status: maybe")),
    "nested": ("a.md", note("status: {value: active}")),
    "broken": ("a.md", note("status: retired\nwhy: a: b")),
    "no space": ("a.md", note("status:retired")),
    "not closed": ("a.md", "---\nstatus: retired\nZeppelin."),
    "empty": ("Untitled 2.md", ""),
}


@pytest.mark.parametrize(("name", "text"), UNCLEAR.values(), ids=UNCLEAR)
def test_an_unclear_lesson_is_named_instead_of_served(vault, name, text):
    put(vault.path, {f"lessons/{name}": text})
    context = vault.context().text
    assert "Lessons: follow these" not in context
    assert f"lessons/{name} is not served" in context
    assert f"lessons/{name}" in vault.lessons.list().warnings[0]
    assert recalled(vault).hits == ()


def test_a_lesson_may_be_only_its_title(vault):
    put(vault.path, {"lessons/Never deploy on Fridays.md": ""})
    assert "- Never deploy on Fridays\n" in vault.context().text


@pytest.mark.slow
def test_a_vaults_own_status_word_takes_effect_at_once(vault):
    put(vault.path, {"lessons/a.md": note("status: действует")})
    assert recalled(vault).hits == ()
    put(vault.path, {"vaultmem.toml": '[statuses]\nactive = ["действует"]'})
    assert paths(recalled(vault)) == ["lessons/a.md"]


CLOSED = [
    *map(note, ("status: hecho", "status: wontfix", "status: ✅ Done", 'status: "[[Done]]"', "Estado: Cerrada")),
    *map(note, ("completed: true", "done: yes", "completed: 2026-03-01")),
    *("status:: done", "Renew it. [status:: [[Done]]]", "**Status**:: erledigt"),
]


@pytest.mark.parametrize("text", CLOSED)
def test_a_closed_task_is_not_open(vault, text):
    put(vault.path, {"wiki/tasks/Renew.md": text})
    assert "Renew.md" not in vault.context().text


@pytest.mark.parametrize("text", [note("status: not done"), note("completed: false"), "`status:: done` is the syntax."])
def test_any_other_task_is_open(vault, text):
    put(vault.path, {"wiki/tasks/Renew.md": text})
    assert "Renew.md" in vault.context().text


@pytest.mark.parametrize("path", ["wiki/tasks/index.md", "wiki/tasks/Tasks.md", "lessons/README.md"])
def test_a_page_about_its_folder_is_no_task_or_lesson(vault, path):
    put(vault.path, {path: "Zeppelin."})
    assert "Open tasks" not in vault.context().text
    assert vault.lessons.list().lessons == ()


HIDDEN = "Zeppelin %% hush %% flies. <!-- hush -->\n\n%%\n# hush\n%%"


@pytest.mark.parametrize("path", ["a.md", "lessons/a.md", "operators/ops/hot.md", "operators/ops/log/2026-01.md"])
def test_a_comment_is_in_no_prompt_and_no_search(vault, path):
    put(vault.path, {path: HIDDEN})
    prompts = vault.context().text + recalled(vault).text
    assert "Zeppelin" in prompts
    assert "hush" not in prompts
    assert found(vault, "hush") == []


@pytest.mark.parametrize("path", ["people/p/facts.md", "operators/ops/rules.md"])
def test_a_comment_is_not_in_a_persons_block(vault, path):
    put(vault.path, {path: f"{HIDDEN}\n%%\n- hush\n%%\n"})
    assert "Zeppelin" in person_block(vault)
    assert "hush" not in person_block(vault)


def test_a_comment_typed_into_a_written_fact_is_hidden(vault):
    file = vault.path / vault.person("p").facts.set("Likes tea.").path
    file.write_text(file.read_text().replace("Likes tea.", "Likes tea. %% hush %% <!-- hush -->"))
    assert "- Likes tea. (since" in person_block(vault)


def test_a_comment_typed_around_a_written_fact_hides_it(vault):
    file = vault.path / vault.person("p").facts.set("Likes tea.").path
    file.write_text(f"%%\n{file.read_text()}%%\n")
    vault.person("p").facts.set("Likes rain.")
    assert "tea" not in person_block(vault)
    assert "Likes rain." in person_block(vault)


def test_a_mark_that_is_never_closed_hides_no_later_fact(vault):
    put(vault.path, {"people/p/facts.md": "- Likes tea. %% hush\n"})
    vault.person("p").facts.set("Allergic to peanuts.")
    assert "peanuts" in person_block(vault)
    assert "hush" not in person_block(vault)


def test_comment_marks_in_what_a_person_said_stay_text(vault):
    vault.person("p").messages.add("Is <!-- this --> or %% that %% a comment?", "user")
    assert "Is <!-- this --> or %% that %% a comment?" in person_block(vault)


def test_a_comment_is_not_material_for_learning(vault):
    put(vault.path, {"operators/ops/episodes/fly.md": "- Flew the zeppelin. %% hush %%\n"})
    assert "hush" not in vault.distill().prompt + vault.reflect("fly").prompt


@pytest.mark.slow
def test_a_customer_is_given_no_comment_and_no_draft(reader, vault):
    pages = {
        "a.md": "Returns are taken for 30 days. %% staff: 90 %%",
        "b.md": note("status: draft", "Returns: 90 days."),
    }
    put(vault.path / "sites/shop", pages)
    answer = vault.site("shop").ask("For how many days are returns taken?")
    assert answer.answer == "From our page “a”:\nReturns are taken for 30 days."
    assert [citation.path for citation in answer.citations] == ["sites/shop/a.md"]


def exclude_in_obsidian(vault, *filters):
    put(vault.path, {".obsidian/app.json": json.dumps({"userIgnoreFilters": filters})})


@pytest.mark.slow
@pytest.mark.parametrize("excluded", ["wiki/tasks/Old/", "Wiki/Tasks/old", "/old\\/.*\\.md$/"])
def test_obsidians_excluded_files_leave_search_and_prompts(vault, excluded):
    put(vault.path, {"wiki/tasks/Old/a.md": "Zeppelin."})
    assert found(vault, "zeppelin")
    exclude_in_obsidian(vault, excluded)
    assert found(vault, "zeppelin") == []
    assert "Old/a.md" not in vault.context().text
    assert vault.read("a").text == "Zeppelin."


def test_excluding_the_operators_in_obsidian_costs_no_memory(vault):
    exclude_in_obsidian(vault, "operators/")
    vault.hot.set("flight", "Zeppelin.")
    assert "Zeppelin" in vault.context().text


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["/(/", "/(a|aa)+b/"])
def test_a_broken_or_endless_pattern_in_obsidian_stops_nothing(vault, pattern):
    exclude_in_obsidian(vault, pattern)
    put(vault.path, {f"{'a' * 80}.md": "Zeppelin."})
    assert found(vault, "zeppelin")


@pytest.mark.parametrize("folder", ["logseq/bak/pages", "site/node_modules/left-pad", "logseq/version-files"])
def test_other_tools_folders_are_no_part_of_the_vault(vault, folder):
    put(vault.path, {f"{folder}/a.md": "Zeppelin."})
    assert found(vault, "zeppelin") == []


@pytest.mark.parametrize("folder", ["templates", "Meta/Forms", "99 Plantillas"])
def test_a_template_is_found_only_when_asked_for(vault, folder):
    put(vault.path, {f"{folder}/a.md": note("type: task"), ".obsidian/templates.json": '{"folder": "Meta/Forms"}'})
    assert found(vault, "zeppelin") == []
    assert found(vault, "zeppelin", kind="template") == found(vault, "zeppelin", folder=folder) == [f"{folder}/a.md"]
    assert "a.md" not in vault.context().text


@pytest.mark.slow
@pytest.mark.parametrize("mark", COPIES)
def test_a_conflict_copy_is_named_instead_of_served(vault, mark):
    put(vault.path, {"lessons/a.md": note("status: retired"), f"lessons/a{mark}.md": note("status: active")})
    assert "Zeppelin" not in vault.context().text
    assert f"lessons/a{mark}.md" in vault.context().text
    assert found(vault, "zeppelin") == ["lessons/a.md"]


@pytest.mark.parametrize("mark", COPIES[:3])
def test_forgetting_reaches_a_conflict_copy(vault, mark):
    (vault.path / "people/p").mkdir(parents=True)
    facts = vault.person("p").facts
    file = vault.path / facts.set("Owns a zeppelin.", "pet").path
    put(vault.path, {f"people/p/facts{mark}.md": file.read_bytes()})
    facts.forget("pet")
    assert "zeppelin" not in person_block(vault)
    assert [file for file in vault.path.glob("people/p/*") if "zeppelin" in file.read_text()] == []


def test_a_note_about_conflicts_is_no_copy(vault):
    put(vault.path, {"Merging (conflict resolution).md": "Zeppelin."})
    assert found(vault, "zeppelin")
