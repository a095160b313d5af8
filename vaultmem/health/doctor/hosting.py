"""The checks of what a server does by itself: daily backups, timed ingests, and tokens that expire."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from vaultmem.backups.daily import DailyBackups
from vaultmem.backups.record import record_of
from vaultmem.base.machine_files import load_tokens, tokens_file
from vaultmem.base.results import FAIL, OK, WARN, Check
from vaultmem.base.wording import listed
from vaultmem.ingest.schedules import Schedules
from vaultmem.writing.workspace import Workspace

_OLD_BACKUP = timedelta(hours=36)  # A day, and time for the server to be down for a while.
_EXPIRES_SOON = timedelta(days=14)


def backup_check(workspace: Workspace) -> Iterator[Check]:
    """Daily ones are expected only of a vault that `serve` has begun to back up."""
    record = record_of(workspace.tree.root)
    if copies := DailyBackups(workspace).copies():
        detail = f"a restored copy has the same tokens and webhooks: {listed(list(map(str, copies)))}"
        yield Check(
            "copies", WARN, detail, "Delete the one that you do not need. `serve` keeps to the one that it had."
        )
    if not record or not record.is_served or not workspace.machine.backup.days:
        return
    backups = DailyBackups(workspace)
    made = backups.last_made()
    last = f"the last is from {workspace.clock.age(made)}" if made else "there is none"
    if record.problem:
        yield Check("backups", FAIL, f"the daily backup failed or is not whole, and {last}", record.problem)
    elif not made or datetime.now(UTC) - made > _OLD_BACKUP:
        fix = "Start `vaultmem serve`. If this vault needs none, run `vaultmem config set backup.days 0 --this-vault`."
        yield Check("backups", FAIL, f"daily backups have stopped: {last}", fix)
    else:
        yield Check("backups", OK, f"{last}: {backups.newest()}")


def schedule_checks(workspace: Workspace) -> Iterator[Check]:
    for schedule in Schedules(workspace).all():
        if schedule.problem:
            yield Check("schedules", WARN, f"the last timed ingest of {schedule.site} failed", schedule.problem)


def token_check(workspace: Workspace) -> Iterator[Check]:
    soon = (datetime.now(UTC) + _EXPIRES_SOON).date().isoformat()
    grants = filter(None, load_tokens(tokens_file(workspace.tree.root)).values())
    ending = [f"{g['name']} ({g['expires']})" for g in grants if g.get("expires") and g["expires"] <= soon]
    if ending:
        fix = "Run `vaultmem token rotate NAME`, or `token revoke NAME`."
        yield Check("tokens", WARN, f"their last day is near or past: {listed(ending)}", fix)
