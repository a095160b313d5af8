"""index, status and config."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING

from vaultmem.base.errors import NotFound
from vaultmem.cli.command import Argument, Call, Command, flag, text_or_stdin
from vaultmem.cli.terminal import counted, printable, table

if TYPE_CHECKING:
    from pathlib import Path

    from vaultmem.base.configure import SettingList
    from vaultmem.base.results import IndexReport
    from vaultmem.health.status import Status


def _show_index(report: IndexReport, call: Call) -> str:
    summary = (
        f"{counted(report.notes, 'note')}, {counted(report.passages, 'passage')}: "
        f"{report.changed:,} changed, {report.removed:,} removed, {report.embedded:,} embedded"
    )
    return "\n".join([*(printable(f"skipped {note.path}: {note.reason}") for note in report.skipped), summary])


def _show_status(status: Status, call: Call) -> str:
    index = f"{counted(status.notes, 'note')}, {counted(status.passages, 'passage')}, {status.vectors:,} with a vector"
    return table(
        [
            ("vault", status.path),
            ("index", index + (f", {status.skipped:,} skipped" if status.skipped else "")),
            ("search", status.mode),
            ("model", f"{status.model} ({status.runtime or 'not ready'})"),
        ]
    )


def _vault_if_any(call: Call) -> Path | None:
    """The machine's settings can be shown and set with no vault."""
    from vaultmem.base.config import find_vault

    try:
        return find_vault(call.vault_path)
    except NotFound:
        if call.vault_path or os.environ.get("VAULTMEM_VAULT"):
            raise
        return None


def _config_show(call: Call) -> SettingList:
    from vaultmem.base.configure import show_settings

    return show_settings(_vault_if_any(call))


def _config_set(call: Call) -> SettingList:
    from vaultmem.base.configure import store_setting

    return store_setting(_vault_if_any(call), call.key, text_or_stdin(call.value).strip("\n"))


def _show_settings(shown: SettingList, call: Call) -> str:
    return table(
        (setting.key, json.dumps(setting.value, ensure_ascii=False), setting.origin) for setting in shown.settings
    )


COMMANDS = [
    Command(
        "index",
        "Bring keywords and vectors up to date",
        flag("--rebuild", "build the index anew; the vectors are kept"),
        example="index",
        run=lambda call: call.vault.index(call.rebuild),
        show=_show_index,
    ),
    Command(
        "status",
        "Show the state of the memory",
        example="status",
        run=lambda call: call.vault.status(),
        show=_show_status,
    ),
    Command(
        "config show",
        "Show every setting and where it comes from",
        example="config show",
        run=_config_show,
        show=_show_settings,
    ),
    Command(
        "config set",
        "Save a setting of the vault or of this machine",
        Argument("key", "a key that `config show` lists"),
        Argument("value", 'the value; - reads it from stdin, and "" resets it'),
        example="config set timezone Europe/Madrid",
        run=_config_set,
        show=_show_settings,
    ),
]
