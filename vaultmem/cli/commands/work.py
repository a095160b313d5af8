"""The commands that record work: `hot`, `log`, `episode`, `retract` and `forget`."""

from __future__ import annotations

from vaultmem.cli.command import Argument, Command, flag
from vaultmem.cli.writes import LAST, TIME, WHOSE, show_entries, text, write_command

_TOPIC = Argument("topic", "a short name for the piece of work")
_TASK = Argument("task", "the task's name")
_PARTS = {
    "goal": "what the task is for",
    "step": "which step this is",
    "observation": "what was seen",
    "action": "what was done",
    "outcome": "what came of it",
}


COMMANDS = [
    write_command(
        "hot set",
        "Say what you are working on under a topic",
        _TOPIC,
        text(),
        example='hot set migration "Waiting for the DNS change."',
        run=lambda call, options: call.vault.hot.set(call.topic, call.text, **options),
    ),
    Command(
        "hot show",
        "List hot topics",
        WHOSE,
        example="hot show",
        run=lambda call: call.vault.hot.show(call.whose),
        show=show_entries,
    ),
    write_command(
        "hot clear",
        "End a topic; its text moves to the log",
        _TOPIC,
        example="hot clear migration",
        run=lambda call, options: call.vault.hot.clear(call.topic, **options),
    ),
    write_command(
        "log add",
        "Record something that was done",
        text(),
        example='log add "Moved the ferry site to web-02."',
        run=lambda call, options: call.vault.log.add(call.text, **options),
    ),
    Command(
        "log show",
        "List a log, oldest first",
        WHOSE,
        LAST,
        example="log show --last 5",
        run=lambda call: call.vault.log.show(call.whose, call.last),
        show=show_entries,
    ),
    write_command(
        "episode add",
        "Record a step of a task",
        _TASK,
        *(Argument(f"--{name}", help, default="", metavar="TEXT", piped=True) for name, help in _PARTS.items()),
        flag("--failed", "the step failed"),
        TIME,
        example='episode add move-dns --action "Changed the A record." --outcome "Mail broke." --failed',
        run=lambda call, options: call.vault.episodes.add(
            call.task,
            call.goal,
            call.step,
            call.observation,
            call.action,
            call.outcome,
            call.failed,
            call.time,
            **options,
        ),
    ),
    Command(
        "episode list",
        "List episodes, oldest first",
        Argument("task", "only this task's", nargs="?"),
        flag("--failed", "only those that failed", default=None),
        Argument("--since", "only from this time on", metavar="DATE"),
        Argument("--until", "only up to this time", metavar="DATE"),
        LAST,
        example="episode list move-dns --failed",
        run=lambda call: call.vault.episodes.list(call.task, call.since, call.until, call.failed, call.last),
        show=show_entries,
    ),
    write_command(
        "retract",
        "Take anyone's turn, thread or hot topic out of every prompt",
        Argument("id", "a thread's short id, or the id of a turn or a hot topic"),
        Argument("--why", "the reason, for whoever finds it later", default="", metavar="TEXT"),
        example='retract k3j9x4a --why "That benchmark was wrong."',
        run=lambda call, options: call.vault.retract(call.id, call.why, **options),
    ),
    write_command(
        "forget",
        "Remove an entry for good, on every clone",
        Argument("id", "the entry's id, from a receipt, a list or a search"),
        example="forget k3j9x4a1b2c3",
        run=lambda call, options: call.vault.forget(call.id, **options),
    ),
]
