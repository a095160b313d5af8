"""Which sites a vault has, and removing one."""

from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from vaultmem.base.errors import NotFound
from vaultmem.base.layout import below
from vaultmem.base.names import file_name
from vaultmem.base.wording import listed
from vaultmem.ingest.pages import is_url
from vaultmem.ingest.site_pages import ingested_notes
from vaultmem.ingest.stamp import held_removals, last_ingested
from vaultmem.writing.change import Receipt, WriteOptions
from vaultmem.writing.workspace import Workspace


@dataclass(frozen=True)
class SiteSummary:
    """One site, as `site list` shows it."""

    site: str
    path: str
    pages: int
    """Its notes, ingested or written by hand."""
    sources: tuple[str, ...]
    """The hosts, folders and files that its notes came from."""
    ingested: str | None
    """The day of its last ingest."""
    held: int
    """Notes that stay only because an ingest would have removed too many at once."""


@dataclass(frozen=True)
class SiteList:
    sites: tuple[SiteSummary, ...]


class Sites:
    """The sites within the caller's scopes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def list(self) -> SiteList:
        """The sites, each with its number of pages, its sources and the day of its last ingest."""
        self._workspace.check_initialised()
        return SiteList(tuple(self._summary(folder) for folder in site_folders(self._workspace)))

    def _summary(self, folder: str) -> SiteSummary:
        workspace = self._workspace
        notes = [ingested.note for ingested in ingested_notes(workspace, folder)]
        name = folder.rpartition("/")[2]
        spellings = (note.value("site") for note in notes if note.value("site"))
        day = last_ingested(workspace, folder)
        return SiteSummary(
            site=next((spelling for spelling in spellings if file_name(spelling) == name), name),
            path=folder,
            pages=len(workspace.tree.notes([folder])),
            sources=tuple(sorted({_top_of(note.value("source")) for note in notes} - {""})),
            ingested=day.isoformat() if day else None,
            held=held_removals(workspace, folder),
        )


def site_folders(workspace: Workspace) -> list[str]:
    """The folder of each site that the caller may see."""
    top = workspace.layout.folders.sites
    places = (below(path, top) for path in workspace.tree.files([top]))
    return sorted({f"{top}/{parts[0]}" for parts in places if len(parts) > 1})


def remove_site(workspace: Workspace, site: str, options: WriteOptions) -> Receipt:
    """Remove the pages that an ingest brings back, and its stamps."""
    tree, folder = workspace.tree, f"{workspace.layout.folders.sites}/{file_name(site)}"
    with workspace.change("site remove", **options) as change:
        if not change.is_retry(work=f"site remove {folder}"):
            if not (tree.root / folder).is_dir():
                raise NotFound(f"there is no site {site!r}. See `vaultmem site list`.")
            pages = [ingested.note.path for ingested in ingested_notes(workspace, folder)]
            change.keep(*pages)
            for path in [*pages, *(path for path in tree.files([folder]) if path.endswith(".stamp"))]:
                change.read(path)
                change.delete(path)
            if by_hand := tree.files([folder]):
                change.warnings.append(f"what was added by hand stays: {listed(by_hand)}.")
    return change.receipt(folder)


def _top_of(source: str) -> str:
    """The host, the folder or the file that a note's `source` lies in."""
    with suppress(ValueError):
        if is_url(source):
            url = urlsplit(source)
            return f"{url.scheme}://{url.netloc}"
    return source.partition("/")[0]
