"""What staff do with hand-offs: list, answer, publish and release them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Unpack

from vaultmem.base import kinds
from vaultmem.base.errors import InvalidInput, NotFound, Refused
from vaultmem.base.limits import required
from vaultmem.base.names import nfc
from vaultmem.base.scopes import site_scope, staff_scope
from vaultmem.base.wording import listed
from vaultmem.entries.entry import new_id
from vaultmem.entries.file import EntryFile
from vaultmem.entries.handoff import ANSWERED_BY, HandoffNote, asked_by, asker_of, handoff_notes
from vaultmem.handoffs.delivery import deliver, deliver_owed
from vaultmem.handoffs.inbox import GapList, HandoffView, Said, WaitingList, gap_list, said_in, view_of, waiting_list
from vaultmem.handoffs.published import (
    RESTS_ON,
    outdating_pages,
    page_hashes_for_answer,
    page_hashes_of,
    page_hashes_on_subject,
)
from vaultmem.handoffs.webhooks import ANSWERED, RELEASED, Deliveries, Outbox, outboxes
from vaultmem.handoffs.writer import HandoffWriter
from vaultmem.memory.handoff_summaries import site_folders, summaries
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.reader import Reader
from vaultmem.notes.similarity import wording_of
from vaultmem.notes.text import as_text, from_text
from vaultmem.notes.tree import Tree
from vaultmem.writing.change import Change, Receipt, WriteOptions
from vaultmem.writing.frontmatter import with_property
from vaultmem.writing.secrets import masked
from vaultmem.writing.workspace import Workspace


@dataclass(frozen=True)
class Asker:
    person: str | None
    conversation: str | None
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
    """Its conversation is with staff, so the bot is silent there."""
    transcript: tuple[Said, ...] = ()
    outdated: tuple[str, ...] = ()
    """The pages that have changed under its published answer, or are newer. It is therefore withheld."""
    group: str = ""
    """The name of the oldest listed hand-off of its site with a question in the same words. That may be its own."""
    is_open: bool = True


@dataclass(frozen=True)
class HandoffList:
    handoffs: tuple[Handoff, ...]


@dataclass(frozen=True)
class Publication:
    text: str
    """Exactly what customers would be told."""
    is_masked: bool
    """Something in it looked like a secret."""
    askers: int
    """How many would get it at once."""


def path_of_handoff(tree: Tree, name: str) -> str:
    """By its name or its path. Only staff may ask."""
    if not tree.scopes.reaches("staff"):
        tree.scopes.only("staff")
    ending = f"/{name.removesuffix('.md')}.md"
    paths = (path for path in tree.notes([tree.layout.folders.handoffs]) if f"/{path}".endswith(ending))
    found = [path for path in paths if tree.layout.kind_of(path) == kinds.HANDOFF]
    if not found:
        raise NotFound(f"there is no hand-off {name!r}.", "`vaultmem handoff list` gives their names.")
    if found[1:]:
        raise InvalidInput(f"{name!r} can mean {', '.join(found)}.", "Give the whole path.")
    return found[0]


def _check_is_question(known: HandoffNote) -> None:
    if known.transcript:
        raise Refused(f"{known.note.path} holds one customer's conversation.", "Answer it without --publish.")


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
        folder = tree.layout.handoff_folder(site) if site else None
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
        hold: bool = False,
        question: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> Receipt:
        """Answer a hand-off. With `publish`, the answer, and nothing else of the note, goes to all who ask the same.

        It is withheld once a page that it rests on changes. `pages` names those; by default they are found.
        A conversation stays with staff until it is released. A question's does with `hold`, or if the answer asks back.
        """
        reached: Sequence[HandoffNote] = ()
        with self._workspace.change(**options) as change:
            known = self._read(change, name)
            path, outbox = known.note.path, Outbox(self._workspace, known.site_folder)
            writer = HandoffWriter(self._workspace, known.site)
            text = change.mask(required(text, "answer"), by_shape=publish)
            if publish:
                _check_is_question(known)
            if known.transcript:
                id = new_id(*change.request.seed(path))
                if not change.is_retry(traced=id in {line.id for line in known.transcript}, work=f"answer {path}"):
                    writer.send(change, known, id, text)
            elif not change.is_retry(work=f"answer {path}"):
                known = known if publish else self._of_one_asker(change, known, person)
                path = known.note.path
                if question:
                    wording = change.mask(question.strip(), by_shape=True)
                    known = known.saved_as(with_property(known.note, "question", wording))
                self._write_answer(change, outbox, known, text, pages if publish else None)
                reached = [*self._answer_like_ones(change, outbox, known, text)] if publish else ()
        for each in (path, *(other.note.path for other in reached)):
            for saved in handoff_notes(self._workspace.tree, each):
                change.warnings += deliver(self._workspace, saved, is_typed=False, hold=hold and each == path)
        change.warnings += [*outbox.send(), *writer.notify()]
        return change.receipt(path)

    def preview(self, name: str, text: str) -> Publication:
        """What `answer` with `publish` would make public. Nothing is written."""
        known = self._named(name)
        _check_is_question(known)
        public, _ = masked(required(text, "answer"), by_shape=True)
        waiting = {other.note.path for other in self._like_ones(known)} | {known.note.path}
        return Publication(from_text(as_text(public)), is_masked=public != text, askers=len(waiting))

    def waiting(self, site: str | None = None) -> WaitingList:
        """Who waits for staff, longest first, with a row for each conversation. Answered ones follow."""
        return waiting_list(self._workspace, self._folders(site))

    def show(self, name: str) -> HandoffView:
        """A hand-off with its whole conversation, the other open ones of that, and the pages that came nearest."""
        return view_of(self._workspace, self._named(name))

    def gaps(self, site: str | None = None) -> GapList:
        """What the pages fail to answer: like questions in groups, the most asked first."""
        return gap_list(self._workspace, self._folders(site))

    def _folders(self, site: str | None) -> Sequence[str]:
        tree = self._workspace.tree
        if site or not tree.scopes.reaches("staff"):
            tree.scopes.only(staff_scope(site) if site else "staff")
        folders = (folder for folder in site_folders(self._workspace) if tree.holds(f"{folder}/any"))
        return [folder for folder in folders if not site or folder == tree.layout.handoff_folder(site)]

    def _write_answer(
        self, change: Change, outbox: Outbox, known: HandoffNote, text: str, pages: Sequence[str] | None
    ) -> None:
        """With `pages`, even none, it is published."""
        tree, path = self._workspace.tree, known.note.path
        answered = known.with_answer(as_text(text))
        if pages is not None:
            named = [pages] if isinstance(pages, str) else pages
            hashes = page_hashes_of(tree, known, named) if named else page_hashes_for_answer(tree, known, text)
            hashes = list(dict.fromkeys([*hashes, *page_hashes_on_subject(tree, HandoffNote(answered, tree.layout))]))
            if hashes or known.note.values(RESTS_ON):
                answered = Note(path, with_property(answered, RESTS_ON, hashes))
        answer = HandoffNote(answered, tree.layout).answer
        is_news = answer != known.answer
        if is_news and known.answer:
            change.keep(path)
        if is_news:
            outbox.add(ANSWERED, path, answer=answer)
        change.put(path, with_property(answered, "published", pages is not None))

    def _answer_like_ones(self, change: Change, outbox: Outbox, known: HandoffNote, text: str) -> Iterator[HandoffNote]:
        """Give a published answer to the others who wait with a question in the same words."""
        for other in self._like_ones(known):
            change.read(path := other.note.path)
            outbox.add(ANSWERED, path)
            link = f"[[{stem_of(known.note.path)}]]"
            change.put(path, with_property(other.with_answer(as_text(text)), ANSWERED_BY, link))
            yield other

    def _like_ones(self, known: HandoffNote) -> Iterator[HandoffNote]:
        wordings = {wording_of(known.question), *(wording_of(ask.text) for ask in known.asks)}
        found = summaries(self._workspace, known.note.path.rpartition("/")[0])
        open_paths = sorted(path for path, summary in found.items() if summary.subject)
        for other in (each for path in open_paths for each in handoff_notes(self._workspace.tree, path)):
            is_waiting = not other.transcript and other.is_open(self._workspace.policy)
            if is_waiting and wording_of(other.question) in wordings:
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
        """Close a hand-off. If it holds a conversation, the bot answers there again."""
        with self._workspace.change(**options) as change:
            known = self._read(change, name)
            path, outbox = known.note.path, Outbox(self._workspace, known.site_folder)
            if known.is_open(self._workspace.policy):
                outbox.add(RELEASED, path)
                change.put(path, with_property(known.note, "status", "closed"))
        change.warnings += outbox.send()
        return change.receipt(path)

    def notify(self, due_only: bool = False) -> Deliveries:
        """Deliver answers that were typed into notes, and send the webhooks' events that wait here.

        With `due_only`, a typed answer must have rested, and each event keeps its pause after a failure.
        """
        workspace = self._workspace
        typed = [
            deliver_owed(workspace, folder, summaries(workspace, folder), is_whole=lambda _: not due_only)
            for folder in site_folders(workspace)
        ]
        done = [outbox.catch_up(at_once=not due_only) for outbox in outboxes(workspace)]
        warnings = dict.fromkeys(chain(*typed, *(each.warnings for each in done)))
        return Deliveries(sum(each.sent for each in done), sum(each.waiting for each in done), tuple(warnings))

    def _waits(self, known: HandoffNote) -> bool:
        return known.is_open(self._workspace.policy) or bool(outdating_pages(self._workspace.tree, known))

    def _read(self, change: Change, name: str) -> HandoffNote:
        path = path_of_handoff(self._workspace.tree, name)
        return HandoffNote(Note(path, change.read(path) or b""), self._workspace.layout)

    def _named(self, name: str) -> HandoffNote:
        tree = self._workspace.tree
        return HandoffNote(Reader(tree).load(path_of_handoff(tree, name)), tree.layout)

    def _described(self, known: HandoffNote) -> Handoff:
        path = known.note.path
        askers = (Asker(ask.field_text("person"), ask.field_text("conversation"), ask.time) for ask in known.questions)
        return Handoff(
            name=stem_of(path),
            path=path,
            site=known.site,
            question=known.question,
            askers=tuple(askers),
            answer=known.latest_answer or None,
            published=known.is_published,
            paused=known.is_paused(self._workspace.policy),
            transcript=tuple(map(said_in, known.transcript)),
            outdated=outdating_pages(self._workspace.tree, known),
            is_open=known.is_open(self._workspace.policy),
        )
