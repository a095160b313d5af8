"""The shared vector store beside the local one. TEST_POSTGRES names a server on which it may create a database."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.process import BenchError, timed
from benchmarks.quality import EVAL, SCORE_AS_JSON, TARGETS
from benchmarks.report import Figure, announce
from benchmarks.workspace import Workspace

SERVER = "TEST_POSTGRES"


def measure(workspace: Workspace) -> list[Figure]:
    """locomo on pgvector against sqlite-vec, and what a second clone embeds. Needs TEST_POSTGRES."""
    if not (server := os.environ.get(SERVER)):
        print(f"Skipped: {SERVER} names no PostgreSQL server with pgvector.", file=sys.stderr)
        return []
    sets = workspace.new_folder("sets")
    timed([sys.executable, EVAL / "build_sets.py", sets])
    for vault in sets.glob("locomo/*/vault"):  # By its remote, a copy is known as a clone. It is never contacted.
        timed(["git", "init", "-q", vault])
        timed(["git", "-C", vault, "remote", "add", "origin", vault.with_name("remote")])
    announce("Scoring locomo on sqlite-vec")
    local = scores(workspace, sets / "locomo", workspace.new_cache())
    with own_database(server) as url:
        announce("Scoring locomo on pgvector")
        cache = workspace.new_cache()
        workspace.vaultmem(workspace.tiny_vault(), cache, "config", "set", "vectors.postgres", url)
        shared = scores(workspace, sets / "locomo", cache)
        if any(cache.glob("embeddings/*/*.db")):
            raise BenchError("with vectors.postgres set, the vectors were still stored locally")
        announce("Indexing a copy of each vault, at another path and with an empty cache")
        copies = shutil.copytree(sets / "locomo", workspace.new_folder("clones") / "locomo").glob("*/vault")
        reports = [workspace.full_index(vault, workspace.new_cache()).json() for vault in copies]

    figures = []
    for _, metric, *_ in TARGETS["locomo"]:
        figures += [
            Figure(f"{metric}: sqlite-vec", local[metric], "{:.4f}"),
            Figure(f"{metric}: pgvector", shared[metric], "{:.4f}"),
            Figure(f"{metric}: difference", abs(shared[metric] - local[metric]), "{:.4f}", at_most=0.01),
        ]
    return [
        *figures,
        Figure("second clone: passages", sum(report["passages"] for report in reports), at_least=1),
        Figure("second clone: passages embedded", sum(report["embedded"] for report in reports), at_most=0),
    ]


def scores(workspace: Workspace, cases: Path, cache: Path) -> dict[str, float]:
    """The scorer fails if a search is not hybrid."""
    env = workspace.environment(cache) | {"PYTHONPATH": str(EVAL)}
    return dict(timed([sys.executable, "-B", "-c", SCORE_AS_JSON, cases], env, workspace.root).json()["all"])


@contextmanager
def own_database(server: str) -> Iterator[str]:
    import psycopg  # Here, or it would add to the peak memory that other sections measure.

    name = f"bench_{uuid.uuid4().hex}"
    try:
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"create database {name}")
            try:
                yield psycopg.conninfo.make_conninfo(server, dbname=name)
            finally:
                connection.execute(f"drop database {name} with (force)")
    except psycopg.OperationalError as error:
        raise BenchError(f"the server that {SERVER} names cannot be used: {error}") from None
