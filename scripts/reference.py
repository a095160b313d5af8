"""Write docs/commands.md, and the snapshot of the interface that the manual shows, from the code."""

import argparse
import dataclasses
import inspect
import re
import typing
from collections.abc import Callable, Iterator
from pathlib import Path

import vaultmem
from vaultmem.backends.server import route_of
from vaultmem.base.settings.loading import declared
from vaultmem.base.settings.schema import MachineSettings, VaultSettings
from vaultmem.cli.command import Argument
from vaultmem.cli.parser import COMMON, commands
from vaultmem.vault.operations import OPERATIONS

PROJECT = Path(__file__).resolve().parent.parent
REFERENCE = PROJECT / "docs" / "commands.md"
SNAPSHOT = PROJECT / "tests" / "release" / "interface.txt"

_INTRODUCTION = """# Commands

<!-- Written by scripts/reference.py from the commands' own help. -->

Exit 0: done, even with no hits. Exit 1: failed or refused; `--json` then prints the [error](library.md#errors).
Exit 2: wrong usage. Progress and warnings go to stderr. These options go before or after any command:
"""
_FUNCTIONS = ("open_vault", "open_remote", "open_remote_async", "init_vault")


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


def interface() -> str:
    """A line for each thing that the manual shows, and so a program may rely on."""
    shown = _words_in_code_spans()
    lines = [f"options: {' '.join(argument.name for argument in COMMON)}"]
    for command in commands():
        names = (a.name if a.name[0] == "-" else a.options["metavar"] for a in command.arguments)
        lines.append(f"command {command.name}: {' '.join(names)}")
    lines += [f"setting {key}" for kind in (VaultSettings, MachineSettings) for key, _ in declared(kind)]
    lines += [f"function {name}: {_parameters(getattr(vaultmem, name), shown)}" for name in _FUNCTIONS]
    for kind in (getattr(vaultmem, name) for name in vaultmem.__all__ if name in shown):
        if isinstance(kind, type) and issubclass(kind, vaultmem.VaultError):
            lines.append(f"error {kind.__name__}: {kind.code}")
    for operation in OPERATIONS.values():
        if operation.name.startswith("hook_") or operation.name == "summarise":
            continue  # Only our own doors call these.
        route = [route_of(operation.name)] if operation.is_served else []
        tool = [f"tool {operation.name}"] if operation.is_tool else []
        lines.append(f"{', '.join([f'vault.{operation.path}', *route, *tool])}: {_parameters(operation.method, shown)}")
        lines += _results(operation.result_type, shown)
    return "".join(f"{line.rstrip(': ')}\n" for line in sorted(set(lines)))


def _words_in_code_spans() -> set[str]:
    pages = (page for page in (PROJECT / "README.md", *REFERENCE.parent.glob("*.md")) if page.stem != "architecture")
    spans = (span for page in pages for span in re.findall(r"(?s)```.*?```|`[^`]+`", page.read_text(encoding="utf-8")))
    return {word.lstrip("-").replace("-", "_") for span in spans for word in re.findall(r"[\w-]+", span)}


def _parameters(function: Callable[..., object], shown: set[str]) -> str:
    """Those that can be given by position, in their order. After `*`, the keywords that the manual shows."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    positional = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    keywords = sorted(p.name for p in parameters if p.kind is p.KEYWORD_ONLY and p.name in shown)
    return " ".join([*positional, *(["*", *keywords] if keywords else [])])


def _results(kind: typing.Any, shown: set[str]) -> Iterator[str]:
    if dataclasses.is_dataclass(kind):
        fields = {name: inner for name, inner in typing.get_type_hints(kind).items() if name != "_"}
        yield f"result {kind.__name__}: {' '.join(sorted(shown.intersection(fields)))}"  # type: ignore[union-attr]
        for inner in fields.values():
            yield from _results(inner, shown)
    for inner in typing.get_args(kind):
        yield from _results(inner, shown)


if __name__ == "__main__":
    REFERENCE.write_text(reference(), encoding="utf-8")
    SNAPSHOT.write_text(interface(), encoding="utf-8")
