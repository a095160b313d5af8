"""memsearch's daily files: YYYY-MM-DD.md, with a `### HH:MM` section for each turn."""

import re
from collections.abc import Iterator
from pathlib import Path

from vaultmem.base.clock import Clock
from vaultmem.base.errors import UnreadableNote
from vaultmem.memory.projects import project_of
from vaultmem.memory.sessions.diary import SOURCE_PREFIX, Draft, turn_id
from vaultmem.memory.sessions.transcript import without_withheld
from vaultmem.notes.entries.entry import new_id
from vaultmem.notes.properties import date_in
from vaultmem.notes.source import decode

_SECTION = re.compile(r"^#{2,3} (?:Session )?((?:[01]?\d|2[0-3]):[0-5]\d)\b.*$", re.MULTILINE)
_ANCHOR = re.compile(r"<!--\s*session:([\w-]*)(?:\s+turn:([\w-]*))?[^\n]*?-->")


def memsearch_drafts(file: Path, clock: Clock) -> Iterator[Draft]:
    """A section that names its turn gets that turn's id, so capturing the transcript too adds nothing."""
    if not (day := date_in(file.stem)):
        raise UnreadableNote("its name has no date. Only memsearch's daily files, YYYY-MM-DD.md, can be brought in.")
    project = next((project_of(str(folder.parent)) for folder in file.parents if folder.name == ".memsearch"), None)
    opening, *parts = _SECTION.split(decode(file.read_bytes()).text)
    seen = set()
    for time, section in [("00:00", re.sub(r"(?m)^# .*", "", opening)), *zip(parts[::2], parts[1::2], strict=True)]:
        if text := without_withheld(_ANCHOR.sub("", section)):
            anchor = _ANCHOR.search(section)
            names_turn = anchor and anchor[1] and anchor[2]
            id = turn_id(anchor[2]) if anchor and names_turn and anchor[2] not in seen else new_id(day, time, text)
            seen.add(anchor and anchor[2])
            source = f"{SOURCE_PREFIX}{anchor[1]}/{anchor[2]}" if anchor and names_turn else f"memsearch:{day}/{id}"
            yield Draft(id, clock.parse(f"{day}T{time:0>5}"), project, source, text)
