"""What is known of a person. A fact that is replaced stays as history, until it is forgotten."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Unpack

from vaultmem.base.errors import NotFound
from vaultmem.base.layout import FACTS
from vaultmem.base.operators import checked_name
from vaultmem.memory.budget import one_line, shortened
from vaultmem.memory.desk import Desk
from vaultmem.memory.forgetting import bury_facts
from vaultmem.memory.hot import clashes, subject_of
from vaultmem.memory.ledger import Ledger, required
from vaultmem.memory.likeness import closeness
from vaultmem.notes.entries.entry import Entry
from vaultmem.notes.entries.file import EntryFile
from vaultmem.notes.entries.tombstones import tombstones_path
from vaultmem.notes.writing.change import Receipt, WriteOptions

_CLOSE, _NAMED = 0.5, 3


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


@dataclass(frozen=True)
class FactList:
    facts: tuple[Fact, ...]
    warnings: tuple[str, ...]


def current_facts(file: EntryFile) -> list[Entry]:
    replaced = file.replaced_ids()
    return [entry for entry in file.entries if entry.id not in replaced]


def with_key(entries: list[Entry], key: str | None) -> list[Entry]:
    subject = subject_of(key, None)
    return [entry for entry in entries if key and entry.key and subject_of(entry.key, None) == subject]


class Facts:
    def __init__(self, desk: Desk, person: str) -> None:
        self._desk = desk
        self._person = person

    def set(
        self,
        text: str,
        key: str | None = None,
        kind: str = "fact",
        source: str | None = None,
        since: str | datetime | None = None,
        replaces: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> Receipt:
        """Keep a fact about a person. It replaces the one with the same `key`, or with the id `replaces`.

        Explicit feedback has the kind `preference`. The receipt names close facts, which it may contradict.
        """
        desk, ledger = self._desk, Ledger.of_person(self._desk, self._person)
        with desk.writer.change("fact set", **options) as change:
            id, key = ledger.id_for(change), change.mask(key.strip()) if key and key.strip() else None
            text = change.mask(required(text, "fact"), f"{key} is " if key else "")
            file = ledger.edit(change, f"{ledger.owner}/{FACTS}")
            current, is_retry = current_facts(file), ledger.stored_before(change, FACTS)
            named = [entry for entry in current if entry.id == replaces]
            if replaces and not named and not is_retry:
                raise NotFound(f"no current fact has the id {replaces!r}. `vaultmem fact list` gives the ids.")
            key = key or next((entry.key for entry in named), None)
            old = {entry.id: entry for entry in named + with_key(current, key)}
            kind = checked_name(kind, "kind")
            is_known = [(e.text, e.key, e.fields.get("kind", "fact")) for e in old.values()] == [(text, key, kind)]
            # A request must leave its trace, or a late retry would undo what was set since.
            if is_known and not since and not change.request_id:
                id = next(iter(old))
            elif not is_retry:
                about = {"kind": None if kind == "fact" else kind, "source": change.mask(source) if source else None}
                file.add(
                    ledger.entry(
                        id, text, key=key, replaces=old, time=desk.clock.parse(since) if since else None, **about
                    )
                )
                ledger.save(change, file)
                change.warnings += _close_facts(text, [entry for entry in current if entry.id not in old])
        return change.receipt(file.path, id)

    def forget(self, key_or_id: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Remove a fact and its history for good. The receipt names messages that may still say it."""
        ledger = Ledger.of_person(self._desk, self._person)
        with self._desk.writer.change("fact forget", **options) as change:
            file = ledger.edit(change, f"{ledger.owner}/{FACTS}")
            chosen = [entry for entry in file.entries if entry.id == key_or_id] or with_key(file.entries, key_or_id)
            if ledger.stored_before(change) or (not chosen and key_or_id in ledger.forgotten.ids):
                change.read(path := tombstones_path(ledger.owner))
            elif chosen:
                bury_facts(self._desk, ledger, change, file, [entry.id for entry in chosen])
                path = file.path
            else:
                raise NotFound(f"this person has no fact with the key or id {key_or_id!r}. See `vaultmem fact list`.")
        return change.receipt(path, chosen[-1].id if chosen else None)

    def list(self, history: bool = False, as_of: str | date | None = None) -> FactList:
        """A person's current facts. `history` adds the replaced ones; `as_of` gives those that held on a date."""
        ledger = Ledger.of_person(self._desk, self._person)
        file = ledger.read(f"{ledger.owner}/{FACTS}")
        ended = {id: entry.time for entry in file.entries for id in entry.replaces}
        facts = [
            _fact(entry, ended.get(entry.id)) for entry in file.entries if history or as_of or entry.id not in ended
        ]
        if as_of:
            clock = self._desk.clock
            moment = clock.parse_end(as_of)
            begun = [entry.id for entry in file.entries if (clock.read(entry.time) or moment) <= moment]
            holding = set(begun) - file.history_of(begun)
            facts = [fact for fact in facts if fact.id in holding]
        warnings = (
            f"{key!r} has more than one value. `fact set` with that key settles it."
            for key in clashes(current_facts(file))
        )
        return FactList(tuple(facts), tuple(warnings))


def _fact(entry: Entry, until: str | None) -> Fact:
    source = entry.field_text("source") or (f"operator:{entry.operator}" if entry.time else "typed by hand")
    kind = entry.field_text("kind") or "fact"
    return Fact(entry.id, entry.key, entry.text, entry.time, until, source, kind, bool(entry.fields.get("derived")))


def _close_facts(text: str, others: list[Entry]) -> list[str]:
    close = sorted(((closeness(text, entry.text), at) for at, entry in enumerate(others)), reverse=True)[:_NAMED]
    return [
        f'it is close to the fact {others[at].id}: "{shortened(one_line(others[at].text), 200)}". '
        "If they contradict each other, forget or replace that one."
        for score, at in close
        if score >= _CLOSE
    ]
