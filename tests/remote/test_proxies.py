"""Every kind of request goes through a SOCKS proxy, and none to loopback goes through any."""

import socket
import struct
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

import vaultmem
from vaultmem.base.proxies import proxy_for, proxy_variables
from vaultmem.base.settings.schema import ModelSettings
from vaultmem.handoffs.webhooks import Webhook, _NotDelivered, _post
from vaultmem.models.endpoint import QUERY_RETRIES
from vaultmem.models.json_api import JsonApi
from vaultmem.models.store import prepared_model

FAR = "far.invalid"


class Socks(StreamRequestHandler):
    """It takes every name for this machine, and carries one request and its answer."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        *_, length = self.rfile.read(5)
        host, port = struct.unpack(f"!{length}sH", self.rfile.read(length + 2))
        self.server.asked.append(host.decode())
        if self.server.hangs_up:
            return
        with socket.create_connection(("127.0.0.1", port)) as far:
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            threading.Thread(target=carry, args=(self.connection, far), daemon=True).start()
            carry(far, self.connection)


def carry(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


class Site(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append(self.path)
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(b"{}")

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


def running(server):
    with server:
        server.asked, server.hangs_up, server.daemon_threads = [], False, True
        server.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def site():
    yield from running(ThreadingHTTPServer(("127.0.0.1", 0), Site))


@pytest.fixture
def proxy(monkeypatch):
    for server in running(ThreadingTCPServer(("127.0.0.1", 0), Socks)):
        for scheme in ("http", "https", "no"):
            monkeypatch.setenv(f"{scheme}_proxy", "")
        monkeypatch.setenv("all_proxy", f"socks://127.0.0.1:{server.port}")
        monkeypatch.setattr("vaultmem.base.retries.FIRST_PAUSE_SECONDS", 0)
        yield server


def endpoint(url, vault):
    JsonApi(url, "embeddings", "", "embedding").post({}, QUERY_RETRIES)


def page(url, vault):
    vault.ingest(f"{url}/terms", rate=10_000)


def server(url, vault):
    with vaultmem.open_remote(url, "token", retries=0) as remote:
        remote.whoami()


def webhook(url, vault):
    with suppress(_NotDelivered):
        _post(Webhook("shop", url, None), "id", {})


@pytest.mark.parametrize("call", [endpoint, page, server, webhook])
@pytest.mark.parametrize(("host", "hangs_up"), [(FAR, False), (FAR, True), ("localhost", False)])
def test_only_a_request_for_another_host_takes_the_proxy(proxy, site, vault, call, host, hangs_up):
    proxy.hangs_up = hangs_up
    with suppress(vaultmem.VaultError):  # The site is no real server, but nothing else may be raised.
        call(f"http://{host}:{site.port}", vault)
    assert bool(site.asked) != hangs_up
    assert set(proxy.asked) == {host} - {"localhost"}


@pytest.mark.slow
def test_a_model_is_asked_for_through_the_proxy(proxy, site, tmp_path, monkeypatch):
    proxy.hangs_up = True
    monkeypatch.setenv("HF_ENDPOINT", f"http://{FAR}:{site.port}")
    with pytest.raises(vaultmem.ModelUnavailable, match="cannot download"):
        prepared_model(ModelSettings(name="some/model"), "cpu", tmp_path, may_prepare=True, progress=print)
    assert proxy.asked == [FAR]


@pytest.mark.parametrize("host", ["localhost", "ollama.localhost", "127.0.0.2", "[::1]", "0.0.0.0", "a.inner.invalid"])
def test_loopback_and_what_no_proxy_names_go_direct(proxy, monkeypatch, host):
    monkeypatch.setenv("no_proxy", "inner.invalid")
    assert proxy_for(f"http://{host}:80") is None
    assert proxy_variables()["no_proxy"] == "inner.invalid,localhost,127.0.0.1,::1"
