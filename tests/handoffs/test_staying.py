"""A conversation stays with staff, and their answers reach it once, however they were given."""

import re
from datetime import timedelta

import pytest

from tests.handoffs.test_webhooks import receiver
from tests.support import put, run_json, second_clone
from vaultmem import Refused, open_vault, restore_vault
from vaultmem.answers.intents import asks_for_bot
from vaultmem.base.clock import Clock
from vaultmem.handoffs import delivery

__all__ = ["receiver"]
pytestmark = pytest.mark.slow
RETURNS, HUMAN, MARIMBAS = "Can unused goods be returned?", "get me a human", "Do you sell marimbas?"


@pytest.fixture
def say(plain_bikes):
    return lambda text, **options: plain_bikes.reply(text, "ana", "c1", **options)


@pytest.fixture
def later(monkeypatch):
    def skip(minutes):
        now = Clock.now
        monkeypatch.setattr(Clock, "now", lambda self: now(self) + timedelta(minutes=minutes))

    return skip


def said(vault, role):
    return [each.text for each in vault.person("ana").messages.list().entries if each.role == role]


def type_into(vault, path, text):
    with (vault.path / path).open("a") as note:
        note.write(f"{text}\n")


def test_it_stays_with_staff_until_they_release_it(say, vault, receiver):
    path = say(HUMAN).handoff
    vault.handoffs.answer(path, "What is your order number?")
    assert (say("4471").text, say(RETURNS).handoff) == (None, path)
    vault.handoffs.answer(path, "It left today.")
    (handoff,) = vault.handoffs.list().handoffs
    assert (handoff.paused, handoff.answer) == (True, "It left today.")
    assert [line.role for line in handoff.transcript] == ["user", "staff", "user", "user", "staff"]
    vault.handoffs.release(path)
    assert say(RETURNS).answered
    assert vault.handoffs.notify().sent == 0
    assert said(vault, "staff") == ["What is your order number?", "It left today."]
    assert [(event["event"], event["paused"], event.get("answer")) for event in receiver.events] == [
        ("handoff", True, None),
        ("answered", True, "What is your order number?"),
        ("message", True, None),
        ("message", True, None),
        ("answered", True, "It left today."),
        ("released", False, None),
    ]


@pytest.mark.parametrize(
    ("answer", "options", "is_held"),
    [
        ("Which size?", {}, True),
        ("Let me look.", {"hold": True}, True),
        ("Yes, see https://x.example/?page=2.", {}, False),
        ("Why not? Yes.", {"publish": True}, False),
    ],
)
def test_an_answer_to_a_question_takes_the_conversation_if_it_asks_back(say, vault, answer, options, is_held):
    vault.handoffs.answer(say(MARIMBAS).handoff, answer, **options)
    assert say(RETURNS).paused == is_held
    assert said(vault, "staff") == [answer]
    for handoff in vault.handoffs.list().handoffs:
        vault.handoffs.release(handoff.path)
    vault.handoffs.notify()
    assert say(RETURNS).answered


def test_two_questions_can_get_the_same_answer(say, vault):
    for path in [say(MARIMBAS).handoff, say("Do you sell tubas?").handoff]:
        vault.handoffs.answer(path, "No.")
    assert said(vault, "staff") == ["No.", "No."]


@pytest.mark.parametrize("text", [HUMAN, MARIMBAS])
def test_an_answer_is_stored_once_though_the_first_try_died_halfway(say, vault, text, monkeypatch):
    path = say(text).handoff
    with monkeypatch.context() as dying, pytest.raises(ZeroDivisionError):
        dying.setattr(delivery, "_store", lambda *_, **__: 1 / 0)
        vault.handoffs.answer(path, "Tom here.", request_id="1")
    for _ in range(2):
        vault.handoffs.answer(path, "Tom here.", request_id="1")
    vault.handoffs.notify()
    assert said(vault, "staff") == ["Tom here."]


@pytest.mark.parametrize("text", [HUMAN, MARIMBAS])
@pytest.mark.parametrize("how", ["notify", "reply", "rest"])
def test_a_typed_answer_reaches_the_conversation_once(say, plain_bikes, vault, receiver, text, how, monkeypatch):
    monkeypatch.setattr(delivery, "TYPING_SECONDS", 3600)
    path = say(text).handoff
    type_into(vault, path, "Tom here. %% He is rude. %%")
    assert plain_bikes.conversation("ana", "c1").messages[-1].role == "assistant"  # He may still be typing.
    if how == "rest":
        monkeypatch.setattr(delivery, "TYPING_SECONDS", 0)
    steps = {
        "notify": vault.handoffs.notify,
        "reply": lambda: say("hi"),
        "rest": lambda: plain_bikes.conversation("ana", "c1"),
    }
    steps[how]()
    assert said(vault, "staff") == ["Tom here."]
    vault.handoffs.notify()
    assert said(vault, "staff") == ["Tom here."]
    assert [event["answer"] for event in receiver.events if event["event"] == "answered"] == ["Tom here."]
    assert say(RETURNS).paused == (text == HUMAN)
    assert "He is rude." in (vault.path / path).read_text()


def test_staff_can_hold_a_whole_conversation_by_typing(say, vault, monkeypatch):
    monkeypatch.setattr(delivery, "TYPING_SECONDS", 3600)
    path = say(HUMAN).handoff
    type_into(vault, path, "We will refund yo")
    say("hello?")
    assert said(vault, "staff") == []
    note = vault.path / path
    note.write_text(note.read_text().replace("refund yo", "refund you. Agreed?"))
    say("yes")
    type_into(vault, path, "Done.")
    note.write_text(note.read_text().replace("status: open", "status: closed"))
    assert say(RETURNS).answered
    assert said(vault, "staff") == ["We will refund you. Agreed?", "Done."]


def test_a_forgotten_answer_is_not_delivered_again(say, vault):
    path = say(MARIMBAS).handoff
    vault.handoffs.answer(path, "No.")
    vault.forget(vault.person("ana").messages.list().entries[-1].id)
    vault.handoffs.notify()
    assert said(vault, "staff") == []


def test_a_hand_over_that_the_release_answered_stays_ended(say, vault):
    note = vault.path / say(HUMAN).handoff
    note.write_text(note.read_text().replace("status: open\n", "").partition("%%")[0] + "Tom here.\n")
    vault.person("ana").messages.add("Tom here.", "staff", "c1")
    assert say(RETURNS).answered
    assert said(vault, "staff") == ["Tom here."]


def test_the_customer_can_have_the_bot_back_and_then_staff_again(say, vault, receiver):
    path = say(HUMAN).handoff
    first, retried = (say("Never mind, back to the bot please", request_id="1") for _ in range(2))
    assert (first.reason, first.paused, retried.text) == ("resumed", False, first.text)
    assert say(RETURNS).answered
    assert [(each.path, each.paused) for each in vault.handoffs.list().handoffs] == [(path, False)]
    again = say(HUMAN)
    assert (again.handoff, again.paused) == (path, True)
    assert [event["event"] for event in receiver.events] == ["handoff", "resumed", "handoff"]


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        *(
            (text, True)
            for text in ("bot", "Can I talk to the bot again?", "I want the bot back", "quiero volver al bot")
        ),
        *((text, True) for text in ("voltar ao robô, por favor", "je veux revenir au bot", "Zurück zum Bot")),
        *((text, True) for text in ("never mind, let me talk to the assistant again", "forget it, the bot is fine")),
        *(
            (text, True)
            for text in ("mejor sigo con el asistente", "ya no necesito a una persona", "pode ser o assistente mesmo")
        ),
        *(
            (text, False)
            for text in ("I don't want to talk to the bot", "no quiero hablar con el bot", "are you a bot?")
        ),
        *(
            (text, False)
            for text in (
                "the bot said 20 euros",
                "the shop assistant was rude",
                "I don't need a person to visit",
                "stupid bot",
                "The bot is ok, but I need a real person",
            )
        ),
    ],
)
def test_what_asks_for_the_bot(text, asks):
    assert asks_for_bot(text, is_handed_over=True) == asks


def test_the_bot_goes_on_when_nobody_answers_in_time(say, vault, later):
    path = say(HUMAN).handoff
    later(14)
    assert say("hello?").paused
    later(2)
    reply, retried = (say(RETURNS, request_id="1") for _ in range(2))
    assert re.fullmatch(r"Nobody from our team.*\n\nFrom our page.*", reply.text, re.DOTALL)
    assert (reply.paused, retried.text) == (False, reply.text)
    assert "Nobody" not in say(RETURNS).text
    assert [row.path for row in vault.handoffs.waiting().waiting if row.since] == [path]
    vault.handoffs.answer(path, "Sorry for the wait.")
    assert say(RETURNS).paused


def test_asking_again_for_a_human_after_the_wait_gets_only_the_notice(say, later):
    say("quiero hablar con una persona")
    later(20)
    reply = say("quiero hablar con una persona")
    assert (reply.text.startswith("Ahora mismo"), "He pasado" in reply.text, reply.paused) == (True, False, False)


@pytest.mark.parametrize(
    ("value", "minutes", "is_paused"), [("2", 3, False), ("1,5 min", 2, False), ("0", 9999, True), ("soon", 3, True)]
)
def test_a_site_sets_the_wait(say, vault, later, value, minutes, is_paused):
    put(vault.path, {"sites/bikes/_instructions.md": f"---\nwait_minutes: {value}\n---\n"})
    say(HUMAN)
    later(minutes)
    reply = say("hello?")
    assert reply.paused == is_paused
    assert any("wait_minutes" in warning for warning in reply.warnings) == (value == "soon")


def test_the_wait_runs_only_while_the_customer_awaits_an_answer(say, plain_bikes, vault, later):
    vault.handoffs.answer(say(HUMAN).handoff, "It left today.")
    later(60)
    assert say("thanks!").paused
    later(60)
    assert say("and the other one?").paused
    later(16)
    shown = plain_bikes.conversation("ana", "c1")
    assert (shown.paused, shown.waiting, shown.messages[-1].text[:6]) == (False, True, "Nobody")


def test_the_webhook_gets_the_notice_without_a_further_message(say, vault, receiver, later):
    say(HUMAN)
    later(16)
    for _ in range(2):
        vault.sites.end_overdue_pauses()
    (resumed,) = receiver.events[1:]
    assert (resumed["event"], resumed["person"], resumed["text"][:6]) == ("resumed", "ana", "Nobody")
    assert "Nobody" not in say(RETURNS).text


def test_the_waiting_list_has_a_row_for_each_conversation_longest_first(say, plain_bikes, vault):
    question = say(MARIMBAS).handoff
    other = plain_bikes.ask("Do you sell tubas?").handoff
    handed = say(HUMAN).handoff
    rows = run_json("handoff", "waiting")["waiting"]
    assert [(row["path"], row["handoffs"]) for row in rows] == [(handed, [question, handed]), (other, [other])]
    vault.handoffs.answer(handed, "Tom here.")
    assert [(row.path, bool(row.since)) for row in vault.handoffs.waiting().waiting] == [(other, True), (handed, False)]


def test_staff_see_the_conversation_and_nothing_else_of_the_person(say, vault):
    put(vault.path, {"sites/clinic/a.md": "We mend teeth."})
    vault.site("clinic").reply("Do you mend my molar?", "ana", "c1")
    vault.person("ana").messages.add("My molar hurts.", "user", "c1")
    say(RETURNS)
    staff = vault.view(scopes="staff:bikes").handoffs
    shown = staff.show(say(MARIMBAS).handoff)
    assert [each.role for each in shown.messages] == ["user", "assistant"] * 2
    assert "28 days" in shown.nearest[0].text
    assert not re.search("molar|Really 60", str((shown, staff.waiting(), staff.gaps())))
    for scopes in (["site:bikes"], ["site:bikes", "person:ana"]):
        with pytest.raises(Refused):
            vault.view(scopes=scopes).handoffs.waiting()


def test_gaps_group_like_questions_until_an_answer_is_published(plain_bikes, vault):
    questions = ("Do you sell gift cards?", "gift cards available?", "do you sell gift cards", "Do you sell tubas?")
    paths = [plain_bikes.ask(question, f"p{number}").handoff for number, question in enumerate(questions)]
    assert [(gap.path, gap.asked, len(gap.questions)) for gap in vault.handoffs.gaps().gaps] == [
        (paths[0], 3, 2),
        (paths[3], 1, 1),
    ]
    answer = f"Yes. Use ghp_{'aB3dE6gH9' * 4} there.\n# Really"
    public = vault.handoffs.preview(paths[0], answer)
    assert (public.is_masked, public.askers, "aB3d" in public.text) == (True, 2, False)
    vault.handoffs.answer(paths[0], answer, publish=True, question="Are there gift cards?")
    assert [(each.question, each.answer) for each in vault.handoffs.list(all=True).handoffs if each.published] == [
        ("Are there gift cards?", public.text)
    ]
    assert {gap.path for gap in vault.handoffs.gaps().gaps} == {paths[1], paths[3]}


def test_staff_on_another_clone_and_the_customer_can_write_at_once(say, vault, receiver):
    other = second_clone(vault.path)
    path = say(HUMAN, sync=True).handoff
    with open_vault(other, "tom") as toms:
        toms.sync()
        toms.handoffs.answer(path, "ok", sync=True)
    say("ok")
    assert not vault.sync().conflicts
    (handoff,) = vault.handoffs.list().handoffs
    assert [(line.role, line.text) for line in handoff.transcript[1:]] == [("staff", "ok"), ("user", "ok")]
    vault.handoffs.notify()
    assert (
        [event["answer"] for event in receiver.events if event["event"] == "answered"] == said(vault, "staff") == ["ok"]
    )


def answers(receiver):
    return [event["answer"] for event in receiver.events if event["event"] == "answered"]


def test_a_published_answer_is_no_reply_to_whoever_waits_for_a_person(say, plain_bikes, vault):
    bobs = plain_bikes.reply(MARIMBAS, "bob", "c1").handoff
    for text in (MARIMBAS, HUMAN):
        say(text)
    vault.handoffs.answer(bobs, "No.", publish=True)
    assert said(vault, "staff") == ["No."]
    assert [(row.person, bool(row.since)) for row in vault.handoffs.waiting().waiting] == [("ana", True)]


def test_merging_people_neither_repeats_an_answer_nor_brings_one_back(say, vault):
    vault.handoffs.answer(say("Do you sell tubas?").handoff, "No.")
    vault.handoffs.answer(say(MARIMBAS).handoff, "Ask Bob Smith.")
    vault.people.merge("ana", "anna")
    vault.forget(vault.person("anna").messages.list().entries[-1].id)
    vault.handoffs.notify()
    vault.people.unmerge("ana")
    vault.handoffs.notify()
    assert said(vault, "staff") == ["No."]
    assert not any("Bob Smith" in note.read_text() for note in vault.path.rglob("*.md"))


def test_an_answer_that_was_forgotten_under_the_release_stays_so(say, vault):
    type_into(vault, say(MARIMBAS).handoff, "Ask Bob Smith.")
    vault.forget(vault.person("ana").messages.add("Ask Bob Smith.", "staff", "c1").id)
    for file in vault.path.glob("people/*/messages/*"):
        file.write_text(file.read_text().replace(',"site":"bikes"', ""))
    vault.handoffs.notify()
    assert said(vault, "staff") == []


def test_each_answer_to_a_question_reaches_the_webhook_though_it_was_down(say, vault, receiver):
    path = say(MARIMBAS).handoff
    receiver.status = 503
    for text in ("Yes.", "No.", "Yes."):
        vault.handoffs.answer(path, text, hold=True)
    receiver.status, receiver.calls = 200, []
    vault.handoffs.notify()
    type_into(vault, path, "It costs 40 pounds.")
    for _ in range(2):
        vault.handoffs.notify()
    assert answers(receiver) == said(vault, "staff") == ["Yes.", "No.", "Yes.", "Yes.\nIt costs 40 pounds."]
    assert all(event["paused"] for event in receiver.events)


def test_an_answer_that_is_typed_after_the_release_is_sent_once(say, vault, receiver):
    path = say(HUMAN).handoff
    vault.handoffs.release(path)
    type_into(vault, path, "One more thing.")
    vault.handoffs.notify()
    vault.notes.set(path, "status", "open")
    vault.handoffs.notify()
    assert answers(receiver) == said(vault, "staff") == ["One more thing."]
    assert [event["event"] for event in receiver.events].count("released") == 1


def test_a_slip_in_the_properties_does_not_stop_the_conversation(say, vault, later):
    note = vault.path / (path := say(HUMAN).handoff)
    note.write_text(note.read_text().replace("status: open", "status: waiting: for Tom"))
    vault.handoffs.answer(path, "Tom here.")
    assert say("👍").paused
    later(20)
    assert say("Where is it?").paused
    later(20)
    assert say(RETURNS).text.startswith("Nobody")


def test_a_restore_turns_nothing_on_that_was_turned_off_since(plain_bikes, vault, receiver, tmp_path):
    plain_bikes.widget(["https://shop.example"])
    vault.backup(tmp_path / "backup")
    plain_bikes.webhook(off=True)
    plain_bikes.widget(off=True)
    for folder in (vault.path, tmp_path / "restored"):
        restore_vault(tmp_path / "backup", folder)
        with open_vault(folder) as restored:
            assert (restored.site("bikes").webhook().url, restored.site("bikes").widget().origins) == (None, ())


@pytest.mark.parametrize("has_another_site", [False, True])
@pytest.mark.parametrize("text", [HUMAN, MARIMBAS])
def test_a_message_that_names_no_site_is_handed_over_only_if_there_is_one(say, vault, text, has_another_site):
    put(vault.path, {"sites/clinic/a.md": "We mend teeth."} if has_another_site else {})
    vault.person("ana").messages.add("My molar hurts.", "user", "c1")
    vault.handoffs.answer(say(text).handoff, "Tom here.", hold=True)
    assert ("molar" in str(vault.handoffs.list(all=True))) != has_another_site
