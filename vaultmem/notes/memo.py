"""What was found in each file, kept until that file changes. So a daily command reads only what is new."""

import json
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from vaultmem.base.files import UNSETTLED, replace_file
from vaultmem.base.places import cache_dir, vault_id
from vaultmem.base.version import code_stamp
from vaultmem.notes.tree import Tree


def memoized(tree: Tree, name: str, stamps: Mapping[str, str], work_out: Callable[[str], Any]) -> dict[str, Any]:
    """The value for each path. It must be JSON and hold no text, since forgetting does not reach it.

    A process reads and saves the cache's file at its first call, and from then on uses its memory.
    """
    file = cache_dir() / "memos" / vault_id(tree.root) / f"{name}.json"
    known = _in_memory(file)
    if not known:
        known |= _saved(tree, file, stamps, work_out)
    values = {}
    for path, stamp in stamps.items():
        if not (kept := known.get(path)) or kept[0] != stamp or stamp == UNSETTLED:
            kept = known[path] = stamp, work_out(path)
        values[path] = kept[1]
    return values


@lru_cache(maxsize=16)
def _in_memory(file: Path) -> dict[str, tuple[str, Any]]:
    """Each path's stamp and value."""
    return {}


def _saved(tree: Tree, file: Path, stamps: Mapping[str, str], work_out: Callable[[str], Any]) -> dict[str, Any]:
    """Customers' files are left out."""
    code, stored = code_stamp(), {}
    with suppress(OSError, ValueError):
        stored = dict(json.loads(file.read_bytes()))
    settled = (path for path, stamp in stamps.items() if stamp != UNSETTLED and not tree.layout.is_personal(path))
    keys = {path: f"{code} {_digest(path)} {stamps[path]}" for path in settled}
    current = {key: stored[key] if key in stored else work_out(path) for path, key in keys.items()}
    if not current.keys() <= stored.keys():
        with suppress(OSError):
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_file(file, json.dumps(current, separators=(",", ":")).encode())
    return {path: (stamps[path], current[key]) for path, key in keys.items()}


def short_digest(word: str) -> int:
    """So many words share one that it tells nothing of the text."""
    return _digest(word) & 0xFFFF


def _digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
