"""The commands `status` and `doctor`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vaultmem.base.wording import counted
from vaultmem.cli.command import Call, Command, flag
from vaultmem.cli.terminal import printable, styled, table

if TYPE_CHECKING:
    from vaultmem import Check, CheckReport, Status

_COLOURS = {"ok": "32", "warn": "33", "fail": "1;31"}


def _watcher_check(call: Call) -> Check:
    from vaultmem import Check
    from vaultmem.watcher.control import log_file, watcher_state

    state = watcher_state(call.vault.path)
    detail = f"running (process {state.pid})" if state.running else "not running"
    if state.syncing:
        detail += ", syncing"
    if state.is_outdated:
        cure = "Run `vaultmem watch --detach`, which replaces it. If it is `vaultmem serve`, start that again."
        return Check("watcher", "fail", f"{detail}, but it is version {state.version}", cure)
    if state.problem:
        return Check("watcher", "warn", f"{detail}, but {state.problem}", f"See {log_file(call.vault.path)}.")
    if state.polling:
        return Check(
            "watcher", "warn", f"{detail}, but polling", "Raise fs.inotify.max_user_watches, and start it again."
        )
    return Check("watcher", "ok", detail)


def _status(call: Call) -> Status:
    from dataclasses import replace

    return replace(call.vault.status(), watcher="on the server" if call.link else _watcher_check(call).detail)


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
    return f"{printable(status.path)}\n\n{table(layers)}\n\n{table(state)}"


def _doctor(call: Call) -> CheckReport:
    if call.link:
        from vaultmem.remote.connecting import doctor

        return doctor(call.link, fix=call.fix)
    return call.vault.doctor(call.fix, also={"watcher": lambda: [_watcher_check(call)]})


def _show_checks(report: CheckReport, call: Call) -> str:
    lines = []
    for check in report.checks:
        state = styled(f"{check.state:<4}", _COLOURS[check.state])
        lines.append(f"{state}  {check.name:<14}  {printable(check.detail)}")
        if check.fix:
            lines.append(" " * 22 + printable(check.fix))
    return "\n".join(lines)


COMMANDS = [
    Command(
        "status",
        "Show how much memory there is, and the state of search and sync",
        example="status",
        run=_status,
        show=_show_status,
    ),
    Command(
        "doctor",
        "Prove that the memory works, and give each finding its fix",
        flag("--fix", "first mend what is derived: the index and the vectors"),
        example="doctor --fix",
        run=_doctor,
        show=_show_checks,
        failed=lambda report: bool(report.failed),
    ),
]
