"""`site ingest` and `ingest`: files and web pages become a site's pages, or sources in the team's wiki.

A run reads every source with no lock held, and then writes what changed in one change.
"""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from vaultmem.base import kinds
from vaultmem.base.encoding import without_surrogates
from vaultmem.base.errors import InvalidInput, Refused
from vaultmem.base.limits import required
from vaultmem.base.names import caseless, file_name, nfc
from vaultmem.base.progress import Progress
from vaultmem.base.repository import Repository
from vaultmem.base.results import Skipped
from vaultmem.base.scopes import Scopes
from vaultmem.base.wording import counted, listed
from vaultmem.ingest.contacts import add_contact_pages
from vaultmem.ingest.formats.convert import KINDS, NO_TEXT, REDIRECTS, UNSUPPORTED, convert
from vaultmem.ingest.pages import INSTALL, Page, SourcePages, TooLarge, UnusablePage, digest, is_url
from vaultmem.ingest.site_pages import IngestedNote, SitePages, ingested_notes, place_of, stamp_held, stamp_today
from vaultmem.ingest.style_sheets import StyleSheets, sheets_in
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.policy import projects_of
from vaultmem.writing.change import Change, WriteOptions
from vaultmem.writing.workspace import Workspace

_LEFT_OUT = re.compile(r"\.|~\$|(?:robots\.txt|sitemap\.(?:txt|xml)|.*\.css)$")
"""Hidden files, Office's lock files, style sheets, and what a saved site holds for crawlers."""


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
    limits: Limits,
    options: WriteOptions,
    *,
    force: bool,
) -> IngestReport:
    """Make a site's notes match these files, folders, URLs and sitemaps. Raises InvalidInput or Refused."""
    workspace.check_initialised()
    required(site, "site")
    folder = f"{workspace.layout.folders.sites}/{file_name(site)}"
    all_sources, masker = _read_sources(workspace, folder, sources, workspace.progress, limits, options)
    add_contact_pages(all_sources)
    for source_pages in all_sources:
        _mask(source_pages, masker, is_public=True)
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


def _read_sources(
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
        raise InvalidInput("a source is missing or empty.", "Name a file, a folder, a URL or a sitemap.")
    if not (max_pages > 0 and max_bytes > 0 and rate > 0):
        raise InvalidInput("--max-pages, --max-bytes and --rate must be above 0.")
    with workspace.change(**(options | {"sync": False})) as masker:
        masker.guard.check(f"{folder}/ingested.stamp")  # Refuse before a long crawl, not after it.
    root = workspace.tree.root.resolve()
    places = [_local_source(workspace, name, folder) for name in names if not is_url(name)]
    urls = [name for name in names if is_url(name)]
    all_sources = _crawl(workspace, folder, urls, progress, max_pages, max_bytes, rate)
    all_sources += (_read_files(place, root, max_bytes, progress) for place in dict.fromkeys(places))
    return all_sources, masker


def _local_source(workspace: Workspace, name: str, folder: str) -> Path:
    """The real path of a file or folder to read. Raises Refused if it overlaps the site's own folder."""
    place = Path(os.path.realpath(os.path.expanduser(name)))
    root = workspace.tree.root.resolve()
    site_folder = root / folder
    holds_site_folder = place.is_relative_to(root) and site_folder.is_relative_to(place)
    if place.is_relative_to(site_folder) or holds_site_folder:
        raise Refused(f"{name} overlaps {folder}/, where the notes are written.", "Keep the source somewhere else.")
    return place


def _crawl(
    workspace: Workspace, folder: str, urls: list[str], progress: Progress, max_pages: int, max_bytes: int, rate: float
) -> list[SourcePages]:
    """Crawl each URL. Raises Refused if the ingest extra is not installed."""
    if not urls:
        return []
    if not all(map(find_spec, ("protego", "lxml", "bs4", "markdownify", "tinycss2"))):
        raise Refused("crawling needs the ingest extra.", INSTALL)
    from vaultmem.ingest.crawl import crawl, start_url

    starts = dict.fromkeys(map(start_url, urls))
    known = {old.id for old in ingested_notes(workspace, folder)}
    return list(crawl(starts, known, progress, max_pages, max_bytes, rate))


def _mask(source_pages: SourcePages, masker: Change, *, is_public: bool) -> None:
    """Mask the secrets in a source's pages.

    Masking a whole site takes seconds, so it is done before the lock is taken.
    """
    masker.warnings += source_pages.warnings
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


def _read_files(source: Path, root: Path, max_bytes: int, progress: Progress) -> SourcePages:
    """Read a file, or all the files in a folder.

    `source` is resolved. A page's id is made from its name, and holds within this source only.
    """
    # Seen from the vault, so that clones which lie alike beside their sources agree.
    source_pages = SourcePages(digest(os.path.relpath(source, root)), place=source)

    def name_of(file: Path) -> str:
        return nfc(without_surrogates(file.relative_to(source.parent).as_posix()))

    def walk(place: Path) -> Iterator[Path]:
        try:
            if not stat.S_ISDIR(place.lstat().st_mode):
                yield place
            elif place != root:  # A vault holds private notes, and the pages that this run writes.
                for child in sorted(place.iterdir()):
                    if not _LEFT_OUT.match(child.name):
                        yield from walk(child)
        except OSError as error:
            reason = f"it cannot be read: {error.strerror}. Check its path and permissions."
            source_pages.skip("", name_of(place), reason, incomplete=True)

    files = list(walk(source))
    if not files and source_pages.complete:  # A drive that is not mounted looks like this.
        source_pages.skip("", name_of(source), "the folder is empty. Check its path.", incomplete=True)
    sheets = sheets_in(source.parent if files == [source] else source, len(files), max_bytes)
    for done, file in enumerate(files, 1):
        name = name_of(file)
        try:
            source_pages.pages[digest(name)] = name, _read_file(file, max_bytes, sheets)
        except UnusablePage as reason:
            source_pages.skip(digest(name), name, reason)
        progress("reading files", done, len(files))
    source_pages.warnings += sheets.warnings
    return source_pages


def _read_file(file: Path, max_bytes: int, sheets: StyleSheets) -> Page:
    if file.is_symlink():
        raise UnusablePage("it is a symbolic link, which is never followed. Name its target as a source.")
    if not (kind := KINDS.get(file.suffix.lower())) or not file.is_file():
        raise UnusablePage(UNSUPPORTED)
    try:
        if file.stat().st_size > max_bytes:
            raise TooLarge(max_bytes)
        page = convert(kind, file.read_bytes(), max_bytes, find_sheet=partial(sheets.find, file.as_uri()))
    except OSError as error:
        raise UnusablePage(f"it cannot be read: {error.strerror}. Check its permissions.") from error
    if page.redirect:
        raise UnusablePage(REDIRECTS.format(page.redirect))
    if not page.body:
        raise UnusablePage(NO_TEXT if kind == "HTML" else "it has no text.")
    return page


class _WikiSources(SitePages):
    """As a site's pages, but named unlike any other note, and with their author and project."""

    def __init__(self, workspace: Workspace, change: Change, folder: str) -> None:
        super().__init__(workspace, change, "wiki", folder)
        self._taken |= {caseless(stem_of(path)) for path in workspace.tree.notes()}

    def _names_for(self, name: str, source: str) -> list[str]:
        paths = [] if is_url(source) else [os.path.splitext(source)[0]]
        return [name, *paths, *(f"{word} {name}" for word in (self._workspace.project, "source") if word)]

    def _find_large_losses(self, all_sources: list[SourcePages], gone: list[IngestedNote]) -> None:
        """None is held back, since nothing is deleted."""

    def _remove(self, notes: list[Note]) -> None:
        """Others may cite them, so they stay. They are retired until their files are back."""
        for note in notes:
            if retiring := self._status_properties(Page("", statuses=("retired",)), note):
                self._change.read(note.path)
                self._set(note, retiring)
                self._change.warnings.append(f"{note.path} is retired, since {note.value('source')} is gone.")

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
    all_sources, masker = _read_sources(workspace, folder, sources, workspace.progress, limits, options)
    for source_pages in all_sources:
        _as_sources(source_pages, is_single_page=limits.max_pages == 1)
        _mask(source_pages, masker, is_public=False)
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
            raise Refused(f"{name} lies in the vault, and scopes are set.", "Cite it where it lies, as a [[wikilink]].")


def _as_sources(source_pages: SourcePages, *, is_single_page: bool) -> None:
    if not source_pages.place:  # A crawl that stops early does not show which pages are gone.
        source_pages.complete = False
        source_pages.gone.clear()
    if is_single_page and source_pages.pages:  # The links that were not followed are no failure.
        source_pages.skipped = [skip for skip in source_pages.skipped if skip is not source_pages.page_limit]
    own_path = _path_in_repository(source_pages.place) if source_pages.place else None
    for id, (source, page) in source_pages.pages.items():
        name = page.title[:60] if is_url(source) else place_of(source)
        cited = Path(own_path, *source.split("/")[1:]).as_posix() if own_path else source
        source_pages.pages[id] = cited, replace(page, body=page.by_page or page.body, name=name)


def _path_in_repository(place: Path) -> str | None:
    repository = Repository(place if os.path.isdir(place) else place.parent)
    if not repository.is_git or not place.is_relative_to(repository.top):
        return None
    return nfc(without_surrogates(place.relative_to(repository.top).as_posix()))
