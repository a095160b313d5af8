"""How a command is declared, and what it is given when it runs."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vaultmem import backends
from vaultmem.backends.backend import Backend, Caller
from vaultmem.backends.proxy import vault_behind
from vaultmem.base.errors import InvalidInput
from vaultmem.base.places import SERVER_VARIABLE, connections_file, named_vault
from vaultmem.cli.terminal import ProgressBar

if TYPE_CHECKING:
    from vaultmem import Vault
    from vaultmem.clients.workplace import Workplaces

_OF_THIS_MACHINE = ("init", "config", "serve", "token", "watch", "backup", "restore")
"""The commands that never go to a server."""
_NOT_BY_CONNECTION = ("init", "restore", "hook", "completion")
_IN_A_PROJECT = (
    "context",
    "recall",
    "search",
    "read",
    "hot",
    "log",
    "lesson",
    "episode",
    "note",
    "ingest",
    "reflect",
    "distill",
)


class Argument:
    """What argparse's `add_argument` takes."""

    def __init__(self, name: str, help: str, *, piped: bool = False, **options: Any) -> None:
        """`piped`: a value of `-` is read from stdin."""
        self.name = name
        self.piped = piped
        self.options = {"help": help, **options}
        if not name.startswith("-"):
            self.options.setdefault("metavar", name.upper())


def flag(name: str, help: str, **options: Any) -> Argument:
    return Argument(name, help, action="store_true", **options)


FILTERS = (
    Argument("--folder", "only in this folder; repeat for any of several", action="append"),
    Argument("--tag", "only with this tag or one nested in it; repeat for all of several", action="append"),
    Argument("--kind", "only of this kind, such as decision; repeat for any of several", action="append"),
    Argument(
        "--where",
        "only with this property; also !=, <, <=, > and >=; repeat for all of several",
        action="append",
        metavar="KEY=VALUE",
    ),
    Argument("--since", 'only dated from then on: 2026-03, or words such as "last week"', metavar="DATE"),
    Argument("--until", "only dated up to then", metavar="DATE"),
)
TODAY = Argument("--today", 'the day from which "last week" counts (default: today)', metavar="DATE")


def filters_of(call: Call) -> dict[str, Any]:
    """The values of FILTERS and TODAY."""
    return {name: getattr(call, name) for name in ("folder", "tag", "kind", "where", "since", "until", "today")}


def text_or_stdin(given: str) -> str:
    """A text from the command line, or from stdin for `-`. Bytes that are not UTF-8 are read as in any file."""
    is_utf8 = given.isascii() or not any("\udc80" <= char <= "\udcff" for char in given)
    if given != "-" and is_utf8:
        return given
    from vaultmem.base.encoding import decode

    if given != "-":
        return decode(os.fsencode(given))[0]
    if sys.stdin is None:
        raise InvalidInput("a text of `-` is read from stdin, which is closed.", "Pipe the text in.")
    return decode(sys.stdin.buffer.read())[0].replace("\r\n", "\n")


class Call(argparse.Namespace):
    """The parsed arguments, and the vault that they name."""

    server: str | None
    vault_path: str | None
    token_file: str | None
    project: str | None
    connected_to = ""
    """The vault or the server, if the current folder's connection chose it."""

    def choose_place(self, command: Command) -> None:
        """Take the server of --server or VAULTMEM_SERVER, or else what the current folder is connected to."""
        group = command.name.split()[0]
        is_local = group in _OF_THIS_MACHINE
        url = self.server
        if url is None and not is_local and not self.vault_path:
            url = os.environ.get(SERVER_VARIABLE) or None
        needs_none = group in _NOT_BY_CONNECTION or (group == "connect" and (self.remove or not self.client))
        if url is None and not self.vault_path and not needs_none:
            url = self._follow_connection(is_local=is_local)
        if url is None:
            return
        if is_local:
            raise InvalidInput(
                f"`{command.name}` works on this machine only.", "Run it on the server, without --server."
            )
        if command.name != "hook" and (self.vault_path or self.operator or self.scopes):
            raise InvalidInput("with a server, the token decides --vault, --operator and --scope.", "Leave them out.")
        self.server = url

    def _follow_connection(self, *, is_local: bool) -> str | None:
        """Name the current folder's vault, or give its server's address."""
        if not connections_file().exists():
            return None
        from vaultmem.clients.workplace import connection_for_commands

        connection = connection_for_commands()
        if not connection or (connection.token_file and is_local):
            return None
        self.connected_to = connection.place
        if not connection.token_file:
            self.vault_path = connection.place
            return None
        self.token_file = self.token_file or connection.token_file
        return connection.place

    def choose_project(self, command: Command) -> None:
        """With no --project, take that of the current folder."""
        if self.project is not None or command.name.split()[0] not in _IN_A_PROJECT or command.name == "lesson import":
            return
        anywhere = command.name == "lesson add"  # Or it would steer every project.
        if self.sees_team and (anywhere or connections_file().exists()):
            writes = "request_id" in self
            self.project = self.workplaces().project_for_commands(os.getcwd(), claim=writes, anywhere=anywhere)

    @property
    def sees_team(self) -> bool:
        """Projects are the team's, so a caller without that scope has none."""
        return not self.scopes or "team" in self.scopes

    def workplaces(self) -> Workplaces:
        from vaultmem.clients.workplace import Workplaces

        return Workplaces(self.backend.address, vault_behind(self.backend.call).intake)

    def read_stdin(self, command: Command) -> None:
        """Replace the one argument that is `-` with the text on stdin."""
        names = [argument.name.lstrip("-") for argument in command.arguments if argument.piped]
        piped = [name for name in names if getattr(self, name) == "-"]
        if len(piped) > 1:
            raise InvalidInput("only one text can be read from stdin.", "Give the others as arguments.")
        for name in names:
            setattr(self, name, text_or_stdin(getattr(self, name)))

    @property
    def vault(self) -> Vault:
        """Each of its methods is a call on the backend."""
        return vault_behind(self.backend.call, self.project)

    @cached_property
    def backend(self) -> Backend:
        return backends.choose(self.server, self.token_file, self.find_root, self.caller)

    @property
    def caller(self) -> Caller:
        return Caller(self.operator or os.environ.get("VAULTMEM_OPERATOR"), self.scopes, ProgressBar())

    def find_root(self) -> Path:
        """The folder of the vault on this machine. Raises NotFound."""
        if (root := named_vault(self.vault_path)) and root.is_dir():
            return root
        from vaultmem.base.settings.loading import find_vault

        return find_vault(self.vault_path)

    def close(self) -> None:
        if "backend" in vars(self):
            self.backend.close()


class Command:
    """The declaration of a command. `run` returns a result, which is printed as JSON or through `show`."""

    def __init__(
        self,
        name: str,
        summary: str,
        *arguments: Argument,
        example: str,
        run: Callable[[Call], Any],
        show: Callable[[Any, Call], str] = lambda result, call: "",
        failed: Callable[[Any], bool] = lambda result: False,
    ) -> None:
        self.name = name
        self.summary = summary
        self.arguments = arguments
        self.example = example
        self.run = run
        self.show = show
        self.failed = failed
