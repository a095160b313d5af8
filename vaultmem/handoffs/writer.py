"""Writing a hand-off, which holds one question, or a hand-over, which holds one conversation."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from vaultmem.base import kinds
from vaultmem.base.layout import is_conflict_copy
from vaultmem.base.names import file_name, nfc
from vaultmem.base.scopes import EVERY_SCOPE
from vaultmem.entries.entry import Entry, new_id, render
from vaultmem.entries.handoff import ANSWER, ASKED, CONVERSATION, NEAREST, HandoffNote, ask_id_of, asker_of
from vaultmem.entries.store import EntryStore
from vaultmem.entries.tombstones import Tombstones
from vaultmem.handoffs.published import RESTS_ON, page_hashes_for_question
from vaultmem.handoffs.webhooks import HANDOFF, MESSAGE, Outbox
from vaultmem.memory.handoff_summaries import Summary, conversation_key, question_key, summaries
from vaultmem.notes.note import Note
from vaultmem.writing.change import Change, WriteOptions
from vaultmem.writing.frontmatter import frontmatter
from vaultmem.writing.workspace import Workspace

_QUESTION_HINT = "%% Write the answer here. Tick `published` to have it given to later askers. %%"
_CONVERSATION_HINT = "%% The bot is silent in this conversation until you write an answer here. %%"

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
        self._folder = f"{workspace.layout.folders.handoffs}/{file_name(site)}"
        self._store = EntryStore(workspace, self._folder)
        self._outbox = Outbox(workspace, file_name(site))
        self._summaries: dict[str, Summary] = {}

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

    def hand_over(self, person: str, conversation: str, messages: Sequence[Entry]) -> Written:
        """Give a conversation to a person, or add to the hand-over that it has. The last message is the cause."""
        asker = {"person": person, "conversation": conversation}
        lines = [_transcript_line(message, asker) for message in messages]
        key = conversation_key(self._workspace, self._folder, person, conversation)
        with self._change({}) as change:
            if path := self._open_with(key):
                known = self._read(change, path)
                if lines[-1].id not in {entry.id for entry in known.asks}:
                    self._outbox.add(MESSAGE, path, lines[-1].id)
                    _append(change, known, lines[-1])
            elif not (path := self._holding(ask_id_of(lines[-1].id))):
                ask = replace(lines[-1], id=ask_id_of(lines[-1].id), fields=lines[-1].fields | {"role": None})
                path = self._free_path("conversation", key)
                self._outbox.add(HANDOFF, path, ask.id)
                change.put(path, self._conversation_note(ask, lines).encode(errors="replace"))
        return self._finish(change, path)

    def handed_over(self, person: str, conversation: str) -> bool:
        self._summaries = summaries(self._workspace, self._folder)
        return bool(self._open_with(conversation_key(self._workspace, self._folder, person, conversation)))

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
            _append(change, known, ask)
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
        properties, transcript = frontmatter(self._properties(ask)), "".join(map(_rendered, lines))
        return f"{properties}{ASKED}\n{_rendered(ask)}\n{CONVERSATION}\n{transcript}\n{ANSWER}\n{_CONVERSATION_HINT}\n"

    def _properties(self, ask: Entry) -> dict[str, Any]:
        site = None if self._site == file_name(self._site) else self._site
        return {"type": kinds.HANDOFF.name, "site": site, "date": (ask.time or "")[:10]}

    def _finish(self, change: Change, path: str | None) -> Written:
        """What may go to the network, and so waits until the lock is released."""
        change.warnings += self._outbox.send()
        return path, change.receipt(path or "").warnings


def _transcript_line(message: Entry, asker: dict[str, str]) -> Entry:
    """A copy keeps the message's id and names its person, so that forgetting either reaches it."""
    fields = {"role": message.field_text("role") or "note", **asker, "after": message.field_list("after") or None}
    return Entry(message.id, message.text, message.time, message.operator, fields=fields)


def _rendered(entry: Entry) -> str:
    return render(entry, of_customer=True)


def _append(change: Change, known: HandoffNote, entry: Entry) -> None:
    """Put an entry right below the last one."""
    blocks = known.file.blocks
    at = next(at for at, block in enumerate(blocks) if block.entry == known.asks[-1])
    blocks[at] = blocks[at]._replace(raw=blocks[at].raw.rstrip("\n") + "\n" + _rendered(entry) + "\n")
    change.put(known.note.path, known.file.encode())
