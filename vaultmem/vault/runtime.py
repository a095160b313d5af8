"""One open vault, shared by all its views: its current settings, and the index that follows from them.

Parts are imported and built on first use, so a write never pays for search.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vaultmem.base.clock import Clock
from vaultmem.base.errors import Busy, ModelUnavailable, NotFound
from vaultmem.base.giving_way import awaited
from vaultmem.base.layout import Layout
from vaultmem.base.names import operator_name
from vaultmem.base.places import VAULT_FILE, cache_dir, vault_id
from vaultmem.base.progress import Progress, marking_errors
from vaultmem.base.scopes import EVERY_SCOPE, Scopes
from vaultmem.base.settings import loading
from vaultmem.base.settings.schema import MachineSettings, VaultSettings
from vaultmem.notes.ignore import git_exclude_files, git_excludes
from vaultmem.notes.obsidian import SETTINGS_FILES, ObsidianSettings
from vaultmem.notes.policy import Policy
from vaultmem.notes.tree import Tree
from vaultmem.writing.change import Push
from vaultmem.writing.workspace import Workspace

if TYPE_CHECKING:
    from vaultmem.index.embeddings import Embeddings
    from vaultmem.index.indexer import Index
    from vaultmem.vault.repositories import Repositories


class Config(NamedTuple):
    """All that the settings files say at one moment."""

    vault: VaultSettings
    machine: MachineSettings
    warnings: tuple[str, ...]
    tree: Tree
    policy: Policy
    excluded_by_git: list[bytes | None]

    @classmethod
    def load(cls, root: Path, exclude_files: list[Path]) -> Config:
        settings, warnings = loading.load_vault_settings(root)
        layout = Layout(settings.folders, initialised=(root / VAULT_FILE).exists())
        excluded_by_git = list(map(_read, exclude_files))
        return cls(
            settings,
            loading.load_machine_settings(root),
            warnings + loading.machine_warnings(),
            Tree(root, layout, settings.exclude, git_excludes(root, excluded_by_git)),
            Policy(settings, layout, ObsidianSettings.read(root)),
            excluded_by_git,
        )

    @property
    def of_index(self) -> object:
        """The settings that the index and the vectors depend on."""
        return (
            self.policy.signature,
            (self.vault.exclude, self.excluded_by_git),
            self.vault.model,
            self.machine.embedding,
            self.machine.vectors,
            self.machine.repository,
        )


class Runtime:
    """Holds the settings and the open index. Threads may share it. Changed settings apply from the next call."""

    def __init__(self, root: Path, progress: Progress) -> None:
        self.root = root
        self.progress = marking_errors(progress)
        self._cache = cache_dir()
        self._exclude_files = git_exclude_files(root)
        of_obsidian = (root / name for name in SETTINGS_FILES)
        of_machine = (loading.machine_file(), loading.own_file(root))
        self._files = (root / VAULT_FILE, *of_machine, *of_obsidian, *self._exclude_files)
        self._lock = threading.RLock()
        self._contents = self._read_files()
        self._config = Config.load(root, self._exclude_files)
        self._search: tuple[Index, Embeddings] | None = None
        self._changed_paths: Callable[[], Iterable[str]] | None = None
        self._repositories: Repositories | None = None

    def close(self) -> None:
        with self._lock:
            parts = self._search, self._repositories
        _close(*parts)

    def config(self) -> Config:
        """The settings as they are now."""
        if not self.root.is_dir():
            raise NotFound(f"the vault {self.root} is gone.", "Put it back, or open another.")
        outdated: tuple[tuple[Index, Embeddings] | None, Repositories | None] = None, None
        with self._lock:
            if (contents := self._read_files()) != self._contents:
                old, self._config, self._contents = self._config, Config.load(self.root, self._exclude_files), contents
                if old.of_index != self._config.of_index:
                    outdated = self._search, self._repositories
                    self._search = self._repositories = None
            config = self._config
        _close(*outdated)  # Outside the lock: it waits for a search that is under way.
        return config

    def workspace(self, operator: str | None, project: str | None, scopes: Scopes, push: Push) -> Workspace:
        config = self.config()
        return Workspace(
            tree=config.tree.within(scopes),
            policy=config.policy,
            settings=config.vault,
            machine=config.machine,
            settings_warnings=config.warnings,
            clock=Clock(config.vault.timezone),
            operator=operator_name(operator, config.machine.operator),
            project=project,
            progress=self.progress,
            push=push,
            find_project_keys=_project_keys,
        )

    def index_and_embeddings(self) -> tuple[Index, Embeddings]:
        self.config()
        with self._lock:
            self._search = self._search or self._open_index(self._config)
            return self._search

    @contextmanager
    def hurried(self) -> Iterator[None]:
        """For a hook. A first build is not waited for, and one in another process gives way."""
        with self.index_and_embeddings()[0].hurried(), awaited():
            yield

    def repositories(self) -> Repositories:
        from vaultmem.vault.repositories import Repositories

        config = self.config()
        with self._lock:
            self._repositories = self._repositories or Repositories(self.root, config.vault, config.machine)
            return self._repositories

    def _open_index(self, config: Config) -> tuple[Index, Embeddings]:
        from vaultmem.index.embeddings import Embeddings
        from vaultmem.index.indexer import Index
        from vaultmem.index.records import RecordBuilder
        from vaultmem.index.vectors.stores import VectorStores, schema_of

        name, records = vault_id(self.root), RecordBuilder(config.tree, config.policy)
        shared = config.machine.vectors
        stores = VectorStores(self._cache / "embeddings" / name, shared.postgres, schema_of(self.root, shared))
        folder = self._cache / "indexes" / name
        index = Index(
            folder,
            config.tree,
            records,
            config.policy.signature,
            stores,
            self._changed_paths,
            is_hurried=self._changed_paths is not None,
        )
        return index, Embeddings(index, self._cache / "models", config.vault.model, config.machine.embedding)

    def follow(self, changed_paths: Callable[[], Iterable[str]]) -> None:
        """From its next use on, the index asks a watcher what has changed."""
        with self._lock:
            outdated = self._search, self._repositories
            self._search, self._repositories, self._changed_paths = None, None, changed_paths
        _close(*outdated)

    def _read_files(self) -> list[bytes | None]:
        return list(map(_read, self._files))


class IndexUpkeep:
    """What a watcher needs to keep the index current."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def follow(self, changed_paths: Callable[[], Iterable[str]]) -> None:
        """Ask `changed_paths` what has changed, in place of a scan before each search."""
        self._runtime.follow(changed_paths)

    @property
    def is_built(self) -> bool:
        return self._runtime.index_and_embeddings()[0].is_built

    def catch_up(self, *, with_past: bool) -> bool:
        """Make the keywords of every changed note searchable. False if a first build has more to read."""
        return self._runtime.index_and_embeddings()[0].build(with_past=with_past)

    def notes_lack_vectors(self) -> bool:
        return self._runtime.index_and_embeddings()[0].use(lambda generation: generation.catalog.wants_notes())

    def prefer_connected_projects(self) -> None:
        """Of the past, their part gets its vectors first."""
        from vaultmem.clients.connected import load_connections
        from vaultmem.index.labels import EVERYTHING, project_label

        ours = (each for each in load_connections() if each.place == str(self._runtime.root) and each.folder)
        if labels := [project_label(each.name) for each in ours]:
            self._runtime.index_and_embeddings()[0].use(
                lambda built: built.catalog.prefer(built.passages.ids(EVERYTHING.having(*labels), built.passages.size))
            )

    @property
    def vector_schema(self) -> str:
        """The schema in PostgreSQL that holds the vectors, if one does."""
        from vaultmem.index.vectors.stores import schema_of

        return schema_of(self._runtime.root, self._runtime.config().machine.vectors)

    def missing_vectors(self) -> int:
        """How many passages have no vector yet. While the model cannot be used, that is all of them."""
        index, embeddings = self._runtime.index_and_embeddings()
        try:
            embedder = embeddings.embedder(may_download=False)
            return index.use(lambda generation: embeddings.missing(generation, embedder, EVERY_SCOPE), EVERY_SCOPE)
        except ModelUnavailable:
            return index.use(lambda generation: generation.catalog.totals(EVERY_SCOPE)[1], EVERY_SCOPE)

    def extract_document(self) -> bool:
        """Make one new document searchable, and say whether there was one."""
        return bool(self._runtime.index_and_embeddings()[0].extract_documents(EVERY_SCOPE, most=1))

    def commit(self) -> None:
        """Move the latest changes into tantivy, where they are a little quicker to search."""
        self._runtime.index_and_embeddings()[0].use(lambda generation: generation.commit())

    def tend_repositories(self, passages: int) -> bool:
        """One step for each connected repository. Says whether any had something to do."""
        from vaultmem.vault.repositories import tend

        _, embeddings = self._runtime.index_and_embeddings()
        return sum(tend(source, embeddings, passages) for source in self._runtime.repositories().all()) > 0

    def embed_some(self, passages: int) -> int:
        """Make a few of the missing vectors, and say how many. Raises ModelUnavailable."""
        _, embeddings = self._runtime.index_and_embeddings()
        try:
            return embeddings.fill(embeddings.embedder(progress=self._runtime.progress), EVERY_SCOPE, passages, wait=5)
        except Busy:
            return 0  # Another process is at it.
        except ModelUnavailable:
            embeddings.reopen()
            raise


def _project_keys(workspace: Workspace, project: str) -> frozenset[str]:
    from vaultmem.memory.projects import Projects

    return Projects(workspace).keys_of(project)


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes() if file.is_file() else None
    except OSError:
        return None


def _close(search: tuple[Index, Embeddings] | None, repositories: Repositories | None) -> None:
    if repositories:
        repositories.close()
    for part in search or ():
        part.close()
