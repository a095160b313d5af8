"""The command `context`."""

from __future__ import annotations

from vaultmem.cli.command import Argument, Command
from vaultmem.cli.terminal import printable

_BUDGET = Argument("--budget", "at most this many characters", type=int, metavar="N")

COMMANDS = [
    Command(
        "context",
        "Print what an agent should read before it starts work",
        _BUDGET,
        example="context --project ferry-booking",
        run=lambda call: call.warm("context", budget=call.budget),
        show=lambda context, call: printable(context.text),
    ),
]
