"""What staff do with hand-offs: list, answer, publish and release them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from vaultmem.base import kinds
from vaultmem.base.errors import InvalidInput, NotFound, Refused
from vaultmem.base.limits import required
from vaultmem.base.names import file_name, nfc
from vaultmem.base.scopes import site_scope, staff_scope
from vaultmem.base.wording import listed
from vaultmem.entries.entry import new_id
from vaultmem.entries.file import EntryFile
from vaultmem.entries.handoff import ANSWERED_BY, HandoffNote, asked_by, asker_of, handoff_notes, message_id_of
from vaultmem.handoffs.published import (
    RESTS_ON,
    outdating_pages,
    page_hashes_for_answer,
    page_hashes_of,
    page_hashes_on_subject,
)
from vaultmem.handoffs.webhooks import ANSWERED, RELEASED, Deliveries, Outbox, outboxes
from vaultmem.memory.people.messages import Messages
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.similarity import wording_of
from vaultmem.notes.text import as_text
from vaultmem.writing.change import Change, Receipt, WriteOptions
from vaultmem.writing.frontmatter import with_property
from vaultmem.writing.workspace import Workspace

STAFF = "staff"
"""The role of a person's answer among a conversation's messages."""


@dataclass(frozen=True)
class Asker:
    person: str | None
    conversation: str | None
    time: str | None


@dataclass(frozen=True)
class Said:
    """One message of a hand-over's transcript."""

    role: str
    text: str
    time: str | None


@dataclass(frozen=True)
class Handoff:
    name: str
    path: str
    site: str
    question: str
    askers: tuple[Asker, ...]
    answer: str | None
    published: bool
    paused: bool = False
    """It is an open hand-over, so the bot is silent in its conversation."""
    transcript: tuple[Said, ...] = ()
    outdated: tuple[str, ...] = ()
    """The pages that have changed under its published answer, or are newer. It is therefore withheld."""
    group: str = ""
    """The name of the oldest listed hand-off of its site with a question in the same words. That may be its own."""


@dataclass(frozen=True)
class HandoffList:
    handoffs: tuple[Handoff, ...]


def _grouped(handoffs: Iterable[Handoff]) -> tuple[Handoff, ...]:
    groups: dict[object, list[Handoff]] = defaultdict(list)
    for handoff in sorted(handoffs, key=lambda handoff: [asker.time or "" for asker in handoff.askers]):
        groups[handoff.path if handoff.transcript else (handoff.site, wording_of(handoff.question))].append(handoff)
    return tuple(replace(handoff, group=group[0].name) for group in groups.values() for handoff in group)


class Handoffs:
    """The questions that wait for a person, and their answers."""

    def __init__(self, workspace: Workspace, askers: Sequence[str] = ()) -> None:
        """With `askers`, or scopes that name people, `list` gives only their part of each hand-off."""
        self._workspace = workspace
        self._askers = askers or workspace.tree.scopes.persons

    def list(self, site: str | None = None, all: bool = False) -> HandoffList:
        """What waits for a person, oldest first: questions, conversations, and published answers that are outdated.

        Like questions stand together. With `all`, the answered ones too.
        """
        tree = self._workspace.tree
        if site:
            tree.scopes.only(site_scope(site) if self._askers else staff_scope(site))
        elif not self._askers and not tree.scopes.reaches("staff"):
            tree.scopes.only("staff")
        folder = f"{tree.layout.folders.handoffs}/{file_name(site)}" if site else None
        notes = handoff_notes(self._workspace.with_all_handoffs().tree if self._askers else tree, folder)
        if self._askers:
            is_theirs = asked_by(tree, *self._askers)
            notes = filter(None, (known.part_of(is_theirs) for known in notes))
        found = (self._described(known) for known in notes if all or self._waits(known))
        return HandoffList(_grouped(found))

    def answer(
        self,
        name: str,
        text: str,
        publish: bool = False,
        pages: Sequence[str] = (),
        person: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> Receipt:
        """Answer a hand-off. With `publish`, the answer, and nothing else of the note, goes to all who ask the same.

        It is withheld once a page that it rests on changes. `pages` names those; by default they are found.
        """
        reached: Sequence[HandoffNote] = ()
        with self._workspace.change(**options) as change:
            known = self._read(change, name)
            path, outbox = known.note.path, Outbox(self._workspace, known.site_folder)
            text = change.mask(required(text, "answer"), by_shape=publish)
            if publish and known.transcript:
                raise Refused(f"{path} holds one customer's conversation.", "Answer it without --publish.")
            if not change.is_retry(work=f"answer {path}"):
                known = known if publish else self._of_one_asker(change, known, person)
                path = known.note.path
                reached = self._write_answer(change, outbox, known, text, pages if publish else None)
                reached = [*reached, *self._answer_like_ones(change, outbox, known, text)] if publish else reached
        for each in reached:
            self._add_to_conversations(each, text)
        change.warnings += outbox.send()
        return change.receipt(path)

    def _write_answer(
        self, change: Change, outbox: Outbox, known: HandoffNote, text: str, pages: Sequence[str] | None
    ) -> Sequence[HandoffNote]:
        """With `pages`, even none, it is published. Gives the hand-off if this is news to its askers."""
        tree, path = self._workspace.tree, known.note.path
        answered = known.with_answer(as_text(text))
        if pages is not None:
            named = [pages] if isinstance(pages, str) else pages
            hashes = page_hashes_of(tree, known, named) if named else page_hashes_for_answer(tree, known, text)
            hashes = list(dict.fromkeys([*hashes, *page_hashes_on_subject(tree, HandoffNote(answered, tree.layout))]))
            if hashes or known.note.values(RESTS_ON):
                answered = Note(path, with_property(answered, RESTS_ON, hashes))
        is_news = HandoffNote(answered, tree.layout).answer != known.answer
        if is_news and known.answer:
            change.keep(path)
        if is_news:
            outbox.add(ANSWERED, path)
        change.put(path, with_property(answered, "published", pages is not None))
        return [known] if is_news else []

    def _answer_like_ones(self, change: Change, outbox: Outbox, known: HandoffNote, text: str) -> Iterator[HandoffNote]:
        """Give a published answer to the others who wait with a question in the same words."""
        folder = known.note.path.rpartition("/")[0]
        wordings = {wording_of(known.question), *(wording_of(ask.text) for ask in known.asks)}
        for other in handoff_notes(self._workspace.tree, folder):
            if (
                not other.transcript
                and other.is_open(self._workspace.policy)
                and wording_of(other.question) in wordings
            ):
                change.read(path := other.note.path)
                outbox.add(ANSWERED, path)
                link = f"[[{stem_of(known.note.path)}]]"
                change.put(path, with_property(other.with_answer(as_text(text)), ANSWERED_BY, link))
                yield other

    def _of_one_asker(self, change: Change, known: HandoffNote, asker: str | None) -> HandoffNote:
        """The hand-off of the one asker whom an answer is for. If several share a note, that one's part leaves it."""
        path, askers = known.note.path, known.askers
        if asker is None and len(askers) < 2:
            return known
        if asker is None or nfc(asker) not in askers:
            problem = (
                "has several askers, and the answer would reach them all" if asker is None else "has no such asker"
            )
            names = listed([name for name in askers if name], 20)
            raise InvalidInput(f"{path} {problem}.", f"Name one with --person, or --publish it. They are: {names}.")
        if len(askers) < 2:
            return known
        theirs = {ask.id for ask in known.asks if asker_of(ask) == nfc(asker)}
        own = EntryFile(path, known.note.source, self._workspace.layout)
        own.remove(ask.id for ask in known.asks if ask.id not in theirs)
        own_path = f"{path.rpartition('/')[0]}/question-{new_id(path, *sorted(theirs))[:8]}.md"
        change.read(own_path)
        change.put(own_path, own.encode())
        known.file.remove(theirs)
        change.put(path, known.file.encode())
        return HandoffNote(Note(own_path, own.encode()), self._workspace.layout)

    def release(self, name: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Close a hand-off with no answer. If it holds a conversation, the bot answers there again."""
        with self._workspace.change(**options) as change:
            known = self._read(change, name)
            path, outbox = known.note.path, Outbox(self._workspace, known.site_folder)
            if known.is_open(self._workspace.policy):
                outbox.add(RELEASED, path)
                change.put(path, with_property(known.note, "status", "closed"))
        change.warnings += outbox.send()
        return change.receipt(path)

    def notify(self, due_only: bool = False) -> Deliveries:
        """Send the webhooks' events that wait here. With `due_only`, each keeps its pause after a failure."""
        done = [outbox.catch_up(at_once=not due_only) for outbox in outboxes(self._workspace)]
        warnings = dict.fromkeys(warning for each in done for warning in each.warnings)
        return Deliveries(sum(each.sent for each in done), sum(each.waiting for each in done), tuple(warnings))

    def _add_to_conversations(self, known: HandoffNote, text: str) -> None:
        """Those that `reply` keeps, so that the bot knows what was said."""
        asks = known.questions if known.transcript else [ask for ask in known.asks if message_id_of(ask.id) != ask.id]
        for person, conversation in {(ask.field_text("person"), ask.field_text("conversation")) for ask in asks}:
            if person:
                messages = Messages(self._workspace.with_every_scope(), person, known.site_folder)
                messages.add(text, STAFF, conversation, mask=False)  # It is masked already.

    def _waits(self, known: HandoffNote) -> bool:
        return known.is_open(self._workspace.policy) or bool(outdating_pages(self._workspace.tree, known))

    def _read(self, change: Change, name: str) -> HandoffNote:
        if not self._workspace.tree.scopes.reaches("staff"):
            self._workspace.tree.scopes.only("staff")
        path = self._path_of(name, self._workspace.tree.notes([self._workspace.layout.folders.handoffs]))
        return HandoffNote(Note(path, change.read(path) or b""), self._workspace.layout)

    def _path_of(self, name: str, paths: Iterable[str]) -> str:
        ending = f"/{name.removesuffix('.md')}.md"
        found = [
            path
            for path in paths
            if f"/{path}".endswith(ending) and self._workspace.layout.kind_of(path) == kinds.HANDOFF
        ]
        if not found:
            raise NotFound(f"there is no hand-off {name!r}.", "`vaultmem handoff list` gives their names.")
        if found[1:]:
            raise InvalidInput(f"{name!r} can mean {', '.join(found)}.", "Give the whole path.")
        return found[0]

    def _described(self, known: HandoffNote) -> Handoff:
        path = known.note.path
        askers = (Asker(ask.field_text("person"), ask.field_text("conversation"), ask.time) for ask in known.questions)
        return Handoff(
            name=stem_of(path),
            path=path,
            site=known.site,
            question=known.question,
            askers=tuple(askers),
            answer=known.answer or None,
            published=known.is_published,
            paused=bool(known.transcript) and known.is_open(self._workspace.policy),
            transcript=tuple(Said(line.field_text("role") or "", line.text, line.time) for line in known.transcript),
            outdated=outdating_pages(self._workspace.tree, known),
        )
