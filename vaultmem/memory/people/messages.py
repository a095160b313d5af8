"""Every message of a person's conversations, in a file for each day and operator, until it expires."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import filterfalse
from typing import Any, Unpack

from vaultmem.base.clock import Clock, stamp
from vaultmem.base.dates import date_in
from vaultmem.base.errors import InvalidInput, Refused, UnreadableNote
from vaultmem.base.layout import MESSAGES
from vaultmem.base.limits import last_of, required
from vaultmem.base.names import caseless, checked_name, file_name
from vaultmem.base.scopes import EVERY_SCOPE
from vaultmem.base.wording import counted
from vaultmem.entries.entry import Entry
from vaultmem.entries.handoff import handoff_notes, quoted_messages
from vaultmem.entries.store import EntryStore, first_part
from vaultmem.memory.forgetting import remove_asks, write_tombstone
from vaultmem.writing.change import Receipt, WriteOptions
from vaultmem.writing.workspace import Workspace

_PLAIN_NAME = re.compile(r"[\w .:@+/-]+", re.ASCII)
_CLOCK_SKEW = timedelta(minutes=1)  # A time that is further ahead counts as in the future.
_PERSON_ROLES = frozenset({"user", "customer", "human", "person"})

_MOST_DAYS = 36_500  # For --older-than: a century.


@dataclass(frozen=True)
class Message(Entry):
    role: str | None = None
    conversation: str | None = None

    def is_from(self, person: str) -> bool:
        return is_role_of(person, self.role or "")


def is_role_of(person: str, role: str) -> bool:
    return caseless(role) in (*_PERSON_ROLES, caseless(person))


@dataclass(frozen=True)
class MessageList:
    entries: tuple[Message, ...]


def messages_in(store: EntryStore, paths: list[str]) -> list[Message]:
    return [
        Message(**vars(e), role=e.field_text("role"), conversation=e.field_text("conversation"))
        for e in store.in_time_order(paths)
    ]


def latest_messages(
    store: EntryStore, last: int | None, conversation: str | None, site: str | None = None
) -> list[Message]:
    """The last messages, oldest first. It parses only the days that it needs, and one more for other time zones.

    One that is dated in the future comes from a wrong clock, and its true place is not known. Those go first, and
    take at most half of the places that others could fill, so that they never hide the newest turn.
    """
    clock = Clock("")
    horizon = clock.now() + _CLOCK_SKEW

    def is_ahead(message: Entry) -> bool:
        return (clock.read(message.time) or horizon) > horizon

    def is_wanted(message: Entry) -> bool:
        is_of_another_site = site and message.field_text("site") not in (None, site)
        return conversation in (None, message.field_text("conversation")) and not is_of_another_site

    paths: list[str] = []
    found: Counter[str] = Counter()
    oldest_day = ""
    for path in _newest_first(store, conversation):
        day = day_of(path)
        if day and day < oldest_day:
            break
        if last is not None and day and found[first_part(path)] > last:
            continue  # Its later parts have enough.
        paths.insert(0, path)
        if last is not None and day:
            found[first_part(path)] += sum(is_wanted(e) and not is_ahead(e) for e in store.look_at(path))
            if not oldest_day and found.total() >= last:
                oldest_day = str(date.fromisoformat(day) - timedelta(days=1))
    messages = list(filter(is_wanted, messages_in(store, paths)))
    if last is None:
        return messages
    ahead, past = list(filter(is_ahead, messages)), last_of(list(filterfalse(is_ahead, messages)), last)
    for_ahead = min(len(ahead), max(last // 2, last - len(past)))
    return ahead[len(ahead) - for_ahead :] + past[max(len(past) + for_ahead - last, 0) :]


def surely_of_site(workspace: Workspace, messages: list[Message]) -> list[Message]:
    """What a site's bot and staff may see. Among several sites, a message that names none may be another's."""
    sites = (workspace.tree.root / workspace.layout.folders.sites).glob("[!.]*/")
    return [each for each in messages if each.field_text("site")] if len(list(sites)) > 1 else messages


def _newest_first(store: EntryStore, conversation: str | None) -> Iterable[str]:
    """The files that may hold a conversation. A plain name stands in them just as it is spelt."""
    if conversation and _PLAIN_NAME.fullmatch(conversation):
        return store.holding(conversation, MESSAGES)
    return reversed(store.paths(MESSAGES))


def day_of(path: str) -> str | None:
    return date_in(path.rpartition("/")[2])


def day_file(store: EntryStore, operator: str, moment: datetime) -> str:
    return f"{store.owner}/{MESSAGES}/{moment:%Y-%m-%d} {file_name(operator)}.md"


def time_to_store(given: datetime | None, now: datetime) -> tuple[datetime, str | None]:
    """A message's time, and the given one if that lies in the future and so was not taken."""
    if given and given > now + _CLOCK_SKEW:
        return now, stamp(given)
    return given or now, None


class Messages:
    """One person's messages."""

    def __init__(self, workspace: Workspace, person: str, site: str | None = None) -> None:
        """With a site's folder name, what is added belongs to that site's conversations."""
        self._site = site
        self._workspace = workspace
        self._person = person

    def add(
        self,
        text: str,
        role: str,
        conversation: str | None = None,
        time: str | datetime | None = None,
        **options: Unpack[WriteOptions],
    ) -> Receipt:
        """Keep a message. The `role` of what the person said is `user`, and of a reply `assistant`."""
        return self.add_with_fields(text, role, conversation, options, time)

    def add_with_fields(
        self,
        text: str,
        role: str,
        conversation: str | None,
        options: WriteOptions,
        time: str | datetime | None = None,
        **fields: Any,
    ) -> Receipt:
        workspace, store = self._workspace, EntryStore.of_person(self._workspace, self._person)
        role = checked_name(role, "role")
        with workspace.change("message add", **options) as change:
            moment, given = time_to_store(workspace.clock.parse(time) if time else None, workspace.clock.now())
            if given:
                change.warnings.append(f"{given} is in the future, so the message is dated now. Check its time zone.")
            text = required(text, "message")
            entry = store.new_entry(
                change,
                text,
                time=moment,
                role=role,
                conversation=conversation or None,
                given_time=given,
                site=self._site,
                **fields,
            )
            if not (path := store.earlier_try(change, MESSAGES)):
                path = store.append_in_parts(change, day_file(store, workspace.operator, moment), [entry])
        return change.receipt(path, entry.id)

    def list(self, last: int | None = None, conversation: str | None = None) -> MessageList:
        """A person's messages, oldest first. The `last` few are the short-term memory."""
        return MessageList(
            tuple(latest_messages(EntryStore.of_person(self._workspace, self._person), last, conversation or None))
        )


@dataclass(frozen=True)
class ExpiryReceipt(Receipt):
    expired: int
    """How many messages were removed. With a dry run, how many would be."""


def expire_messages(
    workspace: Workspace, days: int, person: str | None, options: WriteOptions, *, yes: bool, dry_run: bool
) -> ExpiryReceipt:
    """Forget the old messages of one person, or of all. Each person is one write, so that others need not wait."""
    if not isinstance(days, int) or not 0 <= days <= _MOST_DAYS:
        raise InvalidInput(f"{days!r} is no age for --older-than.", f"Give whole days, from 0 to {_MOST_DAYS:,}.")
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
                "changed.",
                "To do that, add --yes.",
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
