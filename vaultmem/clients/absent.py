"""What stands in for the parts that a client lacks: hooks, transcripts or memories of its own."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path
    from typing import Any, BinaryIO


def read(payload: dict[str, Any]) -> None:
    """No event is this client's."""


def reply(event: str, text: str) -> str:
    return ""


def find_all(hooks_file: Path | None = None) -> list[Path]:
    return []


def of_session(session: str) -> list[Path]:
    return []


def recognises(path: Path) -> bool:
    return False


def open_file(path: Path) -> BinaryIO:
    raise FileNotFoundError(f"{path} is no transcript of this client")


def folders(named: Path | None = None, checkouts: Iterable[str] = ()) -> list[Any]:
    return []
