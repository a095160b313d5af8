"""`distill`: what is new since the last run becomes proposals, or a person's facts.

What has been seen is kept in the vault by entry id, not by time: an offline clone's older entries arrive late.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, Protocol

from vaultmem.base import kinds
from vaultmem.base.errors import BadReply, InvalidInput, ModelUnavailable
from vaultmem.base.layout import DISTILLED, EPISODES, FACTS, MESSAGES, SESSIONS
from vaultmem.base.names import project_key
from vaultmem.base.progress import Progress
from vaultmem.entries.entry import Entry
from vaultmem.entries.store import EntryStore, ServedEntries
from vaultmem.entries.turn import StoredTurn
from vaultmem.learning import claims, proposals
from vaultmem.learning.material import (
    EntryPart,
    Learnt,
    any_forgotten,
    evidence_in,
    for_agent,
    in_chunks,
    items_in,
    numbered,
    receipts_of,
)
from vaultmem.memory.people.facts import (
    FROM_MESSAGES,
    NO_CHAT_MODEL,
    current_facts,
    is_pinned,
)
from vaultmem.memory.people.messages import Message, messages_in
from vaultmem.models.chat import Chat
from vaultmem.notes.similarity import similarity
from vaultmem.prompts.budget import pack
from vaultmem.writing.change import Change, Receipt
from vaultmem.writing.workspace import Workspace

Writes = Callable[[Change], Iterable[tuple[str, str | None]]]
"""Stores what a reply gave, and yields the path and entry id of each item."""

_PROMPT_CHARS = 20_000
_MOST_BAD_REPLIES = 3

_KNOWN_FACTS_CHARS = 8000
_JSON_CHARS_PER_FACT = 80


class Subject(Protocol):
    """What is being distilled: the team's work, or one person's messages."""

    in_order: bool
    """Whether a chunk that failed holds up those after it."""
    prompt_warnings: tuple[str, ...]
    """What to say beside a prompt for the calling agent."""

    def store(self) -> EntryStore:
        """Where the record of what has been distilled is kept."""

    def waiting(self) -> list[Entry]:
        """The entries that have not been distilled yet."""

    def questions(self) -> str:
        """The task for the calling agent, when there is no chat model."""

    def ask(self, chat: Chat, chunk: list[EntryPart]) -> Writes:
        """Ask the chat model about one chunk. Nothing is stored until the result is called."""


def seen_by(stores: Iterable[EntryStore]) -> set[str]:
    """The ids of the entries that these owners have distilled."""
    marks = (entry for store in stores for entry in store.read(f"{store.owner}/{DISTILLED}").entries)
    return {id for mark in marks for id in mark.field_list("seen")}


def distill(
    workspace: Workspace, subject: Subject, chat: Chat | None, done: Sequence[str], progress: Progress
) -> Learnt:
    """Distil what is waiting: with the chat model if there is one, else by a prompt for the calling agent.

    `done` has the ids that an agent has finished with. Raises ModelUnavailable if the model failed and nothing was
    done.
    """
    waiting = subject.waiting()
    if done:
        done_ids = set(" ".join(done).replace(",", " ").split())
        return _mark_done(workspace, subject, waiting, done_ids)
    if not chat:
        return _prompt(subject, waiting)
    receipts: list[Receipt] = []
    failures: list[ModelUnavailable] = []
    failed_ids: set[str] = set()
    left = len(waiting)
    for chunk in _chunks(waiting, chat.input_chars * 2 // 3):
        entries = [part.entry for part in chunk]
        try:
            writes = subject.ask(chat, chunk)
        except ModelUnavailable as error:
            failures.append(error)
            failed_ids.update(entry.id for entry in entries)
            if subject.in_order or not isinstance(error, BadReply) or len(failures) >= _MOST_BAD_REPLIES:
                break
            continue
        finished = [part.entry.id for part in chunk if part.is_last and part.entry.id not in failed_ids]
        with workspace.change() as change:
            if any_forgotten(workspace, entries):
                break
            written = list(writes(change))
            _mark_seen(subject.store(), change, finished)
        receipts += receipts_of(change, written)
        left -= len(finished)
        progress("Distilling", len(waiting) - left, len(waiting))
    if failures and left == len(waiting) and not receipts:
        raise failures[0]
    warnings = [warning for receipt in receipts for warning in receipt.warnings]
    warnings += map(str, failures)
    return Learnt(None, tuple(receipts), left, tuple(dict.fromkeys(warnings)))


def _chunks(entries: list[Entry], size: int) -> Iterator[list[EntryPart]]:
    """Split entries into chunks for the model. No chunk mixes two projects."""

    def project_of(entry: Entry) -> str:
        return project_key(entry.project)

    for _, of_project in groupby(sorted(entries, key=project_of), key=project_of):
        yield from in_chunks(of_project, size)


def _mark_seen(store: EntryStore, change: Change, ids: list[str]) -> None:
    """Record entries as distilled."""
    if ids:
        store.append(change, f"{store.owner}/{DISTILLED}", [store.new_entry(change, "", seen=ids)])


def _prompt(subject: Subject, waiting: list[Entry]) -> Learnt:
    """The prompt for the next batch.

    Nothing counts as seen until the agent says that it is done: it may never answer.
    """
    if not waiting:
        return Learnt(None, ())
    first_chunk = next(in_chunks(waiting, _PROMPT_CHARS))
    batch = list({part.entry.id: part.entry for part in first_chunk}.values())
    ids = ",".join(entry.id for entry in batch)
    ending = f"When you have saved them, or if there are none, call distill again with --done {ids}"
    prompt = f"{subject.questions()}\n{ending}\n\n{for_agent(batch)}"
    return Learnt(prompt, (), remaining=len(waiting) - len(batch), warnings=subject.prompt_warnings)


def _mark_done(workspace: Workspace, subject: Subject, waiting: list[Entry], done: set[str]) -> Learnt:
    """Record the entries that an agent says it has finished with. Raises InvalidInput if it names none of them."""
    ids = [entry.id for entry in waiting if entry.id in done]
    store = subject.store()
    if not ids and not done & seen_by([store]):
        raise InvalidInput(
            "none of those ids is waiting to be distilled.", "Copy them from the prompt, with the same --person."
        )
    with workspace.change() as change:
        _mark_seen(store, change, ids)
    receipts = (change.receipt(f"{store.owner}/{DISTILLED}"),) if ids else ()
    return Learnt(None, receipts, remaining=len(waiting) - len(ids))


class TeamWork:
    """The subject whose episodes and turns become proposed lessons, decisions and standards."""

    in_order = False
    prompt_warnings: tuple[str, ...] = ()

    def __init__(self, workspace: Workspace, session: str | None = None) -> None:
        """With a `session`, such as `codex:0199a2`, only your own turns of that one."""
        self._workspace = workspace
        self._session = session

    def store(self) -> EntryStore:
        return EntryStore.of_operator(self._workspace)

    def waiting(self) -> list[Entry]:
        workspace = self._workspace
        seen = seen_by(EntryStore.of_all_operators(workspace))
        new = [entry for entry in self._entries() if entry.id not in seen and workspace.in_project(entry.project)]
        return [] if self._session and all(StoredTurn(entry).is_trivial for entry in new) else new

    def _entries(self) -> Iterator[Entry]:
        if self._session:
            own = ServedEntries.of_operator(self._workspace)
            entries = own.in_time_order(own.holding(f"{self._session}/", SESSIONS))
            yield from (entry for entry in entries if StoredTurn(entry).session == self._session)
            return
        for store in ServedEntries.of_all_operators(self._workspace):
            yield from store.in_time_order(store.paths(EPISODES) + store.paths(SESSIONS))

    def questions(self) -> str:
        return (
            "Read these episodes and turns. Which mistakes or corrections teach a general rule? "
            "Save each with `lesson add`, with the links of its evidence in its why, and any commands or paths that it "
            "is about. Which ways of working are settled? Save each with `note write` in "
            f"{self._workspace.layout.folders.standards}/. "
            "Search first, and repeat nothing that the vault has."
        )

    def ask(self, chat: Chat, chunk: list[EntryPart]) -> Writes:
        known = proposals.Known(self._workspace, chunk, chat.input_chars // 3)
        reply = chat.reply_object(proposals.TASK, {"known": known.rows, "records": numbered(chunk)})
        lessons, occasions = proposals.lessons_in(reply, chunk), known.occasions_in(reply)
        notes = {kind: proposals.notes_in(reply, kind, chunk) for kind in (kinds.DECISION, kinds.STANDARD)}

        def writes(change: Change) -> Iterator[tuple[str, None]]:
            paths = list(proposals.propose_lessons(self._workspace, change, lessons))
            for kind, of_kind in notes.items():
                paths += proposals.propose_notes(self._workspace, change, kind, of_kind)
            paths += proposals.propose_occasions(change, occasions)
            return ((path, None) for path in paths)

        return writes


class PersonMessages:
    """The subject whose messages become facts about one person."""

    in_order = True
    """A later message may undo an earlier one."""
    prompt_warnings: tuple[str, ...] = (NO_CHAT_MODEL,)

    def __init__(self, workspace: Workspace, person: str) -> None:
        self._workspace = workspace
        self._person = person
        self._owner = self.store().owner

    def store(self) -> EntryStore:
        return EntryStore.of_person(self._workspace, self._person)

    def waiting(self) -> list[Entry]:
        """The messages that have not been distilled yet.

        Not the messages behind a forgotten fact. A last reply waits for the answer that gives it a meaning.
        """
        store = self.store()
        seen = seen_by([store]) | store.tombstones.evidence
        served = ServedEntries.of_person(self._workspace, self._person)
        entries: list[Entry] = [m for m in messages_in(served, served.paths(MESSAGES)) if m.id not in seen]
        while entries and not self._is_theirs(entries[-1]):
            entries.pop()
        return entries

    def _is_theirs(self, entry: Entry) -> bool:
        """Whether the person wrote a message."""
        return isinstance(entry, Message) and entry.is_from(self._person)

    def questions(self) -> str:
        known = json.dumps(self._known("", _KNOWN_FACTS_CHARS), ensure_ascii=False)
        person = json.dumps(self._person, ensure_ascii=False)
        return (
            f"{claims.TASK}\nSave each with `fact set` for the person {person}. Its `since` is its message's time, and "
            f"its `source` is `{FROM_MESSAGES}` and then that message's id.\nKnown: {known}"
        )

    def _known(self, about: str, room: int) -> list[dict[str, Any]]:
        """The facts to show the model: all current ones while they fit, else those closest to the messages."""
        file = ServedEntries.of_person(self._workspace, self._person).read(f"{self._owner}/{FACTS}")
        facts = [fact for fact in current_facts(file) if fact.text]
        facts.sort(key=lambda fact: (similarity(about, fact.text), fact.time or ""), reverse=True)
        fitting = pack([fact.text for fact in facts], room, margin=_JSON_CHARS_PER_FACT, gapless=True)
        return [
            {"id": fact.id, "key": fact.key, "since": (fact.time or "")[:10], "text": fact.text}
            | ({"pinned": True} if is_pinned(fact) else {})
            for fact in facts[: len(fitting)]
        ]

    def ask(self, chat: Chat, chunk: list[EntryPart]) -> Writes:
        known = self._known(" ".join(part.text for part in chunk), chat.input_chars // 3)
        messages = numbered(chunk)
        for message, part in zip(messages, chunk, strict=True):
            if self._is_theirs(part.entry):
                message["role"] = "user"
        reply = chat.reply_object(f"{claims.TASK}\n{claims.SHAPE}", {"known": known, "messages": messages})
        known_ids = {fact["id"] for fact in known}
        claimed = [
            claims.claim_in(item, list(filter(self._is_theirs, evidence_in(item, chunk))), known_ids)
            for item in items_in(reply, "facts")
        ]
        return partial(self._store, [claim for claim in claimed if claim.evidence])

    def _store(self, claimed: list[claims.Claim], change: Change) -> Iterator[tuple[str, str]]:
        store = self.store()
        file = store.edit(change, f"{self._owner}/{FACTS}")
        for claim in claimed:
            if fact := claims.store_claim(claim, store, file, change, self._workspace.clock):
                yield file.path, fact.id
        store.save(change, file)
