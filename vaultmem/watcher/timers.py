"""What a watcher does on a timer: syncing, sending webhooks' events again, ingesting, backing up and distilling."""

import logging
import threading
import time
from collections.abc import Callable

from vaultmem import SyncReport, Vault
from vaultmem.base.errors import BadReply, ModelUnavailable, VaultError
from vaultmem.base.places import webhooks_folder
from vaultmem.base.settings.schema import WatchSettings

_LONGEST_PAUSE_SECONDS = 900.0
_WEBHOOK_SECONDS = 5.0
_INGEST_SECONDS = 10.0
"""Between two looks at whether an ingest is due."""
_BACKUP_SECONDS = 300.0
"""The same for a backup."""
_log = logging.getLogger("vaultmem")


class Schedule:
    """When the next sync is due, on the monotonic clock: after a quiet spell, or by a timer that failures slow."""

    def __init__(self, settings: WatchSettings) -> None:
        self._settings = settings
        self._timer = 0.0
        self._quiet = float("inf")
        self._failures = 0

    @property
    def due(self) -> float:
        return self._timer if self._failures else min(self._timer, self._quiet)

    def changed(self, now: float) -> None:
        self._quiet = now + self._settings.quiet

    def sync_now(self) -> None:
        self._timer = 0.0

    def started(self) -> None:
        self._quiet = self._timer = float("inf")

    def ended(self, now: float, *, synced: bool) -> None:
        if synced:
            self._failures = 0
            pause = self._settings.interval
        else:
            self._failures = min(self._failures + 1, 20)
            pause = min(self._settings.quiet * 2**self._failures, _LONGEST_PAUSE_SECONDS)
        self._timer = min(self._timer, now + pause)


class SyncLoop:
    """A thread that syncs whenever its schedule says so."""

    def __init__(self, sync: Callable[[], SyncReport], settings: WatchSettings, log: logging.Logger = _log) -> None:
        self._sync = sync
        self._log = log
        self._schedule = Schedule(settings)
        self._wakeup = threading.Condition()
        self._stopping = False
        self._last_warnings: tuple[str, ...] = ()
        self._thread = threading.Thread(target=self._run, name="sync", daemon=True)
        self._thread.start()

    def changed(self) -> None:
        with self._wakeup:
            self._schedule.changed(time.monotonic())
            self._wakeup.notify()

    def sync_now(self) -> None:
        with self._wakeup:
            self._schedule.sync_now()
            self._wakeup.notify()

    def stop(self) -> None:
        """Sync once more, so that nothing stays behind on this machine, and end the thread."""
        with self._wakeup:
            self._stopping = True
            self._wakeup.notify()
        self._thread.join()

    def _run(self) -> None:
        is_last = False
        while not is_last:
            with self._wakeup:
                while not self._stopping and (wait := self._schedule.due - time.monotonic()) > 0:
                    self._wakeup.wait(wait)
                is_last = self._stopping
                self._schedule.started()
            synced = self._sync_once()
            with self._wakeup:
                self._schedule.ended(time.monotonic(), synced=synced)

    def _sync_once(self) -> bool:
        """Sync, and say whether the commits reached the team. The same warnings are not logged twice in a row."""
        try:
            report = self._sync()
            conflicts = [f"conflict: {path}" for path in report.conflicts]
            synced, warnings = report.delivered, (*report.warnings, *conflicts)
            if done := [step for step in ("committed", "pulled", "pushed") if getattr(report, step)]:
                self._log.info("sync: %s", ", ".join(done))
        except (VaultError, OSError) as error:
            synced, warnings = False, (str(error),)
        except Exception:
            self._log.exception("sync failed")
            return False
        if warnings != self._last_warnings:
            for warning in warnings:
                self._log.warning("sync: %s", warning)
        self._last_warnings = warnings
        return synced


def notify_until(stopping: threading.Event, vault: Vault, log: logging.Logger = _log) -> None:
    """Deliver typed answers and webhooks' events. The same warnings are not logged twice in a row."""
    logged: list[str] = []
    while not stopping.wait(_WEBHOOK_SECONDS):
        warnings: list[str] = []
        try:
            if webhooks_folder(vault.path).is_dir() or (vault.path / vault.settings.folders.handoffs).is_dir():
                warnings += vault.handoffs.notify(due_only=True).warnings
                warnings += vault.sites.end_overdue_pauses()
        except (VaultError, OSError) as error:
            warnings.append(str(error))
        for warning in warnings if warnings != logged else ():
            log.warning("hand-offs: %s", warning)
        logged = warnings


def ingest_until(stopping: threading.Event, vault: Vault, log: logging.Logger) -> None:
    def ingest() -> None:
        for schedule in vault.schedules.run_due():
            if schedule.problem:
                log.warning("ingest of %s: %s", schedule.site, schedule.problem)
            else:
                log.info("ingest of %s: done", schedule.site)

    _repeat("ingest", ingest, _INGEST_SECONDS, stopping, log)


def back_up_until(stopping: threading.Event, vault: Vault, log: logging.Logger) -> None:
    def back_up() -> None:
        if report := vault.daily_backups.make_if_due():
            log.info("backup: %s", report.path)
            if report.warnings:  # They may name a person's folder, and forgetting does not reach the log.
                log.warning("backup: something was left out. Run `vaultmem doctor`.")

    _repeat("backup", back_up, _BACKUP_SECONDS, stopping, log)


def _repeat(
    name: str, step: Callable[[], None], seconds: float, stopping: threading.Event, log: logging.Logger
) -> None:
    """Run a step now, and after each pause. No failure ends that, and the same one is not logged twice in a row."""
    problem = ""
    while not stopping.is_set():
        try:
            step()
            problem = ""
        except Exception as error:
            if str(error) != problem:
                log.warning("%s: %s", name, error, exc_info=not isinstance(error, VaultError | OSError))
            problem = str(error)
        stopping.wait(seconds)


def distill_until(stopping: threading.Event, vault: Vault, seconds: float) -> None:
    while not stopping.wait(seconds):
        try:
            people = [known.person for known in vault.people.list().people if known.last_message]
            for person in (None, *people):
                _distill(vault, person)
        except (VaultError, OSError) as error:
            _log.warning("distill: %s", error)


def _distill(vault: Vault, person: str | None) -> None:
    """Distill one person's messages, or the team's work. The log names no person: forgetting does not reach it."""
    if not vault.machine_settings.chat.is_set:
        raise ModelUnavailable(
            "there is no chat model.", "Set chat.command or chat.url, or stop distilling on a timer."
        )
    try:
        if receipts := vault.distill(person).receipts:
            _log.info("distill: %d new", len(receipts))
    except BadReply as error:
        _log.warning("distill: %s", error)
