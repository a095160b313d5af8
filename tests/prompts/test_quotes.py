import pytest

from tests.support import put

OPTIONS = """# Choose a queue
## Decision Drivers
Cost matters.
## Considered Options
### Kafka
Kafka is good, because its partitions scale without limit.
## Decision Outcome
We chose PostgreSQL, since we run it already.
"""
LONG_DIAGRAM = "```mermaid\n" + "".join(f"gateway{at} --> ledger{at}\n\n" for at in range(120)) + "```\n"


def quotes(vault, note, query):
    put(vault.path, {"wiki/Note.md": note})
    return [hit.text for hit in vault.recall(query, mode="keyword").hits]


@pytest.mark.parametrize(
    "body",
    [
        "- [[Gateway]]\n- [ledger](https://example.com/ledger)\n",
        "See also: [[Gateway]], [[Ledger]]\n",
        "[gateway]: https://example.com/gateway\n[ledger]: https://example.com/ledger\n",
        "```mermaid\ngraph TD\ngateway --> ledger\n```\n",
        LONG_DIAGRAM,
        "```\n┌─────────┐  ┌────────┐\n│ gateway │──│ ledger │\n└─────────┘  └────────┘\n```\n",
        "{{gateway and ledger}}\n",
        "",
    ],
)
def test_links_diagrams_and_empty_sections_are_never_quoted(vault, body):
    assert quotes(vault, f"---\nowner: ana\n---\n# Note\n## Gateway and ledger\n{body}", "gateway ledger") == []


def test_the_prose_and_code_around_them_are_quoted(vault):
    note = (
        "The gateway calls the ledger.\n```mermaid\na --> b\n```\n```sh\nrun ledger\n```\n\n[a]: https://example.com\n"
    )
    assert quotes(vault, note, "gateway ledger") == ["The gateway calls the ledger.\n```sh\nrun ledger\n```"]


def test_a_rejected_option_comes_after_the_outcome(vault):
    assert quotes(vault, OPTIONS, "kafka partitions") == [
        "Decided: We chose PostgreSQL, since we run it already.\n"
        "Kafka is good, because its partitions scale without limit."
    ]


@pytest.mark.slow
def test_belonging_to_the_project_lowers_no_threshold(vault):
    notes = {"Releases": "Tag the commit, and CI publishes the wheel.", "Reviews": "Each change needs one approval."}
    prompts = ["ok commit", "undo that change", "publish the wheel", "who approves?", "tag it"]
    found = []
    for properties in ("", "---\nproject: shop\n---\n"):
        put(vault.path, {f"wiki/{name}.md": properties + text for name, text in notes.items()})
        found.append([bool(vault.view(project="shop").recall(text).hits) for text in prompts])
    assert found[0] == found[1]
    assert set(found[0]) == {True, False}


@pytest.mark.slow
def test_a_lesson_that_the_context_gave_is_not_pointed_to(vault):
    vault.lessons.add("Lower the TTL a day before you move a domain.", "Mail was lost.", "Set it to 300.")
    asked = "switch the website over to the new host"
    assert vault.recall(asked).pointers
    assert not vault.recall(asked, without=vault.context().given).pointers
