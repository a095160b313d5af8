"""Back from an entry to the turn that it came from: to show it, or to have it summed up."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from vaultmem.base.errors import BadReply, Busy, ModelUnavailable, NotFound
from vaultmem.base.layout import SESSIONS
from vaultmem.base.limits import required
from vaultmem.base.processes import locked
from vaultmem.base.scopes import TEAM
from vaultmem.clients.bookmarks import Bookmarks
from vaultmem.clients.protocol import Client
from vaultmem.clients.registry import CLIENTS
from vaultmem.entries.entry import Entry
from vaultmem.entries.store import EntryStore
from vaultmem.memory.turns import PENDING, Turn, is_untouched, learn_secrets, rewrite, turn_text
from vaultmem.models.chat import Chat
from vaultmem.writing.likely_secrets import Masker
from vaultmem.writing.workspace import Workspace

_INSTRUCTIONS = (
    "Sum up this turn of a coding agent in at most six short sentences: what was decided or found, and why. "
    "Keep names, paths and error codes. Write in the language of the question. Reply with the summary alone."
)


@dataclass(frozen=True)
class SessionTurn:
    """A captured turn, as `session show` gives it."""

    text: str
    expired: bool
    """The transcript is gone or on another machine. `text` is then the entry's."""
    warnings: tuple[str, ...]


class Sessions:
    """The captured turns of coding agents."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._bookmarks = Bookmarks(workspace.tree.root)

    def show(self, source: str) -> SessionTurn:
        """The whole turn behind a captured entry, by its `source` or id, if the transcript is on this machine."""
        self._workspace.tree.scopes.only(TEAM)
        entry = next(self._entries(required(source, "source").strip()), None)
        if entry is None:
            raise NotFound(f"no captured turn has the source {source!r}.", "Recall and search give each turn's source.")
        masker = Masker()
        if turn := self._original(entry, masker):
            return SessionTurn(masker.mask(f"User: {turn.asked}\n\nAssistant: " + "\n\n".join(turn.steps)), False, ())
        why = (
            "has expired"
            if entry.operator == self._workspace.operator
            else f"is on the machine of {entry.operator}, or has expired"
        )
        return SessionTurn(entry.text, True, (f"the transcript {why}. This is the entry that was made from it.",))

    def summarise(self, chat: Chat) -> tuple[int, tuple[str, ...]]:
        """Replace each waiting extract with a summary. One that fails stays as it is, and waits for the next run."""
        done, warnings = 0, []
        self._bookmarks.folder.mkdir(parents=True, exist_ok=True)
        with suppress(Busy), locked(self._bookmarks.folder, 60):
            store = EntryStore.of_operator(self._workspace)
            entries = store.in_time_order(store.holding(f'"summary":"{PENDING}"', SESSIONS))
            waiting = [entry for entry in reversed(entries) if entry.fields.get("summary") == PENDING]
            for number, entry in enumerate(waiting, 1):
                try:
                    done += self._summarise(chat, entry)
                except ModelUnavailable as error:
                    warnings.append(f"a turn was kept as an extract: {error}")
                    if not isinstance(error, BadReply) or len(warnings) > 2:
                        break
                self._workspace.progress("Summarising", number, len(waiting))
        return done, tuple(dict.fromkeys(warnings))

    def _summarise(self, chat: Chat, entry: Entry) -> bool:
        masker = Masker()
        if not is_untouched(entry) or not (turn := self._original(entry, masker)):
            return False
        asked, steps = (masker.mask(text) for text in ("\n".join(turn.messages), "\n".join(turn.steps)))
        summary = chat.reply(
            _INSTRUCTIONS, {"asked": asked[: chat.input_chars // 3], "assistant": steps[-chat.input_chars * 2 // 3 :]}
        )
        with self._workspace.change() as change:
            store = EntryStore.of_operator(self._workspace)
            file = store.edit(change, entry.path)
            if is_there := entry in file.entries:  # Unless it grew or was forgotten meanwhile.
                rewrite(file, entry, turn_text(masker, turn, summary), summary="derived")
                store.save(change, file)
        return is_there

    def _entries(self, source: str) -> Iterator[Entry]:
        for store in EntryStore.of_all_operators(self._workspace):
            entries = store.in_time_order(store.holding(source, SESSIONS))
            yield from (entry for entry in entries if source in (entry.id, entry.field_text("source")))

    def _original(self, entry: Entry, masker: Masker) -> Turn | None:
        """The turn that an entry was made from, if its transcript is on this machine. The masker learns what it hides.

        An entry may come by `git pull`, so it names no file: it only picks one of this machine's transcripts.
        """
        name, _, turn_source = (entry.field_text("source") or "").partition(":")
        session, _, uuid = turn_source.partition("/")
        if not (client := CLIENTS.get(name)):
            return None
        offset = entry.fields.get("offset")
        offset = max(offset, 0) if isinstance(offset, int) else 0
        own_files = client.transcripts.of_session(session)
        # In a file of another name, only the very place is looked at: there may be thousands of them.
        for path in own_files or self._bookmarks.transcripts():
            with suppress(OSError, OverflowError):
                if turn := _find(client, path, uuid, offset, masker, search_all=bool(own_files)):
                    return turn
        return None


def _find(client: Client, path: Path, uuid: str, offset: int, masker: Masker, *, search_all: bool) -> Turn | None:
    with client.transcripts.open_file(path) as file:
        at_its_place = islice(client.transcripts.read(file).turns(offset), 1)
        if not search_all and not any(turn.uuid == uuid for turn in at_its_place):
            return None
        for turn in client.transcripts.read(file).turns():
            learn_secrets(masker, turn)
            if turn.uuid == uuid:
                return turn
    return None
