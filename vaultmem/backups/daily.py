"""The backups that `serve` keeps: a file for each day, which is deleted after `backup.days`."""

import hashlib
import shutil
import time
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

from vaultmem.backups.making import BackupReport, make_backup
from vaultmem.backups.record import changing_record, check_place, daily_folder, record_of, records_with
from vaultmem.backups.tombstones import tombstone_files
from vaultmem.base.errors import VaultError
from vaultmem.base.files import TEMPORARY_SUFFIX, make_private
from vaultmem.base.machine_files import tokens_file
from vaultmem.base.places import VAULT_FILE, vault_id
from vaultmem.writing.workspace import Workspace

_ANY_DAY = "????-??-??"
_ABANDONED_SECONDS = 6 * 3600
"""A temporary folder of this age was left by a process that was killed."""


class DailyBackups:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._root = workspace.tree.root
        self._settings = workspace.machine.backup

    def newest(self) -> Path | None:
        record = record_of(self._root)
        files = daily_folder(self._settings, record.identity).glob(self._name(_ANY_DAY)) if record else ()
        return max(files, default=None)

    def copies(self) -> list[Path]:
        """The other folders on this machine that hold this vault, since one was restored from another."""
        record = record_of(self._root)
        paths = (Path(each.path) for each in records_with(record.identity)) if record else ()
        return [path for path in paths if path != self._root and (path / VAULT_FILE).is_file()]

    def last_made(self) -> datetime | None:
        file = self.newest()
        return datetime.fromtimestamp(file.stat().st_mtime, UTC) if file else None

    def make_if_due(self) -> BackupReport | None:
        """Today's is made again when tombstones or tokens have changed, so that a restore learns of that."""
        if not self._settings.days:
            return None
        today, covers = datetime.now(UTC).date(), self._tombstones_and_tokens()
        record, newest = record_of(self._root), self.newest()
        if record and record.covers == covers and newest and newest.name >= self._name(today.isoformat()):
            return None
        with changing_record(self._root) as record:
            record.is_served = True
        try:
            report = self._make(daily_folder(self._settings, record.identity), today)
        except (VaultError, OSError) as error:
            self._note("", str(error))
            raise
        self._note(covers, " ".join(report.warnings))
        return report

    def _make(self, folder: Path, today: date) -> BackupReport:
        check_place(folder, "Set backup.folder to another.")
        make_private(folder)
        report = make_backup(self._workspace, folder / self._name(today.isoformat()))
        self._prune(folder, today)  # Only now, or a failure would in time leave none.
        return report

    def _prune(self, folder: Path, today: date) -> None:
        for file in folder.glob(f"{_ANY_DAY}-*.tar.gz"):
            with suppress(ValueError):
                if (today - date.fromisoformat(file.name[: len(_ANY_DAY)])).days >= self._settings.days:
                    file.unlink(missing_ok=True)
        for scratch in folder.glob(f".*{TEMPORARY_SUFFIX}"):
            if scratch.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                shutil.rmtree(scratch, ignore_errors=True)

    def _note(self, covers: str, problem: str) -> None:
        with changing_record(self._root) as record:
            record.covers, record.problem = covers, problem

    def _name(self, day: str) -> str:
        return f"{day}-{vault_id(self._root)}.tar.gz"

    def _tombstones_and_tokens(self) -> str:
        digest = hashlib.sha256()
        for file in (*tombstone_files(self._workspace.tree), tokens_file(self._root)):
            with suppress(OSError):
                digest.update(file.read_bytes())
        return digest.hexdigest()
