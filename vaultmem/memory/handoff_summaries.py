"""What must be known of every hand-off, kept in the cache so that only the notes that changed are parsed."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.files import UNSETTLED, replace_file
from vaultmem.base.names import nfc
from vaultmem.base.places import cache_dir, vault_id
from vaultmem.base.version import __version__
from vaultmem.entries.entry import new_id
from vaultmem.entries.handoff import HandoffNote
from vaultmem.notes.reader import Reader
from vaultmem.notes.similarity import wording_of
from vaultmem.writing.workspace import Workspace

_SAVED_PER_PARSE = 500
"""To save this many summaries costs about as much as to parse a few notes. So a few changes wait for more."""


class Summary(NamedTuple):
    """One hand-off. It holds nobody's words or name, so forgetting need not reach it."""

    stamp: str
    subject: str = ""
    """While it is open: the key of its question and asker, or of its conversation if it is a hand-over."""
    ids: str = ""
    """Those of its entries, with spaces between."""
    conversations: str = ""
    """The keys of those that `reply` keeps, with spaces between."""
    is_paused: bool = False
    may_owe: bool = False
    """It has an answer, and nobody has checked since its last change that this is in its conversation."""
    checked_against: str = ""
    """A hash of the tombstones' stamps when it was last found to hold nothing that they cover."""


def question_key(folder: str, question: str, askers: Iterable[str]) -> str:
    return new_id(folder, wording_of(question), *askers)


def conversation_key(workspace: Workspace, folder: str, person: str, conversation: str) -> str:
    return new_id(folder, workspace.tree.person_folder(person), nfc(conversation))


def summaries(workspace: Workspace, folder: str) -> dict[str, Summary]:
    """The hand-offs in one site's folder, by path."""
    stamps = workspace.tree.stamps([folder])
    if not stamps:
        return {}
    known = _load(_file(workspace, folder))
    found, changed = {}, 0
    for path, stamp in stamps.items():
        summary = known.get(path)
        if not summary or summary.stamp != stamp or stamp == UNSETTLED:
            summary = _summary(workspace, folder, path, stamp)
            changed += 1
        found[path] = summary
    if changed > len(found) // _SAVED_PER_PARSE:
        save_summaries(workspace, folder, found)
    return found


def save_summaries(workspace: Workspace, folder: str, found: Mapping[str, Summary]) -> None:
    with suppress(OSError):  # Then the next call parses them again.
        replace_file(_file(workspace, folder), json.dumps(found).encode(), mode=0o600)


def site_folders(workspace: Workspace) -> list[str]:
    top = workspace.layout.folders.handoffs
    path = workspace.tree.root / top
    return [f"{top}/{site}" for site in os.listdir(path)] if path.is_dir() else []


def count_open(workspace: Workspace) -> int:
    """How many hand-offs wait for a person, over all sites."""
    of_sites = (summaries(workspace, folder).values() for folder in site_folders(workspace))
    return sum(bool(summary.subject) for of_site in of_sites for summary in of_site)


def _file(workspace: Workspace, folder: str) -> Path:
    name = new_id(folder, str(workspace.policy.signature), __version__)
    return cache_dir() / "handoffs" / vault_id(workspace.tree.root) / f"{name}.json"


def _load(file: Path) -> Mapping[str, Summary]:
    with suppress(OSError, ValueError, TypeError, AttributeError):
        return _parsed(file.read_bytes())
    return {}


@lru_cache(maxsize=4)
def _parsed(saved: bytes) -> Mapping[str, Summary]:
    """A server reads the same file for question after question."""
    return {path: Summary._make(fields) for path, fields in json.loads(saved).items()}


def _summary(workspace: Workspace, folder: str, path: str, stamp: str) -> Summary:
    note = next(iter(Reader(workspace.tree).each([path])), None)
    if not note or workspace.layout.kind_of(path) != kinds.HANDOFF:
        return Summary(stamp)
    known = HandoffNote(note, workspace.layout)
    keys = [conversation_key(workspace, folder, *each) for each in known.conversations]
    subject = ""
    if known.is_open(workspace.policy):
        subject = keys[0] if known.transcript and keys else question_key(folder, known.question, known.askers)
    return Summary(
        stamp,
        subject,
        ids=" ".join(entry.id for entry in known.asks),
        conversations=" ".join(keys),
        is_paused=known.is_paused(workspace.policy),
        may_owe=bool(keys and (known.answer or known.outgoing)),
    )
