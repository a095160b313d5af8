"""The events that a site's webhook has yet to accept. They are files on this machine, so they outlast a restart.

An event names only a note and an entry. Its text is read when it is sent, so what has been forgotten is never sent.
A file's name starts with when it was made, and its modification time is when it is next due.
"""

import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from vaultmem.base.errors import InvalidSettings
from vaultmem.base.files import replace_file
from vaultmem.base.places import webhooks_folder
from vaultmem.base.processes import locked
from vaultmem.base.scopes import EVERY_SCOPE
from vaultmem.entries.entry import Entry, new_id
from vaultmem.entries.handoff import HandoffNote
from vaultmem.notes.reader import Reader
from vaultmem.sites.webhooks import NotDelivered, Webhook, load_webhook, post
from vaultmem.writing.workspace import Workspace

HANDOFF, MESSAGE, ANSWERED, RELEASED = "handoff", "message", "answered", "released"
"""The kinds of event."""

_SHORTEST_PAUSE, _LONGEST_PAUSE = 5.0, 3600.0
_CLAIM_SECONDS = 60.0
"""For how long others leave an event alone while one process sends it."""
_TYPING_SECONDS = 30.0
"""An editor saves half an answer. So one typed by hand is sent only once its note has rested this long."""
_OLDER_IN_A_REQUEST = 3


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
        self._events = self.folder / "outbox"
        self._unanswered = self.folder / "unanswered"
        self._added: list[Path] = []
        self._warnings: list[str] = []

    def add(self, event: str, path: str, entry: str = "", *, repeat: bool = False) -> None:
        """Keep an event for `send`. Call it before the note is written, so that a kill in between loses nothing."""
        try:
            # Programs behind handoffs.webhook take every call for a new question.
            has_own = load_webhook(self.folder) is not None
            if not has_own and not (self._workspace.machine.handoffs.webhook and event == HANDOFF):
                return
            file = self._events / f"{time.time_ns()}-{new_id()}.json"
            replace_file(file, json.dumps({"event": event, "path": path, "entry": entry, "repeat": repeat}).encode())
            _set_due(file, _CLAIM_SECONDS)
            self._added.append(file)
            marker = self._unanswered / quote(path, safe="")
            if event in (ANSWERED, RELEASED):
                marker.unlink(missing_ok=True)
            elif has_own:
                replace_file(marker, b"")
        except (OSError, InvalidSettings) as error:
            self._warnings.append(f"the webhook will not hear of this: {error}")

    def send(self) -> list[str]:
        """Try what was just added, after a few older events that are due. Gives the warnings."""
        if self._added:
            self._send_all([*self._due()[:_OLDER_IN_A_REQUEST], *self._added])
        return self._warnings

    def catch_up(self, *, at_once: bool) -> Deliveries:
        """Notice answers that were typed by hand or pulled, and try every event that is due, or `at_once` all."""
        self._notice_answers(0.0 if at_once else _TYPING_SECONDS)
        sent = self._send_all(self.waiting() if at_once else [*self._due(), *self._added], claim=not at_once)
        return Deliveries(sent, len(self.waiting()), tuple(self._warnings))

    def waiting(self) -> list[Path]:
        """The events that were not accepted yet, oldest first."""
        return sorted(self._events.glob("[0-9]*-*.json"))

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
                known = self._note(path)
                if known and known.is_open(self._workspace.policy):
                    marker.touch()
                elif known:
                    self.add(ANSWERED if known.answer else RELEASED, path)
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
            except (NotDelivered, InvalidSettings) as error:
                is_down = not isinstance(error, NotDelivered) or error.is_down
                warning = (
                    f"it is saved, but the webhook {error}. It will be tried again; see `vaultmem handoff notify`."
                )
                self._warnings += [] if warning in self._warnings else [warning]
            age = time.time() - int(file.name.partition("-")[0]) / 1e9
            _set_due(file, min(max(age, _SHORTEST_PAUSE), _LONGEST_PAUSE))  # So each pause doubles the last.
        return sent

    def _claim(self, file: Path) -> bool:
        with locked(self._events):
            if is_due := _is_due(file):
                _set_due(file, _CLAIM_SECONDS)
        return is_due

    def _send(self, file: Path) -> bool:
        """Post one event and delete it. One whose note, entry or webhook is gone is only deleted."""
        webhook = load_webhook(self.folder) or Webhook("", self._workspace.machine.handoffs.webhook, None)
        try:
            body = self._body(**json.loads(file.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            body = None
        if body and webhook.url:
            post(webhook, "msg_" + file.stem.partition("-")[2], body)
        file.unlink(missing_ok=True)
        return bool(body and webhook.url)

    def _body(self, event: str, path: str, entry: str, repeat: bool) -> dict[str, Any] | None:
        known = self._note(path)
        if not known:
            return None
        body = {"event": event, "site": known.site, "handoff": path, "paused": False}
        if event in (ANSWERED, RELEASED):
            if known.is_open(self._workspace.policy):  # The write failed, or was taken back.
                return None
            if known.answer and not known.is_for_all_askers:  # Nobody can tell whose it is.
                return None
            askers = [_asker(ask) for ask in known.questions]
            return body | {"question": known.question, "answer": known.answer or None, "askers": askers}
        said = next((ask for ask in known.asks if ask.id == entry), None)
        if not said:
            return None
        body |= {**_asker(said), "paused": bool(known.transcript)}
        if event == MESSAGE:
            return body | {"text": said.text}
        transcript = [{"role": line.field_text("role"), "text": line.text} for line in known.transcript]
        return body | {"question": said.text, "repeat": repeat, "nearest": known.nearest, "transcript": transcript}

    def _note(self, path: str) -> HandoffNote | None:
        return next((HandoffNote(note, self._tree.layout) for note in Reader(self._tree).each([path])), None)


def outboxes(workspace: Workspace) -> list[Outbox]:
    """Those of the sites within the caller's scopes that have had a webhook on this machine."""
    names = sorted(folder.name for folder in webhooks_folder(workspace.tree.root).glob("*"))
    return [Outbox(workspace, name) for name in names if workspace.tree.scopes.allows(f"staff:{name}")]


def _asker(ask: Entry) -> dict[str, str | None]:
    return {name: ask.field_text(name) for name in ("person", "conversation")}


def _is_due(file: Path) -> bool:
    with suppress(FileNotFoundError):
        wait = file.stat().st_mtime - time.time()
        return not 0 < wait <= _LONGEST_PAUSE  # A longer one means that the clock was set back.
    return False


def _set_due(file: Path, seconds: float) -> None:
    with suppress(FileNotFoundError):
        os.utime(file, (due := time.time() + seconds, due))
