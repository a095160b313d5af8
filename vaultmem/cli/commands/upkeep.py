"""The commands that set up a vault and keep it current: `init`, `sync`, `index` and `config`."""

from __future__ import annotations

import json
import os
import sys
from typing import TYPE_CHECKING

from vaultmem.base.errors import NotFound, Refused
from vaultmem.base.wording import counted
from vaultmem.cli.command import Argument, Call, Command, flag, text_or_stdin
from vaultmem.cli.terminal import can_ask, printable, table
from vaultmem.cli.writes import agrees_to_first_push, outgoing_lines

if TYPE_CHECKING:
    from pathlib import Path

    from vaultmem import IndexReport, InitReport, SyncReport
    from vaultmem.base.settings.editing import SettingList

_KEEP_HOME = "To keep a file here, name it in .gitignore, and run `git rm --cached` on it if git tracks it."


def _init(call: Call) -> InitReport:
    from vaultmem import init_vault

    return init_vault(
        call.dir or call.vault_path, call.operator, private_people=call.private_people, allow_code=call.allow_code
    )


def _show_init(report: InitReport, call: Call) -> str:
    from vaultmem.base.settings.schema import Folders

    if not report.created:
        return printable(f"{report.path} is a vault already, and you are {report.operator}. No file in it was changed.")
    moved = [
        (f"  {name}", f"{folder}/") for name, folder in report.folders.items() if folder != getattr(Folders(), name)
    ]
    lines = [
        f"{report.path} is a vault, and you are {report.operator}.",
        *(f"  wrote {path}" for path in report.created),
    ]
    if moved:
        lines += [
            "To fit its own folders, vaultmem.toml proposes this map. Edit it there if it is wrong.",
            table(moved),
        ]
    if ".git" in report.created:
        lines.append("To share it: `git remote add origin URL` there, then `vaultmem sync`.")
    else:
        lines.append("It is in a git repository already. `vaultmem sync --dry-run` lists what a sync would push.")
    return printable("\n".join(lines))


def _sync(call: Call) -> SyncReport:
    if call.dry_run:
        return call.vault.sync(dry_run=True)
    if agrees_to_first_push(call) is False:
        raise Refused("nothing was synced.", _KEEP_HOME)
    return call.vault.sync()


def _show_sync(report: SyncReport, call: Call) -> str:
    if call.dry_run:
        count = len(report.outgoing)
        return f"{outgoing_lines(report, count)}\n{counted(count, 'file')} would go".lstrip("\n")
    if report.first_push and report.outgoing and not can_ask():
        print(f"The first push to {printable(report.first_push)}:\n{outgoing_lines(report)}", file=sys.stderr)
    done = ", ".join(step for step in ("committed", "pulled", "pushed") if getattr(report, step)) or "nothing new"
    if report.synced:
        state = "the remote holds everything"
    elif report.delivered:
        state = "the remote holds all BUT what was left out"
    elif report.pushed:
        state = "NOT on the team's branch yet"
    else:
        state = "NOT on the remote yet"
    return printable("\n".join([*(f"conflict: {path}" for path in report.conflicts), f"{done}: {state}"]))


def _show_index(report: IndexReport, call: Call) -> str:
    summary = (
        f"{counted(report.notes, 'note')}, {counted(report.passages, 'passage')}: "
        f"{report.changed:,} changed, {report.removed:,} removed, {report.embedded:,} embedded"
    )
    return "\n".join([*(printable(f"skipped {note.path}: {note.reason}") for note in report.skipped), summary])


def _vault_if_any(call: Call) -> Path | None:
    """The machine's settings can be shown and set with no vault."""
    from vaultmem.base.settings.loading import find_vault

    try:
        return find_vault(call.vault_path)
    except NotFound:
        if call.vault_path or os.environ.get("VAULTMEM_VAULT"):
            raise
        return None


def _config_show(call: Call) -> SettingList:
    from vaultmem.base.settings.editing import show_settings

    return show_settings(_vault_if_any(call))


def _config_set(call: Call) -> SettingList:
    from vaultmem.base.settings.editing import store_setting

    text = text_or_stdin(call.value).strip("\n")
    return store_setting(_vault_if_any(call), call.key, text, this_vault=call.this_vault)


def _show_settings(shown: SettingList, call: Call) -> str:
    return table(
        (setting.key, json.dumps(setting.value, ensure_ascii=False), setting.origin) for setting in shown.settings
    )


COMMANDS = [
    Command(
        "init",
        "Make a vault, or adopt a folder of notes",
        Argument("dir", "the folder (default: this one)", nargs="?"),
        flag("--private-people", "keep people and hand-offs out of git, even if some are committed", default=None),
        Argument(
            "--no-private-people",
            "commit and push people and hand-offs too",
            action="store_false",
            dest="private_people",
            default=None,
        ),
        flag("--allow-code", "adopt a repository although it looks like a program's"),
        example="init ~/team-memory --operator ops-laptop",
        run=_init,
        show=_show_init,
    ),
    Command(
        "sync",
        "Commit, pull and push",
        flag("--dry-run", "only list the files that would go to the remote"),
        example="sync",
        run=_sync,
        show=_show_sync,
    ),
    Command(
        "index",
        "Bring keywords and vectors up to date",
        flag("--rebuild", "build the index anew; the vectors are kept"),
        flag("--reranker", "prepare the model for `search --rerank`"),
        example="index",
        run=lambda call: call.vault.index(call.rebuild, reranker=call.reranker),
        show=_show_index,
        failed=lambda report: bool(report.failed),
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
        flag("--this-vault", "keep a chat.* or backup.* setting on this machine, for this vault alone"),
        example="config set timezone Europe/Madrid",
        run=_config_set,
        show=_show_settings,
    ),
]
