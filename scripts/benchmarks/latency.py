"""What a call costs once the vault is indexed. Each ratio is of two things that were timed in turn."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.first_index import VAULT
from benchmarks.peer import prepare_peer
from benchmarks.process import BenchError
from benchmarks.questions import QUESTIONS
from benchmarks.report import Figure, announce
from benchmarks.watching import watching
from benchmarks.workspace import Workspace

PEER_RUNS, OWN_RUNS, WARM_ROUNDS = 2, 7, 6


def measure(workspace: Workspace) -> list[Figure]:
    """Searches, `index` and a rebuild on obsidian-help-en beside memsearch."""
    announce("Fetching the model for both tools")
    workspace.prepare_model()
    peer = prepare_peer(workspace)
    announce(f"Indexing {VAULT} with both tools")
    vault, cache, store = workspace.unpack(VAULT), workspace.new_cache(), peer.new_store()
    workspace.full_index(vault, cache)
    their_first = peer.memsearch(store, "index", vault).seconds

    def ours(*arguments: str) -> float:
        return workspace.vaultmem(vault, cache, *arguments).seconds

    def our_search() -> float:
        return median(ours("search", question) for question in QUESTIONS[:OWN_RUNS])

    def rebuild() -> float:
        shutil.rmtree(cache / "indexes")
        return ours("index")

    announce("Timing whole processes")
    rebuilt = median(rebuild() for _ in range(OWN_RUNS))
    their_index = min(peer.memsearch(store, "index", vault).seconds for _ in range(PEER_RUNS))
    unchanged = median(ours("index") for _ in range(OWN_RUNS))
    cold = our_search()
    their_search = min(peer.memsearch(store, "search", question).seconds for question in QUESTIONS[:PEER_RUNS])
    with watching(workspace, vault, cache):
        watched = our_search()

    announce("Timing warm searches")
    their_environment = peer.environment() | {"HF_HUB_OFFLINE": "1"}
    with (
        held_open(sys.executable, workspace.environment(cache), "vaultmem", vault) as we,
        held_open(peer.venv / "bin/python", their_environment, "memsearch", vault, peer.model, store) as they,
    ):
        _, *rounds = [(we(), they()) for _ in range(1 + WARM_ROUNDS)]
    our_warm, their_warm = map(median, zip(*rounds, strict=True))

    return [
        Figure("search, watcher running: vaultmem", watched * 1000, "{:,.1f} ms"),
        *compared("search, no watcher", cold, their_search, 6),
        *compared("search in process, warm", our_warm, their_warm, 3.9),
        *compared("index, nothing changed", unchanged, their_index, 30),
        *compared("rebuild, against a first index", rebuilt, their_first, 20),
    ]


def compared(name: str, ours: float, theirs: float, target: float) -> list[Figure]:
    return [
        Figure(f"{name}: vaultmem", ours * 1000, "{:,.1f} ms"),
        Figure(f"{name}: memsearch", theirs * 1000, "{:,.1f} ms"),
        Figure(f"{name}: times faster", theirs / ours, "{:.1f}", at_least=target),
    ]


@contextmanager
def held_open(python: str | Path, env: Mapping[str, str], *arguments: str | Path) -> Iterator[Callable[[], float]]:
    """Yields a function that asks every question once, and gives the median time."""
    command = [python, "-P", Path(__file__).with_name("warm.py"), *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, text=True) as child:

        def one_round() -> float:
            assert child.stdin and child.stdout
            print(json.dumps(QUESTIONS), file=child.stdin, flush=True)
            if not (line := child.stdout.readline()):
                raise BenchError(f"the warm searches of {arguments[0]} failed")
            return float(median(json.loads(line)))

        yield one_round
