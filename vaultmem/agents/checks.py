"""What `doctor` checks of a coding client: its hooks, what they capture, and how long it keeps its transcripts."""

import os
import shlex
import time
from collections.abc import Iterator
from pathlib import Path

from vaultmem.agents.client_files import JsonFile
from vaultmem.agents.connect import our_commands, registry
from vaultmem.health.checks import FAIL, OK, WARN, Check, listed
from vaultmem.health.records import HookRecord
from vaultmem.memory.client_places import RETENTION_DAYS, client_home, client_slug, retention_days
from vaultmem.memory.sessions.capture import all_transcripts
from vaultmem.vault import Vault

_DAY = 86_400
_NEAR_EXPIRY_DAYS, _UNFED_DAYS = 7, 3
_KEEPS_FAILING = 3
_RECONNECT = "Run `vaultmem connect claude-code` again."


def client_checks(vault: Vault) -> Iterator[Check]:
    connected = [
        file for name, root in registry().data.items() if root == str(vault.path) and (file := Path(name)).exists()
    ]
    problems = list(_hook_problems(vault, connected))
    yield from problems or [
        Check("hooks", OK, f"connected in {listed(list(map(str, connected)))}" if connected else "not in use")
    ]
    has_turns = bool(vault.desk().tree.notes([f"{vault.desk().own_folder}/sessions"]))
    if connected:
        yield _capture_check(vault, connected, has_turns)
    if connected or has_turns:
        yield from _retention_checks(
            vault, [t for file in connected for t in _transcripts_of(file)] if connected else all_transcripts()
        )


def _hook_problems(vault: Vault, connected: list[Path]) -> Iterator[Check]:
    for event, (count, why) in HookRecord(vault.path).failures().items():
        state = FAIL if count >= _KEEPS_FAILING else WARN
        yield Check(
            "hooks",
            state,
            f"{event} failed on its last {count} runs: {why}",
            "Mend that. Its next good run clears this.",
        )
    for file in connected:
        commands = [shlex.split(command) for command in our_commands(JsonFile(file))]
        programs = {next(word for word in words if not word.startswith("VAULTMEM_")) for words in commands}
        if not programs:
            yield Check("hooks", WARN, f"{file} no longer has them", _RECONNECT)
        for program in sorted(programs):
            if not os.access(program, os.X_OK):
                yield Check("hooks", FAIL, f"{file} points to {program}, which is gone", _RECONNECT)


def _transcripts_of(settings: Path) -> list[Path]:
    """Those of the sessions that these settings apply to."""
    if settings.parent == client_home():
        return all_transcripts()
    return [file for file in all_transcripts() if file.parent.name == client_slug(settings.parent.parent)]


def _uncaptured(vault: Vault, transcripts: list[Path]) -> int:
    return vault.view(vault.operator).capture(transcripts, dry_run=True).captured if transcripts else 0


def _capture_check(vault: Vault, connected: list[Path], has_turns: bool) -> Check:
    fix = "Trust the folder in Claude Code, and look at /hooks there. `vaultmem capture --all` catches up."
    since = [t for file in connected for t in _transcripts_of(file) if t.stat().st_mtime >= file.stat().st_mtime]
    if missed := _uncaptured(vault, since):
        return Check(
            "capture", WARN if has_turns else FAIL, f"hooks are connected, but {missed} turns were not captured", fix
        )
    if not has_turns and time.time() - max(file.stat().st_mtime for file in connected) > _UNFED_DAYS * _DAY:
        return Check("capture", WARN, "hooks have been connected for days, and nothing was captured", fix)
    return Check("capture", OK, "no turn was missed")


def _retention_checks(vault: Vault, transcripts: list[Path]) -> Iterator[Check]:
    days = retention_days()
    if days < RETENTION_DAYS:
        yield Check(
            "retention",
            WARN,
            f"Claude Code deletes transcripts after {days} days",
            "Run `vaultmem connect claude-code --keep-transcripts`.",
        )
    else:
        yield Check("retention", OK, f"Claude Code keeps transcripts for {days} days")
    expiring = [file for file in transcripts if time.time() - file.stat().st_mtime > (days - _NEAR_EXPIRY_DAYS) * _DAY]
    if missed := _uncaptured(vault, expiring):
        yield Check(
            "expiry",
            FAIL,
            f"{missed} turns expire within a week, and are not captured",
            "Run `vaultmem capture --all`.",
        )
    else:
        yield Check("expiry", OK, "no uncaptured turn is about to expire")
