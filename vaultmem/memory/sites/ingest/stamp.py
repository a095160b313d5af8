"""When a site was last ingested. The day is in a file's name, which no search reads and no merge can clash on."""

import re
from contextlib import suppress
from datetime import date

from vaultmem.memory.desk import Desk
from vaultmem.notes.writing.change import Change

_TEXT = b"`vaultmem site ingest` last read this site's sources on the day in this file's name.\n"


def last_ingested(desk: Desk, site_folder: str) -> date | None:
    """`site_folder` is the folder's name (`shop`) or its path in the vault (`sites/shop`)."""
    folder = site_folder if "/" in site_folder else f"{desk.layout.folders.sites}/{site_folder}"
    return max(_stamps(desk, folder).values(), default=None)


def stamp_today(desk: Desk, change: Change, folder: str) -> None:
    today = f"{folder}/ingested-{desk.clock.now():%Y-%m-%d}.stamp"
    change.read(today)
    change.put(today, _TEXT)
    for path in _stamps(desk, folder).keys() - {today}:
        change.read(path)
        change.delete(path)


def _stamps(desk: Desk, folder: str) -> dict[str, date]:
    stamps = {}
    for path in desk.tree.files([folder]):
        if found := re.fullmatch(r"/ingested-([\d-]{10})\.stamp", path.removeprefix(folder)):
            with suppress(ValueError):
                stamps[path] = date.fromisoformat(found[1])
    return stamps
