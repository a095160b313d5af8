"""The command `completion`, whose scripts shtab makes from the commands' own declarations."""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass

from vaultmem.cli.command import Argument, Call, Command
from vaultmem.cli.parser import COMMON, commands


@dataclass(frozen=True)
class Completion:
    script: str


def _parser_tree() -> argparse.ArgumentParser:
    """All commands as sub-parsers, which is the form that shtab reads."""
    top = argparse.ArgumentParser("vaultmem")
    groups = {"": top.add_subparsers()}
    for command in commands():
        group, _, word = command.name.rpartition(" ")
        if group not in groups:
            groups[group] = groups[""].add_parser(group, help=f"The {group} commands").add_subparsers()
        parser = groups[group].add_parser(word, help=command.summary)
        _add(parser, (*command.arguments, *COMMON))
    _add(top, COMMON)
    return top


def _add(parser: argparse.ArgumentParser, arguments: Iterable[Argument]) -> None:
    import shtab

    for argument in arguments:
        action = parser.add_argument(argument.name, **argument.options)
        if action.nargs != 0 and not action.choices:
            action.complete = shtab.FILE  # type: ignore[attr-defined]


def _completion(call: Call) -> Completion:
    import shtab

    return Completion(shtab.complete(_parser_tree(), call.shell))


COMMANDS = [
    Command(
        "completion",
        "Print the script for shell completion",
        Argument("shell", "bash, zsh or fish", choices=("bash", "zsh", "fish")),
        example="completion bash",
        run=_completion,
        show=lambda result, call: result.script,
    ),
]
