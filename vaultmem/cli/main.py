"""Run one command. Exit 0: done. Exit 1: failed or refused. Exit 2: wrong usage.

A command that only reads goes to a running watcher as it was typed. That saves most of the imports, and of the time.
"""

from __future__ import annotations

import gc
import io
import os
import sys

from vaultmem.base.finding import SERVER_VARIABLE, find_named_vault
from vaultmem.cli.terminal import is_styled
from vaultmem.watcher.address import WARM_OPERATIONS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_ONLY_HERE = ("-", "-h", "--help", "--server")
"""With one of these words, a command needs this process."""


def main() -> None:
    gc.set_threshold(50_000)  # Imports and indexing make many objects and few cycles.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit fails again.
        code = 0
    if "vaultmem.cli.running" not in sys.modules:  # A watcher did the work, so nothing here needs closing.
        os._exit(code)
    gc.freeze()  # Or the interpreter searches every object for cycles on its way out.
    sys.exit(code)


def run(argv: Sequence[str]) -> int:
    has_failed = False
    if root := _vault_of_warm_command(argv):
        from vaultmem.watcher.client import ask

        typed = {"argv": list(argv), "folder": os.getcwd(), "styled": is_styled()}
        if printed := ask(root, "command", typed, operator=os.environ.get("VAULTMEM_OPERATOR")):
            sys.stderr.write(printed.warnings)
            sys.stdout.write(printed.text)
            return 0
        has_failed = printed is None
    from vaultmem.cli.running import run_here

    return run_here(argv, may_ask_watcher=not has_failed)


def _vault_of_warm_command(argv: Sequence[str]) -> str | None:
    """None unless a watcher could run this command line, for a vault that is found without any settings."""
    words = [word for argument in argv for word in (argument.split("=", 1) if argument[:2] == "--" else [argument])]
    options = words[: words.index("--")] if "--" in words else words
    if _first_word(options) not in WARM_OPERATIONS or any(word in _ONLY_HERE for word in words):
        return None
    if os.environ.get(SERVER_VARIABLE):
        return None
    named = [options[at + 1] for at, word in enumerate(options[:-1]) if word == "--vault"]
    if not named and not os.environ.get("VAULTMEM_VAULT"):
        from vaultmem.base.places import connections_file

        if connections_file().exists():  # The folder's connection may name another than the nearest.
            return None
    return find_named_vault(named[-1] if named else None)


def _first_word(options: list[str]) -> str:
    """The first that belongs to no common option. Of those, only --json takes no value."""
    at = 0
    while at < len(options) and options[at].startswith("-"):
        at += 1 if options[at] == "--json" else 2
    return options[at] if at < len(options) else ""
