"""The commands `capture` and `session show`."""

from __future__ import annotations

from vaultmem.base.wording import counted
from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.cli.terminal import ProgressBar, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vaultmem import CaptureReport


def _capture(call: Call) -> CaptureReport:
    if call.summaries:
        return call.vault.summarise()
    if call.link:
        from vaultmem.remote.capturing import capture

        return capture(call.link, call.project, call.transcripts, ProgressBar(), all=call.all, dry_run=call.dry_run)
    return call.vault.capture(call.transcripts, all=call.all, dry_run=call.dry_run)


def _show_capture(report: CaptureReport, call: Call) -> str:
    done = f"{'would capture' if call.dry_run else 'captured'} {counted(report.captured, 'turn')}"
    lines = [
        *(f"skipped {x.path}: {x.reason}" for x in report.skipped),
        done + (f", summarised {report.summarised}" if report.summarised else ""),
    ]
    return printable("\n".join(lines))


COMMANDS = [
    Command(
        "capture",
        "Keep each turn of coding clients' transcripts as an entry",
        Argument(
            "transcripts",
            "transcripts, memsearch's daily files, or folders of them (default: this repository's)",
            nargs="*",
            metavar="TRANSCRIPT",
        ),
        flag("--all", "those of every connected repository; with --project, only that project's"),
        flag("--dry-run", "only count"),
        flag("--summaries", "capture nothing, and have the chat model sum up the turns that wait for that"),
        example="capture --all --dry-run",
        run=_capture,
        show=_show_capture,
    ),
    Command(
        "session show",
        "Print the original of a captured turn",
        Argument("source", "the entry's source, or its id"),
        example="session show claude-code:SESSION/TURN",
        run=lambda call: call.vault.sessions.show(call.source),
        show=lambda turn, call: printable(turn.text),
    ),
]
