"""A program that holds one tool open: `warm.py vaultmem VAULT`, or `warm.py memsearch VAULT MODEL STORE`.

For each line of JSON with queries it prints a line with the seconds that each search took. memsearch's own Python
runs it too, so it imports nothing of the benchmarks.
"""

import asyncio
import json
import sys
import time
from collections.abc import Callable, Sized

HITS = 10


def open_vaultmem(root: str) -> Callable[[str], Sized]:
    import vaultmem

    vault = vaultmem.open_vault(root)

    def search(query: str) -> Sized:
        result = vault.search(query, limit=HITS)
        return result.hits if result.mode == "hybrid" else ()

    return search


def open_memsearch(root: str, model: str, store: str) -> Callable[[str], Sized]:
    from memsearch import MemSearch

    peer, runner = (
        MemSearch([root], embedding_provider="local", embedding_model=model, milvus_uri=store),
        asyncio.Runner(),
    )
    return lambda query: runner.run(peer.search(query, top_k=HITS))


def seconds_of(search: Callable[[str], Sized], query: str) -> float:
    started = time.perf_counter()
    if len(search(query)) != HITS:
        sys.exit(f"{query!r} did not get {HITS} hybrid hits")
    return time.perf_counter() - started


if __name__ == "__main__":
    tool = (open_vaultmem if sys.argv[1] == "vaultmem" else open_memsearch)(*sys.argv[2:])
    for line in sys.stdin:
        print(json.dumps([seconds_of(tool, query) for query in json.loads(line)]), flush=True)
