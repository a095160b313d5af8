"""The commands `backup` and `restore`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vaultmem.base.errors import InvalidInput
from vaultmem.base.wording import counted
from vaultmem.cli.command import Argument, Call, Command
from vaultmem.cli.terminal import printable

if TYPE_CHECKING:
    from vaultmem import BackupReport, RestoreReport


def _show_backup(report: BackupReport, call: Call) -> str:
    return printable(f"saved {report.path} ({counted(report.files, 'file')}, {report.size / 1000:,.0f} KB)")


def _restore(call: Call) -> RestoreReport:
    from vaultmem import restore_vault

    if call.scopes:
        raise InvalidInput("a restore brings back the whole vault.", "Leave out --scope.")
    return restore_vault(call.file, call.folder)


def _show_restore(report: RestoreReport, call: Call) -> str:
    counts = f"{counted(report.files, 'file')}, {counted(report.tokens, 'token')}"
    lines = [f"restored {report.path} as of {report.made} ({counts})"]
    if report.tombstones:
        lines.append(f"What was forgotten since stays so, by {counted(report.tombstones, 'newer tombstone')}.")
    return printable("\n".join(lines))


COMMANDS = [
    Command(
        "backup",
        "Write the vault, with its people, hand-offs, tokens and webhooks, to one file",
        Argument("file", "a new file outside the vault, or an earlier backup to replace"),
        example="backup ~/shop.tar.gz",
        run=lambda call: call.vault.backup(call.file),
        show=_show_backup,
        failed=lambda report: bool(report.skipped),
    ),
    Command(
        "restore",
        "Bring up a backup, with its tokens working",
        Argument("file", "the backup"),
        Argument("folder", "a new or empty folder, or a clone of the vault, which gets what it lacks"),
        example="restore ~/shop.tar.gz ~/restored",
        run=_restore,
        show=_show_restore,
    ),
]
