"""What has been taken out of every prompt, and still stands in its file: retracted entries and rewound turns."""

import os
from contextlib import suppress
from functools import lru_cache

from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.layout import RETRACTIONS, Layout
from vaultmem.entries.entry import Entry
from vaultmem.entries.file import EntryFile
from vaultmem.notes.tree import Tree

RETRACTS = "retracts"
"""The field of a retraction that lists the ids. Its text says why."""
REWOUND = "rewound"


def retractions(tree: Tree) -> dict[str, Entry]:
    """Each retracted id with its retraction, from every operator's folder."""
    operators = tree.layout.folders.operators
    found: dict[str, Entry] = {}
    with suppress(OSError):
        for folder in os.listdir(tree.root / operators) if tree.layout.initialised else ():
            path = f"{operators}/{folder}/{RETRACTIONS}"
            with suppress(NotFound, UnreadableNote):
                found |= _parsed(path, tree.read(path), tree.layout) if os.path.exists(tree.root / path) else {}
    return found


@lru_cache(maxsize=64)
def _parsed(path: str, data: bytes, layout: Layout) -> dict[str, Entry]:
    return {id: entry for entry in EntryFile(path, data, layout).entries for id in entry.field_list(RETRACTS)}
