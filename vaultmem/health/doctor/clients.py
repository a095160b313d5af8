"""Are the coding clients still connected, and is all that they do being captured?"""

import os
import shlex
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from vaultmem.base.failures import HookRecord
from vaultmem.base.layout import SESSIONS
from vaultmem.base.repository import Repository
from vaultmem.base.results import FAIL, OK, WARN, Check
from vaultmem.base.wording import listed
from vaultmem.clients.capture import Capture, Destination
from vaultmem.clients.connected import Connection, load_connections
from vaultmem.clients.connections import installed, retention_problem
from vaultmem.clients.events import BEFORE_TOOL, NO_TIME, UNREAD_TURNS
from vaultmem.clients.memories import connected_memories
from vaultmem.clients.protocol import Client
from vaultmem.clients.registry import CLIENTS
from vaultmem.clients.workplace import Workplaces
from vaultmem.memory.intake import CaptureReport, Intake
from vaultmem.memory.lesson_import import unshared_memories
from vaultmem.writing.workspace import Workspace

_DAY_SECONDS = 86_400
_NEAR_EXPIRY_DAYS = 7
_NO_CAPTURE_DAYS = 3
_FAILURES_IN_A_ROW = 3
"""With this many, a failing hook is a failure of `doctor`, and no longer a warning."""


def client_checks(workspace: Workspace) -> Iterator[Check]:
    """The hooks, what they have captured, and how long the transcripts last."""
    root = workspace.tree.root
    connections = {client: installed(client, root) for client in CLIENTS.values()}
    problems = list(_failing_hooks(root))
    for connection in chain(*connections.values()):
        problems += [*_broken_hooks(connection), *_unused_hooks(root, connection)]
    problems += _lost_vaults()
    names = [connection.hooks_file for connection in chain(*connections.values())]
    yield from problems or [Check("hooks", OK, f"connected in {listed(names)}" if names else "not in use")]
    has_turns = bool(workspace.tree.notes([f"{workspace.own_folder}/{SESSIONS}"]))
    for client, found in connections.items():
        files = [Path(each.hooks_file) for each in found if not each.read_only]
        if files and client.settings.TRAITS.has_hooks and not client.settings.TRAITS.is_for_people:
            yield _capture_check(workspace, client, files, has_turns)
            transcripts = [path for file in files for path in client.transcripts.find_all(file)]
            yield from _retention_checks(workspace, client, transcripts)
        elif has_turns and not names and (transcripts := client.transcripts.find_all()):
            yield from _retention_checks(workspace, client, transcripts)


def client_memory_check(workspace: Workspace) -> Iterator[Check]:
    """Warn of lessons that only a client's own memory holds."""
    found = connected_memories(workplaces_of(workspace), None) if workspace.layout.initialised else []
    if names := [memory.file.name for memory in unshared_memories(workspace, found)]:
        detail = f"only this machine's clients know {listed(names)}"
        yield Check("client memory", WARN, detail, "To share them, run `vaultmem lesson import` in their repository.")
    else:
        yield Check("client memory", OK, "it holds no lesson that the team lacks")


def hook_problems(place: Path, connection: Connection) -> list[Check]:
    """Of one connection to a server."""
    return [*_failing_hooks(place), *_broken_hooks(connection), *_unused_hooks(place, connection)]


def _lost_vaults() -> Iterator[Check]:
    places = {each.place for each in load_connections() if not each.token_file}
    for place in sorted(place for place in places if not os.path.isdir(place)):
        fix = "If it has moved, run `vaultmem doctor --fix --vault NEW`. If this stays, connect those clients again."
        yield Check("hooks", WARN, f"clients are connected to {place}, which is gone", fix)


def _failing_hooks(root: Path) -> Iterator[Check]:
    for event, (count, why) in HookRecord(root).failures().items():
        state = FAIL if count >= _FAILURES_IN_A_ROW else WARN
        detail = f"{event} failed on its last {count} runs: {why}"
        yield Check("hooks", state, detail, "Mend that. Its next good run clears this.")


def _broken_hooks(connection: Connection) -> Iterator[Check]:
    client, file = CLIENTS[connection.client], Path(connection.hooks_file)
    fix = f"Run `vaultmem connect {client.name}` again."
    mend = "Run `vaultmem doctor --fix`."
    commands = [shlex.split(command) for command in client.settings.installed_hooks(file)]
    programs = {next(word for word in words if not word.startswith("VAULTMEM_")) for words in commands}
    if not programs:
        yield Check("hooks", WARN, f"{file} no longer has them", fix)
    elif client.settings.lacks_server(file):
        yield Check("hooks", WARN, f"the MCP server is missing in some folders where the hooks of {file} run", fix)
    has_triggers = any(BEFORE_TOOL in words for words in commands)
    if programs and not has_triggers and client.settings.TRAITS.has_hooks and not client.settings.TRAITS.is_for_people:
        yield Check("hooks", WARN, f"{file} has no hooks for tool calls, so no lesson's trigger works", mend)
    if programs and client.settings.runs_every_tool(file):
        yield Check("hooks", FAIL, f"{client.title} is set to run even the tools that delete without asking", fix)
    for program in sorted(programs):
        if not os.access(program, os.X_OK):
            yield Check("hooks", FAIL, f"{file} points to {program}, which is gone", mend)


def _unused_hooks(root: Path, connection: Connection) -> Iterator[Check]:
    """Warn of hooks that wait for the user's approval. The client skips them in silence, and again after a change."""
    client, file = CLIENTS[connection.client], Path(connection.hooks_file)
    approval = client.settings.TRAITS.approval
    repository = Repository(connection.folder).main if connection.folder else None
    if approval and not HookRecord(root).has_started(client.name, repository, since=file.stat().st_mtime):
        detail = f"{client.title} has never run the hooks in {file} as it is now"
        yield Check("hooks", WARN, detail, approval[0].upper() + approval[1:])


def workplaces_of(workspace: Workspace) -> Workplaces:
    return Workplaces(workspace.tree.root, Intake(workspace))


def _changed_at(client: Client, transcript: Path) -> float:
    return client.transcripts.changed_at(transcript) or 0


def _dry_run(workspace: Workspace, transcripts: list[Path]) -> CaptureReport:
    """What capturing these transcripts would do. It counts the turns that are not stored."""
    if not transcripts:
        return CaptureReport(0, 0, (), ())
    destination = Destination(workspace.tree.root, Intake(workspace), None, workspace.progress, dry_run=True)
    return Capture(destination, workplaces_of(workspace)).run(transcripts)


def _capture_check(workspace: Workspace, client: Client, connected: list[Path], has_turns: bool) -> Check:
    fix = f"Trust the folder in {client.title}, and see that it runs the hooks. `vaultmem capture --all` catches up."
    connected_at = {file: file.stat().st_mtime for file in connected}
    since_then = []
    for file, moment in connected_at.items():
        since_then += [path for path in client.transcripts.find_all(file) if _changed_at(client, path) >= moment]
    report = _dry_run(workspace, since_then)
    if unread := [skipped.path for skipped in report.skipped if skipped.reason in (UNREAD_TURNS, NO_TIME)]:
        detail = f"no turn was recognised in what {client.title} added to {listed(unread, 3)}"
        return Check(
            "capture", FAIL, detail, "Its format may be new. Upgrade vaultmem, and run `vaultmem capture --all`."
        )
    if missed := report.captured:
        detail = f"hooks are connected, but {missed} turns were not captured"
        return Check("capture", WARN if has_turns else FAIL, detail, fix)
    if not has_turns and time.time() - max(connected_at.values()) > _NO_CAPTURE_DAYS * _DAY_SECONDS:
        return Check("capture", WARN, "hooks have been connected for days, and nothing was captured", fix)
    return Check("capture", OK, "no turn was missed")


def _retention_checks(workspace: Workspace, client: Client, transcripts: list[Path]) -> Iterator[Check]:
    if (days := client.settings.retention_days()) is None:
        return
    if problem := retention_problem(client):
        yield Check("retention", WARN, problem, f"Run `vaultmem connect {client.name} --keep-transcripts`.")
    else:
        yield Check("retention", OK, f"{client.title} keeps transcripts for {days} days")
    oldest_safe = time.time() - (days - _NEAR_EXPIRY_DAYS) * _DAY_SECONDS
    if missed := _dry_run(
        workspace, [path for path in transcripts if _changed_at(client, path) < oldest_safe]
    ).captured:
        detail = f"{missed} turns expire within a week, and are not captured"
        yield Check("expiry", FAIL, detail, "Run `vaultmem capture --all`.")
    else:
        yield Check("expiry", OK, "no uncaptured turn is about to expire")
