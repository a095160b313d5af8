"""What vaultmem needs to know of a coding client. Each of its four parts is a module in the client's folder.

The modules are hooks.py (Events), config.py (Settings), history.py (Transcripts) and auto_memory.py (Memories).
The `Client` in the folder's __init__.py returns them, which is where mypy checks each against its protocol.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Protocol

if TYPE_CHECKING:  # Every prompt hook imports this module.
    from collections.abc import Iterable, Iterator, Sequence
    from pathlib import Path

    from vaultmem.base.results import Skipped
    from vaultmem.clients.events import Event
    from vaultmem.memory.lesson_import import ClientMemory
    from vaultmem.memory.turns import Turn


class Events(Protocol):
    """What the client sends to a hook, and what it takes back. This runs before every prompt: import little."""

    def read(self, payload: dict[str, Any]) -> Event | None:
        """None if another client sent it. The hook then does nothing."""

    def reply(self, event: str, text: str, payload: dict[str, Any]) -> str:
        """What a hook prints to put a text before the model. Before a tool call, that denies the call."""

    def project_folder(self, current: str) -> str:
        """The folder in which the session was started, given the one that the agent is in now."""


class Setup(NamedTuple):
    """What `connect` installs."""

    hooks: dict[str, str]
    """A shell command for each of our events."""
    server: dict[str, Any]
    """The MCP server's `command`, `args` and `env`."""
    program: list[str]
    """Our program, with the options that pin its vault."""
    operator: str
    project: str | None
    """The connected repository's."""
    asked_tools: Sequence[str]
    """The MCP tools for which the client must ask its user first."""
    unasked_tools: Sequence[str]
    """Those that it may run by itself."""

    def detached(self, event: str) -> str:
        """A command that returns at once and works on by itself, for an event that a client does not wait for."""
        return self.hooks[event].replace(f" hook {event} ", f" hook {event} --detach ")


class Traits(NamedTuple):
    """What `connect` and `doctor` need to know of a client."""

    program: str
    """Its command's name."""
    advice: str = ""
    """What `connect` adds to its report."""
    approval: str = ""
    """What the user must do before hooks run, if anything."""
    headless: str = ""
    """The arguments with which it answers one prompt from stdin. Without them it cannot learn from sessions."""
    has_hooks: bool = True
    is_for_people: bool = False
    """It is an assistant, whose turns are kept as people's messages. It has no project and no transcript."""


class Settings(ABC):
    """The client's own settings files. `user` means those for every project, else those of the current folder."""

    TRAITS: Traits

    @abstractmethod
    def home(self) -> Path:
        """Its folder for this user."""

    @abstractmethod
    def hooks_file(self, user: bool) -> Path: ...

    @abstractmethod
    def install(self, setup: Setup | None, user: bool) -> list[str]:
        """Put a setup in place of any earlier one, or with None remove it. Gives a line for each changed file."""

    @abstractmethod
    def owns(self, hooks_file: Path) -> bool: ...

    @abstractmethod
    def installed_hooks(self, hooks_file: Path) -> list[str]:
        """Our commands in that file."""

    def forget_folder(self, folder: Path) -> list[str]:
        """Remove what `install` put elsewhere for a folder that is gone."""
        return []

    def lacks_server(self, hooks_file: Path) -> bool:
        """Whether our MCP server is missing anywhere that these hooks run."""
        return False

    def runs_every_tool(self, hooks_file: Path) -> bool:
        """Whether the client is set to run even those of our tools that delete without asking."""
        return False

    def retention_days(self) -> int | None:
        """How long the client keeps its transcripts. None is for ever."""
        return None

    def set_retention(self, days: int) -> Path:
        """Gives the file that was changed. It is not called for a client that keeps them for ever."""
        raise NotImplementedError


class Transcript(Protocol):
    """One session's file, read as a stream. Offsets count bytes."""

    end: int
    """The offset after the last whole record that was read."""
    is_known: bool
    """Whether any record read so far was part of a conversation."""
    has_unread_turns: bool
    """Whether `turns` ended on what looks like a conversation, and found no turn in it. The format may be new."""
    deletes_turns: bool
    """Whether a rewind leaves no trace but that its turns are gone."""

    def first_folder(self) -> str:
        """Where the session began."""

    def is_within_a_turn(self, start: int) -> bool:
        """Whether what follows this offset goes on with a turn that began before it."""

    def turns(self, start: int = 0) -> Iterator[Turn]:
        """The last may be unfinished."""

    def rewound(self, start: int) -> list[Turn]:
        """After `turns(start)`: those that its records took back or took up again, however early they are.

        They have no text.
        """


class Transcripts(Protocol):
    """Where the client keeps its transcripts, and how they are read."""

    def find_all(self, hooks_file: Path | None = None) -> list[Path]:
        """All on this machine, or those of the sessions that one file of hooks applies to."""

    def of_session(self, session: str) -> list[Path]: ...

    def recognises(self, path: Path) -> bool:
        """Whether a file looks like one of this client's conversations with a person."""

    def changed_at(self, path: Path) -> float | None:
        """When a transcript last changed, or None if it is not there."""

    def open_file(self, path: Path) -> BinaryIO:
        """Raises OSError. A path may name a session in a database, so only this opens it."""

    def read(self, file: BinaryIO) -> Transcript: ...


class MemoryFolder(NamedTuple):
    path: Path
    worked_in: str
    """Empty if it is not known."""


class Memories(Protocol):
    """The notes that the client keeps for itself."""

    def folders(self, named: Path | None = None, checkouts: Iterable[str] = ()) -> list[MemoryFolder]:
        """The memory folders in a named folder, or else those of work in these checkouts."""

    def read(self, folder: Path, include_user: bool) -> list[ClientMemory | Skipped]: ...


class Client(ABC):
    """A subclass gives the parts that its client has. They are properties, so that each is imported on first use."""

    name: str
    """As in `connect NAME`. It also starts the `source` of each captured turn."""
    title: str
    own_rules = ""
    """How the paths of the rule files begin that it loads by itself."""

    @property
    @abstractmethod
    def settings(self) -> Settings: ...

    @property
    def events(self) -> Events:
        return _NoEvents()

    @property
    def transcripts(self) -> Transcripts:
        return _NoTranscripts()

    @property
    def memories(self) -> Memories:
        return _NoMemories()


class _NoEvents:
    def read(self, payload: dict[str, Any]) -> None:
        return None

    def reply(self, event: str, text: str, payload: dict[str, Any]) -> str:
        return ""

    def project_folder(self, current: str) -> str:
        return current


class _NoTranscripts:
    def find_all(self, hooks_file: Path | None = None) -> list[Path]:
        return []

    def of_session(self, session: str) -> list[Path]:
        return []

    def recognises(self, path: Path) -> bool:
        return False

    def changed_at(self, path: Path) -> None:
        return None

    def open_file(self, path: Path) -> BinaryIO:
        raise FileNotFoundError(f"{path} is no transcript of this client")

    def read(self, file: BinaryIO) -> Transcript:
        raise NotImplementedError  # No file can be opened.


class _NoMemories:
    def folders(self, named: Path | None = None, checkouts: Iterable[str] = ()) -> list[MemoryFolder]:
        return []

    def read(self, folder: Path, include_user: bool) -> list[ClientMemory | Skipped]:
        return []
