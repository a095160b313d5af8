"""A site's webhook: signed, and tried until it is accepted."""

import base64
import hmac
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import put, run, run_json
from vaultmem import InvalidInput
from vaultmem.base.places import webhooks_folder
from vaultmem.watcher import timers

MARIMBAS = "Do you sell marimbas?"


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/secret-path"
        self.status, self.calls, self.accepted = 200, [], threading.Event()

    @property
    def events(self):
        return [json.loads(body) for _, body in self.calls]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.calls.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.end_headers()
        if self.server.status == 200:
            self.server.accepted.set()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(plain_bikes):
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        plain_bikes.webhook(server.url)
        yield server
        server.shutdown()


@pytest.fixture
def refused(plain_bikes, receiver):
    """The answer to a question whose event the receiver did not accept. It is up again now."""
    receiver.status = 503
    answer = plain_bikes.ask(MARIMBAS, "ana")
    receiver.status = 200
    return answer


@pytest.mark.slow
def test_an_event_is_signed_with_the_sites_secret(plain_bikes, receiver):
    plain_bikes.ask(MARIMBAS)
    ((headers, body),) = receiver.calls
    key = base64.b64decode(run_json("site", "webhook", "bikes")["secret"].removeprefix("whsec_"))
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()


def test_another_sites_questions_are_not_sent(receiver, vault):
    put(vault.path, {"sites/bakery/a.md": "We bake."})
    assert vault.site("bakery").ask(MARIMBAS).handoff
    assert receiver.calls == []


@pytest.mark.slow
def test_each_step_of_a_hand_over_is_an_event(plain_bikes, receiver, vault):
    path = plain_bikes.reply("get me a human", "ana", "c1").handoff
    plain_bikes.reply("hello?", "ana", "c1")
    vault.handoffs.answer(path, "Tom here.")
    handed, message, answered = receiver.events
    assert (handed["event"], handed["transcript"]) == ("handoff", [{"role": "user", "text": "get me a human"}])
    assert (message["event"], message["text"]) == ("message", "hello?")
    assert (answered["event"], answered["answer"]) == ("answered", "Tom here.")
    assert answered["askers"] == [{"person": "ana", "conversation": "c1"}]


def test_releasing_is_an_event(plain_bikes, receiver, vault):
    vault.handoffs.release(plain_bikes.reply("get me a human", "ana", "c1").handoff)
    assert receiver.events[-1]["event"] == "released"


@pytest.mark.slow
def test_an_answer_typed_by_hand_is_sent_once(plain_bikes, receiver, vault):
    vault.notes.append(plain_bikes.ask(MARIMBAS, "ana").handoff, "No, sorry.")
    assert [vault.handoffs.notify().sent for _ in range(2)] == [1, 0]
    assert receiver.events[-1]["answer"] == "No, sorry."


def test_a_failure_is_a_warning_that_does_not_name_the_address(refused):
    assert refused.handoff
    assert "answered 503" in refused.warnings[-1]
    assert "secret-path" not in refused.warnings[-1]


@pytest.mark.slow
def test_another_process_sends_it_again_under_the_same_id(receiver, refused):
    assert run("handoff", "notify").stdout == "1 sent, 0 waiting\n"
    first, second = receiver.calls
    assert (second[0]["webhook-id"], second[1]) == (first[0]["webhook-id"], first[1])


@pytest.mark.slow
def test_the_watcher_sends_it_again_when_it_is_due(receiver, refused, vault, monkeypatch):
    assert vault.handoffs.notify(due_only=True).sent == 0
    for file in webhooks_folder(vault.path).rglob("outbox/*.json"):
        os.utime(file, (1, 1))
    monkeypatch.setattr(timers, "_WEBHOOK_SECONDS", 0.01)
    timers.notify_until(receiver.accepted, vault)
    assert len(receiver.calls) == 2


def test_events_that_the_release_queued_are_sent_in_order(receiver, refused, vault):
    (file,) = webhooks_folder(vault.path).rglob("outbox/*.json")
    file.with_name("1700000000000000000-k3j9x4a1p2m7.json").write_bytes(file.read_bytes())
    assert vault.handoffs.notify().sent == 2
    assert receiver.calls[1][0]["webhook-id"] == "msg_k3j9x4a1p2m7"


def test_an_event_of_a_site_with_no_address_waits_for_one(plain_bikes, receiver, refused, vault):
    (webhooks_folder(vault.path) / "bikes/webhook.json").unlink()
    assert "vaultmem site webhook" in vault.handoffs.notify().warnings[0]
    plain_bikes.webhook(receiver.url)
    assert vault.handoffs.notify().sent == 1


@pytest.mark.slow
def test_what_was_forgotten_meanwhile_is_not_sent(receiver, refused, vault):
    vault.person("ana").forget()
    assert vault.handoffs.notify().waiting == 0
    assert len(receiver.calls) == 1


@pytest.mark.slow
def test_doctor_counts_what_waits(refused, vault):
    assert [check.detail for check in vault.doctor().checks if check.name == "webhooks"] == [
        "1 event not delivered yet"
    ]


def test_a_removed_site_leaves_no_webhook_to_the_next_of_its_name(plain_bikes, receiver, vault):
    for page in (vault.path / "sites/bikes").iterdir():
        page.write_text(f"---\ningested: {'a' * 12}/{'b' * 12}\n---\nWe mend bikes.")
    plain_bikes.remove()
    put(vault.path, {"sites/bikes/a.md": "We bake."})
    assert vault.site("bikes").webhook().url is None


@pytest.mark.parametrize("url", ["", "shop.example/hook", "ftp://shop.example", "https://a b", "http://x:port"])
def test_a_bad_address_is_refused(plain_bikes, url):
    with pytest.raises(InvalidInput, match="no address of a webhook"):
        plain_bikes.webhook(url)
