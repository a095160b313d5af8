"""A warm search among a million passages, beside obsidian-hub's 26,000, on both vector stores."""

import os
import sys
from collections.abc import Sequence
from contextlib import closing

import apsw
import numpy as np

from benchmarks import hub
from benchmarks.growth import SEARCH_ROUNDS, Built, build, enlarged, in_turn, search_seconds
from benchmarks.pgvector import SERVER, own_database
from benchmarks.report import Figure, announce
from benchmarks.watching import watching
from benchmarks.workspace import Workspace
from vaultmem.base.settings.schema import VectorSettings
from vaultmem.index.vectors.postgres import PostgresVectors
from vaultmem.index.vectors.stores import schema_of

TIMES = 39


def measure(workspace: Workspace) -> list[Figure]:
    """A million passages with synthetic vectors, on sqlite-vec and, with TEST_POSTGRES, on pgvector."""
    both = small_and_large(workspace)
    figures = [Figure("passages", both[1].passages, at_least=1_000_000), *searches(workspace, both, "sqlite-vec")]
    if not (server := os.environ.get(SERVER)):
        print(f"pgvector is skipped: {SERVER} names no server.", file=sys.stderr)
        return figures
    with own_database(server) as url:
        move_to_postgres(workspace, both, url)
        return [*figures, *searches(workspace, both, "pgvector")]


def small_and_large(workspace: Workspace) -> list[Built]:
    """The synthetic vectors of both are mixed from the real ones of a third, small vault."""
    vault, cache = workspace.unpack("obsidian-help-en"), workspace.new_cache()
    workspace.full_index(vault, cache)
    announce(f"Indexing the hub, and {TIMES} times as much")
    small = workspace.unpack(hub.VAULT)
    return [
        build(workspace, each, hub.embeddings_of(vault, cache)) for each in (small, enlarged(workspace, small, TIMES))
    ]


def searches(workspace: Workspace, both: Sequence[Built], store: str) -> list[Figure]:
    announce(f"Searching both in turn, on {store}")
    with watching(workspace, *both[0][:2]) as few, watching(workspace, *both[1][:2]) as many:
        small, large = in_turn(search_seconds, (few, many), SEARCH_ROUNDS)
        return [
            Figure(f"{store}: a warm search of the hub", small * 1000, "{:.1f} ms"),
            Figure(f"{store}: of a million, as a ratio", large / small, "{:.2f}", at_most=4, aim=2),
            Figure(f"{store}: peak memory of that watcher", many.peak_mb(), "{:,.0f} MB"),
        ]


def move_to_postgres(workspace: Workspace, both: Sequence[Built], url: str) -> None:
    """The product makes each table. Its index is built again after the rows are in, which saves hours."""
    import psycopg

    announce("Copying the vectors to PostgreSQL")
    for built in both:
        (file,) = hub.embeddings_of(built.vault, built.cache).glob("*.db")
        schema = schema_of(built.vault, VectorSettings(postgres=url))
        with closing(apsw.Connection(str(file))) as local, psycopg.connect(url, autocommit=True) as shared:
            rows = local.execute("select key, scope, vector from keys join vectors using (id)")
            key, scope, vector = next(rows)
            with closing(PostgresVectors(url, schema, file.stem)) as store:
                store.put([key], [scope], np.frombuffer(vector, np.float32)[None])
            sql = "select indexname, indexdef from pg_indexes where schemaname = %s and indexname like '%%hnsw'"
            ((name, definition),) = shared.execute(sql, [schema]).fetchall()
            shared.execute(f'drop index "{schema}"."{name}"; set maintenance_work_mem = \'4GB\'')
            with shared.cursor().copy(f'copy "{schema}"."vaultmem_{file.stem}" from stdin (format binary)') as copy:
                copy.set_types(["int8", "text", "bytea"])
                for key, scope, vector in rows:
                    copy.write_row((key, scope, as_pgvector(vector)))
            shared.execute(f"{definition}; analyze")
    workspace.vaultmem(both[0].vault, both[0].cache, "config", "set", "vectors.postgres", url)
    for built in both:
        workspace.full_index(built.vault, built.cache)


def as_pgvector(vector: bytes) -> bytes:
    """pgvector's binary form: the width, two unused bytes, and the numbers in big-endian order."""
    return (len(vector) // 4).to_bytes(2) + b"\0\0" + np.frombuffer(vector, np.float32).astype(">f4").tobytes()
