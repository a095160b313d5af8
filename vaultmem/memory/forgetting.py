"""Removing entries for good. A tombstone keeps them from coming back from another clone."""

from collections.abc import Iterable, Iterator
from typing import Unpack

from vaultmem.base.clock import stamp
from vaultmem.base.errors import NotFound
from vaultmem.memory.desk import Desk
from vaultmem.memory.ledger import Ledger, ledgers_in, operator_ledgers, required
from vaultmem.notes.entries.entry import TYPED_PREFIX, Entry, new_id
from vaultmem.notes.entries.file import EntryFile
from vaultmem.notes.entries.tombstones import tombstones_path
from vaultmem.notes.writing.change import Change, Receipt, WriteOptions

HISTORY_WARNING = (
    "git history still holds the text if it was ever committed. docs/forgetting.md says how to purge that."
)


def forget(desk: Desk, id: str, **options: Unpack[WriteOptions]) -> Receipt:
    id = required(id, "id").strip().removeprefix("^")
    with desk.writer.change(**options) as change:
        for ledger in _ledgers(desk):
            paths = ledger.paths() if id.startswith(TYPED_PREFIX) else ledger.holding(id)
            files = [EntryFile(path, change.read(path) or b"", desk.layout) for path in paths]
            if holders := [file for file in files if any(entry.id == id for entry in file.entries)]:
                bury(desk, ledger, change, with_history(holders[0], [id]), [file.path for file in holders])
                path = holders[0].path
                break
            if id in ledger.forgotten.ids:
                change.read(path := tombstones_path(ledger.owner))
                change.warnings.append(f"{id} was forgotten before.")
                break
        else:
            raise NotFound(f"no entry has the id {id!r}. Searches and lists show each entry's id with --json.")
    return change.receipt(path, id)


def _ledgers(desk: Desk) -> Iterator[Ledger]:
    """Your own first. Another operator's is searched too, so that the refusal can say whose the entry is."""
    yield Ledger(desk, desk.own_folder)
    yield from ledgers_in(desk, desk.layout.folders.people)
    yield from operator_ledgers(desk)


def with_history(file: EntryFile, ids: Iterable[str]) -> set[str]:
    """With the facts that these replaced, which would otherwise be current again."""
    earlier = {entry.id: entry.replaces for entry in file.entries if file.kind == "fact"}
    found, waiting = set(), list(ids)
    while waiting:
        if (id := waiting.pop()) not in found:
            found.add(id)
            waiting += earlier.get(id, ())
    return found


def bury(
    desk: Desk, ledger: Ledger, change: Change, ids: set[str], paths: Iterable[str], *, everything: bool = False
) -> None:
    """The tombstone is written first. From then on no reader shows the entries, even if we are killed."""
    paths = [change.guard.check(path) for path in paths]
    fields = {"forgets": sorted(ids)} | ({"everything": True} if everything else {})
    ledger.append(change, tombstones_path(ledger.owner), [Entry(new_id(), "", stamp(desk.clock.now()), fields=fields)])
    knowing = Ledger(desk, ledger.owner)
    for path in paths:
        knowing.save(change, knowing.edit(change, path))
    change.warnings.append(HISTORY_WARNING)
