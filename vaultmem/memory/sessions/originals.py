"""Back from an entry to the turn that it came from: to show it, or to have it summed up."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vaultmem.base.errors import Busy, ModelUnavailable, NotFound
from vaultmem.base.locks import locked
from vaultmem.base.progress import Progress
from vaultmem.base.scopes import TEAM
from vaultmem.memory.client_places import client_home
from vaultmem.memory.desk import Desk
from vaultmem.memory.ledger import Ledger, operator_ledgers, required
from vaultmem.memory.sessions.cursors import Cursors
from vaultmem.memory.sessions.diary import PENDING, SESSIONS, SOURCE_PREFIX, is_untouched, rewrite, turn_text
from vaultmem.memory.sessions.transcript import Transcript, Turn
from vaultmem.models.chat import BadReply, Chat
from vaultmem.notes.entries.entry import Entry
from vaultmem.notes.writing.secrets import masked

_INSTRUCTIONS = (
    "Sum up this turn of a coding agent in at most six short sentences: what was decided or found, and why. "
    "Keep names, paths and error codes. Write in the language of the question. Reply with the summary alone."
)


@dataclass(frozen=True)
class SessionTurn:
    text: str
    expired: bool
    """The transcript is gone or on another machine. `text` is then the entry's."""
    warnings: tuple[str, ...]


class Sessions:
    def __init__(self, desk: Desk, cursors: Cursors) -> None:
        self._desk = desk
        self._cursors = cursors

    def show(self, source: str) -> SessionTurn:
        """The whole turn behind a captured entry, by its `source` or id, if the transcript is on this machine."""
        self._desk.tree.scopes.only(TEAM)
        entry = next(self._entries(required(source, "source").strip()), None)
        if entry is None:
            raise NotFound(f"no captured turn has the source {source!r}. Recall and search give each turn's source.")
        if turn := self._original(entry):
            return SessionTurn(masked(f"User: {turn.asked}\n\nAssistant: " + "\n\n".join(turn.steps))[0], False, ())
        why = (
            "has expired"
            if entry.operator == self._desk.operator
            else f"is on the machine of {entry.operator}, or has expired"
        )
        return SessionTurn(entry.text, True, (f"the transcript {why}. This is the entry that was made from it.",))

    def turns_of(self, session: str) -> int:
        """How many turns of one of our own sessions are stored."""
        ledger, prefix = Ledger.of_operator(self._desk), f"{SOURCE_PREFIX}{session}/"
        entries = ledger.in_time_order(ledger.holding(prefix, SESSIONS))
        return sum((entry.field_text("source") or "").startswith(prefix) for entry in entries)

    def summarise(self, chat: Chat, progress: Progress) -> tuple[int, tuple[str, ...]]:
        """Replace each waiting extract with a summary. One that fails stays as it is, and waits for the next run."""
        done, warnings = 0, []
        self._cursors.folder.mkdir(parents=True, exist_ok=True)
        with suppress(Busy), locked(self._cursors.folder, 60):
            ledger = Ledger.of_operator(self._desk)
            entries = ledger.in_time_order(ledger.holding(f'"summary":"{PENDING}"', SESSIONS))
            waiting = [entry for entry in reversed(entries) if entry.fields.get("summary") == PENDING]
            for number, entry in enumerate(waiting, 1):
                try:
                    done += self._summarise(chat, entry)
                except ModelUnavailable as error:
                    warnings.append(f"a turn was kept as an extract: {error}")
                    if not isinstance(error, BadReply) or len(warnings) > 2:
                        break
                progress("Summarising", number, len(waiting))
        return done, tuple(dict.fromkeys(warnings))

    def _summarise(self, chat: Chat, entry: Entry) -> bool:
        if not is_untouched(entry) or not (turn := self._original(entry)):
            return False
        asked, steps = (masked(text)[0] for text in (turn.asked, "\n".join(turn.steps)))
        summary = chat.reply(
            _INSTRUCTIONS, {"asked": asked[: chat.input_chars // 3], "assistant": steps[-chat.input_chars * 2 // 3 :]}
        )
        with self._desk.writer.change() as change:
            ledger = Ledger.of_operator(self._desk)
            file = ledger.edit(change, entry.path)
            if is_there := entry in file.entries:  # Unless it grew or was forgotten meanwhile.
                rewrite(file, entry, turn_text(change, turn, summary), summary="derived")
                ledger.save(change, file)
        return is_there

    def _entries(self, source: str) -> Iterator[Entry]:
        for ledger in operator_ledgers(self._desk):
            entries = ledger.in_time_order(ledger.holding(source, SESSIONS))
            yield from (entry for entry in entries if source in (entry.id, entry.field_text("source")))

    def _original(self, entry: Entry) -> Turn | None:
        """An entry may come by `git pull`, so it names no file: it only picks one of this machine's transcripts."""
        session, _, uuid = (entry.field_text("source") or "").removeprefix(SOURCE_PREFIX).partition("/")
        offset = entry.fields.get("offset")
        named = [file for file in (client_home() / "projects").glob("*/*.jsonl") if file.stem == session]
        for path in named or self._cursors.transcripts():
            with suppress(OSError, OverflowError):
                if turn := _find(path, uuid, offset if isinstance(offset, int) and offset > 0 else 0, bool(named)):
                    return turn
        return None


def _find(path: Path, uuid: str, offset: int, is_its_file: bool) -> Turn | None:
    with path.open("rb") as file:
        if (turn := next(Transcript(file).turns(offset), None)) and turn.uuid == uuid:
            return turn
        return next((turn for turn in Transcript(file).turns() if turn.uuid == uuid), None) if is_its_file else None
