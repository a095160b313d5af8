"""Ingesting a site again on a timer. The sources are kept in the settings folder, so no pull can name one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from vaultmem.base.errors import InvalidInput, NotFound, Refused, VaultError
from vaultmem.base.machine_files import changing, load, machine_file
from vaultmem.base.names import checked_id, file_name
from vaultmem.base.processes import locked
from vaultmem.base.scopes import staff_scope
from vaultmem.base.wording import counted
from vaultmem.ingest.pages import is_url
from vaultmem.ingest.site_pages import last_ingested
from vaultmem.writing.workspace import Workspace

_FEWEST_HOURS, _MOST_HOURS = 0.25, 24 * 366
_REDO = "run `vaultmem site schedule`"
_RETRY_HOURS = 1.0
"""A run that had a problem is tried again this soon."""


@dataclass(frozen=True)
class Schedule:
    """What this machine ingests again for one site. With no `sources`, it has no schedule."""

    site: str
    sources: tuple[str, ...] = ()
    hours: float = 24.0
    max_pages: int = 500
    max_bytes: int = 20_000_000
    rate: float = 4.0
    last_run: str | None = None
    problem: str | None = None
    """What went wrong in the last run."""

    def is_due(self, now: datetime) -> bool:
        if not self.last_run:
            return True
        pause = timedelta(hours=min(self.hours, _RETRY_HOURS) if self.problem else self.hours)
        return not timedelta() <= now - datetime.fromisoformat(self.last_run) < pause


class Schedules:
    """The sites that `serve` or a watcher ingests again on this machine."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._file = machine_file("schedules", workspace.tree.root)

    def set(
        self,
        site: str,
        sources: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
        *,
        hours: float | None = None,
        max_pages: int | None = None,
        max_bytes: int | None = None,
        rate: float | None = None,
        off: bool = False,
    ) -> Schedule:
        """Show, set or remove a site's schedule. What is not given stays as it is."""
        given = {"hours": hours, "max_pages": max_pages, "max_bytes": max_bytes, "rate": rate}
        limits: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        self._workspace.tree.scopes.only(staff_scope(checked_id(site, "site")))
        named = tuple(map(_checked_source, [sources] if isinstance(sources, str | os.PathLike) else sources))
        if off and (named or limits):
            raise InvalidInput("give a schedule or --off, not both.")
        if not off and not self._is_ingested(site):
            raise NotFound(f"no site {site!r} has been ingested.", "Run `vaultmem site ingest` first.")
        if not (named or limits or off):
            return self._load().get(file_name(site), Schedule(site))
        with self._changing() as schedules:
            old = schedules.pop(file_name(site), Schedule(site))
            if off:
                return Schedule(site)
            new = replace(old, sources=named or old.sources, last_run=None, problem=None, **limits)
            schedules[file_name(site)] = _checked(new)
        return new

    def all(self) -> Sequence[Schedule]:
        return tuple(self._load().values())

    def run_due(self) -> Iterator[Schedule]:
        """Ingest each site that is due, and give its schedule afterwards."""
        for name, schedule in self._load().items():
            if not self._is_ingested(schedule.site):
                self._end_if_removed(schedule.site)
            elif schedule.is_due(now := datetime.now(UTC)):
                done = replace(schedule, last_run=now.isoformat(timespec="seconds"), problem=self._run(schedule))
                with self._changing() as schedules:
                    if schedules.get(name) == schedule:  # Else it was changed meanwhile.
                        schedules[name] = done
                yield done

    def _run(self, schedule: Schedule) -> str | None:
        """Gives the problem, if there was one. It never forces a removal, nor replaces a hand edit."""
        from vaultmem.ingest.run import Limits, ingest

        limits = Limits(schedule.max_pages, schedule.max_bytes, schedule.rate)
        try:
            for source in schedule.sources:
                if not is_url(source) and os.path.realpath(source) != source:  # A pull may have made it a link.
                    raise Refused(f"{source} now leads elsewhere.", "Set the schedule again.")
            report = ingest(self._workspace, schedule.site, schedule.sources, limits, {}, force=False)
        except (VaultError, OSError) as error:
            return str(error)
        if report.held:
            return f"{counted(len(report.held), 'page')} would go at once, so none was removed."
        if report.skipped and not (report.written or report.unchanged or report.removed):
            return f"nothing was read. {report.skipped[0].path}: {report.skipped[0].reason}"
        return None

    def _is_ingested(self, site: str) -> bool:
        return last_ingested(self._workspace, file_name(site)) is not None

    def _end_if_removed(self, site: str) -> None:
        """Or the timer would bring back the pages that `site remove` took."""
        with locked(self._workspace.tree.root), self._changing() as schedules:
            if not self._is_ingested(site):
                schedules.pop(file_name(site), None)

    def _load(self) -> dict[str, Schedule]:
        return load(self._file, dict[str, Schedule], _REDO)

    def _changing(self) -> AbstractContextManager[dict[str, Schedule]]:
        return changing(self._file, dict[str, Schedule], _REDO)


def _checked_source(source: str | os.PathLike[str]) -> str:
    """A URL as it is, or a file's real path, which holds in any current folder."""
    name = os.fspath(source)
    if is_url(name):
        from vaultmem.ingest.crawl import start_url

        start_url(name)
        return name
    if not os.path.exists(place := os.path.expanduser(name)):
        raise NotFound(f"there is no file or folder {name!r}.", "Check its path, or begin a URL with https://.")
    return str(Path(place).resolve())


def _checked(schedule: Schedule) -> Schedule:
    if not schedule.sources:
        raise InvalidInput("a source is missing.", "Name a file, a folder, a URL or a sitemap.")
    if not _FEWEST_HOURS <= schedule.hours <= _MOST_HOURS:
        raise InvalidInput(f"--hours must be from {_FEWEST_HOURS} to {_MOST_HOURS}.")
    if not (schedule.max_pages > 0 and schedule.max_bytes > 0 and schedule.rate > 0):
        raise InvalidInput("--max-pages, --max-bytes and --rate must be above 0.")
    return schedule
