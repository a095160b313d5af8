"""The library's interface. It mirrors the commands, and every door goes through it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from vaultmem.base.operators import checked_name, operator_name
from vaultmem.base.patience import COMMAND, Patience
from vaultmem.base.scopes import TEAM, Scopes
from vaultmem.vault.parts import Store

if TYPE_CHECKING:
    from vaultmem.base.results import IndexReport, NoteLinks, NoteText, SearchResult
    from vaultmem.health.status import Status
    from vaultmem.memory.context import Context
    from vaultmem.memory.desk import Desk
    from vaultmem.memory.hot import HotCache
    from vaultmem.memory.lessons import Lessons
    from vaultmem.memory.log import Log
    from vaultmem.notes.reader import Reader
    from vaultmem.notes.writing.change import Receipt, WriteOptions
    from vaultmem.notes.writing.editor import Notes
    from vaultmem.search.filters import Day, Names, Where
    from vaultmem.sync.syncer import SyncReport


class Vault:
    """An open vault, as one operator sees it. Threads may share it."""

    def __init__(
        self, store: Store, operator: str | None, project: str | None, scopes: Scopes, patience: Patience = COMMAND
    ) -> None:
        self.store = store
        """For the doors. It is no part of the public interface."""
        self._patience = patience
        self._operator = operator
        self._project = checked_name(project, "project") if project else None
        self._scopes = scopes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    def view(
        self,
        operator: str | None = None,
        project: str | None = None,
        scopes: Iterable[str] | None = None,
        patience: Patience = COMMAND,
    ) -> Vault:
        """For doors that serve many callers: the same open vault as another sees it, never with wider scopes."""
        narrowed = Scopes.parse(scopes)
        for name in narrowed.names:
            self._scopes.only(name)
        return Vault(self.store, operator, project, narrowed if narrowed.names else self._scopes, patience)

    @property
    def path(self) -> Path:
        return self.store.root

    @property
    def operator(self) -> str:
        return operator_name(self._operator, self.store.parts.machine.operator)

    @property
    def notes(self) -> Notes:
        from vaultmem.notes.writing.editor import Notes

        desk = self._desk()
        return Notes(desk.tree, desk.writer)

    @property
    def hot(self) -> HotCache:
        from vaultmem.memory.hot import HotCache

        return HotCache(self._desk())

    @property
    def log(self) -> Log:
        from vaultmem.memory.log import Log

        return Log(self._desk())

    @property
    def lessons(self) -> Lessons:
        from vaultmem.memory.lessons import Lessons

        return Lessons(self._desk(self._scopes.only(TEAM)))

    def index(self, rebuild: bool = False) -> IndexReport:
        """Bring keywords and vectors up to date. `rebuild` starts the index anew; the vectors are kept."""
        from vaultmem.index.update import update

        parts = self.store.parts
        report = update(parts.engine.index, parts.engine.embeddings, self._scopes, self.store.progress, rebuild=rebuild)
        return replace(report, warnings=parts.warnings + report.warnings)

    def search(
        self,
        query: str,
        limit: int = 10,
        mode: str = "hybrid",
        *,
        folder: Names = None,
        tag: Names = None,
        kind: Names = None,
        where: Where = None,
        since: Day = None,
        until: Day = None,
    ) -> SearchResult:
        """Find passages by their words and their meaning. "Quoted words" are a phrase."""
        from vaultmem.search.filters import filtered

        parts = self.store.parts
        searcher = parts.searcher(self._scopes, self._patience)
        result = searcher.search(
            query, filtered(searcher.everything, folder, tag, kind, where, since, until), limit, mode
        )
        return replace(result, warnings=parts.warnings + result.warnings)

    def read(self, note: str, lines: str | tuple[int, int] | None = None) -> NoteText:
        """Read a note by its path, name or wikilink. `Note#Heading`, or `lines` such as 10-20, gives a part."""
        return self._reader().read(note, lines)

    def links(self, note: str) -> NoteLinks:
        """List what a note links to, what links to it, and its broken links."""
        return self._reader().links(note)

    def context(self, budget: int | None = None) -> Context:
        """What to read before starting work: hot topics, lessons, open tasks, recent decisions and log lines."""
        from vaultmem.health.notices import notices
        from vaultmem.memory.context import build_context
        from vaultmem.sync.state import last_pull

        desk = self._desk(self._scopes.only(TEAM))
        said = [*self.store.parts.warnings, *notices(self.store.parts.tree.within(self._scopes))]
        return build_context(desk, budget, said, last_pull(self.path))

    def forget(self, id: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Remove an entry for good: from the files, the index and the vectors, on every clone once it syncs."""
        from vaultmem.memory.forgetting import forget

        return forget(self._desk(), id, **options)

    def sync(self) -> SyncReport:
        """Commit, pull and push, and check that the remote holds the result."""
        report = self.store.parts.sync(self.operator)
        tree = self.store.parts.tree.within(self._scopes)
        if not self._scopes.names:
            return report
        said = (
            ()
            if report.synced
            else ("the remote was not reached. The vault's owner can run `vaultmem sync` to see why.",)
        )
        return replace(report, conflicts=tuple(filter(tree.holds, report.conflicts)), warnings=said)

    def status(self) -> Status:
        """Show the state of the index and the model."""
        from vaultmem.health.status import status

        parts = self.store.parts
        return status(
            str(self.path), parts.settings.model.name, parts.engine.index, parts.engine.embeddings, self._scopes
        )

    def _desk(self, scopes: Scopes | None = None) -> Desk:
        return self.store.parts.desk(self.operator, self._project, scopes or self._scopes, self._push)

    def _push(self) -> tuple[bool, tuple[str, ...]]:
        report = self.sync()
        return report.synced, report.warnings

    def _reader(self) -> Reader:
        from vaultmem.notes.reader import Reader

        return Reader(self.store.parts.tree.within(self._scopes))
