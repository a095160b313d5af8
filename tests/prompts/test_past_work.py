import re

import pytest

import vaultmem
from tests.past_work import CACHE, with_other_work, work
from tests.support import put, run
from tests.transcripts import append, stored_turns, turn

pytestmark = pytest.mark.slow

JEST = [("how do we run the unit tests?", "The unit tests run with Jest: call `npm test`.")]
VITEST = [("move us to Vitest", "Replaced Jest with Vitest. The unit tests pass.", "package.json")]
IMPORTER = [("write the importer for supplier invoices", "Added the parser. The VAT rules still need work.", "imp.py")]


@pytest.fixture
def shop(vault):
    return with_other_work(vault)


def prompt(vault, text, without=(), **earlier):
    return vault.hook_prompt(text, 10_000, earlier, without).text.partition("\n")[2]


def last_work(vault):
    return re.search(r"## The last work on this project\n((?:- .*\n)+)", vault.context().text)[1].splitlines()


@pytest.mark.parametrize("asked", ["speed up the pricing page", "was the Redis cache for the plans reverted?"])
def test_a_sure_match_is_the_whole_thread_in_order_after_its_ending(shop, asked):
    first, *_ = work(shop, "cache", CACHE)
    block = shop.recall(asked)
    head, *turns = block.text.splitlines()[3:-1]
    assert re.fullmatch(rf"- Reverted \(ana, [\d-]+, 3 turns, id {first[:7]}\)\.", head)
    assert [re.sub(r"^  [\d-]+ \d\d:\d\d ana: |^  Agent: ", "", line) for line in turns] == [
        text for turn in CACHE for text in turn[:2]
    ]
    assert [(thread.id, thread.ending) for thread in block.threads] == [(first[:7], "reverted")]
    assert first not in block.text
    assert "operators/" not in block.text
    assert not shop.recall(asked, without=block.given).text


def test_no_door_gives_the_success_without_the_revert(shop):
    work(shop, "cache", CACHE)
    (hit,) = shop.search("cached the plans in Redis", limit=1).hits
    event = shop.activity(by="ana", until=shop.activity(by="ana").events[1].time).events[0]
    printed = run("search", "cached the plans in Redis", "--limit", "1", "--vault", shop.path).stdout
    for text in (
        hit.thread.text,
        event.text,
        last_work(shop)[0],
        printed.splitlines()[1],
        shop.sessions.show(hit.id).text,
    ):
        assert text.lstrip("- ").startswith("Reverted")
        assert "paying users see the free plan" in text


def test_activity_has_a_revert_and_a_deploy_but_no_commit(shop):
    work(shop, "cache", [*CACHE, ("commit", "Committed."), ("deploy it", "Deployed.")])
    asked = [re.search('"(.*?)"', event.text)[1] for event in shop.activity(by="ana").events]
    assert asked[2:] == ["revert it", "deploy it"]


def test_a_newer_session_that_replaces_it_comes_with_an_older_thread(shop):
    (old,) = work(shop, "march", JEST, days_ago=200)
    work(shop, "september", VITEST, by="ben", days_ago=20)
    text = shop.recall("how do we run the unit tests?").text
    assert text.index("Replaced Jest with Vitest") < text.index("run with Jest")
    (hit,) = (hit for hit in shop.search("npm test").hits if hit.id == old)
    assert "Replaced Jest with Vitest" in hit.thread.text
    assert "Replaced Jest with Vitest" in shop.activity(by="ana").events[0].text


def test_a_revert_in_a_newer_session_ends_the_thread(shop):
    work(shop, "monday", CACHE[:1], days_ago=3)
    work(shop, "tuesday", [("revert the Redis cache", "Reverted it, since the plans were wrong.")], by="ben")
    assert "reverted" in [thread.ending for thread in shop.recall("speed up the pricing page").threads]
    assert last_work(shop)[1].startswith("- Reverted later (ben, ")


def test_a_revert_by_its_hash_ends_the_thread_that_committed_it(shop):
    work(shop, "monday", [CACHE[0], ("commit this", "Committed as 4f2a9c1.")], days_ago=3)
    work(shop, "friday", [("customers are billed wrongly", "It is 4f2a9c1."), ("back that out", "Reverted 4f2a9c1.")])
    text = shop.recall("speed up the pricing page").text
    assert text.index("customers are billed wrongly") < text.index("Cached the plans")
    assert "Reverted later" in text


def test_what_is_routine_is_learned_from_the_vault(shop):
    put(shop.path, {"wiki/Linting.md": "We lint everything with ruff before a release."})
    assert "ruff" in prompt(shop, "lint everything")
    for number in range(3):
        work(shop, f"s{number}", [*IMPORTER, ("lint everything", "No findings in any of the 212 files. " * 3)])
    assert prompt(shop, "ok, lint everything please") == ""
    assert "ruff" in prompt(shop, "which tool do we lint everything with?")


def test_memory_is_for_when_the_subject_changes(shop):
    work(shop, "cache", CACHE)
    about_it = {
        "prompts": ["the pricing page is slow"],
        "replies": ["We could speed it up, with plans cached in Redis."],
    }
    assert prompt(shop, "yes, cache the plans in Redis", **about_it) == ""
    elsewhere = {"prompts": ["rename this variable"], "replies": ["Renamed."]}
    assert "Reverted" in prompt(
        shop, "next, speed up the pricing page: could the plans be cached in Redis?", **elsewhere
    )


def test_an_unrelated_prompt_and_another_project_get_no_thread(shop):
    work(shop, "cache", CACHE)
    assert not shop.recall("write a haiku about autumn").threads
    assert not shop.view(project="bakery").recall("speed up the pricing page").threads


def test_a_ticket_or_the_branch_finds_its_thread(shop):
    work(shop, "importer", IMPORTER, branch="ana/shop-142-invoices")
    assert "VAT rules" in prompt(shop, "have a look at SHOP-142")
    assert "VAT rules" in prompt(shop, "review what is here for mistakes", branch="ana/shop-142-invoices")
    assert "VAT rules" not in prompt(shop, "review what is here for mistakes", branch="main")


@pytest.mark.parametrize("name", ["basket", "checkout"])
def test_the_conversations_files_choose_among_like_threads(shop, name):
    for each in ("basket", "invoice", "refund", "voucher", "shipping", "checkout"):
        work(shop, each, [("fix the rounding of totals", f"Fixed it for each {each}.", f"src/{each}.py")])
    text = prompt(shop, "fix the rounding of totals", files=[f"src/{name}.py"])
    assert f"for each {name}" in text
    assert text.count("for each") < 6


def test_a_question_about_a_day_gets_that_days_threads(shop):
    work(shop, "cache", CACHE, days_ago=5)
    work(shop, "importer", IMPORTER, days_ago=5)
    day = shop.activity(by="ana").events[0].time[:10]
    assert {thread.ending for thread in shop.recall(f"what did we do on {day}?").threads} == {"reverted", "left open"}


def test_a_teammates_name_brings_their_last_work(shop):
    work(shop, "cache", CACHE, by="Ana Ruiz", days_ago=9)
    work(shop, "importer", IMPORTER, by="Ana Ruiz", days_ago=2)
    first, *_ = shop.recall("pick up where Ana left off").threads
    assert (first.ending, "VAT rules" in first.text) == ("left open", True)
    assert not shop.recall("pick up where Zoe left off").threads


def test_scripts_small_turns_and_wrong_clocks_leave_real_work_in_the_context(shop):
    work(shop, "importer", IMPORTER, days_ago=2)
    for number in range(3):
        work(shop, f"script{number}", [(f"update the lock file {number}", "Updated.", "lock")], scripted=True)
        work(shop, f"small{number}", [(f"what does flag {number} mean?", "It makes the output quiet.")])
        work(shop, f"future{number}", [(f"write report {number}", "Done.", "report.md")], days_ago=-30)
    lines = last_work(shop)
    assert "VAT rules still need work" in lines[-1]
    assert not [line for line in lines if "report" in line or "lock file" in line]


def test_a_thread_in_the_context_gets_no_line_again(shop):
    work(shop, "importer", IMPORTER)
    assert shop.recall("pick up where ana left off").threads
    assert not shop.recall("pick up where ana left off", without=shop.context().given).threads


def test_a_rewound_turn_leaves_every_prompt(shop):
    (id,) = work(shop, "cache", CACHE[:1])
    assert shop.recall("speed up the pricing page").threads
    work(shop, "cache", CACHE[:1], rewound=True)
    assert not shop.recall("speed up the pricing page").threads
    assert "pricing" not in shop.context().text
    assert not shop.activity(by="ana").events
    assert shop.search("pricing page", limit=1).hits[0].heading == "(rewound)"
    assert shop.sessions.show(id).text.startswith("Rewound")


def test_a_short_id_opens_the_thread_from_the_vault(shop):
    first, *_ = work(shop, "cache", CACHE)
    shown = shop.sessions.show(first[:7])
    assert shown.expired
    assert re.fullmatch(r"(?s)Reverted \(ana.*Cached the plans.*paying users.*Agent: Reverted\.", shown.text)
    with pytest.raises(vaultmem.NotFound, match="no captured turn"):
        shop.sessions.show(first[:3])


def test_a_short_id_opens_the_uncut_thread_where_its_transcript_is(vault, tmp_path):
    reply = "It reads each row. " * 100 + "The middle of it. " + "It sorts them. " * 100
    vault.capture([append(tmp_path / "s1.jsonl", turn("Why is it slow?", reply), turn("mend it", "Done."))])
    first, _ = stored_turns(vault)
    shown = vault.sessions.show(first.id[:7])
    assert "The middle of it." not in first.text
    assert (shown.expired, "The middle of it." in shown.text, shown.text.endswith("Done.")) == (False, True, True)


def test_anyone_retracts_a_thread_from_their_own_folder_and_can_undo_that(shop):
    first, *_ = work(shop, "cache", CACHE)
    (theirs,) = shop.path.glob("operators/ana/sessions/*.md")
    before = theirs.read_bytes()
    receipt = shop.retract(first[:7], "It was only a test.")
    assert (receipt.changed, theirs.read_bytes()) == (("operators/ops/retracted.md",), before)
    assert not shop.recall("speed up the pricing page").text
    assert "paying users" not in shop.context().text
    assert not shop.activity(by="ana").events
    assert shop.search("pricing page", limit=1).hits[0].heading == "(retracted by ops: It was only a test.)"
    assert shop.sessions.show(first).text.startswith("Retracted by ops. It was only a test.")
    assert not shop.retract(first[:7]).changed
    shop.forget(receipt.id)
    assert shop.recall("speed up the pricing page").threads


def test_a_turns_own_id_retracts_only_that_turn(shop):
    ids = work(shop, "cache", CACHE)
    shop.retract(ids[1])
    text = shop.recall("speed up the pricing page").text
    assert ("Reverted" in text, "paying users" in text) == (True, False)


def test_a_finished_hot_topic_can_be_retracted(shop):
    topic = shop.view(operator="ana").hot.set("freeze", "Do not deploy the checkout service.")
    assert "Do not deploy" in shop.recall("deploy the checkout service").text
    assert run("retract", topic.id, "--why", "It is over.", "--vault", shop.path).returncode == 0
    assert "Do not deploy" not in shop.context().text + shop.recall("deploy the checkout service").text
    assert "ops has retracted 'freeze'" in shop.hot.show("ana").warnings[0]
    with pytest.raises(vaultmem.NotFound, match="no turn or hot topic"):
        shop.retract(shop.log.add("A log line.").id)
