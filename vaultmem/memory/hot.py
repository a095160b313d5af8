"""Each operator's working memory: one text for each topic."""

from collections import Counter
from dataclasses import replace
from typing import Unpack

from vaultmem.base.clock import stamp
from vaultmem.base.errors import NotFound
from vaultmem.base.layout import HOT
from vaultmem.base.names import caseless, project_key
from vaultmem.memory.desk import Desk
from vaultmem.memory.ledger import EntryList, Ledger, required
from vaultmem.memory.log import write_to_log
from vaultmem.notes.entries.entry import Entry
from vaultmem.notes.entries.file import EntryFile
from vaultmem.notes.writing.change import Change, Receipt, WriteOptions


def subject_of(key: str | None, project: str | None) -> tuple[str, str]:
    """Two projects may each have a topic of the same name."""
    return caseless(" ".join((key or "").split())), project_key(project)


def clashes(entries: list[Entry]) -> list[str]:
    """The keys that were given two values at once, on two machines or by hand."""
    counts = Counter(subject_of(entry.key, entry.project) for entry in entries)
    return list(dict.fromkeys(e.key for e in entries if e.key and counts[subject_of(e.key, e.project)] > 1))


class HotCache:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def set(self, topic: str, text: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Say what you are working on under a topic. It replaces that topic only; the old text moves to the log."""
        ledger = Ledger.of_operator(self._desk)
        with self._desk.writer.change("hot set", **options) as change:
            id, topic = ledger.id_for(change), change.mask(required(topic, "topic").strip())
            text = change.mask(required(text, "text"), f"{topic} is ")
            file = ledger.edit(change, f"{ledger.owner}/{HOT}")
            if not ledger.stored_before(change, HOT, "log"):
                old = self._retire(ledger, change, file, topic, {"left": "replaced"})
                file.add(ledger.entry(id, text, key=topic, replaces=[entry.id for entry in old]))
                ledger.save(change, file)
        return change.receipt(file.path, id)

    def clear(self, topic: str, **options: Unpack[WriteOptions]) -> Receipt:
        """End a topic. Its text moves to the log."""
        ledger = Ledger.of_operator(self._desk)
        with self._desk.writer.change("hot clear", **options) as change:
            file = ledger.edit(change, f"{ledger.owner}/{HOT}")
            request = ledger.id_for(change) if change.request_id else None
            if request and (logged := ledger.stored_before(change, "log")):
                old = [entry for entry in ledger.read(logged).entries if entry.fields.get("request") == request]
                file.remove(entry.id for entry in old)  # The first try may have been killed halfway.
            elif not (
                old := self._retire(
                    ledger, change, file, required(topic, "topic"), {"left": "cleared", "request": request}
                )
            ):
                topics = ", ".join(
                    f"{e.key} (--project {e.project})" if e.project else e.key for e in file.entries if e.key
                )
                raise NotFound(f"your hot cache has no topic {topic!r}. It has: {topics or 'none'}.")
            ledger.save(change, file)
        return change.receipt(file.path, old[0].id if old else None)

    def show(self, operator: str | None = None) -> EntryList:
        """An operator's hot topics, by default your own."""
        ledger = Ledger.existing(self._desk, operator)
        entries = [entry for entry in ledger.read(f"{ledger.owner}/{HOT}").entries if self._desk.serves(entry.project)]
        warnings = (f"the topic {key!r} has more than one value. `hot set` settles it." for key in clashes(entries))
        return EntryList(tuple(entries), tuple(warnings))

    def _retire(
        self, ledger: Ledger, change: Change, file: EntryFile, topic: str, why: dict[str, str | None]
    ) -> list[Entry]:
        """The log is written first: a kill in between leaves the text twice, never nowhere."""
        subject = subject_of(topic, self._desk.project)
        old = [entry for entry in file.entries if subject_of(entry.key, entry.project) == subject]
        if old:
            now = stamp(self._desk.clock.now())
            write_to_log(
                self._desk, ledger, change, [replace(e, time=now, fields=e.fields | why | {"set": e.time}) for e in old]
            )
            file.remove(entry.id for entry in old)
        return old
