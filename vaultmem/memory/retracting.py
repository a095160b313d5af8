"""Finding a turn, a thread or a hot topic of any operator by its id, and taking it out of every prompt."""

from typing import Any, Unpack

from vaultmem.base import kinds
from vaultmem.base.errors import InvalidInput, NotFound
from vaultmem.base.layout import HOT, RETRACTIONS, SESSIONS
from vaultmem.base.limits import required
from vaultmem.base.wording import counted, listed
from vaultmem.entries.entry import Entry
from vaultmem.entries.retractions import RETRACTS, retractions
from vaultmem.entries.store import EntryStore, ServedEntries
from vaultmem.entries.threads import SHORT_ID_CHARS, Thread, threads_of
from vaultmem.entries.turn import StoredTurn
from vaultmem.writing.change import Receipt, WriteOptions
from vaultmem.writing.workspace import Workspace


def entries_named(workspace: Workspace, name: str, *under: str) -> list[Entry]:
    """Those with this id or source, or whose id begins with this short one. Raises InvalidInput if that is unclear."""
    found: dict[str, Entry] = {}
    for store in EntryStore.of_all_operators(workspace):
        paths = [
            path for folder in under for path in (store.paths(HOT) if folder == HOT else store.holding(name, folder))
        ]
        for entry in store.in_time_order(paths):
            if name in (entry.id, entry.id[:SHORT_ID_CHARS], entry.field_text("source")):
                found.setdefault(entry.id, entry)
    if len(found) > 1 and len(name) == SHORT_ID_CHARS:
        raise InvalidInput(f"{name} begins several ids: {listed(sorted(found))}.", "Give one of those.")
    return list(found.values())


def thread_of(workspace: Workspace, entry: Entry) -> Thread | None:
    """From the files. None if the turn itself is not served."""
    store, session = ServedEntries(workspace, workspace.layout.owner_of(entry.path) or ""), StoredTurn(entry).session
    turns = (StoredTurn(each) for each in store.in_time_order(store.holding(session, SESSIONS)))
    threads = threads_of(turn for turn in turns if turn.session == session)
    return next((thread for thread in threads if any(turn.id == entry.id for turn in thread.turns)), None)


def retract(workspace: Workspace, id: str, why: str, **options: Unpack[WriteOptions]) -> Receipt:
    """A short id stands for a whole thread. Raises NotFound."""
    id = required(id, "id").strip().removeprefix("^")
    if not (entries := entries_named(workspace, id, HOT, SESSIONS)):
        cure = "Recall gives each thread's id, `search --json` each turn's, and `hot show OPERATOR` each topic's."
        raise NotFound(f"no turn or hot topic has the id {id!r}.", cure)
    entry, store = entries[0], EntryStore.of_operator(workspace)
    is_thread = len(id) == SHORT_ID_CHARS and workspace.layout.kind_of(entry.path) == kinds.SESSION
    thread = thread_of(workspace, entry) if is_thread else None
    ids = [turn.id for turn in thread.turns] if thread else [entry.id]
    with workspace.change("retract", **options) as change:
        if retraction := retractions(workspace.tree).get(entry.id):
            change.read(path := retraction.path)
            change.warnings.append(f"{id} was retracted before, by {retraction.operator}.")
        else:
            fields: dict[str, Any] = {"of": entry.operator, RETRACTS: ids}
            retraction = store.new_entry(change, why.strip(), **fields)
            store.append(change, path := f"{store.owner}/{RETRACTIONS}", [retraction])
            what = f"its {counted(len(ids), 'turn')}" if thread else "it"
            change.warnings.append(f"no prompt gets {what} now. `vaultmem forget {retraction.id}` undoes that.")
    return change.receipt(path, retraction.id)
