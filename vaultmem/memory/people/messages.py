"""Every message of a person's conversations, in a file for each day and operator."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Unpack

from vaultmem.base.layout import MESSAGES
from vaultmem.base.names import caseless, file_name
from vaultmem.base.operators import checked_name
from vaultmem.memory.desk import Desk
from vaultmem.memory.ledger import Ledger, last_of, required
from vaultmem.notes.entries.entry import Entry
from vaultmem.notes.properties import date_in
from vaultmem.notes.writing.change import Receipt, WriteOptions

_PERSON_ROLES = frozenset({"user", "customer", "human", "person"})


@dataclass(frozen=True)
class Message(Entry):
    role: str | None = None
    conversation: str | None = None

    def is_from(self, person: str) -> bool:
        return caseless(self.role or "") in (*_PERSON_ROLES, caseless(person))


@dataclass(frozen=True)
class MessageList:
    entries: tuple[Message, ...]


def messages_in(ledger: Ledger, paths: list[str]) -> list[Message]:
    return [
        Message(**vars(e), role=e.field_text("role"), conversation=e.field_text("conversation"))
        for e in ledger.in_time_order(paths)
    ]


def latest_messages(ledger: Ledger, last: int | None, conversation: str | None) -> list[Message]:
    """Oldest first. It reads back only as many days as it needs, and one more for clocks in other zones."""
    found: list[Message] = []
    paths: list[str] = []
    stop = ""
    for day, files in groupby(
        reversed(ledger.paths(MESSAGES)), key=lambda path: date_in(path.rpartition("/")[2]) or "9"
    ):
        if day < stop:
            break
        of_day = sorted(files)
        paths = of_day + paths
        if last is not None and not stop and day != "9":
            found += (m for m in messages_in(ledger, of_day) if conversation in (None, m.conversation))
            stop = str(date.fromisoformat(day) - timedelta(days=1)) if len(found) >= last else ""
    return last_of([m for m in messages_in(ledger, paths) if conversation in (None, m.conversation)], last)


class Messages:
    def __init__(self, desk: Desk, person: str) -> None:
        self._desk = desk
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
        desk, ledger = self._desk, Ledger.of_person(self._desk, self._person)
        role = checked_name(role, "role")
        with desk.writer.change("message add", **options) as change:
            moment = desk.clock.parse(time) if time else desk.clock.now()
            text = change.mask(required(text, "message"))
            entry = ledger.entry(ledger.id_for(change), text, time=moment, role=role, conversation=conversation or None)
            if not (path := ledger.stored_before(change, MESSAGES)):
                path = f"{ledger.owner}/{MESSAGES}/{moment:%Y-%m-%d} {file_name(desk.operator)}.md"
                ledger.append(change, path, [entry])
        return change.receipt(path, entry.id)

    def list(self, last: int | None = None, conversation: str | None = None) -> MessageList:
        """A person's messages, oldest first. The `last` few are the short-term memory."""
        return MessageList(
            tuple(latest_messages(Ledger.of_person(self._desk, self._person), last, conversation or None))
        )
