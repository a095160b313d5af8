"""Write docs/commands.md, and with --interface the snapshot of the public interface, from the code."""

import argparse
import dataclasses
import inspect
import json
import sys
import typing
from collections.abc import Iterator
from pathlib import Path

import vaultmem
from vaultmem.backends.watcher_control import WatcherState
from vaultmem.base import errors
from vaultmem.base.results import IndexReport
from vaultmem.base.settings.editing import SettingList
from vaultmem.base.settings.loading import declared
from vaultmem.base.settings.schema import MachineSettings, VaultSettings
from vaultmem.cli.command import Argument
from vaultmem.cli.parser import COMMON, commands
from vaultmem.clients.capture import CaptureReport
from vaultmem.health.checks import CheckReport
from vaultmem.ingest.run import IngestReport
from vaultmem.memory.lesson_import import ImportReport
from vaultmem.memory.lessons import Lessons
from vaultmem.server.app import SERVED, Health, route_of
from vaultmem.server.tokens import GrantList, NewToken
from vaultmem.sites.site import Site
from vaultmem.vault.init import InitReport
from vaultmem.vault.operations import OPERATIONS

PROJECT = Path(__file__).resolve().parent.parent
REFERENCE, SNAPSHOT = PROJECT / "docs" / "commands.md", PROJECT / "tests" / "release" / "interface.json"

_INTRODUCTION = """# Commands

<!-- Written by scripts/reference.py from the commands' own help. -->

Exit 0: done, even with no hits. Exit 1: failed or refused; `--json` then prints `{"error": {"code", "message"}}`.
Exit 2: wrong usage. Progress and warnings go to stderr. These options go before or after any command:
"""
_Vault = vaultmem.Vault
_LIBRARY_ONLY = (
    vaultmem.open_vault,
    vaultmem.open_remote,
    vaultmem.open_remote_async,
    vaultmem.init_vault,
    _Vault.index,
    _Vault.capture,
    _Vault.ingest,
    _Vault.lint,
    Lessons.import_,
    Site.ingest,
)
_OTHER_RESULTS = (
    vaultmem.Identity,
    IndexReport,
    InitReport,
    ImportReport,
    CaptureReport,
    IngestReport,
    CheckReport,
    SettingList,
    NewToken,
    GrantList,
    WatcherState,
    Health,
)


def reference() -> str:
    sections = [_INTRODUCTION, _table(COMMON)]
    for command in commands():
        sections += [f"## {command.name}\n", f"{command.summary}.\n", f"```\nvaultmem {command.example}\n```\n"]
        sections += [_table(command.arguments)] if command.arguments else []
    return "\n".join(sections)


def _table(arguments: typing.Iterable[Argument]) -> str:
    rows = []
    for argument in arguments:
        action = argparse.ArgumentParser().add_argument(argument.name, **argument.options)
        value = (
            ""
            if action.nargs == 0
            else str(action.metavar or action.dest.upper()) + ("..." if action.nargs in ("+", "*") else "")
        )
        rows.append(f"| `{f'{argument.name} {value}'.strip() if action.option_strings else value}` | {action.help} |\n")
    return "| | |\n|---|---|\n" + "".join(rows)


def interface() -> list[str]:
    """A line for each thing that a program may rely on. Positions count, since arguments can be given by them."""
    lines = {f"name {name}" for name in vaultmem.__all__}
    lines |= {f"error {kind.code}" for kind in vars(errors).values() if isinstance(kind, type)}
    lines |= {f"setting {key}" for kind in (VaultSettings, MachineSettings) for key, _ in declared(kind)}
    lines |= {f"option {argument.name}" for argument in COMMON}
    for command in commands():
        names = (a.name if a.name[0] == "-" else f"#{place}" for place, a in enumerate(command.arguments, 1))
        lines |= {f"command {command.name}", *(f"command {command.name} {name}" for name in names)}
    for function in (*(operation.method for operation in OPERATIONS), *_LIBRARY_ONLY):
        for place, parameter in enumerate(inspect.signature(function).parameters.values()):
            position = f" #{place}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
            name = function.__qualname__.replace("WikiMethods.", "Vault.")  # Programs know no base class.
            lines.add(f"function {name} {parameter.name}{position}")
    lines |= {f"route {route_of(operation)}" for operation in SERVED}
    lines |= {f"tool {operation.name}" for operation in OPERATIONS if operation.is_tool}
    for kind in (*(operation.result_type for operation in OPERATIONS), *_OTHER_RESULTS):
        lines.update(_fields(kind))
    return sorted(lines)


def _fields(kind: typing.Any) -> Iterator[str]:
    if dataclasses.is_dataclass(kind):
        for name, inner in typing.get_type_hints(kind).items():
            yield f"result {kind.__name__} {name}"  # type: ignore[union-attr]
            yield from _fields(inner)
    for inner in typing.get_args(kind):
        yield from _fields(inner)


if __name__ == "__main__":
    REFERENCE.write_text(reference(), encoding="utf-8")
    if "--interface" in sys.argv:  # It only grows: what was released stays promised.
        released = json.loads(SNAPSHOT.read_text()) if SNAPSHOT.exists() else []
        SNAPSHOT.write_text(json.dumps(sorted({*released, *interface()}), indent=0) + "\n")
