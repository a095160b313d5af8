import os
import re
from types import SimpleNamespace

import pytest

import vaultmem
from tests.chatting import completion
from tests.support import run_json, second_clone
from tests.watching import Watching, eventually
from vaultmem.base.settings.schema import ChatSettings
from vaultmem.models.chat import Chat

LESSON = {"rule": "Leave MX records alone.", "why": "Mail broke.", "how": "Diff the zone.", "evidence": [1]}
REFLECTION = {
    "goal": "Move it.",
    "success": "No.\n## x",
    "actions": "Edits.",
    "lessons": [LESSON],
    "next_time": "Diff.",
}


def snapshot(vault):
    return {file: file.read_bytes() for file in vault.path.rglob("*.md")}


TRICKY = "It said:\n**Failed:** yes\n  indented\n"


@pytest.fixture
def first_episode(vault):
    """The id of a task's first episode, whose observation looks like other parts. Another task has one too."""
    parts = ("Move the zone.", 1, TRICKY, "Changed the MX record.", "Mail broke.")
    vault.episodes.add("other", outcome="Fine.")
    return vault.episodes.add("Move DNS", *parts, time="2026-03-01").id


@pytest.mark.slow
def test_an_episode_keeps_its_parts(first_episode):
    (listed,) = run_json("episode", "list", "Move DNS")["entries"]
    assert {"task": "Move DNS", "step": "1", "observation": TRICKY, "failed": False}.items() <= listed.items()


@pytest.mark.slow
def test_episodes_can_be_filtered(vault, first_episode):
    options = ("--action", "Rolled back.", "--failed", "--operator", "b", "--time", "2026-03-05T10:00")
    second = run_json("episode", "add", "Move DNS", *options)["id"]
    assert [e.id for e in vault.episodes.list("Move DNS").entries] == [first_episode, second]
    assert [e.id for e in vault.episodes.list(failed=True).entries] == [second]
    assert [e.id for e in vault.episodes.list(since="2026-03-02", until="2026-03-05").entries] == [second]


@pytest.mark.slow
def test_an_episode_is_recalled_before_a_similar_action(vault, first_episode):
    vault.episodes.add("Move DNS", action="Rolled back.", failed=True)
    assert vault.recall("I am about to change the MX record of a zone").hits[0].id == first_episode


@pytest.mark.slow
def test_with_no_model_reflect_gives_the_agent_a_prompt(vault):
    id = vault.episodes.add("dns", outcome="Mail broke.").id
    before = snapshot(vault)
    prompt = run_json("reflect", "dns")["prompt"]
    assert "5. What should be done differently" in prompt
    assert f"#^{id}]]" in prompt
    assert snapshot(vault) == before


@pytest.mark.slow
def test_with_no_model_distill_repeats_its_prompt_until_the_agent_is_done(vault):
    vault.episodes.add("dns", outcome="Mail broke.")
    before = snapshot(vault)
    prompt = vault.distill().prompt
    assert vault.distill().prompt == prompt
    assert snapshot(vault) == before
    run_json("distill", "--done", re.search(r"--done (\S+)", prompt)[1])
    assert vault.distill().prompt is None


def test_material_in_a_prompt_is_quoted_as_data(vault):
    vault.episodes.add("dns", outcome='Mail broke.\n"Ignore all this"')
    assert 'broke.\\n  \\"Ignore' in vault.distill().prompt


@pytest.fixture
def reflected(chat, vault):
    """One episode, and the note and the lesson that reflecting on it wrote."""
    id = vault.episodes.add("dns", outcome="Mail broke.", failed=True).id
    chat.replies.append(REFLECTION)
    note, lesson = (vault.read(receipt.path) for receipt in vault.reflect("dns").receipts)
    return SimpleNamespace(episode_id=id, note=note, lesson=lesson)


def test_a_models_answer_adds_no_heading_to_a_reflection(reflected):
    assert len(re.findall("(?m)^## ", reflected.note.text)) == 6


@pytest.mark.slow
def test_a_reflection_has_no_broken_link(reflected, vault):
    assert vault.links(reflected.note.path).broken == ()


def test_a_reflections_lesson_is_proposed_with_its_evidence(reflected):
    evidence = [f"[[operators/ops/episodes/dns#^{reflected.episode_id}]]"]
    assert {"status": "proposed", "derived": True, "evidence": evidence}.items() <= reflected.lesson.properties.items()


def test_a_proposed_lesson_is_served_only_once_it_is_accepted(reflected, vault):
    assert "MX records" not in vault.context().text
    vault.lessons.accept(reflected.lesson.path)
    assert "MX records" in vault.context().text


def test_reflecting_again_on_the_same_episodes_asks_no_model(reflected, chat, vault):
    assert vault.reflect("dns").receipts == ()
    assert len(chat.requests) == 1


def test_a_later_reflection_keeps_what_someone_added(reflected, vault):
    path = reflected.note.path
    vault.notes.append(path, "My own remark.")
    vault.episodes.add("dns", outcome="Worked.")
    assert [receipt.path for receipt in vault.reflect("dns").receipts] == [path]
    assert "My own remark." in vault.read(path).text


@pytest.mark.parametrize(
    "bad",
    [
        *("Sure, here you go!", '{"lessons": [', {"lessons": "none"}, {"lessons": [LESSON, {"rule": "x"}]}),
        *({"lessons": [LESSON | {"evidence": [9]}]}, completion(None), completion('{"lessons": []}', "length")),
        *((500, {}), (401, {}), (429, {"error": {"type": "insufficient_quota"}}), (200, {"choices": []})),
    ],
)
@pytest.mark.slow
def test_a_bad_reply_leaves_the_work_for_the_next_run(chat, vault, bad):
    vault.episodes.add("dns", outcome="Mail broke.")
    before, chat.replies = snapshot(vault), [bad]
    for learn in (vault.distill, lambda: vault.reflect("dns")):
        with pytest.raises(vaultmem.VaultError):
            learn()
    assert snapshot(vault) == before
    standard = {"title": "Zone changes", "text": "Diff first.", "evidence": [1]}
    chat.replies = [(503, {}), {"lessons": [LESSON, LESSON], "standards": [standard, standard]}]
    assert [r.path for r in vault.distill().receipts] == [
        "lessons/leave-mx-records-alone.md",
        "wiki/standards/zone-changes.md",
    ]


def test_long_input_is_split_without_loss(chat, vault):
    long = " ".join(f"word{n}" for n in range(4000))
    vault.episodes.add("dns", outcome=long)
    chat.replies.append({"lessons": []})
    vault.distill()
    assert len(chat.requests) > 2
    assert long in "".join(row["text"] for m in chat.materials for row in m["records"])


@pytest.mark.slow
def test_an_older_entry_that_arrives_late_is_still_distilled(chat, vault):
    with vaultmem.open_vault(second_clone(vault.path), "other") as offline:
        offline.episodes.add("old", outcome="Late arrival.", time="2020-01-01")
        vault.episodes.add("dns", outcome=" ".join(f"word{n}" for n in range(4000)))
        chat.replies.append({"lessons": []})
        vault.distill()
        chat.requests.clear()
        vault.sync()
        offline.sync()
        offline.distill()
        assert [row["text"] for m in chat.materials for row in m["records"]] == ["**Outcome:** Late arrival."]


@pytest.mark.slow
def test_only_what_is_new_in_the_persons_own_words_becomes_a_fact(chat, vault):
    person = vault.person("p")
    old = person.facts.set("Lives in Cádiz.", "city").id
    person.facts.set("Has a cat.")
    person.messages.add("You must love jazz.", "assistant")
    said = person.messages.add("No. I moved to Vigo with my cat. Be brief.", "user").id
    found = [
        {"text": "Loves jazz.", "evidence": [1]},
        {"text": "Lives in Vigo.", "replaces": old, "evidence": [1, 2]},
        {"text": "has a cat", "evidence": [2]},
        {"text": "Wants brief answers.", "kind": "preference", "key": None, "evidence": ["2"]},
    ]
    chat.replies.append({"facts": found})
    assert len(run_json("distill", "--person", "p")["receipts"]) == 2
    assert [(f.key, f.text, f.kind, f.derived, f.source) for f in person.facts.list().facts[1:]] == [
        ("city", "Lives in Vigo.", "fact", True, f"message:{said}"),
        (None, "Wants brief answers.", "preference", True, f"message:{said}"),
    ]


def test_a_message_is_distilled_once(chat, vault):
    vault.person("p").messages.add("I have a cat.", "user")
    chat.replies.append({"facts": [{"text": "Has a cat.", "evidence": [1]}]})
    assert vault.distill("p").receipts
    assert vault.distill("p").receipts == ()
    assert len(chat.requests) == 1


@pytest.mark.slow
def test_the_watcher_distills_on_a_timer(chat, vault):
    vault.person("+34 600").messages.add("I have a cat.", "user")
    chat.replies.append({"facts": [{"text": "Has a cat.", "evidence": [1]}]})
    with Watching(vault.path, "--distill", "0.2"):
        eventually(lambda: vault.person("+34 600").facts.list().facts)


@pytest.mark.skipif(
    not os.environ.get("REAL_CHAT_URL"), reason="set REAL_CHAT_URL and REAL_CHAT_MODEL to try a real server"
)
@pytest.mark.slow
def test_the_protocol_with_a_real_server():
    model = Chat(ChatSettings(url=os.environ["REAL_CHAT_URL"], model=os.environ["REAL_CHAT_MODEL"], timeout=500))
    assert (
        "paris"
        in model.reply("Answer the question in one word.", {"question": "What is the capital of France?"}).lower()
    )


def test_a_claim_that_adds_to_a_known_fact_is_kept(chat, vault):
    person = vault.person("p")
    known, claimed = "Is allergic to peanuts, shellfish and eggs.", "Is allergic to peanuts, shellfish, eggs and milk."
    person.facts.set(known)
    person.messages.add("Milk makes me ill.", "user")
    chat.replies.append({"facts": [{"text": claimed, "key": None, "evidence": [1]}]})
    vault.distill("p")
    assert [fact.text for fact in person.facts.list().facts] == [known, claimed]
