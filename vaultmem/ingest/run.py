"""One run: read every source with no lock held, then write what changed in one change."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Unpack

from vaultmem.base.arguments import required
from vaultmem.base.errors import InvalidInput, Refused
from vaultmem.base.names import file_name
from vaultmem.base.progress import Progress
from vaultmem.base.results import Skipped
from vaultmem.base.wording import counted, listed
from vaultmem.ingest.contacts import add_contact_pages
from vaultmem.ingest.files import read_files
from vaultmem.ingest.pages import INSTALL, SourcePages, is_url
from vaultmem.ingest.site_pages import SitePages, ingested_notes
from vaultmem.ingest.stamp import stamp_held, stamp_today
from vaultmem.writing.change import Change, WriteOptions
from vaultmem.writing.workspace import Workspace


@dataclass(frozen=True)
class IngestReport:
    """What one ingest did to a site's notes."""

    site: str
    written: tuple[str, ...]
    unchanged: int
    removed: tuple[str, ...]
    skipped: tuple[Skipped, ...]
    synced: bool
    warnings: tuple[str, ...]
    held: tuple[str, ...] = ()
    """The notes that stay only because too many would have been removed at once."""


class Limits(NamedTuple):
    max_pages: int
    max_bytes: int
    rate: float


def ingest(
    workspace: Workspace,
    site: str,
    sources: Sequence[str | os.PathLike[str]],
    progress: Progress,
    *,
    max_pages: int = 500,
    max_bytes: int = 20_000_000,
    rate: float = 4.0,
    force: bool = False,
    **options: Unpack[WriteOptions],
) -> IngestReport:
    """Make a site's notes match these files, folders, URLs and sitemaps. Raises InvalidInput or Refused.

    `max_pages` counts for each URL, `max_bytes` for each file or page, and `rate` is in requests a second.
    `force` removes the notes of pages that are gone even if they are a large share.
    """
    workspace.check_initialised()
    required(site, "site")
    folder = f"{workspace.layout.folders.sites}/{file_name(site)}"
    all_sources, masker = read_sources(
        workspace, folder, sources, progress, Limits(max_pages, max_bytes, rate), options
    )
    add_contact_pages(all_sources)
    mask_pages(all_sources, masker, is_public=True)
    with workspace.change(**options) as change:
        site_pages = SitePages(workspace, change, site, folder)
        site_pages.update(all_sources, force=force)
        read = [each.origin for each in all_sources if each.complete or each.pages or force]
        stamp_held(workspace, change, folder, dict.fromkeys(read, 0) | site_pages.held_sources)
        if site_pages.held:
            change.warnings.append(
                f"nothing was removed: {counted(len(site_pages.held), 'note')} would go, which is a large share. "
                "If the site is down, ingest it again later. If those pages are gone for good, add --force."
            )
        elif any(source_pages.pages for source_pages in all_sources):
            stamp_today(workspace, change, folder)
        if not all(source_pages.complete for source_pages in all_sources):
            change.warnings.append("a source was not read in full, so notes of its pages that were not reached stay.")
    receipt = change.receipt(folder)
    skipped = tuple(skip for source_pages in all_sources for skip in source_pages.skipped)
    warnings = masker.receipt(folder).warnings + receipt.warnings
    if receipt.trashed:
        warnings += (f"the old text, which no commit holds, is in {listed(list(receipt.trashed))}.",)
    return IngestReport(
        site=site,
        written=tuple(site_pages.written),
        unchanged=site_pages.unchanged,
        removed=tuple(site_pages.removed),
        skipped=skipped,
        synced=receipt.synced,
        warnings=warnings,
        held=tuple(site_pages.held),
    )


def read_sources(
    workspace: Workspace,
    folder: str,
    sources: Sequence[str | os.PathLike[str]],
    progress: Progress,
    limits: Limits,
    options: WriteOptions,
) -> tuple[list[SourcePages], Change]:
    """The pages of each source, for notes in `folder`, and a change to mask them with."""
    max_pages, max_bytes, rate = limits
    names = [os.fspath(source) for source in sources]
    if not names or not all(name.strip() and "\0" not in name for name in names):
        raise InvalidInput("a source is missing or empty. Name a file, a folder, a URL or a sitemap.")
    if not (max_pages > 0 and max_bytes > 0 and rate > 0):
        raise InvalidInput("--max-pages, --max-bytes and --rate must be above 0.")
    with workspace.change(**(options | {"sync": False})) as masker:
        masker.guard.check(f"{folder}/ingested.stamp")  # Refuse before a long crawl, not after it.
    root = workspace.tree.root.resolve()
    places = [_local_source(workspace, name, folder) for name in names if not is_url(name)]
    urls = [name for name in names if is_url(name)]
    all_sources = _crawl(workspace, folder, urls, progress, max_pages, max_bytes, rate)
    all_sources += (read_files(place, root, max_bytes, progress) for place in dict.fromkeys(places))
    return all_sources, masker


def mask_pages(all_sources: list[SourcePages], masker: Change, *, is_public: bool = False) -> None:
    for source_pages in all_sources:
        _mask(source_pages, masker, is_public=is_public)


def _local_source(workspace: Workspace, name: str, folder: str) -> Path:
    """The real path of a file or folder to read. Raises Refused if it overlaps the site's own folder."""
    place = Path(os.path.realpath(os.path.expanduser(name)))
    root = workspace.tree.root.resolve()
    site_folder = root / folder
    holds_site_folder = place.is_relative_to(root) and site_folder.is_relative_to(place)
    if place.is_relative_to(site_folder) or holds_site_folder:
        raise Refused(f"{name} overlaps {folder}/, where the notes are written. Keep the source somewhere else.")
    return place


def _crawl(
    workspace: Workspace, folder: str, urls: list[str], progress: Progress, max_pages: int, max_bytes: int, rate: float
) -> list[SourcePages]:
    """Crawl each URL. Raises Refused if the ingest extra is not installed."""
    if not urls:
        return []
    if not all(map(find_spec, ("protego", "lxml", "bs4", "markdownify"))):
        raise Refused(f"crawling needs the ingest extra. {INSTALL}")
    from vaultmem.ingest.crawl import crawl, start_url

    starts = dict.fromkeys(map(start_url, urls))
    known = {old.id for old in ingested_notes(workspace, folder)}
    return [crawl(start, known, progress, max_pages, max_bytes, rate) for start in starts]


def _mask(source_pages: SourcePages, masker: Change, *, is_public: bool) -> None:
    """Mask the secrets in a source's pages.

    Masking a whole site takes seconds, so it is done before the lock is taken.
    """
    for id, (source, page) in list(source_pages.pages.items()):
        if page.warning:
            masker.warnings.append(f"{source}: {page.warning}")
        try:
            masked = replace(
                page,
                body=masker.mask(page.body, by_shape=is_public),
                title=masker.mask(page.title),
                name=masker.mask(page.name),
            )
            source_pages.pages[id] = masker.mask(source), masked
        except InvalidInput as reason:
            del source_pages.pages[id]
            source_pages.skip(id, source, reason)
