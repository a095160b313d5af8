"""Storing many messages at once, each only once however often its export is imported."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from vaultmem.base.layout import MESSAGES
from vaultmem.base.wording import counted
from vaultmem.entries.entry import Entry, new_id
from vaultmem.entries.store import EntryStore, in_parts
from vaultmem.memory.people.export_rows import Export, Row
from vaultmem.memory.people.facts import NO_CHAT_MODEL
from vaultmem.memory.people.messages import day_file, messages_in, time_to_store
from vaultmem.writing.change import Change, WriteOptions
from vaultmem.writing.workspace import Workspace

_BATCH_MESSAGES = 1000  # Stored under one hold of the write lock.

Content = tuple[str, str, str, str]
"""What makes two messages the same: the time, the role, the conversation and the text."""


@dataclass(frozen=True)
class MessageImport:
    """What `message import` did."""

    imported: int
    skipped: int
    """Messages that were there already, have been forgotten, or hold no text, and notices."""
    people: tuple[str, ...]
    format: str
    synced: bool
    warnings: tuple[str, ...]


def import_messages(workspace: Workspace, export: Export, options: WriteOptions) -> MessageImport:
    """Store an export's messages. Nothing is stored if one of its people is outside the scopes."""
    by_person: dict[str, list[Row]] = defaultdict(list)
    for row in export.rows:
        by_person[row.person].append(row)
    for person in by_person:
        workspace.tree.check_person(person)
    tally: Counter[str] = Counter()

    def count(outcome: str, messages: int) -> None:
        tally[outcome] += messages
        workspace.progress("Importing messages", tally.total(), len(export.rows))

    warnings = list(export.warnings)
    masked: Counter[str] = Counter()
    for people in _in_batches(by_person):
        with workspace.change(mask=options.get("mask", True)) as change:
            stores = {person: EntryStore.of_person(workspace, person) for person in people}
            planned = {
                person: _new_files(workspace, change, stores[person], by_person[person], count) for person in people
            }
            change.guard.expect(path for files in planned.values() for path in files)
            for person, files in planned.items():
                for path, entries in files.items():
                    stores[person].append(change, path, entries)
                    count("imported", len(entries))
        warnings += change.warnings
        masked += change.masked
    if tally["forgotten"]:
        warnings.append(f"left out as forgotten, expired or merged: {counted(tally['forgotten'], 'message')}.")
    if tally["imported"] and not workspace.machine.chat.is_set:
        warnings.append(NO_CHAT_MODEL)
    with workspace.change(**options) as change:
        change.warnings += warnings
        change.masked += masked
    receipt = change.receipt(workspace.layout.folders.people)
    skipped = export.empty + len(export.rows) - tally["imported"]
    return MessageImport(tally["imported"], skipped, tuple(by_person), export.format, receipt.synced, receipt.warnings)


def _in_batches(by_person: dict[str, list[Row]]) -> Iterator[list[str]]:
    """The people of each write. Other writers get a turn between two, and each asks git only once."""
    batch: list[str] = []
    size = 0
    for person, rows in by_person.items():
        batch.append(person)
        size += len(rows)
        if size >= _BATCH_MESSAGES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _new_files(
    workspace: Workspace, change: Change, store: EntryStore, rows: Sequence[Row], count: Callable[[str, int], None]
) -> dict[str, list[Entry]]:
    """One person's messages that are not stored yet, by the file that they go to."""
    stored = messages_in(store, store.paths(MESSAGES))
    stored_ids = {message.id for message in stored}
    stored_contents = Counter(
        _content(workspace.clock.read(m.field_text("given_time") or m.time), m.role, m.conversation, m.text)
        for m in stored
    )
    seen: Counter[Content] = Counter()
    days: dict[str, list[Entry]] = defaultdict(list)
    now = workspace.clock.now()
    for row in rows:
        text = change.mask(row.text)
        content = _content(row.time, row.role, row.conversation, text)
        seen[content] += 1  # Someone may well say "ok" twice in a minute.
        id = new_id("import", store.owner, *content, str(seen[content]))
        if id in store.tombstones.ids:
            count("forgotten", 1)
        elif id in stored_ids or seen[content] <= stored_contents[content]:
            count("stored", 1)
        else:
            moment, given = time_to_store(row.time, now)
            if given:
                change.warnings.append("some messages lie in the future, so they are dated now. Check their time zone.")
            about = {"role": row.role, "conversation": row.conversation, "given_time": given}
            entry = store.new_entry(change, text, id=id, time=moment, is_masked=True, key=None, replaces=(), **about)
            days[day_file(store, workspace.operator, moment)].append(entry)
    root = workspace.tree.root
    return {path: part for day, entries in days.items() for path, part in in_parts(root, day, entries).items()}


def _content(time: datetime | None, role: str | None, conversation: str | None, text: str) -> Content:
    instant = time.astimezone(UTC).isoformat(timespec="milliseconds") if time else ""
    return instant, role or "", conversation or "", text
