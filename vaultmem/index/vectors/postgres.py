"""Vectors in a shared PostgreSQL database with pgvector, under the same keys as the local ones.

A table holds one fingerprint's vectors for every clone of a vault, in that vault's schema. It is derived: drop it, and
it refills.
"""

import os
import re
import time
from collections.abc import Collection, Sequence
from typing import Any

from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.retries import Outage
from vaultmem.models.vectors import Vector, Vectors

_WIDEST_VECTOR = 2000  # Dimensions. pgvector's limit for HNSW on `vector`.
_WIDEST_HALFVEC = 4000  # The same on `halfvec`.
_RETRY_SECONDS = 3.0  # After a failure, calls fail at once for this long.
_SESSION = "set statement_timeout = '60s'; set hnsw.iterative_scan = strict_order; set hnsw.ef_search = 400"
_LOCK = "select pg_advisory_xact_lock(hashtext('{}'))"
_SCHEMA = re.compile(r"[A-Za-z0-9_-]{1,63}")  # PostgreSQL would cut a longer name, and two could become one.
_MARKER = 0
"""The key of a row that is no passage's. Each sweep gives it a new `scope`, which other clones watch."""
_GRANT = (
    "Grant this role usage on the schema, and select, insert and delete on its table. "
    "The first role to run `vaultmem index` needs create on the database."
)
_CURE = "Start it, or check `vectors.postgres` in `vaultmem config show`."


class PostgresVectors:
    """A database that does not answer is like a model that does not: search goes on by keywords."""

    def __init__(self, url: str, schema: str, fingerprint: str) -> None:
        if not _SCHEMA.fullmatch(schema):
            raise ModelUnavailable(
                f"vectors.schema cannot be {schema!r}.", "Give it at most 63 letters, digits, hyphens and underscores."
            )
        self._url = url
        self._schema = f'"{schema}"'
        self._table = f'{self._schema}."vaultmem_{fingerprint}"'
        self._index = f'"vaultmem_{fingerprint}_hnsw"'
        self._lock = _LOCK.format(schema)  # One vault's sweep holds up no other vault.
        self._connection: Any = None
        self._down = (0.0, "")
        self._outage = Outage(url)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def identity(self) -> str:
        """The table's file changes when it is dropped or emptied, and the marker with each sweep."""
        marker = f"(select scope from {self._table} where key = {_MARKER})"
        return str(self._rows(f"select pg_relation_filenode(to_regclass(%s)), {marker}", self._table))

    def width(self) -> int:
        sql = "select atttypmod from pg_attribute where attrelid = to_regclass(%s) and attname = 'vector'"
        rows = self._rows(sql, self._table)
        return int(rows[0][0]) if rows else 0

    def known(self, keys: Collection[int]) -> set[int]:
        return {key for (key,) in self._rows(f"select key from {self._table} where key = any(%s)", list(keys))}

    def put(self, keys: Sequence[int], scopes: Sequence[str], vectors: Vectors) -> None:
        if self._rows("select to_regclass(%s)", self._table) == [(None,)]:
            self._create(vectors.shape[1])
        sql = "select * from unnest(%s::bigint[], %s::text[], %s::vector[]) order by 1 on conflict do nothing"
        self._rows(f"insert into {self._table} {sql}", list(keys), list(scopes), [_literal(row) for row in vectors])

    def nearest(self, query: Vector, limit: int, among: Collection[int] | None = None) -> dict[int, float]:
        """HNSW filters after its scan and can come back short, so chosen keys are all compared."""
        select, literal = f"select key, 1 - (vector <=> %s::vector) as cosine from {self._table}", _literal(query)
        if among is not None:
            sql = f"{select} where key = any(%s) order by cosine desc, key limit %s"
            return dict(self._rows(sql, literal, list(among), limit))
        kind = _indexed_as(len(query))
        sql = f"{select} where key <> {_MARKER} order by vector::{kind} <=> %s::{kind} limit %s"
        return dict(self._rows(sql, literal, literal, limit))

    def sweep(self, live: Collection[int]) -> None:
        """Other clones are told in the same transaction, and embed again what only they hold."""
        kept = f"unnest('{{{','.join(map(str, live))}}}'::bigint[])"
        dead = f"from {self._table} t where not exists (select from {kept} k where k = t.key)"
        if self._rows(f"select 1 {dead} and t.key <> {_MARKER} limit 1"):
            marker = f"({_MARKER}, '{os.urandom(8).hex()}', array_fill(0, array[{self.width()}])::vector)"
            self._rows(f"{self._lock}; delete {dead}; insert into {self._table} values {marker}")
            self._rows(f"vacuum {self._table}")

    def clear(self) -> None:
        if self._is_owner():
            self._rows(f"drop table {self._table}")
        else:
            self.sweep([])

    def _is_owner(self) -> bool:
        sql = "select pg_has_role(relowner, 'usage') from pg_class where oid = to_regclass(%s)"
        return self._rows(sql, self._table) == [(True,)]

    def _create(self, width: int) -> None:
        kind = _indexed_as(width)
        # Even with `if not exists`, that takes a right which a role with a schema made for it need not have.
        if self._rows("select to_regnamespace(%s)", self._schema) == [(None,)]:
            self._rows(f"{self._lock}; create schema if not exists {self._schema}")
        self._rows(
            f"{self._lock}; create table if not exists {self._table} "
            f"(key bigint primary key, scope text not null, vector vector({width}) not null); "
            f"create index if not exists {self._index} on {self._table} "
            f"using hnsw ((vector::{kind}) {kind.partition('(')[0]}_cosine_ops)"
        )

    def _rows(self, sql: str, *values: Any) -> list[Any]:
        """A table that is not there yet holds nothing."""
        psycopg = _driver()
        if time.monotonic() < self._down[0]:
            raise ModelUnavailable(self._down[1])
        was_open = self._connection is not None
        try:
            self._connection = self._connection or self._connect(psycopg)
            cursor = self._connection.execute(sql, values or None, prepare=False)
            return list(cursor.fetchall()) if cursor.description else []
        except (psycopg.errors.UndefinedTable, psycopg.errors.InvalidSchemaName):
            return []
        except psycopg.errors.InsufficientPrivilege as error:
            self.close()
            raise ModelUnavailable(f"the vector database says: {error.diag.message_primary}.", _GRANT) from None
        except psycopg.Error as error:
            self.close()
            if was_open:  # The server may only have been restarted.
                return self._rows(sql, *values)
            # What libpq says of an address that it cannot read may quote the password.
            why = (
                "its address cannot be read"
                if type(error) is psycopg.ProgrammingError
                else str(error).partition("\n")[0]
            )
            self._down = (time.monotonic() + _RETRY_SECONDS, f"the vector database cannot be used ({why}). {_CURE}")
            if isinstance(error, psycopg.errors.ConnectionTimeout):
                self._outage.remember(self._down[1])
            raise ModelUnavailable(self._down[1]) from None

    def _connect(self, psycopg: Any) -> Any:
        self._outage.check()
        self._connection = psycopg.connect(self._url, autocommit=True, connect_timeout=3, tcp_user_timeout=10_000)
        self._connection.execute(f"{_LOCK.format('vaultmem')}; create extension if not exists vector")
        self._connection.execute(_SESSION)
        return self._connection


def _driver() -> Any:
    try:
        import psycopg
    except ImportError:
        raise ModelUnavailable(
            "vectors.postgres needs psycopg.", "Run `pip install '.[postgres]'` in the checkout."
        ) from None
    return psycopg


def _indexed_as(width: int) -> str:
    if width > _WIDEST_HALFVEC:
        raise ModelUnavailable(
            f"pgvector's HNSW indexes at most {_WIDEST_HALFVEC:,} dimensions, and this model gives {width:,}.",
            "Run `vaultmem config set model.dimensions 1536`, then `vaultmem index`.",
        )
    return f"{'vector' if width <= _WIDEST_VECTOR else 'halfvec'}({width})"


def _literal(vector: Vector) -> str:
    return f"[{','.join(map(str, vector))}]"
