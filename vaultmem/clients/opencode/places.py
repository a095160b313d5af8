"""Where OpenCode keeps its sessions on this machine."""

import os
from pathlib import Path


def databases() -> list[Path]:
    """The SQLite files that hold the sessions. A build from Nix or from source has one named after its channel."""
    folder = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "opencode"
    named = os.environ.get("OPENCODE_DB")
    return [folder / named] if named else sorted(folder.glob("opencode*.db")) or [folder / "opencode.db"]
