"""A vault's stored vectors: opening the store of one model, and erasing the vectors of text that is gone."""

import os
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.files import replace_file
from vaultmem.base.places import vault_id
from vaultmem.base.settings.schema import VectorSettings
from vaultmem.index.catalog import Catalog
from vaultmem.index.database import Damaged, damage_in
from vaultmem.index.vectors.sqlite import SqliteVectors

if TYPE_CHECKING:
    from vaultmem.models.vectors import Vector, Vectors

_SCHEMA_PREFIX = "vaultmem_"


class VectorStore(Protocol):
    """The vectors that one model has made. Calls are made under the index's lock."""

    def identity(self) -> str:
        """Changes when vectors that were there may be gone."""

    def width(self) -> int:
        """The dimensions of its vectors, or 0 while any would do."""

    def known(self, keys: Collection[int]) -> set[int]: ...

    def put(self, keys: Sequence[int], scopes: Sequence[str], vectors: "Vectors") -> None: ...

    def nearest(self, query: "Vector", limit: int, among: Collection[int] | None = None) -> dict[int, float]:
        """Keys with their cosines, best first."""

    def sweep(self, live: Collection[int]) -> None:
        """Erase the vectors of text that is gone."""

    def clear(self) -> None:
        """Erase every vector, so that those of another width can follow."""

    def close(self) -> None: ...


def schema_of(root: Path, settings: VectorSettings) -> str:
    """A vault's schema in PostgreSQL, or nothing where its vectors are local.

    It follows from the remote, which clones have in common and no commit can change. An id in a file, or the first
    commit, would be shared by vaults from one template, and one tenant could push another's.
    """
    if not settings.postgres:
        return ""
    if settings.schema:
        return settings.schema
    from vaultmem.base.repository import Repository

    repository = Repository(root)
    name = vault_id(os.path.normpath(f"{repository.address}/{os.path.relpath(repository.folder, repository.top)}"))
    return f"{_SCHEMA_PREFIX}{name}".replace("-", "_").lower()


def _schemas_in(file: Path) -> list[str]:
    return file.read_text(errors="replace").splitlines() if file.exists() else []


class VectorStores:
    """The stores of one vault, by the fingerprint of their model. It needs no model itself.

    Its folder holds FINGERPRINT.db for a local store, and FINGERPRINT.postgres with the schemas that were used.
    """

    def __init__(self, folder: Path, postgres_url: str, schema: str = "") -> None:
        self.folder = folder
        self.schema = schema
        self._postgres_url = postgres_url
        self._opened: dict[str, VectorStore] = {}
        self._lock = threading.RLock()
        self._notices: list[str] = []

    def close(self) -> None:
        with self._lock:
            while self._opened:
                with suppress(Damaged), damage_in(self.folder):
                    self._opened.popitem()[1].close()

    def take_notices(self) -> list[str]:
        """Which vectors were deleted since the last call, and why."""
        notices, self._notices = self._notices, []
        return notices

    @contextmanager
    def open(self, fingerprint: str) -> Iterator[VectorStore]:
        """One model's store, for one thread at a time. It stays open for the next call."""
        file = self.folder / f"{fingerprint}.db"
        with self._lock, self._deleting_if_damaged(file):
            if fingerprint not in self._opened:
                self.close()
                self._opened[fingerprint] = self._connect(file)
            yield self._opened[fingerprint]

    def keep_only(self, fingerprint: str) -> None:
        """Delete the local vectors of every other model."""
        for file in self.folder.glob("*.db*"):
            if not file.name.startswith(fingerprint):
                file.unlink(missing_ok=True)
                self._notices.append("the vectors were made by another model, so they were rebuilt.")

    def sweep(self, catalog: Catalog) -> None:
        """Erase every vector whose text is not in this complete catalog."""
        for file in self.folder.glob("*.db"):
            with self._lock, self._deleting_if_damaged(file), closing(SqliteVectors(file)) as store:
                store.sweep(catalog.keys())
        for file in self.folder.glob("*.postgres"):
            with suppress(ModelUnavailable):  # The database is down. It is swept before its next use.
                self.sweep_shared(catalog, file.stem)

    def sweep_shared(self, catalog: Catalog, fingerprint: str) -> None:
        """Sweep a table in PostgreSQL, once for each whole catalog. Other clones use it, so only after forgetting."""
        if self._postgres_url and not catalog.fact(f"swept {fingerprint}") and not catalog.fact("unread"):
            if catalog.has_tombstones():
                with self.open(fingerprint) as store:
                    store.sweep(catalog.keys())
                self._sweep_earlier_schemas(catalog, fingerprint)
            catalog.set_fact(f"swept {fingerprint}", 1)

    def _sweep_earlier_schemas(self, catalog: Catalog, fingerprint: str) -> None:
        """Those of the remote's earlier names. One that a setting named may since have gone to another vault."""
        from vaultmem.index.vectors.postgres import PostgresVectors

        for schema in _schemas_in(self.folder / f"{fingerprint}.postgres"):
            if schema != self.schema and schema.startswith(_SCHEMA_PREFIX):
                with (
                    suppress(ModelUnavailable),
                    closing(PostgresVectors(self._postgres_url, schema, fingerprint)) as old,
                ):
                    old.sweep(catalog.keys())

    def _connect(self, file: Path) -> VectorStore:
        if not self._postgres_url:
            return SqliteVectors(file)
        from vaultmem.index.vectors.postgres import PostgresVectors

        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.schema not in (used := _schemas_in(file.with_suffix(".postgres"))):
            replace_file(file.with_suffix(".postgres"), "\n".join([*used, self.schema]).encode())
        return PostgresVectors(self._postgres_url, self.schema, file.stem)

    @contextmanager
    def _deleting_if_damaged(self, file: Path) -> Iterator[None]:
        """Delete the vectors if they are what is damaged. Damage to the index must not cost them."""
        try:
            with damage_in(self.folder):
                yield
        except Damaged:
            self.close()
            if file.exists() and not SqliteVectors.is_sound(file):
                self._notices.append("the stored vectors were damaged, so they are made again.")
                for part in self.folder.glob(f"{file.name}*"):
                    part.unlink(missing_ok=True)
            raise
