"""What each operator did, a file for each month. It only grows."""

from collections.abc import Iterable
from typing import Unpack

from vaultmem.memory.desk import Desk
from vaultmem.memory.ledger import EntryList, Ledger, last_of, required
from vaultmem.notes.entries.entry import Entry
from vaultmem.notes.writing.change import Change, Receipt, WriteOptions


def write_to_log(desk: Desk, ledger: Ledger, change: Change, entries: Iterable[Entry]) -> str:
    path = f"{ledger.owner}/log/{desk.clock.now():%Y-%m}.md"
    ledger.append(change, path, entries)
    return path


class Log:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def add(self, text: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Record something that was done."""
        ledger = Ledger.of_operator(self._desk)
        with self._desk.writer.change("log add", **options) as change:
            entry = ledger.entry(ledger.id_for(change), change.mask(required(text, "text")))
            path = ledger.stored_before(change, "log") or write_to_log(self._desk, ledger, change, [entry])
        return change.receipt(path, entry.id)

    def show(self, operator: str | None = None, last: int | None = None) -> EntryList:
        """An operator's log, by default your own, oldest first."""
        ledger = Ledger.existing(self._desk, operator)
        entries = [entry for entry in ledger.in_time_order(ledger.paths("log")) if self._desk.serves(entry.project)]
        return EntryList(tuple(last_of(entries, last)))
