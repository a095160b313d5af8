import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.past_work import CACHE, Said
from vaultmem.entries.entry import Entry
from vaultmem.entries.thread_text import PastWork
from vaultmem.entries.threads import threads_of
from vaultmem.entries.turn import StoredTurn, tickets_in

DARK_MODE = Said("add a dark mode to the settings screen", "Added a toggle, with colours from the theme.", "ui.css")
LOGGING = Said("log each mail that we send", "Done: it logs the recipient's address.", "mail.py")


def stored(turns):
    for at, (asked, reply, changed) in enumerate(Said(*turn) for turn in turns):
        text = f"**Asked:** {asked}\n**Concluded:** {reply}" + (f"\n**Files:** {changed}" if changed else "")
        yield StoredTurn(Entry(f"t{at:02}", text, f"2026-03-02T10:{at:02}:00+00:00", "ana", fields={"source": "c:s/x"}))


def shapes(turns):
    return sorted(([int(turn.id[1:]) for turn in x.turns], str(x.ending)) for x in threads_of(stored(turns)))


@pytest.mark.parametrize(
    ("turns", "ending"),
    [
        (CACHE, "reverted"),
        ([CACHE[0], ("please undo that", "The page is as it was.", "src/cache.py")], "reverted"),
        ([CACHE[0], ("no sirve", "He revertido el cambio.")], "reverted"),
        ([*CACHE, ("commit this", "Committed.")], "reverted"),
        ([*CACHE, ("use an index for it", "Added an index.", "db.sql")], "done"),
        ([CACHE[0], ("revert it", "I cannot revert it: the migration has run.")], "left open"),
        ([CACHE[0], ("it broke checkout", "Sorry.")], "unknown"),
        ([CACHE[0], ("it broke checkout",)], "left open"),
        ([CACHE[0], ("run the tests", "All 212 pass."), ("great, thanks",)], "done"),
        ([CACHE[0], ("revert it", "I haven't reverted it: that needs the owner's rights.")], "left open"),
        ([CACHE[0], ("revert the debug output", "Reverted the debug output.", "src/cache.py")], "unknown"),
        ([CACHE[0], ("take it out", "The page is back to how it was.")], "reverted"),
        ([CACHE[0], ("no, that's perfect, leave it so", "It stays.")], "unknown"),
        (
            [("export orders", "It streams them. Refunds are not included yet.", "a.py"), ("commit", "Done.")],
            "left open",
        ),
        ([("mend the test", "Added a wait. It still fails.", "a.py"), ("stop for today", "Good night.")], "left open"),
        ([CACHE[0], ("should we revert it?", "It depends on the load.")], "unknown"),
        ([("add an undo button", "Added it. The edit is rolled back on a click.", "ui.js")], "done"),
        ([LOGGING, ("no, we never put real addresses in logs", "Removed it.", "mail.py")], "overruled"),
        ([("drop the table\n(refused Bash) keep the data", "I have left it.")], "overruled"),
        ([("tidy this", "Tidied. Shall I commit?"), ("no, that is all for today", "Good night.")], "unknown"),
        ([LOGGING, ("never mind, commit and push", "Pushed.")], "done"),
        ([("fix the export", "Fixed the dates. The totals still need work.", "a.py")], "left open"),
        ([("fix the export", "Let me look at the exporter:")], "left open"),
        ([("fix the export", "Updated it, but the tests are still failing.", "a.py")], "left open"),
        ([("why is the export slow?", "It reads every row twice.")], "unknown"),
        ([("Exportiere die Liste", "Die Liste liegt bereit.", "a.py")], "unknown"),
    ],
)
def test_an_ending_is_only_what_the_turns_show(turns, ending):
    assert shapes(turns) == [(list(range(len(turns))), ending)]


def test_another_subject_is_another_thread():
    assert shapes([CACHE[0], DARK_MODE, ("commit this", "Committed.")]) == [([0], "done"), ([1, 2], "done")]


@pytest.mark.parametrize("revert", [("revert the Redis cache", "Reverted."), ("undo it", "Reverted.", "src/cache.py")])
def test_a_revert_goes_to_the_thread_that_it_undoes(revert):
    assert shapes([CACHE[0], DARK_MODE, revert]) == [([0, 2], "reverted"), ([1], "done")]


def test_a_revert_that_may_mean_either_thread_is_told_with_both_and_ends_neither():
    revert = ("actually undo the first thing", "Reverted.")
    assert shapes([CACHE[0], DARK_MODE, revert]) == [([0, 2], "unknown"), ([1, 2], "unknown")]


def test_a_complaint_that_shares_no_word_stays_with_the_revert_that_follows_it():
    reply = "Billing sums discount, voucher, shipping, tax, deposit, rebate, surcharge, credit and tip twice."
    complaint = ("customers complain about wrong invoices", reply)
    assert shapes([CACHE[0], complaint, CACHE[2]]) == [([0, 1, 2], "reverted")]


def test_a_line_gives_the_revert_with_its_reason_and_not_the_success():
    (thread,) = threads_of(stored(CACHE))
    assert PastWork(thread).line == (
        'Reverted (ana, 2026-03-02, 3 turns, id t00). Asked "speed up the pricing page" '
        'Then "paying users see the free plan", "revert it" Last reply: Reverted.'
    )


def test_a_line_keeps_a_correction_that_later_work_followed():
    turns = [LOGGING, ("no, we never put real addresses in logs", "Removed it."), ("test it", "Added tests.", "t.py")]
    (thread,) = threads_of(stored(turns))
    assert "never put real addresses" in PastWork(thread).line
    assert "recipient" not in PastWork(thread).line


def test_the_part_of_a_long_thread_follows_its_point_past_other_points():
    points = ["title of the footer", "colour of each button", "width of the sidebar", "font of the menu", "logo size"]
    others = [(f"please change the {point} today", "Done.", "page.html") for point in points]
    first = CACHE[0]._replace(changed="src/cache.py, page.html")
    (thread,) = threads_of(
        stored([first, *others, ("no, drop the Redis cache", "Removed it.", "src/cache.py, page.html")])
    )
    part = thread.around(thread.first)
    assert (part.last, str(part.ending)) == (thread.last, "overruled")
    assert len(part.turns) < len(thread.turns)


ANY_TURN = st.sampled_from([*CACHE, DARK_MODE, LOGGING, Said("why?", "Because. " * 150)])


@settings(max_examples=60)
@given(st.lists(ANY_TURN, min_size=1, max_size=12), st.integers(400, 3000))
def test_every_turn_has_a_thread_and_none_is_quoted_without_the_later_ones(turns, room):
    threads = threads_of(stored(turns))
    assert {turn.id for thread in threads for turn in thread.turns} == {f"t{at:02}" for at in range(len(turns))}
    for thread in threads:
        text = PastWork(thread).in_full(room)
        assert len(text) + 2 * text.count("\n") <= room
        quoted = [f"10:{turn.id[1:]} ana:" in text for turn in thread.turns]
        assert quoted == sorted(quoted)


def test_a_ticket_is_known_however_it_is_named():
    text = "SHOP-142, see PR 87, #87 and example.com/a/b/pull/87, but not issue 1 or &#39;"
    assert tickets_in(text) == ["SHOP-142", "#87"]


def test_a_thread_has_one_id_in_whichever_order_its_files_were_read():
    text, second = "**Asked:** go on\n**Concluded:** Done.", "2026-03-02T10:00:00+00:00"
    turns = [StoredTurn(Entry(id, text, second, fields={"source": "c:s/x"}, path=f"{id}.md")) for id in "ab"]
    assert [thread.id for thread in threads_of(turns)] == [thread.id for thread in threads_of(turns[::-1])] == ["a"]
