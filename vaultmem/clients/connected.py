"""This machine's record of what was connected to which vault. It decides what is captured, and where commands go."""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from itertools import takewhile
from pathlib import Path

from vaultmem.base.errors import InvalidSettings
from vaultmem.base.files import make_folder, replace_file
from vaultmem.base.places import connections_file, private_dir
from vaultmem.base.processes import locked
from vaultmem.base.repository import Marks, Repository
from vaultmem.clients.registry import CLIENTS

_MOST_CHECKOUTS = 500


@dataclass
class Connection:
    """One run of `connect`."""

    client: str
    hooks_file: str
    place: str
    """A vault's folder, or a server's address."""
    token_file: str = ""
    """Only a server has one."""
    has_hooks: bool = True
    """False if the hooks are those for every project, or the plugin's."""
    learns: bool = False
    """Whether the client reads each finished session, to propose lessons."""
    read_only: bool = False
    """Its client gets memory, and nothing of its work is kept."""
    folder: str = ""
    """Where it was run. Empty for every project."""
    package: str = "."
    """That folder, from the top of its checkout."""
    pinned: str | None = None
    """The project that a person named."""
    project: str | None = None
    """The name that the vault last gave."""
    remotes: list[str] = field(default_factory=list)
    roots: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    checkouts: list[str] = field(default_factory=list)
    """The worktrees and clones in which sessions ran. Their turns are known by these once they are removed."""

    @property
    def marks(self) -> Marks:
        return Marks(frozenset(self.remotes), frozenset(self.roots), frozenset(self.folders))

    @property
    def name(self) -> str:
        """Its project's, as far as this machine knows."""
        return self.pinned or self.project or Path(self.folder).name

    @property
    def top(self) -> Path:
        """That of the checkout in which it was made."""
        folder = Path(self.folder)
        return (folder, *folder.parents)[len(Path(self.package).parts)]

    def note(self, repository: Repository) -> None:
        """Add what a checkout of its repository shows."""
        self.remotes, self.roots, self.folders = map(sorted, self.marks.joined(repository.marks))
        checkouts = dict.fromkeys([*self.checkouts, str(repository.main), str(repository.top)])
        self.checkouts = list(checkouts)[-_MOST_CHECKOUTS:]

    def set_folder(self, repository: Repository) -> None:
        self.folder = str(repository.folder)
        self.package = os.path.relpath(repository.folder, repository.top)
        self.note(repository)

    def hook_words(self) -> list[str]:
        """The words of one of its installed commands. None if they are gone, or cannot be read."""
        with suppress(OSError, ValueError, IndexError, InvalidSettings):
            words = shlex.split(CLIENTS[self.client].settings.installed_hooks(Path(self.hooks_file))[0])
            return list(takewhile("||".__ne__, words))
        return []

    def hooks_file_in(self, top: Path) -> Path:
        """Where its hooks lie if the checkout has moved here."""
        return top / self.package / Path(self.hooks_file).relative_to(self.folder)


def token_file(place: str, hooks_file: Path) -> Path:
    """Where one connection's token is kept. A client's own files may be committed, and its hooks get no variables."""
    return private_dir() / f"{sha256(os.fsencode(f'{place} {hooks_file}')).hexdigest()[:16]}.token"


def load_connections() -> list[Connection]:
    """Raises InvalidSettings."""
    file = connections_file()
    try:
        stored = json.loads(file.read_bytes()).items()
        found = [Connection(**value) if isinstance(value, dict) else _from_place(key, value) for key, value in stored]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError, AttributeError):
        raise InvalidSettings(f"{file} cannot be read.", "Delete it, and run `vaultmem connect` again.") from None
    return [connection for connection in found if connection]


@contextmanager
def changing_connections() -> Iterator[list[Connection]]:
    """The connections, to change in place. They are saved at the end."""
    file = connections_file()
    make_folder(file.parent)
    with locked(file.parent):
        connections = load_connections()
        yield connections
        data = json.dumps({each.hooks_file: asdict(each) for each in connections}, indent=2).encode()
        if not connections:
            file.unlink(missing_ok=True)
        elif not file.exists() or data != file.read_bytes():
            replace_file(file, data, mode=0o600)


def _from_place(hooks_file: str, place: str) -> Connection | None:
    """A connection that was stored as its place alone, as by version 0.1.0. Its hooks tell the rest."""
    file = Path(hooks_file)
    client = next((client for client in CLIENTS.values() if client.settings.owns(file)), None)
    if not client:
        return None
    connection = Connection(
        client.name, hooks_file, place, "" if os.path.isabs(place) else str(token_file(place, file))
    )
    if file != client.settings.hooks_file(True) and not client.settings.TRAITS.is_for_people:
        depth = len(client.settings.hooks_file(False).relative_to(Path.cwd()).parts)
        connection.set_folder(Repository(file.parents[depth - 1]))
    connection.pinned = value_in(connection.hook_words(), "--project")
    return connection


def value_in(words: list[str], name: str) -> str | None:
    """That of the word NAME=VALUE."""
    return next((word.removeprefix(f"{name}=") for word in words if word.startswith(f"{name}=")), None)
