"""The backend of a machine with no clone. A server does the work, apart from what needs this machine's own files."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from vaultmem.backends.backend import ANSWER_SECONDS, Backend
from vaultmem.backends.proxy import vault_behind
from vaultmem.backends.queue import WriteQueue
from vaultmem.backends.server import RETRIES, Server, checked_url
from vaultmem.base.errors import InvalidSettings, Refused, VaultError
from vaultmem.base.names import checked_name
from vaultmem.base.places import TOKEN_VARIABLE, expanded, private_dir
from vaultmem.base.progress import Progress, no_progress
from vaultmem.base.scopes import Scopes
from vaultmem.vault.operations import TOOLS, Arguments, Operation

if TYPE_CHECKING:
    from vaultmem import CaptureReport, Check, CheckReport, ImportReport, Told, WriteOptions
    from vaultmem.clients.connected import Connection
    from vaultmem.clients.connections import Target
    from vaultmem.clients.protocol import Client

_HOOK_SECONDS = 4.5
"""Within the time that the prompt hook has, so that it can still tell why."""
_UNENCRYPTED = "this is plain HTTP, so the token and all that is captured cross the network unencrypted. Use https."


class HttpBackend(Backend):
    """A server's address, and the file of its token if that is not in VAULTMEM_TOKEN."""

    def __init__(
        self, url: str, token_file: str | None, progress: Progress = no_progress, *, is_hook: bool = False
    ) -> None:
        """The token is not read yet, so that a hook can keep its turns even when the token is gone."""
        self._token_file = expanded(token_file).absolute() if token_file else None
        self._progress = progress
        self._timeout, self._retries = (_HOOK_SECONDS, 0) if is_hook else (ANSWER_SECONDS, RETRIES)
        self.address = url.strip().rstrip("/")
        self.options = ["--server", url, *(["--token-file", str(self._token_file)] if token_file else [])]
        self.place = self._token_file or _place_of(url)

    def call(self, name: str, arguments: Arguments) -> Any:
        match name:
            case "capture":
                return self._capture(**arguments)
            case "lesson_import":
                return self._import_memories(**arguments)
            case "doctor":
                return self._doctor(arguments.get("fix", False))
            case "told":
                return self._told(arguments.get("session"), arguments.get("since"))
            case "message_import_file":
                raise Refused(
                    "a server cannot read this machine's file.", "Give `-` as the file, and pipe the text in."
                )
            case "status":
                return replace(self._server.call(name, arguments), watcher="on the server")
        return self._server.call(name, arguments)

    def target(self, client: Client, project: str | None) -> Target:
        from vaultmem.clients.connections import Target
        from vaultmem.clients.workplace import namer_of

        vault, server = vault_behind(self.call), self._server
        identity, traits = vault.whoami(), client.settings.TRAITS
        kind, scope = ("person", "people") if traits.is_for_people else ("team", "team")
        if not Scopes.parse(identity.scopes).reaches(kind):
            raise Refused(
                f"this token does not open what {client.title} needs.", f"Ask for one with `--scope {scope}`."
            )
        is_unencrypted = server.url.lower().startswith("http:") and not server.is_loopback
        return Target(
            server.url,
            identity.operator,
            project and checked_name(project, "project"),
            namer_of(vault.intake),
            TOOLS,
            server.token,
            warnings=(_UNENCRYPTED,) if is_unencrypted else (),
            read_only=identity.read_only,
        )

    def offers(self, operation: Operation) -> bool:
        return operation.is_served

    def close(self) -> None:
        if "_server" in vars(self):
            self._server.close()

    @cached_property
    def _server(self) -> Server:
        try:
            token = self._token_file.read_text(encoding="utf-8-sig", errors="replace") if self._token_file else None
        except OSError as error:
            problem = f"the token in {self._token_file} cannot be read: {error.strerror}."
            raise InvalidSettings(problem, "Check the path, or run `vaultmem connect` again.") from None
        return Server(self.address, token, self._timeout, self._retries)

    def _capture(
        self, transcripts: Iterable[str], *, all: bool, dry_run: bool, project: str | None = None
    ) -> CaptureReport:
        """Transcripts are read and masked here, and only each turn's extract is sent."""
        from vaultmem.clients.capture import Capture, Destination
        from vaultmem.clients.workplace import Workplaces

        vault = vault_behind(self.call)
        vault.whoami()  # A wrong address or token is told even if there is nothing to send.
        if not dry_run:
            WriteQueue(self).deliver()
        destination = Destination(self.place, vault.intake, project, self._progress, dry_run=dry_run)
        return Capture(destination, Workplaces(self.address, vault.intake)).chosen(transcripts, all=all)

    def _import_memories(
        self, folder: str | None, include_user: bool, project: str | None = None, **options: Unpack[WriteOptions]
    ) -> ImportReport:
        from vaultmem.clients.memories import import_memories
        from vaultmem.clients.workplace import Workplaces

        intake = vault_behind(self.call, project).intake
        return import_memories(Workplaces(self.address, intake), intake, folder, include_user, options)

    def _told(self, session: str | None, since: str | None) -> Told:
        """Each connection to a server keeps its records under its own token's file."""
        from vaultmem.base.clock import Clock
        from vaultmem.clients.connected import load_connections
        from vaultmem.clients.told import told_in

        url = checked_url(self.address)
        connected = (Path(each.token_file) for each in load_connections() if each.place == url)
        return told_in({self.place, *connected}, Clock(""), session, since)

    def _doctor(self, fix: bool) -> CheckReport:
        """Check each client that is connected to this server. `fix` mends their hooks, and sends what waits."""
        from vaultmem.backends.mending import mend_connections
        from vaultmem.base.results import OK, Check, CheckReport
        from vaultmem.clients.connections import installed
        from vaultmem.clients.registry import CLIENTS

        url = checked_url(self.address)
        mended = mend_connections(None) if fix else []
        connected = [connection for client in CLIENTS.values() for connection in installed(client, url)]
        checks = [check for connection in connected for check in _connection_checks(connection, fix=fix)]
        return CheckReport((*mended, *(checks or [_server_check(self), Check("hooks", OK, "not in use")])))


def _place_of(url: str) -> Path:
    """One server may hold several vaults, and the token picks one."""
    both = f"{url} {os.environ.get(TOKEN_VARIABLE, '')}"
    return private_dir() / hashlib.sha256(os.fsencode(both)).hexdigest()[:16]


def _connection_checks(connection: Connection, *, fix: bool) -> Iterator[Check]:
    from vaultmem.base.results import OK, Check
    from vaultmem.health.doctor.clients import hook_problems

    backend = HttpBackend(connection.place, connection.token_file, is_hook=True)
    yield _server_check(backend)
    yield WriteQueue(backend).check(fix=fix)
    yield from hook_problems(backend.place, connection) or [Check("hooks", OK, f"connected in {connection.hooks_file}")]


def _server_check(backend: Backend) -> Check:
    from vaultmem.base.results import FAIL, OK, Check

    try:
        identity = vault_behind(backend.call).whoami()
    except VaultError as error:
        return Check("server", FAIL, str(error))
    return Check("server", OK, f"{backend.address} knows you as {identity.operator}, in {', '.join(identity.scopes)}")
