"""The commands that check a vault: `status`, `doctor` and `lint`."""

from __future__ import annotations

import os
from collections import Counter
from typing import TYPE_CHECKING

from vaultmem.base.wording import counted
from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.cli.terminal import printable, styled, table

if TYPE_CHECKING:
    from vaultmem import CheckReport, Status

_COLOURS = {"ok": "32", "warn": "33", "fail": "1;31"}


def _show_status(status: Status, call: Call) -> str:
    layers = (
        (layer.kind, f"{layer.count:,}", f"last fed {layer.last_fed}" if layer.last_fed else "")
        for layer in status.memory
    )
    index = f"{counted(status.notes, 'note')}, {counted(status.passages, 'passage')}, {status.vectors:,} with a vector"
    behind = f"{counted(status.uncommitted, 'file')} uncommitted, {counted(status.unpushed, 'commit')} unpushed"
    state = [
        ("waiting", counted(status.open_handoffs, "open hand-off")),
        ("index", index + (f", {status.skipped:,} skipped" if status.skipped else "")),
        ("search", status.mode),
        ("model", f"{status.model} ({status.runtime or 'not ready'})"),
        ("watcher", status.watcher),
        ("remote", f"{status.remote}, last pull {status.last_pull or 'never'}" if status.remote else "none"),
        ("unsynced", behind + (f", since {status.unsynced_since}" if status.unsynced_since else "")),
    ]
    if status.learn_calls:
        state.append(("learning", f"{status.learn_calls} of {counted(status.learn_cap, 'call')} to clients today"))
    return f"{printable(status.path)}\n\n{table(layers)}\n\n{table(state)}"


def _show_checks(report: CheckReport, call: Call) -> str:
    lines = []
    for check in report.checks:
        state = styled(f"{check.state:<4}", _COLOURS[check.state])
        lines.append(f"{state}  {check.name:<14}  {printable(check.detail)}")
        if check.fix:
            lines.append(" " * 22 + printable(check.fix))
    return "\n".join(lines)


def _lint(call: Call) -> CheckReport:
    """A path counts from the current folder if it is there. A watcher has another, so that is settled here."""
    is_here = call.backend.folder is not None
    paths = [os.path.abspath(path) if is_here and os.path.lexists(path) else path for path in call.paths]
    return call.vault.lint(paths, strict=call.strict)


def _show_findings(report: CheckReport, call: Call) -> str:
    findings = [check for check in report.checks if check.path]
    if not findings:
        return f"findings: {report.checks[0].detail}"
    kinds = Counter((check.name, check.fix) for check in findings)
    failures = sum(check.state == "fail" for check in findings)
    lines = [
        *(f"{check.detail} [{check.state}]" for check in findings),
        "",
        *(f"{name} ({count:,}): {fix}" for (name, fix), count in kinds.items()),
        f"{counted(failures, 'failure')}, {counted(len(findings) - failures, 'warning')}",
    ]
    return printable("\n".join(lines))


COMMANDS = [
    Command(
        "status",
        "Show how much memory there is, and the state of search and sync",
        example="status",
        run=lambda call: call.vault.status(),
        show=_show_status,
    ),
    Command(
        "doctor",
        "Prove that the memory works, and give each finding its fix",
        flag("--fix", "first mend the index, the vectors, and this machine's connections"),
        example="doctor --fix",
        run=lambda call: call.vault.doctor(call.fix),
        show=_show_checks,
        failed=lambda report: bool(report.failed),
    ),
    Command(
        "lint",
        "Find broken links, secrets, conflict markers and other flaws in the notes",
        Argument("paths", "notes or folders (default: the whole vault)", nargs="*", metavar="PATH"),
        flag("--strict", "also fail for a link to a note that is not written yet"),
        example="lint wiki/decisions",
        run=_lint,
        show=_show_findings,
        failed=lambda report: report.failed,
    ),
]
