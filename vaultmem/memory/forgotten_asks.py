"""Carrying tombstones into the hand-offs, which other clones write to as well. Every sync does it, twice."""

import json
import os
import time
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from vaultmem.base import kinds
from vaultmem.base.files import UNSETTLED, change_stamp, replace_file
from vaultmem.base.layout import TOMBSTONES
from vaultmem.base.places import cache_dir, vault_id
from vaultmem.entries.entry import Entry
from vaultmem.entries.handoff import HandoffNote, quoted_messages
from vaultmem.entries.tombstones import Tombstones
from vaultmem.memory.forgetting import remove_asks
from vaultmem.notes.reader import Reader
from vaultmem.writing.workspace import Workspace


def remove_forgotten_asks(workspace: Workspace) -> bool:
    """Remove the questions that tombstones cover, and say whether there were any.

    The cache keeps the stamps of the files as they were last found clean. Only what has changed since is read.
    """
    tree, layout = workspace.tree, workspace.layout
    record = cache_dir() / "handoffs" / vault_id(tree.root) / "clean.json"
    stamps, clean = tree.stamps([layout.folders.handoffs]) | _peoples_tombstones(workspace), _load(record)
    changed = [path for path, stamp in stamps.items() if stamp == UNSETTLED or stamp != clean.get(path)]
    if not changed:
        return False
    paths = list(stamps) if any(path.endswith(f"/{TOMBSTONES}") for path in changed) else changed
    notes = Reader(tree).each(path for path in paths if layout.kind_of(path) == kinds.HANDOFF)
    tombstones_in = cache(partial(Tombstones.read, tree))

    def is_forgotten(ask: Entry) -> bool:
        if ask.id in tombstones_in(ask.path.rpartition("/")[0]).ids:
            return True
        if not (person := ask.field_text("person")):
            return False
        of_person = tombstones_in(tree.person_folder(person))
        return of_person.covers(ask) or not of_person.ids.isdisjoint(quoted_messages(ask))

    if any(is_forgotten(ask) for note in notes for ask in HandoffNote(note, layout).asks):
        with workspace.change() as change:
            return bool(remove_asks(workspace, change, is_forgotten))
    with suppress(OSError):  # Then the next sync reads them again.
        replace_file(record, json.dumps(stamps).encode(), mode=0o600)
    return False


def _peoples_tombstones(workspace: Workspace) -> dict[str, str]:
    """The stamp of each, found without a walk through everyone's messages."""
    root, people, now = workspace.tree.root, workspace.layout.folders.people, time.time_ns()
    stamps = {}
    for person in os.listdir(root / people) if (root / people).is_dir() else ():
        path = f"{people}/{person}/{TOMBSTONES}"
        with suppress(OSError):
            stamps[path] = change_stamp(os.lstat(f"{root}/{path}"), now)
    return stamps


def _load(record: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(record.read_bytes()))
    return {}
