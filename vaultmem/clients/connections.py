"""`connect`: giving a client our hooks and MCP server, and undoing that."""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vaultmem.base.errors import InvalidInput, Refused, VaultError
from vaultmem.base.files import make_private, replace_file
from vaultmem.base.names import project_key
from vaultmem.base.places import connections_file
from vaultmem.base.repository import Repository
from vaultmem.base.settings.loading import load_machine_settings
from vaultmem.clients.connected import Connection, changing_connections, load_connections, token_file
from vaultmem.clients.events import EVENTS
from vaultmem.clients.protocol import Client, Setup
from vaultmem.clients.registry import CLIENTS, DEFAULT_CLIENT
from vaultmem.clients.workplace import Namer, Workplace, facts_of

RETENTION_DAYS = 365
"""How long a client should keep its transcripts."""
PLACES = ("VAULTMEM_CACHE_DIR", "VAULTMEM_CONFIG_DIR")
_PROGRAM_IS_GONE = (
    "The team memory (vaultmem) is not working: its program was moved, deleted or broken. "
    "Tell the user to run this from where it is now: scripts/run doctor --fix {}"
)


@dataclass(frozen=True)
class ConnectReport:
    """What `connect` did."""

    changed: tuple[str, ...]
    """Each file, with what was done to it."""
    notice: str
    """What will be captured and shared."""
    warnings: tuple[str, ...]
    knows: str = ""
    """What the agent will be given."""


@dataclass(frozen=True)
class FoundClient:
    """A client that is on this machine."""

    name: str
    title: str
    connected: tuple[str, ...]
    """Where it is connected, of "this folder", "every project" and "every conversation"."""


@dataclass(frozen=True)
class FoundClients:
    """What `connect` lists when no client is named."""

    clients: tuple[FoundClient, ...]


class Target(NamedTuple):
    """What a client is connected to."""

    place: str
    """A vault's folder, or a server's address."""
    operator: str
    project: str | None
    namer: Namer
    tools: Mapping[str, bool]
    """Each MCP tool, with whether a client must ask its user first."""
    token: str = ""
    """Only a server has one."""
    shares_people: bool = True
    warnings: tuple[str, ...] = ()
    read_only: bool = False


def find_clients() -> FoundClients:
    """Those whose program is on the PATH, or that have a folder in the user's home."""
    connections, found = {each.hooks_file: each for each in load_connections()}, []
    for client in CLIENTS.values():
        settings = client.settings
        files = {"this folder": settings.hooks_file(False), "every project": settings.hooks_file(True)}
        if settings.TRAITS.is_for_people:
            files = {"every conversation": settings.hooks_file(True)}
        own = {place: connections.get(str(file)) for place, file in files.items()}
        connected = tuple(
            place for place, each in own.items() if each and (files[place].exists() or not each.has_hooks)
        )
        if connected or shutil.which(settings.TRAITS.program) or settings.home().is_dir():
            found.append(FoundClient(client.name, client.title, connected))
    return FoundClients(tuple(found))


def connect(
    target: Target,
    client: Client,
    *,
    user: bool,
    sync: bool,
    keep_transcripts: bool,
    hooks: bool = True,
    learn: bool = False,
) -> ConnectReport:
    """Install our hooks and MCP server in a client's settings. Without `hooks`, only have this repository captured."""
    if user and not hooks:
        raise InvalidInput("--no-hooks is for one repository.", "Run it there, without --user.")
    learning = _learning_notice(target, client) if learn else ""
    user = user or client.settings.TRAITS.is_for_people
    hooks_file = client.settings.hooks_file(user)
    connection = Connection(client.name, str(hooks_file), target.place, has_hooks=hooks, pinned=target.project)
    connection.learns, connection.read_only = learn, target.read_only
    if target.token:
        connection.token_file = str(token_file(target.place, hooks_file))
    warnings = [] if user else _connect_repository(connection, target)
    setup = setup_of(connection, target.operator, target.tools, os.environ, sync=sync)
    changed = client.settings.install(setup if hooks else None, user)
    with changing_connections() as connections:
        for earlier in _made_here(connections, client, hooks_file, user=user):
            connections.remove(earlier)
            warnings += ["learning is now off here. Add --learn to keep it."] if earlier.learns and not learn else []
            if earlier.token_file != connection.token_file:
                changed += _remove_token(earlier)
            if earlier.place == connection.place:
                connection.checkouts = list(dict.fromkeys(earlier.checkouts + connection.checkouts))
            elif not earlier.token_file and not os.path.isdir(earlier.place):  # It may as well be another team's.
                cure = "If it has moved here, run `vaultmem capture` to bring in the turns that it missed."
                warnings.append(f"the vault {earlier.place}, which was connected before, is gone. {cure}")
        changed += _save_token(target, connection)
        connections.append(connection)
    changed += [] if hooks else [f"{connections_file()}: this repository is captured"]
    warnings += _overlap(client, connection)
    if (problem := retention_problem(client)) and not target.read_only:
        if keep_transcripts:
            changed.append(
                f"{client.settings.set_retention(RETENTION_DAYS)}: transcripts are kept for {RETENTION_DAYS} days"
            )
        elif not target.token:  # A server offers no `session show`.
            cure = f"Connect with --keep-transcripts to raise that to {RETENTION_DAYS}."
            warnings.append(f"{problem}, and `session show` needs them. {cure}")
    if learn and not shutil.which(client.settings.TRAITS.program):
        warnings.append(f"learning needs `{client.settings.TRAITS.program}` on the PATH, where it is not now.")
    notice = f"{_notice(target, client, connection, sync=sync)}\n\n{learning}".strip()
    return ConnectReport(tuple(changed), notice, (*warnings, *target.warnings))


def headless_command(name: str) -> str:
    """What has a client answer one prompt. Raises InvalidInput."""
    able = {name: client.settings.TRAITS for name, client in CLIENTS.items() if client.settings.TRAITS.headless}
    if name not in able:
        raise InvalidInput(f"{name!r} is no client that can learn from sessions.", f"These can: {', '.join(able)}.")
    return f"{able[name].program} {able[name].headless}"


def _learning_notice(target: Target, client: Client) -> str:
    """Raises InvalidInput."""
    headless_command(client.name)
    if target.read_only:
        raise InvalidInput("learning writes proposals, and this connection only reads.", "Leave out --learn.")
    if target.token:
        cure = "Leave out --learn. The server can learn with a chat model of its own, by its setting watch.distill."
        raise InvalidInput("learning in the background needs a clone of the vault on this machine.", cure)
    cap = load_machine_settings().learn.daily_calls
    return (
        f"When a captured session ends, {client.title} reads its turns once more in the background, with no tools, and "
        f"proposes lessons and decisions. That uses your own {client.title} account and its quota: at most "
        f"{cap} calls a day, which `vaultmem status` counts. Earlier sessions are read only if you run "
        f"`vaultmem distill --client {client.name}`. `vaultmem lesson list --proposed` shows what waits for you."
    )


def check_is_a_project(repository: Repository) -> None:
    """Raises Refused."""
    if Path.home().resolve().is_relative_to(repository.folder):
        raise Refused(
            f"{repository.folder} holds all your work, and is no project.",
            "Run this in a repository, or add --user for context and recall everywhere.",
        )


def _connect_repository(connection: Connection, target: Target) -> list[str]:
    """Give a new connection the current folder, and the project that the vault names for it. Gives the warnings."""
    workplace = Workplace(Path.cwd())
    repository = workplace.repository
    check_is_a_project(repository)
    earlier = workplace.connection_to(target.place)
    if earlier:
        workplace.refresh(target.place, target.namer)
    connection.set_folder(repository)
    connection.project = target.namer(facts_of(repository, connection, is_new=True), claim=not target.read_only)
    if target.project or project_key(connection.project) == project_key(repository.name):
        return []
    if project_key(connection.project).startswith(
        (project_key(repository.longer_name), f"{project_key(repository.name)}-")
    ):
        cure = f"If both are one project, connect again with --project {shlex.quote(repository.name)}."
        return [f"another repository is called {repository.name} in this vault. {cure}"]
    return []


def _made_here(connections: list[Connection], client: Client, hooks_file: Path, *, user: bool) -> list[Connection]:
    """A client's connections of the current folder, also from before it was renamed."""
    of_repository = [] if user else Workplace(Path.cwd(), connections).connections
    moved = [each for each in of_repository if each.client == client.name and not os.path.isdir(each.folder)]
    return [each for each in connections if each.hooks_file == str(hooks_file) or each in moved]


def disconnect(client: Client, *, user: bool, place: str | None = None) -> ConnectReport:
    """Remove them again. Raises Refused if they lead elsewhere than to the `place` that was named."""
    for connection in _made_here(load_connections(), client, client.settings.hooks_file(user), user=user):
        if place and connection.place != place and not connection.token_file:
            raise Refused(
                f"these hooks lead to {connection.place}, not to {place}.", "Leave out --vault to remove them."
            )
    changed = client.settings.install(None, user)
    with changing_connections() as connections:
        for connection in _made_here(connections, client, client.settings.hooks_file(user), user=user):
            connections.remove(connection)
            changed += _remove_token(connection)
            changed += [] if connection.has_hooks else [f"{connections_file()}: this repository is removed"]
    notice = "These hooks capture nothing more. The vault keeps what they did."
    return ConnectReport(tuple(changed), notice if changed else "Nothing was connected here.", _still(connections))


def disconnect_all() -> tuple[list[str], list[str]]:
    """Remove every connection of this machine. Gives the changes, and a warning for each that needs a person."""
    changed, warnings = [], []
    for connection in load_connections():
        is_gone = bool(connection.folder) and not os.path.isdir(connection.folder)
        try:
            if is_gone:
                cure = f"If it has moved, run `vaultmem connect {connection.client} --remove` there."
                warnings.append(f"{connection.folder} is gone. {cure}")
                changed += CLIENTS[connection.client].settings.forget_folder(Path(connection.folder))
            else:
                changed += install_in_place(connection, None)
        except (VaultError, OSError) as error:
            warnings.append(f"{connection.hooks_file} is still connected: {error}")
            continue
        with changing_connections() as connections:
            connections[:] = [each for each in connections if each.hooks_file != connection.hooks_file]
        changed += _remove_token(connection)
    return changed, warnings


def install_in_place(connection: Connection, setup: Setup | None) -> list[str]:
    """Where the connection was made. Raises Refused if a variable such as CODEX_HOME has changed since."""
    settings, user = CLIENTS[connection.client].settings, not connection.folder
    with chdir(connection.folder or Path.home()):
        if str(settings.hooks_file(user)) != connection.hooks_file:
            cure = "Run this with the variables that were set when it was connected."
            raise Refused(f"the client's settings are now in {settings.hooks_file(user)}.", cure)
        return settings.install(setup, user)


def _still(connections: list[Connection]) -> tuple[str, ...]:
    """A warning for each connection that is left and reaches the current folder, as another clone's does."""
    of_repository = Workplace(Path.cwd(), connections).connections
    captured = (
        f"this repository is still connected to {each.place}, by {each.hooks_file}. Remove that from its own folder."
        for each in of_repository
    )
    of_user = (each for each in connections if not each.folder)
    return (*captured, *(f"{each.hooks_file} is still connected. Remove that with --user." for each in of_user))


def _save_token(target: Target, connection: Connection) -> list[str]:
    file, token = Path(connection.token_file), target.token.encode()
    if not token or (file.exists() and file.read_bytes() == token):
        return []
    make_private(file.parent)
    replace_file(file, token, mode=0o600)
    return [f"{file}: token saved"]


def _remove_token(connection: Connection) -> list[str]:
    if not os.path.isfile(connection.token_file):
        return []
    os.unlink(connection.token_file)
    return [f"{connection.token_file}: token removed"]


def installed(client: Client, place: Path | str | None = None) -> list[Connection]:
    """A client's connections whose hooks are still there: all, or those to one vault or server."""
    found = (each for each in load_connections() if each.client == client.name and each.has_hooks)
    return [each for each in found if place in (None, each.place, Path(each.place)) and os.path.exists(each.hooks_file)]


def retention_problem(client: Client) -> str | None:
    days = client.settings.retention_days()
    is_short = days is not None and days < RETENTION_DAYS
    return f"{client.title} deletes transcripts after {days} days" if is_short else None


def retention_question(client: Client) -> str | None:
    """What to ask a user whose client deletes its transcripts too soon."""
    problem = retention_problem(client)
    return f"{problem}. Keep them for {RETENTION_DAYS}?" if problem else None


def _overlap(client: Client, new: Connection) -> list[str]:
    """A warning if a client has hooks both for every project and for one, since it may run both."""
    others = [each for each in installed(client) if bool(each.folder) != bool(new.folder)]
    if not others or not new.has_hooks or not client.settings.TRAITS.has_hooks:
        return []
    return [
        f"{client.title} is also connected in {others[0].hooks_file}. Where both apply, it may be given everything "
        "twice. Connect a repository with --no-hooks to use those for every project alone."
    ]


def our_program() -> list[str]:
    script = Path(sys.executable).with_name("vaultmem")
    return [str(script)] if script.exists() else [sys.executable, "-P", "-m", "vaultmem"]


def setup_of(
    connection: Connection, operator: str, tools: Mapping[str, bool], variables: Mapping[str, str], *, sync: bool
) -> Setup:
    """Commands that pin this program, vault and operator, since a client runs them with an environment of its own."""
    client, program = CLIENTS[connection.client], our_program()
    places = {name: os.path.abspath(variables[name]) for name in PLACES if variables.get(name)}
    vault = ["--vault", connection.place]
    if connection.token_file:
        vault = ["--server", connection.place, "--token-file", connection.token_file]
    pinned = [*vault] if connection.token_file else [*vault, f"--operator={operator}"]
    if connection.pinned:
        pinned.append(f"--project={connection.pinned}")
    mode = ["--read-only"] if connection.read_only else []
    options = [*pinned, *mode]
    if client is not DEFAULT_CLIENT:
        options.append(f"--client={client.name}")
    if not sync:
        options.append("--no-sync")

    # A hook of ours always exits with 0, so these run only if the program is gone. A failure may deny a tool call.
    lost = client.events.reply("session-start", _PROGRAM_IS_GONE.format(shlex.join(vault)), {})
    fallbacks = dict.fromkeys(EVENTS, "true") | {"session-start": shlex.join(["printf", "%s", lost])}
    prefix = "".join(f"{name}={shlex.quote(place)} " for name, place in places.items())
    hooks = {
        event: f"{prefix}{shlex.join([*program, 'hook', event, *options])} || {fallbacks[event]}" for event in EVENTS
    }
    server = {"command": program[0], "args": [*program[1:], "mcp", *pinned, *mode, "--auto-project"], "env": places}
    asked = [name for name, needs_consent in tools.items() if needs_consent]
    unasked = [name for name in tools if name not in asked]
    return Setup(hooks, server, [*program, *pinned], operator, connection.project, asked, unasked)


def _notice(target: Target, client: Client, connection: Connection, *, sync: bool) -> str:
    traits = client.settings.TRAITS
    if not traits.has_hooks:
        return traits.advice
    approval = traits.approval and f"One more step: {traits.approval}"
    if target.read_only:
        sent = " Its prompts are sent there to be searched for." if target.token else ""
        return f"{client.title} now reads {target.place}. None of its work is captured.{sent}\n\n{approval}".strip()
    sharing = (
        "After your first `vaultmem sync` it is pushed by itself"
        if sync
        else "It stays here until you run `vaultmem sync`"
    )
    if target.token:
        sharing = "It is sent there after each turn"
    sharing += ", and everyone who shares the vault can read it"
    if traits.is_for_people:
        sharing = sharing if target.shares_people else "That folder is out of git, so it stays on this machine"
        return (
            f"From now on, all that people say to {client.title}, its replies, and what it saves to its own memory "
            f"are kept in {target.place}, under people/. Yours are those of `owner-{target.operator}`. "
            f"{sharing}. Never kept: tool output, text in <private> tags, and recognised secrets.\n\n{traits.advice}"
        )
    project = connection.pinned or connection.project
    where = f"From now on, each turn of {client.title} in this repository, the project {project},"
    if not connection.folder:
        where = (
            f"{client.title} now gets context and recall in every folder. Only in a repository where you run "
            f"`vaultmem connect {client.name} --no-hooks`, each turn"
        )
    notice = (
        f"{where} is "
        f"captured in {target.place} as {target.operator}: "
        "what you asked, what it concluded, and the names of the files it touched. "
        f"{sharing}. "
        "Never captured: tool output, text in <private> tags, recognised secrets, and projects in capture.exclude."
    )
    return "\n\n".join(filter(None, [notice, traits.advice, approval]))
