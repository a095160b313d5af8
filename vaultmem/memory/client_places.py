"""Where Claude Code keeps its settings, transcripts and memory on this machine."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from vaultmem.base.places import expanded
from vaultmem.memory.projects import repository_of

RETENTION_DAYS = 365
"""How long the client should keep its transcripts."""


def client_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def client_settings() -> dict[str, object]:
    with suppress(OSError, ValueError):
        loaded = json.loads((client_home() / "settings.json").read_bytes())
        return loaded if isinstance(loaded, dict) else {}
    return {}


def client_slug(folder: Path) -> str:
    """The name of the client's folder for work in this one."""
    return re.sub("[^A-Za-z0-9]", "-", str(folder))


def retention_days() -> int:
    days = client_settings().get("cleanupPeriodDays")
    return days if isinstance(days, int) else 30


def moved_memory_folders() -> list[Path]:
    """The one that the client's settings name in place of each project's own, if they do."""
    moved = client_settings().get("autoMemoryDirectory")
    return [expanded(moved)] if isinstance(moved, str) else []


def memory_folders_of(transcript: str, folder: str) -> list[Path]:
    """Those that one session may have written to. A worktree uses its main repository's."""
    places = moved_memory_folders()
    if transcript:
        beside = Path(transcript).parent
        places += [
            beside / "memory",
            beside.parent / client_slug(repository_of(folder)) / "memory",
        ]
    return [place for place in dict.fromkeys(places) if place.is_dir()]
