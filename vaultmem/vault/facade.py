"""The library's interface. It mirrors the commands, and every door goes through it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from vaultmem.base.config import find_vault
from vaultmem.base.progress import Progress, no_progress
from vaultmem.base.scopes import Scopes
from vaultmem.vault.parts import Store

if TYPE_CHECKING:
    from vaultmem.base.results import IndexReport, NoteLinks, NoteText, SearchResult
    from vaultmem.health.status import Status
    from vaultmem.notes.reader import Reader
    from vaultmem.search.filters import Day, Names, Where


def open_vault(
    path: str | os.PathLike[str] | None = None,
    operator: str | None = None,
    *,
    project: str | None = None,
    scopes: str | Iterable[str] | None = None,
    progress: Progress = no_progress,
) -> Vault:
    """Open a vault, or any folder of Markdown. Without a path it is found as the commands find it.

    `scopes` confines every operation. `progress(task, done, total)` is called during slow work.
    Every failure, here and in the vault's methods, is a VaultError.
    """
    return Vault(Store(find_vault(path), progress), operator, project, Scopes.parse(scopes))


class Vault:
    """An open vault, as one operator sees it. Threads may share it."""

    def __init__(self, store: Store, operator: str | None, project: str | None, scopes: Scopes) -> None:
        self._store = store
        self._operator = operator
        self._project = project
        self._scopes = scopes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    @property
    def path(self) -> Path:
        return self._store.root

    def index(self, rebuild: bool = False) -> IndexReport:
        """Bring keywords and vectors up to date. `rebuild` starts the index anew; the vectors are kept."""
        from vaultmem.index.update import update

        parts = self._store.parts
        report = update(
            parts.engine.index, parts.engine.embeddings, self._scopes, self._store.progress, rebuild=rebuild
        )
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
        from vaultmem.index.labels import Selection
        from vaultmem.search.filters import filtered

        parts = self._store.parts
        selection = filtered(Selection.of(self._scopes), folder, tag, kind, where, since, until)
        result = parts.engine.searcher.search(query, self._scopes, selection, limit, mode)
        return replace(result, warnings=parts.warnings + result.warnings)

    def read(self, note: str, lines: str | tuple[int, int] | None = None) -> NoteText:
        """Read a note by its path, name or wikilink. `Note#Heading`, or `lines` such as 10-20, gives a part."""
        return self._reader().read(note, lines)

    def links(self, note: str) -> NoteLinks:
        """List what a note links to, what links to it, and its broken links."""
        return self._reader().links(note)

    def status(self) -> Status:
        """Show the state of the index and the model."""
        from vaultmem.health.status import status

        parts = self._store.parts
        return status(
            str(self.path), parts.settings.model.name, parts.engine.index, parts.engine.embeddings, self._scopes
        )

    def _reader(self) -> Reader:
        from vaultmem.notes.reader import Reader

        return Reader(self._store.parts.tree.within(self._scopes))
