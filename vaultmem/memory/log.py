"""What each operator did, a file for each month. It only grows."""

from collections.abc import Iterable
from typing import Unpack

from vaultmem.base.layout import LOG
from vaultmem.base.limits import last_of, required
from vaultmem.entries.entry import Entry
from vaultmem.entries.store import EntryList, EntryStore
from vaultmem.writing.change import Change, Receipt, WriteOptions
from vaultmem.writing.workspace import Workspace


def write_to_log(workspace: Workspace, store: EntryStore, change: Change, entries: Iterable[Entry]) -> str:
    return store.append_in_parts(change, f"{store.owner}/{LOG}/{workspace.clock.now():%Y-%m}.md", entries)


class Log:
    """Each operator's record of what was done."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def add(self, text: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Record something that was done."""
        store = EntryStore.of_operator(self._workspace)
        with self._workspace.change("log add", **options) as change:
            entry = store.new_entry(change, required(text, "text"))
            path = store.earlier_try(change, LOG) or write_to_log(self._workspace, store, change, [entry])
        return change.receipt(path, entry.id)

    def show(self, operator: str | None = None, last: int | None = None) -> EntryList:
        """An operator's log, by default your own, oldest first."""
        store = EntryStore.of_named_operator(self._workspace, operator)
        entries = [
            entry for entry in store.in_time_order(store.paths(LOG)) if self._workspace.in_project(entry.project)
        ]
        return EntryList(tuple(last_of(entries, last)))
