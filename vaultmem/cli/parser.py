"""From a command line to a command. Only the module of that command is imported.

This is a small dispatch over argparse, and not click or typer, because the prompt hook pays for every import before
every prompt. Importing click takes over ten times as long as argparse, and typer about twenty times.
"""

from __future__ import annotations

import argparse
import importlib
import sys
from collections.abc import Sequence

from vaultmem.base.version import __version__
from vaultmem.cli.command import Argument, Call, Command, flag

# Each module of cli/commands/, with the first words of its commands, in the order of `--help`.
MODULES = {
    "search": ("search", "recall", "context"),
    "reading": ("read", "links", "list", "activity", "history"),
    "notes": ("note", "conflict"),
    "work": ("hot", "log", "episode", "retract", "forget"),
    "lessons": ("lesson", "reflect", "distill"),
    "people": ("message", "fact", "person"),
    "sources": ("ingest", "site"),
    "support": ("ask", "conversation", "reply", "handoff"),
    "clients": ("connect", "capture", "session", "told"),
    "agents": ("hook", "mcp"),
    "services": ("watch", "serve", "token"),
    "upkeep": ("init", "sync", "index", "config"),
    "backups": ("backup", "restore"),
    "health": ("status", "doctor", "lint"),
    "completion": ("completion",),
}

COMMON = (
    Argument("--vault", "the vault, or any folder of Markdown", dest="vault_path", metavar="DIR"),
    Argument("--server", "a server in place of a vault, with the token in VAULTMEM_TOKEN", metavar="URL"),
    Argument("--token-file", "read the server's token from here", metavar="FILE"),
    Argument("--operator", "who is writing", metavar="NAME"),
    Argument("--project", "the work that entries and lessons belong to", metavar="NAME"),
    Argument(
        "--scope",
        "keep to team, people, person:ID, sites, site:NAME, staff or staff:NAME; repeatable",
        dest="scopes",
        metavar="SCOPE",
        action="append",
    ),
    flag("--json", "print the result as one JSON object"),
)
_COMMON_WITH_VALUE = tuple(argument.name for argument in COMMON if "metavar" in argument.options)


def commands(first_word: str | None = None) -> list[Command]:
    """The commands that start with this word, or all of them."""
    found: list[Command] = []
    for module, words in MODULES.items():
        if first_word is None or first_word in words:
            found += importlib.import_module(f"vaultmem.cli.commands.{module}").COMMANDS
    if first_word is None:
        return found
    return [command for command in found if command.name.split()[0] == first_word]


def parse(argv: Sequence[str]) -> tuple[Command, Call]:
    """The command that a command line names, and its arguments. Exits with 2 after wrong usage, 0 after help."""
    rest = list(argv)
    words = [_take_word(rest)]
    group = commands(words[0]) if words[0] else []
    if group and group[0].name != words[0]:
        words.append(_take_word(rest))
    name = " ".join(filter(None, words))
    for command in group:
        if command.name == name:
            try:
                return command, parser_of(command).parse_args(rest, namespace=Call())
            except SystemExit as usage:
                # To a coding client, a hook's exit 2 means: drop the user's prompt.
                raise SystemExit(0 if name == "hook" else usage.code) from None
    overview = overview_of(words[0] if group else "")
    if words[-1]:
        overview.error(f"there is no command `{name}`. {_suggestion(name)}")
    overview.parse_args(rest)
    overview.print_help(sys.stderr)
    raise SystemExit(2)


def _suggestion(mistyped: str) -> str:
    import difflib

    close = difflib.get_close_matches(mistyped, [command.name for command in commands()], n=1)
    return f"Did you mean `{close[0]}`?" if close else "See --help."


def _take_word(argv: list[str]) -> str:
    """Remove and return the first word that belongs to no common option."""
    at = 0
    while at < len(argv) and argv[at].startswith("-"):
        at += 2 if argv[at] in _COMMON_WITH_VALUE else 1
    return argv.pop(at) if at < len(argv) else ""


def parser_of(command: Command) -> argparse.ArgumentParser:
    epilog = f"example:\n  vaultmem {command.example}"
    return _parser(f"vaultmem {command.name}", command.summary, epilog, command.arguments)


def overview_of(group: str = "") -> argparse.ArgumentParser:
    """The parser whose help lists all commands, or those that start with one word."""
    listing = "".join(f"\n  {command.name:<22}{command.summary}" for command in commands(group or None))
    description = f"The memory of a team of agents and people: Markdown in git.\n\ncommands:{listing}"
    epilog = "`vaultmem COMMAND --help` gives each command's options and an example."
    parser = _parser("vaultmem", description, epilog, ())
    parser.usage = "vaultmem COMMAND [options]"
    parser.add_argument("--version", action="version", version=f"vaultmem {__version__}")
    return parser


def _parser(name: str, description: str, epilog: str, arguments: Sequence[Argument]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        name, description=description, epilog=epilog, allow_abbrev=False, formatter_class=_Formatter
    )
    for argument in arguments:
        parser.add_argument(argument.name, **argument.options)
    common = parser.add_argument_group("common options")
    for argument in COMMON:
        common.add_argument(argument.name, **argument.options)
    return parser


class _Formatter(argparse.RawDescriptionHelpFormatter):
    """Help of a fixed width, with descriptions as they were written."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=100, max_help_position=28)  # Asking the terminal would import shutil.
