"""With a chat model, the model judges."""

import pytest

from tests.support import put

RETURNS = "Can unused goods be returned?"
ANSWER = {"answer": "Within 28 days.", "passages": [1]}


@pytest.mark.slow
def test_the_model_writes_the_answer_from_what_it_cites(chat, plain_bikes):
    chat.replies.append(ANSWER)
    answer = plain_bikes.ask(RETURNS)
    assert answer.answer == "Within 28 days."
    assert [citation.path for citation in answer.citations] == ["sites/bikes/faq.md"]


@pytest.mark.slow
def test_the_model_gets_passages_that_the_gate_would_refuse(chat, bikes):
    chat.replies.append({"answer": None})
    bikes.ask("my wheel wobbles like mad, what would that set me back")
    assert "Wheel truing" in str(chat.materials[0]["passages"])


@pytest.mark.slow
def test_the_model_is_told_the_conversation_the_day_and_the_facts(chat, plain_bikes, vault):
    chat.replies.append(ANSWER)
    vault.person("ana").facts.set("Rides a tandem.")
    plain_bikes.reply(RETURNS, "ana", "c1")
    plain_bikes.reply("Is the same true of unused helmets?", "ana", "c1")
    material = chat.materials[1]
    assert material["conversation"] == [f"user: {RETURNS}", "assistant: Within 28 days."]
    assert "Rides a tandem." in material["facts"][0]
    assert "day 20" in material["now"]


@pytest.mark.slow
def test_a_caller_confined_to_the_site_gives_the_model_no_facts(chat, plain_bikes, vault):
    chat.replies.append(ANSWER)
    vault.person("ana").facts.set("Rides a tandem.")
    vault.view(scopes=["site:bikes"]).site("bikes").ask(RETURNS, "ana")
    assert chat.materials[0]["facts"] == []


@pytest.mark.slow
def test_the_sites_instructions_reach_the_model_without_comments(chat, plain_bikes, vault):
    chat.replies.append(ANSWER)
    put(vault.path, {"sites/bikes/_instructions.md": "Sign as Sam. %% Ask Tom. %%"})
    plain_bikes.ask(RETURNS)
    task = chat.requests[0]["messages"][0]["content"]
    assert "Sign as Sam." in task
    assert "Tom" not in task
    assert "Really 60" not in str(chat.materials)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ({"answer": None}, "chat_declined"),
        ({"answer": None, "human": True}, "asked_for_human"),
        ({"answer": None, "staff": True}, "needs_staff"),
        ({"answer": "Made up.", "passages": []}, "chat_failed"),
        ({"answer": "Made up.", "passages": [9]}, "chat_failed"),
        ((400, {}), "chat_failed"),
    ],
)
def test_what_the_model_does_not_answer_is_handed_off(chat, plain_bikes, reply, reason):
    chat.replies.append(reply)
    answer = plain_bikes.ask(RETURNS)
    assert answer.reason == reason
    assert answer.answer is None
    assert answer.handoff


@pytest.mark.slow
def test_a_setting_lets_the_best_passage_answer_when_the_model_fails(chat, monkeypatch, request):
    monkeypatch.setenv("VAULTMEM_CHAT_FALLBACK", "true")
    chat.replies.append((400, {}))
    answer = request.getfixturevalue("plain_bikes").ask(RETURNS)
    assert "28 days" in answer.answer
    assert "chat model failed" in answer.warnings[-1]


@pytest.mark.slow
def test_the_model_may_ask_back_and_gets_the_reply(chat, plain_bikes, vault):
    chat.replies += [{"answer": "Is it unused?", "chat": True}, ANSWER]
    reply = plain_bikes.reply("Can a marimba be returned?", "ana", "c1")
    assert (reply.text, reply.answered, reply.reason) == ("Is it unused?", False, "asked_back")
    plain_bikes.reply("yes", "ana", "c1")
    assert chat.materials[1]["question"] == "yes"
    assert vault.handoffs.list().handoffs == ()


@pytest.mark.slow
def test_the_model_decides_whether_a_human_is_wanted(chat, plain_bikes):
    chat.replies += [ANSWER, {"answer": None, "human": True}]
    assert not plain_bikes.reply("Do I need to talk to a person for unused goods to be returned?", "ana", "c1").paused
    assert plain_bikes.reply("enough of this", "ana", "c1").paused


@pytest.mark.slow
def test_a_human_can_be_had_while_the_model_fails(chat, plain_bikes):
    chat.replies.append((400, {}))
    assert plain_bikes.reply("I want to talk to a person", "ana", "c1").paused


@pytest.mark.slow
def test_the_model_cannot_answer_what_is_plainly_for_staff(chat, plain_bikes):
    chat.replies.append(ANSWER)
    answer = plain_bikes.ask("please cancel my order of unused goods")
    assert (answer.reason, answer.answer) == ("needs_staff", None)
