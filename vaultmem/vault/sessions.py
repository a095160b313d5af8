"""Back from entries to the turns that they came from: to show them, or to have them summed up."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from vaultmem.base.errors import BadReply, Busy, ModelUnavailable, NotFound
from vaultmem.base.layout import SESSIONS
from vaultmem.base.limits import required
from vaultmem.base.processes import locked
from vaultmem.base.scopes import TEAM
from vaultmem.base.wording import one_line
from vaultmem.clients.bookmarks import Bookmarks
from vaultmem.clients.protocol import Client
from vaultmem.clients.registry import CLIENTS
from vaultmem.entries.entry import Entry
from vaultmem.entries.retractions import REWOUND, retractions
from vaultmem.entries.store import EntryStore
from vaultmem.entries.thread_text import PastWork
from vaultmem.entries.threads import SHORT_ID_CHARS, Thread
from vaultmem.entries.turn import StoredTurn, session_of
from vaultmem.memory.retracting import entries_named, thread_of
from vaultmem.memory.turns import PENDING, Turn, clipped, is_untouched, learn_secrets, rewrite, turn_text
from vaultmem.models.chat import Chat
from vaultmem.writing.likely_secrets import Masker
from vaultmem.writing.workspace import Workspace

_THREAD_CHARS = 30_000
_INSTRUCTIONS = (
    "Sum up this turn of a coding agent in at most six short sentences: what was decided or found, and why. "
    "Keep names, paths and error codes. Write in the language of the question. Reply with the summary alone."
)


@dataclass(frozen=True)
class SessionTurn:
    """A thread or a turn, as `session show` gives it."""

    text: str
    expired: bool
    """The transcript is gone or on another machine. `text` is then from the vault."""
    warnings: tuple[str, ...]


class Sessions:
    """The captured turns of coding agents."""

    def __init__(self, workspace: Workspace, *, has_transcripts: bool = True) -> None:
        self._workspace = workspace
        self._has_transcripts = has_transcripts
        self._bookmarks = Bookmarks(workspace.tree.root)

    def show(self, source: str) -> SessionTurn:
        """A thread by its short id, turn by turn. With a turn's own id or source: all the steps of that turn."""
        self._workspace.tree.scopes.only(TEAM)
        name = required(source, "id").strip().removeprefix("^")
        if not (entries := entries_named(self._workspace, name, SESSIONS)):
            raise NotFound(f"no captured turn has the id or source {source!r}.", "Recall and search give the ids.")
        entry, masker = entries[0], Masker()
        thread = thread_of(self._workspace, entry)
        is_whole = thread and name == entry.id[:SHORT_ID_CHARS]
        originals = self._originals([turn.entry for turn in thread.turns] if thread and is_whole else [entry], masker)
        if thread and is_whole:
            turns = [_fuller(turn, originals.get(turn.id), masker) for turn in thread.turns]
            text = PastWork(thread).in_full(_THREAD_CHARS, turns)
        else:
            turn = originals.get(entry.id)
            text = masker.mask(f"User: {turn.asked}\n\nAssistant: " + "\n\n".join(turn.steps)) if turn else entry.text
            text = f"{self._what_became_of(entry, thread)}{text}"
        return SessionTurn(text, not originals, () if originals else (self._why_no_transcript(entry),))

    def _what_became_of(self, entry: Entry, thread: Thread | None) -> str:
        """A line to go before one turn, unless that is its thread's last word."""
        if retraction := retractions(self._workspace.tree).get(entry.id):
            return one_line(f"Retracted by {retraction.operator}. {retraction.text}") + "\n\n"
        if entry.fields.get(REWOUND):
            return "Rewound: the user took the conversation back to before this turn.\n\n"
        return f"{PastWork(thread).line}\n\n" if thread and thread.last_word.id != entry.id else ""

    def _why_no_transcript(self, entry: Entry) -> str:
        is_own = entry.operator == self._workspace.operator and self._has_transcripts
        where = "has expired" if is_own else f"is on the machine of {entry.operator}, or has expired"
        return f"the transcript {where}. This is what the vault holds of it."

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
        if not is_untouched(entry) or not (turn := self._originals([entry], masker).get(entry.id)):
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

    def _originals(self, entries: Sequence[Entry], masker: Masker) -> dict[str, Turn]:
        """The turns that one session's entries were made from, by their ids, if its transcript is on this machine.

        The masker learns what they hide. An entry may come by `git pull`, so it names no file: it only picks one of
        this machine's transcripts.
        """
        name, _, session = session_of(entries[0].field_text("source"), "").partition(":")
        if not (self._has_transcripts and (client := CLIENTS.get(name))):
            return {}
        ids = {(entry.field_text("source") or "").partition("/")[2]: entry.id for entry in entries}
        offset = entries[0].fields.get("offset")
        offset = max(offset, 0) if isinstance(offset, int) else 0
        own_files = client.transcripts.of_session(session)
        # In a file of another name, only the very place is looked at: there may be thousands of them.
        for path in own_files or self._bookmarks.transcripts():
            with suppress(OSError, OverflowError):
                if turns := _find(client, path, ids, offset, masker, search_all=bool(own_files)):
                    return {ids[turn.uuid]: turn for turn in turns}
        return {}


def _find(
    client: Client, path: Path, uuids: Collection[str], offset: int, masker: Masker, *, search_all: bool
) -> list[Turn]:
    found: list[Turn] = []
    with client.transcripts.open_file(path) as file:
        at_its_place = islice(client.transcripts.read(file).turns(offset), 1)
        if not search_all and not any(turn.uuid in uuids for turn in at_its_place):
            return []
        for turn in client.transcripts.read(file).turns():
            learn_secrets(masker, turn)
            found += [turn] if turn.uuid in uuids else []
            if len(found) == len(uuids):
                break
    return found


def _fuller(stored: StoredTurn, original: Turn | None, masker: Masker) -> StoredTurn:
    """A turn with its messages and replies uncut, unless a person has edited its entry."""
    if not (original and is_untouched(stored.entry)):
        return stored
    fuller = StoredTurn(stored.entry)
    fuller.asked = clipped(masker, "\n".join(original.messages), _THREAD_CHARS)
    fuller.concluded = clipped(masker, "\n".join(dict.fromkeys([*original.replies, original.concluded])), _THREAD_CHARS)
    return fuller
