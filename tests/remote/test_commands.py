"""The command line with --server, on a machine that has no vault."""

import asyncio
import json
import os
import shutil
import ssl
import subprocess

import mcp
import pytest

from tests.remote.relay import Relay
from tests.support import VAULTMEM, put, require
from tests.transcripts import append, turn
from vaultmem.cli.main import run

pytestmark = pytest.mark.slow


@pytest.fixture
def command(relay, token, monkeypatch, capsys):
    """Gives the exit code, and all that was printed."""
    monkeypatch.setenv("VAULTMEM_TOKEN", token)
    monkeypatch.setattr("vaultmem.base.retries.FIRST_PAUSE_SECONDS", 0)

    def call(*arguments, server=("--server", relay.url)):
        code = run([*server, *map(str, arguments)])
        return code, "".join(capsys.readouterr())

    return call


@pytest.mark.parametrize(
    "arguments",
    [("search", "backups", "--mode", "keyword"), ("read", "Backups"), ("links", "Hosting"), ("history", "Backups")],
)
def test_a_command_prints_what_it_prints_for_a_clone(command, server, arguments):
    for form in ((), ("--json",)):
        assert command(*arguments, *form) == command(*arguments, *form, server=("--vault", str(server.root)))


def test_a_write_gets_its_receipt(command, operator):
    assert command("hot", "set", "dns", "Waiting.")[1].startswith(f"saved operators/{operator}/hot.md")


def test_the_variables_name_the_server(command, relay, operator, monkeypatch):
    monkeypatch.setenv("VAULTMEM_SERVER", relay.url)
    assert f"You are {operator}." in command("context", server=())[1]


def test_a_named_vault_wins_over_the_variables(command, relay, root, monkeypatch):
    monkeypatch.setenv("VAULTMEM_SERVER", relay.url)
    code, text = command("context", "--vault", root, server=())
    assert "You are ops." in text
    assert "VAULTMEM_" not in text
    assert code == 0


def test_a_token_may_be_in_a_file_as_an_editor_saves_it(command, token, machine, monkeypatch):
    monkeypatch.delenv("VAULTMEM_TOKEN")
    put(machine, {"token.txt": f"\ufeff{token}\r\n"})
    assert command("status", "--token-file", "token.txt")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("index",), "a server does not offer it"),
        (("token", "list"), "on this machine only"),
        (("init", "new"), "on this machine only"),
        (("status", "--scope", "team"), "the token decides"),
        (("status", "--token-file", "nothing"), "cannot be read"),
    ],
)
def test_what_cannot_go_to_a_server_is_refused(command, arguments, cause):
    code, text = command(*arguments)
    assert cause in text
    assert code == 1


def test_a_server_that_is_down_is_an_error_with_a_code(command, relay):
    relay.is_down = True
    assert '"code": "server_unavailable"' in command("search", "backups", "--json")[1]


def test_a_redirect_is_not_followed(command, relay):
    relay.faults = [307]
    assert "redirects are not followed" in command("search", "backups")[1]
    assert relay.paths == ["/v1/search"]


def test_a_proxy_is_used_for_another_host(command, relay, server, monkeypatch):
    monkeypatch.setattr("vaultmem.base.proxies._is_this_machine", lambda host: False)
    monkeypatch.setenv("http_proxy", relay.url)
    monkeypatch.setenv("no_proxy", "")
    assert "35 days" in command("search", "backups", server=("--server", server.url))[1]
    assert relay.paths == [f"{server.url}/v1/search"]


@pytest.fixture
def secure(server, machine):
    """The address of the server behind TLS. Its certificate is cert.pem."""
    require(shutil.which("openssl"), "openssl")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=t"
    subprocess.run(["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    context, relay = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Relay(server.url)
    context.load_cert_chain("cert.pem", "key.pem")
    relay.socket = context.wrap_socket(relay.socket, server_side=True)
    with relay:
        yield relay.url.replace("http:", "https:")


def test_https_needs_a_certificate_that_is_trusted(command, secure, monkeypatch):
    arguments = ("search", "backups")
    assert "trust the certificate" in command(*arguments, server=("--server", secure))[1]
    monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
    assert "35 days" in command(*arguments, server=("--server", secure))[1]


def test_capture_sends_a_long_history_in_parts_and_once(command, relay, tmp_path):
    transcript = append(tmp_path / "s1.jsonl", *(turn(f"Question {n}", "很长的回答。" * 300) for n in range(110)))
    assert command("capture", transcript, "--dry-run") == (0, "would capture 110 turns\n")
    assert not any(b"Question" in body for body in relay.bodies)
    assert command("capture", transcript) == (0, "captured 110 turns\n")
    assert command("capture", transcript) == (0, "captured 0 turns\n")
    assert sum(map(len, relay.bodies)) > 1_000_000


@pytest.mark.parametrize("field", ["id", "time", "project"])
def test_a_turn_that_would_break_its_file_is_refused(relay, token, field):
    sent = {"id": "abcdefghjkmn", "time": "2026-03-17T09:30:00Z", "source": "codex:s/t", "text": "Hello."}
    body = {"turns": [sent | {field: "x\n## y"}]}
    response = relay.target.post("/v1/hook/turns", json=body, headers={"Authorization": f"Bearer {token}"})
    assert response.status_code == 400


def test_mcp_starts_while_the_server_is_down_and_works_once_it_is_back(relay, token, local):
    arguments = [*VAULTMEM[1:], "mcp", "--server", relay.url, "--project", "shop"]
    program = mcp.StdioServerParameters(command=VAULTMEM[0], args=arguments, env=os.environ | {"VAULTMEM_TOKEN": token})

    async def work():
        async with mcp.Client(program) as client:
            tools = {tool.name for tool in (await client.list_tools()).tools}
            await client.call_tool("hot_set", {"topic": "dns", "text": "Waiting."})
            await client.call_tool("lesson_add", {"rule": "Lower the TTL first.", "why": "It broke.", "how": "Early."})
            return tools, await client.call_tool("read", {"note": "Nothing"})

    relay.faults = [503] * 5
    tools, failure = asyncio.run(work())
    assert {"recall", "lint", "session_show"} <= tools
    assert "hook_turns" not in tools
    assert "there is no note" in failure.content[0].text
    assert [topic.project for topic in local.hot.show().entries] == ["shop"]
    lesson = json.loads(relay.bodies[relay.paths.index("/v1/lesson/add")])
    assert (lesson["project"], lesson["everywhere"], lesson["by_agent"]) == ("shop", False, True)
