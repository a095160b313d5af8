"""The command `init`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.cli.terminal import printable, table

if TYPE_CHECKING:
    from vaultmem import InitReport


def _init(call: Call) -> InitReport:
    from vaultmem import init_vault

    return init_vault(
        call.dir or call.vault_path, call.operator, private_people=call.private_people, allow_code=call.allow_code
    )


def _show_init(report: InitReport, call: Call) -> str:
    from vaultmem.base.settings.schema import Folders

    if not report.created:
        return printable(f"{report.path} is a vault already, and you are {report.operator}. No file in it was changed.")
    moved = [(f"  {name}", f"{folder}/") for name, folder in report.folders.items() if folder != getattr(Folders, name)]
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
]
