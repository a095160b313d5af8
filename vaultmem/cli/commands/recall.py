"""The command `recall`."""

from __future__ import annotations

from vaultmem.cli.command import TODAY, Argument, Command, text_or_stdin
from vaultmem.cli.terminal import printable

COMMANDS = [
    Command(
        "recall",
        "Print what is relevant to a prompt, or nothing",
        Argument("query", "one or several queries, each in quotes", nargs="+"),
        Argument("--person", "build the block for the next reply to this person", metavar="ID"),
        Argument("--conversation", "the conversation that the reply belongs to", metavar="ID"),
        Argument("--budget", "at most this many characters", type=int, metavar="N"),
        Argument("--before", "the message before this one, for a short follow-up", default="", metavar="TEXT"),
        TODAY,
        example='recall "why did we drop redis" "seat holds"',
        run=lambda call: call.warm(
            "recall",
            query=[text_or_stdin(text) for text in call.query],
            person=call.person,
            conversation=call.conversation,
            budget=call.budget,
            before=call.before,
            today=call.today,
        ),
        show=lambda recall, call: printable(recall.text),
    ),
]
