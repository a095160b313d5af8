"""Running every check, and leaving the failures where `context` finds them.

The checks of the settings, the disk and each kind of memory are here. A kind that was never used raises no alarm.
"""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

from vaultmem.answers.instructions import Instructions
from vaultmem.answers.site import site_folders
from vaultmem.base.errors import ModelUnavailable, VaultError
from vaultmem.base.failures import DoctorRecord
from vaultmem.base.files import TEMPORARY_SUFFIX, replace_file
from vaultmem.base.places import cache_dir
from vaultmem.base.processes import locked
from vaultmem.base.progress import is_from_callback
from vaultmem.base.results import FAIL, OK, WARN, Check, CheckReport
from vaultmem.base.retries import ignoring_outages
from vaultmem.base.settings.schema import FORMAT
from vaultmem.base.wording import counted, listed
from vaultmem.clients.capture import unmatched_exclusions
from vaultmem.handoffs.staff import Handoffs
from vaultmem.handoffs.webhooks import undelivered_events
from vaultmem.health.doctor import clients, distribution, hosting
from vaultmem.health.doctor.clients import workplaces_of
from vaultmem.health.doctor.search import SearchChecks
from vaultmem.ingest.site_pages import held_removals, last_ingested
from vaultmem.learning.distill import PersonMessages
from vaultmem.memory.hot import HotCache
from vaultmem.memory.people.facts import NO_CHAT_MODEL
from vaultmem.memory.people.person import list_people
from vaultmem.models.reader import prepare_reader, ready_reader
from vaultmem.notes.tree import unmatched_patterns
from vaultmem.prompts.activity import STALE_AFTER
from vaultmem.writing.workspace import Workspace

Checks = Mapping[str, Callable[[], Iterable[Check]]]
"""By the name to report under if one cannot even be run."""

_DISK_FAILS = 100_000_000  # Free bytes below which the check of the disk fails,
_DISK_WARNS = 1_000_000_000  # and warns.
_MANY_MESSAGES = 100  # So many undistilled messages get a warning.
_SOME_MESSAGES = 20  # So do this many, if one is older than the next limit.
_OLD_MESSAGE = timedelta(days=7)
_OLD_SITE = timedelta(days=90)  # Since its last ingest.


@ignoring_outages()
def run_checks(workspace: Workspace, search: SearchChecks, extra_checks: Checks, *, fix: bool) -> CheckReport:
    """Check every layer. With `fix`, first mend what is derived."""
    if fix:
        with suppress(VaultError):  # What could not be mended is found below.
            search.repair()
    checks: Checks = {
        "settings": partial(settings_checks, workspace),
        "write": partial(write_check, workspace),
        "disk": partial(disk_check, workspace.tree.root, cache_dir()),
        "index": search.keywords,
        "vectors": search.meaning,
        "remote": partial(distribution.git_checks, workspace),
        "conflicts": partial(distribution.conflict_check, workspace),
        "client memory": partial(clients.client_memory_check, workspace),
        "chat model": partial(distribution.chat_check, workspace.machine),
        "hot cache": partial(hot_check, workspace),
        "messages": partial(distill_check, workspace),
        "sites": partial(site_checks, workspace),
        "ask": partial(answering_checks, workspace, fix=fix),
        "schedules": partial(hosting.schedule_checks, workspace),
        "backups": partial(hosting.backup_check, workspace),
        "tokens": partial(hosting.token_check, workspace),
        "hooks": partial(clients.client_checks, workspace),
        **extra_checks,
    }
    found = tuple(check for name, run in checks.items() for check in _guarded(name, run))
    failed = [check.name for check in found if check.state == FAIL]
    DoctorRecord(workspace.tree.root).save(f"{workspace.clock.now():%Y-%m-%d}", list(dict.fromkeys(failed)))
    return CheckReport(found)


def _guarded(name: str, run: Callable[[], Iterable[Check]]) -> Iterator[Check]:
    """The results of one check, or a failure if it cannot be run."""
    try:
        yield from run()
    except (VaultError, OSError) as error:
        if is_from_callback(error):
            raise
        yield Check(name, FAIL, "it could not be checked", str(error))


def settings_checks(workspace: Workspace) -> Iterator[Check]:
    """Keys that are no setting, and patterns that match nothing."""
    warnings = [*workspace.settings_warnings, *unmatched_patterns(workspace.tree, workspace.settings)]
    warnings += unmatched_exclusions(workplaces_of(workspace))
    for warning in warnings:
        detail, _, fix = warning.rpartition(". ")
        yield Check("settings", FAIL if workspace.settings.format > FORMAT else WARN, detail, fix)
    if not warnings:
        yield Check("settings", OK, "every key is known")


def write_check(workspace: Workspace) -> Iterator[Check]:
    """Write and read back a hidden file that git ignores, beside the notes and in your own folder."""
    root = workspace.tree.root
    for folder in (root, root / workspace.own_folder):
        if not folder.is_dir() or folder.is_symlink():
            continue
        if problem := _write_problem(root, folder):
            fix = "Check the disk and the folder's permissions."
            yield Check("write", FAIL, f"a write in {folder} failed: {problem}", fix)
            return
    yield Check("write", OK, "a write was flushed and read back")


def _write_problem(root: Path, folder: Path) -> str | None:
    probe = folder / f".probe{TEMPORARY_SUFFIX}"
    data = os.urandom(4096)
    try:
        with locked(root, 30):
            replace_file(probe, data)
            read_back = probe.read_bytes()
            probe.unlink()
    except OSError as error:
        return error.strerror or str(error)
    return None if read_back == data else "it did not read back as it was written"


def disk_check(*folders: Path) -> Iterator[Check]:
    """The free room on the fullest of these folders' disks."""
    existing = map(_nearest_existing, folders)
    free, folder = min((shutil.disk_usage(folder).free, folder) for folder in existing)
    detail = f"{free / 1e9:,.1f} GB free at {folder}"
    if free >= _DISK_WARNS:
        yield Check("disk", OK, detail)
    else:
        state = FAIL if free < _DISK_FAILS else WARN
        yield Check("disk", state, detail, "Free some room there.")


def _nearest_existing(folder: Path) -> Path:
    return next(place for place in (folder, *folder.parents) if place.exists())


def hot_check(workspace: Workspace) -> Iterator[Check]:
    """Warn of a stale hot cache. Only of your own: nobody else may write to it."""
    times = [workspace.clock.read(entry.time) for entry in HotCache(workspace).show().entries]
    newest = max(filter(None, times), default=None)
    if newest and workspace.clock.now() - newest > STALE_AFTER:
        fix = "Bring its topics up to date with `vaultmem hot set`, or end them with `hot clear`."
        yield Check("hot cache", WARN, f"it is stale: last set {workspace.clock.age(newest)}", fix)
    else:
        yield Check("hot cache", OK, f"last set {workspace.clock.age(newest)}" if newest else "not in use")


def distill_check(workspace: Workspace) -> Iterator[Check]:
    """Warn when many messages, or old ones, have not been turned into facts."""
    waiting = {}
    for person in (known.person for known in list_people(workspace).people if known.last_message):
        if entries := PersonMessages(workspace, person).waiting():
            waiting[person] = entries
    now = workspace.clock.now()
    count = sum(map(len, waiting.values()))
    oldest = min((workspace.clock.read(entries[0].time) or now for entries in waiting.values()), default=now)
    if count >= _MANY_MESSAGES or (count >= _SOME_MESSAGES and now - oldest > _OLD_MESSAGE):
        detail = f"{count:,} of {listed(list(waiting))} are undistilled, the oldest from {workspace.clock.age(oldest)}"
        with_model = "Run `vaultmem distill --person ID`, or `watch --distill SECONDS`."
        without_model = NO_CHAT_MODEL[0].upper() + NO_CHAT_MODEL[1:]
        yield Check("messages", WARN, detail, with_model if workspace.machine.chat.is_set else without_model)
    else:
        yield Check("messages", OK, f"{count} are undistilled")


def site_checks(workspace: Workspace) -> Iterator[Check]:
    """Sites that lost many pages at once or were ingested long ago, and hand-offs that wait."""
    if shrunk := _shrunk_sites(workspace):
        detail = f"an ingest would have removed a large share, and removed nothing: {listed(shrunk)}"
        fix = "Run `vaultmem site ingest` again once the site is up, or with --force if those pages are gone for good."
        yield Check("sites", WARN, detail, fix)
    if old := _old_sites(workspace):
        yield Check("sites", WARN, f"last ingested long ago: {listed(old)}", "Run `vaultmem site ingest` again.")
    elif not shrunk:
        yield Check("sites", OK, "none is out of date")
    for folder in site_folders(workspace):
        for warning in Instructions(workspace.tree, folder).warnings:
            yield Check("sites", WARN, warning, f"Edit it in {folder}/.")
    handoffs = Handoffs(workspace).list().handoffs
    if outdated := [handoff.name for handoff in handoffs if handoff.outdated]:
        detail = f"published answers are withheld, since their pages have changed: {listed(outdated)}"
        yield Check("answers", WARN, detail, "Check each, and publish it again with `vaultmem handoff answer`.")
    if waiting := [handoff for handoff in handoffs if not handoff.outdated]:
        first_asked = workspace.clock.read(waiting[0].askers[0].time) or workspace.clock.now()
        detail = f"{len(waiting)} wait, the oldest from {workspace.clock.age(first_asked)}"
        yield Check("hand-offs", WARN, detail, "See `vaultmem handoff list`, and answer them.")
    else:
        yield Check("hand-offs", OK, "none waits")


def answering_checks(workspace: Workspace, *, fix: bool) -> Iterator[Check]:
    """What `ask` needs on this machine. A vault with no site needs nothing. `fix` prepares the reader."""
    if workspace.machine.reader.enabled and site_folders(workspace):
        if fix:
            prepare_reader(workspace.machine.reader, workspace.progress)
        try:
            ready_reader(workspace.machine.reader)
            yield Check("reader", OK, workspace.machine.reader.model)
        except ModelUnavailable as error:
            yield Check("reader", WARN, "`ask` offers pages, and quotes none", str(error))
    if waiting := undelivered_events(workspace):
        cure = "Run `vaultmem handoff notify` to see why."
        yield Check("webhooks", WARN, f"{counted(waiting, 'event')} not delivered yet", cure)


def _shrunk_sites(workspace: Workspace) -> list[str]:
    held = {folder.rpartition("/")[2]: held_removals(workspace, folder) for folder in site_folders(workspace)}
    return [f"{site} ({counted(count, 'note')})" for site, count in held.items() if count]


def _old_sites(workspace: Workspace) -> list[str]:
    today = workspace.clock.now().date()
    old = []
    for folder in site_folders(workspace):
        site = folder.rpartition("/")[2]
        day = last_ingested(workspace, site)
        if day and today - day > _OLD_SITE:
            old.append(f"{site} ({day})")
    return old
