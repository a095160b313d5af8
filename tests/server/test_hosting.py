"""A server as docs/hosting.md sets it up: on a folder of vaults, as a service, and behind Caddy."""

import re
import shlex
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

import vaultmem
from tests.hooking import KEYWORDS_ONLY
from tests.server.test_tenants import get, metrics, token
from tests.serving import Serving
from tests.support import PROJECT, VAULTMEM, put, require, run
from tests.watching import eventually
from vaultmem.base.settings.editing import store_setting
from vaultmem.cli.parser import parse

pytestmark = pytest.mark.slow
CADDY = shutil.which("caddy", path=f"{sys.prefix}/caddy/usr/bin") or shutil.which("caddy")
NAME = "desk.example.com"
# Caddy's own authority signs, and nothing leaves loopback or the test's folders.
ON_LOOPBACK = """{
	admin off
	local_certs
	skip_install_trust
	auto_https disable_redirects
	default_bind 127.0.0.1
	https_port %d
	storage file_system %s
}
"""


def block(language):
    return re.search(rf"(?ms)^```{language}\n(.*?)^```$", (PROJECT / "docs/hosting.md").read_text())[1]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        return listening.getsockname()[1]


def business(folder):
    put(folder, KEYWORDS_ONLY | {"sites/shop/Hours.md": "We open at nine.\n"})
    return Path(vaultmem.init_vault(folder).path)


class ServingFolder(Serving):
    def __init__(self, folder):
        self._log = folder.with_suffix(".log")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen([*VAULTMEM, "serve", "--folder", folder, "--port", "0"], stderr=log)

    def __enter__(self):
        self.url = eventually(lambda: re.search(r"serving on (\S+)", self.log))[1]
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        return self

    def serves(self, secret):
        return get(self, secret, "/openapi.json").status_code == 200


def test_vaults_come_and_go_without_a_restart(tmp_path):
    folder = put(tmp_path / "vaults", {})
    with ServingFolder(folder) as server:
        assert not server.http.get("/health").json()["ok"]
        put(folder, {"broken/vaultmem.toml": "["})
        bakery = business(folder / "bakery")
        bot = token(bakery, "bot", "people", "site:shop")
        eventually(lambda: server.serves(bot))
        with vaultmem.open_vault(bakery) as vault:
            vault.site("shop").webhook(f"{server.url}/refuses")
            server.post(bot, "ask", site="shop", question="walrus rental?", person="ana")
            eventually(lambda: metrics(server, bot)["last_backup_age_seconds",] < 600)
            counted = metrics(server, bot)
            assert (counted["waiting_handoffs",], counted["undelivered_webhook_events",]) == (1, 1)
            vault.backup(tmp_path / "backup")

        vaultmem.restore_vault(tmp_path / "backup", folder / "a-copy")
        eventually(lambda: "a-copy is not served: " in server.log)
        assert server.log.count("broken is not served") == 1
    with ServingFolder(folder) as server:
        assert re.search("a-copy is not served: .* copies of one vault", server.log)
        bakery.rename(tmp_path / "away")
        eventually(lambda: f"watching {folder / 'a-copy'}" in server.log and server.serves(bot))
        assert server.post(bot, "site/list")["sites"]
        server.process.terminate()
        assert server.process.wait(60) == 0


@contextmanager
def caddy_before(server, folder):
    """A client of the page's Caddyfile. It calls from 127.0.0.7, so that it differs from the proxy."""
    port = free_port()
    config = ON_LOOPBACK % (port, folder) + block("caddyfile").replace("127.0.0.1:8765", server.url[len("http://") :])
    process = subprocess.Popen([CADDY, "run", "--config", put(folder, {"Caddyfile": config}) / "Caddyfile"])
    try:
        eventually(lambda: list(folder.glob(f"certificates/*/{NAME}/*.crt")))
        trust = ssl.create_default_context(cafile=folder / "pki/authorities/local/root.crt")
        with httpx.Client(transport=httpx.HTTPTransport(verify=trust, local_address="127.0.0.7"), timeout=60) as client:

            def call(route, headers, **body):
                url, headers = f"https://127.0.0.1:{port}{route}", {"Host": NAME, **headers}
                with suppress(httpx.ConnectError):
                    return client.post(url, json=body, headers=headers, extensions={"sni_hostname": NAME})

            eventually(lambda: call("/", {}))
            yield call
    finally:
        process.kill()
        process.wait()


def test_the_pages_caddyfile_brings_the_customers_address_and_scheme(tmp_path):
    require(CADDY, "Caddy")
    bakery = business(tmp_path / "bakery")
    store_setting(None, "server.hosts", NAME)
    bearer = {"Authorization": f"Bearer {token(bakery, 'bot', 'people', 'site:shop')}"}
    with Serving(bakery) as server, caddy_before(server, tmp_path / "caddy") as call:
        headers = bearer | {"X-Forwarded-For": "203.0.113.9"}
        assert call("/v1/reply", headers, site="shop", person="ana", conversation="1", text="hello").json()["text"]
        eventually(lambda: re.search(r"/v1/reply 200 .* from=127\.0\.0\.7 ", server.log))
        assert call("/v1/whoami/", bearer).headers["Location"] == f"https://{NAME}/v1/whoami"


def test_only_loopback_and_named_proxies_may_state_an_address(tmp_path, monkeypatch):
    bakery = business(tmp_path / "bakery")
    monkeypatch.setenv("VAULTMEM_SERVER_PROXIES", "*")
    assert "server.proxies" in run("serve", bakery, "--port", "0").stderr
    monkeypatch.setenv("VAULTMEM_SERVER_PROXIES", "127.0.0.8")
    with Serving(bakery) as server:
        for last in (1, 8, 9):
            with httpx.Client(transport=httpx.HTTPTransport(local_address=f"127.0.0.{last}")) as client:
                client.get(f"{server.url}/metrics", headers={"X-Forwarded-For": f"203.0.113.{last}"})
        eventually(lambda: server.log.count("from=") == 3)
        assert set(re.findall(r"from=(\S+)", server.log)) == {"203.0.113.1", "203.0.113.8", "127.0.0.9"}


def test_the_pages_service_unit_is_sound(tmp_path):
    program, *arguments = shlex.split(re.search(r"ExecStart=(.*)", block("ini"))[1])
    assert parse(arguments)[0].name == "serve"
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    unit = put(tmp_path, {"vaultmem.service": block("ini").replace(program, sys.executable)}) / "vaultmem.service"
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (verified.returncode, "vaultmem.service" in verified.stderr) == (0, False), verified.stderr
