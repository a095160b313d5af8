"""Running every check, and leaving the failures where `context` finds them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from vaultmem.base.errors import VaultError
from vaultmem.base.settings import MachineSettings
from vaultmem.health.checks import FAIL, Check, CheckReport
from vaultmem.health.doctor import distribution, feeding, storage
from vaultmem.health.doctor.searching import SearchChecks
from vaultmem.health.records import DoctorRecord
from vaultmem.memory.desk import Desk
from vaultmem.models.chat import Chat

Checks = Mapping[str, Callable[[], Iterable[Check]]]
"""By the name to report under if one cannot even be run."""


@dataclass(frozen=True)
class Patient:
    desk: Desk
    machine: MachineSettings
    warnings: tuple[str, ...]
    cache: Path
    search: SearchChecks
    chat: Chat | None


def examine(patient: Patient, of_door: Checks, *, fix: bool) -> CheckReport:
    desk, machine = patient.desk, patient.machine
    if fix:
        with suppress(VaultError):  # What could not be mended is found below.
            patient.search.mend()
    checks: Checks = {
        "settings": partial(storage.settings_checks, desk, patient.warnings),
        "write": partial(storage.write_check, desk),
        "disk": partial(storage.disk_check, desk.tree.root, patient.cache),
        "index": patient.search.keywords,
        "vectors": patient.search.meaning,
        "remote": partial(distribution.git_checks, desk, machine),
        "conflicts": partial(distribution.conflict_check, desk),
        "client memory": partial(distribution.client_memory_check, desk),
        "endpoints": partial(distribution.endpoint_checks, patient.chat, machine.handoffs.webhook),
        "hot cache": partial(feeding.hot_check, desk),
        "messages": partial(feeding.distill_check, desk),
        "sites": partial(feeding.site_checks, desk),
        **of_door,
    }
    found = tuple(check for name, run in checks.items() for check in _guarded(name, run))
    failed = [check.name for check in found if check.state == FAIL]
    DoctorRecord(desk.tree.root).save(f"{desk.clock.now():%Y-%m-%d}", list(dict.fromkeys(failed)))
    return CheckReport(found)


def _guarded(name: str, run: Callable[[], Iterable[Check]]) -> Iterator[Check]:
    try:
        yield from run()
    except (VaultError, OSError) as error:
        yield Check(name, FAIL, "it could not be checked", str(error))
