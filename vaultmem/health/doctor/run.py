"""Running every check, and leaving the failures where `context` finds them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial

from vaultmem.base.errors import VaultError
from vaultmem.base.failures import DoctorRecord
from vaultmem.base.outages import ignoring_outages
from vaultmem.base.places import cache_dir
from vaultmem.base.progress import is_from_callback
from vaultmem.health.checks import FAIL, Check, CheckReport
from vaultmem.health.doctor import clients, distribution, freshness, storage
from vaultmem.health.doctor.search import SearchChecks
from vaultmem.writing.workspace import Workspace

Checks = Mapping[str, Callable[[], Iterable[Check]]]
"""By the name to report under if one cannot even be run."""


@ignoring_outages()
def run_checks(workspace: Workspace, search: SearchChecks, extra_checks: Checks, *, fix: bool) -> CheckReport:
    """Check every layer. With `fix`, first mend what is derived."""
    if fix:
        with suppress(VaultError):  # What could not be mended is found below.
            search.repair()
    checks: Checks = {
        "settings": partial(storage.settings_checks, workspace),
        "write": partial(storage.write_check, workspace),
        "disk": partial(storage.disk_check, workspace.tree.root, cache_dir()),
        "index": search.keywords,
        "vectors": search.meaning,
        "remote": partial(distribution.git_checks, workspace),
        "conflicts": partial(distribution.conflict_check, workspace),
        "client memory": partial(clients.client_memory_check, workspace),
        "endpoints": partial(distribution.endpoint_checks, workspace.machine),
        "hot cache": partial(freshness.hot_check, workspace),
        "messages": partial(freshness.distill_check, workspace),
        "sites": partial(freshness.site_checks, workspace),
        "ask": partial(freshness.answering_checks, workspace, fix=fix),
        "hooks": partial(clients.client_checks, workspace),
        **extra_checks,
    }
    found = tuple(check for name, run in checks.items() for check in _guarded(name, run))
    failed = [check.name for check in found if check.state == FAIL]
    DoctorRecord(workspace.tree.root).save(f"{workspace.clock.now():%Y-%m-%d}", list(dict.fromkeys(failed)))
    return CheckReport(found)


def _guarded(name: str, run: Callable[[], Iterable[Check]]) -> Iterator[Check]:
    """The results of one check, or a failure if it cannot be run."""
    try:
        yield from run()
    except (VaultError, OSError) as error:
        if is_from_callback(error):
            raise
        yield Check(name, FAIL, "it could not be checked", str(error))
