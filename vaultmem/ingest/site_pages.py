"""A site's folder: which note came from which page of which source, and bringing those notes up to date.

The day of the last ingest, and how many removals were held back, stand in the names of `.stamp` files. No search
reads those, and no merge can clash on them.
"""

import posixpath
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any
from urllib.parse import unquote, urlsplit

from vaultmem.base import kinds
from vaultmem.base.errors import Refused, UnreadableNote
from vaultmem.base.names import WINDOWS_DEVICES, caseless, file_name, fold
from vaultmem.ingest.contacts import contacts_id
from vaultmem.ingest.pages import Page, SourcePages, digest, is_url
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.reader import Reader
from vaultmem.notes.statuses import Status, Statuses
from vaultmem.writing.change import Change
from vaultmem.writing.frontmatter import frontmatter, with_property
from vaultmem.writing.workspace import Workspace

_DIGEST = "digest"
"""A property: the hash of the note's text as it was ingested, which shows a hand edit."""
_SOURCE_STATUS = "source_status"
"""A property: the `status` that the source gave, which tells it from one that the owner set."""
_WITHHOLDING = {Status.RETIRED: "retired", Status.PROPOSED: "draft"}
_AGENT_FILE_NAMES = frozenset({"agents", "claude", "gemini"})
"""On a case-insensitive disk, coding agents would obey a file of this name."""

_STAMP_TEXT = b"`vaultmem site ingest` last read this site's sources on the day in this file's name.\n"
_HELD_STAMP_TEXT = b"`vaultmem site ingest` removed nothing, as a source had lost many pages. See `vaultmem doctor`.\n"
_HELD_STAMP = re.compile(r"/held-([0-9]{1,9})-([\da-f]{12})\.stamp")


@dataclass(frozen=True)
class IngestedNote:
    """An ingested note. Its `ingested` property is `ORIGIN/ID`; one written by hand has none."""

    origin: str
    id: str
    note: Note

    @property
    def is_page(self) -> bool:
        """False for the note of contact details, which is drawn from all pages."""
        return self.id != contacts_id(self.origin, self.note.value("source"))


def ingested_notes(workspace: Workspace, folder: str) -> list[IngestedNote]:
    """The notes in a folder that an ingest wrote. Where someone copied a note, the original comes first."""
    notes = Reader(workspace.tree).each(sorted(workspace.tree.notes([folder]), key=len))
    ingested = []
    for note in notes:
        if mark := re.fullmatch(r"([\da-f]{12})/([\da-f]{12})", note.value("ingested")):
            ingested.append(IngestedNote(origin=mark[1], id=mark[2], note=note))
    return ingested


class SitePages:
    """Updates one site's notes within a change. `written`, `removed` and `unchanged` say what it did."""

    def __init__(self, workspace: Workspace, change: Change, site: str, folder: str) -> None:
        self._workspace, self._change, self._site, self._folder = workspace, change, site, folder
        self._before = ingested_notes(workspace, folder)
        existing_names = {caseless(stem_of(path)) for path in workspace.tree.notes([folder])}
        self._taken = existing_names | WINDOWS_DEVICES | _AGENT_FILE_NAMES
        self._statuses = Statuses(workspace.settings.statuses)
        self.written: list[str] = []
        self.removed: list[str] = []
        self.unchanged = 0
        self.held: list[str] = []
        """The notes that would have been removed, had that not been a large share."""
        self.held_sources: dict[str, int] = {}
        """For each origin that would have lost a large share, how many notes."""

    def update(self, all_sources: list[SourcePages], *, force: bool = False) -> None:
        """Write a note for each new or changed page, and remove the notes of pages that are known to be gone.

        If those are a large share of a source, none is removed without `force`.
        """
        for source_pages in all_sources:
            source_pages.origin = self._origin_of(source_pages, all_sources)
        earlier = {_key(old.origin, old.id, old.note.value("source")): old for old in reversed(self._before)}
        dropped = {key for key, old in earlier.items() if _is_dropped(old, all_sources)}
        found = {_key(each.origin, id, source) for each in all_sources for id, (source, _) in each.pages.items()}
        gone = [earlier[key] for key in sorted(dropped - found)]
        if not force:
            self._find_large_losses(all_sources, gone)
        emptied = [] if force else self._emptied_pages(all_sources)
        self.held += (old.note.path for old in emptied)
        stored = {old.id for old in emptied}
        for source_pages in all_sources:
            if source_pages.origin in self.held_sources and _is_down_to_one_page(source_pages):
                continue  # A maintenance page must not replace the front page either.
            for id, (source, page) in source_pages.pages.items():
                key = _key(source_pages.origin, id, source)
                if key in stored:
                    continue
                stored.add(key)
                old = earlier.get(key)
                # A page that two sources hold belongs to the first, for as long as that holds it.
                origin = old.origin if old and key not in dropped else source_pages.origin
                try:
                    self._store(f"{origin}/{id}", source, page, old.note if old else None, force=force)
                except (Refused, UnreadableNote) as reason:
                    source_pages.skip(id, source, reason)
        if self.held_sources:
            self.held += (old.note.path for old in gone)
        else:
            self._remove([old.note for old in gone])

    def _find_large_losses(self, all_sources: list[SourcePages], gone: list[IngestedNote]) -> None:
        """Fill `held_sources` with those that would lose a large share of their pages."""
        pages = [old for old in self._before if old.is_page]
        lost = Counter(old.origin for old in gone if old.is_page)
        is_site_emptied = lost.total() == len(pages) and not any(each.pages for each in all_sources)
        is_large_for_site = is_site_emptied or _is_large_share(lost.total(), len(pages))
        for source_pages in all_sources:
            if not (count := lost[source_pages.origin]):
                continue
            own = [old for old in pages if old.origin == source_pages.origin]
            replaced = _is_down_to_one_page(source_pages) and any(_is_replaced(old, source_pages) for old in own)
            if is_large_for_site or _is_large_share(count + replaced, len(own)):
                self.held_sources[source_pages.origin] = count

    def _emptied_pages(self, all_sources: list[SourcePages]) -> list[IngestedNote]:
        """The notes of a crawled source in which most pages are now a few other words, as on a maintenance page."""
        held: list[IngestedNote] = []
        for source_pages in all_sources:
            own = [old for old in self._before if old.is_page and old.origin == source_pages.origin]
            emptied = [old for old in own if is_url(old.note.value("source")) and _is_emptied(old, source_pages)]
            if len(emptied) > len(own) / 2 and source_pages.origin not in self.held_sources:
                self.held_sources[source_pages.origin] = len(emptied)
                held += emptied
        return held

    def _origin_of(self, source_pages: SourcePages, named: list[SourcePages]) -> str:
        """The origin to file a source's pages under: its own, or the one it had before it moved.

        Files that moved, or lie elsewhere on another machine, are known by most of them being as they were.
        """
        files = [old for old in self._before if not is_url(old.note.value("source"))]
        sizes = Counter(old.origin for old in files)
        if source_pages.origin in sizes:
            return source_pages.origin
        origins_of_this_run = {other.origin for other in named}
        namesakes = [old for old in files if old.id in source_pages.pages and old.origin not in origins_of_this_run]
        unchanged: Counter[str] = Counter()
        for old in namesakes:
            _, page = source_pages.pages[old.id]
            if _words(old.note.body) <= _words(page.body):  # A later version may keep more of the same file.
                unchanged[old.origin] += 1
        for origin, count in unchanged.items():
            if count > sizes[origin] / 2:
                return origin
        if namesakes:
            self._change.warnings.append(
                f"{namesakes[0].note.path} came from a source of the same name in another place, and stays. "
                "If this source replaces that one, delete its notes."
            )
        return source_pages.origin

    def _store(self, mark: str, source: str, page: Page, old: Note | None, *, force: bool) -> None:
        """Write a page's note, unless it is up to date or was edited by hand. `mark` is its `ingested` property."""
        place = place_of(source)
        path = old.path if old else self._new_path(self._names_for(page.name or place, source), mark)
        title = page.title or posixpath.basename(place)
        wording = _digest_of(Note(path, (frontmatter({"title": title}) + page.body).encode(errors="replace")))
        same_text = old is not None and (old.body, old.value("title")) == (page.body, title)
        added = self._added_properties(old) | self._status_properties(page, old)
        self._change.read(path)
        if old and _digest_of(old) not in (wording, old.value(_DIGEST)):
            if self._keeps_hand_edit(old, wording, force=force):
                self._set(old, {"ingested": mark} | added)
                return
            self._change.keep(path)
        earlier_date = old.date if old and same_text else None
        date = page.date or earlier_date or f"{self._workspace.clock.now():%Y-%m-%d}"
        if old and same_text and (old.date, old.value("source"), old.value("ingested")) == (date, source, mark):
            self._set(old, {_DIGEST: wording} | added)
            return
        site = None if file_name(self._site) == self._site else self._site
        of_source = {"title": title, "source": source, "date": date, "site": site, "ingested": mark, _DIGEST: wording}
        own = {name: value for name, value in old.properties.items() if name not in of_source} if old else {}
        properties = {"type": kinds.PAGE.name} | of_source | own | added
        self._change.put(path, (frontmatter(properties) + page.body).encode(errors="replace"))
        self.written.append(path)

    def _status_properties(self, page: Page, old: Note | None) -> dict[str, Any]:
        """A note is a draft, or retired, for as long as its source is. A status that the owner set since then stays."""
        meanings = set(map(self._statuses.meaning, page.statuses))
        status = next((word for meaning, word in _WITHHOLDING.items() if meaning in meanings), None)
        before, current = (old.value(_SOURCE_STATUS), old.value("status")) if old else ("", "")
        if (status or "") == before:
            return {}
        is_owners = current not in ("", before) and (not status or self._statuses.meaning(current) in _WITHHOLDING)
        return {_SOURCE_STATUS: status} | ({} if is_owners else {"status": status})

    def _keeps_hand_edit(self, old: Note, wording: str, *, force: bool) -> bool:
        """For a note that differs from its source, and from what was last ingested if that is known."""
        if not old.value(_DIGEST):
            self._change.warnings.append(
                f"{old.path} was replaced. If it had been edited by hand, that text is in git or in .trash/."
            )
            return False
        if old.value(_DIGEST) != wording and not force:
            self._change.warnings.append(
                f"{old.path} was edited by hand, and its source has changed too. The edit stays, so it may be out of "
                "date. To take the source's text, delete the note and ingest again."
            )
        return old.value(_DIGEST) == wording or not force

    def _set(self, old: Note, properties: dict[str, Any]) -> None:
        """Leave a note's text as it is. It counts as written only if it gains more than our own marks."""
        changed = {name: value for name, value in properties.items() if old.properties.get(name) != value}
        for name, value in changed.items():
            old = Note(old.path, with_property(old, name, value))
        if changed:
            self._change.put(old.path, old.source.encode())
        if changed.keys() - {_DIGEST, "ingested"}:
            self.written.append(old.path)
        else:
            self.unchanged += 1

    def _added_properties(self, old: Note | None) -> dict[str, Any]:
        """What a subclass adds to a page's properties, or puts in their place."""
        return {}

    def _names_for(self, name: str, source: str) -> list[str]:
        """What a new note may be named after, best first."""
        return [name]

    def _new_path(self, names: list[str], mark: str) -> str:
        """A free path for a new note. If all its names are taken, the first gets a hash."""
        free = (name for name in map(_plain_name, names) if caseless(name) not in self._taken)
        name = plain = next(free, _plain_name(names[0]))
        while caseless(name) in self._taken:
            name = f"{plain}--{digest(mark + name)[:6]}"
        self._taken.add(caseless(name))
        return f"{self._folder}/{name}.md"

    def _remove(self, notes: list[Note]) -> None:
        self._change.keep(*(note.path for note in notes))
        for note in notes:
            if self._change.read(note.path) is not None:
                self._change.delete(note.path)
                self.removed.append(note.path)


def _plain_name(text: str) -> str:
    words = "-".join(re.findall(r"[^\W_]+", fold(text)))
    return words.encode()[-100:].decode(errors="ignore").strip("-") or "page"


def _digest_of(note: Note) -> str:
    """Of its words, since an editor may change line ends and spacing unasked."""
    return digest(" ".join([*note.value("title").split(), *note.body.split()]))


def _is_large_share(lost: int, pages: int) -> bool:
    """More than half, or with five or more, more than a third. One page is never many."""
    return lost > 1 and lost > pages / (3 if lost >= 5 else 2)


def _is_down_to_one_page(source_pages: SourcePages) -> bool:
    sources = [source for source, page in source_pages.pages.values() if not page.name]
    return len(sources) == 1 and is_url(sources[0])


def _is_replaced(old: IngestedNote, source_pages: SourcePages) -> bool:
    """Whether a note's page is still there, with most of its words gone."""
    if old.id not in source_pages.pages:
        return False
    before = _words(old.note.body)
    return len(before & _words(source_pages.pages[old.id][1].body)) < len(before) / 2


def _is_emptied(old: IngestedNote, source_pages: SourcePages) -> bool:
    return _is_replaced(old, source_pages) and len(source_pages.pages[old.id][1].body) < len(old.note.body) / 3


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _is_dropped(old: IngestedNote, all_sources: list[SourcePages]) -> bool:
    """Whether the source that a note came from was read in this run, and no longer has its page."""
    return any(source.origin == old.origin and source.is_removed(old.id) for source in all_sources)


def _key(origin: str, id: str, source: str) -> str:
    """What identifies a page within a site. A URL is the same page in any source. A file's name is not."""
    return id if is_url(source) else f"{origin}/{id}"


def place_of(source: str) -> str:
    """Where a page lies in its source, with no suffix."""
    if not is_url(source):
        return posixpath.splitext(source.partition("/")[2] or source)[0]
    url = urlsplit(source)
    path = re.sub(r"(?:/index)?\.[A-Za-z]{2,8}$", "", unquote(url.path)).strip("/") or "index"
    return f"{path} {unquote(url.query)}".strip()


def last_ingested(workspace: Workspace, site_folder: str) -> date | None:
    """The day of a site's last ingest, if it has had one.

    `site_folder` is the folder's name (`shop`) or its path in the vault (`sites/shop`).
    """
    folder = site_folder if "/" in site_folder else f"{workspace.layout.folders.sites}/{site_folder}"
    return max(_stamps(workspace, folder).values(), default=None)


def stamp_today(workspace: Workspace, change: Change, folder: str) -> None:
    """Replace a site's stamp with today's."""
    today = f"{folder}/ingested-{workspace.clock.now():%Y-%m-%d}.stamp"
    change.read(today)
    change.put(today, _STAMP_TEXT)
    for path in _stamps(workspace, folder).keys() - {today}:
        change.read(path)
        change.delete(path)


def held_removals(workspace: Workspace, folder: str) -> int:
    """How many of a site's notes stay only because their source lost a large share of its pages at once."""
    return sum(dict(_held_stamps(workspace, folder).values()).values())


def stamp_held(workspace: Workspace, change: Change, folder: str, counts: dict[str, int]) -> None:
    """Record for each of these origins how many removals are held back. 0 clears its record."""
    wanted = {f"{folder}/held-{count}-{origin}.stamp" for origin, count in counts.items() if count}
    for path in wanted:
        change.read(path)
        change.put(path, _HELD_STAMP_TEXT)
    for path, (origin, _) in _held_stamps(workspace, folder).items():
        if origin in counts and path not in wanted:
            change.read(path)
            change.delete(path)


def _held_stamps(workspace: Workspace, folder: str) -> dict[str, tuple[str, int]]:
    matches = {path: _HELD_STAMP.fullmatch(path.removeprefix(folder)) for path in workspace.tree.files([folder])}
    return {path: (found[2], int(found[1])) for path, found in matches.items() if found}


def _stamps(workspace: Workspace, folder: str) -> dict[str, date]:
    stamps = {}
    for path in workspace.tree.files([folder]):
        if found := re.fullmatch(r"/ingested-([\d-]{10})\.stamp", path.removeprefix(folder)):
            with suppress(ValueError):
                stamps[path] = date.fromisoformat(found[1])
    return stamps
