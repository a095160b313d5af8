"""What every backend offers, and how calls and results cross from one process to another."""

from __future__ import annotations

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Any, NamedTuple, get_args, get_origin, get_type_hints

from vaultmem.base.errors import InvalidInput
from vaultmem.base.progress import Progress, no_progress
from vaultmem.vault.operations import Arguments, Operation

if TYPE_CHECKING:
    from vaultmem.clients.connections import Target
    from vaultmem.clients.protocol import Client

ANSWER_SECONDS = 150.0
"""How long a call waits for a server or a watcher. A chat model may need most of it."""


_field_types = cache(get_type_hints)


class Caller(NamedTuple):
    """Who calls a vault on this machine. On a server, the token decides the operator and the scopes."""

    operator: str | None = None
    scopes: Sequence[str] | None = None
    progress: Progress = no_progress


class Backend(ABC):
    """One vault, as a door reaches it."""

    address: str
    """The vault's folder, or the server's URL."""
    folder: Path | None = None
    """Where its notes lie, if they are on this machine."""
    place: Path
    """What stands for the vault in this machine's records."""
    options: list[str]
    """What names the vault on a command line."""
    operator: str | None = None
    """The one that the caller named, if any."""

    @abstractmethod
    def call(self, name: str, arguments: Arguments) -> Any:
        """Carry out an operation. Gives its dataclass, or raises its VaultError."""

    @abstractmethod
    def target(self, client: Client, project: str | None) -> Target:
        """What `connect` must know to lead a client here. Raises Refused if the client could not use this vault."""

    def offers(self, operation: Operation) -> bool:
        return True

    def ensure_watcher(self, *, sync_now: bool = False) -> None:  # noqa: B027
        """See that the vault is kept indexed and synced. A server does that by itself."""

    def start_summaries(self) -> None:  # noqa: B027
        """Have the chat model sum up new turns in the background. A server has no transcripts to do it from."""

    def start_learning(self, client: str, session: str) -> None:  # noqa: B027
        """Have a client read one of its finished sessions in the background. That needs a clone."""

    @abstractmethod
    def close(self) -> None: ...


def to_json(value: object) -> bytes:
    """Raises InvalidInput for what JSON cannot carry."""
    try:
        return json.dumps(value, default=_plain, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"an argument cannot be sent: {error}.", "Give texts, numbers or lists.") from None


def _plain(value: Any) -> object:
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if _is_dataclass(value):
        return vars(value)
    if hasattr(value, "keys"):
        return dict(value)
    if isinstance(value, bytes):
        raise TypeError("it is bytes")
    return list(value)


def _is_dataclass(value: object) -> bool:
    return hasattr(value, "__dataclass_fields__")


def result_from(fields: Any, kind: Any) -> Any:
    """A result of this type, from its JSON. Raises TypeError or AttributeError if that has another shape.

    msgspec and pydantic do this too, but importing either would take a warm call past its time.
    """
    if fields is None:
        return None
    if get_origin(kind) is UnionType:  # In a result, only `X | None` holds dataclasses.
        return result_from(fields, get_args(kind)[0])
    if get_origin(kind) is tuple:
        return tuple(result_from(item, get_args(kind)[0]) for item in fields)
    if _is_dataclass(kind):
        kinds = _field_types(kind)
        return kind(**{name: result_from(value, kinds[name]) for name, value in fields.items() if name in kinds})
    return fields
