"""The facade's methods for the wiki."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Unpack

from vaultmem.base import limits
from vaultmem.base.arguments import checked_limit
from vaultmem.base.scopes import TEAM
from vaultmem.vault.core import VaultCore

if TYPE_CHECKING:
    from vaultmem.base.wiki_results import Activity, NoteHistory, NoteList
    from vaultmem.ingest.run import IngestReport
    from vaultmem.search.filters import Day, Names, Where
    from vaultmem.sync.conflicts import Conflicts
    from vaultmem.writing.change import WriteOptions
    from vaultmem.writing.editor import Notes


class WikiMethods(VaultCore):
    """A part of `Vault`."""

    @property
    def notes(self) -> Notes:
        from vaultmem.writing.editor import Notes

        return Notes(self._workspace())

    @property
    def conflicts(self) -> Conflicts:
        from vaultmem.sync.conflicts import Conflicts

        return Conflicts(self._workspace())

    def list(
        self,
        *,
        kind: Names = None,
        folder: Names = None,
        tag: Names = None,
        where: Where = None,
        since: Day = None,
        until: Day = None,
        about: str | None = None,
        open: bool = False,
        checkboxes: bool = False,
        sort: str = "path",
        columns: Names = None,
        limit: int = 100,
        today: Day = None,
    ) -> NoteList:
        """List notes with their properties, such as the open tasks with owner and due date."""
        from vaultmem.search.conditions import parse_conditions
        from vaultmem.search.filters import as_list, filtered, without_people
        from vaultmem.wiki.listing import ListRequest, list_notes, selections
        from vaultmem.wiki.subject import find_subject

        workspace, searcher = self._workspace(), self._searcher(self.scopes)
        day = workspace.clock.day(today)
        within = searcher.everything
        if not self.scopes.names:
            within = without_people(within, workspace.layout, folder, kind)
        anywhere = filtered(within, workspace.policy, folder, tag, None, since, until, day)
        asked = filtered(within, workspace.policy, folder, tag, kind, since, until, day)
        request = ListRequest(
            *selections(asked, anywhere, as_list(kind), checkboxes=checkboxes),
            tags=as_list(tag),
            conditions=parse_conditions(where, day),
            limit=checked_limit(limit, limits.ROWS),
            subject=find_subject(workspace, searcher, about),
            only_open=open,
            sort=sort or "path",
            columns=[name.strip() for names in as_list(columns) for name in names.split(",") if name.strip()],
            today=day,
        )
        work = partial(list_notes, scopes=self.scopes, request=request)
        listed = searcher.use(work)
        return searcher.use(work) if listed.warnings and searcher.extract_documents() else listed

    def activity(
        self, since: Day = None, until: Day = None, about: str | None = None, by: str | None = None, limit: int = 100
    ) -> Activity:
        """One timeline of every operator's log, turns, decisions and edits."""
        from vaultmem.wiki.activity import activity, span_of
        from vaultmem.wiki.events import ActivityRequest
        from vaultmem.wiki.subject import find_subject

        workspace = self._workspace(TEAM)
        searcher = self._searcher(workspace.tree.scopes)
        start, end = span_of(workspace, since, until)
        subject = find_subject(workspace, searcher, about)
        request = ActivityRequest(start, end, subject, by, checked_limit(limit, limits.ROWS))
        return activity(workspace, searcher, request, whole_vault=not self.scopes.names)

    def history(self, note: str) -> NoteHistory:
        """Who wrote and changed a note, when, and whether it still holds."""
        from vaultmem.wiki.history import history

        return history(self._workspace(), self._searcher(self.scopes), note)

    def ingest(
        self,
        sources: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        *,
        max_pages: int = 1,
        max_bytes: int = 20_000_000,
        rate: float = 4.0,
        **options: Unpack[WriteOptions],
    ) -> IngestReport:
        """Bring files, folders and web pages into the wiki, as sources that notes can cite."""
        from vaultmem.ingest.run import Limits
        from vaultmem.ingest.wiki_sources import ingest_sources

        named = [sources] if isinstance(sources, str | os.PathLike) else sources
        return ingest_sources(self._workspace(TEAM), self.scopes, named, Limits(max_pages, max_bytes, rate), options)
