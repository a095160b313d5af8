"""How often each lesson was given to an agent because it applied. The opening context does not count.

A use first waits in this machine's cache. It goes into the operator's `used.md` only when something else is written
too, so it causes no commit. Each clone has its own entry there for each lesson, so two never change the same one.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.errors import UnreadableNote
from vaultmem.base.places import cache_dir, machine_id, vault_id
from vaultmem.base.processes import locked
from vaultmem.base.wording import counted
from vaultmem.entries.entry import Entry, new_id
from vaultmem.entries.store import EntryStore
from vaultmem.writing.workspace import Workspace

_FILE = kinds.USE.in_operator_folder


class Use(NamedTuple):
    given: int = 0
    last_given: str = ""
    """A day."""

    def plus(self, other: "Use") -> "Use":
        return Use(self.given + other.given, max(self.last_given, other.last_given))


Uses = dict[str, Use]
"""By the lesson's path."""


def count_use(workspace: Workspace, paths: Iterable[str]) -> None:
    """A count is not worth a failure, so a cache that cannot be written loses it."""
    lines = "".join(json.dumps([workspace.operator, path, workspace.policy.today]) + "\n" for path in paths)
    file = _waiting_file(workspace)
    with suppress(OSError):
        if lines:
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with locked(file.parent), file.open("a") as waiting:
                waiting.write(lines)


def team_uses(workspace: Workspace) -> Uses:
    """Those of all operators, with what still waits on this machine."""
    root, operators = workspace.tree.root, workspace.layout.folders.operators
    counts = [pair for uses in _waiting(workspace).values() for pair in uses.items()]
    for file in sorted((root / operators).glob(f"*/{_FILE}")):
        with suppress(UnreadableNote):
            store = EntryStore(workspace, f"{operators}/{file.parent.name}")
            counts += map(_use_in, store.read(f"{store.owner}/{_FILE}").entries)
    total: Uses = defaultdict(Use)
    for path, use in counts:
        total[path] = total[path].plus(use)
    return dict(total)


def has_waiting_uses(workspace: Workspace) -> bool:
    return _waiting_file(workspace).exists()


def store_uses(workspace: Workspace) -> None:
    """Move what waits into the operators' folders. One who has never written, as with a read-only token, has none."""
    if not has_waiting_uses(workspace):
        return
    with locked(_waiting_file(workspace).parent):
        waiting = _waiting(workspace)
        _waiting_file(workspace).unlink(missing_ok=True)
    for operator, uses in waiting.items():
        theirs = replace(workspace, operator=operator, project=None)
        with suppress(UnreadableNote):
            if (theirs.tree.root / theirs.own_folder).is_dir():
                _add(theirs, uses)


def _add(workspace: Workspace, uses: Uses) -> None:
    store, clone = EntryStore.of_operator(workspace), (machine_id(), vault_id(workspace.tree.root))
    with workspace.change() as change:
        file = store.edit(change, f"{store.owner}/{_FILE}")
        stored = {entry.id: _use_in(entry)[1] for entry in file.entries}
        for path, new in uses.items():
            id = new_id(*clone, workspace.operator, path)
            use = stored.get(id, Use()).plus(new)
            text = f"[[{path.removesuffix('.md')}]] was given {counted(use.given, 'time')}."
            file.remove([id])
            file.add(Entry(id, text, use.last_given, workspace.operator, fields={"lesson": path, "given": use.given}))
        store.save(change, file)


def _use_in(entry: Entry) -> tuple[str, Use]:
    given = entry.fields.get("given")
    return entry.field_text("lesson") or "", Use(given if isinstance(given, int) else 0, (entry.time or "")[:10])


def _waiting(workspace: Workspace) -> Mapping[str, Uses]:
    """By operator."""
    found: dict[str, Uses] = defaultdict(lambda: defaultdict(Use))
    with suppress(OSError):
        for line in _waiting_file(workspace).read_bytes().splitlines():
            with suppress(ValueError):  # A full disk has cut it short.
                operator, path, day = json.loads(line)
                found[operator][path] = found[operator][path].plus(Use(1, day))
    return found


def _waiting_file(workspace: Workspace) -> Path:
    return cache_dir() / "uses" / f"{vault_id(workspace.tree.root)}.jsonl"
