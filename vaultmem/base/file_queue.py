"""A queue on disk, with one JSON file for each item, so that it outlasts a restart and processes can share it."""

import json
import os
import time
from pathlib import Path
from typing import Any

from vaultmem.base.files import replace_file


class FileQueue:
    """A file is named `NANOSECONDS-RANDOM.json`, by when its item was added. To take an item out, delete its file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, item: object) -> Path:
        """Store an item durably, for this user alone to read. Raises OSError."""
        file = self.folder / f"{time.time_ns():020}-{os.urandom(8).hex()}.json"
        self.write(file, item)
        return file

    def waiting(self) -> list[Path]:
        """Oldest first. Stored names differ in their leading zeros, so the times are compared as numbers."""
        files = (file for file in self.folder.glob("*-*.json") if file.name.partition("-")[0].isdecimal())
        return sorted(files, key=lambda file: (self.added_at(file), file.name))

    @staticmethod
    def added_at(file: Path) -> int:
        """In nanoseconds since the epoch."""
        return int(file.name.partition("-")[0])

    @staticmethod
    def read(file: Path) -> Any:
        """Raises FileNotFoundError if another process has taken the item, and ValueError if the file is damaged."""
        return json.loads(file.read_bytes())

    @staticmethod
    def write(file: Path, item: object) -> None:
        replace_file(file, json.dumps(item).encode(), mode=0o600)
