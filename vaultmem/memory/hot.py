"""Each operator's working memory: one text for each topic."""

from dataclasses import replace
from typing import Unpack

from vaultmem.base.clock import stamp
from vaultmem.base.errors import NotFound
from vaultmem.base.layout import HOT, LOG
from vaultmem.base.limits import required
from vaultmem.base.names import default_operator
from vaultmem.base.places import machine_id
from vaultmem.base.wording import one_line
from vaultmem.entries.entry import MACHINE, Entry, clashes, subject_of
from vaultmem.entries.file import EntryFile
from vaultmem.entries.retractions import retractions
from vaultmem.entries.store import EntryList, EntryStore
from vaultmem.memory.log import write_to_log
from vaultmem.writing.change import Change, Receipt, WriteOptions
from vaultmem.writing.workspace import Workspace


class HotCache:
    """What each operator is working on now."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def set(self, topic: str, text: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Say what you are working on under a topic. It replaces that topic only; the old text moves to the log."""
        store = EntryStore.of_operator(self._workspace)
        with self._workspace.change("hot set", **options) as change:
            entry = store.new_entry(
                change,
                required(text, "text"),
                key=required(topic, "topic").strip(),
                machine=machine_of(self._workspace),
            )
            file = store.edit(change, f"{store.owner}/{HOT}")
            if not store.earlier_try(change, HOT, LOG):
                old = self._retire(store, change, file, entry.key or "", {"left": "replaced"})
                file.add(replace(entry, replaces=tuple(earlier.id for earlier in old)))
                store.save(change, file)
        return change.receipt(file.path, entry.id)

    def clear(self, topic: str, **options: Unpack[WriteOptions]) -> Receipt:
        """End a topic. Its text moves to the log."""
        store = EntryStore.of_operator(self._workspace)
        with self._workspace.change("hot clear", **options) as change:
            file = store.edit(change, f"{store.owner}/{HOT}")
            request = store.id_for(change) if change.request.id else None
            if logged := store.earlier_try(change, LOG):
                old = [entry for entry in store.read(logged).entries if entry.fields.get("request") == request]
                file.remove(entry.id for entry in old)  # The first try may have been killed halfway.
            else:
                old = self._retire(
                    store, change, file, required(topic, "topic"), {"left": "cleared", "request": request}
                )
                if not old:
                    raise _no_such_topic(topic, file)
            store.save(change, file)
        return change.receipt(file.path, old[0].id if old else None)

    def show(self, operator: str | None = None) -> EntryList:
        """An operator's hot topics, by default your own."""
        store = EntryStore.of_named_operator(self._workspace, operator)
        entries = [
            entry for entry in store.read(f"{store.owner}/{HOT}").entries if self._workspace.in_project(entry.project)
        ]
        warnings = (f"the topic {key!r} has more than one value. `hot set` settles it." for key in clashes(entries))
        retracted = retractions(self._workspace.tree)
        notices = (_retraction_notice(entry, retracted[entry.id]) for entry in entries if entry.id in retracted)
        return EntryList(tuple(entries), (*warnings, *notices))

    def _retire(
        self, store: EntryStore, change: Change, file: EntryFile, topic: str, why: dict[str, str | None]
    ) -> list[Entry]:
        """The log is written first: a kill in between leaves the text twice, never nowhere."""
        subject = subject_of(topic, self._workspace.project)
        old = [entry for entry in file.entries if subject_of(entry.key, entry.project) == subject]
        of_this_machine = [entry for entry in old if not is_of_another_machine(self._workspace, entry)]
        if of_this_machine or why["left"] == "replaced":  # Only `hot clear` ends another machine's topic.
            old = of_this_machine
        if old:
            now = stamp(self._workspace.clock.now())
            write_to_log(
                self._workspace,
                store,
                change,
                [replace(e, time=now, fields=e.fields | why | {"set": e.time}) for e in old],
            )
            file.remove(entry.id for entry in old)
        return old


def machine_of(workspace: Workspace) -> str | None:
    """A name that someone chose stands for one writer. The default one may stand for many containers."""
    return machine_id() if workspace.operator == default_operator() else None


def is_of_another_machine(workspace: Workspace, topic: Entry) -> bool:
    return bool(topic.field_text(MACHINE)) and machine_of(workspace) not in (None, topic.field_text(MACHINE))


def _retraction_notice(topic: Entry, retraction: Entry) -> str:
    return one_line(f"{retraction.operator} has retracted {topic.key!r}, so no prompt gets it. {retraction.text}")


def _no_such_topic(topic: str, file: EntryFile) -> NotFound:
    topics = [f"{e.key} (--project {e.project})" if e.project else e.key for e in file.entries if e.key]
    return NotFound(f"your hot cache has no topic {topic!r}. It has: {', '.join(topics) or 'none'}.")
