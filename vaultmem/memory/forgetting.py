"""Removing entries for good. A tombstone keeps them from coming back from another clone."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Unpack

from vaultmem.base import kinds
from vaultmem.base.clock import stamp
from vaultmem.base.errors import NotFound
from vaultmem.base.files import UNSETTLED, change_stamp
from vaultmem.base.layout import FACTS, MESSAGES, TOMBSTONES, below, original_of
from vaultmem.base.limits import required
from vaultmem.entries.entry import TYPED_PREFIX, Entry, new_id
from vaultmem.entries.file import EntryFile
from vaultmem.entries.handoff import ANSWERS, HandoffNote, handoff_notes, quoted_messages
from vaultmem.entries.store import EntryStore
from vaultmem.entries.tombstones import ERASES, Tombstones, tombstones_path
from vaultmem.memory.handoff_summaries import save_summaries, site_folders, summaries
from vaultmem.memory.trash import purge_trash
from vaultmem.notes.note import Note
from vaultmem.notes.reader import Reader
from vaultmem.notes.similarity import distinctive_prefixes, gist_of, prefixes_in, share_in
from vaultmem.notes.tree import Tree
from vaultmem.writing.change import Change, Receipt, WriteOptions
from vaultmem.writing.frontmatter import with_property
from vaultmem.writing.workspace import Workspace

HISTORY_WARNING = (
    "git history still holds the text if it was ever committed. docs/forgetting.md says how to purge that."
)
_LIKELY_SOURCE = 0.6
"""A message with this share of a fact's words may be where it came from."""
_RARE_WORD_MESSAGES = 3
"""So may one with a single distinctive word, if no more than this many of the person's messages have it."""


def forget(
    workspace: Workspace, id: str, locate: Callable[[str], list[str]], **options: Unpack[WriteOptions]
) -> Receipt:
    """Remove the entry with this id, wherever it is. `locate` gives the files to look in first. Raises NotFound."""
    id = required(id, "id").strip().removeprefix("^")
    likely, of_caller, workspace = locate(id), workspace, workspace.with_all_handoffs()
    with workspace.change("forget", **options) as change:
        buried_in = None
        for store in _stores(workspace, likely):
            if path := _forget_in(workspace, store, change, id):
                break
            if id in store.tombstones.ids:  # A merge leaves a tombstone too, so the search goes on.
                buried_in = tombstones_path(store.owner)
        else:
            path = _forgotten_before(change, buried_in, id) if buried_in else _forget_ask(of_caller, change, id)
    return change.receipt(path, id)


def _forgotten_before(change: Change, tombstones: str, id: str) -> str:
    change.read(tombstones)
    change.warnings.append(f"{id} was forgotten before.")
    return tombstones


def _forget_in(workspace: Workspace, store: EntryStore, change: Change, id: str) -> str | None:
    """The file that held the entry, or None if it is not this owner's."""
    paths = store.paths() if id.startswith(TYPED_PREFIX) else store.holding(id)
    files = [EntryFile(path, change.read(path) or b"", workspace.layout) for path in sorted(paths, key=len)]
    holders = [file for file in files if any(entry.id == id for entry in file.entries)]
    if not holders:
        return None
    if holders[0].kind == kinds.SESSION and change.guard.is_foreign(holders[0].path):
        return _erase_colleagues_turn(workspace, change, store.owner, id)
    if holders[0].kind == kinds.FACT:
        forget_facts(workspace, store, change, holders[0], [id])
    else:
        write_tombstone(workspace, store, change, {id}, [file.path for file in holders])
    if holders[0].kind == kinds.MESSAGE:
        change.warnings += _facts_from(store, id)
        remove_asks(workspace, change, lambda ask: id in quoted_messages(ask), mentioning=id)
        _remove_answer(workspace, change, next(entry for entry in holders[0].entries if entry.id == id))
    return holders[0].path


def _remove_answer(workspace: Workspace, change: Change, message: Entry) -> None:
    """Staff's answer also stands in the hand-off that it came from. A published one stays there."""
    asked = message.field_text(ANSWERS)
    for known in handoff_notes(workspace.tree, mentioning=asked) if asked else ():
        if known.answer == message.text and not known.is_published:
            change.read(known.note.path)
            change.put(known.note.path, with_property(known.with_answer(""), "status", "closed"))


def _erase_colleagues_turn(workspace: Workspace, change: Change, owner: str, id: str) -> str:
    """The tombstone goes into our own folder. Readers obey it at once, and each clone's sync removes the text."""
    own = EntryStore.of_operator(workspace)
    if id not in Tombstones.read(workspace.tree, owner).ids:
        tombstone = Entry(new_id(), "", stamp(workspace.clock.now()), fields={"of": owner, ERASES: [id]})
        own.append(change, tombstones_path(own.owner), [tombstone])
    purge_trash(workspace.tree)
    change.warnings += ["it is hidden now, and the next sync removes its text from the files.", HISTORY_WARNING]
    return tombstones_path(own.owner)


def _forget_ask(workspace: Workspace, change: Change, id: str) -> str:
    handoffs = remove_asks(workspace, change, lambda entry: entry.id == id, mentioning=id)
    if not handoffs:
        raise NotFound(f"no entry has the id {id!r}.", "Searches and lists show each entry's id with --json.")
    change.warnings += _history_warnings(workspace, handoffs[0])
    return handoffs[0]


def is_only_here(workspace: Workspace, path: str) -> bool:
    """Whether a path lies in a folder that has always been kept out of git, so that no other clone has it."""
    from vaultmem.base.git import was_committed

    folder = workspace.tree.folder_out_of_git(path)
    return bool(folder and not was_committed(workspace.tree.root, folder))


def _history_warnings(workspace: Workspace, path: str) -> list[str]:
    return [] if is_only_here(workspace, path) else [HISTORY_WARNING]


def _facts_from(store: EntryStore, message: str) -> list[str]:
    facts = store.read(f"{store.owner}/{FACTS}").entries
    derived = [fact.id for fact in facts if message in (fact.field_text("source") or "")]
    warning = f"facts that came from it remain: {', '.join(derived)}. `vaultmem fact forget` removes one."
    return [warning] if derived else []


def _stores(workspace: Workspace, likely: list[str]) -> Iterator[EntryStore]:
    """Your own first. Of another operator's entries only a turn can be forgotten, and the refusal says whose it is."""
    people = (path for path in likely if below(path, workspace.layout.folders.people))
    yield EntryStore(workspace, workspace.own_folder)
    yield from (EntryStore(workspace, owner) for owner in map(workspace.layout.owner_of, people) if owner)
    yield from EntryStore.all_in(workspace, workspace.layout.folders.people)
    yield from EntryStore.of_all_operators(workspace)


def derived_fact_id(owner: str, text: str) -> str:
    """The id that `distill` gives a fact. Two clones that derive it agree, and a forgotten one is known again."""
    return new_id(owner, *gist_of(text))


def forget_facts(workspace: Workspace, store: EntryStore, change: Change, file: EntryFile, ids: list[str]) -> None:
    """Forget facts with their history, which would otherwise be current again. No `distill` derives them anew."""
    gone = {*ids, *file.history_of(ids)}
    facts = [entry for entry in file.entries if entry.id in gone]
    sources = _likely_sources(facts, store.in_time_order(store.paths(MESSAGES)))
    evidence = {m.id for m in sources}.union(*(fact.field_list("evidence") for fact in facts))
    keeps = [
        entry.id
        for entry in file.entries
        if entry.id not in gone and evidence.intersection(entry.field_list("evidence"))
    ]
    derived = {derived_fact_id(store.owner, fact.text) for fact in facts}
    gone |= derived.difference(entry.id for entry in file.entries)
    write_tombstone(workspace, store, change, gone, [file.path], derived, evidence=sorted(evidence), keeps=keeps)
    if sources:
        named = ", ".join(f"{message.id} in {message.path}" for message in sources)
        change.warnings.append(
            f"messages that may say it are in no prompt now, but remain: {named}. `vaultmem forget ID` removes one."
        )


def _likely_sources(facts: list[Entry], messages: list[Entry]) -> list[Entry]:
    """Those that the facts cite or resemble, each with the reply to it. A fact need not name its source."""
    cited = " ".join(fact.field_text("source") or "" for fact in facts)
    sources = {message.id for message in messages if message.id in cited}
    words = {message.id: prefixes_in(message.text) for message in messages}
    for fact in facts:
        sources |= {message.id for message in messages if share_in(fact.text, message.text) >= _LIKELY_SOURCE}
        for word in distinctive_prefixes(fact.text):
            holders = {id for id, held in words.items() if word in held}
            sources |= holders if len(holders) <= _RARE_WORD_MESSAGES else set()
    last: dict[str | None, Entry] = {}
    for message in messages:
        conversation = message.field_text("conversation")
        before = last.get(conversation)
        follows_one = before and before.id in sources and before.field_text("role") == "user"
        if follows_one and message.field_text("role") != "user":
            sources.add(message.id)
        last[conversation] = message
    return [message for message in messages if message.id in sources]


def write_tombstone(
    workspace: Workspace,
    store: EntryStore,
    change: Change,
    ids: set[str],
    paths: Iterable[str],
    of_words: Collection[str] = (),
    **more: object,
) -> None:
    """Forget entries, and remove them from these files and their conflict copies.

    The tombstone is written first. From then on no reader shows the entries, even if we are killed.
    Some ids are hashes of their words: a typed line's, and those in `of_words`. They would confirm a guess, so a
    tombstone names them only if another clone could bring the entry back.
    """
    paths = [change.guard.check(path) for path in paths]
    paths += [path for path in store.paths() if path not in paths and original_of(path) in paths]
    is_private = is_only_here(workspace, store.owner)
    named = {id for id in ids if not (is_private and (id in of_words or id.startswith(TYPED_PREFIX)))}
    fields = {"forgets": sorted(named)} | {name: value for name, value in more.items() if value}
    tombstone = Entry(store.id_for(change), "", stamp(workspace.clock.now()), fields=fields)
    store.append(change, tombstones_path(store.owner), [tombstone])
    with_tombstone = EntryStore(workspace, store.owner)
    for path in paths:
        file = with_tombstone.edit(change, path)
        file.remove(ids)
        with_tombstone.save(change, file)
    purge_trash(workspace.tree, ids)
    change.warnings += [] if is_private else [HISTORY_WARNING]


def remove_asks(
    workspace: Workspace, change: Change, is_gone: Callable[[Entry], bool], mentioning: str = ""
) -> list[str]:
    """Remove questions from hand-offs, and give their paths. One with none left goes too, unless it is published."""
    touched = []
    for known in list(handoff_notes(workspace.tree, mentioning=mentioning)):
        if gone := [entry.id for entry in known.asks if is_gone(entry)]:
            _remove_from_handoff(workspace, change, known, gone)
            touched.append(known.note.path)
    if touched:
        purge_trash(workspace.tree)
    return touched


def _remove_from_handoff(workspace: Workspace, change: Change, known: HandoffNote, ids: list[str]) -> None:
    path, none_is_left = known.note.path, len(ids) == len(known.asks)
    change.read(path)
    known.file.remove(ids)
    if none_is_left and not known.is_published:
        change.delete(path)
    elif known.answer and not known.is_for_all_askers:  # It may have been written for the one who is forgotten.
        rest = HandoffNote(Note(path, known.file.encode()), workspace.layout)
        change.put(path, with_property(rest.with_answer(""), "status", "closed"))
    else:
        change.put(path, known.file.encode())
        if none_is_left and not known.note.value("question"):
            cure = "Give it a `question` property, so that it is found."
            change.warnings.append(f"the published answer in {path} stays. {cure}")
    # This tombstone is what makes every clone erase the text from its index and vectors.
    handoffs = workspace.layout.folders.handoffs
    site = f"{handoffs}/{below(path, handoffs)[0]}"
    tombstone = Entry(new_id(), "", stamp(workspace.clock.now()), fields={"forgets": ids})
    EntryStore(workspace, site).append(change, tombstones_path(site), [tombstone])


def remove_forgotten_asks(workspace: Workspace) -> bool:
    """Remove the questions that tombstones cover from the hand-offs, and say whether there were any.

    Other clones write to hand-offs too, so every sync does this twice.
    A hand-off is read only if it, or a tombstone, has changed since it was last checked.
    """
    tree, layout = workspace.tree, workspace.layout
    is_forgotten = forgotten_ask_test(tree)
    of_people = _peoples_tombstones(workspace)
    for folder in site_folders(workspace):
        known = summaries(workspace, folder)
        stamps = of_people | {path: each.stamp for path, each in known.items() if path.endswith(f"/{TOMBSTONES}")}
        state = "" if UNSETTLED in stamps.values() else new_id(repr(sorted(stamps.items())))
        unchecked = [path for path, each in known.items() if not state or each.checked_against != state]
        notes = Reader(tree).each(path for path in unchecked if layout.kind_of(path) == kinds.HANDOFF)
        if any(is_forgotten(ask) for note in notes for ask in HandoffNote(note, layout).asks):
            with workspace.change() as change:
                return bool(remove_asks(workspace, change, is_forgotten))
        if unchecked and state:
            save_summaries(workspace, folder, {path: known[path]._replace(checked_against=state) for path in known})
    return False


def forgotten_ask_test(tree: Tree) -> Callable[[Entry], bool]:
    """Tells whether the tombstones of its site or of its asker cover a question."""
    tombstones_in = cache(partial(Tombstones.read, tree))

    def is_forgotten(ask: Entry) -> bool:
        if ask.id in tombstones_in(ask.path.rpartition("/")[0]).ids:
            return True
        if not (person := ask.field_text("person")):
            return False
        of_person = tombstones_in(tree.person_folder(person))
        return of_person.covers(ask) or not of_person.ids.isdisjoint(quoted_messages(ask))

    return is_forgotten


def _peoples_tombstones(workspace: Workspace) -> dict[str, str]:
    """The stamp of each, found without a walk through everyone's messages."""
    root, people, now = workspace.tree.root, workspace.layout.folders.people, time.time_ns()
    stamps = {}
    for person in os.listdir(root / people) if (root / people).is_dir() else ():
        path = f"{people}/{person}/{TOMBSTONES}"
        with suppress(OSError):
            stamps[path] = change_stamp(os.lstat(f"{root}/{path}"), now)
    return stamps
