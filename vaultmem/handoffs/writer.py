"""Writing a hand-off, which holds one question, or a hand-over, which holds one conversation."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from vaultmem.base import kinds
from vaultmem.base.clock import stamp
from vaultmem.base.errors import Refused
from vaultmem.base.layout import is_conflict_copy
from vaultmem.base.names import file_name, nfc
from vaultmem.base.scopes import EVERY_SCOPE
from vaultmem.entries.entry import Entry, new_id, render
from vaultmem.entries.handoff import (
    ANSWER,
    ASKED,
    ASSISTANT,
    CONVERSATION,
    CONVERSATION_HINT,
    NEAREST,
    OUTGOING,
    STAFF,
    USER,
    HandoffNote,
    ask_id_of,
    asker_of,
    role_of,
)
from vaultmem.entries.store import EntryStore
from vaultmem.entries.tombstones import Tombstones
from vaultmem.handoffs.published import RESTS_ON, page_hashes_for_question
from vaultmem.handoffs.webhooks import ANSWERED, HANDOFF, MESSAGE, RESUMED, Outbox
from vaultmem.memory.handoff_summaries import Summary, conversation_key, question_key, summaries
from vaultmem.notes.note import Note
from vaultmem.notes.text import comment_spans
from vaultmem.writing.change import Change, WriteOptions
from vaultmem.writing.frontmatter import frontmatter, with_property
from vaultmem.writing.workspace import Workspace

_QUESTION_HINT = "%% Write the answer here. Tick `published` to have it given to later askers. %%"
TRANSCRIPT_MESSAGES = 40
"""The last ones, which a hand-over shows to a person."""

Written = tuple[str | None, tuple[str, ...]]
"""The note's path, and the warnings. What has been forgotten has no note."""


class Unanswered(NamedTuple):
    """What goes to a person."""

    question: str
    nearest: Sequence[str] = ()
    earlier: str = ""
    """The earlier messages, without which a follow-up could not be understood."""
    may_join: bool = True


class HandoffWriter:
    """Writes to one site's hand-offs. Make one for each request."""

    def __init__(self, workspace: Workspace, site: str) -> None:
        self._workspace = workspace
        self._site = site
        self._folder = workspace.layout.handoff_folder(site)
        self._store = EntryStore(workspace, self._folder)
        self._outbox = Outbox(workspace, file_name(site))
        self._summaries: dict[str, Summary] = {}
        self.warnings: list[str] = []
        """Of all its writes so far."""

    def hand_off(
        self,
        rest: Unanswered,
        person: str | None,
        conversation: str | None,
        options: WriteOptions,
        message_id: str | None = None,
        quoted: Sequence[str] = (),
    ) -> Written:
        """Keep a question for a person. If the same asker has an open hand-off in the same words, it joins that.

        If the question is a stored message, give its id, and the ids of the earlier ones that `rest` quotes.
        """
        text = f"{rest.earlier}\n{rest.question}" if rest.earlier else rest.question
        asker: dict[str, Any] = {"person": person or None, "conversation": conversation or None}
        with self._change(options) as change:
            id = ask_id_of(message_id) if message_id else self._ask_id(change, asker)
            after = self._forget_all_ids(person) or None
            ask = self._store.new_entry(change, text, id=id, after=after, quotes=list(quoted) or None, **asker)
            path = self._holding(id)
            is_stored = bool(path) or id in self._store.tombstones.ids
            if not is_stored:
                path = self._keep_question(change, ask, rest)
            change.is_retry(traced=is_stored)
        return self._finish(change, path)

    def hand_over(self, person: str, conversation: str, messages: Sequence[Entry], *, is_new: bool = False) -> Written:
        """Give a conversation to staff, or add to the hand-over that it has. The last message is the cause.

        `is_new`: the customer asks for a person, so the webhook hears of a hand-off even if one is open.
        """
        lines = [_transcript_line(message, person, conversation) for message in messages]
        last, key = lines[-1], self._key(person, conversation)
        with self._change({}) as change:
            path = self._holding(last.id)  # Then this is a retry.
            if not path and (path := self._open_with(key)):
                known = self._read(change, path)
                if role_of(last) != STAFF:
                    self._outbox.add(HANDOFF if is_new else MESSAGE, path, last.id, repeat=is_new)
                is_paused = known.is_paused(self._workspace.policy)
                self._extend(change, known, [last] if is_paused else _after_transcript(known, lines))
            elif not path:
                cause = next((line for line in reversed(lines) if role_of(line) == USER), last)
                ask = replace(cause, id=ask_id_of(cause.id), fields=cause.fields | {"role": None})
                path = self._free_path("conversation", key)
                if role_of(last) == STAFF:
                    self._outbox.watch(path)
                else:
                    self._outbox.add(HANDOFF, path, ask.id)
                change.put(path, self._conversation_note(ask, lines).encode(errors="replace"))
        return self._finish(change, path)

    def give_to_bot(self, path: str, message: Entry) -> Written:
        """End a hand-over's pause with a message of the bot's, and leave it open."""
        with self._change({}) as change:
            known = self._read(change, path)
            if known.is_paused(self._workspace.policy) and not self._holding(message.id):
                self._outbox.add(RESUMED, path)
                self._extend(change, known, [_transcript_line(message, *next(iter(known.conversations)))])
        return self._finish(change, path)

    def give_up_waiting(self, seen: HandoffNote, id: str, notice: str, *, is_returned: bool) -> HandoffNote:
        """End a pause with the bot's notice, unless someone has written since the hand-over was `seen`.

        `is_returned`: the caller gets the notice to send, so the webhook's event does not hold it too.
        """
        path = seen.note.path
        with self._change({}) as change:
            known = self._read(change, path)
            if known.note.text == seen.note.text:
                self._outbox.add(RESUMED, path, "" if is_returned else id)
                known = self._extend(change, known, [self._outgoing(known, id, ASSISTANT, notice)])
        self._finish(change, path)
        return known

    def send(self, change: Change, known: HandoffNote, id: str, text: str) -> HandoffNote:
        """Add a message of staff's to a hand-over, within the caller's write."""
        if id not in {line.id for line in known.transcript}:
            self._outbox.add(ANSWERED, known.note.path, id)
        return self._extend(change, known, [self._outgoing(known, id, STAFF, text)])

    def send_typed(self, path: str) -> HandoffNote:
        """Move what was typed under `## Answer` up into the transcript, which makes room for the next message."""
        with self._change({}) as change:
            known = self._read(change, path)
            if known.answer and known.transcript:
                id, text = new_id(known.transcript[-1].id, known.answer), change.mask(known.answer)
                start, end = known.answer_span or (0, 0)
                remarks = [known.note.text[start:end][a:b] for a, b in comment_spans(known.note.text[start:end])]
                emptied = known.with_answer("\n".join(remarks) or CONVERSATION_HINT)
                known = self.send(change, HandoffNote(emptied, self._workspace.layout), id, text)
        self._finish(change, path)
        return known

    def open_hand_over(self, person: str, conversation: str) -> tuple[str | None, bool]:
        """The path of a conversation's, and whether it keeps the bot silent."""
        self._summaries = summaries(self._workspace, self._folder)
        path = self._open_with(self._key(person, conversation))
        return path, bool(path and self._summaries[path].is_paused)

    def announce(self, known: HandoffNote) -> None:
        self._outbox.add(ANSWERED, known.note.path, answer=known.answer)

    def notify(self) -> list[str]:
        """Send the webhook's events, once the lock is released. Gives the warnings."""
        return self._outbox.send()

    def _key(self, person: str, conversation: str) -> str:
        return conversation_key(self._workspace, self._folder, person, conversation)

    def _outgoing(self, known: HandoffNote, id: str, role: str, text: str) -> Entry:
        last, now = known.transcript[-1], stamp(self._workspace.clock.now())
        return Entry(id, text, now, self._workspace.operator, fields=last.fields | {"role": role, OUTGOING: True})

    def _extend(self, change: Change, known: HandoffNote, lines: Sequence[Entry]) -> HandoffNote:
        """An open hand-over with no status gets one, or the first answer that is typed would end it."""
        if known.is_open(self._workspace.policy) and not known.note.value("status"):
            with suppress(Refused):  # A slip in the properties must not stop the conversation.
                known = known.saved_as(with_property(known.note, "status", "open"))
        known = known.with_entries(lines)
        change.put(known.note.path, known.note.source.encode())
        return known

    @contextmanager
    def _change(self, options: WriteOptions) -> Iterator[Change]:
        """The folder is looked at under the lock, so that two askers at once find each other's note."""
        with self._workspace.change(**options) as change:
            self._summaries = summaries(self._workspace, self._folder)
            yield change

    def _holding(self, id: str) -> str | None:
        return next((path for path, summary in self._summaries.items() if id in summary.ids), None)

    def _open_with(self, subject: str) -> str | None:
        paths = (path for path, summary in self._summaries.items() if summary.subject == subject)
        return min((path for path in paths if not is_conflict_copy(path)), default=None)

    def _read(self, change: Change, path: str) -> HandoffNote:
        return HandoffNote(Note(path, change.read(path) or b""), self._workspace.layout)

    def _ask_id(self, change: Change, asker: dict[str, str | None]) -> str:
        """A request id counts for one asker, a person and a conversation, since callers may share ids."""
        seed = change.request.seed(self._site)
        return new_id(*seed, *(nfc(value or "") for value in asker.values())) if seed else new_id()

    def _forget_all_ids(self, person: str | None) -> list[str]:
        """Each time that the asker was forgotten. Tombstones hold no text, so they are read outside the scopes."""
        if not person:
            return []
        tree = self._workspace.tree.within(EVERY_SCOPE)
        return sorted(Tombstones.read(tree, tree.person_folder(person)).forget_all_ids)

    def _keep_question(self, change: Change, ask: Entry, rest: Unanswered) -> str:
        key = question_key(self._folder, ask.text, [asker_of(ask)])
        if rest.may_join and (path := self._open_with(key)) and (known := self._read(change, path)).asks:
            self._outbox.add(HANDOFF, path, ask.id, repeat=True)
            change.put(path, known.with_entries([ask]).note.source.encode())
            return path
        path = self._free_path("question", key)
        self._outbox.add(HANDOFF, path, ask.id)
        change.put(path, self._question_note(ask, rest.nearest).encode(errors="replace"))
        return path

    def _free_path(self, word: str, key: str) -> str:
        """The name says nothing of the question, which may be personal, and would outlive forgetting in a link."""
        while (path := f"{self._folder}/{word}-{key[:8]}.md") in self._summaries:
            key = new_id(key)
        return path

    def _question_note(self, ask: Entry, nearest: Sequence[str]) -> str:
        hashes = page_hashes_for_question(self._workspace.tree, ask.text, nearest)
        properties = frontmatter(self._properties(ask) | {"published": False, RESTS_ON: hashes or None})
        pages = "".join(f"- [[{page[:-3]}]]\n" for page in nearest) or "None.\n"
        return f"{properties}{ASKED}\n{_rendered(ask)}\n{NEAREST}\n{pages}\n{ANSWER}\n{_QUESTION_HINT}\n"

    def _conversation_note(self, ask: Entry, lines: Sequence[Entry]) -> str:
        properties = frontmatter(self._properties(ask) | {"status": "open"})
        transcript = "".join(map(_rendered, lines))
        return f"{properties}{ASKED}\n{_rendered(ask)}\n{CONVERSATION}\n{transcript}\n{ANSWER}\n{CONVERSATION_HINT}\n"

    def _properties(self, ask: Entry) -> dict[str, Any]:
        site = None if self._site == file_name(self._site) else self._site
        return {"type": kinds.HANDOFF.name, "site": site, "date": (ask.time or "")[:10]}

    def _finish(self, change: Change, path: str | None) -> Written:
        """What may go to the network, and so waits until the lock is released."""
        change.warnings += self.notify()
        warnings = change.receipt(path or "").warnings
        self.warnings += warnings
        return path, warnings


def _transcript_line(message: Entry, person: str, conversation: str) -> Entry:
    """A copy keeps the message's id and names its person, so that forgetting either reaches it."""
    after = message.field_list("after") or None
    fields = {"role": role_of(message) or "note", "person": person, "conversation": conversation, "after": after}
    return Entry(message.id, message.text, message.time, message.operator, fields=fields)


def _after_transcript(known: HandoffNote, lines: Sequence[Entry]) -> Sequence[Entry]:
    """The lines that follow the last one that a hand-over holds."""
    held = {line.id for line in known.transcript}
    return lines[max((at + 1 for at, line in enumerate(lines) if line.id in held), default=0) :]


def _rendered(entry: Entry) -> str:
    return render(entry, of_customer=True)
