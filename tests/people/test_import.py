import json
import zipfile

import pytest

import vaultmem
from tests.support import put, run_json
from vaultmem.base.clock import Clock
from vaultmem.memory.people.export_files import Hints, Text, read_export

ROWS = [
    {"person": "ana", "role": "user", "text": "ok", "time": "2025-03-01T10:00:00Z", "conversation": "c1"},
    {"person": "ana", "role": "user", "text": "ok", "time": "2025-03-01T10:00:00Z", "conversation": "c1"},
    {"person": "ana", "role": "assistant", "text": "# Two\n- lines <!-- x -->", "time": "2025-03-02T10:00:00Z"},
    {"person": "+34 600", "role": "user", "text": "¿Abrís mañana?", "time": 1740830400},
]
ANDROID = """13/03/2025, 09:15 - Messages and calls are end-to-end encrypted.
13/03/2025, 09:15 - Ana Ruiz: Hello: are you open?
And tomorrow?
13/03/2025, 09:16 - Ana Ruiz: <Media omitted>
13/03/2025, 21:17 - Bakery: Until six.
"""
IPHONE = (
    "[3/13/25, 9:15:00\u202fAM] Bakery: \u200eMessages and calls are end-to-end encrypted.\r\n"
    "[3/13/25, 9:15:00\u202fAM] Ana Ruiz: Hello: are you open?\r\nAnd tomorrow?\r\n"
    "\u200e[3/13/25, 9:16:00\u202fAM] Ana Ruiz: \u200eimage omitted\r\n"
    "[3/13/25, 9:17:00\u202fPM] Bakery: Until six.\r\n"
)


def jsonl(rows):
    return "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows)


def said(vault, person):
    return [(message.role, message.text) for message in vault.person(person).messages.list().entries]


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, json.dumps(content))
    return path


def chatgpt(id, *messages):
    """A conversation of (name, parent, role, text), whose last message is on screen."""
    mapping = {"root": {"parent": None, "message": None}}
    for at, (name, parent, role, text) in enumerate(messages):
        content = {"content_type": "text", "parts": [text]}
        message = {"author": {"role": role}, "content": content, "create_time": 1740830400.5 + at}
        mapping[name] = {"parent": parent, "message": message}
    return {"id": id, "mapping": mapping, "current_node": messages[-1][0]}


def test_each_row_goes_to_its_person_as_it_was_said(vault):
    vault.people.import_text(jsonl(ROWS))
    assert said(vault, "ana") == [(row["role"], row["text"]) for row in ROWS[:3]]
    assert said(vault, "+34 600") == [("user", "¿Abrís mañana?")]


def test_a_second_import_adds_only_what_is_new(vault):
    vault.people.import_text(jsonl(ROWS[:3]))
    report = vault.people.import_text(jsonl(ROWS))
    assert (report.imported, report.skipped) == (1, 3)


def test_a_message_that_was_added_live_is_not_imported_again(vault):
    vault.person("ana").messages.add("ok", "user", "c1", ROWS[0]["time"])
    assert vault.people.import_text(jsonl(ROWS[:1])).imported == 0


def test_an_import_does_not_bring_back_a_forgotten_person(vault):
    vault.people.import_text(jsonl(ROWS))
    vault.person("ana").forget()
    vault.people.import_text(jsonl(ROWS))
    assert said(vault, "ana") == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(vault, tmp_path, encoding):
    put(tmp_path, {"m.jsonl": (jsonl(ROWS) + "\n").replace("\n", "\r\n").encode(encoding)})
    vault.people.import_file(tmp_path / "m.jsonl")
    assert said(vault, "+34 600") == [("user", "¿Abrís mañana?")]


def test_an_encoding_that_was_guessed_is_named(vault, tmp_path):
    put(tmp_path, {"m.jsonl": jsonl(ROWS).encode("cp1252")})
    assert "is not UTF-8" in " ".join(vault.people.import_file(tmp_path / "m.jsonl").warnings)


@pytest.mark.parametrize(
    "bad", ['{"person": "ana", "role": "user"}', '{"person": "ana",', '{"role": "user", "text": "x"}', "7"]
)
def test_a_bad_row_is_named_and_nothing_is_stored(vault, bad):
    with pytest.raises(vaultmem.InvalidInput, match="line 2"):
        vault.people.import_text(jsonl(ROWS[:1]) + bad)
    assert vault.people.list().people == ()


def test_nothing_is_stored_if_a_row_lies_outside_the_scopes(vault):
    with pytest.raises(vaultmem.Refused):
        vault.view(scopes=["person:ana"]).people.import_text(jsonl(ROWS))
    assert vault.people.list().people == ()


@pytest.mark.parametrize("chat", [ANDROID, IPHONE])
def test_a_whatsapp_chat_keeps_what_was_said_and_when(vault, chat):
    vault.people.import_text(chat, "ana", speaker="Ana Ruiz")
    assert said(vault, "ana") == [("user", "Hello: are you open?\nAnd tomorrow?"), ("assistant", "Until six.")]
    assert vault.person("ana").messages.list().entries[-1].time.startswith("2025-03-13T21:17")


def test_whatsapp_dates_that_could_be_either_way_are_not_guessed(vault):
    chat = ANDROID.replace("13/03", "04/03")
    with pytest.raises(vaultmem.InvalidInput, match="--dates"):
        vault.people.import_text(chat, "ana")
    vault.people.import_text(chat, "ana", dates="mdy")
    assert vault.people.list().people[0].last_message == "2025-04-03"


def test_a_split_chatgpt_export_gives_the_branch_on_screen(vault, tmp_path):
    first = chatgpt(
        "a",
        ("s", "root", "system", "Be brief."),
        ("q", "s", "user", "A soup?"),
        ("dropped", "q", "assistant", "Leek."),
        ("kept", "q", "assistant", "Lentil."),
    )
    members = {"conversations-000.json": [first], "conversations-001.json": [], "user.json": {}}
    vault.people.import_file(zipped(tmp_path / "export.zip", members), "ana")
    assert said(vault, "ana") == [("user", "A soup?"), ("assistant", "Lentil.")]


def test_a_claude_export_leaves_out_the_reasoning(vault, tmp_path):
    blocks = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Lentil."}]
    messages = [
        {"sender": "human", "text": "A soup?"},
        {"sender": "assistant", "text": "Hm. Lentil.", "content": blocks},
    ]
    members = {"conversations.json": [{"uuid": "a", "created_at": "2025-03-01T10:00:00Z", "chat_messages": messages}]}
    vault.people.import_file(zipped(tmp_path / "export.zip", members), "ana")
    assert said(vault, "ana") == [("user", "A soup?"), ("assistant", "Lentil.")]


def test_an_import_masks_cards(vault):
    report = vault.people.import_text(jsonl([ROWS[0] | {"text": "Use 4111 1111 1111 1111."}]))
    assert said(vault, "ana") == [("user", "Use (masked).")]
    assert "1 card number" in " ".join(report.warnings)


def test_an_import_reports_its_progress(root):
    steps = []
    with vaultmem.open_vault(root, progress=lambda task, done, total: steps.append((done, total))) as vault:
        vault.people.import_text(jsonl(ROWS))
    assert steps == [(2, 4), (3, 4), (4, 4)]


@pytest.mark.slow
def test_the_command_reads_stdin(root):
    assert run_json("message", "import", "-", stdin=jsonl(ROWS))["imported"] == 4


def chat_of(text, dates=None):
    return read_export([Text(text)], Hints("ana", "Ana", dates), Clock("UTC"))


def spoken(export):
    return [(row.role, row.text) for row in export.rows]


@pytest.mark.parametrize(
    ("stamp", "time"),
    [
        ("2024/3/15 晚上8:30 -", "20:30"),
        ("2024/3/15 凌晨12:30 -", "00:30"),
        ("2024/3/15 中午1:30 -", "13:30"),
        ("15.03.24, 8:30 abends -", "20:30"),
        ("15.03.24, 1:30 nachts -", "01:30"),
        ("15/3/24, 8:30\u202fp.\u00a0m. -", "20:30"),
        ("15/03/2024 8:30 da noite -", "20:30"),
        ("15.3.2024 klo 20.30 -", "20:30"),
        ("2024-03-15, 20 h 30 -", "20:30"),
        ("2024년 3월 15일 오후 8:30 -", "20:30"),
        ("24. 3. 15. 오후 8:30 -", "20:30"),
        ("15/3/67 20:30 -", "20:30"),
        ("[15/3/2567 20:30:00]", "20:30"),
        ("١٥\u200f/٣\u200f/٢٠٢٤، ٨:٣٠ م -", "20:30"),
        ("20:30, 15/03/2024 -", "20:30"),
    ],
)
def test_a_whatsapp_time_is_read_in_the_phones_language(stamp, time):
    export = chat_of(f"{stamp} Ana: Hi")
    assert (f"{export.rows[0].time:%F %R}", export.warnings) == (f"2024-03-15 {time}", ())


def test_an_unknown_part_of_the_day_costs_no_message_and_is_named():
    export = chat_of("15/3/24, 8:00 - Shop: Hi\n15/3/24, 8:30 jioni - Ana: No nuts")
    assert spoken(export) == [("assistant", "Hi"), ("user", "No nuts")]
    assert "12 hours off: 1 (line 2)" in export.warnings[0]


@pytest.mark.parametrize("name", ['Tony "Plumber" Ruiz', '5" Nails', "Tony :)", "+34 600 12 34 56"])
def test_any_name_keeps_its_messages(name):
    export = chat_of(f"15/3/24, 8:00 - {name}: Note: fixed\n15/3/24, 8:30 - Ana: Thanks")
    assert spoken(export) == [("assistant", "Note: fixed"), ("user", "Thanks")]


@pytest.mark.parametrize(
    "line",
    [
        "Ana: Se eliminó este mensaje.",
        "Ana: Mensagem apagada",
        "Ana: <Médias omis>",
        "Ana: IMG-20240315-WA0001.jpg (archivo adjunto)",
        "Ana: Preise 2024.pdf (Datei angehängt)",
        "Ana: \u200e<attached: 00000012-PHOTO.jpg>",
        "Ana: \u200eimagen omitida",
        "Ana: \u200eMissed voice call, \u200eTap to call back",
        "Family: \u200eAna added Bo",
        'Ana changed the subject to "Plans: May"',
        "Los mensajes y las llamadas están cifrados de extremo a extremo.",
    ],
)
def test_a_known_notice_is_counted_as_skipped(line):
    export = chat_of(f"15/3/24, 8:00 - {line}\n15/3/24, 8:30 - Ana: Hi")
    assert (spoken(export), export.empty, export.warnings) == ([("user", "Hi")], 1, ())


@pytest.mark.parametrize(
    "text",
    ["At 5 <Se editó este mensaje.>", "At 5 \u200eBild weggelassen", "IMG-20240315-WA0001.jpg (file attached)\nAt 5"],
)
def test_a_caption_or_an_edited_message_keeps_only_its_words(text):
    assert spoken(chat_of(f"15/3/24, 8:00 - Ana: {text}")) == [("user", "At 5")]


def test_typed_text_that_starts_with_an_iphones_mark_is_kept():
    export = chat_of("[15/3/24, 8:00:00] Ana: Hi\n[15/3/24, 8:01:00] Ana: \u200eI added no nuts")
    assert spoken(export)[-1] == ("user", "I added no nuts")
    assert "(line 2)" in export.warnings[0]


@pytest.mark.parametrize(
    "pasted", ["[14/03/2024, 09:00] Bo: No nuts", "14/03/2024, 09:00 - Bo: No nuts", "20/03/2024 10:00 - Dentist: go"]
)
def test_a_pasted_line_stays_in_its_message(pasted):
    export = chat_of(f"15/03/2024, 14:05 - Ana: Look:\n{pasted}\nSee?\n15/03/2024, 14:06 - Shop: Yes")
    assert spoken(export) == [("user", f"Look:\n{pasted}\nSee?"), ("assistant", "Yes")]
    assert "message above: 1 (line 2)" in export.warnings[0]


def test_a_line_that_is_left_out_is_named():
    export = chat_of("My chat\n15/3/24, 8:00 - Ana: Hi\n15/3/24, 8:01 - Bo gruba katıldı")
    assert "left out: 2 (line 1, 3)" in export.warnings[0]


def test_a_claude_export_gives_the_last_branch():
    turns = [("a", "root", "Peas"), ("b", "a", "No peas"), ("c", "root", "Peanuts"), ("d", "c", "No peanuts")]
    messages = [{"uuid": id, "parent_message_uuid": up, "sender": "human", "text": text} for id, up, text in turns]
    export = chat_of(json.dumps([{"chat_messages": messages}]))
    assert [row.text for row in export.rows] == ["Peanuts", "No peanuts"]
    assert "2 messages" in export.warnings[0]
    messages[-1]["parent_message_uuid"] = "missing"
    assert len(chat_of(json.dumps([{"chat_messages": messages}])).rows) == 4


def test_chatgpts_marks_become_the_words_that_it_showed():
    text = (
        '\ue200entity\ue202["people","Jane Austen"]\ue201 wrote it \ue200cite\ue202turn0search1\ue201【4†source】. '
        "See \ue200url\ue202Emma\ue202https://books.example/emma\ue201"
    )
    export = chat_of(json.dumps([chatgpt("a", ("q", "root", "assistant", text))]))
    assert export.rows[0].text == "Jane Austen wrote it. See Emma (https://books.example/emma)"


@pytest.mark.parametrize(
    "time",
    [
        "17 Mar 2024 22:00:00",
        "March 17, 2024 at 10 PM",
        "Sun, 17 Mar 2024 23:00:00 +0100",
        "Sun Mar 17 22:00:00 2024",
        "Sun Mar 17 2024 23:00:00 GMT+0100 (CET)",
        "17/03/2024 22:00",
        "3/17/2024 10:00 PM",
        "2024-03-17 10:00:00 PM",
        "17 de marzo de 2024, 22:00",
    ],
)
def test_a_rows_time_of_day_is_kept_however_it_is_written(time):
    assert chat_of(jsonl([ROWS[0] | {"time": time}])).rows[0].time.isoformat() == "2024-03-17T22:00:00+00:00"


@pytest.mark.parametrize("time", ["03/04/2024 10:00", "03/04/24 10:00 PM", "17 Mar 2024 25:00"])
def test_a_rows_time_is_not_guessed(time):
    with pytest.raises(vaultmem.InvalidInput, match="line 1"):
        chat_of(jsonl([ROWS[0] | {"time": time}]))
