"""A connected repository's docs, decision records and commits."""

import pytest

import vaultmem
from tests.support import as_connected, commit, git, paths, put, repository
from vaultmem.base.errors import NotFound
from vaultmem.base.settings.editing import store_setting


def record(number, title, status, decision, day="2024-03-01"):
    """As adr-tools writes one."""
    sections = f"## Status\n\n{status}\n\n## Context\n\nOrders need a queue.\n\n## Decision\n\n{decision}\n"
    return f"# {number}. {title}\n\nDate: {day}\n\n{sections}"


RECORDS = {
    "doc/adr/0001-rabbit.md": record(
        1, "Queue orders in RabbitMQ", "Superseded by [2. Postgres](0002-postgres.md)", "We queue orders in RabbitMQ."
    ),
    "doc/adr/0002-postgres.md": record(
        2,
        "Queue orders in Postgres",
        "Accepted\n\nSupersedes [1. RabbitMQ](0001-rabbit.md)",
        "We queue orders in Postgres, because one database is enough.",
        "2025-06-07",
    ),
    "doc/adr/0003-kafka.md": "# Queue orders in Kafka\n\n- Status: rejected\n- Date: 2025-08-09\n\n"
    "## Context and Problem Statement\n\nScale.\n\n## Decision Outcome\n\nChosen: Kafka.\n",
}
WALRUS = "The walrus sleeps on the ice."


@pytest.fixture
def shop(agent, root):
    with vaultmem.open_vault(root, project="shop") as opened:
        yield opened


def found(vault, query="walrus"):
    return sorted(set(paths(vault.search(query, 50, "keyword"))))


def test_docs_are_found_for_their_project_alone_and_never_copied(agent, shop, tmp_path):
    before = sorted(shop.path.rglob("*.md"))
    commit(agent.folder, {"docs/zoo.md": WALRUS})
    (hit,) = shop.search("walrus").hits
    assert (hit.path, hit.repository) == ("docs/zoo.md", str(agent.folder))
    assert shop.read("docs/zoo.md").text == WALRUS
    as_connected(shop.path, repository(tmp_path / "bakery"))
    for other in (shop.view(project="bakery"), shop.view(project=""), shop.view(is_remote=True)):
        assert found(other) == []
        assert "ice" not in other.recall("where does the walrus sleep?").text
    assert found(shop.view(scopes=["people"])) == []
    assert sorted(shop.path.rglob("*.md")) == before


def test_edits_renames_deletes_and_checkouts_are_followed(agent, shop):
    commit(agent.folder, {"docs/zoo.md": WALRUS})
    assert found(shop) == ["docs/zoo.md"]
    git(agent.folder, "mv", "docs/zoo.md", "docs/sea.md")
    assert found(shop) == ["docs/sea.md"]
    put(agent.folder, {"docs/sea.md": "The seal swims."})
    assert (found(shop), found(shop, "seal")) == ([], ["docs/sea.md"])
    (agent.folder / "docs/sea.md").unlink()
    assert found(shop, "seal") == []
    git(agent.folder, "reset", "-q", "--hard")
    assert found(shop) == ["docs/zoo.md"]


def test_only_the_projects_own_tracked_docs_count(agent, shop, tmp_path):
    others = (
        "AGENTS.md api/CLAUDE.md vendor/a/README.md CHANGELOG.md docs/es/zoo.md zoo.py made/a.md .cursor/rules/a.mdc"
    )
    (agent.folder / "link.md").symlink_to(put(tmp_path / "outside", {"secret.md": WALRUS}) / "secret.md")
    generated = {"docs/api.md": f"<!-- @generated -->\n{WALRUS}", ".gitattributes": "made/** linguist-generated\n"}
    commit(agent.folder, dict.fromkeys([*others.split(), "docs/zoo.md"], WALRUS) | generated)
    put(agent.folder, {"docs/untracked.md": WALRUS})
    assert found(shop) == ["docs/zoo.md"]
    for path in ("zoo.py", "link.md", "docs/untracked.md", "../outside/secret.md"):
        with pytest.raises(NotFound):
            shop.read(path)


def test_a_commit_counts_if_it_says_why_and_its_revert_comes_first(agent, shop):
    commit(agent.folder, {"a": "1"}, message="Feed the walrus")
    commit(agent.folder, {"b": "1"}, message="Cache the walrus\n\nIt is fetched on each page, which is slow for all.")
    cached = git(agent.folder, "rev-parse", "HEAD")[:10]
    assert found(shop) == [f"commit {cached}"]
    git(agent.folder, "revert", "--no-commit", "HEAD")
    commit(agent.folder, {}, message=f'Revert "Cache the walrus"\n\nThis reverts commit {cached}.\n\nIt went stale.')
    (hit,) = shop.search("walrus").hits
    assert hit.text.startswith("Reverted on 2026-03-02")
    assert hit.text.index("It went stale.") < hit.text.index("fetched on each page")
    assert shop.read(hit.path).text == hit.text


@pytest.mark.parametrize("place", ["repository", "vault"])
def test_a_records_date_status_and_successor_are_read(agent, shop, place):
    commit(agent.folder, RECORDS) if place == "repository" else put(shop.path, RECORDS)
    hits = {hit.path[8:12]: hit for hit in shop.search("queue orders", 50).hits}
    assert [hits[name].date for name in ("0001", "0002", "0003")] == ["2024-03-01", "2025-06-07", "2025-08-09"]
    assert hits["0001"].superseded_by == "doc/adr/0002-postgres.md"
    assert "kafka" not in shop.context().text.lower()
    for text in (shop.context().text, shop.recall("why do we queue orders in RabbitMQ?").text):
        assert "postgres" in text.lower()
        assert "Chosen: Kafka" not in text
        assert "We queue orders in RabbitMQ" not in text


def test_the_first_prompt_knows_a_decision_and_routine_gets_nothing(agent, root):
    (root / "vaultmem.toml").write_text("")
    commit(agent.folder, RECORDS | {"CONTRIBUTING.md": "# Commits\n\nCommit and push, then run the tests."})
    agent.backend.call("prepare", {"project": "shop"})
    assert "Queue orders in Postgres" in agent.fire("session-start")
    assert "one database is enough" in agent.fire("prompt", prompt="why do we queue orders in Postgres?")
    for prompt in ("ok commit and push", "are the tests passing?", "write a poem about autumn"):
        assert "\n" not in agent.other(prompt[:2]).fire("prompt", prompt=prompt)


def test_a_rule_for_one_client_reaches_the_others(agent):
    rules = {
        ".cursor/rules/ts.mdc": "---\nglobs: *.ts\n---\nUse strict types.",
        ".claude/rules/own.md": '---\npaths: ["*.ts"]\n---\nIt loads this by itself.',
        ".github/instructions/a.instructions.md": '---\napplyTo: "src/**"\ncommands: [ls]\n---\nNo default exports.',
        "doc/adr/0004-sql.md": '---\nfiles: ["db/**"]\n---\n' + record(4, "Plain SQL", "Accepted", "No ORM."),
        "doc/adr/0005-orm.md": '---\nfiles: ["db/**"]\n---\n' + record(5, "An ORM", "Rejected", "Use Prisma."),
    }
    commit(agent.folder, rules)
    reason = agent.edits("src/app.ts")
    assert "Use strict types." in reason
    assert "No default exports." in reason
    assert "by itself" not in reason
    assert agent.runs("ls") == ""
    reason = agent.edits("db/migrations/001.sql")
    assert "No ORM." in reason
    assert "Prisma" not in reason


def test_a_setting_turns_it_off(agent, shop):
    commit(agent.folder, RECORDS | {".cursor/rules/ts.mdc": "---\nglobs: *.ts\n---\nUse strict types."})
    assert found(shop, "orders")
    store_setting(None, "repository.enabled", "false")
    assert found(shop, "orders") == []
    assert "Postgres" not in shop.context().text
    assert agent.edits("src/app.ts") == ""


def test_a_secret_in_a_doc_reaches_no_prompt(agent):
    key = "AKIA" + "QWERTYUIOPASDFGH"
    commit(agent.folder, {"doc/adr/0001-keys.md": record(1, f"Bucket key {key}", "Accepted", f"Upload with {key}.")})
    given = agent.fire("session-start") + agent.fire("prompt", prompt="which bucket key do we upload with?")
    assert "Bucket key" in given
    assert key not in given


def test_a_revert_may_name_only_the_pull_request(agent, shop):
    commit(
        agent.folder, {"a": "1"}, message="Pin the walrus (#245)\n\nIt moves, so that builds differ from day to day."
    )
    commit(agent.folder, {"a": "2"}, message="fix: revert to a tag (#250)\n\nPR #245 broke the release.")
    (hit,) = shop.search("walrus").hits
    assert hit.text.startswith("Reverted on")


def madr(title, status, chosen):
    sections = f"## Context and Problem Statement\n\n{title}?\n\n## Decision Outcome\n\n{chosen}\n"
    return f"---\nstatus: {status}\n---\n# {title}\n\n{sections}"


def test_a_record_that_does_not_hold_is_never_given_as_decided(agent, root):
    (root / "vaultmem.toml").write_text("")
    records = {
        "docs/decisions/0001-graphql.md": madr("Add a GraphQL endpoint to the public API", "rejected", "Use Apollo."),
        "docs/decisions/0002-rabbit.md": madr(
            "Send emails through RabbitMQ", "superseded by ADR-0003", "Use RabbitMQ."
        ),
        "docs/decisions/0003-sqs.md": madr("Hand outgoing mail to SQS", "accepted", "Use SQS."),
        "docs/decisions/0004-k8s.md": madr("Deploy the shop on Kubernetes", "proposed", "Use Kubernetes."),
    }
    commit(agent.folder, records)
    agent.backend.call("prepare", {"project": "shop"})
    rejected, replaced, proposed = (
        agent.other(prompt[:3]).fire("prompt", prompt=prompt)
        for prompt in (
            "add a GraphQL endpoint to the public API",
            "send the emails through RabbitMQ",
            "do we deploy the shop on Kubernetes?",
        )
    )
    assert "REJECTED" in rejected and "Apollo" not in rejected
    assert "0003-sqs.md" in replaced and "Use RabbitMQ" not in replaced
    assert "Only proposed" in proposed and "Decided" not in proposed


def test_of_many_records_on_a_file_the_narrowest_is_told_and_the_rest_are_named(agent):
    broad = {
        f"doc/adr/00{n}-wide.md": '---\nfiles: ["**/*.ts"]\n---\n' + record(n, "Wide", "Accepted", "So. " * 90)
        for n in range(10, 29)
    }
    narrow = '---\nfiles: ["src/app.ts"]\n---\n' + record(1, "Narrow", "Accepted", "Keep the app small.", "2020-01-01")
    commit(agent.folder, broad | {"doc/adr/0001-narrow.md": narrow})
    reason = agent.edits("src/app.ts")
    assert "Keep the app small." in reason
    assert all(path in reason for path in broad)
