"""The chat box and the inbox in real Chromium. With SCREENSHOTS set to a folder, they are also pictured there."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import vaultmem
from tests.serving import Serving
from tests.support import PROJECT, put, require
from tests.watching import eventually
from vaultmem.answers.intents import asks_for_bot
from vaultmem.server.tokens import Tokens

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)
PHONE, DESKTOP = {"width": 360, "height": 700}, {"width": 1280, "height": 760}
STATIC = PROJECT / "vaultmem/server/static"
MARKUP = "<img src=x onerror=\"document.title='run'\"> $& {n}"
HOSTILE_PAGE = """<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="style-src 'self'; require-trusted-types-for 'script'">
<link rel="stylesheet" href="site.css"><title>Shop</title><button class="send">Buy</button>"""
HOSTILE_STYLE = "body { display: grid; gap: 9px; letter-spacing: 9px } * { color: red !important; font-size: 40px }"


@pytest.fixture
def new_page():
    require(shutil.which("chromium"), "Chromium")
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), timeout=120_000)

        def open_page(url, viewport=DESKTOP, locale="en-GB"):
            page = browser.new_context(viewport=viewport, locale=locale).new_page()
            page.set_default_timeout(60_000)
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(url)
            return page

        yield open_page
    assert errors == []


def picture(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}-{page.viewport_size['width']}.png"))


def write(page, text, label="Your message"):
    page.get_by_label(label).fill(text)
    page.keyboard.press("Enter" if label == "Your message" else "Control+Enter")


def sign_in(page, token):
    page.locator("#token").fill(token)
    page.keyboard.press("Enter")


def lose_next_reply(page, address):
    """The server does the work, and the page never hears of it."""

    lost = []

    def lose(route):
        if lost or '"text"' not in (route.request.post_data or ""):
            return route.fallback()
        lost.append(route.fetch())
        return route.abort()

    page.route(address, lose)


def two_free_ports():
    while True:
        with socket.create_server(("127.0.0.1", 0)) as first, socket.socket() as second:
            port = first.getsockname()[1]
            try:
                second.bind(("127.0.0.1", port + 1))
            except (OSError, OverflowError):
                continue
            return port


class Demo:
    def __init__(self, folder, port):
        self.command = [sys.executable, "-P", PROJECT / "scripts/demo.py", "--folder", folder, "--port", str(port)]
        self.log = folder.with_suffix(".log")

    def __enter__(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, start_new_session=True)
        eventually(lambda: self.process.poll() is not None or "serving on" in self.log.read_text(), 240)
        assert self.process.poll() is None, self.log.read_text()
        return re.search(r"open (\S+) and ask.*open (\S+) and sign in with (\S+)", self.log.read_text(), re.S).groups()

    def __exit__(self, *_):
        os.killpg(self.process.pid, 9)
        self.process.wait()


def test_a_visitor_talks_with_staff_across_a_restart_and_gets_the_bot_back(reader, new_page, tmp_path):
    demo = Demo(tmp_path / "demo", two_free_ports())
    with demo as (shop, inbox, token):
        visitor, staff = new_page(shop, PHONE), new_page(inbox)
        visitor.get_by_role("button", name="Ask us").click()
        write(visitor, "Do you ship to the EU?")
        visitor.locator(".message").get_by_role("link", name="Shipping").click()
        expect(visitor).to_have_title("Shipping")
        visitor.get_by_role("button", name="Ask us").click()
        write(visitor, "Do you sell maps?")
        write(visitor, "I want to talk to a person")

        sign_in(staff, token)
        expect(staff.locator("#rows .who")).to_have_text(["p-1001", re.compile("Visitor")])
        staff.locator("#rows a").first.focus()
        for key in ("ArrowDown", "Enter"):
            staff.keyboard.press(key)
        expect(staff.locator("#pages")).to_contain_text("Shipping")
        lose_next_reply(staff, "**/handoff/answer")
        write(staff, "What is your order number?", "Your reply")
        expect(staff.locator("#reply .error")).to_contain_text("nothing is sent twice")
        staff.keyboard.press("Control+Enter")
        expect(staff.get_by_label("Your reply")).to_have_value("")
        expect(visitor.locator(".message.staff")).to_have_count(1)
        lose_next_reply(visitor, "**/widget?*")
        write(visitor, MARKUP)
        expect(visitor.locator(".unsent")).to_have_count(0)

    write(visitor, "It is 4471")
    expect(visitor.get_by_text("Not sent yet")).to_be_visible()
    expect(staff.locator("#trouble")).to_contain_text("cannot be reached")
    with demo:
        visitor.reload()
        expect(staff.locator("#messages .user .text").last).to_have_text("It is 4471")
        write(staff, "It left today.", "Your reply")
        visitor.get_by_role("button", name=re.compile(r"Ask us ?1")).click()  # It counts what is unread.
        picture(visitor, "chat")
        picture(staff, "conversation")
        staff.get_by_role("button", name="Release to the bot").click()
        expect(visitor.locator(".paused")).to_be_hidden()
        write(visitor, "Can I return a book?")
        expect(visitor.locator(".message .text")).to_have_text(
            [
                "Do you ship to the EU?",
                re.compile("every country in the EU"),
                "Do you sell maps?",
                re.compile("passed your question"),
                "I want to talk to a person",
                re.compile("passed this conversation"),
                "What is your order number?",
                MARKUP,
                "It is 4471",
                "It left today.",
                "Can I return a book?",
                re.compile("within 30 days"),
            ]
        )
        expect(staff.locator("#rows .text").last).to_have_text("Do you sell maps?")
        staff.get_by_role("button", name="Close").click()
        expect(staff.locator("#rows .who")).to_have_text(["p-1001"])
        assert (visitor.title(), staff.locator("main img").count()) == ("Shipping", 0)


def test_staff_publish_on_a_phone_in_their_language_after_a_preview(cheap, new_page):
    put(cheap, {"sites/shop/a.md": "We open at nine."})
    with Serving(cheap) as server, vaultmem.open_vault(cheap) as vault:
        staff = new_page(f"{server.url}/inbox", PHONE, "pt-BR")
        sign_in(staff, "vmt_wrong")
        expect(staff.locator("#sign-in .error")).to_contain_text("peça um novo")
        sign_in(staff, Tokens(cheap).add("tom", None, ["staff:shop"], False).token)
        expect(staff.get_by_text("Ninguém está esperando")).to_be_visible()
        for person, text in (
            ("ana", "Do you sell gift cards?"),
            ("bo", "do you sell gift cards"),
            (MARKUP, MARKUP * 9),
        ):
            vault.site("shop").reply(text, person, "c1")
        expect(staff.locator("#rows .who")).to_have_text(["ana", "bo", MARKUP])
        picture(staff, "list")
        staff.locator("#rows a").last.click()
        picture(staff, "conversation")
        staff.get_by_role("button", name="Encerrar").click()
        staff.locator("#language").select_option("es")
        staff.get_by_role("link", name="Lagunas").click()
        staff.get_by_role("button", name="Publicar una respuesta").first.click()
        for draft in ("No.", "Yes."):
            staff.locator("#answer").fill(draft)
            staff.get_by_role("button", name="Vista previa").click()
            expect(staff.locator("#public")).to_have_text(draft)
        picture(staff, "publish")
        assert len(vault.handoffs.list().handoffs) == 2
        staff.get_by_role("button", name="Publicar", exact=True).click()
        expect(staff.locator("#gap-list li")).to_have_count(1)
        assert [vault.person(each).messages.list().entries[-1].text for each in ("ana", "bo")] == ["Yes.", "Yes."]
        assert not any("question:" in note.read_text() for note in cheap.glob("handoffs/*/*.md"))
        staff.get_by_role("button", name="Salir").click()
        expect(staff.get_by_role("button", name="Entrar")).to_be_visible()
        words = staff.evaluate("import('/inbox/words.js').then((module) => module.default)")
        assert words["en"].keys() == words["es"].keys() == words["pt"].keys()


def test_the_chat_box_and_its_page_leave_each_other_alone(cheap, new_page, tmp_path):
    folder = put(tmp_path / "site", {"plain.html": HOSTILE_PAGE, "site.css": HOSTILE_STYLE})
    pages = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=pages.serve_forever, daemon=True).start()
    origin = f"http://127.0.0.1:{pages.server_port}"
    with Serving(put(cheap, {"sites/shop/a.md": "We open at nine."})) as server, vaultmem.open_vault(cheap) as vault:
        put(folder, {"index.html": HOSTILE_PAGE + vault.site("shop").widget([origin], url=server.url).tag})
        visitor = new_page(f"{origin}/plain.html")
        layout = (
            "JSON.stringify([...document.querySelectorAll('body, button')].map((each) => each.getBoundingClientRect()))"
        )
        before = json.loads(visitor.evaluate(layout))
        visitor.goto(origin)
        visitor.get_by_role("button", name="Ask us").press("Enter")
        write(visitor, "get me a human")
        expect(visitor.locator(".assistant .text")).to_have_css("color", "rgb(28, 36, 35)")
        expect(visitor.locator(".assistant .text")).to_have_css("letter-spacing", "normal")
        assert json.loads(visitor.evaluate(layout)) == before
        picture(visitor, "chat")
        visitor.get_by_role("button", name="Back to the bot").click()
        expect(visitor.locator(".assistant .text").last).to_contain_text("You are back")
        visitor.keyboard.press("Escape")
        expect(visitor.get_by_role("button", name="Ask us")).to_be_focused()
        with visitor.expect_console_message(lambda message: "site widget SITE --origin" in message.text):
            visitor.goto(origin.replace("127.0.0.1", "localhost"))
        expect(visitor.locator("vaultmem-chat")).to_have_count(0)
    pages.shutdown()


def test_the_bot_knows_each_wording_of_the_button_that_asks_for_it():
    wordings = re.findall(r'toBot: "(.*?)"', (STATIC / "widget.js").read_text())
    assert [asks_for_bot(each, is_handed_over=False) for each in wordings] == [True] * 5
