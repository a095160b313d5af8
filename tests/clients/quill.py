"""Quill, a made-up coding client. Its hooks are in quill.json, and its transcripts hold one turn a line."""

import json
import os
from pathlib import Path

from vaultmem.clients.events import Event
from vaultmem.clients.protocol import Client, Settings, Traits
from vaultmem.clients.transcripts import changed_at, open_file
from vaultmem.memory.turns import Turn


class Events:
    def read(self, payload):
        return Event(payload["chat"], payload.get("file", ""), os.getcwd(), payload.get("ask", ""), "", False)

    def reply(self, event, text, payload):
        return f"QUILL {text}"

    def project_folder(self, current):
        return current


class QuillSettings(Settings):
    TRAITS = Traits("quill")

    def home(self):
        return Path.home() / ".quill"

    def hooks_file(self, user):
        return (Path.home() if user else Path.cwd()) / "quill.json"

    def install(self, setup, user):
        file = self.hooks_file(user)
        if setup:
            file.write_text(json.dumps(setup.hooks))
        else:
            file.unlink()
        return [str(file)]

    def owns(self, hooks_file):
        return hooks_file.name == "quill.json"

    def installed_hooks(self, hooks_file):
        return list(json.loads(hooks_file.read_text()).values())


class Transcript:
    is_known, has_unread_turns, deletes_turns = True, False, False

    def __init__(self, file):
        self._file = file
        self.end = 0

    def first_folder(self):
        return next(self.turns()).folder

    def is_within_a_turn(self, start):
        return False

    def rewound(self, start):
        return []

    def turns(self, start=0):
        self.end = self._file.seek(start)
        session = Path(self._file.name).stem
        for line in self._file:
            row = json.loads(line)
            turn = Turn(row["id"], session, row["at"], row["in"], self.end, row["ask"], is_command=False)
            turn.concluded, turn.steps, turn.is_finished = row["answer"], [row["answer"]], True
            self.end += len(line)
            yield turn


class Transcripts:
    changed_at, open_file = staticmethod(changed_at), staticmethod(open_file)

    def find_all(self, hooks_file=None):
        return self.of_session("*")

    def of_session(self, session):
        return sorted(Path.home().glob(f".quill/{session}.quill"))

    def recognises(self, path):
        return path.suffix == ".quill"

    def read(self, file):
        return Transcript(file)


class Quill(Client):
    name = "quill"
    title = "Quill"
    events = Events()
    settings = QuillSettings()
    transcripts = Transcripts()
