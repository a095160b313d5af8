"""`connect` and `doctor` for a server."""

from collections.abc import Iterator
from dataclasses import replace

from vaultmem.base.errors import Refused, VaultError
from vaultmem.base.names import checked_name
from vaultmem.base.scopes import Scopes
from vaultmem.base.wording import counted
from vaultmem.clients import connections
from vaultmem.clients.connected import Connection
from vaultmem.clients.connections import ConnectReport, Target, installed
from vaultmem.clients.registry import CLIENTS
from vaultmem.health.checks import FAIL, OK, WARN, Check, CheckReport
from vaultmem.health.doctor.clients import hook_problems
from vaultmem.memory.projects import RepositoryFacts
from vaultmem.remote.link import Link
from vaultmem.remote.queue import WriteQueue
from vaultmem.remote.server import WHOAMI, checked_url

_SECONDS = 10.0
_UNENCRYPTED = "this is plain HTTP, so the token and all that is captured cross the network unencrypted. Use https."


def connect(
    link: Link, client: str, project: str | None, *, user: bool, keep_transcripts: bool, hooks: bool
) -> ConnectReport:
    """As `Vault.connect`. Nothing is changed unless the server takes the token."""
    server, identity = link.server, link.ask(WHOAMI, {}, _SECONDS)
    traits = CLIENTS[client].settings.TRAITS
    if traits.has_hooks and identity.read_only:
        raise Refused("this token is read-only, and the hooks write. Ask for one that may write.")
    kind, scope = ("person", "people") if traits.is_for_people else ("team", "team")
    if not Scopes.parse(identity.scopes).reaches(kind):
        raise Refused(
            f"this token does not open what {CLIENTS[client].title} needs. Ask for one with `--scope {scope}`."
        )
    pinned = project and checked_name(project, "project")

    def namer(facts: RepositoryFacts, *, claim: bool) -> str:
        return link.name_of(facts, claim=claim and not identity.read_only, timeout=_SECONDS)

    target = Target(server.url, identity.operator, pinned, namer, server.token)
    report = connections.connect(
        target, CLIENTS[client], user=user, sync=True, keep_transcripts=keep_transcripts, hooks=hooks
    )
    if server.url.lower().startswith("http:") and not server.is_loopback:
        return replace(report, warnings=(*report.warnings, _UNENCRYPTED))
    return report


def doctor(link: Link, *, fix: bool) -> CheckReport:
    """Check each client that is connected to a server. `fix` sends what waits."""
    url, _ = checked_url(link.url)
    connected = [connection for client in CLIENTS.values() for connection in installed(client, url)]
    checks = [check for connection in connected for check in _connection_checks(connection, fix=fix)]
    return CheckReport(tuple(checks or [_server_check(link), Check("hooks", OK, "not in use")]))


def _connection_checks(connection: Connection, *, fix: bool) -> Iterator[Check]:
    link = Link(connection.place, connection.token_file)
    queue = WriteQueue(link.place)
    yield _server_check(link)
    if fix:
        try:
            link.send_waiting(_SECONDS)
        except VaultError as error:
            yield Check("sending", FAIL, str(error))
    yield from hook_problems(link.place, connection) or [Check("hooks", OK, f"connected in {connection.hooks_file}")]
    if waiting := len(queue.waiting()):
        cure = "They are sent after the next turn, or now with --fix."
        yield Check("capture", WARN, f"{counted(waiting, 'write')} not yet sent, in {queue.folder}", cure)
    else:
        yield Check("capture", OK, "nothing waits to be sent")


def _server_check(link: Link) -> Check:
    try:
        identity = link.ask(WHOAMI, {}, _SECONDS)
    except VaultError as error:
        return Check("server", FAIL, str(error))
    return Check("server", OK, f"{link.server.url} knows you as {identity.operator}, in {', '.join(identity.scopes)}")
