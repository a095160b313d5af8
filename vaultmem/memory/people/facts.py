"""What is known of a person. A fact that is replaced stays as history, until it is forgotten."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import count
from typing import Unpack

from vaultmem.base.errors import InvalidInput, NotFound
from vaultmem.base.layout import FACTS, MESSAGES
from vaultmem.base.limits import required
from vaultmem.base.names import checked_name
from vaultmem.base.wording import one_line, shortened
from vaultmem.entries.entry import Entry, clashes, subject_of
from vaultmem.entries.file import EntryFile, typed_key
from vaultmem.entries.store import EntryStore
from vaultmem.entries.tombstones import tombstones_path
from vaultmem.memory.forgetting import forget_facts
from vaultmem.notes.similarity import closest
from vaultmem.notes.tree import Tree
from vaultmem.writing.change import Change, Receipt, WriteOptions
from vaultmem.writing.workspace import Workspace

PREFERENCE = "preference"
WITHDRAWN = "withdrawn"
"""The kind of an entry that only ends a fact. It is history from the start."""
FROM_MESSAGES = "message:"
"""How the source of a fact starts that a model found in messages. Its key alone replaces nothing."""
NO_CHAT_MODEL = (
    "no chat model is set, so messages do not become facts by themselves. "
    "Facts come only from `fact set`, or from the calling agent when it answers the prompt of `distill --person`."
)
_PLAIN = "fact"


@dataclass(frozen=True)
class Fact:
    id: str
    key: str | None
    text: str
    since: str | None
    """None for one that was typed by hand."""
    until: str | None
    source: str
    kind: str
    derived: bool
    pinned: bool = False
    replaced: bool = False
    """`until` is None for one that was replaced by hand."""


@dataclass(frozen=True)
class FactList:
    facts: tuple[Fact, ...]
    warnings: tuple[str, ...]


def current_facts(file: EntryFile) -> list[Entry]:
    replaced = file.replaced_ids()
    return [entry for entry in file.entries if entry.id not in replaced]


def with_key(entries: list[Entry], key: str | None) -> list[Entry]:
    """The facts that have a key, or were typed as `key: value`."""
    subject = subject_of(key, None)
    return [entry for entry in entries if key and subject_of(entry.key or typed_key(entry), None) == subject]


def is_pinned(fact: Entry) -> bool:
    return fact.fields.get("pinned") is True


def pinned_like(new: Entry, old: list[Entry]) -> Entry:
    """A fact that is pinned if one that it replaces was."""
    return replace(new, fields=new.fields | {"pinned": True}) if any(map(is_pinned, old)) else new


def with_free_key(change: Change, file: EntryFile, new: Entry) -> Entry:
    """A fact whose key is numbered if a fact that it does not replace has that key, so that both hold."""
    others = [entry for entry in current_facts(file) if entry.id not in new.replaces]
    if not (holders := with_key(others, new.key)):
        return new
    key = next(key for number in count(2) if not with_key(others, key := f"{new.key}-{number}"))
    change.warnings.append(
        f"the fact {holders[0].id} has the key {new.key!r}, so this one has {key!r}. "
        "Both stay: if that one no longer holds, replace it by its id."
    )
    return replace(new, key=key)


def add_fact(change: Change, file: EntryFile, new: Entry) -> Entry:
    """Add a fact to a file, and warn of the close ones that stay."""
    file.add(new)
    if new.field_text("kind") == WITHDRAWN:
        file.retired.add(new.id)
    change.warnings += _close_facts(new.text, [entry for entry in current_facts(file) if entry.id != new.id])
    return new


class Facts:
    """One person's facts."""

    def __init__(self, workspace: Workspace, person: str) -> None:
        self._workspace = workspace
        self._person = person

    def set(
        self,
        text: str,
        key: str | None = None,
        kind: str = "fact",
        source: str | None = None,
        since: str | datetime | None = None,
        replaces: str | None = None,
        pin: bool | None = None,
        **options: Unpack[WriteOptions],
    ) -> Receipt:
        """Keep a fact about a person. It replaces the one with the same `key`, or with the id `replaces`.

        `pin` what must be in every block, such as an allergy, and give each allergy its own key.
        The receipt names close facts, which it may contradict.
        """
        workspace, store = self._workspace, EntryStore.of_person(self._workspace, self._person)
        with workspace.change("fact set", **options) as change:
            new = store.new_entry(
                change,
                required(text, "fact"),
                key=(key or "").strip(),
                time=workspace.clock.parse(since) if since else None,
                kind=None if kind == _PLAIN else checked_name(kind, "kind"),
                source=source or None,
                pinned=pin or None,
            )
            file = store.edit(change, f"{store.owner}/{FACTS}")
            if not store.earlier_try(change, FACTS):
                new = _add(change, store, file, new, replaces, pin=pin, may_skip=not since)
        return change.receipt(file.path, new.id)

    def forget(self, key_or_id: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Remove a fact and its history for good. Messages that say it leave all prompts. The receipt names them."""
        store = EntryStore.of_person(self._workspace, self._person)
        with self._workspace.change("fact forget", **options) as change:
            file = store.edit(change, f"{store.owner}/{FACTS}")
            chosen = [entry for entry in file.entries if entry.id == key_or_id] or with_key(file.entries, key_or_id)
            if store.earlier_try(change) or (not chosen and key_or_id in store.tombstones.ids):
                change.read(path := tombstones_path(store.owner))
            elif chosen:
                forget_facts(self._workspace, store, change, file, [entry.id for entry in chosen])
                path = file.path
            else:
                raise NotFound(
                    f"this person has no fact with the key or id {key_or_id!r}.", "See `vaultmem fact list`."
                )
        return change.receipt(path, chosen[-1].id if chosen else None)

    def list(self, history: bool = False, as_of: str | date | None = None) -> FactList:
        """A person's current facts. `history` adds the replaced ones; `as_of` gives those that held on a date."""
        store = EntryStore.of_person(self._workspace, self._person)
        file = store.read(f"{store.owner}/{FACTS}")
        ended = {id: entry.time for entry in file.entries for id in entry.replaces}
        replaced = file.replaced_ids()
        facts = [_fact(entry, ended.get(entry.id), entry.id in replaced) for entry in file.entries]
        if as_of:
            clock = self._workspace.clock
            moment = clock.parse_end(as_of)
            begun = [entry.id for entry in file.entries if (clock.read(entry.time) or moment) <= moment]
            holding = set(begun) - file.history_of(begun)
            facts = [fact for fact in facts if fact.id in holding and (fact.until or not fact.replaced)]
        elif not history:
            facts = [fact for fact in facts if not fact.replaced]
        warnings = clash_warnings(file) + stray_warnings(self._workspace.tree, self._person)
        if not file.entries and not self._workspace.machine.chat.is_set and store.paths(MESSAGES):
            warnings.append(NO_CHAT_MODEL)
        return FactList(tuple(facts), tuple(warnings))


def stray_folder(tree: Tree, person: str) -> str | None:
    """A folder that was named after an id which already has an opaque one."""
    opaque, named = tree.possible_folders_of(person)
    return named if (tree.root / opaque).is_dir() and (tree.root / named).is_dir() and named != opaque else None


def stray_warnings(tree: Tree, person: str) -> list[str]:
    stray = stray_folder(tree, person)
    if not stray or set(tree.files([stray])) <= {tombstones_path(stray)}:
        return []
    return [f"{stray}/ is not read, as this person has another folder. Merge their id into itself to bring it in."]


def clash_warnings(file: EntryFile) -> list[str]:
    keys = clashes(current_facts(file))
    return [f"{key!r} has more than one value. `fact set` with that key settles it." for key in keys]


def _add(
    change: Change,
    store: EntryStore,
    file: EntryFile,
    new: Entry,
    replaces: str | None,
    *,
    pin: bool | None,
    may_skip: bool,
) -> Entry:
    """Store a fact in place of those that it replaces. Gives the entry that now says it."""
    current = current_facts(file)
    named = [entry for entry in current if entry.id == replaces]
    if replaces and not named:
        raise NotFound(f"no current fact has the id {replaces!r}.", "`vaultmem fact list` gives the ids.")
    is_derived = (new.field_text("source") or "").startswith(FROM_MESSAGES)
    if not named and (is_derived or (pin is not None and not new.key)):  # To pin a fact, one says it again.
        named = [entry for entry in current if entry.text == new.text]
    keys = [entry.key for entry in named if entry.key]
    key = new.key or next(iter(keys), None)
    old = {entry.id: entry for entry in named + ([] if is_derived else with_key(current, key))}
    if new.field_text("kind") == WITHDRAWN and not old:
        raise InvalidInput("no current fact is named to withdraw.", "Give its id, from `fact list`, as `replaces`.")
    new = replace(new, key=key, replaces=tuple(old))
    if is_derived:
        new = replace(new, key=keys[0]) if keys else with_free_key(change, file, new)
    if pin is None:
        new = pinned_like(new, list(old.values()))
    is_known = [_statement(entry) for entry in old.values()] == [_statement(new)]
    # A request must leave its trace, or a late retry would undo what was set since.
    if is_known and may_skip and not change.request.id:
        return next(iter(old.values()))
    add_fact(change, file, new)
    store.save(change, file)
    return new


def _statement(entry: Entry) -> tuple[str, str | None, str, bool]:
    return entry.text, entry.key, entry.field_text("kind") or _PLAIN, is_pinned(entry)


def _fact(entry: Entry, until: str | None, is_replaced: bool) -> Fact:
    source = entry.field_text("source") or (f"operator:{entry.operator}" if entry.time else "typed by hand")
    kind = entry.field_text("kind") or "fact"
    is_derived = bool(entry.fields.get("derived"))
    return Fact(
        entry.id, entry.key, entry.text, entry.time, until, source, kind, is_derived, is_pinned(entry), is_replaced
    )


def _close_facts(text: str, others: list[Entry]) -> list[str]:
    """A warning for each fact that a new one may repeat or contradict."""
    texts = {entry.id: entry.text for entry in others}
    return [
        f'it is close to the fact {id}: "{shortened(one_line(texts[id]), 200)}". '
        "If they contradict each other, forget or replace that one."
        for id in closest(text, texts)
    ]
