"""The turns of runs that had VAULTMEM_CAPTURE=0. They stay in their transcripts, so this machine remembers them."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from vaultmem.base.files import make_private
from vaultmem.base.places import private_dir

VARIABLE = "VAULTMEM_CAPTURE"


def is_opted_out() -> bool:
    return os.environ.get(VARIABLE, "").strip().lower() in ("0", "false", "no", "off")


def passed_over() -> set[str]:
    """Their ids, which are the same in a fork of the session and for every vault."""
    with suppress(FileNotFoundError):
        return set(_file().read_text(encoding="ascii", errors="replace").split())
    return set()


def pass_over(id: str) -> None:
    make_private(private_dir())
    with _file().open("a", encoding="ascii") as file:
        file.write(f"\n{id}")


def prompt_id(session: str, asked: str) -> str:
    """Stands for a turn from its start, since a run that is killed reaches no hook that could note its own id."""
    return sha256(f"{session} {' '.join(asked.split())}".encode(errors="replace")).hexdigest()[:16]


def _file() -> Path:
    """It is beside the settings, since the cache may be deleted."""
    return private_dir() / "uncaptured-turns"
