"""Forgetting every message past a certain age."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from vaultmem.base.errors import InvalidInput, Refused, UnreadableNote
from vaultmem.base.layout import MESSAGES
from vaultmem.base.scopes import EVERY_SCOPE
from vaultmem.base.wording import counted
from vaultmem.entries.entry import Entry
from vaultmem.entries.handoff import handoff_notes, quoted_messages
from vaultmem.entries.store import EntryStore
from vaultmem.memory.forgetting import remove_asks, write_tombstone
from vaultmem.memory.people.messages import day_of
from vaultmem.writing.change import Receipt, WriteOptions
from vaultmem.writing.workspace import Workspace

_MOST_DAYS = 36_500


@dataclass(frozen=True)
class ExpiryReceipt(Receipt):
    expired: int
    """How many messages were removed. With a dry run, how many would be."""


def expire_messages(
    workspace: Workspace, days: int, person: str | None, options: WriteOptions, *, yes: bool, dry_run: bool
) -> ExpiryReceipt:
    """Forget the old messages of one person, or of all. Each person is one write, so that others need not wait."""
    if not isinstance(days, int) or not 0 <= days <= _MOST_DAYS:
        raise InvalidInput(f"{days!r} is no age for --older-than. Give whole days, from 0 to {_MOST_DAYS:,}.")
    limit, folder = workspace.clock.now() - timedelta(days=days), workspace.layout.folders.people
    stores = EntryStore.all_in(workspace, folder) if person is None else [EntryStore.of_person(workspace, person)]
    open_handoffs = (
        known for known in handoff_notes(workspace.tree.within(EVERY_SCOPE)) if known.is_open(workspace.policy)
    )
    waiting = {id for known in open_handoffs for ask in known.asks for id in quoted_messages(ask)}
    if dry_run or not yes:
        count = sum(len(set().union(*_older_than(workspace, store, limit, waiting, []).values())) for store in stores)
        if count and not dry_run:
            raise Refused(
                f"{counted(count, 'message')} from before {limit:%Y-%m-%d} would be erased for good, so nothing was "
                "changed. To do that, add --yes."
            )
        return ExpiryReceipt(folder, None, (), None, False, (), expired=count)
    expired: set[tuple[str, str]] = set()
    changed: list[str] = []
    warnings: list[str] = []
    for done, store in enumerate(stores, 1):
        with workspace.change() as change:
            old = _older_than(workspace, store, limit, waiting, change.warnings)
            if ids := set().union(*old.values()):
                write_tombstone(workspace, store, change, ids, old)
        receipt = change.receipt(store.owner)
        expired |= {(store.owner, id) for id in ids}
        changed += receipt.changed
        warnings += receipt.warnings
        workspace.progress("Expiring messages", done, len(stores))

    def quotes_one(ask: Entry) -> bool:
        person = ask.field_text("person")
        owner = workspace.tree.person_folder(person) if person else ""
        return any((owner, id) in expired for id in quoted_messages(ask))

    workspace = workspace.with_all_handoffs()
    with workspace.change(**options) as change:
        change.warnings += warnings
        if expired:
            changed += remove_asks(workspace, change, quotes_one)
    return ExpiryReceipt(**vars(replace(change.receipt(folder), changed=tuple(changed))), expired=len(expired))


def _older_than(
    workspace: Workspace, store: EntryStore, limit: datetime, spared: set[str], warnings: list[str]
) -> dict[str, set[str]]:
    """By file, the ids of the messages from before a time. One that was typed by hand dates from its file's day."""
    clock, old = workspace.clock, {}
    last_day = f"{limit + timedelta(days=1):%Y-%m-%d}"  # The writer's time zone may have been another.
    for path in store.paths(MESSAGES):
        day = day_of(path)
        if day and day > last_day:
            continue
        try:
            entries = store.read(path).entries
        except UnreadableNote as error:
            warnings.append(f"not expired: {error}")
            continue
        end_of_day = clock.read(day and f"{day}T23:59:59") or limit
        if ids := {entry.id for entry in entries if (clock.read(entry.time) or end_of_day) < limit} - spared:
            old[path] = ids
    return old
