"""`ingest`: an outside file or page becomes a note of the team's wiki, which other notes can cite."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vaultmem.base import kinds
from vaultmem.base.errors import Refused
from vaultmem.base.names import caseless
from vaultmem.base.scopes import Scopes
from vaultmem.ingest.pages import SourcePages, is_url
from vaultmem.ingest.run import IngestReport, Limits, mask_pages, read_sources
from vaultmem.ingest.site_pages import SitePages
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.policy import projects_of
from vaultmem.writing.change import Change, WriteOptions
from vaultmem.writing.workspace import Workspace


class _WikiSources(SitePages):
    """As a site's pages, but named unlike any other note, and with their author and project."""

    def __init__(self, workspace: Workspace, change: Change, folder: str) -> None:
        super().__init__(workspace, change, "wiki", folder)
        self._taken |= {caseless(stem_of(path)) for path in workspace.tree.notes()}

    def _added_properties(self, old: Note | None) -> dict[str, Any]:
        """A source that is ingested in a further project belongs to that one too."""
        workspace = self._workspace
        if not old:
            return {"type": kinds.SOURCE.name, "by": workspace.operator, "project": workspace.project}
        projects = projects_of(old)
        if not workspace.project or (projects and workspace.in_project(*projects)):
            return {}
        return {"project": [*projects, workspace.project] if projects else workspace.project}


def ingest_sources(
    workspace: Workspace,
    scopes: Scopes,
    sources: Sequence[str | os.PathLike[str]],
    limits: Limits,
    options: WriteOptions,
) -> IngestReport:
    """`workspace` is the team's, and `scopes` are the caller's. No note is ever removed, since others may cite it."""
    workspace.check_initialised()
    if scopes.names:
        _check_outside(workspace, sources)
    folder = workspace.layout.folder_for(kinds.SOURCE)
    all_sources, masker = read_sources(workspace, folder, sources, workspace.progress, limits, options)
    for source_pages in all_sources:
        _as_sources(source_pages, is_single_page=limits.max_pages == 1)
    mask_pages(all_sources, masker)
    with workspace.change(**options) as change:
        notes = _WikiSources(workspace, change, folder)
        notes.update(all_sources)
    receipt = change.receipt(folder)
    skipped = tuple(skip for source_pages in all_sources for skip in source_pages.skipped)
    warnings = masker.receipt(folder).warnings + receipt.warnings
    return IngestReport(folder, tuple(notes.written), notes.unchanged, (), skipped, receipt.synced, warnings)


def _check_outside(workspace: Workspace, sources: Sequence[str | os.PathLike[str]]) -> None:
    """Or a caller could copy a person's notes into the team's."""
    for name in (os.fspath(source) for source in sources):
        is_path = not is_url(name) and "\0" not in name
        if is_path and Path(os.path.realpath(os.path.expanduser(name))).is_relative_to(workspace.tree.root.resolve()):
            raise Refused(f"{name} lies in the vault, and scopes are set. Cite it where it lies, as a [[wikilink]].")


def _as_sources(source_pages: SourcePages, *, is_single_page: bool) -> None:
    source_pages.complete = False
    source_pages.gone.clear()
    if is_single_page and source_pages.pages:  # The links that were not followed are no failure.
        source_pages.skipped = [skip for skip in source_pages.skipped if "--max-pages" not in skip.reason]
    for id, (source, page) in source_pages.pages.items():
        name = page.title[:60] if is_url(source) else ""
        source_pages.pages[id] = source, replace(page, body=page.by_page or page.body, name=name)
