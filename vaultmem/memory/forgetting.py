"""Removing entries for good. A tombstone keeps them from coming back from another clone."""

from collections.abc import Iterable, Iterator
from typing import Unpack

from vaultmem.base.clock import stamp
from vaultmem.base.errors import NotFound
from vaultmem.base.layout import FACTS, MESSAGES
from vaultmem.memory.desk import Desk
from vaultmem.memory.ledger import Ledger, ledgers_in, operator_ledgers, required
from vaultmem.memory.likeness import share_in, wording_id
from vaultmem.memory.sites.handoffs import scrub
from vaultmem.notes.entries.entry import TYPED_PREFIX, Entry
from vaultmem.notes.entries.file import EntryFile
from vaultmem.notes.entries.tombstones import tombstones_path
from vaultmem.notes.writing.change import Change, Receipt, WriteOptions

HISTORY_WARNING = (
    "git history still holds the text if it was ever committed. docs/forgetting.md says how to purge that."
)
_TELLS = 0.6
"""A message with this share of a fact's words may be where it came from."""


def forget(desk: Desk, id: str, **options: Unpack[WriteOptions]) -> Receipt:
    id = required(id, "id").strip().removeprefix("^")
    with desk.writer.change("forget", **options) as change:
        for ledger in _ledgers(desk):
            paths = ledger.paths() if id.startswith(TYPED_PREFIX) else ledger.holding(id)
            files = [EntryFile(path, change.read(path) or b"", desk.layout) for path in paths]
            if holders := [file for file in files if any(entry.id == id for entry in file.entries)]:
                if holders[0].kind == "fact":
                    bury_facts(desk, ledger, change, holders[0], [id])
                else:
                    bury(desk, ledger, change, {id}, [file.path for file in holders])
                    change.warnings += _facts_from(ledger, id) if holders[0].kind == "message" else []
                path = holders[0].path
                break
            if id in ledger.forgotten.ids:
                change.read(path := tombstones_path(ledger.owner))
                change.warnings.append(f"{id} was forgotten before.")
                break
        else:
            if not (asked_in := scrub(desk, change, lambda entry: entry.id == id, mentioning=id)):
                raise NotFound(f"no entry has the id {id!r}. Searches and lists show each entry's id with --json.")
            path = asked_in[0]
            change.warnings.append(HISTORY_WARNING)
    return change.receipt(path, id)


def _facts_from(ledger: Ledger, message: str) -> list[str]:
    facts = ledger.read(f"{ledger.owner}/{FACTS}").entries
    derived = [fact.id for fact in facts if message in (fact.field_text("source") or "")]
    return (
        [f"facts that came from it remain: {', '.join(derived)}. `vaultmem fact forget` removes one."]
        if derived
        else []
    )


def _ledgers(desk: Desk) -> Iterator[Ledger]:
    """Your own first. Another operator's is searched too, so that the refusal can say whose the entry is."""
    yield Ledger(desk, desk.own_folder)
    yield from ledgers_in(desk, desk.layout.folders.people)
    yield from operator_ledgers(desk)


def bury_facts(desk: Desk, ledger: Ledger, change: Change, file: EntryFile, ids: list[str]) -> None:
    """With their history, which would otherwise be current again, and so that no `distill` derives them anew."""
    gone = {*ids, *file.history_of(ids)}
    facts = [entry for entry in file.entries if entry.id in gone]
    cited = " ".join(fact.field_text("source") or "" for fact in facts)
    messages = ledger.in_time_order(ledger.paths(MESSAGES))
    sources = [m for m in messages if m.id in cited or any(share_in(fact.text, m.text) >= _TELLS for fact in facts)]
    evidence = {m.id for m in sources}.union(*(fact.field_list("evidence") for fact in facts))
    keeps = [
        entry.id
        for entry in file.entries
        if entry.id not in gone and evidence.intersection(entry.field_list("evidence"))
    ]
    gone |= {wording_id(ledger.owner, fact.text) for fact in facts}.difference(entry.id for entry in file.entries)
    bury(desk, ledger, change, gone, [file.path], evidence=sorted(evidence), keeps=keeps)
    if sources:
        named = ", ".join(f"{message.id} in {message.path}" for message in sources)
        change.warnings.append(f"messages that may say it remain: {named}. `vaultmem forget ID` removes one.")


def bury(desk: Desk, ledger: Ledger, change: Change, ids: set[str], paths: Iterable[str], **more: object) -> None:
    """The tombstone is written first. From then on no reader shows the entries, even if we are killed."""
    paths = [change.guard.check(path) for path in paths]
    fields = {"forgets": sorted(ids)} | {name: value for name, value in more.items() if value}
    tombstone = Entry(ledger.id_for(change), "", stamp(desk.clock.now()), fields=fields)
    ledger.append(change, tombstones_path(ledger.owner), [tombstone])
    knowing = Ledger(desk, ledger.owner)
    for path in paths:
        knowing.save(change, knowing.edit(change, path))
    change.warnings.append(HISTORY_WARNING)
