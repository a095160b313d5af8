"""The routes of the inbox and the chat box: who gets in, what they reach, and the limits."""

import json
import os
import re
import secrets

import httpx
import pytest

import vaultmem
from tests.serving import Serving
from tests.support import put, run, run_json
from vaultmem.backends.server import route_of
from vaultmem.server.app import SERVED
from vaultmem.server.inbox import OFFERED
from vaultmem.server.middleware import address_of
from vaultmem.server.tokens import Tokens

SHOP, HUMAN = "https://shop.example", "get me a human"
PAGES = {"sites/shop/a.md": "We open at nine.", "sites/hidden/a.md": "Hidden page.", "wiki/Hidden.md": "Hidden note."}


def box_of(root, site="shop"):
    tag = run_json("site", "widget", site, "--origin", SHOP, "--vault", root)["tag"]
    return re.search(r'data-site="(.*?)"', tag)[1]


class Visitor:
    def __init__(self, server, box, address="192.0.2.1"):
        self.server, self.box, self.address, self.secret = server, box, address, secrets.token_hex(32)

    def post(self, origin=SHOP, **body):
        headers = {"X-Forwarded-For": self.address} | ({"Origin": origin} if origin else {})
        content = json.dumps({"visitor": self.secret, **body})
        return self.server.http.post("/widget", params={"site": self.box}, content=content, headers=headers)

    def texts(self, **body):
        return [each["text"] for each in self.post(**body).json()["messages"]]


def signed_in(server, token):
    http = httpx.Client(base_url=server.url, headers={"Origin": server.url}, timeout=60, trust_env=False)
    assert http.post("/inbox/sign-in", json={"token": f" {token}\n"}).status_code == 204
    return http


def token(root, name, *scopes, read_only=False):
    return Tokens(root).add(name, None, scopes, read_only).token


@pytest.mark.parametrize(
    ("given", "origin"),
    [
        ("HTTPS://Shop.Example:443/help/?a=1", SHOP),
        (" http://localhost:8000/ ", "http://localhost:8000"),
        ("https://bücher.example", "https://xn--bcher-kva.example"),
    ],
)
def test_an_origin_is_kept_as_a_browser_sends_it(vault, given, origin):
    put(vault.path, PAGES)
    assert vault.site("shop").widget([given]).origins == (origin,)


@pytest.mark.parametrize(
    "given", ["*", "https://*.example", "shop.example", "null", 'https://a"b', "https://u@a.example"]
)
def test_a_bad_origin_is_refused(vault, given):
    put(vault.path, PAGES)
    with pytest.raises(vaultmem.InvalidInput, match="is no origin"):
        vault.site("shop").widget([given])


def test_the_tag_stays_the_same_and_names_the_server(root):
    put(root, PAGES)
    assert "is off" in run("site", "widget", "shop").stdout
    run_json("config", "set", "server.hosts", "desk.example")
    box = box_of(root)
    assert run_json("site", "widget", "shop", "--off")["tag"] is None
    tag = f'<script src="https://desk.example/widget.js" data-site="{box}" async></script>\n'
    assert run("site", "widget", "shop", "--origin", "https://other.example").stdout == tag


def test_one_ipv6_network_counts_as_one_address():
    hosts = ("2001:db8::1", "2001:db8::2", "::ffff:192.0.2.1", "192.0.2.1", "192.0.2.2")
    assert len({address_of({"client": (host, 1)}) for host in hosts}) == 3


@pytest.mark.slow
def test_a_visitor_reaches_only_their_own_conversation_with_that_site(cheap, dentist):
    boxes = [box_of(put(root, PAGES)) for root in (cheap, dentist)]
    with Serving(cheap, dentist) as server:
        ana, ben = Visitor(server, boxes[0]), Visitor(server, boxes[0])
        assert ana.texts(text=HUMAN, id="1") == ana.texts(text=HUMAN, id="1") != ben.texts() == []
        assert not re.search("handoffs/|visitor-|sites/", ana.post(text="hidden note?").text)
        for body in ({"person": "bo"}, {"site": "hidden"}, {"visitor": "1"}, {"text": "x" * 1001}, {"text": " "}):
            assert ana.post(**body).status_code == 400, body
        for origin in ("https://shop.example.org", "http://shop.example", "null", None):
            refused = ana.post(origin)
            assert (refused.status_code, refused.headers.get("access-control-allow-origin")) == (403, None)
        assert server.http.post("/v1/whoami", headers={"Origin": SHOP}).status_code == 403
        ana.box = boxes[1]
        assert ana.texts() == []
        run_json("site", "widget", "shop", "--off", "--vault", dentist)
        for ana.box in (boxes[1], "shop", "hidden", ""):
            assert ana.post(text="hi").status_code == 403
        assert not (dentist / "people").exists()
        assert not any(ana.secret in text for text in (server.log, *(file.read_text() for file in cheap.rglob("*.md"))))


@pytest.mark.slow
def test_a_flood_is_stopped_for_each_visitor_address_and_site(cheap, monkeypatch):
    monkeypatch.setenv("VAULTMEM_SERVER_VISITOR_MESSAGES_A_DAY", "2")
    monkeypatch.setenv("VAULTMEM_SERVER_SITE_MESSAGES_A_DAY", "5")
    box, other = box_of(put(cheap, PAGES)), box_of(cheap, "hidden")
    with Serving(cheap) as server:
        ana, statuses = Visitor(server, box), []
        for ana.address in ("192.0.2.1", "192.0.2.2", "192.0.2.3"):
            statuses.append(ana.post(text="hi").status_code)
        statuses += [Visitor(server, box, "192.0.2.4").post(text="hi").status_code for _ in range(6)]
        statuses += [Visitor(server, box, f"192.0.2.{n}").post(text="hi").status_code for n in (5, 6)]
        assert statuses == [200, 200, 429, 200, 200, 429, 429, 429, 429, 200, 429]
        assert len(ana.texts()) == 4
        assert len(list(cheap.glob("people/*/"))) == 4
        assert Visitor(server, other).post(text="hi").status_code == 200


@pytest.mark.slow
def test_staff_reach_only_the_hand_offs_of_their_own_sites(cheap, dentist):
    for root, site in ((cheap, "hidden"), (dentist, "shop")):
        with vaultmem.open_vault(put(root, PAGES)) as vault:
            hidden = vault.site(site).reply("hidden marimbas?", "ana", "c1").handoff
        before = {file: file.read_bytes() for file in root.glob("handoffs/*/*")}
    names = [hidden, *(file.stem for file in cheap.glob("handoffs/hidden/*"))]
    with Serving(cheap, dentist) as server:
        http = signed_in(server, token(cheap, "tom", "staff:shop", "team", "people"))
        assert http.post("/inbox/v1/whoami").json()["scopes"] == ["staff:shop"]
        for route in ("waiting", "gaps"):
            assert http.post(f"/inbox/v1/handoff/{route}").json() == {route: []}
            assert http.post(f"/inbox/v1/handoff/{route}", json={"site": "hidden"}).status_code == 403
        for name in names:
            for route, body in {"show": {}, "release": {}, "preview": {"text": "x"}, "answer": {"text": "x"}}.items():
                assert http.post(f"/inbox/v1/handoff/{route}", json={"name": name, **body}).status_code == 404
        cookie = {"Cookie": f"inbox={http.cookies['inbox']}"}
        for operation in SERVED:
            assert http.post(route_of(operation.name), headers=cookie).status_code == 401
            assert (http.post(f"/inbox{route_of(operation.name)}").status_code == 401) == (
                operation.name not in OFFERED
            )
    assert {file: file.read_bytes() for file in before} == before


@pytest.mark.slow
def test_a_session_needs_staff_and_its_own_page_and_ends_with_its_token(cheap, machine):
    secret = token(put(cheap, PAGES), "tom", "staff")
    with Serving(cheap) as server:

        def sign_in(secret, origin=server.url):
            return server.http.post("/inbox/sign-in", json={"token": secret}, headers={"Origin": origin})

        def status(http, **headers):
            return http.post("/inbox/v1/handoff/waiting", headers=headers).status_code

        refused = ("vmt_no", token(cheap, "bot", "sites", "people"), token(cheap, "one", "staff", "person:ana"))
        assert [sign_in(each).status_code for each in refused] == [401, 403, 403]
        assert sign_in(secret, SHOP).status_code == 403
        cookie = sign_in(secret, server.url.replace("http:", "https:")).headers["set-cookie"]
        assert re.fullmatch(r"__Host-inbox=[\w-]{43}; HttpOnly; Max-Age=43200; Path=/; SameSite=strict; Secure", cookie)
        assert "default-src 'none'" in server.http.get("/inbox").headers["content-security-policy"]

        reader = signed_in(server, token(cheap, "ro", "staff", read_only=True))
        assert reader.post("/inbox/v1/handoff/release", json={"name": "x"}).status_code == 403
        for file in machine.glob("config/private/inbox/*"):
            os.utime(file, (1, 1))
        leaving, staying = signed_in(server, secret), signed_in(server, secret)
        copied = f"inbox={leaving.cookies['inbox']}"
        leaving.post("/inbox/sign-out")
        assert (status(reader), status(leaving, Cookie=copied), status(staying)) == (401, 401, 200)
        assert status(staying, Origin="http://127.0.0.1:1") == 403
        assert staying.post("/inbox/v1/whoami").headers["cache-control"] == "no-store"
        Tokens(cheap).rotate("tom")
        assert status(staying) == 401


def test_a_token_for_an_unknown_site_is_warned_of(root):
    put(root, PAGES)
    made = run("token", "add", "tom", "--scope", "staff:shop", "--scope", "staff:shpo")
    assert (made.stdout[:4], re.findall("no site '(.*)'", made.stderr)) == ("vmt_", ["shpo"])
