"""How far each transcript has been read. Without that, capture reads all and stores the same.

It would only miss a rewind in a client that deletes the turns.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import BinaryIO

from vaultmem.base.files import replace_file
from vaultmem.base.places import cache_dir, vault_id
from vaultmem.entries.entry import new_id
from vaultmem.memory.turns import Turn

_TAIL = 200


@dataclass
class Bookmark:
    """How far one transcript has been read. It holds no text, so forgetting need not reach it."""

    path: str
    rules: str
    """What decided which turns were stored."""
    folder: str = ""
    """Where the session began."""
    turn: int = 0
    """Where the last turn starts."""
    end: int = 0
    tail: str = ""
    last_id: str = ""
    last_time: str = ""
    hiding: list[int] = field(default_factory=list)
    """Where the turns start that hide a value. They are read again, since a later turn may repeat it."""
    known: dict[str, tuple[str, str, bool]] = field(default_factory=dict)
    """Where a rewind deletes turns: by the uuid of each that was seen, its session, its time and whether it is gone."""

    def compare(self, turns: Iterable[Turn], *, is_whole: bool) -> list[Turn]:
        """Note which turns the transcript has now. Gives those that have gone or come back, without text."""
        now = {uuid: (session, time, is_whole or is_gone) for uuid, (session, time, is_gone) in self.known.items()}
        now |= {turn.uuid: (turn.session, turn.time, False) for turn in turns}
        changed = [
            Turn(uuid, session, time, self.folder, 0, "", is_command=False, is_rewound=not was_gone)
            for uuid, (session, time, was_gone) in self.known.items()
            if now[uuid][2] != was_gone
        ]
        self.known = now
        return changed


def tail_of(file: BinaryIO, end: int) -> str:
    """A hash of the bytes before an offset. It tells a transcript that grew from one that was rewritten."""
    file.seek(max(end - _TAIL, 0))
    return new_id(file.read(min(end, _TAIL)).hex())


class Bookmarks:
    """The bookmarks of one vault, in the cache."""

    def __init__(self, root: Path) -> None:
        self.folder = cache_dir() / "cursors" / vault_id(root)

    def load(self, transcript: Path, rules: str) -> Bookmark:
        with suppress(OSError, ValueError, TypeError):
            bookmark = Bookmark(**json.loads(self._file(transcript).read_bytes()))
            return bookmark if bookmark.rules == rules else Bookmark(str(transcript), rules, known=bookmark.known)
        return Bookmark(str(transcript), rules)

    def save(self, bookmark: Bookmark) -> None:
        with suppress(OSError):
            replace_file(self._file(Path(bookmark.path)), json.dumps(asdict(bookmark)).encode())

    def transcripts(self) -> list[Path]:
        """Every one that was read, wherever it lies."""
        found = []
        for file in self.folder.glob("*.json"):
            with suppress(OSError, ValueError, LookupError):
                found.append(Path(json.loads(file.read_bytes())["path"]))
        return found

    def _file(self, transcript: Path) -> Path:
        return self.folder / f"{new_id(str(transcript))}.json"
