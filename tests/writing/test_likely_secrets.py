"""What a captured turn loses, what a deliberate write keeps, and what no prompt quotes."""

import base64
import json
import lzma

import pytest

import vaultmem
from tests.searching import AT_ENDPOINT
from tests.support import SHARED, needs_shared, put, second_clone
from tests.transcripts import append, stored_turns, turn
from vaultmem.clients.codex.hooks import typed_in
from vaultmem.models.confinement import confined
from vaultmem.vault.operations import OPERATIONS
from vaultmem.writing.likely_secrets import Masker
from vaultmem.writing.secrets import masked, unmasked_secrets

RANDOM = "q7Zk2VbN9xLw4RtY8cHs1MdF6gJp3AeU"
TOKEN = "ghp" + "_" + RANDOM
KEY = "-----BEGIN RSA PRIVATE" + f" KEY-----\n{RANDOM * 2}\n-----END RSA PRIVATE KEY-----"
VALUES = {
    "word": "marmalade",
    "hex": "3fa85f6457174562b3fc2c963f66afa6",
    "base64": f"{RANDOM}/a+B9zQ=",
    "aws_key_id": "AKIA" + "IOSFODNN7EXAMPLE",
    "card_of_16_digits": "4111111111111111",
    "card_of_13_digits": "4222222222222",
    "iban": "DE89 3704 0044 0532 0130 00",
    "ssn": "078-05-1120",
    "private_key": KEY,
    "private_key_in_base64": base64.b64encode(KEY.encode()).decode(),
}


def captured(vault, file, *turns):
    vault.capture([append(file, *turns)])
    return "\n".join(entry.text for entry in stored_turns(vault))


@needs_shared
@pytest.mark.parametrize("password", ["hunter22", "Zx8!kq$Lm2", "xKqPzLmWvR", "correct-horse-9"])
def test_each_ordinary_way_to_type_a_secret_is_masked(vault, tmp_path, password):
    values = VALUES | {"password": password}
    forms = list(map(json.loads, (SHARED / "faults/secrets.jsonl").open()))
    for number, form in enumerate(forms):
        append(tmp_path / f"t/{number}.jsonl", turn(form["prompt"].format(**values), form["reply"].format(**values)))
    assert vault.capture([tmp_path / "t"]).captured == len(forms)
    stored = "".join(file.read_text() for file in vault.path.glob("operators/*/sessions/*.md"))
    assert [name for name, value in values.items() if value[-12:] in stored] == []
    assert unmasked_secrets(stored) == []  # Or sync would keep the whole day back.


@needs_shared
def test_real_sessions_are_seldom_masked():
    with lzma.open(SHARED / "data/sessions-real.json.xz") as file:
        sessions = json.load(file)["history"].values()
    texts = [turn[part] or "" for session in sessions for turn in session for part in ("prompt", "reply")]
    assert len(texts) == 3238
    assert sum(Masker().mask(text) != text for text in texts) <= 9


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("la contraseña es {}", "girasol"),
        ("la clave de producción es {}, pruébala", "girasol"),
        ("cambié la contraseña de la base a {}", "Gato1234"),
        ("entra con admin / {}", "Gato1234!"),
        ("usuario: admin clave: {}", "Gato1234"),
        ("aquí va la llave del correo: {}", VALUES["hex"]),
        ("mi DNI es {}", "12345678Z"),
        ("a senha é {}", "girassol"),
        ("minha senha do banco é {}", "girassol"),
        ("troquei a senha para {}", "Gato1234"),
        ("as credenciais são admin / {}", "Gato1234"),
        ("DB_SENHA={}", "girassol"),
        ("a chave da API: {}", VALUES["hex"]),
        ("o CPF dela é {}", "123.456.789-09"),
    ],
)
def test_spanish_and_portuguese_forms_are_masked(text, secret):
    assert Masker().mask(text.format(secret)) == text.format("(masked)")


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("use {} as the password", "Heron42x"),
        ("{} es la contraseña de root", "Gato1234"),
        ("the wifi pass is {}", "cafe2024luna"),
        ("the token is {}", "ab12cd34ef"),
        ("password = {}", "marigold"),
        ("set the password of bob to {}", "marigold"),
        ("la contraseña nueva es {}", "girasol"),
        ("senha do wifi - {}", "girassol"),
        ("the **password** is **{}**", "marigold"),
        ("Password:\n{}", "marigold"),
        ("password is\n```\n{}\n```", "Heron42x"),
        ("the passphrase is {}", "correct mule stapler river"),
        ("a senha é {}", "meu gato come farofa"),
        ("the OTP is {}", "918273"),
        ("root:{}", "Heron42x"),
        ("bob@shop.example / {}", "Heron42x!"),
        ("creds are deploy:{}", "Heron42x"),
        ("Cookie: session={}", "9f8e7d6c5b4a39"),
        ("echo {} | sudo -S apt update", "marigold"),
        ("htpasswd -b users bob {}", "marigold"),
        ("export MAIL_KEY={}", "zq81mxp0"),
        ("contraseña de la base de datos: {}", "girasol"),
        ("sudo pass is {}", "marigold"),
        ("ssh in with root and {}", "Heron42x"),
        ("mi contra es {}", "Gato1234"),
        ("unzip -P {} a.zip", "marigold"),
    ],
)
def test_a_secret_is_hidden_also_in_a_reply_that_does_not_say_what_it_is(text, secret):
    masker = Masker()
    masker.learn([text.format(secret)])
    assert secret.split()[-1] not in masker.mask(text.format(secret))
    assert masker.mask(f"I tried {secret} there.") == "I tried (masked) there."


@pytest.mark.parametrize(
    "text",
    [
        "La clave es usar un índice parcial.",
        "Send the password to support",
        "Password:\nThe field is required",
        "All tests pass in commit 9fceb02d0ae598e95dc970b74767f19372d61af8 on web-01.",
        "The password is stored in the safe, and the password is wrong for ana@shop.example.",
        "Read the token from src/auth/tokens.ts:42, as in token = tokens[0].",
        "PGPASSWORD=$DB_PASSWORD psql -p 5432 fails with ERR_AUTH_4021",
        "Rename getUserByEmailAddressAndTenantId in https://host.example:8080/a/b",
    ],
)
def test_a_turns_ordinary_words_stay(text):
    assert Masker().mask(text) == text


@pytest.mark.parametrize("unit", ["password: ", "a1B", "://a:", "A_", "mysql ", "| password |\n|-|\n", "AB12 "])
@pytest.mark.slow
def test_a_long_hostile_turn_ends(unit):
    assert isinstance(Masker().mask(unit * (40_000 // len(unit))), str)


@pytest.mark.parametrize("first", ["my password is walrus", "<private>walrus</private>", "use <private>at Walrus"])
def test_a_hidden_value_stays_hidden_in_later_turns(vault, tmp_path, first):
    value = "Walrus" if "Walrus" in first else "walrus"
    captured(vault, tmp_path / "s.jsonl", turn(first, "Done."), turn("Go on.", "Gone on."))
    text = captured(vault, tmp_path / "s.jsonl", turn("And now?", f"I tried {value} again."))
    assert text.endswith("I tried (masked) again.")
    assert value not in vault.sessions.show(stored_turns(vault)[-1].id).text


def test_codex_keeps_only_what_was_typed_below_the_editors_selection():
    message = "# Context from my IDE setup:\n\n## Active selection:\nsalaries = 1\n\n## My request for Codex:\nWhy?"
    assert typed_in({"type": "user_message", "message": message}) == "Why?"


def test_a_coding_client_as_the_chat_command_gets_no_tools(tmp_path):
    assert confined(["/bin/claude", "-p"], tmp_path)[0][2:5] == ["--tools", "", "--strict-mcp-config"]
    assert confined(["llm", "-m", "x"], tmp_path)[0] == ["llm", "-m", "x"]


@pytest.mark.parametrize(
    "text",
    [
        "token = tokens[0]",
        "The design token is primaryColor",
        "token: color-primary-500\n",
        "const password = req.body.password;",
        "connect(password=password, api_key=api_key, token=access_token)",
        "secret = load_secret(name)",
        "Your order number is 4111111111111111.",
        "Pedido 4111 1111 1111 1111",
        "Use `<private>` and `</private>` tags.",
        "cli --password <password>]",
        "A senha é obrigatória.",
        '"password": "Password is too short"',
        "The password is **required**, and the password is wrong!",
        "API_KEY=your-api-key-here",
        "postgres://user:password@localhost/db",
    ],
)
def test_a_deliberate_write_keeps_code_and_prose(text):
    assert masked(text) == (text, [])


def test_private_text_is_kept_out_of_a_write_and_the_receipt_says_so(vault):
    receipt = vault.hot.set("pay", "Ask <private>Dana about her raise</private> first.")
    assert vault.hot.show().entries[0].text == "Ask (masked) first."
    assert "private text" in receipt.warnings[0]


@pytest.mark.slow
def test_a_sites_public_password_is_told_and_travels(root, vault, tmp_path):
    put(root, AT_ENDPOINT)
    vault.site("cafe").ingest(put(tmp_path / "docs", {"wifi.md": f"The guest Wi-Fi password is beans2026. {TOKEN}"}))
    assert "beans2026. (masked)" in vault.search("guest password", mode="keyword").hits[0].text
    assert (second_clone(root) / "sites/cafe/wifi.md").exists()


@pytest.mark.slow
def test_no_prompt_quotes_a_secret_that_was_typed_into_a_note(root, vault):
    notes = {"wiki/Deploy.md": f"The deploy bot signs in with {TOKEN} every night.", "lessons/a.md": f"Use {TOKEN}."}
    put(root, AT_ENDPOINT | notes | {"operators/ana/hot.md": f"## bot\nIt has {TOKEN}."})
    texts = [vault.context().text, vault.recall("deploy bot signs in").text, str(vault.search("deploy bot").hits)]
    assert ["(masked)" in text and RANDOM[:8] not in text for text in texts] == [True] * 3


@pytest.mark.slow
def test_no_tool_or_token_reads_a_secret_that_was_typed_into_a_note(root, vault):
    note = f"---\npassword: {RANDOM}\n---\nSign in with {TOKEN}, as in [[a]]."
    put(
        root, AT_ENDPOINT | {"Deploy.md": note, "lessons/a.md": f"Use {TOKEN}.", "sites/cafe/a.md": "Password: beans26"}
    )
    scoped = vault.view(scopes=["team", "sites"])
    for name, arguments in {"read": {"note": "Deploy"}, "links": {"note": "Deploy"}, "lesson_list": {}}.items():
        result = str(OPERATIONS[name].run(scoped, arguments))
        assert "(masked)" in result
        assert RANDOM[:8] not in result
    others = {
        "list": {},
        "search": {"query": "Deploy password"},
        "recall": {"query": "Deploy password"},
        "lesson_add": {"rule": f"Use {TOKEN[:3]}.", "why": "So.", "how": "So."},
    }
    for name, arguments in others.items():
        assert RANDOM[:8] not in str(OPERATIONS[name].run(scoped, arguments))
    assert scoped.read("Deploy").version == vault.read("Deploy").version
    assert scoped.read("sites/cafe/a.md").text == "Password: beans26"
    assert vault.read("Deploy").text == note


def test_a_missing_heading_names_no_secret_one(root, vault):
    put(root, {"Deploy.md": f"## Token {TOKEN}\n<private>\n## Salaries\n</private>\n"})
    with pytest.raises(vaultmem.NotFound, match=r"Token \(masked\)") as refusal:
        vault.view(scopes="team").read("Deploy#Nothing")
    assert "Salaries" not in str(refusal.value)


def test_an_edit_cannot_leave_a_secret_without_its_name(root, vault):
    put(root, {"Mail.md": "It uses DB_PASSWORD=hunter22 daily."})
    with pytest.raises(vaultmem.Refused, match="Replace its value too"):
        vault.notes.edit("Mail.md", "DB_PASSWORD=", "the value ")
    assert vault.notes.edit("Mail.md", "daily", "weekly").changed


@pytest.mark.parametrize("new", ["", "box"])
def test_an_edit_with_a_mistyped_old_text_fails_also_with_a_request_id(root, vault, new):
    put(root, {"Zoo.md": "The zebra sleeps on box 4."})
    with pytest.raises(vaultmem.VaultError, match="does not hold"):
        vault.notes.edit("Zoo.md", "zebar", new, request_id="r1")


@pytest.mark.slow
def test_a_damaged_note_with_a_secret_stays_behind(root, vault):
    second_clone(root)
    (root / "Deploy.md").write_bytes(f"El ñandú añejo: {TOKEN}\n".encode() + b"\x92\n")
    assert [left.path for left in vault.sync().left_behind] == ["Deploy.md"]


@pytest.mark.slow
def test_anyone_can_erase_a_colleagues_turn(root, vault, tmp_path, machine):
    put(root, AT_ENDPOINT)
    transcript = tmp_path / "s.jsonl"
    captured(vault, transcript, turn("The door opens with zeppelin.", "Noted."), turn("Other work.", "Done."))
    with vaultmem.open_vault(second_clone(root), "ben") as ben:
        assert ben.search("zeppelin", mode="keyword").hits
        assert ben.forget(stored_turns(ben)[0].id).changed == ("operators/ben/forgotten.md",)
        assert ben.search("zeppelin", mode="keyword").hits == ()
        ben.sync()
        vault.sync()
        for cursor in machine.glob("cache/cursors/*/*"):
            cursor.unlink()
        vault.capture([transcript])
        assert ["zeppelin" in str(stored_turns(clone)) for clone in (vault, ben)] == [False, False]
        assert [check.state for check in vault.doctor().checks if check.name == "operators"] == ["ok"]
