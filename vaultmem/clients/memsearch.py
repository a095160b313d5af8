"""memsearch's daily files: YYYY-MM-DD.md, with a `### HH:MM` section for each turn."""

import re
from collections.abc import Iterator
from pathlib import Path

from vaultmem.base.clock import Clock
from vaultmem.base.dates import date_in
from vaultmem.base.errors import UnreadableNote
from vaultmem.clients.withheld import private_parts, without_withheld
from vaultmem.entries.entry import new_id
from vaultmem.memory.turns import Draft, turn_id
from vaultmem.notes.text import Source
from vaultmem.writing.likely_secrets import Masker

_SECTION = re.compile(r"^#{2,3} (?:Session )?((?:[01]?\d|2[0-3]):[0-5]\d)\b.*$", re.MULTILINE)
_ANCHOR = re.compile(r"<!--\s*session:([\w-]*)(?:\s+turn:([\w-]*))?[^\n]*?-->")


def folder_of_daily_file(file: Path) -> str | None:
    """Where its work was done, if it still lies there."""
    return next((str(folder.parent) for folder in file.parents if folder.name == ".memsearch"), None)


def memsearch_drafts(file: Path, clock: Clock) -> Iterator[Draft]:
    """A section that names its turn gets that turn's id, so capturing the transcript too adds nothing."""
    if not (day := date_in(file.stem)):
        raise UnreadableNote("its name has no date. Only memsearch's daily files, YYYY-MM-DD.md, can be brought in.")
    opening, *parts = _SECTION.split(Source.of(file.read_bytes()).text)
    sections = [("00:00", re.sub(r"(?m)^# .*", "", opening)), *zip(parts[::2], parts[1::2], strict=True)]
    seen_turns, masker = set(), Masker()
    for time, section in sections:
        text = without_withheld(_ANCHOR.sub("", section))
        if not text:
            continue
        masker.learn([text], private_parts(section))
        anchor = _ANCHOR.search(section)
        session, turn = anchor.groups() if anchor else (None, None)
        id = turn_id(turn) if session and turn and turn not in seen_turns else new_id(day, time, text)
        seen_turns.add(turn)
        source = f"claude-code:{session}/{turn}" if session and turn else f"memsearch:{day}/{id}"
        yield Draft(id, clock.parse(f"{day}T{time:0>5}"), None, source, masker.mask(text))
