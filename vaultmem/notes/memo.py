"""What was found in each file, kept in the cache until that file changes. So a daily command reads only what is new."""

import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from vaultmem.base.files import UNSETTLED, replace_file
from vaultmem.base.places import cache_dir, vault_id
from vaultmem.base.version import code_stamp
from vaultmem.notes.tree import Tree

Memo = Callable[[str, Callable[[], Any]], Any]
"""From a path, and the way to work its value out, to that value."""


@contextmanager
def memo_of(tree: Tree, name: str, stamps: Mapping[str, str]) -> Iterator[Memo]:
    """Its values must be JSON and hold no text, since forgetting does not reach it. Customers' files are left out."""
    file, code = cache_dir() / "memos" / vault_id(tree.root) / f"{name}.json", code_stamp()
    stored: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        stored = dict(json.loads(file.read_bytes()))
    settled = (path for path, stamp in stamps.items() if stamp != UNSETTLED and not tree.layout.is_personal(path))
    keys = {path: f"{code} {_digest(path)} {stamps[path]}" for path in settled}
    new = {}

    def value_of(path: str, work_out: Callable[[], Any]) -> Any:
        if (key := keys.get(path, "")) in stored:
            return stored[key]
        value = work_out()
        new.update({key: value} if key else {})
        return value

    yield value_of
    if new:
        with suppress(OSError):
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            current = {key: stored[key] for key in keys.values() if key in stored}
            replace_file(file, json.dumps(current | new, separators=(",", ":")).encode())


def short_digest(word: str) -> int:
    """So many words share one that it tells nothing of the text."""
    return _digest(word) & 0xFFFF


def _digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
