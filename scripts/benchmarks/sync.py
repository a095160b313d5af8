"""The model-based test of `sync`, run for long. BENCH_SYNC_OPERATIONS makes it shorter or longer."""

import os
import sys

from benchmarks.process import timed
from benchmarks.report import Figure, announce
from benchmarks.workspace import CHECKOUT, Workspace


def measure(workspace: Workspace) -> list[Figure]:
    """10,000 random writes, edits, forgets, outages, kills and syncs on five clones: nothing may be lost."""
    operations = int(os.environ.get("BENCH_SYNC_OPERATIONS") or 10_000)
    announce(f"Running {operations:,} operations on five clones")
    home = workspace.new_folder("home")
    inherited = workspace.environment(workspace.new_cache(with_models=False))
    environment = {name: value for name, value in inherited.items() if not name.startswith(("GIT_", "XDG_"))}
    environment |= {"HOME": str(home), "TMPDIR": str(home), "GIT_CONFIG_NOSYSTEM": "1", "PYTHONPATH": str(CHECKOUT)}
    # A lost text, or clones that differ, fail the process with the steps that led there.
    run = timed([sys.executable, "-m", "tests.sync.model", str(operations)], environment, home)
    counts = run.json()
    return [
        Figure("operations with nothing lost", counts.pop("operations"), at_least=operations),
        *(Figure(name, count) for name, count in sorted(counts.items())),
        Figure("time", run.seconds, "{:,.0f} s"),
    ]
