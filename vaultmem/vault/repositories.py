"""The repositories that are connected to a vault on this machine, each open as a source."""

from __future__ import annotations

import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.base.errors import Busy, ModelUnavailable
from vaultmem.base.limits import EmbedBudget
from vaultmem.base.names import project_key
from vaultmem.base.places import connections_file
from vaultmem.base.progress import Progress, no_progress
from vaultmem.base.scopes import EVERY_SCOPE
from vaultmem.base.settings.schema import MachineSettings, VaultSettings

if TYPE_CHECKING:
    from vaultmem.index.embeddings import Embeddings
    from vaultmem.repository.source import Source
    from vaultmem.search.searcher import Searcher


class Repositories:
    """Threads may share it. It lasts until a setting changes that the index depends on."""

    def __init__(self, root: Path, settings: VaultSettings, machine: MachineSettings) -> None:
        self._root = root
        self._settings = settings
        self._machine = machine
        self._opened: dict[tuple[Path, str], Source] = {}
        self._lock = threading.Lock()

    def of_project(self, keys: Collection[str]) -> Source | None:
        """Of several clones, the one that was connected last."""
        return next((self._open(*place) for key, place in reversed(self._connected()) if key in keys), None)

    def all(self) -> list[Source]:
        return [self._open(*place) for place in dict(self._connected()).values()]

    def close(self) -> None:
        with self._lock:
            while self._opened:
                self._opened.popitem()[1].close()

    def _connected(self) -> list[tuple[str, tuple[Path, str]]]:
        """Each project's key, with the top of its checkout and the package in it."""
        if not self._machine.repository.enabled or not connections_file().exists():
            return []
        from vaultmem.clients.connected import load_connections

        ours = (each for each in load_connections() if each.place == str(self._root) and each.folder)
        in_git = (each for each in ours if (each.top / ".git").exists() and not each.top.is_relative_to(self._root))
        return [(project_key(each.name), (each.top, each.package)) for each in in_git]

    def _open(self, top: Path, package: str) -> Source:
        from vaultmem.repository.source import Source

        with self._lock:
            if (top, package) not in self._opened:
                self._opened[top, package] = Source(self._root, top, package, self._settings)
            return self._opened[top, package]


def searcher_of(source: Source, of_vault: Embeddings, budget: EmbedBudget, progress: Progress) -> Searcher:
    from vaultmem.search.searcher import Searcher

    source.tree.refresh()
    return Searcher(*source.search(of_vault), EVERY_SCOPE, budget, progress)


def tend(source: Source, of_vault: Embeddings, passages: int, progress: Progress = no_progress) -> bool:
    """One step: read further back in the history, or else make some vectors. Says whether there was anything to do."""
    index, embeddings = source.search(of_vault)
    has_read = source.tree.refresh(older=True)
    index.use(lambda generation: generation.commit(), EVERY_SCOPE)
    with suppress(Busy, ModelUnavailable):  # The vault's own index tells of that.
        return (
            has_read or embeddings.fill(embeddings.embedder(may_download=False), EVERY_SCOPE, passages, progress, 5) > 0
        )
    return False
