"""A site's webhook: its address, its signature by the scheme of Standard Webhooks, and the events that wait for it.

An event names only a note and an entry. Its text is read when it is sent, so what has been forgotten is never sent.
The modification time of an event's file is when it is next due.
"""

import base64
import hashlib
import hmac
import json
import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from vaultmem.base.errors import InvalidInput, InvalidSettings, StorageFailed
from vaultmem.base.file_queue import FileQueue
from vaultmem.base.files import replace_file
from vaultmem.base.places import webhooks_folder
from vaultmem.base.processes import locked
from vaultmem.base.scopes import EVERY_SCOPE
from vaultmem.entries.entry import Entry, new_id
from vaultmem.entries.handoff import STAFF, TYPING_SECONDS, HandoffNote, role_of
from vaultmem.entries.store import EntryStore
from vaultmem.memory.handoff_summaries import summaries
from vaultmem.memory.people.messages import latest_messages
from vaultmem.notes.reader import Reader
from vaultmem.writing.workspace import Workspace

_REQUEST_SECONDS = 5.0
_SECRET_PREFIX = "whsec_"
_FILE = "webhook.json"

HANDOFF, MESSAGE, ANSWERED, RESUMED, RELEASED = "handoff", "message", "answered", "resumed", "released"
"""The kinds of event."""
_SHORTEST_PAUSE_SECONDS = 5.0
_LONGEST_PAUSE_SECONDS = 3600.0
_CLAIM_SECONDS = 60.0
"""For how long others leave an event alone while one process sends it."""
_RETRIES_PER_REQUEST = 3  # Older events that are tried along with a new one.


@dataclass(frozen=True)
class Webhook:
    """A site's webhook on this machine. With no `url`, it has none."""

    site: str
    url: str | None
    secret: str | None = field(repr=False)


class _NotDelivered(Exception):
    """Its text continues the words "the webhook". The address may hold a secret, so it never names that."""

    def __init__(self, problem: str, *, is_down: bool) -> None:
        super().__init__(problem)
        self.is_down = is_down


def load_webhook(folder: Path) -> Webhook | None:
    try:
        webhook = Webhook(**json.loads((folder / _FILE).read_bytes()))
        return webhook if webhook.url else None
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError) as error:
        raise InvalidSettings(
            f"{folder / _FILE} cannot be read.", "Delete it, and run `vaultmem site webhook`."
        ) from error


def save_webhook(folder: Path, site: str, url: str) -> Webhook:
    """Set a site's address. Its secret is made once, and stays when the address changes."""
    _check_url(url)
    old = load_webhook(folder)
    webhook = Webhook(site, url, old.secret if old else _SECRET_PREFIX + base64.b64encode(os.urandom(24)).decode())
    try:
        replace_file(folder / _FILE, json.dumps(vars(webhook)).encode(), mode=0o600)
    except OSError as error:
        raise StorageFailed(f"{folder / _FILE} cannot be written: {error.strerror}. It is unchanged.") from error
    return webhook


def delete_webhook(folder: Path) -> None:
    """Remove a site's address and secret, with the events that wait for it.

    A record with no address stays, so that restoring an older backup does not turn it on again.
    """
    try:
        with suppress(FileNotFoundError):
            shutil.rmtree(folder)
            replace_file(folder / _FILE, json.dumps(vars(Webhook(folder.name, None, None))).encode(), mode=0o600)
    except OSError as error:
        raise StorageFailed(f"{folder} cannot be removed: {error.strerror}.", "Check its permissions.") from error


def _check_url(url: str) -> None:
    try:
        address = urlsplit(url)
        is_valid = address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable() or " " in url:
        raise InvalidInput("that is no address of a webhook.", "Give one such as https://example.com/hook.")


def _post(webhook: Webhook, id: str, event: dict[str, Any]) -> None:
    """Send one event. `id` is the same for each try. Raises _NotDelivered."""
    import httpx

    from vaultmem.base.proxies import REQUEST_ERRORS, proxy_for

    body, now = json.dumps(event), str(int(time.time()))
    headers = {"Content-Type": "application/json", "webhook-id": id, "webhook-timestamp": now}
    try:
        if webhook.secret:
            headers["webhook-signature"] = _signature(webhook.secret, f"{id}.{now}.{body}")
        url = webhook.url or ""
        with httpx.Client(transport=httpx.HTTPTransport(proxy=proxy_for(url))) as client:
            response = client.post(url, content=body, headers=headers, timeout=_REQUEST_SECONDS)
    except (*REQUEST_ERRORS, httpx.InvalidURL, ImportError, OSError, ValueError) as error:  # Proxy settings too.
        raise _NotDelivered(f"could not be called ({type(error).__name__})", is_down=True) from None
    if not response.is_success:
        raise _NotDelivered(f"answered {response.status_code}", is_down=False)


def _signature(secret: str, signed: str) -> str:
    key = base64.b64decode(secret.removeprefix(_SECRET_PREFIX))
    return "v1," + base64.b64encode(hmac.digest(key, signed.encode(), hashlib.sha256)).decode()


@dataclass(frozen=True)
class Deliveries:
    """What `handoff notify` did."""

    sent: int
    waiting: int
    warnings: tuple[str, ...]


class Outbox:
    """One site's events. `site` is the name of its folder."""

    def __init__(self, workspace: Workspace, site: str) -> None:
        self._workspace = workspace
        self._tree = workspace.tree.within(EVERY_SCOPE)
        self.folder = webhooks_folder(workspace.tree.root) / site
        self._events = FileQueue(self.folder / "outbox")
        self._unanswered = self.folder / "unanswered"
        self._added: list[Path] = []
        self._warnings: list[str] = []

    def add(self, event: str, path: str, entry: str = "", *, repeat: bool = False, answer: str = "") -> None:
        """Keep an event for `send`. Call it before the note is written, so that a kill in between loses nothing.

        A question's `answer` may be replaced before the event is sent, so the event keeps a hash of it.
        """
        try:
            if not load_webhook(self.folder):
                return
            of_answer = {"digest": new_id(answer)} if answer else {}
            file = self._events.add({"event": event, "path": path, "entry": entry, "repeat": repeat} | of_answer)
            _set_due(file, _CLAIM_SECONDS)
            self._added.append(file)
            if event == RELEASED or (event == ANSWERED and not entry):
                self._marker(path).unlink(missing_ok=True)
            else:
                self._mark(path, entry if event in (ANSWERED, RESUMED) else "")
        except (OSError, InvalidSettings) as error:
            self._warnings.append(f"the webhook will not hear of this: {error}")

    def watch(self, path: str) -> None:
        """Look out for answers in a new hand-off that is no event itself."""
        with suppress(OSError, InvalidSettings):
            if load_webhook(self.folder):
                self._mark(path, "")

    def _marker(self, path: str) -> Path:
        """It stands for an open hand-off, and lists the ids of its messages that have had their event."""
        return self._unanswered / quote(path, safe="")

    def _mark(self, path: str, id: str) -> None:
        marker, ids = self._marker(path), []
        if marker.exists():
            ids = marker.read_text().split()
        elif known := self._note(path):
            if not known.is_open(self._workspace.policy):
                return
            ids = [line.id for line in known.outgoing]
        replace_file(marker, " ".join([*ids, id]).encode())

    def send(self) -> list[str]:
        """Try what was just added, after a few older events that are due. Gives the warnings."""
        if self._added:
            self._send_all([*self._due()[:_RETRIES_PER_REQUEST], *self._added])
            self._added.clear()
        return self._warnings

    def catch_up(self, *, at_once: bool) -> Deliveries:
        """Notice answers that were typed by hand or pulled, and try every event that is due, or `at_once` all."""
        self._notice_answers(0.0 if at_once else TYPING_SECONDS)
        sent = self._send_all(self.waiting() if at_once else [*self._due(), *self._added], claim=not at_once)
        return Deliveries(sent, len(self.waiting()), tuple(self._warnings))

    def waiting(self) -> list[Path]:
        """The events that were not accepted yet, oldest first."""
        return self._events.waiting()

    def _due(self) -> list[Path]:
        return list(filter(_is_due, self.waiting()))

    def _notice_answers(self, rest: float) -> None:
        for marker in self._unanswered.glob("[!.]*"):
            path = unquote(marker.name)
            with suppress(FileNotFoundError):  # Another process has taken the marker.
                file = self._tree.root / path
                changed = file.stat().st_mtime if file.exists() else None
                if changed and not marker.stat().st_mtime <= changed <= time.time() - rest:
                    continue
                known, announced = self._note(path), marker.read_text().split()
                for line in known.outgoing if known else ():
                    if role_of(line) == STAFF and line.id not in announced:
                        self.add(ANSWERED, path, line.id)
                if known and known.is_open(self._workspace.policy):
                    marker.touch()
                elif known:
                    self.add(ANSWERED if known.answer else RELEASED, path, answer=known.answer)
                elif not changed:
                    marker.unlink()

    def _send_all(self, files: list[Path], *, claim: bool = True) -> int:
        """Says how many were accepted. Once the receiver is found to be down, the rest are put off untried."""
        sent, is_down = 0, False
        for file in files:
            if claim and file not in self._added and not self._claim(file):
                continue
            try:
                if not is_down:
                    sent += self._send(file)
            except (_NotDelivered, InvalidSettings) as error:
                is_down = not isinstance(error, _NotDelivered) or error.is_down
                warning = (
                    f"it is saved, but the webhook {error}. It will be tried again; see `vaultmem handoff notify`."
                )
                self._warnings += [] if warning in self._warnings else [warning]
            age = time.time() - self._events.added_at(file) / 1e9
            _set_due(
                file, min(max(age, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
            )  # So each pause doubles the last.
        return sent

    def _claim(self, file: Path) -> bool:
        with locked(self._events.folder):
            if is_due := _is_due(file):
                _set_due(file, _CLAIM_SECONDS)
        return is_due

    def _send(self, file: Path) -> bool:
        """Post one event and delete it. One whose note or entry is gone is only deleted."""
        if not (webhook := load_webhook(self.folder)):
            raise _NotDelivered("has no address. Set one with `vaultmem site webhook`", is_down=True)
        try:
            body = self._body(**self._events.read(file))
        except (FileNotFoundError, ValueError, TypeError):
            body = None
        if body:
            _post(webhook, "msg_" + file.stem.partition("-")[2], body)
        file.unlink(missing_ok=True)
        return bool(body)

    def _body(self, event: str, path: str, entry: str, repeat: bool, digest: str = "") -> dict[str, Any] | None:
        known = self._note(path)
        if not known:
            return None
        body = {"event": event, "site": known.site, "handoff": path, "paused": False}
        if event in (ANSWERED, RELEASED) and not entry:
            if known.is_open(self._workspace.policy):  # The write failed, or was taken back.
                return None
            if known.answer and not known.is_for_all_askers:  # Nobody can tell whose it is.
                return None
            answer = self._answer_with(digest, known) if digest else known.answer
            if digest and not answer:  # It was forgotten, or was replaced and has no conversation to stay in.
                return None
            askers = [_asker(ask) for ask in known.questions]
            body["paused"] = event == ANSWERED and self._is_paused(known)
            return body | {"question": known.question, "answer": answer or None, "askers": askers}
        if event == RESUMED and not entry and known.asks:
            return body | _asker(known.asks[0]) | {"text": None}
        said = next((ask for ask in known.asks if ask.id == entry), None)
        if not said:
            return None
        if event == RESUMED:
            return body | _asker(said) | {"text": said.text}
        if event == ANSWERED:
            body["paused"] = known.is_paused(self._workspace.policy)
            return body | {"question": known.question, "answer": said.text, "askers": [_asker(said)]}
        body |= {**_asker(said), "paused": bool(known.transcript)}
        if event == MESSAGE:
            return body | {"text": said.text}
        transcript = [{"role": line.field_text("role"), "text": line.text} for line in known.transcript]
        return body | {"question": said.text, "repeat": repeat, "nearest": known.nearest, "transcript": transcript}

    def _answer_with(self, digest: str, known: HandoffNote) -> str:
        if new_id(known.answer) == digest:
            return known.answer
        for person, conversation in known.conversations:
            store = EntryStore.of_person(self._workspace.with_every_scope(), person)
            for message in latest_messages(store, None, conversation, known.site_folder):
                if new_id(message.text) == digest:
                    return message.text
        return ""

    def _is_paused(self, known: HandoffNote) -> bool:
        """Whether another hand-off keeps the bot silent in this one's conversation."""
        found = summaries(self._workspace.with_every_scope(), known.note.path.rpartition("/")[0])
        own = found[known.note.path].conversations.split() if known.note.path in found else []
        return any(each.is_paused and each.subject in own for each in found.values())

    def _note(self, path: str) -> HandoffNote | None:
        return next((HandoffNote(note, self._tree.layout) for note in Reader(self._tree).each([path])), None)


def outboxes(workspace: Workspace) -> list[Outbox]:
    """Those of the sites within the caller's scopes that have had a webhook on this machine."""
    names = sorted(folder.name for folder in webhooks_folder(workspace.tree.root).glob("*"))
    return [Outbox(workspace, name) for name in names if workspace.tree.scopes.allows(f"staff:{name}")]


def undelivered_events(workspace: Workspace) -> int:
    return sum(len(outbox.waiting()) for outbox in outboxes(workspace))


def _asker(ask: Entry) -> dict[str, str | None]:
    return {name: ask.field_text(name) for name in ("person", "conversation")}


def _is_due(file: Path) -> bool:
    with suppress(FileNotFoundError):
        wait = file.stat().st_mtime - time.time()
        return not 0 < wait <= _LONGEST_PAUSE_SECONDS  # A longer one means that the clock was set back.
    return False


def _set_due(file: Path, seconds: float) -> None:
    with suppress(FileNotFoundError):
        os.utime(file, (due := time.time() + seconds, due))
